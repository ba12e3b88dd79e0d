"""The figure that several methods have: estimates with their intervals."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from haplopower.methods.results import Estimate
from haplopower.pages.diagrams import shortened
from haplopower.pages.drawing import COLOURS, figure
from haplopower.pages.page import Picture

_WIDEST = 1e8  # of a ratio's interval, upper over lower


def draw_intervals(
    stem: Path, estimates: Mapping[str, Estimate], label: str, caption: str, ratios: bool
) -> list[Picture]:
    """A row for each estimate that exists; no figure if none does. A ratio that is all but unbounded has none."""
    rows = {}
    for name, own in estimates.items():
        if own.estimate is None or own.lower is None or own.upper is None:
            continue
        if not ratios or own.upper < _WIDEST * own.lower:
            rows[name] = own.estimate, own.lower, own.upper
    if not rows:
        return []
    value, lower, upper = np.array(list(rows.values())).T
    labels = [name if name == shortened(name) else f"{shortened(name)} ({k})" for k, name in enumerate(rows, 1)]
    path = stem.with_name(f"{stem.name}_effects.png")
    with figure(path, 5.5, 0.8 + 0.26 * len(rows)) as canvas:
        axes = canvas.subplots()
        axes.axvline(1.0 if ratios else 0.0, color="0.45", linewidth=0.8, linestyle=(0, (4, 3)))
        axes.errorbar(value, range(len(rows)), xerr=[value - lower, upper - value], fmt="o", ms=4, color=COLOURS[0])
        axes.set_yticks(range(len(rows)), labels)
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=shortened(label, 60))
        if ratios:
            axes.set_xscale("log")
            span = max(1.0, upper.max()) / max(1e-300, min(1.0, lower.min()))
            steps = LogLocator(subs=(1, 2, 5) if span < 500 else (1,))
            axes.xaxis.set_major_locator(MaxNLocator(6) if span < 5 else steps)
            axes.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:g}"))
            axes.xaxis.set_minor_locator(NullLocator())
    return [Picture(path, caption)]
