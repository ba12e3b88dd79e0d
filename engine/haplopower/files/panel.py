"""Phased haplotypes from a VCF or BCF reference panel."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from haplopower.errors import InputError, listing
from haplopower.files.ranges import Stretch, ends_of, is_range, stretch_of
from haplopower.files.selection import Selection, is_wanted, select, site_of, wanted_labels
from haplopower.files.vcf import genotype_table, is_indexed, open_vcf
from haplopower.genetics.data import Locus
from haplopower.numerics.arrays import Bytes

COMMON = 0.05  # the least minor allele frequency of the SNPs that a range takes, unless the study sets another
MOST_SNPS = 1000  # in a region
_NO_CHROMOSOME = -2  # htslib's padding for a haploid call

Named = tuple[str, Any]  # a SNP's name, and its record
_ALIKE = 0.88  # difflib's ratio; it is high, since any two rs numbers are somewhat alike


@dataclass(frozen=True)
class Panel:
    regions: tuple[tuple[Locus, ...], ...]
    places: tuple[str, ...]  # of each locus, as chromosome:position
    haplotypes: Bytes  # [chromosome, locus]: allele numbers, with the reference allele 0 and a missing call -1
    people: tuple[str, ...]  # the id of each chromosome's owner


def _require(path: Path) -> None:
    if not os.path.isfile(path):
        raise InputError(f"there is no file {path}. A path is relative to the study file.")


def read_ids(path: Path) -> list[str]:
    """The first word of each line that is no comment."""
    _require(path)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not text in UTF-8. It needs an id on each line.") from None
    if not (ids := [words[0] for words in map(str.split, lines) if words and not words[0].startswith("#")]):
        raise InputError(f"{path.name} is empty. It needs an id on each line.")
    return ids


def read_panel(path: Path, regions: Sequence[Sequence[str]], least: float, people: Sequence[str]) -> Panel:
    """Of these `people`, or else of all. A region lists IDs, positions (20:1009239) and ranges.

    A range stands for its biallelic SNPs that pass the file's FILTER and have a minor allele frequency of `least`.
    """
    _require(path)
    return _read_panel(path, tuple(map(tuple, regions)), least, frozenset(people), path.stat().st_mtime_ns)


@lru_cache(maxsize=64)
def _read_panel(
    path: Path, regions: tuple[tuple[str, ...], ...], least: float, people: frozenset[str], _modified: int
) -> Panel:
    samples, found = _find(path, [entry for region in regions for entry in region], least, people)
    by_region = [[snp for entry in region for snp in found[entry]] for region in regions]
    snps = [snp for own in by_region for snp in own]
    if (most := max(map(len, by_region))) > MOST_SNPS:
        raise InputError(f"a region has {most:,} SNPs, and the limit is {MOST_SNPS:,}. Use a shorter range.")
    times = Counter(id(record) for _, record in snps)
    if repeated := [name for name, record in snps if times[id(record)] > 1]:
        raise InputError(f"snps has a SNP more than once, among {listing(dict.fromkeys(repeated))}; list it once.")
    loci = tuple(tuple(Locus(name, (record.REF, *record.ALT)) for name, record in own) for own in by_region)
    return Panel(loci, tuple(_place(record) for _, record in snps), *_chromosomes(path, samples, snps))


def _place(record: Any) -> str:
    return f"{record.CHROM}:{record.POS}"


def _chromosomes(path: Path, samples: list[str], snps: list[Named]) -> tuple[Bytes, tuple[str, ...]]:
    """With the id of each one's owner."""
    calls = np.full((len(samples), 2, len(snps)), _NO_CHROMOSOME, np.int8)
    phase_sets: dict[int, str] = {}
    for column, (snp, record) in enumerate(snps):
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
    rows = np.flatnonzero((chromosomes != _NO_CHROMOSOME).any(axis=1))
    return np.maximum(chromosomes[rows], -1), tuple(samples[row // 2] for row in rows.tolist())


def _is_common_snp(record: Any, least: float, path: Path) -> bool:
    if (
        record.FILTER is not None
        or len(record.ALT) != 1
        or not {record.REF.upper(), record.ALT[0].upper()} <= {*"ACGT"}
    ):
        return False
    calls = genotype_table(record, _place(record), path)[:, :-1]
    counts = np.bincount(calls[calls >= 0], minlength=2)
    return bool(counts.min() > 0 and counts.min() / counts.sum() >= least)


def _stretches(path: Path, entries: list[str], people: frozenset[str]) -> dict[str, Stretch]:
    """Of the entries that are ranges. Ends that are given by name take a pass over the file."""
    ranges = {entry: stretch for entry in entries if (stretch := stretch_of(entry))}
    named = {entry: ends for entry in entries if entry not in ranges and (ends := ends_of(entry))}
    ends = [end for own in named.values() for end in own]
    if odd := [entry for entry, own in named.items() if not all(own) or any(map(is_range, own))]:
        raise InputError(f"{odd[0]} is no range. Write it as rs1..rs9, or as 20:1009000-1012000.")
    found = _find(path, ends, 0, people)[1] if ends else {}
    for entry, own in named.items():
        first, last = (found[end][0][1] for end in own)
        if first.CHROM != last.CHROM:
            raise InputError(f"{entry} runs from chromosome {first.CHROM} to {last.CHROM}. Give a range for each.")
        ranges[entry] = Stretch.between(first.CHROM, first.POS, last.POS)
    return ranges


def _find(
    path: Path, entries: list[str], least: float, people: frozenset[str]
) -> tuple[list[str], dict[str, list[Named]]]:
    """The samples, and the SNPs that each entry stands for."""
    ranges = _stretches(path, entries, people)
    single = {entry: entry.replace(",", "") for entry in entries if entry not in ranges}
    samples, records = open_vcf(path, [] if single else list(ranges.values()), people)
    wanted = wanted_labels(single.values())

    def keep(record: Any) -> Any:
        """Only a line that can be used, since a range may hold very many."""
        return record if is_wanted(site_of(record).labels, wanted) or _is_common_snp(record, least, path) else None

    selection = select(records, single.values(), list(ranges.values()), keep)
    found = {entry: _in_range(path, selection, stretch, least) for entry, stretch in ranges.items()}
    for entry, name in single.items():
        found[entry] = [(entry, selection.kept[number]) for number in selection.snps.matches(name)]
    if problems := [problem for entry in entries if (problem := _problem(path, entry, found[entry], least, selection))]:
        if not all(found.values()):
            if selection.extent and (single or not is_indexed(path)):
                problems[-1] += f" The file runs from {selection.extent}."
            problems[-1] += " Positions must be of its genome build."
        raise InputError("\n".join(dict.fromkeys(problems)))
    return samples, found


def _in_range(path: Path, selection: Selection[Any], stretch: Stretch, least: float) -> list[Named]:
    """A site that is split over several lines is not biallelic. One with several IDs goes by the first."""
    snps = selection.snps
    lines = Counter(site.place for site in snps.sites)
    return [
        (name.partition(";")[0], record)
        for site, name, record in zip(snps.sites, snps.names, selection.kept, strict=True)
        if record is not None
        and stretch.holds(record.CHROM, record.POS)
        and lines[site.place] == 1
        and _is_common_snp(record, least, path)
    ]


def _problem(path: Path, entry: str, snps: list[Named], least: float, selection: Selection[Any]) -> str | None:
    if is_range(entry):
        return None if snps else f"{path.name} has no SNP in {entry} with a min_allele_frequency of {least:g}."
    if len(snps) > 1:
        names = listing((selection.snps.names[n] for n in selection.snps.matches(entry.replace(",", ""))), 10)
        said = f"{entry} is on {len(snps)} lines of {path.name}. Name those that you mean: {names}."
        if len({_place(record) for _, record in snps}) == 1:
            said += " Or merge them (bcftools norm -m +any)."
        return said
    if not snps:  # a name that is merely similar is another SNP
        near = get_close_matches(entry, selection.first_names, n=1, cutoff=_ALIKE)
        return f"{path.name} has no SNP {entry}." + "".join(f" Did you mean {name}?" for name in near)
    return None
