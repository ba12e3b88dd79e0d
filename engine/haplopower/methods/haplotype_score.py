"""The `haplotype_score` method: score tests of haplotypes with uncertain phase (Schaid et al. 2002, AJHG 70:425)."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.outcomes import Fits
from haplopower.genetics.pairs import Coding, coding_of, haplotype_names
from haplopower.genetics.phasing import ABSENT, Phase, phase
from haplopower.methods.base import Method, Outputs, Test, require_one_region
from haplopower.methods.haplotype_em import haplotype_frequencies
from haplopower.methods.regression import people
from haplopower.methods.regression.mixture import RESIDUAL, VARIANCE, Mixture, empty_mixture
from haplopower.methods.regression.newton import FOR_ESTIMATES, Solver, constrain, empty_solver, maximise
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import copy, diagonalise, forward_solve
from haplopower.numerics.special import chi_square_tail

_FAILURES = ("not_phased", "no_common_haplotypes", *people.FAILURES)
_REGULAR, _NOT_PHASED, _NO_COMMON_HAPLOTYPES, _FIRST_OF_PEOPLE = range(4)
_SINGULAR = 1e-5  # an eigenvalue this small beside the largest counts as 0, as in haplo.score


class HaplotypeScore(Method):
    min_count: float = Field(5, ge=1, description="the fewest expected copies of a haplotype that is scored")

    def outputs(self, layout: Layout) -> Outputs:
        require_one_region(layout)
        coding_of(layout.regions[0])
        return Outputs(("regular",), _FAILURES, {"association": Test()})

    def _results(self, batch: Batch) -> tuple[Ints, Floats, dict[str, Floats]]:
        """Each status; the global statistic, df and p; and each scored haplotype's z and p."""
        layout, coding = batch.layout, coding_of(batch.layout.regions[0])
        room = len(batch) * min(math.prod(coding.allele_counts.tolist()), int(2 * layout.people / self.min_count) + 1)
        overall, where, scores = np.full((3, len(batch)), np.nan), np.empty((room, 2), np.int64), np.empty((room, 2))
        data = (batch.alleles, coding, batch.trait, layout.binary, batch.covariates)
        status, used = _fit(*data, float(self.min_count), overall, where, scores)
        codes, which = np.unique(where[:used, 1], return_inverse=True)
        dense = np.full((len(codes), 2, len(batch)), np.nan)
        dense[which, :, where[:used, 0]] = scores[:used]
        return status, overall, dict(zip(haplotype_names(codes, layout.regions[0]), dense, strict=True))

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        status, (statistic, _, p), haplotypes = self._results(batch)
        targets = {name: {"statistic": z, "p": own} for name, (z, own) in haplotypes.items()}
        return Fits(status, {"association": {"statistic": statistic, "p": p}} | targets)

    def details(self, batch: Batch, key: int) -> dict[str, Any]:
        df = self._results(batch)[1][1, 0]
        return {"haplotypes": haplotype_frequencies(batch), "df": None if math.isnan(df) else int(df)}


@leaf
def _fit_null(model: Mixture, solver: Solver, sample: people.People, theta: Floats) -> bool:
    """Leave each person's score and information in the model, and their factored sum in the solver."""
    count, n = len(sample.covariates), len(sample.response)
    copy(sample.response, model.response)
    copy(sample.start[: len(theta)], theta)
    for j in range(count):
        copy(sample.covariates[j], model.design[j])
    if not sample.binary:  # the start is least squares; the variance is its unbiased one
        theta[-1] += 0.5 * math.log(n / (n - count - 1.0))
    return not math.isnan(maximise(model, solver, count + 1, theta, FOR_ESTIMATES, -np.inf))


