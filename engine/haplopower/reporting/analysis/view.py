"""How a fit is shown. `View` serves any method; one with tables or figures of its own has a line in VIEWS."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from haplopower.analysis.fitting import Fit
from haplopower.pages.page import Picture, TextTable

VIEWS = {
    "btn": "haplopower.reporting.analysis.btn:BtnView",
    "haplotype_em": "haplopower.reporting.analysis.haplotypes:HaplotypeEmView",
    "haplotype_glm": "haplopower.reporting.analysis.haplotypes:HaplotypeGlmView",
    "haplotype_score": "haplopower.reporting.analysis.haplotypes:HaplotypeScoreView",
    "single_snp": "haplopower.reporting.analysis.single_snp:SingleSnpView",
    "haba": "haplopower.reporting.analysis.haba:HabaView",
    "sem": "haplopower.reporting.analysis.genes:SemView",
    "mem": "haplopower.reporting.analysis.genes:MemView",
    "cart_bn": "haplopower.reporting.analysis.genes:CartBnView",
}
_COMMON = (
    *("method", "regions", "n", "status", "options", "tests", "estimates", "warnings"),
    *("trait", "covariate_sd", "left_out", "snp_quality", "notes"),
)
NO_VALUE = "-"
_FAR = 1e4  # from 1, at both ends of the interval of a ratio

Rows = list[dict[str, Any]]


def text(value: Any, digits: int = 4) -> str:
    if value is None:
        return NO_VALUE
    if isinstance(value, dict):
        return ", ".join(f"{key} {text(item, digits)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(text(item, digits) for item in value)
    if isinstance(value, float):
        return f"{value:.2f}" if 100 <= abs(value) < 1e7 else f"{value:.{digits}g}"
    return str(value)


def p_text(p: float | None) -> str:
    return "< 1e-300" if p is not None and p < 1e-300 else text(p, 3)


def interval(fields: dict[str, Any]) -> str:
    lower, upper = fields["lower"], fields["upper"]
    if None not in (lower, upper) and 0 < lower * _FAR < 1 < upper / _FAR:
        return "too wide to tell"
    return NO_VALUE if lower is None else f"{text(lower, 3)} to {text(upper, 3)}"


def with_interval(fields: dict[str, Any]) -> str:
    return f"{text(fields['estimate'], 3)} (95% interval {interval(fields)})"


def particulars(fit: Fit) -> dict[str, Any]:
    """What is particular to the method."""
    return {key: value for key, value in fit.items() if key not in _COMMON}


def is_test(value: Any) -> bool:
    return isinstance(value, dict) and {"df", "p"} <= value.keys()


def _as_rows(value: Any) -> Rows:
    """A dict, or a list of dicts, as a table's rows; anything else has none."""
    if isinstance(value, dict):
        return [{"name": key} | (item if isinstance(item, dict) else {"value": item}) for key, item in value.items()]
    return value if isinstance(value, list) and all(isinstance(item, dict) for item in value) else []


def targets(fit: Fit) -> list[str]:
    """The names of the tests and estimates, with the overall tests and the intercept first."""
    first = ("association", "permutation", "intercept")
    return sorted({**fit["tests"], **fit["estimates"]}, key=lambda name: name not in first)


def result_table(fit: Fit, title: str = "Tests and estimates") -> TextTable:
    rows = []
    for name in targets(fit):
        estimate, test = fit["estimates"].get(name), fit["tests"].get(name)
        left = [text(estimate["estimate"]), text(estimate["se"]), interval(estimate)] if estimate else [""] * 3
        rows.append([name, *left, *([text(test["statistic"]), p_text(test["p"])] if test else [""] * 2)])
    return TextTable(title, ["", "estimate", "SE", "95% interval", "statistic", "p"], rows)


class View:
    """The tests and estimates, then each of the method's details by its shape."""

    def answer(self, fit: Fit) -> str:
        """What was found, in a sentence or two beside the overall p-value."""
        return ""

    def summary(self, fit: Fit) -> list[str]:
        """Paragraphs to stand above the tables."""
        return []

    def tables(self, fit: Fit) -> list[TextTable]:
        tables, single = [result_table(fit)], []
        for key, value in particulars(fit).items():
            title, rows = key.replace("_", " ").capitalize(), _as_rows(value)
            if rows:
                header = list(dict.fromkeys(name for row in rows for name in row))
                tables.append(TextTable(title, header, [[text(row.get(name)) for name in header] for row in rows]))
            elif value not in ([], {}):
                single.append([title, text(value)])
        return [*tables, TextTable("Details", ["", ""], single)]

    def pictures(self, fit: Fit, stem: Path) -> list[Picture]:
        """Draw the method's own figures, with file names that start with `stem`."""
        return []

    def rows(self, fit: Fit) -> dict[str, Rows]:
        """The method's own tidy tables, by file name."""
        common = ("ld", "hardy_weinberg", "permutation")  # these are in every analysis's tables
        return {k: _as_rows(value) for k, value in particulars(fit).items() if k not in common and not is_test(value)}

    def finding(self, fit: Fit) -> str:
        """A few words for the fit's row among many."""
        return ""


def view_of(method: str) -> View:
    return resolve_name(VIEWS[method])() if method in VIEWS else View()
