"""How well a gene's best tree fits the trait, in the data and in permutations of them.

The network's own score would make a poor statistic: its prior changes whenever a tree splits, and outweighs the data.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import Labels
from haplopower.methods.cart_bn.network import COUNT, SQUARES, TOTAL
from haplopower.methods.cart_bn.tree import Groups, distinct
from haplopower.methods.shared.balance import LEFT_OUT_STRATUM
from haplopower.numerics.arrays import Bytes, Floats, Ints, Words
from haplopower.numerics.jit import inline, kernel, leaf, routine
from haplopower.numerics.random import fill_uniform, seed
from haplopower.numerics.rows import fill

_DEPTH = 3  # of a tree, in splits
_NODES = 1 << _DEPTH  # that may split are numbered from 1, and node k has the children 2k and 2k + 1
_CODES = 3
_MARGIN = 1.0  # that a later split must also earn. More would favour one SNP's effect, and less that of whole genotypes
_NOBODY = 1e-6  # a weight that is rounding error


class Terms(NamedTuple):
    """What each person adds to a group's sums. Whoever is left out adds nothing."""

    sums: Floats  # [data set, 3, person]: a weight and that weight for a case; or 1, a residual and its variance
    strata: Bytes  # [data set, person]; of no use unless the terms are permuted


class _Space(NamedTuple):
    """Room to grow a tree in."""

    node: Ints  # of each group
    by_code: Floats  # [node, code, 3], of the SNP at hand
    gain: Floats  # [node]: of its best split, and so are the next two
    snp: Ints
    cut: Ints


@inline
def _loglik(count: float, cases: float) -> float:
    controls = count - cases
    of_cases = cases * math.log(cases / count) if cases > _NOBODY else 0.0
    return of_cases + (controls * math.log(controls / count) if controls > _NOBODY else 0.0)


@inline
def _sides(by_code: Floats, column: int, cut: int) -> tuple[float, float]:
    """The sums of the codes up to the cut, and of those above."""
    if cut == 0:
        return by_code[0, column], by_code[1, column] + by_code[2, column]
    return by_code[0, column] + by_code[1, column], by_code[2, column]


@leaf
def _gain(by_code: Floats, cut: int, binary: bool) -> float:
    """The log likelihood ratio of a split, or half its squared score. -inf if one side is empty."""
    low, high = _sides(by_code, COUNT, cut)
    if min(low, high) < _NOBODY:
        return -math.inf
    low_total, high_total = _sides(by_code, TOTAL, cut)
    if binary:
        return _loglik(low, low_total) + _loglik(high, high_total) - _loglik(low + high, low_total + high_total)
    low_variance, high_variance = _sides(by_code, SQUARES, cut)
    return 0.5 * (high * low_total - low * high_total) ** 2 / (high * high * low_variance + low * low * high_variance)


@leaf
def _tree_score(groups: Groups, binary: bool, space: _Space) -> float:
    """The gains of the best pruned tree that splits at all, each less the log of the root's possible splits."""
    node, by_code, gain, splits = space.node, space.by_code, space.gain, 0
    fill(gain, -math.inf)
    for group in range(len(groups.sums)):
        node[group] = 1
    for depth in range(_DEPTH):
        for snp in range(len(groups.codes)):
            for k in range(1 << depth, 2 << depth):
                for code in range(_CODES):
                    by_code[k, code, COUNT] = by_code[k, code, TOTAL] = by_code[k, code, SQUARES] = 0.0
            for group in range(len(groups.sums)):
                for column in range(3):
                    by_code[node[group], groups.codes[snp, group], column] += groups.sums[group, column]
            for k in range(1 << depth, 2 << depth):
                for cut in range(_CODES - 1):
                    own = _gain(by_code[k], cut, binary)
                    if k == 1 and own > -math.inf:
                        splits += 1
                    if own > gain[k]:
                        gain[k], space.snp[k], space.cut[k] = own, snp, cut
        for group in range(len(groups.sums)):
            k = node[group]
            node[group] = 2 * k + (groups.codes[space.snp[k], group] > space.cut[k])
    price = math.log(max(splits, 1))
    for k in range(_NODES - 1, 1, -1):
        gain[k // 2] += max(0.0, gain[k] - price - _MARGIN)
    return gain[1] - price


@routine
def _by_stratum(strata: Bytes) -> tuple[Ints, Ints]:
    """The people in the order of their strata, and where each stratum starts."""
    starts, people = np.zeros(LEFT_OUT_STRATUM + 3, np.int64), np.empty(len(strata), np.int64)
    for stratum in strata:
        starts[stratum + 2] += 1
    for stratum in range(2, len(starts)):
        starts[stratum] += starts[stratum - 1]
    for i in range(len(strata)):  # each cursor ends as the start of the next stratum
        people[starts[strata[i] + 1]] = i
        starts[strata[i] + 1] += 1
    return people, starts


@leaf
def _shuffle(people: Ints, starts: Ints, state: Words, uniforms: Floats, source: Ints) -> None:
    """Give each person the terms of a random one of their stratum, by Fisher and Yates's method."""
    fill_uniform(state, uniforms)
    for stratum in range(LEFT_OUT_STRATUM):
        own, chances = people[starts[stratum] : starts[stratum + 1]], uniforms[starts[stratum] :]
        for place in range(len(own)):
            other = np.uint64(own[np.uint64(int(chances[place] * (place + 1)))])
            source[np.uint64(own[place])] = source[other]
            source[other] = own[place]


@leaf
def _add_up(terms: Floats, source: Ints, labels: Labels, sums: Floats) -> None:
    for group in range(len(sums)):
        sums[group, COUNT] = sums[group, TOTAL] = sums[group, SQUARES] = 0.0
    for i in range(len(labels)):
        group, person = labels[i], np.uint64(source[i])
        for column in range(3):
            sums[group, column] += terms[column, person]


@kernel
def score_genes(
    codes: Bytes, starts: Ints, terms: Terms, binary: bool, permute: bool, key: int, first: int, out: Floats
) -> None:
    """`out` is [data set, draw, gene]. Draws are numbered on from `first`, and each has one permutation for all genes.

    No code may be missing. A gene that does not vary scores -inf.
    """
    n, draws, state = codes.shape[2], out.shape[1], np.empty(4, np.uint64)
    split = np.zeros((2, _NODES), np.int64)
    space = _Space(np.empty(n, np.int64), np.empty((_NODES, _CODES, 3)), np.empty(_NODES), split[0], split[1])
    source, uniforms = np.arange(n), np.empty(n)
    people, bounds = source, source
    for r in range(len(out)):
        if permute:
            people, bounds = _by_stratum(terms.strata[r])
            for i in range(n):
                source[i] = i
        for gene in range(len(starts) - 1):
            groups, labels = distinct(codes[r, starts[gene] : starts[gene + 1]])
            for k in range(_NODES):
                space.snp[k] = 0  # a node that cannot split reads it too
            for draw in range(draws):
                if permute:
                    seed(state, key, first + r * draws + draw)
                    _shuffle(people, bounds, state, uniforms, source)
                _add_up(terms.sums[r], source, labels, groups.sums)
                out[r, draw, gene] = _tree_score(groups, binary, space)
