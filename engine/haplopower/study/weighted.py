"""A type I error and a cut-off from tilted null replicates, each of which counts by its weight."""

import math

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.special import Z_95
from haplopower.study.cell import Cell
from haplopower.study.measures import Measured
from haplopower.study.true_level import CutOff, TrueLevel, nulls_for_a_cut_off

LOG_WEIGHT = ("tilt", "log_weight")  # a score
HIGHEST_ALPHA = 0.005  # above it, weights cost about as much precision as the tilt gains
FEWEST_EFFECTIVE = 25  # rejections, below which the weights are degenerate
DEGENERATE = "the weights of its importance sampling were degenerate"


def are_too_few(replicates: int, alpha: float) -> bool:
    """Whether plain null replicates are, and tilted ones would do better."""
    return alpha <= HIGHEST_ALPHA and replicates < nulls_for_a_cut_off(alpha)


def effective_count(weights: Floats) -> float:
    """Of equal weights that would give as small an error. The largest counts twice, since a larger may yet come."""
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (np.square(scaled).sum() + 1))


class Tail:
    """One test's p-values. A failed fit does not reject."""

    def __init__(self, p: Floats, log_weights: Floats) -> None:
        order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
        self.replicates, self.failed = len(p), len(p) - len(order)
        self.p, self.weights = p[order], np.exp(log_weights[order]) / len(p)

    def _up_to(self, cut_off: float) -> Floats:
        return self.weights[: np.searchsorted(self.p, cut_off, "right")]

    def rejections(self, alpha: float) -> float:
        """Their effective number."""
        return effective_count(self._up_to(alpha))

    def level(self, alpha: float) -> Measured | None:
        """None if its weights are degenerate. Its interval is even on the log scale, since they are skewed."""
        if (effective := self.rejections(alpha)) < FEWEST_EFFECTIVE:
            return None
        value, error = float(self._up_to(alpha).sum()), 1 / math.sqrt(effective)
        reach = math.exp(Z_95 * error)
        return Measured(min(value, 1.0), value * error, value / reach, min(value * reach, 1.0), round(effective))

    def _cut_off(self, level: float) -> CutOff:
        totals = np.cumsum(self.weights)
        p = float(self.p[min(int(np.searchsorted(totals, level)), len(totals) - 1)])
        tied = float(self.weights[self.p == p].sum())
        below = float(self.weights[self.p < p].sum())
        return CutOff(p, min(1.0, (level - below) / tied))

    def true_level(self, alpha: float) -> TrueLevel | str:
        if self.weights.sum() <= alpha:
            return "too many fits failed under the null to place a cut-off"
        cut_off = self._cut_off(alpha)
        if (effective := self.rejections(cut_off.p)) < FEWEST_EFFECTIVE:
            return DEGENERATE
        reach = math.exp(Z_95 / math.sqrt(effective))
        return TrueLevel(cut_off, self._cut_off(alpha / reach), self._cut_off(alpha * reach), 0, is_weighted=True)


class Tails:
    """Of one method on one tilted design."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.log_weights = cell, next(cell.read([LOG_WEIGHT]))[1]["value"]

    def of(self, test: str) -> Tail:
        p = self.cell.p_values(test) if test in self.cell.tests else np.full(self.cell.replicates, np.nan)
        return Tail(p, self.log_weights)
