"""All that the mixed model says of one data set: likelihoods, and each genotype group's predicted effect."""

from typing import ClassVar

import numpy as np

from haplopower.errors import listing
from haplopower.genetics.coding import group_people
from haplopower.genetics.data import Batch, TraitType
from haplopower.methods.base import wald_fields
from haplopower.methods.gene_details import GeneDetails, GeneModel, gene_fit, single_gene_models
from haplopower.methods.genes import chi_square_tails
from haplopower.methods.mem.fit import FAILURES
from haplopower.methods.mem.method import Mem
from haplopower.methods.mem.reml import Model, evaluate
from haplopower.methods.results import Estimate, Fit, Number
from haplopower.numerics.arrays import Floats


class GroupEffect(Estimate):
    leading: ClassVar = ("group", "n")
    group: str
    n: int
    conditional_sd: Number  # takes the fixed effects as known; `se` and the prediction interval do not


class MemDetails(GeneDetails):
    null: str
    loglik: Number = None
    null_loglik: Number = None
    reduced_loglik: dict[str, Number] = {}
    p_mixture: dict[str, Number] = {}
    draws: int | None = None
    group_effects: dict[str, list[GroupEffect]]
    single_gene_models: dict[str, GeneModel] = {}


def _group_effects(method: Mem, batch: Batch, model: Model, variances: Floats) -> dict[str, list[GroupEffect]]:
    ratios, codes = variances[:-1] / variances[-1], method.sample(batch).codes
    evaluate(model, ratios)
    effects: dict[str, list[GroupEffect]] = {}
    for gene, region in enumerate(batch.layout.regions):
        own, ratio = codes[batch.layout.span(gene)], ratios[gene]
        effects[region.name] = []
        for j, member in enumerate(group_people(own)[1], model.starts[gene]):
            estimate = ratio * model.projected[-1, j] + 0.0  # never -0
            known, se = np.sqrt(variances[gene] * (1 - ratio * np.array([model.own[j], model.projected[j, j]])))
            group = {"group": "".join(map(str, own[:, member])), "n": int(model.products[j, j])}
            effect = GroupEffect.model_validate(group | wald_fields(estimate, se) | {"conditional_sd": known})
            effects[region.name].append(effect)
    return effects


def examine(method: Mem, batch: Batch, key: int) -> Fit[MemDetails]:
    fit = gene_fit(method, batch, key, MemDetails(null=method.null, group_effects={}))
    if fit.status in FAILURES:
        fit.warnings.append(f"There is no fit: {FAILURES[fit.status]}.")
        return fit
    codes, genes, details = method.codes(batch), fit.regions, fit.details
    out = method.results(batch, codes)
    if zero := [gene for gene, variance in zip(genes, out.variance[0], strict=False) if variance == 0]:
        fit.warnings.append(f"The variance of {listing(zero)} is estimated as 0, and so is each group's effect.")
    if batch.layout.outcome is TraitType.BINARY:
        fit.warnings.append("The estimates are of the status as 0 and 1, on the linear scale.")
    model, deviance = method.model_of(batch, codes, 0), float(out.deviance[0])
    details.loglik, details.null_loglik = -deviance / 2, -evaluate(model, np.zeros(len(genes))) / 2
    details.reduced_loglik = dict(zip(genes, (-(deviance + out.statistic[0]) / 2).tolist(), strict=True))
    details.p_mixture = dict(zip(genes, (chi_square_tails(out.statistic[0], 1) / 2).tolist(), strict=True))
    details.draws = method.draws if method.null == "exact" else None
    details.group_effects = _group_effects(method, batch, model, out.variance[0])
    if len(genes) > 1:
        details.single_gene_models = single_gene_models(method, batch, key, fit)
    return fit
