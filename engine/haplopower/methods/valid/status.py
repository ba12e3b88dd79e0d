"""The null hypothesis of a status: a logistic fit, and the variance that its residuals really have."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.valid.model import (
    DEPENDENT,
    INVERSE_ROOT,
    LOG_ODDS,
    MOST_LEVERAGE,
    OFFSET,
    RANK,
    RESIDUAL,
    RISK,
    ROOT,
    SCRATCH,
    SPREAD,
    START,
    Count,
    Flag,
    Regression,
)
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.exponentials import exp_within, within
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.products import BLOCK, add_products, combine
from haplopower.numerics.rows import fill
from haplopower.numerics.vectors import (
    WIDTH,
    larger,
    largest,
    load,
    prefetch,
    repeated,
    size_of,
    smaller,
    sqrt,
    store,
    summed,
    where,
)

_WEIGHT, _ERRORS = ROOT, RESIDUAL  # until `finish_block`, those rows have the weights, and the cases less the expected
_BLOCK = SCRATCH + 2  # a row for the block in hand; `add_moments` has the two before it
_MOST_STEPS = 60
_LONGEST_STEP, _FARTHEST = 2.0, 30.0  # in log odds
# Bounds on twice the gain of a step. A score allows for what is left to first order, once the fit is of the terms.
NEAR_ENOUGH, _AT_THE_LIMIT = 1e-3, 1e-6
_FITTED = 0.4  # a risk this near to everyone's status shows that the terms separate them
# Among many people the first steps are taken on a sample: about so many, in runs of so many, for so many steps at most.
_MANY, _SAMPLE, _RUN, _SAMPLE_STEPS = 65_536, 8_192, 32, 6
_FAR = 3.0  # the gain of its first step for each term, from which its fit is a better start than START


class Fit(NamedTuple):
    """It leaves in the model's `algebra` the terms' products, each one's shares in the basis, and their effects."""

    converged: bool
    given: int  # how many terms are. They come first in the second row of `terms`
    rank: int
    dispersion: float  # the residuals' squares over what the model expects, and at least 1
    first_gain: float  # twice that of the first step


@inline
def _begin(model: Regression, terms: Ints, kept: float, is_warm: Flag, begin: int, end: int) -> None:
    """A block's first log odds: START or, if warm, where `_move` would aim."""
    rows = model.rows
    if is_warm:
        combine(model.design, terms, begin, model.algebra[-1], rows[_BLOCK, : end - begin])
    for i in range(begin, end, WIDTH):
        own = load(rows[START], i, end - i)
        if is_warm:
            own = kept * own + load(rows[_BLOCK], i - begin, end - i)
        store(rows[LOG_ODDS], i, end - i, own)


@leaf
def _move(
    model: Regression, terms: Ints, effects: Floats, kept: float, reach: float, begin: int, end: int
) -> tuple[float, float]:
    """A block's log odds, towards `kept` times START plus the effects. Return the whole step's gain and longest."""
    rows, gain, longest = model.rows, repeated(0.0), repeated(0.0)
    combine(model.design, terms, begin, effects, rows[_BLOCK, : end - begin])
    for i in range(begin, end, WIDTH):
        left = end - i
        log_odds, weight = load(rows[LOG_ODDS], i, left), load(rows[_WEIGHT], i, left)
        aim = load(rows[_BLOCK], i - begin, left) + kept * load(rows[START], i, left)
        step = where(weight > 0.0, aim - log_odds, 0.0)
        gain, longest = gain + weight * step * step, larger(longest, size_of(step))
        store(rows[LOG_ODDS], i, left, log_odds + within(step, reach))
    return summed(gain), largest(longest)


