"""The fits of `sem`, `mem` and `cart_bn`; the first two in the form of their paper's Table 6."""

from collections.abc import Iterator
from pathlib import Path

from haplopower.analysis.fitting import Fit, overall_p
from haplopower.errors import listing
from haplopower.pages.page import Picture, TextTable
from haplopower.reporting.analysis.view import Rows, View, interval, p_text, result_table, text


def _coding(fit: Fit) -> TextTable:
    meaning = "1 for a carrier of {}, else 0" if fit["coding"] == "carrier" else "copies of {}"
    rows = []
    for snp in fit["snp_quality"]:
        counted = meaning.format(" or ".join(f"allele {allele}" for allele in fit["counted_alleles"][snp["snp"]]))
        counted = counted if fit["counted_alleles"][snp["snp"]] else "does not vary"
        rows.append([snp["region"], snp["snp"], "as written" if snp["written"] == "indicator" else counted])
    return TextTable("How the SNPs are coded", ["gene", "SNP", "code"], rows)


def _models(fit: Fit) -> Iterator[tuple[str, str, Fit]]:
    """Each gene alone, then each in the joint model: the model's name, the gene and the fit."""
    yield from (("alone", gene, own) for gene, own in fit.get("single_gene_models", {}).items())
    yield from (("all genes" if len(fit["regions"]) > 1 else "alone", gene, fit) for gene in fit["regions"])


def _model_rows(fit: Fit, parameters: tuple[str, ...]) -> Rows:
    return [
        {"model": model, "gene": gene, "status": own["status"]}
        | {name: own["estimates"][f"{name}_{gene}"]["estimate"] for name in parameters}
        | {name: fields["estimate"] for name, fields in own["estimates"].items() if name == "residual_variance"}
        | own["tests"][gene]
        for model, gene, own in _models(fit)
    ]


def _models_table(fit: Fit, parameters: tuple[str, ...], note: str) -> TextTable:
    models = _model_rows(fit, parameters)
    others = [name for name in (*parameters[1:], "residual_variance") if name in models[0]]
    rows = [
        [row["model"], row["gene"], f"{text(row[parameters[0]])} ({p_text(row['p'])})"]
        + [text(row[name]) for name in others]
        + [row["status"].replace("_", " ")]
        for row in models
    ]
    header = ["model", "gene", f"{parameters[0]} (p)", *(name.replace("_", " ") for name in others), "fit"]
    return TextTable(f"Genes and {fit['trait']['name']}", header, rows, [note])


def _by_gene(groups: dict[str, Rows]) -> Rows:
    return [{"gene": gene} | row for gene, rows in groups.items() for row in rows]


def _counted_rows(fit: Fit) -> Rows:
    return [{"snp": snp, "allele": allele} for snp, alleles in fit["counted_alleles"].items() for allele in alleles]


def _loading_rows(fit: Fit) -> Rows:
    return [row | {"standardised": row["standardised"]["estimate"]} for row in _by_gene(fit["loadings"])]


class _GenesView(View):
    def answer(self, fit: Fit) -> str:
        each = listing(f"{gene} {p_text(fit['tests'][gene]['p'])}" for gene in fit["regions"])
        return f"Each gene's p-value beside the others: {each}." * (
            len(fit["regions"]) > 1 and overall_p(fit) is not None
        )


class SemView(_GenesView):
    _PARAMETERS = ("effect", "latent_variance")

    def tables(self, fit: Fit) -> list[TextTable]:
        if not fit["loadings"]:
            return [_coding(fit), result_table(fit)] if fit["status"] == "test_only" else [_coding(fit)]
        note = (
            f"An effect is the change in {'the probit of risk' if 'case' in fit['trait'] else fit['trait']['name']} "
            f"per unit of the gene, which has the {fit['scale']} scale and the sign of its first SNP. "
        ) + (
            "p is Wald's." if fit["test"] == "wald" else "p is from a score test, which may disagree with an interval."
        )
        rows = [
            [r["gene"], r["snp"], text(r["estimate"]), text(r["se"]), p_text(r["p"]), text(r["standardised"])]
            for r in _loading_rows(fit)
        ]
        notes = ["Each gene's first loading is fixed at 1."]
        if (test := fit["model_fit"])["p"] is not None:
            notes.append(
                f"The model's fit: chi-square {text(test['chisq_scaled_shifted'])} on {test['df']} df, "
                f"p = {p_text(test['p'])}. A small p speaks against one latent variable for each gene."
            )
        return [
            _coding(fit),
            _models_table(fit, self._PARAMETERS, note),
            result_table(fit),
            TextTable("Loadings", ["gene", "SNP", "loading", "SE", "p", "standardised"], rows, notes),
        ]

    def pictures(self, fit: Fit, stem: Path) -> list[Picture]:
        from haplopower.reporting.diagrams import draw_path_diagram

        if not fit["loadings"]:
            return []
        draw_path_diagram(path := stem.with_name(f"{stem.name}_paths.png"), fit, fit["trait"]["name"])
        return [Picture(path, "The path diagram: each gene is a latent variable, measured by its SNPs.")]

    def rows(self, fit: Fit) -> dict[str, Rows]:
        cuts = fit.get("thresholds", {}).items()
        return {
            "models": _model_rows(fit, self._PARAMETERS),
            "counted_alleles": _counted_rows(fit),
            "loadings": _loading_rows(fit),
            "thresholds": [{"snp": snp, "threshold": k} | row for snp, own in cuts for k, row in enumerate(own, 1)],
            "sample_statistics": fit.get("sample_statistics", []),
        }


