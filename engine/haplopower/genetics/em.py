"""The EM algorithm for haplotype frequencies (Excoffier and Slatkin 1995) on a given list of pairs.

Eight climbs run at once, one in each lane of a vector, for little more than the cost of one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.genetics.pairs import Pairs
from haplopower.numerics.arrays import Floats
from haplopower.numerics.exponentials import log
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.rooms import vector_rows
from haplopower.numerics.rows import total
from haplopower.numerics.vectors import (
    Vector,
    Vectors,
    any_lane,
    as_vectors,
    larger,
    repeated,
    size_of,
    smaller,
    sqrt,
    where,
)

_MOST_CYCLES = 7_000
_WHOLE_STEPS, _PLAIN_STEPS = 2, 6  # the iterations before any pair is dropped, and before any leap
_LEAP_FACTOR = 4.0  # the longest first leap, and by which that limit grows or shrinks
LEAST_KEPT, DYING = 0.05, 0.01  # shares of a frequency: after a leap, and after two iterations
_VANISHED = 1e-100  # a frequency that is set to 0, before products of it become subnormal and slow
_ROUNDING = 1e-14  # in the log-likelihood per chromosome
U = np.uint64  # unsigned indices spare the test for a negative one on each access


class Climbs(NamedTuple):
    """With the pairs, patterns and haplotypes that are still in play. Few arrays, since each costs time to pass."""

    indices: NDArray[np.uint32]
    numbers: Floats
    by_haplotype: Floats  # [row, haplotype and lane]
    by_pattern: Floats  # [row, pattern and lane]


# Rows of `Climbs.indices`.
_FIRST = 0  # this and the next are each pair's haplotypes
_SECOND = 1
_END = 2  # of each pattern's pairs
_ALIVE = 3  # the haplotypes that have a frequency in any lane
# Rows of `Climbs.numbers`.
_SHARE = 0  # a pattern's people, over all the chromosomes
_SETTLED = 1  # what the patterns that are out of doubt add to a haplotype's frequency
# Rows of `Climbs.by_haplotype`.
FREQUENCY = 0
GROWTH = 1  # the factor by which the last iteration multiplied a frequency, but for what is settled
_ONCE = 2
_TWICE = 3
_LEAP = 4
# Rows of `Climbs.by_pattern`.
_CHANCE = 0  # half the pattern's probability
LOGLIK = 1  # one vector, after `assess`


class _Sizes(NamedTuple):
    patterns: int
    haplotypes: int


@routine
def empty_climbs(pairs: Pairs) -> Climbs:
    patterns, haplotypes = len(pairs.start) - 1, len(pairs.haplotypes)
    indices = np.empty((_ALIVE + 1, max(len(pairs.first), haplotypes)), np.uint32)
    numbers = np.empty((_SETTLED + 1, max(patterns, haplotypes)))
    by_haplotype, by_pattern = vector_rows(np.int64(_LEAP + 1), haplotypes), vector_rows(np.int64(2), patterns)
    return Climbs(indices, numbers, by_haplotype, by_pattern)


@leaf
def e_step(pairs: Pairs, people: Floats, frequencies: Floats, posterior: Floats) -> float:
    """Fill in each pair's probability given its pattern, and return the log-likelihood."""
    loglik = 0.0
    for g in range(len(people)):
        chance, own = 0.0, range(U(pairs.start[g]), U(pairs.start[g + 1]))
        for j in own:
            a, b = U(pairs.first[j]), U(pairs.second[j])
            posterior[j] = frequencies[a] * frequencies[b] * (1.0 if a == b else 2.0)
            chance += posterior[j]
        for j in own:
            posterior[j] /= chance
        loglik += people[g] * math.log(chance)
    return loglik


@leaf
def _load(climbs: Climbs, pairs: Pairs, people: Floats) -> _Sizes:
    """Put everything in play, but for the patterns that have one pair."""
    indices, numbers, chromosomes = climbs.indices, climbs.numbers, 2.0 * total(people)
    for h in range(len(pairs.haplotypes)):
        indices[_ALIVE, h], numbers[_SETTLED, h] = h, 0.0
    kept, count = U(0), 0
    for g in range(len(people)):
        begin, end, share = U(pairs.start[g]), U(pairs.start[g + 1]), people[g] / chromosomes
        if end == begin + U(1):
            numbers[_SETTLED, pairs.first[begin]] += share
            numbers[_SETTLED, pairs.second[begin]] += share
            continue
        for j in range(begin, end):
            indices[_FIRST, kept], indices[_SECOND, kept] = pairs.first[j], pairs.second[j]
            kept += U(1)
        indices[_END, count], numbers[_SHARE, count] = kept, share
        count += 1
    return _Sizes(count, len(pairs.haplotypes))


