"""The normal distribution in one and two dimensions, in forms that vectorise over people."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, legendre

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.special import exp


def _mills_ratio(t: Floats) -> Floats:
    """Tail area over density, at the x for which t = (4 - x) / (4 + x); in t it is close to a polynomial."""
    x = 4 * (1 - t) / (1 + t)
    return np.array([math.erfc(v / math.sqrt(2)) for v in x]) * np.exp(x * x / 2) * math.sqrt(math.pi / 2)


_MILLS = Chebyshev.interpolate(_mills_ratio, 15, domain=[-0.5, 1]).convert(kind=Polynomial).coef  # x from 0 to 12
# Gauss-Legendre rules of 2 and 5 points on [0, 1], one after the other.
_NODES = (np.concatenate([legendre.leggauss(2)[0], legendre.leggauss(5)[0]]) + 1) / 2
_WEIGHTS = np.concatenate([legendre.leggauss(2)[1], legendre.leggauss(5)[1]]) / 2


@inline
def density(x: float) -> float:
    return exp(-0.5 * x * x) * 0.3989422804014327


@inline
def area_below(x: float, height: float) -> float:
    """Φ(x), given the density at x. Down to x = -12 its relative error is under 1e-11; below, it is under 1e-32."""
    t = (4.0 - abs(x)) / (4.0 + abs(x))
    square, even, odd = t * t, 0.0, 0.0
    for k in range(7, -1, -1):  # two short chains, which overlap
        even, odd = even * square + _MILLS[2 * k], odd * square + _MILLS[2 * k + 1]
    tail = height * (even + t * odd)
    return tail if x < 0.0 else 1.0 - tail


@leaf
def add_quadrant_change(a: Floats, b: Floats, weight: Floats, old: float, new: float, total: Floats) -> None:
    """Add weight × the change in P(X < a, Y < b) as the correlation moves from `old` to `new`.

    The change is the integral of the density over the correlation (Plackett), which is smooth in its arcsine. Panels
    shrink towards ±1, for an error near 1e-10. A Newton step is short, so it costs two exponentials for each person.
    """
    start, end = math.asin(old), math.asin(new)
    while start != end:
        reach = 0.35 * (0.5 * math.pi - abs(start))
        stop = min(max(end, start - reach), start + reach)
        short = abs(stop - start) < 0.03 * reach
        for node in range(0 if short else 2, 2 if short else 7):
            rho = math.sin(start + (stop - start) * _NODES[node])
            scale, share = -0.5 / (1.0 - rho * rho), (stop - start) * _WEIGHTS[node] / (2.0 * math.pi)
            for i in range(len(total)):
                total[i] += share * weight[i] * exp(scale * (a[i] * a[i] + b[i] * b[i] - 2.0 * rho * a[i] * b[i]))
        start = stop
