"""A time to an event, whose log hazard is the predictor, and which drop-out or the end of the study may censor."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, TraitType, had_event
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, kernel
from haplopower.numerics.special import exp
from haplopower.simulation.keys import Keys, Risk, Share, sample_key, trait_key
from haplopower.simulation.outcomes.base import NORMAL_REACH, Outcome, mean_over_normals
from haplopower.simulation.predictor import Mixture
from haplopower.simulation.sampling.sample import Sample

EVENTS, EVENT_SHARE = "expected_events", "observed_event_proportion"  # among the implications
_MOST_LOG_HAZARD = 50
_CERTAIN = 10.0  # a log cumulative hazard beyond which nobody is left
_FINENESS = 2  # this link is bounded in a strip half as wide as expit's
_NODES = 48  # for each stretch of the follow-up
_Time = Annotated[float, Field(ge=1e-6, le=1e9)]


class SurvivalKeys(Keys):
    event_proportion: Risk | None = trait_key(
        None,
        "the share who would have the event by the end of follow-up, if nobody dropped out",
        "an event proportion of {}{by_then}",
    )
    dropout_proportion: Annotated[Share, Field(le=0.99)] = trait_key(
        0.0,
        "the share who would drop out by then, at a constant rate, if nobody had the event",
        "a drop-out proportion of {}{if_no_event}",
    )
    proportions_at: _Time | None = trait_key(
        None,
        "the time by which event_proportion and dropout_proportion hold, in place of follow_up",
        "a reference time of {}",
        acts=lambda keys: "follow_up" in keys,
        needs="follow_up in [sample]",
    )
    weibull_shape: float = trait_key(
        1.0,
        "of the baseline hazard, which falls with time below 1 and rises above",
        "{}",
        text=lambda shape: (
            "a constant baseline hazard" if shape == 1 else f"a Weibull baseline hazard of shape {shape:g}"
        ),
        ge=0.1,
        le=10,
    )
    follow_up: _Time = sample_key(
        1.0,
        "the time from the first person's entry to the end of the study, in any unit",
        "a follow-up of up to {} time unit(s)",
    )
    entry_period: float = sample_key(
        0.0,
        "the time over which people enter at a steady rate, at the start of follow_up",
        "entry spread evenly over the first {}{of_follow_up}",
        ge=0,
    )


def _risk(log_hazards: Floats) -> Floats:
    """From the logarithm of the cumulative hazard."""
    return -np.expm1(-np.exp(np.minimum(log_hazards, _CERTAIN)))


class Survival(Outcome):
    """With its baseline, the predictor is the log of the cumulative hazard at the reference time."""

    name = "survival outcome"
    declares = SurvivalKeys
    type = TraitType.SURVIVAL
    words = "Under proportional hazards, the time to an event"
    scale = "log hazard"
    ratio = "hazard_ratio"
    expectations = "event_proportions"
    has_intercept = False

    keys: SurvivalKeys
    risk: float

    def __init__(self, keys: SurvivalKeys, log_sd_ratios: dict[int, float]) -> None:
        self.refuse_sd_ratios(log_sd_ratios)
        if keys.event_proportion is None:
            raise InputError(
                "event_proportion is missing; add to [trait] the share who would have the event in the follow-up."
            )
        if keys.entry_period > keys.follow_up:
            raise InputError(
                f"entry_period = {keys.entry_period:g} is longer than follow_up = {keys.follow_up:g}, which runs from "
                "the first entry to the end of the study. Give both in one unit, with the entry period in follow_up."
            )
        self.risk, self.reference_time = keys.event_proportion, keys.proportions_at or keys.follow_up
        self.keys = keys.changed(proportions_at=None if self.reference_time == keys.follow_up else self.reference_time)
        self.dropout_rate = -math.log1p(-keys.dropout_proportion) / self.reference_time

    @classmethod
    def unstated(cls, keys: Mapping[str, Any]) -> dict[str, Any]:
        return {"weibull_shape": 1, "dropout_proportion": 0}

    @classmethod
    def asides(cls, scenarios: Any, facts: Any) -> dict[str, str]:
        has_reference = any("proportions_at" in keys for keys in scenarios)
        when = "the reference time" if has_reference else "the end of follow-up"
        if not has_reference and any(keys.get("entry_period") for keys in scenarios):
            when = "the end of the longest follow-up"
        return {
            "by_then": f" (by {when}, if nobody dropped out)",
            "if_no_event": " (by then, if nobody had the event)",
            "of_follow_up": " of those" if any("follow_up" in keys for keys in scenarios) else " of the follow-up",
        }

    def require_plausible(self, effects: Iterable[float]) -> None:
        largest = max(effects, key=abs, default=0.0)
        if abs(largest) > _MOST_LOG_HAZARD:
            raise InputError(
                f"an effect of {largest:g} is too large for a log hazard; the limit is ±{_MOST_LOG_HAZARD}. "
                "Is it a hazard ratio?"
            )

    def expected(self, predictor: Mixture) -> Floats:
        """The risk by the reference time, without censoring."""
        return mean_over_normals(_risk, predictor.means, predictor.spreads, _FINENESS)

    def _mean_risk(self, predictor: Mixture) -> float:
        return float(predictor.shares @ self.expected(predictor) / predictor.shares.sum())

    def baseline(self, predictor: Mixture) -> float:
        from scipy.optimize import brentq

        guess = math.log(-math.log1p(-self.risk))
        reach = np.abs(predictor.means).max() + NORMAL_REACH * predictor.spreads.max() + 1
        return brentq(
            lambda baseline: self._mean_risk(predictor.plus(baseline)) - self.risk,
            guess - reach,
            guess + reach,
            xtol=1e-13,
        )

    def residuals(self, trait: Floats, predictor: Floats) -> Floats:
        """The martingale's: each person's event less their cumulative hazard. `predictor` has the baseline."""
        hazards = (np.abs(trait) / self.reference_time) ** self.keys.weibull_shape * np.exp(predictor)
        return had_event(trait) - hazards

    def _censoring(self) -> tuple[Floats, Floats]:
        """Times and their weights, for a mean over the time at which a person would be censored."""
        end, entry, rate = self.keys.follow_up, self.keys.entry_period, self.dropout_rate
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)
        # A fourth power crowds them at a stretch's start, where a Weibull risk is not smooth.
        fractions, weights = ((nodes + 1) / 2) ** 4, 2 * weights * ((nodes + 1) / 2) ** 3
        shortest = end - entry
        early, late = shortest * fractions, shortest + entry * fractions
        of_early = shortest * weights * rate * np.exp(-rate * early)
        of_late = weights * np.exp(-rate * late) * (1 + rate * (end - late))
        times, which = np.unique(np.r_[early, late], return_inverse=True)
        chances = np.bincount(which, np.r_[of_early, of_late]).astype(float)
        return times[chances > 0], chances[chances > 0]

    def in_sample(self, predictor: Mixture, sample: Sample) -> dict[str, Any]:
        times, chances = self._censoring()
        shifts = self.keys.weibull_shape * np.log(times / self.reference_time)
        share = float(chances @ [self._mean_risk(predictor.plus(shift)) for shift in shifts])
        return {EVENT_SHARE: share, EVENTS: round(share * sample.people)}

    def draw(self, key: int, first: int, batch: Batch) -> None:
        keys = self.keys
        censoring = self.dropout_rate, keys.follow_up, keys.entry_period
        _draw_times(key, first, self.reference_time, keys.weibull_shape, *censoring, batch.trait)


@inline
def _exponential(word: np.uint64) -> float:
    """A standard one that is never 0, since the lowest bit that counts is set."""
    return -lanes.log(random.to_unit(word | np.uint64(1 << 11)))


@kernel
def _draw_times(
    key: int,
    first: int,
    reference_time: float,
    shape: float,
    dropout_rate: float,
    follow_up: float,
    entry_period: float,
    trait: Floats,
) -> None:
    """Each step has a loop of its own, so that it vectorises and costs nothing where it is not needed."""
    state, streams = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    words, ends = np.empty(lanes.padded(trait.shape[1]), np.uint64), np.empty(trait.shape[1])
    for r in range(len(trait)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        lanes.fill_words(streams, words)
        y = trait[r]
        if shape == 1.0:
            for i in range(len(y)):
                y[i] = reference_time * _exponential(words[i]) * exp(-y[i])
        else:
            for i in range(len(y)):
                y[i] = reference_time * exp((lanes.log(_exponential(words[i])) - y[i]) / shape)
        for i in range(len(y)):
            ends[i] = follow_up
        if entry_period:
            lanes.fill_words(streams, words)
            for i in range(len(y)):
                ends[i] -= entry_period * random.to_unit(words[i])
        if dropout_rate:
            lanes.fill_words(streams, words)
            for i in range(len(y)):
                ends[i] = min(ends[i], _exponential(words[i]) / dropout_rate)
        for i in range(len(y)):
            y[i] = y[i] if y[i] <= ends[i] else -ends[i]
