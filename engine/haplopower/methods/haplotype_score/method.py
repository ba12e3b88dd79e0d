"""The `haplotype_score` method: score tests of haplotypes with uncertain phase (Schaid et al. 2002, AJHG 70:425)."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from haplopower.genetics import phasing
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.genetics.outcomes import Causes, Fits
from haplopower.genetics.pairs import Coding, Patterns, coding_of, haplotype_names
from haplopower.genetics.phasing import ABSENT, PHASED, Phase, has_one_haplotype, phase
from haplopower.methods.base import Method, Outputs, Test, require_one_region
from haplopower.methods.blind_spots import main_haplotypes, often_too_rare, unfitted_interaction
from haplopower.methods.regression import people
from haplopower.methods.regression.newton import FOR_ESTIMATES, Solver, empty_solver, maximise
from haplopower.methods.regression.three_class import (
    CLASSES,
    CURVATURES,
    RESIDUALS,
    SQUARES,
    sum_by_pattern,
    three_class,
    units_of,
)
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import cholesky, copy, diagonalise, forward_solve
from haplopower.numerics.special import chi_square_tail

_STATUSES = ("regular",)
_FAILURES = ("no_variation", "no_common_haplotypes", "covariates_give_genotypes", *phasing.FAILURES, *people.FAILURES)
_REGULAR, _NO_VARIATION, _NO_COMMON_HAPLOTYPES, _IN_COVARIATES, _FIRST_OF_PHASING = range(5)
_FIRST_OF_PEOPLE = _FIRST_OF_PHASING + len(phasing.FAILURES)
_SINGULAR = 1e-5  # an eigenvalue this small beside the largest counts as 0, as in haplo.score
_SMALLEST = 1e-4  # that the largest is taken to be, so that rounding does not pass for a rank of 1


class HaplotypeScore(Method):
    view: ClassVar = "haplopower.methods.haplotype_score.view:HaplotypeScoreView"
    checked_by_shuffles: ClassVar = True

    min_count: float = Field(5, ge=1, description="the fewest expected copies of a haplotype that is scored")

    def outputs(self, layout: Layout) -> Outputs:
        require_one_region(layout)
        coding_of(layout.regions[0])
        return Outputs(_STATUSES, _FAILURES, {"association": Test()})

    def blind_spots(self, layout: Layout, causes: Causes) -> list[str]:
        sentences = []
        if rare := often_too_rare(main_haplotypes(causes), layout.people, self.min_count / (2 * layout.people)):
            sentences.append(f"does not score {rare}, for having fewer copies than min_count = {self.min_count:g}.")
        return sentences + unfitted_interaction(causes)

    def results(self, batch: Batch) -> tuple[Ints, Floats, dict[str, Floats]]:
        """Each status; the global statistic, df and p; and each scored haplotype's z and p."""
        layout, coding = batch.layout, coding_of(batch.layout.regions[0], batch.layout.phased)
        room = len(batch) * min(math.prod(coding.allele_counts.tolist()), int(2 * layout.people / self.min_count) + 1)
        overall, where, scores = np.full((3, len(batch)), np.nan), np.empty((room, 2), np.int64), np.empty((room, 2))
        data = (batch.alleles, coding, batch.trait, layout.outcome is TraitType.BINARY, batch.covariates)
        status, used = _fit(*data, float(self.min_count), overall, where, scores)
        codes, which = np.unique(where[:used, 1], return_inverse=True)
        dense = np.full((len(codes), 2, len(batch)), np.nan)
        dense[which, :, where[:used, 0]] = scores[:used]
        return status, overall, dict(zip(haplotype_names(codes, layout.regions[0]), dense, strict=True))

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        status, (statistic, _, p), haplotypes = self.results(batch)
        targets = {name: {"statistic": z, "p": own} for name, (z, own) in haplotypes.items()}
        return Fits(status, {"association": {"statistic": statistic, "p": p}} | targets)


@routine
def _logistic_null(sample: people.People, patterns: Patterns, solver: Solver) -> tuple[Floats, int]:
    """The `Units.sums` of the fit without genotypes, and FINE or why it failed. Its information is left factored."""
    count, units = len(sample.covariates), units_of(sample.response, sample.covariates, patterns)
    model, theta = three_class(units), np.zeros(CLASSES + count)
    theta[0] = sample.start[count]
    copy(sample.start[:count], theta[CLASSES:])
    loglik = maximise(model, solver, count + 1, theta, FOR_ESTIMATES, -np.inf)
    sum_by_pattern(model, units)
    if loglik > people.SEPARATED:
        return units.sums, people.COVARIATES_GIVE_TRAIT
    return units.sums, people.NOT_CONVERGED if math.isnan(loglik) else people.FINE


