"""The first stage: each SNP, and the trait, regressed on the covariates alone; by probit unless it is continuous."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, dot
from haplopower.numerics.normal import area_below, density
from haplopower.numerics.special import sum_of_logs

# A variable's statistics are two thresholds (for a continuous trait, minus the intercept, and the variance), and then
# its slopes. A threshold that it lacks has a score of 0 throughout.
SLOPES = 2
REGULAR, UNSTABLE, FAILED = range(3)


class Margins(NamedTuple):
    """The first axis is the variable: the SNPs, then the trait.

    A person's probability is `top` + Σ sign × Φ(bound) over the thresholds, which serves two levels and three alike.
    """

    cuts: Ints  # the number of thresholds
    level: Bytes  # [person], from 0 to `cuts`
    top: Floats  # [person]: 1 at the highest level, else 0
    sign: Floats  # [threshold, person]: 1 just below it, -1 just above, else 0
    bound: Floats  # [threshold, person]: the threshold less the person's mean liability
    height: Floats  # [threshold, person]: sign × the density at the bound
    probability: Floats  # [person]
    residual: Floats  # [person]: the expected residual of the liability, or a continuous trait's own, standardised


@leaf
def cross_products(rows: Floats, products: Floats) -> None:
    for j in range(len(rows)):
        for k in range(j + 1):
            products[j, k] = products[k, j] = dot(rows[j], rows[k])


@leaf
def add_multiple(target: Floats, share: float, values: Floats) -> None:
    for i in range(len(target)):
        target[i] += share * values[i]


@leaf
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@leaf
def _probit_scores(margins: Margins, v: int, covariates: Floats, estimate: Floats, scores: Floats) -> float:
    """Bring the variable's margins up to date with `estimate`. Return the log-likelihood."""
    probability, residual, top = margins.probability[v], margins.residual[v], margins.top[v]
    for i in range(len(top)):
        probability[i], residual[i] = top[i], 0.0
    for cut in range(margins.cuts[v]):
        bound, sign, height = margins.bound[v, cut], margins.sign[v, cut], margins.height[v, cut]
        fill(bound, estimate[cut])
        for j in range(len(covariates)):
            add_multiple(bound, -estimate[SLOPES + j], covariates[j])
        for i in range(len(top)):
            own = density(bound[i])
            height[i] = sign[i] * own
            probability[i] += sign[i] * area_below(bound[i], own)
    for cut in range(margins.cuts[v]):
        score, height = scores[cut], margins.height[v, cut]
        for i in range(len(top)):
            score[i] = height[i] / probability[i]
            residual[i] -= score[i]
    for j in range(len(covariates)):
        score, values = scores[SLOPES + j], covariates[j]
        for i in range(len(top)):
            score[i] = residual[i] * values[i]
    return sum_of_logs(probability)


@leaf
def _probit_information(margins: Margins, v: int, covariates: Floats, scores: Floats, information: Floats) -> None:
    cross_products(scores, information)
    for cut in range(margins.cuts[v]):
        score, bound = scores[cut], margins.bound[v, cut]
        information[cut, cut] += dot(score, bound)
        for j in range(len(covariates)):
            for k in range(j + 1):
                first, second, once, twice = covariates[j], covariates[k], 0.0, 0.0
                for i in range(len(score)):
                    once += score[i] * bound[i] * first[i]
                    twice += score[i] * bound[i] * first[i] * second[i]
                information[SLOPES + j, SLOPES + k] += twice
                information[SLOPES + j, cut] -= once * (k == 0)


@routine
def fit_probit(margins: Margins, v: int, covariates: Floats, estimate: Floats, scores: Floats) -> int:
    """By Newton's method. Where a covariate separates the levels, its slope grows until it no longer matters."""
    width, level, cuts = len(estimate), margins.level[v], margins.cuts[v]
    for i in range(len(level)):
        margins.top[v, i] = 1.0 * (level[i] == cuts)
    for cut in range(cuts):
        sign, below = margins.sign[v, cut], 0
        for i in range(len(level)):
            sign[i] = 1.0 * (level[i] == cut) - 1.0 * (level[i] == cut + 1)
            below += level[i] <= cut
        share = below / len(level)
        estimate[cut] = 4.91 * (share**0.14 - (1.0 - share) ** 0.14)  # close to the normal quantile
    information, step, previous = np.empty((width, width)), np.zeros(width), -math.inf
    for iteration in range(100):
        loglik = _probit_scores(margins, v, covariates, estimate, scores)
        if not loglik > previous - 1e-7:
            for j in range(width):
                step[j] *= 0.5
                estimate[j] -= step[j]
            continue
        previous = loglik
        _probit_information(margins, v, covariates, scores, information)
        for j in range(width):
            total = 0.0
            for i in range(len(level)):
                total += scores[j, i]
            step[j] = total
        cholesky(information, width)
        if cholesky_solve(information, step, width) < 1e-10:
            # Under separation the gain falls by a factor of only e each time, so that it takes over 20 steps.
            return FAILED if loglik > -1e-3 else UNSTABLE if iteration > 16 else REGULAR
        add_multiple(estimate, 1.0, step)
    return FAILED


@leaf
def fit_linear(residual: Floats, covariates: Floats, estimate: Floats, scores: Floats) -> None:
    """Given the least-squares residuals, set the variance and the scores, and standardise them."""
    variance = dot(residual, residual) / len(residual)
    estimate[1], spread = variance, math.sqrt(variance)
    for i in range(len(residual)):
        residual[i] /= spread
        scores[0, i], scores[1, i] = -residual[i] / spread, (residual[i] * residual[i] - 1.0) / (2.0 * variance)
    for j in range(len(covariates)):
        for i in range(len(residual)):
            scores[SLOPES + j, i] = -scores[0, i] * covariates[j, i]


@routine
def to_influence(scores: Floats) -> bool:
    """Turn scores into each person's influence on the estimates, through the outer products of the scores.

    Say whether those were of full rank; they are not when a covariate singles out one person.
    """
    width, n = scores.shape
    factor = np.empty((width, width))
    cross_products(scores, factor)
    if factor[1, 1] == 0.0:
        factor[1, 1] = 1.0
    regular = cholesky(factor, width)
    for half in range(2):  # forward substitution, then backward, on whole rows
        for position in range(width):
            j = width - 1 - position if half else position
            for k in range(j + 1 if half else 0, width if half else j):
                add_multiple(scores[j], -factor[max(j, k), min(j, k)], scores[k])
            row, inverse = scores[j], 1.0 / factor[j, j]
            for i in range(n):
                row[i] *= inverse
    return regular
