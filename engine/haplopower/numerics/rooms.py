"""Room for rows of people."""

import mmap

import numpy as np
from numba import types

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, routine
from haplopower.numerics.vectors import WIDTH

_STRIDE = 32  # numbers that one turn of LLVM's vectorised loop may take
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


@inline
def aligned_width(length: int) -> int:
    return (length + _STRIDE - 1) // _STRIDE * _STRIDE


@routine
def aligned_rows(count: int | np.int64, length: int) -> Floats:
    """Empty rows of `aligned_width`, on which loops run in whole vectors."""
    return empty_rows(int(count), aligned_width(length))


@routine
def vector_rows(count: int | np.int64, vectors: int) -> Floats:
    """Empty rows of floats for so many vectors."""
    return empty_rows(int(count), vectors * WIDTH)
