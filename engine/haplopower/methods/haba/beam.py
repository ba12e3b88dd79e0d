"""The default search: exact for one and two markers, then a beam that grows its rules and refits their markers."""

from typing import cast

import numpy as np

from haplopower.genetics.rule_codes import (
    COMPLEMENT,
    MASK,
    NEW_TERM,
    PRESENT,
    REGION_SHIFT,
    WIDTH,
    copy_rule,
    ends_term,
    insert_marker,
    remove_marker,
    size_of,
)
from haplopower.methods.haba.fitness import TIE, Criterion, Sample, pack, score_rule
from haplopower.methods.haba.pairs import all_pairs
from haplopower.methods.haba.places import Space, fill_place
from haplopower.methods.haba.ranking import Found, Ranking, best_size, conclude, keep_if_best, new_ranking, offer
from haplopower.numerics.arrays import Bytes, Ints, Words
from haplopower.numerics.bits import popcount
from haplopower.numerics.jit import kernel, leaf, routine

_BEAM = 4
_LONGEST_TERM = 3  # that is added in one step
_PATIENCE = 2  # sizes in a row that may fail to gain
# For each plain bool, Numba would compile `fill_place` again.
_ALONE, _WITH_OTHERS = cast(bool, np.True_), cast(bool, np.False_)


@leaf
def _to_dual(rule: Ints) -> bool:
    """Turn a plain AND or a plain OR into its De Morgan dual. Any other rule is left as it is."""
    size, terms = size_of(rule), 0
    for j in range(size):
        terms += 1 if ends_term(rule, j) else 0
    if 1 < terms < size:
        return False
    for j in range(size):
        rule[j] ^= COMPLEMENT | NEW_TERM
    return True


@leaf
def _grow(sample: Sample, criterion: Criterion, rule: Ints, ranking: Ranking, space: Space) -> None:
    """Offer the best ways to add a marker: to each term or as a new one, in the rule or in its dual."""
    base, trial, size = space.rules[0], space.rules[1], size_of(rule)
    copy_rule(rule, base)
    for dual in range(2):
        if dual and (size == 0 or not _to_dual(base)):
            return
        for j in range(size + 1):
            repeats = dual and j == (size if ends_term(base, 0) else size - 1)  # a longer plain AND or OR again
            if not repeats and (j == size or ends_term(base, j)):
                place = min(j + 1, size)
                copy_rule(base, trial)
                insert_marker(trial, place, (PRESENT | NEW_TERM) if j == size else PRESENT)
                fill_place(sample, criterion, trial, place, ranking, space, _WITH_OTHERS)


@leaf
def _exchange(sample: Sample, criterion: Criterion, ranking: Ranking, space: Space, found: Found, search: int) -> None:
    """Take each marker out of the best rule and put the best one back anywhere, until that gains nothing."""
    leader, shorter, before = space.rules[2], space.rules[3], -np.inf
    while ranking.scores[0] > before + TIE:
        before = ranking.scores[0]
        copy_rule(ranking.rules[0], leader)
        for j in range(size_of(leader)):
            copy_rule(leader, shorter)
            remove_marker(shorter, j)
            if size_of(shorter) > 2:
                keep_if_best(found, search, shorter, score_rule(sample, criterion, shorter, space.bitsets)[0])
            _grow(sample, criterion, shorter, ranking, space)


@routine
def _add_term(sample: Sample, criterion: Criterion, rule: Ints, space: Space, found: Found, search: int) -> None:
    """Try whole new terms, on the rule and on its dual. Their first markers alone would make the rule worse."""
    base, trial, size = space.rules[0], space.rules[1], size_of(rule)
    copy_rule(rule, base)
    for dual in range(2):
        if dual and not _to_dual(base):
            return
        beam, stop = new_ranking(1), min(size + _LONGEST_TERM, found.scores.shape[1] - 1)
        copy_rule(base, beam.rules[0])
        for place in range(size, stop):
            promising, finished = new_ranking(_BEAM if place == size else 1), new_ranking(1)
            for earlier in beam.rules:
                if size_of(earlier) == place:
                    copy_rule(earlier, trial)
                    trial[place] = (PRESENT | NEW_TERM) if place == size else PRESENT
                    if place > size:  # `_grow` has tried the terms of one marker
                        fill_place(sample, criterion, trial, place, finished, space, _WITH_OTHERS)
                    if place + 1 < stop:
                        fill_place(sample, criterion, trial, place, promising, space, _ALONE)
            keep_if_best(found, search, finished.rules[0], finished.scores[0])
            beam = promising


