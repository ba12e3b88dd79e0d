"""The score test of each haplotype, and of them all, on each data set of a batch."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics import phasing
from haplopower.genetics.phasing import ABSENT, PHASED, Phase, has_one_haplotype
from haplopower.methods.shared import people
from haplopower.methods.shared.newton import set_unit
from haplopower.methods.shared.null import Null, null_by_pattern, null_failure
from haplopower.methods.shared.phases import Phases, phase_at
from haplopower.methods.shared.three_class import CURVATURES, RESIDUALS, SQUARES, units_of
from haplopower.methods.valid.haplotypes import fill_copies, patterns_of_units, rarest_first
from haplopower.methods.valid.model import Regression, empty_regression
from haplopower.methods.valid.score_test import (
    fit_covariates,
    fit_covariates_to_status,
    joint_and_single_tests,
    why_no_fit,
)
from haplopower.methods.valid.variances import compare_variances
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import cholesky, copy, diagonalise, forward_solve
from haplopower.numerics.tails import gamma_tail

STATUSES = ("regular",)
FAILURES = ("no_variation", "no_common_haplotypes", "covariates_give_genotypes", *phasing.FAILURES, *people.FAILURES)
_REGULAR, _NO_VARIATION, _NO_COMMON_HAPLOTYPES, _IN_COVARIATES, _FIRST_OF_PHASING = range(5)
_FIRST_OF_PEOPLE = _FIRST_OF_PHASING + len(phasing.FAILURES)
_SINGULAR = 1e-5  # an eigenvalue this small beside the largest counts as 0, as in haplo.score
_SMALLEST = 1e-4  # that the largest is taken to be, so that rounding does not pass for a rank of 1
_ROUNDING = 1e-9  # in a variance
_CONVERGED = 1e-8  # twice the gain of a step. All the tests rest on the one fit, so it can be a close one.


class Data(NamedTuple):
    phases: Phases
    trait: Floats
    binary: bool
    covariates: Floats
    counts: Floats
    min_count: float


class Results(NamedTuple):
    status: Ints
    overall: Floats  # [statistic, df or p; data set], which comes as NaN
    where: Ints  # [scored haplotype; its data set or its code]
    scores: Floats  # [scored haplotype; z or p]


@routine
def _score_and_variance(fitted: Phase, slots: Ints, size: int, null: Null) -> tuple[Floats, Floats]:
    """Of the haplotypes with a slot below `size`, allowing for the covariates and for phase (Louis 1982)."""
    pairs, sums, nuisance = fitted.pairs, null.units.sums, len(null.effects)
    score, matrix, cross = np.zeros(size + 1), np.zeros((size + 1, size + 1)), np.zeros((size + 1, nuisance))
    expected = np.zeros(size + 1)
    for g in range(sums.shape[1]):
        for j in range(pairs.start[g], pairs.start[g + 1]):
            a, b, chance = slots[pairs.first[j]], slots[pairs.second[j]], fitted.posterior[j]
            weight = chance * (sums[CURVATURES, g] - sums[SQUARES, g])
            for x, y in ((a, b), (b, a)):
                expected[x] += chance
                matrix[x, x] += weight
                matrix[x, y] += weight
        for a in range(size):
            if expected[a]:
                score[a] += sums[RESIDUALS, g] * expected[a]
                for j in range(nuisance):
                    cross[a, j] += sums[CURVATURES + j, g] * expected[a]
                for b in range(size):
                    matrix[a, b] += sums[SQUARES, g] * expected[a] * expected[b]
        for a in range(size):
            expected[a] = 0.0
    for a in range(size):
        forward_solve(null.factor, cross[a], nuisance)
        for b in range(a + 1):
            for j in range(nuisance):
                matrix[a, b] -= cross[a, j] * cross[b, j]
            matrix[b, a] = matrix[a, b]
    return score, matrix


@routine
def _plain_test(score: Floats, matrix: Floats, size: int) -> tuple[float, int]:
    """As `_global_test`, ten times as fast, where bounds show that no eigenvalue is in doubt. Else the rank is 0.

    If all haplotypes are scored, their copies sum to 2 and V1 = 0. That eigenvalue is raised, which U cannot notice.
    """
    factor, vector, trace, leak = np.empty((size, size)), np.empty(size), 0.0, 0.0
    for a in range(size):
        trace, leak = trace + matrix[a, a], leak + abs(matrix[a, :size].sum())
    complete = leak < _ROUNDING * trace
    lift, rank = (trace / size**2, size - 1) if complete else (0.0, size)
    for a in range(size):
        for b in range(a + 1):
            factor[a, b] = matrix[a, b] + lift
    if not cholesky(factor, size):
        return 0.0, 0
    inverse_trace = 0.0  # its reciprocal is below the smallest eigenvalue, as the trace is above the largest
    for a in range(size):
        set_unit(vector, a)
        inverse_trace += forward_solve(factor, vector, size)
    copy(score[:size], vector)
    clear = inverse_trace * _SINGULAR * max(trace, _SMALLEST) < 1.0
    return forward_solve(factor, vector, size), rank if clear else 0


@leaf
def _global_test(score: Floats, matrix: Floats, size: int) -> tuple[float, int]:
    """U'V⁻U and the rank of V."""
    diagonalise(matrix, score, size)
    largest, statistic, rank = _SMALLEST, 0.0, 0
    for a in range(size):
        largest = max(largest, abs(matrix[a, a]))
    for a in range(size):
        if abs(matrix[a, a]) >= _SINGULAR * largest:
            statistic, rank = statistic + score[a] ** 2 / matrix[a, a], rank + 1
    return max(0.0, statistic), rank


