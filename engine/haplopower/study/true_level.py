"""The cut-off at which a test rejects alpha of its null replicates, and its power there."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.special import Z_95
from haplopower.study import measures
from haplopower.study.measures import Measured

FEWEST_BEYOND = 10  # null replicates that a cut-off must reject; with fewer, its error cannot be told


class CutOff(NamedTuple):
    """It rejects below `p`, and this share of the replicates that tie with it. A failed fit does not reject."""

    p: float
    share: float = 1.0

    def rejections(self, p: Floats) -> Floats:
        return np.where(p == self.p, self.share, p < self.p)

    def tied(self, p: Floats) -> float:
        return int(np.count_nonzero(p == self.p)) / len(p)

    def rate(self, p: Floats) -> float:
        return int(np.count_nonzero(p < self.p)) / len(p) + self.share * self.tied(p)

    def variance(self, p: Floats) -> float:
        """Of one replicate's part in `rate`."""
        below, tied = int(np.count_nonzero(p < self.p)) / len(p), self.tied(p)
        return max(0.0, below * (1 - below) + self.share**2 * tied * (1 - tied) - 2 * self.share * below * tied)


class TrueLevel(NamedTuple):
    """A cut-off, between the ends of its 95% interval."""

    cut_off: CutOff
    strict: CutOff
    lenient: CutOff
    shared_null: int
    is_weighted: bool = False  # whether it is from tilted replicates

    def twin_error(self, p: Floats) -> float:
        """That which the power of these p-values has from the null replicates."""
        return (self.lenient.rate(p) - self.strict.rate(p)) / (2 * Z_95)

    def shared_null_error(self, p: Floats) -> float:
        """A scenario and its twin each draw a shared null distribution, so a p-value is not quite the same in both."""
        return math.sqrt(2) * measures.shared_null_error(p, self.cut_off.p, self.shared_null)

    def power(self, p: Floats) -> Measured:
        """Each side of its interval joins that of Wilson's with the cut-off's, which is seldom even."""
        count, value, shared = len(p), self.cut_off.rate(p), self.shared_null_error(p)
        variance, plain = self.cut_off.variance(p), measures.rate(value * count, count)
        narrowing = math.sqrt(variance / (value * (1 - value))) if 0 < value < 1 else 1.0  # ties vary less than events

        def reach(own: float | None, end: CutOff) -> float:
            return math.hypot(narrowing * ((own or 0.0) - value), end.rate(p) - value, Z_95 * shared)

        lower, upper = value - reach(plain.lower, self.strict), value + reach(plain.upper, self.lenient)
        mcse = math.hypot(math.sqrt(variance / count), self.twin_error(p), shared)
        return Measured(value, mcse, max(0.0, lower), min(1.0, upper), count)


def nulls_for_a_cut_off(alpha: float) -> int:
    return math.ceil(round(FEWEST_BEYOND / alpha, 6))


def _cut_off(ordered: Floats, count: int, level: float) -> CutOff:
    """`ordered` are the p-values that `count` null replicates gave."""
    wanted = level * count
    last = float(ordered[min(max(math.ceil(wanted), 1), len(ordered)) - 1])
    below = int(np.searchsorted(ordered, last))
    tied = int(np.searchsorted(ordered, last, "right")) - below
    if tied > 1:
        return CutOff(last, min(1.0, (wanted - below) / tied))
    # A new null p-value falls below the k-th of them with a chance of k / (count + 1).
    position = min(max(level * (count + 1) - 1, 0), len(ordered) - 1)
    low, high = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
    return CutOff(low + position % 1 * (high - low))


def true_level(null_p: Floats, alpha: float, shared_null: int = 0) -> TrueLevel | str:
    """From a test's p-values on a null twin; or else why they give no cut-off."""
    count, needed = len(null_p), nulls_for_a_cut_off(alpha)
    if count < needed:
        return f"a cut-off for alpha = {alpha:g} takes {needed:,} null replicates"
    ordered = np.sort(null_p[~np.isnan(null_p)])
    if len(ordered) < max(0.5, alpha) * count:
        return "too many fits failed under the null to place a cut-off"
    cut_off = _cut_off(ordered, count, alpha)
    reach = Z_95 * math.sqrt(cut_off.variance(null_p) / count)
    strict, lenient = (_cut_off(ordered, count, level) for level in (alpha - reach, alpha + reach))
    return TrueLevel(cut_off, strict, lenient, shared_null)
