"""The exact null distribution of the restricted likelihood ratio for one variance (Crainiceanu and Ruppert, 2004).

It depends on the data only through the eigenvalues of the groups' products, with the fixed effects projected out.
"""

import math

import numpy as np

from haplopower.methods.mem.reml import Model, evaluate
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Floats, Words
from haplopower.numerics.jit import kernel, leaf
from haplopower.numerics.rows import add_rows, fill
from haplopower.numerics.special import sum_of_logs

_GRID = 64
_LAST_RATIO = 3e3  # of the grid, times the median eigenvalue
_ROUNDING = 1e-9  # of an eigenvalue, as a share of the largest
_AT_ONCE = 128  # draws
_SQUEEZE = 0.0331  # Marsaglia and Tsang's, which accepts most draws without a logarithm


def null_statistics(model: Model, gene: int, draws: int, key: int, counter: int) -> Floats:
    evaluate(model, np.zeros(len(model.pull)))
    groups = slice(model.starts[gene], model.starts[gene + 1])
    eigenvalues = np.linalg.eigvalsh(model.projected[groups, groups])
    statistics = np.empty(draws)
    _draw(eigenvalues[eigenvalues > _ROUNDING * eigenvalues[-1]], model.df, key, counter, statistics)
    return statistics


@leaf
def _fill_chi_squares(state: Words, streams: Words, df: int, normals: Floats, out: Floats) -> None:
    """By Marsaglia and Tsang's method for the gamma distribution, which needs a shape of 1 or more."""
    if df < 2:
        lanes.fill_normals(streams, out)
        for i in range(len(out)):
            out[i] = out[i] ** 2 if df == 1 else 0.0
        return
    shape, done = 0.5 * df - 1.0 / 3.0, 0
    while True:
        lanes.fill_normals(streams, normals)
        for x in normals:
            cube, u = (1.0 + x / math.sqrt(9.0 * shape)) ** 3, random.uniform(state)
            if cube <= 0.0:
                continue
            if u < 1.0 - _SQUEEZE * x**4 or math.log(u) < 0.5 * x * x + shape * (1.0 - cube + math.log(cube)):
                out[done] = 2.0 * shape * cube
                done += 1
                if done == len(out):
                    return


@leaf
def _minimise(weights: Floats, squares: Floats, df: int, values: Floats, statistics: Floats) -> None:
    """The last axis is the draw. `statistics` holds the lowest value so far, until the end."""
    fill(statistics, math.inf)
    for g in range(_GRID):
        row = values[g]
        fill(row, 0.0)
        add_rows(row, 1.0, weights[g], squares)
        for i in range(len(statistics)):
            statistics[i] = min(statistics[i], row[i])
    for i in range(len(statistics)):
        best, lowest = 0, statistics[i]
        while values[best, i] > lowest:
            best += 1
        if 0 < best < _GRID - 1:
            left, right = values[best - 1, i] - lowest, values[best + 1, i] - lowest
            lowest -= (left - right) ** 2 / (8.0 * (left + right))
        statistics[i] = df * math.log(values[0, i] / lowest) if best > 0 else 0.0


@kernel
def _draw(eigenvalues: Floats, df: int, key: int, counter: int, statistics: Floats) -> None:
    """Each draw minimises exp(deviance / df), which needs no logarithm, on a grid of ratios and then by a parabola."""
    rank, largest = len(eigenvalues), eigenvalues[-1]
    reach = math.log(_LAST_RATIO * largest / eigenvalues[rank // 2])
    weights = np.empty((_GRID, rank + 1))  # of each eigenvalue's chi-square, and then of the rest
    for g in range(_GRID):
        ratio, own = math.expm1(reach * (g / (_GRID - 1)) ** 2) / largest, weights[g]
        for s in range(rank + 1):
            own[s] = 1.0 / (1.0 + ratio * eigenvalues[s]) if s < rank else 1.0
        penalty = math.exp(-sum_of_logs(own) / df)
        for s in range(rank + 1):
            own[s] *= penalty
    state, streams = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    random.seed(state, key, counter)
    lanes.split(state, streams)
    squares, values, normals = np.empty((rank + 1, _AT_ONCE)), np.empty((_GRID, _AT_ONCE)), np.empty(lanes.BLOCK)
    for start in range(0, len(statistics), _AT_ONCE):
        for s in range(rank):
            _fill_chi_squares(state, streams, 1, normals, squares[s])
        _fill_chi_squares(state, streams, df - rank, normals, squares[rank])
        _minimise(weights, squares, df, values, statistics[start : start + _AT_ONCE])
