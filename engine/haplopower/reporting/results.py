"""A summary with its record, arranged for look-up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from haplopower.methods.base import Outputs, Parameter
from haplopower.reporting.naming import naming_keys, subjects
from haplopower.study.focus import OVERALL, Focus, tests_with
from haplopower.study.points import Point
from haplopower.study.record import MethodRecord, ScenarioRecord
from haplopower.study.rows import Row, source_of
from haplopower.study.summary import Summary


@dataclass(frozen=True)
class Entry:
    """One method's figures in one scenario."""

    number: int
    scenario: ScenarioRecord
    named: dict[str, Any]  # those of its varied keys that name it
    planned: MethodRecord
    method: str  # its full label
    subject: str  # of the sentences about it: that, or the label of its whole grid
    outputs: Outputs
    rows: dict[tuple[str, str, float | None], Row]
    focus: Focus

    def get(self, target: str, measure: str, alpha: float | None = None) -> Row | None:
        return self.rows.get((target, measure, alpha))

    @property
    def point(self) -> Point:
        """Its options, if its subject does not give them."""
        return {} if self.subject == self.method else self.planned.point

    def scores(self) -> list[Row]:
        """The rows that are about no test, parameter or status."""
        declared = {"status", *self.outputs.tests, *self.outputs.parameters}
        return [row for row in self.rows.values() if row.target not in declared]

    def picks(self) -> list[str]:
        """What it is scored on picking."""
        return [row.target for row in self.scores() if row.measure == "recovery"]

    def paired_rates(self) -> list[tuple[str, str]]:
        """Each measure that it also has without a genetic effect, with its first target."""
        targets = {row.measure: row.target for row in reversed(self.scores())}
        return [(targets[measure], measure) for measure in self.outputs.null_rates if measure in targets]

    def test_for(self, name: str) -> str | None:
        """What the method calls one of the tests that the study is about, if it has it."""
        return self.focus.find(name, self.outputs.tests)

    @cached_property
    def leading_tests(self) -> list[str]:
        return self.focus.leading(self.outputs.tests)

    @property
    def all_failed(self) -> bool:
        return any(row.target == "status" and row.failed_share == 1 for row in self.rows.values())

    @property
    def leading_parameters(self) -> list[str]:
        """Those to draw that have a true value here, the genetic ones first."""
        names = [name for name, own in self.outputs.parameters.items() if own.plotted and self.get(name, "bias")]
        return sorted(names, key=lambda name: name in ("intercept", "residual_variance", *self.scenario.covariates))

    def source(self, row: Row) -> str:
        """The key of the design whose replicates gave this row."""
        return source_of(self.scenario, row)

    def recoveries(self, parameter: str) -> list[Row]:
        """Of the choices that a fit must get right to count towards this parameter's figures."""
        return [row for own in self.outputs.parameters[parameter].given if (row := self.get(own, "recovery"))]


class Finding(NamedTuple):
    entry: Entry
    row: Row

    @property
    def value(self) -> float:
        return self.row.value or 0.0


def _with_found(outputs: Outputs, rows: dict[Any, Row]) -> Outputs:
    """Add the targets that depend on the data, such as those of a user's method."""
    tests = tests_with(outputs, (row.target for row in rows.values() if row.is_rejection_rate))
    parameters = dict(outputs.parameters)
    for row in rows.values():
        if row.measure == "mean" and row.target not in parameters:
            parameters[row.target] = Parameter(plotted=row.truth is not None and not outputs.tests)
    return replace(outputs, tests=tests, parameters=parameters)


class Results:
    def __init__(self, summary: Summary) -> None:
        self.record, self.summary = summary.record, summary
        self.focus = Focus.of(self.record)
        rows: dict[tuple[int, str], dict[Any, Row]] = defaultdict(dict)
        columns = [summary.rows[name].to_pylist() for name in ("scenario", "method", *Row._fields)]
        for number, method, *values in zip(*columns, strict=True):
            row = Row(*values)
            rows[number, method][row.target, row.measure, row.alpha] = row
        self.named = naming_keys([scenario.values for scenario in self.record.scenarios])
        self.subjects = subjects(self.record)
        self.by_place: dict[tuple[int, str], Entry] = {}
        self.by_subject: dict[str, list[Entry]] = {}
        for number, (scenario, named) in enumerate(zip(self.record.scenarios, self.named, strict=True)):
            for method in scenario.methods:
                if own := rows.get((number, label := method.full_label)):
                    outputs = _with_found(self.record.outputs[method.outputs], own)
                    entry = Entry(
                        number, scenario, named, method, label, self.subjects[label], outputs, own, self.focus
                    )
                    self.by_place[number, label] = entry
                    self.by_subject.setdefault(entry.subject, []).append(entry)
        self.entries = list(self.by_place.values())
        self.outputs = [entry.outputs for entry in self.entries]

    @cached_property
    def leading_tests(self) -> list[str]:
        """Those of the leading tables and figures: the study's own first. Some method has each."""
        found: list[str] = []
        for name in self.focus.names:
            own = list(dict.fromkeys(filter(None, (entry.test_for(name) for entry in self.entries))))
            if name == OVERALL:  # for which a method may answer with another
                own = [OVERALL] if OVERALL in own else own[:1]
            found += own
        return list(dict.fromkeys(found))

    def where(self, method: str, **values: Any) -> Iterator[Entry]:
        """The entries of a method whose varied keys have these values."""
        for entry in self.entries:
            if entry.method == method and all(entry.scenario.values[key] == value for key, value in values.items()):
                yield entry


def found_in(entries: Iterable[Entry], target: str, measure: str, alpha: float | None = None) -> list[Finding]:
    """Those that have a value."""
    rows = ((entry, entry.get(target, measure, alpha)) for entry in entries)
    return [Finding(entry, row) for entry, row in rows if row and row.value is not None]
