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
from haplopower.methods.genes import DATA_FAILURES, NO_VARIATION, USABLE, Sample, complete_cases
from haplopower.methods.sem.statistics import COMPLETE, NO_MARGIN, USED, Statistics, sample_statistics
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, dot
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
    estimate[trait], axis, product = 1.0, np.zeros(count), np.zeros(count)
    for gene in range(len(starts) - 1):
        used, hub, strongest = 0, trait, -1.0
        for v in range(starts[gene], starts[gene + 1]):
            strength = dot(matrix[v], matrix[v])
            matrix[v, v] = min(1.0, math.sqrt(strength))
            used += role[v] == USED
            if role[v] == USED and strength > strongest:
                hub, strongest = v, strength
        for v in range(count):
            axis[v] = 1.0 * (v == hub)
        length = 1.0
        for _ in range(8 if used > 1 else 0):
            for v in range(starts[gene], starts[gene + 1]):
                product[v] = dot(matrix[v], axis)
            own = product[starts[gene] : starts[gene + 1]]
            length = math.sqrt(dot(own, own))
            for v in range(starts[gene], starts[gene + 1]):
                axis[v] = product[v] / length
        for v in range(starts[gene], starts[gene + 1]):
            estimate[v], free[v] = axis[v] * math.sqrt(length), role[v] == USED and used > 1  # a lone SNP is its gene
    for link in range(count, len(estimate)):
        total = square = 0.0
        for pair in range(len(terms)):
            if terms[pair, 2] == link:
                both = estimate[terms[pair, 0]] * estimate[terms[pair, 1]]
                total += weights[pair] * both * observed[pair]
                square += weights[pair] * both * both
        estimate[link], free[link] = total / square, True


@leaf
def _misfit(terms: Ints, observed: Floats, weights: Floats, estimate: Floats) -> float:
    total = 0.0
    for pair in range(len(terms)):
        implied = estimate[terms[pair, 0]] * estimate[terms[pair, 1]] * estimate[terms[pair, 2]]
        total += weights[pair] * (observed[pair] - implied) ** 2
    return total


@leaf
def _normal_equations(
    terms: Ints, observed: Floats, weights: Floats, estimate: Floats, free: Flags, damping: float, out: Floats
) -> None:
    """`out` is the matrix, and then the right-hand side: Newton's, or with a damping of NaN, Gauss and Newton's."""
    size, newton = len(estimate), not math.isnan(damping)
    for j in range(size + 1):
        for k in range(size):
            out[j, k] = 1.0 * (j == k and not free[k])
    for pair in range(len(terms)):
        places = terms[pair]
        residual = weights[pair] * (observed[pair] - estimate[places[0]] * estimate[places[1]] * estimate[places[2]])
        for j in range(3):
            if free[places[j]]:
                slope = estimate[places[j - 1]] * estimate[places[j - 2]]
                out[size, places[j]] += residual * slope
                out[places[j], places[j]] += weights[pair] * slope * slope * (1.0 + damping if newton else 1.0)
                for k in range(3):
                    if k != j and free[places[k]]:
                        out[places[j], places[k]] += (
                            weights[pair] * slope * estimate[places[k - 1]] * estimate[places[k - 2]]
                        )
                        out[places[j], places[k]] -= residual * estimate[places[3 - j - k]] * newton


@routine
def _minimise(terms: Ints, observed: Floats, weights: Floats, estimate: Floats, free: Flags, loadings: int) -> bool:
    """Newton's steps, with Marquardt's damping while they do not descend."""
    size, damping = len(estimate), 0.0
    equations, trial = np.empty((size + 1, size)), np.empty(size)
    misfit = _misfit(terms, observed, weights, estimate)
    for _ in range(400):
        _normal_equations(terms, observed, weights, estimate, free, damping, equations)
        definite = cholesky(equations, size)
        gain = cholesky_solve(equations, equations[size], size)
        for j in range(size):
            trial[j] = estimate[j] + equations[size, j]
        reached = _misfit(terms, observed, weights, trial)
        if not (definite and reached <= misfit + 1e-12 * (1.0 + misfit)):
            damping = max(4.0 * damping, 1e-4)
            continue
        for j in range(size):
            estimate[j] = trial[j]
            if j < loadings and abs(trial[j]) > _LARGEST_LOADING:
                return False
        if gain < 1e-12 and damping == 0.0:
            return True
        misfit, damping = reached, 0.25 * damping if damping > 1e-6 else 0.0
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


