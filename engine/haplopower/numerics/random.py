"""Random streams that start inside a kernel from a key and a counter, so that any replicate can be replayed alone.

The generator is SFC64, bit for bit NumPy's. Its state is `np.empty(4, np.uint64)`, filled by `seed`.
"""

import hashlib
import json
import math
from typing import Any

import numpy as np

from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import inline, leaf

U = np.uint64


def stream_key(*content: Any) -> int:
    """A 63-bit key from anything that JSON can hold."""
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


@inline
def scramble(word: np.uint64) -> np.uint64:
    """SplitMix64's bijection: every input bit reaches every output bit."""
    word += U(0x9E3779B97F4A7C15)
    word = (word ^ (word >> U(30))) * U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> U(27))) * U(0x94D049BB133111EB)
    return word ^ (word >> U(31))


@inline
def _step(a: np.uint64, b: np.uint64, c: np.uint64, counter: np.uint64) -> tuple[Any, ...]:
    """The next word, then the next state."""
    word = a + b + counter
    return word, b ^ (b >> U(11)), c + (c << U(3)), ((c << U(24)) | (c >> U(40))) + word, counter + U(1)


@inline
def bits(state: Words) -> np.uint64:
    word, state[0], state[1], state[2], state[3] = _step(state[0], state[1], state[2], state[3])
    return word


@leaf
def seed(state: Words, key: int, counter: int) -> None:
    state[0] = scramble(U(key))
    state[1] = scramble(U(counter))
    state[2] = scramble(state[0] + scramble(state[1]))
    state[3] = 1
    for _ in range(12):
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
        out[i], a, b, c, counter = _step(a, b, c, counter)
    state[0], state[1], state[2], state[3] = a, b, c, counter


@leaf
def fill_uniform(state: Words, out: Floats) -> None:
    """As `uniform` for each, with the state held in registers."""
    a, b, c, counter = state[0], state[1], state[2], state[3]
    for i in range(len(out)):
        word, a, b, c, counter = _step(a, b, c, counter)
        out[i] = to_unit(word)
    state[0], state[1], state[2], state[3] = a, b, c, counter


@inline
def below(state: Words, count: int) -> int:
    """One of 0 to count - 1."""
    return int(uniform(state) * count)


def _ziggurat_edges(tail: float) -> Floats:
    """Widths of 256 layers of equal area under exp(-x²/2); the lowest is widened to hold the tail's area."""
    height = math.exp(-tail * tail / 2)
    area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
    edges = [area / height, tail]
    for _ in range(254):
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_TAIL = 3.6541528853610088
_EDGES = _ziggurat_edges(_TAIL)
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


@leaf
def _beyond_core(state: Words, word: np.uint64) -> float:
    """Finish a draw whose first word fell outside its layer's core."""
    while True:
        layer = word & U(255)
        x = (2.0 * to_unit(word) - 1.0) * _EDGES[layer]
        if abs(x) < _EDGES[layer + U(1)]:
            return x
        if layer == 0:
            while True:
                excess = -math.log1p(-uniform(state)) / _TAIL
                if -2.0 * math.log1p(-uniform(state)) > excess * excess:
                    return math.copysign(_TAIL + excess, x)
        height = _HEIGHTS[layer] + uniform(state) * (_HEIGHTS[layer + U(1)] - _HEIGHTS[layer])
        if height < math.exp(-0.5 * x * x):
            return x
        word = bits(state)


@inline
def normal(state: Words) -> float:
    """A standard normal, by Marsaglia and Tsang's ziggurat: 99% of draws take one word and one comparison."""
    word = bits(state)
    x = (2.0 * to_unit(word) - 1.0) * _EDGES[word & U(255)]
    return x if abs(x) < _EDGES[(word & U(255)) + U(1)] else _beyond_core(state, word)


@leaf
def fill_normal(state: Words, out: Floats) -> None:
    """As `normal` for each, with the state held in registers."""
    a, b, c, counter = state[0], state[1], state[2], state[3]
    for i in range(len(out)):
        word, a, b, c, counter = _step(a, b, c, counter)
        out[i] = x = (2.0 * to_unit(word) - 1.0) * _EDGES[word & U(255)]
        if abs(x) >= _EDGES[(word & U(255)) + U(1)]:
            state[0], state[1], state[2], state[3] = a, b, c, counter
            out[i] = _beyond_core(state, word)
            a, b, c, counter = state[0], state[1], state[2], state[3]
    state[0], state[1], state[2], state[3] = a, b, c, counter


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
