"""The BTN likelihood for a binary trait (the paper's equations 9 and 10), tuned for speed.

The parameters `theta` are one intercept for each composite diplotype (0, 1 and 2 copies of the haplotype), then
the effects of the standardised covariates. mixture.py fits this model too, and wider ones, more slowly.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.special import exp, sum_of_logs

CLASSES = 3


class ThreeClass(NamedTuple):
    """A unit is a person or, with no covariates, all the people of one genotype and status.

    Most people are certain of their class, and cost a third as much as the rest. So `units` holds a run of people for
    each class, and then everyone else.
    """

    units: Floats  # [row, unit]; one array, since each costs time to pass
    ends: Ints  # of the runs, after a 0
    score: Floats
    information: Floats


class Units(NamedTuple):
    """In their own order."""

    sign: Floats  # 1 for cases and -1 for controls
    count: Floats
    covariates: Floats  # [covariate, unit]
    pattern: Ints


_SIGN, _COUNT, _AGAINST, _LIKELIHOOD, _RESIDUAL, _CURVATURE, _WEIGHTS, _CROSS, _COVARIATES = *range(7), 9, 12
# Columns of `pattern_sums`. Those of the curvature times each covariate follow.
RESIDUALS, SQUARES, CURVATURES = range(3)
_CERTAIN = 1e-12  # the most that the other classes' probabilities may sum to
_RUN = 8  # runs are multiples of this, so that they fill whole vectors


@routine
def units_of(sign: Floats, covariates: Floats, pattern: Ints, patterns: int) -> Units:
    if len(covariates):
        return Units(sign, np.ones(len(sign)), covariates, pattern)
    tally = np.zeros(2 * patterns, np.int64)
    for i in range(len(sign)):
        tally[np.uint64(2 * pattern[i] + (sign[i] > 0.0))] += 1
    sign, count, size = np.empty(len(tally)), np.empty(len(tally)), 0
    for cell in range(len(tally)):
        if tally[cell]:
            sign[size], count[size], tally[size] = cell % 2 * 2 - 1, tally[cell], cell // 2
            size += 1
    return Units(sign[:size], count[:size], covariates, tally[:size])


@routine
def three_class(source: Units) -> ThreeClass:
    """With everyone in the first class, which is the model without genotypes, until `arrange` is called."""
    n, count = len(source.sign), len(source.covariates)
    units, ends = np.empty((_COVARIATES + count, n)), np.full(CLASSES + 1, n if count else 0)
    ends[0] = 0
    copy(source.sign, units[_SIGN])
    copy(source.count, units[_COUNT])
    for j in range(count):
        copy(source.covariates[j], units[_COVARIATES + j])
    for i in range(ends[CLASSES], n):
        units[_WEIGHTS, i], units[_WEIGHTS + 1, i], units[_WEIGHTS + 2, i] = 1.0, 0.0, 0.0
    return ThreeClass(units, ends, np.empty(CLASSES + count), np.empty((CLASSES + count, CLASSES + count)))


@routine
def arrange(model: ThreeClass, source: Units, people: Floats, table: Floats) -> None:
    """Sort the units by the class probabilities `table[copies, pattern]`. Each pattern has so many `people`."""
    units, ends, n = model.units, model.ends, len(source.sign)
    work = np.zeros(n + len(people) + 2 * (CLASSES + 1), np.uint64)
    order, run_of, cursor, limit = work[:n], work[n:-8], work[-8:-4], work[-4:]
    for g in range(len(people)):
        run = CLASSES
        for c in range(CLASSES if len(source.covariates) else 0):  # runs take no counts
            if table[c - 1, g] + table[c - 2, g] < _CERTAIN and table[c, g] > 0.5:
                run = c
        run_of[g] = run
        limit[run] += np.uint64(people[g])
    for c in range(CLASSES):
        ends[c + 1] = ends[c] + np.int64(limit[c]) // _RUN * _RUN
        cursor[c + 1] = limit[c] = ends[c + 1]
    limit[CLASSES] = n
    for i in range(n):
        own = run_of[np.uint64(source.pattern[i])]
        own = own if cursor[own] < limit[own] else np.uint64(CLASSES)
        order[cursor[own]] = i
        cursor[own] += np.uint64(1)
    _gather(source.sign, order, units[_SIGN])
    for j in range(len(source.covariates)):
        _gather(source.covariates[j], order, units[_COVARIATES + j])
    for i in range(np.uint64(ends[CLASSES]), np.uint64(n)):
        for c in range(CLASSES):
            units[_WEIGHTS + c, i] = table[c, np.uint64(source.pattern[order[i]])]


@inline
def _gather(values: Floats, order: Words, out: Floats) -> None:
    for i in range(len(order)):
        out[i] = values[order[i]]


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
        c0, c1, c2 = g0 * (g + h0), g1 * (g + h1), g2 * (g + h2)
        likelihood[i], residual[i], curvature[i] = total, sign[i] * g, c0 + c1 + c2
        cross0[i], cross1[i], cross2[i] = c0, c1, c2
    score[0], score[1], score[2] = s0, s1, s2
    info[0, 0], info[1, 1], info[2, 2] = i00, i11, i22
    info[1, 0] = info[0, 1] = i10
    info[2, 0] = info[0, 2] = i20
    info[2, 1] = info[1, 2] = i21


@leaf
def evaluate(model: ThreeClass, theta: Floats) -> float:
    """Return the log-likelihood at `theta`, and fill in the model's score and observed information."""
    units, ends, info, score = model.units, model.ends, model.information, model.score
    sign, against, residual, curvature = units[_SIGN], units[_AGAINST], units[_RESIDUAL], units[_CURVATURE]
    n, count, rest = len(sign), len(score) - CLASSES, ends[CLASSES]
    for i in range(n):
        against[i] = 0.0 if count else 1.0
    for j in range(count):
        effect, values = theta[CLASSES + j], units[_COVARIATES + j]
        for i in range(n):
            against[i] -= effect * values[i]
    for i in range(n if count else 0):
        against[i] = exp(sign[i] * against[i])  # one exponential serves the three classes

    up = exp(theta[0]), exp(theta[1]), exp(theta[2])
    _uncertain(units, rest, up[0], up[1], up[2], score, info)
    if not count:
        loglik = 0.0
        for i in range(n):
            loglik += units[_COUNT, i] * math.log(units[_LIKELIHOOD, i])
        return loglik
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
    return sum_of_logs(units[_LIKELIHOOD])


