"""A fitted model against the sample's own statistics."""

import math
from itertools import combinations

import numpy as np

from haplopower.genetics.data import Layout, TraitType
from haplopower.methods.genes import chi_square_tails
from haplopower.methods.results import Number, Result
from haplopower.methods.sem.fit import Structure
from haplopower.methods.sem.margins import SLOPES
from haplopower.methods.sem.statistics import USED, Statistics
from haplopower.numerics.arrays import Floats

_TRAIT = "y"
_LARGEST_GAMMA = 200  # statistics; beyond it only the diagonal is listed


class ModelFit(Result):
    chisq: Number
    df: int
    chisq_scaled_shifted: Number
    p: Number


class SampleStatistic(Result):
    name: str
    value: Number
    implied: Number
    gamma_diagonal: Number


def _statistic_names(layout: Layout, statistics: Statistics) -> dict[int, str]:
    """By position, in the order thresholds, slopes, variance, pairs; ~ is a regression and ~~ a covariance."""
    variables, width = [*(locus.name for locus in layout.loci), _TRAIT], SLOPES + len(layout.covariates)
    used = [(v, name) for v, name in enumerate(variables) if statistics.role[v] == USED]
    trait = width * (len(variables) - 1)
    names = {v * width + cut: f"{name}|t{cut + 1}" for v, name in used for cut in range(statistics.cuts[v])}
    if layout.outcome is TraitType.CONTINUOUS:
        names[trait] = f"{_TRAIT}~1"
    names |= {v * width + SLOPES + j: f"{name}~{z}" for j, z in enumerate(layout.covariates) for v, name in used}
    if layout.outcome is TraitType.CONTINUOUS:
        names[trait + 1] = f"{_TRAIT}~~{_TRAIT}"
    for position, (a, b) in enumerate(combinations(range(len(variables)), 2), trait + width):
        if statistics.role[a] == statistics.role[b] == USED:
            names[position] = f"{variables[a]}~~{variables[b]}"
    return names


def _model_fit(misfit: Floats, influence: Floats, df: int) -> ModelFit:
    """From each statistic's residual and the influence on it, both in the statistic's standard errors.

    The statistic is scaled and shifted to the mean and variance of a chi-square (Asparouhov and Muthén's adjustment).
    """
    n = influence.shape[1]
    chisq, products = float(misfit @ misfit) * (n - 1) / n, influence @ influence.T
    if df < 1:
        return ModelFit(chisq=chisq, df=df, chisq_scaled_shifted=None, p=None)
    scale = math.sqrt(df / np.sum(products**2))
    adjusted = scale * (chisq - float(np.trace(products))) + df
    p = chi_square_tails(np.array([adjusted]), df)[0]
    return ModelFit(chisq=chisq, df=df, chisq_scaled_shifted=adjusted, p=p)


def against_the_sample(
    layout: Layout,
    structure: Structure,
    statistics: Statistics,
    estimate: Floats,
    influence: Floats,
    on_snps: list[str],
) -> tuple[ModelFit, list[SampleStatistic], list[list[Number]] | None]:
    """The test of fit, the statistics, and n times their covariance."""
    snps, width, n = len(layout.loci), SLOPES + len(layout.covariates), influence.shape[1]
    implied, left = statistics.values.copy(), np.zeros_like(statistics.influence)
    used = statistics.role == USED
    fixed = [
        v * width + SLOPES + j
        for v in np.flatnonzero(used[:-1])
        for j, name in enumerate(layout.covariates)
        if name not in on_snps
    ]
    implied[fixed], left[fixed] = 0.0, statistics.influence[fixed]
    pairs, terms = slice((snps + 1) * width, None), structure.terms
    implied[pairs], left[pairs] = estimate[terms].prod(axis=1), statistics.influence[pairs]
    for j in range(3):
        left[pairs] -= (estimate[terms[:, j - 1]] * estimate[terms[:, j - 2]])[:, None] * influence[terms[:, j]]

    names = _statistic_names(layout, statistics)
    kept, own = list(names), statistics.influence[list(names)]
    errors = np.sqrt((own**2).sum(axis=1))
    df = len(fixed) + math.comb(int(used.sum()), 2) - int(influence[: structure.size].any(axis=1).sum())
    rows = zip(names.values(), statistics.values[kept], implied[kept], n * errors**2, strict=True)
    return (
        _model_fit((statistics.values - implied)[kept] / errors, left[kept] / errors[:, None], df),
        [SampleStatistic(name=name, value=value, implied=model, gamma_diagonal=g) for name, value, model, g in rows],
        (n * own @ own.T).tolist() if len(kept) <= _LARGEST_GAMMA else None,
    )
