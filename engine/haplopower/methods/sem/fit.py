"""The third stage: diagonally weighted least squares, with sandwich errors.

Thresholds, slopes and the trait's variance are free, so only the pairs constrain the fit. It is made with each gene's
variance at 1, where no SNP is special; `scales` turns it into the usual forms. The trait is one more factor, on which
it loads 1, so that every pair's implied value is loading × loading × the covariance of their factors.
"""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import gene_starts
from haplopower.genetics.data import Layout
from haplopower.methods.genes import DATA_FAILURES, NO_VARIATION, Sample, complete_cases
from haplopower.methods.sem.margins import VARIANCE
from haplopower.methods.sem.statistics import COMPLETE, NO_MARGIN, USED, Statistics, sample_statistics
from haplopower.methods.shared.people import FINE
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, copy, dot
from haplopower.numerics.rows import add_multiple, add_rows, cross_products, fill

# A fit has the last of these that holds.
STATUSES = ("converged", "snps_set_aside", "covariate_not_estimable", "no_scale", "inadmissible", "test_only")
FAILURES = DATA_FAILURES | {
    "separated": "the covariates give a SNP or a binary trait exactly, or a SNP gives the trait",
    "no_correlation": "a correlation between two variables has no estimate",
    "not_converged": "the fit did not converge, as when a gene's SNPs do not share one factor",
    "not_identified": "the data do not determine every loading",
}
_CONVERGED, _SET_ASIDE, _NOT_ESTIMABLE, _NO_SCALE, _INADMISSIBLE, TEST_ONLY, _FIRST_FAILURE = range(len(STATUSES) + 1)
_SEPARATED, _NO_CORRELATION, _NOT_CONVERGED, _NOT_IDENTIFIED = range(
    _FIRST_FAILURE + len(DATA_FAILURES), _FIRST_FAILURE + len(FAILURES)
)
NO_MODEL = (_NOT_CONVERGED, _NOT_IDENTIFIED)  # these leave the null scores, which need no fit
_LARGEST_LOADING = 20.0  # an admissible one is at most 1
SMALLEST_MARKER = 1e-6  # a first SNP with a smaller loading cannot give its gene a scale
_AXIS_STEPS, _MOST_STEPS = 8, 400
_ROUNDING = 1e-12  # of the misfit
_FIRST_DAMPING, _LAST_DAMPING, _DAMPING_FACTOR = 1e-4, 1e-6, 4.0


class Structure(NamedTuple):
    """The parameters are each variable's loading, and then the covariance of each pair of factors.

    In a vector of estimates they are followed by each gene's composite, each one's null score, and the trait's margin.
    """

    starts: Ints  # of each gene's SNPs, and the end of the last, which is the trait's place
    links: Ints  # [factor, factor]: the place of their covariance; on the diagonal that of the trait's loading, 1
    terms: Ints  # [pair, 3]: the places of the parameters whose product is its implied value

    @property
    def size(self) -> int:
        return int(self.links.max()) + 1

    @property
    def trait_margin(self) -> int:
        return self.size + 2 * (len(self.starts) - 1)


@lru_cache(maxsize=8)
def structure_of(layout: Layout) -> Structure:
    starts, snps, factors = gene_starts(layout), len(layout.loci), len(layout.regions) + 1
    links, (rows, columns) = np.full((factors, factors), snps, np.int64), np.triu_indices(factors, 1)
    links[rows, columns] = links[columns, rows] = snps + 1 + np.arange(len(rows))
    factor = np.searchsorted(starts, np.arange(snps + 1), "right") - 1
    terms = [(a, b, links[factor[a], factor[b]]) for a, b in combinations(range(snps + 1), 2)]
    return Structure(starts, links, np.array(terms, np.int64))


@routine
def _start(structure: Structure, role: Ints, observed: Floats, weights: Floats, estimate: Floats, free: Flags) -> None:
    """Each gene's principal axis, and then least squares for the covariances; neither depends on the SNPs' order."""
    starts, terms, count = structure.starts, structure.terms, len(role)
    matrix, trait = np.zeros((count, count)), count - 1
    for pair in range(len(terms)):
        if terms[pair, 2] == trait:
            matrix[terms[pair, 0], terms[pair, 1]] = matrix[terms[pair, 1], terms[pair, 0]] = observed[pair]
    estimate[trait] = 1.0
    for gene in range(len(starts) - 1):
        first, stop = starts[gene], starts[gene + 1]
        used, hub, strongest = 0, trait, -1.0
        for v in range(first, stop):
            strength = dot(matrix[v], matrix[v])
            matrix[v, v] = min(1.0, math.sqrt(strength))
            if role[v] == USED:
                used += 1
                if strength > strongest:
                    hub, strongest = v, strength
        if used == 1:  # a lone SNP is its gene
            estimate[hub] = 1.0
            continue
        axis, product, length = np.zeros(count), np.empty(stop - first), 1.0
        axis[hub] = 1.0
        for _ in range(_AXIS_STEPS):
            for v in range(first, stop):
                product[v - first] = dot(matrix[v], axis)
            length = math.sqrt(dot(product, product))
            for v in range(first, stop):
                axis[v] = product[v - first] / length
        for v in range(first, stop):
            estimate[v], free[v] = axis[v] * math.sqrt(length), role[v] == USED
    for link in range(count, len(estimate)):
        total = square = 0.0
        for pair in range(len(terms)):
            if terms[pair, 2] == link:
                both = estimate[terms[pair, 0]] * estimate[terms[pair, 1]]
                total += weights[pair] * both * observed[pair]
                square += weights[pair] * both * both
        estimate[link], free[link] = total / square, True


