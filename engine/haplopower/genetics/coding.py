"""Genotypes as small numbers, and the groups of people who share them."""

from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.genetics.data import MISSING, Batch, Layout, Locus
from haplopower.numerics.arrays import Bytes, Ints
from haplopower.numerics.jit import kernel, leaf, routine

Coding = Literal["carrier", "genotype"]
Labels = NDArray[np.uint32]  # unsigned, so that indexing by them needs no test for a negative
OF_THE_SAMPLE = -1  # stands for an allele that only the data can name
_MOST_SPARSE = 4  # places in a lookup table for each label


class Coded(NamedTuple):
    codes: Bytes  # [data set, locus, person]: 0, 1 or 2, or MISSING
    baseline: Bytes  # [data set, locus]: the allele that is not counted


def gene_starts(layout: Layout) -> Ints:
    """Where each region's loci start, and where the last one's end."""
    return np.array([0, *accumulate(len(region.loci) for region in layout.regions)], np.int64)


def major_allele(locus: Locus) -> int:
    """The allele that is not counted: the population's commonest, and at a tie the first. An indicator's is its 0.

    It is not each data set's own, or near a frequency of 0.5 replicates would fit opposite models. Real data have no
    population, and get OF_THE_SAMPLE.
    """
    if locus.written == "indicator":
        return 0
    if not locus.frequencies:
        return OF_THE_SAMPLE
    shares = [round(share, 9) for share in locus.frequencies]
    return shares.index(max(shares))


@leaf
def commonest_allele(calls: Bytes, alleles: int) -> int:
    """In `[2, person]` calls; at a tie, the first."""
    first, second, commonest, most = calls[0], calls[1], 0, -1
    for allele in range(alleles):
        copies = np.int32(0)
        for i in range(len(first)):
            copies = np.int32(copies + (first[i] == np.int8(allele)) + (second[i] == np.int8(allele)))
        if copies > most:
            commonest, most = allele, int(copies)
    return commonest


def code_snps(batch: Batch, coding: Coding) -> Coded:
    """Count the alleles other than the major one, or with "carrier" say whether there is one.

    Indicators stay as they are written, and so do counts under "genotype".
    """
    loci = batch.layout.loci
    majors = [0 if coding == "genotype" and locus.written == "counts" else major_allele(locus) for locus in loci]
    sizes = np.array([len(locus.alleles) for locus in loci], np.int64)
    shape = (len(batch), len(loci))
    coded = Coded(np.empty((*shape, batch.layout.people), np.int8), np.full(shape, majors, np.int8))
    _code(batch.alleles, sizes, coding == "genotype", *coded)
    return coded


@kernel
def _code(alleles: Bytes, sizes: Ints, counts_copies: bool, codes: Bytes, baseline: Bytes) -> None:
    for r in range(len(codes)):
        for locus in range(len(sizes)):
            first, second, out = alleles[r, locus, 0], alleles[r, locus, 1], codes[r, locus]
            if baseline[r, locus] == OF_THE_SAMPLE:
                baseline[r, locus] = commonest_allele(alleles[r, locus], sizes[locus])
            base = baseline[r, locus]
            for i in range(len(out)):  # in bytes and with no branch, so that it vectorises; MISSING is all ones
                a, b = first[i] != base, second[i] != base
                code = np.int8(np.int8(a | b) + np.int8(a & b & counts_copies))
                out[i] = code | np.int8(MISSING * (first[i] < 0))


@routine
def renumber(labels: Labels, size: int) -> Labels:
    """Number the labels that occur, all below `size`, from 0 and in their order. Return a position that has each."""
    numbers, members, count = np.zeros(size, np.uint32), np.empty(size, np.uint32), 0
    for i in range(len(labels)):
        numbers[labels[i]] = i + 1  # until the next loop, a position counted from 1
    for label in range(size):  # with no branch, since which labels occur cannot be predicted
        seen = numbers[label] > 0
        members[count], numbers[label] = numbers[label] - 1, count
        count += seen
    if count < size:
        for i in range(len(labels)):
            labels[i] = numbers[labels[i]]
    return members[:count]


@routine
def append_digit(labels: Labels, size: int, digits: Bytes | Labels, base: int) -> int:
    """Split labels below `size` by digits below `base`, and return their new bound.

    They are first made small again if they would outgrow a lookup table.
    """
    if size * base > _MOST_SPARSE * len(labels):
        size = len(renumber(labels, size))
    for i in range(len(labels)):
        labels[i] = labels[i] * np.uint32(base) + np.uint32(digits[i])
    return size * base


@kernel
def group_people(codes: Bytes) -> tuple[Labels, Labels]:
    """Number the distinct columns of `codes` in dictionary order. Return each one's group, and a member of each."""
    labels, size = np.zeros(codes.shape[1], np.uint32), 1
    for row in range(len(codes)):
        digits, top = codes[row], np.int8(0)
        for i in range(len(digits)):
            top = max(top, digits[i])
        size = append_digit(labels, size, digits, int(top) + 1)
    return labels, renumber(labels, size)
