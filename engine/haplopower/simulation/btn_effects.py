"""The keys of the BTN trait, and the genetic effects that they stand for."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, located
from haplopower.numerics.arrays import Floats
from haplopower.settings import Name, shown
from haplopower.simulation.background import BackgroundKeys, Effect, Ratio
from haplopower.simulation.cells import StructureKeys
from haplopower.simulation.population import Population
from haplopower.simulation.sampling import SampleKeys

Haplotype = tuple[int, int]  # its region, and its number there
# What 0, 1 and 2 copies add, in units of a ratio's logarithm.
DOSES = {"additive": np.array([0.0, 1, 2]), "dominant": np.array([0.0, 1, 1]), "recessive": np.array([0.0, 0, 1])}
EFFECT_SIZES = ("additive", "odds_ratio", "relative_risk", "variance_explained")  # of the risk haplotype
EFFECT_KEYS = (*EFFECT_SIZES, "dominance", "haplotype_effects", "interaction")
_NOT_FOR = {
    "binary": ("variance_explained", "residual_variance"),
    "continuous": ("odds_ratio", "relative_risk", "prevalence", "case_proportion", "subpopulation_odds_ratio"),
}


class TraitKeys(BackgroundKeys):
    outcome: Literal["binary", "continuous"] = "binary"
    risk_haplotype: Name | None = Field(None, description="the haplotype that carries the effect")
    additive: Effect | None = Field(None, description="half the log odds ratio of two copies against none")
    odds_ratio: Ratio | None = Field(None, description="per copy, for carriers or for two copies, by gene_action")
    relative_risk: Ratio | None = Field(None, description="as odds_ratio, but averaged over the covariates")
    variance_explained: float | None = Field(
        None, ge=0, le=0.999, description="the share of a continuous trait's variance that the risk haplotype explains"
    )
    gene_action: Literal["additive", "dominant", "recessive"] | None = None
    dominance: Effect | None = Field(None, description="the log odds of one copy, less the mean of none and two")
    intercept: Effect | None = Field(None, description="the mean log odds of no copy and two copies")
    haplotype_effects: dict[Name, Effect] | None = Field(
        None, description="log odds ratios of further haplotypes, by gene_action, such as { 22 = -0.3 }"
    )
    interaction: Effect | None = Field(None, description="log odds per copy and per unit of interaction_with")
    interaction_with: Name | None = Field(
        None, description='a covariate, such as "z1", or a haplotype, such as "g2:AC"'
    )
    residual_variance: float | None = Field(None, ge=1e-12, le=1e12, description="of a continuous trait; 1 if not set")

    def check(self, structure: StructureKeys, sample: SampleKeys) -> None:
        super().check(structure, sample)
        sizes = [key for key in EFFECT_SIZES if key not in _NOT_FOR[self.outcome]]
        for key in (key for key in _NOT_FOR[self.outcome] if getattr(self, key) is not None):
            remedy = f"give {' or '.join(sizes)}" if key in EFFECT_SIZES else "remove it"
            raise InputError(f'{key} does not go with outcome = "{self.outcome}"; {remedy}, or change outcome.')
        if self.haplotype_effects is None and self.interaction is None:
            self.exactly_one(*sizes)
        self.at_most_one(*sizes)
        self.at_most_one("dominance", *sizes[1:])
        self.at_most_one("gene_action", "dominance")
        if self.outcome == "continuous":
            if sample.cases or sample.misclassification_rate:
                raise InputError('outcome = "continuous" has no cases or status; give n in [sample].')
        elif sample.cases and self.risk is None and self.intercept is None:
            raise InputError("prevalence is missing; add to [trait] the share of the population that is affected.")
        else:
            self.exactly_one("intercept", "case_proportion", "prevalence")
        if self.interaction and self.interaction_with is None:
            raise InputError('interaction needs interaction_with: a covariate such as "z1", or a haplotype.')
        others = self.haplotype_effects or self.interaction or self.stratum_effect
        if self.relative_risk is not None and (self.intercept is not None or others):
            raise InputError(
                "relative_risk needs a prevalence, and no other genetic or subpopulation effect. Use odds_ratio."
            )
        if self.variance_explained is not None and others:
            raise InputError("variance_explained allows no other genetic or subpopulation effect. Use additive.")


@dataclass(frozen=True)
class Effects:
    risk: Haplotype | None
    classes: Floats  # for 0, 1 and 2 copies: -additive, dominance, additive; all 0 if set by a relative risk
    risk_ratios: Floats | None  # of the three classes
    others: dict[Haplotype, Floats]  # what 0, 1 and 2 copies add
    interaction: float
    partner: Haplotype | int | None  # a haplotype, or the number of a covariate

    @classmethod
    def of(cls, keys: TraitKeys, population: Population) -> "Effects":
        """With variance_explained, `classes` are yet to be scaled."""

        def find(key: str, name: str) -> Haplotype:
            with located(f"{key} has {shown(name)}" if key == "haplotype_effects" else f"{key} = {shown(name)}"):
                return population.find(name)

        dose = DOSES[keys.gene_action or "additive"]
        classes = (dose - dose[2] / 2) * (1.0 if keys.variance_explained else math.log(keys.odds_ratio or 1.0))
        if keys.additive is not None or keys.dominance is not None:
            classes = (2 * dose / dose[2] - 1) * (keys.additive or 0.0) + np.array([0, keys.dominance or 0.0, 0])
        ratios = None if keys.relative_risk in (None, 1) else (keys.relative_risk or 1.0) ** dose
        risk = None if keys.risk_haplotype is None else find("risk_haplotype", keys.risk_haplotype)
        named = keys.haplotype_effects or {}
        others = {find("haplotype_effects", name): dose * effect for name, effect in named.items()}
        partner: Haplotype | int | None = None
        if keys.interaction_with is not None and keys.interaction_with.lower() in keys.covariates:
            partner = list(keys.covariates).index(keys.interaction_with.lower())
        elif keys.interaction_with is not None:
            if ":" not in keys.interaction_with:
                raise InputError(
                    f"interaction_with = {shown(keys.interaction_with)} is none of the {len(keys.covariates)} "
                    'covariate(s), z1 and up, nor a haplotype with its region, such as "g2:AC".'
                )
            partner = find("interaction_with", keys.interaction_with)
            if risk is not None and partner[0] == risk[0]:
                raise InputError("interaction_with must be in another region than risk_haplotype.")
        effects = cls(risk, classes + 0.0, ratios, dict(sorted(others.items())), keys.interaction or 0.0, partner)
        if len(others) < len(named) or (risk in others and (classes.any() or ratios is not None)):
            raise InputError("haplotype_effects gives a haplotype a second effect; keep one.")
        if risk is None and effects.of_risk_haplotype:
            raise InputError(f"risk_haplotype is missing; name the one that carries the effect. {population.choices()}")
        for haplotype in effects.causal:
            if population.carriers(haplotype).all():
                raise InputError(f"everyone has two copies of {population.name(*haplotype)}, so it can have no effect.")
        return effects

    @property
    def of_risk_haplotype(self) -> bool:
        return bool(self.classes.any() or self.risk_ratios is not None or self.interaction)

    @property
    def causal(self) -> list[Haplotype]:
        found = [haplotype for haplotype, effect in self.others.items() if effect.any()]
        found += [self.risk] if self.risk is not None and self.of_risk_haplotype else []
        return sorted({*found, *([self.partner] if self.interaction and isinstance(self.partner, tuple) else [])})

    def content(self) -> dict[str, Any]:
        """Only what has an effect, so that null twins are shared."""
        ratios = None if self.risk_ratios is None else self.risk_ratios.tolist()
        return {
            "risk": [self.risk, self.classes.tolist(), ratios] if self.of_risk_haplotype else None,
            "others": [[haplotype, effect.tolist()] for haplotype, effect in self.others.items() if effect.any()],
            "interaction": [self.partner, self.interaction] if self.interaction else None,
        }
