"""What `solve` found, as solution.csv, a figure and a page."""

from pathlib import Path

import pyarrow as pa

from haplopower.files.tables import write_csv
from haplopower.reporting import answer, design
from haplopower.reporting.checks import FEWEST_EXPECTED, STRATIFIED
from haplopower.reporting.levels import INFLATED, judge
from haplopower.reporting.page import Picture, Section, TextTable, as_text, in_words, write_page
from haplopower.study.solve import Question, Solution, Solver
from haplopower.study.summary import scenario_columns, typed_columns

_MOST_PANELS, _MOST_SENTENCES = 12, 12
_MEANINGS = {
    "not reached": "even the largest value allowed falls short of the power.",
    "always reached": "even the smallest value allowed has the power.",
    "too flat": "the power changes too little near the target to place it; it may level off below it.",
    "no effect": "the test's null is true in this scenario, so no sample has power.",
    "no such test": "the method gave no p-value for this test.",
    "not confirmed": "power may move in steps here, as it does in small samples.",
}


def solution_text(table: pa.Table) -> TextTable:
    rows, names = table.to_pylist(), table.column_names
    lead = [*names[: names.index("method") + 1], *["alpha"] * (len(table["alpha"].unique()) > 1)]

    def number(value: float | None, form: str = ".3f") -> str:
        return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:{form}}"

    def cells(row: dict) -> list[str]:
        interval = f"{number(row['lower'], '.4g')} to {number(row['upper'], '.4g')}" if row["value"] is not None else ""
        check = f"{row['checked_power']:.3f} ± {row['checked_mcse']:.3f}" if row["checked_power"] is not None else ""
        found = [number(row["value"], ".4g"), interval, check, number(row["type1_error"]), row["status"]]
        return [*(as_text(row[name]) for name in lead), *found]

    notes = ["The interval is for Monte Carlo error. The check is on fresh replicates at the value shown."]
    notes += [f"{status}: {meaning}" for status, meaning in _MEANINGS.items() if status in table["status"].to_pylist()]
    notes += [f"Scenario {row['scenario']}, {row['method']}: {row['note']}." for row in rows if row["note"]]
    key, header = rows[0]["key"], ["95% interval", "checked power", "type I error", "status"]
    return TextTable(
        f"{key} for a power of {rows[0]['target_power']:g}", [*lead, key, *header], list(map(cells, rows)), notes
    )


def _draw(solver: Solver, solutions: list[Solution], path: Path) -> list[Picture]:
    from haplopower.reporting.drawing import Panel, draw_panels

    panels: dict[tuple[int, float], Panel] = {}
    for question, solution in zip(solver.questions, solutions, strict=True):
        if question.tried:
            named = solver.bases[question.scenario] | ({"alpha": question.alpha} if len(solver.top.alpha) > 1 else {})
            title = ", ".join(f"{key} = {as_text(value)}" for key, value in named.items())
            empty = Panel(title, solver.key, "Power", reference=solver.power, joined=False)
            panel = panels.setdefault((question.scenario, question.alpha), empty)
            panel.series[solution.method] = list(question.tried)
            if solution.lower is not None and solution.upper is not None:
                panel.spans[solution.method] = (solution.lower, solution.upper)
    shown = list(panels.values())[:_MOST_PANELS]
    if not shown:
        return []
    draw_panels(path, [shown[start : start + 3] for start in range(0, len(shown), 3)])
    more = f" Only the first {_MOST_PANELS} panels are drawn." * (len(panels) > _MOST_PANELS)
    return [Picture(path, f"The values tried, with 95% Monte Carlo intervals. Each answer's interval is shaded.{more}")]


def _inflated(solver: Solver, question: Question, solution: Solution) -> bool:
    record, rate = solver.start.record, solution.type1_error
    test = record.outputs[record.scenarios[question.scenario].methods[question.method].outputs].tests.get(solver.test)
    law = (solver.top.count, solution.alpha, test.shared_null if test else 0)
    return rate is not None and judge(rate, 0, law, len(solver.questions)) == INFLATED


def _sentence(solver: Solver, question: Question, own: Solution) -> str:
    record, base = solver.start.record, design.setting(solver.bases[question.scenario])
    who = own.method + f"'s test of {solver.test}" * (solver.test != "association")
    start, target = f"At alpha = {own.alpha:g}{f' and {base}' * bool(base)}, {who}", f"{100 * solver.power:g}% power"
    if own.value is None or own.lower is None or own.upper is None:
        return f"{start} has no value of {own.key} for {target}: {_MEANINGS[own.status]}"
    value, lower, upper = (
        f"{v:,}" if question.axis.is_count else f"{v:.4g}" for v in (own.value, own.lower, own.upper)
    )
    scaled = " in its largest entry" * (len(question.axis.shape or ()) > 1)
    text = f"{start} reaches {target} with {own.key} = {value}{scaled} (95% Monte Carlo interval {lower} to {upper})."
    if own.checked_power is not None:
        level = "not checked" if own.type1_error is None else answer.percent(own.type1_error)
        text += f" On fresh data sets its power there was {answer.percent(own.checked_power)}"
        text += f"{', which does not confirm it' * (own.status == 'not confirmed')}, and its type I error was {level}"
        if _inflated(solver, question, own):
            reason = f" ({STRATIFIED})" * design.is_stratified(record, record.scenarios[question.scenario])
            return f"{text}, which is inflated{reason}: the test does not hold its level."
        few = own.type1_error is not None and solver.top.count * own.alpha < FEWEST_EXPECTED
        text += ", on too few data sets to confirm that level." if few else "."
    return text


def _sections(solver: Solver, solutions: list[Solution], table: pa.Table, pictures: list[Picture]) -> list[Section]:
    record, pairs = solver.start.record, list(zip(solver.questions, solutions, strict=True))
    found = [_sentence(solver, *pair) for pair in pairs[:_MOST_SENTENCES]]
    found += [f"There are {len(pairs) - len(found):,} more answers in solution.csv."] * (len(pairs) > len(found))
    inflated = in_words(own.method for question, own in pairs if _inflated(solver, question, own))
    alerts = [f"Type I error is inflated for {inflated}, so what it needs for this power is understated."] * bool(
        inflated
    )
    data = design.data(record, {solver.key: "X"})
    aim = f"sought the value X of {solver.key} that gives {100 * solver.power:g}% power"
    checked = f"Each answer was checked on {solver.top.count:,} fresh data sets." * any(own.value for own in solutions)
    paragraph = [answer.opening(record, aim), *data, answer.analysed(record), checked, *found]
    terms = {"Aims": [f"We {aim} in the test of {solver.test}."], "Data": data, "Methods": design.methods(record)}
    return [
        Section("Answer", found, tables=[solution_text(table)], alerts=alerts),
        Section("Design", terms=terms),
        Section("Search", pictures=pictures),
        Section(answer.QUOTE_TITLE, quote=" ".join(filter(None, paragraph))),
    ]


def write_solution(solver: Solver, solutions: list[Solution], folder: Path) -> pa.Table:
    record = solver.start.record
    columns = scenario_columns(record, [question.scenario for question in solver.questions])
    del columns[solver.key]
    columns |= typed_columns(Solution, solutions)
    if solver.axes[0].is_count:
        columns |= {name: columns[name].cast(pa.int64()) for name in ("value", "lower", "upper")}
    table = pa.table(columns)
    write_csv(folder / "solution.csv", table)
    pictures = _draw(solver, solutions, folder / "figures" / "solution.png")
    write_page(folder / "report.html", record.title, _sections(solver, solutions, table, pictures))
    return table
