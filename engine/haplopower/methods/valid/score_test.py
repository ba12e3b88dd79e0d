"""Score tests that hold their level. Fill in the terms, fit a null hypothesis, and test any terms against it."""

import math

from haplopower.methods.shared.people import COVARIATES_GIVE_TRAIT, TOO_FEW_PEOPLE
from haplopower.methods.valid import continuous
from haplopower.methods.valid.model import (
    KURTOSIS,
    LOG_ODDS,
    MEAN_WEIGHT,
    OFFSET,
    PEOPLE,
    RANK,
    RESIDUAL,
    ROOT,
    SPREAD,
    START,
    Regression,
    multiply,
    project_out,
    rescale,
)
from haplopower.methods.valid.saddlepoint import deviate
from haplopower.methods.valid.status import fit_status
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import leaf
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_rows, fill, total

_LEAST_SQUARES = 0.02  # what must be left of a term's, in people, for it to be tested
_LEAST_DF, _SPARSE = 0.5, 0.1
_BY_CHANCE = 1.5  # standard errors of a variance
_MOST_EXPLAINED = 0.99
_MOSTLY_NEW = 0.5  # of a term's variance


@leaf
def _fit(model: Regression, starts_in_span: bool) -> bool:
    fitted = fit_status(model, starts_in_span) if model.binary else continuous.fit_continuous(model)
    model.facts[MEAN_WEIGHT] = dot(model.rows[ROOT], model.rows[ROOT]) / model.facts[PEOPLE]
    return fitted and model.facts[PEOPLE] > model.facts[RANK] + 1


@leaf
def fit_covariates(model: Regression, effects: Floats) -> bool:
    """The first fit, which has no genetic term. False if there can be no test: the covariates give the trait.

    For a status it starts from `effects`, of the intercept and the covariates.
    """
    fixed, rows = len(model.plain), model.rows
    for term in range(len(model.given)):
        model.given[term] = term < fixed
    model.facts[PEOPLE] = total(model.people)
    if not model.binary:
        continuous.prepare(model)
        return _fit(model, True)
    fill(rows[OFFSET], 0.0)
    fill(rows[START], 0.0)
    add_rows(rows[START], 1.0, effects[:fixed], model.design)
    fitted = _fit(model, True)
    copy(rows[LOG_ODDS], rows[START])
    return fitted


@leaf
def why_no_fit(model: Regression) -> int:
    """A position in the people's FAILURES."""
    return COVARIATES_GIVE_TRAIT if model.facts[PEOPLE] > model.facts[RANK] + 1 else TOO_FEW_PEOPLE


@leaf
def fit_given(model: Regression) -> bool:
    """Any later fit, of the terms that are `given`."""
    in_span = True
    for term in range(len(model.plain)):
        in_span = in_span and model.given[term]
    return _fit(model, in_span)


@leaf
def _own_variance(model: Regression, column: Floats) -> float:
    """How many times more those who bear on a score vary about its fit, as far as that is beyond chance."""
    residual, n = model.rows[RESIDUAL], len(column)
    z = dot(column, residual)
    own = everyone = fourth = 0.0
    for i in range(n):
        square, share = (residual[i] - z * column[i]) ** 2, column[i] ** 2
        own, everyone, fourth = own + share * square, everyone + square, fourth + share * share
    excess = own * n / everyone - 1.0
    chance = _BY_CHANCE * math.sqrt(max(2.0, 2.0 + model.facts[KURTOSIS]) * fourth)
    return 1.0 + excess - chance * chance / excess if excess > chance else 1.0


@leaf
def df_of(information: float) -> float:
    """About the mean square of a deviate. That of a class with an event or two is mostly near 0."""
    return max(_LEAST_DF, 1.0 - _SPARSE / (information * information + _SPARSE))


@leaf
def next_deviate(model: Regression, values: Floats, tested: int) -> tuple[float, float]:
    """Of a term beside the given ones and the first so many tested, with its df; or 0 and 0 if nothing is left of it.

    A term that is mostly new gets its own deviate, less what the earlier ones explain of that. Only if it is not, is
    the deviate that of the part which is new: that part of a rare term would count the others' few people again.
    """
    rank, least = int(model.facts[RANK]), _LEAST_SQUARES * model.facts[MEAN_WEIGHT]
    column, earlier = model.basis[rank + tested], model.basis[rank : rank + tested]
    multiply(values, model.rows[ROOT], column)
    project_out(model.basis[:rank], column)
    multiply(column, model.rows[SPREAD], column)
    squares = dot(column, column)
    if not squares > least:
        return 0.0, 0.0
    rescale(column, 1.0 / math.sqrt(squares))
    new, explained, z, information = 1.0, 0.0, 0.0, 0.0
    for k in range(tested):
        correlation = dot(earlier[k], column)
        new, explained = new - correlation**2, explained + correlation * model.deviates[k]
    if not new * squares > least:
        return 0.0, 0.0
    if new > _MOSTLY_NEW:
        z, information = deviate(model, column)
        z = (z - explained) / math.sqrt(new)
    if tested:
        project_out(earlier, column)
        rescale(column, 1.0 / math.sqrt(dot(column, column)))
    if new <= _MOSTLY_NEW:
        z, information = deviate(model, column)
    model.deviates[tested] = z
    if not model.binary:
        z /= math.sqrt(_own_variance(model, column))
    return z, df_of(information)


@leaf
def _small_sample_factor(model: Regression, statistic: float, tested: int) -> float:
    """A continuous trait's statistic is a share of its residuals' squares, and so has a beta tail."""
    if model.binary or statistic == 0.0:
        return 1.0
    df = model.facts[PEOPLE] - model.facts[RANK]
    share = min(statistic / df, _MOST_EXPLAINED)
    return -math.log1p(-share) / share * max(0.0, df - 0.5 * tested - 1.0) / df


@leaf
def single_test(model: Regression, values: Floats) -> float:
    """A normal deviate, or NaN if the given terms leave nothing of this one. Its column follows theirs in the basis."""
    z, df = next_deviate(model, values, 0)
    return z * math.sqrt(_small_sample_factor(model, z * z, 1)) if df else math.nan


@leaf
def joint_test(model: Regression, terms: Ints) -> tuple[float, float]:
    """A χ² and its df, which need not be whole; NaN if nothing is left of the terms.

    Give the rarest first, since each is made uncorrelated with those before.
    """
    statistic, df, tested = 0.0, 0.0, 0
    for term in terms:
        z, own = next_deviate(model, model.design[term], tested)
        if own:
            statistic, df, tested = statistic + z * z, df + own, tested + 1
    if tested == 0:
        return math.nan, math.nan
    return statistic * _small_sample_factor(model, statistic, tested), max(df, 1.0) if tested > 1 else 1.0
