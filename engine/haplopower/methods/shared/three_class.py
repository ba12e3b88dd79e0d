"""The BTN likelihood for a binary trait (the paper's equations 9 and 10), tuned for speed.

The parameters `theta` are one intercept for each composite diplotype (0, 1 and 2 copies of the haplotype), then
the effects of the standardised covariates. mixture.py fits this model too, and wider ones, but `btn` takes three to
four times as long with it.
"""

from typing import NamedTuple

import numpy as np

from haplopower.genetics.pairs import Patterns
from haplopower.numerics import exponentials
from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.exponentials import add_logs, no_logs, total_of_logs
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.products import BLOCK, add_products, combine, four_dots
from haplopower.numerics.rooms import empty_rows
from haplopower.numerics.rows import fill
from haplopower.numerics.special import exp
from haplopower.numerics.vectors import (
    WIDTH,
    any_lane,
    larger,
    load,
    prefetch,
    repeated,
    store,
    summed,
    where,
)

CLASSES = 3


class ThreeClass(NamedTuple):
    """A unit is a person, or people of one genotype, status and covariates. The first three are the Units' own."""

    sign: Floats
    people: Floats
    covariates: Floats
    terms: Ints  # the covariates' numbers
    rows: Floats  # [row, unit], with further units of the first class up to a whole vector
    products: Floats  # of the covariates, as `add_products` leaves them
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


# Rows of `ThreeClass.rows`. From _AGAINST on they hold only the block of units in hand.
_WEIGHTS = 0  # one for each class
_RESIDUAL = 3  # this and the curvatures are of all the unit's people
_CURVATURE = 4
_AGAINST = 5  # the odds against the unit's own status, from the covariates alone
_CROSS = 6  # each class's part of the curvature
# Rows of `Units.sums`. Those of the curvature times each covariate follow.
RESIDUALS, SQUARES, CURVATURES = range(3)
_CERTAIN = 1e-12  # the most that the other classes' probabilities may sum to


@leaf
def _scatter(values: Floats, places: Words, out: Floats) -> None:
    for i in range(len(values)):
        out[places[i]] = values[i]


