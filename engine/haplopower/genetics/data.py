"""Data sets as methods see them, simulated or real."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

import numpy as np

from haplopower.errors import InputError, suggestion
from haplopower.genetics.allele_names import DASH, TILDE, find_allele, separator_of, split_alleles, without_region
from haplopower.genetics.carriers import Carriers
from haplopower.genetics.memo import Memo
from haplopower.numerics.arrays import Bytes, Flags, Floats

MISSING = -1


class TraitType(StrEnum):
    """The kinds of outcome, by the names that a study gives them."""

    BINARY = "binary"
    CONTINUOUS = "continuous"
    SURVIVAL = "survival"


def survival_trait(times: Floats, events: Flags) -> Floats:
    """One number for each person, so that whatever moves or shuffles a trait keeps a time with its event.

    It is the time, with a minus sign if it was censored; a censored 0 is -0.0.
    """
    return np.copysign(times, np.where(events, 1.0, -1.0))


def had_event(trait: Floats) -> Flags:
    """From what `survival_trait` gives."""
    return ~np.signbit(trait)


@dataclass(frozen=True)
class Locus:
    name: str
    alleles: tuple[str, ...]
    # How a file writes it. "counts" is 0, 1 or 2 copies of the second allele. "indicator" is a 0/1 column that is no
    # genotype, such as "carries the variant"; it is stored as the alleles (0, value).
    written: Literal["alleles", "counts", "indicator"] = "alleles"
    # Of each allele in the population that a scenario samples, as a panel would give them. Real data have none.
    frequencies: tuple[float, ...] = ()


@dataclass(frozen=True)
class Region:
    """Loci that are analysed together: a haplotype block or a gene."""

    name: str
    loci: tuple[Locus, ...]

    @property
    def separator(self) -> str:
        return separator_of(allele for locus in self.loci for allele in locus.alleles)

    def haplotype_name(self, alleles: Sequence[int] | Bytes) -> str:
        return self.separator.join(locus.alleles[index] for locus, index in zip(self.loci, alleles, strict=True))

    def haplotype_alleles(self, name: str) -> tuple[int, ...]:
        """The allele numbers of a haplotype, given by name in any letter case, with or without "region:"."""
        name = without_region(name, self.name)
        parts = list(name)
        if self.separator or DASH in name or TILDE in name:
            parts = split_alleles(name, hla_is_allele=any("HLA" in locus.alleles for locus in self.loci))
        if len(parts) != len(self.loci):
            example, noun = self.haplotype_name([0] * len(self.loci)), "loci" if self.separator == TILDE else "SNPs"
            needed = f"one allele for each of {len(self.loci)} {noun}" if len(self.loci) > 1 else "one allele"
            raise InputError(f"it needs {needed}, as in {example}.")
        numbers = []
        for locus, part in zip(self.loci, parts, strict=True):
            if (number := find_allele(part, locus.alleles)) is None:
                raise InputError(f"{locus.name} has no allele {part}. {suggestion(part, locus.alleles)}")
            numbers.append(number)
        return tuple(numbers)


@dataclass(frozen=True)
class Layout:
    """What all the data sets of a scenario have in common."""

    people: int
    regions: tuple[Region, ...]
    covariates: tuple[str, ...] = ()
    outcome: TraitType = TraitType.BINARY
    phased: bool = False  # whether a person's first alleles lie on one chromosome

    @property
    def loci(self) -> tuple[Locus, ...]:
        if len(self.regions) == 1:  # which may be a whole gene, and is asked for with each batch
            return self.regions[0].loci
        return tuple(locus for region in self.regions for locus in region.loci)

    @property
    def allele_bytes(self) -> int:
        """Of one data set's `Batch.alleles`."""
        return 2 * self.people * len(self.loci)

    def span(self, region: int) -> slice:
        """Where a region's loci stand among all loci."""
        start = sum(len(earlier.loci) for earlier in self.regions[:region])
        return slice(start, start + len(self.regions[region].loci))


@dataclass(frozen=True)
class Batch:
    """Several data sets of one layout. People are the last axis throughout, so that loops over them vectorise.

    With `counts`, which only a method that `takes_counts` is given, that axis has units: people who are alike in all.
    """

    layout: Layout
    calls: Bytes | Carriers  # the first as in `alleles`
    trait: Floats  # [data set, person]; 1 for a case and 0 for a control, or as `survival_trait` gives it
    covariates: Floats  # [data set, covariate, person]
    counts: Floats | None = None  # [data set, unit]; a data set may end with units of nobody
    memo: Memo = field(default_factory=Memo, compare=False, repr=False)  # batches made by `replace` share it
    # `alleles`, once made from carriers. A cached_property would make all threads take turns on Python 3.11.
    _expanded: list[Bytes] = field(default_factory=list, init=False, compare=False, repr=False)

    @classmethod
    def empty(cls, layout: Layout, count: int) -> "Batch":
        return cls(
            layout,
            np.empty((count, len(layout.loci), 2, layout.people), np.int8),
            np.empty((count, layout.people)),
            np.empty((count, len(layout.covariates), layout.people)),
        )

    def __len__(self) -> int:
        return len(self.trait)

    @property
    def alleles(self) -> Bytes:
        """[data set, locus, 2, person]: allele numbers, or MISSING twice; the smaller first unless phased."""
        if not isinstance(self.calls, Carriers):
            return self.calls
        if not self._expanded:
            self._expanded.append(self.calls.as_alleles(self.layout.people))
        return self._expanded[0]

    @property
    def times(self) -> Floats:
        """Of a survival trait."""
        return np.abs(self.trait)

    @property
    def events(self) -> Flags:
        """Whether each of `times` ended with the event."""
        return had_event(self.trait)

    @property
    def nbytes(self) -> int:
        return self.calls.nbytes + self.trait.nbytes + self.covariates.nbytes + self.unit_counts.nbytes

    @property
    def unit_counts(self) -> Floats:
        """`counts` as a kernel takes them: without columns, if the units are people."""
        return np.empty((len(self), 0)) if self.counts is None else self.counts

    def of_region(self, region: int) -> "Batch":
        layout = replace(self.layout, regions=(self.layout.regions[region],))
        if isinstance(self.calls, Carriers):
            return replace(self, layout=layout, calls=self.calls.of_loci(self.layout.span(region)))
        return replace(self, layout=layout, calls=self.region_alleles(region))

    def region_alleles(self, region: int) -> Bytes:
        return np.ascontiguousarray(self.alleles[:, self.layout.span(region)])
