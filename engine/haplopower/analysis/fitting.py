"""One method on one data set. It knows methods only through `Method` and `View`."""

from collections.abc import Sequence
from typing import Any

from haplopower.genetics.data import Batch
from haplopower.methods import results
from haplopower.methods.base import Method
from haplopower.methods.failures import CAUSES
from haplopower.methods.view import view_of
from haplopower.numerics.random import stream_key

Fit = dict[str, Any]
ESTIMATE_FIELDS = ("estimate", "se", "lower", "upper")
strict = results.as_json


def fit_data_set(name: str, method: Method, batch: Batch) -> results.Fit[Any]:
    """`batch` has one data set. The name seeds a method that draws random numbers."""
    outputs, view = method.outputs(batch.layout), view_of(method)
    fit = view.examine(method, batch, stream_key("analyze", name))
    fit.method, status = name, fit.status.replace("_", " ")
    if fit.status in outputs.failures and not fit.explained:
        fit.explain(f"There is no result: {view.causes.get(fit.status) or CAUSES.get(fit.status, status)}.")
    if fit.status != outputs.statuses[0] and not fit.explained:
        lacking = ", ".join(name for name, own in fit.estimates.items() if own.estimate is None)
        consequence = f" There is no estimate of {lacking}." if lacking else ""
        fit.explain(f"The fit is not regular: {status}.{consequence}")
    notes = dict.fromkeys(test.note for test in outputs.tests.values())
    fit.warnings += [f"{note[0].upper()}{note[1:]}." for note in notes if note]
    return fit


def overall_p(fit: Fit) -> float | None:
    """The p-value to quote: that of `association`, unless shuffles have raised it."""
    test = fit["tests"].get("association", {})
    return test.get("checked_p", test.get("p"))


def by_evidence(fits: Sequence[Fit]) -> list[Fit]:
    return sorted(fits, key=lambda fit: 2.0 if (p := overall_p(fit)) is None else p)


def add_false_discovery_rates(fits: Sequence[Fit]) -> None:
    """Give each overall test its q-value by Benjamini and Hochberg, among the fits that have a p-value."""
    ranked, q = [(fit, p) for fit in by_evidence(fits) if (p := overall_p(fit)) is not None], 1.0
    for fit in fits:
        fit["tests"].get("association", {})["q"] = None
    for rank, (fit, p) in reversed(list(enumerate(ranked, 1))):
        fit["tests"]["association"]["q"] = q = min(q, p * len(ranked) / rank)
