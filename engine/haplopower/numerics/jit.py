"""The one place that sets how code is compiled.

`kernel` is for what Python calls, `routine` for compiled code that allocates, `leaf` for compiled code that does
not, and `inline` for scalar helpers inside loops that must vectorise.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.extending import overload

from haplopower.numerics.linking import DISJOINT, INNER, KERNEL
from haplopower.sources import fingerprint

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_NO_CACHE = "No cache folder can be written, so every run must. Set NUMBA_CACHE_DIR to one that can."
_all_cached = True  # until a kernel finds no folder to write to


def routine(function: F) -> F:
    return cast(F, numba.njit(**_OPTIONS, pipeline_class=INNER)(function))


def leaf(function: F) -> F:
    """Compile without reference counting, which otherwise costs two atomic operations per array and call.

    The function, and all that it calls, must neither allocate nor return an array.
    """
    return cast(F, numba.njit(**_OPTIONS, _nrt=False, pipeline_class=INNER)(function))


def disjoint(function: F) -> F:
    """A `leaf` that is never given an array to write that overlaps another, so that its loops need not check."""
    return cast(F, numba.njit(**_OPTIONS, _nrt=False, pipeline_class=DISJOINT)(function))


def inline(function: F) -> F:
    """A `leaf` that LLVM must inline."""
    return cast(F, numba.njit(**_OPTIONS, _nrt=False, forceinline=True, pipeline_class=KERNEL)(function))


def by_type(choices: Mapping[type, Callable[..., float]]) -> Callable[..., float]:
    """A function that is whichever of `choices` suits its first argument, a named tuple. Only that one is compiled."""

    def call(first: Any, second: Any) -> float:
        return choices[type(first)](first, second)

    @overload(call, inline="always", strict=False)
    def compiled(first: Any, second: Any) -> Any:
        chosen = choices[first.instance_class]
        return lambda first, second: chosen(first, second)

    return call


def kernel(function: F) -> F:
    """Compile and keep on disk. Call it with one signature only: processes that add two at once corrupt the cache.

    Numba does not notice when a callee in another file changes, nor when bounds checks are turned on, so the cache
    folder is named after both; and after the processor, for clusters that share a home folder.
    """
    global _all_cached
    compiled = numba.njit(**_OPTIONS, pipeline_class=KERNEL)(function)
    if numba.config.DISABLE_JIT:
        return function
    usual = numba.config.CACHE_DIR
    processor = numba.config.CPU_NAME or get_host_cpu_name()
    name = f"{fingerprint(function.__module__)}-{processor}" + ("-checked" if numba.config.BOUNDSCHECK else "")
    folder = Path(usual or platformdirs.user_cache_dir("haplopower")) / name
    with suppress(OSError):  # with nowhere to write, compile on every run
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            numba.config.CACHE_DIR = str(folder)
            compiled.enable_caching()
    numba.config.CACHE_DIR = usual
    if not compiled.stats.cache_path:
        _all_cached = False
    return cast(F, compiled)


@contextmanager
def on_compile(say: Callable[[str], None]) -> Iterator[None]:
    """Say so, once, if anything is compiled inside."""

    class Listener(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say(f"Compiling for this machine. {'Later runs skip this.' if _all_cached else _NO_CACHE}")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
