"""A status whose log odds are the predictor."""

import math
from collections.abc import Iterable

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.numerics.jit import kernel, leaf
from haplopower.numerics.special import exp
from haplopower.simulation.outcomes.base import NORMAL_REACH, Status, StatusKeys, mean_over_normals
from haplopower.simulation.predictor import Mixture, Predictor

MOST_LOG_ODDS = 50
_HALVINGS = 30


def expit(x: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -x))


def logistic_baseline(risk: float, predictor: Mixture) -> float:
    from scipy.optimize import brentq

    shares, means, spreads = predictor

    def excess(baseline: float) -> float:
        return float(shares @ mean_over_normals(expit, baseline + means, spreads) / shares.sum() - risk)

    guess, reach = math.log(risk / (1 - risk)), np.abs(means).max() + NORMAL_REACH * spreads.max() + 1
    return brentq(excess, guess - reach, guess + reach, xtol=1e-13)


class Logistic(Status):
    name = "logistic outcome"
    declares = StatusKeys
    scale = "log odds"
    ratio = "odds_ratio"

    def require_plausible(self, effects: Iterable[float]) -> None:
        largest = max([*effects, self.keys.intercept or 0.0], key=abs)
        if abs(largest) > MOST_LOG_ODDS:
            raise InputError(
                f"an effect of {largest:g} is too large for log odds; the limit is ±{MOST_LOG_ODDS}. "
                "Is it an odds ratio?"
            )

    def expected(self, predictor: Mixture) -> Floats:
        return mean_over_normals(expit, predictor.means, predictor.spreads)

    def baseline_for(self, risk: float, predictor: Mixture) -> float:
        return logistic_baseline(risk, predictor)

    def log_risks(self, predictors: Floats) -> Floats:
        return -np.logaddexp(0, -predictors)

    def draw(self, key: int, first: int, batch: Batch) -> None:
        _draw_statuses(key, first, batch.trait)

    def normal_part(self, key: int, first: int, predictor: Predictor, cells: Ints, affected: Flags) -> Floats:
        parts = np.empty(cells.shape)
        _draw_parts(key, first, predictor.offsets, predictor.spreads, cells, affected, parts)
        return parts


@kernel
def _draw_statuses(key: int, first: int, trait: Floats) -> None:
    state, streams = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    words = np.empty(lanes.padded(trait.shape[1]), np.uint64)
    for r in range(len(trait)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        lanes.fill_words(streams, words)
        y = trait[r]
        for i in range(len(y)):
            y[i] = random.to_unit(words[i]) * (1.0 + exp(-y[i])) < 1.0


@leaf
def _envelope_slope(offset: float, spread: float) -> float:
    """The λ with λ = expit(-offset - λ spread²), which centres the proposal on the mode."""
    low, width = 0.0, 1.0
    for _ in range(_HALVINGS):
        width /= 2
        if (low + width) * (1.0 + exp(offset + (low + width) * spread * spread)) < 1.0:
            low += width
    return low + width / 2


@kernel
def _draw_parts(
    key: int, first: int, offsets: Floats, spreads: Floats, cells: Ints, affected: Flags, parts: Floats
) -> None:
    """For a case, draw u from the density φ(u) expit(t), where t = offset + spread × u. A control is its mirror image.

    As expit(t) ≤ λ^λ (1 - λ)^(1 - λ) exp(λ t), a shifted normal is an envelope, and a tight one at any prevalence.
    """
    state, streams, normals = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64), np.empty(lanes.BLOCK)
    slopes, bounds = np.zeros((len(offsets), 2)), np.empty((len(offsets), 2))  # each is found when first needed
    for r in range(len(cells)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        used = len(normals)
        for i in range(cells.shape[1]):
            cell, status = cells[r, i], np.int64(affected[r, i])
            sign, spread = 2.0 * status - 1.0, spreads[cell]
            if slopes[cell, status] == 0.0:
                slopes[cell, status] = slope = _envelope_slope(sign * offsets[cell], spread)
                bounds[cell, status] = slope * math.log(slope) + (1.0 - slope) * math.log1p(-slope)
            offset, slope, bound = sign * offsets[cell], slopes[cell, status], bounds[cell, status]
            while True:
                if used == len(normals):
                    lanes.fill_normals(streams, normals)
                    used = 0
                u = slope * spread + normals[used]
                used += 1
                t = offset + spread * u
                if random.uniform(state) * (exp(bound + slope * t) + exp(bound + (slope - 1.0) * t)) < 1.0:
                    break
            parts[r, i] = sign * spread * u
