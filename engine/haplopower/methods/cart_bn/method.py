"""The `cart_bn` method: its options, and its results by name."""

from itertools import combinations
from typing import ClassVar

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.coding import gene_starts
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.genetics.outcomes import Causes, Fits
from haplopower.methods.base import Outputs
from haplopower.methods.blind_spots import ignored_confounders
from haplopower.methods.cart_bn import fit
from haplopower.methods.cart_bn.tree import Limits
from haplopower.methods.genes import GeneMethod, require_distinct, require_genes
from haplopower.numerics.arrays import Floats
from haplopower.settings import Whole

_MOST_SNPS = 60  # a set of nodes is one word


class CartBn(GeneMethod):
    revision: ClassVar = 2
    view: ClassVar = "haplopower.methods.cart_bn.view:CartBnView"

    cp: float = Field(0.01, ge=0, le=1, description="the share of the root's risk that each split must remove")
    min_split: Whole = Field(20, ge=2, le=10**9, description="the fewest people in a node that is split")
    min_leaf: Whole = Field(7, ge=1, le=10**9, description="the fewest people in a leaf")
    prior_size: float | None = Field(
        None, gt=0, le=1e30, description="the imaginary sample size; by default twice the nodes' joint levels"
    )
    use_covariates: bool = Field(False, description="whether to analyse the trait's residuals on the covariates")

    @property
    def limits(self) -> Limits:
        return Limits(float(self.cp), self.min_split, self.min_leaf)

    def blind_spots(self, layout: Layout, causes: Causes) -> list[str]:
        return super().blind_spots(layout, causes) + ([] if self.use_covariates else ignored_confounders(causes))

    def outputs(self, layout: Layout) -> Outputs:
        require_genes(layout, _MOST_SNPS)
        require_distinct(["any_gene", "status", *(region.name for region in layout.regions)])
        if self.use_covariates and layout.outcome is TraitType.BINARY and layout.covariates:
            raise InputError("use_covariates = true takes residuals, so it needs a continuous trait; remove it.")
        return Outputs(fit.STATUSES, tuple(fit.FAILURES), null_rates=("link_rate",))

    def covariates_of(self, batch: Batch) -> Floats:
        return batch.covariates if self.use_covariates else np.empty((len(batch), 0, batch.layout.people))

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        genes = [region.name for region in batch.layout.regions]
        data = (self.codes(batch), batch.trait, self.covariates_of(batch), gene_starts(batch.layout))
        status, split = np.empty(len(batch), np.int64), np.zeros((len(batch), len(genes)), bool)
        linked = np.zeros((*split.shape, len(genes) + 1), bool)
        binary = batch.layout.outcome is TraitType.BINARY
        fit.fit_batch(*data, binary, self.limits, float(self.prior_size or 0), status, split, linked)

        found = {("any_gene", "link_rate"): linked[:, :, -1].any(axis=1)}
        for g, gene in enumerate(genes):
            found |= {(gene, "link_rate"): linked[:, g, -1], (gene, "split_rate"): split[:, g]}
        if len(genes) > 1:
            pairs = [linked[:, g, h] for g, h in combinations(range(len(genes)), 2)]
            found["any_gene", "gene_pair_rate"] = np.any(pairs, axis=0)
        rates = np.array(list(found.values()), float)
        rates[:, status >= len(fit.STATUSES)] = np.nan
        return Fits(status, {}, dict(zip(found, rates, strict=True)))
