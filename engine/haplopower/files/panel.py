"""Phased haplotypes from a VCF or BCF reference panel."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from haplopower.errors import InputError
from haplopower.files.markers import folded_name
from haplopower.files.vcf import genotype_table, open_vcf
from haplopower.genetics.data import Locus
from haplopower.numerics.arrays import Bytes

_NO_CHROMOSOME = -2  # htslib's padding for a haploid call


@dataclass(frozen=True)
class Panel:
    loci: tuple[Locus, ...]
    haplotypes: Bytes  # [chromosome, locus]: allele numbers, with the reference allele 0 and a missing call -1


def read_panel(path: Path, snps: tuple[str, ...]) -> Panel:
    """The chromosomes of a panel at `snps`, each named by its ID or as chromosome:position."""
    if not path.is_file():
        raise InputError(f"there is no file {path}. A path is relative to the study file.")
    return _read_panel(path, snps, path.stat().st_mtime_ns)


@lru_cache(maxsize=64)
def _read_panel(path: Path, snps: tuple[str, ...], _modified: int) -> Panel:
    samples, records = _find_records(path, snps)
    calls = np.full((len(samples), 2, len(snps)), _NO_CHROMOSOME, np.int8)
    phase_sets: dict[int, str] = {}
    for column, (snp, record) in enumerate(zip(snps, records, strict=True)):
        table = genotype_table(record, snp, path)
        calls[:, : table.shape[1] - 1, column] = table[:, :-1]
        first, second = calls[:, :, column].T
        heterozygous = np.flatnonzero((first != second) & (first >= 0) & (second >= 0)).tolist()
        sets = record.format("PS") if "PS" in record.FORMAT else None
        for person in heterozygous:
            broken = sets is not None and phase_sets.setdefault(person, str(sets[person])) != str(sets[person])
            if broken or not table[person, -1]:
                how = "starts a new phase set (PS)" if broken else f"is {first[person]}/{second[person]}"
                raise InputError(
                    f"{path.name} is unphased: the call of {samples[person]} at {snp} {how}. "
                    "Phase the panel first, or give haplotypes and their frequencies."
                )
    chromosomes = calls.reshape(-1, len(snps))
    chromosomes = chromosomes[(chromosomes != _NO_CHROMOSOME).any(axis=1)]
    loci = tuple(Locus(snp, (record.REF, *record.ALT)) for snp, record in zip(snps, records, strict=True))
    return Panel(loci, np.maximum(chromosomes, -1))


def _find_records(path: Path, snps: tuple[str, ...]) -> tuple[list[str], list[Any]]:
    samples, wanted = open_vcf(path, snps)
    found: dict[str, list[Any]] = defaultdict(list)
    for record in wanted:
        for name in set(map(folded_name, [f"{record.CHROM}:{record.POS}", *(record.ID or "").split(";")])):
            found[name].append(record)
    for snp in snps:
        matches = found[folded_name(snp)]
        if len(matches) > 1:
            raise InputError(f"{snp} is on {len(matches)} lines of {path.name}. Merge them (bcftools norm -m +any).")
    records = [found[folded_name(snp)][0] for snp in snps]
    times = Counter(map(id, records))
    if repeated := [snp for snp, record in zip(snps, records, strict=True) if times[id(record)] > 1]:
        raise InputError(f"{' and '.join(repeated)} are the same SNP; list it once.")
    return samples, records
