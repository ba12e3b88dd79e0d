"""The upper tail of a weighted sum of χ² variables, with a small relative error however far out it lies.

The moment generating function is inverted along a hyperbola through the integrand's saddlepoint. There the integrand
hardly oscillates and dies away quickly, so the trapezoid rule converges geometrically.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.rows import total
from haplopower.numerics.tails import SMALLEST_P

FINE, COARSE = 0.08, 0.3  # steps of the rule, for relative errors of about 1e-12 and 1e-3
_BEND = math.tan(math.pi / 8)  # midway between the vertical and 45°, beyond which a normal's integrand would grow
_REACH = 6.4  # of the hyperbola's parameter
_MOST_NODES = int(_REACH / FINE) + 1
_NEGLIGIBLE = 1e-14
_MOST_GROWTH = 4.0  # of a quantile, in one step
_MOST_STEPS, _NEAR_SADDLE, _NEAR_QUANTILE = 100, 0.05, 1e-2
_X, _Y, _REAL, _IMAGINARY, _TURNS, _EXTRA_REAL, _EXTRA_IMAGINARY = range(7)  # rows of `Form.nodes`


class Form(NamedTuple):
    """Σ (√weight Z + √offset)² over standard normals Z, plus `scale` × χ² on `df`, plus `shift`."""

    weights: Floats  # not negative
    offsets: Floats
    scale: float
    df: float
    shift: float
    nodes: Floats  # scratch


@routine
def central_form(weights: Floats, scale: float, df: float, shift: float) -> Form:
    return Form(weights, np.zeros(len(weights)), scale, df, shift, np.empty((_EXTRA_IMAGINARY + 1, _MOST_NODES)))


@leaf
def power_sum(form: Form, power: int) -> float:
    """Of the weights. The first is a central form's mean, less its shift, and the second is half its variance."""
    result = form.df * form.scale**power
    for weight in form.weights:
        result += weight**power
    return result


@leaf
def _slopes(form: Form, s: float) -> tuple[float, float]:
    """The first two derivatives of the cumulant generating function."""
    tilted = form.scale / (1.0 - 2.0 * form.scale * s)
    first, second = form.df * tilted, 2.0 * form.df * tilted * tilted
    for k in range(len(form.weights)):
        inverse = 1.0 / (1.0 - 2.0 * form.weights[k] * s)
        weight, offset = form.weights[k] * inverse, form.offsets[k] * inverse * inverse
        first, second = first + weight + offset, second + 2.0 * weight * (weight + 2.0 * offset)
    return first, second


@leaf
def _saddle(form: Form, q: float, largest: float, is_upper: bool) -> tuple[float, float]:
    """Its place and width. Each equation is convex and starts on its high side, so Newton's steps cannot overshoot."""
    s = (1.0 - 1.0 / (3.0 + q / largest)) / (2.0 * largest) if is_upper else -1.0 / q
    width = 0.0
    for _ in range(_MOST_STEPS):
        first, second = _slopes(form, s)
        width = 1.0 / math.sqrt(second + 1.0 / (s * s))
        if is_upper:
            step = (s * (first - q) - 1.0) / (first - q + s * second)
        else:
            step = (first - q - 1.0 / s) * width * width
        if not step > _NEAR_SADDLE * width:
            break
        s -= step
    return s, width


