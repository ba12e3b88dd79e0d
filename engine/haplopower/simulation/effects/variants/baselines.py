"""For each causal set, the shift of the predictor that gives the population its prevalence, or its event proportion.

The distribution of the predictor is moved onto a lattice, each value being shared among its four nearest nodes as
Lagrange's cubic would weigh them. That keeps the mean of a smooth function, such as the risk, to a millionth of itself.
Taking a class as two values with its mean and variance leaves an error of about ten times that at most.
"""

import math

import numpy as np

from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, kernel, leaf, routine
from haplopower.numerics.special import exp
from haplopower.simulation.effects.variants.classes import Model, classes_of, groups_of
from haplopower.simulation.effects.variants.values import Sets, values_of

STEP = 1 / 16  # between nodes
_REACH = 10  # standard deviations, beyond which a normal has no weight that counts
_LEAST_SPREAD = 1.5  # in steps, from which a normal's density at the nodes serves as its weights
_SMALL_HAZARD = 1e-5  # below which a series gives the risk better than a difference from 1 does
_TOLERANCE, _MOST_STEPS = 1e-10, 200


def normal_weights(spread: float) -> Floats:
    """Those of an odd number of nodes about 0, for a normal with this standard deviation."""
    steps = spread / STEP
    if steps < _LEAST_SPREAD:  # five nodes, with its second and fourth moments
        outer = (3 * steps**4 - steps**2) / 24
        inner = steps**2 / 2 - 4 * outer
        return np.array([outer, inner, 1 - 2 * (inner + outer), inner, outer])
    half = math.ceil(_REACH * steps)
    weights = np.exp(-0.5 * (np.arange(-half, half + 1) / steps) ** 2)
    return weights / weights.sum()


@inline
def _share_out(weights: Floats, position: float, share: float) -> None:
    node = int(position)
    x = position - node
    weights[node - 1] -= share * x * (x - 1) * (x - 2) / 6
    weights[node] += share * (x + 1) * (x - 1) * (x - 2) / 2
    weights[node + 1] -= share * (x + 1) * x * (x - 2) / 2
    weights[node + 2] += share * (x + 1) * x * (x - 1) / 6


@routine
def _on_lattice(model: Model, variants: Ints, effects: Floats) -> tuple[int, Floats]:
    """The number of the first node, and the weights from there. They leave out the normal covariates."""
    values = values_of(model.candidates, variants, effects)
    classes = classes_of(model.members, values, groups_of(model, variants, values))
    lowest, highest = np.inf, -np.inf
    for kind in range(len(model.offsets)):
        for place in range(classes.starts[kind], classes.starts[kind + 1]):
            deviation = math.sqrt(classes.variances[place])
            for offset in model.offsets[kind]:
                lowest = min(lowest, offset + classes.means[place] - deviation)
                highest = max(highest, offset + classes.means[place] + deviation)
    first = math.floor(lowest / STEP) - 2
    weights = np.zeros(math.floor(highest / STEP) + 4 - first)
    for kind in range(len(model.offsets)):
        for place in range(classes.starts[kind], classes.starts[kind + 1]):
            deviation = math.sqrt(classes.variances[place]) / STEP
            for combination in range(model.offsets.shape[1]):
                position = (model.offsets[kind, combination] + classes.means[place]) / STEP - first
                share = model.shares[kind, combination] * classes.shares[place] / 2
                _share_out(weights, position - deviation, share)
                _share_out(weights, position + deviation, share)
    return first, weights


@kernel
def _one_on_lattice(model: Model, variants: Ints, effects: Floats) -> tuple[int, Floats]:
    return _on_lattice(model, variants, effects)


def weighted_nodes(model: Model, variants: Ints, effects: Floats) -> tuple[Ints, Floats]:
    """The numbers of the nodes that have any weight under one set, and those weights."""
    first, weights = _one_on_lattice(model, variants, effects)
    nodes = np.flatnonzero(weights)
    return first + nodes, weights[nodes]


@leaf
def _shift_for(prevalence: float, is_hazard: bool, predictors: Floats, weights: Floats) -> float:
    """By Newton's method on the prevalence's own log odds, which are nearly straight; or else by halving."""
    target = math.log(prevalence / (1 - prevalence))
    if_alike = math.log(-math.log1p(-prevalence)) if is_hazard else target
    low, high = if_alike - predictors[-1], if_alike - predictors[0]
    shift = min(max(0.0, low), high)
    for _ in range(_MOST_STEPS):
        affected = healthy = slope = 0.0
        if is_hazard:
            for node in range(len(weights)):
                hazard = exp(predictors[node] + shift)
                health = exp(-hazard)
                affected += weights[node] * (hazard * (1.0 - hazard / 2) if hazard < _SMALL_HAZARD else 1.0 - health)
                healthy += weights[node] * health
                slope += weights[node] * hazard * health
        else:
            for node in range(len(weights)):
                odds = exp(predictors[node] + shift)
                health = 1.0 / (1.0 + odds)
                affected += weights[node] * odds * health
                healthy += weights[node] * health
                slope += weights[node] * odds * health * health
        excess = math.log(affected / healthy) - target
        if abs(excess) < _TOLERANCE:
            break
        if excess < 0:
            low = shift
        else:  # also NaN, where a cubic's negative weights leave nobody healthy
            high = shift
        shift -= excess * affected * healthy / slope
        if not low < shift < high:
            shift = (low + high) / 2
    return shift


@kernel
def fill_shifts(model: Model, sets: Sets, normal: Floats, prevalence: float, is_hazard: bool, shifts: Floats) -> None:
    """`normal` has the `normal_weights` of what the normal covariates add."""
    for r in range(len(shifts)):
        first, own = _on_lattice(model, sets.variants[r], sets.effects[r])
        weights, predictors = np.zeros(len(own) + len(normal) - 1), np.empty(len(own) + len(normal) - 1)
        for node in range(len(own)):
            weight, reached = own[node], weights[node:]
            if weight:
                for step in range(len(normal)):
                    reached[step] += weight * normal[step]
        for node in range(len(weights)):
            predictors[node] = (first - len(normal) // 2 + node) * STEP
        shifts[r] = _shift_for(prevalence, is_hazard, predictors, weights)
