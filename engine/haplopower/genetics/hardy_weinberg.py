"""The exact test of Hardy-Weinberg proportions."""

import numpy as np


def exact_p(two: int, one: int, none: int) -> float:
    """From the people with two, one and no copies: the chance of a table no likelier, given the allele count."""
    rare, n = 2 * min(two, none) + one, two + one + none
    heterozygotes = np.arange(rare % 2, rare + 1, 2)
    rare_homozygotes = (rare - heterozygotes) // 2
    common_homozygotes = n - heterozygotes - rare_homozygotes
    # Each table's probability over that of the one before, with two fewer heterozygotes.
    ratios = 4.0 * rare_homozygotes[:-1] * common_homozygotes[:-1] / (heterozygotes[1:] * (heterozygotes[1:] - 1.0))
    log_weights = np.r_[0.0, np.cumsum(np.log(ratios))]
    weights = np.exp(log_weights - log_weights.max())
    return min(1.0, float(weights[log_weights <= log_weights[one // 2] + 1e-9].sum() / weights.sum()))
