"""Phased haplotypes from a VCF or BCF reference panel."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from haplopower.errors import InputError, suggestion
from haplopower.genetics.data import Locus
from haplopower.numerics.arrays import Bytes

_NO_CHROMOSOME = -2  # htslib's padding for a haploid call
_MOST_NAMES_KEPT = 20_000  # for suggestions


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
        if "GT" not in record.FORMAT:
            raise InputError(f"{snp} has no genotypes (GT) in {path.name}.")
        table = record.genotype.array()  # a column for each chromosome, then whether the call is phased
        if table.shape[1] > 3 or len(record.ALT) > 100:
            raise InputError(f"{snp} has calls of more than two alleles, or more than 100 alleles; leave it out.")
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


def _folded(name: str) -> str:
    return name.strip().casefold().removeprefix("chr")


def _find_records(path: Path, snps: tuple[str, ...]) -> tuple[list[str], list[Any]]:
    try:
        import cyvcf2
    except ImportError:
        raise InputError("reading a panel needs cyvcf2, which has no Windows build; use WSL.") from None
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    found: dict[str, list[Any]] = {_folded(snp): [] for snp in snps}
    names: list[str] = []
    last = "its header"
    try:
        reader = cyvcf2.VCF(str(path.resolve()))
        for record in reader:
            last = f"{record.CHROM}:{record.POS}"
            for name in {_folded(name) for name in [last, *(record.ID or "").split(";")]} & found.keys():
                found[name].append(record)
            if len(names) < _MOST_NAMES_KEPT:
                names.append(record.ID or last)
    except Exception:  # cyvcf2 raises the bare class
        raise InputError(f"{path.name} cannot be read as VCF or BCF at or after {last}. Is it whole?") from None
    if not reader.samples:
        raise InputError(f"{path.name} has no samples. A panel needs people's phased genotypes.")
    for snp in snps:
        matches = found[_folded(snp)]
        if not matches:
            raise InputError(f"{path.name} has no SNP {snp}. {suggestion(snp, names)}")
        if len(matches) > 1:
            raise InputError(f"{snp} is on {len(matches)} lines of {path.name}. Merge them (bcftools norm -m +any).")
    records = [found[_folded(snp)][0] for snp in snps]
    times = Counter(map(id, records))
    if repeated := [snp for snp, record in zip(snps, records, strict=True) if times[id(record)] > 1]:
        raise InputError(f"{' and '.join(repeated)} are the same SNP; list it once.")
    return reader.samples, records
