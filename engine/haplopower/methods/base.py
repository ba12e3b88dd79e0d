"""What a method must provide. The runner, store, summary and report know methods only through this."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.outcomes import Fits
from haplopower.numerics.arrays import Floats
from haplopower.numerics.special import Z_95
from haplopower.settings import Settings


@dataclass(frozen=True)
class Test:
    floor: float = 0.0  # the smallest p-value that it can give
    shared_null: int = 0  # the size of a null distribution that all of a scenario's replicates share
    plotted: bool = True
    note: str = ""  # stands beside its figures


@dataclass(frozen=True)
class Parameter:
    given: str = ""  # a choice: where the scenario scores its recovery, only fits that recovered it count
    plotted: bool = True
    note: str = ""
    scale: str = ""  # where a name has several: it is held against a true value on this scale only


@dataclass(frozen=True)
class Outputs:
    """What `fit` returns for a layout."""

    statuses: tuple[str, ...]  # of fits that gave a result; the usual one first
    failures: tuple[str, ...]  # of fits that gave none; numbered on from `statuses`
    tests: dict[str, Test] = field(default_factory=dict)  # "association", the overall one, first
    parameters: dict[str, Parameter] = field(default_factory=dict)
    null_rates: tuple[str, ...] = ()  # measures among its scores to report on the null twin too, as null_<measure>


class Method(Settings):
    """A method with its options, which are its fields. It must pickle, and be safe to use from several threads."""

    @abstractmethod
    def outputs(self, layout: Layout) -> Outputs:
        """Raises InputError, with the reason, if the method cannot analyse such data."""

    @abstractmethod
    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        """Fit each data set. A method that needs random numbers seeds data set r with (key, first + r)."""

    def details(self, batch: Batch, key: int) -> dict[str, Any]:
        """For a batch of one, what is particular to the method beyond `fit`, as JSON; `warnings` lists sentences."""
        return {}

    def calibrated(self, draw: Callable[[int, int], Batch], key: int) -> Self:
        """The method ready for one scenario, with whatever its replicates share, such as a null distribution.

        `draw(first, count)` gives data sets of the scenario from a stream that no replicate uses.
        """
        return self


def wald_fields(estimate: Floats, se: Floats) -> dict[str, Floats]:
    return {"estimate": estimate, "se": se, "lower": estimate - Z_95 * se, "upper": estimate + Z_95 * se}


def log_wald_fields(log_estimate: Floats, log_se: Floats) -> dict[str, Floats]:
    """For a quantity that is estimated on the log scale; its `se` is by the delta method."""
    with np.errstate(over="ignore"):
        fields = {name: np.exp(values) for name, values in wald_fields(log_estimate, log_se).items()}
    return fields | {"se": fields["estimate"] * log_se}


def require_one_region(layout: Layout) -> None:
    if len(layout.regions) != 1:
        raise InputError(f"it analyses one region at a time, and these data have {len(layout.regions)}.")
