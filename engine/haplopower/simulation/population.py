"""Populations of haplotypes: from allele frequencies and LD, from tables, or from a phased panel."""

import hashlib
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from haplopower.errors import InputError, listing, located, suggestion
from haplopower.files.panel import COMMON, MOST_SNPS, read_ids, read_panel
from haplopower.files.ranges import is_range
from haplopower.genetics.data import Locus, Region
from haplopower.genetics.ld import Snps, haplotype_frequencies, ld_name, ld_snps, population_values
from haplopower.genetics.outcomes import ALONE, on_scale
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.settings import Name, OneOrMore, Proportion, Settings, shown

MOST_HAPLOTYPES = 2**20
_MOST_SHOWN, _SHORT = 62, 20  # SNPs
_Table = Annotated[dict[Name, Annotated[float, Field(ge=0)]], Field(min_length=1)]
_Snps = Annotated[list[Name], Field(min_length=1, max_length=MOST_SNPS)]
_ByRegion = BeforeValidator(lambda v: v if v and any(isinstance(x, list) for x in v) else [v])


class PopulationKeys(Settings):
    allele_frequencies: list[Proportion] | None = Field(
        None, min_length=1, max_length=20, description="the frequency of allele 1 at each SNP"
    )
    ld: dict[str, float] | None = Field(None, description="LD coefficients, such as { D12 = 0.02 }")
    haplotypes: Annotated[Annotated[list[_Table], Field(min_length=1)], OneOrMore] | None = Field(
        None, description="frequencies, such as { AC = 0.7, GT = 0.3 }; or a list of such tables, one for each region"
    )
    panel: str | None = Field(None, description="the path of a phased VCF or BCF file")
    panel_samples: Annotated[list[Name], Field(min_length=1)] | str | None = Field(
        None, description="the panel's people to use: a list of ids, or the path of a file with one on each line"
    )
    snps: Annotated[list[_Snps], _ByRegion, OneOrMore] | None = Field(
        None,
        description='IDs, positions or ranges such as "20:1009000-1012000"; a list for each region',
    )
    min_allele_frequency: float | None = Field(None, ge=0, le=0.5, description="of the SNPs that a range takes")


@dataclass(frozen=True, eq=False)
class Population:
    """Chromosomes across all regions, with their frequencies."""

    regions: tuple[Region, ...]
    haplotypes: Bytes  # [chromosome, locus]: allele numbers, distinct and sorted
    frequencies: Floats  # all positive
    content: dict[str, Any]  # what decides the above, for Simulator.content
    independent: bool = True  # whether the regions are
    note: str = ""
    places: tuple[str, ...] = ()  # of a panel's loci
    chromosomes: int = 0  # of a panel, that the frequencies rest on

    def __post_init__(self) -> None:
        columns = iter(self.haplotypes.T)

        def with_frequencies(locus: Locus) -> Locus:
            shares = np.bincount(next(columns), self.frequencies, len(locus.alleles))
            return replace(locus, frequencies=tuple(shares.round(12).tolist()))

        regions = tuple(replace(own, loci=tuple(map(with_frequencies, own.loci))) for own in self.regions)
        object.__setattr__(self, "regions", regions)

    @cached_property
    def by_region(self) -> list[tuple[Bytes, Ints]]:
        """Each region's distinct haplotypes in sorted order, and which of them each chromosome has."""
        edges = np.cumsum([len(region.loci) for region in self.regions])[:-1]
        return [_distinct(part) for part in np.split(self.haplotypes, edges, axis=1)]

    @cached_property
    def ld_values(self) -> dict[str, float]:
        one_short_region = len(self.regions) == 1 and self.haplotypes.shape[1] <= 62
        return population_values(self.haplotypes, self.frequencies) if one_short_region else {}

    def region_frequencies(self, region: int) -> Floats:
        return np.bincount(self.by_region[region][1], self.frequencies).astype(float)

    def name(self, region: int, haplotype: int) -> str:
        """With several regions it has the form g2:AC."""
        prefix = f"{self.regions[region].name}:" * (len(self.regions) > 1)
        return prefix + self.regions[region].haplotype_name(self.by_region[region][0][haplotype])

    def commonest(self, region: int, most: int) -> dict[str, float]:
        frequencies = self.region_frequencies(region)
        return {self.name(region, h): float(frequencies[h]) for h in np.argsort(-frequencies, kind="stable")[:most]}

    def choices(self, region: int = 0) -> str:
        """A sentence for someone who has a haplotype to name."""
        loci, count = self.regions[region].loci, len(self.by_region[region][0])
        commonest = self.commonest(region, 10 if len(loci) <= _SHORT else 2)
        found = listing(f"{name} ({frequency:.3g})" for name, frequency in commonest.items())
        snps = f" of {listing(locus.name for locus in loci)}" * bool(self.places)
        advice = f" These {len(loci):,} SNPs make {count:,} haplotypes; fewer SNPs make commoner ones."
        return f"The commonest haplotypes{snps} are {found}." + advice * (len(loci) > _SHORT)

    def find(self, name: str) -> tuple[int, int]:
        """The region and number of a haplotype. A name without a region is in the first."""
        names, (prefix, _, alleles) = [region.name for region in self.regions], name.strip().rpartition(":")
        if prefix and prefix.lower() not in names:
            raise InputError(f"there is no region {prefix}. {suggestion(prefix, names)}")
        region = names.index(prefix.lower()) if prefix else 0
        try:
            wanted = self.regions[region].haplotype_alleles(alleles)
            matches = np.flatnonzero((self.by_region[region][0] == wanted).all(axis=1))
            if len(matches) == 0:
                raise InputError("the population has no such haplotype.")
        except InputError as error:
            raise InputError(f"{error} {self.choices(region)}") from None
        return region, int(matches[0])

    def carriers(self, haplotype: tuple[int, int]) -> Flags:
        """Which chromosomes have it."""
        return self.by_region[haplotype[0]][1] == haplotype[1]

    def unlinked(self, causal: Collection[int], inbred: bool = False) -> list[str]:
        """The true nulls among the regions and their loci. Inbreeding ties regions together, as LD does."""
        apart = self.independent and not inbred
        return null_names(own for k, own in enumerate(self.regions) if not causal or (apart and k not in causal))

    def implications(self) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        for number, region in enumerate(self.regions[:20]):
            prefix, count = f"{region.name}_" * (len(self.regions) > 1), len(self.by_region[number][0])
            facts |= {f"{prefix}haplotype_count": count, f"{prefix}haplotype_frequencies": self.commonest(number, 32)}
        if self.places:
            facts |= {"snp_count": len(self.places), "panel_snps": self._snps(), "panel_note": self.note}
        return facts

    def _snps(self) -> dict[str, str]:
        """The first ones' places and allele frequencies."""
        loci, found = [locus for region in self.regions for locus in region.loci], {}
        for locus, place, column in zip(loci[:_MOST_SHOWN], self.places, self.haplotypes.T, strict=False):
            shares = zip(locus.alleles, np.bincount(column, self.frequencies, len(locus.alleles)), strict=True)
            found[locus.name] = f"{place} {', '.join(f'{allele}: {share:.3g}' for allele, share in shares)}"
        return found


