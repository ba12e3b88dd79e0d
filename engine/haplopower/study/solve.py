"""Solving a study for the value of one key that gives a power, in each scenario and for each method."""

import math
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from haplopower.errors import InputError, located
from haplopower.methods.plugin import Plugin
from haplopower.numerics.random import stream_key
from haplopower.study import measures
from haplopower.study.axes import SAMPLE_SIZES, Axis, solvable_key
from haplopower.study.cell import Cell
from haplopower.study.confirmation import Flagged, run_fresh_nulls
from haplopower.study.entries import method_entries, model_functions
from haplopower.study.file import StudyFile, TopLevel
from haplopower.study.flags import INFLATED, flags
from haplopower.study.focus import OVERALL, Focus, chosen_test, declares_its_tests, spelled
from haplopower.study.plan import Plan, plan_study
from haplopower.study.record import FORMAT_VERSION, MethodRecord, ScenarioRecord, cell_name
from haplopower.study.rows import Row, Summariser, is_null, source_of, why_failed
from haplopower.study.runner import Runner
from haplopower.study.scenarios import common_keys, require_active_keys, scenario_keys
from haplopower.study.search import Answer, Search, Trial, fewest_replicates, search_where_fits_work
from haplopower.study.solved import NO_EFFECT, NO_SUCH_TEST, Found, Question, Solved, Tried, checks_from, tried_from
from haplopower.study.store import Store, prepare_store

STEPS, CHECK, MARK = "steps", "check", ".solve"  # the mark tells its folders from others
_EDGE_TOLERANCE = 0.01  # relative, of the limit up to which a scenario is possible


class _Asked(NamedTuple):
    """A question's method, to be run at one value."""

    question: Question
    value: float
    replicates: int


class _Step(NamedTuple):
    """A results folder with the replicates that were asked for."""

    plan: Plan
    store: Store
    points: dict[tuple[int, float], ScenarioRecord]  # by the study's scenario and the value

    def cell(self, asked: _Asked) -> tuple[ScenarioRecord, MethodRecord]:
        scenario = self.points[asked.question.scenario, asked.value]
        return scenario, scenario.methods[asked.question.method]

    def rows(self, asked: _Asked, summariser: Summariser) -> list[Row]:
        scenario, method = self.cell(asked)
        # Another level may have had more.
        self.store.record.counts[cell_name(scenario.key, method.key)] = asked.replicates
        return list(summariser.rows(scenario, method, Cell(self.store, scenario.key, method.key)))


def _cautions(scenario: ScenarioRecord, method: MethodRecord) -> tuple[str, ...]:
    """Without those on other methods, whose answers lie elsewhere."""
    return (*scenario.design_cautions, *(f"{method.full_label} {text}" for text in method.blind_spots))


def _found(answer: Answer, axis: Axis) -> Found | None:
    """Counts are rounded up, and their interval outwards."""
    if answer.distance is None or answer.lower is None or answer.upper is None:
        return None
    if axis.is_count:
        return Found(math.ceil(answer.distance**2), math.floor(answer.lower**2), math.ceil(answer.upper**2))
    return Found(axis.value(answer.distance), *sorted([axis.value(answer.lower), axis.value(answer.upper)]))


