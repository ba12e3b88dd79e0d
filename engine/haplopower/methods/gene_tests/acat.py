"""ACAT-V (Liu and others, 2019): the variants' own p-values, combined as Cauchy variables."""

import math

import numpy as np

from haplopower.methods.gene_tests.burden import burden_deviate, fill_burden
from haplopower.methods.gene_tests.deviates import Deviates
from haplopower.methods.gene_tests.scores import Scores
from haplopower.methods.gene_tests.variants import Variants
from haplopower.methods.valid.model import MEAN_WEIGHT, Regression
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.tails import SMALLEST_P, gamma_tail

MOST_POOLED = 10  # copies of a variant that is tested only in a burden of such
_LEAST_GAP = 1e-9  # between a p-value and 1
_HALF_CELL = 0.2  # the chance of a lattice's middle point is about 0.4 of its step


@leaf
def _cauchy(z: float, jump: float) -> float:
    """A score that can be exactly 0 would outweigh any evidence as a p-value of 1, so it gets its mid-p."""
    return 1.0 / math.tan(math.pi * min(gamma_tail(z * z, 1.0), 1.0 - min(max(_HALF_CELL * jump, _LEAST_GAP), 0.5)))


@routine
def pooled_weights(variants: Variants, scores: Scores) -> Floats:
    """Of the burden of the variants that are too rare for tests of their own."""
    weights = np.zeros(len(variants.weights))
    for j in range(len(weights)):
        if scores.variances[j] and variants.counts[j] <= MOST_POOLED:
            weights[j] = variants.weights[j]
    return weights


@routine
def acat_test(
    model: Regression,
    variants: Variants,
    scores: Scores,
    deviates: Deviates,
    shape: tuple[float, float],
    classical: bool,
) -> tuple[float, float]:
    """The statistic and its p-value. A test's weight is its variant's weight squared, times f (1 - f)."""
    size, frequencies = len(variants.weights), variants.frequencies
    tests, count = np.empty((size + 1, 2)), 0
    frequency = copies = members = 0.0
    for j in range(size):
        if not scores.variances[j]:
            continue
        if variants.counts[j] > MOST_POOLED:
            jump = deviates.jumps[j] if model.binary else 0.0
            tests[count, 0], tests[count, 1] = frequencies[j], _cauchy(deviates.values[j], jump)
            count += 1
        else:
            members += 1.0
            frequency, copies = frequency + frequencies[j], copies + variants.counts[j]
    if members:
        fill_burden(model, variants, pooled_weights(variants, scores))
        z = burden_deviate(model, classical)
        if not math.isnan(z):
            jump = (copies * model.facts[MEAN_WEIGHT]) ** -0.5 if model.binary and not classical else 0.0
            tests[count, 0], tests[count, 1] = frequency / members, _cauchy(z, jump)
            count += 1
    if count == 0:
        return math.nan, math.nan
    heaviest, weights, statistic = -math.inf, 0.0, 0.0
    for k in range(count):  # its frequency becomes the log of its weight
        tests[k, 0] = (2.0 * shape[0] - 1.0) * math.log(tests[k, 0]) + (2.0 * shape[1] - 1.0) * math.log1p(-tests[k, 0])
        heaviest = max(heaviest, tests[k, 0])
    for k in range(count):
        weight = math.exp(tests[k, 0] - heaviest)
        weights, statistic = weights + weight, statistic + weight * tests[k, 1]
    statistic /= weights
    return statistic, max(math.atan2(1.0, statistic) / math.pi, SMALLEST_P)
