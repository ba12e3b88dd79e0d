"""The look of every figure: panels of lines with intervals, in print quality and colour-blind safe."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator, NullLocator

from haplopower.pages.fonts import families
from haplopower.pages.saving import save

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
_MARKERS = "os^DvP*X"
_SLANTED, _FOLDED = "slanted", "folded"  # mark the axes whose tick labels need more room
DASHED: Any = {"color": "0.45", "linewidth": 0.8, "linestyle": (0, (4, 3))}  # a line that figures are held against
BAND: Any = {"color": "0.9", "linewidth": 0}
_LINE, _FOLDED_TICKS = 0.15, 0.28  # heights in inches
_TICK_WIDTH, _LEGEND_WIDTH, _AXIS_WIDTH, _LONE_AXIS_WIDTH = 16, 48, 34, 52  # in characters
_MOST_TICKS, _MOST_LARGE_MARKERS = 9, 60
_SHOWING, _MOST_COINCIDING = 3, 2  # a marker grows by so many points for each series that would hide it exactly
_LOGARITHMIC_FROM = 20  # the ratio of the largest x to the smallest
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.autolayout": False,  # whatever the user's own settings, so that a layout stays as it was set
    "figure.constrained_layout.use": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # users' labels stay text
}


class Measured(Protocol):
    """A figure with its interval."""

    @property
    def value(self) -> float | None: ...
    @property
    def lower(self) -> float | None: ...
    @property
    def upper(self) -> float | None: ...


M = TypeVar("M", bound=Measured)


@dataclass
class Panel(Generic[M]):
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    # By label, points (x, figure). Numbers as x are joined by a line; text as x names a category.
    series: dict[str, list[tuple[Any, M]]] = field(default_factory=dict)
    reference: float | None = None
    band: tuple[float, float] | None = None
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)  # by label, a stretch of x to shade
    is_rate: bool = False  # the y axis runs from 0 to 1
    is_multiple: bool = False  # the figures are ratios, with a reference of 1
    joined: bool = True
    bands: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # in place of `band`: one for each point


@contextmanager
def figure(path: Path, width: float, height: float, layout: Any = "constrained") -> Iterator[Figure]:
    """A figure of this size in inches, which is saved as `path`, a PNG, and as a PDF beside it."""
    with matplotlib.rc_context(_STYLE | {"font.family": families()}):
        canvas = Figure((width, height), dpi=300, layout=layout)
        yield canvas
        save(canvas, path)


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """A long haplotype breaks after a tilde, and not within an allele."""
    spaced = text.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}").replace("~", "~ ")
    return textwrap.fill(spaced, width, max_lines=lines, placeholder="…").replace("~ ", "~")


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def guides(axes: Axes, panel: Panel) -> None:
    """The y axis, with what its figures are held against."""
    if panel.band:
        axes.axhspan(*panel.band, **BAND)
    if panel.reference is not None:
        axes.axhline(panel.reference, **DASHED)
    axes.yaxis.set_major_locator(MaxNLocator(6 if panel.is_rate else 5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.grid(axis="y", color="0.93", linewidth=0.6)
    axes.set_axisbelow(True)
    if panel.is_rate:
        axes.set_ylim(-0.02, 1.02)


def _x_axis(axes: Axes, panel: Panel, levels: list[Any]) -> dict[Any, float]:
    """Set the scale and ticks, and return the position of each level."""
    is_alone = axes.get_position().width > 0.5
    room = _LONE_AXIS_WIDTH if is_alone else _AXIS_WIDTH
    if any(isinstance(level, str) for level in levels):
        labels = [wrapped(level, _TICK_WIDTH) for level in levels]
        widths = [max(map(len, label.split("\n"))) + 2 for label in labels]
        crowded = len(labels) > 1 and len(labels) * max(map(sum, pairwise(widths))) / 2 > room
        axes.set_xticks(range(len(levels)), labels, rotation=40 if crowded else 0, ha="right" if crowded else "center")
        axes.set_xlim(-0.5, len(levels) - 0.5)
        if crowded or _lines(labels) > 1:
            axes.set_gid(_SLANTED if crowded else _FOLDED)
        return {level: position for position, level in enumerate(levels)}
    ticks = np.sort(levels)
    is_wide = len(ticks) > 2 and ticks[0] > 0 and ticks[-1] >= _LOGARITHMIC_FROM * ticks[0]
    logarithmic = is_wide and (panel.joined or panel.spans)
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    elif len(ticks) > _MOST_TICKS or panel.spans:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=ticks.dtype.kind == "i"))
        return {level: level for level in levels}
    spots = np.log(ticks) if logarithmic else ticks
    kept = [0]
    for i in range(1, len(ticks)):
        if spots[i] - spots[kept[-1]] > (len(f"{ticks[i]:g}") + 2) / room * (spots[-1] - spots[0]):
            kept.append(i)
    axes.set_xticks(ticks[kept], [f"{tick:g}" for tick in ticks[kept]])
    return {level: level for level in levels}


def _draw(axes: Axes, panel: Panel, styles: dict[str, int], handles: dict[str, Any]) -> None:
    levels = list(dict.fromkeys(x for points in panel.series.values() for x, _ in points))
    positions, categorical = _x_axis(axes, panel, levels), any(isinstance(level, str) for level in levels)
    bands = {band for listed in panel.bands.values() for band in listed}
    guides(axes, replace(panel, band=min(bands)) if len(bands) == 1 else panel)
    figures = {
        label: tuple((positions[x], row.value, row.lower, row.upper) for x, row in points)
        for label, points in panel.series.items()
    }
    to_come = Counter(figures.values())
    for label, own in figures.items():
        number, table = styles[label], np.array(own, float)
        to_come[own] -= 1
        growth = 0 if categorical else _SHOWING * min(to_come[own], _MOST_COINCIDING)
        order = np.argsort(table[:, 0])
        x, y, lower, upper = table[order].T
        if categorical:
            x = x + (list(styles).index(label) - (len(styles) - 1) / 2) * min(0.15, 0.7 / len(styles))
        if len(bands) > 1:
            axes.vlines(x, *np.array(panel.bands[label])[order].T, color="0.6", alpha=0.25, linewidth=7, zorder=1)
        if label in panel.spans:
            axes.axvspan(*panel.spans[label], color=colour(number), alpha=0.25, linewidth=0)
        handles[label] = axes.errorbar(
            x,
            y,
            np.abs([y - lower, upper - y]),
            color=colour(number),
            marker=marker(number),
            markersize=(3.5 if len(x) < _MOST_LARGE_MARKERS else 1.5) + growth,
            linewidth=1.1,
            elinewidth=0.8,
            linestyle="-" if panel.joined and not categorical else "none",
        )
    axes.set_title(wrapped(panel.title, 30))
    axes.set_xlabel(wrapped(panel.x_label, 34))


def _legend_shape(labels: list[str], width: float) -> tuple[int, float]:
    """Its columns, and its height in inches."""
    columns = min(len(labels), max(1, int(width / (0.6 + 0.075 * min(_LEGEND_WIDTH, max(map(len, labels)))))))
    row_height = 0.06 + _LINE * _lines(wrapped(label, _LEGEND_WIDTH) for label in labels)
    return columns, math.ceil(len(labels) / columns) * row_height


def legend(canvas: Figure, handles: dict[str, Any]) -> None:
    """Above the panels."""
    # A label that starts with _ would be left out.
    texts = [wrapped(f"\u200b{label}" if label.startswith("_") else label, _LEGEND_WIDTH) for label in handles]
    where: Any = (
        "outside upper center" if isinstance(canvas.get_layout_engine(), ConstrainedLayoutEngine) else "upper center"
    )
    canvas.legend(handles.values(), texts, loc=where, ncols=_legend_shape(list(handles), canvas.get_figwidth())[0])


def _lines(texts: Iterable[str]) -> int:
    return max(len(text.splitlines()) for text in texts)


def _space(canvas: Figure, grid: Any, own: float, legend_height: float) -> None:
    """Set the margins from the texts' lengths, and the height to suit. Matplotlib's layout would double the cost."""
    shown = [axes for axes in grid.flat if axes.get_visible()]
    slanted = [text.get_text() for axes in shown if axes.get_gid() == _SLANTED for text in axes.get_xticklabels()]
    above = 0.12 + _LINE * _lines(axes.get_title() for axes in shown)
    below = 0.3 + _LINE * _lines(axes.get_xlabel() for axes in shown)
    if slanted:
        below += 0.13 * (_lines(slanted) - 1) + 0.048 * min(_TICK_WIDTH, max(map(len, slanted)))
    if any(axes.get_gid() == _FOLDED for axes in shown):
        below += _FOLDED_TICKS
    left, rows = 0.62 + _LINE * _lines(axes.get_ylabel() for axes in shown), len(grid)
    width, height = canvas.get_figwidth(), legend_height + rows * (above + own + below)
    canvas.set_figheight(height)
    edges = (left / width, below / height, 1 - 0.2 / width, 1 - (legend_height + above) / height)
    canvas.subplots_adjust(*edges, wspace=0.12, hspace=(above + below) / own)
    for axes in shown:  # so that the tick labels need no measuring
        axes.xaxis.set_label_coords(0.5, (0.04 + _LINE * _lines([axes.get_xlabel()]) - below) / own)


@contextmanager
def panel_grid(path: Path, rows: int, columns: int, handles: dict[str, Any], height: float) -> Iterator[Any]:
    """Axes of this height in inches, to draw in. Each row shares its y axis; `handles`, once filled, is the legend."""
    width = max(4.8, 0.9 + 2.35 * columns)
    with figure(path, width, 1.0, layout="none") as canvas:
        matplotlib.rcParams["axes.titley"] = 1.0  # for this figure: a fixed place spares measuring the axes
        grid = canvas.subplots(rows, columns, sharey="row", squeeze=False)
        yield grid
        _space(canvas, grid, height, _legend_shape(list(handles), width)[1] + 0.1 if any(handles) else 0.0)
        if any(handles):
            legend(canvas, handles)


def draw_panels(path: Path, rows: Sequence[Sequence[Panel]], order: Sequence[str] = ()) -> None:
    """A series keeps its colour throughout; and from figure to figure, if they have it in the same `order`."""
    labels = list(dict.fromkeys(label for row in rows for panel in row for label in panel.series))
    handles: dict[str, Any] = dict.fromkeys(labels)
    styles = {label: [*order, *labels].index(label) for label in labels}
    with panel_grid(path, len(rows), max(map(len, rows)), handles, 2.2 if len(rows) == 1 else 1.7) as grid:
        for row, line in zip(rows, grid, strict=True):
            drawn = [(panel, axes) for panel, axes in zip(row, line, strict=False) if panel.series]
            for axes in line:
                axes.set_visible(any(axes is used for _, used in drawn))
            for panel, axes in drawn:
                _draw(axes, panel, styles, handles)
            if drawn:
                panel, axes = drawn[0]
                axes.set_ylabel(wrapped(panel.y_label, 26))
                axes.tick_params(labelleft=True)
