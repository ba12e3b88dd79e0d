"""The eigenvalues of a symmetric tridiagonal matrix, by the QL algorithm with Wilkinson's shift."""

import math

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf
from haplopower.numerics.rows import fill

_NEGLIGIBLE = 1e-13  # beside the diagonal, as a share of the largest entry on it
_MOST_SWEEPS = 60


@leaf
def _sweep(diagonal: Floats, beside: Floats, leading: Floats, top: int, bottom: int) -> None:
    """Chase the shift up one block by rotations."""
    half_gap = (diagonal[top + 1] - diagonal[top]) / (2.0 * beside[top])
    shift = diagonal[top] - beside[top] / (half_gap + math.copysign(math.sqrt(half_gap * half_gap + 1.0), half_gap))
    pivot, sine, cosine, moved = diagonal[bottom] - shift, 1.0, 1.0, 0.0
    for i in range(bottom - 1, top - 1, -1):
        bulge, kept = sine * beside[i], cosine * beside[i]
        length = math.sqrt(bulge * bulge + pivot * pivot)
        beside[i + 1] = length
        sine, cosine = (bulge / length, pivot / length) if length else (0.0, 1.0)
        lower = diagonal[i + 1] - moved
        twist = (diagonal[i] - lower) * sine + 2.0 * cosine * kept
        moved, pivot = sine * twist, cosine * twist - kept
        diagonal[i + 1] = lower + moved
        a, b = leading[i], leading[i + 1]
        leading[i], leading[i + 1] = cosine * a - sine * b, sine * a + cosine * b
    diagonal[top] -= moved
    beside[top], beside[bottom] = pivot, 0.0


@leaf
def find_eigenvalues(diagonal: Floats, beside: Floats, leading: Floats) -> None:
    """Leave them in `diagonal`, and each eigenvector's first entry in `leading`. `beside[i]` joins i and i + 1."""
    size, scale = len(diagonal), 0.0
    fill(leading, 0.0)
    if size:
        leading[0] = 1.0
    for value in diagonal:
        scale = max(scale, abs(value))
    for top in range(size):
        for _ in range(_MOST_SWEEPS):
            bottom = top
            while bottom < size - 1 and abs(beside[bottom]) > _NEGLIGIBLE * scale:
                bottom += 1
            if bottom == top:
                break
            _sweep(diagonal, beside, leading, top, bottom)
