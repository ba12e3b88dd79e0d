"""A table of chromosomes with their frequencies, and the names of the haplotypes on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.errors import InputError, listing
from haplopower.genetics.allele_names import genes_of, split_alleles, split_region
from haplopower.genetics.data import Region
from haplopower.genetics.ld import population_values
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints

Haplotype = tuple[int, int]  # its region, and its number there
MOST_PHASED, _SHORT = 62, 20  # SNPs


class Differences(NamedTuple):
    """Where each chromosome lacks the usual allele. Chromosome c has those from `starts[c]` to `starts[c + 1]`."""

    usual: Bytes  # of each locus
    starts: Ints
    loci: NDArray[np.int32]
    alleles: Bytes


@dataclass(frozen=True, eq=False)
class Chromosomes:
    regions: tuple[Region, ...]
    haplotypes: Bytes  # [chromosome, locus]: allele numbers across all regions, distinct and sorted
    frequencies: Floats  # all positive
    spelling: dict[str, Any]  # the keys that gave it, in a standard form
    independent: bool = True  # whether the regions are
    places: tuple[str, ...] = ()  # of a panel's loci

    @cached_property
    def by_region(self) -> list[tuple[Bytes, Ints]]:
        """Each region's distinct haplotypes in sorted order, and which of them each chromosome has."""
        if len(self.regions) == 1:
            return [(self.haplotypes, np.arange(len(self.haplotypes)))]
        edges = np.cumsum([len(region.loci) for region in self.regions])[:-1]
        return [distinct_rows(part) for part in np.split(self.haplotypes, edges, axis=1)]

    @cached_property
    def by_locus(self) -> Bytes:
        """[locus, chromosome]."""
        return np.ascontiguousarray(self.haplotypes.T)

    @cached_property
    def differences(self) -> Differences:
        usual = np.array([own.argmax() for own in self.allele_frequencies(self.frequencies)], np.int8)
        chromosomes, loci = np.nonzero(self.haplotypes != usual)
        starts = np.searchsorted(chromosomes, np.arange(len(self.haplotypes) + 1))
        return Differences(usual, starts, loci.astype(np.int32), self.haplotypes[chromosomes, loci])

    @cached_property
    def ld_values(self) -> dict[str, float]:
        one_short_region = len(self.regions) == 1 and self.haplotypes.shape[1] <= MOST_PHASED
        return population_values(self.haplotypes, self.frequencies) if one_short_region else {}

    def with_region(self, region: int, name: str) -> str:
        """With several regions it has the form g2:AC."""
        return f"{self.regions[region].name}:{name}" if len(self.regions) > 1 else name

    def name(self, region: int, haplotype: int) -> str:
        return self.with_region(region, self.regions[region].haplotype_name(self.by_region[region][0][haplotype]))

    def commonest(self, region: int, most: int, weights: Floats) -> dict[str, float]:
        """With the frequencies that they have where the chromosomes have these."""
        frequencies = np.bincount(self.by_region[region][1], weights)
        return {self.name(region, h): float(frequencies[h]) for h in np.argsort(-frequencies, kind="stable")[:most]}

    def choices(self, region: int = 0) -> str:
        """A sentence for someone who has a haplotype to name."""
        loci, count = self.regions[region].loci, len(self.by_region[region][0])
        commonest = self.commonest(region, 10 if len(loci) <= _SHORT else 2, self.frequencies)
        found = listing(f"{name} ({frequency:.3g})" for name, frequency in commonest.items())
        snps = f" of {listing(locus.name for locus in loci)}" if self.places else ""
        sentence = f"The commonest haplotypes{snps} are {found}."
        if len(loci) > _SHORT:
            sentence += f" These {len(loci):,} SNPs make {count:,} haplotypes; fewer SNPs make commoner ones."
        return sentence

    def region_of(self, name: str) -> tuple[int, str]:
        """The region of a haplotype or allele, and the rest of its name. A name without a region is in the first."""
        region, rest = split_region(name, [own.name for own in self.regions])
        if region is None and len(self.regions) > 1:
            known = genes_of(allele for locus in self.regions[0].loci for allele in locus.alleles)
            if genes := genes_of(split_alleles(rest)) - known:
                raise InputError(
                    f"the first region has no gene called {min(genes)}. Put the region before the name, as in "
                    f'"{self.with_region(1, rest)}".'
                )
        return region or 0, rest

    def find(self, name: str) -> Haplotype:
        """The region and number of one whole haplotype."""
        region, alleles = self.region_of(name)
        try:
            wanted = self.regions[region].haplotype_alleles(alleles)
            matches = np.flatnonzero((self.by_region[region][0] == wanted).all(axis=1))
            if len(matches) == 0:
                raise InputError("the population has no such haplotype.")
        except InputError as error:
            raise InputError(f"{error} {self.choices(region)}") from None
        return region, int(matches[0])

    def carriers(self, haplotype: Haplotype) -> Flags:
        """Which chromosomes have it."""
        return self.by_region[haplotype[0]][1] == haplotype[1]

    def allele_frequencies(self, weights: Floats) -> Iterator[Floats]:
        """At each locus, where the chromosomes have these frequencies."""
        loci = [locus for region in self.regions for locus in region.loci]
        for locus, column in zip(loci, self.by_locus, strict=True):
            yield np.bincount(column, weights, len(locus.alleles)).astype(float, copy=False)


def distinct_rows(rows: Bytes) -> tuple[Bytes, Ints]:
    """In sorted order, and which of them each row is. No value may be negative, for they are compared as text."""
    rows = np.ascontiguousarray(rows, np.int8)
    order = np.argsort(rows.view(f"S{rows.shape[1]}")[:, 0], kind="stable")
    ordered = rows[order]
    new, numbers = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)], np.empty(len(rows), np.int64)
    numbers[order] = np.cumsum(new) - 1
    return ordered[new], numbers


def merged(haplotypes: Bytes, weights: Floats) -> tuple[Bytes, Floats]:
    """Merge repeats, drop what has no weight, and scale the rest to 1. The order given does not matter."""
    distinct, numbers = distinct_rows(haplotypes[weights > 0])
    totals = np.bincount(numbers, weights[weights > 0])
    return distinct, totals / totals.sum()
