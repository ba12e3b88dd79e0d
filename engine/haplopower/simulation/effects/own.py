"""The effect that a user's own function gives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict

from haplopower.errors import InputError, located
from haplopower.genetics.data import Batch, TraitType
from haplopower.genetics.outcomes import Truth
from haplopower.numerics.arrays import Floats
from haplopower.simulation.effects.base import Effect, Setting
from haplopower.simulation.effects.function import Function
from haplopower.simulation.keys import Keys
from haplopower.simulation.populations.base import MOST_CELLS
from haplopower.simulation.populations.chains import Chains
from haplopower.simulation.populations.haplotypes import Haplotypes
from haplopower.simulation.predictor import Mixture
from haplopower.simulation.sampling.cases import MOST_NEW_CELLS, one_of_each_kind
from haplopower.simulation.sampling.survey import PEOPLE_SURVEYED, SURVEY_STREAM

_TRIALS = 12
_PICK = "risk_haplotype"
_NOT_GENETIC = ("intercept", "residual_variance")


class OwnKeys(Keys):
    """Whichever the function takes."""

    model_config = ConfigDict(extra="allow")


class _Dependence(NamedTuple):
    """What a person's value was seen to change with."""

    covariates: bool
    other_people: bool
    data_set: bool  # its generator
    place: bool  # in the arrays, their length, or the order of the person's two chromosomes


def _differ(first: Floats, second: Floats) -> bool:
    return not np.allclose(first, second, rtol=0, atol=1e-10 * np.abs(first).max())


