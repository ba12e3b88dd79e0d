"""Distinct genotype patterns, and the haplotype pairs that could explain each.

A haplotype is one integer with a bit field per locus; locus l takes bits `shifts[l]` to `shifts[l + 1]`. A pattern
is two such integers, of the smaller and the larger alleles. A missing call is stored as smaller 1, larger 0.
Where phase is known, a pattern also has one of its two haplotypes, and only its missing calls leave its pair in doubt.
"""

from functools import lru_cache
from operator import getitem
from typing import NamedTuple

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Region
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.rows import before_zeros

MOST_BITS = 62
MOST_PAIRS = 20_000_000  # about 1 GB


class Patterns(NamedTuple):
    low: Ints
    high: Ints
    people: Floats  # how many have each pattern
    of_person: Ints  # or of each unit, where people are counted
    chromosome: Ints  # the smaller of the two haplotypes, with 0 for a missing call; empty unless phase is known


class Pairs(NamedTuple):
    """Pattern g has the unordered pairs `start[g]` to `start[g + 1]`; `first` and `second` index `haplotypes`."""

    start: Ints
    first: Ints
    second: Ints
    haplotypes: Ints


class Coding(NamedTuple):
    shifts: Ints
    allele_counts: Ints
    phased: bool


@lru_cache(maxsize=256)
def coding_of(region: Region, phased: bool = False) -> Coding:
    """Whatever is to be phased needs its layout's `phased`. Naming haplotypes does not."""
    for locus in region.loci:
        if locus.written == "indicator":
            raise InputError(f"{locus.name} is a 0/1 indicator and not a genotype, so it has no haplotypes.")
    counts = [len(locus.alleles) for locus in region.loci]
    shifts = np.cumsum([0] + [max(1, (count - 1).bit_length()) for count in counts], dtype=np.int64)
    if shifts[-1] > MOST_BITS:
        raise InputError(
            f"region {region.name} has {len(counts)} loci, too many to phase. The limit is {MOST_BITS} SNPs, where "
            "a locus of 3 or 4 alleles counts twice, and one of 5 to 8 three times. Use fewer."
        )
    return Coding(shifts, np.array(counts, np.int64), bool(phased))


def encode(alleles: tuple[int, ...], coding: Coding) -> int:
    return sum(allele << int(shift) for allele, shift in zip(alleles, coding.shifts[:-1], strict=True))


def decode(haplotypes: Ints, coding: Coding) -> Bytes:
    """[haplotype, locus] allele numbers."""
    return ((haplotypes[:, None] >> coding.shifts[:-1]) & ((1 << np.diff(coding.shifts)) - 1)).astype(np.int8)


def haplotype_names(haplotypes: Ints, region: Region) -> list[str]:
    separator, names = region.separator, [locus.alleles for locus in region.loci]
    return [separator.join(map(getitem, names, row)) for row in decode(haplotypes, coding_of(region)).tolist()]


@inline
def allele_at(haplotype: int, shifts: Ints, locus: int) -> int:
    return (haplotype & ((1 << shifts[locus + 1]) - 1)) >> shifts[locus]


@routine
def _number_distinct(left: Ints, right: Ints, numbers: Ints) -> int:
    """Number the distinct (left, right) in order of appearance, move them to the front, and return their count."""
    width = 3
    while 1 << width < 2 * len(left):
        width += 1
    table = np.zeros(1 << width, np.uint32)  # of numbers from 1; unsigned, to spare the tests for a negative index
    count, one, last = np.uint64(0), np.uint64(1), np.uint64(len(table) - 1)
    for i in range(len(left)):
        a, b = left[i], right[i]
        slot = np.uint64((a * 0x2545F4914F6CDD1D + b) * 0x5851F42D4C957F2D) >> np.uint64(64 - width)
        while table[slot] and (left[table[slot] - one] != a or right[table[slot] - one] != b):
            slot = (slot + one) & last
        if not table[slot]:
            left[count], right[count] = a, b
            count += one
            table[slot] = count
        numbers[i] = table[slot] - one
    return int(np.int64(count))


