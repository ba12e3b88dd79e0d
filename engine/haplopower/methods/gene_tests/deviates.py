"""Each variant's score as the normal deviate that has its tail."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.gene_tests.scores import Scores
from haplopower.methods.gene_tests.variants import Variants, add_variant
from haplopower.methods.valid.model import (
    INVERSE_ROOT,
    PEOPLE,
    POINTS,
    RANK,
    RESIDUAL,
    RISK,
    ROOT,
    SPREAD,
    Regression,
    empty_regression,
)
from haplopower.methods.valid.saddlepoint import deviate
from haplopower.methods.valid.score_test import blur_of, fill_column, null_of
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import fill, total

_MOST_CARRIERS = 0.125  # as a share of the people, for the others to be pooled
_LEAST_KEPT = 0.75  # of a score's variance by the covariates, for the same


class Deviates(NamedTuple):
    values: Floats
    means: Floats  # of its square
    scales: Floats  # of its square, about that mean. Below 1 where a carrier is as surprising as a case as not
    spreads: Floats  # the variance of its square, over that of a χ² on that scale
    jumps: Floats  # the typical change that one person can make to it


@leaf
def has_normal_scores(model: Regression) -> bool:
    return not model.binary and model.facts[POINTS] == 0


@routine
def _with_others_pooled(model: Regression, variants: Variants, j: int, everyone: tuple[float, float]) -> Regression:
    """A unit for each carrier and one for all the rest, with an intercept alone, and the copies as its term.

    `everyone` has the second and third cumulants of the sum of all the residuals, which the pool keeps.
    """
    begin, count = variants.starts[j], variants.starts[j + 1] - variants.starts[j]
    people = np.ones(count + 1)
    small = empty_regression(model.binary, people, people, np.empty((0, count + 1)), np.int64(1))
    rows, (second, third) = small.rows, everyone
    for k in range(count):
        i = variants.people[begin + k]
        small.design[1, k], rows[ROOT, k] = variants.copies[begin + k], 1.0
        if model.binary:
            rows[ROOT, k], rows[RISK, k], people[k] = model.rows[ROOT, i], model.rows[RISK, i], model.people[i]
            third -= rows[ROOT, k] ** 2 * (1.0 - 2.0 * rows[RISK, k])
        else:
            small.design[1, k] *= model.rows[ROOT, i] * model.rows[SPREAD, i]
        second -= rows[ROOT, k] ** 2
    rows[ROOT, count], people[count] = math.sqrt(second), second
    if model.binary:
        rows[RISK, count] = risk = 0.5 * (1.0 - third / second)
        people[count] /= risk * (1.0 - risk)
    for k in range(count + 1):
        rows[INVERSE_ROOT, k], rows[SPREAD, k], rows[RESIDUAL, k] = 1.0 / rows[ROOT, k], 1.0, 0.0
        small.basis[0, k] = rows[ROOT, k] / math.sqrt(everyone[0])
    copy(model.facts, small.facts)
    small.facts[RANK] = 1
    for row in range(len(model.law)):
        copy(model.law[row, : int(model.facts[POINTS])], small.law[row])
    return small


@leaf
def _variance_by_itself(scores: Scores, variants: Variants, j: int, everyone: float) -> float:
    """Of a score, were the intercept all that is fitted."""
    first = second = 0.0
    for entry in range(variants.starts[j], variants.starts[j + 1]):
        own = variants.copies[entry] * scores.of_people[variants.people[entry]]
        first, second = first + own, second + own * variants.copies[entry]
    return second - first * first / everyone


@leaf
def _cumulants(model: Regression) -> tuple[float, float]:
    if not model.binary:
        return model.facts[PEOPLE], 0.0
    root, risk, second, third = model.rows[ROOT], model.rows[RISK], 0.0, 0.0
    for i in range(len(root)):
        second, third = second + root[i] ** 2, third + root[i] ** 2 * (1.0 - 2.0 * risk[i])
    return second, third


@leaf
def _mean_square(events: float, variance: float) -> float:
    """Of the deviate of a count with so much information: a curve just above the exact means of binomial counts.

    `null_of` stops at a half. Summed over many variants that no case is likely to carry, that would cost much power.
    """
    return max(1.0 / (1.0 + 0.36 * events**-0.8), events / (events + 0.27)) * (1.02 + 0.4 * variance)


@leaf
def _spread_of_square(events: float) -> float:
    """Its variance over a χ²'s: likewise, a curve just above the exact ones of Poisson counts."""
    return 0.5 + 0.5 * events / (events + 1.2)


@routine
def deviates_of(model: Regression, variants: Variants, scores: Scores, classical: bool) -> Deviates:
    """A rare variant's tail is found without the covariates, and its deviate is then scaled for what they explain."""
    zeros, ones = np.zeros((2, len(variants.weights))), np.ones((3, len(variants.weights)))
    out = Deviates(zeros[0], ones[0], ones[1], ones[2], zeros[1])
    cumulants, everyone, n = _cumulants(model), total(scores.of_people), len(model.response)
    for j in range(len(out.values)):
        if not scores.variances[j]:
            continue
        if classical or has_normal_scores(model):
            out.values[j] = scores.values[j] / math.sqrt(scores.variances[j])
            continue
        alone = _variance_by_itself(scores, variants, j, everyone)
        is_rare = variants.starts[j + 1] - variants.starts[j] <= _MOST_CARRIERS * n
        own, stretch = model, 1.0
        if is_rare and scores.variances[j] > _LEAST_KEPT * alone:
            own, stretch = _with_others_pooled(model, variants, j, cumulants), math.sqrt(alone / scores.variances[j])
            fill_column(own, own.design[-1])
        else:
            fill(model.design[-1], 0.0)
            add_variant(variants, j, 1.0, model.design[-1])
            fill_column(model, model.design[-1])
        plain = scores.values[j] / math.sqrt(scores.variances[j]) / stretch
        z, information, variance = deviate(own, own.basis[int(own.facts[RANK])], plain)
        out.values[j], out.jumps[j] = stretch * z, information**-0.5
        blur = blur_of(own, own.design[-1]) if model.binary else 0.0
        df, constant = null_of(information, variance, blur)
        out.means[j], out.scales[j] = df + constant, math.sqrt(df / (df + constant))
        if model.binary:
            out.means[j] = min(out.means[j], _mean_square(information, variance))
            out.spreads[j] = _spread_of_square(information)
    return out


@leaf
def shrinkage(model: Regression, values: Floats) -> float:
    """The square of a term's deviate, over that of its plain z."""
    if not fill_column(model, values):
        return 1.0
    column = model.basis[int(model.facts[RANK])]
    plain = dot(column, model.rows[RESIDUAL])
    return (deviate(model, column, plain)[0] / plain) ** 2
