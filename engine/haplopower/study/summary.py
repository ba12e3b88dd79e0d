"""The long summary table of a results folder, and its timings."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from haplopower.files.tables import write_atomically, write_csv
from haplopower.genetics.outcomes import on_scale
from haplopower.methods.base import Outputs, Test
from haplopower.numerics.arrays import Flags, Floats
from haplopower.study import measures
from haplopower.study.cell import Cell
from haplopower.study.record import MethodRecord, Record, ScenarioRecord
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
    null_from: str | None = None  # for a type I error: "scenario" or "twin"
    note: str | None = None


_TYPES = {"target": "string", "measure": "string", "null_from": "string", "note": "string"}
_TYPES |= dict.fromkeys(("replicates", "failed", "used"), "int64")


def _row(target: str, measure: str, figure: measures.Measured, replicates: int, failed: int, **rest: Any) -> Row:
    return Row(
        target, rest.pop("alpha", None), measure, replicates=replicates, failed=failed, **figure._asdict(), **rest
    )


def _count_missing(values: Floats) -> int:
    return int(np.count_nonzero(np.isnan(values)))


class _Summariser:
    def __init__(self, store: Store) -> None:
        self.store, self.record = store, store.record
        self._twins: dict[tuple[str, str], dict[str, list[Row]]] = {}

    def rejections(self, target: str, test: Test, p: Floats, null_from: str | None) -> list[Row]:
        measure, failed = "type1_error" if null_from else "power", _count_missing(p)
        rest = {"null_from": null_from, "note": test.note or None}
        return [
            _row(target, measure, measures.rejection(p, alpha, test.shared_null), len(p), failed, alpha=alpha, **rest)
            for alpha in self.record.alpha
        ]

    def twin_rows(self, scenario: ScenarioRecord, method: MethodRecord, outputs: Outputs) -> dict[str, list[Row]]:
        if scenario.twin_key is None or scenario.twin_key == scenario.key:
            return {}
        keys = (scenario.twin_key, method.key)
        if keys not in self._twins:
            cell = Cell(self.store, *keys)
            nulls = [(t, m) for t, m in cell.blocks if m is None and t in outputs.tests and t in scenario.twin_nulls]
            rows = {t: self.rejections(t, outputs.tests[t], f["p"], "twin") for (t, _), f in cell.read(nulls, "p")}
            rates = [(target, measure) for target, measure in cell.blocks if measure in outputs.null_rates]
            for (target, measure), fields in cell.read(rates):
                row = self.score(target, f"null_{measure}", fields["value"])
                rows.setdefault(f"{target} {measure}", []).append(row._replace(null_from="twin"))
            self._twins[keys] = rows
        return self._twins[keys]

    def score(self, target: str, measure: str, values: Floats) -> Row:
        figure = measures.mean_or_rate(values[~np.isnan(values)])
        return _row(target, measure, figure, len(values), _count_missing(values))

    def rows(self, scenario: ScenarioRecord, method: MethodRecord, cell: Cell) -> Iterator[Row]:
        outputs, truth = self.record.outputs[method.outputs], scenario.truth
        twin, statuses = self.twin_rows(scenario, method, outputs), cell.statuses()
        failed = sum(statuses[reason] for reason in outputs.failures)
        recoveries = [block for block in cell.blocks if block[1] == "recovery"]
        recovered: dict[str, Flags] = {target: fields["value"] == 1 for (target, _), fields in cell.read(recoveries)}
        for (target, measure), fields in cell.read(cell.blocks):
            if measure is not None:
                row = self.score(target, measure, fields["value"])
                yield row._replace(failed=max(failed, row.failed))
                yield from twin.get(f"{target} {measure}", ())
                continue
            if target in outputs.tests:
                is_null = target in truth.nulls
                yield from self.rejections(target, outputs.tests[target], fields["p"], "scenario" if is_null else None)
                yield from () if is_null else twin.get(target, ())
            if target in outputs.parameters:
                parameter = outputs.parameters[target]
                true = truth.values.get(on_scale(target, parameter.scale))
                counts = ~np.isnan(fields["estimate"])
                missing = cell.replicates - int(np.count_nonzero(counts))
                counts &= recovered.get(parameter.given, True)
                kept = {field: values[counts] for field, values in fields.items() if field != "p"}
                for name, figure in measures.of_estimates(kept, true).items():
                    yield _row(target, name, figure, cell.replicates, missing, truth=true, note=parameter.note or None)
        for status in (*outputs.statuses, *outputs.failures):
            if statuses[status]:
                yield _row("status", status, measures.rate(statuses[status], cell.replicates), cell.replicates, failed)


def value_column(values: Sequence[Any]) -> pa.Array:
    """Numbers stay numbers; lists, tables and mixtures become text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float} or kinds == {bool}:
        return pa.array(values)
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values], pa.string())


def scenario_columns(record: Record, numbers: Sequence[int]) -> dict[str, pa.Array]:
    index = pa.array(numbers, pa.int64())
    varied = {key: value_column([scenario.values[key] for scenario in record.scenarios]) for key in record.varied}
    return {"scenario": index} | {key: column.take(index) for key, column in varied.items()}


def summarise(store: Store) -> pa.Table:
    """Write summary.parquet, summary.csv and timings.csv, and return the summary."""
    record, summariser = store.record, _Summariser(store)
    rows: list[tuple[int, str, Row]] = []
    timed: list[tuple[int, str, int, float, float]] = []
    for number, scenario in enumerate(record.scenarios):
        for method in scenario.methods:
            cell = Cell(store, scenario.key, method.key)
            if cell.replicates:
                rows += [(number, method.label, row) for row in summariser.rows(scenario, method, cell)]
                costs = (1e6 * cell.simulate_seconds / cell.timed, 1e6 * cell.fit_seconds / cell.timed)
                timed.append((number, method.label, cell.timed, *costs))

    columns = scenario_columns(record, [number for number, _, _ in rows])
    columns["method"] = pa.array([label for _, label, _ in rows], pa.string())
    for position, name in enumerate(Row._fields):
        columns[name] = pa.array([row[position] for _, _, row in rows], _TYPES.get(name, "float64"))
    summary, sink = pa.table(columns), pa.BufferOutputStream()
    pq.write_table(summary, sink)
    write_atomically(store.folder / "summary.parquet", sink.getvalue().to_pybytes())
    write_csv(store.folder / "summary.csv", summary)

    names = ("method", "replicates", "simulate_microseconds", "fit_microseconds")
    timings = {name: [row[position] for row in timed] for position, name in enumerate(names, 1)}
    write_csv(store.folder / "timings.csv", pa.table(scenario_columns(record, [row[0] for row in timed]) | timings))
    return summary
