"""Exact searches: the best marker for one place in a rule, and the best rules of two markers.

A person has two haplotypes, so the carriers of a mask of three or more follow from those of smaller masks by
inclusion and exclusion. Bits are counted only for the masks of one or two: 28 of the 126 masks of 7 haplotypes.
A marker that changes nobody's outcome is never offered, since that would be a shorter rule in disguise.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.rule_codes import COMPLEMENT, MASK, NEW_TERM, marker_code
from haplopower.methods.haba.fitness import (
    TIE,
    Criterion,
    Sample,
    case_excess,
    classify,
    cost,
    evidence,
    full_mask,
    has_both,
    missing_scale,
    signature,
    tally,
)
from haplopower.methods.haba.ranking import Ranking, offer
from haplopower.numerics.arrays import Ints, Words
from haplopower.numerics.jit import inline, leaf

U, F = np.uint64, np.float32


class Space(NamedTuple):
    """Room to work in."""

    bitsets: Words  # four
    table: Ints  # [mask, mask]
    rules: Ints  # four


@inline
def _lowest_two(mask: int) -> tuple[int, int]:
    a = mask & -mask
    return a, (mask ^ a) & -(mask ^ a)


@leaf
def _tally_masks(people: Words, carriers: Words, case_words: int, tallies: Ints) -> None:
    """Of the `people` who carry each of a region's masks."""
    tallies[0] = 0
    for mask in range(1, len(carriers)):
        a, b = _lowest_two(mask)
        if mask == a | b:
            tallies[U(mask)] = tally(people, carriers[U(mask)], case_words)
        else:
            both = tallies[U(a)] + tallies[U(b)] - tallies[U(a | b)]
            tallies[U(mask)] = tallies[U(mask ^ a)] + tallies[U(mask ^ b)] - tallies[U(mask ^ a ^ b)] - both


@leaf
def fill_place(
    sample: Sample, criterion: Criterion, rule: Ints, place: int, ranking: Ranking, space: Space, alone: bool
) -> None:
    """Offer the rule with each region's best marker at `place`.

    With `alone`, the marker's term is judged only on the people whom the other terms leave, and must lean their way.
    """
    work, tallies = space.bitsets, space.table[0]
    settled, typed, open_ = work[0], work[1], work[2]  # open: the people for whom the new marker decides
    joint = rule[place] & NEW_TERM
    rule[place] = marker_code(0, 0, joint)
    classify(sample, rule, settled, typed, work[3])
    plain_cost = cost(sample, criterion, rule)
    rule[place] |= COMPLEMENT
    classify(sample, rule, open_, typed, work[3])
    complement_cost = cost(sample, criterion, rule)
    for w in range(len(typed)):
        settled[w] &= typed[w]
        open_[w] &= typed[w] & ~settled[w]
    sure, counted = tally(settled, settled, sample.case_words), tally(typed, typed, sample.case_words)
    for region in range(len(sample.mask_cost)):
        carriers = sample.carriers[sample.start[region] : sample.start[region + 1]]
        full = len(carriers) - 1
        if not sample.complete:
            sure, counted = (
                tally(settled, carriers[full], sample.case_words),
                tally(typed, carriers[full], sample.case_words),
            )
        if not has_both(counted):
            continue
        _tally_masks(open_, carriers, sample.case_words, tallies)
        aside, lean = (sure, float(case_excess(sure, counted))) if alone else (0, 0.0)
        best, best_marker, best_true = -np.inf, 0, 0
        for mask in range(1, full):
            if tallies[mask] == 0 or tallies[mask] == tallies[full]:
                continue
            for complement in range(2):
                true = sure + (tallies[full] - tallies[mask] if complement else tallies[mask])
                score = evidence(criterion, true - aside, counted - aside, sample.total - aside)
                score -= complement_cost if complement else plain_cost
                if score > best + TIE and lean * case_excess(true - aside, counted - aside) >= 0:
                    best, best_marker, best_true = score, mask | COMPLEMENT * complement, true
        if best_marker:
            rule[place] = marker_code(region, best_marker, joint)
            offer(ranking, rule, best - sample.mask_cost[region], signature(best_true, counted))


@leaf
def _tally_pair(sample: Sample, first: int, second: int, table: Ints) -> None:
    """Fill `table[mask, other]` with who carries `mask` in the first region and `other` in the second."""
    carriers = sample.carriers[sample.start[second] : sample.start[second + 1]]
    for mask in range(1, full_mask(sample, first) + 1):
        a, b = _lowest_two(mask)
        if mask == a | b:
            _tally_masks(sample.carriers[sample.start[first] + mask], carriers, sample.case_words, table[mask])
        else:
            for other in range(len(carriers)):
                both = table[a, other] + table[b, other] - table[a | b, other]
                table[mask, other] = table[mask ^ a, other] + table[mask ^ b, other] - table[mask ^ a ^ b, other] - both