def null_names(regions: Iterable[Region]) -> list[str]:
    """The tests that are null for regions that are independent of the trait."""
    return [name for own in regions for name in (own.name, on_scale(own.name, ALONE), *(x.name for x in own.loci))]


def _distinct(rows: Bytes) -> tuple[Bytes, Ints]:
    order = np.lexsort(rows.T[::-1])
    ordered = rows[order]
    new, numbers = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)], np.empty(len(rows), np.int64)
    numbers[order] = np.cumsum(new) - 1
    return np.ascontiguousarray(ordered[new], np.int8), numbers


def _merged(haplotypes: Bytes, weights: Floats) -> tuple[Bytes, Floats]:
    """Merge repeats, drop what has no weight, and scale the rest to 1. The order given does not matter."""
    distinct, numbers = _distinct(haplotypes[weights > 0])
    totals = np.bincount(numbers, weights[weights > 0])
    return distinct, totals / totals.sum()


def build_population(keys: PopulationKeys, folder: Path) -> Population:
    keys.exactly_one("allele_frequencies", "haplotypes", "panel")
    if keys.ld is not None and keys.allele_frequencies is None:
        raise InputError("ld goes with allele_frequencies only, since haplotypes or a panel fix it; remove it.")
    if (keys.snps is None) != (keys.panel is None):
        raise InputError(
            'panel and snps go together: give the file, and its SNPs as ["rs879012", ...] or "20:1009000-1012000".'
        )
    if keys.panel_samples is not None and keys.panel is None:
        raise InputError("panel_samples picks among the people of a panel, and there is none; remove it.")
    if keys.min_allele_frequency is not None and not any(is_range(x) for own in keys.snps or () for x in own):
        raise InputError("min_allele_frequency only picks among the SNPs of a range, and snps has none; remove it.")
    if keys.allele_frequencies is not None:
        ld = {ld_snps(name, len(keys.allele_frequencies)): value for name, value in (keys.ld or {}).items()}
        if len(ld) < len(keys.ld or {}):
            raise InputError(f"ld = {shown(keys.ld)} names one set of SNPs twice; keep one.")
        return _from_ld(tuple(keys.allele_frequencies), tuple(item for item in sorted(ld.items()) if item[1]))
    if keys.haplotypes is not None:
        return _from_tables(tuple(tuple(table.items()) for table in keys.haplotypes))
    people = keys.panel_samples
    if isinstance(people, str):
        with located(f"panel_samples = {shown(people)}"):
            people = read_ids(folder / Path(people).expanduser())
    with located(f"panel = {shown(keys.panel)}"):
        least = COMMON if keys.min_allele_frequency is None else keys.min_allele_frequency
        return _from_panel(folder / Path(keys.panel or "").expanduser(), keys.snps or [], least, people or [])