@routine
def _split_by_phase(alleles: Bytes, shifts: Ints, low: Ints, high: Ints, of_person: Ints) -> Ints:
    """Renumber people so that those of one genotype differ by their phase. Return each new pattern's chromosome."""
    n = len(of_person)
    genotype, chromosome, other = of_person.copy(), np.zeros(n, np.int64), np.zeros(n, np.int64)
    for locus in range(alleles.shape[0]):
        for i in range(n):
            chromosome[i] |= np.int64(max(alleles[locus, 0, i], 0)) << shifts[locus]
            other[i] |= np.int64(max(alleles[locus, 1, i], 0)) << shifts[locus]
    for i in range(n):
        chromosome[i] = min(chromosome[i], other[i])
    count = _number_distinct(genotype, chromosome, of_person)
    for g in range(count - 1, -1, -1):  # a genotype's number is never above its patterns', so none is lost
        low[g], high[g] = low[genotype[g]], high[genotype[g]]
    return chromosome[:count]


@routine
def _sort_patterns(low: Ints, high: Ints, chromosome: Ints) -> Ints:
    """By Shell's method. Return each one's new place. `chromosome` may be empty."""
    count, phased = len(low), len(chromosome) > 0
    order, places, gap = np.arange(count), np.empty(count, np.int64), 1
    while gap < count // 9:
        gap = 3 * gap + 1
    while gap:
        for g in range(gap, count):
            key, origin, place = (low[g], high[g], chromosome[g] if phased else 0), order[g], g
            while place >= gap:
                other = place - gap
                if (low[other], high[other], chromosome[other] if phased else 0) < key:
                    break
                low[place], high[place], order[place] = low[other], high[other], order[other]
                if phased:
                    chromosome[place] = chromosome[other]
                place = other
            low[place], high[place], order[place] = key[0], key[1], origin
            if phased:
                chromosome[place] = key[2]
        gap //= 3
    for g in range(count):
        places[order[g]] = g
    return places


@routine
def find_patterns(alleles: Bytes, counts: Floats, coding: Coding) -> Patterns:
    """Group the people of one data set, `alleles[locus, 2, person]`, by genotype, and by phase if that is known.

    `counts` is empty, or has the people that each column stands for. The patterns are sorted, so that not even the
    rounding of what follows depends on the order of the people.
    """
    shifts = coding.shifts
    n = before_zeros(counts) if len(counts) else alleles.shape[2]
    low, high, of_person = np.zeros(n, np.int64), np.zeros(n, np.int64), np.empty(n, np.int64)
    for locus in range(alleles.shape[0]):
        shift, one, other = shifts[locus], alleles[locus, 0], alleles[locus, 1]
        for i in range(n):
            x, y = one[i], other[i]
            smaller, larger = min(x, y), max(x, y)
            low[i] |= np.int64(np.int8(1) if x < 0 else smaller) << shift
            high[i] |= np.int64(np.int8(0) if x < 0 else larger) << shift
    count, chromosome = _number_distinct(low, high, of_person), low[:0]
    if coding.phased:
        chromosome = _split_by_phase(alleles, shifts, low, high, of_person)
        count = len(chromosome)
    people, places = np.zeros(count), _sort_patterns(low[:count], high[:count], chromosome)
    for i in range(n):
        of_person[i] = places[np.uint64(of_person[i])]
        people[np.uint64(of_person[i])] += counts[i] if len(counts) else 1.0
    return Patterns(low[:count], high[:count], people, of_person, chromosome)


@routine
def index_pairs(start: Ints, codes: Ints) -> Pairs:
    """Number the haplotypes in `codes`, which holds each pair's two in turn."""
    size = start[-1]
    haplotypes, numbers = codes[: 2 * size].copy(), np.empty(2 * size, np.int64)
    count = _number_distinct(haplotypes, haplotypes, numbers)
    return Pairs(start, numbers[::2].copy(), numbers[1::2].copy(), haplotypes[:count])


@routine
def keep_pairs(pairs: Pairs, wanted: Flags) -> Pairs:
    start, first, second, size = np.zeros(len(pairs.start), np.int64), pairs.first.copy(), pairs.second.copy(), 0
    for g in range(len(start) - 1):
        for j in range(pairs.start[g], pairs.start[g + 1]):
            if wanted[j]:
                first[size], second[size] = first[j], second[j]
                size += 1
        start[g + 1] = size
    return Pairs(start, first[:size], second[:size], pairs.haplotypes)


@leaf
def _typed_bits(low: int, high: int, shifts: Ints) -> tuple[int, int]:
    """Masks of a pattern's typed loci, and of those among them that are homozygous."""
    typed, homozygous = 0, 0
    for locus in range(len(shifts) - 1):
        field = (1 << shifts[locus + 1]) - (1 << shifts[locus])
        typed |= field if low & field <= high & field else 0
        homozygous |= field if low & field == high & field else 0
    return typed, homozygous