@leaf
def _misfit(terms: Ints, observed: Floats, weights: Floats, estimate: Floats, residuals: Floats) -> float:
    """Set the residuals, and return their weighted sum of squares."""
    total = 0.0
    for pair in range(len(terms)):
        implied = estimate[terms[pair, 0]] * estimate[terms[pair, 1]] * estimate[terms[pair, 2]]
        residuals[pair] = observed[pair] - implied
        total += weights[pair] * residuals[pair] ** 2
    return total


@leaf
def _slope(estimate: Floats, places: Ints, j: int) -> float:
    """Of a pair's implied value in the jth of its three parameters: the product of the other two."""
    return estimate[places[j - 1]] * estimate[places[j - 2]]


@leaf
def _normal_equations(
    terms: Ints, residuals: Floats, weights: Floats, estimate: Floats, free: Flags, damping: float, out: Floats
) -> None:
    """`out` is Newton's matrix, and then the right-hand side. With `residuals` of 0 it is Gauss and Newton's."""
    size = len(estimate)
    for j in range(size + 1):
        for k in range(size):
            out[j, k] = 1.0 if j == k and not free[k] else 0.0
    for pair in range(len(terms)):
        places, weight, residual = terms[pair], weights[pair], residuals[pair]
        for j in range(3):
            if free[places[j]]:
                slope = _slope(estimate, places, j)
                out[size, places[j]] += weight * residual * slope
                out[places[j], places[j]] += weight * slope * slope * (1.0 + damping)
                for k in range(3):
                    if k != j and free[places[k]]:
                        curvature = slope * _slope(estimate, places, k) - residual * estimate[places[3 - j - k]]
                        out[places[j], places[k]] += weight * curvature


@routine
def _minimise(terms: Ints, observed: Floats, weights: Floats, estimate: Floats, free: Flags, loadings: int) -> bool:
    """Newton's steps, with Marquardt's damping while they do not descend."""
    size, damping = len(estimate), 0.0
    equations, trial, residuals = np.empty((size + 1, size)), np.empty(size), np.empty(len(terms))
    for _ in range(_MOST_STEPS):
        misfit = _misfit(terms, observed, weights, estimate, residuals)
        _normal_equations(terms, residuals, weights, estimate, free, damping, equations)
        definite = cholesky(equations, size)
        gain = cholesky_solve(equations, equations[size], size)
        for j in range(size):
            trial[j] = estimate[j] + equations[size, j]
        reached = _misfit(terms, observed, weights, trial, residuals)
        if not (definite and reached <= misfit + _ROUNDING * (1.0 + misfit)):
            damping = max(_DAMPING_FACTOR * damping, _FIRST_DAMPING)
            continue
        for j in range(size):
            estimate[j] = trial[j]
            if j < loadings and abs(trial[j]) > _LARGEST_LOADING:
                return False
        if gain < _ROUNDING and damping == 0.0:
            return True
        damping = damping / _DAMPING_FACTOR if damping > _LAST_DAMPING else 0.0
    return False


@routine
def _admissible(structure: Structure, estimate: Floats, variance: float) -> bool:
    """No SNP has a negative residual variance, and the genes and the trait have a positive definite covariance."""
    factors = len(structure.links)
    covariance = np.empty((factors, factors))
    for g in range(factors):
        for h in range(factors):
            covariance[g, h] = variance if g == h == factors - 1 else estimate[structure.links[g, h]]
    for v in range(structure.starts[-1]):
        if abs(estimate[v]) > 1.0:
            return False
    return cholesky(covariance, factors)


@leaf
def _first_used(structure: Structure, role: Ints, gene: int) -> int:
    """The gene's first SNP that is not set aside, or -1."""
    for v in range(structure.starts[gene], structure.starts[gene + 1]):
        if role[v] == USED:
            return v
    return -1


