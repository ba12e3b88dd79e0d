"""Figures of single replicates: QQ plots of null p-values, and zipper plots of intervals.

Each reads the first replicates of a few scenarios, so its cost does not grow with the study.
"""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import special

from haplopower.numerics.arrays import Floats
from haplopower.pages.drawing import COLOURS, colour, panel_grid, wrapped
from haplopower.pages.page import Picture, in_words
from haplopower.reporting.design import setting
from haplopower.reporting.levels import Levels, NullRate
from haplopower.reporting.naming import name_of
from haplopower.reporting.rates import rate as rate_words
from haplopower.reporting.results import Entry, Results
from haplopower.study.chunks import Block, ChunkReader
from haplopower.study.flags import INFLATED
from haplopower.study.rows import Row
from haplopower.study.store import Store

_MOST_P_VALUES, _MOST_SEARCHED, _MOST_INTERVALS = 100_000, 20_000, 500
_FEWEST, _MOST_ZIPPERS = 20, 4


def first_replicates(
    store: Store, source: str, method_key: str, wanted: dict[Block, tuple[str, ...]], count: int
) -> dict[Block, dict[str, Floats]]:
    """These fields of the first `count` stored replicates, which must exist. NaN is no result."""
    arrays = {block: {field: np.full(count, np.nan) for field in fields} for block, fields in wanted.items()}
    offset = 0
    for chunk, path in store.chunks(source, method_key):
        if taken := min(chunk.stop - chunk.first, count - offset):
            ChunkReader(path, taken).read_into(arrays, offset)
            offset += taken
    return arrays


def _nulls(levels: Levels) -> list[list[NullRate]]:
    """The study's test, in the first and the last null design, and in the most inflated."""

    def is_drawn(rate: NullRate) -> bool:
        has_enough = rate.row.replicates >= _FEWEST and rate.row.failed_share < 1
        return has_enough and rate.row.target == rate.entry.test_for(rate.entry.focus.names[0])

    by_source: dict[str, dict[str, NullRate]] = {}
    for rate in filter(is_drawn, levels.rates):
        by_source.setdefault(rate.entry.source(rate.row), {}).setdefault(rate.entry.method, rate)
    worst = sorted(filter(is_drawn, levels.flagged(INFLATED)), key=lambda rate: rate.row.times_alpha)[-1:]
    sources = [*list(by_source)[:1], *(rate.entry.source(rate.row) for rate in worst), *list(by_source)[-1:]]
    return [list(by_source[source].values()) for source in dict.fromkeys(sources)]


def _qq(axes: Axes, rates: list[NullRate], store: Store, labels: list[str], handles: dict[str, Any]) -> None:
    count = min(_MOST_P_VALUES, *(rate.row.replicates for rate in rates))
    ranks = np.unique(np.geomspace(1, count, 150).round().astype(int))  # all the smallest, and a sample of the rest
    expected = -np.log10(ranks / (count + 1))
    lower, upper = (-np.log10(special.betaincinv(ranks, count + 1 - ranks, share)) for share in (0.975, 0.025))
    axes.fill_between(expected, lower, upper, color="0.9", linewidth=0)
    axes.plot(expected, expected, color="0.45", linewidth=0.8)
    for rate in rates:
        entry, block = rate.entry, (rate.row.target, None)
        p = first_replicates(store, entry.source(rate.row), entry.method_key, {block: ("p",)}, count)[block]["p"]
        observed = -np.log10(np.maximum(np.sort(np.nan_to_num(p, nan=1.0))[ranks - 1], 1e-20))
        (handles[entry.method],) = axes.plot(
            expected, observed, ".", markersize=3, color=colour(labels.index(entry.method))
        )
    entry = rates[0].entry
    name = f"{'Twin of scenario' if rates[0].row.null_from == 'twin' else 'Scenario'} {entry.number}"
    axes.set_title(f"{name}\n{wrapped(setting(entry.scenario.values), 32, 2)}".strip())
    axes.set_xlabel(f"Expected −log10 p, of {count:,}")


def draw_qq(results: Results, levels: Levels, store: Store, path: Path) -> list[Picture]:
    if not (nulls := _nulls(levels)):
        return []
    tests = in_words(name_of(rate.row.target) for rates in nulls for rate in rates)
    handles: dict[str, Any] = {}
    with panel_grid(path, 1, len(nulls), handles, 2.3) as (line,):
        for axes, rates in zip(line, nulls, strict=True):
            _qq(axes, rates, store, list(results.by_method), handles)
        line[0].set_ylabel(wrapped(f"Observed −log10 p, {tests}", 30))
    caption = (
        f"P-values of the {tests} under the null, in the first and last null designs, and in the one that is furthest "
        "above its level, if any is. Points above the line are too small. Each point of an exact test is in the grey "
        "band 95% of the time. A failed fit is drawn as p = 1, and nothing is drawn above 20."
    )
    shared = any(rate.law[2] for rates in nulls for rate in rates)
    return [Picture(path, caption + " A resampled null has a floor, and error that the band leaves out." * shared)]


