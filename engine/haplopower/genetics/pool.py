"""A population as its haplotypes and their frequencies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from haplopower.errors import InputError, listing
from haplopower.genetics.data import Region
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.random import alias_table


@dataclass(frozen=True, eq=False)
class HaplotypePool:
    region: Region
    haplotypes: Bytes  # [haplotype, locus]: allele numbers, in sorted order
    frequencies: Floats  # all positive

    @classmethod
    def of(cls, region: Region, haplotypes: Bytes, weights: Floats) -> "HaplotypePool":
        """Merge repeats, drop what has no weight, and scale the rest to 1. The order given does not matter."""
        order = np.lexsort(haplotypes.T[::-1])
        order = order[weights[order] > 0]
        rows = haplotypes[order]
        starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
        totals = np.add.reduceat(weights[order], starts)
        return cls(region, np.ascontiguousarray(rows[starts], np.int8), totals / totals.sum())

    @cached_property
    def sampler(self) -> tuple[Floats, Ints]:
        return alias_table(self.frequencies)

    def name(self, index: int) -> str:
        return self.region.haplotype_name(self.haplotypes[index])

    def commonest(self, most: int) -> dict[str, float]:
        order = np.argsort(-self.frequencies, kind="stable")[:most]
        return {self.name(index): float(self.frequencies[index]) for index in order}

    def find(self, name: str) -> int:
        try:
            matches = np.flatnonzero((self.haplotypes == self.region.haplotype_alleles(name)).all(axis=1))
            if len(matches) == 0:
                raise InputError("the population has no such haplotype.")
        except InputError as error:
            raise InputError(f"{error} Its commonest haplotypes are {listing(self.commonest(10))}.") from None
        return int(matches[0])
