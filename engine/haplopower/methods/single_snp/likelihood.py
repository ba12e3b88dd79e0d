"""The likelihood of a logistic or linear regression, with its score and information, in one pass over the units.

The pass takes a block of units at a time, so that each is read from memory once, and the terms three by three, so that
their sums stay in registers.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import disjoint, inline, leaf, routine
from haplopower.numerics.linalg import copy
from haplopower.numerics.rooms import aligned_rows
from haplopower.numerics.rows import fill
from haplopower.numerics.special import exp, sum_of_logs

BLOCK = 512  # units
_BAND = 3  # terms


class Model(NamedTuple):
    """A unit is a person or, if they are `counted`, people who are alike. Rows end with units of nobody."""

    binary: bool
    counted: bool
    design: Floats  # [term, unit]: 1, the covariates, then the SNP
    response: Floats  # 1 for a case and -1 for a control; or a continuous trait, standardised
    people: Floats  # 0 for a unit that is left out
    scratch: Floats  # [2, unit of a block]


class Fit(NamedTuple):
    """Of the first so many terms. `evaluate` fills in the four after `effects`, and `maximise` the rest."""

    effects: Floats
    score: Floats  # this and the next have room for whole bands
    information: Floats  # its lower triangle
    weights: Floats  # of all a unit's people
    errors: Floats  # a person's trait less its fit, also for a unit that is left out
    factor: Floats  # Cholesky's, of the information
    estimates: Floats  # one small step on from `effects`; NaN for a term without a finite one
    scratch: Floats  # [3, term]


@routine
def empty_model(binary: bool, counted: bool, terms: int, units: int) -> Model:
    rows, scratch = aligned_rows(terms + 2, units), aligned_rows(np.int64(2), min(units, BLOCK))
    return Model(binary, counted, rows[:terms], rows[terms], rows[terms + 1], scratch)


@routine
def empty_fit(terms: int, units: int) -> Fit:
    size = (terms + _BAND - 1) // _BAND * _BAND
    sums, small, rows = np.empty((size + 1, size)), np.empty((terms + 5, terms)), aligned_rows(np.int64(2), units)
    return Fit(small[0], sums[0], sums[1:], rows[0], rows[1], small[5:], small[1], small[2:5])


@leaf
def load_columns(model: Model, columns: Floats) -> None:
    """From People's. It leaves the SNP and `people` at 0."""
    fill(model.design[0], 1.0)
    for j in range(len(columns)):
        own = model.design[1 + j] if j < len(columns) - 1 else model.response
        copy(columns[j], own)
        fill(own[columns.shape[1] :], 0.0)
    fill(model.design[-1], 0.0)
    fill(model.people, 0.0)


@inline
def _band(design: Floats, first: int, terms: int, begin: int, end: int) -> tuple[Floats, Floats, Floats]:
    """Three terms of a block. The last term stands in for any beyond it."""
    second, third = min(first + 1, terms - 1), min(first + 2, terms - 1)
    return design[first, begin:end], design[second, begin:end], design[third, begin:end]


@disjoint
def predict(design: Floats, effects: Floats, begin: int, out: Floats) -> None:
    """Σ effect × term, for the units from `begin` on."""
    terms = len(effects)
    for j in range(0, terms, _BAND):
        x, y, z = _band(design, j, terms, begin, begin + len(out))
        a = effects[j]
        b = effects[j + 1] if j + 1 < terms else 0.0
        c = effects[j + 2] if j + 2 < terms else 0.0
        for i in range(len(out)):
            out[i] = (out[i] if j else 0.0) + a * x[i] + b * y[i] + c * z[i]


@disjoint
def _weigh_statuses(
    sign: Floats, people: Floats, values: Floats, weights: Floats, errors: Floats, residuals: Floats
) -> None:
    """Turn `values` from log odds into the chance of each unit's own status, or 1 for a unit of nobody.

    In two loops, since the whole chain of operations is too long for the processor to overlap with the next.
    """
    for i in range(len(values)):
        values[i] = exp(-sign[i] * values[i])
    for i in range(len(values)):
        own = 1.0 / (1.0 + values[i])
        other = values[i] * own  # 1 - own would lose a separated class's tiny score
        weights[i], errors[i], residuals[i] = people[i] * other * own, sign[i] * other, people[i] * other * sign[i]
        values[i] = own if people[i] > 0.0 else 1.0


