"""The exact null distribution of the restricted likelihood ratio for one variance (Crainiceanu and Ruppert, 2004).

It depends on the data only through the eigenvalues of the groups' products, with the fixed effects projected out.
"""

import math

import numpy as np

from haplopower.methods.mem.reml import Model, evaluate
from haplopower.numerics import random
from haplopower.numerics.arrays import Floats, Words
from haplopower.numerics.jit import kernel, leaf

_GRID = 64


def null_statistics(model: Model, gene: int, draws: int, key: int, counter: int) -> Floats:
    evaluate(model, np.zeros(len(model.pull)))
    groups = slice(model.starts[gene], model.starts[gene + 1])
    eigenvalues = np.linalg.eigvalsh(model.projected[groups, groups])
    statistics = np.empty(draws)
    _draw(eigenvalues[eigenvalues > 1e-9 * eigenvalues[-1]], model.df, key, counter, statistics)
    return statistics


def tail_share(ordered: Floats, statistics: Floats) -> Floats:
    """(r + 1) / (n + 1), where r of the n ordered draws are at least as large."""
    p = (len(ordered) - np.searchsorted(ordered, statistics) + 1) / (len(ordered) + 1)
    return np.where(np.isnan(statistics), np.nan, p)


@leaf
def _chi_square(state: Words, df: int) -> float:
    """By Marsaglia and Tsang's method for the gamma distribution, which needs a shape of 1 or more."""
    if df < 2:
        return df * random.normal(state) ** 2
    shape = 0.5 * df - 1.0 / 3.0
    while True:
        x = random.normal(state)
        cube, u = (1.0 + x / math.sqrt(9.0 * shape)) ** 3, random.uniform(state)
        if cube > 0.0 and (u < 1.0 - 0.0331 * x**4 or math.log(u) < 0.5 * x * x + shape * (1 - cube + math.log(cube))):
            return 2.0 * shape * cube


@kernel
def _draw(eigenvalues: Floats, df: int, key: int, counter: int, statistics: Floats) -> None:
    """Each draw minimises exp(deviance / df), which needs no logarithm, on a grid of ratios and then by a parabola."""
    rank, largest = len(eigenvalues), eigenvalues[-1]
    reach = math.log(3e3 * largest / eigenvalues[rank // 2])
    weights, penalty, values = np.empty((rank, _GRID)), np.empty(_GRID), np.empty(_GRID)
    for g in range(_GRID):
        ratio, log_determinant = math.expm1(reach * (g / (_GRID - 1)) ** 2) / largest, 0.0
        for s in range(rank):
            log_determinant += math.log1p(ratio * eigenvalues[s])
        penalty[g] = math.exp(log_determinant / df)
        for s in range(rank):
            weights[s, g] = penalty[g] / (1.0 + ratio * eigenvalues[s])
    state = np.empty(4, np.uint64)
    random.seed(state, key, counter)
    for draw in range(len(statistics)):
        rest = _chi_square(state, df - rank)
        for g in range(_GRID):
            values[g] = rest * penalty[g]
        for s in range(rank):
            square = random.normal(state) ** 2
            for g in range(_GRID):
                values[g] += square * weights[s, g]
        best, lowest = 0, values[0]
        for g in range(1, _GRID):
            if values[g] < lowest:
                best, lowest = g, values[g]
        if 0 < best < _GRID - 1:
            left, right = values[best - 1] - lowest, values[best + 1] - lowest
            lowest -= (left - right) ** 2 / (8.0 * (left + right))
        statistics[draw] = df * math.log(values[0] / lowest) if best else 0.0
