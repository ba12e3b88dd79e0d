"""Each SNP of one data set: the allele that was counted, and why an estimate is lacking."""

import math

from haplopower.errors import listing
from haplopower.genetics.data import Batch, TraitType
from haplopower.methods.results import Details, Fit, Number, Result, fit_of
from haplopower.methods.single_snp import interaction
from haplopower.methods.single_snp.alleles import counted_name, roles_of
from haplopower.methods.single_snp.fit import FAILURES
from haplopower.methods.single_snp.method import SingleSnp
from haplopower.methods.single_snp.regression import DF, ESTIMATE, SET_APART, STATISTIC, TYPED, P

_NO_GAIN = 1e-6  # a likelihood ratio that is 0 but for rounding
_OF_PRODUCT = {"interaction": interaction.ESTIMATE, "interaction_se": interaction.SE, "interaction_p": interaction.P}


class Snp(Result):
    snp: str
    counted_allele: str
    n: int
    df: int | None
    interaction: Number = None
    interaction_se: Number = None
    interaction_p: Number = None


class SnpDetails(Details):
    snps: list[Snp]


def examine(method: SingleSnp, batch: Batch, key: int) -> Fit[SnpDetails]:
    _, by_snp, _ = method.results(batch)
    loci, snps, warnings, untested = batch.layout.loci, [], [], []
    named = roles_of(method.allele, loci).counted
    for locus, own, is_named in zip(loci, by_snp[:, :, 0], named.tolist(), strict=True):
        if not math.isnan(own[TYPED]):
            counted = counted_name(locus, int(own[SET_APART]), is_named)
            df = None if math.isnan(own[DF]) else math.ceil(own[DF])
            product = {name: own[row] for name, row in _OF_PRODUCT.items() if method.interaction is not None}
            snps.append(Snp(snp=locus.name, counted_allele=counted, n=int(own[TYPED]), df=df, **product))
        if method.is_regression and math.isnan(own[ESTIMATE]) and not math.isnan(own[P]):
            cause = "separates cases from controls"
            if batch.layout.outcome is TraitType.SURVIVAL:
                cause = "has a group of people with no events, or with only the first ones"
            elif own[STATISTIC] < _NO_GAIN:
                cause = "does not vary once the covariates are allowed for"
            warnings.append(f"{locus.name} {cause}, so its effect has no finite estimate.")
        if own[TYPED] > 0 and math.isnan(own[P]):
            untested.append(locus.name)
    if untested:
        warnings.append(
            f"There is no test of {listing(untested, 10)}: among the people typed, the SNP or the trait does not vary "
            "once any covariates are allowed for."
        )
    if isinstance(method.allele, str) and not named.all():
        lacking = listing((locus.name for locus, is_named in zip(loci, named, strict=True) if not is_named), 10)
        warnings.append(f"There is no allele {method.allele} at {lacking}, so the minor allele is counted there.")
    fit = fit_of(method, batch, method.fit(batch, key, 0), SnpDetails(snps=snps))
    if fit.status not in FAILURES:
        fit.warnings += warnings
    return fit