@routine
def _classical_tests(fitted: Phase, slots: Ints, null: Null, deviates: Floats) -> tuple[float, float]:
    """Fill in each slot's z. Return the global statistic and its df, or NaN."""
    size = len(deviates)
    score, matrix = _score_and_variance(fitted, slots, size, null)
    for a in range(size):
        deviates[a] = score[a] / math.sqrt(matrix[a, a]) if matrix[a, a] > _ROUNDING else np.nan
    statistic, rank = _plain_test(score, matrix, size)
    if not rank:
        statistic, rank = _global_test(score, matrix, size)
    return statistic if rank else np.nan, float(rank)


@routine
def _valid_tests(fitted: Phase, slots: Ints, model: Regression, starts: Ints, deviates: Floats) -> tuple[float, float]:
    """As `_classical_tests`, on the expected copies."""
    term = slots.copy()
    for h in range(len(term)):
        if term[h] >= 0:
            term[h] += len(model.plain)
    fill_copies(model, fitted, starts, term)
    return joint_and_single_tests(model, rarest_first(model), deviates)


@routine
def _fit_all(data: Data, classical: bool | None, out: Results) -> int:
    """`classical` is None for the default tests of a status. Numba then compiles no branch that needs it not to be."""
    (count, n), status, used = data.covariates.shape[1:], out.status, 0
    room = people.empty_people(count, n, data.binary)
    for r in range(len(status)):
        sample, failure = people.load_units(room, data.trait[r], data.covariates[r], data.counts[r])
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        fitted, lowest = phase_at(data.phases, r), data.min_count / (2 * people.headcount(sample)) - ABSENT
        if fitted.failure != PHASED:
            status[r] = _FIRST_OF_PHASING + fitted.failure
            continue
        slots, kept = np.full(len(fitted.frequencies), -1), np.int64(0)  # rare haplotypes share the last slot, unused
        for h in range(len(slots)):
            if lowest <= fitted.frequencies[h] < 1.0 - ABSENT:
                slots[h], kept = kept, kept + 1
        if classical is not None and classical:
            null = null_by_pattern(sample, fitted.patterns)
            failure = null_failure(sample, null.loglik)
        else:
            units = units_of(sample.columns, sample.counts, sample.binary, fitted.patterns)
            model = empty_regression(sample.binary, units.sign, units.people, units.covariates, kept)
            if classical is None:
                is_fitted = fit_covariates_to_status(model, sample.start, _CONVERGED)
            else:
                is_fitted = fit_covariates(model, sample.start)
                if is_fitted:
                    compare_variances(model, fitted.patterns.people, patterns_of_units(units.starts))
            failure = people.FINE if is_fitted else why_no_fit(model)
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        if kept == 0:
            status[r] = _NO_VARIATION if has_one_haplotype(fitted) else _NO_COMMON_HAPLOTYPES
            continue
        deviates = np.empty(kept)
        if classical is not None and classical:
            statistic, df = _classical_tests(fitted, slots, null, deviates)
        else:
            statistic, df = _valid_tests(fitted, slots, model, units.starts, deviates)
        for h in range(len(slots)):
            if slots[h] >= 0 and not math.isnan(deviates[slots[h]]):
                z = deviates[slots[h]]
                out.where[used, 0], out.where[used, 1] = r, fitted.pairs.haplotypes[h]
                out.scores[used, 0], out.scores[used, 1] = z, gamma_tail(z * z, 1.0)
                used += 1
        if not math.isnan(statistic):
            status[r] = _REGULAR
            out.overall[0, r], out.overall[1, r], out.overall[2, r] = statistic, df, gamma_tail(statistic, df)
        else:  # the copies have no variance, as when everyone is heterozygous
            status[r] = _IN_COVARIATES if count and len(fitted.patterns.people) > 1 else _NO_VARIATION
    return used


@kernel
def status_tests(data: Data, out: Results) -> int:
    """The default tests of a status. Return how many rows of `where` and `scores` are filled."""
    return _fit_all(data, None, out)


@kernel
def other_tests(data: Data, classical: bool, out: Results) -> int:
    """The classical tests, or the default ones of a continuous trait."""
    return _fit_all(data, classical, out)
