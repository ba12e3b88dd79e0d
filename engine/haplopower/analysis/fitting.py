"""One method on one data set. It knows methods only through `Method` and `View`."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

from haplopower.analysis import missing_calls
from haplopower.genetics.data import Batch, TraitType
from haplopower.interrupts import interruptibly
from haplopower.methods.base import Method, TestingMethod
from haplopower.methods.failures import CAUSES
from haplopower.methods.results import LEVEL, Fit
from haplopower.methods.subtypes import named_haplotype_warnings
from haplopower.methods.view import view_of
from haplopower.numerics.random import stream_key
from haplopower.numerics.special import Z_95

_NO_TEST = (
    "There is no valid p-value: the covariates tell every case from every control, or too few people or carriers are "
    "left once they are allowed for."
)
_ONLY_RANKS = (
    "The test is significant by the trait's ranks, but no difference in its means is. The genotypes may differ in the "
    "trait's spread or shape, or outliers may blur the means, so do not take the direction from the estimates."
)


def _only_ranks_differ(fit: Fit) -> bool:
    if fit.is_classical or fit.p is None or fit.p > LEVEL:
        return False
    sizes = [abs(own.estimate or 0.0) / own.se for _, own, *_ in fit.selected.values() if own.se]
    return bool(sizes) and max(sizes) < Z_95


def fit_data_set(name: str, method: Method, batch: Batch) -> Fit[Any]:
    """`batch` has one data set. It seeds a method that draws random numbers, in a way that no file's coding changes."""
    adjusted = None
    if isinstance(method, TestingMethod) and method.infers_haplotypes and not method.is_classical:
        adjusted = missing_calls.with_missing_calls_as_covariate(batch)
    if adjusted is not None:
        batch = adjusted
    outputs, view = method.outputs(batch.layout), view_of(method)
    key = stream_key("analyze", name, zlib.crc32((batch.alleles[0, :, 0] != batch.alleles[0, :, 1]).tobytes()))
    if method.holds_the_interpreter:  # a user's code stays in the caller's thread
        fit = view.examine(method, batch, key)
    else:
        fit = interruptibly(view.examine, method, batch, key)
    fit.method, status = name, fit.status.replace("_", " ")
    if fit.status in outputs.failures and not fit.explained:
        fit.explain(f"There is no result: {view.causes.get(fit.status) or CAUSES.get(fit.status, status)}.")
    if fit.status != outputs.statuses[0] and not fit.explained:
        lacking = ", ".join(name for name, own in fit.estimates.items() if own.estimate is None)
        consequence = f" There is no estimate of {lacking}." if lacking else ""
        fit.explain(f"The fit is not regular: {status}.{consequence}")
    if fit.status not in outputs.failures and "association" in fit.tests and fit.p is None and not fit.is_classical:
        fit.warnings.append(_NO_TEST)
    if adjusted is not None:
        fit.warnings.append(missing_calls.WARNING)
    if batch.layout.outcome is TraitType.CONTINUOUS and _only_ranks_differ(fit):
        fit.warnings.append(_ONLY_RANKS)
    fit.warnings += named_haplotype_warnings(method, batch.layout)
    notes = dict.fromkeys(test.note for test in outputs.tests.values())
    fit.warnings += [f"{note[0].upper()}{note[1:]}." for note in notes if note]
    return fit


def by_evidence(fits: Sequence[Fit]) -> list[Fit]:
    """Those without a p-value come last."""
    return sorted(fits, key=lambda fit: math.inf if fit.p is None else fit.p)


def add_false_discovery_rates(fits: Sequence[Fit]) -> None:
    """Give each overall test its q-value by Benjamini and Hochberg, among the fits that have a p-value."""
    ranked, q = [(fit, fit.p) for fit in by_evidence(fits) if fit.p is not None], 1.0
    for fit in fits:
        if "association" in fit.tests:
            fit.tests["association"].q = None
    for rank, (fit, p) in reversed(list(enumerate(ranked, 1))):
        fit.tests["association"].q = q = min(q, p * len(ranked) / rank)
