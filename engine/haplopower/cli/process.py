"""What a command may do to start and end sooner, since its process is its own."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from haplopower.memory import collecting_seldom

if TYPE_CHECKING:
    from haplopower.cli.terminal import Screen


def without_last_collection() -> None:
    """At exit Python would search all of Numba's and matplotlib's objects for cycles, to free what the system frees."""
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


class _NoPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _without_pandas() -> None:
    """Arrow imports pandas, if it can, to see whether a list is a Series."""
    if "pandas" in sys.modules:
        return
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])  # it looks only once
    finally:
        sys.meta_path.remove(finder)


@contextmanager
def command_screen(draws: bool, has_plugins: bool, jobs: int | None = None) -> Iterator["Screen"]:
    """Helpers for drawing start first, so that they load matplotlib while this process loads the rest."""
    from haplopower.pages.saving import drawing_on

    with ExitStack() as stack:
        if draws:
            stack.enter_context(drawing_on(jobs))
        if not has_plugins:  # a user's code may leave large cycles behind, or hand Arrow a Series
            stack.enter_context(collecting_seldom())
            _without_pandas()
        from haplopower.cli.terminal import Screen

        yield stack.enter_context(Screen())
