"""The second stage: polychoric and polyserial correlations given the covariates, with the margins held fixed."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.sem.margins import SLOPES, VARIANCE, Margins
from haplopower.numerics.arrays import Flags, Floats
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.normal import add_quadrant_change, fill_areas, fill_densities, mills_ratio
from haplopower.numerics.rows import add_multiple, add_rows, fill, total
from haplopower.numerics.special import exp

LARGEST = 0.999
POLYCHORIC, POLYSERIAL, HALF_COUNT = range(3)
SCRATCH_ROWS, _SCORE, _WEIGHT = 6, 4, 5  # the first four are for any use
# Lengths of a move, as shares of the room that is left to a correlation of ±1.
_SHORT = 0.02  # Hermite's rule is as good as the integral
_TINY = 3e-4  # Taylor's series errs by less than the last step would move
_SETTLED = 1e-6
_MOST_STEPS = 80
_FARTHEST_START, _FARTHEST_START_ANGLE = 0.9, 1.2
_POLYSERIAL_ERROR, _POLYCHORIC_ERROR = 1e-14, 1e-9  # of a probability, over that at a correlation of 0


class Pair(NamedTuple):
    """Work on two variables. The last axis is the person."""

    weight: Floats  # [first's threshold, second's threshold]: of the quadrant below both, in the probability
    independent: Floats  # the probability at a correlation of 0
    probability: Floats
    first: Floats  # its derivatives in the correlation
    second: Floats
    occupied: Flags  # [first's level, second's level]: whether anyone has both
    scratch: Floats  # of SCRATCH_ROWS
    through: Floats  # [variable, statistic of its margin]: how far that moves the correlation's score


@leaf
def _one_way(margins: Margins, a: int, b: int, occupied: Flags) -> int:
    """1 if no two people are ordered oppositely by the variables, -1 if none are ordered alike, else 0."""
    rows, columns = margins.level[a], margins.level[b]
    alike = opposite = False
    for x in range(margins.cuts[a] + 1):
        for y in range(margins.cuts[b] + 1):
            seen, row, column = np.int8(0), np.int8(x), np.int8(y)
            for i in range(len(rows)):  # in bytes and with no early exit, so that it vectorises
                seen = np.int8(seen | (rows[i] == row) & (columns[i] == column))
            occupied[x, y] = seen
            if not seen:
                continue
            for lower in range(x):
                for other in range(margins.cuts[b] + 1):
                    alike |= occupied[lower, other] and other < y
                    opposite |= occupied[lower, other] and other > y
    if alike == opposite:
        return 0
    return 1 if alike else -1


@inline
def _sign(level: int, cut: int) -> float:
    """As `Margins.sign`."""
    if level == cut:
        return 1.0
    return -1.0 if level == cut + 1 else 0.0


@leaf
def _level_probability(margins: Margins, v: int, level: int, i: int) -> float:
    area = 1.0 if level == margins.cuts[v] else 0.0
    for cut in range(max(0, level - 1), min(level + 1, margins.cuts[v])):
        area += _sign(level, cut) * 0.5 * math.erfc(-margins.bound[v, cut, i] / math.sqrt(2.0))
    return area


@leaf
def _aim_at_empty_cells(margins: Margins, a: int, b: int, pair: Pair) -> None:
    """Make the pair's probability that of falling in any empty cell."""
    fill(pair.independent, 0.0)
    for e in range(2):
        for f in range(2):
            fill(pair.weight[e, f], 0.0)
    for x in range(margins.cuts[a] + 1):
        for y in range(margins.cuts[b] + 1):
            if pair.occupied[x, y]:
                continue
            for i in range(len(pair.independent)):
                pair.independent[i] += _level_probability(margins, a, x, i) * _level_probability(margins, b, y, i)
                for e in range(2):
                    for f in range(2):
                        pair.weight[e, f, i] += _sign(x, e) * _sign(y, f)


