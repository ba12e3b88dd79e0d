"""Genes that are normal variables, which their SNPs measure with error."""

import math
from collections.abc import Collection
from pathlib import Path
from statistics import NormalDist

import numpy as np

from haplopower.errors import InputError
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.numerics.normal import rough_area_below
from haplopower.settings import Proportion, shown
from haplopower.simulation.keys import VARIANCE, trait_key
from haplopower.simulation.populations.base import Kinds
from haplopower.simulation.populations.genes import GeneKeys, Genes, happens, limit_of, require_one_per_gene


class LatentGeneKeys(GeneKeys):
    latent_variance: list[Proportion] = trait_key(
        ...,
        "each gene's variance, which is also the correlation between its SNPs' liabilities",
        "(a )latent variance(s) of {}",
        scale=VARIANCE,
    )
    latent_covariance: float | list[float] | None = trait_key(
        None,
        "between genes: one for all pairs, or one each for g1-g2, g1-g3, ..., g2-g3, ...",
        "a covariance of {} between genes",
    )
    latent_correlation: float | list[float] | None = trait_key(
        None, "as latent_covariance, but correlations", "a correlation of {} between genes"
    )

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


class LatentGenes(Genes):
    """The genes are `factor` times the hidden normals."""

    name = "population of latent genes"
    declares = LatentGeneKeys

    def __init__(self, keys: LatentGeneKeys, folder: Path) -> None:
        super().__init__(keys, folder)
        require_one_per_gene("latent_variance", keys.latent_variance, len(self.regions))
        self.hidden, self.covariance = len(self.regions), keys.covariance()
        self.factor = np.ascontiguousarray(np.linalg.cholesky(self.covariance), float)
        self.noise = np.sqrt(1 - np.diag(self.covariance))
        self.thresholds = np.array([self._thresholds(frequency) for frequency in self.frequencies])

    def _thresholds(self, frequency: float) -> tuple[float, float]:
        """The liabilities above which a SNP is at least 1, and 2. Counts are in Hardy-Weinberg proportions."""
        quantile = NormalDist().inv_cdf
        if self.keys.snp_type == "indicator":
            return -quantile(frequency), math.inf
        if not 1e-6 <= frequency < 0.5:
            raise InputError(
                f"snp_frequency has {frequency:g}: a count is of the minor allele, which fixes the sign of a gene's "
                "effect. Give frequencies from 1e-6 to below 0.5."
            )
        return quantile((1 - frequency) ** 2), -quantile(frequency**2)

    def require_phase(self) -> None:
        raise InputError("a latent gene's SNPs are cut from liabilities, and lie on no two chromosomes. Remove it.")

    def unlinked(self, causal: Collection[int]) -> list[str]:
        return super().unlinked(np.flatnonzero(self.covariance[list(causal)].any(axis=0)).tolist())

    def draw(
        self, key: int, first: int, kinds: Kinds, kind: Ints, hidden: Floats, phased: bool, alleles: Bytes
    ) -> None:
        _draw_snps(key, first, self.factor, self.noise, self.starts, self.thresholds, hidden, alleles)


@kernel
def _draw_snps(
    key: int,
    first: int,
    factor: Floats,
    noise: Floats,
    starts: Ints,
    thresholds: Floats,
    hidden: Floats,
    alleles: Bytes,
) -> None:
    """Each SNP is drawn by its chance given the gene: cheaper than a normal error, and shared by like SNPs."""
    n, state, streams = hidden.shape[2], np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    words, latent = np.empty(lanes.padded((n + 1) // 2), np.uint64), np.empty(n)
    draws, limits = words.view(np.uint32), np.empty((2, n), np.int32)
    for i in range(n):
        limits[1, i] = limit_of(0.0)  # an indicator has no second threshold
    for r in range(len(hidden)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        for gene in range(len(factor)):
            for earlier in range(gene + 1):
                weight, source = factor[gene, earlier], hidden[r, earlier]
                for i in range(n):
                    latent[i] = (latent[i] if earlier else 0.0) + weight * source[i]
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
