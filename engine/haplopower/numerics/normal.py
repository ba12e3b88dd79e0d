"""The normal distribution in one and two dimensions, in forms that vectorise over people."""

import math

import numpy as np
from numpy.polynomial import Polynomial, legendre

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.special import exp

_PEAK = 1 / math.sqrt(2 * math.pi)
_FARTHEST = 7.0  # for `rough_area_below`; the tail beyond is about 1e-12
_PANEL = 0.35  # the widest, as a share of the way left to a correlation of ±1


def _tails(x: Floats) -> Floats:
    return np.array([math.erfc(v / math.sqrt(2)) / 2 for v in x])


def _mills_fraction() -> Floats:
    """The numerator and denominator that give Mills' ratio at 14 points, which are spread over x from 0 to 12."""
    t = 0.25 + 0.75 * np.cos(np.pi * (np.arange(14) + 0.5) / 14)
    x = 4 * (1 - t) / (1 + t)
    ratios, powers = _tails(x) * np.exp(x * x / 2) * math.sqrt(2 * math.pi), np.vander(x, 8, increasing=True)
    terms = np.linalg.solve(np.hstack([powers[:, :-1], -ratios[:, None] * powers[:, 1:]]), ratios)
    return np.insert(terms, 7, [0.0, 1.0]).reshape(2, 8)


_MILLS = _mills_fraction()
_GRID = np.linspace(0, _FARTHEST, 141)
_ROOTS = Polynomial.fit(_GRID, _tails(_GRID) ** (-1 / 16), 10, w=_tails(_GRID) ** (17 / 16)).convert().coef
# Gauss-Legendre rules on [0, 1], as [points, node or weight, point], and the share of a panel that each can span.
_RULES = np.array([np.pad(legendre.leggauss(max(k, 1)), ((0, 0), (0, 5 - max(k, 1)))) for k in range(6)]) / 2
_RULES[:, 0] += 0.5
_SPANS = np.array([0.0, 0.0, 0.09, 0.34, 0.68, np.inf])


@inline
def density(x: float) -> float:
    return exp(-0.5 * x * x) * _PEAK


@inline
def mills_ratio(x: float) -> float:
    """The area beyond x ≥ 0, over the density there."""
    above, below = _MILLS[0, 6], _MILLS[1, 7] * x + _MILLS[1, 6]
    for k in range(5, -1, -1):
        above, below = above * x + _MILLS[0, k], below * x + _MILLS[1, k]
    return above / below


@inline
def area_below(x: float, height: float) -> float:
    """Φ(x), given the density at x. Down to x = -12 its relative error is under 1e-11; below, it is under 1e-32."""
    tail = height * mills_ratio(abs(x))
    return tail if x < 0.0 else 1.0 - tail


@inline
def rough_area_below(x: float) -> float:
    """Φ(x) to within 1e-10, with no exponential: the tail is a polynomial to the power -16, after Hastings."""
    distance = abs(x) if abs(x) < _FARTHEST else _FARTHEST
    square, even, odd = distance * distance, _ROOTS[10], 0.0
    for k in range(4, -1, -1):
        even, odd = even * square + _ROOTS[2 * k], odd * square + _ROOTS[2 * k + 1]
    root = even + distance * odd
    for _ in range(4):
        root *= root
    tail = 1.0 / root
    return tail if x < 0.0 else 1.0 - tail


@leaf
def fill_densities(x: Floats, heights: Floats) -> None:
    for i in range(len(x)):
        heights[i] = density(x[i])


@leaf
def fill_areas(x: Floats, heights: Floats, areas: Floats) -> None:
    """Set the density and Φ at each x. In one loop the two would outgrow the registers."""
    fill_densities(x, heights)
    for i in range(len(x)):
        areas[i] = area_below(x[i], heights[i])


@leaf
def add_quadrant_change(a: Floats, b: Floats, weight: Floats, old: float, new: float, total: Floats) -> None:
    """Add weight × the change in P(X < a, Y < b) as the correlation moves from `old` to `new`.

    The change is the integral of the density over the correlation (Plackett), which is smooth in its arcsine. Panels
    shrink towards ±1, for an error near 1e-10.
    """
    start, end = math.asin(old), math.asin(new)
    while start != end:
        reach = _PANEL * (0.5 * math.pi - abs(start))
        stop, points = min(max(end, start - reach), start + reach), 2
        while abs(stop - start) > _SPANS[points] * reach:
            points += 1
        for node in range(points):
            rho = math.sin(start + (stop - start) * _RULES[points, 0, node])
            scale, share = -0.5 / (1.0 - rho * rho), (stop - start) * _RULES[points, 1, node] / (2.0 * math.pi)
            for i in range(len(total)):
                total[i] += share * weight[i] * exp(scale * (a[i] * a[i] + b[i] * b[i] - 2.0 * rho * a[i] * b[i]))
        start = stop
