"""Chromosomes from numbers in the study file: allele frequencies with LD, or tables of haplotypes."""

import math
from decimal import Decimal
from functools import lru_cache

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Locus, Region
from haplopower.genetics.ld import Snps, haplotype_frequencies, ld_name, ld_snps
from haplopower.settings import shown
from haplopower.simulation.populations.chromosomes import Chromosomes, merged

MOST_HAPLOTYPES = 2**20


def from_ld(frequencies: list[float], given: dict[str, float]) -> Chromosomes:
    ld = {ld_snps(name, len(frequencies)): value for name, value in given.items()}
    if len(ld) < len(given):
        raise InputError(f"ld = {shown(given)} names one set of SNPs twice; keep one.")
    return _from_ld(tuple(frequencies), tuple(item for item in sorted(ld.items()) if item[1]))


def from_tables(tables: list[dict[str, float]]) -> Chromosomes:
    return _from_tables(tuple(tuple(table.items()) for table in tables))


@lru_cache(maxsize=16)
def _from_ld(frequencies: tuple[float, ...], ld: tuple[tuple[Snps, float], ...]) -> Chromosomes:
    count = len(frequencies)
    region = Region("g1", tuple(Locus(f"snp{snp + 1}", ("1", "2")) for snp in range(count)))
    haplotypes = np.indices((2,) * count, np.int8).reshape(count, -1).T
    spelling = {"ld": {ld_name(snps): value for snps, value in ld} or None}
    return Chromosomes((region,), *merged(haplotypes, haplotype_frequencies(frequencies, dict(ld))), spelling)


def sum_to_one(shares: list[float]) -> bool:
    """But for the rounding that their digits show."""
    decimals = max(2, *(-int(Decimal(repr(share)).as_tuple().exponent) for share in shares))
    return abs(sum(shares) - 1) <= min(0.02, max(1e-4, len(shares) * 0.5 * 10.0**-decimals)) + 1e-9


def _check_sum(weights: list[float]) -> None:
    if not sum_to_one(weights):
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
def _from_tables(tables: tuple[tuple[tuple[str, float], ...], ...]) -> Chromosomes:
    """The regions are independent."""
    if math.prod(map(len, tables)) > MOST_HAPLOTYPES:
        raise InputError(f"haplotypes makes over {MOST_HAPLOTYPES:,} combinations. Use fewer regions, or a panel.")
    regions: list[Region] = []
    spelling, joint, weights = [], np.zeros((1, 0), np.int8), np.ones(1)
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
        spelling.append({"-".join(row): weight for row, weight in zip(rows, own, strict=True)})
    return Chromosomes(tuple(regions), *merged(joint, weights), {"haplotypes": spelling})
