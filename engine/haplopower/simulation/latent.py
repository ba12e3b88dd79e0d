"""The latent trait: each gene is a normal variable, which its SNPs measure with error and the trait depends on."""

import math
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.coding import gene_starts
from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Truth, on_scale
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.numerics.normal import rough_area_below
from haplopower.settings import Proportion, shown
from haplopower.simulation.base import Simulator
from haplopower.simulation.genes import (
    Effect,
    GeneKeys,
    LinearKeys,
    happens,
    limit_of,
    refuse_haplotypes,
    require_one_per_gene,
)
from haplopower.simulation.population import PopulationKeys, null_names
from haplopower.simulation.sampling import RandomSampleKeys


class TraitKeys(LinearKeys):
    latent_variance: list[Proportion] = Field(
        description="each gene's variance, which is also the correlation between its SNPs' liabilities"
    )
    gene_effects: list[Effect] = Field(description="the change in the trait per unit of each gene's latent variable")
    latent_covariance: float | list[float] | None = Field(
        None, description="between genes: one for all pairs, or one each for g1-g2, g1-g3, ..., g2-g3, ..."
    )
    latent_correlation: float | list[float] | None = Field(None, description="as latent_covariance, but correlations")

    def covariance(self) -> Floats:
        self.at_most_one("latent_covariance", "latent_correlation")
        key = "latent_covariance" if self.latent_correlation is None else "latent_correlation"
        given, matrix = getattr(self, key), np.diag(self.latent_variance)
        rows, columns = np.triu_indices(len(matrix), 1)
        if given and not len(rows):
            raise InputError(f"{key} = {shown(given)} needs two or more genes; remove it.")
        if isinstance(given, list) and len(given) != len(rows):
            raise InputError(f"{key} = {shown(given)}: give one number, or {len(rows)}, one for each pair of genes.")
        spreads = np.sqrt(self.latent_variance)
        unit = 1.0 if self.latent_correlation is None else spreads[rows] * spreads[columns]
        matrix[rows, columns] = matrix[columns, rows] = unit * np.array(given or 0.0) + 0.0
        if np.linalg.eigvalsh(matrix / np.outer(spreads, spreads))[0] < 1e-9:
            raise InputError(
                f"{key} = {shown(given)} is impossible with latent_variance = {shown(self.latent_variance)}: the "
                "genes' covariance matrix is not positive definite. Move it towards 0."
            )
        return matrix