@leaf
def _step(climbs: Climbs, sizes: _Sizes, frequencies: Vectors, updated: Vectors) -> None:
    """One iteration. It leaves each pattern's chance, and each haplotype's growth."""
    first, second, end = climbs.indices[_FIRST], climbs.indices[_SECOND], climbs.indices[_END]
    alive, share, settled = climbs.indices[_ALIVE], climbs.numbers[_SHARE], climbs.numbers[_SETTLED]
    growth, chances = as_vectors(climbs.by_haplotype)[GROWTH], as_vectors(climbs.by_pattern)[_CHANCE]
    for k in range(sizes.haplotypes):
        growth[alive[k]] = repeated(0.0)
    j = U(0)
    for g in range(sizes.patterns):
        chance = repeated(0.0)
        while j < end[g]:
            a, b = first[j], second[j]
            chance += frequencies[a] * frequencies[b] * (0.5 if a == b else 1.0)
            j += U(1)
        chances[g] = chance
    j = U(0)
    for g in range(sizes.patterns):  # a loop of its own, so that no division waits for its sum
        scale = share[g] / chances[g]
        while j < end[g]:
            a, b = first[j], second[j]
            growth[a] += scale * frequencies[b]
            if a != b:
                growth[b] += scale * frequencies[a]
            j += U(1)
    for k in range(sizes.haplotypes):
        h = alive[k]
        frequency = frequencies[h] * growth[h] + settled[h]
        updated[h] = where(frequency > _VANISHED, frequency, 0.0)


@leaf
def _loglik(climbs: Climbs, sizes: _Sizes, frequencies: Vectors) -> Vector:
    """Where the last step began: per chromosome, and up to a constant. The frequencies need not sum to 1."""
    chances, loglik = as_vectors(climbs.by_pattern)[_CHANCE], repeated(0.0)
    for g in range(sizes.patterns):
        loglik += climbs.numbers[_SHARE, g] * log(chances[g])
    for k in range(sizes.haplotypes):
        h = climbs.indices[_ALIVE, k]
        loglik -= frequencies[h]
        if climbs.numbers[_SETTLED, h]:
            loglik += climbs.numbers[_SETTLED, h] * log(frequencies[h])
    return loglik


@leaf
def _compact(climbs: Climbs, sizes: _Sizes, negligible: float) -> _Sizes:
    """Drop the pairs that added a `negligible` frequency in every lane, and settle the patterns with one left.

    The last step must have been from FREQUENCY.
    """
    first, second, end = climbs.indices[_FIRST], climbs.indices[_SECOND], climbs.indices[_END]
    alive, share, settled = climbs.indices[_ALIVE], climbs.numbers[_SHARE], climbs.numbers[_SETTLED]
    frequencies, chances = as_vectors(climbs.by_haplotype)[FREQUENCY], as_vectors(climbs.by_pattern)[_CHANCE]
    j, kept, patterns, haplotypes = U(0), U(0), 0, 0
    for g in range(sizes.patterns):
        begin = kept
        lowest = chances[g] * min(negligible / share[g], 0.5 / (end[g] - j))  # the likeliest pair always stays
        while j < end[g]:
            a, b = first[j], second[j]
            first[kept], second[kept] = a, b
            kept += U(any_lane(frequencies[a] * frequencies[b] > lowest))  # a branch would be hot, and a coin toss
            j += U(1)
        if kept == begin + U(1):
            settled[first[begin]] += share[g]
            settled[second[begin]] += share[g]
            kept = begin
        else:
            share[patterns], end[patterns] = share[g], kept
            patterns += 1
    for k in range(sizes.haplotypes):
        h = alive[k]
        alive[haplotypes] = h
        haplotypes += any_lane(frequencies[h] > 0.0)
    return _Sizes(patterns, haplotypes)


