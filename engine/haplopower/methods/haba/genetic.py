"""The paper's search: a genetic algorithm over 300 models. The paper does not give its operators; these are ours.

As in the paper's definition of a model, markers are plain and each has a region of its own.
"""

import numpy as np

from haplopower.genetics.rule_codes import (
    MASK,
    NEW_TERM,
    REGION_SHIFT,
    WIDTH,
    copy_rule,
    insert_marker,
    marker_code,
    remove_marker,
    size_of,
)
from haplopower.methods.haba.fitness import TIE, Criterion, Sample, pack, score_rule
from haplopower.methods.haba.ranking import Found, conclude, keep_if_best, new_ranking, offer
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Ints, Words
from haplopower.numerics.jit import inline, kernel, leaf, routine

MODELS = 300
_SURVIVORS = 100  # the best distinct models, which pass to the next iteration and breed the rest
_CROSSOVER, _NEWCOMERS = 0.3, 0.1  # shares of the new models; the others are mutants
_MOST_AT_FIRST = 3  # markers of a newcomer
_ADD, _DROP, _DROP_OR_MOVE, _REPLACE, _FLIP_OPERATOR, _FLIP_FLAG = range(6)
_MUTATIONS = np.array([_ADD, _ADD, _DROP, _DROP_OR_MOVE, _REPLACE, _FLIP_OPERATOR, _FLIP_FLAG, _FLIP_FLAG, _FLIP_FLAG])


@leaf
def _random_marker(state: Words, counts: Ints) -> int:
    while True:
        region = random.below(state, len(counts))
        if counts[region] > 1:
            mask = 1 + random.below(state, (1 << counts[region]) - 2)
            return marker_code(region, mask, NEW_TERM if random.below(state, 2) else 0)


@leaf
def _mutate(state: Words, counts: Ints, most: int, rule: Ints) -> None:
    """A rule too long to add to drops a marker. Any other mutation that cannot be made flips a haplotype's flag."""
    size = size_of(rule)
    j, kind = random.below(state, size), _MUTATIONS[random.below(state, len(_MUTATIONS))]
    if kind == _ADD and size < most:
        insert_marker(rule, random.below(state, size + 1), _random_marker(state, counts))
    elif kind in (_ADD, _DROP, _DROP_OR_MOVE) and size > 1:
        marker = (rule[j] | NEW_TERM) if random.below(state, 2) else (rule[j] & ~NEW_TERM)
        remove_marker(rule, j)
        if kind == _DROP_OR_MOVE and random.below(state, 2):
            insert_marker(rule, random.below(state, size), marker)
    elif kind == _REPLACE:
        rule[j] = _random_marker(state, counts)
    elif kind == _FLIP_OPERATOR and j > 0:
        rule[j] ^= NEW_TERM
    else:
        count = counts[rule[j] >> REGION_SHIFT]
        full, flag = (1 << count) - 1, 1 << random.below(state, count)
        rule[j] ^= flag if 0 < (rule[j] ^ flag) & MASK < full else full


@leaf
def _cross(state: Words, other: Ints, most: int, rule: Ints) -> None:
    """Keep the rule's head, and join the other's tail to it."""
    head, tail = 1 + random.below(state, size_of(rule)), random.below(state, size_of(other))
    for j in range(head, WIDTH):
        rule[j] = other[tail + j - head] if j < most and tail + j - head < WIDTH else 0


@leaf
def _drop_repeats(rule: Ints) -> None:
    """Keep the last marker of each region."""
    for j in range(size_of(rule) - 2, -1, -1):
        for later in range(j + 1, size_of(rule)):
            if rule[later] >> REGION_SHIFT == rule[j] >> REGION_SHIFT:
                remove_marker(rule, j)
                break


@inline
def _parent(state: Words, parents: Ints) -> int:
    """The better of two drawn at random."""
    return min(random.below(state, len(parents)), random.below(state, len(parents)))


@routine
def _evolve(
    state: Words, sample: Sample, criterion: Criterion, counts: Ints, halt_after: int, found: Found, search: int
) -> None:
    most = found.scores.shape[1] - 1
    survivors, parents = new_ranking(_SURVIVORS), np.zeros((_SURVIVORS, WIDTH), np.int64)
    child, work = np.zeros(WIDTH, np.int64), np.empty((3, len(sample.everyone)), np.uint64)
    best, living, iteration, last_gain = -np.inf, 0, 0, 0
    while iteration - last_gain < halt_after:
        iteration += 1
        for _ in range(MODELS - living):
            chance = random.uniform(state)
            if living == 0 or chance < _NEWCOMERS:
                size = 1 + random.below(state, min(most, _MOST_AT_FIRST))
                for j in range(WIDTH):
                    child[j] = _random_marker(state, counts) if j < size else 0
            else:
                copy_rule(parents[_parent(state, parents[:living])], child)
                if chance < _NEWCOMERS + _CROSSOVER:
                    _cross(state, parents[_parent(state, parents[:living])], most, child)
                else:
                    _mutate(state, counts, most, child)
            _drop_repeats(child)
            score, signature = score_rule(sample, criterion, child, work)
            keep_if_best(found, search, child, score)
            if score >= survivors.scores[-1] - TIE:
                offer(survivors, child, score, signature)
        living = 0
        while living < _SURVIVORS and survivors.rules[living, 0]:
            copy_rule(survivors.rules[living], parents[living])
            living += 1
        if survivors.scores[0] > best + TIE:
            best, last_gain = survivors.scores[0], iteration
    found.iterations[search] = last_gain
    conclude(found, search, sample, criterion, work)


@kernel
def genetic_search(
    haplotypes: Bytes,
    counts: Ints,
    which: Ints,
    labels: Bytes,
    criterion: Criterion,
    found: Found,
    halt_after: int,
    key: int,
    counters: Ints,
) -> None:
    """Search number i is of data set `which[i]`, with `labels[i]`, and has the random stream (key, counters[i])."""
    state = np.empty(4, np.uint64)
    for search in range(len(which)):
        random.seed(state, key, counters[search])
        sample = pack(haplotypes[which[search]], counts[which[search]], labels[search], criterion.price)
        _evolve(state, sample, criterion, counts[which[search]], halt_after, found, search)
