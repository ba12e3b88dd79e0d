"""The Boolean trait on a panel or haplotype tables: people keep their population's frequencies."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, located
from haplopower.genetics.data import Layout
from haplopower.genetics.outcomes import Fits, Scores, Truth
from haplopower.genetics.rule_parser import parse_rule
from haplopower.genetics.rule_tables import Frequencies
from haplopower.genetics.rules import OTHER, Rule
from haplopower.numerics.arrays import Floats, Ints
from haplopower.settings import shown
from haplopower.simulation.background import BackgroundKeys, Ratio, Risk, require_log_odds
from haplopower.simulation.base import Simulator
from haplopower.simulation.cells import StructureKeys, build_cells
from haplopower.simulation.on_haplotypes import OnHaplotypes
from haplopower.simulation.population import Population
from haplopower.simulation.risk import solve_intercept
from haplopower.simulation.rule_scores import score_rules
from haplopower.simulation.sampling import Predictor, SampleKeys, Sampler


class TraitKeys(BackgroundKeys):
    rule: str = Field(description='such as "0{ACG,TTA} * 1{GG}", with regions counted from 0')
    risk_with_rule: Risk | None = Field(None, description="the risk of people who satisfy the rule")
    risk_without_rule: Risk | None = Field(None, description="the risk of the others")
    odds_ratio: Ratio | None = Field(None, description="for the rule, given a prevalence in place of the two risks")

    def check(self, structure: StructureKeys, sample: SampleKeys) -> None:
        super().check(structure, sample)
        self.exactly_one("risk_with_rule", "odds_ratio")
        self.exactly_one("risk_without_rule", "odds_ratio")
        self.exactly_one("risk_without_rule", "prevalence", "case_proportion")
        if self.odds_ratio is None and self.stratum_effect:
            raise InputError(
                "with a subpopulation's own risk, give odds_ratio and prevalence in place of the two risks."
            )

    @property
    def has_effect(self) -> bool:
        return self.odds_ratio not in (None, 1) or self.risk_with_rule != self.risk_without_rule


def _numbered(population: Population, region: int) -> tuple[list[str], Ints]:
    """A region's haplotype names, and each chromosome's number among them. Those of one locus are its alleles."""
    own, (haplotypes, numbers) = population.regions[region], population.by_region[region]
    if len(own.loci) == 1:
        return list(own.loci[0].alleles), haplotypes[numbers, 0].astype(np.int64)
    return [own.haplotype_name(alleles) for alleles in haplotypes], numbers


class BooleanOnHaplotypes(OnHaplotypes[TraitKeys], trait=TraitKeys):
    def __init__(self, population: Population, structure: StructureKeys, trait: TraitKeys, sample: SampleKeys) -> None:
        super().__init__(population, structure, trait, sample)
        require_log_odds(*trait.covariates.values(), trait.stratum_effect)
        names, numbers = zip(*(_numbered(population, k) for k in range(len(population.regions))), strict=True)
        self.names, self.numbers = dict(enumerate(names)), np.array(numbers)
        with located(f"rule = {shown(trait.rule)}"):
            self.rule = self._checked(parse_rule(trait.rule, self.names))

        markers = self.rule.markers if trait.has_effect else ()
        features = [np.isin(self.numbers[marker.region], np.flatnonzero(marker.flags)) for marker in markers]
        self.cells = cells = build_cells(population, structure, features, trait.binary_covariate_frequencies)
        self.holds = np.zeros(len(cells.share), bool)
        if trait.has_effect:
            self.holds = self.rule.holds(self.numbers[:, cells.chromosomes.T])
            if self.holds.all() or not self.holds.any():
                raise InputError(f"rule = {shown(trait.rule)} holds for everyone or for no one in this population.")
        rest = Predictor(trait.offsets(cells), np.array(trait.covariate_effects, float), np.zeros(len(cells.share)), -1)
        self.levels = self._levels(rest)
        self.predictor = rest._replace(offsets=rest.offsets + self.levels[self.holds.astype(int)])

        self.layout = Layout(sample.people, population.regions, tuple(trait.covariates), phased=sample.phased)
        self.sampler = Sampler(self.layout, population.haplotypes, cells, self.predictor, sample, 0.0)
        nulls = [name for name, value in trait.covariates.items() if value == 0]
        nulls += population.unlinked({marker.region for marker in markers}, structure.inbreeding > 0)
        nulls += [] if trait.has_effect else ["association"]
        self.truth = Truth(trait.covariates, tuple(nulls))
        self.content |= {
            "model": "boolean",
            "rule": self.rule.text() if trait.has_effect else None,
            "risks": [trait.risk_with_rule, trait.risk_without_rule, trait.odds_ratio],
        }

    def _checked(self, rule: Rule) -> Rule:
        for marker in rule.markers:
            if marker.region not in self.names:
                raise InputError(f"there is no region {marker.region}: they count from 0 to {len(self.names) - 1}.")
            if len(marker.flags) != len(names := self.names[marker.region]):
                raise InputError(
                    f"region {marker.region} has {len(names)} haplotypes. Name those that you mean, as in "
                    f"{marker.region}{{{names[0]}}}."
                )
        return rule

    def _levels(self, rest: Predictor) -> Floats:
        """The intercepts without and with the rule."""
        trait, share = self.trait, self.cells.share
        if trait.risk_without_rule and trait.risk_with_rule:
            risks = (trait.risk_without_rule, trait.risk_with_rule)
            return np.array([solve_intercept(risk, share, rest.offsets, rest.spreads()) for risk in risks])
        effect = math.log(trait.odds_ratio or 1.0)
        base = solve_intercept(trait.risk or 0.5, share, rest.offsets + effect * self.holds, rest.spreads())
        return np.array([base, base + effect])

    def _risk(self, among: Any = True) -> float:
        return float(np.average(self._risks(), weights=self.cells.share * among))

    def null_twin(self) -> Simulator:
        if not self.trait.has_effect:
            return self
        trait = self.trait.model_copy(update={"risk_with_rule": None, "risk_without_rule": None, "odds_ratio": 1.0})
        return BooleanOnHaplotypes(self.population, self.structure, trait.at_risk(self._risk()), self.sample)

    def implications(self) -> dict[str, Any]:
        facts = super().implications()
        if self.trait.has_effect:
            regions = [region.name for region in self.population.regions]
            facts |= {
                "rule_in_words": self.rule.words(bool(self.levels[1] > self.levels[0]), regions, self.names)[0],
                "rule_frequency": float(self.cells.share @ self.holds),
                "penetrances": {"without the rule": self._risk(~self.holds), "with it": self._risk(self.holds)},
            }
        return facts | self.sample.implications(self._risk())

    def score(self, fits: Fits, key: int, first: int) -> Scores:
        if not self.trait.has_effect or not {"rule", "predicts"} <= fits.targets.keys():
            return {}
        # Wrong calls or phase can show a haplotype that the population lacks; it gets a number, and no frequency.
        names = {region: dict.fromkeys([*own, OTHER]) for region, own in self.names.items()}
        for region, listed in re.findall(r"(\d+)\{(?:not )?([^}]*)\}", " ".join(set(fits.targets["rule"]["choice"]))):
            names[int(region)] |= dict.fromkeys(listed.split(","))

        def frequencies(_: int, regions: Sequence[int]) -> Frequencies:
            return {k: np.bincount(self.numbers[k], self.population.frequencies).tolist() for k in regions}

        predicts, rules = "case" if self.levels[1] > self.levels[0] else "control", [self.rule] * len(fits.status)
        return score_rules(fits, rules, predicts, frequencies, {region: list(own) for region, own in names.items()})
