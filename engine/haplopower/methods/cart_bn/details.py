"""The trees and the network of one data set."""

from collections.abc import Iterator, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import product

import numpy as np

from haplopower.errors import listing
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.methods.cart_bn.fit import FAILURES, LEAVES, Nodes, fit_network, fit_tree
from haplopower.methods.cart_bn.method import CartBn
from haplopower.methods.cart_bn.network import MOST_EXACT, Table, node_score
from haplopower.methods.gene_details import GeneDetails, described
from haplopower.methods.genes import Sample
from haplopower.methods.results import Fit, Number, Result
from haplopower.methods.shared.people import FINE
from haplopower.numerics.arrays import Floats, Ints

_MOST_LISTED = 4  # nodes, for every network to be listed: 543 at most
_NO_TEST = (
    "A link is no test: the trees were grown on this same trait, and the rate of false links is not controlled. "
    'Leave out p_value = "classical" for a test.'
)


class Node(Result):
    node: int  # 1 for the root
    split_on: str | None
    value_sent_left: int | list[int] | None
    left: list[int] | None
    right: list[int] | None
    n: int
    deviance: Number
    mean: float
    prediction: int | float
    complexity: Number

    def children(self) -> dict[int, list[int]]:
        """Each one's number, with the SNP's codes that lead to it."""
        return {2 * self.node: self.left, 2 * self.node + 1: self.right} if self.left and self.right else {}


class Tree(Result):
    nodes: list[Node]  # parent first, and left before right
    leaf_of_row: list[int]  # it skips those who are left out


class Dag(Result):
    dag: str
    score: float


class Network(Result):
    nodes: list[str]
    trait: str
    gene_of: dict[str, str]
    levels: dict[str, int]
    arcs: list[tuple[str, str]]
    dag: str
    linked: list[str]  # the genes with an arc to or from the trait
    unsupported_arcs: list[tuple[str, str]] = []  # at the trait; they are in `dag`, but in neither `arcs` nor `linked`
    imaginary_sample_size: float
    dags: list[Dag] = []

    def keep_links_of(self, genes: list[str]) -> None:
        others = {node for node, gene in self.gene_of.items() if gene not in genes}
        self.unsupported_arcs = [arc for arc in self.arcs if self.trait in arc and others.intersection(arc)]
        self.arcs = [arc for arc in self.arcs if arc not in self.unsupported_arcs]
        self.linked = [gene for gene in self.linked if gene in genes]


class CartDetails(GeneDetails):
    binary: bool
    adjusted_for: list[str] = []
    adjusted_p: dict[str, Number] = {}  # each gene's, allowing for all the genes; none without a test
    significant: list[str] = []  # the genes where that is at most link_alpha
    trees: dict[str, Tree]
    network: Network | None
    score: Number


def _members(nodes: int) -> list[int]:
    return [node for node in range(nodes.bit_length()) if nodes >> node & 1]


def _formula(names: Sequence[str], parents: Sequence[int]) -> str:
    """Such as [g1][g2|g1][y|g1:g2]."""
    given = [":".join(names[parent] for parent in _members(own)) for own in parents]
    return "".join(f"[{name}|{own}]" if own else f"[{name}]" for name, own in zip(names, given, strict=True))


def _every_network(table: Table, names: Sequence[str]) -> Iterator[Dag]:
    score = cache(lambda node, parents: node_score(table, node, parents))
    choices = [[own for own in range(1 << len(table.levels)) if not own >> node & 1] for node in range(len(names))]
    for parents in product(*choices):
        try:
            TopologicalSorter(dict(enumerate(map(_members, parents)))).prepare()
        except CycleError:
            continue
        yield Dag(dag=_formula(names, parents), score=sum(map(score, range(len(names)), parents)))


def _people_below(left: Ints, in_leaf: Ints, node: int) -> int:
    """The tree's own counts may be of weights."""
    if child := left[node]:
        return _people_below(left, in_leaf, child) + _people_below(left, in_leaf, child + 1)
    return int(in_leaf[node])


