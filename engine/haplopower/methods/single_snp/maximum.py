"""Newton-Raphson for one regression. It treats separation as methods/shared/newton.py does, without hypotheses."""

import math

import numpy as np

from haplopower.methods.shared.newton import ROUNDING, SHORTEST_STEP
from haplopower.methods.single_snp.likelihood import Fit, Model, evaluate
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.linalg import cholesky, cholesky_solve, copy, forward_solve
from haplopower.numerics.rows import fill

_SETTLED = 2e-5  # a last step that moves an estimate by about its square, and an error by a part of this share
_SMALL_STEP = 0.05
_AT_THE_LIMIT = 1e-9  # twice the gain of a step that is not small
_MOST_STEPS = 100
_SATURATED, _OUT_OF_RANGE = 20.0, 200.0  # sizes of an effect
_LEAST_REACH, _REACH_SHARE = 3.0, 0.4  # a step is cut to this length or, if more, this share of the largest effect
_LONGEST_STRIDE = 8.0


@leaf
def largest_size(values: Floats) -> float:
    largest = 0.0
    for j in range(len(values)):
        largest = max(largest, abs(values[j]))
    return largest


@inline
def _runs_off(step: float, last_stride: float, gain: float) -> bool:
    """Under separation, Newton's step stays near 1, keeps its direction, and promises little."""
    return 0.7 < abs(step) < 1.5 and step * last_stride > 0.0 and gain < 2.0


@leaf
def maximise(model: Model, fit: Fit, loglik: float, tolerance: float) -> float:
    """From effects just evaluated, return the maximum, or its limit under separation; NaN if the steps ran out.

    `tolerance` is on twice the gain of the last step, which is taken on trust. Terms that depend on each other leave
    no estimate at all.
    """
    effects, terms, size = fit.effects, len(fit.effects), 0.0
    step, stride, base = fit.scratch[0], fit.scratch[1], fit.scratch[2]
    fill(stride, 0.0)
    fill(fit.estimates, np.nan)
    for _ in range(_MOST_STEPS):
        for j in range(terms):
            step[j] = fit.score[j]
            for k in range(j + 1):
                fit.factor[j, k] = fit.information[j, k]
        definite = cholesky(fit.factor, terms)
        gain = cholesky_solve(fit.factor, step, terms)
        longest, size = largest_size(step), largest_size(effects)
        if not math.isfinite(gain):
            break
        if not model.binary or longest < _SETTLED or gain < (tolerance if longest < _SMALL_STEP else _AT_THE_LIMIT):
            for j in range(terms):
                if definite and (abs(step[j]) < _SMALL_STEP or not model.binary):
                    fit.estimates[j] = effects[j] + step[j]
            return loglik + 0.5 * gain
        if size > _OUT_OF_RANGE:
            break

        copy(effects, base)
        reach = max(_LEAST_REACH, _REACH_SHARE * size)
        for j in range(terms):
            stretch = min(_LONGEST_STRIDE, 2.0 * abs(stride[j])) if _runs_off(step[j], stride[j], gain) else 1.0
            stride[j] = math.copysign(stretch, step[j])
            effects[j] += stride[j] * min(abs(step[j]), reach)
        reached, length = evaluate(model, fit), min(1.0, reach / longest)
        while not reached >= loglik - ROUNDING * abs(loglik) and length * longest > SHORTEST_STEP:  # halve a plain step
            for j in range(terms):
                stride[j], effects[j] = 0.0, base[j] + length * step[j]
            reached, length = evaluate(model, fit), 0.5 * length
        loglik = reached
    return loglik if size > _SATURATED else np.nan  # the limit can lie beyond the range of exp


@leaf
def is_regular(fit: Fit) -> bool:
    """Whether every term has an estimate."""
    for j in range(len(fit.estimates)):
        if math.isnan(fit.estimates[j]):
            return False
    return True


@leaf
def inverse_column(fit: Fit, term: int, out: Floats) -> float:
    """Fill in that column of the factor's inverse. Return the variance of the term's estimate."""
    fill(out, 0.0)
    out[term] = 1.0
    return forward_solve(fit.factor, out, len(out))
