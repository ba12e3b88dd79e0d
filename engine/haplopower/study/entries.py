"""A study's methods, each with its label and options."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from haplopower.errors import InputError, listing, located
from haplopower.methods.base import Method
from haplopower.methods.plugin_method import Plugin
from haplopower.methods.registry import METHODS, method_class
from haplopower.settings import shown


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


def method_entries(methods: list[dict[str, Any]], loaded: Sequence[dict[str, Plugin]]) -> list[Entry]:
    """A plugin that no [[method]] names joins at the end, if it has just one function."""
    named, plugins = {str(keys.get("name")).strip() for keys in methods}, plugins_by_name(loaded)
    for own in loaded:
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
