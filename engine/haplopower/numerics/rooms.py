"""Room for rows of people."""

import mmap

import numpy as np
from numba import types

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import routine
from haplopower.numerics.vectors import WIDTH

_LARGE = 4 << 20  # bytes, from which NumPy too asks for huge pages
_PAGE, _HUGE_PAGES = mmap.PAGESIZE, getattr(mmap, "MADV_HUGEPAGE", 0)  # only Linux has those
_advise = types.ExternalFunction("madvise", types.intc(types.intp, types.intp, types.intc))


@routine
def empty_rows(count: int, n: int) -> Floats:
    """They start on a cache line. Large rows are fresh from the system, whose small pages cost more than a fit."""
    room = np.empty(count * n + WIDTH)
    address = np.int64(room.ctypes.data)
    if _HUGE_PAGES and room.nbytes >= _LARGE:
        _advise(address + -address % _PAGE, room.nbytes - _PAGE, _HUGE_PAGES)
    first = -address // 8 % WIDTH
    return room[first : first + count * n].reshape(count, n)
