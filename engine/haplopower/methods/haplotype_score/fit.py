"""The score test of each haplotype, and of them all, on each data set of a batch."""

import math

import numpy as np

from haplopower.genetics import phasing
from haplopower.genetics.phasing import ABSENT, PHASED, Phase, has_one_haplotype
from haplopower.methods.shared import people
from haplopower.methods.shared.newton import set_unit
from haplopower.methods.shared.null import Null, null_by_pattern, null_failure
from haplopower.methods.shared.phases import Phases, phase_at
from haplopower.methods.shared.three_class import CURVATURES, RESIDUALS, SQUARES
from haplopower.methods.valid.haplotypes import fill_copies, patterns_of_units, rarest_first
from haplopower.methods.valid.model import Regression, empty_regression
from haplopower.methods.valid.score_test import fit_covariates, joint_test, single_test, why_no_fit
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
    fixed, term = len(model.plain), slots.copy()
    for h in range(len(term)):
        if term[h] >= 0:
            term[h] += fixed
    fill_copies(model, fitted, starts, term)
    compare_variances(model, fitted.patterns.people, patterns_of_units(starts))
    for a in range(len(deviates)):
        deviates[a] = single_test(model, model.design[fixed + a])
    return joint_test(model, rarest_first(model))


@kernel
def fit_batch(
    phases: Phases,
    trait: Floats,
    binary: bool,
    covariates: Floats,
    counts: Floats,
    min_count: float,
    classical: bool,
    overall: Floats,
    where: Ints,
    scores: Floats,
) -> tuple[Ints, int]:
    """Return each status, and how many rows of `where` (data set, haplotype) and `scores` (z, p) are filled."""
    count, n = covariates.shape[1:]
    room, status, used = people.empty_people(count, n, binary), np.zeros(len(trait), np.int64), 0
    for r in range(len(trait)):
        sample, failure = people.load_units(room, trait[r], covariates[r], counts[r])
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        fitted, lowest, kept = phase_at(phases, r), min_count / (2 * people.headcount(sample)) - ABSENT, 0
        if fitted.failure != PHASED:
            status[r] = _FIRST_OF_PHASING + fitted.failure
            continue
        null = null_by_pattern(sample, fitted.patterns)
        failure = null_failure(sample, null.loglik)
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        slots = np.full(len(fitted.frequencies), -1)  # rare haplotypes share the last slot, which is not used
        for h in range(len(slots)):
            if lowest <= fitted.frequencies[h] < 1.0 - ABSENT:
                slots[h], kept = kept, kept + 1
        if kept == 0:
            status[r] = _NO_VARIATION if has_one_haplotype(fitted) else _NO_COMMON_HAPLOTYPES
            continue
        deviates, units = np.empty(kept), null.units
        if classical:
            statistic, df = _classical_tests(fitted, slots, null, deviates)
        else:
            model = empty_regression(binary, units.sign, units.people, units.covariates, kept)
            if not fit_covariates(model, null.effects):
                status[r] = _FIRST_OF_PEOPLE + why_no_fit(model)
                continue
            statistic, df = _valid_tests(fitted, slots, model, units.starts, deviates)
        for h in range(len(slots)):
            if slots[h] >= 0 and not math.isnan(deviates[slots[h]]):
                z = deviates[slots[h]]
                where[used, 0], where[used, 1] = r, fitted.pairs.haplotypes[h]
                scores[used, 0], scores[used, 1] = z, gamma_tail(z * z, 1.0)
                used += 1
        if not math.isnan(statistic):
            status[r] = _REGULAR
            overall[0, r], overall[1, r], overall[2, r] = statistic, df, gamma_tail(statistic, df)
        else:  # the copies have no variance, as when everyone is heterozygous
            status[r] = _IN_COVARIATES if count and len(fitted.patterns.people) > 1 else _NO_VARIATION
    return status, used
