"""What describes times to an event without a model: Kaplan and Meier's curve, and the log-rank test's residuals."""

from typing import NamedTuple

import numpy as np

from haplopower.genetics.data import Batch, TraitType
from haplopower.numerics.arrays import Flags, Floats, Ints

_ROUNDING = 1e-12  # which must not move a median


class Curve(NamedTuple):
    """With an entry for each distinct time, in order. People who are censored at a time are at risk for its events."""

    times: Floats
    at_risk: Ints
    events: Ints
    censored: Ints

    @classmethod
    def of(cls, times: Floats, events: Flags) -> "Curve":
        distinct, which, leaving = np.unique(times, return_inverse=True, return_counts=True)
        had = np.bincount(which[events], minlength=len(distinct))
        return cls(distinct, np.cumsum(leaving[::-1])[::-1], had, leaving - had)

    @property
    def survival(self) -> Floats:
        """Just after each time."""
        return np.cumprod(1 - self.events / self.at_risk, dtype=np.float64)

    @property
    def median(self) -> float | None:
        """The first time at which it is a half or less; or, as in R's survfit, the middle of a step at just a half."""
        reached, below = (self.times[self.survival <= 0.5 + margin] for margin in (_ROUNDING, -_ROUNDING))
        if len(below):
            return float(reached[0] + below[0]) / 2
        return float(reached[0]) if len(reached) else None

    def survival_at(self, times: Floats) -> Floats:
        return np.r_[1.0, self.survival][np.searchsorted(self.times, times, "right")]

    def at_risk_at(self, times: Floats) -> Ints:
        return np.r_[self.at_risk, 0][np.searchsorted(self.times, times, "left")]


def as_measurement(batch: Batch) -> Floats:
    """The trait of a batch of one, for least squares. A time gives its event less the cumulative hazard by then."""
    if batch.layout.outcome is not TraitType.SURVIVAL:
        return batch.trait[0]
    times, events = batch.times[0], batch.events[0]
    curve = Curve.of(times, events)
    return events - np.cumsum(curve.events / curve.at_risk)[np.searchsorted(curve.times, times)]
