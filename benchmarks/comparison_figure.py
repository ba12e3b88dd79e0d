"""Draws docs/comparison.png from the folder of `haplopower run comparison`, which is its argument."""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pyarrow import csv

from haplopower.pages.drawing import COLOURS

_FAMILIES = {
    "the three papers' methods": ("btn", "haba", "sem", "mem", "cart_bn"),
    "haplotypes and single SNPs": ("haplotype_score", "haplotype_glm", "single_snp"),
    "tests of a gene's variants": ("burden", "skat", "skat_o", "acat"),
}
_COLOURS = {method: COLOURS[k] for k, methods in enumerate(_FAMILIES.values()) for method in methods}


def draw(folder: Path, path: Path) -> None:
    summary = csv.read_csv(folder / "summary.csv").to_pylist()
    rows = [row for row in summary if (row["target"], row["measure"]) == ("association", "size_adjusted_power")]
    truths, methods = list(dict.fromkeys(row["label"] for row in rows)), list(_COLOURS)
    figure = Figure((9, 6.4), layout="constrained")
    for axes, truth in zip(figure.subplots(2, 3, sharex=True, sharey=True).flat, truths, strict=True):
        for row in (row for row in rows if row["label"] == truth):
            place, colour = methods.index(row["method"]), _COLOURS[row["method"]]
            axes.barh(place, row["value"], 0.7, color=colour, alpha=0.85)
            axes.hlines(place, row["lower"], row["upper"], color="black", linewidth=1)
        axes.set(title=truth, xlim=(0, 1), ylim=(len(methods) - 0.4, -0.6))
        axes.set_yticks(range(len(methods)), methods)
        axes.grid(axis="x", color="0.9")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Size-adjusted power at alpha = 0.05, with 95% Monte Carlo intervals", size="medium")
    keys = [Line2D([], [], color=COLOURS[k], linewidth=7, label=name) for k, name in enumerate(_FAMILIES)]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    draw(Path(sys.argv[1]), Path(__file__).parents[1] / "docs" / "comparison.png")
