"""The BTN effect: the log odds of disease, or a mean, depend on copies of haplotypes (the paper's equations 3 to 5)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from haplopower.errors import InputError, listing, located
from haplopower.genetics.allele_names import OR, split_region
from haplopower.genetics.data import TraitType
from haplopower.genetics.outcomes import Causes, Fits, Scores, Truth, on_scale
from haplopower.numerics.arrays import Floats
from haplopower.settings import shown
from haplopower.simulation.effects.base import Effect, Setting, recoveries
from haplopower.simulation.effects.btn_keys import (
    SIZES,
    BtnKeys,
    condition_in_words,
    contrast_in_words,
    frequency_in_words,
)
from haplopower.simulation.effects.btn_sizes import explaining, with_risk_ratios
from haplopower.simulation.outcomes.base import Status
from haplopower.simulation.outcomes.continuous import Continuous
from haplopower.simulation.populations.classes import HaplotypeClass, find_class, marking_loci
from haplopower.simulation.populations.haplotypes import Haplotypes
from haplopower.simulation.predictor import Predictor

# What 0, 1 and 2 copies add, in units of a ratio's logarithm.
_DOSES = {"additive": np.array([0.0, 1, 2]), "dominant": np.array([0.0, 1, 1]), "recessive": np.array([0.0, 0, 1])}
_SIZES = {
    TraitType.BINARY: ["additive", "odds_ratio", "relative_risk"],
    TraitType.CONTINUOUS: ["additive", "variance_explained"],
    TraitType.SURVIVAL: ["additive", "hazard_ratio"],
}
_CLASSES = ("0 copies", "1 copy", "2 copies")
_ROUNDING = 1e-12


def _additive_and_dominance(classes: Floats, prefix: str = "") -> dict[str, float]:
    none, one, two = classes.tolist()
    dominance = one - (none + two) / 2
    return {
        f"{prefix}additive": (two - none) / 2,
        f"{prefix}dominance": dominance if abs(dominance) > _ROUNDING else 0.0,
    }


def _action(classes: Floats) -> str:
    steps = classes - classes[0]
    fitting = (name for name, dose in _DOSES.items() if np.allclose(steps, dose * steps[2] / dose[2], 0, _ROUNDING))
    return next(fitting, "")


class Btn(Effect):
    name = "btn effect"
    declares = BtnKeys
    words = "depended on how many copies of a haplotype each person carried"
    populations = (Haplotypes,)
    needs = "its effect is that of a haplotype. Give allele_frequencies, haplotypes, alleles or a panel."

    keys: BtnKeys

    def __init__(self, keys: BtnKeys, setting: Setting) -> None:
        super().__init__(keys, setting)
        self.population: Haplotypes = setting.population
        self._check()
        self._find_haplotypes()
        rest = self._other_terms()
        self.classes = self._classes(rest)  # what 0, 1 and 2 copies add: -additive, dominance, additive
        others = [value for effect in self.others.values() for value in effect]
        setting.outcome.require_plausible([*self.classes, *others, keys.interaction or 0.0])
        self.predictor = rest.plus(self.classes[self.copies])

    def _check(self) -> None:
        keys, outcome = self.keys, self.setting.outcome
        sizes = _SIZES[outcome.type]
        remedy = f'does not go with outcome = "{outcome.type}"; give {" or ".join(sizes)}, or change outcome.'
        keys.refuse([name for name in SIZES if name not in sizes], remedy)
        if keys.haplotype_effects is None and keys.interaction is None:
            keys.exactly_one(*sizes)
        keys.at_most_one(*sizes)
        keys.at_most_one("dominance", *sizes[1:])
        keys.at_most_one("gene_action", "dominance")
        if isinstance(keys.ratio, list):
            keys.refuse(["gene_action"], "does not go with ratios for one copy and for two, which fix it; remove it.")
        if keys.interaction and keys.interaction_with is None:
            raise InputError('interaction needs interaction_with: a covariate such as "z1", or a haplotype.')
        others = keys.haplotype_effects or keys.interaction
        if keys.relative_risk is not None and (others or not (isinstance(outcome, Status) and outcome.risk)):
            raise InputError("relative_risk needs a prevalence, and no other genetic effect. Use odds_ratio.")
        if keys.variance_explained is not None and others:
            raise InputError("variance_explained allows no other genetic effect. Use additive.")

    def _find(self, key: str, name: str) -> HaplotypeClass:
        given = getattr(self.keys, key)
        with located(f"{key} has {shown(name)}" if isinstance(given, dict) else f"{key} = {shown(given)}"):
            return find_class(self.population.table, name)

    def _find_partner(self, name: str) -> HaplotypeClass | int:
        """Haplotypes, or a covariate's column."""
        covariates = self.setting.covariates
        if (column := covariates.column(name)) is not None:
            return column
        with located(f"interaction_with = {shown(name)}"):
            region, _ = split_region(name, [own.name for own in self.regions])
        if region is None:
            known = listing(keys.name for keys in covariates.listed) or "there are none"
            raise InputError(
                f"interaction_with = {shown(name)} is none of the covariates ({known}), nor a haplotype with its "
                'region, such as "g2:AC".'
            )
        partner = self._find("interaction_with", name)
        if self.risk is not None and partner.region == self.risk.region:
            raise InputError("interaction_with must be in another region than risk_haplotype.")
        return partner

    def _find_haplotypes(self) -> None:
        keys, table, named = self.keys, self.population.table, self.keys.haplotype_effects or {}
        self.dose = _DOSES[keys.gene_action or "additive"]
        self.interaction_action = keys.interaction_action or "additive"
        risk = self.risk_haplotype(keys)
        self.risk = None if risk is None else self._find("risk_haplotype", risk)
        found = dict(sorted((self._find("haplotype_effects", name), effect) for name, effect in named.items()))
        self.others = {haplotype: self.dose * effect for haplotype, effect in found.items()}
        self.partner = None if keys.interaction_with is None else self._find_partner(keys.interaction_with)

        has_main_effect = bool(self._stated().any() or keys.variance_explained)
        self.of_risk_haplotype = has_main_effect or bool(keys.interaction)
        if len(found) < len(named) or (self.risk in found and has_main_effect):
            raise InputError("haplotype_effects gives a haplotype a second effect; keep one.")
        causal = {haplotype for haplotype, effect in found.items() if effect}
        if self.of_risk_haplotype:
            if self.risk is None:
                raise InputError(f"risk_haplotype is missing; name the one that carries the effect. {table.choices()}")
            causal.add(self.risk)
        if keys.interaction and isinstance(self.partner, HaplotypeClass):
            causal.add(self.partner)
        self.causal, self.has_effect = sorted(causal), bool(causal)
        for haplotype in self.causal:
            if haplotype.carriers.all():
                raise InputError(f"everyone has two copies of {haplotype.name}, so it can have no effect.")

        self.keys = keys.changed(
            risk_haplotype=self.risk and self.risk.spelling,
            gene_action=None if keys.gene_action == "additive" else keys.gene_action,
            haplotype_effects={haplotype.spelling: effect for haplotype, effect in found.items()} or None,
            interaction_with=self._partner_name(),
            interaction_action=keys.interaction_action if keys.interaction and self._scale else None,
        )

    def _partner_name(self) -> str | None:
        if isinstance(self.partner, int):
            return self.setting.covariates.names[self.partner]
        return None if self.partner is None else self.partner.spelling

    @property
    def _scale(self) -> str:
        """Of the interaction's true value. The usual one is per copy."""
        return "" if self.interaction_action == "additive" else self.interaction_action

    def _stated(self) -> Floats:
        """What 0, 1 and 2 copies add by the keys, less the mean of none and two. A relative risk gives its logs."""
        keys, ratio = self.keys, self.keys.ratio
        if ratio is None:
            return (2 * self.dose / self.dose[2] - 1) * (keys.additive or 0.0) + [0.0, keys.dominance or 0.0, 0.0]
        logs = np.log([1.0, *ratio]) if isinstance(ratio, list) else self.dose * math.log(ratio)
        return logs - logs[2] / 2

    def _other_terms(self) -> Predictor:
        """All but the risk haplotype's main effect."""
        predictor = self.setting.background([haplotype.carriers for haplotype in self.causal])
        cells = predictor.cells
        self.copies = np.zeros(len(predictor.offsets), np.int64)
        if self.risk is not None and self.of_risk_haplotype:
            self.copies = cells.copies(self.risk.carriers)
        for haplotype, effect in self.others.items():
            predictor = predictor.plus(effect[cells.copies(haplotype.carriers)])
        if not self.keys.interaction or self.partner is None:
            return predictor
        slopes = self.keys.interaction * _DOSES[self.interaction_action][self.copies]
        if isinstance(self.partner, int):
            return predictor.with_interaction(self.partner, slopes)
        return predictor.plus(slopes * cells.copies(self.partner.carriers))

    def _classes(self, rest: Predictor) -> Floats:
        keys, outcome = self.keys, self.setting.outcome
        if keys.variance_explained and isinstance(outcome, Continuous):
            return explaining(keys.variance_explained, self.dose - self.dose[2] / 2, self.copies, rest, outcome)
        if keys.relative_risk is not None and self.has_effect and isinstance(outcome, Status):
            with located(f"relative_risk = {shown(keys.relative_risk)}"):
                levels = with_risk_ratios(np.exp(self._stated()), self.copies, rest.mixture, outcome)
            return levels - (levels[0] + levels[2]) / 2
        return self._stated() + 0.0

    @classmethod
    def risk_haplotype(cls, keys: BtnKeys) -> str | None:
        return OR.join(keys.risk_haplotype) if isinstance(keys.risk_haplotype, list) else keys.risk_haplotype

    def null_keys(self) -> BtnKeys:
        return BtnKeys.parse({"additive": 0.0})

    def null(self, setting: Setting) -> Self:
        """Its interaction is 0 on this one's scale too."""
        return type(self)(self.null_keys().changed(interaction_action=self.interaction_action), setting)

    def _choices(self) -> dict[str, HaplotypeClass]:
        elsewhere = [haplotype for haplotype in self.others if self.risk and haplotype.region != self.risk.region]
        choices = {} if self.risk is None else {"risk_haplotype": self.risk}
        if isinstance(self.partner, HaplotypeClass):
            choices["second_haplotype"] = self.partner
        elif len(elsewhere) == 1:
            choices["second_haplotype"] = elsewhere[0]
        return choices

    @property
    def _causal_others(self) -> list[HaplotypeClass]:
        return [haplotype for haplotype, effect in self.others.items() if effect.any()]

    @property
    def _is_blurred(self) -> bool:
        """Other causal haplotypes blur a region's three classes, which then have no true effects."""
        if self.risk is None or not self.of_risk_haplotype:
            return bool(self._causal_others)
        return any(haplotype.region == self.risk.region for haplotype in self._causal_others)

    def _is_shared(self, haplotype: HaplotypeClass | int | None) -> bool:
        """Whether it is several haplotypes that share an effect. Methods estimate those of single ones."""
        return isinstance(haplotype, HaplotypeClass) and haplotype.is_several and haplotype in self.causal

    def _main_values(self) -> dict[str, float]:
        setting, values = self.setting, _additive_and_dominance(self.classes)
        if values["dominance"] == 0:
            values[on_scale("additive", "per copy")] = values["additive"]
        if setting.outcome.ratio:
            for a, b in ((1, 0), (2, 0), (2, 1)):
                values[f"{setting.outcome.ratio}_{a}_vs_{b}"] = math.exp(self.classes[a] - self.classes[b])
        if not (setting.sample.cases or self.population.ancestries.effects.any()):
            values |= self.intercept
        return values

    def _values(self) -> dict[str, float]:
        interaction = self.keys.interaction or 0.0
        if interaction and (self._is_shared(self.risk) or self._is_shared(self.partner)):
            return {}
        values = {} if interaction else {"interaction": 0.0}
        values[on_scale("interaction", self._scale)] = interaction
        if self._is_shared(self.risk):
            return values
        if not self._is_blurred:
            values |= self._main_values()
        second = self._choices().get("second_haplotype")
        if second is None or self._is_shared(second):
            return values
        if not any(own.region == second.region and own != second for own in self._causal_others):
            values |= _additive_and_dominance(self.others.get(second, np.zeros(3)), "second_")
        return values

    def _interaction(self) -> str:
        if not self.keys.interaction:
            return ""
        return self.setting.covariates.names[self.partner] if isinstance(self.partner, int) else "regions"

    def own_truth(self) -> Truth:
        values = self._values()
        # A method may pick any causal haplotype, so an effect is null only if none of them has it.
        elsewhere = {name for own in self.others.values() for name, x in _additive_and_dominance(own).items() if x}
        nulls = [name for name, value in values.items() if value == 0 and name not in elsewhere]
        nulls += self.population.unlinked({haplotype.region for haplotype in self.causal})
        named = {name: own.name for name, own in self._choices().items() if not own.is_several}
        classes = {name: own.members for name, own in self._choices().items() if own.is_several}
        return Truth(values, tuple(nulls), named, self._interaction(), self.interaction_action, classes)

    def causes(self) -> Causes:
        shares, haplotypes = self.sample_shares, []
        for haplotype in self.causal:
            frequency = float(shares @ self.predictor.cells.copies(haplotype.carriers)) / 2
            classes = self.others.get(haplotype, self._stated() if self.keys.relative_risk else self.classes)
            haplotypes += self.population.causal_members(haplotype, frequency, _action(classes))
        return Causes(tuple(haplotypes), interaction=self._interaction(), interaction_action=self.interaction_action)

    def cautions(self) -> list[str]:
        """A class that one allele marks needs none, since a test of that allele is one of the class."""
        return [
            f"The class {own.name} acts as one, so a method that does not pool it may have less power. single_snp "
            "pools the alleles of one locus that its option allele names. For any other method, merge the class into "
            "one allele in [population]."
            for own in self.causal
            if own.is_several and not any(marking_loci(self.population.table, own))
        ]

    def implications(self) -> dict[str, Any]:
        facts = dict[str, Any](self.intercept)
        if not self._is_blurred:
            facts |= _additive_and_dominance(self.classes)
        if self.risk is not None and self.risk.is_several:
            facts["risk_class_frequency"], facts["risk_class"] = self.population.class_implications(self.risk)
        if self.risk is not None and self.population.panel:
            facts["risk_haplotypes_in_panel"] = self.population.panel.seen(self.risk.carriers)
        present = np.unique(self.copies).tolist() if self.of_risk_haplotype else []
        by_class = {_CLASSES[copies]: self.mean_among(self.copies == copies) for copies in present}
        outcome = self.setting.outcome
        facts[outcome.expectations] = by_class
        if isinstance(outcome, Continuous) and not (self.keys.haplotype_effects or self.keys.interaction):
            own = self.classes[self.copies]
            facts["variance_explained"] = self.share_of_variance(self.mixture.covariance(own, own))
        return facts

    def score(self, fits: Fits, key: int, first: int, choices: Mapping[str, str]) -> Scores:
        """Only a haplotype that has an effect can be recovered, and a class of several cannot."""
        causal = [name for name, haplotype in self._choices().items() if haplotype in self.causal and name in choices]
        return recoveries(fits, {name: choices[name] for name in causal})

    @classmethod
    def asides(cls, scenarios: Sequence[Mapping[str, Any]], facts: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        return {
            "contrast": contrast_in_words(scenarios),
            "where": condition_in_words(scenarios),
            "frequency": frequency_in_words(facts),
        }
