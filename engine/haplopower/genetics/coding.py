"""Genotypes as small numbers, and the groups of people who share them."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.genetics.data import MISSING, Batch, Layout
from haplopower.numerics.arrays import Bytes, Flags, Ints
from haplopower.numerics.jit import kernel, routine

Coding = Literal["carrier", "genotype"]
Labels = NDArray[np.uint32]  # unsigned, so that indexing by them needs no test for a negative


class Coded(NamedTuple):
    codes: Bytes  # [data set, locus, person]: 0, 1 or 2, or MISSING
    baseline: Bytes  # [data set, locus]: the allele that is not counted


def gene_starts(layout: Layout) -> Ints:
    """Where each region's loci start, and where the last one's end."""
    return np.cumsum([0, *(len(region.loci) for region in layout.regions)], dtype=np.int64)


def code_snps(batch: Batch, coding: Coding) -> Coded:
    """Count the alleles other than each data set's commonest, or with "carrier" say whether there is one.

    Indicators stay as they are written, and so do counts under "genotype".
    """
    loci = batch.layout.loci
    written = ("indicator",) if coding == "carrier" else ("indicator", "counts")
    as_written = np.array([locus.written in written for locus in loci])
    sizes = np.array([len(locus.alleles) for locus in loci], np.int64)
    shape = (len(batch), len(loci))
    coded = Coded(np.empty((*shape, batch.layout.people), np.int8), np.zeros(shape, np.int8))
    _code(batch.alleles, sizes, as_written, 1 if coding == "carrier" else 2, *coded)
    return coded


@kernel
def _code(alleles: Bytes, sizes: Ints, as_written: Flags, most: int, codes: Bytes, baseline: Bytes) -> None:
    for r in range(len(codes)):
        for locus in range(len(sizes)):
            first, second, out = alleles[r, locus, 0], alleles[r, locus, 1], codes[r, locus]
            commonest = -1
            for allele in range(0 if as_written[locus] else sizes[locus]):
                copies = 0
                for i in range(len(out)):
                    copies += (first[i] == allele) + (second[i] == allele)
                if copies > commonest:
                    commonest, baseline[r, locus] = copies, allele
            base, cap = baseline[r, locus], np.int8(most)
            for i in range(len(out)):
                code = min(np.int8((first[i] != base) + (second[i] != base)), cap)
                out[i] = np.int8(MISSING) if first[i] < 0 else code


@routine
def renumber(labels: Labels, size: int) -> int:
    """Number the labels that occur, all below `size`, from 0 and in their order. Return how many there are."""
    table = np.zeros(size, np.uint32)
    for i in range(len(labels)):
        table[labels[i]] = 1
    count = 0
    for label in range(size):
        seen = 1 if table[label] else 0
        table[label] = count
        count += seen
    for i in range(len(labels)):
        labels[i] = table[labels[i]]
    return count


@kernel
def group_people(codes: Bytes) -> tuple[Labels, Ints]:
    """Number the distinct columns of `codes` in dictionary order. Return each one's group, and a member of each group.

    Codes are read as the digits of a number, which is made small again whenever it would outgrow a lookup table.
    """
    n = codes.shape[1]
    labels, size = np.zeros(n, np.uint32), 1
    for row in range(len(codes)):
        digits, top = codes[row], np.int8(0)
        for i in range(n):
            top = max(top, digits[i])
        base = int(top) + 1
        if size * base > 4 * n:
            size = renumber(labels, size)
        for i in range(n):
            labels[i] = labels[i] * np.uint32(base) + np.uint32(digits[i])
        size *= base
    members = np.empty(renumber(labels, size), np.int64)
    for i in range(n):
        members[labels[i]] = i
    return labels, members
