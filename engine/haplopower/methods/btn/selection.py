"""P-values that allow for having picked the best of several haplotypes.

Each is the null chance that any candidate's statistic reaches the one seen. docs/btn.md has the derivation and the
measured error rates.
"""

import math

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf
from haplopower.numerics.special import chi_square_tail


@leaf
def selection_p(statistic: float, df: int, frequencies: Floats, class_sizes: Floats, count: int) -> float:
    """For a test on `df` degrees of freedom; `class_sizes[candidate, copies]` are expected numbers of people."""
    plain, commonest = chi_square_tail(statistic, df), 0
    for c in range(count):
        if frequencies[c] > frequencies[commonest]:
            commonest = c
    log_none = 0.0
    for c in range(count):
        a, b, d = min(1.0, class_sizes[c, 0]), min(1.0, class_sizes[c, 1]), min(1.0, class_sizes[c, 2])
        all_three = a * b * d
        tail = all_three * plain
        if df == 2:
            tail += (a * b + a * d + b * d - 3.0 * all_three) * chi_square_tail(statistic, 1)
        if c != commonest:
            f, g = frequencies[c], frequencies[commonest]
            correlation = min(1.0, f * g / ((1.0 - f) * (1.0 - g))) ** 0.75
            tail *= math.erf(math.sqrt((0.5 * statistic + 1.0) * (1.0 - correlation) / (1.0 + correlation)))
        log_none += math.log1p(-min(tail, 1.0))
    return max(plain, -math.expm1(log_none))
