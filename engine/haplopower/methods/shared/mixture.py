"""Logistic or linear regression on rows, where a person of uncertain class has one row for each possibility.

`theta` has an effect for each predictor and, for a continuous trait, last the log of the residual deviation.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_rows, fill
from haplopower.numerics.special import exp, sum_of_logs


class Mixture(NamedTuple):
    """The rows of certain people come first. Uncertain person a has rows `starts[a]` to `starts[a + 1]`."""

    binary: bool
    counted: bool  # whether a "person" may be several who are alike; only of a status, if any are uncertain
    response: Floats  # as the last of People's columns
    prior: Floats  # a row's expected number of people
    design: Floats  # [predictor, row]
    starts: Ints
    score: Floats
    information: Floats
    scratch: Floats
    deviations: Floats  # [parameter, uncertain row]


@routine
def empty_mixture(binary: bool, counted: bool, predictors: int, rows: int, starts: Ints) -> Mixture:
    """With `design` all 0. `starts` ends with `rows`."""
    size = predictors if binary else predictors + 1
    return Mixture(
        binary, counted, np.empty(rows), np.ones(rows), np.zeros((predictors, rows)), starts, np.empty(size),
        np.empty((size, size)), np.empty((5, rows)), np.empty((size, rows - starts[0])),
    )  # fmt: skip


@leaf
def linear_predictor(model: Mixture, theta: Floats, eta: Floats) -> None:
    fill(eta, 0.0)
    add_rows(eta, 1.0, theta[: len(model.design)], model.design)


@leaf
def add_products(columns: Floats, weights: Floats, factor: float, matrix: Floats, scratch: Floats) -> None:
    """Add factor × Σ weight x x' to `matrix`."""
    for j in range(len(columns)):
        values = columns[j]
        for i in range(len(values)):
            scratch[i] = weights[i] * values[i]
        for k in range(j + 1):
            matrix[j, k] = matrix[k, j] = matrix[j, k] + factor * dot(columns[k], scratch)


@inline
def _people_of(model: Mixture, person: int) -> float:
    """How many an uncertain one stands for."""
    if not model.counted:
        return 1.0
    people = 0.0
    for i in range(model.starts[person], model.starts[person + 1]):
        people += model.prior[i]
    return np.floor(people + 0.5)


@leaf
def _e_step(model: Mixture, fit: Floats, weight: Floats) -> float:
    """Turn each row's chance of its status, or log density, into a posterior weight. Return the log-likelihood."""
    certain, loglik = model.starts[0], 0.0
    copy(model.prior, weight)
    if not model.binary:
        loglik = dot(fit[:certain], weight)
    elif model.counted:
        for i in range(certain):
            loglik += weight[i] * math.log(fit[i])
    else:
        loglik = sum_of_logs(fit[:certain])
    for person in range(len(model.starts) - 1):
        rows, total, top = range(model.starts[person], model.starts[person + 1]), 0.0, 0.0
        if not model.binary:
            top = -np.inf
            for i in rows:
                top = max(top, fit[i])
        people = _people_of(model, person)
        for i in rows:
            weight[i] *= fit[i] if model.binary else exp(fit[i] - top)
            total += weight[i]
        total /= people
        for i in rows:
            weight[i] /= total
        loglik, fit[person] = loglik + top, total  # that entry of fit is no longer needed
        if model.counted:  # the sum below counts one of them
            loglik += (people - 1.0) * math.log(total)
    return loglik + sum_of_logs(fit[: len(model.starts) - 1])


@leaf
def evaluate(model: Mixture, theta: Floats) -> float:
    """Return the log-likelihood at `theta`, and fill in the score and observed information.

    The information is that of the complete data, less the variance of the score over a person's rows (Louis 1982).
    """
    x, y, info, score = model.design, model.response, model.information, model.score
    fit, residual, variance = model.scratch[0], model.scratch[1], model.scratch[2]
    weight, spare, last = model.scratch[3], model.scratch[4], len(theta) - 1
    linear_predictor(model, theta, spare)
    deviation = 1.0 if model.binary else exp(theta[last])
    if model.binary:
        for i in range(len(y)):
            odds = exp(-y[i] * spare[i])
            p = 1.0 / (1.0 + odds)
            fit[i], residual[i], variance[i] = p, y[i] * odds * p, odds * p * p
    else:
        constant = theta[last] + 0.5 * math.log(2.0 * math.pi)
        for i in range(len(y)):
            error = (y[i] - spare[i]) / deviation
            fit[i], residual[i], variance[i] = -0.5 * error * error - constant, error / deviation, deviation**-2
    loglik = _e_step(model, fit, weight)

    for j in range(len(theta)):
        fill(info[j], 0.0)
    for i in range(len(y)):
        fit[i] = weight[i] * variance[i]
    add_products(x, fit, 1.0, info, spare)
    for i in range(len(y)):
        fit[i] = weight[i] * residual[i]
    for j in range(len(x)):
        score[j] = dot(fit, x[j])
    if not model.binary:
        squares = dot(fit, residual) * deviation**2
        score[last], info[last, last] = squares - weight.sum(), 2.0 * squares
        for j in range(len(x)):
            info[last, j] = info[j, last] = 2.0 * score[j]

    certain = model.starts[0]
    own_weight, own_residual = weight[certain:], residual[certain:]
    for j in range(len(theta)):
        own = model.deviations[j]
        values, factor = (x[j, certain:], 1.0) if j < len(x) else (own_residual, deviation**2)
        for i in range(len(own)):
            own[i] = factor * own_residual[i] * values[i]
        for person in range(len(model.starts) - 1):
            rows = range(np.uint64(model.starts[person] - certain), np.uint64(model.starts[person + 1] - certain))
            mean = 0.0
            for i in rows:
                mean += own_weight[i] * own[i]
            mean /= _people_of(model, person)
            for i in rows:
                own[i] -= mean
    add_products(model.deviations, own_weight, -1.0, info, spare)
    return loglik
