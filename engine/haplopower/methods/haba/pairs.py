"""The exact search of all rules of two markers. Every OR is the negation of an AND, so only ANDs are tried.

One region, the *row*, meets a block of others at a time (crossing.py). Three ever dearer steps find the few rules that
can enter the ranking: a bound for each of the block's markers, a screen of each rule, and then the rule's own score.
The first two have no logarithms or branches, so they run along the lanes in vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.rule_codes import COMPLEMENT, WIDTH, marker_code
from haplopower.methods.haba.crossing import (
    MOST_HAPLOTYPES,
    WITH_LAST,
    WITHOUT_MASK,
    Block,
    Singles,
    cross,
    diplotype,
    group_people,
    most_lanes,
    new_block,
    new_tallies,
)
from haplopower.methods.haba.fitness import (
    TIE,
    Criterion,
    Sample,
    counts_of,
    evidence,
    full_mask,
    has_both,
    missing_scale,
    signature,
    tally,
    tally_of,
)
from haplopower.methods.haba.ranking import Ranking, offer
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.bits import popcount
from haplopower.numerics.jit import disjoint, inline, leaf, routine

U, F = np.uint64, np.float32

_STRIP = 64  # lanes that are screened together; their table all but fits the first cache

# Where a strip's facts start. The first two are of each lane's marker in the plane at hand, and rows of the table have
# them too. The next four are its screen: a group of m people, with e more cases than chance, passes if
# e² >= constant + slope m (people - m). Fixed offsets in one array let LLVM see that they do not overlap.
_CASES, _SIZE, _PEOPLE, _CASE_SHARE, _CONSTANT, _SLOPE, _BOUND, _FACTS = range(0, 8 * _STRIP, _STRIP)
_NEVER = 1e30
_SPARE = 0.01  # the share by which the screen is lowered, for single precision
_FLOOR = 0.001  # comes out of the spare, so that empty groups do not pass


class _Scan(NamedTuple):
    sample: Sample
    criterion: Criterion
    facts: Singles  # [strip, _FACTS]
    table: Singles  # [mask, _CASES and _SIZE]: who has the lane's marker, and in the row only the mask's haplotypes
    typed: Ints  # by region of the block: the tally of who is typed in it and in the row
    scores: Floats  # the score to beat; that of its best rule, if it has one
    rules: Ints
    true: Ints  # the tally of who satisfies that rule, or -1


@leaf
def _set_screen(scan: _Scan, block: Block, row: int, k: int) -> None:
    """To pass every group that can beat region k's score.

    The likelihood ratio is at most a multiple of Pearson's statistic, since KL(q, p) / (q - p)² is convex in q.
    """
    typed, costs = scan.typed[k], scan.criterion.shape_cost[2]
    mask_cost = scan.sample.mask_cost[row] + scan.sample.mask_cost[block.regions[k]]
    needed = (1.0 - _SPARE) * max(scan.scores[k] + mask_cost + min(costs[0], costs[1], costs[2]), 0.0)
    cases, controls = counts_of(typed)
    n, constant, slope = max(float(cases + controls), 1.0), _NEVER, 0.0
    if has_both(typed) and scan.criterion.penalised:
        rarer = min(cases, controls) / n
        slope = needed * rarer**2 / (-math.log1p(-rarer) * n)
        constant = _FLOOR * slope * n
    elif has_both(typed):
        constant = (needed / (n * missing_scale(typed, scan.sample.total))) ** 2
    for lane in range(block.first[k], block.first[k + 1]):
        own = scan.facts[lane // _STRIP, lane % _STRIP :]
        own[_PEOPLE], own[_CASE_SHARE], own[_CONSTANT], own[_SLOPE] = n, cases / n, constant, slope


@disjoint
def _is_hopeful(cells: Singles, start: int, facts: Singles) -> bool:
    """Whether some marker of the strip may be part of a rule that passes.

    Merging cells never raises Pearson's statistic. So none of a marker's rules has more than the table that splits its
    people by the row's diplotypes.
    """
    for j in range(_STRIP):
        facts[_CASES + j] = facts[_SIZE + j] = facts[_BOUND + j] = 0
    for group in range(0, len(cells), 2):
        controls, cases = cells[group, start:], cells[group + 1, start:]
        for j in range(_STRIP):
            own, size = cases[j], controls[j] + cases[j]
            excess = own - facts[_CASE_SHARE + j] * size
            facts[_CASES + j] += own
            facts[_SIZE + j] += size
            facts[_BOUND + j] += excess * excess / max(size, F(1))
    hopeful = False
    for j in range(_STRIP):
        people, size = facts[_PEOPLE + j], facts[_SIZE + j]
        excess = facts[_CASES + j] - facts[_CASE_SHARE + j] * size
        bound = facts[_BOUND + j] + excess * excess / max(people - size, F(1))
        hopeful |= bound >= facts[_SLOPE + j] * people + F(4) * facts[_CONSTANT + j] / people
    return hopeful


@inline
def _passes(cases: np.float32, size: np.float32, facts: Singles, j: int) -> bool:
    """Whether these people of lane j's marker do, or the rest of them."""
    people, share, constant, slope = facts[_PEOPLE + j], facts[_CASE_SHARE + j], facts[_CONSTANT + j], facts[_SLOPE + j]
    rest = facts[_SIZE + j] - size
    excess, rest_excess = cases - share * size, facts[_CASES + j] - cases - share * rest
    return bool(
        (excess * excess >= constant + slope * size * (people - size))
        | (rest_excess * rest_excess >= constant + slope * rest * (people - rest))
    )


