"""Risks in a logistic model, averaged over normal covariates."""

import math

import numpy as np

from haplopower.numerics.arrays import Floats


def expit(x: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -x))


def penetrances(log_odds: Floats, spreads: Floats) -> Floats:
    """E expit(log_odds + spread Z) for a standard normal Z.

    The trapezoid rule converges geometrically here; the step keeps clear of expit's poles, for 1e-14.
    """
    if not spreads.any():
        return expit(log_odds)
    distinct, which = np.unique(log_odds + 1j * spreads, return_inverse=True)
    z = np.linspace(-12, 12, 2 * int(24 * max(1.0, spreads.max())) + 1)
    weights = np.exp(-z * z / 2)
    return (expit(distinct.real[:, None] + distinct.imag[:, None] * z) @ weights / weights.sum())[which]


def solve_intercept(risk: float, shares: Floats, offsets: Floats, spreads: Floats) -> float:
    """The intercept at which cells with these shares, other log odds and spreads have this mean risk."""
    from scipy.optimize import brentq

    def excess(intercept: float) -> float:
        return float(shares @ penetrances(intercept + offsets, spreads) / shares.sum() - risk)

    guess, reach = math.log(risk / (1 - risk)), np.abs(offsets).max() + 12 * spreads.max() + 1
    return brentq(excess, guess - reach, guess + reach, xtol=1e-13)