@leaf
def _aim_at_own_cells(margins: Margins, a: int, b: int, pair: Pair) -> None:
    for i in range(len(pair.independent)):
        pair.independent[i] = margins.probability[a, i] * margins.probability[b, i]
    for e in range(margins.cuts[a]):
        for f in range(margins.cuts[b]):
            for i in range(len(pair.independent)):
                pair.weight[e, f, i] = margins.sign[a, e, i] * margins.sign[b, f, i]


@leaf
def _add_slopes(pair: Pair, first: float, second: float) -> None:
    for i in range(len(pair.first)):
        pair.probability[i] += first * pair.first[i] + second * pair.second[i]


@leaf
def _move_polychoric(margins: Margins, a: int, b: int, old: float, rho: float, pair: Pair) -> None:
    """From `old`, or from independence if that is NaN. A short move is by Hermite's rule, on its ends' slopes."""
    first, second, inverse, step = pair.first, pair.second, 1.0 / (1.0 - rho * rho), rho - old
    scale, short = math.sqrt(inverse) / (2.0 * math.pi), abs(step) < _SHORT * (1.0 - abs(rho))
    if short:
        _add_slopes(pair, step / 2.0, step * step / 12.0)
    elif math.isnan(old):
        copy(pair.independent, pair.probability)
        old = 0.0
    for e in range(margins.cuts[a]):
        for f in range(margins.cuts[b]):
            x, y, weight = margins.bound[a, e], margins.bound[b, f], pair.weight[e, f]
            if not short:
                add_quadrant_change(x, y, weight, old, rho, pair.probability)
            adds = e > 0 or f > 0  # the first quadrant overwrites, which saves a pass to clear
            for i in range(len(first)):
                distance = (x[i] * x[i] + y[i] * y[i] - 2.0 * rho * x[i] * y[i]) * inverse
                height = scale * weight[i] * exp(-0.5 * distance)
                first[i] = (first[i] if adds else 0.0) + height
                second[i] = (second[i] if adds else 0.0) + height * (rho + x[i] * y[i] - rho * distance) * inverse
    if short:
        _add_slopes(pair, step / 2.0, -step * step / 12.0)


@leaf
def _condition(bound: Floats, given: Floats, rho: float, out: Floats) -> None:
    """A liability's bounds in standard deviations from its mean, given a variable that it is correlated with."""
    inverse = 1.0 / math.sqrt(1.0 - rho * rho)
    for i in range(len(out)):
        out[i] = (bound[i] - rho * given[i]) * inverse


@leaf
def _move_polyserial(margins: Margins, a: int, b: int, rho: float, pair: Pair) -> None:
    """The probability is of the SNP's level given the trait."""
    first, second, probability, trait = pair.first, pair.second, pair.probability, margins.residual[b]
    t, heights, areas, inverse = pair.scratch[0], pair.scratch[1], pair.scratch[2], 1.0 / math.sqrt(1.0 - rho * rho)
    fill(first, 0.0)
    fill(second, 0.0)
    for e in range(margins.cuts[a]):
        bound, sign, top = margins.bound[a, e], margins.sign[a, e], margins.top[a]
        _condition(bound, trait, rho, t)
        fill_areas(t, heights, areas)
        for i in range(len(first)):
            probability[i] = (probability[i] if e > 0 else top[i]) + sign[i] * areas[i]
            heights[i] *= sign[i]
        for i in range(len(first)):
            speed = (rho * bound[i] - trait[i]) * inverse**3
            first[i] += heights[i] * speed
            second[i] += heights[i] * (bound[i] * inverse**3 + speed * (3.0 * rho * inverse**2 - t[i] * speed))