@inline
def _fill_and_screen(table: Singles, mask: int, cells: Singles, start: int, facts: Singles) -> bool:
    """Fill a row of the table from smaller masks by inclusion and exclusion, and say whether any lane passes."""
    a = mask & -mask
    b = (mask ^ a) & -(mask ^ a)  # the two lowest haplotypes; 0 if there is no second
    group = 2 * diplotype(popcount(U(a - 1)), popcount(U(max(a, b) - 1)))
    controls, cases, own = cells[U(group), start:], cells[U(group + 1), start:], table[U(mask)]
    no_a, no_b, neither = table[U(mask ^ a)], table[U(mask ^ b if b else 0)], table[U(mask ^ a ^ b)]
    passing = False
    for j in range(_STRIP):
        own_cases = cases[j] + no_a[_CASES + j] + no_b[_CASES + j] - neither[_CASES + j]
        size = cases[j] + controls[j] + no_a[_SIZE + j] + no_b[_SIZE + j] - neither[_SIZE + j]
        passing |= _passes(own_cases, size, facts, j)
        own[_CASES + j], own[_SIZE + j] = own_cases, size
    return passing


@inline
def _tally_of(cases: np.float32, size: np.float32) -> int:
    return tally_of(int(cases), int(size - cases))


@leaf
def _score_passing(scan: _Scan, block: Block, row: int, mask: int, plane: int, strip: int) -> None:
    """Keep each region's best rule of those that join a marker of the strip to the row's `mask` or its complement.

    A marker that changes nobody's outcome is never kept, since that would be a shorter rule in disguise.
    """
    sample, facts, costs, k = scan.sample, scan.facts[strip], scan.criterion.shape_cost[2], 0
    own, flags = scan.table[full_mask(sample, row) ^ mask], COMPLEMENT if plane & WITHOUT_MASK else 0
    for j in range(_STRIP):
        if not _passes(own[_CASES + j], own[_SIZE + j], facts, j):
            continue
        while block.first[k + 1] <= strip * _STRIP + j:
            k += 1
        region, before = block.regions[k], scan.scores[k]
        full, mask_cost = full_mask(sample, region), sample.mask_cost[row] + sample.mask_cost[region]
        other = strip * _STRIP + j - block.first[k]
        if plane & WITH_LAST:
            other += (full + 1) // 2
        if other == 0 or other == full:
            continue
        whole, lacking = _tally_of(facts[_CASES + j], facts[_SIZE + j]), _tally_of(own[_CASES + j], own[_SIZE + j])
        for complement in range(2):
            true = lacking if complement else whole - lacking
            score = evidence(scan.criterion, true, scan.typed[k], sample.total) - mask_cost
            score -= costs[complement + 1 if flags else complement]
            if score > scan.scores[k] + TIE and true != whole:
                carry = sample.carriers[sample.start[row] + mask]
                alone = tally(carry, sample.carriers[sample.start[region] + full], sample.case_words)
                if true != (scan.typed[k] - alone if complement else alone):
                    scan.scores[k], scan.true[k] = score, true
                    scan.rules[k, 0] = marker_code(region, other, flags)
                    scan.rules[k, 1] = marker_code(row, mask, COMPLEMENT if complement else 0)
        if scan.scores[k] > before:
            _set_screen(scan, block, row, k)