@inline
def _ways(low: int, high: int, alleles: int) -> int:
    """In how many a call can lie on two chromosomes."""
    if low > high:  # missing
        return alleles * alleles
    return 1 if low == high else 2


@leaf
def extended_size(patterns: Patterns, start: Ints, coding: Coding, locus: int) -> int:
    """An upper bound on the pairs that `extend` makes."""
    size = 0
    for g in range(len(patterns.low)):
        x, y = allele_at(patterns.low[g], coding.shifts, locus), allele_at(patterns.high[g], coding.shifts, locus)
        size += (start[g + 1] - start[g]) * _ways(x, y, coding.allele_counts[locus])
    return size


@routine
def extend(patterns: Patterns, start: Ints, codes: Ints, coding: Coding, locus: int) -> tuple[Ints, Ints]:
    """Lengthen every pair by one locus, in each way that its pattern allows."""
    longer = np.empty(2 * extended_size(patterns, start, coding, locus), np.int64)
    new_start = np.zeros(len(start), np.int64)
    shift, size = coding.shifts[locus], 0
    for g in range(len(patterns.low)):
        low, high = allele_at(patterns.low[g], coding.shifts, locus), allele_at(patterns.high[g], coding.shifts, locus)
        missing, count = low > high, coding.allele_counts[locus]
        ways, ordered = _ways(low, high, count), False
        if coding.phased:
            typed, homozygous = _typed_bits(patterns.low[g], patterns.high[g], coding.shifts)
            ordered = typed != homozygous  # the chromosomes differ, so a missing allele may lie on either
            if not missing:
                ways = 1
                if allele_at(patterns.chromosome[g], coding.shifts, locus) != low:
                    low, high = high, low
        for way in range(ways):
            if missing:
                x, y = way // count, way % count
            else:
                x, y = (high, low) if way else (low, high)
            for j in range(np.uint64(2 * start[g]), np.uint64(2 * start[g + 1]), np.uint64(2)):
                a, b = codes[j], codes[j + np.uint64(1)]
                if a != b or x <= y or ordered:
                    longer[np.uint64(2 * size)], longer[np.uint64(2 * size + 1)] = a | x << shift, b | y << shift
                    size += 1
        new_start[g + 1] = size
    return new_start, longer


@leaf
def _carries(patterns: Patterns, g: int, typed: int, haplotype: int, shifts: Ints) -> bool:
    """Whether a haplotype that fits the pattern's homozygous loci could be one of its two."""
    low, high = patterns.low[g], patterns.high[g]
    if len(patterns.chromosome):
        differences = (haplotype ^ patterns.chromosome[g]) & typed
        return differences == 0 or differences == (low ^ high) & typed
    if shifts[-1] == len(shifts) - 1:  # of two alleles, a heterozygote has both
        return True
    for locus in range(len(shifts) - 1):
        field = ((1 << shifts[locus + 1]) - (1 << shifts[locus])) & typed
        if (haplotype ^ low) & field and (haplotype ^ high) & field:
            return False
    return True


@routine
def pairs_around(patterns: Patterns, known: Ints, shifts: Ints) -> tuple[Ints, Ints]:
    """Every pair of two `known` haplotypes, and for one that has no known partner, the partner that it implies.

    This brings back what was trimmed too early. Past MOST_PAIRS, `start` comes back empty.
    """
    start, codes = np.zeros(len(patterns.low) + 1, np.int64), np.empty(0, np.int64)
    carried = np.empty(len(known), np.int64)
    for filling in (False, True):  # the first pass counts
        size = 0
        for g in range(len(patterns.low)):
            low, high = patterns.low[g], patterns.high[g]
            typed, homozygous = _typed_bits(low, high, shifts)
            count = 0
            for haplotype in known:
                if (haplotype ^ low) & homozygous == 0 and _carries(patterns, g, typed, haplotype, shifts):
                    carried[count] = haplotype
                    count += 1
            for i in range(count):
                partner, found = carried[i] ^ ((low ^ high) & typed), False
                for j in range(count + 1):
                    matches = j < count and (carried[j] ^ partner) & typed == 0
                    found |= matches
                    if (matches and j >= i) or (j == count and not found):
                        if filling:
                            codes[2 * size], codes[2 * size + 1] = carried[i], carried[j] if matches else partner
                        size += 1
            if size > MOST_PAIRS:
                return start[:0], codes
            start[g + 1] = size
        if not filling:
            codes = np.empty(2 * size, np.int64)
    return start, codes
