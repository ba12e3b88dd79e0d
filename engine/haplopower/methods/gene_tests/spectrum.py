"""The weighted scores' covariance as a tridiagonal matrix, by Lanczos's method, whose first direction is the burden's.

Up to MOST_DIRECTIONS variants that is exact. Beyond, those directions hold the large eigenvalues, and the many small
ones that are left act as one χ² with their first three cumulants.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.methods.gene_tests.scores import Scores
from haplopower.methods.gene_tests.variants import Variants, combine, total_over
from haplopower.methods.valid.model import multiply, project_out, rescale
from haplopower.numerics import random
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.rows import add_multiple, add_rows, fill

MOST_DIRECTIONS = 200
_PROBES = 16  # random directions, from which the rest's third cumulant is estimated
_NOTHING_LEFT = 1e-10  # as a share of the trace


class Spectrum(NamedTuple):
    diagonal: Floats
    beside: Floats  # [i] joins i and i + 1
    size: int  # the number of variants
    scale: float  # this and the next two are of the rest, as in a `Form`
    df: float
    shift: float


class _ByPerson(NamedTuple):
    starts: Ints
    variants: NDArray[np.uint32]
    copies: Floats  # times the weight


class _Covariance(NamedTuple):
    variants: Variants
    scores: Scores
    weights: Floats
    matrix: Floats  # with no rows, if it is too large to hold
    weighted: Floats  # scratch, for each variant
    combined: Floats  # scratch, for each person


@routine
def _by_person(variants: Variants, weights: Floats, n: int) -> _ByPerson:
    entries, starts = variants.starts[-1], np.zeros(n + 2, np.int64)
    for entry in range(entries):
        starts[variants.people[entry] + 2] += 1
    for i in range(n):
        starts[i + 2] += starts[i + 1]
    out = _ByPerson(starts, np.empty(entries, np.uint32), np.empty(entries))
    for j in range(len(weights)):
        for entry in range(variants.starts[j], variants.starts[j + 1]):
            place = starts[variants.people[entry] + 1]
            out.variants[place], out.copies[place] = j, weights[j] * variants.copies[entry]
            starts[variants.people[entry] + 1] += 1
    return out


@leaf
def _add_sharing(covariance: _Covariance, listed: _ByPerson, j: int, out: Floats) -> None:
    """Add the products of variant j with itself and each earlier one, before the covariates are allowed for."""
    variants = covariance.variants
    for entry in range(variants.starts[j], variants.starts[j + 1]):
        i = variants.people[entry]
        factor = covariance.weights[j] * variants.copies[entry] * covariance.scores.of_people[i]
        for place in range(listed.starts[i], listed.starts[i + 1]):
            other = listed.variants[place]
            out[other] += factor * listed.copies[place]
            if other == j:
                break


@leaf
def _fill_matrix(covariance: _Covariance, listed: _ByPerson) -> None:
    matrix, weights, scores = covariance.matrix, covariance.weights, covariance.scores
    for j in range(len(weights)):
        _add_sharing(covariance, listed, j, matrix[j])
        explained = covariance.weighted[: j + 1]
        fill(explained, 0.0)
        for a in range(len(scores.along)):
            add_multiple(explained, scores.along[a, j], scores.across[a])
            add_multiple(explained, scores.across[a, j], scores.along[a])
        for k in range(j + 1):
            matrix[j, k] = matrix[k, j] = matrix[j, k] - weights[j] * weights[k] * explained[k]


@leaf
def _times(covariance: _Covariance, vector: Floats, out: Floats) -> None:
    if len(covariance.matrix):
        fill(out, 0.0)
        add_rows(out, 1.0, vector, covariance.matrix)
        return
    scores, weighted, combined = covariance.scores, covariance.weighted, covariance.combined
    multiply(vector, covariance.weights, weighted)
    combine(covariance.variants, weighted, combined)
    multiply(combined, scores.of_people, combined)
    for j in range(len(out)):
        out[j] = total_over(covariance.variants, j, combined)
    for a in range(len(scores.along)):
        add_multiple(out, -dot(scores.across[a], weighted), scores.along[a])
        add_multiple(out, -dot(scores.along[a], weighted), scores.across[a])
    multiply(out, covariance.weights, out)


@routine
def _sum_of_squares(covariance: _Covariance, listed: _ByPerson) -> float:
    """Of all the entries, without forming them. With K = A - L it is |A|² - 2 tr(KL) - |L|²."""
    variants, weights, result = covariance.variants, covariance.weights, 0.0
    row = np.zeros(len(weights))
    for j in range(len(weights)):
        _add_sharing(covariance, listed, j, row)
        result -= row[j] ** 2
        for entry in range(variants.starts[j], variants.starts[j + 1]):
            i = variants.people[entry]
            for place in range(listed.starts[i], listed.starts[i + 1]):
                other = listed.variants[place]
                result, row[other] = result + 2.0 * row[other] ** 2, 0.0
                if other == j:
                    break
    along, across = covariance.scores.along.copy(), covariance.scores.across.copy()
    for a in range(len(along)):
        multiply(along[a], weights, along[a])
        multiply(across[a], weights, across[a])
    for a in range(len(along)):
        _times(covariance, along[a], row)
        result -= 4.0 * dot(across[a], row)
        for b in range(len(along)):
            crossed = dot(across[a], along[b]) * dot(across[b], along[a])
            result -= 2.0 * (crossed + dot(along[a], along[b]) * dot(across[a], across[b]))
    return result


@leaf
def _new_direction(basis: Floats, out: Floats) -> None:
    """At right angles to these, for when the matrix leads nowhere new: from the variant that they cover least."""
    fill(out, 0.0)
    for row in range(len(basis)):
        for j in range(len(out)):
            out[j] += basis[row, j] ** 2
    least = 0
    for j in range(len(out)):
        if out[j] < out[least]:
            least = j
    fill(out, 0.0)
    out[least] = 1.0
    project_out(basis, out)


@leaf
def _lanczos(covariance: _Covariance, trace: float, basis: Floats, diagonal: Floats, beside: Floats) -> int:
    """Return the number of directions. They stop once they hold the whole trace."""
    fill(basis[0], 1.0 / math.sqrt(basis.shape[1]))
    left = trace
    for k in range(len(diagonal)):
        following = basis[k + 1]
        _times(covariance, basis[k], following)
        diagonal[k], beside[k] = dot(following, basis[k]), 0.0
        left -= diagonal[k]
        if left <= _NOTHING_LEFT * trace or k + 1 == len(diagonal):
            return k + 1
        add_multiple(following, -diagonal[k], basis[k])
        if k:
            add_multiple(following, -beside[k - 1], basis[k - 1])
        project_out(basis[: k + 1], following)  # or rounding would bring back directions that are found
        beside[k] = math.sqrt(dot(following, following))
        if beside[k] < _NOTHING_LEFT * trace:
            beside[k] = 0.0
            _new_direction(basis[: k + 1], following)
        rescale(following, 1.0 / math.sqrt(dot(following, following)))
    return len(diagonal)


@routine
def _typical_eigenvalue(covariance: _Covariance, basis: Floats) -> float:
    """Σ λ³ / Σ λ² at right angles to these directions, by Hutchinson's estimator."""
    state, room = np.empty(4, np.uint64), np.empty((2, basis.shape[1]))
    probe, image, second, third = room[0], room[1], 0.0, 0.0
    random.seed(state, 0, 0)
    for _ in range(_PROBES):
        for j in range(len(probe)):
            probe[j] = 1.0 if random.uniform(state) < 0.5 else -1.0
        project_out(basis, probe)
        _times(covariance, probe, image)
        project_out(basis, image)
        _times(covariance, image, probe)
        second, third = second + dot(image, image), third + dot(image, probe)
    return third / second


