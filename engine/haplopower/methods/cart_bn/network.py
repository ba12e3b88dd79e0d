"""Scores of Bayesian networks of discrete nodes and a trait (Bøttcher's, as in deal), and the search for the best.

A set of nodes is a word with one bit for each. A continuous trait is never a parent, so its own parents are chosen
apart from the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import Labels, renumber
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, kernel, leaf, routine

MOST_EXACT = 12  # discrete nodes; the exact search takes time 2^nodes


class Table(NamedTuple):
    """The distinct rows of the discrete nodes."""

    values: Labels  # [node, row], from 0
    levels: Ints
    sums: Floats  # [row, 3]: of 1, a centred continuous trait and its square
    prior_size: float  # the imaginary sample
    prior_squares: float  # of a continuous trait; else 0


@inline
def _log_rising(start: float, count: float) -> float:
    """log Γ(start + count) - log Γ(start); by Stirling's formula where the two would cancel."""
    if start > 1e6:
        return (start + count - 0.5) * math.log1p(count / start) + count * (math.log(start) - 1.0)
    return math.lgamma(start + count) - math.lgamma(start)


@kernel
def set_scores(table: Table, nodes: int) -> tuple[float, float]:
    """The log marginal likelihood of these nodes jointly, and that of a continuous trait with them as parents.

    A discrete node's score is the first for it and its parents, less that for its parents.
    """
    rows = len(table.sums)
    labels, size, cells = np.zeros(rows, np.uint32), 1, 1.0
    for node in range(len(table.levels)):
        if nodes >> node & 1:
            levels = table.levels[node]
            size = levels * (renumber(labels, size) if size * levels > 4 * rows else size)
            cells *= levels
            for row in range(rows):
                labels[row] = labels[row] * np.uint32(levels) + table.values[node, row]
    sums, people = np.zeros((size, 3)), 0.0
    for row in range(rows):
        people += table.sums[row, 0]
        for k in range(3):
            sums[labels[row], k] += table.sums[row, k]
    weight, squares = table.prior_size / cells, table.prior_squares / cells
    joint, trait = -_log_rising(table.prior_size, people), -0.5 * people * math.log(math.pi * squares)
    for cell in range(size):
        count = sums[cell, 0]
        if count > 0.0:
            joint += _log_rising(weight, count)
            if squares > 0.0:
                added = sums[cell, 2] - sums[cell, 1] ** 2 / (weight + count)
                trait += _log_rising(0.5 * weight, 0.5 * count) - 0.5 * math.log1p(count / weight)
                trait -= 0.5 * (weight + count) * math.log1p(added / squares)
    return joint, trait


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
        if table.prior_squares > 0.0 and score > trait + 1e-9:
            trait, parents[count] = score, nodes
    for nodes in range(sets):
        total[nodes] = -math.inf if nodes else 0.0
        for node in range(count):
            without = nodes & ~(1 << node)
            if without == nodes:
                best[node, nodes], chosen[node, nodes] = joint[nodes | 1 << node] - joint[nodes], nodes
                for other in range(count):
                    fewer = nodes & ~(1 << other)
                    if fewer != nodes and best[node, fewer] >= best[node, nodes] - 1e-9:
                        best[node, nodes], chosen[node, nodes] = best[node, fewer], chosen[node, fewer]
            elif total[without] + best[node, without] >= total[nodes] - 1e-9:  # in a tie, the trait comes last
                total[nodes], last[nodes] = total[without] + best[node, without], node
    nodes = sets - 1
    while nodes:
        node = last[nodes]
        nodes &= ~(1 << node)
        parents[node] = chosen[node, nodes]


@kernel
def node_score(table: Table, node: int, parents: int) -> float:
    """A continuous trait is the node after the discrete ones."""
    joint, trait = set_scores(table, parents)
    return trait if node == len(table.levels) else set_scores(table, parents | 1 << node)[0] - joint


@leaf
def _is_ancestor(parents: Ints, node: int, of: int) -> bool:
    """Whether `node` is in the set `of`, or above any of it."""
    reached = 0
    while reached != of:
        reached = of
        for other in range(len(parents)):
            of |= parents[other] * (reached >> other & 1)
    return reached >> node & 1 == 1


@routine
def _climb(table: Table, parents: Ints) -> None:
    """From the empty network, add, remove or reverse the arc that gains most, until none gains."""
    count = len(table.levels)
    gains, stale = np.zeros((len(parents), count)), (1 << len(parents)) - 1
    while stale:
        for child in range(len(parents)):
            for parent in range(count if stale >> child & 1 else 0):
                toggled = node_score(table, child, parents[child] ^ 1 << parent)
                gains[child, parent] = 0.0 if parent == child else toggled - node_score(table, child, parents[child])
        most, stale, best_child, best_parent = 1e-7, 0, 0, 0
        for child in range(len(parents)):
            for parent in range(count):
                gain, changed, others = gains[child, parent], 1 << child, parents[child] & ~(1 << parent)
                if others == parents[child]:
                    gain *= not _is_ancestor(parents, child, 1 << parent)
                elif child < count and gains[parent, child] > 0.0 and not _is_ancestor(parents, parent, others):
                    gain, changed = gain + gains[parent, child], changed | 1 << parent
                if gain > most:
                    most, stale, best_child, best_parent = gain, changed, child, parent
        parents[best_child] ^= (stale >> best_child & 1) << best_parent
        parents[best_parent] |= (stale >> best_parent & 1) << best_child


@kernel
def best_network(table: Table) -> tuple[Ints, float]:
    """Each node's parents, and the network's score."""
    parents = np.zeros(len(table.levels) + (table.prior_squares > 0.0), np.int64)
    if len(table.levels) <= MOST_EXACT:
        _exact(table, parents)
    else:
        _climb(table, parents)
    score = 0.0
    for node in range(len(parents)):
        score += node_score(table, node, parents[node])
    return parents, score
