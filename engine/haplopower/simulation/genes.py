"""What the latent and genotype_groups traits share: genes of 0/1 or 0/1/2 SNPs, and a linear trait."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, Layout, Locus, Region
from haplopower.genetics.outcomes import on_scale
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, kernel
from haplopower.settings import Proportion, Settings, Whole, shown
from haplopower.simulation.population import PopulationKeys

Effect = Annotated[float, Field(ge=-1e6, le=1e6)]
part_key = lru_cache(maxsize=64)(random.stream_key)  # of a key and a name; hashing them for each batch is dear


class GeneKeys(Settings):
    snps_per_gene: list[Annotated[Whole, Field(ge=1, le=1000)]] = Field(
        min_length=1, max_length=100, description="the number of SNPs in each gene, such as [4, 4]"
    )
    snp_type: Literal["indicator", "count"] = Field("indicator", description="0/1 SNPs, or 0/1/2")
    snp_frequency: Proportion | list[Proportion] | None = Field(
        None, description="the share of 1s in an indicator, or the frequency of a count's allele; one, or one per SNP"
    )

    def frequencies(self) -> list[float]:
        snps, given = sum(self.snps_per_gene), self.snp_frequency or (0.3 if self.snp_type == "count" else 0.5)
        if isinstance(self.snp_frequency, list) and len(self.snp_frequency) != snps:
            raise InputError(f"snp_frequency = {shown(self.snp_frequency)}: give one number, or {snps}, one per SNP.")
        return given if isinstance(given, list) else [given] * snps

    def regions(self) -> tuple[Region, ...]:
        written: Any = "counts" if self.snp_type == "count" else "indicator"
        shares = iter((1 - own, own) for own in self.frequencies())
        return tuple(
            Region(
                f"g{gene}",
                tuple(Locus(f"g{gene}_snp{snp + 1}", ("0", "1"), written, next(shares)) for snp in range(size)),
            )
            for gene, size in enumerate(self.snps_per_gene, 1)
        )

    def content(self) -> dict[str, Any]:
        return self.model_dump() | {"snp_frequency": self.frequencies()}


class LinearKeys(Settings):
    covariate_effects: list[Effect] = Field(
        [], max_length=100, description="the change in the trait per unit of each standard normal covariate"
    )
    residual_variance: float = Field(1.0, ge=1e-12, le=1e12, description="the variance that nothing explains")
    case_proportion: Proportion | None = Field(
        None, description="makes the trait binary: the expected share of cases, who have the highest values"
    )

    def covariates(self) -> dict[str, float]:
        return {f"z{number}": effect + 0.0 for number, effect in enumerate(self.covariate_effects, 1)}

    def layout(self, people: int, regions: tuple[Region, ...]) -> Layout:
        return Layout(people, regions, tuple(self.covariates()), binary=self.case_proportion is not None)

    def total_variance(self, genetic_variance: float) -> float:
        return genetic_variance + self.residual_variance + sum(effect**2 for effect in self.covariate_effects)

    def threshold(self, genetic_variance: float) -> float:
        """The liability above which a person is a case."""
        return -NormalDist().inv_cdf(self.case_proportion or 0.5) * math.sqrt(self.total_variance(genetic_variance))

    def linear_values(self) -> dict[str, float]:
        """The true values of a linear model, which a binary trait does not have."""
        values = self.covariates() | {
            on_scale("intercept", "overall mean"): 0.0,
            "residual_variance": self.residual_variance,
        }
        return values if self.case_proportion is None else {}

    def implications(self, genetic_variance: float) -> dict[str, Any]:
        total = self.total_variance(genetic_variance)
        if self.case_proportion is None:
            return {"trait_variance": total, "heritability": genetic_variance / total}
        facts = {"liability_variance": total, "liability_threshold": self.threshold(genetic_variance) + 0.0}
        return facts | {"liability_heritability": genetic_variance / total}

    def complete(self, batch: Batch, genetic_variance: float, key: int, first: int) -> None:
        """Given the genetic values in `batch.trait`, draw the covariates and the rest of the trait."""
        effects, spread = np.array(self.covariate_effects, float), math.sqrt(self.residual_variance)
        _add_environment(part_key(key, "environment"), first, effects, spread, batch.trait, batch.covariates)
        if self.case_proportion is not None:
            batch.trait[:] = batch.trait > self.threshold(genetic_variance)


def require_one_per_gene(key: str, values: Sequence[float], genes: int) -> None:
    if len(values) != genes:
        raise InputError(f"{key} = {shown(values)}: there are {genes} gene(s), so give one value for each.")


def refuse_haplotypes(population: Mapping[str, Any], reason: str) -> None:
    for key in PopulationKeys.model_fields:
        if key in population:
            raise InputError(f"{key} = {shown(population[key])}: {reason} Remove it, and give snps_per_gene.")


@inline
def limit_of(chance: float) -> np.int32:
    """A chance as `happens` takes it: the largest of the 2^31 draws for which it does, or -1."""
    return np.int32(np.floor(chance * 2.0**31 - 0.5))


@inline
def happens(half_word: np.uint32, limit: np.int32) -> bool:
    """Half a random word is enough to call a SNP."""
    return bool(np.int32(half_word >> np.uint32(1)) <= limit)


@kernel
def _add_environment(key: int, first: int, effects: Floats, spread: float, trait: Floats, covariates: Floats) -> None:
    state, streams = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    normals = np.empty(lanes.padded(trait.shape[1]))
    for r in range(len(trait)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        lanes.fill_normals(streams, normals)
        values = trait[r]
        for i in range(len(values)):
            values[i] += spread * normals[i]
        for j in range(len(effects)):
            lanes.fill_normals(streams, normals)
            covariate, effect = covariates[r, j], effects[j]
            for i in range(len(values)):
                covariate[i] = normals[i]
                values[i] += effect * normals[i]
