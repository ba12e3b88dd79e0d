"""A study's methods, each with its label and options, and the plugins that are its models."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from haplopower.errors import InputError, listing, located
from haplopower.methods.base import Method
from haplopower.methods.plugin_method import Plugin
from haplopower.methods.registry import method_class
from haplopower.settings import shown
from haplopower.simulation.effects.function import Function
from haplopower.simulation.recipe import all_declarations
from haplopower.simulation.registry import MODELS
from haplopower.study.file import TopLevel
from haplopower.study.points import GRID, Point, full_label, point_text, points_of


@dataclass(frozen=True)
class Entry:
    """One [[method]], or one point of its grid."""

    label: str
    name: str
    method: Method
    point: Point

    @property
    def full_label(self) -> str:
        return full_label(self.label, self.point)


def plugins_by_name(loaded: Sequence[dict[str, Plugin]]) -> dict[str, Plugin]:
    """One that has the name of a built-in method takes its place, so that a new method breaks nobody's study."""
    plugins: dict[str, Plugin] = {}
    for own in loaded:
        if clash := own.keys() & plugins.keys():
            raise InputError(f"a plugin's function is called {listing(clash)}, as another plugin's is; rename it.")
        plugins |= own
    return plugins


@contextmanager
def plugins_hint(plugins: dict[str, Plugin]) -> Iterator[None]:
    """For the error about a name that is no method."""
    try:
        yield
    except InputError as error:
        own = f"The plugins have {listing(plugins)}." if plugins else "A method of your own needs --plugin FILE."
        raise InputError(f"{error} {own}") from None


def _takes(method: Method, option: str) -> bool:
    """Whether it has an option of this very name."""
    if isinstance(method, Plugin):
        return option in list(inspect.signature(method.function).parameters)[1:]
    return option in type(method).model_fields


def _points(options: dict[str, Any], plugin: Plugin | None) -> list[Point]:
    """Take the grid out of `options`. A function with a parameter called grid gets any value but a table of options."""
    if GRID not in options:
        return [{}]
    if plugin is not None and _takes(plugin, GRID):
        is_of_options = isinstance(options[GRID], dict) and any(_takes(plugin, key) for key in options[GRID])
        if not is_of_options:
            return [{}]
    grid = options.pop(GRID)
    return points_of(grid, options)


def _entries(keys: dict[str, Any], plugins: dict[str, Plugin]) -> list[Entry]:
    options = dict(keys)
    if "name" not in options:
        raise InputError('name is missing; add one, such as name = "btn".')
    name = str(options.pop("name")).strip()
    name = name if name in plugins else name.casefold()
    label = options.pop("label", name)
    if not isinstance(label, str) or not label.strip():
        raise InputError(f"label = {shown(label)} should be some text in quotes.")
    with plugins_hint(plugins):
        make = plugins[name].with_options if name in plugins else method_class(name).parse
    entries, seen = [], list[object]()
    for point in _points(options, plugins.get(name)):
        given = {option: value for option, value in point.items() if value is not None}
        entry = Entry(label, name, make(options | given), point)
        if entry.full_label in seen or entry.method.model_dump() in seen:
            raise InputError(f"its grid has {point_text(point)} twice; keep one.")
        entries.append(entry)
        seen += [entry.full_label, entry.method.model_dump()]
    return entries


def _refuse_options_in_grid(top: TopLevel, entries: list[Entry], models: Mapping[str, Function]) -> None:
    for key, values in top.grid.items():
        if key in all_declarations() or any(own.takes_any_key or key in own.keys for own in models.values()):
            continue
        if owner := next((entry for entry in entries if _takes(entry.method, key)), None):
            raise InputError(
                f"[grid] has {key}, which is an option of {owner.label}. To try several values, put "
                f"grid = {{ {key} = {shown(values)} }} in its [[method]]."
            )


def model_functions(top: TopLevel, loaded: Sequence[dict[str, Plugin]]) -> dict[str, Function]:
    """The plugins' functions that the study names as its models."""
    named = {str(keys["model"]).strip() for keys in (top.trait, *top.scenario) if "model" in keys}
    plugins = {name: plugin for name, plugin in plugins_by_name(loaded).items() if name in named}
    for name in (name for name in plugins if name.casefold() in MODELS):
        raise InputError(f"a plugin's function is called {name}, as a built-in model is; rename it.")
    return {
        name: Function(name, own.source, inspect.signature(own.function), partial(own.call_as_model, name))
        for name, own in plugins.items()
    }


def _takes_one_argument(plugin: Plugin) -> bool:
    try:
        inspect.signature(plugin.function).bind(None)
    except TypeError:
        return False
    return True


def method_entries(top: TopLevel, loaded: Sequence[dict[str, Plugin]], models: Mapping[str, Function]) -> list[Entry]:
    """A plugin that no [[method]] names joins at the end, if it has just one function besides any models."""
    methods, plugins = list(top.method), plugins_by_name(loaded)
    named = {str(keys.get("name")).strip() for keys in methods}
    for name in named.intersection(models):
        raise InputError(f"{name} is named both as the model and as a method. Give each a function of its own.")
    for own in loaded:
        if own.keys() & models:  # its other functions may be models too
            own = {name: plugin for name, plugin in own.items() if _takes_one_argument(plugin) and name not in models}
        if own.keys() & named:
            continue
        if len(own) > 1:
            raise InputError(f"a plugin has the functions {listing(own)}. Name those to run, each in a [[method]].")
        methods += [{"name": name} for name in own]
    if not methods:
        raise InputError('there is no method. Add a [[method]] section with a name, such as name = "btn".')
    entries: list[Entry] = []
    for number, keys in enumerate(methods, 1):
        with located(f"[[method]] number {number}"):
            found = _entries(keys, plugins)
            taken = {label for entry in entries for label in (entry.label, entry.full_label)}
            if same := taken & {label for entry in found for label in (entry.label, entry.full_label)}:
                raise InputError(f"an earlier method is also called {shown(min(same))}; give each its own label.")
            entries += found
    _refuse_options_in_grid(top, entries, models)
    return entries
