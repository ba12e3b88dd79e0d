"""Tail probabilities and quantiles for kernels, which cannot call SciPy and stay cached."""

import math

from haplopower.numerics.jit import leaf

SMALLEST_P = 1e-305  # so that none is 0
_MOST_TERMS, _LAST_TERM = 10_000, 1e-14
# Hastings's, as 26.2.23 of Abramowitz and Stegun.
_ABOVE, _BELOW = (2.515517, 0.802853, 0.010328), (1.432788, 0.189269, 0.001308)


@leaf
def gamma_tail(statistic: float, df: float) -> float:
    """P(χ² > statistic) for any positive df: by a series below the mean, and by Legendre's fraction above it."""
    if math.isnan(statistic):
        return math.nan
    if statistic <= 0.0:
        return 1.0
    shape, x = 0.5 * df, 0.5 * statistic
    if df == 1.0 or df == 2.0:
        return max(math.erfc(math.sqrt(x)) if df == 1.0 else math.exp(-x), SMALLEST_P)
    front = math.exp(shape * math.log(x) - x - math.lgamma(shape))
    if x < shape + 1.0:
        term = total = 1.0 / shape
        for k in range(1, _MOST_TERMS):
            term *= x / (shape + k)
            total += term
            if term < _LAST_TERM * total:
                break
        return 1.0 - front * total
    base = x + 1.0 - shape
    above, below = math.inf, 1.0 / base
    fraction = below
    for k in range(1, _MOST_TERMS):
        part, base = k * (shape - k), base + 2.0
        above, below = base + part / above, 1.0 / (base + part * below)
        fraction *= above * below
        if abs(above * below - 1.0) < _LAST_TERM:
            break
    return max(front * fraction, SMALLEST_P)


@leaf
def rough_deviate(log_tail: float) -> float:
    """The normal deviate, to within 0.0005, beyond which lies a tail of at most a half."""
    t = math.sqrt(-2.0 * log_tail)
    return t - (_ABOVE[0] + t * (_ABOVE[1] + t * _ABOVE[2])) / (1.0 + t * (_BELOW[0] + t * (_BELOW[1] + t * _BELOW[2])))
