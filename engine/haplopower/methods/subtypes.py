"""Alleles whose names extend that of a counted one, as B*57:01:01 does B*57:01, and *2A does *2."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from haplopower.errors import InputError, listing
from haplopower.genetics.allele_names import find_allele, in_nomenclature, split_region
from haplopower.genetics.data import Layout, Locus
from haplopower.methods.base import Method

_FINER = re.compile(r"(?<=\d)[A-Za-z]|[:.]")  # where a name goes on to a finer level


def uncounted_subtypes(names: Sequence[str], locus: Locus) -> list[str]:
    """The locus's alleles that extend any of these names, and are not among them."""
    counted = {find_allele(name, locus.alleles) for name in names}

    def extends(allele: str) -> bool:
        stems = (allele[: found.start()] for found in _FINER.finditer(allele))
        return any(find_allele(name, [stem]) is not None for stem in stems for name in names)

    return [own for k, own in enumerate(locus.alleles) if k not in counted and in_nomenclature(own) and extends(own)]


def subtype_warning(names: Sequence[str], subtypes: Sequence[str], locus: Locus, remedy: str) -> str:
    return (
        f"Carriers of {listing(subtypes, 10)} at {locus.name} count as non-carriers of {' or '.join(names)}, since "
        f"names must match in full. To count them, {remedy}."
    )


def named_haplotype_warnings(method: Method, layout: Layout) -> Iterator[str]:
    """For the options that name a haplotype, which cannot pool alleles."""
    for _, name, usual in method.named_haplotypes():
        with suppress(InputError):  # whether it must exist is for the method to say
            number, _ = split_region(name, [region.name for region in layout.regions])
            region = layout.regions[min(usual, len(layout.regions) - 1) if number is None else number]
            for locus, allele in zip(region.loci, region.haplotype_alleles(name), strict=True):
                own = [locus.alleles[allele]]
                if subtypes := uncounted_subtypes(own, locus):
                    pool = " or ".join(own + subtypes)
                    remedy = f'write them as {own[0]} in the data, or use single_snp with allele = "{pool}"'
                    yield subtype_warning(own, subtypes, locus, remedy)
