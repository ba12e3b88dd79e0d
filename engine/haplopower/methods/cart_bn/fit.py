"""From one data set to its trees, the nodes that they give, and the best network."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import Labels, append_digit, renumber
from haplopower.methods.cart_bn.network import COUNT, MOST_EXACT, SQUARES, TOTAL, Table, best_network, pool
from haplopower.methods.cart_bn.tree import Groups, Limits, Tree, distinct, grow
from haplopower.methods.genes import DATA_FAILURES, NO_VARIATION, Sample, complete_cases, trait_residuals
from haplopower.methods.shared.people import FINE
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel, routine

STATUSES = ("exact_search", "greedy_search")
FAILURES = DATA_FAILURES | {
    "prior_too_small": "prior_size must exceed the nodes' number of joint levels",
    "not_converged": "the regression of status on the covariates did not converge",
}
_EXACT, _GREEDY, _FIRST_FAILURE = range(len(STATUSES) + 1)
_PRIOR_TOO_SMALL = _FIRST_FAILURE + len(DATA_FAILURES)
LEAVES = -1
_CODES = 3  # that a SNP can have


class Nodes(NamedTuple):
    """The discrete nodes; a binary trait is the last."""

    table: Table
    gene: Ints  # of each node but the trait
    snp: Ints  # the locus that it is, or LEAVES


@routine
def _collapse(sample: Sample, weights: Floats, binary: bool) -> tuple[Groups, Labels]:
    """The one pass over people. A binary trait is 0 and 1, and follows the SNPs among the codes.

    A continuous trait is centred, and less the fit of any covariates that the sample has. `weights` are those of the
    sample's people, or there are none.
    """
    trait, codes, snps = trait_residuals(sample), sample.codes, len(sample.codes)
    if binary:
        codes = np.empty((snps + 1, len(trait)), np.int8)
        for i in range(len(trait)):
            trait[i] = codes[snps, i] = trait[i] > 0.0
        for snp in range(snps):
            for i in range(len(trait)):
                codes[snp, i] = sample.codes[snp, i]
    groups, labels = distinct(codes)
    for i in range(len(trait)):
        group, value, weight = labels[i], trait[i], weights[i] if len(weights) else 1.0
        groups.sums[group, COUNT] += weight
        groups.sums[group, TOTAL] += weight * value
        groups.sums[group, SQUARES] += weight * value * value
    return groups, labels


@routine
def _table(values: Labels, levels: Ints, sums: Floats, binary: bool, prior_size: float) -> Table:
    """Merge the groups that no node tells apart. A prior of 0 is the default."""
    labels, size, cells, people, squares = np.zeros(len(sums), np.uint32), 1, 1.0, 0.0, 0.0
    for node in range(len(levels)):
        size = append_digit(labels, size, values[node], levels[node])
        cells *= levels[node]
    members = renumber(labels, size)
    rows, pooled = np.empty((len(levels), len(members)), np.uint32), np.zeros((len(members), 3))
    pool(sums, labels, pooled)
    for row in range(len(members)):
        people, squares = people + pooled[row, COUNT], squares + pooled[row, SQUARES]
        for node in range(len(levels)):
            rows[node, row] = values[node, members[row]]
    imaginary = prior_size if prior_size > 0.0 else 2.0 * cells
    prior_squares = squares / people * (imaginary - cells) if imaginary > cells else math.nan
    return Table(rows, levels, pooled, imaginary, 0.0 if binary else prior_squares)


@routine
def _nodes(groups: Groups, starts: Ints, binary: bool, limits: Limits, prior_size: float) -> Nodes:
    """A gene's node is its tree's leaf; with no split, each SNP that varies is a node."""
    snps, size = starts[-1], len(groups.sums)
    values, levels = np.empty((snps + 1, size), np.uint32), np.empty(snps + 1, np.int64)
    genes, loci, count = np.empty(snps, np.int64), np.empty(snps, np.int64), 0
    for gene in range(len(starts) - 1):
        tree, leaves = grow(groups.codes[starts[gene] : starts[gene + 1]], groups.sums, binary, limits)
        split = tree.left[0] > 0
        for snp in range(starts[gene], starts[gene + 1]):
            for group in range(size):
                values[count, group] = leaves[group] if split else np.uint32(groups.codes[snp, group])
            levels[count] = len(renumber(values[count], len(tree.left) if split else _CODES))
            if levels[count] > 1:
                genes[count], loci[count] = gene, LEAVES if split else snp
                count += 1
            if split:
                break
    genes, loci = genes[:count], loci[:count]
    if binary:
        for group in range(size):
            values[count, group] = groups.codes[snps, group]
        levels[count] = 2
        count += 1
    return Nodes(_table(values, levels[:count], groups.sums, binary, prior_size), genes, loci)


@routine
def _fit(
    sample: Sample, weights: Floats, starts: Ints, binary: bool, limits: Limits, prior_size: float
) -> tuple[int, Nodes, Ints]:
    """The status, the nodes, and each one's parents."""
    nodes = _nodes(_collapse(sample, weights, binary)[0], starts, binary, limits, prior_size)
    if len(nodes.gene) == 0:
        return _FIRST_FAILURE + NO_VARIATION, nodes, nodes.gene
    if math.isnan(nodes.table.prior_squares):
        return _PRIOR_TOO_SMALL, nodes, nodes.gene
    return _EXACT if len(nodes.table.levels) <= MOST_EXACT else _GREEDY, nodes, best_network(nodes.table)


@kernel
def fit_tree(
    sample: Sample, weights: Floats, first: int, stop: int, binary: bool, limits: Limits
) -> tuple[Tree, Labels, Labels]:
    """The tree of these SNPs, each group's leaf, and each person's group."""
    groups, labels = _collapse(sample, weights, binary)
    tree, leaves = grow(groups.codes[first:stop], groups.sums, binary, limits)
    return tree, leaves, labels


@kernel
def fit_network(
    sample: Sample, weights: Floats, starts: Ints, binary: bool, limits: Limits, prior_size: float
) -> tuple[int, Nodes, Ints]:
    """For Python to call. Were `fit_batch` to call this, a study would compile it all twice."""
    return _fit(sample, weights, starts, binary, limits, prior_size)


@kernel
def fit_batch(
    codes: Bytes,
    trait: Floats,
    covariates: Floats,
    weights: Floats,
    starts: Ints,
    binary: bool,
    limits: Limits,
    prior_size: float,
    status: Ints,
    split: Flags,
    linked: Flags,
) -> None:
    """`split` is [data set, gene]. `linked` is [data set, gene, gene and then the trait]: whether an arc joins them."""
    for r in range(len(trait)):
        sample = complete_cases(codes[r], trait[r], covariates[r])
        status[r] = _FIRST_FAILURE + sample.failure
        if sample.failure != FINE:
            continue
        status[r], nodes, parents = _fit(
            sample, weights[r, : sample.codes.shape[1]], starts, binary, limits, prior_size
        )
        if status[r] >= _FIRST_FAILURE:
            continue
        count = len(nodes.gene)
        for node in range(count):
            split[r, nodes.gene[node]] = nodes.snp[node] == LEAVES
            for other in range(count + 1):
                if (parents[node] >> other | parents[other] >> node) & 1:
                    linked[r, nodes.gene[node], nodes.gene[other] if other < count else len(starts) - 1] = True
