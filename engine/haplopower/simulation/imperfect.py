"""Imperfect genotyping, laid over any trait model: untyped SNPs, wrong alleles and missing calls."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, suggestion
from haplopower.genetics.data import MISSING, Batch, Region
from haplopower.genetics.outcomes import Fits, Scores, Truth
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Ints, Words
from haplopower.numerics.jit import inline, kernel
from haplopower.settings import Name, Settings
from haplopower.simulation.base import Simulator
from haplopower.simulation.registry import simulator_class


class GenotypingKeys(Settings):
    missing_rate: float = Field(0.0, ge=0, le=1, description="the chance that a call is missing")
    genotyping_error: float = Field(0.0, ge=0, le=0.5, description="the chance that an allele is read as another")
    untyped_snps: list[Name] = Field([], description="SNPs that the methods do not see, by name or by number from 1")


class Imperfect(Simulator):
    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        """The trait's own simulator, wrapped only if the genotyping is imperfect."""
        trait, sample = dict(sections["trait"]), dict(sections["sample"])
        keys = GenotypingKeys.parse({key: sample.pop(key) for key in GenotypingKeys.model_fields if key in sample})
        inner = simulator_class(trait.pop("model"), sections["population"]).build(
            {**sections, "trait": trait, "sample": sample}, folder
        )
        return cls(inner, keys) if keys.model_dump(exclude_defaults=True) else inner

    def __init__(self, inner: Simulator, keys: GenotypingKeys) -> None:
        self.inner, self.keys = inner, keys
        names = [locus.name for locus in inner.layout.loci]
        known = {str(number): name for number, name in enumerate(names, 1)} | {name.lower(): name for name in names}
        for snp in keys.untyped_snps:
            if snp.lower() not in known:
                raise InputError(f"untyped_snps has {snp}, which is not a SNP here. {suggestion(snp, names)}")
        untyped = {known[snp.lower()] for snp in keys.untyped_snps}
        self.typed = np.array([name not in untyped for name in names])
        regions = [replace(r, loci=tuple(x for x in r.loci if x.name not in untyped)) for r in inner.layout.regions]
        for region in regions:
            if not region.loci:
                raise InputError(f"untyped_snps leaves region {region.name} without a SNP; keep at least one.")
        self.layout = replace(inner.layout, regions=tuple(regions))
        self.truth = self._typed_truth() if untyped else inner.truth
        self.content = inner.content | {"genotyping": keys.model_dump() | {"untyped_snps": sorted(untyped)}}

    def _typed_truth(self) -> Truth:
        """The typed SNPs only tag the causal ones, so genetic effects have no true value unless there are none."""
        truth, full = self.inner.truth, self.inner.layout
        genes = {"association", "interaction", *(own.name for own in full.regions), *(own.name for own in full.loci)}

        def typed_part(haplotype: str) -> str:
            number = next((k for k, own in enumerate(full.regions) if haplotype.startswith(f"{own.name}:")), 0)
            region: Region = self.layout.regions[number]
            alleles = np.array(full.regions[number].haplotype_alleles(haplotype))[self.typed[full.span(number)]]
            return f"{region.name}:" * (len(full.regions) > 1) + region.haplotype_name(alleles)

        values = {name: value for name, value in truth.values.items() if name in full.covariates}
        nulls = tuple(name for name in truth.nulls if name.partition(" ")[0] in genes or name in full.covariates)
        choices = {name: typed_part(haplotype) for name, haplotype in truth.choices.items()}
        return Truth(values, nulls, choices, truth.interaction)

    @property
    def revisions(self) -> dict[str, int]:
        return self.inner.revisions | super().revisions

    def null_twin(self) -> Simulator:
        return Imperfect(self.inner.null_twin(), self.keys)

    def implications(self) -> dict[str, Any]:
        return self.inner.implications()

    def require_haplotype(self, name: str) -> None:
        if self.typed.all() and not self.keys.genotyping_error:
            self.inner.require_haplotype(name)

    def score(self, fits: Fits, key: int, first: int) -> Scores:
        if self.typed.all():
            return self.inner.score(fits, key, first)
        choices = {name: fields for name, fields in fits.targets.items() if name in self.truth.choices}
        scored = self.inner.score(replace(fits, targets=choices), key, first)
        return {block: values for block, values in super().score(fits, key, first).items() if block in scored}

    def draw(self, key: int, first: int, count: int) -> Batch:
        batch = self.inner.draw(key, first, count)
        alleles = batch.alleles if self.typed.all() else np.ascontiguousarray(batch.alleles[:, self.typed])
        counts = np.array([len(x.alleles) * (x.written != "indicator") for x in self.layout.loci], np.int64)
        rates = (float(self.keys.genotyping_error), float(self.keys.missing_rate))
        _corrupt(random.stream_key(key, "genotyping"), first, counts, self.layout.phased, *rates, alleles)
        return replace(batch, layout=self.layout, alleles=alleles)


@inline
def _gap(state: Words, rate: float) -> int:
    """The trials up to and including the next event, so that the cost goes by events."""
    return 1 + int(min(1e15, math.log1p(-random.uniform(state)) / math.log1p(-rate))) if rate else 10**15


@kernel
def _corrupt(
    key: int, first: int, allele_counts: Ints, phased: bool, error: float, missing: float, alleles: Bytes
) -> None:
    """An allele count of 0 marks a 0/1 indicator, whose one value is misread."""
    state, n = np.empty(4, np.uint64), alleles.shape[3]
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        for locus, count in enumerate(allele_counts):
            calls, slot = alleles[r, locus], _gap(state, error) - 1
            while slot < 2 * n:
                side, i = slot // n, slot % n
                if count:
                    calls[side, i] = (calls[side, i] + 1 + random.below(state, count - 1)) % count
                elif side:
                    calls[1, i] = 1 - calls[1, i]
                slot += _gap(state, error)
            for i in range(n if error and not phased else 0):
                calls[0, i], calls[1, i] = min(calls[0, i], calls[1, i]), max(calls[0, i], calls[1, i])
            i = _gap(state, missing) - 1
            while i < n:
                calls[0, i] = calls[1, i] = MISSING
                i += _gap(state, missing)
