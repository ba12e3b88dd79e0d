"""Scores of Bayesian networks of discrete nodes and a trait (Bøttcher's, as in deal), and the search for the best.

A set of nodes is a word with one bit for each. A continuous trait is never a parent, so its own parents are chosen
apart from the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import Labels, append_digit
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, kernel, leaf, routine

MOST_EXACT = 12  # discrete nodes; the exact search takes time 2^nodes
COUNT, TOTAL, SQUARES = range(3)  # the columns of any `sums`: of 1, the trait and its square
_TIE, _LEAST_GAIN = 1e-9, 1e-7  # of scores
_STIRLING = 1e6  # from where that formula is used


class Table(NamedTuple):
    """The distinct rows of the discrete nodes."""

    values: Labels  # [node, row], from 0
    levels: Ints
    sums: Floats  # [row, 3]; a continuous trait is centred
    prior_size: float  # the imaginary sample
    prior_squares: float  # of a continuous trait; else 0


@leaf
def pool(sums: Floats, labels: Labels, pooled: Floats) -> None:
    """Add each row of `sums` to the row of `pooled` that its label gives."""
    for row in range(len(labels)):
        label, count, total, squares = labels[row], sums[row, COUNT], sums[row, TOTAL], sums[row, SQUARES]
        pooled[label, COUNT] += count
        pooled[label, TOTAL] += total
        pooled[label, SQUARES] += squares


@inline
def _log_rising(start: float, log_gamma: float, count: float) -> float:
    """log Γ(start + count) - log Γ(start), given the second; by Stirling's formula where the two would cancel."""
    if start > _STIRLING:
        return (start + count - 0.5) * math.log1p(count / start) + count * (math.log(start) - 1.0)
    return math.lgamma(start + count) - log_gamma


@routine
def set_scores(table: Table, nodes: int) -> tuple[float, float]:
    """The log marginal likelihood of these nodes jointly, and that of a continuous trait with them as parents.

    A discrete node's score is the first for it and its parents, less that for its parents.
    """
    labels, size, cells = np.zeros(len(table.sums), np.uint32), 1, 1.0
    for node in range(len(table.levels)):
        if nodes >> node & 1:
            size = append_digit(labels, size, table.values[node], table.levels[node])
            cells *= table.levels[node]
    sums, weight, squares = np.zeros((size, 3)), table.prior_size / cells, table.prior_squares / cells
    pool(table.sums, labels, sums)
    whole, half, people, joint, trait = math.lgamma(weight), math.lgamma(0.5 * weight), 0.0, 0.0, 0.0
    for cell in range(size):
        count = sums[cell, COUNT]
        if count > 0.0:
            people += count
            joint += _log_rising(weight, whole, count)
            if squares > 0.0:
                added = sums[cell, SQUARES] - sums[cell, TOTAL] ** 2 / (weight + count)
                trait += _log_rising(0.5 * weight, half, 0.5 * count) - 0.5 * math.log(1.0 + count / weight)
                trait -= 0.5 * (weight + count) * math.log1p(added / squares)
    joint -= _log_rising(table.prior_size, math.lgamma(table.prior_size), people)
    return joint, trait - 0.5 * people * math.log(math.pi * squares)


@routine
def _exact(table: Table, parents: Ints) -> None:
    """Dynamic programming over sets: each node's best parents within each set, then each set's best last node."""
    count = len(table.levels)
    sets = 1 << count
    joint, best = np.empty(sets), np.empty((count, sets))
    chosen, total, last = np.empty((count, sets), np.int64), np.zeros(sets), np.zeros(sets, np.int64)
    trait = -math.inf
    for nodes in range(sets):
        joint[nodes], score = set_scores(table, nodes)
        if table.prior_squares > 0.0 and score > trait + _TIE:
            trait, parents[count] = score, nodes
    for nodes in range(sets):
        total[nodes] = -math.inf if nodes else 0.0
        for node in range(count):
            without = nodes & ~(1 << node)
            if without == nodes:
                best[node, nodes], chosen[node, nodes] = joint[nodes | 1 << node] - joint[nodes], nodes
                for other in range(count):
                    fewer = nodes & ~(1 << other)
                    if fewer != nodes and best[node, fewer] >= best[node, nodes] - _TIE:
                        best[node, nodes], chosen[node, nodes] = best[node, fewer], chosen[node, fewer]
            elif total[without] + best[node, without] >= total[nodes] - _TIE:  # in a tie, the trait comes last
                total[nodes], last[nodes] = total[without] + best[node, without], node
    nodes = sets - 1
    while nodes:
        node = last[nodes]
        nodes &= ~(1 << node)
        parents[node] = chosen[node, nodes]


@routine
def _node_score(table: Table, node: int, parents: int) -> float:
    """A continuous trait is the node after the discrete ones."""
    joint, trait = set_scores(table, parents)
    return trait if node == len(table.levels) else set_scores(table, parents | 1 << node)[0] - joint


@kernel
def node_score(table: Table, node: int, parents: int) -> float:
    return _node_score(table, node, parents)


@leaf
def _is_ancestor(parents: Ints, node: int, of: int) -> bool:
    """Whether `node` is in the set `of`, or above any of it."""
    reached = 0
    while reached != of:
        reached = of
        for other in range(len(parents)):
            if reached >> other & 1:
                of |= parents[other]
    return bool(reached >> node & 1)


@routine
def _climb(table: Table, parents: Ints) -> None:
    """From the empty network, add, remove or reverse the arc that gains most, until none gains."""
    count = len(table.levels)
    gains, stale = np.zeros((len(parents), count)), (1 << len(parents)) - 1
    while True:
        for child in range(len(parents)):
            if stale >> child & 1:
                standing = _node_score(table, child, parents[child])
                for parent in range(count):
                    if parent != child:
                        gains[child, parent] = _node_score(table, child, parents[child] ^ 1 << parent) - standing
        most, stale, best_child, best_parent = _LEAST_GAIN, 0, 0, 0
        for child in range(len(parents)):
            for parent in range(count):
                gain, changed, others = gains[child, parent], 1 << child, parents[child] & ~(1 << parent)
                if others == parents[child]:
                    if _is_ancestor(parents, child, 1 << parent):  # the arc would close a cycle
                        continue
                elif child < count and gains[parent, child] > 0.0 and not _is_ancestor(parents, parent, others):
                    gain, changed = gain + gains[parent, child], changed | 1 << parent
                if gain > most:
                    most, stale, best_child, best_parent = gain, changed, child, parent
        if not stale:
            return
        parents[best_child] ^= 1 << best_parent
        if stale >> best_parent & 1:  # the arc is reversed
            parents[best_parent] |= 1 << best_child


@routine
def best_network(table: Table) -> Ints:
    """Each node's parents."""
    discrete = len(table.levels)
    parents = np.zeros(discrete + 1 if table.prior_squares > 0.0 else discrete, np.int64)
    if discrete <= MOST_EXACT:
        _exact(table, parents)
    else:
        _climb(table, parents)
    return parents