def _tree(method: CartBn, layout: Layout, sample: Sample, weights: Floats, gene: int) -> Tree:
    binary, loci, span = layout.outcome is TraitType.BINARY, layout.regions[gene].loci, layout.span(gene)
    tree, leaves, groups = fit_tree(sample, weights, span.start, span.stop, binary, method.limits)
    numbers, nodes, waiting = np.zeros(len(tree.left), int), [], [(0, 1, np.inf)]
    of_person = leaves[groups]
    while waiting:
        node, numbers[node], ceiling = waiting.pop()
        (count, total, _), child = tree.sums[node], int(tree.left[node])
        complexity = min(ceiling, float(tree.complexity[node] / tree.risk[0]))
        left = right = None
        if child:
            codes = np.unique(sample.codes[span][tree.snp[node]])
            goes_left = (codes <= tree.cut[node]) == tree.low_left[node]
            left, right = codes[goes_left].tolist(), codes[~goes_left].tolist()
            waiting += [(child + side, 2 * int(numbers[node]) + side, complexity) for side in (1, 0)]
        mean = float(total / count + (0 if binary else sample.means[-1]))
        nodes.append(
            Node(
                node=int(numbers[node]),
                split_on=loci[tree.snp[node]].name if child else None,
                value_sent_left=left[0] if left and len(left) == 1 else left,
                left=left,
                right=right,
                n=_people_below(tree.left, np.bincount(of_person, minlength=len(tree.left)), node),
                deviance=tree.risk[node],
                mean=mean,
                prediction=int(mean > 0.5) if binary else mean,
                complexity=complexity,
            )
        )
    return Tree(nodes=nodes, leaf_of_row=numbers[of_person].tolist())


def _network(layout: Layout, nodes: Nodes, parents: list[int]) -> Network:
    genes = [layout.regions[gene].name for gene in nodes.gene]
    names = [gene if snp == LEAVES else layout.loci[snp].name for gene, snp in zip(genes, nodes.snp, strict=True)]
    names.append("y")
    for node, name in enumerate(names):  # a SNP may be in two genes, or share its name with one
        names[node] = name + "'" * [each.rstrip("'") for each in names[:node]].count(name)
    arcs = [(parent, child) for child, own in enumerate(parents) for parent in _members(own)]
    network = Network(
        nodes=names,
        trait=names[-1],
        gene_of=dict(zip(names, genes, strict=False)),
        levels=dict(zip(names[:-1], nodes.table.levels.tolist(), strict=False)),
        arcs=[(names[parent], names[child]) for parent, child in arcs],
        dag=_formula(names, parents),
        linked=list(dict.fromkeys(genes[min(arc)] for arc in arcs if max(arc) == len(genes))),
        imaginary_sample_size=nodes.table.prior_size,
    )
    if len(names) <= _MOST_LISTED:
        network.dags = sorted(_every_network(nodes.table, names), key=lambda dag: -dag.score)
    return network


def examine(method: CartBn, batch: Batch, key: int) -> Fit[CartDetails]:
    layout, binary = batch.layout, batch.layout.outcome is TraitType.BINARY
    details = CartDetails(binary=binary, trees={}, network=None, score=None)
    fits, tested = method.results(batch, key, 0)
    fit = described(method, batch, fits, details, method.adjusts)
    if method.adjusts:
        details.adjusted_for = list(layout.covariates)
    elif layout.covariates:
        remedy = "The default options allow for them."
        fit.warnings.append(f"The covariates are not used: {listing(layout.covariates)}. {remedy}")
    inputs = method.inputs(batch)
    sample, weights = inputs.sample()
    if sample.failure == FINE:
        details.trees = {
            gene: _tree(method, layout, sample, weights, number) for number, gene in enumerate(fit.regions)
        }
    if fit.status in FAILURES:
        fit.warnings.append(f"There is no fit: {FAILURES[fit.status]}.")
        return fit
    _, nodes, parents = fit_network(
        sample, weights, inputs.starts, binary, method.limits, float(method.prior_size or 0)
    )
    details.network = network = _network(layout, nodes, parents.tolist())
    details.score = sum(node_score(nodes.table, node, own) for node, own in enumerate(parents.tolist()))
    if fit.status == "greedy_search":
        fit.warnings.append(f"With over {MOST_EXACT} nodes the search is greedy, and may miss the best network.")
    if nodes.table.prior_size > fit.n:
        fit.warnings.append(f"The prior counts as {nodes.table.prior_size:g} people, and outweighs the data.")
    if tested is None:
        fit.warnings.append(_NO_TEST)
        return fit
    details.adjusted_p = dict(zip(fit.regions, tested.adjusted_p[0].tolist(), strict=True))
    details.significant = [
        gene for gene, p in zip(fit.regions, tested.adjusted_p[0], strict=True) if p <= method.link_alpha
    ]
    network.keep_links_of(details.significant)
    return fit
