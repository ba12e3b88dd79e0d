"""What a genetic effect must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.genetics.outcomes import Causes, Fits, Scores, Truth, on_scale
from haplopower.numerics.arrays import Flags, Floats
from haplopower.simulation.covariates import Covariates
from haplopower.simulation.keys import Keys, Part
from haplopower.simulation.outcomes.base import Outcome, Status
from haplopower.simulation.outcomes.continuous import Continuous
from haplopower.simulation.outcomes.liability import Liability
from haplopower.simulation.outcomes.logistic import Logistic
from haplopower.simulation.populations.base import MOST_GENOTYPES_LISTED, Kinds, Population
from haplopower.simulation.predictor import Mixture, Predictor
from haplopower.simulation.sampling.cases import AddValues, GivenStatus
from haplopower.simulation.sampling.sample import Sample
from haplopower.simulation.sampling.source import Source
from haplopower.simulation.sampling.survey import Survey, survey


@dataclass(frozen=True)
class Setting:
    """The other parts of a scenario."""

    population: Any  # one of the effect's `populations`
    covariates: Covariates
    outcome: Outcome
    sample: Sample

    def check(self) -> None:
        """Of what no part can see by itself."""
        for effects, ratios in self.population.ratios.items():
            self.require_own_ratio(self.population.keys, ratios, effects)
        self.outcome.require_plausible([*self.covariates.effects.values(), *self.population.ancestries.effects])

    def background(self, features: Sequence[Flags] = ()) -> Predictor:
        """The predictor without genetic effect or baseline, over cells that tell these sets of chromosomes apart."""
        return self.covariates.background(self.population.kinds([*features, *self.covariates.tied.values()]))

    def background_by_genotype(self, most: int) -> Predictor | None:
        """The same with a kind for each genotype, unless that makes more than `most` cells."""
        loci = sum(len(region.loci) for region in self.population.regions)
        kinds = self.population.genotypes(min(most, MOST_GENOTYPES_LISTED // loci) >> len(self.covariates.binary))
        return None if kinds is None else self.covariates.background(kinds)

    def require_own_ratio(self, keys: Keys, by_ratio: Mapping[str, Sequence[str]], instead: str) -> None:
        """Refuse the keys that go with another `Outcome.ratio` than this outcome's. `instead` goes with any."""
        names = [name for ratio, own in by_ratio.items() if ratio != self.outcome.ratio for name in own]
        instead = " or ".join([*by_ratio.get(self.outcome.ratio, ())[:1], instead])
        if isinstance(self.outcome, Liability):
            keys.refuse(names, f"does not go with this model, whose status comes from a liability; give {instead}.")
        else:
            keys.refuse(names, f'does not go with outcome = "{self.outcome.type}"; give {instead}, or change outcome.')

    def linear_values(self, baseline: float) -> dict[str, float]:
        """The true values of a linear model of a continuous trait with a genetic effect of mean 0."""
        if not isinstance(self.outcome, Continuous) or self.population.ancestries.effects.any():
            return {}
        values = {on_scale("intercept", "overall mean"): baseline}
        if not self.outcome.log_sd_ratios:
            values["residual_variance"] = self.outcome.keys.residual_variance
        return values


class Cause(NamedTuple):
    """One causal variant of one replicate."""

    variant: str
    allele: str
    frequency: float
    effect: float


class OwnWay(GivenStatus, Protocol):
    """Of drawing people, for an effect that neither cells nor `add_values` serve."""

    def at_random(self, key: int, first: int, count: int) -> Batch:
        """With each person's whole predictor in place of the trait."""


