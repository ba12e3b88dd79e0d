"""The trait on which the default test is made: one for which the exact null of a normal trait holds.

It is the shared null hypothesis's residuals. The likelihood ratio sees them only through the groups' sums and the
variance within groups. So where they are not normal, each sum is moved to the normal deviate that has the same tail.
"""

import math

import numpy as np

from haplopower.genetics.coding import group_people
from haplopower.methods.genes import complete_cases
from haplopower.methods.mem.reml import MOST_GROUPS
from haplopower.methods.shared.people import FINE
from haplopower.methods.valid.genes import fit_sample
from haplopower.methods.valid.model import POINTS, RESIDUAL, ROOT, SPREAD, Regression, set_plain_basis
from haplopower.methods.valid.score_test import next_deviate
from haplopower.numerics.arrays import Bytes, Flags, Floats
from haplopower.numerics.jit import kernel, leaf, routine

_LEAST_SQUARES = 1e-9


@routine
def _with_normal_sums(model: Regression, codes: Bytes) -> Floats:
    labels, members = group_people(codes)
    rows, n, groups = model.rows, len(labels), len(members)
    working, indicator = rows[RESIDUAL].copy(), model.design[-1]
    if groups > MOST_GROUPS:
        return working
    means, deviates, sizes = np.zeros(groups), np.zeros(groups), np.zeros(groups)
    for group in range(groups):
        for i in range(n):
            indicator[i] = labels[i] == group
        z, df, constant = next_deviate(model, indicator, np.int64(0))
        if df:  # a small group's deviate has a mean square below 1
            deviates[group] = math.copysign(math.sqrt(z * z + 1.0 - df - constant), z)
    if model.binary:
        for i in range(n):
            working[i] *= rows[ROOT, i] * rows[SPREAD, i]
        set_plain_basis(model)
    along, within, between = np.zeros((len(model.plain), groups)), 0.0, 0.0
    for i in range(n):
        sizes[labels[i]] += 1.0
        means[labels[i]] += working[i]
        for j in range(len(along)):
            along[j, labels[i]] += model.plain[j, i]
    for i in range(n):
        working[i] -= means[labels[i]] / sizes[labels[i]]
        within += working[i] ** 2
    for group in range(groups):
        variance = sizes[group]  # of the sum of a normal trait's residuals
        for j in range(len(along)):
            variance -= along[j, group] ** 2
        means[group] = deviates[group] * math.sqrt(max(variance, 0.0)) / sizes[group]
        between += sizes[group] * means[group] ** 2
    # The deviates' variance is known. This sum of squares gives their F ratio the tail of their χ² (Bartlett).
    share = max(between, _LEAST_SQUARES) / max(1.0, n - len(along) - 0.5 * (groups + 1))
    scale = math.sqrt(max(between, _LEAST_SQUARES) / math.expm1(share) / within)
    for i in range(n):
        working[i] = scale * working[i] + means[labels[i]]
    return working


@leaf
def _give_back(values: Floats, codes: Bytes, trait: Floats, covariates: Floats, out: Floats) -> None:
    """To those who have all their data."""
    used = 0
    for i in range(len(out)):
        complete = math.isfinite(trait[i])
        if len(values) < len(out):
            for locus in range(len(codes)):
                complete = complete and codes[locus, i] >= 0
            for j in range(len(covariates)):
                complete = complete and math.isfinite(covariates[j, i])
        if complete:
            out[i] = values[used]
            used += 1


@kernel
def working_traits(
    codes: Bytes, trait: Floats, covariates: Floats, binary: bool, first: int, stop: int
) -> tuple[Floats, Flags]:
    """For the gene of these SNPs, with NaN where there is none; and whether each is for that gene alone."""
    out, is_own = np.full(trait.shape, np.nan), np.zeros(len(trait), np.bool_)
    for r in range(len(trait)):
        sample = complete_cases(codes[r], trait[r], covariates[r])
        if sample.failure != FINE:
            continue
        model, fitted = fit_sample(sample, binary, 1)
        if fitted:
            is_own[r] = binary or model.facts[POINTS] > 0
            working = _with_normal_sums(model, sample.codes[first:stop]) if is_own[r] else model.rows[RESIDUAL]
            _give_back(working, codes[r], trait[r], covariates[r], out[r])
    return out, is_own
