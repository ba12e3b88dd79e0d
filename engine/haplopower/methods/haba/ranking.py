"""The best few rules seen so far, and what a search hands back."""

from typing import NamedTuple

import numpy as np

from haplopower.genetics.rule_codes import WIDTH, copy_rule, remove_marker, size_of
from haplopower.methods.haba.fitness import TIE, Criterion, Sample, score_rule, tally_rule
from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import inline, leaf, routine


class Ranking(NamedTuple):
    """The best first. Empty places score -inf."""

    rules: Ints
    scores: Floats
    signatures: Ints


class Found(NamedTuple):
    """For each search, the best rule of each size; in place of size 0, the rule chosen."""

    rules: Ints  # [search, size, marker]
    scores: Floats  # [search, size]; -inf for a size that was not reached
    tallies: Ints  # [search, size, 2]: who satisfies the rule, and who counts
    iterations: Ints  # [search]: when the genetic algorithm last gained


@routine
def new_ranking(places: int) -> Ranking:
    return Ranking(np.zeros((places, WIDTH), np.int64), np.full(places, -np.inf), np.full(places, -1))


@inline
def _beats(rule: Ints, score: float, ranking: Ranking, place: int) -> bool:
    """Fewer markers win a tie."""
    other = ranking.scores[place]
    return score > other + TIE or (score >= other - TIE and size_of(rule) < size_of(ranking.rules[place]))


@leaf
def offer(ranking: Ranking, rule: Ints, score: float, signature: int) -> None:
    """Rank the rule if it is good enough. Rules of one signature share a place, or copies would crowd out the rest."""
    place = len(ranking.scores) - 1
    if not _beats(rule, score, ranking, place):
        return
    for earlier in range(place):
        if ranking.signatures[earlier] == signature:
            if not _beats(rule, score, ranking, earlier):
                return
            place = earlier
            break
    while place and _beats(rule, score, ranking, place - 1):
        copy_rule(ranking.rules[place - 1], ranking.rules[place])
        ranking.scores[place], ranking.signatures[place] = ranking.scores[place - 1], ranking.signatures[place - 1]
        place -= 1
    copy_rule(rule, ranking.rules[place])
    ranking.scores[place], ranking.signatures[place] = score, signature


@inline
def keep_if_best(found: Found, search: int, rule: Ints, score: float) -> None:
    size = size_of(rule)
    if score > found.scores[search, size] + TIE:
        found.scores[search, size] = score
        copy_rule(rule, found.rules[search, size])


@leaf
def best_size(scores: Floats) -> int:
    best = 1
    for size in range(2, len(scores)):
        if scores[size] > scores[best] + TIE:
            best = size
    return best


@leaf
def _prune(sample: Sample, criterion: Criterion, rule: Ints, shorter: Ints, work: Words) -> float:
    """Drop the weakest marker until each one adds the criterion's margin to the score. Return the score."""
    score = score_rule(sample, criterion, rule, work)[0]
    while size_of(rule) > 1:
        weakest, without = 0, -np.inf
        for j in range(size_of(rule)):
            copy_rule(rule, shorter)
            remove_marker(shorter, j)
            own = score_rule(sample, criterion, shorter, work)[0]
            if own > without:
                weakest, without = j, own
        if score - without > criterion.margin + TIE:
            break
        remove_marker(rule, weakest)
        score = without
    return score


@routine
def conclude(found: Found, search: int, sample: Sample, criterion: Criterion, work: Words) -> None:
    """Prune the best rule of each size, and choose the best of what is left."""
    rules, scores = found.rules[search], found.scores[search]
    chosen, pruned, scratch = new_ranking(1), np.empty(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    for size in range(1, len(scores)):
        if scores[size] > -np.inf:
            copy_rule(rules[size], pruned)
            offer(chosen, pruned, _prune(sample, criterion, pruned, scratch, work), size)
    copy_rule(chosen.rules[0], rules[0])
    scores[0] = chosen.scores[0]
    for size in range(len(scores)):
        found.tallies[search, size, 0], found.tallies[search, size, 1] = tally_rule(sample, rules[size], work)
