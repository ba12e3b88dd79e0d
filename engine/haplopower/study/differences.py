"""Differences between methods. They fit the same data sets, so the errors are paired."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from haplopower.genetics.outcomes import on_scale
from haplopower.methods.base import Outputs, Parameter, Test
from haplopower.numerics.arrays import Flags, Floats
from haplopower.numerics.special import Z_95
from haplopower.study import measures
from haplopower.study.cell import Cell
from haplopower.study.focus import chosen_test, spelled
from haplopower.study.measures import Measured
from haplopower.study.record import MethodRecord, Record, ScenarioRecord
from haplopower.study.rows import SIZE_ADJUSTED, is_null, is_null_in_twin, truth_for
from haplopower.study.summariser import Summariser
from haplopower.study.true_level import TrueLevel
from haplopower.study.weighted import are_too_few


class Difference(NamedTuple):
    """The rejection rate of the study's test by `method`, less that by `versus`."""

    method: str
    versus: str
    alpha: float
    measure: str  # "power" or "size_adjusted_power", or "type1_error" where the test's null is true
    value: float | None
    mcse: float | None
    lower: float | None
    upper: float | None
    replicates: int
    test: str
    null_from: str | None  # for a type I error: "scenario" or "twin"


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


def _of_rates(a: Flags | Floats, b: Flags | Floats, extra_variance: float = 0.0) -> Measured:
    """An event may count as a share of one."""
    each = np.subtract(a, b, dtype=float)
    count, value = len(each), float(each.sum()) / len(each)
    discordant = float(np.square(each, out=each).sum())
    mcse = math.sqrt(max(0.0, discordant / count - value**2) / count + extra_variance)
    # Agresti and Min's interval adds half a count to each cell, so it has width even if the two always agree.
    centre, apart = value * count / (count + 2), (discordant + 1) / (count + 2)
    half = Z_95 * math.sqrt((apart - centre**2) / (count + 2) + extra_variance)
    return Measured(value, mcse, max(-1.0, centre - half), min(1.0, centre + half), count)


class _Rejections(NamedTuple):
    """Of one method's test, at each alpha."""

    method: str
    test: str
    is_null: bool
    rejected: list[Flags]
    shared_null_errors: list[float]


def _rejections(
    record: Record, scenario: ScenarioRecord, method: MethodRecord, cell: Cell, in_twin: bool
) -> _Rejections | None:
    """None if the method lacks the study's test. A twin counts only where it makes the test's null true."""
    outputs, test = record.outputs[method.outputs], spelled(chosen_test(record), cell.tests)
    if test is None or cell.has_gaps or (in_twin and not is_null_in_twin(test, scenario, outputs)):
        return None
    p, shared = cell.p_values(test), outputs.tests.get(test, Test()).shared_null
    errors = [measures.shared_null_error(p, alpha, shared) for alpha in record.alpha]
    null = in_twin or is_null(test, scenario, outputs)
    return _Rejections(method.full_label, test, null, [p <= alpha for alpha in record.alpha], errors)


def differences(record: Record, scenario: ScenarioRecord, cells: list[Cell], in_twin: bool) -> Iterator[Difference]:
    """`cells` are the scenario's or its twin's."""
    if len(cells) < 2:
        return
    source = "twin" if in_twin else "scenario"
    found = (_rejections(record, scenario, *pair, in_twin) for pair in zip(scenario.methods, cells, strict=True))
    for own, other in combinations(filter(None, found), 2):
        if own.is_null != other.is_null:  # a power less a type I error means nothing
            continue
        kind, null_from = ("type1_error", source) if own.is_null else ("power", None)
        for level, alpha in enumerate(record.alpha):
            if own.is_null and are_too_few(min(len(own.rejected[level]), len(other.rejected[level])), alpha):
                continue  # the summary's rates are then not those of these replicates, or only bounds
            a, b = own.rejected[level], other.rejected[level]
            extra = own.shared_null_errors[level] ** 2 + other.shared_null_errors[level] ** 2
            figure = _of_rates(a[: len(b)], b[: len(a)], extra)
            yield Difference(own.method, other.method, alpha, kind, *figure, own.test, null_from)


