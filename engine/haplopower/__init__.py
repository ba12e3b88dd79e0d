"""Simulation and power studies for multi-SNP association methods. Each command is a function of the same name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from haplopower.errors import InputError

if TYPE_CHECKING:
    from haplopower.api import analyze, check, data_set, new, read_replicates, report, reproduce, run, simulate, solve

# `list` is left out, since `import *` would hide Python's.
__all__ = [
    "InputError",
    "analyze",
    "check",
    "data_set",
    "new",
    "read_replicates",
    "report",
    "reproduce",
    "run",
    "simulate",
    "solve",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `haplopower --help` does not wait for Numba.
    if name in __dir__():
        return getattr(import_module("haplopower.api"), "list_studies" if name == "list" else name)
    raise AttributeError(f"module 'haplopower' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "list"]
