"""The exact search for the best marker at one place in a rule.

A person has two haplotypes, so the carriers of a mask of three or more follow from those of smaller masks by
inclusion and exclusion. Bits are counted only for the masks of one or two: 28 of the 126 masks of 7 haplotypes.
A marker that changes nobody's outcome is never offered, since that would be a shorter rule in disguise.
"""

from typing import NamedTuple

import numpy as np

from haplopower.genetics.rule_codes import COMPLEMENT, NEW_TERM, marker_code
from haplopower.methods.haba.fitness import (
    TIE,
    Criterion,
    Sample,
    case_excess,
    classify,
    cost,
    evidence,
    has_both,
    loglik,
    signature,
    tally,
)
from haplopower.methods.haba.ranking import Ranking, offer
from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import inline, leaf

U = np.uint64


class Space(NamedTuple):
    """Room to work in."""

    bitsets: Words  # four
    tallies: Ints  # by mask
    rules: Ints  # four; `_exchange` keeps the last two while it calls what uses the first two


@leaf
def _tally_masks(people: Words, carriers: Words, case_words: int, tallies: Ints) -> None:
    """Of the `people` who carry each of a region's masks."""
    tallies[0], top = 0, 1
    while top < len(carriers):
        tallies[U(top)], second = tally(people, carriers[U(top)], case_words), 1
        while second < top:
            both = tallies[U(top)] + tallies[U(second)] - tally(people, carriers[U(top | second)], case_words)
            for rest in range(U(second)):
                each = tallies[U(top) | rest] + tallies[U(second) | rest]
                tallies[U(top | second) | rest] = each - tallies[rest] - both
            second *= 2
        top *= 2


@inline
def _any_reaches(x_log_x: Floats, tallies: Ints, sure: int, counted: int, plain: float, complement: float) -> bool:
    """Whether some mask's likelihood ratio reaches `plain`, or its complement's `complement`.

    Most regions have none, and this finds that out without a branch.
    """
    most, null = sure + tallies[-1], loglik(counted, x_log_x)
    best_plain = best_complement = -np.inf
    for mask in range(1, len(tallies) - 1):
        true, other = sure + tallies[U(mask)], most - tallies[U(mask)]
        best_plain = max(best_plain, loglik(true, x_log_x) + loglik(counted - true, x_log_x))
        best_complement = max(best_complement, loglik(other, x_log_x) + loglik(counted - other, x_log_x))
    return best_plain - null >= plain or best_complement - null >= complement


@leaf
def fill_place(
    sample: Sample, criterion: Criterion, rule: Ints, place: int, ranking: Ranking, space: Space, alone: bool
) -> None:
    """Offer the rule with each region's best marker at `place`.

    With `alone`, the marker's term is judged only on the people whom the other terms leave, and must lean their way.
    """
    work, tallies = space.bitsets, space.tallies
    settled, typed, open_, scratch = work[0], work[1], work[2], work[3]  # open: for whom the new marker decides
    joint = rule[place] & NEW_TERM
    rule[place] = marker_code(0, 0, joint)
    classify(sample, rule, settled, typed, scratch)
    plain_cost = cost(sample, criterion, rule)
    rule[place] |= COMPLEMENT
    classify(sample, rule, open_, typed, scratch)
    complement_cost = cost(sample, criterion, rule)
    for w in range(len(typed)):
        settled[w] &= typed[w]
        open_[w] &= typed[w] & ~settled[w]
    sure, counted = tally(settled, settled, sample.case_words), tally(typed, typed, sample.case_words)
    for region in range(len(sample.mask_cost)):
        carriers = sample.carriers[sample.start[region] : sample.start[region + 1]]
        full = len(carriers) - 1
        if not sample.complete:
            sure = tally(settled, carriers[full], sample.case_words)
            counted = tally(typed, carriers[full], sample.case_words)
        if not has_both(counted):
            continue
        _tally_masks(open_, carriers, sample.case_words, tallies)
        aside, lean = (sure, float(case_excess(sure, counted))) if alone else (0, 0.0)
        needed = ranking.scores[-1] + sample.mask_cost[region] - 2 * TIE
        rest = (sure - aside, counted - aside, needed + plain_cost, needed + complement_cost)
        if criterion.penalised and not _any_reaches(criterion.x_log_x, tallies[: full + 1], *rest):
            continue
        best, best_marker, best_true = -np.inf, 0, 0
        for mask in range(1, full):
            if tallies[mask] == 0 or tallies[mask] == tallies[full]:
                continue
            for complement in range(2):
                true = sure + (tallies[full] - tallies[mask] if complement else tallies[mask])
                score = evidence(criterion, true - aside, counted - aside, sample.total - aside)
                score -= complement_cost if complement else plain_cost
                if score > best + TIE and lean * case_excess(true - aside, counted - aside) >= 0:
                    best, best_marker, best_true = score, (mask | COMPLEMENT) if complement else mask, true
        if best_marker:
            rule[place] = marker_code(region, best_marker, joint)
            offer(ranking, rule, best - sample.mask_cost[region], signature(best_true, counted))
