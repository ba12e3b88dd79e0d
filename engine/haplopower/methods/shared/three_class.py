"""The BTN likelihood for a binary trait (the paper's equations 9 and 10), tuned for speed.

The parameters `theta` are one intercept for each composite diplotype (0, 1 and 2 copies of the haplotype), then
the effects of the standardised covariates. mixture.py fits this model too, and wider ones, but `btn` takes three to
four times as long with it.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.pairs import Patterns
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import disjoint, inline, leaf, routine
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_rows, fill
from haplopower.numerics.special import exp, small_exp, split_exp, sum_of_logs

CLASSES = 3


class ThreeClass(NamedTuple):
    """A unit is a person or, if they are `counted`, people of one genotype, status and covariates.

    Most people are certain of their class, and cost a third as much as the rest. So `units` holds a run of people for
    each class, and then everyone else.
    """

    counted: bool
    units: Floats  # [row, unit]; one array, since each costs time to pass
    ends: Ints  # of the runs, after a 0
    score: Floats
    information: Floats


class Units(NamedTuple):
    """Sorted by genotype: pattern g has those from `starts[g]` to `starts[g + 1]`."""

    counted: bool
    sign: Floats  # 1 for cases and -1 for controls; or a continuous trait, standardised
    people: Floats
    covariates: Floats  # [covariate, unit]
    starts: Ints
    sums: Floats  # [row, pattern], filled by `sum_by_pattern`


# Rows of `ThreeClass.units`.
_SIGN = 0
_COUNT = 1
_AGAINST = 2  # the odds against the unit's own status, from the covariates alone
_LIKELIHOOD = 3
_RESIDUAL = 4  # this and the curvatures are of all the unit's people
_CURVATURE = 5
_WEIGHTS = 6  # one for each class
_CROSS = _WEIGHTS + CLASSES  # each class's part of the curvature
_COVARIATES = _CROSS + CLASSES
# Rows of `Units.sums`. Those of the curvature times each covariate follow.
RESIDUALS, SQUARES, CURVATURES = range(3)
_CERTAIN = 1e-12  # the most that the other classes' probabilities may sum to
_RUN = 8  # runs are multiples of this, so that they fill whole vectors


@routine
def units_of(columns: Floats, counts: Floats, binary: bool, patterns: Patterns) -> Units:
    """From People's columns and counts. A status without covariates is always counted."""
    covariates, sign, pattern, people = columns[:-1], columns[-1], patterns.of_person, patterns.people
    starts, sums = np.zeros(len(people) + 1, np.int64), np.empty((CURVATURES + len(columns), len(people)))
    if len(covariates) or not binary:
        rows, weights, sizes = np.empty(columns.shape), np.ones(len(sign)), people
        if len(counts):
            sizes = np.zeros(len(people))
            for g in pattern:
                sizes[g] += 1.0
        for g in range(1, len(people)):
            starts[g + 1] = starts[g] + int(sizes[g - 1])  # a cursor, which ends as the start of the next pattern
        for i in range(len(sign)):
            cursor = np.uint64(pattern[i] + 1)
            place = np.uint64(starts[cursor])
            starts[cursor] += 1
            for j in range(len(columns)):
                rows[j, place] = columns[j, i]
            if len(counts):
                weights[place] = counts[i]
        return Units(len(counts) > 0, rows[-1], weights, rows[:-1], starts, sums)
    cases, rows, size = np.zeros(len(people), np.int64), np.empty((2, 2 * len(people))), 0
    for i in range(len(sign)):
        cases[np.uint64(pattern[i])] += (sign[i] > 0.0) * (int(counts[i]) if len(counts) else 1)
    for g in range(len(people)):
        for own, count in ((-1.0, people[g] - cases[g]), (1.0, float(cases[g]))):
            if count > 0.0:
                rows[0, size], rows[1, size] = own, count
                size += 1
        starts[g + 1] = size
    return Units(True, rows[0, :size], rows[1, :size], covariates, starts, sums)


