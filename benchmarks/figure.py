"""One figure of the results: the ratios beside their targets, and each stage's share of a replicate."""

from pathlib import Path

import pyarrow.parquet as pq
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def _ratios(axes: Axes, rows: list[dict]) -> None:
    ratio, low, high = ([row[f"Times cheaper{end}"] for row in rows] for end in ("", ", low", ", high"))
    axes.hlines(range(len(rows)), low, high, color="C0")
    axes.plot(ratio, range(len(rows)), "o", label="median and range")
    for name, colour in (("Must", "black"), ("Aim", "darkgrey")):
        marks = [(row[name], k) for k, row in enumerate(rows) if row[name]]
        axes.plot(*zip(*marks, strict=True), "|", color=colour, markersize=12, label=name.lower())
    axes.set_yticks(range(len(rows)), [f"{row['Work']} | {row['Peer']}".replace("`", "") for row in rows])
    axes.set(xscale="log", xlabel="times cheaper than the peer")


def _shares(axes: Axes, rows: list[dict]) -> None:
    stages = [name for name in rows[0] if name not in ("Work", "Largest")]
    totals, left = [sum(row[stage] for stage in stages) for row in rows], [0.0] * len(rows)
    for stage in stages:
        shares = [100 * row[stage] / total for row, total in zip(rows, totals, strict=True)]
        axes.barh([row["Work"].replace("`", "") for row in rows], shares, left=left, label=stage.lower())
        left = [a + b for a, b in zip(left, shares, strict=True)]
    axes.set(xlabel="% of a replicate's CPU time", xlim=(0, 100))


def draw(folder: Path) -> None:
    """From the folder's tables, whichever runs wrote them."""
    files = {_ratios: folder / "targets.parquet", _shares: folder / "stages.parquet"}
    if panels := {panel: pq.read_table(file).to_pylist() for panel, file in files.items() if file.exists()}:
        figure = Figure((13, 4.2 * len(panels)), layout="constrained")
        for (axes,), (panel, rows) in zip(figure.subplots(len(panels), squeeze=False), panels.items(), strict=True):
            panel(axes, rows)
            axes.invert_yaxis()
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.savefig(folder / "benchmarks.png", dpi=110)
