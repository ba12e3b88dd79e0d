"""The tables of a results folder: the long summary, differences between methods, and timings."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq

from haplopower.files.tables import write_csv
from haplopower.study.cell import Cell
from haplopower.study.derived import TABLES, derived_files
from haplopower.study.differences import Difference, EstimateDifference, differences, estimate_differences
from haplopower.study.record import Record, ScenarioRecord
from haplopower.study.rows import Row, Summariser
from haplopower.study.store import Store

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_MOST_ROWS = 20_000  # held as Python objects, which are large and slow the garbage collector


class Timing(NamedTuple):
    """CPU time for one replicate. All of a scenario's methods share its simulation."""

    method: str
    replicates: int
    simulate_microseconds: float
    fit_microseconds: float


@dataclass(frozen=True)
class Summary:
    record: Record
    table: pa.Table
    differences: pa.Table
    estimate_differences: pa.Table
    timings: pa.Table
    complete: bool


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


def typed_columns(kind: type, rows: Sequence[tuple[Any, ...]]) -> dict[str, pa.Array]:
    """From named tuples, with the types that their class declares."""
    return {
        name: pa.array([row[position] for row in rows], _ARROW_TYPES[(get_args(hint) or (hint,))[0]])
        for position, (name, hint) in enumerate(get_type_hints(kind).items())
    }


def _table(record: Record, kind: type, rows: Sequence[tuple[int, Any]]) -> pa.Table:
    numbers = [number for number, _ in rows]
    return pa.table(scenario_columns(record, numbers) | typed_columns(kind, [row for _, row in rows]))


def _paired_rates(
    store: Store, scenario: ScenarioRecord, cells: list[Cell], twins: dict[tuple[str, ...], list[Difference]]
) -> Iterator[Difference]:
    """The scenario's own, then its twin's, which `twins` keeps for the others that share it."""
    is_null = "association" in scenario.truth.nulls
    yield from differences(store.record, scenario, cells, "type1_error" if is_null else "power")
    if len(cells) > 1 and not is_null and scenario.twin_key is not None and "association" in scenario.twin_nulls:
        keys = (scenario.twin_key, *(method.key for method in scenario.methods))
        if keys not in twins:
            own = [Cell(store, keys[0], key) for key in keys[1:]]
            twins[keys] = list(differences(store.record, scenario, own, "type1_error"))
        yield from twins[keys]


def summarise(store: Store) -> Summary:
    record, summariser = store.record, Summariser(store)
    rows: list[tuple[int, Row]] = []
    labels: list[str] = []
    twins: dict[tuple[str, ...], list[Difference]] = {}
    parts, rates, estimates, timed = [], [], [], []
    for number, scenario in enumerate(record.scenarios):
        cells = [Cell(store, scenario.key, method.key) for method in scenario.methods]
        for method, cell in zip(scenario.methods, cells, strict=True):
            if cell.replicates:
                own = [(number, row) for row in summariser.rows(scenario, method, cell)]
                rows += own
                labels += [method.label] * len(own)
                costs = (1e6 * cell.simulate_seconds / cell.timed, 1e6 * cell.fit_seconds / cell.timed)
                timed.append((number, Timing(method.label, cell.timed, *costs)))
        rates += [(number, row) for row in _paired_rates(store, scenario, cells, twins)]
        estimates += [(number, row) for row in estimate_differences(record, scenario, cells)]
        if len(rows) >= _MOST_ROWS or number == len(record.scenarios) - 1:
            columns = {"scenario": pa.array([n for n, _ in rows], pa.int64()), "method": pa.array(labels, pa.string())}
            parts.append(pa.table(columns | typed_columns(Row, [row for _, row in rows])))
            rows, labels = [], []

    joined = pa.concat_tables(parts).combine_chunks()
    table = pa.table(
        scenario_columns(record, joined["scenario"].to_pylist()) | {n: joined[n] for n in ("method", *Row._fields)}
    )
    others = {
        "differences": _table(record, Difference, rates),
        "estimate_differences": _table(record, EstimateDifference, estimates),
        "timings": _table(record, Timing, timed),
    }
    return Summary(record, table, complete=store.complete, **others)


def write_tables(summary: Summary, folder: Path) -> None:
    """Each as CSV, and the summary itself as Parquet too."""
    with derived_files(folder, TABLES, out_of_date=summary.complete).replacing() as draft:
        pq.write_table(summary.table, draft / "summary.parquet")
        write_csv(draft / "summary.csv", summary.table)
        write_csv(draft / "differences.csv", summary.differences)
        write_csv(draft / "estimate_differences.csv", summary.estimate_differences)
        write_csv(draft / "timings.csv", summary.timings)
