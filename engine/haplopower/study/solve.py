"""Solving a study for the value of one key that gives a power, in each scenario and for each method."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from haplopower.errors import InputError, located, suggestion
from haplopower.methods.plugin import Plugin
from haplopower.numerics.random import stream_key
from haplopower.study.axes import SAMPLE_SIZES, Axis, require_solvable
from haplopower.study.cell import Cell
from haplopower.study.file import StudyFile, TopLevel
from haplopower.study.plan import Plan, plan_study
from haplopower.study.rows import Row, Summariser
from haplopower.study.runner import Runner
from haplopower.study.scenarios import scenario_keys
from haplopower.study.search import Answer, Search, Trial, fewest_replicates, search
from haplopower.study.store import prepare_store

STEPS, MARK = "steps", ".solve"  # the mark tells its folders from others
_CHECK = "check"


class Solution(NamedTuple):
    """The columns of solution.csv after the varied keys."""

    method: str
    value: float | None
    lower: float | None
    upper: float | None
    key: str
    alpha: float
    target_power: float
    status: str
    checked_power: float | None  # at `value`, on fresh replicates
    checked_mcse: float | None
    type1_error: float | None
    replicates: int  # in all
    note: str | None


@dataclass
class Question:
    """One scenario, method and level, and how its search stands."""

    scenario: int
    method: int
    alpha: float
    axis: Axis
    answer: Answer | None = None
    tried: list[tuple[float, Row]] = field(default_factory=list)  # values, with the power at each
    checked: dict[str, Row] = field(default_factory=dict)  # at the answer, by measure


class Solver:
    def __init__(self, source: StudyFile, key: str, power: float, test: str, plugins: list[dict[str, Plugin]]) -> None:
        """Checks everything; nothing runs until `solve`."""
        self.source, self.key, self.power, self.test, self.plugins = source, key, power, test, plugins
        require_solvable(key)
        with located(source.place):
            top = TopLevel.parse(source.keys)
            listed = list(scenario_keys(top))
        if not max(top.alpha) < power < 1:
            raise InputError(f"power = {power:g}: give a number between alpha and 1, such as 0.8.")
        if top.count < (fewest := fewest_replicates(power)):
            raise InputError(f"replicates = {top.count} is too few for a power of {power:g}; use {fewest:,} or more.")
        self.bases: list[dict[str, Any]] = []  # the scenarios without the key
        self.axes: list[Axis] = []
        seen: set[int] = set()
        for own in listed:
            base = {name: value for name, value in own.items() if name != key}
            keys = top.population | top.sample | top.trait | own
            axis = Axis.of(key, keys)
            if (identity := stream_key(str(sorted(base.items())), axis.sign, axis.shape)) not in seen:
                seen.add(identity)
                self.bases.append(base)
                self.axes.append(axis)
        self.top = top
        self.start = self._plan([(number, axis.value(axis.start)) for number, axis in enumerate(self.axes)], top.seed)
        record = self.start.record
        offered = [record.outputs[method.outputs] for scenario in record.scenarios for method in scenario.methods]
        tests = [name for outputs in offered for name in outputs.tests]
        if test not in tests and not plugins:
            raise InputError(f"no method of the study has the test {test}. {suggestion(test, tests)}")
        self.questions = [
            Question(number, method, alpha, axis)
            for number, axis in enumerate(self.axes)
            for method in range(len(record.scenarios[number].methods))
            for alpha in record.alpha
        ]

    def _plan(self, points: list[tuple[int, float]], seed: int, check_null: bool = False) -> Plan:
        scenarios = [self.bases[number] | {self.key: self.axes[number].written(value)} for number, value in points]
        keys = {name: value for name, value in self.source.keys.items() if name not in ("grid", "precision")}
        keys |= {"scenario": scenarios, "seed": seed, "replicates": self.top.count, "check_null": check_null}
        return plan_study(replace(self.source, keys=keys), self.plugins)

    def _limits(self, scenario: int) -> tuple[float, float]:
        """The axis's own, drawn in to where the scenario is possible."""
        axis = self.axes[scenario]

        def possible(distance: float) -> bool:
            try:
                self._plan([(scenario, axis.value(distance))], 0)
            except InputError:
                return False
            return True

        def edge(outer: float) -> float:
            inner = outer if possible(outer) else axis.start
            while abs(math.log(outer / inner)) > 0.01:
                middle = math.sqrt(inner * outer)
                inner, outer = (middle, outer) if possible(middle) else (inner, middle)
            return inner

        return edge(axis.limits[0]), edge(axis.limits[1])

    def _measure(
        self, asked: list[tuple[Question, float, int]], runner: Runner, folder: Path, check_null: bool = False
    ) -> list[dict[str, Row]]:
        """Run each question's method at a value, on fresh replicates. Return the test's rates by measure."""
        points = list(dict.fromkeys((question.scenario, value) for question, value, _ in asked))
        plan = self._plan(points, stream_key(self.top.seed, folder.name), check_null)
        record = plan.record
        record.counts = dict.fromkeys(map("-".join, record.cells()), 0)
        cells = []
        for question, value, count in asked:
            scenario = record.scenarios[points.index((question.scenario, value))]
            cells.append((scenario, method := scenario.methods[question.method]))
            for name in (f"{key}-{method.key}" for key in (scenario.key, scenario.twin_key) if key):
                record.counts[name] = max(record.counts[name], count)
        with prepare_store(folder, record) as store:
            runner.fill(plan, store, "last step, the check" if folder.name == _CHECK else f"search step {folder.name}")
            found = []
            for (question, _, count), (scenario, method) in zip(asked, cells, strict=True):
                record.counts[f"{scenario.key}-{method.key}"] = count  # another level may have asked for more
                rows = Summariser(store).rows(scenario, method, Cell(store, scenario.key, method.key))
                found.append(
                    {row.measure: row for row in rows if (row.target, row.alpha) == (self.test, question.alpha)}
                )
            return found

    def _searches(self) -> Iterator[tuple[Question, Search]]:
        limits = [self._limits(number) for number in range(len(self.bases))]
        for question in self.questions:
            axis, scenario = question.axis, self.start.record.scenarios[question.scenario]
            if self.key in SAMPLE_SIZES and self.test in scenario.truth.nulls:
                question.answer = Answer("no effect")
                continue

            def snap(distance: float, axis: Axis = axis) -> float:
                return axis.distance(axis.value(distance))

            yield (
                question,
                search(axis.start, limits[question.scenario], snap, self.power, question.alpha, self.top.count),
            )

    def _search(self, runner: Runner, folder: Path) -> None:
        """All searches advance together, so that each step is one parallel run."""
        waiting = [(question, steps, next(steps)) for question, steps in self._searches()]
        step = 0
        while waiting:
            step += 1
            asked = [(q, q.axis.value(distance), count) for q, _, wanted in waiting for distance, count in wanted]
            trials: dict[int, list[Trial]] = defaultdict(list)
            for (question, value, _), rates in zip(
                asked, self._measure(asked, runner, folder / str(step)), strict=True
            ):
                if row := rates.get("power") or rates.get("type1_error"):
                    question.tried.append((value, row))
                    distance = question.axis.distance(value)
                    trials[id(question)].append(Trial(distance, row.value or 0.0, row.mcse or 0.0, row.replicates))
            going = []
            for question, steps, wanted in waiting:
                try:
                    if len(trials[id(question)]) < len(wanted):
                        question.answer = Answer("no such test")
                    else:
                        going.append((question, steps, steps.send(trials[id(question)])))
                except StopIteration as end:
                    question.answer = end.value
            waiting = going

    def _values(self, question: Question) -> tuple[float, float, float] | None:
        """The answer and its interval. Counts are rounded up, and their interval outwards."""
        answer, axis = question.answer, question.axis
        if answer is None or answer.distance is None or answer.lower is None or answer.upper is None:
            return None
        if axis.is_count:
            return math.ceil(answer.distance**2), math.floor(answer.lower**2), math.ceil(answer.upper**2)
        lower, upper = sorted([axis.value(answer.lower), axis.value(answer.upper)])
        return axis.value(answer.distance), lower, upper

    def _solution(self, question: Question) -> Solution:
        rates = question.checked
        status, values = question.answer.status if question.answer else "", self._values(question)
        check, null, note = rates.get("power"), rates.get("type1_error"), None
        if question.tried and values is None:
            furthest, row = (min if status == "always reached" else max)(
                question.tried, key=lambda t: question.axis.distance(t[0])
            )
            note = f"power is {row.value:.2f} at {self.key} = {furthest:.10g}, the furthest value tried"
        if check and abs((check.value or 0.0) - self.power) > 4 * max(check.mcse or 0.0, 0.5 / check.replicates):
            failed = f"{check.failed:,} of its {check.replicates:,} fits failed"
            status, note = "not confirmed", f"the check is over 4 standard errors from the target, and {failed}"
        value, lower, upper = values or (None, None, None)
        return Solution(
            self.start.record.scenarios[question.scenario].methods[question.method].label,
            value,
            lower,
            upper,
            self.key,
            question.alpha,
            self.power,
            status,
            check.value if check else None,
            check.mcse if check else None,
            null.value if null else None,
            sum(row.replicates for row in [*(row for _, row in question.tried), *rates.values()]),
            note,
        )

    def solve(self, runner: Runner, folder: Path) -> list[Solution]:
        """One for each question. Each step is a results folder under `folder`/steps, so a broken run goes on."""
        self._search(runner, folder / STEPS)
        asked = [
            (question, values[0], self.top.count) for question in self.questions if (values := self._values(question))
        ]
        checks = self._measure(asked, runner, folder / STEPS / _CHECK, self.top.check_null) if asked else []
        for (question, _, _), rates in zip(asked, checks, strict=True):
            question.checked = rates
        return [self._solution(question) for question in self.questions]
