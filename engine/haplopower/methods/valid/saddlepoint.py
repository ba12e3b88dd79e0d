"""The normal deviate that has the same tail as a score, given the fit of the null hypothesis.

A score is a sum of independent terms, so its cumulant generating function is known. The tail is Barndorff-Nielsen's r*,
conditional on the one direction of the given terms in which their fit would move as the score grows.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.valid.model import (
    INVERSE_ROOT,
    KURTOSIS,
    MIXED,
    PEOPLE,
    POINTS,
    RANK,
    RESIDUAL,
    RISK,
    ROOT,
    SCRATCH,
    SKEWNESS,
    SPREAD,
    Count,
    Regression,
    multiply,
)
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.exponentials import add_logs, exp, no_logs, total_of_logs
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.products import BLOCK, Four, combine, four_dots
from haplopower.numerics.rows import fill
from haplopower.numerics.tails import rough_deviate
from haplopower.numerics.vectors import (
    WIDTH,
    Vector,
    larger,
    largest,
    load,
    prefetch,
    repeated,
    size_of,
    store,
    summed,
    where,
)

_SLOPE, _DRIFT, _RAISED = range(SCRATCH, SCRATCH + 3)  # rows; the last holds only the block in hand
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
    unit: float  # times the row of slopes, for that variance of 1


@leaf
def add_moments(model: Regression, column: Floats, begin: int, basis_from: Count, sums: Four) -> Four:
    """Of a status's score, for the block of its column from `begin`, whose basis is at `basis_from`.

    It fills in each unit's slope, and adds to the last row of `algebra` the drift along each row of the basis.
    """
    rows, drifts, rank = model.rows, model.algebra[-1], int(model.facts[RANK])
    seconds = thirds = variances = sizes = repeated(0.0)
    for i in range(0, len(column), WIDTH):
        unit, left = begin + i, len(column) - i
        spread, risk = load(rows[SPREAD], unit, left), load(rows[RISK], unit, left)
        weighted = where(spread > 0.0, load(column, i, left) / spread, 0.0)
        slope = weighted * load(rows[INVERSE_ROOT], unit, left)
        along, size = weighted * slope * (1.0 - 2.0 * risk), weighted * weighted * slope * slope
        seconds, thirds = seconds + weighted * weighted, thirds + weighted * along
        sizes, variances = sizes + size, variances + size * risk * (1.0 - risk)
        store(rows[_SLOPE], unit, left, slope)
        store(rows[_DRIFT], i, left, along)
        prefetch(rows[_SLOPE], unit + BLOCK)
    for j in range(0, rank, 4):
        dots = four_dots(model.basis[:rank], j, basis_from, rows[_DRIFT, : len(column)])
        for k in range(min(4, rank - j)):
            drifts[j + k] += dots[k]
    return sums[0] + summed(seconds), sums[1] + summed(thirds), sums[2] + summed(sizes), sums[3] + summed(variances)


@leaf
def shape_from(model: Regression, sums: Four) -> Shape:
    """After `add_moments` for all the blocks, from sums and drifts of 0."""
    (second, third, sizes, variances), drifts, drift = sums, model.algebra[-1], 0.0
    for j in range(int(model.facts[RANK])):
        drifts[j] /= second
        drift += drifts[j] ** 2
    unit, jumps, variance = 1.0 / math.sqrt(second), sizes / second**2, variances / sizes
    kurtosis = jumps * (1.0 - 6.0 * variance) - 3.0 * drift
    return Shape(third * unit**3, kurtosis, math.sqrt(jumps), math.sqrt(drift), variance, unit)


@leaf
def _shape_of_status(model: Regression, column: Floats) -> Shape:
    sums = 0.0, 0.0, 0.0, 0.0
    fill(model.algebra[-1], 0.0)
    for begin in range(0, len(column), BLOCK):
        sums = add_moments(model, column[begin : begin + BLOCK], begin, begin, sums)
    return shape_from(model, sums)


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
    return Shape(skewness * third, kurtosis * fourth - 3.0 * size * size, jump, size, 0.0, 1.0)


@leaf
def _fill_drift(model: Regression, size: float, terms: Ints) -> None:
    """Of a status, with length 1. It comes from the basis or, if there are any `terms`, from them by their shares."""
    rows, rank, drifts = model.rows, int(model.facts[RANK]), model.algebra[-1]
    for j in range(rank):
        drifts[j] = drifts[j] / size if size > _NO_DRIFT else 0.0 if j else 1.0
    if len(terms) == 0:
        combine(model.basis, model.terms[0, :rank], np.int64(0), drifts, rows[_DRIFT])
        return
    effects, shares = model.algebra[0], model.algebra[len(model.given) + 1 :]
    for k in range(len(terms)):
        effects[k] = 0.0
        for j in range(rank):
            effects[k] += drifts[j] * shares[j, k]
    for begin in range(0, len(model.people), BLOCK):
        own = rows[_DRIFT, begin : begin + BLOCK]
        combine(model.design, terms, begin, effects, own)
        multiply(own, rows[ROOT, begin:], own)


@leaf
def _set_directions(model: Regression, shape: Shape, terms: Ints) -> tuple[float, float, float]:
    """Scale the slopes and the drift to scores of variance 1.

    Return the drift's score, which is not quite 0 since the fit stops short; and for each of the two, the largest
    exponent that a tilt of 1 along it makes.
    """
    rows, n, farthest = model.rows, len(model.people), 1.0
    if model.binary:
        _fill_drift(model, shape.drift, terms)
    else:
        fill(rows[_DRIFT], 1.0 / math.sqrt(model.facts[PEOPLE]))
        farthest = max(-model.law[0, 0], model.law[0, int(model.facts[POINTS]) - 1])
    score = of_slope = of_drift = repeated(0.0)
    for i in range(0, n, WIDTH):
        left = n - i
        slope, drift = load(rows[_SLOPE], i, left), load(rows[_DRIFT], i, left)
        if model.binary:
            score = score + drift * load(rows[RESIDUAL], i, left) * load(rows[SPREAD], i, left)
            slope, drift = slope * shape.unit, drift * load(rows[INVERSE_ROOT], i, left)
            store(rows[_SLOPE], i, left, slope)
            store(rows[_DRIFT], i, left, drift)
        of_slope, of_drift = larger(of_slope, size_of(slope)), larger(of_drift, size_of(drift))
    return summed(score), farthest * largest(of_slope), farthest * largest(of_drift)


@inline
def _tilted_law(law: Floats, points: int, tilt: Vector) -> tuple[Vector, Vector, Vector]:
    """Its moment generating function, mean and variance."""
    generating = first = second = repeated(0.0)
    for k in range(points):
        value = law[0, k]
        own = law[1, k] * exp(value * tilt)
        generating, first, second = generating + own, first + own * value, second + own * (value * value)
    mean = first / generating
    return generating, mean, second / generating - mean * mean


@leaf
def _tilt(model: Regression, t: float, a: float) -> tuple[float, float, float, float, float, float]:
    """The cumulant generating function at t along the slopes and a along the drift; its two slopes; its curvatures."""
    rows, n, points, logs = model.rows, len(model.people), int(model.facts[POINTS]), no_logs()
    centre = by_t = by_a = tt = ta = aa = repeated(0.0)
    for begin in range(0, n, BLOCK):
        end = min(begin + BLOCK, n)
        if model.binary:  # in a loop of its own, since the processor cannot overlap a longer chain with the next
            for i in range(begin, end, WIDTH):
                tilt = t * load(rows[_SLOPE], i, end - i) + a * load(rows[_DRIFT], i, end - i)
                store(rows[_RAISED], i - begin, end - i, exp(tilt))
                prefetch(rows[RISK], i + BLOCK)
                prefetch(model.people, i + BLOCK)
        for i in range(begin, end, WIDTH):
            left = end - i
            slope, drift = load(rows[_SLOPE], i, left), load(rows[_DRIFT], i, left)
            tilt, people = t * slope + a * drift, load(model.people, i, left)
            if model.binary:
                risk = load(rows[RISK], i, left)
                raised = risk * load(rows[_RAISED], i - begin, left)
                generating = (1.0 - risk) + raised
                tilted = raised / generating
                mean, variance, centre = tilted - risk, tilted * (1.0 - tilted), centre + people * risk * tilt
            else:
                generating, mean, variance = _tilted_law(model.law, points, tilt)
            logs, slopes, drifts = add_logs(logs, people, generating), people * slope, people * drift
            by_t, by_a = by_t + mean * slopes, by_a + mean * drifts
            tt, ta, aa = tt + variance * slopes * slope, ta + variance * slopes * drift, aa + variance * drifts * drift
            prefetch(rows[_SLOPE], i + BLOCK)
            prefetch(rows[_DRIFT], i + BLOCK)
    return total_of_logs(logs) - summed(centre), summed(by_t), summed(by_a), summed(tt), summed(ta), summed(aa)


@leaf
def _most_tilt(model: Regression, z: float, shape: Shape) -> float:
    """Once a small class is tilted to one status, more would only test those with a slim chance of being in it."""
    if not model.binary or shape.jump**-2 > _FEW_EVENTS:
        return math.inf
    if shape.skewness * z > 0.0:  # towards the rarer status
        return (_SATURATED - math.log(shape.variance)) / shape.jump
    return _SATURATED / shape.jump


@leaf
def _solve(model: Regression, z: float, shape: Shape, terms: Ints) -> tuple[float, float, float]:
    """Return twice the log of the likelihood ratio, the tilt, and the determinant of the information there.

    A search that stops short understates the ratio, and so errs towards a larger p-value.
    """
    leftover, reach_t, reach_a = _set_directions(model, shape, terms)
    t = a = best = determinant = step_a = 0.0
    step_t = z
    if shape.skewness * z > _CENTRE:  # as for a count of rare events
        step_t = math.log1p(shape.skewness * z) / shape.skewness
    most = _most_tilt(model, z, shape)
    for _ in range(_MOST_STEPS):
        is_last = abs(t + step_t) > most
        if is_last:
            length = (most - abs(t)) / abs(step_t)
            step_t, step_a = length * step_t, length * step_a
        if abs(t + step_t) * reach_t + abs(a + step_a) * reach_a > _FARTHEST:
            step_t, step_a = 0.5 * step_t, 0.5 * step_a
            continue
        generating, by_t, by_a, tt, ta, aa = _tilt(model, t + step_t, a + step_a)
        reached = (t + step_t) * z + (a + step_a) * leftover - generating
        short_t, short_a = z - by_t, leftover - by_a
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


@inline
def series_holds(z: float, jump: float) -> bool:
    return max(1.0, abs(z)) ** 4 * jump**3 < _SERIES_HOLDS


@inline
def cornish_fisher(z: float, third: float, fourth: float) -> float:
    """The normal deviate of a score z that has these standardised cumulants."""
    skewed = third * third * (4.0 * z**3 - 7.0 * z) / 36.0 - third * (z * z - 1.0) / 6.0
    return z + skewed - fourth * (z**3 - 3.0 * z) / 24.0


@leaf
def deviate_of_shape(model: Regression, shape: Shape, z: float, terms: Ints) -> float:
    """`terms` are the given ones if the model has only their shares in its basis, and else empty."""
    if series_holds(z, shape.jump):
        return cornish_fisher(z, shape.skewness, shape.kurtosis)
    ratio, tilt, determinant = _solve(model, z, shape, terms)
    root = math.sqrt(ratio)
    if root < _CENTRE:
        return 0.0
    scaled = min(abs(tilt), _MID_P / shape.jump) * math.sqrt(determinant)
    corrected = root + min(math.log(scaled / root) / root, _MOST_CORRECTION)
    at_the_edge = rough_deviate(-0.5 * ratio - math.log(2.0))  # half of Chernoff's bound, which is then the mid-p
    return math.copysign(max(corrected, at_the_edge, 0.0), z)


@leaf
def deviate(model: Regression, column: Floats, z: float) -> tuple[float, float, float]:
    """For a score z of a column of length 1. Return also its information, as a count of events, and Shape.variance.

    A floor such as 0 lies further below some people's means than others', so a law that pools them has too short a
    tail for some. It may then make a score less extreme, but not more.
    """
    if model.binary:
        shape = _shape_of_status(model, column)
    elif model.facts[POINTS]:
        shape = _shape_of_continuous(model, column)
    else:
        return z, math.inf, 0.0
    own = deviate_of_shape(model, shape, z, model.terms[1, :0])
    if model.facts[MIXED] and abs(own) > abs(z):
        own = z
    return own, shape.jump**-2, shape.variance
