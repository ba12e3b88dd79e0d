"""The genotype_groups trait: people who share a gene's genotype share a normal effect, new in each data set."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.coding import code_snps, gene_starts, group_people
from haplopower.genetics.data import Batch, Region
from haplopower.genetics.outcomes import Truth
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.numerics.rows import fill
from haplopower.simulation.base import Simulator, parse_groups
from haplopower.simulation.cells import StructureKeys, build_cells
from haplopower.simulation.genes import (
    GeneKeys,
    LinearKeys,
    happens,
    limit_of,
    part_key,
    require_one_per_gene,
)
from haplopower.simulation.population import Population, PopulationKeys, build_population, null_names
from haplopower.simulation.sampling import Predictor, RandomSampleKeys, SampleKeys, Sampler


class ChainKeys(GeneKeys):
    snp_correlation: float = Field(0.2, ge=-1, le=1, description="the correlation of neighbouring SNPs in a gene")

    def transitions(self) -> Floats:
        """For each SNP of a Markov chain, the chance of a 1 after a 0 and after a 1."""
        p = np.array(self.frequencies())
        before = np.roll(p, 1)
        slope = self.snp_correlation * np.sqrt(p * (1 - p) / (before * (1 - before)))
        slope[np.cumsum([0, *self.snps_per_gene[:-1]])] = 0.0
        chances = np.stack([p - slope * before, p + slope * (1 - before)], axis=1)
        if np.abs(chances - 0.5).max() > 0.5 + 1e-12:
            raise InputError(
                f"snp_correlation = {self.snp_correlation:g} is more than SNPs of these frequencies can have. Move it "
                "towards 0, or change snp_frequency."
            )
        return chances


class TraitKeys(LinearKeys):
    group_variance: list[Annotated[float, Field(ge=0, le=1e12)]] = Field(
        description="for each gene, the variance of the effects of its genotype groups"
    )


class _Groups(Simulator):
    """The trait, on SNPs that a subclass draws."""

    def __init__(self, regions: tuple[Region, ...], genes: Any, trait: TraitKeys, sample: RandomSampleKeys) -> None:
        self.trait, self.sample, self.layout = trait, sample, trait.layout(sample.n, regions)
        require_one_per_gene("group_variance", trait.group_variance, len(regions))
        self.causal = [number for number, variance in enumerate(trait.group_variance) if variance]
        variances = {f"variance_{r.name}": v + 0.0 for r, v in zip(regions, trait.group_variance, strict=True)}
        nulls = [*(name for name, value in trait.covariates().items() if value == 0), *self._unlinked()]
        values = trait.linear_values() | ({} if self.layout.binary else variances)
        self.truth = Truth(values, (*nulls, *["association"] * (not self.causal)))
        self.content = {"model": "genotype_groups", "genes": genes, "trait": trait.model_dump(), "n": sample.n}

    @abstractmethod
    def _unlinked(self) -> list[str]:
        """The names of the genes that have nothing to do with the trait."""

    @abstractmethod
    def _draw_snps(self, key: int, first: int, count: int) -> Batch:
        pass

    def _without_effects(self) -> TraitKeys:
        return self.trait.model_copy(update={"group_variance": [0.0] * len(self.layout.regions)})

    def implications(self) -> dict[str, Any]:
        counts = {"genes": len(self.layout.regions), "snp_count": len(self.layout.loci)}
        return counts | self.trait.implications(sum(self.trait.group_variance))

    def draw(self, key: int, first: int, count: int) -> Batch:
        batch = self._draw_snps(key, first, count)
        set_group_effects(batch, self.trait.group_variance, key, first)
        self.trait.complete(batch, sum(self.trait.group_variance), key, first)
        return batch


class GenotypeGroupsSimulator(_Groups):
    sections: ClassVar = {"population": (ChainKeys,), "trait": (TraitKeys,), "sample": (RandomSampleKeys,)}

    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        return cls(*parse_groups(cls, sections))

    def __init__(self, genes: ChainKeys, trait: TraitKeys, sample: RandomSampleKeys) -> None:
        self.genes, self.transitions = genes, genes.transitions()
        super().__init__(genes.regions(), genes.content(), trait, sample)

    def _unlinked(self) -> list[str]:
        return null_names(region for number, region in enumerate(self.layout.regions) if number not in self.causal)

    def null_twin(self) -> Simulator:
        return GenotypeGroupsSimulator(self.genes, self._without_effects(), self.sample) if self.causal else self

    def _draw_snps(self, key: int, first: int, count: int) -> Batch:
        batch = Batch.empty(self.layout, count)
        _draw_chains(key, first, self.transitions, self.genes.snp_type == "count", batch.alleles)
        return batch


class GenotypeGroupsOnHaplotypes(_Groups):
    sections: ClassVar = {"population": (PopulationKeys,), "trait": (TraitKeys,), "sample": (RandomSampleKeys,)}

    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        keys, trait, sample = parse_groups(cls, sections)
        return cls(build_population(keys, folder), trait, sample)

    def __init__(self, population: Population, trait: TraitKeys, sample: RandomSampleKeys) -> None:
        self.population = population
        super().__init__(population.regions, population.content, trait, sample)
        cells = build_cells(population, StructureKeys.parse({}), [], [])
        nothing = Predictor(np.zeros(len(cells.share)), np.zeros(0), np.zeros(len(cells.share)), -1)
        self.sampler = Sampler(self.layout, population.haplotypes, cells, nothing, SampleKeys.parse(dict(sample)), 0.0)

    def _unlinked(self) -> list[str]:
        return self.population.unlinked(self.causal)

    def null_twin(self) -> Simulator:
        return (
            GenotypeGroupsOnHaplotypes(self.population, self._without_effects(), self.sample) if self.causal else self
        )

    def implications(self) -> dict[str, Any]:
        return self.population.implications() | super().implications()

    def _draw_snps(self, key: int, first: int, count: int) -> Batch:
        return self.sampler.draw(key, first, count)


def set_group_effects(batch: Batch, variances: Sequence[float], key: int, first: int) -> None:
    """Set the trait to the sum of each person's group effects."""
    codes, spreads = code_snps(batch, "genotype").codes, np.sqrt(np.array(variances, float))
    _set_effects(part_key(key, "groups"), first, codes, gene_starts(batch.layout), spreads, batch.trait)