def _lowest_coverage(entries: list[Entry]) -> tuple[Entry, Row] | None:
    """Of the method's leading parameter."""
    for name in dict.fromkeys(name for entry in entries for name in entry.leading_parameters):
        rows = [(entry, row) for entry in entries if (row := entry.get(name, "coverage")) and row.used >= _FEWEST]
        if rows:
            return min(rows, key=lambda pair: pair[1].value or 0.0)
    return None


def ranked_intervals(store: Store, entry: Entry, coverage: Row) -> Floats:
    """[fit, (lower, upper)] for the first fits that count towards the coverage, those that miss by most last."""
    block, picks = (coverage.target, None), [(row.target, row.measure) for row in entry.recoveries(coverage.target)]
    wanted: dict[Block, tuple[str, ...]] = {block: ("estimate", "lower", "upper")}
    wanted |= dict.fromkeys(picks, ("value",))
    count = min(coverage.replicates, _MOST_SEARCHED)
    read = first_replicates(store, entry.scenario.key, entry.method_key, wanted, count)
    fits = np.array(list(read[block].values()))
    counts = np.all([*~np.isnan(fits), *(read[pick]["value"] == 1 for pick in picks)], axis=0)
    (estimate, lower, upper), truth = fits[:, counts][:, :_MOST_INTERVALS], coverage.truth or 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = np.abs((estimate - truth) / np.where(estimate > truth, estimate - lower, upper - estimate))
    return np.c_[lower, upper][np.lexsort([np.nan_to_num(reach), (truth < lower) | (upper < truth)])]


def _zipper(axes: Axes, store: Store, entry: Entry, coverage: Row, handles: dict[str, Any]) -> None:
    bounds, truth = ranked_intervals(store, entry, coverage), coverage.truth or 0.0
    heights, covers = (
        100 * (np.arange(len(bounds)) + 0.5) / max(1, len(bounds)),
        (bounds[:, 0] <= truth) & (truth <= bounds[:, 1]),
    )
    distances = np.abs(bounds[np.isfinite(bounds)] - truth)
    reach = 1.1 * float(np.quantile(distances, 0.98) if distances.size else 0.0) or 1.0
    ends = np.stack([np.clip(bounds, truth - reach, truth + reach), np.c_[heights, heights]], axis=2)
    for label, own, shade in (("covers", covers, COLOURS[5]), ("misses", ~covers, COLOURS[1])):
        axes.add_collection(LineCollection(list(ends[own]), colors=shade, linewidths=min(2, 160 / max(1, len(bounds)))))
        (handles[label],) = axes.plot([], [], color=shade)
    axes.axvline(truth, color="black", linewidth=0.8)
    axes.axhline(95, color="0.3", linewidth=0.8, linestyle=(0, (4, 3)))
    figures = "\n".join(f"{row.measure} {rate_words(row)}" for row in (coverage, *entry.recoveries(coverage.target)))
    title = f"{wrapped(entry.method, 30, 1)}\nscenario {entry.number}, {len(bounds)} fits\n{figures}"
    axes.set(xlim=(truth - reach, truth + reach), ylim=(0, 100), xlabel=wrapped(coverage.target, 30), title=title)


def draw_zippers(results: Results, store: Store, path: Path) -> list[Picture]:
    found = [pair for entries in results.by_method.values() if (pair := _lowest_coverage(entries))]
    if not (shown := found[:_MOST_ZIPPERS]):
        return []
    handles: dict[str, Any] = {}
    with panel_grid(path, 1, len(shown), handles, 2.3) as (line,):
        for axes, (entry, coverage) in zip(line, shown, strict=True):
            _zipper(axes, store, entry, coverage, handles)
        line[0].set_ylabel("Centile of distance from the truth")
    caption = (
        "Zipper plot: the 95% intervals of the first fits that count, in the scenario where each method's coverage is "
        "lowest. The vertical line is the truth; with coverage of 95%, the misses begin at the dashed line. The rates "
        "above each panel are of all replicates."
    )
    return [Picture(path, caption + f" Only the first {_MOST_ZIPPERS} methods are drawn." * (len(found) > len(shown)))]
