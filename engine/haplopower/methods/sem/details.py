"""All that one data set's fit says: loadings, thresholds, sample statistics and the test of the model's fit."""

import math
from itertools import combinations
from typing import ClassVar

import numpy as np

from haplopower.errors import listing
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.methods.base import wald_fields
from haplopower.methods.gene_details import GeneDetails, GeneModel, gene_fit, single_gene_models
from haplopower.methods.results import LEVEL, Estimate, Fit, Number, Result
from haplopower.methods.selection import leads, margins
from haplopower.methods.sem.fit import FAILURES, STATUSES, Structure, fit_one, structure_of
from haplopower.methods.sem.margins import SLOPES
from haplopower.methods.sem.method import Sem
from haplopower.methods.sem.misfit import ModelFit, SampleStatistic, against_the_sample
from haplopower.methods.sem.scales import report
from haplopower.methods.sem.statistics import CONSTANT, NO_MARGIN, USED, Statistics
from haplopower.methods.shared.people import FINE
from haplopower.numerics.arrays import Floats

_ROUNDING = 1e-12  # of an estimate: an error this small is that of a fixed parameter
_WEAK_LOADING_P = 0.001
_TEST_ONLY = "There are no estimates: {}. The test of association needs no fit, and stands."
_WARNINGS = {
    "no_scale": "A gene's first SNP has a loading of 0, so it cannot set that gene's scale. Put another SNP first.",
    "inadmissible": "The solution is inadmissible: a variance is negative, or a correlation is beyond ±1. SNPs in "
    "tight LD often cause this. The loadings cannot be read as a model, and some have no value on the theta scale.",
}


class Coefficient(Estimate):
    p: Number


class Loading(Coefficient):
    leading: ClassVar = ("snp",)
    snp: str
    standardised: Coefficient


class LatentCovariance(Coefficient):
    leading: ClassVar = ("genes",)
    genes: list[str]


class TraitModel(Result):
    effects: dict[str, Coefficient] = {}
    covariates: dict[str, Coefficient] = {}
    threshold: Coefficient | None = None
    intercept: Coefficient | None = None
    residual_variance: Coefficient | None = None


class SemDetails(GeneDetails):
    scale: str
    test: str
    set_aside: dict[str, str]
    loadings: dict[str, list[Loading]]  # empty without a fit, and then so is all that follows
    thresholds: dict[str, list[Coefficient]] = {}
    snp_slopes: dict[str, dict[str, Coefficient]] = {}
    latent_variances: dict[str, Coefficient] = {}
    latent_covariances: list[LatentCovariance] = []
    trait_model: TraitModel = TraitModel()
    model_fit: ModelFit | None = None
    sample_statistics: list[SampleStatistic] = []
    gamma: list[list[Number]] | None = None
    admissible: bool | None = None
    single_gene_models: dict[str, GeneModel] = {}


def _coefficient(estimate: float, se: float) -> Coefficient:
    """A parameter that is fixed has no error and no test."""
    se = se if se > _ROUNDING * abs(estimate) else math.nan
    fields = {name: float(value) for name, value in wald_fields(np.array(estimate), np.array(se)).items()}
    return Coefficient(**fields, p=math.erfc(abs(estimate / se) / 2**0.5))


def _describe_snps(layout: Layout, statistics: Statistics) -> tuple[dict[str, str], list[str]]:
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


