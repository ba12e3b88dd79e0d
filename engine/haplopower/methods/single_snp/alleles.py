"""Which allele of each SNP is counted: the option `allele`, and its default."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from haplopower.errors import InputError, listing, suggestion
from haplopower.genetics.coding import major_allele
from haplopower.genetics.data import Locus
from haplopower.methods.single_snp.genotypes import Roles
from haplopower.settings import Name, shown


def _table_from_text(value: Any) -> Any:
    """A command line gives the table as "rs1=G,rs2=T", or as it would stand in a study file."""
    if not isinstance(value, str) or "=" not in value:
        return value
    table = {}
    for item in value.strip("{} ").split(","):
        snp, _, allele = (part.strip(" \"'") for part in item.rpartition("="))
        if not snp or not allele or snp in table:
            raise ValueError("give one allele, or each SNP once with its allele, as in rs1=G,rs2=T")
        table[snp] = allele
    return table


Alleles = Annotated[Name | dict[Name, Name], BeforeValidator(_table_from_text)]


def _position(name: str, names: Sequence[str]) -> int | None:
    """Letter case matters only between names that differ in nothing else."""
    name, folded = name.strip(), [each.casefold() for each in names]
    if name in names:
        return names.index(name)
    return folded.index(name.casefold()) if name.casefold() in folded else None


def _allele_number(locus: Locus, name: str) -> int | None:
    """Of an indicator, only the 1 can be counted."""
    number = _position(name, locus.alleles)
    return None if locus.written == "indicator" and number == 0 else number


def _countable(loci: Sequence[Locus]) -> str:
    names = (name for locus in loci for name in locus.alleles if _allele_number(locus, name) is not None)
    return listing(dict.fromkeys(names)) or "none"


def _named_alleles(option: str | dict[str, str], loci: Sequence[Locus]) -> dict[int, int]:
    """By the SNP's position among the loci."""
    named: dict[int, int] = {}
    if isinstance(option, str):
        for snp, locus in enumerate(loci):
            if (number := _allele_number(locus, option)) is not None:
                named[snp] = number
        if not named:
            raise InputError(f"allele = {shown(option)}, but no SNP has it. The alleles are {_countable(loci)}.")
        return named
    names = [locus.name for locus in loci]
    for name, allele in option.items():
        if (first := _position(name, names)) is None:
            raise InputError(f"allele names the SNP {name}, which is not among these. {suggestion(name, names)}")
        if first in named:
            raise InputError(f"allele names the SNP {names[first]} twice; keep one.")
        if (number := _allele_number(loci[first], allele)) is None:
            raise InputError(f"allele: {name} has no allele {allele} to count. It has {_countable([loci[first]])}.")
        named |= {snp: number for snp, other in enumerate(names) if other == names[first]}  # two regions may share it
    return named


def roles_of(option: str | dict[str, str] | None, loci: Sequence[Locus]) -> Roles:
    """A named allele is counted against the rest. At any other SNP, the rest are counted against the major allele."""
    named = {} if option is None else _named_alleles(option, loci)
    return Roles(
        np.array([len(locus.alleles) for locus in loci], np.int64),
        np.array([named[snp] if snp in named else major_allele(locus) for snp, locus in enumerate(loci)], np.int64),
        np.array([snp in named for snp in range(len(loci))], np.bool_),
    )


def counted_name(locus: Locus, set_apart: int, counted: bool) -> str:
    """Such as G, or C/T where several count as one."""
    return "/".join(name for number, name in enumerate(locus.alleles) if (number == set_apart) == counted)
