"""The BTN trait: the log odds of disease, or a mean, depend on copies of haplotypes (the paper's equations 3 to 5)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Layout
from haplopower.genetics.outcomes import CausalHaplotype, Causes, Fits, Scores, Truth, on_scale
from haplopower.numerics.arrays import Floats, Ints
from haplopower.simulation.background import require_log_odds
from haplopower.simulation.base import Simulator
from haplopower.simulation.btn_effects import EFFECT_KEYS, Effects, Haplotype, TraitKeys
from haplopower.simulation.cells import StructureKeys, build_cells
from haplopower.simulation.on_haplotypes import OnHaplotypes
from haplopower.simulation.population import Population
from haplopower.simulation.risk import solve_intercept
from haplopower.simulation.sampling import Predictor, SampleKeys, Sampler


def _additive_and_dominance(classes: Floats, prefix: str = "") -> dict[str, float]:
    none, one, two = classes.tolist()
    return {f"{prefix}additive": (two - none) / 2, f"{prefix}dominance": one - (none + two) / 2}


class BtnSimulator(OnHaplotypes[TraitKeys], trait=TraitKeys):
    def __init__(self, population: Population, structure: StructureKeys, trait: TraitKeys, sample: SampleKeys) -> None:
        super().__init__(population, structure, trait, sample)
        binary = trait.outcome == "binary"
        self.effects = effects = Effects.of(trait, population)
        if binary:
            genetic = [*effects.classes, *(value for own in effects.others.values() for value in own)]
            background = [*trait.covariates.values(), trait.stratum_effect, trait.intercept or 0.0]
            require_log_odds(*genetic, *background, effects.interaction)

        features = [population.carriers(haplotype) for haplotype in effects.causal]
        self.cells = build_cells(population, structure, features, trait.binary_covariate_frequencies)
        self.copies = np.zeros(len(self.cells.share), np.int64)
        if effects.risk is not None and effects.of_risk_haplotype:
            self.copies = self._copies(effects.risk)
        predictor = self._other_terms()
        if trait.variance_explained:
            self.effects = effects = self._explaining(trait.variance_explained, predictor)
        self.levels = self._class_levels(predictor)  # the intercept of each class
        self.predictor = predictor._replace(offsets=predictor.offsets + self.levels[self.copies])

        self.layout = Layout(sample.people, population.regions, tuple(trait.covariates), binary, sample.phased)
        deviation = 0.0 if binary else math.sqrt(trait.residual_variance or 1.0)
        self.sampler = Sampler(self.layout, population.haplotypes, self.cells, self.predictor, sample, deviation)
        self.truth = self._truth()
        action = "" if trait.dominance else trait.gene_action or "additive"
        causal = (
            CausalHaplotype(
                population.name(region, number),
                region,
                tuple(population.by_region[region][0][number].tolist()),
                float(population.region_frequencies(region)[number]),
                action,
            )
            for region, number in effects.causal
        )
        self.causes = Causes(tuple(causal), interaction=self.truth.interaction)
        self.content |= {
            "model": "btn",
            "effects": effects.content(),
            "scored": self._scored(),
            "intercept": trait.intercept,
            "deviation": deviation,
        }

    def _copies(self, haplotype: Haplotype) -> Ints:
        return self.cells.copies(self.population.carriers(haplotype))

    def _other_terms(self) -> Predictor:
        """All but the risk haplotype's main effect and the intercept."""
        effects, normal = self.effects, np.array(self.trait.covariate_effects, float)
        offsets, product = self.trait.offsets(self.cells), effects.interaction * self.copies.astype(float)
        for haplotype, effect in effects.others.items():
            offsets += effect[self._copies(haplotype)]
        if isinstance(effects.partner, tuple):
            offsets += product * self._copies(effects.partner)
        elif effects.partner is not None and effects.partner >= len(normal):
            offsets += product * self.cells.exposures[:, effects.partner - len(normal)]
        elif effects.partner is not None and effects.interaction:
            return Predictor(offsets, normal, product, effects.partner)
        return Predictor(offsets, normal, np.zeros(len(offsets)), -1)

    def _variance(self, means: Floats) -> float:
        """Of a figure that each cell has."""
        return float(self.cells.share @ (means - self.cells.share @ means) ** 2)

    def _trait_variance(self, predictor: Predictor) -> float:
        within = float(self.cells.share @ predictor.spreads() ** 2) + (self.trait.residual_variance or 1.0)
        return self._variance(predictor.offsets) + within

    def _explaining(self, share: float, rest: Predictor) -> Effects:
        """The effects, scaled to this share of the trait's variance. Rounded, since they seed the replicates."""
        unit = self._variance(self.effects.classes[self.copies])
        if unit < 1e-15:
            raise InputError("the risk haplotype explains no variance here, since everyone has the same effect of it.")
        scale = math.sqrt(share / (1 - share) * self._trait_variance(rest) / unit)
        return replace(self.effects, classes=self.effects.classes * float(f"{scale:.12g}"))

    def _class_levels(self, rest: Predictor) -> Floats:
        risk, share, ratios = self.trait.risk, self.cells.share, self.effects.risk_ratios
        if risk is None:
            return (self.trait.intercept or 0.0) + self.effects.classes
        if ratios is None:
            offsets = rest.offsets + self.effects.classes[self.copies]
            return solve_intercept(risk, share, offsets, rest.spreads()) + self.effects.classes
        wanted = risk * ratios / (share @ ratios[self.copies])
        if not (wanted.min() > 1e-15 and wanted.max() < 1 - 1e-12):
            raise InputError(
                f"relative_risk = {self.trait.relative_risk:g} at a prevalence of {risk:g} needs penetrances from "
                f"{wanted.min():.3g} to {wanted.max():.3g}. Bring it nearer 1, or use odds_ratio."
            )
        # The covariates are independent of the class, so any class's level follows from all the cells.
        return np.array([solve_intercept(own, share, rest.offsets, rest.spreads()) for own in wanted])

    def _choices(self) -> dict[str, Haplotype]:
        effects = self.effects
        elsewhere = [haplotype for haplotype in effects.others if effects.risk and haplotype[0] != effects.risk[0]]
        second = (
            effects.partner if isinstance(effects.partner, tuple) else elsewhere[0] if len(elsewhere) == 1 else None
        )
        return {name: own for name, own in (("risk_haplotype", effects.risk), ("second_haplotype", second)) if own}

    def _scored(self) -> dict[str, Haplotype]:
        """The choices that have an effect, and so can be recovered."""
        return {name: haplotype for name, haplotype in self._choices().items() if haplotype in self.effects.causal}

    def _genetic_values(self) -> dict[str, float]:
        """Other causal haplotypes blur a region's three classes, which then have no true effects."""
        effects, values = self.effects, {"interaction": self.effects.interaction}
        others = [haplotype for haplotype, effect in effects.others.items() if effect.any()]
        if not any(not effects.of_risk_haplotype or (effects.risk and own[0] == effects.risk[0]) for own in others):
            classes = effects.classes if effects.risk_ratios is None else self.levels
            values |= _additive_and_dominance(classes)
            if values["dominance"] == 0:
                values[on_scale("additive", "per copy")] = values["additive"]
            for a, b in ((1, 0), (2, 0), (2, 1)) if self.layout.binary else ():
                values[f"odds_ratio_{a}_vs_{b}"] = math.exp(classes[a] - classes[b])
            if not (self.sample.cases or self.trait.stratum_effect):
                values["intercept"] = float(self.levels[0] + self.levels[2]) / 2
        second = self._choices().get("second_haplotype")
        if second and not any(haplotype[0] == second[0] and haplotype != second for haplotype in others):
            values |= _additive_and_dominance(effects.others.get(second, np.zeros(3)), "second_")
        return values

    def _truth(self) -> Truth:
        effects, population, causal = self.effects, self.population, self.effects.causal
        values = self.trait.covariates | self._genetic_values()
        if self.structure.subpopulation_frequencies is None and not (self.sample.cases and causal):
            values |= population.ld_values
        # A method may pick any causal haplotype, so an effect is null only if none of them has it.
        elsewhere = {name for own in effects.others.values() for name, x in _additive_and_dominance(own).items() if x}
        nulls = [name for name, value in values.items() if value == 0 and name not in elsewhere]
        nulls += population.unlinked({region for region, _ in causal}, self.structure.inbreeding > 0)
        named = {name: population.name(*haplotype) for name, haplotype in self._choices().items()}
        partner = f"z{effects.partner + 1}" if isinstance(effects.partner, int) else "regions"
        return Truth(values, (*nulls, *["association"] * (not causal)), named, partner * bool(effects.interaction))

    def null_twin(self) -> Simulator:
        if not self.effects.causal:
            return self
        trait = self.trait.model_copy(update=dict.fromkeys(EFFECT_KEYS) | {"additive": 0.0})
        if self.layout.binary and trait.risk is None:
            trait = trait.model_copy(update={"intercept": None}).at_risk(float(self.cells.share @ self._risks()))
        return BtnSimulator(self.population, self.structure, trait, self.sample)

    def implications(self) -> dict[str, Any]:
        facts = super().implications() | {"intercept": float(self.levels[0] + self.levels[2]) / 2}
        facts |= {name: self.truth.values[name] for name in ("additive", "dominance") if name in self.truth.values}
        if self.population.chromosomes and self.effects.risk:
            frequency = self.population.frequencies @ self.population.carriers(self.effects.risk)
            facts["risk_haplotypes_in_panel"] = round(frequency * self.population.chromosomes)
        share, offsets = self.cells.share, self.predictor.offsets
        outcome = self._risks() if self.layout.binary else offsets
        by_class = {
            name: float(np.average(outcome, weights=share * (self.copies == copies)))
            for copies, name in enumerate(("0 copies", "1 copy", "2 copies"))
            if self.effects.of_risk_haplotype and (self.copies == copies).any()
        }
        if self.layout.binary:
            return facts | {"penetrances": by_class} | self.sample.implications(float(share @ outcome))
        facts |= {"means": by_class, "trait_variance": (total := self._trait_variance(self.predictor))}
        if not (self.trait.haplotype_effects or self.trait.interaction or self.trait.stratum_effect):
            facts["variance_explained"] = self._variance(self.effects.classes[self.copies]) / total
        return facts

    def score(self, fits: Fits, key: int, first: int) -> Scores:
        scores = super().score(fits, key, first)
        return {block: values for block, values in scores.items() if block[0] in self._scored()}
