"""The cumulants of a SNP's score at the null fit, from two light passes over the units.

They are also the derivatives of its profile likelihood. So one series in them gives the default p-value of a status in
a large sample. Another gives the maximum: outright if the effect is small, and otherwise a close start for Newton's.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.single_snp.likelihood import BLOCK, Fit, Model, add_along, predict, sum_along
from haplopower.methods.single_snp.likeness import Singles
from haplopower.methods.single_snp.maximum import inverse_column
from haplopower.methods.valid.model import MOST_LEVERAGE
from haplopower.methods.valid.saddlepoint import cornish_fisher, series_holds
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import disjoint, leaf, routine
from haplopower.numerics.linalg import cholesky_solve
from haplopower.numerics.rooms import aligned_rows
from haplopower.numerics.rows import fill

_LEAST_INFORMATION = 1.0  # with less, the covariates may have left only rounding error of the SNP
_NO_INFORMATION = 1e-6
_MOST_BEND = 0.25  # a later term of the estimate's series, as a share of the first
_LONGEST_START = 3.0  # in log odds
_NEGLIGIBLE = 1e-5  # as a share of the information; the standard error is off by under half as much


class Series(NamedTuple):
    deviation: Floats  # of the sum of each unit's errors, as the default test has it
    inverse: Floats  # of the null's factor
    contrast: Floats  # the sum of the terms that is the SNP less its fit on the others
    drift: Floats  # how the others' effects bend with the square of the SNP's


class Cumulants(NamedTuple):
    """Given the scores of the other terms."""

    score: float
    variance: float
    third: float
    fourth: float
    jumps: float  # Σ weight × term⁴
    fifth_bound: float  # Σ weight × |term|⁵
    raised_variance: float  # by `Series.deviation`


NO_CUMULANTS = Cumulants(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class Peak(NamedTuple):
    """Of the SNP's profile likelihood."""

    effect: float
    gain: float  # in log-likelihood over the null
    information: float
    is_close: bool  # whether the series converges there
    is_exact: bool  # whether what it leaves out is negligible


NO_PEAK = Peak(0.0, 0.0, 0.0, False, False)


@routine
def empty_series(terms: int, units: int) -> Series:
    deviation, small = aligned_rows(np.int64(1), units)[0], np.empty((terms + 2, terms + 2))  # with room for bands
    fill(deviation, 0.0)
    return Series(deviation, small[2:], small[0], small[1])


@leaf
def set_deviations(model: Model, null: Fit, series: Series) -> None:
    """Of a status: each variance is raised by its leverage, and by any excess of the squared residuals."""
    terms, squares, expected = len(null.effects), 0.0, 0.0
    for i in range(len(model.people)):
        squares += model.people[i] * null.errors[i] ** 2
        expected += null.weights[i]
    dispersion, column = max(1.0, squares / expected), null.scratch[0]
    for k in range(terms):
        inverse_column(null, k, column)
        for j in range(terms):
            series.inverse[j, k] = column[j]
    for begin in range(0, len(model.people), BLOCK):
        out, weights, people = series.deviation[begin : begin + BLOCK], null.weights[begin:], model.people[begin:]
        values, distance = model.scratch[0, : len(out)], model.scratch[1, : len(out)]
        fill(distance, 0.0)
        for j in range(terms):
            predict(model.design, series.inverse[j, : j + 1], begin, values)
            for i in range(len(out)):
                distance[i] += values[i] * values[i]
        for i in range(len(out)):
            size = max(people[i], 1.0)
            left = max(size - weights[i] * distance[i], size * (1.0 - MOST_LEVERAGE))
            out[i] = math.sqrt(dispersion * weights[i] * size / left)


@disjoint
def _add_powers(
    model: Model, null: Fit, deviation: Floats, begin: int, values: Floats, column: Singles, sums: Cumulants
) -> Cumulants:
    """Of a block of the term's `values`, in which it leaves what the drift is the fit of."""
    people, sign, weights, errors = (
        model.people[begin:],
        model.response[begin:],
        null.weights[begin:],
        null.errors[begin:],
    )
    score, variance, third, fourth, jumps, fifth, raised = sums
    for i in range(len(values)):
        own, skew = values[i], 2.0 * errors[i] - sign[i] if model.binary else 0.0  # 1 - 2 × risk
        square, spread = weights[i] * own * own, deviation[i] * own
        skewed, jump = square * skew, square * (own * own)
        score, variance, raised = score + people[i] * errors[i] * own, variance + square, raised + spread * spread
        third, fourth = third + skewed * own, fourth + jump * (1.5 * skew * skew - 0.5)
        jumps, fifth = jumps + jump, fifth + jump * abs(own)
        values[i], column[i] = skewed, spread
    return Cumulants(score, variance, third, fourth, jumps, fifth, raised)


