"""Simulation and power studies for multi-SNP association methods. Each command is a function of the same name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from haplopower.errors import InputError

if TYPE_CHECKING:
    from haplopower.api import analyze, check, new, report, reproduce, run, simulate, solve

_COMMANDS = ("analyze", "check", "list", "new", "report", "reproduce", "run", "simulate", "solve")
__all__ = [
    "InputError",
    "analyze",
    "check",
    "new",
    "report",
    "reproduce",
    "run",
    "simulate",
    "solve",
]  # not list: it would hide Python's


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `haplopower --help` does not wait for Numba.
    if name in _COMMANDS:
        return getattr(import_module("haplopower.api"), "list_studies" if name == "list" else name)
    raise AttributeError(f"module 'haplopower' has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["InputError", *_COMMANDS]
