"""A regression or classification tree, grown on a gene's distinct genotypes and pruned as it grows, as rpart's is."""

from typing import NamedTuple, cast

import numpy as np

from haplopower.genetics.coding import Labels, group_people
from haplopower.methods.cart_bn.network import COUNT, SQUARES, TOTAL, pool
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import leaf, routine

_DEEPEST = 30
_TIE = 1.0 + 1e-10  # what exceeds by less than this is equal but for rounding
_NO_GAIN = 1e-14  # as a share of the root's risk
_ROOT = cast(int, np.int64(0))  # for a plain 0, Numba would compile `_open` a second time
_RISK, _SPLITS = range(2)  # what remains below a finished node


class Limits(NamedTuple):
    cp: float
    min_split: int
    min_leaf: int


class Groups(NamedTuple):
    """The distinct genotypes of a data set or a gene, which stand for its people."""

    codes: Bytes  # [SNP, group]
    sums: Floats  # [group, 3]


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
        count += groups.sums[group, COUNT]
        total += groups.sums[group, TOTAL]
        squares += groups.sums[group, SQUARES]
    tree.sums[node, COUNT], tree.sums[node, TOTAL], tree.sums[node, SQUARES] = count, total, squares
    tree.risk[node] = min(total, count - total) if binary else max(0.0, squares - total * total / count)


@leaf
def _split(tree: Tree, node: int, groups: Groups, min_leaf: int, least_gain: float) -> int:
    """Choose the split, and put the left child's groups first. Return where they end, or 0 if there is no split.

    For a 0/1 trait the fall in Gini's impurity is twice that in the sum of squares, so one rule serves both.
    """
    own, best, found = tree.order[tree.first[node] : tree.stop[node]], least_gain, False
    count, mean = tree.sums[node, COUNT], tree.sums[node, TOTAL] / tree.sums[node, COUNT]
    if len(own) < 2:
        return 0
    for snp in range(len(groups.codes)):
        codes = groups.codes[snp]
        for cut in range(2):
            low, total, seen = 0.0, 0.0, 0
            for group in own:  # with no branch, since the codes cannot be predicted
                inside = codes[group] <= cut
                low += inside * groups.sums[group, COUNT]
                total += inside * groups.sums[group, TOTAL]
                seen |= codes[group]
            excess = total - low * mean
            gain = excess * excess * count / (low * (count - low))
            if min(low, count - low) >= min_leaf and gain > best * _TIE:
                best, found = gain, True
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
    left, right = tree.left[node], tree.left[node] + 1
    weaker_first = (left, right) if tree.complexity[right] > tree.complexity[left] else (right, left)
    risk, splits = kept[left, _RISK] + kept[right, _RISK], kept[left, _SPLITS] + kept[right, _SPLITS] + 1.0
    for child in weaker_first:
        if (tree.risk[node] - risk) / splits <= tree.complexity[child] * _TIE:
            break
        risk, splits = risk + tree.risk[child] - kept[child, _RISK], splits - kept[child, _SPLITS]
    tree.complexity[node] = (tree.risk[node] - risk) / splits
    if tree.complexity[node] > price * _TIE:
        kept[node, _RISK], kept[node, _SPLITS] = risk, splits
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
    places = 2 * size  # for nodes
    whole, by_node = np.zeros((6, places), np.int64), np.zeros((places, 3))  # one allocation for the tree's integers
    order, leaves = np.empty(size, np.uint32), np.empty(size, np.uint32)
    for group in range(size):
        order[group] = group
    risks, complexities, ceiling, kept = np.zeros(places), np.zeros(places), np.zeros(places), np.zeros((places, 2))
    tree = Tree(whole[0], whole[1], whole[2], whole[3], whole[4], whole[5], by_node, risks, complexities, order)
    visits, path = np.zeros(places, np.int64), np.zeros(places, np.int64)
    _open(tree, _ROOT, _ROOT, size, groups, binary)
    ceiling[0], price, nodes, depth = tree.risk[0], limits.cp * tree.risk[0], 1, 0
    while depth >= 0:
        node = path[depth]
        left, risk, middle = tree.left[node], tree.risk[node], 0
        visits[node] += 1
        if visits[node] == 1:
            kept[node, _RISK], tree.complexity[node], worth = risk, price, min(risk, ceiling[node])
            if tree.sums[node, COUNT] >= limits.min_split and worth > price * _TIE and depth < _DEEPEST:
                middle = _split(tree, node, groups, limits.min_leaf, _NO_GAIN * tree.risk[0])
            if middle:
                _open(tree, nodes, tree.first[node], middle, groups, binary)
                _open(tree, nodes + 1, middle, tree.stop[node], groups, binary)
                tree.left[node], ceiling[nodes], path[depth + 1] = nodes, worth - price, nodes
                nodes += 2
            depth += 1 if middle else -1
        elif visits[node] == 2:
            worth = max((risk - kept[left, _RISK]) / (kept[left, _SPLITS] + 1.0), risk - tree.risk[left])
            ceiling[left + 1], path[depth + 1] = min(worth, ceiling[node]) - price, left + 1
            depth += 1
        else:
            _close(tree, node, kept, price)
            depth -= 1

    for node in range(nodes - 1, -1, -1):  # ancestors come later, and so overwrite what was pruned
        if tree.left[node] == 0:
            for position in range(tree.first[node], tree.stop[node]):
                leaves[order[position]] = node
    for i in range(len(labels)):
        labels[i] = leaves[labels[i]]
    return tree, labels
