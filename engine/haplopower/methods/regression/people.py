"""One data set's trait and covariates, standardised so that the solver's thresholds mean the same for any units."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, dot

FAILURES = ("too_few_people", "constant_trait", "collinear_covariates", "covariates_give_trait", "not_converged")
TOO_FEW_PEOPLE, CONSTANT_TRAIT, COLLINEAR_COVARIATES, COVARIATES_GIVE_TRAIT, NOT_CONVERGED = range(5)
FINE = -1
# Above this logistic log-likelihood everyone's own status is the likelier, so the predictors separate the data.
SEPARATED = -math.log(2.0)


class People(NamedTuple):
    binary: bool
    response: Floats  # 1 for a case and -1 for a control; or standardised
    covariates: Floats  # [covariate, person]
    centre: Floats  # of each covariate, then of the trait
    scale: Floats
    start: Floats  # a guess at the fit without genotypes: covariate effects, intercept, log residual deviation
    gram: Floats


@routine
def empty_people(covariates: int, n: int, binary: bool) -> People:
    return People(
        binary, np.empty(n), np.empty((covariates, n)), np.zeros(covariates + 1), np.ones(covariates + 1),
        np.empty(covariates + 2), np.empty((covariates, covariates)),
    )  # fmt: skip


@leaf
def _standardise(values: Floats, out: Floats) -> tuple[float, float]:
    origin, total = values[0], 0.0
    for i in range(len(values)):
        total += values[i] - origin  # so that a constant is centred to exactly 0
    centre = origin + total / len(values)
    for i in range(len(values)):
        out[i] = values[i] - centre
    scale = math.sqrt(dot(out, out) / len(values))
    for i in range(len(values)):
        out[i] /= scale
    return centre, scale


@leaf
def load_people(people: People, trait: Floats, covariates: Floats) -> int:
    """Return FINE, or a position in FAILURES."""
    n, count, start = len(trait), len(covariates), people.start
    if n < count + 2:
        return TOO_FEW_PEOPLE
    mean, deviation = _standardise(trait, people.response)
    if not deviation > 0.0:
        return CONSTANT_TRAIT
    for j in range(count):
        z = people.covariates[j]
        people.centre[j], people.scale[j] = _standardise(covariates[j], z)
        start[j] = dot(z, people.response) / n
        for k in range(j + 1):
            people.gram[j, k] = dot(z, people.covariates[k]) / n
    if not cholesky(people.gram, count):
        return COLLINEAR_COVARIATES
    explained = cholesky_solve(people.gram, start, count)
    if not people.binary:
        people.centre[count], people.scale[count] = mean, deviation
        start[count], start[count + 1] = 0.0, 0.5 * math.log(1.0 - explained)
        return FINE if explained < 1.0 - 1e-12 else COVARIATES_GIVE_TRAIT
    for i in range(n):
        people.response[i] = 2.0 * trait[i] - 1.0
    # Fisher's discriminant is all but the logistic fit for normal covariates, and saves two passes.
    stretch = 1.0 / (deviation * (1.0 - explained)) if explained < 0.6 else 0.0
    shift = explained * stretch * (mean - 0.5) / deviation
    if abs(shift) > 1.0:
        stretch = shift = 0.0
    for j in range(count):
        start[j] *= stretch
    start[count] = math.log(mean / (1.0 - mean)) + shift
    return FINE
