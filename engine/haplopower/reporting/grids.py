"""Figures for large grids: heat maps, nested loops (every scenario in turn), and margins (every key in turn)."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LogNorm, Normalize

from haplopower.pages.drawing import BAND, Panel, colour, draw_panels, figure, guides, legend, wrapped
from haplopower.pages.page import as_label, as_text
from haplopower.reporting.arrangement import Arrangement, Axis
from haplopower.reporting.rates import multiple
from haplopower.study.rows import Row

_MOST_COLUMNS = 4  # side by side
_MOST_TICKS, _MOST_WRITTEN, _MOST_LOOPS = 6, 7, 8
_AXIS_WIDTH = 22  # characters that fit under a map
_MOST_LEVELS_LISTED, _MOST_THICK_STEPS = 8, 150
_LUMINANCE = (0.3, 0.59, 0.11)  # of red, green and blue
_LEAST_RATIO = 10.0  # that gets full colour


def _ticks(axis: Axis) -> tuple[range, list[str]]:
    places = range(0, len(axis.levels), math.ceil(len(axis.levels) / _MOST_TICKS))
    return places, [wrapped(as_text(axis.levels[place]), 16) for place in places]


def _scale(panel: Panel) -> dict[str, Any]:
    """Rates run from 0 to 1. A figure with a target is white there, and never stretches mere noise to full colour."""
    if panel.is_rate or panel.reference is None:
        return {"cmap": "viridis", "norm": Normalize(0, 1)}
    rows = [row for points in panel.series.values() for _, row in points]
    if panel.is_multiple:
        furthest = max([_LEAST_RATIO, *(max(row.value, 1 / row.value) for row in rows if row.value)])
        return {"cmap": "RdBu_r", "norm": LogNorm(1 / furthest, furthest)}
    noise = float(np.median([(row.upper or 0.0) - (row.lower or 0.0) for row in rows]))
    reach = max(noise, *(abs((row.value or 0.0) - panel.reference) for row in rows)) or panel.reference or 1.0
    return {"cmap": "RdBu_r", "norm": CenteredNorm(panel.reference, reach)}


def _written(row: Row, panel: Panel) -> str:
    """A rate is not rounded up to its target or to 1, nor down to 0. One that was seen never or always is a bound."""
    if panel.is_multiple:
        return multiple(row)
    value = row.value or 0.0
    digits = max(3, 1 - math.floor(math.log10(panel.reference))) if panel.bands and panel.reference else 2
    scale, is_share = 10**digits, panel.is_rate or bool(panel.bands) or row.measure == "coverage"
    if is_share and value * scale < 0.5:
        text = f"<{max(1, math.ceil((row.upper or 0.0) * scale)) / scale:.{digits}f}"
    elif is_share and value == 1:
        text = f">{math.floor((row.lower or 0.0) * scale) / scale:.{digits}f}"
    else:
        if panel.is_rate and panel.reference and value < panel.reference:
            value = min(value, panel.reference - 1 / scale)
        if is_share:
            value = min(value, 1 - 1 / scale)
        text = f"{value:z.{digits}f}"
    return re.sub(r"\b0\.", ".", text)


def _map(axes: Axes, panel: Panel, label: str, arrangement: Arrangement, scale: dict[str, Any]) -> Any:
    x, y = arrangement.axes
    cells, outside = np.full((len(y.levels), len(x.levels)), np.nan), []
    rows = {(y.position[number], x.position[number]): row for number, row in panel.series[label]}
    for k, (number, row) in enumerate(panel.series[label]):
        cells[y.position[number], x.position[number]] = value = row.value or 0.0
        if panel.bands and not panel.bands[label][k][0] <= value <= panel.bands[label][k][1]:
            outside.append((x.position[number], y.position[number]))
    axes.set_facecolor("0.75")  # where there is no figure
    image = axes.imshow(cells, origin="lower", aspect="auto", interpolation="none", **scale)
    if max(cells.shape) <= _MOST_WRITTEN:
        style: Any = {"ha": "center", "va": "center", "size": 6.5 if max(cells.shape) > 4 else 8, "in_layout": False}
        for (i, j), row in rows.items():
            is_dark = np.dot(image.to_rgba(cells[i, j])[:3], _LUMINANCE) < 0.5
            text = _written(row, panel) + ("•" if (j, i) in outside else "")
            axes.text(j, i, text, color="white" if is_dark else "black", **style)
    elif outside:
        axes.plot(*np.transpose(outside), ".", color="black", markersize=min(4, 80 / max(cells.shape)))
    places, texts = _ticks(x)
    crowded = sum(map(len, texts)) > _AXIS_WIDTH
    axes.set_xticks(places, texts, rotation=40 if crowded else 0, ha="right" if crowded else "center")
    axes.set_yticks(*_ticks(y))
    axes.set(title=wrapped(label, 30), xlabel=wrapped(arrangement.title(x), 30))
    return image


def draw_heat_maps(path: Path, panels: Sequence[Panel], arrangement: Arrangement) -> None:
    """A row for each panel, with a map for each of its series. The points' x are scenario numbers."""
    rows = [(p, list(p.series)[k : k + _MOST_COLUMNS]) for p in panels for k in range(0, len(p.series), _MOST_COLUMNS)]
    columns = max(len(labels) for _, labels in rows)
    with figure(path, 1.7 + 2.5 * columns, 2.6 * len(rows)) as canvas:
        for (panel, labels), line in zip(rows, canvas.subplots(len(rows), columns, squeeze=False), strict=True):
            scale = _scale(panel)
            images = [_map(axes, panel, label, arrangement, scale) for axes, label in zip(line, labels, strict=False)]
            for axes in line[len(labels) :]:
                axes.set_visible(False)
            line[0].set_ylabel(wrapped(arrangement.title(arrangement.axes[1]), 30))
            bar = canvas.colorbar(images[0], ax=list(line), label=wrapped(panel.y_label, 30), pad=0.02)
            if panel.is_multiple:
                bar.ax.yaxis.set_major_formatter("{x:g}")
            elif panel.reference:  # a rate, whose scale may reach past 0 or 1 to be even about its target
                bar.ax.set_ylim(*np.clip(bar.ax.get_ylim(), 0, 1))


