"""A summary with its record, arranged for look-up."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from haplopower.methods.base import Outputs, Parameter, Test
from haplopower.study.record import ScenarioRecord
from haplopower.study.rows import Row
from haplopower.study.summary import Summary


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


def _with_found(outputs: Outputs, rows: dict[Any, Row]) -> Outputs:
    """Add the targets that depend on the data, such as those of a user's method."""
    tests, parameters = dict(outputs.tests), dict(outputs.parameters)
    for row in rows.values():
        if row.alpha is not None and row.target not in tests:
            tests[row.target] = Test(plotted=not outputs.tests)
        if row.measure == "mean" and row.target not in parameters:
            parameters[row.target] = Parameter(plotted=row.truth is not None and not outputs.tests)
    return replace(outputs, tests=tests, parameters=parameters)


class Results:
    def __init__(self, summary: Summary) -> None:
        self.record, self.summary = summary.record, summary
        rows: dict[tuple[int, str], dict[Any, Row]] = defaultdict(dict)
        columns = [summary.table[name].to_pylist() for name in ("scenario", "method", *Row._fields)]
        for number, method, *values in zip(*columns, strict=True):
            row = Row(*values)
            rows[number, method][row.target, row.measure, row.alpha] = row
        self.entries = [
            Entry(number, scenario, method.label, _with_found(self.record.outputs[method.outputs], own), own)
            for number, scenario in enumerate(self.record.scenarios)
            for method in scenario.methods
            if (own := rows.get((number, method.label)))
        ]
        self.outputs = [entry.outputs for entry in self.entries]

    def where(self, method: str, **values: Any) -> Iterator[Entry]:
        """The entries of a method whose varied keys have these values."""
        for entry in self.entries:
            if entry.method == method and all(entry.scenario.values[key] == value for key, value in values.items()):
                yield entry
