"""Random numbers for the stages of a draw. Each stage has a stream of its own, which starts anew for each data set."""

from functools import lru_cache

import numpy as np

from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, kernel

NOT_KEPT = -1
stage = lru_cache(maxsize=256)(random.stream_key)  # of a key and a name; hashing them for each batch is dear


def uniforms(key: int, first: int, shape: tuple[int, ...]) -> Floats:
    """[data set, person], in [0, 1)."""
    out = np.empty(shape)
    _fill_uniforms(key, first, out)
    return out


@kernel
def _fill_uniforms(key: int, first: int, out: Floats) -> None:
    state = np.empty(4, np.uint64)
    for r in range(len(out)):
        random.seed(state, key, first + r)
        random.fill_uniform(state, out[r])


def add_noise(key: int, first: int, deviation: float, total: Floats) -> None:
    add_normals(key, first, np.array([NOT_KEPT]), np.array([deviation]), np.empty((len(total), 0, 0)), total)


def normals(key: int, first: int, shape: tuple[int, ...]) -> Floats:
    out = np.zeros(shape)
    add_noise(key, first, 1.0, out)
    return out


@kernel
def add_normals(key: int, first: int, columns: Ints, effects: Floats, kept: Floats, total: Floats) -> None:
    """Draw a standard normal for each of `columns` of `kept`, and add it times its effect to `total`."""
    state, streams = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    drawn = np.empty(lanes.padded(total.shape[1]))
    for r in range(len(total)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        values = total[r]
        for j in range(len(columns)):
            lanes.fill_normals(streams, drawn)
            effect = effects[j]
            if columns[j] == NOT_KEPT:
                for i in range(len(values)):
                    values[i] += effect * drawn[i]
            else:
                column = kept[r, columns[j]]
                for i in range(len(values)):
                    column[i] = drawn[i]
                    values[i] += effect * drawn[i]


@inline
def pick(unit: float, keep: Floats, alias: Ints, begin: int, size: int) -> int:
    """From the alias table that starts at `begin`. LLVM turns any comparison here into a branch, and a coin toss."""
    scaled = unit * size
    slot = int(scaled)
    place = np.uint64(begin + slot)
    kept = int(np.floor(0.5 * (scaled - np.floor(scaled) - keep[place])))  # -1, which is all ones, or 0
    return alias[place] + ((slot - alias[place]) & kept)
