"""Random streams that start inside a kernel from a key and a counter, so that any replicate can be replayed alone.

The generator is SFC64, bit for bit NumPy's. Its state is `np.empty(4, np.uint64)`, filled by `seed`. Normals come
from lanes.py.
"""

import hashlib
import json
from typing import Any

import numpy as np

from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import inline, leaf

U = np.uint64
SPLITMIX_STRIDE = U(0x9E3779B97F4A7C15)
_WARM_UP = 12  # words that are thrown away, as in NumPy


def stream_key(*content: Any) -> int:
    """A 63-bit key from anything that JSON can hold."""
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


@inline
def scramble(word: np.uint64) -> np.uint64:
    """SplitMix64's bijection: every input bit reaches every output bit."""
    word += SPLITMIX_STRIDE
    word = (word ^ (word >> U(30))) * U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> U(27))) * U(0x94D049BB133111EB)
    return word ^ (word >> U(31))


@inline
def step(a: np.uint64, b: np.uint64, c: np.uint64, counter: np.uint64) -> tuple[Any, ...]:
    """The next word, then the next state."""
    word = a + b + counter
    return word, b ^ (b >> U(11)), c + (c << U(3)), ((c << U(24)) | (c >> U(40))) + word, counter + U(1)


@inline
def bits(state: Words) -> np.uint64:
    word, state[0], state[1], state[2], state[3] = step(state[0], state[1], state[2], state[3])
    return word


@leaf
def seed(state: Words, key: int, counter: int) -> None:
    state[0] = scramble(U(key))
    state[1] = scramble(U(counter))
    state[2] = scramble(state[0] + scramble(state[1]))
    state[3] = 1
    for _ in range(_WARM_UP):
        bits(state)


@inline
def to_unit(word: np.uint64) -> float:
    """The top 53 bits as a number in [0, 1)."""
    return float(np.int64(word >> U(11))) * 2.0**-53


@inline
def uniform(state: Words) -> float:
    return to_unit(bits(state))


@leaf
def fill_bits(state: Words, out: Words) -> None:
    """As `bits` for each, but three times as fast, with the state held in registers."""
    a, b, c, counter = state[0], state[1], state[2], state[3]
    for i in range(len(out)):
        out[i], a, b, c, counter = step(a, b, c, counter)
    state[0], state[1], state[2], state[3] = a, b, c, counter


@leaf
def fill_uniform(state: Words, out: Floats) -> None:
    """As `uniform` for each, with the state held in registers."""
    a, b, c, counter = state[0], state[1], state[2], state[3]
    for i in range(len(out)):
        word, a, b, c, counter = step(a, b, c, counter)
        out[i] = to_unit(word)
    state[0], state[1], state[2], state[3] = a, b, c, counter


@inline
def below(state: Words, count: int) -> int:
    """One of 0 to count - 1."""
    return int(uniform(state) * count)


def alias_table(probabilities: Floats) -> tuple[Floats, Ints]:
    """Walker's table: each slot's chance of keeping its own value, and the value that it gives otherwise."""
    keep = (probabilities * (len(probabilities) / probabilities.sum())).tolist()
    alias = list(range(len(keep)))
    short = [slot for slot, share in enumerate(keep) if share < 1]
    spare = [slot for slot, share in enumerate(keep) if share >= 1]
    while short and spare:
        slot, donor = short.pop(), spare[-1]
        alias[slot] = donor
        keep[donor] -= 1 - keep[slot]
        if keep[donor] < 1:
            short.append(spare.pop())
    return np.array(keep), np.array(alias, dtype=np.int64)
