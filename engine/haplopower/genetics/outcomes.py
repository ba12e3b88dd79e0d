"""What a method gives back, and what is true. Simulation and methods meet only through these types."""

from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from haplopower.numerics.arrays import Floats, Ints

Scores = dict[tuple[str, str], Floats]
ERROR = "error"  # a target whose `choice` is the message of an exception
ALONE = "alone"  # the scale of a region's test that does not condition on the other regions
CAUSAL = "causal_variants"  # a target under which the simulator, and no method, says what a replicate drew


@dataclass(frozen=True)
class Fits:
    """One method's results on a batch, as arrays with one entry per data set. NaN is "no result".

    `targets` maps each test, parameter or choice to its fields: `statistic` and `p` for a test; `estimate`, `se`,
    `lower` and `upper` for a parameter; `choice`, an array of strings, for what the method picked. One target may be
    both a test and a parameter. `scores` maps (target, measure) to numbers that the summary averages.
    """

    status: Ints  # positions in the method's statuses
    targets: dict[str, dict[str, NDArray[Any]]]
    scores: Scores = field(default_factory=dict)


def on_scale(target: str, scale: str) -> str:
    """The name in a `Truth` of a target on a scale other than its usual one, such as a probit slope."""
    return f"{target} ({scale})" if scale else target


@dataclass(frozen=True)
class CausalHaplotype:
    name: str  # as the scenario names it
    region: int
    alleles: tuple[int, ...]  # at the region's typed loci
    frequency: float  # expected in the sample
    action: str = ""  # "additive", "dominant" or "recessive"; empty if it is none of them
    among: int = 1  # the population's haplotypes in its region
    commoner: int = 0  # those of them that are
    of_class: str = ""  # the name of the class with whose other haplotypes it shares its effect
    marks_class: tuple[bool, ...] = ()  # then, for each of `alleles`, whether just the class's haplotypes have it


@dataclass(frozen=True)
class CausalVariants:
    """The variants from which each data set takes its causal ones, typed or not."""

    frequencies: tuple[float, ...]  # of their minor alleles, in the population
    regions: tuple[int, ...]  # that have any of them
    count: int  # in each data set
    action: str  # "additive", "dominant" or "recessive", of the minor allele
    protective_share: float  # the chance that an effect is reversed


@dataclass(frozen=True)
class Causes:
    """What there is to find in a scenario, by which a plan is checked. No fit is given it."""

    haplotypes: tuple[CausalHaplotype, ...] = ()
    markers: int = 0  # of a Boolean rule
    interaction: str = ""  # as in Truth
    case_share: float | None = None  # expected in the sample, for a status
    confounders: tuple[str, ...] = ()  # covariates that follow genotype and act on the trait
    variants: CausalVariants | None = None
    interaction_action: str = "additive"  # as in Truth


@dataclass(frozen=True)
class Truth:
    """What holds in a scenario, by target name and on the scale that is fitted."""

    values: dict[str, float] = field(default_factory=dict)
    nulls: tuple[str, ...] = ()  # the tests whose null hypothesis is true
    choices: dict[str, str] = field(default_factory=dict)  # what an option set to "true" stands for
    interaction: str = ""  # the covariate, or "regions", that a haplotype interacts with
    interaction_action: str = "additive"  # it is per copy, for carriers ("dominant") or for two copies ("recessive")
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # in place of a choice that is several haplotypes

    def as_fitted(self, interaction: str, action: str = "additive", of: str = "") -> "Truth":
        """For a method that fits this interaction, or none: by that action, of its own pick or else of that allele.

        Without the true one, its effects have no true values.
        """
        if not self.interaction:
            if action != "additive" and self.values.get("interaction") == 0:  # as it is on any scale
                return replace(self, values=self.values | {on_scale("interaction", action): 0.0})
            return self
        is_of_cause = not self.classes and of in ("", self.choices.get("risk_haplotype"))
        if (interaction, action) == (self.interaction, self.interaction_action) and is_of_cause:
            return self
        blurred = {"additive", "dominance", "interaction", self.interaction}
        return replace(self, values={}, nulls=tuple(name for name in self.nulls if name not in blurred))