@routine
def _linear_null(sample: people.People, patterns: Patterns, solver: Solver) -> Floats:
    """The same sums. The people's start is least squares already; the variance is its unbiased one."""
    (count, n), z = sample.covariates.shape, sample.covariates
    precision = math.exp(-2.0 * sample.start[-1]) * (n - count - 1.0) / n
    sums = np.zeros((CURVATURES + 1 + count, len(patterns.people)))
    for i in range(n):
        g, residual = np.uint64(patterns.of_person[i]), sample.response[i]
        for j in range(count):
            residual -= sample.start[j] * z[j, i]
            sums[CURVATURES + 1 + j, g] += precision * z[j, i]
        sums[RESIDUALS, g] += precision * residual
        sums[SQUARES, g] += (precision * residual) ** 2
        sums[CURVATURES, g] += precision
    solver.factor[0, 0] = root = math.sqrt(n * precision)
    for j in range(count):
        solver.factor[1 + j, 0] = 0.0  # the covariates are centred
        for k in range(j + 1):
            solver.factor[1 + j, 1 + k] = root * sample.gram[j, k]
    return sums


@routine
def _score_and_variance(fitted: Phase, slots: Ints, size: int, sums: Floats, solver: Solver) -> tuple[Floats, Floats]:
    """Of the haplotypes with a slot below `size`, allowing for the covariates and for phase (Louis 1982)."""
    pairs, nuisance = fitted.pairs, len(sums) - CURVATURES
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
        forward_solve(solver.factor, cross[a], nuisance)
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
    complete = leak < 1e-9 * trace
    for a in range(size):
        for b in range(a + 1):
            factor[a, b] = matrix[a, b] + complete * trace / size**2
    if not cholesky(factor, size):
        return 0.0, 0
    inverse_trace = 0.0  # its reciprocal is below the smallest eigenvalue, as the trace is above the largest
    for a in range(size):
        for b in range(size):
            vector[b] = a == b
        inverse_trace += forward_solve(factor, vector, size)
    copy(score[:size], vector)
    clear = inverse_trace * _SINGULAR * max(trace, _SMALLEST) < 1.0
    return forward_solve(factor, vector, size), size - complete if clear else 0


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


@kernel
def _fit(
    alleles: Bytes,
    coding: Coding,
    trait: Floats,
    binary: bool,
    covariates: Floats,
    min_count: float,
    overall: Floats,
    where: Ints,
    scores: Floats,
) -> tuple[Ints, int]:
    """Return each status, and how many rows of `where` (data set, haplotype) and `scores` (z, p) are filled."""
    count, n = covariates.shape[1:]
    sample, solver = people.empty_people(count, n, binary), empty_solver(CLASSES + count)
    status, used = np.zeros(len(trait), np.int64), 0
    for a in range(1 + count):  # the first class's intercept, then the covariates
        for j in range(CLASSES + count):
            solver.directions[a, j] = j == (CLASSES - 1 + a if a else 0)
    for r in range(len(trait)):
        failure = people.load_people(sample, trait[r], covariates[r])
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        fitted, lowest, kept = phase(alleles[r], coding), min_count / (2 * n) - ABSENT, 0
        if fitted.failure != PHASED:
            status[r] = _FIRST_OF_PHASING + fitted.failure
            continue
        if binary:
            sums, failure = _logistic_null(sample, fitted.patterns, solver)
        else:
            sums = _linear_null(sample, fitted.patterns, solver)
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
        score, matrix = _score_and_variance(fitted, slots, kept, sums, solver)
        for h in range(len(slots)):
            if slots[h] >= 0 and matrix[slots[h], slots[h]] > 1e-9:
                z = score[slots[h]] / math.sqrt(matrix[slots[h], slots[h]])
                where[used, 0], where[used, 1] = r, fitted.pairs.haplotypes[h]
                scores[used, 0], scores[used, 1] = z, chi_square_tail(z * z, 1)
                used += 1
        statistic, rank = _plain_test(score, matrix, kept)
        if not rank:
            statistic, rank = _global_test(score, matrix, kept)
        if rank:
            status[r] = _REGULAR
            overall[0, r], overall[1, r], overall[2, r] = statistic, rank, chi_square_tail(statistic, rank)
        else:  # the copies have no variance, as when everyone is heterozygous
            status[r] = _IN_COVARIATES if count and len(fitted.patterns.people) > 1 else _NO_VARIATION
    return status, used
