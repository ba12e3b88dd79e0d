"""One data set in the order of its times, with a `Regression` that has its terms, and room to fit them."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.cox.likelihood import Cox, cox_of
from haplopower.methods.cox.risk_sets import Places, person_bits, risk_sets
from haplopower.methods.shared.newton import Solver, empty_solver
from haplopower.methods.shared.people import People, empty_people
from haplopower.methods.valid.model import OFFSET, Regression, empty_regression, rescale
from haplopower.numerics.arrays import Flags, Floats, Ints, Words
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.rows import fill, total

_FAR = 5.0  # standard deviations


class Effects(NamedTuple):
    """Of Cox's terms, which are those of the `Regression` without its 1."""

    solver: Solver
    theta: Floats
    null: Floats  # where a fit starts: 0, and then the covariates' own effects
    unknown: Flags  # it has no finite maximum, or cannot be told from another term
    free: Ints  # the terms that the last fit moved; and last, how many those are


class Sample(NamedTuple):
    people: People  # of which the standardised covariates are filled in, with their centres and scales
    model: Regression
    cox: Cox
    effects: Effects


@leaf
def _standardise(values: Floats, order: Places, out: Floats) -> tuple[float, float]:
    """Return the centre and the scale. A constant becomes exactly 0."""
    origin = values[order[0]]
    for i in range(len(out)):
        out[i] = values[order[i]] - origin
    mean = total(out) / len(out)
    for i in range(len(out)):
        out[i] -= mean
    scale = math.sqrt(dot(out, out) / len(out))
    if scale == 0.0:
        return origin, 1.0
    rescale(out, 1.0 / scale)
    return origin + mean, scale


@leaf
def origin_of_product(sample: Sample, covariate: int) -> tuple[float, float]:
    """What to add to a standardised covariate before it is multiplied by a code; and how far that leaves it from its 0.

    Other effects are wanted where it is 0. But if that is far off, as of a year, the product is all but the code, which
    Newton's method cannot bear. It is then centred, and the effects are moved afterwards.
    """
    shift = sample.people.centre[covariate] / sample.people.scale[covariate]
    return (0.0, shift) if abs(shift) > _FAR else (shift, 0.0)


@routine
def sample_of(keys: Words, covariates: Floats, terms: np.int64, fitted: np.int64) -> Sample:
    """Of the people whose sorted keys these are. There is room for so many genetic terms, and to fit the first few."""
    count, n = len(covariates), len(keys)
    sets, people = risk_sets(keys, person_bits(covariates.shape[1])), empty_people(count, n, True)
    for j in range(count):
        people.centre[j], people.scale[j] = _standardise(covariates[j], sets.people, people.columns[j])
    model = empty_regression(np.bool_(True), sets.events, np.empty(n), people.columns[:-1], terms)
    fill(model.rows[OFFSET], 0.0)
    size = count + int(fitted)
    effects = Effects(
        empty_solver(size), np.zeros(size), np.zeros(size), np.zeros(size, np.bool_), np.zeros(size + 1, np.int64)
    )
    return Sample(people, model, cox_of(sets, model.design[: 1 + size], model.rows[OFFSET]), effects)