@routine
def _score_and_variance(fitted: Phase, slots: Ints, size: int, model: Mixture, solver: Solver) -> tuple[Floats, Floats]:
    """Of the haplotypes with a slot below `size`, allowing for the covariates and for phase (Louis 1982)."""
    pattern, pairs, nuisance = fitted.patterns.of_person, fitted.pairs, len(model.design)
    residual, variance = model.scratch[RESIDUAL], model.scratch[VARIANCE]
    sums = np.zeros((len(fitted.patterns.people), 2 + nuisance))  # of u, u², then v x; the last x is 1
    for i in range(len(pattern)):
        sums[np.uint64(pattern[i]), 0] += residual[i]
        sums[np.uint64(pattern[i]), 1] += residual[i] * residual[i]
    for j in range(nuisance):
        for i in range(len(pattern)):
            sums[np.uint64(pattern[i]), 2 + j] += variance[i] * model.design[j, i]

    score, matrix, cross = np.zeros(size + 1), np.zeros((size + 1, size + 1)), np.zeros((size + 1, nuisance))
    expected = np.zeros(size + 1)
    for g in range(len(sums)):
        for j in range(pairs.start[g], pairs.start[g + 1]):
            a, b, chance = slots[pairs.first[j]], slots[pairs.second[j]], fitted.posterior[j]
            weight = chance * (sums[g, -1] - sums[g, 1])
            for x, y in ((a, b), (b, a)):
                expected[x] += chance
                matrix[x, x] += weight
                matrix[x, y] += weight
        for a in range(size):
            if expected[a]:
                score[a] += sums[g, 0] * expected[a]
                for j in range(nuisance):
                    cross[a, j] += sums[g, 2 + j] * expected[a]
                for b in range(size):
                    matrix[a, b] += sums[g, 1] * expected[a] * expected[b]
        for a in range(size):
            expected[a] = 0.0
    for a in range(size):
        forward_solve(solver.factor, cross[a], nuisance)
        for b in range(a + 1):
            for j in range(nuisance):
                matrix[a, b] -= cross[a, j] * cross[b, j]
            matrix[b, a] = matrix[a, b]
    return score, matrix


@leaf
def _global_test(score: Floats, matrix: Floats, size: int) -> tuple[float, int]:
    """U'V⁻U and the rank of V."""
    diagonalise(matrix, score, size)
    largest, statistic, rank = 1e-4, 0.0, 0  # the floor keeps rounding from passing for a rank of 1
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
    sample, model = people.empty_people(count, n, binary), empty_mixture(binary, False, count + 1, n, np.full(1, n))
    size = len(model.score)
    solver, theta, status, used = empty_solver(size), np.empty(size), np.zeros(len(trait), np.int64), 0
    constrain(solver, np.eye(size), np.ones(size, np.bool_))
    for i in range(n):
        model.design[count, i] = 1.0
    for r in range(len(trait)):
        failure = people.load_people(sample, trait[r], covariates[r])
        if failure == people.FINE and not _fit_null(model, solver, sample, theta):
            failure = people.NOT_CONVERGED
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        fitted, lowest, kept = phase(alleles[r], coding), min_count / (2 * n) - ABSENT, 0
        slots = np.full(len(fitted.frequencies), -1)  # rare haplotypes share the last slot, which is not used
        for h in range(len(slots)):
            if lowest <= fitted.frequencies[h] < 1.0 - ABSENT:
                slots[h], kept = kept, kept + 1
        status[r] = _NOT_PHASED if math.isnan(fitted.loglik) else _NO_COMMON_HAPLOTYPES
        if kept == 0:
            continue
        score, matrix = _score_and_variance(fitted, slots, kept, model, solver)
        for h in range(len(slots)):
            if slots[h] >= 0 and matrix[slots[h], slots[h]] > 1e-9:
                z = score[slots[h]] / math.sqrt(matrix[slots[h], slots[h]])
                where[used, 0], where[used, 1] = r, fitted.pairs.haplotypes[h]
                scores[used, 0], scores[used, 1] = z, chi_square_tail(z * z, 1)
                used += 1
        statistic, rank = _global_test(score, matrix, kept)
        if rank:
            status[r] = _REGULAR
            overall[0, r], overall[1, r], overall[2, r] = statistic, rank, chi_square_tail(statistic, rank)
    return status, used
