"""Reading a solved folder of format 1, which has its answers in solution.csv and the rest only in its steps."""

import csv
import html
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from haplopower.errors import InputError
from haplopower.study.axes import SAMPLE_SIZES, Axis
from haplopower.study.cell import Cell
from haplopower.study.focus import OVERALL, Focus
from haplopower.study.placement import SECTIONS
from haplopower.study.record import RECORD, Record, ScenarioRecord, read_record
from haplopower.study.rows import Row
from haplopower.study.solve import CHECK, STEPS
from haplopower.study.solved import NO_EFFECT, Found, Question, Solved, checks_from, tried_from
from haplopower.study.store import Store
from haplopower.study.summariser import Summariser

_TEST = re.compile(r"<dd>To find .*% power in the test of (.*?)\.</dd>")
_SEED = re.compile(r"<blockquote>We used simulation, with haplopower \S+ \(seed (\d+)\)")
_TEXTS, _NUMBERS = ("method", "key", "status", "note"), ("value", "lower", "upper")
_RATES = ("alpha", "target_power", "checked_power", "checked_mcse", "type1_error")
_Line = dict[str, str]


class _Run(NamedTuple):
    """One method at one value, in one step."""

    step: str
    scenario: int
    method: int
    value: float
    rows: list[Row]


def read_table(path: Path) -> pa.Table:
    """solution.csv as it stands."""
    kinds = dict.fromkeys(_TEXTS, pa.string()) | dict.fromkeys(_RATES, pa.float64())
    try:
        options = pyarrow.csv.ConvertOptions(column_types=kinds, strings_can_be_null=True, null_values=[""])
        table = pyarrow.csv.read_csv(path, convert_options=options)
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is damaged ({error}). Give its solve command again.") from None
    if not len(table) or not {"scenario", "replicates", *_TEXTS, *_NUMBERS, *_RATES} <= set(table.column_names):
        raise InputError(f"{path} is damaged: it lacks rows or columns. Give its solve command again.")
    return table


def _steps(folder: Path) -> dict[str, Record]:
    """By name. A step that an earlier question left, with another design, is not among them."""
    records = {}
    for path in sorted((folder / STEPS).glob(f"*/{RECORD}")):
        try:
            records[path.parent.name] = read_record(path.parent)
        except InputError:
            continue

    def design(record: Record) -> dict[str, Any]:
        return {key: value for key, value in record.study.items() if key not in ("scenario", "seed", "check_null")}

    if "1" not in records:
        return {}
    return {
        name: own for name, own in records.items() if own.format_version == 1 and design(own) == design(records["1"])
    }


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text or None


def _scenarios(first: Record, lines: list[_Line]) -> list[ScenarioRecord]:
    """The first step has all, in order, but those without an effect. Of those only the varied keys are known."""
    searched, names = list(first.scenarios), list(lines[0])
    varied, key = names[1 : names.index("method")], lines[0]["key"]
    scenarios = []
    for line in {line["scenario"]: line for line in lines}.values():
        own = {name: _value(line[name]) for name in varied}
        if line["status"] == NO_EFFECT:
            own[key] = first.scenarios[0].values[key]
            scenarios.append(replace(first.scenarios[0], values=own, implications={}))
        else:
            scenario = searched.pop(0)
            scenarios.append(replace(scenario, values=own | scenario.values))
    return scenarios


def _is_along(scenario: ScenarioRecord, start: ScenarioRecord, key: str) -> bool:
    """Whether a step's scenario differs from this one only in how large the key is."""
    own, other = Axis.of(key, {key: scenario.values[key]}), Axis.of(key, {key: start.values[key]})
    shapes = [[round(entry, 6) for entry in axis.shape or ()] for axis in (own, other)]
    same = all(start.values.get(name) == value for name, value in scenario.values.items() if name != key)
    return same and own.sign == other.sign and shapes[0] == shapes[1]


def _given(record: Record, scenario: ScenarioRecord, names: list[str]) -> ScenarioRecord:
    """With those of these keys that do not vary within its step."""
    fixed = {key: value for name in SECTIONS for key, value in record.study.get(name, {}).items()}
    return replace(scenario, values={name: fixed.get(name) for name in names} | scenario.values)


