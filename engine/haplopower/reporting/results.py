"""A summary with its record, arranged for look-up."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from haplopower.methods.base import Outputs
from haplopower.study.record import Record, ScenarioRecord
from haplopower.study.summary import Row


@dataclass(frozen=True)
class Entry:
    """One method's figures in one scenario."""

    number: int
    scenario: ScenarioRecord
    method: str
    outputs: Outputs
    rows: dict[tuple[str, str, float | None], Row]

    def get(self, target: str, measure: str, alpha: float | None = None) -> Row | None:
        return self.rows.get((target, measure, alpha))

    def scores(self) -> list[Row]:
        """The rows that are about no test, parameter or status."""
        declared = {"status", *self.outputs.tests, *self.outputs.parameters}
        return [row for row in self.rows.values() if row.target not in declared]


class Results:
    def __init__(self, record: Record, summary: pa.Table) -> None:
        self.record, self.summary = record, summary
        rows: dict[tuple[int, str], dict[Any, Row]] = defaultdict(dict)
        columns = [summary[name].to_pylist() for name in ("scenario", "method", *Row._fields)]
        for number, method, *values in zip(*columns, strict=True):
            row = Row(*values)
            rows[number, method][row.target, row.measure, row.alpha] = row
        self.entries = [
            Entry(number, scenario, method.label, record.outputs[method.outputs], rows[number, method.label])
            for number, scenario in enumerate(record.scenarios)
            for method in scenario.methods
            if (number, method.label) in rows
        ]

    def where(self, method: str, **values: Any) -> Iterator[Entry]:
        """The entries of a method whose varied keys have these values."""
        for entry in self.entries:
            if entry.method == method and all(entry.scenario.values[key] == value for key, value in values.items()):
                yield entry
