"""The trait model, effect and methods that follow from each kind of pilot."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from statistics import NormalDist, fmean
from typing import Any

from haplopower.errors import InputError
from haplopower.genetics.rules import OTHER

Fit = dict[str, Any]
Keys = dict[str, Any]  # a key that starts with # is a comment, and its value is not written
Populations = dict[str, dict[str, float]]  # each region's haplotype frequencies

_PLACEHOLDER = 0.4  # log odds, or standard deviations
_FEWEST = 5  # homozygotes that the pilot must be expected to hold, for their effect to be believed


@dataclass
class Draft:
    regions: list[str]
    trait: Keys
    effect: Keys  # the pilot's; the study also gets half of it
    methods: list[Keys]
    haplotypes: Populations = field(default_factory=dict)
    population: Keys = field(default_factory=dict)  # for a model that draws its own SNPs
    estimated: bool = True  # else the effect is a placeholder
    of_one_snp: bool = False  # whether its region is a SNP of the pilot


def rounded(value: float) -> float:
    """To more digits than a pilot knows, and few enough for a sentence."""
    return float(f"{value:.4g}")


def _phased(populations: Populations, regions: list[str]) -> Populations:
    for region in regions:
        if len(populations.get(region, ())) < 2:
            raise InputError(f"region {region} has no haplotypes that vary and can be phased. Analyse other SNPs.")
    return {region: populations[region] for region in regions}


def smallest_p(fit: Fit, names: Iterable[str]) -> str | None:
    """Which of these tests has it, if any has a p-value."""
    tested = [name for name in names if fit["tests"].get(name, {}).get("p") is not None]
    return min(tested, key=lambda name: fit["tests"][name]["p"], default=None)


def _estimates(fit: Fit) -> dict[str, Any]:
    return fit["firth" if "firth" in fit else "estimates"]


def _copy_effects(fit: Fit) -> tuple[float, float] | None:
    """BTN's additive and dominance effects. Where a homozygote is too rare to tell them apart, one per copy."""
    estimates = {name: fields["estimate"] for name, fields in _estimates(fit).items()}
    additive, dominance = estimates.get("additive"), estimates.get("dominance")
    if additive is None or dominance is None:
        ratio = estimates.get("odds_ratio_1_vs_0") or estimates.get("odds_ratio_2_vs_1")
        return (math.log(ratio), 0.0) if ratio else None
    frequency = fit["haplotypes"][fit["risk_haplotype"]]
    if fit["n"] * min(frequency, 1 - frequency) ** 2 < _FEWEST:
        return additive + math.copysign(1, 0.5 - frequency) * dominance, 0.0
    return additive, dominance


def _one_haplotype(
    fit: Fit, haplotypes: Populations, risk: str, effects: tuple[float, float] | None, methods: list[Keys]
) -> Draft:
    variance, estimates = (fit["trait"] or {}).get("variance"), _estimates(fit)
    additive, dominance = effects or (_PLACEHOLDER * math.sqrt(variance or 1.0), 0.0)
    trait: Keys = {"model": "btn", "risk_haplotype": risk}
    if variance:
        trait |= {"outcome": "continuous", "# The pilot's whole variance, to be cautious.": None}
        trait["residual_variance"] = rounded(variance)
    elif spreads := {name: sd for name, sd in fit["covariate_sd"].items() if name in estimates}:
        trait[f"# Per standard deviation of {', '.join(spreads)}, drawn here as independent normals."] = None
        trait["covariate_effects"] = [
            rounded((estimates[name]["estimate"] or 0.0) * sd) for name, sd in spreads.items()
        ]
    effect = {"additive": rounded(additive)} | ({"dominance": rounded(dominance)} if dominance else {})
    if not variance and not dominance and abs(additive) < 10:  # a study allows no ratio over a million
        effect = {"odds_ratio": rounded(math.exp(additive))}
    return Draft(list(haplotypes), trait, effect, methods, haplotypes, estimated=effects is not None)