@leaf
def _weigh(model: Model, begin: int, values: Floats, weights: Floats, errors: Floats, residuals: Floats) -> float:
    """Return the log-likelihood of a block's predicted `values`. A residual is the error of all a unit's people."""
    response, people, loglik = model.response[begin:], model.people[begin:], 0.0
    if not model.binary:
        for i in range(len(values)):
            error = response[i] - values[i]
            weights[i], errors[i], residuals[i] = people[i], error, people[i] * error
            loglik -= 0.5 * people[i] * error * error
        return loglik
    _weigh_statuses(response, people, values, weights, errors, residuals)
    if not model.counted:
        return sum_of_logs(values)
    for i in range(len(values)):
        if people[i] > 0.0:
            loglik += people[i] * math.log(values[i])
    return loglik


@inline
def _add_three(row: Floats, first: int, a: float, b: float, c: float) -> None:
    row[first] += a
    row[first + 1] += b
    row[first + 2] += c


@leaf
def add_along(design: Floats, terms: int, begin: int, values: Floats, sums: Floats) -> None:
    """Add Σ value × term, over the units from `begin` on, to `sums`, which has room for whole bands."""
    for j in range(0, terms, _BAND):
        x, y, z = _band(design, j, terms, begin, begin + len(values))
        a = b = c = 0.0
        for i in range(len(values)):
            a, b, c = a + values[i] * x[i], b + values[i] * y[i], c + values[i] * z[i]
        _add_three(sums, j, a, b, c)


@leaf
def sum_along(model: Model, terms: int, one: Floats, other: Floats, sums: Floats) -> None:
    """As `add_along`, from 0 and over all units, for the product of two rows."""
    fill(sums, 0.0)
    for begin in range(0, len(one), BLOCK):
        first, second = one[begin : begin + BLOCK], other[begin:]
        values = model.scratch[0, : len(first)]
        for i in range(len(values)):
            values[i] = first[i] * second[i]
        add_along(model.design, terms, begin, values, sums)


@leaf
def _add_sums(
    design: Floats, terms: int, begin: int, weights: Floats, residuals: Floats, score: Floats, information: Floats
) -> None:
    end = begin + len(weights)
    for j in range(0, terms, _BAND):
        a, b, c = _band(design, j, terms, begin, end)
        ar = br = cr = aa = ba = bb = ca = cb = cc = 0.0
        for i in range(len(weights)):
            wa, wb, wc = weights[i] * a[i], weights[i] * b[i], weights[i] * c[i]
            ar, br, cr = ar + residuals[i] * a[i], br + residuals[i] * b[i], cr + residuals[i] * c[i]
            aa, ba, bb = aa + wa * a[i], ba + wb * a[i], bb + wb * b[i]
            ca, cb, cc = ca + wc * a[i], cb + wc * b[i], cc + wc * c[i]
        _add_three(score, j, ar, br, cr)
        _add_three(information[j], j, aa, 0.0, 0.0)
        _add_three(information[j + 1], j, ba, bb, 0.0)
        _add_three(information[j + 2], j, ca, cb, cc)
        for k in range(0, j, _BAND):
            x, y, z = _band(design, k, terms, begin, end)
            ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
            for i in range(len(weights)):
                wa, wb, wc = weights[i] * a[i], weights[i] * b[i], weights[i] * c[i]
                ax, ay, az = ax + wa * x[i], ay + wa * y[i], az + wa * z[i]
                bx, by, bz = bx + wb * x[i], by + wb * y[i], bz + wb * z[i]
                cx, cy, cz = cx + wc * x[i], cy + wc * y[i], cz + wc * z[i]
            _add_three(information[j], k, ax, ay, az)
            _add_three(information[j + 1], k, bx, by, bz)
            _add_three(information[j + 2], k, cx, cy, cz)


@leaf
def evaluate(model: Model, fit: Fit) -> float:
    """Return the log-likelihood at the fit's effects.

    A continuous trait is taken to have variance 1, so that this is minus half the residual sum of squares.
    """
    loglik = 0.0
    for j in range(len(fit.score)):
        fit.score[j] = 0.0
        fill(fit.information[j], 0.0)
    for begin in range(0, len(model.people), BLOCK):
        weights = fit.weights[begin : begin + BLOCK]
        values, residuals = model.scratch[0, : len(weights)], model.scratch[1]
        predict(model.design, fit.effects, begin, values)
        loglik += _weigh(model, begin, values, weights, fit.errors[begin:], residuals)
        _add_sums(model.design, len(fit.effects), begin, weights, residuals, fit.score, fit.information)
    return loglik
