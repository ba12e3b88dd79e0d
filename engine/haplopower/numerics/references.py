"""Reference counts without atomic operations, which took a tenth of a small replicate.

No count is shared between threads: each call of a kernel gets new ones for its arguments, and none starts a thread.
"""

from typing import Any

import llvmlite.binding as llvm

_NAMES = ("NRT_incref", "NRT_decref")
_COUNTING = """
declare void @NRT_MemInfo_call_dtor(ptr)

define void @NRT_incref(ptr %count) nounwind {
  %unowned = icmp eq ptr %count, null
  br i1 %unowned, label %done, label %raise
raise:
  %before = load i64, ptr %count
  %after = add i64 %before, 1
  store i64 %after, ptr %count
  br label %done
done:
  ret void
}

define void @NRT_decref(ptr %count) nounwind {
  %unowned = icmp eq ptr %count, null
  br i1 %unowned, label %done, label %lower
lower:
  %before = load i64, ptr %count
  %after = sub i64 %before, 1
  store i64 %after, ptr %count
  %unused = icmp eq i64 %after, 0
  br i1 %unused, label %free, label %done
free:
  tail call void @NRT_MemInfo_call_dtor(ptr %count)
  br label %done
done:
  ret void
}
"""


def count_plainly(module: Any) -> None:
    """Give a kernel's optimised module its own copies of the two functions with which Numba counts."""
    if not any(function.name in _NAMES and function.linkage.name != "private" for function in module.functions):
        return
    own = llvm.parse_assembly(_COUNTING)
    own.triple, own.data_layout = module.triple, module.data_layout
    module.link_in(own)
    for name in _NAMES:
        module.get_function(name).linkage = "private"
