"""The BTN effect: the log odds of disease, or a mean, depend on copies of haplotypes (the paper's equations 3 to 5)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from haplopower.errors import InputError, listing, located
from haplopower.genetics.data import TraitType
from haplopower.genetics.outcomes import Causes, Fits, Scores, Truth, on_scale
from haplopower.numerics.arrays import Floats, Ints
from haplopower.settings import shown
from haplopower.simulation.effects.base import Effect, Setting, recoveries
from haplopower.simulation.effects.btn_keys import RATIOS, SIZES, BtnKeys, contrast_in_words, frequency_in_words
from haplopower.simulation.effects.btn_sizes import explaining, with_risk_ratios
from haplopower.simulation.outcomes.base import Status
from haplopower.simulation.outcomes.continuous import Continuous
from haplopower.simulation.populations.chromosomes import Haplotype
from haplopower.simulation.populations.haplotypes import Haplotypes
from haplopower.simulation.predictor import Predictor

# What 0, 1 and 2 copies add, in units of a ratio's logarithm.
_DOSES = {"additive": np.array([0.0, 1, 2]), "dominant": np.array([0.0, 1, 1]), "recessive": np.array([0.0, 0, 1])}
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
    needs = "its effect is that of a haplotype. Give allele_frequencies, haplotypes or a panel."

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
        sizes = ["additive", "variance_explained"] if isinstance(outcome, Continuous) else ["additive", *RATIOS]
        remedy = f'does not go with outcome = "{outcome.type}"; give {" or ".join(sizes)}, or change outcome.'
        keys.refuse([name for name in SIZES if name not in sizes], remedy)
        if keys.haplotype_effects is None and keys.interaction is None:
            keys.exactly_one(*sizes)
        keys.at_most_one(*sizes)
        keys.at_most_one("dominance", *sizes[1:])
        keys.at_most_one("gene_action", "dominance")
        if isinstance(keys.odds_ratio or keys.relative_risk, list):
            keys.refuse(["gene_action"], "does not go with ratios for one copy and for two, which fix it; remove it.")
        if keys.interaction and keys.interaction_with is None:
            raise InputError('interaction needs interaction_with: a covariate such as "z1", or a haplotype.')
        others = keys.haplotype_effects or keys.interaction
        if keys.relative_risk is not None and (others or not (isinstance(outcome, Status) and outcome.risk)):
            raise InputError("relative_risk needs a prevalence, and no other genetic effect. Use odds_ratio.")
        if keys.variance_explained is not None and others:
            raise InputError("variance_explained allows no other genetic effect. Use additive.")

    def _find(self, key: str, name: str) -> Haplotype:
        with located(f"{key} has {shown(name)}" if key == "haplotype_effects" else f"{key} = {shown(name)}"):
            return self.population.table.find(name)

    def _find_partner(self, name: str) -> Haplotype | int:
        """A haplotype, or a covariate's column."""
        covariates = self.setting.covariates
        if (column := covariates.column(name)) is not None:
            return column
        if ":" not in name:
            known = listing(keys.name for keys in covariates.listed) or "there are none"
            raise InputError(
                f"interaction_with = {shown(name)} is none of the covariates ({known}), nor a haplotype with its "
                'region, such as "g2:AC".'
            )
        partner = self._find("interaction_with", name)
        if self.risk is not None and partner[0] == self.risk[0]:
            raise InputError("interaction_with must be in another region than risk_haplotype.")
        return partner

    def _find_haplotypes(self) -> None:
        keys, table, named = self.keys, self.population.table, self.keys.haplotype_effects or {}
        self.dose = _DOSES[keys.gene_action or "additive"]
        self.risk = None if keys.risk_haplotype is None else self._find("risk_haplotype", keys.risk_haplotype)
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
        if keys.interaction and isinstance(self.partner, tuple):
            causal.add(self.partner)
        self.causal, self.has_effect = sorted(causal), bool(causal)
        for haplotype in self.causal:
            if table.carriers(haplotype).all():
                raise InputError(f"everyone has two copies of {table.name(*haplotype)}, so it can have no effect.")

        self.keys = keys.changed(
            risk_haplotype=self.risk and table.name(*self.risk),
            gene_action=None if keys.gene_action == "additive" else keys.gene_action,
            haplotype_effects={table.name(*haplotype): effect for haplotype, effect in found.items()} or None,
            interaction_with=self._partner_name(),
        )

    def _partner_name(self) -> str | None:
        if isinstance(self.partner, int):
            return self.setting.covariates.names[self.partner]
        return self.partner and self.population.table.name(*self.partner)

    def _stated(self) -> Floats:
        """What 0, 1 and 2 copies add by the keys, less the mean of none and two. A relative risk gives its logs."""
        keys, ratio = self.keys, self.keys.odds_ratio or self.keys.relative_risk
        if ratio is None:
            return (2 * self.dose / self.dose[2] - 1) * (keys.additive or 0.0) + [0.0, keys.dominance or 0.0, 0.0]
        logs = np.log([1.0, *ratio]) if isinstance(ratio, list) else self.dose * math.log(ratio)
        return logs - logs[2] / 2

    def _other_terms(self) -> Predictor:
        """All but the risk haplotype's main effect."""
        table = self.population.table
        predictor = self.setting.background([table.carriers(haplotype) for haplotype in self.causal])

        def copies_of(haplotype: Haplotype) -> Ints:
            return predictor.cells.copies(table.carriers(haplotype))

        self.copies = np.zeros(len(predictor.offsets), np.int64)
        if self.risk is not None and self.of_risk_haplotype:
            self.copies = copies_of(self.risk)
        for haplotype, effect in self.others.items():
            predictor = predictor.plus(effect[copies_of(haplotype)])
        if not self.keys.interaction or self.partner is None:
            return predictor
        if isinstance(self.partner, int):
            return predictor.with_interaction(self.partner, self.keys.interaction * self.copies.astype(float))
        return predictor.plus(self.keys.interaction * self.copies * copies_of(self.partner))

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
        return keys.risk_haplotype

    def null_keys(self) -> BtnKeys:
        return BtnKeys.parse({"additive": 0.0})

    def _choices(self) -> dict[str, Haplotype]:
        elsewhere = [haplotype for haplotype in self.others if self.risk and haplotype[0] != self.risk[0]]
        choices = {} if self.risk is None else {"risk_haplotype": self.risk}
        if isinstance(self.partner, tuple):
            choices["second_haplotype"] = self.partner
        elif len(elsewhere) == 1:
            choices["second_haplotype"] = elsewhere[0]
        return choices

    def _values(self) -> dict[str, float]:
        """Other causal haplotypes blur a region's three classes, which then have no true effects."""
        setting, values = self.setting, {"interaction": self.keys.interaction or 0.0}
        others = [haplotype for haplotype, effect in self.others.items() if effect.any()]
        if not any(not self.of_risk_haplotype or (self.risk and own[0] == self.risk[0]) for own in others):
            values |= _additive_and_dominance(self.classes)
            if values["dominance"] == 0:
                values[on_scale("additive", "per copy")] = values["additive"]
            if setting.outcome.type is TraitType.BINARY:
                for a, b in ((1, 0), (2, 0), (2, 1)):
                    values[f"odds_ratio_{a}_vs_{b}"] = math.exp(self.classes[a] - self.classes[b])
            if not (setting.sample.cases or self.population.ancestries.effects.any()):
                values["intercept"] = self.baseline
        second = self._choices().get("second_haplotype")
        if second and not any(haplotype[0] == second[0] and haplotype != second for haplotype in others):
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
        nulls += self.population.unlinked({region for region, _ in self.causal})
        named = {name: self.population.table.name(*haplotype) for name, haplotype in self._choices().items()}
        return Truth(values, tuple(nulls), named, self._interaction())

    def causes(self) -> Causes:
        shares, haplotypes = self.sample_shares, []
        for haplotype in self.causal:
            frequency = float(shares @ self.predictor.cells.copies(self.population.table.carriers(haplotype))) / 2
            classes = self.others.get(haplotype, self._stated() if self.keys.relative_risk else self.classes)
            haplotypes.append(self.population.causal(haplotype, frequency, _action(classes)))
        return Causes(tuple(haplotypes), interaction=self._interaction())

    def implications(self) -> dict[str, Any]:
        values, facts = self._values(), dict[str, Any](intercept=self.baseline)
        facts |= {name: values[name] for name in ("additive", "dominance") if name in values}
        if self.risk is not None and self.population.panel:
            facts["risk_haplotypes_in_panel"] = self.population.panel.seen(self.population.table.carriers(self.risk))
        present = np.unique(self.copies).tolist() if self.of_risk_haplotype else []
        by_class = {_CLASSES[copies]: self.mean_among(self.copies == copies) for copies in present}
        if self.setting.outcome.type is TraitType.BINARY:
            return facts | {"penetrances": by_class}
        facts["means"] = by_class
        if not (self.keys.haplotype_effects or self.keys.interaction):
            own = self.classes[self.copies]
            facts["variance_explained"] = self.share_of_variance(self.mixture.covariance(own, own))
        return facts

    def score(self, fits: Fits, key: int, first: int, choices: Mapping[str, str]) -> Scores:
        """Only a haplotype that has an effect can be recovered."""
        causal = [name for name, haplotype in self._choices().items() if haplotype in self.causal]
        return recoveries(fits, {name: choices[name] for name in causal})

    @classmethod
    def asides(cls, scenarios: Sequence[Mapping[str, Any]], facts: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        return {"contrast": contrast_in_words(scenarios), "frequency": frequency_in_words(facts)}
