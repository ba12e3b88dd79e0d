"""Normal scores of residuals, and the distribution of those that stay far from normal.

Both rest on knots: order statistics that thin out from each end towards the middle. Between knots the scores are linear
in the residual. Exact ranks would spread out a block of tied values by the least difference in their fitted means.
"""

import math

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.rows import fill, total
from haplopower.numerics.tails import rough_deviate
from haplopower.numerics.vectors import WIDTH, larger, load, smaller, store

Keys = NDArray[np.uint32]
_SIGN, _ALL_BITS, _BYTE = np.uint32(1 << 31), np.uint32(2**32 - 1), np.uint32(255)
_SAME = 1e-6  # between values of about unit size


@leaf
def sort_roughly(values: Floats, keys: Keys, out: Floats) -> None:
    """In single precision, a byte at a time. That takes a fifth of the time of comparing them."""
    n, counts = len(values), keys[2]
    for k in range(4 * 256):
        counts[k] = 0
    for i in range(n):
        bits = np.float32(values[i]).view(np.uint32)
        keys[0, i] = bits ^ (_ALL_BITS if bits & _SIGN else _SIGN)
    for i in range(n):
        for byte in range(4):
            counts[np.uint64(256 * byte + (keys[0, i] >> 8 * byte & _BYTE))] += 1
    for byte in range(4):
        places, source, target, below = counts[256 * byte :], keys[byte % 2], keys[1 - byte % 2], 0
        for digit in range(256):
            places[digit], below = below, below + places[digit]
        for i in range(n):
            own = np.uint64(source[i] >> 8 * byte & _BYTE)
            target[places[own]] = source[i]
            places[own] += 1
    for i in range(n):
        key = keys[0, i]
        out[i] = np.uint32(key ^ (_SIGN if key & _SIGN else _ALL_BITS)).view(np.float32)


@inline
def _next_knot(place: int, last: int) -> int:
    """They are the same from either end, so that the trait's sign makes no difference. Beyond `last` there is one."""
    knot, mirrored, middle = 0, last + 1, last // 2
    while True:
        if knot > place:
            return knot
        if last - knot > place:
            mirrored = last - knot
        if knot == middle:
            return mirrored
        knot = min(knot + max(1, knot // 2), middle)


@leaf
def _end_of_block(ordered: Floats, place: int, direction: int) -> int:
    """The last place that way which has the same value."""
    end = place
    while 0 <= end + direction < len(ordered) and abs(ordered[end + direction] - ordered[place]) < _SAME:
        end += direction
    return end


@leaf
def has_block(values: Floats, share: float, keys: Keys, ordered: Floats) -> bool:
    """Whether more than this share of the values are one, in single precision. `keys` and `ordered` are scratch.

    Equal values have the same hash, so there is no need to sort unless some hash is that common.
    """
    span, counts, most = max(1, int(share * len(values))), keys[2], 0
    for k in range(256):
        counts[k] = 0
    for i in range(len(values)):
        bits = np.float32(values[i]).view(np.uint32)
        counts[np.uint64((bits ^ bits >> 8 ^ bits >> 16) & _BYTE)] += 1
    for k in range(256):
        most = max(most, counts[k])
    if most <= span:
        return False
    sort_roughly(values, keys, ordered)
    for i in range(len(ordered) - span):
        if ordered[i] == ordered[i + span]:
            return True
    return False


@leaf
def normal_scores(values: Floats, ordered: Floats, steepest: float, out: Floats) -> None:
    """With mean 0, as a sum of ramps, which vectorises. Ties share the score of their mean rank."""
    n, place, last_value, last_score = len(values), int(np.int64(0)), 0.0, 0.0
    upwards = int(np.int64(1))  # given a plain constant, Numba would compile what takes it once for each value
    while place < n:
        top = _end_of_block(ordered, place, upwards)
        below = (_end_of_block(ordered, place, -upwards) + top + 1) / (2 * n)
        value, score = ordered[place], math.copysign(rough_deviate(math.log(min(below, 1.0 - below))), below - 0.5)
        if place == 0:
            fill(out, score)
        else:
            width = value - last_value
            slope = min((score - last_score) / width, steepest)
            for i in range(0, n, WIDTH):
                ramp = smaller(larger(load(values, i, n - i) - last_value, 0.0), width)
                store(out, i, n - i, load(out, i, n - i) + slope * ramp)
        place, last_value, last_score = _next_knot(top, n - 1), value, score
    mean = total(out) / n
    for i in range(n):
        out[i] -= mean


@leaf
def tabulate_law(ordered: Floats, law: Floats) -> int:
    """Of values with mean 0: the mean of those from each knot to the next, scaled to variance 1. Return how many."""
    n, place, points, variance = len(ordered), int(np.int64(0)), 0, 0.0
    while place < n:
        end = _next_knot(place, n)
        law[0, points], law[1, points] = total(ordered[place:end]) / (end - place), (end - place) / n
        variance += law[1, points] * law[0, points] ** 2
        place, points = end, points + 1
    for k in range(points):
        law[0, k] /= math.sqrt(variance)
    return points
