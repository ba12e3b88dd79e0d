"""A BTN fit in the form of the paper's Table 5."""

from pathlib import Path
from typing import Any

from haplopower.analysis.fitting import Fit
from haplopower.pages.page import Picture, TextTable
from haplopower.reporting.analysis.view import NO_VALUE, View, interval, p_text, result_table, text, with_interval

_ODDS_RATIOS = {
    "odds_ratio_1_vs_0": "one copy against none",
    "odds_ratio_2_vs_0": "two copies against none",
    "odds_ratio_2_vs_1": "two copies against one",
}


def _candidates(fit: Fit) -> TextTable:
    tried, rows = {row["haplotype"]: row for row in fit["candidates"]}, []
    for name, frequency in fit["haplotypes"].items():
        cells = [NO_VALUE, NO_VALUE, NO_VALUE, "not tried"]
        if row := tried.get(name):
            remarks = ["chosen"] * (name == fit["risk_haplotype"].rpartition(":")[2]) + [row["status"]] * (
                row["status"] != "regular"
            )
            cells = [text(row["aic"]), text(row["statistic"]), p_text(row["p"]), ", ".join(remarks).replace("_", " ")]
        rows.append([name, f"{frequency:.4f}", *cells])
    note = "Each p here is for that haplotype alone, as if it had been named in advance."
    return TextTable("Risk haplotype", ["haplotype", "frequency", "AIC", "LR", "p", ""], rows, [note])


def _parameters(fit: Fit) -> TextTable:
    haplotype, firth = fit["risk_haplotype"], fit["options"]["estimator"] == "firth"
    scale = "log odds" if "case" in fit["trait"] else "mean"
    effects = {name: fields for name, fields in fit["estimates"].items() if name not in _ODDS_RATIOS}
    table = result_table(fit | {"estimates": effects}, f"Effects of {haplotype} on the {scale}" + ", by Firth" * firth)
    table.notes.append(
        f"0, 1 and 2 copies of {haplotype} add -additive, dominance and +additive to the intercept. "
        "The statistics are likelihood ratios."
    )
    if partner := fit["options"]["interaction"]:
        partner = f"the number of copies of {fit['second_haplotype']}" if len(fit["regions"]) > 1 else partner
        table.notes.append(
            f"interaction is per copy and unit of {partner}. The other effects of {haplotype} hold where that is 0."
        )
    if fit["options"]["risk_haplotype"] is None and fit["options"]["adjust"]:
        table.notes.append("The p-values of association, additive and dominance allow for the choice of haplotype.")
    if test := fit.get("goodness_of_fit"):
        table.notes.append(
            f"Goodness of fit (Hosmer-Lemeshow): {text(test['statistic'])} on {test['df']} df, p = {p_text(test['p'])}."
        )
    return table


def _odds_ratios(fit: Fit) -> dict[str, dict[str, Any]]:
    """By label. Where one has no maximum-likelihood estimate, all are Firth's."""
    source, mark = (fit["firth"], " (Firth)") if "firth" in fit else (fit["estimates"], "")
    return {label + mark: source[name] for name, label in _ODDS_RATIOS.items() if name in source}


class BtnView(View):
    def answer(self, fit: Fit) -> str:
        if not (haplotype := fit["risk_haplotype"]):
            return ""
        role = "that fits best" if fit["options"]["risk_haplotype"] is None else "tested"
        said = f"The haplotype {role} is {haplotype}."
        for label, row in list(_odds_ratios(fit).items())[:1]:
            said += f" The odds ratio of {label} is {with_interval(row)}." * (row["estimate"] is not None)
        if "case" not in fit["trait"] and (row := fit["estimates"]["additive"])["estimate"] is not None:
            said += f" Its additive effect is {with_interval(row)}."
        return said

    def tables(self, fit: Fit) -> list[TextTable]:
        if not fit["risk_haplotype"]:
            return []
        effects = {name: fields for name, fields in fit.get("firth", {}).items() if name not in _ODDS_RATIOS}
        firth = [[name, text(row["estimate"]), text(row["se"]), interval(row)] for name, row in effects.items()]
        ratios = [[label, text(row["estimate"]), interval(row)] for label, row in _odds_ratios(fit).items()]
        second = [[name, f"{frequency:.4f}"] for name, frequency in fit.get("second_haplotypes", {}).items()]
        return [
            _candidates(fit),
            TextTable(f"Second region, with {fit.get('second_haplotype')} chosen", ["haplotype", "frequency"], second),
            _parameters(fit),
            TextTable("Firth's estimates", ["", "estimate", "SE", "95% interval"], firth),
            TextTable(
                f"Odds ratios between diplotypes of {fit['risk_haplotype']}", ["", "odds ratio", "95% interval"], ratios
            ),
        ]

    def pictures(self, fit: Fit, stem: Path) -> list[Picture]:
        from haplopower.reporting.analysis.figures import draw_intervals

        caption = f"Odds ratios between diplotypes of {fit['risk_haplotype']}, with 95% intervals."
        return draw_intervals(stem, _odds_ratios(fit), "odds ratio", caption, ratios=True)

    def finding(self, fit: Fit) -> str:
        return text(fit.get("risk_haplotype"))
