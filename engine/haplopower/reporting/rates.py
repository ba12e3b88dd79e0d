"""Rates in words. One that was seen never, or always, is known only as a bound, and is given as that."""

import math
from collections.abc import Sequence

from haplopower.study.rows import Row

USUAL_POWER = 0.8


def _decimals(value: float) -> int:
    """Of a percentage: one, as the tables round it, or two digits if it is small."""
    return 1 - math.floor(math.log10(100 * value)) if 0 < value < 0.01 else 1


def percent(value: float) -> str:
    """Nothing is rounded up to 80% or 100%."""
    for mark in (USUAL_POWER, 1.0):
        value = min(value, mark - 0.001) if value < mark else value
    decimals = _decimals(value)
    return f"{100 * round(value, decimals + 2):.{decimals}f}%"


def _under(bound: float) -> str:
    scale = 10 ** (_decimals(bound) + 2)
    return f"under {percent(math.ceil(bound * scale) / scale)}"


def _over(bound: float) -> str:
    return f"over {percent(math.floor(bound * 1000) / 1000)}"


def is_bound(row: Row) -> bool:
    return row.value in (0, 1) and row.lower != row.upper


def multiple(row: Row) -> str:
    """Of alpha."""
    return f"{row.times_alpha:,.0f}" if row.times_alpha >= 9.95 else f"{row.times_alpha:#.2g}"


def rate(row: Row) -> str:
    if row.is_weighted:
        return f"{row.value:.1e}"
    if not is_bound(row):
        return percent(row.value or 0.0)
    return _over(row.lower or 0.0) if row.value else _under(row.upper or 0.0)


def with_interval(row: Row) -> str:
    lower, upper = row.lower or 0.0, row.upper or 0.0
    if is_bound(row):
        return f"{rate(row)} (a 95% Monte Carlo bound)"
    # The error of a shared null distribution can carry an end past 0 or 1.
    if lower == 0 and upper == 1:
        return f"{rate(row)} (on too few data sets for an interval)"
    if lower == 0 or upper == 1:
        return f"{rate(row)} (95% Monte Carlo bound: {_over(lower) if lower else _under(upper)})"
    return f"{rate(row)} (95% Monte Carlo interval {percent(lower)} to {percent(upper)})"


def ends(rows: Sequence[Row]) -> tuple[Row, Row]:
    """The lowest and the highest. Of equal rates, that on the fewest replicates, whose bound holds for all."""
    low = min(rows, key=lambda row: (row.value, row.used))
    high = min(rows, key=lambda row: (-(row.value or 0.0), row.used))
    return low, high


def span(rows: Sequence[Row]) -> str:
    low, high = ends(rows)
    if rate(low) == rate(high):
        return rate(low)
    if is_bound(low):
        return f"between {rate(low)} and {rate(high)}"
    return f"{rate(low)} to {rate(high)}"


def widest_error(rows: Sequence[Row]) -> str:
    """The furthest that a 95% interval reaches from its rate, in percentage points and rounded up."""
    reach = max(abs((end or 0.0) - (row.value or 0.0)) for row in rows for end in (row.lower, row.upper))
    return f"{math.ceil(1000 * reach) / 10:.1f}"


def share(fraction: float) -> str:
    """Of fits that were counted, to go before "of". It is rounded neither to none nor to all."""
    if fraction == 1:
        return "all"
    if fraction > 0.99:
        return "over 99%"
    return "under 1%" if fraction < 0.01 else f"{fraction:.0%}"
