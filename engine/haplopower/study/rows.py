"""The rows of the summary for one scenario and method."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from haplopower.genetics.outcomes import on_scale
from haplopower.methods.base import Outputs, Parameter, Test
from haplopower.numerics.arrays import Flags, Floats
from haplopower.study import measures
from haplopower.study.cell import Cell
from haplopower.study.chunks import Block
from haplopower.study.record import MethodRecord, ScenarioRecord
from haplopower.study.store import Store


class Row(NamedTuple):
    """The columns after `method`."""

    target: str
    alpha: float | None
    measure: str
    value: float | None
    mcse: float | None
    replicates: int
    failed: int
    used: int
    lower: float | None
    upper: float | None
    truth: float | None = None
    null_from: str | None = None  # for a rate under the null: "scenario" or "twin"
    note: str | None = None


def _row(target: str, measure: str, figure: measures.Measured, replicates: int, failed: int, **rest: Any) -> Row:
    value, mcse, lower, upper, used = figure
    return Row(target, rest.pop("alpha", None), measure, value, mcse, replicates, failed, used, lower, upper, **rest)


def _count_missing(values: Floats) -> int:
    return int(np.count_nonzero(np.isnan(values)))


def _score(target: str, measure: str, values: Floats, failed: int) -> Row:
    if measure == "recovery":  # of all replicates, though a user's method need not pick in each
        values = np.nan_to_num(values)
    figure = measures.of_score(measure, values[~np.isnan(values)])
    return _row(target, measure, figure, len(values), max(failed, _count_missing(values)))


def _in_order(cell: Cell, outputs: Outputs) -> list[Block]:
    """Targets that depend on the data come by name, since the order in which chunks met them is an accident."""
    declared = list(dict.fromkeys(["association", *outputs.tests, *outputs.parameters]))
    scores = [block for block in cell.blocks if block[1] is not None]
    others = sorted(target for target, measure in cell.blocks if measure is None and target not in declared)
    return [*((target, None) for target in declared + others if (target, None) in cell.fields), *scores]


def _read(
    cell: Cell, outputs: Outputs, blocks: list[Block], only: str | None
) -> Iterator[tuple[Block, dict[str, Floats]]]:
    """Without those fields of undeclared targets that none of the study's own replicates has."""
    for (target, measure), fields in cell.read(blocks, only):
        if measure is None and target not in outputs.tests and target not in outputs.parameters:
            for field in [field for field, values in fields.items() if np.isnan(values).all()]:
                del fields[field]
        yield (target, measure), fields


def _is_null(target: str, nulls: tuple[str, ...], scenario: ScenarioRecord, outputs: Outputs) -> bool:
    """Without association, a method of association has only true nulls, but for those that the scenario declares."""
    of_association = "association" in outputs.tests or not outputs.tests
    declared = target in scenario.truth.values or target in scenario.covariates
    scale = outputs.tests.get(target, Test()).scale
    return on_scale(target, scale) in nulls or (of_association and not declared and "association" in nulls)


class Summariser:
    def __init__(self, store: Store) -> None:
        self.store, self.record = store, store.record
        self._twins: dict[tuple[str, str], dict[Block, list[Row]]] = {}

    def _rejections(self, target: str, outputs: Outputs, p: Floats, null_from: str | None) -> list[Row]:
        test, measure, failed = (
            outputs.tests.get(target, Test()),
            "type1_error" if null_from else "power",
            _count_missing(p),
        )
        rest = {"null_from": null_from, "note": test.note or None}
        return [
            _row(target, measure, measures.rejection(p, alpha, test.shared_null), len(p), failed, alpha=alpha, **rest)
            for alpha in self.record.alpha
        ]

    def _twin_rows(self, scenario: ScenarioRecord, method: MethodRecord, outputs: Outputs) -> dict[Block, list[Row]]:
        if scenario.twin_key is None or scenario.twin_key == scenario.key:
            return {}
        keys = (scenario.twin_key, method.key)
        if keys not in self._twins:
            cell, rows = Cell(self.store, *keys), {}
            nulls = [b for b in cell.blocks if b[1] is None and _is_null(b[0], scenario.twin_nulls, scenario, outputs)]
            for block, fields in _read(cell, outputs, nulls, "p"):
                rows[block] = self._rejections(block[0], outputs, fields["p"], "twin") if fields else []
            for block, fields in cell.read([block for block in cell.blocks if block[1] in outputs.null_rates]):
                rows[block] = [_score(block[0], f"null_{block[1]}", fields["value"], 0)._replace(null_from="twin")]
            self._twins[keys] = rows
        return self._twins[keys]

    def rows(self, scenario: ScenarioRecord, method: MethodRecord, cell: Cell) -> Iterator[Row]:
        outputs, truth, count = self.record.outputs[method.outputs], scenario.truth, cell.replicates
        truth = truth if outputs.interaction is None else truth.as_fitted(outputs.interaction)
        twin, statuses = self._twin_rows(scenario, method, outputs), cell.statuses()
        failed = sum(statuses[reason] for reason in outputs.failures)
        recoveries = [block for block in cell.blocks if block[1] == "recovery"]
        recovered: dict[str, Flags] = {target: fields["value"] == 1 for (target, _), fields in cell.read(recoveries)}
        for (target, measure), fields in _read(cell, outputs, _in_order(cell, outputs), None):
            if measure is not None:
                yield _score(target, measure, fields["value"], failed)
                yield from twin.get((target, measure), ())
            if "p" in fields:
                is_null = _is_null(target, truth.nulls, scenario, outputs)
                yield from self._rejections(target, outputs, fields.pop("p"), "scenario" if is_null else None)
                yield from () if is_null else twin.get((target, None), ())
            if "estimate" in fields:
                parameter = outputs.parameters.get(target, Parameter())
                true, counts = truth.values.get(on_scale(target, parameter.scale)), ~np.isnan(fields["estimate"])
                missing = count - int(np.count_nonzero(counts))
                for choice in parameter.given:
                    counts &= recovered.get(choice, True)
                for field in () if counts.all() else fields:
                    fields[field] = fields[field][counts]
                for name, figure in measures.of_estimates(fields, true).items():
                    yield _row(target, name, figure, count, missing, truth=true, note=parameter.note or None)
        if failed == count and outputs.interaction is None:  # a user's method that never said what it tests
            null_from = "scenario" if "association" in truth.nulls else None
            yield from self._rejections("association", outputs, np.full(count, np.nan), null_from)
        for status in (*outputs.statuses, *outputs.failures):
            if statuses[status]:
                note = cell.commonest_error() if status == "exception" else None
                yield _row("status", status, measures.rate(statuses[status], count), count, failed, note=note)
