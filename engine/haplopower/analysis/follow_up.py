"""A pilot's events and censoring, as the keys of a study that would have the like."""

import math

import numpy as np

from haplopower.genetics.data import had_event
from haplopower.genetics.survival import Curve
from haplopower.methods.plans import rounded
from haplopower.numerics.arrays import Flags, Floats
from haplopower.study.pilot import FollowUp

_SHAPES = np.geomspace(0.1, 10, 461)  # those that a study allows, 1% apart
_SIGNIFICANT = 3.84  # χ² on one degree of freedom
_DROPOUTS = np.linspace(0, 4, 201) ** 2  # cumulative hazards by the end
_ENTRIES = np.linspace(0, 1, 51)  # shares of the follow-up
_MOMENTS = (np.arange(100) + 0.5) / 100  # at which the censoring is matched
_MOST_HAZARD = 3.0  # cumulative: a proportion of 0.95, beyond which rounding it would lose the rate


def _weibull(times: Floats, events: Flags) -> tuple[float, float]:
    """The shape, and the cumulative hazard at a time of 1, by maximum likelihood. The shape is 1 unless shown not."""
    count, logs = int(events.sum()), float(np.log(times[events]).sum())
    distinct, people = np.unique(times, return_counts=True)

    def loglik(shape: float) -> float:
        return count * math.log(shape / (people @ distinct**shape)) + shape * logs

    best = float(max(_SHAPES, key=loglik))
    shape = round(best, 2) if 2 * (loglik(best) - loglik(1.0)) > _SIGNIFICANT else 1.0
    return shape, count / float(people @ distinct**shape)


def _censoring(times: Floats, events: Flags) -> tuple[float, float]:
    """The cumulative hazard of drop-out and the entry period that best match the curve of censoring, up to 1."""
    curve = Curve.of(times, ~events)
    seen, weights = curve.survival_at(_MOMENTS), curve.at_risk_at(_MOMENTS)
    not_ended = (1 - _MOMENTS) / np.maximum(_ENTRIES[:, None], 1 - _MOMENTS)
    expected = np.exp(-_DROPOUTS[:, None, None] * _MOMENTS) * not_ended
    misfits = (expected - seen) ** 2 @ weights
    dropout, entry = np.unravel_index(misfits.argmin(), misfits.shape)
    return float(_DROPOUTS[dropout]), float(_ENTRIES[entry])


def follow_up_of(trait: Floats) -> FollowUp | None:
    """From a survival trait, which may have NaN. None if it has no event, or no time above 0."""
    trait = trait[~np.isnan(trait)]
    times, events = np.abs(trait), had_event(trait)
    if not (events.any() and times.any()):
        return None
    end = float(times.max())
    times = np.maximum(times, times[times > 0].min() / 2) / end  # a Weibull has no time of 0
    (shape, hazard), (dropout, entry) = _weibull(times, events), _censoring(times, events)
    at = 1.0
    if max(hazard, dropout) > _MOST_HAZARD:  # then when the commoner of the two has taken half
        at = min((math.log(2) / hazard) ** (1 / shape), math.log(2) / dropout if dropout else 1.0)
    return FollowUp(
        event_proportion=rounded(-math.expm1(-hazard * at**shape)),
        dropout_proportion=round(-math.expm1(-dropout * at), 3),
        weibull_shape=shape,
        proportions_at=rounded(at * end),
        follow_up=rounded(end),
        entry_period=rounded(entry * end),
    )
