"""The steps of `solve`: each is a results folder, with the study at some values of one key."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from haplopower.errors import InputError
from haplopower.methods.plugin import Plugin
from haplopower.numerics.random import stream_key
from haplopower.study.axes import Axis
from haplopower.study.cell import Cell
from haplopower.study.file import StudyFile, TopLevel
from haplopower.study.null_count import null_count
from haplopower.study.plan import Plan, plan_study
from haplopower.study.record import MethodRecord, ScenarioRecord, cell_name
from haplopower.study.rows import Row
from haplopower.study.runner import Runner
from haplopower.study.search import Answer, Trial, search_where_fits_work
from haplopower.study.solved import Found, Question
from haplopower.study.store import Store, prepare_store
from haplopower.study.summariser import Summariser
from haplopower.study.tails import run_tails

_EDGE_TOLERANCE = 0.01  # relative, of the limit up to which a scenario is possible


class Asked(NamedTuple):
    """A question's method, to be run at one value."""

    question: Question
    value: float
    replicates: int
    with_twin: bool = False


class Step(NamedTuple):
    """A results folder with the replicates that were asked for."""

    plan: Plan
    store: Store
    points: dict[tuple[int, float], ScenarioRecord]  # by the study's scenario and the value

    def place(self, asked: Asked) -> tuple[ScenarioRecord, MethodRecord]:
        scenario = self.points[asked.question.scenario, asked.value]
        return scenario, scenario.methods[asked.question.method]

    def cell(self, asked: Asked) -> Cell:
        scenario, method = self.place(asked)
        # Another level may have had more.
        self.store.record.counts[cell_name(scenario.key, method.key)] = asked.replicates
        return Cell(self.store, scenario.key, method.key)

    def rows(self, asked: Asked, summariser: Summariser) -> list[Row]:
        """Without those of estimates."""
        return list(summariser.rows(*self.place(asked), self.cell(asked), only=("p", "value")))


# From a round's number and what each search asks for: the trials of each, or None where it cannot go on.
Attempt = Callable[[int, list[list[Asked]]], list[list[Trial] | None]]


def _found(answer: Answer, axis: Axis) -> Found | None:
    """Counts are rounded up, and their interval outwards."""
    if answer.distance is None or answer.lower is None or answer.upper is None:
        return None
    if axis.is_count:
        return Found(math.ceil(answer.distance**2), math.floor(answer.lower**2), math.ceil(answer.upper**2))
    return Found(axis.value(answer.distance), *sorted([axis.value(answer.lower), axis.value(answer.upper)]))


@dataclass(frozen=True)
class Steps:
    source: StudyFile
    top: TopLevel
    plugins: list[dict[str, Plugin]]
    key: str
    bases: list[dict[str, Any]]  # the scenarios without the key
    axes: list[Axis]

    def plan(self, points: list[tuple[int, float]], seed: int, check_null: bool = False) -> Plan:
        scenarios = [self.bases[number] | {self.key: self.axes[number].written(value)} for number, value in points]
        keys = {name: value for name, value in self.source.keys.items() if name not in ("grid", "precision")}
        keys |= {"scenario": scenarios, "seed": seed, "replicates": self.top.count, "check_null": check_null}
        return plan_study(replace(self.source, keys=keys), self.plugins, is_part=True)

    def _limits(self, scenario: int) -> tuple[float, float]:
        """The axis's own, drawn in to where the scenario is possible."""
        axis = self.axes[scenario]

        def possible(distance: float) -> bool:
            try:
                self.plan([(scenario, axis.value(distance))], 0)
            except InputError:
                return False
            return True

        def edge(outer: float) -> float:
            inner = outer if possible(outer) else axis.start
            while abs(math.log(outer / inner)) > _EDGE_TOLERANCE:
                middle = math.sqrt(inner * outer)
                inner, outer = (middle, outer) if possible(middle) else (inner, middle)
            return inner

        return edge(axis.limits[0]), edge(axis.limits[1])

    @contextmanager
    def run(self, asked: list[Asked], runner: Runner, folder: Path, stage: str) -> Iterator[Step]:
        """Run each question's method at its value, on replicates of this step's own."""
        points = list(dict.fromkeys((own.question.scenario, own.value) for own in asked))
        plan = self.plan(points, stream_key(self.top.seed, folder.name), any(own.with_twin for own in asked))
        record, scenarios = plan.record, dict(zip(points, plan.record.scenarios, strict=True))
        record.counts = {cell_name(*keys): 0 for keys in record.cells()}
        for question, value, count, with_twin in asked:
            scenario = scenarios[question.scenario, value]
            method, counts = scenario.methods[question.method], {scenario.key: count}
            if with_twin and scenario.twin_key:
                twin, outputs = plan.designs[scenario.twin_key], record.outputs[method.outputs]
                counts[twin.key] = null_count(twin, method.key, outputs, question.alpha, count)
            for design, wanted in counts.items():
                name = cell_name(design, method.key)
                record.counts[name] = max(record.counts[name], wanted)
        with prepare_store(folder, record) as store:
            runner.fill(plan, store, stage)
            step = Step(plan, store, scenarios)
            run_tails(plan, store, runner, (step.place(own) for own in asked if own.with_twin))
            yield step

    def search(self, starts: list[tuple[Question, float]], power: float, attempt: Attempt, noise: float = 1.0) -> None:
        """Answer these questions, each from a distance. All advance together, so that a step is one parallel run."""
        limits = {number: self._limits(number) for number in dict.fromkeys(own.scenario for own, _ in starts)}
        waiting = []
        for question, start in starts:
            within, snap = limits[question.scenario], self.axes[question.scenario].snapped
            search = search_where_fits_work(start, within, snap, power, question.alpha, self.top.count, noise)
            waiting.append((question, search, next(search)))
        number = 0
        while waiting:
            number += 1
            asked = [
                [Asked(question, self.axes[question.scenario].value(distance), count) for distance, count in wanted]
                for question, _, wanted in waiting
            ]
            going = []
            for (question, search, _), trials in zip(waiting, attempt(number, asked), strict=True):
                if trials is None:
                    continue
                try:
                    going.append((question, search, search.send(trials)))
                except StopIteration as end:
                    question.status, question.found = end.value.status, _found(end.value, self.axes[question.scenario])
            waiting = going

    def trial(self, value: float, question: Question, row: Row) -> Trial:
        distance = self.axes[question.scenario].distance(value)
        return Trial(distance, row.value or 0.0, row.mcse or 0.0, row.replicates, row.failed)
