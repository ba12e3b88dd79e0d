"""Efron's partial likelihood, with its score and information.

The information is Σ hazard × x x' over people, less Σ mean × mean' over the events' risk sets. So only the first
moments need running sums, and the rest vectorises.
"""

from typing import NamedTuple

import numpy as np

from haplopower.methods.cox.risk_sets import RiskSets
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import disjoint, leaf, routine
from haplopower.numerics.lanes import log
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import add_rows, fill, total
from haplopower.numerics.special import exp

# Rows of `Cox.of_people`.
HAZARD = 0  # each person's fitted cumulative hazard: their expected events
_RATIO = 1  # their hazard ratio
_SCRATCH = 2


class Cox(NamedTuple):
    """All after `offset` is of the last evaluation."""

    sets: RiskSets
    design: Floats  # [term, place]
    offset: Floats
    at: Floats  # the effects, and then the log-likelihood
    score: Floats
    information: Floats
    sizes: Floats  # Σ hazard × x² of each term
    of_people: Floats
    means: Floats  # [term, event], in its risk set; and last the reciprocal of that set's total ratio
    running: Floats  # scratch: sums up to each place


@routine
def cox_of(sets: RiskSets, design: Floats, offset: Floats) -> Cox:
    size, n = design.shape
    vectors, means = np.zeros((3, size + 1)), np.empty((size + 1, len(sets.places)))
    at, score, sizes = vectors[0], vectors[1, :size], vectors[2, :size]
    return Cox(sets, design, offset, at, score, np.empty((size, size)), sizes, np.empty((3, n)), means, np.empty(n + 1))


@disjoint
def _sum_over_risk_sets(sets: RiskSets, values: Floats, running: Floats, out: Floats) -> None:
    """Those who outlast every event are summed at once. Where follow-up ends together, they are most."""
    head = np.int64(sets.begins[0])
    running[head] = so_far = total(values[:head])
    rest, sums = values[head:], running[head + 1 :]
    for i in range(len(rest)):
        so_far += rest[i]
        sums[i] = so_far
    for k in range(len(out)):
        out[k] = (1.0 - sets.gone[k]) * running[sets.ends[k]] + sets.gone[k] * running[sets.begins[k]]


@disjoint
def _fill_hazards(sets: RiskSets, ratios: Floats, steps: Floats, running: Floats, out: Floats) -> None:
    """`steps` are those of the baseline, at each event."""
    head = np.int64(sets.begins[0])
    fill(running[head:], 0.0)
    for k in range(len(steps)):
        running[sets.ends[k]] += (1.0 - sets.gone[k]) * steps[k]
        if sets.gone[k]:
            running[sets.begins[k]] += sets.gone[k] * steps[k]
    baseline = 0.0
    for i in range(len(out), head, -1):
        baseline += running[np.uint64(i)]
        out[np.uint64(i - 1)] = baseline * ratios[np.uint64(i - 1)]
    baseline += running[head]
    for i in range(head):
        out[i] = baseline * ratios[i]


@disjoint
def _multiply(values: Floats, factors: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = values[i] * factors[i]


@leaf
def evaluate(model: Cox, theta: Floats) -> float:
    """The log-likelihood. There must be an event."""
    sets, design, means = model.sets, model.design, model.means
    hazards, ratios, scratch = model.of_people[HAZARD], model.of_people[_RATIO], model.of_people[_SCRATCH]
    steps, loglik = means[len(theta)], 0.0
    copy(model.offset, ratios)
    add_rows(ratios, 1.0, theta, design)
    for i in range(len(ratios)):
        ratios[i] = exp(ratios[i])
    _sum_over_risk_sets(sets, ratios, model.running, steps)
    for k in range(len(steps)):
        scratch[k] = ratios[sets.places[k]]
    for k in range(len(steps)):
        steps[k] = 1.0 / steps[k]
    for k in range(len(steps)):
        loglik += log(scratch[k] * steps[k])
    _fill_hazards(sets, ratios, steps, model.running, hazards)
    for j in range(len(theta)):
        own, mean = design[j], means[j]
        _multiply(own, ratios, scratch)
        _sum_over_risk_sets(sets, scratch, model.running, mean)
        for k in range(len(mean)):
            mean[k] *= steps[k]
        model.score[j] = dot(sets.events, own) - total(mean)
        _multiply(own, hazards, scratch)
        for k in range(j + 1):
            model.sizes[j] = product = dot(scratch, design[k])  # the last of them is with itself
            model.information[j, k] = model.information[k, j] = product - dot(mean, means[k])
    copy(theta, model.at)
    model.at[-1] = loglik
    return loglik
