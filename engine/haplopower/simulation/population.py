"""Populations of haplotypes: from allele frequencies and LD, from a table, or from a phased panel."""

import hashlib
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, located
from haplopower.files.panel import read_panel
from haplopower.genetics.data import Locus, Region
from haplopower.genetics.ld import Snps, haplotype_frequencies, ld_name, ld_snps
from haplopower.genetics.pool import HaplotypePool
from haplopower.settings import Name, Proportion, Settings, shown


class PopulationKeys(Settings):
    allele_frequencies: list[Proportion] | None = Field(
        None, min_length=1, max_length=20, description="the frequency of allele 1 at each SNP"
    )
    ld: dict[str, float] | None = Field(None, description="LD coefficients, such as { D12 = 0.02 }")
    haplotypes: dict[Name, Annotated[float, Field(ge=0)]] | None = Field(
        None, min_length=1, description="each haplotype's frequency, such as { AC = 0.7, GT = 0.3 }"
    )
    panel: str | None = Field(None, description="the path of a phased VCF or BCF file")
    snps: list[Name] | None = Field(None, min_length=1, description="the panel's SNPs, by ID or as 20:1009239")


@dataclass(frozen=True, eq=False)
class Population:
    pool: HaplotypePool
    content: dict[str, Any]  # what decides the pool, for Simulator.content
    note: str = ""

    def implications(self) -> dict[str, Any]:
        count = len(self.pool.frequencies)
        facts: dict[str, Any] = {"haplotypes": count, "haplotype_frequencies": self.pool.commonest(32)}
        return facts | ({"panel_note": self.note} if self.note else {})


def build_population(keys: PopulationKeys, folder: Path) -> Population:
    keys.exactly_one("allele_frequencies", "haplotypes", "panel")
    if keys.ld is not None and keys.allele_frequencies is None:
        raise InputError("ld goes with allele_frequencies only, since haplotypes or a panel fix it; remove it.")
    if (keys.snps is None) != (keys.panel is None):
        raise InputError("panel and snps go together: give the file, and the SNPs to take from it.")
    if keys.allele_frequencies is not None:
        ld = {ld_snps(name, len(keys.allele_frequencies)): value for name, value in (keys.ld or {}).items()}
        if len(ld) < len(keys.ld or {}):
            raise InputError(f"ld = {shown(keys.ld)} names one set of SNPs twice; keep one.")
        return _from_ld(tuple(keys.allele_frequencies), tuple(item for item in sorted(ld.items()) if item[1]))
    if keys.haplotypes is not None:
        return _from_table(tuple(keys.haplotypes.items()))
    with located(f"panel = {shown(keys.panel)}"):
        return _from_panel(folder / Path(keys.panel or "").expanduser(), tuple(keys.snps or ()))


def _numbered_region(alleles: list[tuple[str, ...]]) -> Region:
    return Region("g1", tuple(Locus(f"snp{number}", names) for number, names in enumerate(alleles, 1)))


@lru_cache(maxsize=16)
def _from_ld(frequencies: tuple[float, ...], ld: tuple[tuple[Snps, float], ...]) -> Population:
    count = len(frequencies)
    table = haplotype_frequencies(frequencies, dict(ld))
    haplotypes = np.indices((2,) * count, np.int8).reshape(count, -1).T
    content = {"allele_frequencies": frequencies, "ld": {ld_name(snps): value for snps, value in ld}}
    return Population(HaplotypePool.of(_numbered_region([("1", "2")] * count), haplotypes, table), content)


@lru_cache(maxsize=16)
def _from_table(table: tuple[tuple[str, float], ...]) -> Population:
    rows = [tuple(name.upper().split("-") if "-" in name else name.strip().upper()) for name, _ in table]
    for (name, _), row in zip(table, rows, strict=True):
        if len(row) != len(rows[0]) or not row or not all(allele.isalnum() for allele in row):
            raise InputError(
                f"haplotypes has {shown(name)}. Each name needs one letter or digit for each of the same SNPs, as in "
                f"{shown(table[0][0])}; put - between longer alleles."
            )
    if len(set(rows)) < len(rows):
        twice = next(row for row in rows if rows.count(row) > 1)
        raise InputError(f"haplotypes lists {''.join(twice)} twice; keep one.")
    weights = np.array([frequency for _, frequency in table])
    decimals = max(2, *(-int(Decimal(repr(frequency)).as_tuple().exponent) for _, frequency in table))
    if abs(weights.sum() - 1) > min(0.02, len(table) * 0.5 * 10.0**-decimals) + 1e-9:
        raise InputError(
            f"the frequencies in haplotypes sum to {weights.sum():.6g}, further from 1 than rounding explains. "
            "Correct them, or add the haplotypes that are left out."
        )
    alleles = [tuple(sorted(set(column))) for column in zip(*rows, strict=True)]
    if max(map(len, alleles)) > 100:
        raise InputError("haplotypes has a locus with more than 100 alleles; merge the rare ones.")
    haplotypes = np.array([[known.index(allele) for known, allele in zip(alleles, row, strict=True)] for row in rows])
    content = {"haplotypes": {"-".join(row): weight for row, weight in zip(rows, weights, strict=True)}}
    return Population(HaplotypePool.of(_numbered_region(alleles), haplotypes, weights), content)


def _from_panel(path: Path, snps: tuple[str, ...]) -> Population:
    panel = read_panel(path, snps)
    complete = panel.haplotypes[(panel.haplotypes >= 0).all(axis=1)]
    if len(complete) == 0:
        raise InputError("no chromosome is called at all of snps. Leave out the SNPs with missing calls.")
    pool = HaplotypePool.of(Region("g1", panel.loci), complete, np.ones(len(complete)))
    note = f"{len(complete)} chromosomes"
    if len(complete) < len(panel.haplotypes):
        note += f"; {len(panel.haplotypes) - len(complete)} more have missing calls and are left out"
    digest = hashlib.sha256(pool.haplotypes.tobytes() + pool.frequencies.tobytes()).hexdigest()
    return Population(pool, {"panel": digest, "alleles": [locus.alleles for locus in panel.loci]}, note)
