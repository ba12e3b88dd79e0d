"""A trait as the test of `cart_bn` takes it, with the covariates allowed for."""

import math
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtri

from haplopower.methods.cart_bn.network import COUNT, SQUARES, TOTAL
from haplopower.methods.shared.balance import Balance, strata_of
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import inline, kernel, leaf
from haplopower.numerics.linalg import dot
from haplopower.numerics.rows import add_multiple, fill, total

_LEAST_VARIANCE = 0.1  # of a person, as a share of the mean; a straight line may reach below 0
_LAST_KEY = 2**63 - 1  # which is also all the bits but the sign
U = np.uint64


class StatusTerms:
    def __init__(self, status: Floats, balanced: Balance) -> None:
        weights = balanced.weights
        self.sums = np.stack([weights, weights * (status == 1), np.zeros_like(weights)], axis=1)
        self.strata = balanced.strata


class ContinuousTerms:
    """Ranks keep a long tail from deciding the test. A variance for each person keeps a noisy group from doing so."""

    def __init__(self, trait: Floats, covariates: Floats) -> None:
        count, n = trait.shape
        keys, known, places = np.empty((count, n), np.int64), np.empty(count, np.int64), (1 << n.bit_length()) - 1
        _fill_keys(trait, covariates, places, keys, known)
        keys.sort()
        quantiles = _all_quantiles(n) if (known == n).all() else _quantiles(n, known.clip(1))
        self.sums = np.empty((count, 3, n))
        _fill_sums(trait, covariates, places, keys, quantiles, self.sums)

    @cached_property
    def strata(self) -> Bytes:
        """Of the variance, in doublings."""
        known, residuals, variances = (self.sums[:, row] for row in (COUNT, TOTAL, SQUARES))
        with np.errstate(all="ignore"):  # for whoever is left out, and in data that give no fit
            mean = (residuals**2).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
            return strata_of(np.where(known > 0, np.log2(variances / mean), np.nan))


def _quantiles(n: int, known: Ints) -> Floats:
    """[data set, twice a mean rank less 1]: normal scores, among so many known values."""
    return ndtri(np.arange(2 * n) / (2 * known[:, None]))


@lru_cache(maxsize=1)
def _all_quantiles(n: int) -> Floats:
    return _quantiles(n, np.array([n]))


@leaf
def _remove_fit(basis: Floats, values: Floats) -> None:
    for j in range(len(basis)):
        add_multiple(values, -dot(basis[j], values), basis[j])


@leaf
def _fit(trait: Floats, covariates: Floats, known: Floats, basis: Floats, residuals: Floats) -> None:
    """Mark with 1 who has no gap. For them, fill in an orthonormal basis of 1 and the covariates, and the residuals."""
    for i in range(len(trait)):
        known[i] = abs(trait[i]) < math.inf
    for j in range(len(covariates)):
        for i in range(len(trait)):
            known[i] *= abs(covariates[j, i]) < math.inf
    for j in range(len(basis) + 1):
        own = basis[j] if j < len(basis) else residuals
        if j == 0:
            values = known
        else:
            values = covariates[j - 1] if j < len(basis) else trait
        for i in range(len(own)):
            own[i] = values[i] if known[i] else 0.0
        _remove_fit(basis[:j], own)
        if j < len(basis):
            scale = 1.0 / math.sqrt(dot(own, own))
            for i in range(len(own)):
                own[i] *= scale


@inline
def _in_order(value: float) -> int:
    """An integer that sorts as the float does."""
    bits = int(np.float64(value).view(np.int64))
    return bits ^ _LAST_KEY if bits < 0 else bits


@kernel
def _fill_keys(trait: Floats, covariates: Floats, places: int, keys: Ints, counts: Ints) -> None:
    """A key is a residual with the person in its last bits, the `places`. To sort those is far quicker than argsort."""
    n = trait.shape[1]
    known, basis, residuals = np.empty(n), np.empty((1 + covariates.shape[1], n)), np.empty(n)
    for r in range(len(trait)):
        _fit(trait[r], covariates[r], known, basis, residuals)
        own, counts[r] = keys[r], int(total(known))
        for i in range(n):
            own[i] = (_in_order(residuals[i]) if known[i] else _LAST_KEY) & ~places | i


@leaf
def _score(keys: Ints, places: int, residuals: Floats, quantiles: Floats, scores: Floats) -> None:
    """From the sorted keys. Ties share their mean rank."""
    previous, rising = -math.inf, True
    for k in range(len(keys)):
        person = U(keys[k] & places)
        rising &= residuals[person] > previous
        previous, scores[person] = residuals[person], quantiles[2 * k + 1]
    if rising:
        return
    for k in range(len(keys)):  # by insertion, for residuals that differ only in their last bits
        person, place = keys[k] & places, k
        while place and residuals[keys[place - 1]] > residuals[person]:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = person
    below = 0
    for k in range(1, len(keys) + 1):
        if k == len(keys) or residuals[keys[k]] != residuals[keys[below]]:
            for tied in range(below, k):
                scores[keys[tied]] = quantiles[below + k]
            below = k


@kernel
def _fill_sums(trait: Floats, covariates: Floats, places: int, keys: Ints, quantiles: Floats, sums: Floats) -> None:
    """`quantiles` has a row for each data set, or one for all."""
    n = trait.shape[1]
    basis, residuals, squares = np.empty((1 + covariates.shape[1], n)), np.empty(n), np.empty(n)
    for r in range(len(trait)):
        known, scores, variances = sums[r, COUNT], sums[r, TOTAL], sums[r, SQUARES]
        _fit(trait[r], covariates[r], known, basis, residuals)
        people = int(total(known))
        fill(scores, 0.0)
        _score(keys[r, :people], places, residuals, quantiles[min(r, len(quantiles) - 1)], scores)
        _remove_fit(basis, scores)
        for i in range(n):
            squares[i] = variances[i] = scores[i] * scores[i]
        least = _LEAST_VARIANCE * total(squares) / people
        _remove_fit(basis, variances)
        for i in range(n):
            variances[i] = known[i] * max(squares[i] - variances[i], least)
