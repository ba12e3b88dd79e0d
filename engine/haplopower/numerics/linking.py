"""Linking compiled code once, and not at every level of calls.

Numba copies all that a function calls into it, then optimises and assembles the whole again, so a loop five calls
deep is compiled five times. Here inner functions call each other by symbol, and only a kernel takes in copies, which
its cache file and inlining need. That nearly halves the wait on a first run.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InnerLibrary(JITCodeLibrary):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.callees: dict[_InnerLibrary, None] = {}  # direct or not

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _InnerLibrary):
            library.get_pointer_to_function("")  # finalises it, so that its symbols exist
            self.callees |= library.callees | {library: None}
        else:
            super().add_linking_library(library)

    def _verify_declare_only_symbols(self) -> None:
        """The callees are declared only, on purpose."""


class _KernelLibrary(JITCodeLibrary):
    def add_linking_library(self, library: Any) -> None:
        for each in (library, *getattr(library, "callees", ())):
            super().add_linking_library(each)


def _compiler(kind: type) -> type:
    class WithLibrary(Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    # Should Numba rename the one private method that is replaced above, compile in its usual way.
    return WithLibrary if hasattr(JITCodeLibrary, "_verify_declare_only_symbols") else Compiler


INNER, KERNEL = _compiler(_InnerLibrary), _compiler(_KernelLibrary)
