"""Rows on which loops run in whole vectors."""

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, routine

_STRIDE = 32  # numbers that one turn of a vectorised loop may take
_LINE = 8  # numbers in a cache line


@inline
def aligned_width(length: int) -> int:
    return (length + _STRIDE - 1) // _STRIDE * _STRIDE


@routine
def aligned_rows(rows: int | np.int64, length: int) -> Floats:
    """Of `aligned_width`, and not filled. Each starts a cache line, since a vector across two is slower to load."""
    width = aligned_width(length)
    room = np.empty(rows * width + _LINE)
    first = -(np.int64(room.ctypes.data) // room.itemsize) % _LINE
    return room[first : first + rows * width].reshape(rows, width)
