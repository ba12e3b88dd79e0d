"""The genotype_groups trait: people who share a gene's genotype share a normal effect, new in each data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.coding import code_snps, gene_starts, group_people
from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Truth
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.simulation.base import Simulator
from haplopower.simulation.btn import SampleKeys
from haplopower.simulation.genes import GeneKeys, LinearKeys, fill_uniform, refuse_haplotypes, require_one_per_gene
from haplopower.simulation.population import PopulationKeys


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


class GenotypeGroupsSimulator(Simulator):
    sections: ClassVar = {"population": (ChainKeys, PopulationKeys), "trait": (TraitKeys,), "sample": (SampleKeys,)}

    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        refuse_haplotypes(sections["population"], "the genotype_groups trait draws its SNPs as a Markov chain.")
        genes, trait = ChainKeys.parse(sections["population"]), TraitKeys.parse(sections["trait"])
        return cls(genes, trait, SampleKeys.parse(sections["sample"]))

    def __init__(self, genes: ChainKeys, trait: TraitKeys, sample: SampleKeys) -> None:
        self.genes, self.trait, self.sample = genes, trait, sample
        self.layout = trait.layout(sample.n, genes.regions())
        require_one_per_gene("group_variance", trait.group_variance, len(self.layout.regions))
        self.transitions = genes.transitions()

        variances = {r.name: v + 0.0 for r, v in zip(self.layout.regions, trait.group_variance, strict=True)}
        nulls = [name for name, value in (variances | trait.covariates()).items() if value == 0]
        values = {} if self.layout.binary else {f"variance_{name}": value for name, value in variances.items()}
        self.truth = Truth(trait.linear_values() | values, (*nulls, *["association"] * (not any(variances.values()))))
        self.content = {
            "model": "genotype_groups",
            "genes": genes.content(),
            "trait": trait.model_dump(),
            "n": sample.n,
        }

    def null_twin(self) -> Simulator:
        if not any(self.trait.group_variance):
            return self
        trait = self.trait.model_copy(update={"group_variance": [0.0] * len(self.layout.regions)})
        return GenotypeGroupsSimulator(self.genes, trait, self.sample)

    def implications(self) -> dict[str, Any]:
        counts = {"genes": len(self.layout.regions), "snps": len(self.layout.loci)}
        return counts | self.trait.implications(sum(self.trait.group_variance))

    def draw(self, key: int, first: int, count: int) -> Batch:
        batch = Batch.empty(self.layout, count)
        _draw_chains(key, first, self.transitions, self.genes.snp_type == "count", batch.alleles)
        set_group_effects(batch, self.trait.group_variance, key, first)
        self.trait.complete(batch, sum(self.trait.group_variance), key, first)
        return batch


def set_group_effects(batch: Batch, variances: Sequence[float], key: int, first: int) -> None:
    """Set the trait to the sum of each person's group effects. The genotypes may be of any population, but complete."""
    codes, spreads = code_snps(batch, "genotype").codes, np.sqrt(np.array(variances, float))
    _set_effects(random.stream_key(key, "groups"), first, codes, gene_starts(batch.layout), spreads, batch.trait)


@kernel
def _set_effects(key: int, first: int, codes: Bytes, starts: Ints, spreads: Floats, trait: Floats) -> None:
    """A group's effect is seeded by its genotype, so it does not depend on who else was sampled."""
    state = np.empty(4, np.uint64)
    for r in range(len(trait)):
        values = trait[r]
        for i in range(len(values)):
            values[i] = 0.0
        for gene in range(len(spreads)):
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
    n = alleles.shape[3]
    state, chains, draws = np.empty(4, np.uint64), np.zeros((2, n), np.int8), np.empty(n + n % 2)
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        for snp in range(len(transitions)):
            after_0, after_1 = transitions[snp, 0], transitions[snp, 1]
            for chain in range(1 + diploid):
                fill_uniform(state, draws)
                for i in range(n):
                    chains[chain, i] = draws[i] < (after_1 if chains[chain, i] else after_0)
            for i in range(n):
                alleles[r, snp, 0, i], alleles[r, snp, 1, i] = chains[0, i] & chains[1, i], chains[0, i] | chains[1, i]
