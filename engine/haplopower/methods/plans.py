"""What a method's plan from a pilot is made of: a trait model, an effect and methods."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from haplopower.errors import InputError
from haplopower.methods.results import Estimate, Fit

Keys = dict[str, Any]  # of a study file; one that starts with # is a comment, and its value is not written
Populations = dict[str, dict[str, float]]  # each region's haplotype frequencies

PLACEHOLDER = 0.4  # a log ratio, or standard deviations
WITH_INTERACTION = (
    "it has an interaction, so its genetic effect is that where the partner is 0. Analyse the pilot without it, and "
    "add the interaction to the study."
)
_LARGEST_LOG_RATIO = 10  # a study allows no ratio over a million


class Correction(NamedTuple):
    """What allowing for selection does to an effect, on the scale on which effects add."""

    plain_z: float  # in standard errors from no effect
    share: float  # of the plain estimate, that is left
    may_be_none: bool  # by the corrected interval

    @property
    def z(self) -> float:
        return self.share * self.plain_z


@dataclass
class Draft:
    regions: list[str]
    trait: Keys
    effect: Keys  # the pilot's; the study also gets a multiple of it
    methods: list[Keys]
    haplotypes: Populations = field(default_factory=dict)
    population: Keys = field(default_factory=dict)  # for a model that draws its own SNPs
    estimated: bool = True  # else the effect is a placeholder
    snps: list[str] = field(default_factory=list)  # of its one region, if that is only a part of the pilot's
    correction: Correction | None = None  # if the effect is a corrected one
    cautions: list[str] = field(default_factory=list)  # the method's own


def rounded(value: float) -> float:
    """To more digits than a pilot knows, and few enough for a sentence."""
    return float(f"{value:.4g}")


def correction_of(plain: Estimate | None, corrected: Estimate | None, ratio: bool = False) -> Correction | None:
    """None unless both exist. An earlier release's fits have no corrected estimates."""
    if plain is None or corrected is None or not plain.estimate or not plain.se or corrected.estimate is None:
        return None
    before, se, after, none = plain.estimate, plain.se, corrected.estimate, 0.0
    if ratio:
        before, se, after, none = math.log(before), se / before, math.log(after), 1.0
    excluded = (corrected.lower is not None and corrected.lower > none) or (
        corrected.upper is not None and corrected.upper < none
    )
    return Correction(abs(before) / se, after / before if before else 1.0, not excluded)


def clearest(corrections: Iterable[Correction | None]) -> Correction | None:
    return max(filter(None, corrections), key=lambda own: own.plain_z, default=None)


def phased(populations: Populations, regions: list[str]) -> Populations:
    for region in regions:
        if len(populations.get(region, ())) < 2:
            raise InputError(f"region {region} has no haplotypes that vary and can be phased. Analyse other SNPs.")
    return {region: populations[region] for region in regions}


def _gene_action(additive: float, dominance: float) -> str | None:
    """Where one copy is like two or like none. The effect then has one size, which a study can vary or solve for."""
    if not dominance or abs(dominance) != abs(additive):
        return None
    return "dominant" if dominance == additive else "recessive"


def one_haplotype(
    fit: Fit,
    haplotypes: Populations,
    risk: str,
    effects: tuple[float, float] | None,
    methods: list[Keys],
    estimates: Mapping[str, Estimate] | None = None,
    correction: Correction | None = None,
) -> Draft:
    """`effects` are additive and dominance before any `correction`, or None for a placeholder.

    `estimates` stand in for the fit's own.
    """
    action = None if effects is None else _gene_action(*effects)
    if effects is None:
        correction = None
    elif correction is not None:
        effects = correction.share * effects[0], correction.share * effects[1]
    variance, estimates = fit.trait.variance, estimates or fit.estimates
    additive, dominance = effects or (PLACEHOLDER * math.sqrt(variance or 1.0), 0.0)
    trait: Keys = {"model": "btn", "risk_haplotype": risk}
    if action:
        trait["gene_action"] = action
    if fit.trait.survival:
        trait["outcome"] = "survival"
    if variance:
        trait |= {"outcome": "continuous", "# The pilot's whole variance, to be cautious.": None}
        trait["residual_variance"] = rounded(variance)
    elif spreads := {name: sd or 0.0 for name, sd in fit.context.covariate_sd.items() if name in estimates}:
        trait[f"# Per standard deviation of {', '.join(spreads)}, drawn here as independent normals."] = None
        trait["covariate_effects"] = [rounded((estimates[name].estimate or 0.0) * sd) for name, sd in spreads.items()]
    effect, log_ratio = {"additive": rounded(additive)}, 2 * additive if action else additive
    if dominance and not action:
        effect["dominance"] = rounded(dominance)
    elif not variance and abs(log_ratio) < _LARGEST_LOG_RATIO:
        effect = {"hazard_ratio" if fit.trait.survival else "odds_ratio": rounded(math.exp(log_ratio))}
    return Draft(
        list(haplotypes), trait, effect, methods, haplotypes, estimated=effects is not None, correction=correction
    )


def per_copy(fit: Fit, name: str) -> tuple[float, float] | None:
    """The effects for `one_haplotype`, if the fit has this estimate."""
    estimate = fit.estimates.get(name, Estimate()).estimate
    return None if estimate is None else (estimate, 0.0)
