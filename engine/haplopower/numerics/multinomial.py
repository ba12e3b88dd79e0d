"""Dividing groups of people among categories at random, at a cost that follows the groups and not the people."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics import random
from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import kernel, leaf

_FEW_EVENTS = 10.0  # expected, below which counting up is quicker than rejection, whose constants need this many
_DEEPEST = 64  # halvings


class Groups(NamedTuple):
    """People who are alike so far, in the order of their data sets."""

    data_set: Ints  # within the batch
    size: Ints


class Split(NamedTuple):
    """Each group's parts come together, in the order of the categories. None is empty."""

    groups: Groups
    parent: Ints
    category: Ints


@leaf
def _by_counting_up(state: Words, n: int, p: float) -> int:
    odds, chance, left, k = p / (1.0 - p), math.exp(n * math.log1p(-p)), random.uniform(state), 0
    while left >= chance and chance > 0.0 and k < n:
        left -= chance
        k += 1
        chance *= odds * (n - k + 1) / k
    return k


@leaf
def _by_rejection(state: Words, n: int, p: float) -> int:
    """Transformed rejection, with the constants of Hörmann (1993, J Stat Comput Simul 46:101)."""
    deviation = math.sqrt(n * p * (1.0 - p))
    b = 1.15 + 2.53 * deviation
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = random.uniform(state) - 0.5, random.uniform(state)
        to_edge = 0.5 - abs(u)
        k = np.floor((2.0 * a / to_edge + b) * u + n * p + 0.5)
        if not 0.0 <= k <= n:
            continue
        if to_edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return int(k)
        mode, height = np.floor((n + 1) * p), (2.83 + 5.1 / b) * deviation / (a / to_edge**2 + b)
        log_ways = math.lgamma(mode + 1.0) + math.lgamma(n - mode + 1.0) - math.lgamma(k + 1.0)
        if math.log(v * height) <= log_ways - math.lgamma(n - k + 1.0) + (k - mode) * math.log(p / (1.0 - p)):
            return int(k)


@leaf
def _binomial(state: Words, n: int, one: float, other: float) -> int:
    """How many of n take the first of two weights."""
    p, rarer = min(one, other) / (one + other), 0
    if n * p >= _FEW_EVENTS:
        rarer = _by_rejection(state, n, p)
    elif p > 0.0:
        rarer = _by_counting_up(state, n, p)
    return rarer if one < other else n - rarer


@leaf
def _category_of_one(state: Words, totals: Floats, low: int, high: int) -> int:
    wanted = totals[low] + random.uniform(state) * (totals[high] - totals[low])
    while high - low > 1:
        middle = (low + high) // 2
        if totals[middle] <= wanted:
            low = middle
        else:
            high = middle
    return low


@kernel
def _split(key: int, first: int, groups: Groups, rows: Ints, totals: Floats, parts: Ints) -> int:
    """Halve the categories, with a binomial each time. Fill in `parts[parent, category or size]`, and count them."""
    state, waiting, used = np.empty(4, np.uint64), np.empty((_DEEPEST, 2), np.int64), 0
    for g in range(len(rows)):
        if g == 0 or groups.data_set[g] != groups.data_set[g - 1]:
            random.seed(state, key, first + groups.data_set[g])
        own, low, depth = totals[rows[g]], 0, 1
        waiting[0, 0], waiting[0, 1] = len(own) - 1, groups.size[g]
        while depth:
            depth -= 1
            high, size = waiting[depth, 0], waiting[depth, 1]
            while size > 1 and high - low > 1:
                middle = (low + high) // 2
                below = _binomial(state, size, own[middle] - own[low], own[high] - own[middle])
                waiting[depth, 0], waiting[depth, 1] = high, size - below
                high, size, depth = middle, below, depth + 1
            if size:
                category = low if high - low == 1 else _category_of_one(state, own, low, high)
                parts[0, used], parts[1, used], parts[2, used] = g, category, size
                used += 1
            low = high
    return used


def running_totals(weights: Floats) -> Floats:
    """[row, category + 1], from 0. The weights of a row need not sum to 1."""
    totals = np.zeros((len(weights), weights.shape[1] + 1))
    np.cumsum(weights, axis=1, out=totals[:, 1:])
    return totals


def split(key: int, first: int, groups: Groups, rows: Ints, totals: Floats) -> Split:
    """Divide each group by its row of `totals`. Data set r is seeded with (key, first + r)."""
    parts = np.empty((3, int(np.minimum(groups.size, totals.shape[1] - 1).sum())), np.int64)
    used = _split(key, first, groups, np.ascontiguousarray(rows, np.int64), totals, parts)
    parent, category, size = parts[:, :used]
    return Split(Groups(groups.data_set[parent], size), parent, category)