@leaf
def _multiply_out(form: Form, centre: float, count: int) -> float:
    """At each node, the product of the terms' 1 - 2 weight s over that at the centre, and what the offsets add.

    Each factor turns the product clockwise by less than π, so its turns can be counted, and one logarithm serves for
    all. Return the cumulant generating function at the centre.
    """
    x, y, real, imaginary = form.nodes[_X], form.nodes[_Y], form.nodes[_REAL], form.nodes[_IMAGINARY]
    turns, extra_real, extra_imaginary = form.nodes[_TURNS], form.nodes[_EXTRA_REAL], form.nodes[_EXTRA_IMAGINARY]
    for j in range(count):
        real[j], imaginary[j], turns[j], extra_real[j], extra_imaginary[j] = 1.0, 0.0, 0.0, 0.0, 0.0
    generating = 0.0
    for k in range(len(form.weights)):
        base = 1.0 - 2.0 * form.weights[k] * centre
        rate, offset = 2.0 * form.weights[k] / base, form.offsets[k] / (base * base)
        generating += offset * base * centre - 0.5 * math.log(base)
        for j in range(count):
            a, b = 1.0 - rate * x[j], -rate * y[j]
            after = real[j] * b + imaginary[j] * a
            turns[j] += (imaginary[j] <= 0.0) & (after > 0.0)
            real[j], imaginary[j] = real[j] * a - imaginary[j] * b, after
        if offset:
            for j in range(count):
                a, b = 1.0 - rate * x[j], -rate * y[j]
                size = offset / (a * a + b * b)
                extra_real[j] += size * (x[j] * a + y[j] * b)
                extra_imaginary[j] += size * (y[j] * a - x[j] * b)
    return generating


@leaf
def tail(form: Form, value: float, step: float) -> tuple[float, float]:
    """P(form > value), at least SMALLEST_P; and the density there."""
    q, largest, nodes = value - form.shift, form.scale, form.nodes
    for weight in form.weights:
        largest = max(largest, weight)
    if not q > _NEGLIGIBLE * _NEGLIGIBLE * largest:
        return 1.0, 0.0
    is_upper = q > power_sum(form, 1) + total(form.offsets)
    centre, width = _saddle(form, q, largest, is_upper)
    count, growth, power = int(_REACH / step), math.exp(step), 1.0
    for j in range(count):
        power *= growth
        nodes[_X, j], nodes[_Y, j] = (
            width * _BEND * (0.5 * (power + 1.0 / power) - 1.0),
            width * 0.5 * (power - 1.0 / power),
        )
    base = 1.0 - 2.0 * form.scale * centre
    height = math.exp(_multiply_out(form, centre, count) - 0.5 * form.df * math.log(base) - centre * q)
    if height == 0.0:
        return SMALLEST_P if is_upper else 1.0, 0.0
    area, density = 0.5 * width / centre, 0.5 * width
    for j in range(count):
        moved, product = complex(nodes[_X, j], nodes[_Y, j]), complex(nodes[_REAL, j], nodes[_IMAGINARY, j])
        exponent = complex(nodes[_EXTRA_REAL, j], nodes[_EXTRA_IMAGINARY, j] + math.pi * nodes[_TURNS, j]) - q * moved
        if form.df:
            exponent -= 0.5 * form.df * cmath.log(1.0 - 2.0 * form.scale * moved / base)
        term = cmath.exp(exponent) / cmath.sqrt(product) * complex(_BEND * moved.imag, width + moved.real / _BEND)
        if not abs(term.real) + abs(term.imag) > _NEGLIGIBLE * width:
            break
        area, density = area + (term / (centre + moved)).imag, density + term.imag
    factor = height * step / math.pi
    chance = factor * area if is_upper else 1.0 + factor * area
    return min(max(chance, SMALLEST_P), 1.0), factor * density


@leaf
def quantile(form: Form, p: float, start: float) -> float:
    """The value whose tail is p, to about a part in a thousand of p, by Newton's steps on the tail's logarithm."""
    low, high, value = form.shift, math.inf, start
    for _ in range(_MOST_STEPS):
        chance, density = tail(form, value, COARSE)
        excess = math.log(chance / p)
        if excess > 0.0:
            low = value
        else:
            high = value
        following = value + excess * chance / density
        if abs(excess) < _NEAR_QUANTILE * (1.0 - p):
            return following if math.isfinite(following) else value
        limit = min(high, _MOST_GROWTH * (value - form.shift + power_sum(form, 1)) + form.shift)
        value = following if low < following < limit else 0.5 * (low + limit)
    return value
