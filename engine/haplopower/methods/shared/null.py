"""The fit without genotypes, which every regression is tested against."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.pairs import Patterns
from haplopower.methods.shared.newton import FOR_ESTIMATES, Model, Solver, empty_solver, maximise, set_direction
from haplopower.methods.shared.people import COVARIATES_GIVE_TRAIT, FINE, NOT_CONVERGED, People
from haplopower.methods.shared.three_class import (
    CLASSES,
    CURVATURES,
    RESIDUALS,
    SQUARES,
    Units,
    sum_by_pattern,
    three_class,
    units_of,
)
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.rows import add_rows, fill, total

# Above this logistic log-likelihood everyone's own status is the likelier, so the predictors separate the data.
_SEPARATED = -math.log(2.0)


class Null(NamedTuple):
    loglik: float
    effects: Floats  # the intercept, then the covariates'
    units: Units  # with their sums
    factor: Floats  # Cholesky's, of the information on the effects


@leaf
def fit_null(model: Model, solver: Solver, sample: People, intercepts: int, theta: Floats, tolerance: float) -> float:
    """Return the log-likelihood. The solver's first directions are left as those of `sample.start`.

    `theta` begins with the intercepts, which move as one, and the covariates' effects. For a continuous trait it
    ends with the log deviation. The rest are held at 0.
    """
    free = len(sample.columns)
    fill(theta, 0.0)
    fill(solver.directions[0], 0.0)
    for j in range(intercepts):
        theta[j], solver.directions[0, j] = sample.start[0], 1.0
    for a in range(1, free):
        theta[intercepts + a - 1] = sample.start[a]
        set_direction(solver, a, intercepts + a - 1)
    if not sample.binary:
        theta[-1] = sample.start[-1]
        set_direction(solver, free, len(theta) - 1)
        free += 1
    return maximise(model, solver, free, theta, tolerance, -np.inf)


@inline
def null_failure(sample: People, loglik: float) -> int:
    """FINE, or a position in the people's FAILURES."""
    if sample.binary and loglik > _SEPARATED:
        return COVARIATES_GIVE_TRAIT
    return NOT_CONVERGED if math.isnan(loglik) else FINE


@routine
def null_by_pattern(sample: People, patterns: Patterns) -> Null:
    """With the sums that a score test needs. For a continuous trait, those take the unbiased residual variance."""
    (size, n), units = sample.columns.shape, units_of(sample.columns, sample.counts, sample.binary, patterns)
    if sample.binary:
        theta = np.empty(CLASSES + size - 1)
        model, solver = three_class(units), empty_solver(len(theta))
        loglik = fit_null(model, solver, sample, CLASSES, theta, FOR_ESTIMATES)
        sum_by_pattern(model, units)
        return Null(loglik, theta[CLASSES - 1 :], units, solver.factor)

    precision = math.exp(-2.0 * sample.start[-1]) * (n - size) / n
    sums, factor, residuals = units.sums, np.zeros((size, size)), units.sign.copy()
    add_rows(residuals, -1.0, sample.start[1:-1], units.covariates)
    for g in range(len(patterns.people)):
        begin, end = units.starts[g], units.starts[g + 1]
        own = residuals[begin:end]
        sums[RESIDUALS, g], sums[SQUARES, g] = precision * total(own), precision**2 * dot(own, own)
        sums[CURVATURES, g] = precision * len(own)
        for j in range(size - 1):
            sums[CURVATURES + 1 + j, g] = precision * total(units.covariates[j, begin:end])
    factor[0, 0] = math.sqrt(n * precision)
    for j in range(size - 1):
        for k in range(j + 1):
            factor[1 + j, 1 + k] = math.sqrt(precision) * sample.factor[j, k] / sample.scale[j]
    return Null(-n * (sample.start[-1] + 0.5 * math.log(2.0 * math.pi * math.e)), sample.start[:-1], units, factor)
