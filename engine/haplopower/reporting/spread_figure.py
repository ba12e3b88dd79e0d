"""The figure of power over the causal variants."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from haplopower.pages.drawing import Panel, colour, guides, marker, panel_grid, wrapped
from haplopower.pages.page import BARS_NOTE, Picture, capitalised, joined
from haplopower.reporting.naming import heading
from haplopower.reporting.rates import USUAL_POWER
from haplopower.reporting.results import Results
from haplopower.reporting.spread import measure_words
from haplopower.study.spread import Spread

_MOST_PANELS, _MOST_COLUMNS = 12, 3
_LOGARITHMIC_FROM = 20  # the ratio of the largest x to the smallest
_FEWEST_FOR_A_DOT = 10  # replicates for each variant, on average


def _has_dots(spread: Spread) -> bool:
    return bool(spread.variants) and spread.power.replicates >= _FEWEST_FOR_A_DOT * len(spread.variants)


def _draw(axes: Axes, found: list[Spread], methods: list[str], handles: dict[str, Any]) -> None:
    guides(axes, Panel(reference=USUAL_POWER, is_rate=True))
    for own in found:
        number = methods.index(own.method)
        if _has_dots(own):
            x, y = np.array([(part.mean, part.power.value) for part in own.variants], float).T
            axes.scatter(x, y, s=7, color=colour(number), alpha=0.35, linewidths=0)
        figures = [(part.mean, part.power.value, part.power.lower, part.power.upper) for part in own.quarters]
        x, y, lower, upper = np.array(figures, float).T
        style: Any = {"marker": marker(number), "markersize": 3.5, "linewidth": 1.1, "elinewidth": 0.8}
        handles[own.method] = axes.errorbar(x, y, np.abs([y - lower, upper - y]), color=colour(number), **style)
    lowest, highest = found[0].quarters[0].mean, found[0].quarters[-1].mean
    if lowest > 0 and highest >= _LOGARITHMIC_FROM * lowest:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.set_xlabel(wrapped(capitalised(measure_words(found[0])), 34))


def draw_spread(results: Results, path: Path) -> list[Picture]:
    """A panel for each scenario and level."""
    panels: dict[tuple[int, float | None], list[Spread]] = {}
    for own in results.summary.spreads:
        if own.power.failed_share < 1:
            panels.setdefault((own.scenario, own.power.alpha), []).append(own)
    if not panels:
        return []
    shown, handles = list(panels.items())[:_MOST_PANELS], dict[str, Any]()
    methods = [method.full_label for method in results.record.methods]
    rows = math.ceil(len(shown) / _MOST_COLUMNS)
    with panel_grid(path, rows, math.ceil(len(shown) / rows), handles, 2.2 if rows == 1 else 1.7) as grid:
        for axes, ((scenario, alpha), found) in zip(grid.flat, shown, strict=False):
            _draw(axes, found, methods, handles)
            level = {"alpha": alpha} if len(results.record.alpha) > 1 else {}
            axes.set_title(wrapped(heading(results.named[scenario] | level), 30))
        for axes in grid.flat[len(shown) :]:
            axes.set_visible(False)
        for axes in grid[:, 0]:
            axes.set_ylabel("Power")
    has_dots = any(_has_dots(own) for _, found in shown for own in found)
    caption = joined(
        "Power in each quarter of the replicates, at that quarter's mean.",
        BARS_NOTE,
        "A faint dot is one variant. It rests on few replicates, so the dots scatter more than the true powers do."
        if has_dots
        else "",
        f"The dashed line is {USUAL_POWER:.0%}.",
        "The table has the rest." if len(panels) > len(shown) else "",
    )
    return [Picture(path, caption)]
