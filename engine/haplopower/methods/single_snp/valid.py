"""A SNP's default p-value: the score test of its code, or of its genotypes."""

import math

import numpy as np

from haplopower.methods.shared.mixture import Mixture
from haplopower.methods.valid.model import Regression, empty_regression
from haplopower.methods.valid.score_test import joint_test, single_test
from haplopower.numerics.jit import routine


@routine
def regression_of(model: Mixture) -> Regression:
    """On the same rows, with room for the genotypes."""
    return empty_regression(model.binary, model.response, model.prior, model.design[1:-1], 2)


@routine
def score_test(regression: Regression, model: Mixture, genotypic: bool) -> tuple[float, float]:
    """The χ² and its df, against the covariates' fit. The last of the model's design is the SNP's code."""
    codes = model.design[-1]
    if not genotypic:
        return single_test(regression, codes) ** 2, 1.0
    excess = 0.0  # of those with two copies over those with none
    for i in range(len(codes)):
        excess += model.prior[i] * (codes[i] - 1.0)
    rarer, fixed = 0.0 if excess > 0.0 else 2.0, len(regression.plain)
    for i in range(len(codes)):
        regression.design[fixed, i], regression.design[fixed + 1, i] = codes[i] == rarer, codes[i] == 1.0
    statistic, df = joint_test(regression, np.arange(fixed, fixed + 2))
    if math.isnan(single_test(regression, codes)):  # this leaves the code's column in the basis, as the other tests do
        return math.nan, math.nan
    return statistic, df
