"""Where a continuous trait's variance follows genotype, a score's variance is that of the people who bear on it.

A few people cannot show their variance, and to estimate it always would cost power. So each allowance here is for
what the data show beyond chance.
"""

import math

import numpy as np

from haplopower.methods.valid.model import (
    COPIES,
    KURTOSIS,
    RESIDUAL,
    SHIFTED,
    SKEWNESS,
    SPREAD,
    TIED,
    UNEQUAL,
    Regression,
)
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.rows import total
from haplopower.numerics.special import chi_square_tail

_BY_CHANCE, _CLEAR = 1.5, 2.0  # standard errors of a variance
_LARGE_EFFECT = 0.2  # the share of the variance that the genotypes explain
_FEWEST_FOR_VARIANCE, _EVIDENT = 10, 0.02  # people of one genotype; and a p-value
_NO_SPREAD = 1e-6  # in a sum of squares


@routine
def compare_variances(model: Regression, people: Floats, patterns: Ints) -> None:
    """After the first fit, note whether the variance differs between the commoner genotypes, of so many `people` each.

    If it does, by Levene's test, it may in a class that is too small to show it. A large effect says nothing of that:
    it unsettles the variances by itself, through the ranks and through uncertain phase.
    """
    if model.binary:
        return
    residual, sums = model.rows[RESIDUAL], np.zeros((3, len(people)))
    means, distances, squares = sums[0], sums[1], sums[2]
    for i in range(len(patterns)):
        means[patterns[i]] += residual[i] / people[patterns[i]]
    for i in range(len(patterns)):
        distance = abs(residual[i] - means[patterns[i]])
        distances[patterns[i]] += distance
        squares[patterns[i]] += distance * distance
    groups, count, explained, summed, of_groups, of_people = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for g in range(len(people)):
        explained += people[g] * means[g] ** 2 - 1.0
        if people[g] >= _FEWEST_FOR_VARIANCE:
            groups, count, summed = groups + 1, count + people[g], summed + distances[g]
            of_groups, of_people = of_groups + distances[g] ** 2 / people[g], of_people + squares[g]
    if explained > _LARGE_EFFECT * len(patterns):
        model.facts[SHIFTED] = 1.0
    elif groups > 1:
        statistic = (of_groups - summed**2 / count) * (count - groups) / (of_people - of_groups)
        if chi_square_tail(statistic, groups - 1) < _EVIDENT:
            model.facts[UNEQUAL] = 1.0


@inline
def _error(model: Regression, squares: float) -> float:
    """Of an excess of variance, which weighs people's squares by numbers with this sum of squares."""
    return math.sqrt(max(2.0, 2.0 + model.facts[KURTOSIS]) * squares)


@inline
def _beyond_chance(excess: float, error: float) -> float:
    chance = _BY_CHANCE * error
    return excess - chance * chance / excess if excess > chance else 0.0


@inline
def _with_mean(model: Regression, shift: float) -> float:
    """In a trait that is mostly one value, the variance rises with the mean. The saddlepoint has allowed for that."""
    return max(0.0, model.facts[SKEWNESS] * shift) if model.facts[TIED] else 0.0


@leaf
def _excess_by_copies(model: Regression, column: Floats, z: float) -> tuple[float, float]:
    """With its error: by the line of the variance on COPIES, through which heterozygotes speak for the homozygotes."""
    residual, copies, n = model.rows[RESIDUAL], model.rows[COPIES], len(column)
    mean = total(copies) / n
    squares = dot(copies, copies) - n * mean * mean
    if not squares > _NO_SPREAD:
        return 0.0, 0.0
    effect = of_column = reach = 0.0
    for i in range(n):
        own = copies[i] - mean
        effect, of_column, reach = effect + own * residual[i], of_column + own * column[i], reach + own * column[i] ** 2
    left, trend, everyone = (effect - z * of_column) / squares, 0.0, 0.0
    for i in range(n):
        square = (residual[i] - z * column[i] - left * (copies[i] - mean)) ** 2
        trend, everyone = trend + (copies[i] - mean) * square, everyone + square
    excess = reach * trend / squares * n / everyone - _with_mean(model, reach * effect / squares)
    return excess, _error(model, reach * reach / squares)


@leaf
def own_variance(model: Regression, column: Floats) -> float:
    """How many times a score's variance is raised, by its people's squares about their own fit.

    It is never below that of equal variances, since in a skewed trait a low variance goes with a low mean. Where
    variances are known to differ, those squares count in full, and the score has the tail of Student's t.
    """
    residual, n = model.rows[RESIDUAL], len(column)
    z = dot(column, residual)
    own = everyone = third = fourth = equal = 0.0
    for i in range(n):
        square, share = (residual[i] - z * column[i]) ** 2, column[i] ** 2
        own, everyone = own + share * square, everyone + square
        third, fourth = third + share * column[i], fourth + share * share
        equal += share / model.rows[SPREAD, i] ** 2
    with_mean = _with_mean(model, z * third)
    excess = _beyond_chance(own * n / everyone - 1.0 - with_mean, _error(model, fourth))
    by_copies, error = _excess_by_copies(model, column, z)
    variance = max(equal, 1.0 + max(excess, _beyond_chance(by_copies, error)))
    is_unequal = model.facts[UNEQUAL] or (by_copies > _CLEAR * error and not model.facts[SHIFTED])
    if not is_unequal or z == 0.0:
        return variance
    variance = max(variance, own / (1.0 - min(fourth, 0.5)) - with_mean)
    return z * z * fourth / math.log1p(z * z * fourth / variance)  # 1 / fourth is about the number of people
