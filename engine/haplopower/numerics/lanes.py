"""Random numbers in bulk, from 32 SFC64 generators that step together in vector registers.

Their state is `np.empty(LANE_WORDS, np.uint64)`, filled by `split`. Arrays to fill must have a `padded` length.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from haplopower.numerics import random
from haplopower.numerics.arrays import Floats, Words
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.vectors import EXPONENT_BIAS, FRACTION_BITS, ONE_BITS, ROOT_HALF_BITS

U = np.uint64
_LANES = 32
LANE_WORDS = 3 * _LANES + 1  # they share a counter
BLOCK = 2 * _LANES  # the shortest array that can be filled


@inline
def padded(count: int) -> int:
    return (count + BLOCK - 1) // BLOCK * BLOCK


@leaf
def split(state: Words, lanes: Words) -> None:
    """Seed the lanes by SplitMix64, from one word of a single stream."""
    word = random.bits(state)
    for k in range(LANE_WORDS):
        lanes[k] = random.scramble(word + U(k) * random.SPLITMIX_STRIDE)


@leaf
def fill_words(lanes: Words, out: Words) -> None:
    counter = lanes[3 * _LANES]
    for block in range(len(out) // BLOCK):
        for k in range(_LANES):  # two steps for each load and store of the state
            place = block * BLOCK + k
            out[U(place)], a, b, c, later = random.step(lanes[k], lanes[_LANES + k], lanes[2 * _LANES + k], counter)
            out[U(place + _LANES)], lanes[k], lanes[_LANES + k], lanes[2 * _LANES + k], _ = random.step(a, b, c, later)
        counter += U(2)
    lanes[3 * _LANES] = counter


def _in_squares(even: Callable[[Floats], Floats], reach: float) -> Floats:
    """Six coefficients, in powers of x², that give an even function to 1e-13 within ±reach."""
    fitted = Chebyshev.interpolate(lambda square: even(np.sqrt(square)), 5, [0, reach**2])
    return fitted.convert(kind=Polynomial).coef.astype(float)


_ARCTANH = _in_squares(lambda x: np.arctanh(x) / x, 0.172)  # (√2 - 1) / (√2 + 1), the most that `log` asks
_SINE = _in_squares(lambda x: np.sin(x * np.pi / 2) / x, 0.5)
_COSINE = _in_squares(lambda x: np.cos(x * np.pi / 2), 0.5)


@inline
def _series(terms: Floats, x: Any) -> Any:
    square = x * x
    total = terms[5] * square + terms[4]
    for k in range(3, -1, -1):
        total = total * square + terms[k]
    return total


@inline
def _one_to_two(word: float) -> float:
    """A number in [1, 2) from the top 52 bits."""
    return U(np.float64(word).view(U) >> U(64 - FRACTION_BITS) | ONE_BITS).view(np.float64)


@inline
def log_of_rest(rest: Any) -> Any:
    """Of a number or a vector between √½ and √2."""
    ratio = (rest - 1.0) / (rest + 1.0)
    return 2.0 * ratio * _series(_ARCTANH, ratio)


@inline
def log(x: float) -> float:
    """Of a positive number, as a power of two times a rest between √½ and √2. Unlike libm's, this vectorises."""
    word = np.float64(x).view(U) + (ONE_BITS - ROOT_HALF_BITS)
    power = np.int32(np.int32(word >> U(FRACTION_BITS)) - EXPONENT_BIAS)
    rest = U((word & U(2**FRACTION_BITS - 1)) + ROOT_HALF_BITS).view(np.float64)
    return power * math.log(2.0) + log_of_rest(rest)


@leaf
def to_normals(out: Floats) -> None:
    """Turn an even number of random words, written through `out.view(np.uint64)`, into standard normals.

    This is Box and Muller's transform, which has no branch: the first half are radii, and the second half angles.
    """
    first, second = out[: len(out) // 2], out[len(out) // 2 :]
    for i in range(len(first)):
        first[i] = -2.0 * log(2.0 - _one_to_two(first[i]))
    for i in range(len(first)):
        radius, turn = math.sqrt(first[i]), _one_to_two(second[i]) - 1.5
        sine, cosine = turn * _series(_SINE, turn), _series(_COSINE, turn)  # of a quarter of the angle
        for _ in range(2):
            sine, cosine = 2.0 * sine * cosine, cosine * cosine - sine * sine
        first[i], second[i] = radius * sine, radius * cosine


@leaf
def fill_normals(lanes: Words, out: Floats) -> None:
    fill_words(lanes, out.view(U))
    to_normals(out)