@routine
def pattern_sums(model: ThreeClass, source: Units, patterns: int) -> Floats:
    """[pattern, column] at the last `evaluate`, which must have come before any `arrange`."""
    sums = np.zeros((patterns, CURVATURES + 1 + len(source.covariates)))
    residual, curvature, pattern = model.units[_RESIDUAL], model.units[_CURVATURE], source.pattern
    for i in range(len(pattern)):
        g, count, u, v = np.uint64(pattern[i]), source.count[i], residual[i], curvature[i]
        sums[g, RESIDUALS] += count * u
        sums[g, SQUARES] += count * u * u
        sums[g, CURVATURES] += count * v
        for j in range(len(source.covariates)):
            sums[g, CURVATURES + 1 + j] += v * source.covariates[j, i]
    return sums


@leaf
def at_null(model: ThreeClass, sums: Floats, table: Floats) -> None:
    """Fill in the classes' score and information where `pattern_sums` were taken, without a pass over people.

    There a person's posterior is their prior. The covariates' own score and information are left as they are.
    """
    score, info = model.score, model.information
    for c in range(CLASSES):
        own, along, diagonal = table[c], 0.0, 0.0
        for g in range(len(sums)):
            along += own[g] * sums[g, RESIDUALS]
            diagonal += own[g] * (sums[g, CURVATURES] - (1.0 - own[g]) * sums[g, SQUARES])
        score[c], info[c, c] = along, diagonal
        for other in range(c + 1, len(score)):
            total = 0.0
            for g in range(len(sums)):
                total += own[g] * (table[other, g] * sums[g, SQUARES] if other < CLASSES else sums[g, other])
            info[c, other] = info[other, c] = total