def _runs(folder: Path, steps: dict[str, Record], starts: dict[int, ScenarioRecord], key: str) -> Iterator[_Run]:
    for name, record in steps.items():
        store = Store(folder / STEPS / name, record)
        for scenario in (own for own in record.scenarios if own.values.get(key) is not None):
            along = (
                n for n, start in starts.items() if _is_along(_given(record, scenario, [*start.values]), start, key)
            )
            if (number := next(along, None)) is None:
                continue
            given = scenario.values[key]
            value = max(given, key=abs) if isinstance(given, list) else given
            for position, method in enumerate(scenario.methods):
                if (cell := Cell(store, scenario.key, method.key)).replicates:
                    yield _Run(name, number, position, value, list(Summariser(store).rows(scenario, method, cell)))


def _question(line: _Line, position: int, solved: Solved, runs: list[_Run]) -> Question | None:
    """None if the check's replicates do not give the stored power, for this test."""
    record, key = solved.record, solved.key
    method = position // len(record.alpha) % len(record.methods)
    question = Question(int(line["scenario"]), method, float(line["alpha"]), status=line["status"])
    axis, outputs = Axis.of(key, {key: record.scenarios[question.scenario].values[key]}), solved.outputs(question)
    question.replicates, question.scales_a_list = int(line["replicates"]), len(axis.shape or ()) > 1
    if line["value"]:
        question.found = Found(*(json.loads(line[name]) for name in _NUMBERS))
    for run in (run for run in runs if (run.scenario, run.method) == (question.scenario, method)):
        tried = tried_from(run.rows, outputs, solved.test, question.alpha, run.value)
        if tried and run.step != CHECK:
            question.tried.append(tried)
        elif tried and question.found and run.value == question.found.value:
            question.checked = tried
            question.checks = checks_from(
                run.rows, Focus(solved.test, Focus.of(record).has_interaction), question.alpha
            )
    for name, row in (("checked_power", question.check.power), ("type1_error", question.check.null)):
        if line[name] and (row is None or row.value != float(line[name])):
            return None
    question.tried.sort(key=lambda own: axis.distance(own.value))
    question.settle(solved.power)
    return question


def _recovered(folder: Path, lines: list[_Line], steps: dict[str, Record]) -> Solved | None:
    page = (folder / "report.html").read_text(errors="replace") if (folder / "report.html").is_file() else ""
    named, seed, key = _TEST.search(page), _SEED.search(page), lines[0]["key"]
    scenarios = _scenarios(steps["1"], lines)
    searched = {int(line["scenario"]) for line in lines if line["status"] != NO_EFFECT}
    runs = list(_runs(folder, steps, {number: scenarios[number] for number in sorted(searched)}, key))
    tests = [html.unescape(named[1])] if named else []
    if not named and any(line["checked_power"] for line in lines):  # the test is the one that has those powers
        tests = [
            OVERALL,
            *(row.target for run in runs if run.step == CHECK for row in run.rows if row.is_rejection_rate),
        ]
    for test in dict.fromkeys(tests):
        solved = Solved.model_construct(
            format_version=1,
            key=key,
            power=float(lines[0]["target_power"]),
            test=test,
            is_count=key in SAMPLE_SIZES,
            seed=int(seed[1]) if seed else None,
            record=steps["1"].model_copy(update={"scenarios": scenarios, "study": steps["1"].study | {"test": test}}),
            questions=[],
        )
        solved.questions = list(filter(None, (_question(line, n, solved, runs) for n, line in enumerate(lines))))
        if len(solved.questions) == len(lines):
            return solved
    return None


def read_format1(path: Path) -> Solved | None:
    """From solution.csv and the folder around it. None if the steps are gone, or are not those of these answers."""
    read_table(path)
    with path.open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file))
    if not (steps := _steps(path.parent)):
        return None
    try:
        return _recovered(path.parent, lines, steps)
    except (LookupError, ValueError):  # an InputError is among those
        return None
