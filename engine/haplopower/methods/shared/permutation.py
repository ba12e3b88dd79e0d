"""P-values from permutations, or from any other draws of the null. The larger statistic is the more extreme."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats

_ENOUGH = 20  # permutations that do as well; after these, more would not change the verdict


class Permuted(NamedTuple):
    p: float
    matched: int  # how many did as well as the data
    statistics: Floats  # of each that counted


def monte_carlo_p(matched: Any, draws: int) -> Any:
    """The data count as one more draw, so that the test holds its level."""
    return (matched + 1) / (draws + 1)


def tail_share(ordered: Floats, statistics: Floats) -> Floats:
    """The p-value of each statistic, or NaN, against sorted draws of the null."""
    p = monte_carlo_p(len(ordered) - np.searchsorted(ordered, statistics), len(ordered))
    return np.where(np.isnan(statistics), np.nan, p)


def sequential_test(permute: Callable[[int, int], Floats], observed: float, most: int) -> Permuted:
    """Besag and Clifford's (1991), which stops as soon as enough permutations do as well.

    `permute(first, count)` gives the statistics of those permutations; NaN for one that does not count. Under the null,
    the chance that h matches take n permutations or more is h / n, so that is the p-value after a stop.
    """
    parts, done, matched = [np.empty(0)], 0, 0
    while done < most and matched < _ENOUGH:
        count = min(most - done, _ENOUGH - matched)  # so the stop can only come at their end
        statistics = permute(done, count)
        parts.append(statistics[~np.isnan(statistics)])
        matched += int(np.count_nonzero(statistics >= observed))
        done += count
    counted = np.concatenate(parts)
    p = matched / len(counted) if matched == _ENOUGH else monte_carlo_p(matched, len(counted))
    return Permuted(p, matched, counted)


def sequential_p_values(permute: Callable[[int, int], Floats], observed: Floats, most: int) -> Floats:
    """Those of `sequential_test` for several statistics, from one run of cheap permutations that all count.

    `permute(first, count)` gives [permutation, statistic]. It may be asked for more than are needed.
    """
    matches = np.empty((0, len(observed)), bool)
    while len(matches) < most and matches.sum(axis=0).min() < _ENOUGH:
        count = min(most - len(matches), max(len(matches), 2 * _ENOUGH))
        matches = np.vstack([matches, permute(len(matches), count) >= observed])
    matched = matches.cumsum(axis=0)
    needed = (matched < _ENOUGH).sum(axis=0) + 1
    return np.where(matched[-1] >= _ENOUGH, _ENOUGH / needed, monte_carlo_p(matched[-1], most))
