"""One data set as a table of people, or as VCF or PLINK files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from haplopower.errors import InputError
from haplopower.files.tables import write_atomically, write_csv
from haplopower.files.vcf import ALLELE_NAMES
from haplopower.genetics.data import MISSING, Batch, Layout, Locus

_COMPANIONS = {".csv": (), ".vcf": (), ".ped": (".map",), ".bed": (".bim", ".fam")}
_TRAITS = ".simulated.csv"
_SNPS_APART, _REGIONS_APART = 1000, 1_000_000  # base pairs: simulated loci have no positions of their own


def people_table(batch: Batch) -> pa.Table:
    """The first data set of a batch: id, the trait y, the covariates, then genotypes such as AG, 31/32 or 0."""
    layout = batch.layout
    trait = batch.trait[0].astype(np.int64) if layout.binary else batch.trait[0]
    columns = {"id": pa.array(np.arange(1, layout.people + 1)), "y": pa.array(trait)}
    columns |= {name: pa.array(values) for name, values in zip(layout.covariates, batch.covariates[0], strict=True)}
    for locus, (first, second) in zip(layout.loci, batch.alleles[0], strict=True):
        separator = "|" if layout.phased else "/" if max(map(len, locus.alleles)) > 1 else ""
        genotypes = np.array([[a + separator + b for b in locus.alleles] for a in locus.alleles])
        if locus.written != "alleles":
            genotypes = np.array([[0, 1], [1, 2]])
        columns[locus.name] = pa.array(genotypes[first, second], mask=first == MISSING)
    return pa.table(columns)


def _write_lines(path: Path, rows: Iterable[Iterable[object]], separator: str = "\t") -> None:
    write_atomically(path, "".join(separator.join(map(str, row)) + "\n" for row in rows).encode())


def _positions(layout: Layout) -> Iterator[tuple[Locus, int]]:
    position = 0
    for region in layout.regions:
        for locus in region.loci:
            position += _SNPS_APART
            yield locus, position
        position += _REGIONS_APART


def _write_vcf(batch: Batch, path: Path) -> None:
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    rows: list[list[object]] = [
        ["##fileformat=VCFv4.2"],
        ["##source=haplopower simulate"],
        ["##contig=<ID=1>"],
        [f'##INFO=<ID={ALLELE_NAMES},Number=R,Type=String,Description="The study\'s names for REF and ALT">'],
        ['##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'],
        [*fixed, *range(1, batch.layout.people + 1)],
    ]
    between = "|" if batch.layout.phased else "/"
    for (locus, position), calls in zip(_positions(batch.layout), batch.alleles[0], strict=True):
        bases, info = list(locus.alleles), "."
        if not all(re.fullmatch("[ACGT]+", allele) for allele in bases):  # VCF allows nothing else
            bases = ["ACGT"[number] if number < 4 else "A" * (number - 2) for number in range(len(bases))]
            info = f"{ALLELE_NAMES}={','.join(locus.alleles)}"
        genotypes = ["./." if a == MISSING else f"{a}{between}{b}" for a, b in calls.T.tolist()]
        rows.append([1, position, locus.name, bases[0], ",".join(bases[1:]) or ".", ".", ".", info, "GT", *genotypes])
    _write_lines(path, rows)


def _write_plink(batch: Batch, path: Path) -> None:
    from bed_reader import to_bed

    layout, calls = batch.layout, batch.alleles[0]
    trait = (batch.trait[0] + 1).astype(np.int64) if layout.binary else batch.trait[0]
    people = [[number, number, 0, 0, 0, value] for number, value in enumerate(trait.tolist(), 1)]
    markers = [[1, locus.name, 0, position] for locus, position in _positions(layout)]
    if path.suffix.lower() == ".ped":
        letters = [np.array([*locus.alleles, "0"])[own] for locus, own in zip(layout.loci, calls, strict=True)]
        _write_lines(path, (a + b for a, b in zip(people, np.concatenate(letters).T.tolist(), strict=True)), " ")
        _write_lines(path.with_suffix(".map"), markers)
        return
    to_bed(path, np.where(calls[:, 0] == MISSING, -127, calls.sum(axis=1)).astype(np.int8).T, num_threads=1)
    alleles = [[*locus.alleles, "0"][1::-1] for locus in layout.loci]  # the counted one first
    _write_lines(path.with_suffix(".bim"), (a + b for a, b in zip(markers, alleles, strict=True)))
    _write_lines(path.with_suffix(".fam"), people, " ")


def write_data_set(batch: Batch, path: Path) -> None:
    """In the format of the ending. VCF and PLINK get the trait and covariates beside them, in STEM.simulated.csv."""
    kind, traits = path.suffix.lower(), path.with_suffix(_TRAITS)
    if kind not in _COMPANIONS:
        raise InputError(f"{path}: give a name that ends in {', '.join(_COMPANIONS)}.")
    for locus in batch.layout.loci if kind != ".csv" else ():
        if locus.written == "indicator":
            raise InputError(f"{locus.name} is a 0/1 indicator and not a genotype, which only .csv can hold.")
        if (kind != ".vcf" and "0" in locus.alleles) or (kind == ".bed" and len(locus.alleles) > 2):
            raise InputError(f"a {kind} file cannot hold {locus.name}'s alleles, {', '.join(locus.alleles)}. Use .vcf.")
    for target in [path, *map(path.with_suffix, _COMPANIONS[kind])] if kind != ".csv" else ():
        if target.exists() and not traits.exists():
            raise InputError(f"{target} exists already, and simulate did not write it. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    table = people_table(batch)
    if kind == ".csv":
        write_csv(path, table)
    else:
        write_csv(traits, table.select(range(2 + len(batch.layout.covariates))))
        (_write_vcf if kind == ".vcf" else _write_plink)(batch, path)
