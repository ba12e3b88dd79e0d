"""The joint likelihood of genotypes and trait (Lake et al., Hum Hered 55:56), with its score and information.

The parameters are the coefficients (intercept, standardised covariates, haplotype terms), then the logarithm of the
residual standard deviation, then the logarithms of the haplotype frequencies. The frequencies enter as Poisson means,
which gives the same information on the rest as the multinomial and needs no constraint.

A pass takes one pattern at a time. It sums over the pattern's people for each pair, and only those sums go to the
pair's two terms, so its cost hardly grows with the number of terms. The observed information is that with known phase,
less the variance of each person's score over their pairs (Louis 1982).
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.pairs import Pairs
from haplopower.methods.haplotype_glm.blocks import DESIGN, PEOPLE, RESPONSE, Blocks
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.exponentials import exp, log
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.rooms import vector_rows
from haplopower.numerics.vectors import Vectors, as_vectors, repeated, size_of, smaller, summed

U = np.uint64  # unsigned indices spare the test for a negative one on each access
# The information that a pass gives. These are NumPy's integers, since Numba compiles anew for each plain constant.
NO_INFORMATION, AS_IF_PHASED, OBSERVED = np.arange(3)
NOWHERE = -1


class Model(NamedTuple):
    blocks: Blocks
    binary: bool
    pairs: Pairs
    term: Ints  # each haplotype's place among the parameters, or NOWHERE if it counts as the baseline
    place: Ints  # the same for its frequency, or NOWHERE if that is held fixed


class Sums(NamedTuple):
    score: Floats  # of the coefficients
    information: Floats  # its lower triangle
    copies: Floats  # expected, of each haplotype
    squares: Floats  # [1]: the expected sum of squared residuals of a continuous trait


class _Pass(NamedTuple):
    """A slope is the derivative of a person's log-likelihood, given a pair, by their predictor."""

    data: Vectors  # as `Blocks.rows`
    by_block: Vectors
    by_pair: Vectors  # [row, pair and block], of the pattern at hand
    variance: float


# Rows of `_Pass.by_block`.
_PREDICTOR = 0  # without the haplotypes' terms
_CHANCE = 1  # of genotype and trait; for a continuous trait, over the density at the nearest pair's mean
_NEAREST = 2  # the least squared residual
_MEAN_SLOPE = 3
_CURVATURE = 4  # the information on the predictor, of all the unit's people
_SCRATCH = 5
_MEAN_EXCESS = 6  # of the squared residual over the variance, as a share of it
# Rows of `_Pass.by_pair`.
_POSTERIOR = 0
_SLOPE = 1
_MEAN_SCORES = 2  # [parameter and block], of the parameters that the pattern bears on


class _Run(NamedTuple):
    """One pattern: its pairs are `first` to `last`, and its blocks are `length` from `begin`."""

    first: np.uint64
    last: np.uint64
    begin: np.uint64
    length: np.uint64


@routine
def empty_sums(size: int, haplotypes: int) -> Sums:
    return Sums(np.zeros(size), np.zeros((size, size)), np.zeros(haplotypes), np.zeros(1))


@inline
def _add(matrix: Floats, a: int, b: int, value: float) -> None:
    if a != NOWHERE and b != NOWHERE:
        matrix[U(max(a, b)), U(min(a, b))] += value


@inline
def _add_square(matrix: Floats, a: int, b: int, weight: float) -> None:
    """Add weight v v', where v has a 1 at a and another at b, which may be the same."""
    _add(matrix, a, a, weight)
    _add(matrix, b, b, weight)
    _add(matrix, a, b, 2.0 * weight if a == b else weight)


@inline
def _add_by_design(work: _Pass, run: _Run, matrix: Floats, a: int, b: int) -> None:
    """Add _SCRATCH's sum with each row of the design, to that row's entries with the parameters a and b."""
    for k in range(len(work.data) - DESIGN):
        product = repeated(0.0)
        for i in range(run.begin, run.begin + run.length):
            product += work.by_block[_SCRATCH, i] * work.data[U(DESIGN + k), i]
        _add(matrix, a, k, summed(product))
        _add(matrix, b, k, summed(product))


