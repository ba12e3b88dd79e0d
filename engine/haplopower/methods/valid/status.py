"""The null hypothesis of a status: a logistic fit, and the variance that its residuals really have."""

import math

from haplopower.methods.valid.model import (
    INVERSE_ROOT,
    LOG_ODDS,
    OFFSET,
    RESIDUAL,
    RISK,
    ROOT,
    SCRATCH,
    SPREAD,
    START,
    Flag,
    Regression,
    fill_leverages,
    orthonormalise,
)
from haplopower.numerics.jit import leaf
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_multiple
from haplopower.numerics.special import exp

_MOST_STEPS = 60
_LONGEST_STEP, _FARTHEST = 2.0, 30.0  # in log odds
# Bounds on twice the gain of a step. A score allows for what is left to first order, once the fit is of the terms.
_NEAR_ENOUGH, _AT_THE_LIMIT = 1e-3, 1e-6
_FITTED = 0.4  # a risk this near to everyone's status shows that the terms separate them


@leaf
def _weigh(model: Regression) -> int:
    """Fill in the risks, weights and Pearson's residuals. Return how many units are not fitted."""
    rows, sign, people, wrong = model.rows, model.response, model.people, 0
    log_odds, offset, risk, residual = rows[LOG_ODDS], rows[OFFSET], rows[RISK], rows[RESIDUAL]
    root, inverse = rows[ROOT], rows[INVERSE_ROOT]
    for i in range(len(sign)):
        risk[i] = exp(min(max(log_odds[i] + offset[i], -_FARTHEST), _FARTHEST))
    for i in range(len(sign)):
        spared = 1.0 / (1.0 + risk[i])
        risk[i] *= spared
        error = spared if sign[i] > 0.0 else -risk[i]
        root[i] = math.sqrt(people[i] * risk[i] * spared)
        inverse[i] = 1.0 / root[i] if people[i] > 0.0 else 0.0
        residual[i] = people[i] * error * inverse[i]
        wrong += people[i] * (abs(error) - _FITTED) > 0.0
    return wrong


@leaf
def _allow_for_overfitting(model: Regression) -> None:
    """Fitted risks follow the statuses, so the variance that they give is too low: by each person's leverage.

    Whatever the fit, a term that is independent of the rest has a score whose variance follows the squared residuals.
    So where those exceed the model's, they count.
    """
    rows, people = model.rows, model.people
    spread, root, residual = rows[SPREAD], rows[ROOT], rows[RESIDUAL]
    fill_leverages(model, spread)
    squares = 0.0
    for i in range(len(spread)):
        squares += (residual[i] * root[i]) ** 2 / max(people[i], 1.0)
    dispersion = max(1.0, squares / dot(root, root))
    for i in range(len(spread)):
        spread[i] = math.sqrt(dispersion / (1.0 - spread[i]))
        residual[i] /= spread[i]


@leaf
def fit_status(model: Regression, starts_in_span: Flag) -> bool:
    """Reweighted least squares from START. False if it fails, or if the terms tell every case from every control.

    Each person's step is cut by itself. That leaves the span of the terms, to which the next whole step returns.
    """
    rows, in_span = model.rows, starts_in_span
    log_odds, root, inverse, working, step = (
        rows[LOG_ODDS],
        rows[ROOT],
        rows[INVERSE_ROOT],
        rows[SCRATCH],
        rows[SCRATCH + 1],
    )
    copy(rows[START], log_odds)
    for _ in range(_MOST_STEPS):
        wrong, rank = _weigh(model), orthonormalise(model)
        for i in range(len(step)):
            step[i] = -root[i] * log_odds[i]
            working[i] = rows[RESIDUAL, i] - step[i]
        for j in range(rank):
            add_multiple(step, dot(model.basis[j], working), model.basis[j])
        gain = dot(step, step)
        if gain < _AT_THE_LIMIT or (in_span and gain < _NEAR_ENOUGH):
            _allow_for_overfitting(model)
            return wrong > 0
        cut = 0
        for i in range(len(step)):
            whole = step[i] * inverse[i]
            log_odds[i] += min(max(whole, -_LONGEST_STEP), _LONGEST_STEP)
            cut += abs(whole) > _LONGEST_STEP
        in_span = cut == 0
    return False