@leaf
def _likelihood_slopes(pair: Pair, precision: float) -> tuple[float, float]:
    """The log-likelihood's two derivatives; NaN if someone's probability is lost in the error of computing it."""
    slope = curvature = lost = 0.0
    for i in range(len(pair.first)):
        inverse = 1.0 / pair.probability[i]
        score = pair.first[i] * inverse
        slope += score
        curvature += pair.second[i] * inverse - score * score
        lost += 0.0 if pair.probability[i] > precision * pair.independent[i] else 1.0
    return (math.nan if lost else slope), curvature


@leaf
def _half_count_slopes(pair: Pair, direction: int) -> tuple[float, float]:
    expected, change = total(pair.probability), total(pair.first)
    return direction * math.log(2.0 * max(expected, 1e-300)), direction * change / expected


@leaf
def _start(x: Floats, y: Floats, kind: int) -> float:
    """A scoring step from 0, given two variables' residuals."""
    xx = xy = yy = 0.0
    for i in range(len(x)):
        xx, xy, yy = xx + x[i] * x[i], xy + x[i] * y[i], yy + y[i] * y[i]
    step = xy * len(x) / (xx * yy)
    if kind == POLYSERIAL:
        return min(max(step, -_FARTHEST_START), _FARTHEST_START)
    return math.sin(min(max(step, -_FARTHEST_START_ANGLE), _FARTHEST_START_ANGLE))


@leaf
def _solve(margins: Margins, a: int, b: int, kind: int, direction: int, pair: Pair) -> float:
    """Newton's steps inside a bracket. Return the correlation, with `pair` up to date, or NaN."""
    rho, low, high = _start(margins.residual[a], margins.residual[b], kind), -1.0, 1.0
    old, tiny = math.nan, False
    for _ in range(_MOST_STEPS):
        tiny = not tiny and abs(rho - old) < _TINY * (1.0 - rho * rho)  # never twice running
        if tiny:
            _add_slopes(pair, rho - old, 0.5 * (rho - old) ** 2)
            add_multiple(pair.first, rho - old, pair.second)
        elif kind == POLYSERIAL:
            _move_polyserial(margins, a, b, rho, pair)
        else:
            _move_polychoric(margins, a, b, old, rho, pair)
        if kind == HALF_COUNT:
            slope, curvature = _half_count_slopes(pair, direction)
        else:
            slope, curvature = _likelihood_slopes(pair, _POLYSERIAL_ERROR if kind == POLYSERIAL else _POLYCHORIC_ERROR)
        step = -slope / curvature if curvature < 0.0 else math.nan
        if abs(step) < _SETTLED * (1.0 - rho * rho):
            return rho + step
        if abs(rho) == LARGEST and slope * rho >= 0.0:
            return rho
        rising = rho < 0.0 if math.isnan(slope) else slope > 0.0  # with no slope, turn towards 0
        low, high = (rho, high) if rising else (low, rho)
        inside = max(low, 0.5 * (rho - 1.0)) < rho + step < min(high, 0.5 * (rho + 1.0))  # and at most halfway to ±1
        old, rho = rho, rho + step if inside else 0.5 * (low + high)
        rho = min(max(rho, -LARGEST), LARGEST)
    return math.nan


@leaf
def correlation(margins: Margins, a: int, b: int, pair: Pair) -> tuple[float, bool]:
    """Variable b may be continuous. Return the correlation, and whether their table runs one way only.

    Such a table, as under D' = 1, has its maximum likelihood at ±1. The estimate is then the correlation at which
    half a person is expected in the empty cells: in a 2 × 2 table, the usual correction.
    """
    direction = _one_way(margins, a, b, pair.occupied) if margins.cuts[b] else 0
    if direction:
        kind = HALF_COUNT
        _aim_at_empty_cells(margins, a, b, pair)
    else:
        kind = POLYCHORIC if margins.cuts[b] else POLYSERIAL
        _aim_at_own_cells(margins, a, b, pair)
    rho = _solve(margins, a, b, kind, direction, pair)
    if direction and not math.isnan(rho):
        _aim_at_own_cells(margins, a, b, pair)
        _move_polychoric(margins, a, b, math.nan, rho, pair)
    return rho, direction != 0


