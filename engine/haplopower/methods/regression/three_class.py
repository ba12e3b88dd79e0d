"""The BTN likelihood for a binary trait (the paper's equations 9 and 10), tuned for speed.

The parameters `theta` are one intercept for each composite diplotype (0, 1 and 2 copies of the haplotype), then
the effects of the standardised covariates. mixture.py fits this model too, and wider ones, more slowly.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.regression.people import People
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.special import exp, sum_of_logs

CLASSES = 3


class ThreeClass(NamedTuple):
    """A unit is a person or, with no covariates, all the people of one genotype and status."""

    units: Floats  # [_ROWS, unit]; one array, since each costs time to pass
    covariates: Floats  # [covariate, unit]
    pattern: Ints
    score: Floats
    information: Floats


_SIGN, _COUNT, _WEIGHTS, _SCRATCH, _ROWS = 0, 1, 2, 5, 11


@routine
def three_class(people: People, pattern: Ints, patterns: int) -> ThreeClass:
    """The model of people with these genotype patterns, ready for `weigh`."""
    size, count = CLASSES + len(people.covariates), len(pattern)
    if size > CLASSES:
        units = np.empty((_ROWS, count))
        for i in range(count):
            units[_SIGN, i], units[_COUNT, i] = people.response[i], 1.0
    else:
        tally = np.zeros(2 * patterns, np.int64)
        for i in range(count):
            tally[2 * pattern[i] + (people.response[i] > 0.0)] += 1
        count = 0
        for cell in range(len(tally)):
            count += tally[cell] > 0
        units, pattern, count = np.empty((_ROWS, count)), np.empty(count, np.int64), 0
        for cell in range(len(tally)):
            if tally[cell]:
                units[_SIGN, count], units[_COUNT, count], pattern[count] = cell % 2 * 2 - 1, tally[cell], cell // 2
                count += 1
    return ThreeClass(units, people.covariates, pattern, np.empty(size), np.empty((size, size)))


@leaf
def weigh(model: ThreeClass, table: Floats) -> None:
    """Give each unit its class probabilities, from `table[copies, pattern]`."""
    for i in range(len(model.pattern)):
        for copies in range(CLASSES):
            model.units[_WEIGHTS + copies, i] = table[copies, np.uint64(model.pattern[i])]


@leaf
def evaluate(model: ThreeClass, theta: Floats) -> float:
    """Return the log-likelihood at `theta`, and fill in the model's score and observed information.

    The E-step and the sums of the M-step are one branch-free pass. With p the chance of a person's own status in
    a class, q = 1 - p and r the class's posterior weight (A1), the class's score is ±g with g = r q, and the
    information of two classes is g g', less g (q - p) on the diagonal.
    """
    units, z, info, score = model.units, model.covariates, model.information, model.score
    sign, count, w0, w1, w2 = units[_SIGN], units[_COUNT], units[_WEIGHTS], units[_WEIGHTS + 1], units[_WEIGHTS + 2]
    against, likelihood, residual = units[_SCRATCH], units[_SCRATCH + 1], units[_SCRATCH + 2]
    cross0, cross1, cross2 = units[_SCRATCH + 3], units[_SCRATCH + 4], units[_SCRATCH + 5]
    n = len(sign)

    for i in range(n):
        against[i] = 0.0
    for j in range(len(z)):
        effect, values = theta[CLASSES + j], z[j]
        for i in range(n):
            against[i] -= effect * values[i]
    for i in range(n):
        against[i] = exp(sign[i] * against[i])  # one exponential serves the three classes

    up0, up1, up2 = exp(theta[0]), exp(theta[1]), exp(theta[2])
    down0, down1, down2 = 1.0 / up0, 1.0 / up1, 1.0 / up2
    s0 = s1 = s2 = i00 = i10 = i11 = i20 = i21 = i22 = 0.0
    for i in range(n):
        case = sign[i] > 0.0
        odds0 = against[i] * (down0 if case else up0)
        odds1 = against[i] * (down1 if case else up1)
        odds2 = against[i] * (down2 if case else up2)
        p0, p1, p2 = 1.0 / (1.0 + odds0), 1.0 / (1.0 + odds1), 1.0 / (1.0 + odds2)
        q0, q1, q2 = odds0 * p0, odds1 * p1, odds2 * p2  # 1 - p would lose a separated class's tiny score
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
        likelihood[i], residual[i] = total, sign[i] * g
        cross0[i], cross1[i], cross2[i] = g0 * (g + h0), g1 * (g + h1), g2 * (g + h2)
    score[0], score[1], score[2] = s0, s1, s2
    info[0, 0], info[1, 1], info[2, 2] = i00, i11, i22
    info[1, 0] = info[0, 1] = i10
    info[2, 0] = info[0, 2] = i20
    info[2, 1] = info[1, 2] = i21

    for j in range(len(z)):
        values, row = z[j], CLASSES + j
        s0 = i00 = i11 = i22 = 0.0
        for i in range(n):
            s0 += residual[i] * values[i]
            i00, i11, i22 = i00 + cross0[i] * values[i], i11 + cross1[i] * values[i], i22 + cross2[i] * values[i]
            against[i] = (cross0[i] + cross1[i] + cross2[i]) * values[i]
        score[row] = s0
        info[row, 0] = info[0, row] = i00
        info[row, 1] = info[1, row] = i11
        info[row, 2] = info[2, row] = i22
        for k in range(j + 1):
            other, product = z[k], 0.0
            for i in range(n):
                product += against[i] * other[i]
            info[row, CLASSES + k] = info[CLASSES + k, row] = product
    if len(z):
        return sum_of_logs(likelihood)
    loglik = 0.0
    for i in range(n):
        loglik += count[i] * math.log(likelihood[i])
    return loglik
