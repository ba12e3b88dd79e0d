"""The HABA paper's population: independent regions, each one locus whose haplotypes are equally frequent."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from haplopower.errors import InputError
from haplopower.genetics.data import Locus, Region
from haplopower.genetics.rule_codes import MASK_BITS
from haplopower.genetics.rules import MOST_REGIONS
from haplopower.settings import Whole
from haplopower.simulation.keys import Keys, population_key
from haplopower.simulation.populations.base import Population

_Count = Annotated[Whole, Field(ge=2, le=MASK_BITS)]
_AsRange = BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else (value, value))


def _from_to(value: Any) -> str | None:
    return " to ".join(f"{end:g}" for end in value) if isinstance(value, list) else None


class RegionKeys(Keys):
    regions: Whole = population_key(
        ..., "the number of independent regions", "{} independent region(s)", ge=1, le=MOST_REGIONS
    )
    haplotypes_per_region: Annotated[tuple[_Count, _Count], _AsRange] = population_key(
        (2, 7),
        "a number, or the fewest and the most, such as [2, 7]",
        "equally frequent haplotypes, numbering {} in each region",
        text=_from_to,
    )


class Regions(Population):
    """Its people are drawn by the rule that selects them."""

    name = "population of equal regions"
    declares = RegionKeys
    marks = ("regions",)

    keys: RegionKeys

    def __init__(self, keys: RegionKeys, folder: Path) -> None:
        self.keys, (fewest, most) = keys, keys.haplotypes_per_region
        if fewest > most:
            raise InputError(f"haplotypes_per_region = [{fewest}, {most}]: give the smaller number first.")
        self.regions = self.with_counts({})

    def with_counts(self, fixed: Mapping[int, int]) -> tuple[Region, ...]:
        """Its regions, where a rule fixes the number of haplotypes in some."""
        (fewest, most), regions = self.keys.haplotypes_per_region, []
        usual = _mean_frequencies(range(fewest, most + 1))
        for number in range(self.keys.regions):
            frequencies = _mean_frequencies([fixed[number]]) if number in fixed else usual
            locus = Locus(f"region{number}", tuple(map(str, range(len(frequencies)))), frequencies=frequencies)
            regions.append(Region(locus.name, (locus,)))
        return tuple(regions)


def _mean_frequencies(counts: Sequence[int]) -> tuple[float, ...]:
    """Of each haplotype, over data sets that have each of these numbers of them equally often."""
    return tuple(fmean(1 / count if number < count else 0 for count in counts) for number in range(max(counts)))