def _loops(axes: Axes, loops: list[Axis], numbers: list[int]) -> None:
    """Each key as a staircase, the outermost on top."""
    for height, axis in enumerate(loops):
        steps = np.array([axis.position[number] for number in numbers]) / (len(axis.levels) - 1)
        axes.stairs(height + 0.4 * steps, np.arange(len(numbers) + 1), baseline=None, color="0.35", linewidth=0.7)
        texts = list(map(as_text, axis.levels))
        listed = ", ".join(texts if len(texts) <= _MOST_LEVELS_LISTED else [*texts[:2], "…", texts[-1]])
        axes.text(0, height + 0.56, wrapped(f"{as_label(axis.key)}: {listed}", 120, 1), size=8, in_layout=False)
    axes.set(ylim=(-0.1, len(loops)), xlim=(0, len(numbers)))
    axes.set_axis_off()


def draw_nested_loop(path: Path, panels: Sequence[Panel], arrangement: Arrangement, methods: list[str]) -> None:
    """A strip for each panel, over the keys' values. The points' x are scenario numbers."""
    numbers, loops = arrangement.numbers, arrangement.axes[-_MOST_LOOPS:]
    place, edges = {number: k for k, number in enumerate(numbers)}, np.arange(len(numbers) + 1)
    labels = list(dict.fromkeys(label for panel in panels for label in panel.series))
    heights = [*[2.4 if len(panels) == 1 else 1.6] * len(panels), 0.42 * len(loops)]
    with figure(path, 8.4, sum(heights) + 0.4) as canvas:
        *strips, keys = canvas.subplots(len(heights), sharex=True, height_ratios=heights)
        handles: dict[str, Any] = dict.fromkeys(labels)
        for panel, axes in zip(panels, strips, strict=True):
            for label, points in panel.series.items():
                where, steps = [place[number] for number, _ in points], np.full((3, len(numbers)), np.nan)
                steps[0, where] = [row.value for _, row in points]
                if panel.bands:
                    steps[1:, where] = np.transpose(panel.bands[label])
                    axes.fill_between(edges, *np.c_[steps[1:], steps[1:, -1]], step="post", **BAND)
                width = 1.1 if len(numbers) < _MOST_THICK_STEPS else 0.6
                handles[label] = axes.stairs(
                    steps[0], edges, baseline=None, color=colour(methods.index(label)), linewidth=width, zorder=2
                )
            guides(axes, panel)
            axes.set_ylabel(wrapped(panel.y_label, 26))
            axes.set_xticks([])
        _loops(keys, loops, numbers)
        legend(canvas, handles)


def _margin(panel: Panel, axis: Axis, title: str) -> Panel:
    series: dict[str, list[tuple[Any, Row]]] = {}
    for label, points in panel.series.items():
        groups: dict[int, list[float]] = {}
        for number, row in points:
            groups.setdefault(axis.position[number], []).append(row.value or 0.0)
        series[label] = [
            (axis.levels[k], points[0][1]._replace(value=float(np.median(own)), lower=min(own), upper=max(own)))
            for k, own in sorted(groups.items())
        ]
    return replace(panel, x_label=title, series=series, bands={}, joined=True)


def draw_margins(path: Path, panels: Sequence[Panel], arrangement: Arrangement, methods: list[str]) -> None:
    """For each value of each key, the median and range over its scenarios. The points' x are scenario numbers."""
    rows = [[_margin(panel, axis, arrangement.title(axis)) for axis in arrangement.axes] for panel in panels]
    draw_panels(path, [row[k : k + _MOST_COLUMNS] for row in rows for k in range(0, len(row), _MOST_COLUMNS)], methods)
