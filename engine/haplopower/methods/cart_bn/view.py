"""What is said and shown of `cart_bn`."""

from pathlib import Path

from haplopower.errors import listing
from haplopower.methods.cart_bn.details import CartDetails, Network, Tree, examine
from haplopower.methods.gene_view import GeneView, by_gene, coding_table, counted_rows
from haplopower.methods.results import Fit
from haplopower.methods.showing import Rows, text
from haplopower.pages.page import Picture, TextTable


def _tree_table(gene: str, tree: Tree, binary: bool) -> TextTable:
    """A row for each leaf, with the splits that lead to it."""
    paths: dict[int, list[str]] = {1: []}
    rows = []
    for node in tree.nodes:
        if node.split_on is None:
            rows.append([", ".join(paths[node.node]) or "everyone: no split", f"{node.n:,}", text(node.mean)])
        for child, codes in node.children().items():
            paths[child] = [*paths[node.node], f"{node.split_on} = {' or '.join(map(str, codes))}"]
    return TextTable(f"Tree of {gene}", ["leaf", "people", "share of cases" if binary else "mean"], rows)


def _arcs(network: Network, trait: str) -> list[list[str]]:
    """With the trait under its column's name."""
    return [[trait if name == network.trait else name for name in arc] for arc in network.arcs]


class CartBnView(GeneView):
    words = "a tree for each gene, then a Bayesian network"
    examine = staticmethod(examine)

    def answer(self, fit: Fit[CartDetails]) -> str:
        if fit.details.network is None:
            return ""
        linked = listing(fit.details.network.linked) or "no gene"
        return f"The best network links {linked} to {fit.trait.name}. That is no test: links often arise by chance."

    def tables(self, fit: Fit[CartDetails]) -> list[TextTable]:
        details, trait = fit.details, fit.trait.name
        tables = [coding_table(fit), *(_tree_table(gene, tree, details.binary) for gene, tree in details.trees.items())]
        if (network := details.network) is None:
            return tables
        genes = [[gene, "yes" if gene in network.linked else "no"] for gene in fit.regions]
        caution = "An arc's direction does not show what causes what."
        return [
            *tables,
            TextTable("Network", ["gene", f"linked to {trait}"], genes, [f"Log score {details.score:.2f}."]),
            TextTable("Arcs", ["from", "to"], _arcs(network, trait), [caution]),
        ]

    def pictures(self, fit: Fit[CartDetails], stem: Path) -> list[Picture]:
        from haplopower.methods.cart_bn.figures import draw_network, draw_trees

        details = fit.details
        if details.network is None:
            return []
        path = stem.with_name(f"{stem.name}_network.png")
        draw_network(path, details.network, f"Log score {details.score:.2f}", fit.trait.name)
        caption = "The best network. A shaded gene stands for its tree's leaves; one with no split appears as its SNPs."
        pictures = [Picture(path, caption)]
        if split := {gene: tree for gene, tree in details.trees.items() if len(tree.nodes) > 1}:
            draw_trees(path := stem.with_name(f"{stem.name}_trees.png"), split, details.binary)
            pictures.insert(0, Picture(path, "The tree of each gene that splits. A branch shows the SNP's codes."))
        return pictures

    def rows(self, fit: Fit[CartDetails]) -> dict[str, Rows]:
        arcs = _arcs(fit.details.network, fit.trait.name) if fit.details.network else []
        return {
            "counted_alleles": counted_rows(fit),
            "trees": by_gene({gene: tree.nodes for gene, tree in fit.details.trees.items()}),
            "arcs": [{"from": parent, "to": child} for parent, child in arcs],
        }

    def plan_regions(self, fit: Fit[CartDetails]) -> dict[str, list[int]]:
        return {}
