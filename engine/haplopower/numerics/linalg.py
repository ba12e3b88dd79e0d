"""Small dense linear algebra as plain loops, which compile ten times faster than LAPACK bindings and do not allocate.

Each function works on the leading `size` rows and columns of its arguments.
"""

import math

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf

_LEAST_PIVOT = 1e-11  # as a share of its diagonal entry; a smaller one is rounding error
_TINY = 1e-300  # keeps the pivot of a row of zeros positive
_NEGLIGIBLE = 1e-13  # off the diagonal, as a share of the largest entry on it
_MOST_SWEEPS = 30


@inline
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@leaf
def cholesky(matrix: Floats, size: int) -> bool:
    """Overwrite the lower triangle with its Cholesky factor, and say whether the matrix was positive definite.

    If it was not, bad pivots are made positive, so that a Newton step from the factor still points uphill.
    """
    definite = True
    for j in range(size):
        floor = _LEAST_PIVOT * abs(matrix[j, j]) + _TINY
        for i in range(j, size):
            value = matrix[i, j]
            for k in range(j):
                value -= matrix[i, k] * matrix[j, k]
            if i > j:
                matrix[i, j] = value / matrix[j, j]
            else:
                definite = definite and value > floor
                matrix[j, j] = math.sqrt(max(abs(value), floor))
    return definite


@leaf
def forward_solve(factor: Floats, vector: Floats, size: int) -> float:
    """Overwrite v with L⁻¹v, and return its squared length, v'A⁻¹v."""
    square = 0.0
    for i in range(size):
        value = vector[i]
        for k in range(i):
            value -= factor[i, k] * vector[k]
        vector[i] = value / factor[i, i]
        square += vector[i] * vector[i]
    return square


@leaf
def cholesky_solve(factor: Floats, vector: Floats, size: int) -> float:
    """Overwrite v with A⁻¹v, given the factor of A, and return v'A⁻¹v."""
    square = forward_solve(factor, vector, size)
    for i in range(size - 1, -1, -1):
        value = vector[i]
        for k in range(i + 1, size):
            value -= factor[k, i] * vector[k]
        vector[i] = value / factor[i, i]
    return square


@leaf
def diagonalise(matrix: Floats, vector: Floats, size: int) -> None:
    """Rotate a symmetric matrix until its diagonal holds the eigenvalues (Jacobi), and rotate `vector` with it."""
    scale = 0.0
    for i in range(size):
        scale = max(scale, abs(matrix[i, i]))
    for _ in range(_MOST_SWEEPS):
        settled = True
        for i in range(size):
            for j in range(i):
                off, a, b = matrix[i, j], matrix[i, i], matrix[j, j]
                if abs(off) > _NEGLIGIBLE * scale:
                    settled = False
                    ratio = (b - a) / (2.0 * off)
                    t = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1.0))
                    c = 1.0 / math.sqrt(t * t + 1.0)
                    s = t * c
                    for k in range(size):
                        x, y = matrix[i, k], matrix[j, k]
                        matrix[i, k] = matrix[k, i] = c * x - s * y
                        matrix[j, k] = matrix[k, j] = s * x + c * y
                    matrix[i, i], matrix[j, j], matrix[i, j], matrix[j, i] = a - t * off, b + t * off, 0.0, 0.0
                    vector[i], vector[j] = c * vector[i] - s * vector[j], s * vector[i] + c * vector[j]
        if settled:
            return
