"""What an outcome must provide, and what the two kinds of status share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, TraitType
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.simulation.keys import Amount, Keys, Part, Risk, rounded, trait_key
from haplopower.simulation.predictor import Cells, Mixture, Predictor
from haplopower.simulation.sampling.sample import Sample

RISKS = ("prevalence", "case_proportion")
NORMAL_REACH = 12  # standard deviations, beyond which a normal has no weight that counts
_LEAST_RISK = 1e-12


def mean_over_normals(risk: Callable[[Floats], Floats], means: Floats, spreads: Floats, fineness: int = 1) -> Floats:
    """E risk(mean + spread Z) for a standard normal Z.

    The trapezoid rule converges geometrically here; the usual step keeps clear of expit's poles, for 1e-14.
    """
    if not spreads.any():
        return risk(means)
    distinct, which = np.unique(means + 1j * spreads, return_inverse=True)
    z = np.linspace(-NORMAL_REACH, NORMAL_REACH, 2 * fineness * int(2 * NORMAL_REACH * max(1.0, spreads.max())) + 1)
    weights = np.exp(-z * z / 2)
    blocks = np.array_split(distinct, 1 + len(distinct) * len(z) // 4_000_000)  # to bound the memory
    sums = [risk(block.real[:, None] + block.imag[:, None] * z) @ weights for block in blocks]
    return (np.concatenate(sums) / weights.sum())[which]


class OutcomeKeys(Keys):
    intercept: Amount | None = trait_key(None, "the baseline of the log odds, liability or mean", "an intercept of {}")


class Outcome(Part, ABC):
    type: ClassVar[TraitType]
    words: ClassVar[str]  # they start a sentence that an effect's words end
    scale: ClassVar[str]  # what the predictor is, in words
    ratio: ClassVar[str] = ""  # the key for the exponential of an effect, if that has a name
    expectations: ClassVar[str]  # what `expected` gives, as the name of an implication
    has_intercept: ClassVar[bool] = True  # whether a fit of its model can estimate the baseline

    risk: float | None = None  # the population's, if the baseline is calibrated to one

    def __init__(self, keys: Any, log_sd_ratios: dict[int, float]) -> None:
        """`log_sd_ratios` are those of the covariates that change the residual, by column."""
        self.keys = keys

    @classmethod
    def require_sample(cls, keys: Any, sample: Sample) -> None:
        """Raise InputError unless, with these keys as given, it can be sampled in that way."""
        if sample.cases or sample.wrong_cases:
            raise InputError(f'outcome = "{cls.type}" has no cases or status; give n in [sample].')

    @staticmethod
    def refuse_sd_ratios(log_sd_ratios: dict[int, float]) -> None:
        if log_sd_ratios:
            raise InputError('residual_sd_ratio is for a continuous trait. Remove it, or set outcome = "continuous".')

    def require_plausible(self, effects: Iterable[float]) -> None:
        """Raise InputError if one is too large for its scale."""

    @abstractmethod
    def baseline(self, predictor: Mixture) -> float:
        """What must be added to a predictor that lacks one."""

    def in_twin(self, predictor: Mixture) -> Self:
        """As the null twin has it, of a scenario with this whole predictor."""
        return self

    @abstractmethod
    def expected(self, predictor: Mixture) -> Floats:
        """The risk, or the mean, in each of its components."""

    @abstractmethod
    def draw(self, key: int, first: int, batch: Batch) -> None:
        """Turn the predictor in `batch.trait` into the trait."""

    def implications(self, predictor: Mixture, cells: Cells) -> dict[str, Any]:
        return {}

    def in_sample(self, predictor: Mixture, sample: Sample) -> dict[str, Any]:
        """The implications that depend on who is sampled."""
        return {}


class StatusKeys(OutcomeKeys):
    prevalence: Risk | None = trait_key(None, "the share of the population that is affected", "a prevalence of {}")
    case_proportion: Risk | None = trait_key(
        None, "the expected share of cases in a random sample", "an expected case proportion of {}"
    )


class Status(Outcome):
    """A binary outcome. Its link is symmetric: a predictor's chance of health is its negative's risk."""

    type = TraitType.BINARY
    words = "A binary trait"
    expectations = "penetrances"

    keys: StatusKeys

    def __init__(self, keys: StatusKeys, log_sd_ratios: dict[int, float]) -> None:
        self.refuse_sd_ratios(log_sd_ratios)
        if keys.prevalence is not None and keys.case_proportion is not None:
            raise InputError(
                f"prevalence = {keys.prevalence:g} and case_proportion = {keys.case_proportion:g} contradict each "
                "other. Keep one; for a case-control sample, give prevalence with cases and controls."
            )
        keys.at_most_one("intercept", *RISKS[::-1])
        self.risk = keys.prevalence or keys.case_proportion
        self.keys = keys.changed(prevalence=self.risk, case_proportion=None)

    @classmethod
    def require_sample(cls, keys: StatusKeys, sample: Sample) -> None:
        if keys.case_proportion is not None and sample.cases:
            raise InputError(
                f"case_proportion = {keys.case_proportion:g} and cases = {sample.cases} contradict each other: the "
                "numbers of cases and controls fix the proportion. Give the population's prevalence instead."
            )

    def baseline(self, predictor: Mixture) -> float:
        if self.risk is not None:
            return self.baseline_for(self.risk, predictor)
        if self.keys.intercept is None:
            raise InputError("prevalence is missing; add to [trait] the share of the population that is affected.")
        return self.keys.intercept

    def prevalence(self, predictor: Mixture) -> float:
        return float(predictor.shares @ self.expected(predictor))

    def in_sample(self, predictor: Mixture, sample: Sample) -> dict[str, Any]:
        return sample.implications(self.prevalence(predictor))

    def in_twin(self, predictor: Mixture) -> Self:
        if self.risk is not None:
            return self
        risk = min(max(rounded(self.prevalence(predictor)), _LEAST_RISK), 1 - _LEAST_RISK)
        return self.__class__(self.keys.changed(intercept=None, prevalence=risk), {})

    def shares_given(self, affected: bool, predictor: Mixture) -> Floats:
        """Of the components, among the affected or among the others. They sum to that group's share of all."""
        means = predictor.means if affected else -predictor.means
        return predictor.shares * self.expected(predictor._replace(means=means))

    @abstractmethod
    def baseline_for(self, risk: float, predictor: Mixture) -> float:
        """The one that gives this mean risk."""

    @abstractmethod
    def log_risks(self, predictors: Floats) -> Floats:
        """Of people."""

    @abstractmethod
    def normal_part(self, key: int, first: int, predictor: Predictor, cells: Ints, affected: Flags) -> Floats:
        """Draw what the normals add to each person's predictor, given their cell and status."""


def signs(affected: Flags) -> Floats:
    return np.where(affected, 1.0, -1.0)
