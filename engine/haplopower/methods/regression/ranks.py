"""The rank-based inverse normal transformation."""

import numpy as np

from haplopower.numerics.arrays import Floats


def normal_scores(trait: Floats, covariates: Floats) -> Floats:
    """For each data set, the normal quantiles of the ranks of the trait's residuals. Ties share their mean rank."""
    from scipy.special import ndtri

    centred = covariates - covariates.mean(axis=2, keepdims=True)
    residuals = trait - (trait[:, None] @ np.linalg.pinv(centred) @ centred)[:, 0]
    ranks = [
        (np.searchsorted(ordered, own) + np.searchsorted(ordered, own, "right")) / 2
        for own, ordered in zip(residuals, np.sort(residuals), strict=True)
    ]
    return ndtri(np.array(ranks) / trait.shape[1])
