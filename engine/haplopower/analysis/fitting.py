"""One method on one data set, as the object that `analyze --json` prints. It knows methods only through `Method`."""

import math
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np

from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Fits
from haplopower.methods.base import Method, Outputs
from haplopower.numerics.random import stream_key

Fit = dict[str, Any]
ESTIMATE_FIELDS = ("estimate", "se", "lower", "upper")
# Functions of (method, batch, fit) that add to a fit what only real data need.
EXTRAS = {"btn": "haplopower.analysis.btn:add_extras"}
EXTRAS |= dict.fromkeys(("sem", "mem"), "haplopower.analysis.genes:add_single_gene_models")


def strict(value: Any) -> Any:
    """As strict JSON holds it: Python's own types, with None for what is not a finite number."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return strict(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value


def _fields(fits: Fits, name: str, wanted: Sequence[str]) -> dict[str, Any]:
    fields = fits.targets.get(name, {})
    return {field: strict(fields[field][0]) if field in fields else None for field in wanted}


def estimates_of(fits: Fits, outputs: Outputs) -> dict[str, dict[str, Any]]:
    return {name: _fields(fits, name, ESTIMATE_FIELDS) for name in outputs.parameters}


def fit_data_set(name: str, method: Method, batch: Batch) -> Fit:
    layout, key = batch.layout, stream_key("analyze", name)
    outputs, (fits, details) = method.outputs(layout), method.examine(batch, key)
    status = (outputs.statuses + outputs.failures)[fits.status[0]]
    fit: Fit = {
        "method": name,
        "regions": [region.name for region in layout.regions],
        "n": layout.people,
        "status": status,
        "options": strict(method.model_dump()),
        "tests": {test: _fields(fits, test, ("statistic", "p")) for test in outputs.tests},
        "estimates": estimates_of(fits, outputs),
        "warnings": [],
    }
    for target, fields in fits.targets.items():
        if "choice" in fields:
            fit[target] = str(fields["choice"][0]) or None
        if "p" in fields:
            fit["tests"].setdefault(target, _fields(fits, target, ("statistic", "p")))
        if "estimate" in fields:
            fit["estimates"].setdefault(target, _fields(fits, target, ESTIMATE_FIELDS))
    for field, value in strict(details).items():
        fit[field] = fit[field] | value if field in ("tests", "estimates") else value
    warnings, explained = len(fit["warnings"]), "status" in details
    if status in outputs.failures and not explained:
        fit["warnings"].append(f"There is no result: {status.replace('_', ' ')}.")
    elif status in outputs.statuses and name in EXTRAS:
        resolve_name(EXTRAS[name])(method, batch, fit)
    if status != outputs.statuses[0] and not explained and len(fit["warnings"]) == warnings:
        lacking = ", ".join(name for name, fields in fit["estimates"].items() if fields["estimate"] is None)
        consequence = f" There is no estimate of {lacking}." if lacking else ""
        fit["warnings"].append(f"The fit is not regular: {status.replace('_', ' ')}.{consequence}")
    notes = dict.fromkeys(test.note for test in outputs.tests.values())
    fit["warnings"] += [f"{note[0].upper()}{note[1:]}." for note in notes if note]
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
