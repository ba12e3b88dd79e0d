"""Firth's estimator: the likelihood times the root of the determinant of the information (Biometrika 80:27).

Where phase is uncertain, the information in the penalty is the expectation over each person's diplotypes. That is
Firth's penalty when phase is known, and it keeps every estimate finite.
"""

import math

import numpy as np

from haplopower.methods.shared.mixture import Mixture, add_products, evaluate, linear_predictor
from haplopower.methods.shared.newton import ROUNDING, SHORTEST_STEP, Solver, factorise, move, project
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import cholesky_solve, copy, dot, forward_solve
from haplopower.numerics.rows import fill

_MOST_STEPS, _LONGEST_STEP = 500, 2.0
_TOLERANCE = 1e-15  # on twice the gain that a step promises
_LEAST_BEND = 1e-3  # a step along which the slope changed by less of what was expected tells nothing of the curvature


@leaf
def _penalised(model: Mixture, solver: Solver, free: int, theta: Floats, expected: Floats, row: Floats) -> float:
    """The penalised log-likelihood. The model's score gains the penalty's; `solver.factor` is of `expected`."""
    value, risk, variance = evaluate(model, theta), model.scratch[0], model.scratch[1]
    linear_predictor(model, theta, risk)
    for i in range(len(risk)):
        risk[i] = 1.0 / (1.0 + math.exp(-risk[i]))
        variance[i] = model.prior[i] * risk[i] * (1.0 - risk[i])
    for j in range(len(theta)):
        fill(expected[j], 0.0)
    add_products(model.design, variance, 1.0, expected, model.scratch[2])
    factorise(solver, free, expected)
    for i in range(len(risk)):
        for j in range(len(theta)):
            row[j] = model.design[j, i]
        project(solver, free, row)
        leverage = variance[i] * forward_solve(solver.factor, solver.step, free)
        for j in range(len(theta)):
            model.score[j] += leverage * (0.5 - risk[i]) * row[j]
    for a in range(free):
        value += math.log(solver.factor[a, a])
    return value


@routine
def maximise_penalised(model: Mixture, solver: Solver, free: int, theta: Floats) -> float:
    """Climb from `theta` and return the penalised maximum, or NaN if none was found.

    The penalty's curvature is costly, and can outweigh the likelihood's in a small class, so this is BFGS from the
    expected information. With 40 people that takes 11 passes, where Newton's steps on that information often take
    hundreds. It leaves in `solver.factor` the observed information if that is positive definite, else the expected.
    """
    size = len(theta)
    expected, row, step = np.empty((size, size)), np.empty(size), np.empty(size)
    taken, change, bent = np.empty(size), np.empty(size), np.empty(size)
    value = _penalised(model, solver, free, theta, expected, row)
    curvature = expected.copy()
    for _ in range(_MOST_STEPS):
        factorise(solver, free, curvature)
        project(solver, free, model.score)
        if cholesky_solve(solver.factor, solver.step, free) < _TOLERANCE:
            for j in range(size):
                solver.diverged[j] = False
            definite = factorise(solver, free, model.information) or factorise(solver, free, expected)
            return value if definite else np.nan
        copy(solver.step, step)
        copy(theta, solver.base)
        copy(model.score, change)
        length, reached = 1.0, -np.inf
        for a in range(free):
            length = min(length, _LONGEST_STEP / abs(step[a]))
        while not reached >= value - ROUNDING * abs(value):
            if not length > SHORTEST_STEP:
                return np.nan
            copy(solver.base, theta)
            for a in range(free):
                move(solver, a, length * step[a], theta)
            reached, length = _penalised(model, solver, free, theta, expected, row), 0.5 * length
        for j in range(size):
            taken[j], change[j] = theta[j] - solver.base[j], change[j] - model.score[j]
        for j in range(size):
            bent[j] = dot(curvature[j], taken)
        value, along_change, along_bent = reached, dot(taken, change), dot(taken, bent)
        if along_change > _LEAST_BEND * along_bent:
            for j in range(size):
                for k in range(size):
                    curvature[j, k] += change[j] * change[k] / along_change - bent[j] * bent[k] / along_bent
    return np.nan
