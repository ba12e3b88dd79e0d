"""Differences between methods. They fit the same data sets, so the errors are paired."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from haplopower.genetics.outcomes import on_scale
from haplopower.methods.base import Outputs, Parameter
from haplopower.numerics.arrays import Flags, Floats
from haplopower.numerics.special import Z_95
from haplopower.study import measures
from haplopower.study.cell import Cell
from haplopower.study.measures import Measured
from haplopower.study.record import Record, ScenarioRecord


class Difference(NamedTuple):
    """The overall test's rejection rate by `method`, less that by `versus`."""

    method: str
    versus: str
    alpha: float
    measure: str  # "power", or "type1_error" in a twin or a scenario without an effect
    value: float | None
    mcse: float | None
    lower: float | None
    upper: float | None
    replicates: int


class EstimateDifference(NamedTuple):
    """A figure of `method`'s estimates less that of `versus`, on the replicates where both count."""

    method: str
    versus: str
    target: str
    measure: str  # "bias", "mse" or "coverage"
    value: float | None
    mcse: float | None
    lower: float | None
    upper: float | None
    used: int


def _of_rates(a: Flags, b: Flags, extra_variance: float = 0.0) -> Measured:
    count, discordant = len(a), int(np.count_nonzero(a != b))
    value = (int(np.count_nonzero(a)) - int(np.count_nonzero(b))) / count
    mcse = math.sqrt(max(0.0, discordant / count - value**2) / count + extra_variance)
    # Agresti and Min's interval adds half a count to each cell, so it has width even if the two always agree.
    centre, apart = value * count / (count + 2), (discordant + 1) / (count + 2)
    half = Z_95 * math.sqrt((apart - centre**2) / (count + 2) + extra_variance)
    return Measured(value, mcse, max(-1.0, centre - half), min(1.0, centre + half), count)


def differences(record: Record, scenario: ScenarioRecord, cells: list[Cell], measure: str) -> Iterator[Difference]:
    """`cells` are the scenario's, or its twin's."""
    overall = ("association", None)
    usable = [(m, cell) for m, cell in zip(scenario.methods, cells, strict=True) if "p" in cell.fields.get(overall, ())]
    rejected = []
    for method, cell in usable if len(usable) > 1 else ():
        test = record.outputs[method.outputs].tests.get("association")
        for _, fields in cell.read([] if cell.has_gaps else [overall], "p"):
            shared = [measures.shared_null_error(fields["p"], a, test.shared_null if test else 0) for a in record.alpha]
            rejected.append((method.label, [fields["p"] <= alpha for alpha in record.alpha], shared))
    for (label, own, own_error), (versus, other, other_error) in combinations(rejected, 2):
        for level, alpha in enumerate(record.alpha):
            count, extra = min(len(own[level]), len(other[level])), own_error[level] ** 2 + other_error[level] ** 2
            figure = _of_rates(own[level][:count], other[level][:count], extra)
            yield Difference(label, versus, alpha, measure, *figure)


def _true_values(scenario: ScenarioRecord, outputs: Outputs, cell: Cell) -> dict[str, float]:
    truth = scenario.truth if outputs.interaction is None else scenario.truth.as_fitted(outputs.interaction)
    estimated = [target for (target, _), fields in cell.fields.items() if "estimate" in fields and not cell.has_gaps]
    names = {target: on_scale(target, outputs.parameters.get(target, Parameter()).scale) for target in estimated}
    return {target: truth.values[name] for target, name in names.items() if name in truth.values}


def _errors(cell: Cell, target: str, outputs: Outputs, true: float) -> tuple[Floats, Flags, Flags]:
    """Each estimate's error, NaN if it does not count; whether it has an interval; and whether that covers."""
    fields = dict(next(cell.read([(target, None)]))[1])
    errors, nothing = fields["estimate"] - true, np.full(cell.replicates, np.nan)
    picks = [(choice, "recovery") for choice in outputs.parameters.get(target, Parameter()).given]
    for _, recovered in cell.read([block for block in picks if block in cell.fields]):
        errors[recovered["value"] != 1] = np.nan
    lower, upper = fields.get("lower", nothing), fields.get("upper", nothing)
    return errors, lower <= upper, (lower <= true) & (true <= upper)


def estimate_differences(record: Record, scenario: ScenarioRecord, cells: list[Cell]) -> Iterator[EstimateDifference]:
    """For each parameter that has a true value for two methods or more."""
    methods = [(m.label, record.outputs[m.outputs], cell) for m, cell in zip(scenario.methods, cells, strict=True)]
    truths = {label: _true_values(scenario, outputs, cell) for label, outputs, cell in methods}
    for target in sorted({target for own in truths.values() for target in own}):
        sharing = [method for method in methods if target in truths[method[0]]]
        found = {
            label: _errors(cell, target, outputs, truths[label][target])
            for label, outputs, cell in (sharing if len(sharing) > 1 else ())
        }
        for label, versus in combinations(found, 2):
            count = min(len(found[label][0]), len(found[versus][0]))
            (a, a_has, a_covers), (b, b_has, b_covers) = ([x[:count] for x in found[own]] for own in (label, versus))
            both = ~np.isnan(a - b)
            intervals, a, b = both & a_has & b_has, a[both], b[both]
            with np.errstate(over="ignore", invalid="ignore"):
                figures = {"bias": measures.mean(a - b), "mse": measures.mean(a**2 - b**2)}
            if intervals.any():
                figures["coverage"] = _of_rates(a_covers[intervals], b_covers[intervals])
            for measure, figure in figures.items() if both.any() else ():
                yield EstimateDifference(label, versus, target, measure, *figure)
