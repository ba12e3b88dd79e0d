"""Which of a population's variants may be causal, and how large each one's effect is."""

import math
from collections.abc import Sequence

import numpy as np

from haplopower.errors import InputError, suggestion
from haplopower.files.names import Site, name_snps
from haplopower.genetics.coding import major_allele
from haplopower.genetics.data import Locus
from haplopower.numerics.arrays import Floats, Ints
from haplopower.simulation.effects.variants.keys import VariantKeys
from haplopower.simulation.effects.variants.values import Candidates
from haplopower.simulation.populations.chromosomes import Chromosomes

_EACH_AND_BOTH = {"additive": (1.0, 0.0), "dominant": (1.0, -1.0), "recessive": (0.0, 1.0)}
_ROUNDING = 1e-9


def minor_frequency(locus: Locus) -> float:
    """All but the commonest allele count as the minor one."""
    return round(sum(sorted(locus.frequencies)[:-1]), 12)


def minor_allele(locus: Locus) -> str:
    major = major_allele(locus)
    return "/".join(name for number, name in enumerate(locus.alleles) if number != major)


def _site(locus: Locus, place: str) -> Site:
    chromosome, _, position = place.rpartition(":")
    return Site(locus.name, (chromosome, int(position))) if place else Site(locus.name)


def _named(names: Sequence[str], loci: Sequence[Locus], places: Sequence[str]) -> Ints:
    snps, found = name_snps(list(map(_site, loci, places or [""] * len(loci)))), set()
    for name in names:
        if (number := snps.find(name, "the population")) is None:
            hint = " A range takes only the SNPs from min_allele_frequency to max_allele_frequency." if places else ""
            raise InputError(f"causal has {name}, which is not a SNP here. {suggestion(name, snps.names)}{hint}")
        if number in found:
            raise InputError(f"causal has {loci[number].name} twice; keep one.")
        if not minor_frequency(loci[number]):
            raise InputError(f"causal has {name}, which does not vary in this population, so it can have no effect.")
        found.add(number)
    return np.array(sorted(found))


def _in_range(keys: VariantKeys, frequencies: Floats) -> Ints:
    varying = frequencies[frequencies > 0]
    if not len(varying):
        raise InputError("no SNP varies in this population, so none can be causal.")
    least, most = keys.causal_min_frequency, keys.causal_max_frequency or 1.0
    found = np.flatnonzero((frequencies > 0) & (frequencies >= least) & (frequencies <= most))
    if not len(found):
        raise InputError(
            f"no SNP has a minor allele frequency from {least:g} to {min(most, 0.5):g}, as a causal one must. They run "
            f"from {varying.min():.3g} to {varying.max():.3g}."
        )
    return found


def choose(keys: VariantKeys, loci: Sequence[Locus], places: Sequence[str]) -> tuple[Ints, int]:
    """The numbers of the loci that may be causal, and how many of them are in each replicate."""
    keys.check_choice()
    if keys.causal is not None:
        return _named(keys.causal, loci, places), len(keys.causal)
    found = _in_range(keys, np.array(list(map(minor_frequency, loci))))
    count = keys.causal_count or max(1, math.floor((keys.causal_share or 0.0) * len(found) + 0.5 + _ROUNDING))
    if count > len(found):
        raise InputError(f"causal_count = {count:,} is more than the variants that may be causal: {len(found):,}.")
    return found, count


def effect_sizes(keys: VariantKeys, frequencies: Floats) -> Floats:
    """For each copy, for carriers or for two copies. With variance_explained, they give only the proportions."""
    size = 1.0
    if keys.ratio is not None:
        size = math.log(keys.ratio)
    elif keys.additive is not None:
        size = keys.additive if keys.gene_action == "additive" else 2 * keys.additive
    if keys.effect_by_frequency == "log10":
        return size * -np.log10(frequencies)
    if keys.effect_by_frequency == "equal_variance":
        return size / np.sqrt(2 * frequencies * (1 - frequencies))
    return np.full(len(frequencies), size)


def with_carriers(table: Chromosomes, numbers: Ints, loci: Sequence[Locus], action: str) -> Candidates:
    """`loci` are those with these numbers."""
    pairs = zip(numbers, loci, strict=True)
    carriers = [np.flatnonzero(table.by_locus[number] != major_allele(locus)) for number, locus in pairs]
    starts = np.cumsum([0, *map(len, carriers)], dtype=np.int64)
    return Candidates(starts, np.concatenate(carriers, dtype=np.int32), len(table.haplotypes), *_EACH_AND_BOTH[action])