@routine
def _fit_model(
    structure: Structure, statistics: Statistics, estimate: Floats, influence: Floats, shares: Floats, people: Floats
) -> int:
    """Return the status. Fill `estimate`, `influence`, `shares` and `people`, which are zeros at first.

    A gene's composite is the sum of its SNPs' covariances with the trait, each times its share. The shares follow the
    starting loadings, which the trait has no part in, so that they cannot bend towards its noise. Its null score is the
    like sum of the scores for correlations of 0, whose variance does not shrink as the estimates stray from 0.
    `people` has each one's side of that score, for each gene.
    """
    terms, role, genes = structure.terms, statistics.role, len(structure.starts) - 1
    if statistics.outcome == NO_MARGIN:
        return _SEPARATED
    for gene in range(genes):
        if _first_used(structure, role, gene) < 0:
            return _FIRST_FAILURE + NO_VARIATION
    if statistics.outcome != COMPLETE:
        return _NO_CORRELATION

    margins = len(statistics.values) - len(terms)
    width = margins // len(role)
    trait_margin = len(estimate) - width
    size, observed, weights = trait_margin - 2 * genes, statistics.values[margins:], np.zeros(len(terms))
    for pair in range(len(terms)):
        variance = dot(statistics.influence[margins + pair], statistics.influence[margins + pair])
        weights[pair] = 1.0 / variance if variance > 0.0 else 0.0
    own, free = estimate[:size], np.zeros(size, np.bool_)
    _start(structure, role, observed, weights, own, free)
    for gene in range(genes):
        composite, null_score = size + gene, size + genes + gene
        scores = influence[null_score]
        for pair in range(len(terms)):
            if terms[pair, 2] == structure.links[gene, -1]:
                snp = terms[pair, 0]
                shares[snp] = weights[pair] * own[snp]
                estimate[composite] += shares[snp] * observed[pair]
                add_multiple(influence[composite], shares[snp], statistics.influence[margins + pair])
                add_multiple(scores, own[snp], statistics.residuals[snp])
        copy(scores, people[gene])
        estimate[null_score] = dot(scores, statistics.residuals[-1])
        for i in range(len(scores)):
            scores[i] *= statistics.residuals[-1, i]
    if not _minimise(terms, observed, weights, own, free, len(role)):
        return _NOT_CONVERGED

    bread, column, moves = np.empty((size + 1, size)), np.empty(size), np.empty((size, len(terms)))
    _normal_equations(terms, np.zeros(len(terms)), weights, own, free, 0.0, bread)
    if not cholesky(bread, size):
        return _NOT_IDENTIFIED
    for pair in range(len(terms)):
        places = terms[pair]
        fill(column, 0.0)
        for j in range(3):
            column[places[j]] = weights[pair] * _slope(own, places, j) if free[places[j]] else 0.0
        cholesky_solve(bread, column, size)
        for j in range(size):
            moves[j, pair] = column[j]
    for j in range(size):
        add_rows(influence[j], 1.0, moves[j], statistics.influence[margins:])
    for j in range(width):
        estimate[trait_margin + j] = statistics.values[margins - width + j]
        copy(statistics.influence[margins - width + j], influence[trait_margin + j])

    if not _admissible(structure, own, 1.0 if statistics.cuts[-1] else estimate[trait_margin + VARIANCE]):
        return _INADMISSIBLE
    for gene in range(genes):
        if abs(own[_first_used(structure, role, gene)]) < SMALLEST_MARKER:
            return _NO_SCALE
    if statistics.unstable[-1]:
        return _NOT_ESTIMABLE
    for v in range(len(role)):
        if role[v] != USED:
            return _SET_ASIDE
    return _CONVERGED


@kernel
def fit_one(
    sample: Sample, binary: bool, structure: Structure, estimate: Floats, influence: Floats
) -> tuple[int, Statistics]:
    statistics, (snps, n) = sample_statistics(sample, binary), sample.codes.shape
    people = np.zeros((len(structure.starts) - 1, n))
    return _fit_model(structure, statistics, estimate, influence, np.zeros(snps), people), statistics


class Results(NamedTuple):
    """The first axis is the data set."""

    status: Ints
    estimate: Floats  # [parameter], as `_fit_model` gives them
    covariance: Floats
    shares: Floats  # [SNP]
    used: Flags  # [SNP]
    unstable: Flags  # whether the trait's slopes are
    composites: Floats  # [gene, person who has all their data]


@kernel
def fit_batch(
    codes: Bytes, trait: Floats, covariates: Floats, binary: bool, structure: Structure, out: Results
) -> None:
    size = out.estimate.shape[1]
    for r in range(len(trait)):
        sample = complete_cases(codes[r], trait[r], covariates[r])
        out.status[r] = _FIRST_FAILURE + sample.failure
        if sample.failure == FINE:
            n = sample.columns.shape[1]
            statistics, influence = sample_statistics(sample, binary), np.zeros((size, n))
            out.status[r] = _fit_model(
                structure, statistics, out.estimate[r], influence, out.shares[r], out.composites[r]
            )
            cross_products(influence, out.covariance[r])
            for j in range(size):
                for k in range(size):
                    out.covariance[r, j, k] *= n / (n - 1.0)
            for v in range(out.used.shape[1]):
                out.used[r, v] = statistics.role[v] == USED
            out.unstable[r] = statistics.unstable[-1]
