"""Alleles as the field writes them, such as *2, CYP2D6*1xN and HLA-B*57:01, and the names that are made of them."""

import re
from collections.abc import Iterable, Sequence

from haplopower.errors import InputError, suggestion

TILDE, DASH = "~", "-"  # between the alleles of a haplotype
OR = " or "  # between the names of a pool
_HLA = "HLA-"
_GENE = r"[A-Z][A-Z0-9]*"
_STARRED = rf"(?:{_GENE})?\*[A-Z]*\d[A-Z0-9]*(?:[:.][A-Z0-9]+)*(?:x(?:N|≥?\d+))?"  # the x gives its copies
_NOMENCLATURE = re.compile(rf"(?:{_HLA})?{_STARRED}(?:\+{_STARRED})*|{_HLA}{_GENE}|\d+(?::\d+)+[A-Z]?")
_COPIES = re.compile(r"(?<=\w)\s*X\s*(?=(?:N|≥?\d+)(?:\+|$))")
_SPACED = re.compile(r"\s*([*:+-])\s*")
_AS_TYPED = str.maketrans("\u2217\u00d7\u2010\u2011\u2013\u223c", "*x---~")  # from print
_BETWEEN_POOLED = re.compile(r"\s+or\s+", re.IGNORECASE)
_BETWEEN_ALLELES = re.compile(r"~|(?<!\bHLA)-", re.IGNORECASE)


def standard_allele(text: str) -> str:
    """In capitals, but for the x of *1xN, and without spaces around its marks."""
    gene, star, rest = _SPACED.sub(r"\1", text.translate(_AS_TYPED).strip().upper()).partition("*")
    return gene + star + _COPIES.sub("x", rest)


def in_nomenclature(allele: str) -> bool:
    """Whether, in its standard spelling, it is a star allele or one of HLA, and so more than letters and digits."""
    return _NOMENCLATURE.fullmatch(allele) is not None


def separator_of(alleles: Iterable[str]) -> str:
    """What stands between these in the names of haplotypes."""
    longer = [allele for allele in alleles if len(allele) > 1]
    if any(map(in_nomenclature, longer)):
        return TILDE
    return DASH if longer else ""


def split_alleles(haplotype: str, hla_is_allele: bool = False) -> list[str]:
    """At each ~ and -, but that of HLA-B. Either may also follow a lone allele."""
    text = haplotype.translate(_AS_TYPED).strip().removesuffix(DASH).removesuffix(TILDE)
    parts = text.replace(TILDE, DASH).split(DASH) if hla_is_allele else _BETWEEN_ALLELES.split(text)
    return [part.strip() for part in parts]


def split_pool(names: str) -> list[str]:
    return _BETWEEN_POOLED.split(names)


def _gene_and_rest(allele: str) -> tuple[str, str]:
    allele = standard_allele(allele)
    if not in_nomenclature(allele):
        return "", allele
    gene, star, rest = allele.removeprefix(_HLA).partition("*")
    return (gene, rest) if star else ("", gene)


def genes_of(alleles: Iterable[str]) -> set[str]:
    """Those that stand before their stars, such as B for HLA-B*57:01."""
    return {_gene_and_rest(allele)[0] for allele in alleles if "*" in allele} - {""}


def find_allele(name: str, alleles: Sequence[str]) -> int | None:
    """Its number among a locus's. Letter case and HLA- do not matter, nor does the gene where one side omits it."""
    if name in alleles:
        return alleles.index(name)
    (gene, rest), known = _gene_and_rest(name), [_gene_and_rest(allele) for allele in alleles]
    if (gene, rest) in known:
        return known.index((gene, rest))
    if gene and genes_of(alleles) - {gene}:
        return None
    found = [number for number, (_, its_rest) in enumerate(known) if its_rest == rest]
    return found[0] if len(found) == 1 else None


def spelt_twice(alleles: Sequence[str]) -> tuple[str, str] | None:
    """Two of a locus's alleles that are one, such as *2 and CYP2C19*2."""
    for number, allele in enumerate(alleles):
        if (earlier := find_allele(allele, alleles[:number])) is not None:
            return alleles[earlier], allele
    return None


def without_region(name: str, region: str) -> str:
    """AC for g2:AC, in any letter case. Any other name stays as it is."""
    name = name.strip()
    start, rest = name[: len(region)], name[len(region) :].lstrip()
    return rest[1:].lstrip() if start.casefold() == region.casefold() and rest.startswith(":") else name


def split_region(name: str, regions: Sequence[str]) -> tuple[int | None, str]:
    """The number of the region that starts a name such as g2:AC, if one does, and the rest.

    Both regions and alleles may have colons of their own, as in 6:31353872 and B*57:01.
    """
    name = name.strip()
    named = [number for number, region in enumerate(regions) if without_region(name, region) != name]
    if named:
        number = max(named, key=lambda own: (len(regions[own]), name.startswith(regions[own])))
        return number, without_region(name, regions[number])
    prefix, colon, _ = name.partition(":")
    if colon and prefix.strip().isidentifier():
        raise InputError(f"there is no region {prefix}. {suggestion(prefix, regions)}")
    return None, name
