"""The first stage: each SNP, and the trait, regressed on the covariates alone; by probit unless it is continuous."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, dot
from haplopower.numerics.normal import area_below, density, fill_areas
from haplopower.numerics.rows import add_multiple, cross_products, fill
from haplopower.numerics.special import sum_of_logs

# A variable's statistics are two thresholds (for a continuous trait, minus the intercept, and the variance), and then
# its slopes. A threshold that it lacks has a score of 0 throughout.
VARIANCE, SLOPES = 1, 2
REGULAR, UNSTABLE, FAILED = range(3)
_MOST_STEPS = 100
_MOST_REGULAR_STEPS = 16  # under separation the gain falls by a factor of only e each time, which takes over 20
_LEAST_GAIN, _ROUNDING = 1e-10, 1e-7  # of a log-likelihood
_PERFECT_FIT = -1e-3  # a log-likelihood this near 0 means that the covariates give the variable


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
def _probit_scores(margins: Margins, v: int, covariates: Floats, estimate: Floats, scores: Floats) -> float:
    """Bring the variable's margins, and its thresholds' scores, up to date. Return the log-likelihood."""
    probability, residual, top = margins.probability[v], margins.residual[v], margins.top[v]
    for cut in range(margins.cuts[v]):
        bound, sign, height, area = margins.bound[v, cut], margins.sign[v, cut], margins.height[v, cut], scores[cut]
        fill(bound, estimate[cut])
        for j in range(len(covariates)):
            add_multiple(bound, -estimate[SLOPES + j], covariates[j])
        if dot(estimate[SLOPES:], estimate[SLOPES:]) == 0.0:  # as at the start: everyone has one bound
            fill(height, density(bound[0]))
            fill(area, area_below(bound[0], height[0]))
        else:
            fill_areas(bound, height, area)
        for i in range(len(top)):
            height[i] *= sign[i]
            probability[i] = (probability[i] if cut > 0 else top[i]) + sign[i] * area[i]
    for cut in range(margins.cuts[v]):
        score, height = scores[cut], margins.height[v, cut]
        for i in range(len(top)):
            score[i] = own = height[i] / probability[i]
            residual[i] = (residual[i] if cut > 0 else 0.0) - own
    return sum_of_logs(probability)


@leaf
def _probit_equations(
    margins: Margins, v: int, covariates: Floats, scores: Floats, weight: Floats, out: Floats
) -> None:
    """`out` is the lower triangle of the observed information, and then the gradient. `weight` is scratch."""
    residual, gradient = margins.residual[v], out[-1]
    for j in range(len(out)):
        fill(out[j], 0.0)
    out[1, 0] = shared = dot(scores[0], scores[1]) if margins.cuts[v] > 1 else 0.0
    for cut in range(margins.cuts[v]):
        score, bound, summed, weights = scores[cut], margins.bound[v, cut], 0.0, 0.0
        for i in range(len(weight)):
            weight[i] = own = score[i] * (bound[i] - residual[i])
            summed += score[i]
            weights += own
        gradient[cut], out[cut, cut] = summed, weights - shared
        for j in range(len(covariates)):
            out[SLOPES + j, cut] = -dot(weight, covariates[j])
            for k in range(j + 1):
                first, second, both = covariates[j], covariates[k], 0.0
                for i in range(len(weight)):
                    both += weight[i] * first[i] * second[i]
                out[SLOPES + j, SLOPES + k] += both
    for j in range(len(covariates)):
        gradient[SLOPES + j] = dot(residual, covariates[j])


@leaf
def _near_quantile(share: float) -> float:
    """Of the normal distribution: Tukey's lambda approximation, and then one of Newton's steps."""
    near = 4.91 * (share**0.14 - (1.0 - share) ** 0.14)
    return near + (share - area_below(near, density(near))) / density(near)


@routine
def fit_probit(margins: Margins, v: int, covariates: Floats, estimate: Floats, scores: Floats) -> int:
    """By Newton's method. Where a covariate separates the levels, its slope grows until it no longer matters."""
    width, level, cuts, top = len(estimate), margins.level[v], np.int8(margins.cuts[v]), margins.top[v]
    for i in range(len(level)):
        top[i] = 1.0 if level[i] == cuts else 0.0
    share = 0.0
    for cut in range(cuts):
        sign, below, above, count = margins.sign[v, cut], np.int8(cut), np.int8(cut + 1), 0.0
        for i in range(len(level)):
            own = 1.0 if level[i] == below else 0.0
            sign[i] = -1.0 if level[i] == above else own
            count += own
        share += count / len(level)
        estimate[cut] = _near_quantile(share)
    equations, weight, previous = np.empty((width + 1, width)), np.empty(len(level)), -math.inf
    step = equations[width]
    fill(step, 0.0)
    for iteration in range(_MOST_STEPS):
        loglik = _probit_scores(margins, v, covariates, estimate, scores)
        if not loglik > previous - _ROUNDING:
            for j in range(width):
                step[j] *= 0.5
                estimate[j] -= step[j]
            continue
        previous = loglik
        _probit_equations(margins, v, covariates, scores, weight, equations)
        cholesky(equations, width)
        if cholesky_solve(equations, step, width) < _LEAST_GAIN:
            for j in range(len(covariates)):
                score, residual, values = scores[SLOPES + j], margins.residual[v], covariates[j]
                for i in range(len(score)):
                    score[i] = residual[i] * values[i]
            if loglik > _PERFECT_FIT:
                return FAILED
            return UNSTABLE if iteration > _MOST_REGULAR_STEPS else REGULAR
        add_multiple(estimate, 1.0, step)
    return FAILED


@leaf
def fit_linear(residual: Floats, covariates: Floats, estimate: Floats, scores: Floats) -> None:
    """Given the least-squares residuals, set the variance and the scores, and standardise them."""
    variance = dot(residual, residual) / len(residual)
    estimate[VARIANCE], spread = variance, math.sqrt(variance)
    for i in range(len(residual)):
        residual[i] /= spread
        scores[0, i], scores[VARIANCE, i] = -residual[i] / spread, (residual[i] * residual[i] - 1.0) / (2.0 * variance)
    for j in range(len(covariates)):
        for i in range(len(residual)):
            scores[SLOPES + j, i] = -scores[0, i] * covariates[j, i]


@leaf
def _substitute(factor: Floats, rows: Floats, j: int, start: int, stop: int) -> None:
    """Solve for row j, given those from `start` to `stop`."""
    for k in range(start, stop):
        add_multiple(rows[j], -factor[max(j, k), min(j, k)], rows[k])
    row, inverse = rows[j], 1.0 / factor[j, j]
    if inverse != 1.0:
        for i in range(len(row)):
            row[i] *= inverse


@routine
def to_influence(scores: Floats) -> bool:
    """Turn scores into each person's influence on the estimates, through the outer products of the scores.

    Say whether those were of full rank; they are not when a covariate singles out one person.
    """
    width = len(scores)
    factor = np.empty((width, width))
    cross_products(scores, factor)
    if factor[1, 1] == 0.0:  # there is no second threshold
        factor[1, 1] = 1.0
    regular = cholesky(factor, width)
    for j in range(width):
        _substitute(factor, scores, j, 0, j)
    for j in range(width - 1, -1, -1):
        _substitute(factor, scores, j, j + 1, width)
    return regular
