"""A SNP's regression by maximum likelihood. The null is fitted once for all SNPs that have the same people."""

import math
from typing import NamedTuple

from haplopower.methods.shared import people
from haplopower.methods.shared.newton import FOR_ESTIMATES, FOR_TESTS, small_sample_factor
from haplopower.methods.shared.null import null_failure
from haplopower.methods.single_snp.likelihood import Fit, Model, empty_fit, empty_model, evaluate, sum_along
from haplopower.methods.single_snp.maximum import inverse_column, is_regular, largest_size, maximise
from haplopower.methods.single_snp.series import Peak, Series, empty_series, move_to_peak
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import cholesky_solve, copy

# A SNP's results. From COVARIATES on come each covariate's estimate and error.
STATISTIC, P, ESTIMATE, SE, DF, TYPED, SET_APART, COVARIATES = range(8)
_MOSTLY_TYPED = 0.8  # a share of the people; the nulls of two such SNPs are near each other
_NEAR = 0.5  # in each effect
EXACT_FIT = 1e-12  # a residual variance, as a share of the trait's


class Work(NamedTuple):
    model: Model
    null: Fit
    full: Fit
    series: Series


class Null(NamedTuple):
    """What came of the fit in `Work.null`."""

    typed: float
    loglik: float
    failure: int  # FINE, or a position in the people's FAILURES
    is_regular: bool


NO_NULL = Null(0.0, math.nan, people.FINE, False)


@routine
def empty_work(binary: bool, counted: bool, covariates: int, units: int) -> Work:
    fixed = covariates + 1
    model, series = empty_model(binary, counted, fixed + 1, units), empty_series(fixed, units)
    return Work(model, empty_fit(fixed, units), empty_fit(fixed + 1, units), series)


@leaf
def _step_to_new_people(model: Model, null: Fit) -> bool:
    """Take Newton's step with the last people's information, which saves a pass. Say whether it was short."""
    terms, step = len(null.effects), null.score
    sum_along(model, terms, model.people, null.errors, step)
    cholesky_solve(null.factor, step, terms)
    for j in range(terms):
        null.effects[j] += step[j]
    return largest_size(step[:terms]) < _NEAR


@leaf
def fit_null(model: Model, null: Fit, last: Null, sample: people.People, typed: float, everyone: float) -> Null:
    """To the model's people, who are so many of everyone."""
    terms = len(null.effects)
    if not (last.is_regular and min(last.typed, typed) > _MOSTLY_TYPED * everyone and _step_to_new_people(model, null)):
        copy(sample.start[:terms], null.effects)
    # Many SNPs may start from everyone's null, and take fewer steps if it is exact.
    loglik = maximise(model, null, evaluate(model, null), FOR_ESTIMATES if typed == everyone else FOR_TESTS)
    failure = null_failure(sample, loglik)
    if not model.binary and -2.0 * loglik < EXACT_FIT * typed:
        failure = people.COVARIATES_GIVE_TRAIT if typed > terms else people.TOO_FEW_PEOPLE
    return Null(typed, loglik, failure, is_regular(null))


@leaf
def residual_variance(binary: bool, null: Null, loglik: float) -> float:
    """1 for a status, and 0 for a continuous trait that is fitted exactly."""
    if binary:
        return 1.0
    variance = -2.0 * loglik / null.typed
    return variance if variance > EXACT_FIT else 0.0


@leaf
def fit_in_full(work: Work, null: Null, peak: Peak, scale: Floats, out: Floats) -> float:
    """Fill in the estimates and their errors, and return the log-likelihood, or NaN. `scale` is People's."""
    model, full, loglik = work.model, work.full, -math.inf
    if peak.effect:
        move_to_peak(work.null, work.series, peak, full.effects)
        loglik = evaluate(model, full)
    if not loglik > null.loglik - FOR_TESTS:
        copy(work.null.effects, full.effects)
        full.effects[-1] = 0.0
        loglik = evaluate(model, full)
    loglik = maximise(model, full, loglik, FOR_ESTIMATES)
    snp, variance = len(full.effects) - 1, residual_variance(model.binary, null, loglik)
    for j in range(1, snp + 1):
        if variance and not math.isnan(full.estimates[j]):
            row = ESTIMATE if j == snp else COVARIATES + 2 * (j - 1)
            unit = scale[-1] if j == snp else scale[-1] / scale[j - 1]
            out[row] = full.estimates[j] * unit
            out[row + 1] = math.sqrt(variance * inverse_column(full, j, full.scratch[0])) * unit
    return loglik


@leaf
def regress(work: Work, null: Null, peak: Peak, scale: Floats, out: Floats) -> tuple[float, int]:
    """Fill in one SNP's likelihood ratio and estimate. Return the statistic to refer to χ², and FINE or why it is NaN.

    An exact peak needs no more passes, but leaves the covariates without estimates.
    """
    binary = work.model.binary
    if null.failure != people.FINE:
        return math.nan, null.failure
    if peak.is_exact:
        loglik = null.loglik + peak.gain
        variance = residual_variance(binary, null, loglik)
        if variance:
            out[ESTIMATE], out[SE] = peak.effect * scale[-1], math.sqrt(variance / peak.information) * scale[-1]
    else:
        loglik = fit_in_full(work, null, peak, scale, out)
    if math.isnan(loglik):
        return math.nan, people.NOT_CONVERGED
    ratio, factor = 2.0 * (loglik - null.loglik), 1.0
    if not binary:
        ratio = null.typed * math.log(-2.0 * null.loglik / max(-2.0 * loglik, EXACT_FIT * null.typed))
        factor = small_sample_factor(int(null.typed), len(work.full.effects) + 1, 1)
    out[STATISTIC] = max(0.0, ratio)
    return out[STATISTIC] * factor, people.FINE
