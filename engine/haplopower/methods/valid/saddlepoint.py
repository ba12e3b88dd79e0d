"""The normal deviate that has the same tail as a score, given the fit of the null hypothesis.

A score is a sum of independent terms, so its cumulant generating function is known. The tail is Barndorff-Nielsen's r*,
conditional on the one direction of the given terms in which their fit would move as the score grows.
"""

import math
from typing import NamedTuple

from haplopower.methods.valid.model import (
    INVERSE_ROOT,
    KURTOSIS,
    MIXED,
    PEOPLE,
    POINTS,
    RANK,
    RESIDUAL,
    RISK,
    SCRATCH,
    SKEWNESS,
    SPREAD,
    Regression,
    multiply,
    rescale,
)
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf
from haplopower.numerics.lanes import log
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_multiple, fill
from haplopower.numerics.special import exp
from haplopower.numerics.tails import rough_deviate

_SLOPE, _DRIFT, _GENERATING, _MEAN, _VARIANCE = range(SCRATCH, SCRATCH + 5)  # rows
_SERIES_HOLDS = 0.1  # z⁴ × jump³, of which a twentieth is about the series' error
_NO_DRIFT = 1e-8
_MOST_STEPS, _NEAR_ENOUGH = 40, 1e-4
_LONGEST_STEP = 2.0  # in the tilt of one jump
_AT_THE_EDGE = 1e-4  # the variance that is left of a score near the most that it can be
_FARTHEST = 250.0  # of an exponent; `exp` goes no further than 300
_SATURATED, _FEW_EVENTS = 4.0, 10.0  # see `_most_tilt`
_MID_P = 2.0  # the tilt of one jump beyond which a lattice's tail is nearly all in its first point
_MOST_CORRECTION = 0.3  # outwards. More comes only of a few jumps that dwarf the rest, where r* fails
_CENTRE = 1e-3  # a signed root within which r* is 0 / 0


class Shape(NamedTuple):
    """Of a score with variance 1."""

    skewness: float
    kurtosis: float  # in excess
    jump: float  # the typical change that one person can make
    drift: float  # the covariance of its square with the given terms' scores, in the direction where that is most
    variance: float  # of the statuses of those who make such jumps


@leaf
def _shape_of_status(model: Regression, column: Floats) -> Shape:
    """It fills in each unit's slope, and their drift if there is any."""
    rows = model.rows
    slope, drift, along, risk, inverse = rows[_SLOPE], rows[_DRIFT], rows[_MEAN], rows[RISK], rows[INVERSE_ROOT]
    for i in range(len(slope)):
        slope[i] = column[i] / rows[SPREAD, i]
    rescale(slope, 1.0 / math.sqrt(dot(slope, slope)))
    third = fourth = jumps = 0.0
    for i in range(len(slope)):
        share, own = slope[i] ** 2, slope[i] * inverse[i]
        slope[i], along[i] = own, share * (1.0 - 2.0 * risk[i]) * inverse[i]
        third += share * own * (1.0 - 2.0 * risk[i])
        fourth += share * own * own * (1.0 - 6.0 * risk[i] * (1.0 - risk[i]))
        jumps += share * own * own
    fill(drift, 0.0)
    for j in range(int(model.facts[RANK])):
        add_multiple(drift, dot(model.basis[j], along), model.basis[j])
    size = math.sqrt(dot(drift, drift))
    return Shape(third, fourth - 3.0 * size * size, math.sqrt(jumps), size, (jumps - fourth) / (6.0 * jumps))


@leaf
def _shape_of_continuous(model: Regression, column: Floats) -> Shape:
    """Only the mean drifts. A jump is that of a status with the residuals' kurtosis."""
    skewness, kurtosis, third, fourth = model.facts[SKEWNESS], model.facts[KURTOSIS], 0.0, 0.0
    slope = model.rows[_SLOPE]
    for i in range(len(column)):
        slope[i] = column[i] / math.sqrt(model.people[i])
        third, fourth = third + column[i] ** 2 * slope[i], fourth + (column[i] * slope[i]) ** 2
    size = skewness / math.sqrt(model.facts[PEOPLE])
    jump = math.sqrt((kurtosis + 6.0) * fourth)
    return Shape(skewness * third, kurtosis * fourth - 3.0 * size * size, jump, size, 0.0)


