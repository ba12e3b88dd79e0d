"""Linking compiled code once, and not at every level of calls.

Numba copies all that a function calls into it, then optimises and assembles the whole again, so a loop five calls
deep is compiled five times. Here inner functions call each other by symbol, and only a kernel takes in copies, which
its cache file and inlining need. That nearly halves the wait on a first run.
"""

import re
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from haplopower.numerics.references import count_plainly


class _Library(JITCodeLibrary):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.callees: dict[_InnerLibrary, None] = {}  # direct or not; each comes before its callers

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _InnerLibrary):
            library.get_pointer_to_function("")  # finalises it, so that its symbols exist
            self.callees |= library.callees | {library: None}
        else:
            super().add_linking_library(library)


class _InnerLibrary(_Library):
    pass


class _KernelLibrary(_Library):
    def finalize(self) -> None:
        for library in reversed(self.callees):  # LLVM leaves out a function that nothing linked so far calls
            JITCodeLibrary.add_linking_library(self, library)
        super().finalize()
        # A symbol left open would work now, and crash the next process that loads the cache file.
        if left := re.search(r"^declare .*@\"?_ZN10haplopower\w*", self.get_llvm_str(), re.MULTILINE):
            raise RuntimeError(f"{self.name} was not fully linked: {left[0]}")

    def _optimize_final_module(self) -> None:
        # Make the copies private. Else the process that compiles would call the originals, whose sums are ordered
        # differently, and its results would differ in the last bit from those of one that loads the cache.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "private"  # "internal" would leave its name for other code to find
        super()._optimize_final_module()
        count_plainly(self._final_module)


def _compiler(kind: type, noalias: bool = False) -> type:
    class WithLibrary(Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            self.state.flags.noalias = noalias
            return super().compile_extra(function)

    return WithLibrary


INNER, DISJOINT, KERNEL = _compiler(_InnerLibrary), _compiler(_InnerLibrary, noalias=True), _compiler(_KernelLibrary)
