"""From a study's sections, listed scenarios and grid to one simulator for each scenario."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from haplopower.errors import InputError, located, suggestion
from haplopower.settings import Settings, shown
from haplopower.simulation.imperfect import GenotypingKeys, Imperfect
from haplopower.simulation.base import Simulator
from haplopower.simulation.registry import MODELS, simulator_class
from haplopower.study.file import TopLevel

SECTIONS = ("population", "trait", "sample")
MOST_SCENARIOS = 100_000


@dataclass(frozen=True)
class Scenario:
    number: int
    values: dict[str, Any]  # of the varied keys; None where this scenario leaves one out
    simulator: Simulator

    @property
    def place(self) -> str:
        return _place(self.number, self.values)


def _place(number: int, values: dict[str, Any]) -> str:
    given = ", ".join(f"{key} = {shown(value)}" for key, value in values.items() if value is not None)
    return f"scenario {number}" + (f" ({given})" if given else "")


def _groups(model: type[Simulator]) -> list[tuple[str, type[Settings]]]:
    return [*((name, kind) for name, kinds in model.sections.items() for kind in kinds), ("sample", GenotypingKeys)]


def _homes(model: type[Simulator]) -> dict[str, str]:
    """The section of each key."""
    return {"model": "trait"} | {key: name for name, kind in _groups(model) for key in kind.model_fields}


def fields_of(model: type[Simulator]) -> dict[str, FieldInfo]:
    """Every key that a trait model takes."""
    return {key: field for _, kind in _groups(model) for key, field in kind.model_fields.items()}


def _takes_only_lists(annotation: Any) -> bool:
    members = [annotation] if get_origin(annotation) is list else get_args(annotation)
    return bool(members) and all(get_origin(member) is list or member is type(None) for member in members)


def _misplaced(top: TopLevel, listed: dict[str, Any], model: type[Simulator]) -> Iterator[str]:
    homes = _homes(model)
    list_valued = {key for key, field in fields_of(model).items() if _takes_only_lists(field.annotation)}
    places = {f"[{name}]": getattr(top, name) for name in SECTIONS} | {"[[scenario]]": listed, "[grid]": top.grid}
    for place, keys in places.items():
        for key, value in keys.items():
            if key in TopLevel.model_fields:
                yield f"{place} has {key}, which belongs at the top of the file, before the first section."
            elif key not in homes:
                yield f"{place} has the unknown key {key}. {suggestion(key, homes)}"
            elif place.strip("[]") in SECTIONS and place != f"[{homes[key]}]":
                yield f"{place} has {key}, which belongs in [{homes[key]}]."
            elif place == "[grid]" and key in listed:
                yield f"{key} is in both [grid] and a [[scenario]]; keep one."
            elif place == "[grid]" and not (isinstance(value, list) and value):
                yield f"[grid] has {key} = {shown(value)}; give a list of one or more values."
            elif place == "[grid]" and key in list_valued and not all(isinstance(item, list) for item in value):
                yield f"[grid] has {key} = {shown(value)}; each value is itself a list, so give a list of lists."


def build_scenarios(top: TopLevel, folder: Path) -> list[Scenario]:
    """Listed scenarios vary slowest, then the grid's keys, the last fastest. Their values replace the sections'."""
    base = top.population | top.sample | top.trait
    if "model" in top.grid:
        raise InputError("[grid] has model. Models take different keys, so give each its own [[scenario]].")
    models = []
    for listed in top.scenario:
        if "model" not in base | listed:
            raise InputError(f"[trait] needs a model. {suggestion('', MODELS)}")
        models.append(simulator_class((base | listed)["model"]))
        if problems := list(_misplaced(top, listed, models[-1])):
            raise InputError("\n".join(problems))
    count = len(top.scenario) * math.prod(map(len, top.grid.values()))
    if count > MOST_SCENARIOS:
        raise InputError(f"[grid] makes {count:,} scenarios, and the limit is {MOST_SCENARIOS:,}. Use fewer values.")

    varied = [*dict.fromkeys(key for listed in top.scenario for key in listed), *top.grid]
    scenarios: list[Scenario] = []
    for listed, model in zip(top.scenario, models, strict=True):
        homes = _homes(model)
        for point in product(*top.grid.values()):
            keys = base | listed | dict(zip(top.grid, point, strict=True))
            values = {key: keys.get(key) for key in varied}
            sections = {name: {key: keys[key] for key in keys if homes[key] == name} for name in SECTIONS}
            with located(_place(len(scenarios), values)):
                scenarios.append(Scenario(len(scenarios), values, Imperfect.build(sections, folder)))
    return scenarios