class _Screen(NamedTuple):
    """A group of m people, with e more cases than chance, passes if e² >= constant + slope m (people - m)."""

    people: np.float32
    case_share: np.float32
    constant: np.float32
    slope: np.float32


@inline
def _screen(criterion: Criterion, needed: float, typed: int, total: int) -> _Screen:
    """One that passes every group whose evidence reaches `needed`, with a little to spare for single precision.

    The likelihood ratio is at most a multiple of Pearson's statistic, since KL(q, p) / (q - p)² is convex in q.
    """
    cases, controls = float(typed >> 32), float(typed & MASK)
    n, needed, constant, slope = cases + controls, 0.99 * max(needed, 0.0), 0.0, 0.0
    if criterion.penalised:
        rarer = min(cases, controls) / n
        slope = needed * rarer**2 / (-math.log1p(-rarer) * n)
        constant = 0.001 * slope * n  # out of the spare, so that empty groups do not pass
    else:
        constant = (needed / (n * missing_scale(typed, total))) ** 2
    return _Screen(F(n), F(cases / n), F(constant), F(slope))


@inline
def _size_and_excess(group: int, case_share: np.float32) -> tuple[np.float32, np.float32]:
    cases = F(np.int32(group >> 32))
    size = cases + F(np.int32(group))
    return size, cases - case_share * size


@inline
def _passes(size: np.float32, excess: np.float32, screen: _Screen) -> bool:
    return bool(excess * excess >= screen.constant + screen.slope * size * (screen.people - size))


@leaf
def _any_passes(row: Ints, margin: Ints, screen: _Screen) -> bool:
    """Of the four ANDs of a row's marker with each column's. Without logarithms or branches, so that it vectorises."""
    row_size, row_excess = _size_and_excess(row[-1], screen.case_share)
    passing = 0
    for other in range(len(row)):
        size, excess = _size_and_excess(row[other], screen.case_share)
        rest_size, rest_excess = _size_and_excess(margin[other] - row[other], screen.case_share)
        passing += (
            _passes(size, excess, screen)
            | _passes(row_size - size, row_excess - excess, screen)
            | _passes(rest_size, rest_excess, screen)
            | _passes(row_size + rest_size, row_excess + rest_excess, screen)
        )
    return passing > 0


@leaf
def _offer_pair(
    sample: Sample, criterion: Criterion, first: int, second: int, table: Ints, rule: Ints, ranking: Ranking
) -> None:
    """Offer the best AND of a marker from each region. Every OR is the negation of such an AND."""
    rows, columns = full_mask(sample, first), full_mask(sample, second)
    margin, typed, costs = table[rows], table[rows, columns], criterion.shape_cost[2]
    if not has_both(typed):
        return
    mask_cost = sample.mask_cost[first] + sample.mask_cost[second]
    best, best_true, least_cost = ranking.scores[-1], -1, mask_cost + min(costs[0], costs[1], costs[2])
    screen = _screen(criterion, best + least_cost, typed, sample.total)
    for mask in range(1, rows):
        row, own = table[mask, : columns + 1], table[mask, columns]
        if not _any_passes(row, margin, screen):
            continue
        for other in range(1, columns):
            for signs in range(4):
                one, two = typed - own if signs & 1 else own, typed - margin[other] if signs & 2 else margin[other]
                true = margin[other] - row[other] if signs & 1 else row[other]
                true = one - true if signs & 2 else true
                size, excess = _size_and_excess(true, screen.case_share)
                if _passes(size, excess, screen) and true != one and true != two:
                    score = evidence(criterion, true, typed, sample.total) - mask_cost - costs[(signs + 1) >> 1]
                    if score > best + TIE:
                        best, best_true = score, true
                        rule[0] = marker_code(first, mask, COMPLEMENT * (signs & 1))
                        rule[1] = marker_code(second, other, COMPLEMENT * (signs >> 1))
        screen = _screen(criterion, best + least_cost, typed, sample.total)
    if best_true >= 0:
        offer(ranking, rule, best, signature(best_true, typed))


@leaf
def all_pairs(sample: Sample, criterion: Criterion, ranking: Ranking, rule: Ints, table: Ints) -> None:
    """Offer the best rule of two markers for every pair of regions, and for each region with itself."""
    for j in range(len(rule)):
        rule[j] = 0
    for one in range(len(sample.mask_cost)):
        for two in range(one + 1):
            first, second = (one, two) if full_mask(sample, one) < full_mask(sample, two) else (two, one)  # long rows
            if full_mask(sample, first) > 1:
                _tally_pair(sample, first, second, table)
                _offer_pair(sample, criterion, first, second, table, rule, ranking)
