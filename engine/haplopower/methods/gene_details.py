"""What sem, mem and cart_bn all say of one data set: who was analysed, what was counted, and each gene by itself."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from haplopower.errors import listing
from haplopower.genetics.coding import code_snps
from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Fits
from haplopower.methods.genes import GeneMethod
from haplopower.methods.results import Details, Estimate, Fit, Result, TestResult, fit_of


class GeneDetails(Details):
    coding: str = ""
    counted_alleles: dict[str, list[str]] = {}
    filled_calls: dict[str, int] = {}  # by SNP, among the people who were analysed


class GeneModel(Result):
    n: int
    status: str
    tests: dict[str, TestResult]
    estimates: dict[str, Estimate]


G = TypeVar("G", bound=GeneDetails)


def gene_fit(method: GeneMethod, batch: Batch, key: int, details: G) -> Fit[G]:
    return described(method, batch, method.fit(batch, key, 0), details, use_covariates=True)


def described(method: GeneMethod, batch: Batch, fits: Fits, details: G, use_covariates: bool) -> Fit[G]:
    """It fills in the fields of `GeneDetails`."""
    fit = fit_of(method, batch, fits, details)
    coded, loci = code_snps(batch, method.coding), batch.layout.loci
    uncalled = coded.codes[0] < 0
    gaps = (method.codes(batch)[0] < 0).any(axis=0) | ~np.isfinite(batch.trait[0])
    if use_covariates:
        gaps |= ~np.isfinite(batch.covariates[0]).all(axis=0)
    fit.n, fit.left_out = int((~gaps).sum()), np.flatnonzero(gaps).tolist()
    fit.explained = True  # each of these methods words its own statuses
    if gaps.any():
        counts = [f"{x.name} ({count})" for x, count in zip(loci, uncalled[:, gaps].sum(axis=1), strict=True) if count]
        where = f" Calls are missing at {listing(counts)}." if counts else ""
        fit.warnings.append(f"{gaps.sum()} of {len(gaps)} people are left out for missing data.{where}")
    if (filled := uncalled[:, ~gaps]).any():
        details.filled_calls = {x.name: int(n) for x, n in zip(loci, filled.sum(axis=1), strict=True) if n}
        fit.warnings.append(
            f"{filled.sum():,} of {filled.size:,} calls are missing, and are filled in from LD, blind to the trait: "
            f"{listing(f'{snp} ({count})' for snp, count in details.filled_calls.items())}. Where LD is weak, that "
            'draws effects towards 0. With p_value = "classical" their owners are left out.'
        )
    if pooled := [locus.name for locus in loci if len(locus.alleles) > 2]:
        fit.warnings.append(f"All alleles but the commonest are counted as one at {listing(pooled)}.")
    details.coding = method.coding
    details.counted_alleles = {
        locus.name: [allele for index, allele in enumerate(locus.alleles) if index != base]
        for locus, base in zip(loci, coded.baseline[0], strict=True)
    }
    return fit


def single_gene_models(method: GeneMethod, batch: Batch, key: int, joint: Fit[G]) -> dict[str, GeneModel]:
    """As in the paper's Table 6. They have the joint model's people, so that only the other genes make a difference."""
    trait, models = batch.trait.copy(), {}
    trait[0, joint.left_out or []] = np.nan
    for number, gene in enumerate(joint.regions):
        own = gene_fit(method, replace(batch.of_region(number), trait=trait), key, GeneDetails())
        models[gene] = GeneModel(n=own.n, status=own.status, tests=own.tests, estimates=own.estimates)
    return models