class LatentSimulator(Simulator):
    sections: ClassVar = {
        "population": (GeneKeys, PopulationKeys),
        "trait": (TraitKeys,),
        "sample": (RandomSampleKeys,),
    }

    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        reason = "the latent trait draws its own SNPs from each gene's latent variable, so it takes no haplotypes."
        refuse_haplotypes(sections["population"], reason)
        genes, trait = GeneKeys.parse(sections["population"]), TraitKeys.parse(sections["trait"])
        return cls(genes, trait, RandomSampleKeys.parse(sections["sample"]))

    def __init__(self, genes: GeneKeys, trait: TraitKeys, sample: RandomSampleKeys) -> None:
        require_one_per_gene("latent_variance", trait.latent_variance, len(genes.snps_per_gene))
        require_one_per_gene("gene_effects", trait.gene_effects, len(genes.snps_per_gene))
        self.genes, self.trait, self.sample = genes, trait, sample
        self.layout = trait.layout(sample.n, genes.regions())
        self.covariance, self.effects = trait.covariance(), np.array(trait.gene_effects) + 0.0
        self.factor, self.noise = np.linalg.cholesky(self.covariance), np.sqrt(1 - np.diag(self.covariance))
        self.genetic_variance = float(self.effects @ self.covariance @ self.effects)
        self.thresholds = np.array([self._thresholds(frequency) for frequency in genes.frequencies()])

        names = [region.name for region in self.layout.regions]
        nulls = [name for name, effect in zip(names, self.effects, strict=True) if effect == 0]
        nulls += ["association"] * (len(nulls) == len(names))
        unlinked = np.abs(self.covariance) @ np.abs(self.effects) == 0
        nulls += null_names(region for region, free in zip(self.layout.regions, unlinked, strict=True) if free)
        nulls += [name for name, effect in trait.covariates().items() if effect == 0]
        self.truth = Truth(trait.linear_values() | self._sem_values(names), tuple(nulls))
        self.content = {
            "model": "latent",
            "genes": genes.content(),
            "covariance": self.covariance.tolist(),
            "gene_effects": self.effects.tolist(),
            "trait": trait.model_dump(include=set(LinearKeys.model_fields)),
            "n": sample.n,
        }

    def _thresholds(self, frequency: float) -> tuple[float, float]:
        """The liabilities above which a SNP is at least 1, and 2. Counts are in Hardy-Weinberg proportions."""
        quantile = NormalDist().inv_cdf
        if self.genes.snp_type == "indicator":
            return -quantile(frequency), math.inf
        if not 1e-6 <= frequency < 0.5:
            raise InputError(
                f"snp_frequency = {shown(self.genes.snp_frequency)}: a count is of the minor allele, which fixes the "
                "sign of a gene's effect. Give frequencies from 1e-6 to below 0.5."
            )
        return quantile((1 - frequency) ** 2), -quantile(frequency**2)

    def _sem_values(self, names: list[str]) -> dict[str, float]:
        """On the delta scale a liability has variance 1 given the covariates; on the theta scale its residual has."""
        trait, values = self.trait, dict[str, float]()
        if min(self.genes.snps_per_gene) == 1:  # one SNP cannot tell a gene from its error
            return {}
        for scale in ("", "theta"):
            units = np.sqrt(1 - np.diag(self.covariance)) if scale else np.ones(len(names))
            covariance = self.covariance / np.outer(units, units)
            scaled = {f"latent_variance_{name}": covariance[k, k] for k, name in enumerate(names)}
            for j, k in combinations(range(len(names)), 2):
                scaled[f"latent_covariance_{names[j]}_{names[k]}"] = covariance[j, k]
            values |= {on_scale(name, scale): float(value) for name, value in scaled.items()}
            slopes = {f"effect_{name}": effect for name, effect in zip(names, self.effects * units, strict=True)}
            if trait.case_proportion is None:
                values |= {on_scale(name, scale): float(slope) for name, slope in slopes.items()}
                continue
            spread = math.sqrt(trait.residual_variance + (0.0 if scale else self.genetic_variance))
            for name, slope in (slopes | trait.covariates()).items():
                values[on_scale(name, f"{scale} probit".strip())] = float(slope) / spread
        return values

    def null_twin(self) -> Simulator:
        if not self.effects.any():
            return self
        trait = self.trait.model_copy(update={"gene_effects": [0.0] * len(self.effects)})
        return LatentSimulator(self.genes, trait, self.sample)

    def implications(self) -> dict[str, Any]:
        return {"genes": len(self.effects), "snps": len(self.thresholds)} | self.trait.implications(
            self.genetic_variance
        )

    def draw(self, key: int, first: int, count: int) -> Batch:
        batch = Batch.empty(self.layout, count)
        model = (
            np.ascontiguousarray(self.factor, float),
            self.noise,
            gene_starts(self.layout),
            self.thresholds,
            self.effects,
        )
        _draw_genes(key, first, *model, batch.alleles, batch.trait)
        self.trait.complete(batch, self.genetic_variance, key, first)
        return batch


@kernel
def _draw_genes(
    key: int,
    first: int,
    factor: Floats,
    noise: Floats,
    starts: Ints,
    thresholds: Floats,
    effects: Floats,
    alleles: Bytes,
    trait: Floats,
) -> None:
    """Each SNP is drawn by its chance given the gene: cheaper than a normal error, and shared by like SNPs."""
    n, state, streams = trait.shape[1], np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    sources, words = np.empty((len(effects), lanes.padded(n))), np.empty(lanes.padded((n + 1) // 2), np.uint64)
    latent, draws, limits = np.empty(n), words.view(np.uint32), np.empty((2, n), np.int32)
    for i in range(n):
        limits[1, i] = limit_of(0.0)  # an indicator has no second threshold
    for r in range(len(trait)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        values = trait[r]
        for gene in range(len(effects)):
            lanes.fill_normals(streams, sources[gene])
            for earlier in range(gene + 1):
                weight, source = factor[gene, earlier], sources[earlier]
                for i in range(n):
                    latent[i] = (latent[i] if earlier else 0.0) + weight * source[i]
            effect = effects[gene]
            for i in range(n):
                values[i] = (values[i] if gene else 0.0) + effect * latent[i]
            for snp in range(starts[gene], starts[gene + 1]):
                lanes.fill_words(streams, words)
                for cut in range(2):
                    threshold, limit, calls = thresholds[snp, cut], limits[cut], alleles[r, snp, 1 - cut]
                    if threshold < math.inf and (snp == starts[gene] or threshold != thresholds[snp - 1, cut]):
                        inverse = 1.0 / noise[gene]
                        for i in range(n):
                            limit[i] = limit_of(rough_area_below((latent[i] - threshold) * inverse))
                    for i in range(n):
                        calls[i] = happens(draws[i], limit[i])