class Effect(Part, ABC):
    """Making one checks it, and sets `has_effect` and `predictor`. It must pickle."""

    words: ClassVar[str]  # they go on from the outcome's; {model} is the model's name
    populations: ClassVar[tuple[type[Population], ...]]  # those that it can act on; the first is the usual one
    needs: ClassVar[str]  # why it takes no other population, and what to give
    status: ClassVar[type[Status]] = Logistic  # how it makes a binary trait
    # Without `outcome`. A continuous one gives way to a status if the study has a prevalence or cases.
    usual_outcome: ClassVar[TraitType] = TraitType.BINARY
    spells_haplotypes: ClassVar[bool] = True  # whether `check` and the report should list the population's

    has_effect: bool
    predictor: Predictor  # with all that is known of each cell, but for the baseline
    add_values: AddValues | None = None  # for the rest, which is known only for the people of a data set
    by_genotype = False  # whether each kind in `predictor` is one genotype, which decides what `add_values` adds
    by_gene: list[Kinds] | None = None  # each gene's genotypes, if `add_values` adds a part for each
    selects: GivenStatus | None = None  # in place of all that, for an effect that is stated among cases and controls
    sets_baseline = False  # whether `predictor` has one already
    needs_phase = False  # whether `add_values` does
    runs_python = False  # whether `add_values` does, for each data set

    def __init__(self, keys: Any, setting: Setting) -> None:
        self.keys, self.setting = keys, setting
        self.regions = setting.population.regions

    @classmethod
    def risk_haplotype(cls, keys: Any) -> str | None:
        """The one that a covariate follows, unless it names another."""
        return None

    @abstractmethod
    def null_keys(self) -> Keys:
        """Those of the same model without an effect. The fewer they are, the more scenarios share a twin."""

    def null(self, setting: Setting) -> Self:
        return type(self)(self.null_keys(), setting)

    @property
    def identity(self) -> Any:
        return self.keys.identity if self.has_effect else self.null_keys().identity

    @property
    def revisions(self) -> dict[str, int | str]:
        return {self.name: self.revision}

    @property
    def mixture(self) -> Mixture:
        """The distribution of the predictor, with `add_values`, over people and data sets."""
        return self.predictor.mixture

    @cached_property
    def baseline(self) -> float:
        if not self.sets_baseline:
            return self.setting.outcome.baseline(self.mixture)
        for name in {"intercept", "prevalence"} & self.setting.outcome.identity.keys():
            given = "prevalence or case_proportion" if name == "prevalence" else name
            raise InputError(
                f"{given} and the {self.name}'s own keys contradict each other: those fix the risks. Remove it."
            )
        return 0.0

    @property
    def intercept(self) -> dict[str, float]:
        """The baseline as a true value or an implication, if the outcome's model has one."""
        return {"intercept": self.baseline} if self.setting.outcome.has_intercept else {}

    @property
    def whole(self) -> Mixture:
        """The same with the baseline."""
        return self.mixture.plus(self.baseline)

    def source(self, baseline: float, phased: bool = False) -> Source:
        covariates, outcome, sample = self.setting.covariates, self.setting.outcome, self.setting.sample
        layout = Layout(sample.people, self.regions, covariates.names, outcome.type, phased or self.needs_phase)
        return Source(layout, self.setting.population, self.predictor.plus(baseline))

    def own_way(self, source: Source) -> OwnWay | None:
        """`source` has a reader, if the population has one."""
        return None

    @cached_property
    def survey(self) -> Survey:
        assert self.add_values is not None
        return survey(self.source(0.0), self.add_values)

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest that `add_values` has been seen to add."""
        return self.survey.lowest, self.survey.highest

    @property
    def sample_shares(self) -> Floats:
        """Of the cells, as expected in a data set."""
        outcome, sample, whole = self.setting.outcome, self.setting.sample, self.predictor.mixture.plus(self.baseline)
        if not (sample.cases and isinstance(outcome, Status)):
            return whole.shares
        healthy, affected = (outcome.shares_given(status, whole) for status in (False, True))
        return sample.share_affected * affected / affected.sum() + (1 - sample.share_affected) * healthy / healthy.sum()

    def mean_among(self, cells: Flags) -> float:
        """The risk, or the mean of the trait."""
        expected = self.setting.outcome.expected(self.predictor.mixture.plus(self.baseline))
        return float(np.average(expected[cells], weights=self.predictor.cells.share[cells]))

    def share_of_variance(self, genetic: float) -> float:
        """Of a continuous trait, or of a liability."""
        facts = self.setting.outcome.implications(self.mixture, self.predictor.cells)
        return genetic / (facts.get("trait_variance") or facts["liability_variance"])

    def heritability(self, genetic: float) -> dict[str, float]:
        """As an implication, from the genetic variance. A hazard has no residual variance to hold that against."""
        if self.setting.outcome.type is TraitType.SURVIVAL:
            return {"genetic_variance": genetic}
        name = "liability_heritability" if isinstance(self.setting.outcome, Liability) else "heritability"
        return {name: self.share_of_variance(genetic)}

    @abstractmethod
    def own_truth(self) -> Truth:
        """What holds of the genes."""

    def truth(self) -> Truth:
        """With what holds of the covariates and the population."""
        covariates, own = self.setting.covariates, self.own_truth()
        values = {} if isinstance(self.setting.outcome, Liability) else covariates.effects
        # A covariate that follows genotype stands in for any genetic effect that a method misses.
        doubtful = covariates.follow_genotype if self.has_effect else ()
        nulls = [name for name, effect in covariates.effects.items() if effect == 0 and name not in doubtful]
        if not (self.setting.sample.cases and (self.has_effect or covariates.tied)):
            values = values | (frequencies := self.setting.population.values())
            nulls += [name for name, value in frequencies.items() if value == 0]
        if not self.has_effect:
            nulls.insert(0, "association")
        return replace(own, values=values | own.values, nulls=(*nulls, *own.nulls))  # a whole gene's SNPs come last

    def cautions(self) -> list[str]:
        return []

    def causes(self) -> Causes:
        return Causes()

    def implications(self) -> dict[str, Any]:
        """What its keys imply, for `check` and the report: text, numbers, or tables of them."""
        return {}

    def score(self, fits: Fits, key: int, first: int, choices: Mapping[str, str]) -> Scores:
        """Hold a method's picks on the replicates from `first` against the true `choices`, as they are typed."""
        return recoveries(fits, choices) if self.has_effect else {}

    def causal_variants(self, key: int, replicate: int) -> list[Cause]:
        """In the order of the loci."""
        return []

    def drawn(self, key: int, first: int, count: int) -> Fits | None:
        """What is new in each of these replicates, to be stored beside every method's results."""
        return None


def recoveries(fits: Fits, choices: Mapping[str, str]) -> Scores:
    return {
        (target, "recovery"): (fits.targets[target]["choice"] == true).astype(float)
        for target, true in choices.items()
        if "choice" in fits.targets.get(target, {})
    }