@leaf
def _set_drift(model: Regression, size: float) -> float:
    """Scale it to a score of variance 1, and return that score."""
    rows, drift = model.rows, model.rows[_DRIFT]
    if not model.binary:
        fill(drift, 1.0 / math.sqrt(model.facts[PEOPLE]))
        return 0.0
    if size > _NO_DRIFT:
        rescale(drift, 1.0 / size)
    else:
        copy(model.basis[0], drift)
    score = 0.0  # not quite 0, since the fit stops short
    for i in range(len(drift)):
        score += drift[i] * rows[RESIDUAL, i] * rows[SPREAD, i]
    multiply(drift, rows[INVERSE_ROOT], drift)
    return score


@leaf
def _tilt(model: Regression, along_slope: float, along_drift: float) -> None:
    """Fill in each unit's cumulant generating function, mean and variance."""
    rows, people = model.rows, model.people
    slope, drift, risk = rows[_SLOPE], rows[_DRIFT], rows[RISK]
    generating, mean, variance = rows[_GENERATING], rows[_MEAN], rows[_VARIANCE]
    if model.binary:
        for i in range(len(slope)):
            variance[i] = along_slope * slope[i] + along_drift * drift[i]
        for i in range(len(slope)):
            mean[i] = risk[i] * exp(variance[i])
        for i in range(len(slope)):
            generating[i] = people[i] * (log(1.0 - risk[i] + mean[i]) - risk[i] * variance[i])
        for i in range(len(slope)):
            tilted = mean[i] / (1.0 - risk[i] + mean[i])
            mean[i], variance[i] = people[i] * (tilted - risk[i]), people[i] * tilted * (1.0 - tilted)
        return
    for row in range(_GENERATING, _VARIANCE + 1):
        fill(rows[row], 0.0)
    for k in range(int(model.facts[POINTS])):
        value, chance = model.law[0, k], model.law[1, k]
        for i in range(len(slope)):
            own = chance * exp(value * (along_slope * slope[i] + along_drift * drift[i]))
            generating[i] += own
            mean[i] += own * value
            variance[i] += own * value * value
    for i in range(len(slope)):
        own = mean[i] / generating[i]
        mean[i], variance[i] = people[i] * own, people[i] * (variance[i] / generating[i] - own * own)
        generating[i] = people[i] * log(generating[i])


@leaf
def _reach(model: Regression, row: Floats) -> float:
    """The largest exponent that a tilt of 1 along this row makes."""
    largest = 0.0
    for value in row:
        largest = max(largest, abs(value))
    if model.binary:
        return largest
    return largest * max(-model.law[0, 0], model.law[0, int(model.facts[POINTS]) - 1])


@leaf
def _most_tilt(model: Regression, z: float, shape: Shape) -> float:
    """Once a small class is tilted to one status, more would only test those with a slim chance of being in it."""
    if not model.binary or shape.jump**-2 > _FEW_EVENTS:
        return math.inf
    if shape.skewness * z > 0.0:  # towards the rarer status
        return (_SATURATED - math.log(shape.variance)) / shape.jump
    return _SATURATED / shape.jump