@lru_cache(maxsize=16)
def _from_ld(frequencies: tuple[float, ...], ld: tuple[tuple[Snps, float], ...]) -> Population:
    count = len(frequencies)
    region = Region("g1", tuple(Locus(f"snp{snp + 1}", ("1", "2")) for snp in range(count)))
    haplotypes = np.indices((2,) * count, np.int8).reshape(count, -1).T
    content = {"allele_frequencies": frequencies, "ld": {ld_name(snps): value for snps, value in ld}}
    return Population((region,), *_merged(haplotypes, haplotype_frequencies(frequencies, dict(ld))), content)


def _check_sum(weights: list[float]) -> None:
    decimals = max(2, *(-int(Decimal(repr(weight)).as_tuple().exponent) for weight in weights))
    if abs(sum(weights) - 1) > min(0.02, max(1e-4, len(weights) * 0.5 * 10.0**-decimals)) + 1e-9:
        raise InputError(
            f"the frequencies in haplotypes sum to {sum(weights):.6g}, further from 1 than rounding explains. "
            "Correct them, or add the haplotypes that are left out."
        )


def _allele_rows(names: list[str]) -> list[tuple[str, ...]]:
    rows: dict[tuple[str, ...], str] = {}
    for name in names:
        row = tuple(name.upper().removesuffix("-").split("-") if "-" in name else name.strip().upper())
        if not row or len(row) != len(next(iter(rows), row)) or not all(allele.isalnum() for allele in row):
            raise InputError(
                f"haplotypes has {shown(name)}. Each name needs one letter or digit for each of the same SNPs; "
                "put - between longer alleles, or after a lone one."
            )
        if rows.setdefault(row, name) != name:
            raise InputError(f"haplotypes has both {rows[row]} and {name}, which are the same; keep one.")
    return list(rows)


@lru_cache(maxsize=16)
def _from_tables(tables: tuple[tuple[tuple[str, float], ...], ...]) -> Population:
    """The regions are independent."""
    if math.prod(map(len, tables)) > MOST_HAPLOTYPES:
        raise InputError(f"haplotypes makes over {MOST_HAPLOTYPES:,} combinations. Use fewer regions, or a panel.")
    regions: list[Region] = []
    content, joint, weights = [], np.zeros((1, 0), np.int8), np.ones(1)
    for table in tables:
        rows, own = _allele_rows([name for name, _ in table]), [frequency for _, frequency in table]
        _check_sum(own)
        alleles = [tuple(sorted(set(column))) for column in zip(*rows, strict=True)]
        if max(map(len, alleles)) > 100:
            raise InputError("haplotypes has a locus with more than 100 alleles; merge the rare ones.")
        loci = (Locus(f"snp{number}", names) for number, names in enumerate(alleles, joint.shape[1] + 1))
        regions.append(Region(f"g{len(regions) + 1}", tuple(loci)))
        numbers = np.array([list(map(tuple.index, alleles, row)) for row in rows], np.int8)
        joint = np.hstack([joint.repeat(len(rows), axis=0), np.tile(numbers, (len(joint), 1))])
        weights = np.outer(weights, own).ravel()
        content.append({"-".join(row): weight for row, weight in zip(rows, own, strict=True)})
    return Population(tuple(regions), *_merged(joint, weights), {"haplotypes": content})


def _from_panel(path: Path, snps: list[list[str]], least: float, people: list[str]) -> Population:
    """Whole chromosomes are drawn, so the LD between regions is kept."""
    panel = read_panel(path, snps, least, people)
    complete = panel.haplotypes[(panel.haplotypes >= 0).all(axis=1)]
    if len(complete) == 0:
        raise InputError("no chromosome is called at all of snps. Leave out the SNPs with missing calls.")
    regions = tuple(Region(f"g{number}", loci) for number, loci in enumerate(panel.regions, 1))
    haplotypes, frequencies = _merged(complete, np.ones(len(complete)))
    note = f"{len(complete):,} chromosomes"
    if len(complete) < len(panel.haplotypes):
        note += f"; {len(panel.haplotypes) - len(complete)} more have missing calls and are left out"
    digest = hashlib.sha256(haplotypes.tobytes() + frequencies.tobytes()).hexdigest()
    content = {"panel": digest, "loci": [[(locus.name, locus.alleles) for locus in own.loci] for own in regions]}
    return Population(regions, haplotypes, frequencies, content, len(regions) == 1, note, panel.places, len(complete))
