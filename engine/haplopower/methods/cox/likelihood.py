"""Efron's partial likelihood, with its score and information.

The information is Σ hazard × x x' over people, less Σ mean × mean' over the events' risk sets. So only the first
moments need running sums, and the rest vectorises.
"""

from typing import NamedTuple

import numpy as np

from haplopower.methods.cox.risk_sets import RiskSets
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.lanes import log
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_rows
from haplopower.numerics.special import exp

# Rows of `Cox.of_people`.
HAZARD = 0  # each person's fitted cumulative hazard: their expected events
_RATIO = 1  # their hazard ratio
_SCRATCH = 2
_AT_ONCE = 4  # running sums, so that one addition need not wait for the last
_TILE = 3  # terms, whose products with as many others are summed together
_FARTHEST = 250.0  # of a log ratio, so that `exp` does not cut it further


class Cox(NamedTuple):
    """All after `offset` is of the last evaluation."""

    sets: RiskSets
    design: Floats  # [1 and then each term, place]
    offset: Floats
    at: Floats  # the effects, and then the log-likelihood
    score: Floats
    information: Floats
    sizes: Floats  # Σ hazard × x² of each term
    of_people: Floats
    means: Floats  # [row of the design, event], in its risk set. The first row has the baseline's steps instead


@routine
def cox_of(sets: RiskSets, design: Floats, offset: Floats) -> Cox:
    rows, n = design.shape
    vectors, information = np.zeros((3, rows)), np.empty((rows - 1, rows - 1))
    of_people, means = np.empty((3, n)), np.empty((rows, len(sets.places)))
    return Cox(sets, design, offset, vectors[0], vectors[1, 1:], information, vectors[2, 1:], of_people, means)


@inline
def _sum_up_to_events(sets: RiskSets, ratios: Floats, design: Floats, first: int, out: Floats) -> None:
    """Of the ratios times four rows of the design, for which the last stands in beyond its end."""
    last, head, end = len(design) - 1, np.uint64(sets.places[0]), np.uint64(sets.places[-1] + 1)
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    w, x, y, z = design[first], design[second], design[third], design[fourth]
    of_w, of_x, of_y, of_z = out[first], out[second], out[third], out[fourth]
    a = b = c = d = 0.0
    for i in range(head):  # those who outlast every event, as most may; this vectorises
        a, b, c, d = a + ratios[i] * w[i], b + ratios[i] * x[i], c + ratios[i] * y[i], d + ratios[i] * z[i]
    for i in range(head, end):  # an event's sums are written over until it is reached, which saves a branch
        a, b, c, d = a + ratios[i] * w[i], b + ratios[i] * x[i], c + ratios[i] * y[i], d + ratios[i] * z[i]
        k = sets.earlier[i]
        of_w[k], of_x[k], of_y[k], of_z[k] = a, b, c, d


@inline
def _spread_over_ties(sets: RiskSets, ratios: Floats, values: Floats, sums: Floats) -> None:
    """By Efron's rule, tied events leave the risk set in equal shares."""
    for tie in range(0, len(sets.ties), 2):
        first, end = np.int64(sets.ties[tie]), np.int64(sets.ties[tie + 1])
        without = sums[first] - ratios[sets.places[first]] * values[sets.places[first]]
        share, own = (sums[end - 1] - without) / (end - first), sums[first:end]
        for k in range(len(own)):
            own[k] = without + (k + 1) * share