@routine
def three_class(source: Units) -> ThreeClass:
    """With everyone in the first class, which is the model without genotypes, until `arrange` is called."""
    n, count = len(source.sign), len(source.covariates)
    units, ends = np.empty((_COVARIATES + count, n)), np.full(CLASSES + 1, 0 if source.counted else n)
    ends[0] = 0
    copy(source.sign, units[_SIGN])
    copy(source.people, units[_COUNT])
    for j in range(count):
        copy(source.covariates[j], units[_COVARIATES + j])
    for i in range(ends[CLASSES], n):
        units[_WEIGHTS, i], units[_WEIGHTS + 1, i], units[_WEIGHTS + 2, i] = 1.0, 0.0, 0.0
    size = CLASSES + count
    return ThreeClass(source.counted, units, ends, np.empty(size), np.empty((size, size)))


@inline
def _certain_class(table: Floats, pattern: int) -> int:
    """Or CLASSES, if there is none."""
    a, b, c = table[0, pattern], table[1, pattern], table[2, pattern]
    if b + c < _CERTAIN:
        return 0
    if a + c < _CERTAIN:
        return 1
    return 2 if a + b < _CERTAIN else CLASSES


@leaf
def arrange(model: ThreeClass, source: Units, table: Floats) -> None:
    """Sort the units by their class probabilities, `table[copies, pattern]`. Those that have counts join no run."""
    units, ends, starts = model.units, model.ends, source.starts
    for c in range(CLASSES):
        ends[c + 1] = 0
    if not source.counted:
        for g in range(len(starts) - 1):
            c = _certain_class(table, g)
            if c < CLASSES:
                ends[c + 1] += starts[g + 1] - starts[g]
    for c in range(CLASSES):
        ends[c + 1] = ends[c] + ends[c + 1] // _RUN * _RUN
    cursor0, cursor1, cursor2, rest = ends[0], ends[1], ends[2], ends[3]
    for g in range(len(starts) - 1):
        c, size = _certain_class(table, g), starts[g + 1] - starts[g]
        place = cursor0 if c == 0 else cursor1 if c == 1 else cursor2
        taken = min(size, ends[c + 1] - place) if c < CLASSES else 0
        # Without a branch, since this loop is hot and the class cannot be predicted.
        cursor0, cursor1, cursor2 = cursor0 + taken * (c == 0), cursor1 + taken * (c == 1), cursor2 + taken * (c == 2)
        begin, shift = starts[g], rest - taken - place
        for j in range(len(source.covariates)):  # without any, counts stay where they are
            values, out, signs = source.covariates[j], units[_COVARIATES + j], units[_SIGN]
            for k in range(size):  # storing the sign again costs less than a loop of its own
                to, own = np.uint64(place + k + (shift if k >= taken else 0)), np.uint64(begin + k)
                out[to], signs[to] = values[own], source.sign[own]
        for i in range(np.uint64(rest), np.uint64(rest + size - taken)):
            for copies in range(CLASSES):
                units[_WEIGHTS + copies, i] = table[copies, g]
        rest += size - taken


@inline
def _certain(units: Floats, begin: int, end: int, up: float) -> tuple[float, float]:
    """Plain logistic regression on one run. Return its intercept's score and information."""
    sign, against, likelihood = units[_SIGN, begin:end], units[_AGAINST, begin:end], units[_LIKELIHOOD, begin:end]
    residual, curvature = units[_RESIDUAL, begin:end], units[_CURVATURE, begin:end]
    down, score, information = 1.0 / up, 0.0, 0.0
    for i in range(len(sign)):
        odds = against[i] * (down if sign[i] > 0.0 else up)
        p = 1.0 / (1.0 + odds)
        q = odds * p  # 1 - p would lose a separated class's tiny score
        u, v = sign[i] * q, p * q
        likelihood[i], residual[i], curvature[i] = p, u, v
        score, information = score + u, information + v
    return score, information


