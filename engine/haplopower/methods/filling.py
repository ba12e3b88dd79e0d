"""Missing calls, filled in from the people who are most like their owner at the SNPs in LD. The trait plays no part.

Each call is copied from a donor who is drawn at random. The likeliest code would not do: it moves people towards the
common genotypes, which looks like association if cases lack more calls than controls.
"""

import numpy as np

from haplopower.genetics.data import MISSING
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints, Words
from haplopower.numerics.bits import popcount
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.random import below, scramble, seed

U = np.uint64
_CODES = 3
_REACH = 50  # SNPs on either side, among which a SNP's guides are sought
_MOST_GUIDES = 12
_BLOCK = 64  # words, of 64 people each. A donor is sought in one block, so that the cost grows only as the sample does
_MIDDLE = 0.5  # standard deviations on either side of a covariate's mean


def fill_calls(codes: Bytes, covariates: Floats, starts: Ints) -> None:
    """In place, in [data set, locus, person] codes. Whoever has no call in one of the genes stays as they are."""
    if codes.min(initial=0) == MISSING:
        _fill_batch(codes, _thirds(covariates), starts)


def _thirds(covariates: Floats) -> Bytes:
    """Low, middle or high, so that a covariate can guide as a SNP does. Thus a confounder keeps its tie to the SNPs."""
    known = np.isfinite(covariates)
    count = np.maximum(known.sum(axis=2, keepdims=True), 1)
    centred = covariates - covariates.sum(axis=2, keepdims=True, where=known) / count
    limit = _MIDDLE * np.sqrt(np.square(centred).sum(axis=2, keepdims=True, where=known) / count)
    return np.where(known, 1 + (centred > limit) - (centred < -limit), MISSING).astype(np.int8)


@leaf
def _mark(codes: Bytes, sets: Words) -> None:
    """`sets` is [code, word], with a bit for each person."""
    for i in range(len(codes)):
        if codes[i] != MISSING:
            sets[codes[i], i >> 6] |= U(1) << U(i & 63)


@leaf
def _dependence(one: Words, other: Words, table: Floats) -> float:
    """Pearson's chi-square of two variables' sets. `table` is scratch."""
    people = 0.0
    for a in range(_CODES):
        for b in range(_CODES):
            count = 0
            for word in range(one.shape[1]):
                count += popcount(one[a, word] & other[b, word])
            table[a, b] = count
            people += count
    statistic = 0.0
    for a in range(_CODES):
        for b in range(_CODES):
            margins = (table[a, 0] + table[a, 1] + table[a, 2]) * (table[0, b] + table[1, b] + table[2, b])
            if margins > 0.0:
                statistic += (people * table[a, b] - margins) ** 2 / (people * margins)
    return statistic


@routine
def _guides(sets: Words, snp: int, snps: int) -> Ints:
    """The SNPs nearby and the covariates that say most about this SNP, the best first."""
    guides, strengths, table = np.empty(_MOST_GUIDES + 1, np.int64), np.empty(_MOST_GUIDES + 1), np.empty((3, 3))
    count = 0
    for other in range(len(sets)):
        if other == snp or (other < snps and abs(other - snp) > _REACH):
            continue
        strength, place = _dependence(sets[snp], sets[other], table), count
        while place > 0 and strengths[place - 1] < strength:
            guides[place], strengths[place] = guides[place - 1], strengths[place - 1]
            place -= 1
        guides[place], strengths[place] = other, strength
        count = min(count + 1, _MOST_GUIDES)
    return guides[:count]


@leaf
def _narrow(donors: Words, alike: Words) -> None:
    """Keep the donors who are alike, unless that would leave none."""
    left = U(0)
    for word in range(len(donors)):
        left |= donors[word] & alike[word]
    if left:
        for word in range(len(donors)):
            donors[word] &= alike[word]


@leaf
def _draw(people: Words, state: Words) -> int:
    """A member of a set that is not empty."""
    count = 0
    for word in range(len(people)):
        count += popcount(people[word])
    rank, word = below(state, count), 0
    while rank >= popcount(people[word]):
        rank -= popcount(people[word])
        word += 1
    members = people[word]
    for _ in range(rank):
        members &= members - U(1)
    return 64 * word + popcount(~members & (members - U(1)))


@routine
def _typed_in_every_gene(codes: Bytes, starts: Ints) -> Flags:
    typed = np.ones(codes.shape[1], np.bool_)
    for gene in range(len(starts) - 1):
        called = np.zeros(len(typed), np.bool_)
        for snp in range(starts[gene], starts[gene + 1]):
            for i in range(len(typed)):
                called[i] |= codes[snp, i] != MISSING
        for i in range(len(typed)):
            typed[i] &= called[i]
    return typed


@routine
def _fill_snp(codes: Bytes, thirds: Bytes, sets: Words, snp: int, wanted: Flags, state: Words) -> None:
    own, snps, words = codes[snp], len(codes), sets.shape[2]
    called, gaps, known, missing = np.empty(len(own), np.int64), np.empty(len(own), np.int64), 0, 0
    for i in range(len(own)):
        if own[i] != MISSING:
            called[known] = i
            known += 1
        elif wanted[i]:
            gaps[missing] = i
            missing += 1
    if known == 0 or missing == 0:
        return
    guides, scratch = _guides(sets, snp, snps), np.empty(_BLOCK, np.uint64)
    for i in gaps[:missing]:
        first = (
            called[below(state, known)] // (64 * _BLOCK) * _BLOCK
        )  # not their own block: rows may be sorted by trait
        donors = scratch[: min(_BLOCK, words - first)]
        for word in range(len(donors)):
            donors[word] = sets[snp, 0, first + word] | sets[snp, 1, first + word] | sets[snp, 2, first + word]
        for guide in guides:
            code = codes[guide, i] if guide < snps else thirds[guide - snps, i]
            if code != MISSING:
                _narrow(donors, sets[guide, code, first:])
        own[i] = own[64 * first + _draw(donors, state)]
    _mark(own, sets[snp])  # they guide the later SNPs, so that a person's filled calls agree with each other


@kernel
def _fill_batch(codes: Bytes, thirds: Bytes, starts: Ints) -> None:
    (count, snps, people), state = codes.shape, np.empty(4, np.uint64)
    for r in range(count):
        sets, digest = np.zeros((snps + thirds.shape[1], _CODES, (people + 63) // 64), np.uint64), U(0)
        for row in range(len(sets)):
            _mark(codes[r, row] if row < snps else thirds[r, row - snps], sets[row])
        for word in sets[:snps].ravel():
            digest = scramble(digest ^ word)
        seed(
            state, int(np.int64(digest)), people
        )  # by the calls alone: every method and every trait gets the same fill
        wanted = _typed_in_every_gene(codes[r], starts)
        for snp in range(snps):
            _fill_snp(codes[r], thirds[r], sets, snp, wanted, state)
