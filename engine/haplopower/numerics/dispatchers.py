"""What the decorators of jit.py make of a function: when it is compiled, and for which types."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from typing import Any

import llvmlite.binding as llvm
from filelock import FileLock
from numba.core import event, types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from haplopower.memory import collecting_seldom
from haplopower.numerics.linking import KernelCompiler

NOT_CACHED = "haplopower:not_cached"  # the event of a kernel that is to be compiled, here or by another process
_MOST_SECONDS_TO_WAIT = 300  # for another process, which may have been suspended


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without two steps of Numba's that take longer than the loading: importing all that compiling needs, and
        parsing the kernel's LLVM code, which only a kernel that calls it needs.
        """
        rtsys.initialize(context)
        stored = None
        with self._guard_against_spurious_io_errors():
            stored = self._cache_file.load(self._index_key(signature, context.codegen()))
        if stored is None:
            return None
        (name, kind, (machine_code, bitcode)), description, *rest = stored
        # Numba looks there for the name of the entry point.
        stand_in = llvm.parse_assembly(f'define void @"{description.llvm_cpython_wrapper_name}"() {{ ret void }}')
        result = self._impl.rebuild(context, ((name, kind, (machine_code, stand_in.as_bitcode())), description, *rest))
        result.library._get_module_for_linking = cache(lambda: llvm.parse_bitcode(bitcode))
        return result

    def has(self, signature: Any, context: Any) -> bool:
        with self._guard_against_spurious_io_errors():
            return self._index_key(signature, context.codegen()) in self._cache_file._load_index()
        return False

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Wait for any process that is compiling the same kernel. Without locks, or after long, both compile it."""
        with ExitStack() as stack:
            with suppress(OSError):
                lock = FileLock(f"{self._cache_file._index_path}.lock", fallback_to_soft=False)
                stack.enter_context(lock.acquire(_MOST_SECONDS_TO_WAIT))
            yield


class Kernel(CPUDispatcher):
    """A function that Python calls."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, {}, options, KernelCompiler)

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, ExitStack() as stack:
            is_kept = isinstance(self._cache, _Cache)
            if signature not in self.overloads and not (is_kept and self._cache.has(signature, self.targetctx)):
                stack.enter_context(event.trigger_event(NOT_CACHED))
                stack.enter_context(collecting_seldom())
                if is_kept:
                    stack.enter_context(self._cache.claimed())
            return super().compile(signature)


class Inner(CPUDispatcher):
    """A function that compiled code calls. If Python does, as in a test, it is compiled again as a kernel."""

    def __init__(self, function: Any, options: dict[str, Any], compiler: type) -> None:
        super().__init__(function, {}, options, compiler)

    def _general(self, kind: Any) -> Any:
        """Numba compiles a function again for each constant that it is given, which can pay only in a `leaf`.

        Even there a 0 is mostly where a counter starts, which Numba tries before it finds that the counter moves.
        """
        is_zero = isinstance(kind, types.IntegerLiteral) and kind.literal_value == 0
        is_constant = isinstance(kind, types.IntegerLiteral | types.BooleanLiteral)
        return kind.literal_type if is_zero or (is_constant and self.targetoptions.get("_nrt", True)) else kind

    def get_call_template(self, arguments: Any, keys: Any) -> Any:
        general = {name: self._general(kind) for name, kind in dict(keys).items()}
        return super().get_call_template(tuple(map(self._general, arguments)), general)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result

    @cached_property
    def _as_kernel(self) -> Kernel:
        return Kernel(self.py_func, self.targetoptions)

    def __call__(self, *arguments: Any, **keys: Any) -> Any:
        return self._as_kernel(*arguments, **keys)