@inline
def _weigh(model: Model, work: _Pass, run: _Run, effects: Floats, frequencies: Floats) -> None:
    """Fill in each pair's slope and its joint chance with the trait, and their total."""
    pairs, rows, own = model.pairs, work.by_block, work.by_pair
    blocks, precision = range(run.begin, run.begin + run.length), 1.0 / work.variance
    if not model.binary:  # the nearest is taken out of the normal density, so that an outlier cannot underflow
        for j in range(run.first, run.last):
            effect = effects[U(pairs.first[j])] + effects[U(pairs.second[j])]
            for i in blocks:
                residual = work.data[RESPONSE, i] - rows[_PREDICTOR, i] - effect
                rows[_NEAREST, i] = smaller(residual * residual, rows[_NEAREST, i])
    slot = U(0)
    for j in range(run.first, run.last):
        a, b = U(pairs.first[j]), U(pairs.second[j])
        effect, prior = effects[a] + effects[b], frequencies[a] * frequencies[b] * (1.0 if a == b else 2.0)
        for i in blocks:
            response, predictor = work.data[RESPONSE, i], rows[_PREDICTOR, i] + effect
            if model.binary:
                odds = exp(0.0 - response * predictor)  # against the person's own status
                density = 1.0 / (1.0 + odds)
                own[_SLOPE, slot] = response * odds * density
            else:
                residual = response - predictor
                density = exp(0.5 * precision * (rows[_NEAREST, i] - residual * residual))
                own[_SLOPE, slot] = precision * residual
            own[_POSTERIOR, slot] = prior * density
            rows[_CHANCE, i] += prior * density
            slot += U(1)


@inline
def _add_scores(model: Model, work: _Pass, run: _Run, sums: Sums) -> None:
    """Turn the joint chances into posteriors, and add what each pair's people give its haplotypes."""
    rows, own, slot, squares = work.by_block, work.by_pair, U(0), repeated(0.0)
    for j in range(run.first, run.last):
        copies, score = repeated(0.0), repeated(0.0)
        for i in range(run.begin, run.begin + run.length):
            posterior, slope = own[_POSTERIOR, slot] / rows[_CHANCE, i], own[_SLOPE, slot]
            own[_POSTERIOR, slot] = posterior
            rows[_MEAN_SLOPE, i] += posterior * slope
            people = work.data[PEOPLE, i] * posterior
            copies, score, squares = copies + people, score + people * slope, squares + people * slope * slope
            slot += U(1)
        for h in (U(model.pairs.first[j]), U(model.pairs.second[j])):
            sums.copies[h] += summed(copies)
            if model.term[h] != NOWHERE:
                sums.score[U(model.term[h])] += summed(score)
    sums.squares[0] += summed(squares) * work.variance**2


@inline
def _add_curvatures(model: Model, work: _Pass, run: _Run, matrix: Floats, in_doubt: bool) -> None:
    """The information on the terms, alone and with the design; `in_doubt`, it still lacks `_add_mean_scores`."""
    rows, own, slot, lost = work.by_block, work.by_pair, U(0), 1.0 if in_doubt else 0.0
    for j in range(run.first, run.last):
        alone = repeated(0.0)
        for i in range(run.begin, run.begin + run.length):
            people, slope = work.data[PEOPLE, i] * own[_POSTERIOR, slot], own[_SLOPE, slot]
            curvature = size_of(slope) * (1.0 - size_of(slope)) if model.binary else repeated(1.0 / work.variance)
            rows[_SCRATCH, i] = people * (curvature - lost * slope * (slope - rows[_MEAN_SLOPE, i]))
            rows[_CURVATURE, i] += rows[_SCRATCH, i]
            alone += people * (curvature - lost * slope * slope)
            slot += U(1)
        a, b = model.term[U(model.pairs.first[j])], model.term[U(model.pairs.second[j])]
        _add_square(matrix, a, b, summed(alone))
        _add_by_design(work, run, matrix, a, b)


