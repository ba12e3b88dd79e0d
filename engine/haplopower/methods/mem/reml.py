"""The restricted likelihood of crossed random intercepts, from sums over groups, and its maximum.

It is a function of each gene's ratio of group variance to residual variance; the rest is profiled out.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import group_people
from haplopower.methods.genes import Sample
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve
from haplopower.numerics.special import sum_of_logs

LARGEST_RATIO = 1e7  # beyond it the residual variance is lost in rounding
MOST_GROUPS = 2000  # of all genes; time grows with their cube
_GRID = 18  # starting ratios, each about twice the last
_HOPELESS = 20.0  # a rise in the deviance, after which the grid has no better point
_MOST_STEPS, _MOST_HALVINGS, _LONGEST_STEP = 100, 40, 2.0
_NO_GAIN, _LAST_GAIN = 1e-14, 1e-7  # in the deviance; after the second, the next would be about its square


class Model(NamedTuple):
    """Matrices have a row for each group, then the intercept, the covariates and the trait."""

    products: Floats  # of those columns, over people
    starts: Ints  # of each gene's groups, and the end of the last
    df: int  # people less fixed effects
    # The rest is as `evaluate` left it. V is the trait's covariance over the residual variance, and P is V⁻¹ with the
    # fixed effects projected out.
    projected: Floats  # the products through P
    fixed: Floats  # those of the fixed effects and the trait through V⁻¹
    own: Floats  # each group's with itself through V⁻¹, in the leading places
    gradient: Floats  # of the deviance in the ratios
    hessian: Floats
    pull: Floats  # the gradient of minus the log of the residual variance
    scratch: Floats  # of two rows


@routine
def _empty_model(starts: Ints, size: int, columns: int, df: int) -> Model:
    genes, products, projected = len(starts) - 1, np.zeros((size, size)), np.empty((size, size))
    fixed, own, scratch = np.empty((columns + 1, columns + 1)), np.empty(size), np.empty((2, size))
    gradient, hessian, pull = np.empty(genes), np.empty((genes, genes)), np.empty(genes)
    return Model(products, starts, df, projected, fixed, own, gradient, hessian, pull, scratch)


@routine
def without_gene(model: Model, gene: int) -> Model:
    """A smaller model, in which this gene has no groups."""
    first, dropped = model.starts[gene], model.starts[gene + 1] - model.starts[gene]
    starts, size = np.empty(len(model.starts), np.int64), len(model.products) - dropped
    for g in range(len(starts)):
        starts[g] = model.starts[g] - dropped if g > gene else model.starts[g]
    smaller = _empty_model(starts, size, len(model.fixed) - 1, model.df)
    for j in range(size):
        row = j if j < first else j + dropped
        for k in range(size):
            smaller.products[j, k] = model.products[row, k if k < first else k + dropped]
    return smaller


@kernel
def summarise(sample: Sample, snp_starts: Ints) -> Model:
    """With more than MOST_GROUPS groups, the matrices are left empty."""
    genes, (columns, n) = len(snp_starts) - 1, sample.columns.shape
    labels, starts = np.empty((genes, n), np.uint32), np.zeros(genes + 1, np.int64)
    for gene in range(genes):
        own, members = group_people(sample.codes[snp_starts[gene] : snp_starts[gene + 1]])
        offset = np.uint32(starts[gene])
        for i in range(n):
            labels[gene, i] = own[i] + offset
        starts[gene + 1] = starts[gene] + len(members)
    groups = starts[genes]
    size = groups + 1 + columns if groups <= MOST_GROUPS else 0
    model = _empty_model(starts, size, columns, n - columns)
    products = model.products
    if size == 0:
        return model
    for gene in range(genes):
        own, counts, sums, trait = labels[gene], products[groups], products[size - 1], sample.columns[columns - 1]
        for i in range(n):
            group = own[i]
            counts[group] += 1.0
            sums[group] += trait[i]
        for j in range(columns - 1):
            sums, values = products[groups + 1 + j], sample.columns[j]
            for i in range(n):
                sums[own[i]] += values[i]
        for earlier in range(gene):
            for i in range(n):
                products[own[i], labels[earlier, i]] += 1.0
    products[groups, groups] = n
    for j in range(columns):
        for k in range(columns):
            products[groups + 1 + j, groups + 1 + k] = sample.products[j, k]
    for j in range(groups):
        products[j, j] = products[groups, j]
        for k in range(j + 1, size):
            products[j, k] = products[k, j]
    return model


@leaf
def _absorb(matrix: Floats, pivot: int, weight: float, row: Floats) -> None:
    """Sherman and Morrison's update. A gene's groups are disjoint, so for the first gene most rows are skipped."""
    for j in range(len(row)):
        row[j] = matrix[pivot, j]
    for i in range(len(row)):
        if row[i] != 0.0:
            target, share = matrix[i], weight * row[i]
            for j in range(len(row)):
                target[j] -= share * row[j]


@leaf
def _derivatives(model: Model) -> None:
    matrix, starts = model.projected, model.starts
    sums, residual = matrix[-1], matrix[-1, -1]
    for g in range(len(starts) - 1):
        trace = square = 0.0
        for j in range(starts[g], starts[g + 1]):
            trace += matrix[j, j]
            square += sums[j] * sums[j]
        model.pull[g] = square / residual
        model.gradient[g] = trace - model.df * model.pull[g]
        for h in range(g + 1):
            total, weight = 0.0, 2.0 * model.df / residual
            others = sums[starts[h] : starts[h + 1]]
            for j in range(starts[g], starts[g + 1]):
                block = matrix[j, starts[h] : starts[h + 1]]
                for k in range(len(block)):
                    total += block[k] * (weight * sums[j] * others[k] - block[k])
            model.hessian[g, h] = model.hessian[h, g] = total - model.df * model.pull[g] * model.pull[h]


@kernel
def evaluate(model: Model, ratios: Floats) -> float:
    """The deviance, -2 log-likelihood. Groups are absorbed one at a time, which needs no care at a ratio of 0."""
    matrix, size, groups = model.projected, len(model.products), model.starts[-1]
    row, factors = model.scratch[0], model.scratch[1]  # the product of the factors is 1 / |V|
    for i in range(size):
        for j in range(size):
            matrix[i, j] = model.products[i, j]
    for gene in range(len(ratios)):
        for j in range(model.starts[gene], model.starts[gene + 1]):
            factors[j] = 1.0 / (1.0 + ratios[gene] * matrix[j, j])
            if ratios[gene] > 0.0:
                _absorb(matrix, j, ratios[gene] * factors[j], row)
    log_determinant = -sum_of_logs(factors[:groups])
    for j in range(groups):
        model.own[j] = matrix[j, j]
    for j in range(size - groups):
        for k in range(size - groups):
            model.fixed[j, k] = matrix[groups + j, groups + k]
    for j in range(groups, size - 1):
        log_determinant += math.log(matrix[j, j])
        _absorb(matrix, j, 1.0 / matrix[j, j], row)
    _derivatives(model)
    return log_determinant + model.df * (1.0 + math.log(2.0 * math.pi * matrix[-1, -1] / model.df))


@leaf
def unit_ratio(model: Model, gene: int) -> float:
    """The ratio at which an average group's effect is as large as the noise in its mean."""
    return (model.starts[gene + 1] - model.starts[gene]) / model.products[model.starts[-1], model.starts[-1]]


