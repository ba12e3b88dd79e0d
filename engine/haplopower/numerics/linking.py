"""Optimising and assembling compiled code once, and not at every level of calls.

Numba gives each function a wrapper for Python, copies into it all that it calls, then optimises and assembles the
whole, so a loop five calls deep is compiled five times. Here an inner function stops at tidied LLVM code. A kernel
takes in a copy of each that it needs, and only then is machine code made.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from haplopower.numerics.references import count_plainly


class _Library(JITCodeLibrary):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.callees: dict[JITCodeLibrary, None] = {}  # direct or not; each comes before its callers

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _InnerLibrary):
            self.callees |= library.callees
        self.callees[library] = None

    def _optimize_functions(self, module: Any) -> None:
        """Only so far that counts of references which cancel can be found. The kernel's passes do the rest."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())

    def _link_callees(self, module: Any) -> None:
        for library in reversed(self.callees):  # LLVM leaves out a function that nothing linked so far calls
            self._reload_init.update(library._reload_init)
            is_inner = isinstance(library, _InnerLibrary)
            module.link_in(library._final_module if is_inner else library._get_module_for_linking(), preserve=True)


class _InnerLibrary(_Library):
    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles in its own way."""
        module = self._final_module.clone()
        self._link_callees(module)
        return module


class _KernelLibrary(_Library):
    def finalize(self) -> None:
        self._link_callees(self._final_module)
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.is_declaration and function.name.startswith("_ZN10haplopower"):
                raise RuntimeError(f"{self.name} was not fully linked: {function.name}")
            # Make the copies private. Else a kernel might call those of another, whose sums are ordered differently,
            # and the last bit of its results would depend on which was loaded first.
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "private"  # "internal" would leave its name for other code to find
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        count_plainly(self._final_module)


def _has_nested_loops(blocks: Any) -> bool:
    graph = compute_cfg_from_blocks(blocks)
    return any(len(graph.in_loops(header)) > 1 for header in graph.loops())


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        result = super().compile_extra(function)
        for environment in result._find_referenced_environments():  # as loading it from the cache does
            result.codegen.set_env(environment.env_name, environment)
        return result


class InnerCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        library, flags = _InnerLibrary(self.state.targetctx.codegen(), function.__qualname__), self.state.flags
        self.state.library, flags.no_compile, flags.no_cpython_wrapper = library, True, True
        result = super().compile_extra(function)
        # Such a call costs little beside its work. Inlined, its loops would be slow to compile and short of registers.
        if not flags.forceinline and _has_nested_loops(self.state.func_ir.blocks):
            library.get_function(result.fndesc.llvm_func_name).add_function_attribute("noinline")
        library.finalize()
        key = object()  # Numba finds a callee's code by its entry point, and this one has none
        result.target_context.insert_user_function(key, result.fndesc, [library])
        return result._replace(entry_point=key)


class DisjointCompiler(InnerCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)
