"""A `single_snp` fit: each SNP's counted allele, with its odds ratio or difference."""

from pathlib import Path
from typing import Any

import numpy as np

from haplopower.analysis.fitting import Fit, strict
from haplopower.pages.page import Picture, TextTable
from haplopower.reporting.analysis.view import View, interval, p_text, result_table, text, with_interval
from haplopower.study.pilot_models import smallest_p

_CONTRASTS = {"additive": "per copy of", "dominant": "for carriers of", "recessive": "for two copies of"}
_MOST_DRAWN = 40


def _label(fit: Fit) -> str:
    return "odds ratio" if "case" in fit["trait"] else "difference"


def _effects(fit: Fit) -> dict[str, dict[str, Any]]:
    """By SNP, on the scale that people quote. The tests of a table have none."""
    effects = {}
    for snp in (row["snp"] for row in fit["snps"] if row["snp"] in fit["estimates"]):
        ends = np.array([fit["estimates"][snp][field] for field in ("estimate", "lower", "upper")], float)
        with np.errstate(over="ignore"):
            values = strict(np.exp(ends) if "case" in fit["trait"] else ends)
        effects[snp] = dict(zip(("estimate", "lower", "upper"), values, strict=True))
    return effects


class SingleSnpView(View):
    def answer(self, fit: Fit) -> str:
        counted = {row["snp"]: row["counted_allele"] for row in fit["snps"]}
        if (best := smallest_p(fit, counted)) is None:
            return ""
        said = (
            f"That allows for the number of SNPs. The strongest is {best}, with p = {p_text(fit['tests'][best]['p'])}."
        )
        if (effect := _effects(fit).get(best)) and effect["estimate"] is not None:
            contrast = f"{_CONTRASTS[fit['options']['test']]} {counted[best]}"
            said += f" Its {_label(fit)} {contrast} is {with_interval(effect)}."
        return said

    def tables(self, fit: Fit) -> list[TextTable]:
        effects, test, rows = _effects(fit), fit["options"]["test"], []
        for row in fit["snps"]:
            effect = [text(own["estimate"]), interval(own)] if (own := effects.get(row["snp"])) else []
            p = p_text(fit["tests"][row["snp"]]["p"])
            rows.append([row["snp"], row["counted_allele"], f"{row['n']:,}", *effect, p])
        header = ["SNP", "allele", "n", *[_label(fit), "95% interval"] * bool(effects), "p"]
        notes = [f"The {_label(fit)} is {_CONTRASTS[test]} the allele."] if effects else []
        results = result_table(fit, "Tests" + " and estimates" * bool(effects))
        results.notes.append("association allows for the number of SNPs and their LD; the SNPs' own p-values do not.")
        results.notes.extend(["The estimates are log odds ratios."] * ("case" in fit["trait"] and bool(effects)))
        return [TextTable(f"Each SNP by the {test} test", header, rows, notes), results]

    def pictures(self, fit: Fit, stem: Path) -> list[Picture]:
        from haplopower.reporting.analysis.figures import draw_intervals

        if not 0 < len(effects := _effects(fit)) <= _MOST_DRAWN:
            return []
        caption = f"Each SNP's {_label(fit)} {_CONTRASTS[fit['options']['test']]} its allele, with 95% intervals."
        return draw_intervals(stem, effects, _label(fit), caption, ratios="case" in fit["trait"])