@inline
def _weigh(model: Regression, kept: float, begin: int, end: int) -> tuple[float, float]:
    """Fill in a block's rows, with its weighted working response in _BLOCK. Return Σ weight and Σ residual².

    In two loops, since the whole chain of operations is too long for the processor to overlap with the next.
    """
    rows, weights, squares, has_more = model.rows, repeated(0.0), repeated(0.0), end < len(model.people)
    for i in range(begin, end, WIDTH):
        log_odds = load(rows[LOG_ODDS], i, end - i) + load(rows[OFFSET], i, end - i)
        store(rows[_BLOCK], i - begin, end - i, exp_within(log_odds, _FARTHEST))
        if has_more:
            for row in (LOG_ODDS, OFFSET, START, _WEIGHT):
                prefetch(rows[row], i + BLOCK)
    for i in range(begin, end, WIDTH):
        left = end - i
        odds, people = load(rows[_BLOCK], i - begin, left), load(model.people, i, left)
        spared = 1.0 / (1.0 + odds)
        risk = odds * spared
        error = where(load(model.response, i, left) > 0.0, spared, 0.0 - risk)
        weight, errors = people * risk * spared, people * error
        weights, squares = weights + weight, squares + smaller(people, 1.0) * error * errors
        store(rows[_WEIGHT], i, left, weight)
        store(rows[RISK], i, left, risk)
        store(rows[_ERRORS], i, left, errors)
        moved = load(rows[LOG_ODDS], i, left) - kept * load(rows[START], i, left)
        store(rows[_BLOCK], i - begin, left, weight * moved + errors)
        if has_more:
            prefetch(model.people, i + BLOCK)
            prefetch(model.response, i + BLOCK)
            prefetch(rows[RISK], i + BLOCK)
            prefetch(rows[_ERRORS], i + BLOCK)
    return summed(weights), summed(squares)


@leaf
def new_part(products: Floats, term: int, shares: Floats, rank: int) -> float:
    """Put in `shares[rank]` a term less its fit on the earlier rows of the basis. Return the squares that are left."""
    left = products[term, term]
    for k in range(shares.shape[1]):
        shares[rank, k] = 1.0 if k == term else 0.0
    for earlier in range(rank):
        along = 0.0
        for k in range(term):
            along += shares[earlier, k] * products[term, k]
        for k in range(term):
            shares[rank, k] -= along * shares[earlier, k]
        left -= along * along
    return left


@inline
def _whiten(products: Floats, count: int, shares: Floats) -> int:
    """Gram and Schmidt's process on the products: each term's share in each row of the basis. Return the rank."""
    rank = int(np.int64(0))
    for j in range(count):
        left = new_part(products, j, shares, rank)
        if left > DEPENDENT * products[j, j]:
            scale = 1.0 / math.sqrt(left)
            for k in range(j + 1):
                shares[rank, k] *= scale
            rank += 1
    return rank


@inline
def _solve(products: Floats, count: int, shares: Floats, rank: int, effects: Floats) -> float:
    """Move the effects to the least squares fit. Return twice the gain, if the log odds were those of the effects."""
    score, gain = products[-1], 0.0
    for j in range(count):
        for k in range(j):
            score[j] -= products[j, k] * effects[k]
            score[k] -= products[j, k] * effects[j]
        score[j] -= products[j, j] * effects[j]
    for row in range(rank):
        along = 0.0
        for k in range(count):
            along += shares[row, k] * score[k]
        for k in range(count):
            effects[k] += along * shares[row, k]
        gain += along * along
    return gain


