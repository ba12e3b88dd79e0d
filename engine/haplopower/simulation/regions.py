"""The HABA paper's population: independent regions, each one locus whose haplotypes are equally frequent."""

import numpy as np

from haplopower.genetics.rule_codes import COMPLEMENT, NEW_TERM, REGION_SHIFT, ends_term, marker_code, size_of
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Floats, Ints, Words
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
def _draw_pair(state: Words, count: int) -> tuple[int, int]:
    """Two haplotypes, the smaller first, from the halves of one random word."""
    word = random.bits(state)
    a, b = int(np.int64(word >> U(32))) * count >> 32, int(np.int64(word & U(0xFFFFFFFF))) * count >> 32
    return min(a, b), max(a, b)


@inline
def _outcomes(rule: Ints, markers: int, a: int, b: int) -> int:
    """Of the markers whose bits are set in `markers`, those that are true of the haplotypes a and b."""
    true = 0
    for j in range(size_of(rule)):
        true |= ((rule[j] >> a | rule[j] >> b) & 1 ^ (rule[j] & COMPLEMENT != 0)) << j
    return true & markers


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
    """[rule false or true, outcomes of the markers]: cumulative probabilities. `markers_at` has each region's bits."""
    cells = 1 << size_of(rule)
    weights, cumulative = np.ones(cells), np.zeros((2, cells))
    for region in range(len(counts)):
        if markers_at[region]:
            pairs = np.zeros(cells)
            for a in range(counts[region]):
                for b in range(counts[region]):
                    pairs[_outcomes(rule, markers_at[region], a, b)] += 1.0
            for cell in range(cells):
                weights[cell] *= pairs[cell & markers_at[region]]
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
def draw_people(
    key: int, first: int, counts: Ints, rules: Ints, cases: int, shares: Floats, exact: bool, alleles: Bytes
) -> None:
    """The cases come first. Of them and of the controls, `shares` satisfy the rule: exactly, or else on average.

    Each person's marker outcomes are drawn given the rule's, and then each region given its markers' outcomes. So
    no rejection spans more than one region, however rare the rule or its negation.
    """
    n, state = alleles.shape[3], np.empty(4, np.uint64)
    cells = np.empty(n, np.int64)
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        rule, markers_at = rules[r], np.zeros(counts.shape[1], np.int64)
        for j in range(size_of(rule)):
            markers_at[rule[j] >> REGION_SHIFT] |= 1 << j
        cumulative = _tabulate(rule, counts[r], markers_at)
        for group in range(2):
            start, stop = (cases, n) if group else (0, cases)
            wanted = int(shares[group] * (stop - start) + random.uniform(state))  # rounded without bias
            for i in range(start, stop):
                satisfies = int(random.uniform(state) < (wanted / (stop - i) if exact else shares[group]))
                wanted -= satisfies
                cells[i] = _draw_cell(state, cumulative[satisfies])
        for region in range(counts.shape[1]):
            count, markers = counts[r, region], markers_at[region]
            for i in range(n):
                a, b = _draw_pair(state, count)
                while markers and _outcomes(rule, markers, a, b) != cells[i] & markers:
                    a, b = _draw_pair(state, count)
                alleles[r, region, 0, i], alleles[r, region, 1, i] = a, b
