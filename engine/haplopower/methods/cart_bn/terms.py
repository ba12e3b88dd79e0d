"""A trait as the test of `cart_bn` takes it, with the covariates allowed for."""

import numpy as np
from scipy.special import ndtr, ndtri

from haplopower.methods.cart_bn.evidence import Terms
from haplopower.methods.shared.balance import Balance, fit_without_genes, mean_of_known, strata_of
from haplopower.methods.shared.ranks import normal_scores
from haplopower.numerics.arrays import Floats

_LEAST_VARIANCE = 0.1  # of a person, as a share of the mean; a straight line may reach below 0


def status_terms(status: Floats, balanced: Balance) -> Terms:
    weights = balanced.weights
    return Terms(np.stack([weights, weights * (status == 1), np.zeros_like(weights)], axis=2), balanced.strata)


def _scores_of_known(values: Floats) -> Floats:
    """Normal scores of the ranks, among the values that are not NaN."""
    known, no_covariates = ~np.isnan(values), np.empty((len(values), 0, values.shape[1]))
    if known.all():
        return normal_scores(values, no_covariates)
    scores = normal_scores(np.where(known, values, 2 * values.max(initial=1, where=known)), no_covariates)
    gapped = ~known.all(axis=1)  # there the unknown have the top ranks, so the others' are stretched
    share = np.where(known, known.mean(axis=1, keepdims=True), np.nan)
    scores[gapped] = ndtri(ndtr(scores[gapped]) / share[gapped])
    return scores


def continuous_terms(trait: Floats, covariates: Floats) -> Terms:
    """Ranks keep a long tail from deciding the test. A variance for each person keeps a noisy group from doing so.

    Strata are of that variance, in doublings.
    """
    scores = _scores_of_known(trait - fit_without_genes(trait, covariates, False).values)
    residuals = scores - fit_without_genes(scores, covariates, False).values
    squares = residuals**2
    mean = mean_of_known(squares)
    fitted = fit_without_genes(squares, covariates, False).values  # NaN if they give the squares exactly
    variances = np.where(np.isnan(fitted), squares, fitted).clip(_LEAST_VARIANCE * mean)
    sums = np.stack([~np.isnan(residuals), residuals, variances], axis=2)
    return Terms(np.nan_to_num(sums, copy=False), strata_of(np.log2(variances / mean)))
