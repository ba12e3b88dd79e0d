"""Whether a test holds its level, allowing for Monte Carlo error and for the number of rates looked at."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from haplopower.reporting.results import Entry, Results
from haplopower.study.rows import Row

INFLATED, CONSERVATIVE = "inflated", "conservative"
_CHANCE = 0.025  # of a false flag, on each side, in each of two families: the main tests, and the others


def _log_choose(n: Any, k: Any) -> Any:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


@cache
def chance_of_at_least(rejections: int, replicates: int, alpha: float, shared_null: int = 0) -> float:
    """For a test of exact level.

    A shared null makes the critical value its draw of a fixed rank. So many replicates then pass it just when fewer
    than `rank` of the largest `rejections + rank - 1` of all the statistics are the null's.
    """
    if not 0 < rejections <= replicates:
        return float(rejections <= 0)
    if not shared_null:
        return float(special.betainc(rejections, replicates - rejections + 1, alpha))
    rank = max(1, int(alpha * (shared_null + 1) + 1e-9))
    top = rejections + rank - 1
    own = np.arange(max(0, top - replicates), rank)
    ways = _log_choose(shared_null, own) + _log_choose(replicates, top - own)
    return float(np.exp(ways - _log_choose(shared_null + replicates, top)).sum())


@cache
def band(replicates: int, alpha: float, shared_null: int = 0) -> tuple[float, float]:
    """The range that holds at least 95% of the rates of a test of exact level."""

    def quantile(share: float) -> float:
        def reached(count: int) -> bool:
            return 1 - chance_of_at_least(count + 1, replicates, alpha, shared_null) >= share

        return bisect_left(range(replicates), True, key=reached) / replicates

    return quantile(0.025), quantile(0.975)


def judge(rate: float, failed: int, law: tuple[int, float, int], looked_at: int) -> str:
    """`law` has the arguments of `band`. Failed fits never reject, so they do not make a test conservative."""
    replicates, alpha, shared = law
    rejections, limit = round(rate * replicates), _CHANCE / looked_at
    if chance_of_at_least(rejections, replicates, alpha, shared) < limit:
        return INFLATED
    few = 1 - chance_of_at_least(rejections + 1, replicates - failed, alpha, shared)
    return CONSERVATIVE if few < limit else ""


@dataclass(frozen=True)
class NullRate:
    """A type I error, as one scenario reports it. Scenarios that share a twin report the same one."""

    entry: Entry
    row: Row

    @property
    def value(self) -> float:
        return self.row.value or 0.0

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.entry.source(self.row), self.entry.method, self.row.target, self.row.alpha

    @property
    def is_main(self) -> bool:
        return self.row.target == self.entry.main_test

    @property
    def law(self) -> tuple[int, float, int]:
        """The arguments of `band`."""
        return self.row.replicates, self.row.alpha or 0.0, self.entry.outputs.tests[self.row.target].shared_null


class Levels:
    """All of a study's type I errors, each judged once."""

    def __init__(self, results: Results) -> None:
        distinct: dict[tuple[Any, ...], NullRate] = {}
        for entry in results.entries:
            for rate in (NullRate(entry, row) for row in entry.rows.values() if row.measure == "type1_error"):
                distinct.setdefault(rate.identity, rate)
        self.rates = list(distinct.values())
        counts = Counter(rate.is_main for rate in self.rates)
        self._verdicts = {
            identity: judge(rate.value, rate.row.failed, rate.law, counts[rate.is_main])
            for identity, rate in distinct.items()
        }

    def verdict(self, entry: Entry, row: Row | None) -> str:
        return self._verdicts[NullRate(entry, row).identity] if row else ""

    def flagged(self, verdict: str) -> list[NullRate]:
        return [rate for rate in self.rates if self._verdicts[rate.identity] == verdict]
