"""A batch as the trees, the network and the test take it."""

from functools import cached_property

import numpy as np

from haplopower.genetics.coding import gene_starts
from haplopower.genetics.data import Batch, TraitType
from haplopower.methods.cart_bn.evidence import Terms, score_genes
from haplopower.methods.cart_bn.terms import ContinuousTerms, StatusTerms
from haplopower.methods.genes import Sample, complete_cases
from haplopower.methods.shared.balance import LEFT_OUT_STRATUM, Balance, balance
from haplopower.methods.shared.people import FINE
from haplopower.numerics.arrays import Bytes, Floats


class Inputs:
    """The trees allow for covariates by taking a continuous trait's residuals, and by weighting cases and controls."""

    def __init__(self, batch: Batch, codes: Bytes, use_covariates: bool) -> None:
        count, none = len(batch), np.empty((len(batch), 0, batch.layout.people))
        self.codes, self.starts = codes, gene_starts(batch.layout)
        self.binary = batch.layout.outcome is TraitType.BINARY
        self.trait, self.covariates = batch.trait, batch.covariates if use_covariates else none
        self.regressed = none if self.binary else self.covariates
        self.weights = np.empty((count, 0))  # of each data set's `Sample`, and then nothing of use
        self.unfitted = np.full(count, FINE)  # the failure to find weights
        if self.binary and self.covariates.size:
            weights, strata, self.unfitted = self._balance
            left_out = strata == LEFT_OUT_STRATUM
            self.trait = np.where(left_out, np.nan, self.trait)
            self.weights = np.take_along_axis(weights, np.argsort(left_out, axis=1, kind="stable"), axis=1)

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(self.codes.min() < 0)

    @property
    def _trait_of_the_typed(self) -> Floats:
        return np.where(self.codes.min(axis=1) < 0, np.nan, self.trait) if self._has_gaps else self.trait

    @cached_property
    def _balance(self) -> Balance:
        return balance(self._trait_of_the_typed, self.covariates)

    @cached_property
    def _terms(self) -> StatusTerms | ContinuousTerms:
        if self.binary:
            return StatusTerms(self.trait, self._balance)
        return ContinuousTerms(self._trait_of_the_typed, self.covariates)

    def sample(self) -> tuple[Sample, Floats]:
        """Of the first data set, with its weights."""
        sample = complete_cases(self.codes[0], self.trait[0], self.regressed[0])
        return sample, self.weights[0, : sample.codes.shape[1]]

    def scores(self) -> Floats:
        """[data set, gene]: the test's statistics."""
        return self._scores(slice(None), False, 0, 0, 1)[:, 0]

    def permuted_scores(self, rows: slice, key: int, first: int, draws: int) -> Floats:
        """[data set, draw, gene]."""
        return self._scores(rows, True, key, first, draws)

    def _scores(self, rows: slice, permute: bool, key: int, first: int, draws: int) -> Floats:
        codes = self.codes[rows].clip(0) if self._has_gaps else self.codes[rows]
        terms = Terms(self._terms.sums[rows], self._terms.strata[rows] if permute else np.empty((0, 0), np.int8))
        out = np.empty((len(codes), draws, len(self.starts) - 1))
        score_genes(codes, self.starts, terms, self.binary, permute, key, first, out)
        return out
