"""Random rules, and people given a rule's outcome, in regions whose haplotypes are equally frequent."""

import numpy as np

from haplopower.genetics.rule_codes import COMPLEMENT, NEW_TERM, REGION_SHIFT, ends_term, marker_code, size_of
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints, Words
from haplopower.numerics.jit import inline, kernel, leaf, routine

U = np.uint64


@kernel
def draw_designs(key: int, first: int, fewest: Ints, most: Ints, markers: int, counts: Ints, rules: Ints) -> None:
    """Fill in each replicate's number of haplotypes per region and, if `markers` is not 0, its random rule.

    Regions, masks and operators are uniform. The regions are distinct, so no marker is redundant.
    """
    state, regions = np.empty(4, np.uint64), np.empty(len(most), np.int64)
    for r in range(len(counts)):
        random.seed(state, ~key, first + r)  # not the stream of the people
        for region in range(len(most)):
            counts[r, region] = fewest[region] + random.below(state, most[region] - fewest[region] + 1)
            regions[region] = region
        for j in range(markers):
            pick = j + random.below(state, len(regions) - j)
            region, regions[pick] = regions[pick], regions[j]
            mask = 1 + random.below(state, (1 << counts[r, region]) - 2)
            rules[r, j] = marker_code(region, mask, NEW_TERM * random.below(state, 2))


@inline
def _outcomes(rule: Ints, markers: int, a: int, b: int) -> int:
    """Of the markers whose bits are set in `markers`, those that are true of the haplotypes a and b."""
    true = 0
    for j in range(size_of(rule)):
        true |= ((rule[j] >> a | rule[j] >> b) & 1 ^ (rule[j] & COMPLEMENT != 0)) << j
    return true & markers


@routine
def _markers_at(rule: Ints, regions: int) -> Ints:
    """For each region, a bit for each of the rule's markers there."""
    markers = np.zeros(regions, np.int64)
    for j in range(size_of(rule)):
        markers[rule[j] >> REGION_SHIFT] |= 1 << j
    return markers


@routine
def _pairs_by_outcome(rule: Ints, markers: int, count: int) -> tuple[Ints, Bytes]:
    """A region's ordered pairs of haplotypes, [smaller or larger, pair], and where those of each outcome start."""
    starts, pairs = np.zeros((1 << size_of(rule)) + 2, np.int64), np.empty((2, count * count), np.int8)
    for a in range(count):
        for b in range(count):
            starts[_outcomes(rule, markers, a, b) + 2] += 1
    for outcome in range(2, len(starts)):
        starts[outcome] += starts[outcome - 1]
    for a in range(count):
        for b in range(count):
            cursor = _outcomes(rule, markers, a, b) + 1  # which ends as the start of the next
            pairs[0, starts[cursor]], pairs[1, starts[cursor]] = min(a, b), max(a, b)
            starts[cursor] += 1
    return starts, pairs


@leaf
def _satisfies(rule: Ints, outcomes: int) -> bool:
    term = 0
    for j in range(size_of(rule)):
        term |= 1 << j
        if ends_term(rule, j):
            if outcomes & term == term:
                return True
            term = 0
    return False


@routine
def _tabulate(rule: Ints, counts: Ints, markers_at: Ints) -> Floats:
    """[rule false or true, outcomes of the markers]: cumulative probabilities."""
    cells = 1 << size_of(rule)
    weights, cumulative = np.ones(cells), np.zeros((2, cells))
    for region in range(len(counts)):
        if markers_at[region]:
            starts, _ = _pairs_by_outcome(rule, markers_at[region], counts[region])
            for cell in range(cells):
                weights[cell] *= starts[(cell & markers_at[region]) + 1] - starts[cell & markers_at[region]]
    for side in range(2):
        total = 0.0
        for cell in range(cells):
            total += weights[cell] * (_satisfies(rule, cell) == side)
            cumulative[side, cell] = total
    return cumulative


@inline
def _draw_cell(state: Words, cumulative: Floats) -> int:
    point, cell, step = random.uniform(state) * cumulative[-1], 0, len(cumulative) // 2
    while step:
        cell += step * (cumulative[cell + step - 1] <= point)
        step //= 2
    return cell


@kernel
def find_marginals(counts: Ints, rules: Ints, shares: Floats, marginals: Floats) -> None:
    """Fill `marginals[replicate, marker, group]` with the share of the cases and of the controls who have a marker."""
    for r in range(len(rules)):
        cumulative = _tabulate(rules[r], counts[r], _markers_at(rules[r], counts.shape[1]))
        for side in range(2):
            for cell in range(cumulative.shape[1]):
                chance = (cumulative[side, cell] - (cumulative[side, cell - 1] if cell else 0.0)) / cumulative[side, -1]
                for j in range(size_of(rules[r])):
                    if cell >> j & 1:
                        for group in range(2):
                            marginals[r, j, group] += chance * (shares[group] if side else 1.0 - shares[group])


@leaf
def _draw_free(words: Words, count: int, low: Bytes, high: Bytes) -> None:
    """Two haplotypes for each person, from the halves of one random word."""
    for i in range(len(words)):
        a, b = (words[i] >> U(32)) * U(count) >> U(32), (words[i] & U(0xFFFFFFFF)) * U(count) >> U(32)
        low[i], high[i] = min(np.int8(a), np.int8(b)), max(np.int8(a), np.int8(b))


@kernel
def draw_people(
    key: int, first: int, counts: Ints, rules: Ints, affected: Flags, shares: Floats, exact: bool, alleles: Bytes
) -> None:
    """Of the affected and of the others, `shares` satisfy the rule: exactly, or else on average.

    Each person's marker outcomes are drawn given the rule's, and then each region given its markers' outcomes. So
    nothing is rejected, however rare the rule or its negation.
    """
    n, state = alleles.shape[3], np.empty(4, np.uint64)
    cells, words = np.empty(n, np.int64), np.empty(n, np.uint64)
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        rule, markers_at = rules[r], _markers_at(rules[r], counts.shape[1])
        cumulative = _tabulate(rule, counts[r], markers_at)
        for group in range(2):
            status, left = group == 0, 0
            for i in range(n):
                left += affected[r, i] == status
            wanted = int(shares[group] * left + random.uniform(state))  # rounded without bias
            for i in range(n):
                if affected[r, i] == status:
                    satisfies = int(random.uniform(state) < (wanted / left if exact else shares[group]))
                    wanted, left = wanted - satisfies, left - 1
                    cells[i] = _draw_cell(state, cumulative[satisfies])
        for region in range(counts.shape[1]):
            count, markers, own = counts[r, region], markers_at[region], alleles[r, region]
            random.fill_bits(state, words)
            if not markers:
                _draw_free(words, count, own[0], own[1])
                continue
            starts, pairs = _pairs_by_outcome(rule, markers, count)
            for i in range(n):
                start, stop = starts[U(cells[i] & markers)], starts[U((cells[i] & markers) + 1)]
                pick = U(start + int(random.to_unit(words[i]) * (stop - start)))
                own[0, i], own[1, i] = pairs[0, pick], pairs[1, pick]
