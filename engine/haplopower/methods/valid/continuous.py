"""The null hypothesis of a continuous trait: weighted least squares, then normal scores of the residuals."""

import math

from haplopower.methods.valid.model import (
    KURTOSIS,
    POINTS,
    RESIDUAL,
    ROOT,
    SCRATCH,
    SKEWNESS,
    SPREAD,
    TIED,
    Regression,
    multiply,
    orthonormalise,
    project_out,
    rescale,
    set_plain_basis,
)
from haplopower.methods.valid.scores import has_block, normal_scores, sort_roughly, tabulate_law
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_multiple, fill, total
from haplopower.numerics.special import exp

_MANY_TIES = 0.15  # of the people at one value; ranks of their residuals would be mostly noise
_MOST_STEPS = 12
_MEDIAN_OVER_MEAN = 0.75  # the scale at which `bounded` averages a half, over the mean size of normal residuals
_SENSITIVITY = 0.35  # the fall in the mean of `bounded`, for each unit of the log of the scale
_SETTLED = 0.1  # a χ² of the scale's misfit
_WIDEST = 3.0  # the log of a person's scale, from the mean
_LEAST_VARIANCE = 0.25  # as a share of the mean
_NORMAL_SKEWNESS, _NORMAL_KURTOSIS = 0.1, 0.2  # within these, even one person's tail is near the normal's
_EXACT_FIT = 1e-20  # of a residual variance


@leaf
def _trend(values: Floats, plain: Floats, out: Floats) -> float:
    """Put the values' fit on the covariates, less its mean, into `out`. Return its χ²."""
    n, explained = len(values), 0.0
    fill(out, 0.0)
    for j in range(1, len(plain)):
        along = dot(plain[j], values)
        add_multiple(out, along, plain[j])
        explained += along * along
    variance = (dot(values, values) - total(values) ** 2 / n) / n
    return explained / variance if variance > _EXACT_FIT else 0.0


@leaf
def _weigh(model: Regression) -> None:
    """Where the covariates evidently bear on the residuals' scale, fit its log, in a way that outliers cannot sway."""
    rows, count = model.rows, len(model.plain) - 1
    residual, root, bounded, step, log_scale = rows[RESIDUAL], rows[ROOT], rows[SCRATCH], rows[SCRATCH + 1], rows[SPREAD]
    copy(model.response, residual)
    project_out(model.plain, residual)
    size = 0.0
    for i in range(len(residual)):
        size += abs(residual[i]) / len(residual)
    level = -math.log(_MEDIAN_OVER_MEAN * size)
    fill(log_scale, 0.0)
    for steps in range(_MOST_STEPS):
        unit = math.exp(level)
        for i in range(len(residual)):
            square = (residual[i] * root[i] * unit) ** 2
            bounded[i] = square / (1.0 + square)
        misfit = _trend(bounded, model.plain, step)
        if not misfit > (_SETTLED if steps else count + 2.0 * math.sqrt(2.0 * count)):
            return
        level -= (total(bounded) / len(bounded) - 0.5) / _SENSITIVITY
        for i in range(len(residual)):
            log_scale[i] = min(max(log_scale[i] + step[i] / _SENSITIVITY, -_WIDEST), _WIDEST)
            root[i] = exp(-log_scale[i])


@leaf
def prepare(model: Regression) -> None:
    """What all the hypotheses of a data set share: the weights, and whether ranks are of use."""
    set_plain_basis(model)
    ordered = model.rows[SCRATCH]
    sort_roughly(model.response, model.keys, ordered)
    if has_block(ordered, _MANY_TIES):
        model.facts[TIED] = 1.0
    elif len(model.plain) > 1:
        _weigh(model)


@leaf
def _standardise(model: Regression, rank: int) -> None:
    """The variance that is left follows the covariates linearly, shrunk by how much of that chance explains."""
    rows, n = model.rows, len(model.response)
    residual, spread, squares = rows[RESIDUAL], rows[SPREAD], rows[SCRATCH]
    rescale(residual, math.sqrt(n / dot(residual, residual)))
    multiply(residual, residual, squares)
    evidence, chance = _trend(squares, model.plain, spread), len(model.plain) - 1
    share = 1.0 - chance / evidence if evidence > chance else 0.0
    for i in range(n):
        spread[i] = math.sqrt(max(1.0 + share * spread[i], _LEAST_VARIANCE))
        residual[i] /= spread[i]
    mean, third, fourth = total(residual) / n, 0.0, 0.0
    for i in range(n):
        residual[i] -= mean
        third, fourth = third + residual[i] ** 3, fourth + residual[i] ** 4
    variance = dot(residual, residual) / n
    skewness, kurtosis = third / n / variance**1.5, fourth / n / variance**2 - 3.0
    rescale(residual, math.sqrt((n - rank) / (n * max(variance, 1.0))))
    model.facts[SKEWNESS], model.facts[KURTOSIS], model.facts[POINTS] = skewness, kurtosis, 0
    if abs(skewness) > _NORMAL_SKEWNESS or kurtosis > _NORMAL_KURTOSIS:
        sort_roughly(residual, model.keys, squares)
        model.facts[POINTS] = tabulate_law(squares, model.law)


@leaf
def fit_continuous(model: Regression) -> bool:
    """Return False if the terms give the trait exactly."""
    rows, rank, n = model.rows, orthonormalise(model), len(model.response)
    residual, raw, ordered = rows[RESIDUAL], rows[SCRATCH], rows[SCRATCH + 1]
    multiply(model.response, rows[ROOT], raw)
    project_out(model.basis[:rank], raw)
    variance = dot(raw, raw) / n
    if not variance > _EXACT_FIT:
        return False
    rescale(raw, 1.0 / math.sqrt(variance))
    if model.facts[TIED]:
        copy(raw, residual)
    else:
        sort_roughly(raw, model.keys, ordered)
        normal_scores(raw, ordered, residual)
        project_out(model.basis[:rank], residual)
    _standardise(model, rank)
    return True
