"""What a population must provide."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from haplopower.errors import InputError
from haplopower.genetics.data import Locus, Region
from haplopower.genetics.outcomes import ALONE, on_scale
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.simulation.keys import Part

if TYPE_CHECKING:
    from haplopower.simulation.populations.reading import Reader

Pairs = NDArray[np.int32]  # [data set, 2, person]: the numbers of each one's chromosomes
MOST_CELLS = 2_000_000
MOST_GENOTYPES_LISTED = 4_000_000  # kinds × loci
TOO_MANY_CELLS = "the trait has too many combinations of ancestries, haplotypes and binary covariates. Use fewer."


@dataclass(frozen=True, eq=False)
class Kinds:
    """People, in classes of one ancestry within which the genotypes make no difference to the trait or covariates."""

    share: Floats
    ancestry: Ints
    chromosomes: Ints  # [kind, 2]: in a population of haplotypes, an example of each of the two
    alleles: Bytes | None = None  # [locus, 2, kind], phased; only where each kind has a single genotype
    members: Any = None  # what the population needs to draw a kind's genotypes

    def copies(self, carriers: Flags) -> Ints:
        return carriers[self.chromosomes].sum(axis=1)


@dataclass(frozen=True, eq=False)
class Ancestries:
    """The groups of a population, and what each adds to the predictor."""

    effects: Floats = field(default_factory=lambda: np.zeros(1))
    covariates: dict[str, int] = field(default_factory=dict)  # the groups that the methods are told of, by column
    reference: int = 0  # the group without a column

    @property
    def differ_in_risk(self) -> bool:
        return bool(np.ptp(self.effects))


class Population(Part):
    marks: ClassVar[tuple[str, ...]]  # the keys by which a study asks for it
    # Its keys for effects, each with those that give the same as an odds ratio or a hazard ratio.
    ratios: ClassVar[dict[str, dict[str, list[str]]]] = {}

    regions: tuple[Region, ...]
    ancestries = Ancestries()
    hidden = 0  # standard normals that each person has and no method sees, on which the genotypes hang

    def __init__(self, keys: Any, folder: Path) -> None:
        """Paths are relative to `folder`. Raises InputError."""
        self.keys = keys

    @classmethod
    def is_stratified(cls, keys: Mapping[str, Any], facts: Mapping[str, Any]) -> bool:
        """Whether, by a scenario's keys and implications, ancestries differ in the trait and are not adjusted for."""
        return False

    def kinds(self, features: Sequence[Flags]) -> Kinds:
        """Chromosomes that agree in all `features` may be of one type."""
        return Kinds(np.ones(1), np.zeros(1, np.int64), np.zeros((1, 2), np.int64))

    def genotypes(self, most: int) -> Kinds | None:
        """A kind for each genotype, unless there are more than `most`."""
        return None

    def by_gene(self, most: int) -> list[Kinds] | None:
        """The same for each region by itself, if they are independent and the population has one kind."""
        return None

    def draw(
        self, key: int, first: int, kinds: Kinds, kind: Ints, hidden: Floats, phased: bool, alleles: Bytes
    ) -> None:
        """Fill in the alleles of people of these kinds. It is not asked of kinds that list their own."""
        raise NotImplementedError

    def reader(self, typed: Flags, spoilt: float) -> "Reader | None":
        """If its people are pairs of a table's chromosomes. `spoilt` is the share of calls that errors will change."""
        return None

    def tags(self, least_r2: float, among: Flags) -> Flags:
        """Few of these loci, with one of which each of the others has that r²."""
        raise InputError("this population has no LD to choose tags by. Give haplotypes or a panel in [population].")

    def carriers(self, haplotype: str) -> tuple[str, Flags]:
        """Its standard name, and which chromosomes have it. It may be an allele, or a pool."""
        raise InputError("this population has no haplotypes to name. Give haplotypes or a panel in [population].")

    def frequency_of_lookalikes(self, haplotype: str, typed: Flags) -> float:
        """Of the other haplotypes of its region that have its alleles at the typed loci."""
        return 0.0

    def require_haplotype(self, name: str) -> None:
        """Raise InputError if nobody can have it."""

    def require_phase(self) -> None:
        """Raise InputError if its people have no two chromosomes to tell apart."""

    def unlinked(self, causal: Collection[int]) -> list[str]:
        """The true nulls among the regions and their loci, given the regions that shape the trait."""
        return null_names(region for number, region in enumerate(self.regions) if number not in causal)

    def values(self) -> dict[str, float]:
        """True values that a random sample estimates."""
        return {}

    def implications(self) -> dict[str, Any]:
        return {}

    def haplotype_implications(self) -> dict[str, Any]:
        """Those that spell out haplotypes."""
        return {}

    def cautions(self, people: int) -> list[str]:
        """For a sample of so many."""
        return []


def null_names(regions: Iterable[Region]) -> list[str]:
    """The tests that are null for regions that are independent of the trait."""
    return [name for own in regions for name in (own.name, on_scale(own.name, ALONE), *(x.name for x in own.loci))]


def with_frequencies(regions: Iterable[Region], frequencies: Iterable[Iterable[float]]) -> tuple[Region, ...]:
    """`frequencies` has those of each locus's alleles. They are rounded, so that a tie is one on every machine."""
    by_locus = iter(frequencies)

    def told(locus: Locus) -> Locus:
        return replace(locus, frequencies=tuple(round(float(share), 12) for share in next(by_locus)))

    return tuple(replace(region, loci=tuple(map(told, region.loci))) for region in regions)
