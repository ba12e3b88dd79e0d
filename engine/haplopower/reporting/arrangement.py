"""How a set of scenarios is best laid out: as curves, a heat map, a nested loop, key by key, or one by one."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from haplopower.pages.page import as_label, as_text
from haplopower.study.axes import SAMPLE_SIZES

_UNSET = "not set"
_MOST_STEPS = 500  # more than this, and a nested loop is a smear
_MOST_COLUMNS, _MOST_COLOURS, _MOST_CATEGORIES, _MOST_LISTED = 4, 6, 12, 24


@dataclass(frozen=True)
class Axis:
    """A varied key. Numbers are in order, and anything else as the study has it."""

    key: str
    levels: list[Any]
    position: dict[int, int]  # by scenario, in `levels`

    @classmethod
    def of(cls, key: str, values: Mapping[int, Any]) -> "Axis":
        own = {n: v[0] if isinstance(v, list) and len(v) == 1 else v for n, v in values.items()}
        if all(type(value) in (int, float) for value in own.values()):
            levels = sorted(set(own.values()))
        else:
            own = {number: as_text(value) or _UNSET for number, value in values.items()}
            levels = list(dict.fromkeys(own.values()))
        index = {level: place for place, level in enumerate(levels)}
        return cls(key, levels, {number: index[value] for number, value in own.items()})

    @property
    def is_numeric(self) -> bool:
        return not isinstance(self.levels[0], str)

    def label(self, number: int) -> str:
        return f"{as_label(self.key)} = {as_text(self.levels[self.position[number]])}"


def _decides(axes: list[Axis], outcome: Mapping[int, Hashable]) -> bool:
    """Whether scenarios that agree on these axes have the same outcome."""
    seen: dict[tuple[int, ...], Hashable] = {}
    return all(seen.setdefault(tuple(a.position[n] for a in axes), own) == own for n, own in outcome.items())


@dataclass(frozen=True)
class Arrangement:
    kind: Literal["curves", "heat", "loop", "margins", "listed"]
    numbers: list[int]  # the scenarios to draw, in order
    axes: list[Axis]  # the best for x comes first; in a loop it is the innermost
    colour: Axis | None = None
    facets: list[Axis] = field(default_factory=list)
    riders: dict[str, str] = field(default_factory=dict)  # keys that only move with another, and that other

    def title(self, axis: Axis) -> str:
        riders = ", ".join(as_label(rider) for rider, key in self.riders.items() if key == axis.key)
        return as_label(axis.key).capitalize() + f" (with {riders})" * bool(riders)

    @property
    def x_label(self) -> str:
        return "Scenario" if self.kind != "curves" else self.title(self.axes[0]) if self.axes else ""

    def facet(self, number: int) -> str:
        """The title of a scenario's panel."""
        return ", ".join(axis.label(number) for axis in self.facets)

    def spot(self, number: int, method: str) -> tuple[str, Any]:
        """A point's series and its x: the first key's value for curves, and otherwise the scenario's number."""
        if self.kind != "curves":
            return method, number
        if not self.axes:
            return "", method
        x = self.axes[0]
        return self.colour.label(number) if self.colour else method, x.levels[x.position[number]]

    @property
    def suits_heat(self) -> bool:
        """Whether a heat map would add to its curves."""
        return len(self.axes) == 2 and all(axis.is_numeric and len(axis.levels) > 2 for axis in self.axes)


def arrange(values: Mapping[int, Mapping[str, Any]], sources: Mapping[int, Hashable], methods: int) -> Arrangement:
    """`values` has each scenario's varied keys, and `sources` names the replicates behind its figures.

    A key that never changes the source, as an effect does not change a null twin, gets no place.
    """
    keys = next(iter(values.values()))
    found = [Axis.of(key, {number: own[key] for number, own in values.items()}) for key in keys]
    found.sort(key=lambda axis: (axis.is_numeric, len(axis.levels), axis.key in SAMPLE_SIZES), reverse=True)
    axes: list[Axis] = []
    riders = {}
    for axis in (axis for axis in found if len(axis.levels) > 1):
        if leader := next((other for other in axes if _decides([other], axis.position)), None):
            riders[axis.key] = leader.key
        else:
            axes.append(axis)
    for axis in axes[::-1] if len(set(sources.values())) < len(sources) else ():
        if _decides(rest := [other for other in axes if other is not axis], sources):
            axes, riders = rest, {rider: key for rider, key in riders.items() if key != axis.key}

    points = {tuple(axis.position[number] for axis in axes[::-1]): number for number in reversed(list(values))}
    numbers = [points[point] for point in sorted(points)]
    filled = len(numbers) / math.prod(len(axis.levels) for axis in axes)
    colour = next((axis for axis in axes[1:] if methods == 1 and len(axis.levels) <= _MOST_COLOURS), None)
    facets = [axis for axis in axes[1:] if axis is not colour]
    columns = len({tuple(axis.position[number] for axis in facets) for number in numbers})
    readable = not axes or axes[0].is_numeric or len(axes[0].levels) <= _MOST_CATEGORIES
    # Scenarios that set different keys, as those of different trait models do, lie on no curve.
    if len(numbers) <= _MOST_LISTED and any(_UNSET in axis.levels for axis in found) and riders:
        return Arrangement("listed", sorted(numbers), axes)
    if readable and filled > 0.5 and columns <= _MOST_COLUMNS:
        return Arrangement("curves", numbers, axes, colour, facets, riders)
    if len(axes) == 2 and filled > 0.5:
        return Arrangement("heat", numbers, axes, riders=riders)
    if len(axes) > 1 and (filled > 0.5 or len(numbers) > _MOST_LISTED):
        return Arrangement("loop" if len(numbers) <= _MOST_STEPS else "margins", numbers, axes, riders=riders)
    return Arrangement("listed", sorted(numbers), axes)
