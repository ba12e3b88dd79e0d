"""A HABA fit: its rule in words, and the best rule of each size."""

from haplopower.analysis.fitting import Fit
from haplopower.pages.page import TextTable
from haplopower.reporting.analysis.view import Rows, View, p_text, text

_ACCURACY = ("sensitivity", "specificity", "held_out_sensitivity", "held_out_specificity")


def _digits(fit: Fit) -> Rows:
    """What each digit of each rule's markers stands for."""
    regions = {own["number"]: own for rule in (fit, *fit["best_by_size"]) for own in rule["rule_regions"]}
    return [
        {"number": number, "name": own["name"], "digit": digit, "haplotype": haplotype}
        for number, own in sorted(regions.items())
        for digit, haplotype in enumerate(own["haplotypes"])
    ]


class HabaView(View):
    def answer(self, fit: Fit) -> str:
        return fit["in_words"] if fit["rule"] else ""

    def summary(self, fit: Fit) -> list[str]:
        if fit["rule"] is None:
            return []
        test = f" Its permutation p-value is {p_text(fit['p'])}, from {fit['permutations']:,} shuffles of status."
        return [
            f"The rule is {fit['rule']}. {fit['in_words']}" + test * (fit["p"] is not None),
            f"Put the other way, it is {fit['dual']}. {fit['dual_in_words']}",
        ]

    def tables(self, fit: Fit) -> list[TextTable]:
        if fit["rule"] is None:
            return []
        rows = [
            [label, rule["rule"], rule["predicts"], *(text(rule[name], 3) for name in _ACCURACY)]
            for label, rule in [("chosen", fit), *((str(rule["markers"]), rule) for rule in fit["best_by_size"])]
        ]
        header = ["markers", "rule", "predicts", *(name.replace("held_out_", "held-out ") for name in _ACCURACY)]
        note = (
            f"Held-out figures redo the search in each of {fit['folds']} folds. The chosen rule classifies "
            f"{fit['cases']:,} cases and {fit['controls']:,} controls."
        )
        haplotypes: dict[tuple[str, str], list[str]] = {}
        for row in _digits(fit):
            haplotypes.setdefault((str(row["number"]), row["name"]), []).append(row["haplotype"])
        key = "2<0,1,1> is a copy of the second or third haplotype of region 2; ^C is none. * is AND, and + is OR."
        legend = [[*region, ", ".join(own)] for region, own in haplotypes.items()]
        return [
            TextTable("The chosen rule, and the best of each size", header, rows, [note]),
            TextTable("Regions in the rules", ["number", "region", "haplotypes, in order"], legend, [key]),
        ]

    def rows(self, fit: Fit) -> dict[str, Rows]:
        if fit["rule"] is None:
            return {}
        rules = [{key: value for key, value in rule.items() if key != "rule_regions"} for rule in fit["best_by_size"]]
        return {"best_by_size": rules, "rule_regions": _digits(fit)}
