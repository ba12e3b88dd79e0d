"""Firth's estimator: the likelihood times the root of the determinant of the information (Biometrika 80:27).

Where phase is uncertain, the information in the penalty is the expectation over each person's diplotypes. That is
Firth's penalty when phase is known, and it keeps every estimate finite.
"""

import math

import numpy as np

from haplopower.methods.btn.likelihood import CLASSES, Model, evaluate
from haplopower.methods.btn.newton import Solver, copy, factorise, move, project
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import cholesky_solve, forward_solve


@leaf
def _design_row(model: Model, theta: Floats, person: int, copies: int, row: Floats) -> float:
    """Fill in a person's predictors, were they in this class, and return their risk."""
    eta = 0.0
    for j in range(len(row)):
        row[j] = 1.0 * (j == copies) if j < CLASSES else model.covariates[j - CLASSES, person]
        eta += row[j] * theta[j]
    return 1.0 / (1.0 + math.exp(-eta))


@leaf
def _penalised(model: Model, solver: Solver, free: int, theta: Floats, expected: Floats, row: Floats) -> float:
    """The penalised log-likelihood. The model's score gains the penalty's; `solver.factor` is of `expected`."""
    value, size = evaluate(model, theta), len(theta)
    for j in range(size):
        for k in range(size):
            expected[j, k] = 0.0
    for second_pass in range(2):  # the leverages need the whole information
        for i in range(len(model.sign)):
            for copies in range(CLASSES):
                if model.weights[copies, i] > 0.0:
                    risk = _design_row(model, theta, i, copies, row)
                    variance = model.weights[copies, i] * risk * (1.0 - risk)
                    if second_pass:
                        project(solver, free, row)
                        leverage = variance * forward_solve(solver.factor, solver.step, free)
                        for j in range(size):
                            model.score[j] += leverage * (0.5 - risk) * row[j]
                    else:
                        for j in range(size):
                            for k in range(size):
                                expected[j, k] += variance * row[j] * row[k]
        factorise(solver, free, expected)
    for a in range(free):
        value += math.log(solver.factor[a, a])
    return value


@routine
def maximise_penalised(model: Model, solver: Solver, free: int, theta: Floats) -> float:
    """Climb from `theta` and return the penalised maximum, or NaN if none was found.

    The penalty's curvature is costly, and can outweigh the likelihood's in a small class, so this is BFGS from the
    expected information. It leaves in `solver.factor` the observed information if that is positive definite, else
    the expected.
    """
    size = len(theta)
    expected, row, step = np.empty((size, size)), np.empty(size), np.empty(size)
    taken, change, bent = np.empty(size), np.empty(size), np.empty(size)
    value = _penalised(model, solver, free, theta, expected, row)
    curvature = expected.copy()
    for _ in range(500):
        factorise(solver, free, curvature)
        project(solver, free, model.score)
        if cholesky_solve(solver.factor, solver.step, free) < 1e-15:
            for j in range(size):
                solver.diverged[j] = False
            definite = factorise(solver, free, model.information) or factorise(solver, free, expected)
            return value if definite else np.nan
        copy(solver.step, step)
        copy(theta, solver.base)
        copy(model.score, change)
        length, reached = 1.0, -np.inf
        for a in range(free):
            length = min(length, 2.0 / abs(step[a]))
        while not reached >= value - 1e-13 * abs(value):
            if not length > 1e-12:
                return np.nan
            copy(solver.base, theta)
            for a in range(free):
                move(solver, a, length * step[a], theta)
            reached, length = _penalised(model, solver, free, theta, expected, row), 0.5 * length
        value, along_change, along_bent = reached, 0.0, 0.0
        for j in range(size):
            taken[j], change[j] = theta[j] - solver.base[j], change[j] - model.score[j]
        for j in range(size):
            bent[j] = 0.0
            for k in range(size):
                bent[j] += curvature[j, k] * taken[k]
            along_change, along_bent = along_change + taken[j] * change[j], along_bent + taken[j] * bent[j]
        if along_change > 1e-3 * along_bent:
            for j in range(size):
                for k in range(size):
                    curvature[j, k] += change[j] * change[k] / along_change - bent[j] * bent[k] / along_bent
    return np.nan