def of_haplotypes(fit: Fit, populations: Populations) -> Draft:
    if fit["options"].get("interaction") or len(fit["regions"]) > 1:
        raise InputError(
            "it has an interaction, so its haplotype's effect is that where the partner is 0. Analyse the pilot "
            "without it, and add the interaction to the study."
        )
    haplotypes = _phased(populations, fit["regions"])
    (names,) = map(list, haplotypes.values())
    risk, effects = smallest_p(fit, names) or names[1], None
    if fit["method"] == "btn" and fit["risk_haplotype"]:
        risk, effects = fit["risk_haplotype"], _copy_effects(fit)
    elif (estimate := fit["estimates"].get(risk, {}).get("estimate")) is not None:
        effects = estimate, 0.0
    methods: list[Keys] = [
        {"# It picks a haplotype anew, and allows for that.": None, "name": "btn"},
        {"# It tests the pilot's haplotype, named in advance.": None, "name": "btn", "label": "btn_named"}
        | {"risk_haplotype": "true"},
    ]
    if fit["method"] in ("haplotype_glm", "haplotype_score"):
        methods.append({"# The pilot's own test.": None, "name": fit["method"]})
    return _one_haplotype(fit, haplotypes, risk, effects, methods)


def of_single_snp(fit: Fit, populations: Populations) -> Draft:
    """The SNP with the smallest p-value, alone."""
    counted, test = {row["snp"]: row["counted_allele"] for row in fit["snps"]}, fit["options"]["test"]
    if (snp := smallest_p(fit, counted)) is None:
        raise InputError("no SNP could be tested. Analyse other SNPs.")
    (alleles,) = _phased(populations, [snp]).values()
    other = sum(frequency for allele, frequency in alleles.items() if allele not in counted[snp].split("/"))
    if len(alleles) > 2:
        alleles = {"commonest": other, "others": 1 - other}
    effects = None
    if (estimate := fit["estimates"].get(snp, {}).get("estimate")) is not None:
        additive, dominance = {"additive": (1, 0), "dominant": (0.5, 0.5), "recessive": (0.5, -0.5)}[test]
        effects = additive * estimate, dominance * estimate
    risk = counted[snp] if counted[snp] in alleles else "others"
    draft = _one_haplotype(fit, {snp: alleles}, risk, effects, [{"name": "single_snp", "test": test, "allele": risk}])
    return replace(draft, of_one_snp=True)


def of_rule(fit: Fit, populations: Populations) -> Draft:
    """The rule's own regions, numbered anew, with the odds ratio of the people whom it classified."""
    if fit["rule"] is None:
        raise InputError("haba found no rule. Analyse other regions.")
    regions = {own["number"]: own for own in fit["rule_regions"]}
    haplotypes = _phased(populations, [own["name"] for own in regions.values()])

    def named(marker: re.Match[str]) -> str:
        own = regions[int(marker[1])]
        flags = dict(zip(own["haplotypes"], marker[2].split(","), strict=True))
        listed = [name for name in haplotypes[own["name"]] if flags.get(name, flags.get(OTHER)) == "1"]
        return f"{list(regions).index(own['number'])}{{{','.join(listed)}}}"

    rule = re.sub(r"(\d+)<([01,]+)>", named, fit["rule"])  # its dual may be too long, multiplied out
    ratio = 1.0
    for share, people in ((fit["sensitivity"], fit["cases"]), (fit["specificity"], fit["controls"])):
        ratio *= (share * people + 0.5) / ((1 - share) * people + 0.5)  # Haldane's halves keep it finite
    trait = {"model": "boolean", "rule": rule}
    effect = {"odds_ratio": ratio if fit["predicts"] == "case" else 1 / ratio}
    return Draft(list(haplotypes), trait, effect, [{"name": "haba"}], haplotypes)


def _own_snps(fit: Fit) -> Keys:
    """For a model that draws the SNPs as the method codes them."""
    counts = fit["coding"] == "genotype" and all(snp["written"] != "indicator" for snp in fit["snp_quality"])
    frequencies = []
    for snp in fit["snp_quality"]:
        share = snp["frequencies"].get("1", 0.0)
        if snp["written"] != "indicator":
            minor = 1 - max(snp["frequencies"].values())
            share = minor if counts else 1 - (1 - minor) ** 2
        frequencies.append(min(max(share, 0.001), 0.499 if counts else 0.999))
    return {
        "snps_per_gene": [sum(snp["region"] == gene for snp in fit["snp_quality"]) for gene in fit["regions"]],
        "snp_type": "count" if counts else "indicator",
        "snp_frequency": frequencies,
    }