@leaf
def _extrapolate(climbs: Climbs, sizes: _Sizes, longest: Vector) -> Vector:
    """Leap along two iterations, and return the length; 1 is no further than they went."""
    rows, alive = as_vectors(climbs.by_haplotype), climbs.indices[_ALIVE]
    speed, bend = repeated(0.0), repeated(1e-300)
    for k in range(sizes.haplotypes):
        start, once, twice = rows[FREQUENCY, alive[k]], rows[_ONCE, alive[k]], rows[_TWICE, alive[k]]
        speed += (once - start) * (once - start)
        bend += (twice - 2.0 * once + start) * (twice - 2.0 * once + start)
    length = larger(smaller(sqrt(speed / bend), longest), 1.0)
    for k in range(sizes.haplotypes):
        start, once, twice = rows[FREQUENCY, alive[k]], rows[_ONCE, alive[k]], rows[_TWICE, alive[k]]
        far = start + length * (2.0 * (once - start) + length * (twice - 2.0 * once + start))
        # No haplotype is lost in a leap, and one that is dying fast is not revived.
        rows[_LEAP, alive[k]] = where(twice > DYING * start, larger(far, LEAST_KEPT * twice), twice)
    return length


@leaf
def _accept(climbs: Climbs, sizes: _Sizes) -> None:
    rows = as_vectors(climbs.by_haplotype)
    for h in climbs.indices[_ALIVE, : sizes.haplotypes]:
        rows[FREQUENCY, h] = rows[_ONCE, h]


@leaf
def climb(climbs: Climbs, pairs: Pairs, people: Floats, tolerance: float, fewest: float) -> None:
    """Iterate on FREQUENCY until each lane has had a step that moved none by `tolerance`.

    Most pairs die within a few iterations, and a pattern with one pair left adds the same counts each time, so the
    list is compacted as it goes: a pair stays while it is expected in the `fewest` people. Plain iterations choose the
    peak. After them every third starts from a leap (SQUAREM: Varadhan and Roland 2008), which is undone if it lowers
    the likelihood.
    """
    rows, alive = as_vectors(climbs.by_haplotype), climbs.indices[_ALIVE]
    frequencies, once, twice, leap = rows[FREQUENCY], rows[_ONCE], rows[_TWICE], rows[_LEAP]
    sizes, negligible = _load(climbs, pairs, people), fewest / (2.0 * total(people))
    longest, least_move = repeated(_LEAP_FACTOR), repeated(np.inf)
    for cycle in range(_MOST_CYCLES):
        _step(climbs, sizes, frequencies, once)
        move = repeated(0.0)
        for k in range(sizes.haplotypes):
            move = larger(size_of(once[alive[k]] - frequencies[alive[k]]), move)
        least_move = smaller(move, least_move)
        if not any_lane(least_move > tolerance):
            _accept(climbs, sizes)
            return
        if cycle >= _WHOLE_STEPS:
            sizes = _compact(climbs, sizes, negligible)
        if cycle < _PLAIN_STEPS:
            _accept(climbs, sizes)
            continue
        _step(climbs, sizes, once, twice)
        length = _extrapolate(climbs, sizes, longest)
        leaps = any_lane(length > 1.0)
        before = _loglik(climbs, sizes, once) if leaps else repeated(0.0)
        _step(climbs, sizes, leap, frequencies)
        after = _loglik(climbs, sizes, leap) if leaps else repeated(0.0)
        rose = after > before - _ROUNDING
        for k in range(sizes.haplotypes):
            frequencies[alive[k]] = where(rose, frequencies[alive[k]], twice[alive[k]])
        shorter = larger(length / _LEAP_FACTOR, 1.0)
        longest = where(rose, where(length < longest, longest, _LEAP_FACTOR * longest), shorter)


@leaf
def assess(climbs: Climbs, pairs: Pairs, people: Floats) -> None:
    """Fill in LOGLIK, up to a constant, and GROWTH, with every pair back in play."""
    rows, sizes = as_vectors(climbs.by_haplotype), _load(climbs, pairs, people)
    _step(climbs, sizes, rows[FREQUENCY], rows[_ONCE])
    as_vectors(climbs.by_pattern)[LOGLIK, 0] = 2.0 * total(people) * _loglik(climbs, sizes, rows[FREQUENCY])
