"""Drawings of one data set's fit, made from a method's details: trees, networks, path diagrams and group effects."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

from haplopower.pages.drawing import COLOURS, figure

Details = Mapping[str, Any]
Point = tuple[float, float]
_GENE, _TRAIT, _PLAIN, _LINE = "#D6E9F5", "#FBE3D0", "white", "0.3"
_MOST_GROUP_LABELS = 64
_LARGEST = 60.0  # inches


def _blank(axes: Axes, x: Point, y: Point, title: str = "") -> None:
    axes.set(xlim=x, ylim=y, title=title)
    axes.set_axis_off()


def _box(axes: Axes, at: Point, label: str, fill: str = _PLAIN, shape: str = "square", size: float = 8) -> Text:
    edge = {"boxstyle": f"{shape},pad=0.35", "facecolor": fill, "edgecolor": _LINE, "linewidth": 0.8}
    return axes.text(*at, label, ha="center", va="center", fontsize=size, bbox=edge, zorder=3)


def _arrow(axes: Axes, start: Text, end: Text, style: str = "-|>", bend: float = 0.0, **look: Any) -> None:
    ends = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch(), "shrinkA": 0, "shrinkB": 1}
    look = {"color": _LINE, "linewidth": 0.8, "mutation_scale": 9, "zorder": 4, **ends, **look}
    points: Any = start.get_position(), end.get_position()
    axes.add_patch(FancyArrowPatch(*points, arrowstyle=style, connectionstyle=f"arc3,rad={bend}", **look))


def _label(axes: Axes, start: Point, end: Point, share: float, text: str) -> None:
    x, y = (a + share * (b - a) for a, b in zip(start, end, strict=True))
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.text(x, y, text, ha="center", va="center", fontsize=7, bbox=backing, zorder=5)


def _short(name: str, width: int = 16) -> str:
    return textwrap.fill(name, width, max_lines=2, placeholder="…")


def _rounded(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10**digits - 1 <= abs(value) < 1e7 else f"{value:.{digits}g}"


def _tree(axes: Axes, gene: str, nodes: Sequence[Details], binary: bool) -> None:
    """Nodes come parent first and left before right, so leaves stand in their order."""
    leaves = [node["node"] for node in nodes if node["split_on"] is None]
    places, boxes = {number: (float(x), 1.0 - number.bit_length()) for x, number in enumerate(leaves)}, {}
    for node in reversed(nodes):
        number = node["node"]
        if node["split_on"] is None:
            value = f"{node['mean']:.0%} cases" if binary else _rounded(node["mean"], 3)
            boxes[number] = _box(axes, places[number], f"{value}\nn = {node['n']}", _TRAIT, size=7)
            continue
        places[number] = ((places[2 * number][0] + places[2 * number + 1][0]) / 2, 1.0 - number.bit_length())
        boxes[number] = _box(axes, places[number], _short(node["split_on"]), _GENE, "round", 7)
        for child, side in ((2 * number, "left"), (2 * number + 1, "right")):
            _arrow(axes, boxes[number], boxes[child], "-")
            _label(axes, places[number], places[child], 0.47, ", ".join(map(str, node[side])))
    title = _short(gene, 40) + (": no split" if len(nodes) == 1 else "")
    _blank(axes, (-0.6, len(leaves) - 0.4), (0.6 - max(leaves).bit_length(), 0.3), title)


def draw_trees(path: Path, details: Details) -> None:
    """From `cart_bn`. A branch is labelled with the SNP's codes, and a leaf with its mean and size."""
    trees = {gene: tree["nodes"] for gene, tree in details["trees"].items()}
    depths = [max(node["node"] for node in nodes).bit_length() + 0.4 for nodes in trees.values()]
    width = max(3.0, 0.42 * (max(map(len, trees.values())) + 1))
    with figure(path, min(width, _LARGEST), min(0.7 * sum(depths), _LARGEST)) as canvas:
        grid = canvas.subplots(len(trees), squeeze=False, height_ratios=depths)[:, 0]
        for axes, (gene, nodes) in zip(grid, trees.items(), strict=True):
            _tree(axes, gene, nodes, details["binary"])


def _network(axes: Axes, network: Details, trait: str, title: str, size: float) -> None:
    """Nodes stand on a circle, so that no arc passes through a third; the trait is at the bottom."""
    names, boxes = network["nodes"], {}
    for position, name in enumerate(names, 1):
        angle = 2 * math.pi * position / len(names)
        at = (-math.sin(angle), -math.cos(angle))
        if name == network["trait"]:
            boxes[name] = _box(axes, at, _short(trait), _TRAIT, size=size)
        else:
            fill = _GENE if network["gene_of"][name] == name else _PLAIN
            boxes[name] = _box(axes, at, _short(name), fill, "round", size)
    for parent, child in network["arcs"]:
        look: dict[str, Any] = {"color": COLOURS[1], "linewidth": 1.3} if network["trait"] in (parent, child) else {}
        _arrow(axes, boxes[parent], boxes[child], **look)
    _blank(axes, (-1.45, 1.45), (-1.25, 1.25), title)