def _required(fit: Fit, *names: str) -> list[float]:
    for name in names:
        if fit["estimates"][name]["estimate"] is None:
            raise InputError(f"it has no estimate of {name}. Its report's warnings say why.")
    return [fit["estimates"][name]["estimate"] for name in names]


def _case_share(fit: Fit) -> float:
    return fit["trait"]["cases"] / (fit["trait"]["cases"] + fit["trait"]["controls"])


def _outcome(fit: Fit, residual_variance: float) -> Keys:
    if "cases" not in fit["trait"]:
        return {"residual_variance": residual_variance}
    return {
        "# The effects are those in a sample with the pilot's share of cases, so the study keeps that share.": None,
        "case_proportion": _case_share(fit),
        "residual_variance": residual_variance,
    }


def of_latent_genes(fit: Fit, populations: Populations) -> Draft:
    """The model's SNPs load equally. A gene keeps its mean squared loading, and its effect per standard deviation."""
    genes = fit["regions"]
    fitted = _required(fit, *(f"latent_variance_{gene}" for gene in genes))
    effects = [b * math.sqrt(v) for b, v in zip(_required(fit, *(f"effect_{g}" for g in genes)), fitted, strict=True)]
    loadings = [[row["standardised"]["estimate"] or 0.0 for row in fit["loadings"][gene]] for gene in genes]
    variances = [min(0.95, max(0.01, fmean(value**2 for value in own))) for own in loadings]
    trait: Keys = {"model": "latent", "# Each gene's mean squared loading, up to 0.95.": None}
    trait["latent_variance"], explained, correlations = variances, sum(effect**2 for effect in effects), []
    for pair in fit["latent_covariances"]:
        a, b = map(genes.index, pair["genes"])
        correlations.append(pair["estimate"] / math.sqrt(fitted[a] * fitted[b]))
        explained += 2 * correlations[-1] * effects[a] * effects[b]
    trait |= {"latent_correlation": correlations} if correlations else {}
    if "cases" in fit["trait"]:
        trait |= _outcome(fit, 1.0 if fit["scale"] == "theta" else 1 - explained)
    else:
        trait |= _outcome(fit, *_required(fit, "residual_variance"))
    effect = {"gene_effects": [b / math.sqrt(v) for b, v in zip(effects, variances, strict=True)]}
    methods = [{"name": "sem", "coding": fit["coding"], "test": fit["test"]}]
    return Draft(genes, trait, effect, methods, population=_own_snps(fit))


def of_genotype_groups(fit: Fit, populations: Populations) -> Draft:
    """On the pilot's haplotypes where it has them, since LD decides how many groups there are."""
    genes = fit["regions"]
    *variances, residual = _required(fit, *(f"variance_{gene}" for gene in genes), "residual_variance")
    if not (estimated := any(variances)):
        variances = [_PLACEHOLDER**2 / 4 * residual] * len(genes)
    if "cases" in fit["trait"]:  # from the scale of 0 and 1 to that of the liability
        slope = NormalDist().pdf(NormalDist().inv_cdf(_case_share(fit)))
        variances = [variance / slope**2 for variance in variances]
        residual = max(0.1, 1 - sum(variances))
    trait = {"model": "genotype_groups"} | _outcome(fit, residual)
    draft = Draft(genes, trait, {"group_variance": variances}, [{"name": "mem"}], estimated=estimated)
    if all(len(populations.get(gene, ())) > 1 for gene in genes):
        draft.haplotypes = _phased(populations, genes)
        draft.methods[0] |= {"# The model's groups are of whole genotypes.": None, "coding": "genotype"}
    else:
        draft.population = _own_snps(fit) | {"# A placeholder.": None, "snp_correlation": 0}
        draft.methods[0]["coding"] = fit["coding"]
    return draft


DRAFTS = dict.fromkeys(("btn", "haplotype_glm", "haplotype_score", "haplotype_em"), of_haplotypes)
DRAFTS |= {"single_snp": of_single_snp, "haba": of_rule, "sem": of_latent_genes, "mem": of_genotype_groups}
