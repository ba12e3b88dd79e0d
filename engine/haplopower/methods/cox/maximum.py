"""Fitting the terms that the `Regression` marks as given, and reading effects and score tests off the fit."""

import math

import numpy as np

from haplopower.methods.cox.likelihood import Cox, evaluate
from haplopower.methods.cox.sample import Effects, Sample
from haplopower.methods.shared import newton, people
from haplopower.methods.valid.model import Count
from haplopower.numerics.arrays import Flags, Floats
from haplopower.numerics.jit import leaf
from haplopower.numerics.linalg import cholesky_solve, copy, dot, forward_solve

DEPENDENT = 1e-9  # the share of a term's size that is left of it, if the others give it
_AT_THE_LIMIT = 1e-7  # the information of a term whose people have no hazard left
_INVOLVED = 1e-6  # the least share of a dependent term's size that another must give, to be in doubt with it
_ADRIFT = 10.0  # an error that shows an effect to rest on where another's climb to infinity was stopped
_CERTAIN = -1e-3  # a log-likelihood from which the terms name the person of every event


@leaf
def _fill_cross(cox: Cox, effects: Effects, term: int, out: Floats) -> None:
    for a in range(effects.free[-1]):
        out[a] = cox.information[term, effects.free[a]]


@leaf
def variance_beside(cox: Cox, effects: Effects, term: int, least: float) -> float:
    """Of a term's score, beside the free terms; 0 if less than that share is left.

    It leaves in `solver.base` the score's covariances with theirs, made orthonormal.
    """
    solver = effects.solver
    _fill_cross(cox, effects, term, solver.base)
    left = cox.information[term, term] - forward_solve(solver.factor, solver.base, effects.free[-1])
    return left if left > max(least * cox.sizes[term], _AT_THE_LIMIT) else 0.0


@leaf
def free_terms(cox: Cox, effects: Effects, given: Flags, least: float) -> int:
    """Free each given term of which the earlier ones leave something, and factor their information. Return how many."""
    solver, free = effects.solver, effects.free
    free[-1] = 0
    for term in range(len(effects.theta)):
        if not given[1 + term]:
            continue
        count, left = free[-1], variance_beside(cox, effects, term, least)
        if left:
            copy(solver.base[:count], solver.factor[count])
            solver.factor[count, count] = math.sqrt(left)
            newton.set_direction(solver, count, term)
            free[count], free[-1] = term, count + 1
            continue
        effects.unknown[term] = True
        _fill_cross(cox, effects, term, solver.base)
        cholesky_solve(solver.factor, solver.base, count)
        for a in range(count):
            if solver.base[a] ** 2 * cox.information[free[a], free[a]] > _INVOLVED * max(cox.sizes[term], 1.0):
                effects.unknown[free[a]] = True
    return free[-1]


@leaf
def widen(sample: Sample, tolerance: float, to_beat: float) -> float:
    """Go on from the last fit, whose terms must all still be given. Return the log-likelihood, or NaN."""
    cox, effects = sample.cox, sample.effects
    copy(cox.at[:-1], effects.theta)
    count = free_terms(cox, effects, sample.model.given, np.float64(DEPENDENT))
    loglik = newton.climb(cox, effects.solver, count, effects.theta, cox.at[-1], tolerance, to_beat)
    for term in range(len(effects.theta)):
        effects.unknown[term] |= effects.solver.diverged[term]
    return loglik


@leaf
def fit_given(sample: Sample, tolerance: float, to_beat: float) -> float:
    """As `widen`, but afresh, so that any term may have changed."""
    effects = sample.effects
    for term in range(len(effects.theta)):
        effects.theta[term] = effects.null[term] if sample.model.given[1 + term] else 0.0
        effects.unknown[term] = False
    evaluate(sample.cox, effects.theta)
    return widen(sample, tolerance, to_beat)


@leaf
def give_first(sample: Sample, terms: Count) -> None:
    """The covariates, and so many genetic terms."""
    for term in range(len(sample.model.given)):
        sample.model.given[term] = term < len(sample.model.plain) + terms


@leaf
def fit_null(sample: Sample, tolerance: float) -> tuple[float, int]:
    """Of the covariates alone. Return the log-likelihood, and FINE or a position in the people's FAILURES."""
    effects, count = sample.effects, len(sample.people.slopes)
    if len(sample.model.response) < count + 2:
        return math.nan, people.TOO_FEW_PEOPLE
    if len(sample.cox.sets.places) == 0:
        return math.nan, people.CONSTANT_TRAIT
    give_first(sample, np.int64(0))
    loglik = fit_given(sample, tolerance, -np.inf)
    if effects.free[-1] < count:
        return math.nan, people.COLLINEAR_COVARIATES
    if math.isnan(loglik):
        return math.nan, people.NOT_CONVERGED
    if loglik > _CERTAIN:  # without covariates, the one event befell the last person at risk
        return math.nan, people.COVARIATES_GIVE_TRAIT if count else people.CONSTANT_TRAIT
    if is_finite(effects):
        copy(sample.cox.at[:-1], effects.null)
    return loglik, people.FINE


@leaf
def is_finite(effects: Effects) -> bool:
    """Whether every given term has an estimate."""
    for unknown in effects.unknown:
        if unknown:
            return False
    return True


@leaf
def is_free(effects: Effects, term: int) -> bool:
    """Whether the terms before it left anything of it, in the last fit."""
    for a in range(effects.free[-1]):
        if effects.free[a] == term:
            return True
    return False


@leaf
def estimate_of(effects: Effects, contrast: Floats) -> tuple[float, float]:
    """With its standard error, after a fit; NaN if it rests on an unknown effect."""
    for term in range(len(contrast)):
        if contrast[term] and effects.unknown[term]:
            return math.nan, math.nan
    se = newton.standard_error(effects.solver, effects.free[-1], contrast)
    if not is_finite(effects) and se * se > _ADRIFT**2 * dot(contrast, contrast):
        return math.nan, math.nan
    return dot(contrast, effects.theta), se


@leaf
def effect_of(effects: Effects, term: int, scale: float) -> tuple[float, float]:
    """As `estimate_of`, for one term that was divided by `scale`."""
    newton.set_unit(effects.solver.base, term)
    estimate, se = estimate_of(effects, effects.solver.base)
    return estimate / scale, se / scale