class Solver:
    def __init__(
        self, source: StudyFile, key: str, power: float, test: str | None, plugins: list[dict[str, Plugin]]
    ) -> None:
        """Checks everything; nothing runs until `solve`. Without a `test`, it is the study's."""
        source = replace(source, keys={"test": OVERALL} | source.keys | ({} if test is None else {"test": test}))
        self.source, self.power, self.plugins = source, power, plugins
        with located(source.place):
            top = TopLevel.parse(source.keys)
            models = model_functions(top, plugins)
            method_entries(top, plugins, models)  # the steps' plans will not see the study's [grid]
            listed = list(scenario_keys(top, models))
            require_active_keys(top, listed)
        common = {name: own for model in models.values() for name, own in model.defaults.items()} | common_keys(top)
        self.key = key = solvable_key(key, common | listed[0])
        if not max(top.alpha) < power < 1:
            raise InputError(f"power = {power:g}: give a number between alpha and 1, such as 0.8.")
        if top.count < (fewest := fewest_replicates(power)):
            raise InputError(f"replicates = {top.count} is too few for a power of {power:g}; use {fewest:,} or more.")
        self.bases: list[dict[str, Any]] = []  # the scenarios without the key
        self.axes: list[Axis] = []
        seen: set[int] = set()
        for own in listed:
            base = {name: value for name, value in own.items() if name != key}
            keys = common | own
            axis = Axis.of(key, keys)
            if (identity := stream_key(str(sorted(base.items())), axis.sign, axis.shape)) not in seen:
                seen.add(identity)
                self.bases.append(base)
                self.axes.append(axis)
        self.top = top
        self.start = self._plan([(number, axis.value(axis.start)) for number, axis in enumerate(self.axes)], top.seed)
        record = self.start.record
        self.focus = Focus.of(record)
        self.solved = Solved(
            format_version=FORMAT_VERSION,
            key=key,
            power=power,
            test=chosen_test(record),
            is_count=self.axes[0].is_count,
            seed=top.seed,
            record=record.model_copy(update={"study": record.study | {"check_null": top.check_null}}),
            questions=[
                Question(number, method, alpha, scales_a_list=len(axis.shape or ()) > 1)
                for number, axis in enumerate(self.axes)
                for method in range(len(record.scenarios[number].methods))
                for alpha in record.alpha
            ],
        )

    def _plan(self, points: list[tuple[int, float]], seed: int, check_null: bool = False) -> Plan:
        scenarios = [self.bases[number] | {self.key: self.axes[number].written(value)} for number, value in points]
        keys = {name: value for name, value in self.source.keys.items() if name not in ("grid", "precision")}
        keys |= {"scenario": scenarios, "seed": seed, "replicates": self.top.count, "check_null": check_null}
        return plan_study(replace(self.source, keys=keys), self.plugins, is_part=True)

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
            while abs(math.log(outer / inner)) > _EDGE_TOLERANCE:
                middle = math.sqrt(inner * outer)
                inner, outer = (middle, outer) if possible(middle) else (inner, middle)
            return inner

        return edge(axis.limits[0]), edge(axis.limits[1])

    @contextmanager
    def _step(self, asked: list[_Asked], runner: Runner, folder: Path) -> Iterator[_Step]:
        """Run each question's method at its value, on replicates of this step's own."""
        is_check = folder.name == CHECK
        points = list(dict.fromkeys((own.question.scenario, own.value) for own in asked))
        plan = self._plan(points, stream_key(self.top.seed, folder.name), is_check and self.top.check_null)
        record, scenarios = plan.record, dict(zip(points, plan.record.scenarios, strict=True))
        record.counts = {cell_name(*keys): 0 for keys in record.cells()}
        for question, value, count in asked:
            scenario = scenarios[question.scenario, value]
            for design in filter(None, (scenario.key, scenario.twin_key)):
                name = cell_name(design, scenario.methods[question.method].key)
                record.counts[name] = max(record.counts[name], count)
        with prepare_store(folder, record) as store:
            runner.fill(plan, store, "last step, the check" if is_check else f"search step {folder.name}")
            yield _Step(plan, store, scenarios)

    def _tried(self, step: _Step, asked: _Asked, rows: list[Row]) -> Tried | None:
        """None if the method lacks the test. If it gave the test at another value, then here its fits failed."""
        question, value, count = asked
        outputs, test = self.solved.outputs(question), self.solved.test
        tried = tried_from(rows, outputs, test, question.alpha, value)
        if tried is None and question.tried:
            rate, mcse, lower, upper, _ = measures.rate(0, count)
            row = Row(test, question.alpha, "power", rate, mcse, count, count, count, lower, upper)
            tried = Tried(value, row, why_failed(row, rows, outputs))
        question.replicates += count
        return replace(tried, cautions=_cautions(*step.cell(asked))) if tried else None

    def _searches(self) -> Iterator[tuple[Question, Search]]:
        """For the questions that the plan does not answer by itself."""
        limits: dict[int, tuple[float, float]] = {}
        for question in self.solved.questions:
            number, outputs = question.scenario, self.solved.outputs(question)
            axis, test = self.axes[number], spelled(self.solved.test, outputs.tests)
            if test is None and declares_its_tests(outputs):
                question.status = NO_SUCH_TEST
                continue
            if self.key in SAMPLE_SIZES and is_null(
                test or self.solved.test, self.start.record.scenarios[number], outputs
            ):
                question.status = NO_EFFECT
                continue
            if number not in limits:
                limits[number] = self._limits(number)

            def snap(distance: float, axis: Axis = axis) -> float:
                return axis.distance(axis.value(distance))

            steps = search_where_fits_work(axis.start, limits[number], snap, self.power, question.alpha, self.top.count)
            yield question, steps

    def _trials(self, step: _Step, asked: list[_Asked]) -> list[Trial] | None:
        """What one question asked for; None if its method lacks the test."""
        question, trials = asked[0].question, []
        axis = self.axes[question.scenario]
        for own in asked:
            if (tried := self._tried(step, own, step.rows(own, Summariser(step.store)))) is None:
                return None
            row = tried.row
            insort(question.tried, tried, key=lambda each: axis.distance(each.value))
            trials.append(
                Trial(axis.distance(own.value), row.value or 0.0, row.mcse or 0.0, row.replicates, row.failed)
            )
        return trials

    def _search(self, runner: Runner, folder: Path) -> None:
        """All searches advance together, so that each step is one parallel run."""
        waiting = [(question, steps, next(steps)) for question, steps in self._searches()]
        number = 0
        while waiting:
            number += 1
            asked = [
                [_Asked(question, self.axes[question.scenario].value(distance), count) for distance, count in wanted]
                for question, _, wanted in waiting
            ]
            with self._step([each for own in asked for each in own], runner, folder / str(number)) as step:
                results = [self._trials(step, own) for own in asked]
            going = []
            for (question, steps, _), trials in zip(waiting, results, strict=True):
                if trials is None:
                    question.status = NO_SUCH_TEST
                    continue
                try:
                    going.append((question, steps, steps.send(trials)))
                except StopIteration as end:
                    question.status, question.found = end.value.status, _found(end.value, self.axes[question.scenario])
            waiting = going

    def _confirm_flags(self, step: _Step, runner: Runner) -> None:
        """Run fresh nulls where a type I error at an answer looks too high."""
        nulls, answers, flagged = self.solved.nulls(), [], []
        for (question, _, measured), side in zip(nulls, flags([own for *_, own in nulls]), strict=True):
            if side == INFLATED and question.found:
                answers.append(asked := _Asked(question, question.found.value, self.top.count))
                scenario, method = step.cell(asked)
                flagged.append(Flagged((source_of(scenario, measured.row), method.key), measured, side))
        run_fresh_nulls(step.plan, step.store, runner, flagged)
        summariser = Summariser(step.store)
        for asked in answers:
            asked.question.checks = checks_from(step.rows(asked, summariser), self.focus, asked.question.alpha)

    def _check(self, runner: Runner, folder: Path) -> None:
        asked = [_Asked(own, own.found.value, self.top.count) for own in self.solved.questions if own.found]
        if not asked:
            return
        with self._step(asked, runner, folder) as step:
            summariser = Summariser(step.store)
            for own in asked:
                question, rows = own.question, step.rows(own, summariser)
                question.checked = self._tried(step, own, rows)
                question.checks = checks_from(rows, self.focus, question.alpha)
                question.settle(self.power)
            self._confirm_flags(step, runner)

    def solve(self, runner: Runner, folder: Path) -> Solved:
        """Each step is a results folder under `folder`/steps, so a broken run goes on."""
        self._search(runner, folder / STEPS)
        self._check(runner, folder / STEPS / CHECK)
        for question in self.solved.questions:
            question.settle(self.power)
            nulls = (question.check.null, question.check.fresh)
            question.replicates += sum(row.replicates for row in nulls if row and row.null_from == "twin")
        return self.solved