@kernel
def _set_effects(key: int, first: int, codes: Bytes, starts: Ints, spreads: Floats, trait: Floats) -> None:
    """A group's effect is seeded by its genotype, so it does not depend on who else was sampled."""
    state = np.empty(4, np.uint64)
    for r in range(len(trait)):
        values = trait[r]
        fill(values, 0.0)
        for gene in range(len(spreads)):
            if spreads[gene] == 0.0:
                continue
            labels, members = group_people(codes[r, starts[gene] : starts[gene + 1]])
            effects = np.empty(len(members))
            for group in range(len(members)):
                word = random.scramble(np.uint64(key + gene))
                for snp in range(starts[gene], starts[gene + 1]):
                    word = random.scramble(word + np.uint64(codes[r, snp, members[group]]))
                random.seed(state, int(word >> np.uint64(1)), first + r)
                effects[group] = spreads[gene] * random.normal(state)
            for i in range(len(values)):
                values[i] += effects[labels[i]]


@kernel
def _draw_chains(key: int, first: int, transitions: Floats, diploid: bool, alleles: Bytes) -> None:
    """An indicator is one chain, and a count the sum of two."""
    n, state, streams = alleles.shape[3], np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    words, chains = np.empty(lanes.padded((n + 1) // 2), np.uint64), np.zeros((2, n), np.int8)
    draws, limits = words.view(np.uint32), np.empty(transitions.shape, np.int32)
    for snp in range(len(transitions)):
        limits[snp, 0], limits[snp, 1] = limit_of(transitions[snp, 0]), limit_of(transitions[snp, 1])
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        for snp in range(len(transitions)):
            after_0, after_1 = limits[snp, 0], limits[snp, 1]
            for copy in range(1 + diploid):
                lanes.fill_words(streams, words)
                chain = chains[copy]
                for i in range(n):
                    chain[i] = happens(draws[i], after_1 if chain[i] else after_0)
            both, either = alleles[r, snp, 0], alleles[r, snp, 1]
            for i in range(n):
                both[i], either[i] = chains[0, i] & chains[1, i], chains[0, i] | chains[1, i]
