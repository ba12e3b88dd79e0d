"""A study's methods, each with its label and options, and the plugins that are its models."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from haplopower.errors import InputError, listing, located
from haplopower.methods.base import Method
from haplopower.methods.plugin_method import Plugin
from haplopower.methods.registry import METHODS, method_class
from haplopower.settings import shown
from haplopower.simulation.effects.function import Function
from haplopower.simulation.registry import MODELS
from haplopower.study.file import TopLevel


@dataclass(frozen=True)
class Entry:
    """One [[method]]."""

    label: str
    name: str
    method: Method


def plugins_by_name(loaded: Sequence[dict[str, Plugin]]) -> dict[str, Plugin]:
    plugins: dict[str, Plugin] = {}
    for own in loaded:
        if clash := own.keys() & {*METHODS, *plugins}:
            raise InputError(f"a plugin's function is called {listing(clash)}, as another method is; rename it.")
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


def _entry(keys: dict[str, Any], plugins: dict[str, Plugin]) -> Entry:
    options = dict(keys)
    if "name" not in options:
        raise InputError('name is missing; add one, such as name = "btn".')
    name = str(options.pop("name")).strip()
    name = name if name in plugins else name.casefold()
    label = options.pop("label", name)
    if not isinstance(label, str) or not label.strip():
        raise InputError(f"label = {shown(label)} should be some text in quotes.")
    if name in plugins:
        return Entry(label, name, plugins[name].with_options(options))
    with plugins_hint(plugins):
        kind = method_class(name)
    return Entry(label, name, kind.parse(options))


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


def method_entries(
    methods: list[dict[str, Any]], loaded: Sequence[dict[str, Plugin]], models: Collection[str]
) -> list[Entry]:
    """A plugin that no [[method]] names joins at the end, if it has just one function besides any models."""
    named, plugins = {str(keys.get("name")).strip() for keys in methods}, plugins_by_name(loaded)
    for name in named.intersection(models):
        raise InputError(f"{name} is named both as the model and as a method. Give each a function of its own.")
    for own in loaded:
        if own.keys() & models:  # its other functions may be models too
            own = {name: plugin for name, plugin in own.items() if _takes_one_argument(plugin) and name not in models}
        if not own.keys() & named and len(own) > 1:
            raise InputError(f"a plugin has the functions {listing(own)}. Name those to run, each in a [[method]].")
        methods = methods if own.keys() & named else [*methods, *({"name": name} for name in own)]
    if not methods:
        raise InputError('there is no method. Add a [[method]] section with a name, such as name = "btn".')
    entries: list[Entry] = []
    for number, keys in enumerate(methods, 1):
        with located(f"[[method]] number {number}"):
            entry = _entry(keys, plugins)
            if any(earlier.label == entry.label for earlier in entries):
                raise InputError(f"an earlier method is also called {shown(entry.label)}; give each its own label.")
            entries.append(entry)
    return entries