@inline
def _fill_hazards(sets: RiskSets, ratios: Floats, steps: Floats, baseline: Floats, out: Floats) -> None:
    """`steps` are those of the baseline at each event, and `baseline` is scratch."""
    head, end, so_far = np.uint64(sets.places[0]), np.uint64(sets.places[-1] + 1), 0.0
    for k in range(len(steps) - 1, -1, -1):
        so_far += steps[np.uint64(k)]
        baseline[np.uint64(k)] = so_far
    for i in range(head):
        out[i] = so_far * ratios[i]
    for i in range(head, end):
        out[i] = baseline[sets.earlier[i]] * ratios[i]
    for i in range(end, np.uint64(len(out))):
        out[i] = 0.0
    for tie in range(0, len(sets.ties), 2):
        first, after = np.int64(sets.ties[tie]), np.int64(sets.ties[tie + 1])
        own = baseline[after] if after < len(steps) else 0.0
        for k in range(first, after):
            own += steps[k] * (k - first + 1) / (after - first)
        for k in range(first, after):
            out[sets.places[k]] = own * ratios[sets.places[k]]


@inline
def _fill_ratios(model: Cox, theta: Floats, out: Floats) -> float:
    """Return the sum of their logarithms over the events."""
    events, logs = model.sets.events, 0.0
    copy(model.offset, out)
    add_rows(out, np.float64(1.0), theta, model.design[1:])
    for i in range(len(out)):
        own = out[i] if out[i] > -_FARTHEST else -_FARTHEST
        own = own if own < _FARTHEST else _FARTHEST
        out[i], logs = exp(own), logs + events[i] * own
    return logs


@inline
def _fill_products(model: Cox, first: int, other: int) -> None:
    """Σ hazard × x x' of three terms from `first` on with three from `other` on, in one pass; and their scores."""
    terms, last, hazards, events = model.design[1:], len(model.score) - 1, model.of_people[HAZARD], model.sets.events
    a, b, c = first, min(first + 1, last), min(first + 2, last)
    d, e, f = other, min(other + 1, last), min(other + 2, last)
    xa, xb, xc, xd, xe, xf, out = terms[a], terms[b], terms[c], terms[d], terms[e], terms[f], model.information
    sa = sb = sc = ad = ae = af = bd = be = bf = cd = ce = cf = 0.0
    for i in range(len(hazards)):
        residual, u, v, w = events[i] - hazards[i], hazards[i] * xa[i], hazards[i] * xb[i], hazards[i] * xc[i]
        sa, sb, sc = sa + residual * xa[i], sb + residual * xb[i], sc + residual * xc[i]
        ad, ae, af = ad + u * xd[i], ae + u * xe[i], af + u * xf[i]
        bd, be, bf = bd + v * xd[i], be + v * xe[i], bf + v * xf[i]
        cd, ce, cf = cd + w * xd[i], ce + w * xe[i], cf + w * xf[i]
    model.score[a], model.score[b], model.score[c] = sa, sb, sc
    out[a, d], out[a, e], out[a, f] = ad, ae, af
    out[b, d], out[b, e], out[b, f] = bd, be, bf
    out[c, d], out[c, e], out[c, f] = cd, ce, cf


@leaf
def evaluate(model: Cox, theta: Floats) -> float:
    """The log-likelihood. There must be an event."""
    sets, design, means, information = model.sets, model.design, model.means, model.information
    ratios, steps = model.of_people[_RATIO], means[0]
    loglik = _fill_ratios(model, theta, ratios)
    for first in range(0, len(design), _AT_ONCE):
        _sum_up_to_events(sets, ratios, design, first, means)
    for row in range(len(design)):
        _spread_over_ties(sets, ratios, design[row], means[row])
    for k in range(len(steps)):
        loglik -= log(steps[k])
        steps[k] = 1.0 / steps[k]
    _fill_hazards(sets, ratios, steps, model.of_people[_SCRATCH], model.of_people[HAZARD])
    for first in range(0, len(theta), _TILE):
        for other in range(0, first + 1, _TILE):
            _fill_products(model, first, other)
    for j in range(len(theta)):
        mean, model.sizes[j] = means[1 + j], information[j, j]
        for k in range(len(mean)):
            mean[k] *= steps[k]
        for k in range(j + 1):
            information[j, k] = information[k, j] = information[j, k] - dot(mean, means[1 + k])
    copy(theta, model.at)
    model.at[-1] = loglik
    return loglik
