"""What the methods get of the genotypes: phased or not, and with untyped SNPs, wrong alleles and missing calls."""

import math
from dataclasses import replace

import numpy as np

from haplopower.errors import InputError, located, suggestion
from haplopower.files.names import Site, name_snps
from haplopower.genetics.data import MISSING, Batch, Layout, Region
from haplopower.genetics.outcomes import Causes, Truth
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Ints, Words
from haplopower.numerics.jit import inline, kernel
from haplopower.settings import Name
from haplopower.simulation.keys import Keys, Part, sample_key
from haplopower.simulation.populations.base import Population

_INDICATOR = 0  # in place of the number of alleles, for a 0/1 column that is no genotype


class GenotypingKeys(Keys):
    phased: bool = sample_key(
        False,
        "whether the methods are given each person's two haplotypes",
        "{} phase",
        text=lambda value: "known" if value else "unknown",
    )
    missing_rate: float = sample_key(0.0, "the chance that a call is missing", "a missing call rate of {}", ge=0, le=1)
    genotyping_error: float = sample_key(
        0.0, "the chance that an allele is read as another", "a genotyping error of {} per allele", ge=0, le=0.5
    )
    untyped_snps: list[Name] = sample_key(
        [], "SNPs that the methods do not see, by name or by number from 1", "the SNPs {} left untyped"
    )


def _named(snp: str, names: list[str]) -> str:
    """By its name, or else by its number from 1."""
    number = name_snps([Site(name) for name in names]).find(snp, "the population")
    if number is None and snp.isdecimal() and 1 <= int(snp) <= len(names):
        number = int(snp) - 1
    if number is None:
        raise InputError(f"untyped_snps has {snp}, which is not a SNP here. {suggestion(snp, names)}")
    return names[number]


class Genotyping(Part):
    name = "genotyping"
    declares = GenotypingKeys

    keys: GenotypingKeys

    def __init__(self, keys: GenotypingKeys, population: Population) -> None:
        if keys.phased:
            with located("phased = true"):
                population.require_phase()
        names = [locus.name for region in population.regions for locus in region.loci]
        self.untyped = {_named(snp, names) for snp in keys.untyped_snps}
        self.keys = keys.changed(untyped_snps=sorted(self.untyped))
        self.typed = np.array([name not in self.untyped for name in names])

    def _typed_region(self, region: Region) -> Region:
        loci = tuple(locus for locus in region.loci if locus.name not in self.untyped)
        if not loci:
            raise InputError(f"untyped_snps leaves region {region.name} without a SNP; keep at least one.")
        return replace(region, loci=loci)

    def layout(self, full: Layout) -> Layout:
        return replace(full, regions=tuple(map(self._typed_region, full.regions)), phased=self.keys.phased)

    def _typed_part(self, haplotype: str, full: Layout) -> tuple[str, tuple[int, ...]]:
        """Its name and its alleles."""
        number = next((k for k, own in enumerate(full.regions) if haplotype.startswith(f"{own.name}:")), 0)
        region = self._typed_region(full.regions[number])
        alleles = np.array(full.regions[number].haplotype_alleles(haplotype))[self.typed[full.span(number)]]
        name = region.haplotype_name(alleles)
        return f"{region.name}:{name}" if len(full.regions) > 1 else name, tuple(alleles.tolist())

    def truth(self, truth: Truth, full: Layout) -> Truth:
        """Typed SNPs only tag untyped causal ones, so genetic effects then have no true value unless there are none."""
        if not self.untyped:
            return truth
        genes = {"association", "interaction", *(own.name for own in full.regions), *(own.name for own in full.loci)}
        values = {name: value for name, value in truth.values.items() if name in full.covariates}
        nulls = tuple(name for name in truth.nulls if name.partition(" ")[0] in genes or name in full.covariates)
        choices = {name: self._typed_part(haplotype, full)[0] for name, haplotype in truth.choices.items()}
        return Truth(values, nulls, choices, truth.interaction)

    def causes(self, causes: Causes, full: Layout, population: Population) -> Causes:
        """A causal haplotype's typed part is also that of the haplotypes that differ from it only where untyped."""
        if not self.untyped:
            return causes
        haplotypes = []
        for own in causes.haplotypes:
            name, alleles = self._typed_part(own.name, full)
            alike = population.frequency_of_lookalikes(own.name, self.typed)
            haplotypes.append(replace(own, name=name, alleles=alleles, frequency=min(1.0, own.frequency + alike)))
        return replace(causes, haplotypes=tuple(haplotypes))

    def observed(self, key: int, first: int, batch: Batch, layout: Layout) -> Batch:
        """`layout` is that which this part gave."""
        alleles = np.ascontiguousarray(batch.alleles[:, self.typed]) if self.untyped else batch.alleles
        if batch.layout.phased and not layout.phased:
            alleles = np.stack([alleles.min(axis=2), alleles.max(axis=2)], axis=2)
        if self.keys.genotyping_error or self.keys.missing_rate:
            counts = np.array([_INDICATOR if x.written == "indicator" else len(x.alleles) for x in layout.loci])
            _corrupt(key, first, counts, layout.phased, self.keys.genotyping_error, self.keys.missing_rate, alleles)
        return replace(batch, layout=layout, calls=alleles)


@inline
def _gap(state: Words, rate: float) -> int:
    """The trials up to and including the next event, so that the cost goes by events."""
    return 1 + int(min(1e15, math.log1p(-random.uniform(state)) / math.log1p(-rate))) if rate else 10**15


@kernel
def _corrupt(
    key: int, first: int, allele_counts: Ints, phased: bool, error: float, missing: float, alleles: Bytes
) -> None:
    """Of an indicator, only the one value is misread."""
    state, n = np.empty(4, np.uint64), alleles.shape[3]
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        for locus, count in enumerate(allele_counts):
            calls, slot = alleles[r, locus], _gap(state, error) - 1
            while slot < 2 * n:
                side, i = slot // n, slot % n
                if count != _INDICATOR:
                    calls[side, i] = (calls[side, i] + 1 + random.below(state, count - 1)) % count
                elif side:
                    calls[1, i] = 1 - calls[1, i]
                slot += _gap(state, error)
            if error and not phased:
                for i in range(n):
                    calls[0, i], calls[1, i] = min(calls[0, i], calls[1, i]), max(calls[0, i], calls[1, i])
            i = _gap(state, missing) - 1
            while i < n:
                calls[0, i] = calls[1, i] = MISSING
                i += _gap(state, missing)