@inline
def _uncertain(units: Floats, begin: int, up0: float, up1: float, up2: float, score: Floats, info: Floats) -> None:
    """The E-step and the sums of the M-step for the units after the runs, as one branch-free pass.

    With p the chance of a person's own status in a class, q = 1 - p and r the class's posterior weight (A1), the
    class's score is ±g with g = r q, and the information of two classes is g g', less g (q - p) on the diagonal.
    """
    sign, count, against = units[_SIGN, begin:], units[_COUNT, begin:], units[_AGAINST, begin:]
    w0, w1, w2 = units[_WEIGHTS, begin:], units[_WEIGHTS + 1, begin:], units[_WEIGHTS + 2, begin:]
    likelihood, residual, curvature = units[_LIKELIHOOD, begin:], units[_RESIDUAL, begin:], units[_CURVATURE, begin:]
    cross0, cross1, cross2 = units[_CROSS, begin:], units[_CROSS + 1, begin:], units[_CROSS + 2, begin:]
    down0, down1, down2 = 1.0 / up0, 1.0 / up1, 1.0 / up2
    s0 = s1 = s2 = i00 = i10 = i11 = i20 = i21 = i22 = 0.0
    for i in range(len(sign)):
        case = sign[i] > 0.0
        odds0 = against[i] * (down0 if case else up0)
        odds1 = against[i] * (down1 if case else up1)
        odds2 = against[i] * (down2 if case else up2)
        p0, p1, p2 = 1.0 / (1.0 + odds0), 1.0 / (1.0 + odds1), 1.0 / (1.0 + odds2)
        q0, q1, q2 = odds0 * p0, odds1 * p1, odds2 * p2
        r0, r1, r2 = w0[i] * p0, w1[i] * p1, w2[i] * p2
        total = r0 + r1 + r2
        inverse = 1.0 / total
        g0, g1, g2 = r0 * q0 * inverse, r1 * q1 * inverse, r2 * q2 * inverse
        h0, h1, h2 = p0 - q0, p1 - q1, p2 - q2
        g = g0 + g1 + g2
        m0, m1, m2 = count[i] * g0, count[i] * g1, count[i] * g2
        s0, s1, s2 = s0 + sign[i] * m0, s1 + sign[i] * m1, s2 + sign[i] * m2
        i00, i11, i22 = i00 + m0 * (g0 + h0), i11 + m1 * (g1 + h1), i22 + m2 * (g2 + h2)
        i10, i20, i21 = i10 + m1 * g0, i20 + m2 * g0, i21 + m2 * g1
        c0, c1, c2 = m0 * (g + h0), m1 * (g + h1), m2 * (g + h2)
        likelihood[i], residual[i], curvature[i] = total, sign[i] * count[i] * g, c0 + c1 + c2
        cross0[i], cross1[i], cross2[i] = c0, c1, c2
    score[0], score[1], score[2] = s0, s1, s2
    info[0, 0], info[1, 1], info[2, 2] = i00, i11, i22
    info[1, 0] = info[0, 1] = i10
    info[2, 0] = info[0, 2] = i20
    info[2, 1] = info[1, 2] = i21


@disjoint
def _odds_against(sign: Floats, effect: float, values: Floats, room: Floats, out: Floats) -> None:
    """From the covariates alone, so that one exponential serves the three classes.

    In two loops, since the whole chain of operations is too long for the processor to overlap with the next.
    """
    for i in range(len(out)):
        out[i], room[i] = split_exp(-effect * sign[i] * values[i])
    for i in range(len(out)):
        out[i] *= small_exp(room[i])