@leaf
def _solve(model: Regression, z: float, shape: Shape) -> tuple[float, float, float]:
    """Return twice the log of the likelihood ratio, the tilt, and the determinant of the information there.

    A search that stops short understates the ratio, and so errs towards a larger p-value.
    """
    rows, leftover = model.rows, _set_drift(model, shape.drift)
    slope, drift, generating, mean, variance = (
        rows[_SLOPE],
        rows[_DRIFT],
        rows[_GENERATING],
        rows[_MEAN],
        rows[_VARIANCE],
    )
    t = a = best = determinant = step_a = 0.0
    step_t = z
    if shape.skewness * z > _CENTRE:  # as for a count of rare events
        step_t = math.log1p(shape.skewness * z) / shape.skewness
    reach_t, reach_a = _reach(model, rows[_SLOPE]), _reach(model, rows[_DRIFT])
    most = _most_tilt(model, z, shape)
    for _ in range(_MOST_STEPS):
        is_last = abs(t + step_t) > most
        if is_last:
            length = (most - abs(t)) / abs(step_t)
            step_t, step_a = length * step_t, length * step_a
        if abs(t + step_t) * reach_t + abs(a + step_a) * reach_a > _FARTHEST:
            step_t, step_a = 0.5 * step_t, 0.5 * step_a
            continue
        _tilt(model, t + step_t, a + step_a)
        reached = (t + step_t) * z + (a + step_a) * leftover
        short_t, short_a, tt, ta, aa = z, leftover, 0.0, 0.0, 0.0
        for i in range(len(slope)):
            reached -= generating[i]
            short_t, short_a = short_t - mean[i] * slope[i], short_a - mean[i] * drift[i]
            tt += variance[i] * slope[i] * slope[i]
            ta += variance[i] * slope[i] * drift[i]
            aa += variance[i] * drift[i] * drift[i]
        if not reached > best - _NEAR_ENOUGH:
            step_t, step_a = 0.5 * step_t, 0.5 * step_a
            continue
        t, a, best, determinant = t + step_t, a + step_a, reached, tt * aa - ta * ta
        if not determinant > _AT_THE_EDGE or (is_last and short_t * z > 0.0):
            break
        step_t, step_a = (aa * short_t - ta * short_a) / determinant, (tt * short_a - ta * short_t) / determinant
        gain = step_t * short_t + step_a * short_a
        if gain < _NEAR_ENOUGH * min(1.0, z * z):
            t, best = t + step_t, best + 0.5 * gain
            break
        length = min(1.0, max(_LONGEST_STEP / shape.jump, abs(t)) / abs(step_t))
        step_t, step_a = length * step_t, length * step_a
    return max(0.0, 2.0 * best - leftover * leftover), t, max(determinant, 0.0)


@leaf
def _deviate(model: Regression, column: Floats, z: float) -> tuple[float, float, float]:
    """For a score z of a column of length 1. Return also its information, as a count of events, and Shape.variance."""
    if model.binary:
        shape = _shape_of_status(model, column)
    elif model.facts[POINTS]:
        shape = _shape_of_continuous(model, column)
    else:
        return z, math.inf, 0.0
    third, fourth, information = shape.skewness, shape.kurtosis, shape.jump**-2
    if max(1.0, abs(z)) ** 4 * shape.jump**3 < _SERIES_HOLDS:  # Cornish and Fisher's
        skewed = third * third * (4.0 * z**3 - 7.0 * z) / 36.0 - third * (z * z - 1.0) / 6.0
        return z + skewed - fourth * (z**3 - 3.0 * z) / 24.0, information, shape.variance
    ratio, tilt, determinant = _solve(model, z, shape)
    root = math.sqrt(ratio)
    if root < _CENTRE:
        return 0.0, information, shape.variance
    scaled = min(abs(tilt), _MID_P / shape.jump) * math.sqrt(determinant)
    corrected = root + min(math.log(scaled / root) / root, _MOST_CORRECTION)
    at_the_edge = rough_deviate(-0.5 * ratio - math.log(2.0))  # half of Chernoff's bound, which is then the mid-p
    return math.copysign(max(corrected, at_the_edge, 0.0), z), information, shape.variance


@leaf
def deviate(model: Regression, column: Floats, z: float) -> tuple[float, float, float]:
    """As `_deviate`. A floor such as 0 lies further below some people's means than others', so a law that pools them
    has too short a tail for some. It may then make a score less extreme, but not more.
    """
    own, information, variance = _deviate(model, column, z)
    if model.facts[MIXED] and abs(own) > abs(z):
        own = z
    return own, information, variance
