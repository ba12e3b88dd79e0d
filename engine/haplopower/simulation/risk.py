"""Risks in a logistic model, averaged over normal covariates."""

import numpy as np

from haplopower.numerics.arrays import Floats


def penetrances(log_odds: Floats, spread: float) -> Floats:
    """E expit(log_odds + spread Z) for a standard normal Z.

    The trapezoid rule converges geometrically here; the step keeps clear of expit's poles, for 1e-14.
    """
    z = np.linspace(-12, 12, 2 * int(24 * max(1.0, spread)) + 1)
    weights = np.exp(-z * z / 2)
    return np.exp(-np.logaddexp(0, -(log_odds[:, None] + spread * z))) @ weights / weights.sum()


def solve_intercept(proportion: float, shares: Floats, effects: Floats, spread: float) -> float:
    """The intercept at which classes with these shares and effects have this proportion of cases."""
    from scipy.optimize import brentq

    guess = np.log(proportion / (1 - proportion))
    reach = np.abs(effects).max() + 12 * spread + 1
    return brentq(
        lambda intercept: shares @ penetrances(intercept + effects, spread) - proportion,
        guess - reach,
        guess + reach,
        xtol=1e-13,
    )