@leaf
def starting_ratio(model: Model, gene: int) -> float:
    """The best of a grid for this gene alone, on the residuals of a model last evaluated at ratios of 0.

    With unequal groups the likelihood can have a peak at 0 and a higher one inside.
    """
    first, stop, offset = model.starts[gene], model.starts[gene + 1], 0.25 * unit_ratio(model, gene)
    counts, sums, kept = model.products[model.starts[-1], first:stop], model.projected[-1, first:stop], model.scratch[0]
    best, lowest, before, last = 0.0, math.inf, math.nan, math.nan
    for point in range(_GRID):
        ratio, weights, total, explained = offset * ((1 << point) - 1), 0.0, 0.0, 0.0
        for j in range(len(counts)):
            share = kept[j] = 1.0 / (1.0 + ratio * counts[j])
            weights += counts[j] * share
            total += sums[j] * share
            explained += sums[j] * sums[j] * share
        residual = model.projected[-1, -1] - ratio * explained - total * total / weights
        deviance = math.log(weights) - sum_of_logs(kept[: len(counts)]) + model.df * math.log(residual)
        if deviance < lowest:
            best, lowest = point, deviance
        elif last == lowest < before and deviance > lowest:  # the bottom of a parabola through the last three
            best += 0.5 * (before - deviance) / (before + deviance - 2.0 * lowest)
        if deviance > lowest + _HOPELESS:
            break
        before, last = last, deviance
    return offset * (2.0**best - 1.0)


@routine
def maximise(model: Model, ratios: Floats, held: int) -> float:
    """Move all ratios but `held` to the maximum. Return the deviance there, or NaN if none is found.

    Newton's steps are in log(ratio + unit), where the deviance is nearly quadratic and the boundary is in reach.
    """
    genes = len(ratios)
    factor, step, scale, old = np.empty((genes, genes)), np.empty(genes), np.empty(genes), np.empty(genes)
    deviance = evaluate(model, ratios)
    for _ in range(_MOST_STEPS):
        for g in range(genes):
            free = g != held and (ratios[g] > 0.0 or model.gradient[g] < 0.0)
            old[g], scale[g] = ratios[g], ratios[g] + unit_ratio(model, g) if free else 0.0
            step[g] = -model.gradient[g] * scale[g]
            for h in range(g + 1):
                factor[g, h] = model.hessian[g, h] * scale[g] * scale[h]
            factor[g, g] += -step[g] if free else 1.0
        cholesky(factor, genes)
        gain = cholesky_solve(factor, step, genes)
        if gain < _NO_GAIN:
            return deviance
        length = 1.0
        for g in range(genes):
            length = min(length, _LONGEST_STEP / abs(step[g]))
        trial = math.nan
        for _ in range(_MOST_HALVINGS):
            for g in range(genes):
                ratios[g] = max(0.0, old[g] + scale[g] * math.expm1(length * step[g]))
                if g != held and ratios[g] > LARGEST_RATIO:
                    return math.nan
            trial = evaluate(model, ratios)
            if trial < deviance or gain < _LAST_GAIN:
                break
            length *= 0.5
        if gain < _LAST_GAIN:
            return trial
        if not trial < deviance:
            break
        deviance = trial
    return math.nan