@leaf
def evaluate(model: ThreeClass, theta: Floats) -> float:
    """Return the log-likelihood at `theta`, and fill in the model's score and observed information."""
    units, ends, info, score = model.units, model.ends, model.information, model.score
    sign, against, residual, curvature = units[_SIGN], units[_AGAINST], units[_RESIDUAL], units[_CURVATURE]
    n, count, rest = len(sign), len(score) - CLASSES, ends[CLASSES]
    room, predictor = curvature, residual  # scratch, until the passes below fill those rows
    if count == 0:
        fill(against, 1.0)
    elif count == 1:
        _odds_against(sign, theta[CLASSES], units[_COVARIATES], room, against)
    else:
        fill(predictor, 0.0)
        add_rows(predictor, 1.0, theta[CLASSES:], units[_COVARIATES:])
        _odds_against(sign, 1.0, predictor, room, against)

    up = exp(theta[0]), exp(theta[1]), exp(theta[2])
    _uncertain(units, rest, up[0], up[1], up[2], score, info)
    for c in range(CLASSES):
        own_score, own_information = _certain(units, ends[c], ends[c + 1], up[c])
        score[c] += own_score
        info[c, c] += own_information
    for j in range(count):
        values, row, along, square = units[_COVARIATES + j], CLASSES + j, 0.0, 0.0
        for i in range(n):
            along, square = along + residual[i] * values[i], square + curvature[i] * values[i] * values[i]
        score[row], info[row, row] = along, square
        for c in range(CLASSES):
            in_run = dot(curvature[ends[c] : ends[c + 1]], values[ends[c] :])
            info[row, c] = info[c, row] = in_run + dot(values[rest:], units[_CROSS + c, rest:])
        for k in range(j):
            other, product = units[_COVARIATES + k], 0.0
            for i in range(n):
                product += curvature[i] * values[i] * other[i]
            info[row, CLASSES + k] = info[CLASSES + k, row] = product
    if not model.counted:
        return sum_of_logs(units[_LIKELIHOOD])
    loglik = 0.0
    for i in range(n):
        loglik += units[_COUNT, i] * math.log(units[_LIKELIHOOD, i])
    return loglik


@leaf
def sum_by_pattern(model: ThreeClass, source: Units) -> None:
    """Fill `source.sums` from the last `evaluate`, which must have come before any `arrange`."""
    starts, residual, curvature = source.starts, model.units[_RESIDUAL], model.units[_CURVATURE]
    sums = source.sums
    for g in range(len(starts) - 1):
        own, u, squares, v = range(np.uint64(starts[g]), np.uint64(starts[g + 1])), 0.0, 0.0, 0.0
        for i in own:
            u, squares, v = u + residual[i], squares + residual[i] ** 2 / source.people[i], v + curvature[i]
        sums[RESIDUALS, g], sums[SQUARES, g], sums[CURVATURES, g] = u, squares, v
        for j in range(len(source.covariates)):
            v = 0.0
            for i in own:
                v += curvature[i] * source.covariates[j, i]
            sums[CURVATURES + 1 + j, g] = v


@leaf
def at_null(model: ThreeClass, source: Units, table: Floats) -> None:
    """Fill in the classes' score and information where the sums were taken, without a pass over people.

    There a person's posterior is their prior. The covariates' own score and information are left as they are.
    """
    score, info, sums = model.score, model.information, source.sums
    for c in range(CLASSES):
        own, along, diagonal, between = table[c], 0.0, 0.0, 0.0
        for g in range(len(own)):
            along += own[g] * sums[RESIDUALS, g]
            diagonal += own[g] * (sums[CURVATURES, g] - (1.0 - own[g]) * sums[SQUARES, g])
            between += own[g] * table[c - 1, g] * sums[SQUARES, g]
        score[c], info[c, c] = along, diagonal
        info[c, (c - 1) % CLASSES] = info[(c - 1) % CLASSES, c] = between
        for j in range(len(score) - CLASSES):
            info[c, CLASSES + j] = info[CLASSES + j, c] = dot(own, sums[CURVATURES + 1 + j])