@routine
def spectrum_of(variants: Variants, scores: Scores, weights: Floats) -> Spectrum:
    size, n, trace = len(weights), len(scores.of_people), 0.0
    for j in range(size):
        trace += weights[j] ** 2 * scores.variances[j]
    steps, held = min(size, MOST_DIRECTIONS), size if size <= MOST_DIRECTIONS else 0
    covariance = _Covariance(variants, scores, weights, np.zeros((held, held)), np.empty(size), np.empty(n))
    listed = _by_person(variants, weights, n)
    if held:
        _fill_matrix(covariance, listed)
    basis, diagonal, beside = np.empty((steps + 1, size)), np.empty(steps), np.empty(steps)
    steps = _lanczos(covariance, trace, basis, diagonal, beside)
    diagonal, beside = diagonal[:steps], beside[:steps]
    if not held and steps == MOST_DIRECTIONS:
        squares = _sum_of_squares(covariance, listed) - dot(diagonal, diagonal) - 2.0 * dot(beside, beside)
        scale = _typical_eigenvalue(covariance, basis[:steps])
        if squares > 0.0 and scale > 0.0:
            return Spectrum(diagonal, beside, size, scale, squares / scale**2, trace - diagonal.sum() - squares / scale)
    return Spectrum(diagonal, beside, size, 0.0, 0.0, 0.0)
