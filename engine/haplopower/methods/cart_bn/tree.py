"""A regression or classification tree, grown on a gene's distinct genotypes and pruned as it grows, as rpart's is."""

from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import Labels, group_people
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel, leaf

_DEEPEST = 30
_TIE = 1.0 + 1e-10  # what exceeds by less than this is equal but for rounding


class Limits(NamedTuple):
    cp: float
    min_split: int
    min_leaf: int


class Groups(NamedTuple):
    """A gene's distinct genotypes. A node owns a run of `order`."""

    codes: Bytes  # [SNP, group]
    sums: Floats  # [group, 3]: of 1, the trait and its square
    order: Ints


class Tree(NamedTuple):
    """By node, from the root at 0. Nodes below a leaf are left over from pruning."""

    left: Ints  # the child with the lower mean, which the other follows; 0 at a leaf
    snp: Ints
    cut: Ints  # the split is into codes up to this, and codes above
    low_left: Ints  # 1 if the codes up to the cut go left
    first: Ints  # its run of groups
    stop: Ints
    sums: Floats
    risk: Floats  # the sum of squares, or the number misclassified
    complexity: Floats  # the fall in risk for each split that is kept, here and below


@leaf
def _open(tree: Tree, node: int, first: int, stop: int, groups: Groups, binary: bool) -> None:
    tree.left[node], tree.first[node], tree.stop[node] = 0, first, stop
    for k in range(3):
        total = 0.0
        for position in range(first, stop):
            total += groups.sums[groups.order[position], k]
        tree.sums[node, k] = total
    count, total, squares = tree.sums[node, 0], tree.sums[node, 1], tree.sums[node, 2]
    tree.risk[node] = min(total, count - total) if binary else max(0.0, squares - total * total / count)


@leaf
def _split(tree: Tree, node: int, groups: Groups, min_leaf: int, least_gain: float) -> int:
    """Choose the split, and put the left child's groups first. Return where they end, or 0 if there is no split.

    For a 0/1 trait the fall in Gini's impurity is twice that in the sum of squares, so one rule serves both.
    """
    first, stop, order = tree.first[node], tree.stop[node], groups.order
    count, mean, best = tree.sums[node, 0], tree.sums[node, 1] / tree.sums[node, 0], least_gain
    tree.snp[node] = -1
    for snp in range(len(groups.codes)):
        for cut in range(2):
            low = total = 0.0
            for position in range(first, stop):
                inside = groups.codes[snp, order[position]] <= cut
                low += inside * groups.sums[order[position], 0]
                total += inside * groups.sums[order[position], 1]
            excess = total - low * mean
            if min(low, count - low) >= min_leaf and excess * excess * count / (low * (count - low)) > best * _TIE:
                best = excess * excess * count / (low * (count - low))
                tree.snp[node], tree.cut[node], tree.low_left[node] = snp, cut, excess < 0.0
    if tree.snp[node] < 0:
        return 0
    middle = first
    for position in range(first, stop):
        if (groups.codes[tree.snp[node], order[position]] <= tree.cut[node]) == tree.low_left[node]:
            order[middle], order[position] = order[position], order[middle]
            middle += 1
    return middle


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


@kernel
def grow(codes: Bytes, trait: Floats, binary: bool, limits: Limits) -> tuple[Tree, Labels]:
    """Return the tree, and the node that is each person's leaf. A continuous trait must be centred.

    Depth first, left before right. Each child is handed a ceiling on what a split of it could still be worth to its
    ancestors, and stays a leaf if that is no more than the price of a split.
    """
    labels, members = group_people(codes)
    size = len(members)
    groups = Groups(np.empty((len(codes), size), np.int8), np.zeros((size, 3)), np.empty(size, np.int64))
    for group in range(size):
        groups.order[group] = group
        for snp in range(len(codes)):
            groups.codes[snp, group] = codes[snp, members[group]]
    for i in range(len(trait)):
        groups.sums[labels[i], 0] += 1.0
        groups.sums[labels[i], 1] += trait[i]
        groups.sums[labels[i], 2] += trait[i] * trait[i]

    whole, real, kept = np.zeros((8, 2 * size), np.int64), np.zeros((3, 2 * size)), np.zeros((2 * size, 2))
    tree = Tree(whole[0], whole[1], whole[2], whole[3], whole[4], whole[5], np.zeros((2 * size, 3)), real[0], real[1])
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

    leaves = np.empty(size, np.uint32)
    for node in range(nodes - 1, -1, -1):  # ancestors come later, and so overwrite what was pruned
        for position in range(tree.first[node], tree.stop[node] if tree.left[node] == 0 else 0):
            leaves[groups.order[position]] = node
    for i in range(len(labels)):
        labels[i] = leaves[labels[i]]
    return tree, labels
