"""A Cox fit as the null hypothesis of a `Regression`, so that the score tests of a status serve for survival too.

Given the fit, a person's events are taken as a Poisson count whose mean is their cumulative hazard. To the `Regression`
that is a unit of very many people, each at a very low risk.
"""

import math

from haplopower.methods.cox.likelihood import HAZARD
from haplopower.methods.cox.sample import Sample
from haplopower.methods.valid.model import (
    INVERSE_ROOT,
    MEAN_WEIGHT,
    PEOPLE,
    RESIDUAL,
    RISK,
    ROOT,
    SPREAD,
    Flag,
    Regression,
    multiply,
    orthonormalise,
)
from haplopower.numerics.jit import leaf
from haplopower.numerics.rows import fill

_LOW_RISK = 1e-6  # any lower, and the saddlepoint's logarithms lose digits
_LEAST_HAZARD = 1e-12  # someone who was censored before the first event has none
_LEAST_UNSPENT = 0.1  # of a person's variance, by their leverage


@leaf
def _fill_rows(sample: Sample) -> float:
    """From the last fit, with the model's own variances. Return the sum of the squared residuals, for each event."""
    model, events, hazards = sample.model, sample.cox.sets.events, sample.cox.of_people[HAZARD]
    root, inverse, residual, squares = model.rows[ROOT], model.rows[INVERSE_ROOT], model.rows[RESIDUAL], 0.0
    for i in range(len(root)):
        root[i] = math.sqrt(hazards[i] if hazards[i] > _LEAST_HAZARD else _LEAST_HAZARD)
    for i in range(len(root)):
        inverse[i], model.people[i] = 1.0 / root[i], root[i] * root[i] / _LOW_RISK
    for i in range(len(root)):
        residual[i] = events[i] - hazards[i]
        squares += residual[i] * residual[i]
    multiply(residual, inverse, residual)
    fill(model.rows[RISK], _LOW_RISK)
    fill(model.rows[SPREAD], 1.0)
    model.facts[PEOPLE], model.facts[MEAN_WEIGHT] = len(root), len(sample.cox.sets.places) / len(root)
    return squares / len(sample.cox.sets.places)


@leaf
def _allow_for_overfitting(model: Regression, rank: int, dispersion: float) -> None:
    """As for a status: each variance is raised by the person's leverage, and by any excess of the squared residuals."""
    unspent, residual = model.rows[SPREAD], model.rows[RESIDUAL]
    for j in range(1, rank):  # the baseline is no parameter of the partial likelihood, and costs nothing
        own = model.basis[j]
        for i in range(len(own)):
            unspent[i] -= own[i] * own[i]
    for i in range(len(unspent)):
        spread = math.sqrt(dispersion / (unspent[i] if unspent[i] > _LEAST_UNSPENT else _LEAST_UNSPENT))
        unspent[i], residual[i] = spread, residual[i] / spread


@leaf
def set_null(sample: Sample, classical: Flag) -> None:
    """Make the last fit the one that terms are tested against."""
    dispersion, rank = _fill_rows(sample), orthonormalise(sample.model)
    if not classical:
        _allow_for_overfitting(sample.model, rank, max(1.0, dispersion))
