"""The joint likelihood of genotypes and trait (Lake et al., Hum Hered 55:56), with its score and information.

The parameters are the coefficients (intercept, standardised covariates, haplotype terms), then the logarithm of the
residual standard deviation, then the logarithms of the haplotype frequencies. The frequencies enter as Poisson means,
which gives the same information on the rest as the multinomial and needs no constraint.

The mixture of methods/shared holds the frequencies fixed, and has a dense row for each person and pair. A pass over it
is quicker with a dozen terms, but takes 3 times as long with 36, and 20 times for 20,000 people without covariates.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.pairs import Pairs
from haplopower.methods.shared.three_class import Units
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, routine

_UNLIKELY = 1e-12  # a pair with less of a person's posterior adds nothing to the sums
_MOST_LOG_ODDS = 300.0  # so that the odds stay finite


class Model(NamedTuple):
    units: Units
    binary: bool
    pairs: Pairs
    term: Ints  # each haplotype's place among the parameters, or -1 if it counts as the baseline
    place: Ints  # the same for its frequency, or -1 if that is held fixed


class Sums(NamedTuple):
    score: Floats
    complete: Floats  # lower triangle: the information if phase were known
    lost: Floats  # lower triangle: what uncertain phase takes away from that (Louis 1982)
    copies: Floats  # expected, of each haplotype
    squares: Floats  # [1]: the expected sum of squared residuals


@routine
def empty_sums(size: int, haplotypes: int) -> Sums:
    return Sums(np.zeros(size), np.zeros((size, size)), np.zeros((size, size)), np.zeros(haplotypes), np.zeros(1))


@inline
def _add_outer(matrix: Floats, weight: float, where: Ints, values: Floats, count: int) -> None:
    """Add weight v v' to the lower triangle, for a sparse v whose places may repeat."""
    for a in range(count):
        row, scaled = np.uint64(where[a]), weight * values[a]
        matrix[row, row] += scaled * values[a]
        for b in range(a):
            column = np.uint64(where[b])
            matrix[max(row, column), min(row, column)] += (2.0 if row == column else 1.0) * scaled * values[b]


@inline
def _weigh_pairs(
    model: Model, g: int, i: int, beta: Floats, variance: float, frequencies: Floats, weight: Floats, residual: Floats
) -> float:
    """Fill in the posterior and the residual of each pair of unit i, of pattern g, and return their log-likelihood."""
    pairs, y, shared = model.pairs, model.units.sign[i], beta[0]
    begin, end = np.uint64(pairs.start[g]), np.uint64(pairs.start[g + 1])
    for k in range(len(model.units.covariates)):
        shared += beta[1 + k] * model.units.covariates[k, i]
    nearest, total = np.inf, 0.0
    for j in range(begin, end):
        a, b = model.term[pairs.first[j]], model.term[pairs.second[j]]
        eta = shared + (beta[a] if a >= 0 else 0.0) + (beta[b] if b >= 0 else 0.0)
        residual[j] = eta if model.binary else y - eta
        nearest = min(nearest, residual[j] ** 2)  # taken out of the normal density, so that an outlier cannot underflow
    for j in range(begin, end):
        if model.binary:
            odds = math.exp(min(_MOST_LOG_ODDS, -y * residual[j]))  # against the person's own status
            density = 1.0 / (1.0 + odds)
            residual[j] = y * odds * density
        else:
            density = math.exp(0.5 * (nearest - residual[j] ** 2) / variance)
        a, b = pairs.first[j], pairs.second[j]
        weight[j] = density * frequencies[a] * frequencies[b] * (1.0 if a == b else 2.0)
        total += weight[j]
    for j in range(begin, end):
        weight[j] /= total
    return math.log(total) - (0.0 if model.binary else 0.5 * (nearest / variance + math.log(2 * math.pi * variance)))


@routine
def evaluate(model: Model, beta: Floats, variance: float, frequencies: Floats, sums: Sums, informed: np.bool_) -> float:
    """Add to `sums`, which come as zeros, and return the log-likelihood. Unless `informed`, skip the information.

    If `sums` has room for the coefficients only, the other parameters are left out of score and information.
    `informed` is NumPy's type, since for a plain constant Numba would compile this again.
    """
    pairs, units, size, spread = model.pairs, model.units, len(sums.score), len(beta)
    fixed = 1 + len(units.covariates)
    weight, residual = np.empty(len(pairs.first)), np.empty(len(pairs.first))
    where, values, own = np.empty(fixed + 5, np.int64), np.empty(fixed + 5), np.zeros(size)
    loglik, g = 0.0, 0
    for i in range(len(units.sign)):
        if i == units.starts[g + 1]:
            g += 1
        loglik += units.people[i] * _weigh_pairs(model, g, i, beta, variance, frequencies, weight, residual)
        for j in range(pairs.start[g], pairs.start[g + 1]):
            w, r, count = units.people[i] * weight[j], residual[j], fixed
            if w < _UNLIKELY:
                continue
            for k in range(fixed):
                where[k], values[k] = k, units.covariates[k - 1, i] if k else 1.0
            for h in (np.uint64(pairs.first[j]), np.uint64(pairs.second[j])):
                sums.copies[h] += w
                where[count], values[count] = model.term[h], 1.0
                count += model.term[h] >= 0  # a branch here would be hot, and could not be predicted
            sums.squares[0] += w * r * r
            for k in range(count):
                sums.score[np.uint64(where[k])] += w * r / variance * values[k]
            if not informed:
                continue
            curvature = abs(r) * (1.0 - abs(r)) if model.binary else 1.0 / variance
            _add_outer(sums.complete, w * curvature, where, values, count)
            for k in range(count):  # from here on, the pair's score
                values[k] *= r / variance
            if size > spread and not model.binary:
                for k in range(count):
                    sums.complete[spread, where[k]] += 2.0 * w * values[k]
                sums.complete[spread, spread] += 2.0 * w * r * r / variance
                where[count], values[count] = spread, r * r / variance - 1.0
                count += 1
            for h in (pairs.first[j], pairs.second[j]):
                if size > spread and model.place[h] >= 0:
                    sums.complete[model.place[h], model.place[h]] += w
                    where[count], values[count] = model.place[h], 1.0
                    count += 1
            if pairs.start[g + 1] - pairs.start[g] > 1:
                _add_outer(sums.lost, w, where, values, count)
                for k in range(count):
                    own[where[k]] += w * values[k]
        if informed:
            for a in range(size - 1, -1, -1):
                if own[a]:
                    for b in range(a + 1):
                        sums.lost[a, b] -= own[a] * own[b] / units.people[i]
                    own[a] = 0.0
    return loglik
