"""Classes of haplotypes that act as one: all that carry an allele, or several that are pooled."""

import re
from dataclasses import dataclass, field

import numpy as np

from haplopower.errors import InputError, listing, suggestion
from haplopower.genetics.allele_names import (
    OR,
    TILDE,
    find_allele,
    genes_of,
    in_nomenclature,
    split_pool,
    standard_allele,
)
from haplopower.genetics.data import Region
from haplopower.numerics.arrays import Flags
from haplopower.simulation.populations.chromosomes import Chromosomes

_LIKE_SNPS = re.compile(r"[ACGT]+|\d+|.", re.IGNORECASE)  # more likely a mistyped haplotype than one allele


@dataclass(frozen=True, order=True)
class HaplotypeClass:
    """Some of one region's haplotypes, and often just one. Two that have the same members are equal."""

    region: int
    numbers: tuple[int, ...]
    members: tuple[str, ...] = field(compare=False)  # their names
    name: str = field(compare=False)  # for sentences: B*57:01, or *2 or *3
    carriers: Flags = field(compare=False)  # which chromosomes have one of them

    @property
    def is_several(self) -> bool:
        return len(self.numbers) > 1

    @property
    def spelling(self) -> str:
        """For an identity. It is the same however the class was named."""
        return OR.join(self.members)


def _lone_allele(region: Region, name: str) -> tuple[int, int] | None:
    """Its locus and its number there, if the name is that of one allele."""
    if len(region.loci) == 1:
        return None if (allele := find_allele(name, region.loci[0].alleles)) is None else (0, allele)
    if not region.separator or (region.separator != TILDE and _LIKE_SNPS.fullmatch(name)):
        return None
    found = [
        (place, allele)
        for place, locus in enumerate(region.loci)
        if (allele := find_allele(name, locus.alleles)) is not None and genes_of([name]) <= genes_of(locus.alleles)
    ]
    if len(found) > 1:
        raise InputError(
            f"{name} is an allele of {listing(region.loci[place].name for place, _ in found)}. Write each allele with "
            "its gene, as in CYP2C9*2, or list the haplotypes that you mean."
        )
    return found[0] if found else None


def _named(table: Chromosomes, name: str) -> tuple[int, str, list[int]]:
    """The region of one haplotype or allele, its standard name, and the numbers of the haplotypes that have it."""
    region, rest = table.region_of(name)
    own = table.regions[region]
    if (lone := _lone_allele(own, rest)) is None:
        if len(own.loci) > 1 and in_nomenclature(standard_allele(rest)):
            alleles = (allele for locus in own.loci for allele in locus.alleles)
            raise InputError(f"no locus has the allele {rest}. {suggestion(rest, alleles)}")
        haplotype = table.find(name)
        return region, table.name(*haplotype), [haplotype[1]]
    place, allele = lone
    numbers = np.flatnonzero(table.by_region[region][0][:, place] == allele)
    return region, table.with_region(region, own.loci[place].alleles[allele]), numbers.tolist()


def find_class(table: Chromosomes, name: str) -> HaplotypeClass:
    """From a haplotype, an allele, or several of them joined by "or". A pool may have alleles of frequency 0."""
    regions, names, found = zip(*(_named(table, part) for part in split_pool(name)), strict=True)
    if len(set(regions)) > 1:
        raise InputError("a class must lie in one region. Outside the first, put the region before each of its names.")
    region, numbers = regions[0], tuple(sorted(set().union(*found)))
    if not numbers:
        raise InputError(f"the population has no such haplotype. {table.choices(region)}")
    members = tuple(table.name(region, number) for number in numbers)
    said = OR.join(dict.fromkeys(names)) if len(members) > 1 else members[0]
    return HaplotypeClass(region, numbers, members, said, np.isin(table.by_region[region][1], numbers))


def marking_loci(table: Chromosomes, own: HaplotypeClass) -> tuple[bool, ...]:
    """For each of its region's loci, whether the class is just the haplotypes with one allele there."""
    haplotypes = table.by_region[own.region][0]
    is_member = np.isin(np.arange(len(haplotypes)), own.numbers)
    return tuple(((haplotypes == haplotypes[own.numbers[0]]) == is_member[:, None]).all(axis=0).tolist())
