"""Whether the hot loops use vector instructions on this machine."""

import gc
import re
from collections import defaultdict
from collections.abc import Iterator

from numba.core.dispatcher import Dispatcher

import designs
from common import Effort, Table, our_cost
from targets import WORK

# By module, since LLVM folds small functions into their callers.
_HOT = {
    "`btn`: likelihood, score and information": "methods.shared.three_class",
    "the default p-values of a status": "methods.valid.status",
    "`single_snp`: likelihood, score and information": "methods.single_snp.likelihood",
    "`haplotype_glm`: likelihood, score and information": "methods.haplotype_glm.likelihood",
    "phasing: EM": "genetics.em",
    "`sem`: probit margins and sample statistics": "methods.sem.statistics",
    "`sem`: correlations": "methods.sem.correlations",
    "`mem`: REML": "methods.mem.reml",
    "`cart_bn`: sums by genotype, trees and networks": "methods.cart_bn",
    "`haba`: the best marker for a place": "methods.haba.places",
    "`haba`: the scan of pairs": "methods.haba.pairs",
    "simulating a `btn` trait": "simulation.outcomes.logistic",
    "simulating a latent trait": "simulation.populations.latent",
    "random numbers in bulk": "numerics.lanes",
    "other random numbers": "numerics.random",
}
_FUNCTION = re.compile(r"^(?:\.?L)?_?_ZN10haplopower(\w+):.*?^\.?Lfunc_end", re.MULTILINE | re.DOTALL)
# Arithmetic, comparisons and bit counts on whole vectors, for x86 and ARM. Moves and zeroing prove nothing.
_VECTOR = re.compile(
    r"\s(v?(add|sub|mul|div|sqrt|fn?m(add|sub)\d+)p[sd]|v?p(add|sub|cmp|and|or|shufb|sadbw|opcnt)\w*)\s"
    r"|\s(f?(add|sub|mul|div|ml[as]|cm\w\w)|and|orr|cnt)(\s+v\d+)?\.\d+[bhsd]"
)


def _assembly(kernel: Dispatcher) -> Iterator[str]:
    """From the optimised code in the compile cache, which Numba's inspect_asm refuses to show."""
    for compiled in kernel.overloads.values():
        library = compiled.library
        yield library.codegen._tm.emit_assembly(library._get_module_for_linking().clone())


def _name(mangled: str) -> str:
    parts = []
    while length := re.match(r"\d+", mangled):
        stop = length.end() + int(length[0])
        parts.append(mangled[length.end() : stop])
        mangled = mangled[stop:]
    return ".".join(parts)


def _loops(body: str) -> Iterator[list[str]]:
    """Blocks that jump back to their own start: the innermost loops without branches."""
    for label, block in re.findall(r"^(\.?LBB\w+):(.*?)(?=^\.?LBB|\Z)", body, re.MULTILINE | re.DOTALL):
        if back := re.search(rf"{re.escape(label)}$", block, re.MULTILINE):
            yield block[: back.end()].splitlines()


def vector_loops() -> dict[str, list[list[str]]]:
    """For each function in the kernels that are loaded, the vector instructions of each loop that has some."""
    found: dict[str, list[list[str]]] = defaultdict(list)
    for kernel in [own for own in gc.get_objects() if issubclass(type(own), Dispatcher) and own.stats.cache_path]:
        for function in (match for text in _assembly(kernel) for match in _FUNCTION.finditer(text)):
            loops = [own for loop in _loops(function[0]) if (own := list(filter(_VECTOR.search, loop)))]
            found[_name(function[1])] = max(found[_name(function[1])], loops, key=len)
    return found


def assembly(effort: Effort) -> Iterator[Table]:
    table = Table("assembly", "Vector instructions in the hot loops")
    for study in (*(work.study for work in WORK), designs.with_method(designs.rule(8), "haba", permutations=0)):
        our_cost(study, 2)
    found = vector_loops()
    for what, module in _HOT.items():
        loops = [loop for name, own in found.items() if name.startswith(f"{module}.") for loop in own]
        lines = "".join(line for loop in loops for line in loop)
        bits = 512 if "zmm" in lines else 256 if "ymm" in lines else 128 if loops else None
        counts = {"Vector loops": len(loops), "Most in one": max(map(len, loops), default=0), "Widest, bits": bits}
        table.rows.append({"Work": what, "Module": f"`{module}`"} | counts | {"Vectorised": bool(loops)})
    yield table
