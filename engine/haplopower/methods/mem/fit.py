"""Fitting the mixed model to a batch: estimates, their errors, and each gene's likelihood ratio."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.failures import CAUSES
from haplopower.methods.genes import DATA_FAILURES, NO_VARIATION, Sample, complete_cases
from haplopower.methods.mem.reml import (
    LARGEST_RATIO,
    MOST_GROUPS,
    Model,
    evaluate,
    maximise,
    starting_ratio,
    summarise,
    unit_ratio,
    without_gene,
)
from haplopower.methods.shared.people import FINE, TOO_FEW_PEOPLE
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, copy, forward_solve
from haplopower.numerics.rows import add_multiple, fill
from haplopower.numerics.special import Z_95

STATUSES = ("interior", "boundary")
FAILURES = DATA_FAILURES | {
    "too_many_groups": f"there are over {MOST_GROUPS:,} genotype groups; use fewer SNPs",
    "no_replication": "nearly everyone has a genotype of their own; use fewer SNPs",
    "not_converged": "the likelihood has no maximum, as when the groups explain the trait exactly",
    "not_identified": "the genes' variances cannot be told apart, as when two genes make the same groups",
    "covariates_give_genotypes": CAUSES["covariates_give_genotypes"],
}
_TOO_MANY_GROUPS, _NO_REPLICATION, _NOT_CONVERGED, _NOT_IDENTIFIED, _IN_COVARIATES = range(
    len(DATA_FAILURES), len(FAILURES)
)
_INTERIOR, _BOUNDARY, _FIRST_FAILURE = range(len(STATUSES) + 1)
_MOST_STEPS, _LONGEST_STEP, _NEAR_ENOUGH = 60, 3.0, 1e-3  # towards an upper limit
_SINGULAR = 1e-7  # information that is rounding error
_ROUNDING = 1e-6  # of a deviance


class Results(NamedTuple):
    """The first axis is the data set."""

    status: Ints
    deviance: Floats
    statistic: Floats  # [gene]: the likelihood ratio against the model without it
    variance: Floats  # [gene, then the residual]
    log_se: Floats  # of each variance; NaN at the boundary
    upper: Floats  # [gene]: the profile likelihood's upper limit, where its lower one is 0; else NaN
    estimate: Floats  # [intercept, then covariate]
    se: Floats


@routine
def _upper_limit(model: Model, estimate: Floats, gene: int, lowest: float) -> float:
    """The gene's variance where its ratio's profile deviance has risen by 3.84; infinite if it never does.

    Newton's steps are on the root of the rise, which is nearly straight.
    """
    ratios, unit = np.empty(len(estimate)), unit_ratio(model, gene)
    copy(estimate, ratios)
    low, high = math.log(estimate[gene] + unit), math.log(LARGEST_RATIO)
    position = low + Z_95 * math.sqrt(1.0 / (model.starts[gene + 1] - model.starts[gene] - 1))
    for _ in range(_MOST_STEPS):
        ratios[gene] = math.exp(position) - unit
        deviance = maximise(model, ratios, gene)
        if math.isnan(deviance):
            break
        root = math.sqrt(max(deviance - lowest, 0.0))
        step = (Z_95 - root) * 2.0 * root / (model.gradient[gene] * (ratios[gene] + unit))
        if abs(root - Z_95) < _NEAR_ENOUGH:
            change = (ratios[gene] + unit) * math.expm1(step)
            return (ratios[gene] + change) * (1.0 - model.pull[gene] * change) * model.projected[-1, -1] / model.df
        low, high = (position, high) if root < Z_95 else (low, position)
        inside = low < position + step < min(high, position + _LONGEST_STEP)
        position = position + step if inside else min(0.5 * (low + high), low + _LONGEST_STEP)
    return math.inf


@routine
def _variances(model: Model, ratios: Floats, variance: Floats, log_se: Floats) -> bool:
    """Errors from the observed information, with the variances that are 0 held there. Say whether it is regular."""
    genes, residual = len(ratios), model.projected[-1, -1] / model.df
    factor, direction = np.zeros((genes, genes)), np.empty(genes)
    for g in range(genes):
        factor[g, g] = 1.0
        for h in range(genes):
            if ratios[g] > 0.0 and ratios[h] > 0.0:
                factor[g, h] = model.hessian[g, h]
    regular = cholesky(factor, genes)
    for g in range(genes):
        regular = regular and (ratios[g] == 0.0 or factor[g, g] ** 2 > _SINGULAR * model.hessian[g, g])
    for k in range(genes + 1):
        variance[k] = residual * (ratios[k] if k < genes else 1.0)
        log_se[k] = math.nan
        if variance[k] > 0.0:
            for g in range(genes):
                direction[g] = -model.pull[g] if ratios[g] > 0.0 else 0.0
            if k < genes:
                direction[k] += 1.0 / ratios[k]
            log_se[k] = math.sqrt(2.0 / model.df + 2.0 * forward_solve(factor, direction, genes))
    return regular


@routine
def _fixed_effects(model: Model, means: Floats, estimate: Floats, se: Floats) -> None:
    """The model is of centred columns, so the intercept is moved back to covariates of 0."""
    count, factor, direction = len(estimate), model.fixed, model.scratch[0]
    for j in range(count):
        estimate[j] = factor[count, j]
    cholesky(factor, count)
    cholesky_solve(factor, estimate, count)
    estimate[0] += means[-1]
    for j in range(1, count):
        estimate[0] -= estimate[j] * means[j - 1]
    for j in range(count):
        fill(direction, 0.0)
        direction[j] = 1.0
        if j == 0:
            add_multiple(direction[1:count], -1.0, means)
        se[j] = math.sqrt(forward_solve(factor, direction, count) * model.projected[-1, -1] / model.df)


@routine
def _fit(sample: Sample, snp_starts: Ints, limits: bool, out: Results, r: int) -> int:
    """Return the status."""
    model, genes = summarise(sample, snp_starts), len(snp_starts) - 1
    if model.starts[genes] > MOST_GROUPS:
        return _FIRST_FAILURE + _TOO_MANY_GROUPS
    ratios, alone, reduced = np.zeros(genes), np.empty(genes), np.zeros(genes)
    without_genes = evaluate(model, ratios)
    for gene in range(genes):
        groups = model.starts[gene + 1] - model.starts[gene]
        if (
            model.gradient[gene] + model.df * model.pull[gene] < _SINGULAR
        ):  # the groups add nothing to the fixed effects
            return _FIRST_FAILURE + (_IN_COVARIATES if groups > 1 else NO_VARIATION)
        if groups > model.df:
            return _FIRST_FAILURE + (_NO_REPLICATION if model.df > 2 else TOO_FEW_PEOPLE)
        ratios[gene] = alone[gene] = starting_ratio(model, gene)

    deviance, regular, local = math.nan, False, True
    while local:
        deviance = out.deviance[r] = maximise(model, ratios, genes)
        regular = _variances(model, ratios, out.variance[r], out.log_se[r])
        _fixed_effects(model, sample.means, out.estimate[r], out.se[r])
        for gene in range(genes):
            without = without_genes if ratios[gene] > 0.0 else deviance
            if ratios[gene] > 0.0 and genes > 1:
                copy(alone if genes == 2 else ratios, reduced)  # of two genes, one is left alone
                reduced[gene] = 0.0
                without = maximise(without_gene(model, gene), reduced, gene)
            if math.isnan(deviance + without):
                return _FIRST_FAILURE + _NOT_CONVERGED
            out.statistic[r, gene] = max(0.0, without - deviance)
            local = without < deviance - _ROUNDING
            if local:  # the maximum was only a local one: start again from the better point
                copy(reduced, ratios)
                break
    if not regular:
        return _FIRST_FAILURE + _NOT_IDENTIFIED

    status = _INTERIOR
    for gene in range(genes):
        if ratios[gene] == 0.0:
            status = _BOUNDARY
        reaches_zero = out.statistic[r, gene] < Z_95**2
        out.upper[r, gene] = _upper_limit(model, ratios, gene, deviance) if limits and reaches_zero else math.nan
    return status


@kernel
def fit_batch(codes: Bytes, trait: Floats, covariates: Floats, snp_starts: Ints, limits: bool, out: Results) -> None:
    """`limits` says whether the upper limits are wanted."""
    for r in range(len(trait)):
        sample = complete_cases(codes[r], trait[r], covariates[r])
        usable = sample.failure == FINE
        out.status[r] = _fit(sample, snp_starts, limits, out, r) if usable else _FIRST_FAILURE + sample.failure
