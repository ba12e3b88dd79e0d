"""The `cart_bn` method: its options, and its results by name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product
from typing import Any

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, listing
from haplopower.genetics.coding import code_snps, gene_starts
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.genetics.outcomes import Fits
from haplopower.methods.base import Outputs
from haplopower.methods.cart_bn import fit
from haplopower.methods.cart_bn.network import MOST_EXACT, Table, node_score
from haplopower.methods.cart_bn.tree import Limits
from haplopower.methods.genes import DATA_FAILURES, USABLE, GeneMethod, Sample, require_distinct, require_genes
from haplopower.numerics.arrays import Floats
from haplopower.settings import Whole

_MOST_SNPS = 60  # a set of nodes is one word
_MOST_LISTED = 4  # nodes, for every network to be listed: 543 at most
_NO_TEST = (
    "A link is no test: the trees were grown on this same trait, and the rate of false links is not controlled. "
    "A study of this design reports that rate."
)


def _members(nodes: int) -> list[int]:
    return [node for node in range(nodes.bit_length()) if nodes >> node & 1]


def _formula(names: Sequence[str], parents: Sequence[int]) -> str:
    """Such as [g1][g2|g1][y|g1:g2]."""
    given = [":".join(names[parent] for parent in _members(own)) for own in parents]
    return "".join(f"[{name}|{own}]" if own else f"[{name}]" for name, own in zip(names, given, strict=True))


def _every_network(table: Table, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    score = cache(lambda node, parents: node_score(table, node, parents))
    choices = [[own for own in range(1 << len(table.levels)) if not own >> node & 1] for node in range(len(names))]
    for parents in product(*choices):
        try:
            TopologicalSorter(dict(enumerate(map(_members, parents)))).prepare()
        except CycleError:
            continue
        yield {"dag": _formula(names, parents), "score": sum(map(score, range(len(names)), parents))}


class CartBn(GeneMethod):
    cp: float = Field(0.01, ge=0, le=1, description="the share of the root's risk that each split must remove")
    min_split: Whole = Field(20, ge=2, le=10**9, description="the fewest people in a node that is split")
    min_leaf: Whole = Field(7, ge=1, le=10**9, description="the fewest people in a leaf")
    prior_size: float | None = Field(
        None, gt=0, le=1e30, description="the imaginary sample size; by default twice the nodes' joint levels"
    )
    use_covariates: bool = Field(False, description="whether to analyse the trait's residuals on the covariates")

    @property
    def _limits(self) -> Limits:
        return Limits(float(self.cp), self.min_split, self.min_leaf)

    def outputs(self, layout: Layout) -> Outputs:
        require_genes(layout, _MOST_SNPS)
        require_distinct(["any_gene", "status", *(region.name for region in layout.regions)])
        if self.use_covariates and layout.outcome is TraitType.BINARY and layout.covariates:
            raise InputError("use_covariates = true takes residuals, so it needs a continuous trait; remove it.")
        return Outputs(fit.STATUSES, tuple(fit.FAILURES), null_rates=("link_rate",))

    def _covariates(self, batch: Batch) -> Floats:
        return batch.covariates if self.use_covariates else np.empty((len(batch), 0, batch.layout.people))

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        genes = [region.name for region in batch.layout.regions]
        data = (code_snps(batch, self.coding).codes, batch.trait, self._covariates(batch), gene_starts(batch.layout))
        status, split = np.empty(len(batch), np.int64), np.zeros((len(batch), len(genes)), bool)
        linked = np.zeros((*split.shape, len(genes) + 1), bool)
        fit.fit_batch(
            *data,
            batch.layout.outcome is TraitType.BINARY,
            self._limits,
            float(self.prior_size or 0),
            status,
            split,
            linked,
        )

        found = {("any_gene", "link_rate"): linked[:, :, -1].any(axis=1)}
        for g, gene in enumerate(genes):
            found |= {(gene, "link_rate"): linked[:, g, -1], (gene, "split_rate"): split[:, g]}
        if len(genes) > 1:
            found["any_gene", "gene_pair_rate"] = np.any(
                [linked[:, g, h] for g, h in combinations(range(len(genes)), 2)], axis=0
            )
        rates = np.array(list(found.values()), float)
        rates[:, status >= len(fit.STATUSES)] = np.nan
        return Fits(status, {}, dict(zip(found, rates, strict=True)))

    def _tree(self, batch: Batch, sample: Sample, gene: int) -> dict[str, Any]:
        """Node k has the children 2k and 2k + 1. `leaf_of_row` skips those who are left out."""
        binary, loci, span = (
            batch.layout.outcome is TraitType.BINARY,
            batch.layout.regions[gene].loci,
            batch.layout.span(gene),
        )
        tree, leaves, groups = fit.fit_tree(sample, span.start, span.stop, binary, self._limits)
        numbers, nodes, waiting = np.zeros(len(tree.left), int), [], [(0, 1, np.inf)]
        while waiting:
            node, numbers[node], ceiling = waiting.pop()
            (count, total, _), left = tree.sums[node], int(tree.left[node])
            complexity = min(ceiling, float(tree.complexity[node] / tree.risk[0]))
            sides: list[Any] = [None, None]
            if left:
                for value in np.unique(sample.codes[span][tree.snp[node]]).tolist():
                    side = int((value <= tree.cut[node]) != tree.low_left[node])
                    sides[side] = [*(sides[side] or []), value]
                waiting += [(left + side, 2 * int(numbers[node]) + side, complexity) for side in (1, 0)]
            nodes.append(
                {
                    "node": int(numbers[node]),
                    "split_on": loci[tree.snp[node]].name if left else None,
                    "value_sent_left": sides[0][0] if left and len(sides[0]) == 1 else sides[0],
                    "left": sides[0],
                    "right": sides[1],
                    "n": int(count),
                    "deviance": float(tree.risk[node]),
                    "mean": (mean := float(total / count + (0 if binary else sample.means[-1]))),
                    "prediction": int(mean > 0.5) if binary else mean,
                    "complexity": complexity,
                }
            )
        return {"nodes": nodes, "leaf_of_row": numbers[leaves[groups]].tolist()}

    def details(self, batch: Batch, key: int) -> dict[str, Any]:
        ignored = () if self.use_covariates else batch.layout.covariates
        batch = replace(batch, covariates=self._covariates(batch))
        layout, sample = batch.layout, self.sample(batch)
        facts = self.data_details(batch)
        facts.update(binary=layout.outcome is TraitType.BINARY, trees={}, network=None, score=None)
        if ignored:
            remedy = (
                ""
                if layout.outcome is TraitType.BINARY
                else " Set use_covariates to analyse the trait's residuals on them."
            )
            facts["warnings"].append(f"The covariates are not used: {listing(ignored)}.{remedy}")
        if sample.failure != USABLE:
            status = list(DATA_FAILURES)[sample.failure]
        else:
            facts["trees"] = {region.name: self._tree(batch, sample, g) for g, region in enumerate(layout.regions)}
            starts, prior_size = gene_starts(layout), float(self.prior_size or 0)
            outcome, nodes, parents = fit.fit_network(
                sample, starts, layout.outcome is TraitType.BINARY, self._limits, prior_size
            )
            status = (*fit.STATUSES, *fit.FAILURES)[outcome]
        if status in fit.FAILURES:
            facts["warnings"].append(f"There is no fit: {fit.FAILURES[status]}.")
            return facts | {"status": status}
        if status == "greedy_search":
            facts["warnings"].append(
                f"With over {MOST_EXACT} nodes the search is greedy, and may miss the best network."
            )
        if nodes.table.prior_size > facts["n"]:
            facts["warnings"].append(f"The prior counts as {nodes.table.prior_size:g} people, and outweighs the data.")
        facts["warnings"].append(_NO_TEST)
        return facts | {"status": status} | _network(layout, nodes, parents.tolist())


def _network(layout: Layout, nodes: fit.Nodes, parents: list[int]) -> dict[str, Any]:
    genes = [layout.regions[gene].name for gene in nodes.gene]
    names = [gene if snp == fit.LEAVES else layout.loci[snp].name for gene, snp in zip(genes, nodes.snp, strict=True)]
    names.append("y")
    for node, name in enumerate(names):  # a SNP may be in two genes, or share its name with one
        names[node] = name + "'" * [each.rstrip("'") for each in names[:node]].count(name)
    score = sum(node_score(nodes.table, node, own) for node, own in enumerate(parents))
    arcs = [(parent, child) for child, own in enumerate(parents) for parent in _members(own)]
    network = {
        "nodes": names,
        "trait": names[-1],
        "gene_of": dict(zip(names, genes, strict=False)),
        "levels": dict(zip(names[:-1], nodes.table.levels.tolist(), strict=False)),
        "arcs": [[names[parent], names[child]] for parent, child in arcs],
        "dag": _formula(names, parents),
        "linked": list(dict.fromkeys(genes[min(arc)] for arc in arcs if max(arc) == len(genes))),
        "imaginary_sample_size": nodes.table.prior_size,
    }
    if len(names) <= _MOST_LISTED:
        network["dags"] = sorted(_every_network(nodes.table, names), key=lambda dag: -dag["score"])
    return {"network": network, "score": score}
