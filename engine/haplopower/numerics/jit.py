"""The one place that sets how code is compiled.

`kernel` is for what Python calls, `routine` for compiled code that allocates, `leaf` for compiled code that does
not, and `inline` for scalar helpers inside loops that must vectorise.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.extending import lower_builtin, type_callable

from haplopower.numerics.dispatchers import NOT_CACHED, Inner, Kernel
from haplopower.numerics.linking import DisjointCompiler, InnerCompiler
from haplopower.sources import fingerprint

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_NO_CACHE = "No cache folder can be written, so every run must. Set NUMBA_CACHE_DIR to one that can."
_all_cached = True  # until a kernel finds no folder to write to


def _inner(function: F, compiler: type = InnerCompiler, **options: bool) -> F:
    return function if numba.config.DISABLE_JIT else cast(F, Inner(function, _OPTIONS | options, compiler))


def routine(function: F) -> F:
    return _inner(function)


def leaf(function: F) -> F:
    """Compile without reference counting, which otherwise costs two atomic operations per array and call.

    The function, and all that it calls, must neither allocate nor return an array.
    """
    return _inner(function, _nrt=False)


def disjoint(function: F) -> F:
    """A `leaf` that is never given an array to write that overlaps another, so that its loops need not check."""
    return _inner(function, DisjointCompiler, _nrt=False)


def inline(function: F) -> F:
    """A `leaf` that LLVM must inline."""
    return _inner(function, _nrt=False, forceinline=True)


def by_type(choices: Mapping[type, Callable[..., float]]) -> Callable[..., float]:
    """A function that is whichever of `choices` suits its first argument, a named tuple. Only that one is compiled."""

    def call(first: Any, second: Any) -> float:
        return choices[type(first)](first, second)

    @type_callable(call)
    def typed(context: Any) -> Any:
        def signature(first: Any, second: Any) -> Any:
            return numba.typeof(choices[first.instance_class]).get_call_type(context, (first, second), {})

        return signature

    @lower_builtin(call, numba.types.BaseNamedTuple, numba.types.Any)
    def lowered(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = numba.typeof(choices[signature.args[0].instance_class])
        return context.get_function(chosen, signature)(builder, arguments)

    return call


def kernel(function: F) -> F:
    """Compile and keep on disk. Call it with one signature only: processes that add two at once corrupt the cache.

    Numba does not notice when a callee in another file changes, nor when bounds checks are turned on, so the cache
    folder is named after both; and after the processor, for clusters that share a home folder.
    """
    global _all_cached
    if numba.config.DISABLE_JIT:
        return function
    compiled = Kernel(function, dict(_OPTIONS))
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


def is_all_cached() -> bool:
    """Whether what is compiled is kept for other processes."""
    return _all_cached


@contextmanager
def on_compile(call: Callable[[], None]) -> Iterator[None]:
    """Call it, once, if a kernel has to be compiled inside."""

    class Listener(event.Listener):
        called = False

        def on_start(self, _: Any) -> None:
            if not self.called:
                self.called = True
                call()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener(NOT_CACHED, Listener()):
        yield


def saying_if_compiling(say: Callable[[str], None]) -> AbstractContextManager[None]:
    return on_compile(
        lambda: say(f"Compiling for this machine. {'Later runs skip this.' if _all_cached else _NO_CACHE}")
    )