class Own(Effect):
    name = "own effect"
    declares = OwnKeys
    words = "depended on genetic values from the function {model}"
    populations = (Haplotypes, Chains)
    needs = "a function of your own takes allele_frequencies, haplotypes, a panel or snps_per_gene."
    usual_outcome = TraitType.CONTINUOUS

    def __init__(self, keys: OwnKeys, setting: Setting, function: Function | None = None) -> None:
        """Without a function it is the null."""
        super().__init__(keys, setting)
        self.function, self.declared, self.choices = function, dict[str, float](), dict[str, str]()
        self.predictor, self.has_effect, self.with_covariates, self.variance = setting.background(), False, False, 0.0
        if function is None:
            return
        function.require_callable_with(keys.identity)
        self.needs_phase = "alleles" in function.requests
        seen, truths = zip(*map(self._trial, range(_TRIALS)), strict=True)
        depends = _Dependence(*np.any(seen, axis=0).tolist())
        self._declare(function, truths)
        self.with_covariates = depends.covariates
        if depends.other_people and setting.sample.cases:
            raise InputError(
                f"the model {function.name} gives a person a value that depends on the other people, as when it "
                "standardises genotypes. Cases and controls are no random sample, so that defines no trait. Use "
                "constants, or the parameter snp_frequencies."
            )
        if depends.covariates or depends.other_people or depends.place or not self._tabulate(depends.data_set):
            self.add_values, self.runs_python = self._add_values, True
        if self.add_values is not None:
            setting.outcome.require_plausible([self.survey.lowest, self.survey.highest])
            self.variance, self.has_effect = self.survey.variance, self._depends_on_genotypes()

    def _evaluate(self, key: int, replicate: int, batch: Batch, r: int = 0) -> tuple[Floats, Any]:
        assert self.function is not None
        values, truths = self.function.evaluate(self.keys.identity, key, replicate, batch, r)
        self.function.require_finite(values)
        return values, truths

    def _add_values(self, key: int, first: int, batch: Batch) -> None:
        for r in range(len(batch)):
            batch.trait[r] += self._evaluate(key, first + r, batch, r)[0]

    def _trial(self, number: int) -> tuple[_Dependence, dict[Any, Any]]:
        """On people of its own, changing one thing at a time. With the true values that were declared."""
        both, half = self._two_data_sets(number), PEOPLE_SURVEYED // 2
        values, truths = self._evaluate(SURVEY_STREAM, number, both)

        def moves(expected: Floats, batch: Batch, replicate: int = number) -> bool:
            return _differ(expected, self._evaluate(SURVEY_STREAM, replicate, batch)[0][: len(expected)])

        alleles, covariates = both.alleles.copy(), both.covariates.copy()
        alleles[0, ..., half:], covariates[0, ..., half:] = alleles[1, ..., half:], covariates[1, ..., half:]
        swapped = both.alleles[:, :, ::-1] if self.needs_phase else both.alleles
        depends = _Dependence(
            covariates=moves(values, replace(both, covariates=both.covariates[::-1])),
            other_people=moves(values[:half], replace(both, alleles=alleles, covariates=covariates)),
            data_set=moves(values, both, number + _TRIALS),
            place=moves(values[::-2], replace(both, alleles=swapped[..., ::-2], covariates=both.covariates[..., ::-2])),
        )
        return depends, dict(truths)

    def _two_data_sets(self, number: int) -> Batch:
        return self.source(0.0).resized(PEOPLE_SURVEYED).at_random(SURVEY_STREAM, 2 * number, 2)

    def _declare(self, function: Function, truths: Sequence[dict[Any, Any]]) -> None:
        """`truths` are those of several data sets."""
        if _PICK in truths[0]:
            with located(f"the model {function.name} gives {_PICK} = {truths[0][_PICK]!r}"):
                self.choices[_PICK], _ = self.setting.population.carriers(str(truths[0][_PICK]))
        numbers = [function.true_values({name: own[name] for name in own if name != _PICK}) for own in truths]
        if any(own != numbers[0] for own in numbers) or len({str(own.get(_PICK)) for own in truths}) > 1:
            raise InputError(
                f"the model {function.name} gives true values that differ between data sets. Declare only those that "
                "its keys fix."
            )
        self.declared = numbers[0]

    def _tabulate(self, changes: bool) -> bool:
        """Use a cell for each genotype, if that can be done. Return whether its values are then known for good."""
        if changes and not self.setting.sample.cases:
            return False
        untabulated = self.predictor
        self.predictor = self.setting.background_by_genotype(MOST_NEW_CELLS if changes else MOST_CELLS) or untabulated
        if self.predictor is untabulated:
            return False
        try:
            values, _ = self._evaluate(SURVEY_STREAM, 0, one_of_each_kind(self.source(0.0)))
        except InputError:  # it looked at the covariates after all, which are NaN here
            self.predictor = untabulated
            return False
        self.by_genotype = changes
        if not changes:
            self.setting.outcome.require_plausible([values.min(), values.max()])
            own = values[self.predictor.cells.kind]
            self.predictor, self.has_effect = self.predictor.plus(own), bool(np.ptp(values))
            self.variance = self.predictor.mixture.covariance(own, own)
        return not changes

    def _depends_on_genotypes(self) -> bool:
        for trial in range(self.survey.data_sets):
            both = self._two_data_sets(trial)
            pair = (both, replace(both, alleles=both.alleles[::-1]))
            if _differ(*(self._evaluate(SURVEY_STREAM, trial, batch)[0] for batch in pair)):
                return True
        return False

    @property
    def identity(self) -> Any:
        return self.function and [self.function.name, self.keys.identity]

    @property
    def revisions(self) -> dict[str, int | str]:
        if self.function is None:
            return super().revisions
        return super().revisions | {f"model {self.function.name}": f"code {self.function.source[:16]}"}

    @property
    def mixture(self) -> Mixture:
        return self.predictor.mixture if self.add_values is None else self.survey.predictor

    def null_keys(self) -> OwnKeys:
        return OwnKeys()

    def null(self, setting: Setting) -> Self:
        twin = super().null(setting)
        twin.declared = {name: 0.0 for name in self.declared if name not in (*setting.covariates.names, *_NOT_GENETIC)}
        return twin

    def own_truth(self) -> Truth:
        nulls = [name for name, value in self.declared.items() if value == 0]
        nulls += self.setting.population.unlinked(range(len(self.regions)) if self.has_effect else ())
        return Truth(self.declared, tuple(nulls), self.choices)

    def truth(self) -> Truth:
        """What the function does with a covariate is known only if it says so."""
        truth, names = super().truth(), self.setting.covariates.names
        unknown = {name for name in names if self.with_covariates and name not in self.declared}
        values = {name: value for name, value in truth.values.items() if name not in unknown}
        nulls = tuple(name for name in truth.nulls if name not in unknown and not values.get(name))
        return replace(truth, values=values, nulls=nulls)

    def implications(self) -> dict[str, Any]:
        facts = {"intercept": self.baseline, "genetic_variance": self.variance}
        if self.setting.outcome.type is TraitType.CONTINUOUS:
            facts |= self.heritability(self.variance)
        return facts | ({"true_values": self.declared} if self.declared else {})