@leaf
def _lopsidedness(rule: Ints, counts: Ints) -> float:
    """How far from one half the rule's frequency would be with independent markers and equal haplotype frequencies."""
    false, term = 1.0, 1.0
    for j in range(size_of(rule)):
        lacking = (1.0 - popcount(np.uint64(rule[j] & MASK)) / counts[rule[j] >> REGION_SHIFT]) ** 2
        term *= lacking if rule[j] & COMPLEMENT else 1.0 - lacking
        if ends_term(rule, j):
            false, term = false * (1.0 - term), 1.0
    return abs(false - 0.5)


@leaf
def _settle_ties(sample: Sample, criterion: Criterion, counts: Ints, rule: Ints, work: Words) -> None:
    """Where a haplotype's flag decides nobody in the sample, set it so that the unseen diplotypes join the commoner
    side of the rule. Sampling by status enriches the rarer side, so there they would more likely have been seen.
    """
    standing = score_rule(sample, criterion, rule, work)
    for j in range(size_of(rule)):
        count = counts[rule[j] >> REGION_SHIFT]
        for haplotype in range(count):
            before = _lopsidedness(rule, counts)
            rule[j] ^= 1 << haplotype
            better = 0 < rule[j] & MASK < (1 << count) - 1 and _lopsidedness(rule, counts) > before
            if not better or score_rule(sample, criterion, rule, work) != standing:
                rule[j] ^= 1 << haplotype


@routine
def _search(haplotypes: Bytes, counts: Ints, labels: Bytes, criterion: Criterion, found: Found, search: int) -> None:
    sample, most = pack(haplotypes, counts, labels, criterion.price), 0
    for count in counts:
        most = max(most, count)
    bitsets = np.empty((4, len(sample.everyone)), np.uint64)
    space = Space(bitsets, np.empty(1 << most, np.int64), np.zeros((4, WIDTH), np.int64))
    scores, beam = found.scores[search], new_ranking(1)  # it starts with the empty rule
    for size in range(1, len(scores)):
        grown, ahead = new_ranking(_BEAM), found.rules[search, size]
        if size > 2 and ahead[0]:
            offer(grown, ahead, *score_rule(sample, criterion, ahead, space.bitsets))
        if size == 2:
            all_pairs(haplotypes, counts, labels, sample, criterion, beam.rules[0, 0] >> REGION_SHIFT, grown)
        else:
            for place in range(len(beam.rules)):
                if size_of(beam.rules[place]) == size - 1:
                    _grow(sample, criterion, beam.rules[place], grown, space)
        if size > 2:
            _exchange(sample, criterion, grown, space, found, search)
        keep_if_best(found, search, grown.rules[0], grown.scores[0])
        beam = grown
        if size >= best_size(scores) + _PATIENCE:
            for longer in range(size + 1, len(scores)):
                scores[longer] = -np.inf  # only glimpsed
            break
        if grown.rules[0, 0]:
            _add_term(sample, criterion, grown.rules[0], space, found, search)
    for size in range(1, len(scores)):
        _settle_ties(sample, criterion, counts, found.rules[search, size], space.bitsets)
    conclude(found, search, sample, criterion, space.bitsets)


@kernel
def beam_search(
    haplotypes: Bytes, counts: Ints, which: Ints, labels: Bytes, criterion: Criterion, found: Found
) -> None:
    """Search number i is of data set `which[i]`, with `labels[i]`."""
    for search in range(len(which)):
        _search(haplotypes[which[search]], counts[which[search]], labels[search], criterion, found, search)
