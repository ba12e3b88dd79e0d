"""What a method's plan from a pilot is made of: a trait model, an effect and methods."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from haplopower.errors import InputError
from haplopower.methods.results import Estimate, Fit

Keys = dict[str, Any]  # of a study file; one that starts with # is a comment, and its value is not written
Populations = dict[str, dict[str, float]]  # each region's haplotype frequencies

PLACEHOLDER = 0.4  # log odds, or standard deviations
_LARGEST_LOG_RATIO = 10  # a study allows no odds ratio over a million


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


def phased(populations: Populations, regions: list[str]) -> Populations:
    for region in regions:
        if len(populations.get(region, ())) < 2:
            raise InputError(f"region {region} has no haplotypes that vary and can be phased. Analyse other SNPs.")
    return {region: populations[region] for region in regions}


def one_haplotype(
    fit: Fit,
    haplotypes: Populations,
    risk: str,
    effects: tuple[float, float] | None,
    methods: list[Keys],
    estimates: Mapping[str, Estimate] | None = None,
) -> Draft:
    """`effects` are additive and dominance, or None for a placeholder. `estimates` stand in for the fit's own."""
    variance, estimates = fit.trait.variance, estimates or fit.estimates
    additive, dominance = effects or (PLACEHOLDER * math.sqrt(variance or 1.0), 0.0)
    trait: Keys = {"model": "btn", "risk_haplotype": risk}
    if variance:
        trait |= {"outcome": "continuous", "# The pilot's whole variance, to be cautious.": None}
        trait["residual_variance"] = rounded(variance)
    elif spreads := {name: sd or 0.0 for name, sd in fit.context.covariate_sd.items() if name in estimates}:
        trait[f"# Per standard deviation of {', '.join(spreads)}, drawn here as independent normals."] = None
        trait["covariate_effects"] = [rounded((estimates[name].estimate or 0.0) * sd) for name, sd in spreads.items()]
    effect = {"additive": rounded(additive)}
    if dominance:
        effect["dominance"] = rounded(dominance)
    elif not variance and abs(additive) < _LARGEST_LOG_RATIO:
        effect = {"odds_ratio": rounded(math.exp(additive))}
    return Draft(list(haplotypes), trait, effect, methods, haplotypes, estimated=effects is not None)


def per_copy(fit: Fit, name: str) -> tuple[float, float] | None:
    """The effects for `one_haplotype`, if the fit has this estimate."""
    estimate = fit.estimates.get(name, Estimate()).estimate
    return None if estimate is None else (estimate, 0.0)