def draw_network(path: Path, details: Details, trait: str = "y") -> None:
    """From `cart_bn`. A shaded gene stands for its tree's leaves; a gene with no split appears as its SNPs."""
    side = max(2.6, 1.2 + 0.36 * len(details["network"]["nodes"]))
    with figure(path, 1.15 * side, side) as canvas:
        _network(canvas.subplots(), details["network"], trait, f"Log score {details['score']:.2f}", 8)


def draw_networks(path: Path, rows: Sequence[Mapping[str, Details]]) -> None:
    """A grid of `cart_bn` networks; each row maps titles to details."""
    columns = max(map(len, rows))
    with figure(path, 2.0 * columns, 1.9 * len(rows)) as canvas:
        for row, line in zip(rows, canvas.subplots(len(rows), columns, squeeze=False), strict=True):
            for axes in line:
                axes.set_axis_off()
            for (title, details), axes in zip(row.items(), line, strict=False):
                _network(axes, details["network"], "y", title, 7)


def _estimate(fields: Details) -> str:
    if fields["estimate"] is None:
        return "none"
    return _rounded(fields["estimate"], 3) + ("" if fields["se"] is None else f" ({_rounded(fields['se'], 2)})")


def draw_path_diagram(path: Path, details: Details, trait: str = "y") -> None:
    """From `sem`: estimates with their standard errors, SNPs on the left and the trait on the right."""
    model, loadings = details["trait_model"], details["loadings"]
    rows = sum(len(own) + 1 for own in loadings.values()) + 1.3 * len(model["covariates"])
    with figure(path, 7.0, min(0.7 + 0.4 * rows, _LARGEST)) as canvas:
        axes, row, genes = canvas.subplots(), 0.0, {}
        residual = (
            f"\nresidual variance\n{_estimate(model['residual_variance'])}" if "residual_variance" in model else ""
        )
        end = (2.1, (rows - 1 - (not model["covariates"])) / 2)
        outcome = _box(axes, end, _short(trait) + residual, _TRAIT)
        for gene, own in loadings.items():
            at = (1.1, row + (len(own) - 1) / 2)
            text = f"{_short(gene)}\nvariance\n{_estimate(details['latent_variances'][gene])}"
            genes[gene] = _box(axes, at, text, _GENE, "ellipse", 7)
            for position, loading in enumerate(own):
                _arrow(axes, genes[gene], _box(axes, (0, row + position), _short(loading["snp"]), size=7))
                _label(axes, at, (0, row + position), 0.6, _estimate(loading))
            _arrow(axes, genes[gene], outcome, color=COLOURS[1], linewidth=1.3)
            _label(axes, at, end, 0.47, _estimate(model["effects"][gene]))
            row += len(own) + 1
        for pair in details["latent_covariances"]:
            first, second = (genes[name] for name in pair["genes"])
            skipped = list(genes).index(pair["genes"][1]) - list(genes).index(pair["genes"][0]) - 1
            _arrow(axes, first, second, "<|-|>", bend=-0.35 * bool(skipped))
            top, bottom = ((x + 0.27 * bool(skipped), y) for x, y in (first.get_position(), second.get_position()))
            _label(axes, top, bottom, 0.4 if skipped else 0.5, _estimate(pair))
        for position, (name, slope) in enumerate(model["covariates"].items()):
            at = (1.1 + 1.1 * position / len(model["covariates"]), row + 1.3 * position)  # so that the arrows fan out
            _arrow(axes, _box(axes, at, f"{_short(name)}\n{_estimate(slope)}", size=7), outcome, linestyle="--")
        title = f"Estimates (standard errors), {details['scale']} scale"
        _blank(axes, (-0.25, 2.45), (rows - 0.4, -0.9), title + ("" if details["admissible"] else ": inadmissible"))


def draw_group_effects(path: Path, details: Details) -> None:
    """From `mem`: each genotype group's predicted effect, with its 95% prediction interval."""
    genes = details["group_effects"]
    width = min(12.0, max(4.8, 1.0 + 0.17 * max(map(len, genes.values()))))
    with figure(path, width, min(3.0 * len(genes), _LARGEST)) as canvas:
        for axes, (gene, groups) in zip(canvas.subplots(len(genes), squeeze=False)[:, 0], genes.items(), strict=True):
            groups = sorted(groups, key=lambda group: group["estimate"])
            axes.axhline(0, color="0.45", linewidth=0.8, linestyle=(0, (4, 3)))
            colours = [COLOURS[group["lower"] > 0 or group["upper"] < 0] for group in groups]
            x, lower, upper = range(len(groups)), [g["lower"] for g in groups], [g["upper"] for g in groups]
            axes.vlines(x, lower, upper, colours, linewidth=0.9)
            axes.scatter(x, [group["estimate"] for group in groups], 12, colours, zorder=3)
            if len(groups) <= _MOST_GROUP_LABELS and len(groups[0]["group"]) <= 16:
                axes.set_xticks(x, [f"{group['group']} ({group['n']})" for group in groups], rotation=90, fontsize=7)
                axes.set_xlabel("Genotype group (people)")
            else:
                axes.set_xlabel("Genotype groups, by rank")
            axes.set(title=f"{_short(gene, 40)}: 95% prediction intervals, orange if clear of 0", ylabel="Group effect")
