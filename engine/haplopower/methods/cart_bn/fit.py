"""From one data set to its trees, the nodes that they give, and the best network."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import renumber
from haplopower.methods.cart_bn.network import MOST_EXACT, Table, best_network
from haplopower.methods.cart_bn.tree import Limits, grow
from haplopower.methods.genes import DATA_FAILURES, NO_VARIATION, USABLE, Sample, complete_cases, trait_residuals
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.numerics.linalg import dot

STATUSES = ("exact_search", "greedy_search")
FAILURES = DATA_FAILURES | {"prior_too_small": "prior_size must exceed the nodes' number of joint levels"}
_FIRST_FAILURE = len(STATUSES)
_PRIOR_TOO_SMALL = _FIRST_FAILURE + len(DATA_FAILURES)
LEAVES = -1


class Nodes(NamedTuple):
    """The discrete nodes; a binary trait is the last."""

    table: Table
    gene: Ints  # of each node but the trait
    snp: Ints  # the locus that it is, or LEAVES


@kernel
def tree_trait(sample: Sample, binary: bool) -> Floats:
    """0 and 1, or else centred, and less the fit of any covariates that the sample has."""
    trait = trait_residuals(sample)
    for i in range(len(trait) if binary else 0):
        trait[i] = 1.0 * (trait[i] > 0.0)
    return trait


@kernel
def network_nodes(sample: Sample, starts: Ints, binary: bool, limits: Limits, prior_size: float) -> Nodes:
    """A gene's node is its tree's leaf; with no split, each SNP that varies is a node. A prior of 0 is the default."""
    trait, (snps, n) = tree_trait(sample, binary), sample.codes.shape
    values, facts, count = np.empty((snps + 1, n), np.uint32), np.empty((3, snps + 1), np.int64), 0
    levels, genes, loci = facts[0], facts[1], facts[2]
    for gene in range(len(starts) - 1):
        tree, leaves = grow(sample.codes[starts[gene] : starts[gene + 1]], trait, binary, limits)
        split = tree.left[0] > 0
        for snp in range(starts[gene], starts[gene] + 1 if split else starts[gene + 1]):
            own, codes = values[count], sample.codes[snp]
            for i in range(n):
                own[i] = leaves[i] if split else np.uint32(codes[i])
            levels[count] = renumber(own, len(tree.left) if split else 3)
            genes[count], loci[count] = gene, LEAVES if split else snp
            count += levels[count] > 1
    for i in range(n if binary else 0):
        values[count, i] = trait[i] > 0.0
    levels[count] = 2
    discrete, labels, size, cells = count + binary, np.zeros(n, np.uint32), 1, 1.0
    for node in range(discrete):
        size = levels[node] * (renumber(labels, size) if size * levels[node] > 4 * n else size)
        cells *= levels[node]
        own, base = values[node], np.uint32(levels[node])
        for i in range(n):
            labels[i] = labels[i] * base + own[i]

    size = renumber(labels, size)
    rows, sums, members = np.empty((discrete, size), np.uint32), np.zeros((size, 3)), np.empty(size, np.int64)
    for i in range(n):
        members[labels[i]] = i
        sums[labels[i], 0] += 1.0
        sums[labels[i], 1] += trait[i]
        sums[labels[i], 2] += trait[i] * trait[i]
    for node in range(discrete):
        for row in range(size):
            rows[node, row] = values[node, members[row]]
    imaginary = prior_size if prior_size > 0.0 else 2.0 * cells
    squares = 0.0 if binary else dot(trait, trait) / n * (imaginary - cells) if imaginary > cells else math.nan
    return Nodes(Table(rows, levels[:discrete], sums, imaginary, squares), genes[:count], loci[:count])


@kernel
def status_of(nodes: Nodes) -> int:
    if len(nodes.gene) == 0:
        return _FIRST_FAILURE + NO_VARIATION
    return _PRIOR_TOO_SMALL if math.isnan(nodes.table.prior_squares) else int(len(nodes.table.levels) > MOST_EXACT)


@kernel
def fit_batch(
    codes: Bytes,
    trait: Floats,
    covariates: Floats,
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
        if sample.failure != USABLE:
            continue
        nodes = network_nodes(sample, starts, binary, limits, prior_size)
        status[r], count = status_of(nodes), len(nodes.gene)
        if status[r] >= _FIRST_FAILURE:
            continue
        parents = best_network(nodes.table)[0]
        for node in range(count):
            split[r, nodes.gene[node]] = nodes.snp[node] == LEAVES
            for other in range(count + 1):
                if (parents[node] >> other | parents[other] >> node) & 1:
                    linked[r, nodes.gene[node], nodes.gene[other] if other < count else len(starts) - 1] = True
