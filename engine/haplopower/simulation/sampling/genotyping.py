"""What the methods get of the genotypes: phased or not, and with untyped SNPs, wrong alleles and missing calls."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from haplopower.errors import InputError, listing, located, suggestion
from haplopower.files.names import Site, name_snps
from haplopower.genetics.carriers import Carriers
from haplopower.genetics.data import Batch, Layout, Region
from haplopower.genetics.outcomes import CausalHaplotype, Causes, Truth
from haplopower.numerics.arrays import Flags
from haplopower.settings import Name
from haplopower.simulation.keys import Keys, Part, sample_key
from haplopower.simulation.populations.base import Population
from haplopower.simulation.sampling.miscalls import INDICATOR, Rates, spoil_alleles, spoil_carriers

_MOST_TAGS_NAMED = 100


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
    tag_r2: float | None = sample_key(
        None,
        "only tag SNPs are typed, and every other SNP has at least this r² with one",
        "{tag_count}tag SNPs typed at an r² of {}{with_a_tag}",
        ge=0.1,
        le=1,
    )


def _without(untyped: Sequence[str], names: list[str]) -> Flags:
    """Each is given by its name, or else by its number from 1."""
    typed, snps = np.ones(len(names), bool), name_snps([Site(name) for name in names] if untyped else [])
    for snp in untyped:
        number = snps.find(snp, "the population")
        if number is None and snp.isdecimal() and 1 <= int(snp) <= len(names):
            number = int(snp) - 1
        if number is None:
            raise InputError(f"untyped_snps has {snp}, which is not a SNP here. {suggestion(snp, names)}")
        typed[number] = False
    return typed


class Genotyping(Part):
    name = "genotyping"
    declares = GenotypingKeys

    keys: GenotypingKeys

    def __init__(self, keys: GenotypingKeys, population: Population) -> None:
        if keys.phased:
            with located("phased = true"):
                population.require_phase()
        loci = [locus for region in population.regions for locus in region.loci]
        self.typed, self.by_tags = _without(keys.untyped_snps, [locus.name for locus in loci]), keys.tag_r2 is not None
        if keys.tag_r2 is not None:
            with located(f"tag_r2 = {keys.tag_r2:g}"):
                self.typed = population.tags(keys.tag_r2, self.typed)
        self.untyped = {locus.name for locus in compress(loci, ~self.typed)}
        self.keys = keys.changed(untyped_snps=sorted(self.untyped), tag_r2=None)
        self.loci = list(compress(loci, self.typed))
        counts = [INDICATOR if locus.written == "indicator" else len(locus.alleles) for locus in self.loci]
        self.rates = Rates(keys.genotyping_error, keys.missing_rate, np.array(counts, np.int64))

    def implications(self) -> dict[str, Any]:
        if not self.by_tags:
            return {}
        names = listing((locus.name for locus in self.loci), _MOST_TAGS_NAMED)
        return {"tag_count": len(self.loci), "tag_snps": names}

    @classmethod
    def asides(cls, scenarios: Sequence[Mapping[str, Any]], facts: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        counts = [own["tag_count"] for own in facts if "tag_count" in own]
        if not counts:
            return {}
        span = " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts))))
        return {"tag_count": f"only {span} ", "with_a_tag": " (every other SNP had at least that with a tag)"}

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
        classes = {}
        for name, members in truth.classes.items():
            parts = tuple(dict.fromkeys(self._typed_part(haplotype, full)[0] for haplotype in members))
            if len(parts) > 1:
                classes[name] = parts
            else:  # its haplotypes differ only where they are untyped
                choices[name] = parts[0]
        return replace(truth, values=values, nulls=nulls, choices=choices, classes=classes)

    def causes(self, causes: Causes, full: Layout, population: Population) -> Causes:
        """A causal haplotype's typed part is also that of the haplotypes that differ from it only where untyped."""
        if not self.untyped:
            return causes
        typed: dict[tuple[str, str], CausalHaplotype] = {}
        for own in causes.haplotypes:
            name, alleles = self._typed_part(own.name, full)
            frequency = min(1.0, own.frequency + population.frequency_of_lookalikes(own.name, self.typed))
            marks = tuple(compress(own.marks_class, self.typed[full.span(own.region)]))
            part = replace(own, name=name, alleles=alleles, frequency=frequency, marks_class=marks)
            typed[own.of_class or own.name, name] = part  # a class has each typed part once
        sizes = Counter(own.of_class for own in typed.values())
        haplotypes = (
            own if sizes[own.of_class] > 1 else replace(own, of_class="", marks_class=()) for own in typed.values()
        )
        return replace(causes, haplotypes=tuple(haplotypes))

    def observed(self, key: int, first: int, batch: Batch, layout: Layout) -> Batch:
        """`layout` is that which this part gave."""
        if isinstance(batch.calls, Carriers):  # which a reader gave, of the typed loci and in the right phase
            calls = spoil_carriers(key, first, self.rates, layout, batch.calls) if self.rates.share else batch.calls
            return replace(batch, layout=layout, calls=calls)
        alleles = batch.calls
        if alleles.shape[1] > len(self.loci):
            alleles = np.ascontiguousarray(alleles[:, self.typed])
        if batch.layout.phased and not layout.phased:
            alleles = np.stack([alleles.min(axis=2), alleles.max(axis=2)], axis=2)
        if self.rates.share:
            spoil_alleles(key, first, self.rates, layout.phased, alleles)
        return replace(batch, layout=layout, calls=alleles)
