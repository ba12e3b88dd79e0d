"""One data set's trait and covariates: centred and checked for every method, and standardised for Newton's."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, copy
from haplopower.numerics.rooms import empty_rows
from haplopower.numerics.rows import before_zeros, cross_products, total

FAILURES = ("too_few_people", "constant_trait", "collinear_covariates", "covariates_give_trait", "not_converged")
TOO_FEW_PEOPLE, CONSTANT_TRAIT, COLLINEAR_COVARIATES, COVARIATES_GIVE_TRAIT, NOT_CONVERGED = range(5)
FINE = -1
# Fisher's discriminant overshoots where the covariates explain more, or where it moves the intercept further.
_MOST_EXPLAINED, _MOST_SHIFT = 0.6, 1.0


class People(NamedTuple):
    """The trait stands after the covariates. `regress` fills all but `scale` and `start`."""

    binary: bool
    columns: Floats  # [covariate or trait, person]
    counts: Floats  # empty; or the people that each column stands for
    centre: Floats
    products: Floats  # of the centred columns
    factor: Floats  # Cholesky's, of the products
    slopes: Floats  # of the trait on the covariates
    scale: Floats
    start: Floats  # for the fit without genotypes: intercept, covariates' effects, log residual deviation


@routine
def _room(covariates: int, n: int, binary: bool, counts: Floats) -> People:
    size = covariates + 1
    small = np.zeros((2 * size + 3, size))  # one allocation, since some methods make this for each data set
    centre, slopes, scale = small[0], small[1, :covariates], small[2]
    products, factor = small[3 : 3 + size], small[3 + size :]
    return People(binary, empty_rows(size, n), counts, centre, products, factor, slopes, scale, np.empty(size + 1))


@routine
def empty_people(covariates: int, n: int, binary: bool | np.bool_) -> People:
    return _room(covariates, n, bool(binary), np.empty(0))


@leaf
def headcount(people: People) -> float:
    return total(people.counts) if len(people.counts) else float(people.columns.shape[1])


@leaf
def _centre_persons(people: People, trait: Floats, covariates: Floats) -> None:
    n, count = len(trait), len(covariates)
    for j in range(count + 1):
        values, centred = covariates[j] if j < count else trait, people.columns[j]
        origin, summed = values[0], 0.0
        for i in range(n):
            summed += values[i] - origin  # so that a constant is centred to exactly 0
        people.centre[j] = centre = origin + summed / n
        for i in range(n):
            centred[i] = values[i] - centre
    cross_products(people.columns, people.products)


@leaf
def _centre_counted(people: People, trait: Floats, covariates: Floats) -> None:
    counts, count = people.counts, len(covariates)
    for j in range(count + 1):
        values, centred = covariates[j] if j < count else trait, people.columns[j]
        summed = 0.0
        for i in range(len(counts)):
            summed += counts[i] * (values[i] - values[0])
        people.centre[j] = values[0] + summed / total(counts)
        for i in range(len(counts)):
            centred[i] = values[i] - people.centre[j]
        for k in range(j + 1):
            product = 0.0
            for i in range(len(counts)):
                product += counts[i] * centred[i] * people.columns[k, i]
            people.products[j, k] = people.products[k, j] = product


@leaf
def regress(people: People, trait: Floats, covariates: Floats) -> int:
    """Centre the columns, and fit the trait by least squares. Return FINE, or a position in FAILURES."""
    count = len(covariates)
    if len(people.counts):
        _centre_counted(people, trait, covariates)
    else:
        _centre_persons(people, trait, covariates)
    if not people.products[count, count] > 0.0:
        return CONSTANT_TRAIT
    if not _factorise(people, count):
        return COLLINEAR_COVARIATES
    copy(people.products[count, :count], people.slopes)
    cholesky_solve(people.factor, people.slopes, count)
    return FINE if _factorise(people, count + 1) else COVARIATES_GIVE_TRAIT


@leaf
def _factorise(people: People, columns: int) -> bool:
    """Whether the first so many are independent."""
    for j in range(columns):
        copy(people.products[j], people.factor[j])
    return cholesky(people.factor, columns)


@leaf
def load_people(people: People, trait: Floats, covariates: Floats) -> int:
    """As `regress`, then standardise the columns, so that the solver's thresholds mean the same for any units.

    A status becomes 1 for a case and -1 for a control. For a continuous trait, `start` is the fit itself.
    """
    n, count, start = headcount(people), len(covariates), people.start
    if n < count + 2:
        return TOO_FEW_PEOPLE
    failure = regress(people, trait, covariates)
    if failure in (CONSTANT_TRAIT, COLLINEAR_COVARIATES):
        return failure
    for j in range(count + 1):
        column, scale = people.columns[j], math.sqrt(people.products[j, j] / n)
        people.scale[j] = scale
        for i in range(len(column)):
            column[i] /= scale
    mean, deviation = people.centre[count], people.scale[count]
    unexplained = people.factor[count, count] ** 2 / people.products[count, count]
    start[0], start[-1], stretch = 0.0, 0.5 * math.log(unexplained), 1.0
    if people.binary:
        people.centre[count], people.scale[count], sign = 0.0, 1.0, people.columns[count]
        for i in range(len(sign)):
            sign[i] = 2.0 * trait[i] - 1.0
        # Fisher's discriminant is all but the logistic fit for normal covariates, and saves two passes.
        explained, stretch = 1.0 - unexplained, 1.0 / (deviation * unexplained)
        shift = explained * stretch * (mean - 0.5) / deviation
        if explained >= _MOST_EXPLAINED or abs(shift) > _MOST_SHIFT:
            stretch = shift = 0.0
        start[0] = math.log(mean / (1.0 - mean)) + shift
    for j in range(count):
        start[1 + j] = stretch * people.slopes[j] * people.scale[j] / deviation
    return FINE if people.binary else failure


@routine
def load_units(room: People, trait: Floats, covariates: Floats, counts: Floats) -> tuple[People, int]:
    """As `load_people`, for a row of `Batch.unit_counts`. Counted people get room of just their own width."""
    people = room
    if len(counts):
        used = before_zeros(counts)
        people = _room(len(covariates), used, room.binary, counts[:used])
    return people, load_people(people, trait, covariates)
