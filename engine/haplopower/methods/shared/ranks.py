"""The rank-based inverse normal transformation."""

import numpy as np

from haplopower.numerics.arrays import Floats


def normal_scores(trait: Floats, covariates: Floats) -> Floats:
    """For each data set, the normal quantiles of the ranks of the trait's residuals. Ties share their mean rank."""
    from scipy.special import ndtri

    centred = covariates - covariates.mean(axis=2, keepdims=True)
    residuals = trait - (trait[:, None] @ np.linalg.pinv(centred) @ centred)[:, 0]
    order, n = residuals.argsort(axis=1), trait.shape[1]
    changes = np.diff(np.take_along_axis(residuals, order, 1), prepend=-np.inf, append=np.inf) > 0
    edges = np.arange(n + 1)
    below = np.maximum.accumulate(np.where(changes, edges, 0), axis=1)[:, :-1]
    up_to = np.minimum.accumulate(np.where(changes, edges, n)[:, ::-1], axis=1)[:, -2::-1]
    scores = np.empty_like(trait)
    np.put_along_axis(scores, order, ndtri(np.arange(2 * n) / (2 * n))[below + up_to], 1)
    return scores