@leaf
def cumulants_of(model: Model, null: Fit, series: Series, column: Singles) -> Cumulants:
    """Of the model's last term, beside a regular null. `column` gets what is left of it, times the deviations."""
    terms, contrast, drift = len(null.effects), series.contrast, series.drift
    sum_along(model, terms, null.weights, model.design[terms], contrast)
    cholesky_solve(null.factor, contrast, terms)
    for j in range(terms):
        contrast[j] = -contrast[j]
    contrast[terms], sums = 1.0, NO_CUMULANTS
    fill(drift, 0.0)
    for begin in range(0, len(model.people), BLOCK):
        values = model.scratch[0, : len(model.people) - begin]
        predict(model.design, contrast[: terms + 1], begin, values)
        sums = _add_powers(model, null, series.deviation[begin:], begin, values, column[begin:], sums)
        add_along(model.design, terms, begin, values, drift)
    score, variance, third, fourth, jumps, fifth, raised = sums
    if not model.binary:
        return Cumulants(score, variance, 0.0, 0.0, 0.0, 0.0, raised)
    for j in range(terms):  # the sums were taken before the null's last step
        variance += drift[j] * (null.estimates[j] - null.effects[j])
    fourth -= 3.0 * cholesky_solve(null.factor, drift, terms)
    return Cumulants(score, variance, third, fourth, jumps, fifth, raised)


@leaf
def series_deviate(sums: Cumulants) -> float:
    """The normal deviate of a status's default test, by Cornish and Fisher's series; NaN where that does not hold."""
    z, jump = sums.score / math.sqrt(sums.raised_variance), math.sqrt(sums.jumps) / sums.variance
    if not (sums.variance > _LEAST_INFORMATION and series_holds(z, jump)):
        return math.nan
    third, fourth = sums.third / (sums.variance * math.sqrt(sums.variance)), sums.fourth / sums.variance**2
    return cornish_fisher(z, third, fourth)


@leaf
def series_peak(binary: bool, null: Fit, sums: Cumulants) -> Peak:
    """Solve score = variance b + third b² / 2 + fourth b³ / 6 for the SNP's effect b."""
    if not sums.variance > _NO_INFORMATION:
        return NO_PEAK
    b = sums.score / sums.variance
    second, third = b * sums.third / (2.0 * sums.variance), b * b * sums.fourth / (6.0 * sums.variance)
    if binary and max(abs(second), abs(third), abs(b) - _LONGEST_START) > _MOST_BEND:
        return Peak(min(max(b, -_LONGEST_START), _LONGEST_START), 0.0, 0.0, False, False)
    b *= 1.0 - second + 2.0 * second**2 - third + 5.0 * second * (third - second**2)
    gain = b * (sums.score - b * (sums.variance / 2.0 + b * (sums.third / 6.0 + b * sums.fourth / 24.0)))
    information = sums.variance + b * (sums.third + b * sums.fourth / 2.0)
    # A status's fifth cumulant is at most its variance. That sizes the next term; the null's last step adds to it.
    step = 0.0
    for j in range(len(null.effects)):
        step = max(step, abs(null.estimates[j] - null.effects[j]))
    left_out = abs(b) ** 3 * sums.fifth_bound / (6.0 * sums.variance) + step * (step + abs(b))
    return Peak(b, gain, information, True, left_out < _NEGLIGIBLE or not binary)


@leaf
def move_to_peak(null: Fit, series: Series, peak: Peak, effects: Floats) -> None:
    """From a regular null. The other terms' effects follow the SNP's."""
    bend = 0.5 * peak.effect**2 if peak.is_close else 0.0
    for j in range(len(null.effects)):
        effects[j] = null.estimates[j] + peak.effect * series.contrast[j] - bend * series.drift[j]
    effects[-1] = peak.effect