@routine
def units_of(columns: Floats, counts: Floats, binary: bool, patterns: Patterns) -> Units:
    """From People's columns and counts. A status without covariates is always counted."""
    covariates, sign, pattern, people = columns[:-1], columns[-1], patterns.of_person, patterns.people
    starts, sums = np.zeros(len(people) + 1, np.int64), np.empty((CURVATURES + len(columns), len(people)))
    if len(covariates) or not binary:
        rows, weights, sizes = empty_rows(len(columns), len(sign)), np.ones(len(sign)), people
        if len(counts):
            sizes = np.zeros(len(people))
            for g in pattern:
                sizes[g] += 1.0
        for g in range(1, len(people)):
            starts[g + 1] = starts[g] + int(sizes[g - 1])  # a cursor, which ends as the start of the next pattern
        places = np.empty(len(sign), np.uint64)
        for i in range(len(sign)):
            cursor = np.uint64(pattern[i] + 1)
            places[i] = starts[cursor]
            starts[cursor] += 1
        for j in range(len(columns)):
            _scatter(columns[j], places, rows[j])
        _scatter(counts, places, weights)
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
    """With everyone in the first class, which is the model without genotypes, until `set_classes` is called."""
    count, size = len(source.covariates), CLASSES + len(source.covariates)
    rows = empty_rows(_CROSS + CLASSES, (len(source.sign) + WIDTH - 1) // WIDTH * WIDTH)
    for c in range(CLASSES):
        fill(rows[_WEIGHTS + c], 0.0 if c else 1.0)
    sums = np.empty((count + 1, count)), np.empty(size), np.empty((size, size))
    return ThreeClass(source.sign, source.people, source.covariates, np.arange(count), rows, *sums)


@leaf
def set_classes(model: ThreeClass, source: Units, table: Floats) -> None:
    """Give each unit its class probabilities, `table[copies, pattern]`."""
    rows, starts = model.rows, source.starts
    for g in range(len(starts) - 1):
        a, b, c = table[0, g], table[1, g], table[2, g]
        if min(b + c, a + c, a + b) < _CERTAIN:
            a, b, c = np.floor(a + 0.5), np.floor(b + 0.5), np.floor(c + 0.5)
        for i in range(starts[g], starts[g + 1], WIDTH):
            left = starts[g + 1] - i
            store(rows[_WEIGHTS], i, left, a)
            store(rows[_WEIGHTS + 1], i, left, b)
            store(rows[_WEIGHTS + 2], i, left, c)


@inline
def _odds_against(model: ThreeClass, effects: Floats, begin: int, size: int) -> None:
    """From the covariates alone, so that one exponential serves the three classes."""
    against = model.rows[_AGAINST]
    if len(effects) == 0:
        for i in range(0, size, WIDTH):
            store(against, i, WIDTH, 1.0)
        return
    values, first, factor = model.covariates[0], begin, -effects[0]
    if len(effects) > 1:
        combine(model.covariates, model.terms, begin, effects, against[:size])
        values, first, factor = against, 0, -1.0
    for i in range(0, size, WIDTH):
        own = load(model.sign, begin + i, size - i) * load(values, first + i, size - i)
        store(against, i, WIDTH, exponentials.exp(factor * own))


@inline
def _e_step(model: ThreeClass, up0: float, up1: float, up2: float, begin: int, size: int) -> float:
    """Add a block's part of the classes' score and information, and return its log-likelihood.

    With p the chance of a person's own status in a class, q = 1 - p and r the class's posterior weight (A1), the
    class's score is ±g with g = r q, and the information of two classes is g g', less g (q - p) on the diagonal.
    Units of one genotype stand together, so most vectors are of people who are certain of their class.
    """
    rows, score, info, logs = model.rows, model.score, model.information, no_logs()
    down0, down1, down2 = 1.0 / up0, 1.0 / up1, 1.0 / up2
    s0 = s1 = s2 = i00 = i10 = i11 = i20 = i21 = i22 = repeated(0.0)
    for i in range(0, size, WIDTH):
        unit = begin + i
        sign, people = load(model.sign, unit, size - i), load(model.people, unit, size - i)
        against, w0 = load(rows[_AGAINST], i, WIDTH), load(rows[_WEIGHTS], unit, WIDTH)
        w1, w2 = load(rows[_WEIGHTS + 1], unit, WIDTH), load(rows[_WEIGHTS + 2], unit, WIDTH)
        by0, by1, by2 = (
            where(sign > 0.0, down0, up0),
            where(sign > 0.0, down1, up1),
            where(sign > 0.0, down2, up2),
        )
        if any_lane(1.0 - larger(w0, larger(w1, w2)) > 0.0):
            odds0, odds1, odds2 = against * by0, against * by1, against * by2
            p0, p1, p2 = 1.0 / (1.0 + odds0), 1.0 / (1.0 + odds1), 1.0 / (1.0 + odds2)
            q0, q1, q2 = odds0 * p0, odds1 * p1, odds2 * p2  # 1 - p would lose a separated class's tiny score
            r0, r1, r2 = w0 * p0, w1 * p1, w2 * p2
            likelihood = r0 + r1 + r2
            inverse = 1.0 / likelihood
            g0, g1, g2 = r0 * q0 * inverse, r1 * q1 * inverse, r2 * q2 * inverse
            h0, h1, h2 = p0 - q0, p1 - q1, p2 - q2
            g = g0 + g1 + g2
            m0, m1, m2 = people * g0, people * g1, people * g2
            s0, s1, s2 = s0 + sign * m0, s1 + sign * m1, s2 + sign * m2
            i00, i11, i22 = i00 + m0 * (g0 + h0), i11 + m1 * (g1 + h1), i22 + m2 * (g2 + h2)
            i10, i20, i21 = i10 + m1 * g0, i20 + m2 * g0, i21 + m2 * g1
            c0, c1, c2 = m0 * (g + h0), m1 * (g + h1), m2 * (g + h2)
            residual, curvature = sign * people * g, c0 + c1 + c2
        else:
            odds = against * (w0 * by0 + w1 * by1 + w2 * by2)
            likelihood = 1.0 / (1.0 + odds)
            missed = people * (odds * likelihood)
            residual, curvature = sign * missed, likelihood * missed
            c0, c1, c2 = w0 * curvature, w1 * curvature, w2 * curvature
            s0, s1, s2 = s0 + w0 * residual, s1 + w1 * residual, s2 + w2 * residual
            i00, i11, i22 = i00 + c0, i11 + c1, i22 + c2
        logs = add_logs(logs, people, likelihood)
        store(rows[_RESIDUAL], unit, WIDTH, residual)
        store(rows[_CURVATURE], unit, WIDTH, curvature)
        store(rows[_CROSS], i, WIDTH, c0)
        store(rows[_CROSS + 1], i, WIDTH, c1)
        store(rows[_CROSS + 2], i, WIDTH, c2)
        if begin + size < len(model.sign):
            for row in range(_AGAINST):
                prefetch(rows[row], unit + BLOCK)
            prefetch(model.sign, unit + BLOCK)
            prefetch(model.people, unit + BLOCK)
    score[0], score[1], score[2] = score[0] + summed(s0), score[1] + summed(s1), score[2] + summed(s2)
    info[0, 0], info[1, 1], info[2, 2] = info[0, 0] + summed(i00), info[1, 1] + summed(i11), info[2, 2] + summed(i22)
    info[1, 0], info[2, 0], info[2, 1] = info[1, 0] + summed(i10), info[2, 0] + summed(i20), info[2, 1] + summed(i21)
    return total_of_logs(logs)


@leaf
def evaluate(model: ThreeClass, theta: Floats) -> float:
    """Return the log-likelihood at `theta`, and fill in the model's score and observed information."""
    rows, info, score, products = model.rows, model.information, model.score, model.products
    n, count, loglik = len(model.sign), len(model.terms), 0.0
    for j in range(len(score)):
        score[j] = info[j, 0] = info[j, 1] = info[j, 2] = 0.0
    for j in range(count + 1):
        fill(products[j], 0.0)
    up0, up1, up2 = exp(theta[0]), exp(theta[1]), exp(theta[2])
    for begin in range(0, n, BLOCK):
        end = min(begin + BLOCK, n)
        _odds_against(model, theta[CLASSES : CLASSES + count], begin, end - begin)
        loglik += _e_step(model, up0, up1, up2, begin, end - begin)
        for j in range(count):
            crosses = four_dots(rows[_CROSS:], np.int64(0), np.int64(0), model.covariates[j, begin:end])
            for c in range(CLASSES):
                info[CLASSES + j, c] += crosses[c]
        add_products(
            model.covariates, model.terms, begin, rows[_CURVATURE, begin:end], rows[_RESIDUAL, begin:end], products
        )
    for j in range(count):
        score[CLASSES + j] = products[count, j]
        for k in range(j + 1):
            info[CLASSES + j, CLASSES + k] = products[j, k]
    for j in range(len(score)):
        for k in range(j):
            info[k, j] = info[j, k]
    return loglik


@leaf
def sum_by_pattern(model: ThreeClass, source: Units) -> None:
    """Fill `source.sums` from the last `evaluate`, which must have come before any `set_classes`."""
    starts, residual, curvature, sums = source.starts, model.rows[_RESIDUAL], model.rows[_CURVATURE], source.sums
    for g in range(len(starts) - 1):
        begin, end = starts[g], starts[g + 1]
        u = squares = v = repeated(0.0)
        for i in range(begin, end, WIDTH):
            own, people = load(residual, i, end - i), larger(load(source.people, i, end - i), 1.0)
            u, squares, v = u + own, squares + own * own / people, v + load(curvature, i, end - i)
        sums[RESIDUALS, g], sums[SQUARES, g], sums[CURVATURES, g] = summed(u), summed(squares), summed(v)
        for j in range(len(source.covariates)):
            v = repeated(0.0)
            for i in range(begin, end, WIDTH):
                v = v + load(curvature, i, end - i) * load(source.covariates[j], i, end - i)
            sums[CURVATURES + 1 + j, g] = summed(v)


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
