"""The grid of one [[method]]: its points, each of which runs as a method, and what they are called."""

import json
import math
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import Any

from haplopower.errors import InputError
from haplopower.settings import shown

Point = dict[str, Any]  # a value of each option in the grid; None leaves the option out
GRID = "grid"
MOST_POINTS = 200  # every pair of methods is compared, which takes as long as their number squared
UNSET = "not set"


def _exactly(value: Any) -> str:
    """Unrounded, so that no two values read alike."""
    if value is None:
        return UNSET
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def point_text(point: Point, between: str = ", ") -> str:
    return between.join(f"{option} = {_exactly(value)}" for option, value in point.items())


def full_label(label: str, point: Point) -> str:
    """Such as: btn (min_frequency = 0.05)."""
    return f"{label} ({point_text(point)})" if point else label


def covering(chosen: Sequence[Point], grid: Sequence[Point]) -> list[Point]:
    """Each of these points of a grid, without the options whose every value is chosen along with the others'."""

    def texts(points: Sequence[Point], options: list[str]) -> list[str]:
        return [point_text({option: point[option] for option in options}) for point in points]

    needed = list(grid[0])
    for option in grid[0]:
        rest = [other for other in needed if other != option]
        covered = set(texts(chosen, rest))
        if sum(text in covered for text in texts(grid, rest)) == len(set(texts(chosen, list(grid[0])))):
            needed = rest
    return [{option: point[option] for option in needed} for point in chosen]


def option_names(options: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """The name of each option's column or axis: its own, or where that is taken, as in method_test."""
    names = {option: option for option in options}
    for option in [option for option in names if option in taken]:
        name = option
        while name in taken or name in names.values():
            name = f"method_{name}"
        names[option] = name
    return names


def _require_values(option: str, values: Any, fixed: Collection[str]) -> None:
    if option in ("name", "label"):
        raise InputError(f"grid has {option}, which is no option. Give each {option} a [[method]] of its own.")
    if option in fixed:
        raise InputError(f"{option} is both fixed and in its grid; keep one.")
    if not isinstance(values, list) or not values:
        raise InputError(f"grid has {option} = {shown(values)}; give a list of one or more values.")
    try:
        json.dumps(values, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError(
            f"grid has {option} = {shown(values)}; a table of results holds no inf, nan or date."
        ) from None


def points_of(grid: Any, fixed: Collection[str]) -> list[Point]:
    """All combinations, the last option fastest. `fixed` are the options that the [[method]] sets beside its grid."""
    if not isinstance(grid, dict) or not grid:
        example = "grid = { min_frequency = [0.005, 0.05] }"
        raise InputError(f"grid = {shown(grid)} should be a table of options, each with its values, as in {example}.")
    for option, values in grid.items():
        _require_values(option, values, fixed)
    if (count := math.prod(map(len, grid.values()))) > MOST_POINTS:
        raise InputError(f"its grid has {count:,} points, and the limit is {MOST_POINTS}. Use fewer values.")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
