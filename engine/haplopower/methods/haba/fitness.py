"""A data set as bitsets, and the score of a rule on it.

Cases fill the first words of a bitset and controls the rest. A *tally* holds a count of cases in its upper half and
one of controls in its lower, so that one addition adds both.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.rule_codes import COMPLEMENT, MASK, REGION_SHIFT, ends_term, size_of
from haplopower.numerics.arrays import Bytes, Floats, Ints, Words
from haplopower.numerics.bits import popcount
from haplopower.numerics.jit import inline, leaf, routine

U = np.uint64
CASE, CONTROL, LEFT_OUT = 1, 0, -1
TIE = 1e-6  # scores this close are equal
_HALF = 32  # bits of a tally
ONE_CASE = 1 << _HALF
_SHORT = 4  # markers, for `_count_short`


class Criterion(NamedTuple):
    penalised: bool
    shape_cost: Floats  # [markers, complements]
    margin: float  # what each marker of the chosen rule must add to the score
    x_log_x: Floats  # of 0, 1, 2, ... people
    price: float  # of a unit of description length: 0 without a penalty, else the copies that stand for one person


class Sample(NamedTuple):
    carriers: Words  # [start[region] + mask, word]: who has a haplotype of the mask; so the full mask is who is typed
    start: Ints
    mask_cost: Floats  # by region
    everyone: Words
    case_words: int
    total: int  # the tally of everyone
    complete: bool  # nobody is missing anywhere


@inline
def tally_of(cases: int, controls: int) -> int:
    return cases << _HALF | controls


@inline
def counts_of(group: int) -> tuple[int, int]:
    """The cases and controls in a tally."""
    return group >> _HALF, group & (ONE_CASE - 1)


@routine
def pack(haplotypes: Bytes, counts: Ints, labels: Bytes, price: float) -> Sample:
    """From `haplotypes[region, 2, person]`, each region's number of them, and CASE, CONTROL or LEFT_OUT for each."""
    cases = controls = 0
    for label in labels:  # this loop and the next add booleans, since permuted labels would foil a branch
        cases, controls = cases + (label == CASE), controls + (label == CONTROL)
    case_words = (cases + 63) // 64
    words = case_words + (controls + 63) // 64
    people, everyone = np.empty(64 * words, np.int64), np.zeros(words, np.uint64)
    next_case, next_control = 0, 64 * case_words
    for i in range(len(labels)):
        if labels[i] != LEFT_OUT:
            place = next_case if labels[i] == CASE else next_control
            next_case, next_control = next_case + (labels[i] == CASE), next_control + (labels[i] == CONTROL)
            people[place] = i
            everyone[U(place) // U(64)] |= U(1) << U(place % 64)
    start, mask_cost = np.zeros(len(counts) + 1, np.int64), np.zeros(len(counts))
    for region in range(len(counts)):
        start[region + 1] = start[region] + (1 << counts[region])
        mask_cost[region] = price * math.log(max(1, (1 << counts[region]) - 2))
    carriers, complete = np.zeros((start[-1], words), np.uint64), True
    for region in range(len(counts)):
        own = carriers[start[region] : start[region + 1]]
        _fill_region(haplotypes[region], people, everyone, own)
        for w in range(words):
            complete = complete and own[-1, w] == everyone[w]
    return Sample(carriers, start, mask_cost, everyone, case_words, tally_of(cases, controls), complete)


@leaf
def _fill_region(haplotypes: Bytes, people: Ints, everyone: Words, carriers: Words) -> None:
    for w in range(len(everyone)):
        for bit in range(popcount(everyone[w])):
            i = U(people[U(64 * w + bit)])
            a, b = haplotypes[0, i], haplotypes[1, i]
            if a >= 0:
                carriers[U(1) << U(a), U(w)] |= U(1) << U(bit)
                carriers[U(1) << U(b), U(w)] |= U(1) << U(bit)
    for mask in range(3, len(carriers)):
        rest = mask & (mask - 1)
        if rest:
            for w in range(len(everyone)):
                carriers[mask, w] = carriers[rest, w] | carriers[mask ^ rest, w]


@inline
def full_mask(sample: Sample, region: int) -> int:
    return sample.start[region + 1] - sample.start[region] - 1


@inline
def tally(first: Words, second: Words, case_words: int) -> int:
    """Of the people in both sets."""
    cases = controls = 0
    for w in range(U(case_words)):
        cases += popcount(first[w] & second[w])
    for w in range(U(case_words), U(len(first))):
        controls += popcount(first[w] & second[w])
    return tally_of(cases, controls)


@inline
def _operands(sample: Sample, rule: Ints, j: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """A marker's row of carriers, and words of all ones if it is a complement and if it ends its term."""
    row = U(sample.start[U(rule[j] >> REGION_SHIFT)] + (rule[j] & MASK))
    return row, ~U(0) if rule[j] & COMPLEMENT else U(0), ~U(0) if ends_term(rule, j) else U(0)


@inline
def classify(sample: Sample, rule: Ints, true: Words, typed: Words, term: Words) -> None:
    """Fill `true` with who satisfies the rule, and `typed` with who counts. An empty mask leaves nobody out."""
    for w in range(len(true)):
        true[w], typed[w], term[w] = 0, sample.everyone[w], ~U(0)
    for j in range(size_of(rule)):
        row, flip, ends = _operands(sample, rule, j)
        if ends:
            for w in range(len(true)):
                true[w] |= term[w] & (sample.carriers[row, w] ^ flip)
                term[w] = ~U(0)
        else:
            for w in range(len(true)):
                term[w] &= sample.carriers[row, w] ^ flip
        if rule[j] & MASK and not sample.complete:
            present = sample.carriers[sample.start[(rule[j] >> REGION_SHIFT) + 1] - 1]
            for w in range(len(true)):
                typed[w] &= present[w]


@inline
def _count_short(sample: Sample, rule: Ints, start: int, stop: int) -> int:
    """Who satisfies a rule of up to four markers, in one pass without stores: twice as fast as `classify`.

    The zeros after a shorter rule read as markers that nobody carries, so they add nobody.
    """
    a, not_a, a_ends = _operands(sample, rule, 0)
    b, not_b, b_ends = _operands(sample, rule, 1)
    c, not_c, c_ends = _operands(sample, rule, 2)
    d, not_d, _ = _operands(sample, rule, 3)
    carriers, count = sample.carriers, 0
    for w in range(U(start), U(stop)):
        first = carriers[a, w] ^ not_a
        second = (first | a_ends) & (carriers[b, w] ^ not_b)
        third = (second | b_ends) & (carriers[c, w] ^ not_c)
        fourth = (third | c_ends) & (carriers[d, w] ^ not_d)
        count += popcount((first & a_ends | second & b_ends | third & c_ends | fourth) & sample.everyone[w])
    return count


@inline
def tally_rule(sample: Sample, rule: Ints, work: Words) -> tuple[int, int]:
    """The tallies of who satisfies the rule and of who counts. `work` has room for three bitsets."""
    if sample.complete and rule[_SHORT] == 0:
        cases = _count_short(sample, rule, 0, sample.case_words)
        return tally_of(cases, _count_short(sample, rule, sample.case_words, len(sample.everyone))), sample.total
    true, typed = work[0], work[1]
    classify(sample, rule, true, typed, work[2])
    counted = sample.total if sample.complete else tally(typed, typed, sample.case_words)
    return tally(true, typed, sample.case_words), counted


@inline
def has_both(group: int) -> bool:
    cases, controls = counts_of(group)
    return cases > 0 and controls > 0


@inline
def case_excess(true: int, typed: int) -> int:
    """Sensitivity + specificity - 1 of a rule that predicts cases, times the cases and the controls: a whole number."""
    (true_cases, true_controls), (cases, controls) = counts_of(true), counts_of(typed)
    return true_cases * controls - true_controls * cases


@inline
def missing_scale(typed: int, total: int) -> float:
    """Gives `case_excess` the variance that it has by chance with everyone typed, so that no rule gains by gaps."""
    if typed == total:
        return 1.0
    (cases, controls), (all_cases, all_controls) = counts_of(typed), counts_of(total)
    own = max(1.0, float(cases) * controls * (cases + controls))
    return math.sqrt(float(all_cases) * all_controls * (all_cases + all_controls) / own)


@inline
def loglik(group: int, x_log_x: Floats) -> float:
    cases, controls = counts_of(group)
    return x_log_x[U(cases)] + x_log_x[U(controls)] - x_log_x[U(cases + controls)]


@inline
def evidence(criterion: Criterion, true: int, typed: int, total: int) -> float:
    """The log likelihood ratio of the 2 x 2 table, or else the paper's fitness on the scale of `case_excess`.

    Both are the same for a rule and its negation, so the search need not know which group a rule predicts.
    """
    if not criterion.penalised:
        return abs(case_excess(true, typed)) * missing_scale(typed, total)
    table = criterion.x_log_x
    return loglik(true, table) + loglik(typed - true, table) - loglik(typed, table)


@inline
def cost(sample: Sample, criterion: Criterion, rule: Ints) -> float:
    """The rule's description length. An empty mask costs nothing."""
    size, complements, masks = size_of(rule), 0, 0.0
    for j in range(size):
        complements += 1 if rule[j] & COMPLEMENT else 0
        masks += sample.mask_cost[rule[j] >> REGION_SHIFT] if rule[j] & MASK else 0.0
    return masks + criterion.shape_cost[size, complements]


@inline
def signature(true: int, typed: int) -> int:
    """The same for rules that split the people alike."""
    return min(true, typed - true)


@leaf
def score_rule(sample: Sample, criterion: Criterion, rule: Ints, work: Words) -> tuple[float, int]:
    """The rule's score, which is -inf if it leaves out every case or every control, and its signature."""
    true, typed = tally_rule(sample, rule, work)
    score = evidence(criterion, true, typed, sample.total) - cost(sample, criterion, rule)
    return score if has_both(typed) else -np.inf, signature(true, typed)