def _add_parameters(
    details: SemDetails,
    layout: Layout,
    structure: Structure,
    statistics: Statistics,
    estimate: Floats,
    influence: Floats,
    on_snps: list[str],
) -> None:
    """`estimate` and `influence` are as `fit_one` left them."""
    of_snps, n = slice(len(layout.loci) * (SLOPES + len(layout.covariates))), influence.shape[1]
    rows, used = np.vstack([influence, statistics.influence[of_snps]]), statistics.role[:-1] == USED
    everything = np.concatenate([estimate, statistics.values[of_snps]])
    covariance, no_shares = rows @ rows.T * n / (n - 1), np.zeros((1, len(used)))
    reported = report(
        layout, structure, details.scale == "theta", everything[None], covariance[None], no_shares, used[None]
    )

    def coefficient(*key: str, unstable: bool = False) -> Coefficient:
        if unstable:
            return _coefficient(math.nan, math.nan)
        return _coefficient(reported.values[key][0], reported.se(key)[0])

    genes, thresholds, slopes = [region.name for region in layout.regions], {}, {}
    for g, gene in enumerate(genes):
        own = [(v, layout.loci[v].name) for v in range(structure.starts[g], structure.starts[g + 1]) if used[v]]
        details.loadings[gene] = []
        for v, name in own:
            loading, standardised = coefficient("loading", str(v)), coefficient("standardised_loading", str(v))
            details.loadings[gene].append(Loading(snp=name, standardised=standardised, **dict(loading)))
            margin = [
                coefficient("margin", str(v), str(j), unstable=statistics.unstable[v])
                for j in range(SLOPES + len(layout.covariates))
            ]
            thresholds[name] = margin[: statistics.cuts[v]]
            slopes[name] = {z: margin[j] for j, z in enumerate(layout.covariates, SLOPES) if z in on_snps}
    details.thresholds, details.snp_slopes = thresholds, slopes if on_snps else {}
    details.latent_variances = {gene: coefficient("latent_variance", gene) for gene in genes}
    details.latent_covariances = [
        LatentCovariance(genes=[g, h], **dict(coefficient("latent_covariance", g, h)))
        for g, h in combinations(genes, 2)
    ]
    unstable = statistics.unstable[-1]
    details.trait_model = TraitModel(
        effects={gene: coefficient("effect", gene) for gene in genes},
        covariates={name: coefficient("slope", name, unstable=unstable) for name in layout.covariates},
        **{
            kind: coefficient(kind, unstable=unstable)
            for kind in ("threshold", "intercept")
            if (kind,) in reported.values
        },
    )
    if layout.outcome is TraitType.CONTINUOUS:
        details.trait_model.residual_variance = coefficient("residual_variance")
    details.model_fit, details.sample_statistics, details.gamma = against_the_sample(
        layout, structure, statistics, estimate, influence, on_snps
    )


def _add_model(method: Sem, batch: Batch, fit: Fit[SemDetails]) -> None:
    layout, sample, structure = batch.layout, method.sample(batch), structure_of(batch.layout)
    size, details = structure.trait_margin + SLOPES + len(sample.slopes), fit.details
    estimate, influence = np.zeros(size), np.zeros((size, fit.n))
    outcome, statistics = fit_one(sample, layout.outcome is TraitType.BINARY, structure, estimate, influence)
    if statistics.outcome != NO_MARGIN:
        details.set_aside, warnings = _describe_snps(layout, statistics)
        fit.warnings += warnings
    if fit.status == "test_only":
        fit.warnings.append(_TEST_ONLY.format(FAILURES[(*STATUSES, *FAILURES)[outcome]]))
    if fit.status == "test_only" or fit.status in FAILURES:
        return
    with np.errstate(all="ignore"):
        _add_parameters(details, layout, structure, statistics, estimate, influence, method.on_snps(layout))
    details.admissible = fit.status != "inadmissible"
    for gene, loadings in details.loadings.items():
        if len(loadings) == 1:
            fit.warnings.append(f"{gene} has one usable SNP, so its latent variable is that SNP's liability.")
        elif fit.status != "no_scale" and (loadings[0].standardised.p or 0) > _WEAK_LOADING_P:
            fit.warnings.append(
                f"{loadings[0].snp} sets the scale of {gene} but hardly measures it, so that gene's effect, "
                "variance and loadings are unstable. Put first a SNP with a large standardised loading."
            )
    if fit.status in _WARNINGS:
        fit.warnings.append(_WARNINGS[fit.status])


def _add_selection(fit: Fit[SemDetails]) -> None:
    """Of several genes, the clearest is a pick, and the overall test selects them all."""
    p = np.array([[fit.tests[gene].p] for gene in fit.regions], float)
    (margin,) = margins(np.array([fit.p], float), LEVEL, len(fit.regions))
    for gene, (lead,) in zip(fit.regions, leads(p, 1), strict=True):
        name = f"effect_{gene}"
        fit.selected[name] = fit.selected[name]._replace(lead=lead, margin=margin)


def examine(method: Sem, batch: Batch, key: int) -> Fit[SemDetails]:
    fit = gene_fit(method, batch, key, SemDetails(scale=method.scale, test=method.test, set_aside={}, loadings={}))
    if method.sample(batch).failure == FINE:
        _add_model(method, batch, fit)
    if fit.status in FAILURES:
        fit.warnings.append(f"There is no fit: {FAILURES[fit.status]}.")
    elif len(fit.regions) > 1:
        _add_selection(fit)
        fit.details.single_gene_models = single_gene_models(method, batch, key, fit)
    return fit