@leaf
def _iterate(
    model: Regression, terms: Ints, count: int, starts_in_span: Flag, tolerance: float, is_warm: Flag, on_sample: Flag
) -> Fit:
    """A step and the products for the next take one pass over the people. The first so many terms are fitted."""
    rows, size, n, kept = model.rows, len(model.given), len(model.people), 1.0 if starts_in_span else 0.0
    products, shares, effects = model.algebra[: size + 1], model.algebra[size + 1 : -1], model.algebra[-1]
    width, stride, most_steps = BLOCK, BLOCK, _MOST_STEPS
    if on_sample:
        width, stride, most_steps = _RUN, _RUN * (n // _SAMPLE), _SAMPLE_STEPS
    in_span, first_gain, rank = starts_in_span or is_warm, 0.0, int(np.int64(0))
    if not is_warm:
        fill(effects, 0.0)
    for steps in range(most_steps):
        for j in range(len(terms)):
            products[size, j] = 0.0
            for k in range(j + 1):
                products[j, k] = 0.0
        gained = longest = weights = squares = 0.0
        for begin in range(0, n, stride):
            end = min(begin + width, n)
            if steps:
                gain, length = _move(model, terms[:count], effects, kept, _LONGEST_STEP, begin, end)
                gained, longest = gained + gain, max(longest, length)
            else:
                _begin(model, terms[:count], kept, is_warm, begin, end)
            weight, square = _weigh(model, kept, begin, end)
            weights, squares = weights + weight, squares + square
            add_products(model.design, terms, begin, rows[_WEIGHT, begin:end], rows[_BLOCK, : end - begin], products)
        rank = _whiten(products, count, shares)
        gain = _solve(products, count, shares, rank, effects)
        if steps:
            in_span = longest <= _LONGEST_STEP
        if steps == 1:
            first_gain = gained
        converged = in_span and gain < tolerance
        if not (in_span or on_sample):  # the products do not give the gain, so take a step of no reach
            gain = 0.0
            for begin in range(0, n, BLOCK):
                gain += _move(model, terms[:count], effects, kept, 0.0, begin, min(begin + BLOCK, n))[0]
            converged = gain < _AT_THE_LIMIT
        if converged:
            return Fit(True, count, rank, max(1.0, squares / weights), first_gain)
    return Fit(False, count, rank, 1.0, first_gain)


@leaf
def converge(model: Regression, starts_in_span: Flag, tolerance: float, tested: Count) -> Fit:
    """Reweighted least squares from START. A term to be `tested`, unless that is -1, follows the others' products.

    Each person's step is cut by itself. That leaves the span of the terms, to which the next whole step returns.
    """
    terms, count = model.terms[1], int(np.int64(0))
    is_warm: Flag = np.bool_(False)
    for term in range(len(model.given)):
        if model.given[term]:
            terms[count] = term
            count += 1
    if len(model.people) >= _MANY:
        rough = _iterate(model, terms[:count], count, starts_in_span, tolerance, is_warm, np.bool_(True))
        is_warm = rough.converged and rough.first_gain > _FAR * count
    used = count
    if tested >= 0:
        terms[count], used = tested, count + 1
    fit = _iterate(model, terms[:used], count, starts_in_span, tolerance, is_warm, np.bool_(False))
    model.facts[RANK] = fit.rank
    return fit


@leaf
def finish_block(model: Regression, fit: Fit, begin: int, end: int, place: Count) -> bool:
    """Fill in a block's rows, and its part of the basis at this place. Return whether any unit is not fitted.

    Fitted risks follow the statuses, so the variance that they give is too low: by each person's leverage. Whatever the
    fit, a term that is independent of the rest has a score whose variance follows the squared residuals. So where those
    exceed the model's, they count.
    """
    rows, shares, worst = model.rows, model.algebra[len(model.given) + 1 :], repeated(0.0)
    for i in range(begin, end, WIDTH):
        store(rows[ROOT], i, end - i, sqrt(load(rows[_WEIGHT], i, end - i)))
    for row in range(fit.rank):
        own, term = model.basis[row, place : place + end - begin], model.design[model.terms[1, row]]
        combine(model.design, model.terms[1, : row + 1 + fit.given - fit.rank], begin, shares[row], own)
        for i in range(0, len(own), WIDTH):
            left = len(own) - i
            weighted = load(own, i, left) * load(rows[ROOT], begin + i, left)
            store(own, i, left, weighted)
            leverage = load(rows[_BLOCK], i, left) if row else repeated(0.0)
            store(rows[_BLOCK], i, left, leverage + weighted * weighted)
            prefetch(term, begin + i + BLOCK)
    for i in range(begin, end, WIDTH):
        left = end - i
        root, people, errors = load(rows[ROOT], i, left), load(model.people, i, left), load(rows[_ERRORS], i, left)
        worst, people = larger(worst, size_of(errors) - _FITTED * people), larger(people, 1.0)
        unspent = larger(people - load(rows[_BLOCK], i - begin, left), (1.0 - MOST_LEVERAGE) * people)
        spread = sqrt(fit.dispersion * people / unspent)
        of_both = where(root > 0.0, 1.0 / (root * spread), 0.0)
        store(rows[SPREAD], i, left, spread)
        store(rows[INVERSE_ROOT], i, left, of_both * spread)
        store(rows[RESIDUAL], i, left, of_both * errors)
        if end < len(model.people):
            for row in (_WEIGHT, _ERRORS, RISK, SPREAD, INVERSE_ROOT):
                prefetch(rows[row], i + BLOCK)
            prefetch(model.people, i + BLOCK)
    return largest(worst) > 0.0


@leaf
def fit_status(model: Regression, starts_in_span: Flag) -> bool:
    """False if it fails, or if the terms tell every case from every control."""
    return fit_status_within(model, starts_in_span, NEAR_ENOUGH)


@leaf
def fit_status_within(model: Regression, starts_in_span: Flag, tolerance: float) -> bool:
    fit, n, overlaps = converge(model, starts_in_span, tolerance, np.int64(-1)), len(model.people), False
    if fit.converged:
        for begin in range(0, n, BLOCK):
            overlaps |= finish_block(model, fit, begin, min(begin + BLOCK, n), begin)
    return overlaps
