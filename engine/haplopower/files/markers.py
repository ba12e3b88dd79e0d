"""Genotype files as an analysis sees them, whatever their format."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from haplopower.errors import InputError, suggestion
from haplopower.files.sheet import Sheet
from haplopower.genetics.data import MISSING, Locus
from haplopower.numerics.arrays import Bytes

MOST_ALLELES = 100


@dataclass(frozen=True)
class Marker:
    locus: Locus
    calls: Bytes  # [2, person]: allele numbers in the file's order, or MISSING twice
    phased: bool = False
    half_calls: int = 0  # people with one allele only, who count as missing


def make_marker(name: str, alleles: Sequence[str], calls: Bytes, phased: bool = False) -> Marker:
    """Keep the alleles that occur, in sorted order, so that every format gives the same numbers.

    `calls` index `alleles`, and are negative where missing.
    """
    absent = calls < 0
    calls = np.where(absent[0] | absent[1], np.int8(MISSING), calls)
    names = ["DEL" if allele == "-" else allele.upper() for allele in alleles]  # a dash parts a haplotype's alleles
    seen = {allele for number, allele in enumerate(names) if (calls == number).any()}
    kept = sorted(seen, key=lambda allele: (len(allele.partition(".")[0]) if allele[0].isdigit() else 0, allele))
    numbers = np.array([kept.index(allele) if allele in seen else MISSING for allele in names] + [MISSING], np.int8)
    return Marker(Locus(name, tuple(kept)), numbers.take(calls), phased, int(np.count_nonzero(absent[0] != absent[1])))


def folded_name(name: str) -> str:
    return name.strip().casefold().removeprefix("chr")


@dataclass(frozen=True)
class Genotypes:
    """People, and markers that are read when they are asked for."""

    people: Sheet  # their ids, and any traits that the file holds
    names: Sequence[str]
    read: Callable[[int], Marker]
    places: Sequence[tuple[str, int]] | None = None  # chromosome and base pair
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, name in enumerate(self.names):
            place = ["{}:{}".format(*self.places[number])] if self.places else []
            for key in {folded_name(each) for each in name.split(";") + place}:
                numbers[key].append(number)
        return numbers

    def number(self, name: str) -> int:
        """Of a marker given by its name, in any letter case, or as chromosome:position."""
        found = self._by_folded_name.get(folded_name(name), [])
        found = [number for number in found if self.names[number] == name] or found
        if not found:
            raise InputError(f"{self.people.name} has no SNP {name}. {suggestion(name, self.names[:20_000])}")
        if len(found) > 1:
            raise InputError(f"{name} stands for {len(found)} SNPs of {self.people.name}. Rename or merge them.")
        return found[0]
