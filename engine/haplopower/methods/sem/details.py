"""All that one data set's fit says: loadings, thresholds, sample statistics and the test of the model's fit."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from haplopower.errors import listing
from haplopower.genetics.data import Layout, TraitType
from haplopower.methods.base import wald_fields
from haplopower.methods.genes import chi_square_tails, number
from haplopower.methods.sem.fit import Structure
from haplopower.methods.sem.margins import SLOPES
from haplopower.methods.sem.scales import report
from haplopower.methods.sem.statistics import CONSTANT, USED, Statistics
from haplopower.numerics.arrays import Floats

_TRAIT = "y"
_LARGEST_GAMMA = 200  # statistics; beyond it only the diagonal is listed


def _fields(estimate: float, se: float) -> dict[str, float | None]:
    """A parameter that is fixed has no error and no test."""
    se = se if se > 1e-12 * abs(estimate) else math.nan
    fields = wald_fields(np.array(estimate), np.array(se)) | {"p": np.array(math.erfc(abs(estimate / se) / 2**0.5))}
    return {name: number(value) for name, value in fields.items()}


def describe_snps(layout: Layout, statistics: Statistics) -> tuple[dict[str, str], list[str]]:
    """Why each SNP that was set aside was, and warnings about the data."""
    names = [*(locus.name for locus in layout.loci), "the trait"]
    aside = {
        name: "constant" if role == CONSTANT else f"in perfect LD with {names[role]}"
        for name, role in zip(names, statistics.role, strict=True)
        if role != USED
    }
    warnings = [f"{name} is set aside: it is {reason}." for name, reason in aside.items()]
    if pairs := [
        " with ".join(pair) for pair, on in zip(combinations(names, 2), statistics.corrected, strict=True) if on
    ]:
        warnings.append(
            f"Empty cells would put these correlations at ±1, so half a person is counted in them: {listing(pairs)}."
        )
    if unstable := [name for name, on in zip(names, statistics.unstable, strict=True) if on]:
        warnings.append(
            f"The covariates' slopes cannot all be estimated for {listing(unstable)}, and none is given there: a "
            "covariate separates the levels, or singles out one person. Merge its rare categories."
        )
    return aside, warnings


def _statistic_names(layout: Layout, statistics: Statistics) -> dict[int, str]:
    """By position, in the order thresholds, slopes, variance, pairs; ~ is a regression and ~~ a covariance."""
    variables, width = [*(locus.name for locus in layout.loci), _TRAIT], SLOPES + len(layout.covariates)
    used = [(v, name) for v, name in enumerate(variables) if statistics.role[v] == USED]
    trait = width * (len(variables) - 1)
    names = {v * width + cut: f"{name}|t{cut + 1}" for v, name in used for cut in range(statistics.cuts[v])}
    names |= {} if layout.outcome is TraitType.BINARY else {trait: f"{_TRAIT}~1"}
    names |= {v * width + SLOPES + j: f"{name}~{z}" for j, z in enumerate(layout.covariates) for v, name in used}
    names |= {} if layout.outcome is TraitType.BINARY else {trait + 1: f"{_TRAIT}~~{_TRAIT}"}
    for position, (a, b) in enumerate(combinations(range(len(variables)), 2), trait + width):
        if statistics.role[a] == statistics.role[b] == USED:
            names[position] = f"{variables[a]}~~{variables[b]}"
    return names


def _model_fit(misfit: Floats, influence: Floats, df: int) -> dict[str, Any]:
    """From each statistic's residual and the influence on it, both in the statistic's standard errors.

    The statistic is scaled and shifted to the mean and variance of a chi-square (Asparouhov and Muthén's adjustment).
    """
    n = influence.shape[1]
    chisq, products = float(misfit @ misfit) * (n - 1) / n, influence @ influence.T
    if df < 1:
        return {"chisq": chisq, "df": df, "chisq_scaled_shifted": None, "p": None}
    scale = math.sqrt(df / np.sum(products**2))
    adjusted = scale * (chisq - float(np.trace(products))) + df
    p = chi_square_tails(np.array([adjusted]), df)[0]
    return {"chisq": chisq, "df": df, "chisq_scaled_shifted": number(adjusted), "p": number(p)}


def _against_the_sample(
    layout: Layout,
    structure: Structure,
    statistics: Statistics,
    estimate: Floats,
    influence: Floats,
    on_snps: list[str],
) -> dict[str, Any]:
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
    return {
        "model_fit": _model_fit((statistics.values - implied)[kept] / errors, left[kept] / errors[:, None], df),
        "sample_statistics": [
            {"name": name, "value": number(value), "implied": number(model), "gamma_diagonal": number(gamma)}
            for name, value, model, gamma in rows
        ],
        "gamma": (n * own @ own.T).tolist() if len(kept) <= _LARGEST_GAMMA else None,
    }


def describe_fit(
    layout: Layout,
    structure: Structure,
    statistics: Statistics,
    estimate: Floats,
    influence: Floats,
    theta: bool,
    on_snps: list[str],
) -> dict[str, Any]:
    """`estimate` and `influence` are as `fit_one` left them."""
    of_snps, n = slice(len(layout.loci) * (SLOPES + len(layout.covariates))), influence.shape[1]
    rows, used = np.vstack([influence, statistics.influence[of_snps]]), statistics.role[:-1] == USED
    everything = np.concatenate([estimate, statistics.values[of_snps]])
    covariance, no_shares = rows @ rows.T * n / (n - 1), np.zeros((1, len(used)))
    reported = report(layout, structure, theta, everything[None], covariance[None], no_shares, used[None])

    def fields(*key: str, unstable: bool = False) -> dict[str, float | None]:
        return _fields(math.nan if unstable else reported.values[key][0], math.nan if unstable else reported.se(key)[0])

    genes, loadings, thresholds, slopes = [region.name for region in layout.regions], {}, {}, {}
    for g, gene in enumerate(genes):
        own = [(v, layout.loci[v].name) for v in range(structure.starts[g], structure.starts[g + 1]) if used[v]]
        loadings[gene] = [
            {"snp": name} | fields("loading", str(v)) | {"standardised": fields("standardised_loading", str(v))}
            for v, name in own
        ]
        for v, name in own:
            margin = [
                fields("margin", str(v), str(j), unstable=statistics.unstable[v])
                for j in range(SLOPES + len(layout.covariates))
            ]
            thresholds[name] = margin[: statistics.cuts[v]]
            slopes[name] = {z: margin[j] for j, z in enumerate(layout.covariates, SLOPES) if z in on_snps}
    unstable = statistics.unstable[-1]
    return {
        "loadings": loadings,
        "thresholds": thresholds,
        "snp_slopes": slopes if on_snps else {},
        "latent_variances": {gene: fields("latent_variance", gene) for gene in genes},
        "latent_covariances": [
            {"genes": [g, h]} | fields("latent_covariance", g, h) for g, h in combinations(genes, 2)
        ],
        "trait_model": {
            "effects": {gene: fields("effect", gene) for gene in genes},
            "covariates": {name: fields("slope", name, unstable=unstable) for name in layout.covariates},
        }
        | {kind: fields(kind, unstable=unstable) for kind in ("threshold", "intercept") if (kind,) in reported.values}
        | ({} if layout.outcome is TraitType.BINARY else {"residual_variance": fields("residual_variance")}),
    } | _against_the_sample(layout, structure, statistics, estimate, influence, on_snps)
