"""From a relative risk or a share of variance to what 0, 1 and 2 copies of a haplotype add to the predictor."""

import math

import numpy as np

from haplopower.errors import InputError
from haplopower.numerics.arrays import Floats, Ints
from haplopower.simulation.outcomes.base import Status
from haplopower.simulation.outcomes.continuous import Continuous
from haplopower.simulation.predictor import Mixture, Predictor

_LEAST_RISK, _MOST_RISK = 1e-15, 1 - 1e-12


def explaining(share: float, shape: Floats, copies: Ints, rest: Predictor, outcome: Continuous) -> Floats:
    """The multiple of `shape` whose variance is this share of the trait's, to which `rest` may be correlated."""
    own, others = shape[copies], rest.mixture
    variance, covariance = others.covariance(own, own), others.covariance(own, others.means)
    if variance < 1e-15:
        raise InputError("the risk haplotype explains no variance here, since everyone has the same effect of it.")
    unexplained = others.variance + outcome.residual_variance(rest.cells)
    return shape * multiple_explaining(share, variance, covariance, unexplained)


def multiple_explaining(share: float, variance: Floats | float, covariance: Floats | float, rest: float) -> Floats:
    """The positive root of x² variance = share × (x² variance + 2 x covariance + rest)."""
    root = np.sqrt((share * covariance) ** 2 + (1 - share) * variance * share * rest)
    return np.asarray((share * covariance + root) / ((1 - share) * variance))


def with_risk_ratios(ratios: Floats, copies: Ints, rest: Mixture, outcome: Status) -> Floats:
    """The intercepts of three classes, whose risks have these ratios when averaged over everyone's covariates."""
    from scipy.optimize import brentq

    assert outcome.risk is not None
    prevalence, relative = outcome.risk, ratios / ratios.max()

    def levels(highest: float) -> Floats:
        return np.array([outcome.baseline_for(risk, rest) for risk in highest * relative])

    def excess(log_highest: float) -> float:
        return outcome.prevalence(rest.plus(levels(math.exp(log_highest))[copies])) / prevalence - 1

    highest = prevalence / (rest.shares @ relative[copies])  # exact, unless ancestry or a covariate follows the copies
    possible = highest < _MOST_RISK and highest * relative.min() > _LEAST_RISK
    if (not possible or abs(excess(math.log(highest))) > 1e-9) and prevalence * relative.min() > _LEAST_RISK:
        possible = excess(math.log(_MOST_RISK)) > 0
        if possible:
            highest = math.exp(brentq(excess, math.log(prevalence), math.log(_MOST_RISK), xtol=1e-12))
    if not possible:
        raise InputError(
            f"at a prevalence of {prevalence:g} it needs penetrances from {highest * relative.min():.3g} to "
            f"{highest:.3g}. Bring it nearer 1, or use odds_ratio."
        )
    return levels(highest)
