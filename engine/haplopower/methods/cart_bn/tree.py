"""A regression or classification tree, grown on a gene's distinct genotypes and pruned as it grows, as rpart's is."""

from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import Labels, group_people
from haplopower.methods.cart_bn.network import pool
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import leaf, routine

_DEEPEST = 30
_TIE = 1.0 + 1e-10  # what exceeds by less than this is equal but for rounding


class Limits(NamedTuple):
    cp: float
    min_split: int
    min_leaf: int


class Groups(NamedTuple):
    """The distinct genotypes of a data set or a gene, which stand for its people."""

    codes: Bytes  # [SNP, group]
    sums: Floats  # [group, 3]: of 1, the trait and its square


class Tree(NamedTuple):
    """By node, from the root at 0. Nodes below a leaf are left over from pruning."""

    left: Ints  # the child with the lower mean, which the other follows; 0 at a leaf
    snp: Ints
    cut: Ints  # the split is into codes up to this, and codes above
    low_left: Ints  # 1 if the codes up to the cut go left
    first: Ints  # its run of `order`
    stop: Ints
    sums: Floats
    risk: Floats  # the sum of squares, or the number misclassified
    complexity: Floats  # the fall in risk for each split that is kept, here and below
    order: Labels  # of the groups


@routine
def distinct(codes: Bytes) -> tuple[Groups, Labels]:
    """The distinct columns of `codes`, with sums of 0, and each column's group."""
    labels, members = group_people(codes)
    groups = Groups(np.empty((len(codes), len(members)), np.int8), np.zeros((len(members), 3)))
    for snp in range(len(codes)):
        for group in range(len(members)):
            groups.codes[snp, group] = codes[snp, members[group]]
    return groups, labels


@leaf
def _open(tree: Tree, node: int, first: int, stop: int, groups: Groups, binary: bool) -> None:
    tree.left[node], tree.first[node], tree.stop[node] = 0, first, stop
    count = total = squares = 0.0
    for group in tree.order[first:stop]:
        count += groups.sums[group, 0]
        total += groups.sums[group, 1]
        squares += groups.sums[group, 2]
    tree.sums[node, 0], tree.sums[node, 1], tree.sums[node, 2] = count, total, squares
    tree.risk[node] = min(total, count - total) if binary else max(0.0, squares - total * total / count)


@leaf
def _split(tree: Tree, node: int, groups: Groups, min_leaf: int, least_gain: float) -> int:
    """Choose the split, and put the left child's groups first. Return where they end, or 0 if there is no split.

    For a 0/1 trait the fall in Gini's impurity is twice that in the sum of squares, so one rule serves both.
    """
    own, best, found = tree.order[tree.first[node] : tree.stop[node]], least_gain, False
    count, mean = tree.sums[node, 0], tree.sums[node, 1] / tree.sums[node, 0]
    for snp in range(len(groups.codes) if len(own) > 1 else 0):
        codes = groups.codes[snp]
        for cut in range(2):
            low, total, seen = 0.0, 0.0, 0
            for group in own:
                inside = codes[group] <= cut
                low += inside * groups.sums[group, 0]
                total += inside * groups.sums[group, 1]
                seen |= codes[group]
            excess = total - low * mean
            if min(low, count - low) >= min_leaf and excess * excess * count / (low * (count - low)) > best * _TIE:
                best, found = excess * excess * count / (low * (count - low)), True
                tree.snp[node], tree.cut[node], tree.low_left[node] = snp, cut, excess < 0.0
            if seen < 2:  # there is no second cut
                break
    if not found:
        return 0
    codes, middle = groups.codes[tree.snp[node]], 0
    for position in range(len(own)):
        if (codes[own[position]] <= tree.cut[node]) == tree.low_left[node]:
            own[middle], own[position] = own[position], own[middle]
            middle += 1
    return tree.first[node] + middle


@leaf
def _close(tree: Tree, node: int, kept: Floats, price: float) -> None:
    """Value the node's split, without those children's subtrees that are worth less, and undo it if it does not pay.

    `kept` has each finished node's remaining risk and number of splits.
    """
    left = tree.left[node]
    weaker = left if tree.complexity[left + 1] > tree.complexity[left] else left + 1
    risk, splits = kept[left, 0] + kept[left + 1, 0], kept[left, 1] + kept[left + 1, 1] + 1.0
    for child in (weaker, 2 * left + 1 - weaker):
        if (tree.risk[node] - risk) / splits <= tree.complexity[child] * _TIE:
            break
        risk, splits = risk + tree.risk[child] - kept[child, 0], splits - kept[child, 1]
    tree.complexity[node] = (tree.risk[node] - risk) / splits
    if tree.complexity[node] > price * _TIE:
        kept[node, 0], kept[node, 1] = risk, splits
    else:
        tree.left[node] = 0


@routine
def grow(codes: Bytes, sums: Floats, binary: bool, limits: Limits) -> tuple[Tree, Labels]:
    """Take one gene's part of a data set's `Groups`. Return the tree, and the node that is each group's leaf.

    Depth first, left before right. Each child is handed a ceiling on what a split of it could still be worth to its
    ancestors, and stays a leaf if that is no more than the price of a split. A continuous trait must be centred.
    """
    groups, labels = distinct(codes)
    pool(sums, labels, groups.sums)
    size = len(groups.sums)
    whole, real, kept = np.zeros((8, 2 * size), np.int64), np.zeros((3, 2 * size)), np.zeros((2 * size, 2))
    order, leaves, by_node = np.empty(size, np.uint32), np.empty(size, np.uint32), np.zeros((2 * size, 3))
    for group in range(size):
        order[group] = group
    tree = Tree(whole[0], whole[1], whole[2], whole[3], whole[4], whole[5], by_node, real[0], real[1], order)
    visits, path, ceiling = whole[6], whole[7], real[2]
    _open(tree, path[0], path[0], size, groups, binary)
    ceiling[0], price, nodes, depth = tree.risk[0], limits.cp * tree.risk[0], 1, 0
    while depth >= 0:
        node = path[depth]
        left, risk, middle = tree.left[node], tree.risk[node], 0
        visits[node] += 1
        if visits[node] == 1:
            kept[node, 0], tree.complexity[node], worth = risk, price, min(risk, ceiling[node])
            if tree.sums[node, 0] >= limits.min_split and worth > price * _TIE and depth < _DEEPEST:
                middle = _split(tree, node, groups, limits.min_leaf, 1e-14 * tree.risk[0])
            if middle:
                _open(tree, nodes, tree.first[node], middle, groups, binary)
                _open(tree, nodes + 1, middle, tree.stop[node], groups, binary)
                tree.left[node], ceiling[nodes], path[depth + 1] = nodes, worth - price, nodes
                nodes += 2
            depth += 1 if middle else -1
        elif visits[node] == 2:
            worth = max((risk - kept[left, 0]) / (kept[left, 1] + 1.0), risk - tree.risk[left])
            ceiling[left + 1], path[depth + 1] = min(worth, ceiling[node]) - price, left + 1
            depth += 1
        else:
            _close(tree, node, kept, price)
            depth -= 1

    for node in range(nodes - 1, -1, -1):  # ancestors come later, and so overwrite what was pruned
        for position in range(tree.first[node], tree.stop[node] if tree.left[node] == 0 else 0):
            leaves[order[position]] = node
    for i in range(len(labels)):
        labels[i] = leaves[labels[i]]
    return tree, labels
