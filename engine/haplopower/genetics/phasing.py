"""Maximum-likelihood haplotype frequencies and phase probabilities from genotypes.

A short region lists every haplotype pair. A long one grows a locus at a time, and improbable pairs are trimmed
whenever the list gets long; at the end the list is rebuilt around the haplotypes found. The likelihood has local
maxima and saddles, so the EM is restarted, eight times a round, until that stops helping. The starts depend on the
haplotypes alone, so the same genotypes always give the same answer. Where phase is known, only the missing calls are
summed over.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.em import FREQUENCY, GROWTH, LOGLIK, Climbs, assess, climb, e_step, empty_climbs
from haplopower.genetics.pairs import (
    MOST_PAIRS,
    Coding,
    Pairs,
    Patterns,
    allele_at,
    extend,
    extended_size,
    find_patterns,
    index_pairs,
    keep_pairs,
    pairs_around,
)
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.exponentials import exp
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.random import scramble, to_unit
from haplopower.numerics.rows import total
from haplopower.numerics.vectors import WIDTH, as_vectors, repeated, summed

ABSENT = 1e-10  # a haplotype this rare is taken to be absent
_ROUGH, _FINE = 1e-7, 1e-11  # tolerances while exploring, and at the end
_ROUGH_FEWEST, _FINE_FEWEST = 1e-3, 1e-13  # the people expected to have a pair, below which a climb drops it
_SAME_PEAK, _TIE = 1e-3, 1e-6  # in log-likelihood; at a tie the earlier start stands
_PATIENCE, _MOST_ROUNDS = 3, 25
_NEAR_SPREAD, _FAR_SPREAD = 1e-3, 6.0  # the range of a start's log frequencies
_FAR_STARTS, _BESIDE_BEST = 2, 0.01  # in each later round; and what the others add to the best frequencies
_GROWING, _SEED = 1.001, 0.01  # a lost haplotype that would grow by this factor comes back, with so many copies
_PROMISING = 0.5  # and from this factor the list is rebuilt around it too, since new partners may make it grow
_TRIM_TOLERANCE, _LOWEST_CUT = 1e-4, 1e-4  # the cut is on a pair's probability over that of its pattern's likeliest
_ROOM, _ROOM_PER_PATTERN = 1000, 24  # pairs, beyond which they are trimmed to a third
_NEWCOMER = 1e-7  # a frequency
FAILURES = ("uncalled_snp", "not_phased")
UNCALLED_SNP, TOO_MANY_PAIRS = range(2)
PHASED = -1


class Phase(NamedTuple):
    """A fitted region. After a failure `loglik` is NaN, and all but the patterns are empty."""

    patterns: Patterns
    pairs: Pairs
    posterior: Floats  # of each pair, given its pattern
    frequencies: Floats  # of pairs.haplotypes
    loglik: float
    failure: int  # PHASED, or a position in FAILURES


@leaf
def _draw_starts(climbs: Climbs, haplotypes: Ints, turn: int | np.int64, best: Floats) -> None:
    """The very first is all but uniform, and the rest far from it, in opposite pairs. Later, most stay near `best`."""
    lanes, starts = climbs.by_haplotype[FREQUENCY], as_vectors(climbs.by_haplotype)[FREQUENCY]
    for h in range(len(haplotypes)):
        code = scramble(np.uint64(haplotypes[h])) + np.uint64(WIDTH * turn)
        for lane in range(0, WIDTH, 2):
            own = to_unit(scramble(code + np.uint64(lane))) - 0.5
            lanes[WIDTH * h + lane] = (_FAR_SPREAD if turn or lane else _NEAR_SPREAD) * own
            lanes[WIDTH * h + lane + 1] = -_FAR_SPREAD * own
    for h in range(len(haplotypes)):
        starts[h] = exp(starts[h])
    if turn:
        for h in range(len(haplotypes)):
            for lane in range(_FAR_STARTS, WIDTH):
                lanes[WIDTH * h + lane] *= best[h] + _BESIDE_BEST / math.sqrt(len(haplotypes))


@leaf
def _search(climbs: Climbs, pairs: Pairs, people: Floats, best: Floats, its_growth: Floats, has_start: bool) -> None:
    """Put the frequencies of the highest peak that is found into `best`, which may come as one of the starts.

    The search ends when a round's starts all reach that peak, or when several rounds have found no higher one.
    """
    frequencies, growth = climbs.by_haplotype[FREQUENCY], climbs.by_haplotype[GROWTH]
    logliks, seed = climbs.by_pattern[LOGLIK], _SEED / (2.0 * total(people))
    peak, fruitless = -np.inf, 0
    for turn in range(_MOST_ROUNDS):
        _draw_starts(climbs, pairs.haplotypes, turn, best)
        if has_start and turn == 0:
            for h in range(len(best)):
                frequencies[WIDTH * h + 1] = best[h]
        climb(climbs, pairs, people, _ROUGH, _ROUGH_FEWEST)
        assess(climbs, pairs, people)
        before, lowest = peak, np.inf
        for lane in range(WIDTH):
            lowest = min(lowest, logliks[lane])
            if logliks[lane] > peak + _TIE:
                peak = logliks[lane]
                for h in range(len(best)):
                    own = WIDTH * h + lane
                    best[h] = seed if frequencies[own] == 0.0 and growth[own] > _GROWING else frequencies[own]
                    its_growth[h] = growth[own]
        fruitless = 0 if peak > before + _SAME_PEAK else fruitless + 1
        if lowest > peak - _SAME_PEAK or fruitless == _PATIENCE:
            return


@leaf
def _refine(climbs: Climbs, pairs: Pairs, people: Floats, frequencies: Floats) -> None:
    for h in range(len(frequencies)):
        as_vectors(climbs.by_haplotype)[FREQUENCY, h] = repeated(frequencies[h])
    climb(climbs, pairs, people, _FINE, _FINE_FEWEST)
    for h in range(len(frequencies)):
        frequencies[h] = climbs.by_haplotype[FREQUENCY, WIDTH * h]


@routine
def _possible(pairs: Pairs, frequencies: Floats) -> Pairs:
    wanted = np.empty(len(pairs.first), np.bool_)
    for j in range(len(wanted)):
        wanted[j] = frequencies[np.uint64(pairs.first[j])] * frequencies[np.uint64(pairs.second[j])] > 0.0
    return keep_pairs(pairs, wanted)


@routine
def _trim(patterns: Patterns, start: Ints, codes: Ints, room: int) -> Ints:
    """Fit the loci so far, and keep at the front of `codes` about `room` of the likelier pairs. Return their starts."""
    pairs = index_pairs(start, codes)
    climbs, frequencies, posterior = empty_climbs(pairs), np.empty(len(pairs.haplotypes)), np.empty(len(pairs.first))
    _draw_starts(climbs, pairs.haplotypes, np.int64(0), frequencies)
    climb(climbs, pairs, patterns.people, _TRIM_TOLERANCE, _ROUGH_FEWEST)
    spare = 0.05 / total(patterns.people)  # a tenth of a copy: a later locus may yet need it
    for h in range(len(frequencies)):  # the mean of the climbs serves each of their peaks
        frequencies[h] = summed(as_vectors(climbs.by_haplotype)[FREQUENCY, h]) / WIDTH + spare
    e_step(pairs, patterns.people, frequencies, posterior)
    for g in range(len(patterns.people)):
        own = posterior[start[g] : start[g + 1]]
        likeliest = own.max()
        for j in range(len(own)):
            own[j] = 1.0 if own[j] == likeliest else own[j] / likeliest
    cut = _LOWEST_CUT
    while cut < 1.0 and (posterior >= cut).sum() > room:
        cut = min(1.0, 2.0 * cut)
    kept, size = np.zeros(len(start), np.int64), 0
    for g in range(len(patterns.people)):
        for j in range(start[g], start[g + 1]):
            if posterior[j] >= cut:
                codes[2 * size], codes[2 * size + 1] = codes[2 * j], codes[2 * j + 1]
                size += 1
        kept[g + 1] = size
    return kept


@leaf
def _has_uncalled_locus(patterns: Patterns, shifts: Ints) -> bool:
    for locus in range(len(shifts) - 1):
        typed = False
        for g in range(len(patterns.people)):
            typed |= allele_at(patterns.low[g], shifts, locus) <= allele_at(patterns.high[g], shifts, locus)
        if not typed:
            return True
    return False


@routine
def _list_pairs(patterns: Patterns, coding: Coding) -> tuple[Ints, Ints, bool]:
    """The pairs of each pattern over all loci, and whether any were trimmed; no starts if they are too many."""
    count = len(patterns.people)
    start, codes = np.arange(count + 1), np.zeros(2 * count, np.int64)
    room, trimmed = _ROOM + _ROOM_PER_PATTERN * count, False
    for locus in range(len(coding.allele_counts)):
        if extended_size(patterns, start, coding, locus) > room:
            start, trimmed = _trim(patterns, start, codes, room // 3), True
            if extended_size(patterns, start, coding, locus) > MOST_PAIRS:
                return start[:0], codes, trimmed
        start, codes = extend(patterns, start, codes, coding, locus)
    if trimmed and start[-1] > room // 3:  # before the many starts
        start = _trim(patterns, start, codes, room // 3)
    return start, codes, trimmed


@routine
def _carry_over(known: Ints, frequencies: Floats, haplotypes: Ints) -> Floats:
    """The frequencies of the `known` haplotypes, laid out for a new list; newcomers get enough to grow from."""
    carried = np.full(len(haplotypes), _NEWCOMER)
    for h in range(len(haplotypes)):
        for k in range(len(known)):
            carried[h] += frequencies[k] if known[k] == haplotypes[h] else 0.0
    return carried


@routine
def phase(alleles: Bytes, counts: Floats, coding: Coding) -> Phase:
    """Fit one data set's region, as `find_patterns` takes it."""
    patterns = find_patterns(alleles, counts, coding)
    people, none = patterns.people, patterns.low[:0]
    if _has_uncalled_locus(patterns, coding.shifts):
        return Phase(patterns, Pairs(none, none, none, none), people[:0], people[:0], np.nan, UNCALLED_SNP)
    start, codes, trimmed = _list_pairs(patterns, coding)
    known, frequencies, peak = codes[:0], people[:0], -np.inf
    while len(start):
        pairs = index_pairs(start, codes)
        climbs, frequencies = empty_climbs(pairs), _carry_over(known, frequencies, pairs.haplotypes)
        growth = np.zeros(len(frequencies))
        _search(climbs, pairs, people, frequencies, growth, len(known) > 0)
        pairs = _possible(pairs, frequencies)
        posterior, before = np.empty(len(pairs.first)), peak
        if trimmed:
            peak = e_step(pairs, people, frequencies, posterior)
        if not trimmed or peak < before + _SAME_PEAK:
            _refine(climbs, pairs, people, frequencies)
            pairs = _possible(pairs, frequencies)
            loglik = e_step(pairs, people, frequencies, posterior)
            return Phase(patterns, pairs, posterior[: len(pairs.first)], frequencies, loglik, PHASED)
        kept = (frequencies > ABSENT) | (growth > _PROMISING)
        known, frequencies = pairs.haplotypes[kept], frequencies[kept]
        start, codes = pairs_around(patterns, known, coding.shifts)
    return Phase(patterns, Pairs(none, none, none, none), people[:0], people[:0], np.nan, TOO_MANY_PAIRS)


@leaf
def has_one_haplotype(fitted: Phase) -> bool:
    commonest = 0.0
    for frequency in fitted.frequencies:
        commonest = max(commonest, frequency)
    return commonest >= 1.0 - ABSENT


@leaf
def copy_probabilities(fitted: Phase, haplotype: int, table: Floats) -> None:
    """Fill `table[copies, pattern]` with the chance of 0, 1 and 2 copies of the haplotype with this index."""
    pairs = fitted.pairs
    for g in range(len(fitted.patterns.people)):
        none = one = two = 0.0
        for j in range(np.uint64(pairs.start[g]), np.uint64(pairs.start[g + 1])):
            a, b, chance = pairs.first[j] == haplotype, pairs.second[j] == haplotype, fitted.posterior[j]
            # Without a branch, since this runs for each candidate and cannot be predicted.
            none, one, two = none + chance * (not (a | b)), one + chance * (a != b), two + chance * (a & b)
        table[0, g], table[1, g], table[2, g] = none, one, two
