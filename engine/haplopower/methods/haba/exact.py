"""Exact searches: the best marker for one place in a rule, and the best rules of two markers.

A person has two haplotypes, so the carriers of a mask of three or more follow from those of smaller masks by
inclusion and exclusion. Bits are counted only for the masks of one or two: 28 of the 126 masks of 7 haplotypes.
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
        _tally_masks(open_, carriers, sample.case_words, tallies)
        aside, lean = (sure, float(case_excess(sure, counted))) if alone else (0, 0.0)
        best, best_marker, best_true = -np.inf, 0, 0
        for mask in range(1, full):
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


@inline
def _screen(criterion: Criterion, needed: float, typed: int, total: int) -> tuple[np.float32, np.float32]:
    """(a, b): a group of m of the n typed, with e more cases than chance, has `needed` only if e² >= a + b m (n - m).

    The likelihood ratio is at most a multiple of Pearson's statistic, since KL(q, p) / (q - p)² is convex in q. A
    little is given away for rounding in single precision.
    """
    cases, controls = float(typed >> 32), float(typed & MASK)
    n, needed = cases + controls, 0.99 * max(needed, 0.0)
    if not criterion.penalised:
        return F((needed / (n * missing_scale(typed, total))) ** 2 - 1.0), F(0.0)
    rarer = min(cases, controls) / n
    return F(-1.0), F(needed * (1.0 - rarer) ** 2 / (-math.log(rarer) * n))


@inline
def _passes(true: int, n: np.float32, case_share: np.float32, a: np.float32, b: np.float32) -> bool:
    cases = F(np.int32(true >> 32))
    size = cases + F(np.int32(true & MASK))
    excess = cases - case_share * size
    return bool(excess * excess >= a + b * size * (n - size))


@leaf
def _offer_pair(
    sample: Sample, criterion: Criterion, first: int, second: int, table: Ints, rule: Ints, ranking: Ranking
) -> None:
    """Offer the best AND of a marker from each region. Every OR is the negation of such an AND.

    A screen without logarithms, which vectorises, rules out nearly every row of the table.
    """
    rows, columns = full_mask(sample, first), full_mask(sample, second)
    margin = table[rows]
    typed = margin[columns]
    n = F((typed >> 32) + (typed & MASK))
    case_share, costs = F(typed >> 32) / n, criterion.shape_cost[2]
    mask_cost, cheapest = sample.mask_cost[first] + sample.mask_cost[second], min(costs[0], costs[1], costs[2])
    best, best_true = ranking.scores[-1], -1
    if typed >> 32 == 0 or typed & MASK == 0:
        return
    a, b = _screen(criterion, best + mask_cost + cheapest, typed, sample.total)
    for mask in range(1, rows):
        row, own, hopeful = table[mask], table[mask, columns], False
        for other in range(U(columns + 1)):
            both, second_only = row[other], margin[other] - row[other]
            hopeful |= _passes(both, n, case_share, a, b) | _passes(own - both, n, case_share, a, b)
            hopeful |= _passes(second_only, n, case_share, a, b) | _passes(
                typed - own - second_only, n, case_share, a, b
            )
        if not hopeful:
            continue
        for other in range(1, columns):
            for signs in range(4):
                true = margin[other] - row[other] if signs & 1 else row[other]
                if signs & 2:
                    true = (typed - own if signs & 1 else own) - true
                if _passes(true, n, case_share, a, b):
                    score = evidence(criterion, true, typed, sample.total) - mask_cost - costs[(signs + 1) >> 1]
                    if score > best + TIE:
                        best, best_true = score, true
                        rule[0] = marker_code(first, mask, COMPLEMENT * (signs & 1))
                        rule[1] = marker_code(second, other, COMPLEMENT * (signs >> 1))
        a, b = _screen(criterion, best + mask_cost + cheapest, typed, sample.total)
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