class _Adjusted(NamedTuple):
    """One method's test at its true level."""

    method: str
    test: str
    rejected: Floats
    in_twin: Floats  # the rejections there, centred and scaled to the length of the error that they give the power
    own_error: float  # that which no other method shares

    @classmethod
    def of(cls, method: str, test: str, level: TrueLevel, p: Floats, null_p: Floats) -> Self:
        if level.is_weighted:  # methods that share tilted replicates agree more than this, which is the safe side
            return cls(method, test, level.cut_off.rejections(p), np.zeros(0), level.twin_error(p))
        in_twin = level.cut_off.rejections(null_p)
        in_twin -= in_twin.mean()
        if length := math.sqrt(np.square(in_twin).sum()):
            in_twin *= level.twin_error(p) / length
        return cls(method, test, level.cut_off.rejections(p), in_twin, level.shared_null_error(p))


def _adjusted(
    summariser: Summariser, scenario: ScenarioRecord, method: MethodRecord, cell: Cell, alpha: float
) -> _Adjusted | None:
    """None if it has no size-adjusted power in the study's test."""
    test = spelled(chosen_test(summariser.record), cell.tests)
    if test is None or scenario.twin_key is None or is_null(test, scenario, summariser.record.outputs[method.outputs]):
        return None
    level = summariser.true_levels(scenario, method, test).get(alpha)
    if not isinstance(level, TrueLevel):
        return None
    twin = Cell(summariser.store, scenario.twin_key, method.key)
    if cell.has_gaps or twin.has_gaps:
        return None
    return _Adjusted.of(method.full_label, test, level, cell.p_values(test), twin.p_values(test))


def _cut_off_variance(a: _Adjusted, b: _Adjusted) -> float:
    """The methods share the twin's data sets too, so the errors of their cut-offs partly cancel."""
    shorter, longer = sorted((a.in_twin, b.in_twin), key=len)
    apart = longer.copy()
    apart[: len(shorter)] -= shorter
    return float(np.square(apart, out=apart).sum()) + a.own_error**2 + b.own_error**2


def size_adjusted_differences(
    summariser: Summariser, scenario: ScenarioRecord, cells: list[Cell]
) -> Iterator[Difference]:
    if len(cells) < 2:
        return
    for alpha in summariser.record.alpha:
        found = (_adjusted(summariser, scenario, *pair, alpha) for pair in zip(scenario.methods, cells, strict=True))
        for own, other in combinations(filter(None, found), 2):
            a, b = own.rejected, other.rejected
            figure = _of_rates(a[: len(b)], b[: len(a)], _cut_off_variance(own, other))
            yield Difference(own.method, other.method, alpha, SIZE_ADJUSTED, *figure, own.test, None)


def _true_values(scenario: ScenarioRecord, outputs: Outputs, cell: Cell) -> dict[str, float]:
    truth = truth_for(scenario, outputs)
    estimated = [target for (target, _), fields in cell.fields.items() if "estimate" in fields and not cell.has_gaps]
    names = {target: on_scale(target, outputs.parameters.get(target, Parameter()).scale) for target in estimated}
    return {target: truth.values[name] for target, name in names.items() if name in truth.values}


def _errors(cell: Cell, target: str, outputs: Outputs, true: float) -> tuple[Floats, Flags, Flags]:
    """Each estimate's error, NaN if it does not count; whether it has an interval; and whether that covers."""
    estimate, lower, upper = cell.counted_fits(target, outputs.parameters.get(target, Parameter()).given).values()
    return estimate - true, lower <= upper, (lower <= true) & (true <= upper)


def estimate_differences(record: Record, scenario: ScenarioRecord, cells: list[Cell]) -> Iterator[EstimateDifference]:
    """For each parameter that has a true value for two methods or more."""
    methods = [(m.full_label, record.outputs[m.outputs], cell) for m, cell in zip(scenario.methods, cells, strict=True)]
    truths = {label: _true_values(scenario, outputs, cell) for label, outputs, cell in methods}
    for target in sorted({target for own in truths.values() for target in own}):
        sharing = [method for method in methods if target in truths[method[0]]]
        if len(sharing) < 2:
            continue
        found = {label: _errors(cell, target, outputs, truths[label][target]) for label, outputs, cell in sharing}
        for label, versus in combinations(found, 2):
            count = min(len(found[label][0]), len(found[versus][0]))
            (a, a_has, a_covers), (b, b_has, b_covers) = ([x[:count] for x in found[own]] for own in (label, versus))
            both = ~np.isnan(a - b)
            if not both.any():
                continue
            intervals, a, b = both & a_has & b_has, a[both], b[both]
            with np.errstate(over="ignore", invalid="ignore"):
                figures = {"bias": measures.mean(a - b), "mse": measures.mean(a**2 - b**2)}
            if intervals.any():
                figures["coverage"] = _of_rates(a_covers[intervals], b_covers[intervals])
            for measure, figure in figures.items():
                yield EstimateDifference(label, versus, target, measure, *figure)
