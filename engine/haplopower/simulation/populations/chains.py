"""Independent genes, whose SNPs form a Markov chain."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np

from haplopower.errors import InputError
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.simulation.keys import population_key
from haplopower.simulation.populations.base import MOST_GENOTYPES_LISTED, Kinds
from haplopower.simulation.populations.genes import GeneKeys, Genes, happens, limit_of


class ChainKeys(GeneKeys):
    snp_correlation: float = population_key(
        0.2, "that of neighbouring SNPs in a gene", "a correlation of {} between neighbouring SNPs", ge=-1, le=1
    )


def _kinds(share: Floats, alleles: Bytes) -> Kinds:
    """Of the genotypes that occur."""
    alleles, share = np.ascontiguousarray(alleles[:, :, share > 0]), share[share > 0]
    return Kinds(share, np.zeros(len(share), np.int64), np.zeros((len(share), 2), np.int64), alleles)


class Chains(Genes):
    name = "population of chained SNPs"
    declares = ChainKeys

    def __init__(self, keys: ChainKeys, folder: Path) -> None:
        super().__init__(keys, folder)
        self.diploid = keys.snp_type == "count"  # an indicator is one chain, and a count the sum of two
        p = np.array(self.frequencies)
        before = np.roll(p, 1)
        slope = keys.snp_correlation * np.sqrt(p * (1 - p) / (before * (1 - before)))
        slope[self.starts[:-1]] = 0.0
        self.transitions = np.stack([p - slope * before, p + slope * (1 - before)], axis=1)  # to 1, from 0 and from 1
        if np.abs(self.transitions - 0.5).max() > 0.5 + 1e-12:
            raise InputError(
                f"snp_correlation = {keys.snp_correlation:g} is more than SNPs of these frequencies can have. Move it "
                "towards 0, or change snp_frequency."
            )

    def require_phase(self) -> None:
        if not self.diploid:
            raise InputError('0/1 SNPs lie on no two chromosomes. Remove it, or set snp_type = "count".')

    def by_gene(self, most: int) -> list[Kinds] | None:
        """For counts, a genotype is a pair of chains."""
        sizes = [2**size * (2**size + 1) // 2 if self.diploid else 2**size for size in self.keys.snps_per_gene]
        if sum(sizes) * len(self.frequencies) > MOST_GENOTYPES_LISTED or max(sizes) > most:
            return None
        genes = (self._of_gene(self.transitions[start:stop]) for start, stop in pairwise(self.starts))
        return [_kinds(share, alleles) for share, alleles in genes]

    def genotypes(self, most: int) -> Kinds | None:
        genes = self.by_gene(most)
        if genes is None or math.prod(len(gene.share) for gene in genes) > most:
            return None
        share, alleles = np.ones(1), np.zeros((0, 2, 1), np.int8)
        for gene in genes:
            assert gene.alleles is not None
            alleles = np.concatenate([alleles.repeat(len(gene.share), axis=2), np.tile(gene.alleles, len(share))])
            share = np.outer(share, gene.share).ravel()
        return _kinds(share, alleles)

    def _of_gene(self, transitions: Floats) -> tuple[Floats, Bytes]:
        chains = np.indices((2,) * len(transitions), np.int8).reshape(len(transitions), -1)  # [SNP, chain]
        ones = np.take_along_axis(transitions, np.roll(chains, 1, axis=0), axis=1)  # the first SNP has no past
        chance = np.where(chains, ones, 1 - ones).clip(0, 1).prod(axis=0)
        if not self.diploid:
            return chance, np.stack([np.zeros_like(chains), chains], axis=1)
        a, b = np.triu_indices(len(chance))
        return chance[a] * chance[b] * np.where(a == b, 1, 2), np.stack([chains[:, a], chains[:, b]], axis=1)

    def draw(
        self, key: int, first: int, kinds: Kinds, kind: Ints, hidden: Floats, phased: bool, alleles: Bytes
    ) -> None:
        _draw_chains(key, first, self.transitions, self.diploid, phased, alleles)


@kernel
def _draw_chains(key: int, first: int, transitions: Floats, diploid: bool, phased: bool, alleles: Bytes) -> None:
    n, state, streams = alleles.shape[3], np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    words, chains = np.empty(lanes.padded((n + 1) // 2), np.uint64), np.zeros((2, n), np.int8)
    draws, limits = words.view(np.uint32), np.empty(transitions.shape, np.int32)
    for snp in range(len(transitions)):
        limits[snp, 0], limits[snp, 1] = limit_of(transitions[snp, 0]), limit_of(transitions[snp, 1])
    copies = 2 if diploid else 1
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        for snp in range(len(transitions)):
            after_0, after_1 = limits[snp, 0], limits[snp, 1]
            for copy in range(copies):
                lanes.fill_words(streams, words)
                chain = chains[copy]
                for i in range(n):
                    chain[i] = happens(draws[i], after_1 if chain[i] else after_0)
            one, other = alleles[r, snp, 0], alleles[r, snp, 1]
            if phased:
                for i in range(n):
                    one[i], other[i] = chains[0, i], chains[1, i]
            else:
                for i in range(n):
                    one[i], other[i] = chains[0, i] & chains[1, i], chains[0, i] | chains[1, i]