@leaf
def _add_mean_scores(model: Model, work: _Pass, run: _Run, matrix: Floats, listed: Ints, position: Ints) -> None:
    """Add the products of each person's expected scores, for the terms and frequencies.

    The last two are scratch, for the pattern's parameters and each one's place among them, which is left as NOWHERE.
    """
    own, used = work.by_pair, 0
    for j in range(run.first, run.last):
        slot = (j - run.first) * run.length
        for h in (U(model.pairs.first[j]), U(model.pairs.second[j])):
            for parameter in (model.term[h], model.place[h]):
                if parameter == NOWHERE:
                    continue
                if position[parameter] == NOWHERE:
                    for i in range(run.length):
                        own[_MEAN_SCORES, U(used) * run.length + i] = repeated(0.0)
                    listed[used], position[parameter] = parameter, used
                    used += 1
                row = U(position[parameter]) * run.length
                for i in range(run.length):
                    score = own[_SLOPE, slot + i] if parameter == model.term[h] else repeated(1.0)
                    own[_MEAN_SCORES, row + i] += own[_POSTERIOR, slot + i] * score
    for a in range(used):
        position[listed[a]] = NOWHERE
        for b in range(a + 1):
            one, other, product = U(a) * run.length, U(b) * run.length, repeated(0.0)
            for i in range(run.length):
                product += work.data[PEOPLE, run.begin + i] * own[_MEAN_SCORES, one + i] * own[_MEAN_SCORES, other + i]
            _add(matrix, listed[a], listed[b], summed(product))


@leaf
def _add_frequencies(model: Model, work: _Pass, run: _Run, matrix: Floats) -> None:
    """What doubt takes from the information on the frequencies, but for `_add_mean_scores`."""
    rows, own, slot = work.by_block, work.by_pair, U(0)
    for j in range(run.first, run.last):
        copies, score = repeated(0.0), repeated(0.0)
        for i in range(run.begin, run.begin + run.length):
            people, slope = work.data[PEOPLE, i] * own[_POSTERIOR, slot], own[_SLOPE, slot]
            copies, score = copies + people, score + people * slope
            rows[_SCRATCH, i] = people * (rows[_MEAN_SLOPE, i] - slope)
            slot += U(1)
        a, b = model.pairs.first[j], model.pairs.second[j]
        _add_square(matrix, model.place[a], model.place[b], -summed(copies))
        _add_by_design(work, run, matrix, model.place[a], model.place[b])
        for h in (a, b):
            _add(matrix, model.place[a], model.term[h], -summed(score))
            _add(matrix, model.place[b], model.term[h], -summed(score))


@leaf
def _add_deviation(model: Model, work: _Pass, run: _Run, matrix: Floats, place: int) -> None:
    """The observed information between the log deviation, which is at `place`, and every parameter."""
    rows, own, blocks, slot = work.by_block, work.by_pair, range(run.begin, run.begin + run.length), U(0)
    for _ in range(run.first, run.last):
        for i in blocks:
            slope = own[_SLOPE, slot]
            rows[_MEAN_EXCESS, i] += own[_POSTERIOR, slot] * (work.variance * slope * slope - 1.0)
            slot += U(1)
    slot = U(0)
    for j in range(run.first, run.last):
        alone, with_term, with_frequency = repeated(0.0), repeated(0.0), repeated(0.0)
        for i in blocks:
            people, slope = work.data[PEOPLE, i] * own[_POSTERIOR, slot], own[_SLOPE, slot]
            excess = work.variance * slope * slope - 1.0
            centred = excess - rows[_MEAN_EXCESS, i]
            rows[_SCRATCH, i] = people * slope * (2.0 - centred)
            alone += people * (2.0 * (excess + 1.0) - excess * centred)
            with_term, with_frequency = with_term + rows[_SCRATCH, i], with_frequency - people * centred
            slot += U(1)
        matrix[place, place] += summed(alone)
        _add_by_design(work, run, matrix, place, int(np.int64(NOWHERE)))
        for h in (model.pairs.first[j], model.pairs.second[j]):
            _add(matrix, place, model.term[h], summed(with_term))
            _add(matrix, place, model.place[h], summed(with_frequency))