@leaf
def _offer_best(scan: _Scan, block: Block, size: int, row: int, cells: Singles, ranking: Ranking) -> None:
    """Offer the best rule that joins the row to each of the block's first `size` regions."""
    sample, full = scan.sample, full_mask(scan.sample, row)
    groups, present = 2 * diplotype(0, popcount(U(full))), sample.carriers[sample.start[row] + full]
    for k in range(size):
        others = sample.carriers[sample.start[block.regions[k] + 1] - 1]
        scan.typed[k] = sample.total if sample.complete else tally(present, others, sample.case_words)
        scan.scores[k], scan.true[k] = ranking.scores[-1], -1
        _set_screen(scan, block, row, k)
    strips = (block.first[size] + _STRIP - 1) // _STRIP
    for j in range(block.first[size] - (strips - 1) * _STRIP, _STRIP):
        scan.facts[strips - 1, _CONSTANT + j], scan.facts[strips - 1, _SLOPE + j] = _NEVER, 0
    for strip in range(strips):
        facts, start = scan.facts[strip], strip * _STRIP
        for plane in range(4):
            if not _is_hopeful(cells[plane, :groups], start, facts):
                continue
            for lacked in range(1, full):
                if _fill_and_screen(scan.table, lacked, cells[plane], start, facts):
                    _score_passing(scan, block, row, full ^ lacked, plane, strip)
    for k in range(size):
        if scan.true[k] >= 0:
            offer(ranking, scan.rules[k], scan.scores[k], signature(scan.true[k], scan.typed[k]))


@routine
def all_pairs(
    haplotypes: Bytes, counts: Ints, labels: Bytes, sample: Sample, criterion: Criterion, leader: int, ranking: Ranking
) -> None:
    """Offer the best rule for every pair of regions, and for each region with itself.

    The region with fewer haplotypes lies along the lanes, which keeps them few. The rows start at the `leader`, since
    the sooner the ranking holds good rules, the more the bound leaves out.
    """
    order, size, most, first_row = np.empty(len(counts), np.int64), 0, 1, 0
    for count in range(2, MOST_HAPLOTYPES + 1):
        for region in range(len(counts)):
            if counts[region] == count:
                if region == leader:
                    first_row = size
                order[size], size, most = region, size + 1, count
    groups, tallies, lanes = group_people(haplotypes, labels, most), new_tallies(most), most_lanes(most)
    facts, table = np.ones((lanes // _STRIP, _FACTS), np.float32), np.zeros((1 << most, 2 * _STRIP), np.float32)
    typed, true = np.empty(lanes, np.int64), np.empty(lanes, np.int64)
    scan = _Scan(sample, criterion, facts, table, typed, np.empty(lanes), np.zeros((lanes, WIDTH), np.int64), true)
    start = 0
    while start < size:
        block = new_block(haplotypes, counts, order[start:size], lanes)
        for step in range(size):
            place = (first_row + step) % size
            if place >= start:
                row, earlier = order[place], min(place + 1 - start, len(block.regions))
                cross(groups, row, counts[row], block, earlier, sample.complete, tallies)
                _offer_best(scan, block, earlier, row, tallies.cells, ranking)
        start += len(block.regions)