@routine
def _fit_model(
    structure: Structure, statistics: Statistics, estimate: Floats, influence: Floats, shares: Floats
) -> int:
    """Return the status. Fill `estimate`, `influence` and `shares`, which are zeros at first.

    A gene's composite is the sum of its SNPs' covariances with the trait, each times its share. The shares follow the
    starting loadings, which the trait has no part in, so that they cannot bend towards its noise. Its null score is the
    like sum of the scores for correlations of 0, whose variance does not shrink as the estimates stray from 0.
    """
    terms, role, starts = structure.terms, statistics.role, structure.starts
    set_aside = 0
    for gene in range(len(starts) - 1 if statistics.outcome != NO_MARGIN else 0):
        unused = 0
        for v in range(starts[gene], starts[gene + 1]):
            unused += role[v] != USED
        if unused == starts[gene + 1] - starts[gene]:
            return _FIRST_FAILURE + NO_VARIATION
        set_aside += unused
    if statistics.outcome != COMPLETE:
        return _SEPARATED if statistics.outcome == NO_MARGIN else _NO_CORRELATION

    margins = len(statistics.values) - len(terms)
    width = margins // len(role)
    size, observed, weights = (
        len(estimate) - width - 2 * (len(starts) - 1),
        statistics.values[margins:],
        np.zeros(len(terms)),
    )
    for pair in range(len(terms)):
        variance = dot(statistics.influence[margins + pair], statistics.influence[margins + pair])
        weights[pair] = 1.0 / variance if variance > 0.0 else 0.0
    own, free = estimate[:size], np.zeros(size, np.bool_)
    _start(structure, role, observed, weights, own, free)
    genes = len(starts) - 1
    for gene in range(genes):
        for pair in range(len(terms)):
            if terms[pair, 2] == structure.links[gene, -1]:
                share = shares[terms[pair, 0]] = weights[pair] * own[terms[pair, 0]]
                estimate[size + gene] += share * observed[pair]
                add_multiple(influence[size + gene], share, statistics.influence[margins + pair])
                add_multiple(influence[size + genes + gene], own[terms[pair, 0]], statistics.residuals[terms[pair, 0]])
        scores = influence[size + genes + gene]
        estimate[size + genes + gene] = dot(scores, statistics.residuals[-1])
        for i in range(len(scores)):
            scores[i] *= statistics.residuals[-1, i]
    if not _minimise(terms, observed, weights, own, free, len(role)):
        return _NOT_CONVERGED

    bread, column, moves = np.empty((size + 1, size)), np.empty(size), np.empty((size, len(terms)))
    _normal_equations(terms, observed, weights, own, free, math.nan, bread)
    if not cholesky(bread, size):
        return _NOT_IDENTIFIED
    for pair in range(len(terms)):
        places = terms[pair]
        fill(column, 0.0)
        for j in range(3):
            column[places[j]] = free[places[j]] * weights[pair] * own[places[j - 1]] * own[places[j - 2]]
        cholesky_solve(bread, column, size)
        for j in range(size):
            moves[j, pair] = column[j]
    for j in range(size):
        add_rows(influence[j], 1.0, moves[j], statistics.influence[margins:])
    for j in range(width):
        estimate[j - width] = statistics.values[margins - width + j]
        add_multiple(influence[j - width], 1.0, statistics.influence[margins - width + j])

    if not _admissible(structure, own, 1.0 if statistics.cuts[-1] else estimate[1 - width]):
        return _INADMISSIBLE
    for gene in range(len(starts) - 1):
        marker = starts[gene]
        while role[marker] != USED:
            marker += 1
        if abs(own[marker]) < SMALLEST_MARKER:
            return _NO_SCALE
    return _NOT_ESTIMABLE if statistics.unstable[-1] else _SET_ASIDE if set_aside else _CONVERGED


@kernel
def fit_one(
    sample: Sample, binary: bool, structure: Structure, estimate: Floats, influence: Floats
) -> tuple[int, Statistics]:
    statistics = sample_statistics(sample, binary)
    return _fit_model(structure, statistics, estimate, influence, np.zeros(len(sample.codes))), statistics


class Results(NamedTuple):
    """The first axis is the data set."""

    status: Ints
    estimate: Floats  # [parameter], as `_fit_model` gives them
    covariance: Floats
    shares: Floats  # [SNP]
    used: Flags  # [SNP]
    unstable: Flags  # whether the trait's slopes are


@kernel
def fit_batch(
    codes: Bytes, trait: Floats, covariates: Floats, binary: bool, structure: Structure, out: Results
) -> None:
    size = out.estimate.shape[1]
    for r in range(len(trait)):
        sample = complete_cases(codes[r], trait[r], covariates[r])
        out.status[r] = _FIRST_FAILURE + sample.failure
        if sample.failure == USABLE:
            n = sample.columns.shape[1]
            statistics, influence = sample_statistics(sample, binary), np.zeros((size, n))
            out.status[r] = _fit_model(structure, statistics, out.estimate[r], influence, out.shares[r])
            cross_products(influence, out.covariance[r])
            for j in range(size):
                for k in range(size):
                    out.covariance[r, j, k] *= n / (n - 1.0)
            for v in range(out.used.shape[1]):
                out.used[r, v] = statistics.role[v] == USED
            out.unstable[r] = statistics.unstable[-1]