class MemView(_GenesView):
    def tables(self, fit: Fit) -> list[TextTable]:
        if not fit["group_effects"]:
            return [_coding(fit)]
        note = "The variance is of the effects of the gene's genotype groups. p is its likelihood ratio's, from " + (
            f"{fit['draws']:,} draws of the exact null, so it is never below {p_text(1 / (fit['draws'] + 1))}."
            if fit["draws"]
            else "a 50:50 mixture of chi-squares."
        )
        results = result_table(fit)
        if len(fit["regions"]) > 1:
            results.notes.append("association has the smallest of the genes' p-values, times their number.")
        tables = [_coding(fit), _models_table(fit, ("variance",), note), results]
        for gene, groups in fit["group_effects"].items():
            ranked = sorted(groups, key=lambda group: -abs(group["estimate"]))
            rows = [[group["group"], f"{group['n']:,}", text(group["estimate"]), interval(group)] for group in ranked]
            snps = ", ".join(snp["snp"] for snp in fit["snp_quality"] if snp["region"] == gene)
            header = ["group", "people", "effect", "95% prediction interval"]
            if fit["estimates"][f"variance_{gene}"]["estimate"]:
                tables.append(TextTable(f"Groups of {gene}", header, rows, [f"A group's digits code {snps}."]))
        return tables

    def pictures(self, fit: Fit, stem: Path) -> list[Picture]:
        from haplopower.reporting.diagrams import draw_group_effects

        effects = fit["group_effects"].items()
        varying = {gene: groups for gene, groups in effects if fit["estimates"][f"variance_{gene}"]["estimate"]}
        if not varying:
            return []
        draw_group_effects(path := stem.with_name(f"{stem.name}_groups.png"), {"group_effects": varying})
        return [Picture(path, f"Empirical Bayes estimates of each genotype group's effect on {fit['trait']['name']}.")]

    def rows(self, fit: Fit) -> dict[str, Rows]:
        return {
            "models": _model_rows(fit, ("variance",)),
            "counted_alleles": _counted_rows(fit),
            "group_effects": _by_gene(fit["group_effects"]),
        }


def _tree_table(gene: str, nodes: Rows, binary: bool) -> TextTable:
    """A row for each leaf, with the splits that lead to it."""
    paths: dict[int, list[str]] = {1: []}
    rows = []
    for node in nodes:
        number = node["node"]
        if node["split_on"] is None:
            rows.append([", ".join(paths[number]) or "everyone: no split", f"{node['n']:,}", text(node["mean"])])
            continue
        for child, side in enumerate(("left", "right"), 2 * number):
            paths[child] = [*paths[number], f"{node['split_on']} = {' or '.join(map(str, node[side]))}"]
    return TextTable(f"Tree of {gene}", ["leaf", "people", "share of cases" if binary else "mean"], rows)


def _arcs(fit: Fit) -> Rows:
    """With the trait under its column's name."""
    names = {fit["network"]["trait"]: fit["trait"]["name"]}
    return [{"from": names.get(a, a), "to": names.get(b, b)} for a, b in fit["network"]["arcs"]]


class CartBnView(View):
    def answer(self, fit: Fit) -> str:
        if fit["network"] is None:
            return ""
        linked = listing(fit["network"]["linked"]) or "no gene"
        return (
            f"The best network links {linked} to {fit['trait']['name']}. That is no test: links often arise by chance."
        )

    def tables(self, fit: Fit) -> list[TextTable]:
        tables = [_coding(fit), *(_tree_table(gene, own["nodes"], fit["binary"]) for gene, own in fit["trees"].items())]
        if fit["network"] is None:
            return tables
        linked = fit["network"]["linked"]
        genes = [[gene, "yes" if gene in linked else "no"] for gene in fit["regions"]]
        arcs = [list(arc.values()) for arc in _arcs(fit)]
        return [
            *tables,
            TextTable(
                "Network", ["gene", f"linked to {fit['trait']['name']}"], genes, [f"Log score {fit['score']:.2f}."]
            ),
            TextTable("Arcs", ["from", "to"], arcs, ["An arc's direction does not show what causes what."]),
        ]

    def pictures(self, fit: Fit, stem: Path) -> list[Picture]:
        from haplopower.reporting.diagrams import draw_network, draw_trees

        if fit["network"] is None:
            return []
        draw_network(network := stem.with_name(f"{stem.name}_network.png"), fit, fit["trait"]["name"])
        caption = "The best network. A shaded gene stands for its tree's leaves; one with no split appears as its SNPs."
        pictures = [Picture(network, caption)]
        if split := {gene: tree for gene, tree in fit["trees"].items() if len(tree["nodes"]) > 1}:
            draw_trees(trees := stem.with_name(f"{stem.name}_trees.png"), fit | {"trees": split})
            pictures.insert(0, Picture(trees, "The tree of each gene that splits. A branch shows the SNP's codes."))
        return pictures

    def rows(self, fit: Fit) -> dict[str, Rows]:
        return {
            "counted_alleles": _counted_rows(fit),
            "trees": _by_gene({gene: tree["nodes"] for gene, tree in fit["trees"].items()}),
            "arcs": _arcs(fit) if fit["network"] else [],
        }
