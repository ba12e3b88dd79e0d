"""Special functions for kernels."""

import math
from typing import Any

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.vectors import EXPONENT_BIAS, FRACTION_BITS

Z_95 = 1.959963984540054  # half-width of a 95% interval, in standard errors
_LOG_2, _LOG2_E = math.log(2), math.log2(math.e)
FARTHEST = 300.0  # so that the product of two exponentials is finite and not 0
_AT_ONCE = 256  # factors of a product
_NEAR_UNDERFLOW = 1e-290
# The polynomial that meets (exp(r) - 1) / r at nine Chebyshev points within ±ln(2) / 2.
_EXP_TERMS = (
    1.0, 0.49999999999798, 0.1666666666666, 0.04166666689094, 0.0083333333482011,
    0.0013888821685, 0.00019841216693, 2.4876159042e-05, 2.762156429e-06,
)  # fmt: skip


@inline
def split_exp(x: float) -> tuple[float, float]:
    """A power of two and a small r, whose `small_exp` it multiplies to exp(x). x is held to ±300."""
    x = x if x > -FARTHEST else -FARTHEST
    x = x if x < FARTHEST else FARTHEST
    power = np.floor(x * _LOG2_E + 0.5)
    # Adding 2^52 leaves the biased exponent in the low bits, from where a shift makes it a power of two.
    exponent = np.float64(power + float(2**FRACTION_BITS + EXPONENT_BIAS)).view(np.int64) << FRACTION_BITS
    return np.int64(exponent).view(np.float64), x - power * _LOG_2


@inline
def small_exp(r: Any) -> Any:
    """Of a number or a vector."""
    r2, c = r * r, _EXP_TERMS
    even = c[0] + r2 * (c[2] + r2 * (c[4] + r2 * (c[6] + r2 * c[8])))  # two short chains overlap
    odd = c[1] + r2 * (c[3] + r2 * (c[5] + r2 * c[7]))
    return 1.0 + r * (even + r * odd)


@inline
def exp(x: float) -> float:
    """exp(x) to 1e-13, with x held to ±300. Unlike libm's, this vectorises."""
    scale, r = split_exp(x)
    return scale * small_exp(r)


@leaf
def sum_of_logs(probabilities: Floats) -> float:
    """Σ log(p), with one logarithm for each product of many terms that does not underflow."""
    total = 0.0
    for start in range(0, len(probabilities), _AT_ONCE):
        block = probabilities[start : start + _AT_ONCE]
        product = 1.0
        for i in range(len(block)):
            product *= block[i]
        if product > _NEAR_UNDERFLOW:
            total += math.log(product)
        else:
            for i in range(len(block)):
                total += math.log(block[i])
    return total


@leaf
def chi_square_tail(statistic: float, df: int) -> float:
    """P(χ² > statistic), by the finite series that holds for whole degrees of freedom."""
    if statistic <= 0.0:
        return 1.0
    half = 0.5 * statistic
    if df == 2:
        return math.exp(-half)
    tail = math.erfc(math.sqrt(half)) if df % 2 else 0.0
    shape = 0.5 * (df % 2)
    for _ in range(df // 2):
        tail += math.exp(shape * math.log(half) - half - math.lgamma(shape + 1.0))
        shape += 1.0
    return min(tail, 1.0)


@leaf
def novelty(statistic: float, correlation: float) -> float:
    """Given that one normal's square exceeds `statistic`, about the chance that a correlated normal's does not.

    This is Owen's T over the normal tail, to first order. It turns Šidák's bound into Hunter and Worsley's.
    """
    r = min(1.0, abs(correlation))
    return math.erf(math.sqrt((0.5 * statistic + 1.0) * (1.0 - r) / (1.0 + r)))