@leaf
def _sum_over_blocks(model: Model, work: _Pass, sums: Sums, informed: bool) -> float:
    """Add what concerns no haplotype, and return the log-likelihood."""
    data, rows, loglik = work.data, work.by_block, repeated(0.0)
    for i in range(data.shape[1]):
        own = log(rows[_CHANCE, i])
        if not model.binary:
            own -= 0.5 / work.variance * rows[_NEAREST, i]
        loglik += data[PEOPLE, i] * own
    for a in range(len(data) - DESIGN):
        score = repeated(0.0)
        for i in range(data.shape[1]):
            score += data[PEOPLE, i] * rows[_MEAN_SLOPE, i] * data[DESIGN + a, i]
        sums.score[a] += summed(score)
        if informed:
            for b in range(a + 1):
                product = repeated(0.0)
                for i in range(data.shape[1]):
                    product += rows[_CURVATURE, i] * data[DESIGN + a, i] * data[DESIGN + b, i]
                sums.information[a, b] += summed(product)
    if model.binary:
        return summed(loglik)
    return summed(loglik) - 0.5 * model.blocks.people * math.log(2 * math.pi * work.variance)


@leaf
def _room_by_pair(model: Model, size: int) -> int:
    """The vectors in a row of `_Pass.by_pair`, for so many parameters."""
    starts, room = model.blocks.starts, 0
    for g in range(len(starts) - 1):
        pairs = model.pairs.start[g + 1] - model.pairs.start[g]
        parameters = min(size, 4 * pairs)  # two terms and two frequencies
        room = max(room, max(pairs, parameters) * (starts[g + 1] - starts[g]))
    return room


@leaf
def _start_pass(work: _Pass, beta: Floats) -> None:
    data, rows = work.data, work.by_block
    for i in range(data.shape[1]):
        predictor = repeated(0.0)
        for k in range(len(data) - DESIGN):
            predictor += beta[k] * data[DESIGN + k, i]
        rows[_PREDICTOR, i], rows[_NEAREST, i] = predictor, repeated(np.inf)
        rows[_CHANCE, i] = rows[_MEAN_SLOPE, i] = rows[_CURVATURE, i] = rows[_MEAN_EXCESS, i] = repeated(0.0)


@leaf
def _add_patterns(
    model: Model, work: _Pass, effects: Floats, frequencies: Floats, sums: Sums, wanted: int, spread: int, lists: Ints
) -> None:
    starts, matrix = model.blocks.starts, sums.information
    for g in range(len(starts) - 1):
        run = _Run(U(model.pairs.start[g]), U(model.pairs.start[g + 1]), U(starts[g]), U(starts[g + 1] - starts[g]))
        _weigh(model, work, run, effects, frequencies)
        _add_scores(model, work, run, sums)
        if wanted == NO_INFORMATION:
            continue
        in_doubt = bool(wanted == OBSERVED and run.last > run.first + U(1))
        _add_curvatures(model, work, run, matrix, in_doubt)
        if in_doubt:
            _add_mean_scores(model, work, run, matrix, lists[0], lists[1])
        if len(matrix) > spread and in_doubt:
            _add_frequencies(model, work, run, matrix)
        if len(matrix) > spread and not model.binary:
            _add_deviation(model, work, run, matrix, spread)


@routine
def evaluate(model: Model, beta: Floats, variance: float, frequencies: Floats, sums: Sums, wanted: np.int64) -> float:
    """Add to `sums`, which come as zeros, with the `wanted` information, and return the log-likelihood.

    If `sums` has room for more than the coefficients, the information must be OBSERVED, and is on all the parameters.
    """
    size, effects = len(sums.score), np.zeros(len(frequencies))
    for h in range(len(effects)):
        if model.term[h] != NOWHERE:
            effects[h] = beta[model.term[h]]
    by_block = vector_rows(np.int64(_MEAN_EXCESS + 1), model.blocks.starts[-1])
    by_pair = vector_rows(np.int64(_MEAN_SCORES + 1), _room_by_pair(model, size))
    work = _Pass(as_vectors(model.blocks.rows), as_vectors(by_block), as_vectors(by_pair), variance)
    _start_pass(work, beta)
    _add_patterns(model, work, effects, frequencies, sums, int(wanted), len(beta), np.full((2, size), NOWHERE))
    for h in range(len(effects)):
        _add(sums.information, model.place[h], model.place[h], sums.copies[h])
    return _sum_over_blocks(model, work, sums, wanted != NO_INFORMATION)
