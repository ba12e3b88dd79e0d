"""Arrow tables of results, and the columns that say which scenario and method each row is of."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, get_args, get_type_hints

import pyarrow as pa
import pyarrow.compute as pc

from haplopower.study.points import option_names
from haplopower.study.record import Record

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_MOST_ROWS = 20_000  # held as Python objects, which are large and slow the garbage collector
_METHOD_COLUMNS = {"method": "", "versus": "versus_"}  # with the prefix of their options' columns


class TableBuilder:
    """Of named tuples, with the types that their class declares. The scenario and the `leading` columns come first."""

    def __init__(self, kind: type, **leading: type) -> None:
        hints = {"scenario": int} | leading | get_type_hints(kind)
        self._types = {name: _ARROW_TYPES[(get_args(hint) or (hint,))[0]] for name, hint in hints.items()}
        self._rows: list[tuple[Any, ...]] = []
        self._parts: list[pa.Table] = []

    def add(self, scenario: int, rows: Iterable[tuple[Any, ...]], *leading: Any) -> None:
        self._rows += [(scenario, *leading, *row) for row in rows]
        if len(self._rows) >= _MOST_ROWS:
            self._convert()

    def _convert(self) -> None:
        columns = [pa.array([row[k] for row in self._rows], kind) for k, kind in enumerate(self._types.values())]
        self._parts.append(pa.table(columns, names=list(self._types)))
        self._rows = []

    def table(self) -> pa.Table:
        self._convert()
        return pa.concat_tables(self._parts).combine_chunks()


def value_column(values: Sequence[Any]) -> pa.Array:
    """Numbers stay numbers; lists, tables and mixtures become text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float} or kinds == {bool}:
        with suppress(OverflowError, pa.ArrowInvalid):  # a whole number too long for the column
            return pa.array(values)
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values], pa.string())


def scenario_columns(record: Record, numbers: Sequence[int]) -> dict[str, pa.Array]:
    index = pa.array(numbers, pa.int64())
    varied = {key: value_column([scenario.values[key] for scenario in record.scenarios]) for key in record.varied}
    return {"scenario": index} | {key: column.take(index) for key, column in varied.items()}


def with_keys(record: Record, table: pa.Table) -> pa.Table:
    """Put the varied keys after `scenario`, and turn each full label into a label and the options of its grid."""
    columns = scenario_columns(record, table["scenario"].to_numpy())
    full_labels = pa.array([method.full_label for method in record.methods])
    for name in table.column_names[1:]:
        columns[name] = table[name]
        if name in _METHOD_COLUMNS and record.options:
            positions = pc.index_in(table[name], full_labels)
            columns[name] = pa.array([method.label for method in record.methods]).take(positions)
            options = {_METHOD_COLUMNS[name] + option: option for option in record.options}
            for usual, column in option_names(options, {*columns, *table.column_names}).items():
                values = value_column([method.point.get(options[usual]) for method in record.methods])
                columns[column] = values.take(positions)
    return pa.table(columns)
