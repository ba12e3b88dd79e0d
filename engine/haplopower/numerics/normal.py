"""The normal distribution in one and two dimensions, in forms that vectorise over people."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, legendre

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf

_LOG2_E = 1 / math.log(2)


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
_POWERS = Chebyshev.interpolate(np.exp2, 9, [-0.5, 0.5]).convert(kind=Polynomial).coef
_GRID = np.linspace(0, 7, 141)
_ROOTS = Polynomial.fit(_GRID, _tails(_GRID) ** (-1 / 16), 10, w=_tails(_GRID) ** (17 / 16)).convert().coef
# Gauss-Legendre rules on [0, 1], as [points, node or weight, point], and the share of a panel that each can span.
_RULES = np.array([np.pad(legendre.leggauss(max(k, 1)), ((0, 0), (0, 5 - max(k, 1)))) for k in range(6)]) / 2
_RULES[:, 0] += 0.5
_SPANS = np.array([0.0, 0.0, 0.09, 0.34, 0.68, np.inf])


@inline
def bell(square: float) -> float:
    """exp(-square / 2) to 1e-13, and never below 1e-130. It has fewer steps and constants than `special.exp`."""
    x = -0.5 * _LOG2_E * square
    x = x if x > -432.0 else -432.0
    power = np.rint(x)
    rest = x - power
    even, odd = _POWERS[8], _POWERS[9]
    for k in range(3, -1, -1):  # two short chains, which overlap
        even, odd = even * (rest * rest) + _POWERS[2 * k], odd * (rest * rest) + _POWERS[2 * k + 1]
    # Adding 1.5 × 2^52 leaves the power in the low bits, from where a shift adds it to the exponent.
    shifted = np.float64(power + 1.5 * 2.0**52).view(np.int64) << 52
    return np.int64(np.float64(even + rest * odd).view(np.int64) + shifted).view(np.float64)


@inline
def density(x: float) -> float:
    return bell(x * x) * 0.3989422804014327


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
    distance = abs(x) if abs(x) < 7.0 else 7.0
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
        reach = 0.35 * (0.5 * math.pi - abs(start))
        stop, points = min(max(end, start - reach), start + reach), 2
        while abs(stop - start) > _SPANS[points] * reach:
            points += 1
        for node in range(points):
            rho = math.sin(start + (stop - start) * _RULES[points, 0, node])
            scale, share = 1.0 / (1.0 - rho * rho), (stop - start) * _RULES[points, 1, node] / (2.0 * math.pi)
            for i in range(len(total)):
                total[i] += share * weight[i] * bell(scale * (a[i] * a[i] + b[i] * b[i] - 2.0 * rho * a[i] * b[i]))
        start = stop