@leaf
def _threshold_term(margins: Margins, v: int, cut: int, other: int, rho: float, scratch: Floats) -> None:
    """Set the first row of scratch to each person's score in the correlation times that in one threshold of v.

    Its row _SCORE has the former, and _WEIGHT has it over the probability.
    """
    term, t, heights, areas = scratch[0], scratch[1], scratch[2], scratch[3]
    score, weight, root = scratch[_SCORE], scratch[_WEIGHT], math.sqrt(1.0 - rho * rho)
    bound, height, top = margins.bound[v, cut], margins.height[v, cut], margins.top[other]
    if margins.cuts[other] == 0:
        _condition(bound, margins.residual[other], rho, t)
        fill_densities(t, heights)
        sign = margins.sign[v, cut]
        for i in range(len(term)):
            term[i] = weight[i] * sign[i] * heights[i] / root
    for f in range(margins.cuts[other]):
        _condition(margins.bound[other, f], bound, rho, t)
        sign = margins.sign[other, f]
        if margins.cuts[v] == margins.cuts[other] == 1:  # the density at t is a factor of the score, so needs no exp
            for i in range(len(term)):
                tail = root * score[i] * score[i] * mills_ratio(abs(t[i]))
                own, below = weight[i] * height[i], t[i] < 0.0
                term[i] = own * (top[i] if below else top[i] + sign[i]) + (tail if below else -tail)
        else:
            fill_areas(t, heights, areas)
            for i in range(len(term)):
                own = weight[i] * height[i]
                term[i] = (term[i] if f > 0 else own * top[i]) + own * sign[i] * areas[i]


@leaf
def _locate(term: Floats, scale: float, covariates: Floats, cut: int, through: Floats) -> None:
    """Add what acts through one threshold, and through the slopes, which move it the other way."""
    through[cut] += scale * total(term)
    for j in range(len(covariates)):
        through[SLOPES + j] -= scale * dot(term, covariates[j])


@leaf
def pair_influence(
    margins: Margins, a: int, b: int, rho: float, spread: float, covariates: Floats, pair: Pair, of: Floats, out: Floats
) -> float:
    """Set `out` to each person's influence on the correlation, both direct and through the margins' (Muthén, 1984).

    `of` has the influence on the margins' statistics, and `spread` is a continuous b's standard deviation. Return the
    information in the direct part.
    """
    term, score, weight = pair.scratch[0], pair.scratch[_SCORE], pair.scratch[_WEIGHT]
    through, trait, information, width = pair.through, margins.residual[b], 0.0, pair.through.shape[1]
    for i in range(len(out)):
        inverse = 1.0 / pair.probability[i]
        score[i] = own = pair.first[i] * inverse
        weight[i] = own * inverse
        information += own * own
    fill(through[0], 0.0)
    fill(through[1], 0.0)
    for side in range(2):
        v, other = (b, a) if side else (a, b)
        for cut in range(margins.cuts[v]):
            _threshold_term(margins, v, cut, other, rho, pair.scratch)
            _locate(term, 1.0, covariates, cut, through[side])
            if margins.cuts[other] == 0:  # the trait's mean and variance move the same probability
                _locate(term, -rho / spread, covariates, 0, through[1])
                through[1, VARIANCE] += rho * dot(term, trait) / (2.0 * spread**2)
    if margins.cuts[b] == 0:  # and the trait's own density
        for i in range(len(out)):
            term[i] = score[i] * trait[i]
        _locate(term, -1.0 / spread, covariates, 0, through[1])
        through[1, VARIANCE] += (dot(term, trait) - total(score)) / (2.0 * spread**2)
    for i in range(len(out)):
        out[i] = score[i] / information
    add_rows(out, -1.0 / information, through[0], of[a * width :])
    add_rows(out, -1.0 / information, through[1], of[b * width :])
    return information
