"""Maximum-likelihood haplotype frequencies and phase probabilities from genotypes.

A short region lists every haplotype pair. A long one grows a locus at a time, and improbable pairs are trimmed
whenever the list gets long; at the end the list is rebuilt around the haplotypes found. The likelihood has local
maxima and saddles, so the EM is restarted until that stops helping. The starts depend on the haplotypes alone, so
the same genotypes always give the same answer. Where phase is known, only the missing calls are summed over.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.em import Live, climb, e_step, empty_live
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
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import copy
from haplopower.numerics.random import scramble, to_unit
from haplopower.numerics.rows import total
from haplopower.numerics.special import exp

ABSENT = 1e-10  # a haplotype this rare is taken to be absent
_ROUGH, _FINE = 1e-6, 1e-11  # tolerances while exploring, and at the end
_SAME_PEAK = 1e-3  # in log-likelihood
_AGREEING_STARTS, _PATIENCE, _MOST_STARTS = 2, 20, 200
_NEAR_SPREAD, _FAR_SPREAD, _FAR_STARTS = 1e-3, 6.0, 4  # the range of a start's log frequencies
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
def _draw_start(haplotypes: Ints, attempt: int, best: Floats, start: Floats) -> None:
    """Attempt 0 is all but uniform. The next come in opposite pairs, far from it; later ones stay near the best."""
    spread = _FAR_SPREAD if attempt % 2 else -_FAR_SPREAD
    if attempt == 0:
        spread = _NEAR_SPREAD
    for h in range(len(haplotypes)):
        start[h] = to_unit(scramble(scramble(np.uint64(haplotypes[h])) + np.uint64((attempt + 1) // 2)))
    for h in range(len(haplotypes)):
        start[h] = exp(spread * (start[h] - 0.5))
    if attempt > _FAR_STARTS and attempt % 3:
        for h in range(len(haplotypes)):
            start[h] *= best[h] + 0.01 / math.sqrt(len(haplotypes))


@leaf
def _search(
    live: Live, pairs: Pairs, people: Floats, best: Floats, trial: Floats, posterior: Floats, peak: float
) -> float:
    """Improve on the frequencies `best`, whose log-likelihood is `peak`, and return the new peak."""
    patience, fruitless = _AGREEING_STARTS, 0
    for attempt in range(_MOST_STARTS):
        _draw_start(pairs.haplotypes, attempt, best, trial)
        arrived = climb(live, pairs, people, trial, _ROUGH, best if peak > -np.inf else best[:0])
        loglik = peak if arrived else e_step(pairs, people, trial, posterior)
        if abs(loglik - peak) > _SAME_PEAK and peak > -np.inf:
            patience = _PATIENCE
        fruitless = 0 if loglik > peak + _SAME_PEAK else fruitless + 1
        if loglik > peak:
            peak = loglik
            copy(trial, best)
        if fruitless >= patience:
            break
    return peak


@routine
def _trim(patterns: Patterns, start: Ints, codes: Ints, room: int) -> Ints:
    """Fit the loci so far, and keep at the front of `codes` about `room` of the likelier pairs. Return their starts."""
    pairs = index_pairs(start, codes)
    frequencies, posterior = np.empty(len(pairs.haplotypes)), np.empty(len(pairs.first))
    _draw_start(pairs.haplotypes, 0, frequencies, frequencies)
    climb(empty_live(pairs), pairs, patterns.people, frequencies, _TRIM_TOLERANCE, frequencies[:0])
    people = total(patterns.people)
    for h in range(len(frequencies)):
        frequencies[h] += 0.05 / people  # a tenth of a copy: a later locus may yet need it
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
        live, posterior, before = empty_live(pairs), np.empty(len(pairs.first)), peak
        frequencies = _carry_over(known, frequencies, pairs.haplotypes)
        if len(known):
            climb(live, pairs, people, frequencies, _ROUGH, people[:0])
            peak = e_step(pairs, people, frequencies, posterior)
        peak = _search(live, pairs, people, frequencies, np.empty(len(frequencies)), posterior, peak)
        if not trimmed or peak < before + _SAME_PEAK:
            climb(live, pairs, people, frequencies, _FINE, people[:0])
            loglik = e_step(pairs, people, frequencies, posterior)
            possible = posterior != 0.0
            return Phase(patterns, keep_pairs(pairs, possible), posterior[possible], frequencies, loglik, PHASED)
        present = frequencies > ABSENT
        known, frequencies = pairs.haplotypes[present], frequencies[present]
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
