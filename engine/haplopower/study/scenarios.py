"""From a study's sections, listed scenarios and grid to one simulator for each scenario."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from haplopower.errors import InputError, listing, located, suggestion
from haplopower.genetics.data import Layout
from haplopower.settings import Settings, shown
from haplopower.simulation.base import Simulator
from haplopower.simulation.imperfect import GenotypingKeys, Imperfect
from haplopower.simulation.registry import HAPLOTYPE_KEYS, MODELS, simulator_class
from haplopower.study.file import TopLevel

SECTIONS = ("population", "trait", "sample")
MOST_SCENARIOS = 100_000
_MOST_BYTES = 500_000_000  # of one data set; fitting it takes several times as much
_OTHER_NAMES = {"region": "snps", "maf": "min_allele_frequency", "or": "odds_ratio", "beta": "additive"}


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


@cache
def _homes(model: type[Simulator]) -> dict[str, str]:
    """The section of each key."""
    return {"model": "trait"} | {key: name for name, kind in _groups(model) for key in kind.model_fields}


def fields_of(model: type[Simulator]) -> dict[str, FieldInfo]:
    """Every key that a trait model takes."""
    return {key: field for _, kind in _groups(model) for key, field in kind.model_fields.items()}


def _takes_only_lists(annotation: Any) -> bool:
    members = [annotation] if get_origin(annotation) is list else get_args(annotation)
    return bool(members) and all(get_origin(member) is list or member is type(None) for member in members)


def _takes_lists(annotation: Any) -> bool:
    kind = get_origin(annotation) or annotation
    return kind in (list, tuple, Any) or any(map(_takes_lists, get_args(annotation)))


def _unknown(key: str, section: str, homes: dict[str, str]) -> str:
    """The nearest key of any section, or else those of this one."""
    if key.casefold() in _OTHER_NAMES and _OTHER_NAMES[key.casefold()] in homes:
        return f"Did you mean {_OTHER_NAMES[key.casefold()]}?"
    offer = suggestion(key, homes)
    own = [name for name, home in homes.items() if home == section]
    return offer if offer.endswith("?") or not own else f"Choose from: {listing(own, len(own))}."


def _misplaced(top: TopLevel, listed: dict[str, Any]) -> Iterator[str]:
    name = (top.trait | listed)["model"]
    model = simulator_class(name, top.population | top.trait | top.sample | top.grid | listed)
    own, on_haplotypes = (_homes(simulator_class(name, keys)) for keys in ((), HAPLOTYPE_KEYS))
    homes = _homes(model)
    list_valued = {key for key, field in fields_of(model).items() if _takes_only_lists(field.annotation)}
    single = {key for key, field in fields_of(model).items() if not _takes_lists(field.annotation)}
    places = {f"[{name}]": getattr(top, name) for name in SECTIONS} | {"[[scenario]]": listed, "[grid]": top.grid}
    for place, keys in places.items():
        for key, value in keys.items():
            if key in TopLevel.model_fields:
                yield f"{place} has {key}, which belongs at the top of the file, before the first section."
            elif key not in homes and key in own | on_haplotypes:
                verb = "does not go with" if key in own else "needs"
                yield f"{place} has {key}, which in this model {verb} a population of haplotypes or a panel."
            elif key not in homes:
                yield f"{place} has the unknown key {key}. {_unknown(key, place.strip('[]'), homes)}"
            elif place.strip("[]") in SECTIONS and place != f"[{homes[key]}]":
                yield f"{place} has {key}, which belongs in [{homes[key]}]."
            elif place != "[grid]" and key in single and isinstance(value, list):
                yield f"{place} has {key} = {shown(value)}, but it takes one value. To try several, put it in [grid]."
            elif place == "[grid]" and key in listed:
                yield f"{key} is in both [grid] and a [[scenario]]; keep one."
            elif place == "[grid]" and not (isinstance(value, list) and value):
                yield f"[grid] has {key} = {shown(value)}; give a list of one or more values."
            elif place == "[grid]" and key in list_valued and not all(isinstance(item, list) for item in value):
                yield f"[grid] has {key} = {shown(value)}; each value is itself a list, so give a list of lists."


def scenario_keys(top: TopLevel) -> Iterator[dict[str, Any]]:
    """What each scenario sets. Listed scenarios vary slowest, then the grid's keys, the last fastest."""
    if "model" in top.grid:
        raise InputError("[grid] has model. Models take different keys, so give each its own [[scenario]].")
    for listed in top.scenario:
        if "model" not in top.trait | listed:
            raise InputError(f"[trait] needs a model. {suggestion('', MODELS)}")
        if problems := list(_misplaced(top, listed)):
            raise InputError("\n".join(problems))
    count = len(top.scenario) * math.prod(map(len, top.grid.values()))
    if count > MOST_SCENARIOS:
        raise InputError(f"[grid] makes {count:,} scenarios, and the limit is {MOST_SCENARIOS:,}. Use fewer values.")
    for listed in top.scenario:
        for point in product(*top.grid.values()):
            yield listed | dict(zip(top.grid, point, strict=True))


def build_scenarios(top: TopLevel, folder: Path) -> Iterator[Scenario]:
    """A scenario's own values replace the sections'."""
    varied = [*dict.fromkeys(key for listed in top.scenario for key in listed), *top.grid]
    for number, own in enumerate(scenario_keys(top)):
        keys = top.population | top.sample | top.trait | own
        values, homes = {key: keys.get(key) for key in varied}, _homes(simulator_class(keys["model"], keys))
        with located(_place(number, values)):
            sections = {name: {key: keys[key] for key in keys if homes[key] == name} for name in SECTIONS}
            simulator = Imperfect.build(sections, folder)
            _require_room(simulator.layout)
        yield Scenario(number, values, simulator)


def _require_room(layout: Layout) -> None:
    size = layout.people * (2 * len(layout.loci) + 8 * len(layout.covariates) + 8)
    if size > _MOST_BYTES:
        raise InputError(
            f"one data set would take {size / 1e9:.1f} GB, and the limit is {_MOST_BYTES / 1e9:g}. "
            "Use fewer people, SNPs or covariates."
        )
