"""What `solve` found, as solution.csv and a page."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from haplopower.files.tables import write_csv
from haplopower.reporting import answer, design
from haplopower.reporting.checks import FEWEST_EXPECTED, MANY, STRATIFIED
from haplopower.reporting.levels import INFLATED, judge
from haplopower.reporting.page import Section, TextTable, as_label, as_text, in_clauses, in_words, write_page
from haplopower.simulation.sampling import SampleKeys
from haplopower.study.solve import Question, Solution, Solver
from haplopower.study.summary import scenario_columns, typed_columns

SOLUTION_FILES = (
    "solution.csv",
    "report.html",
    *(f"figures/{name}.{kind}" for name in ("solution", "answers") for kind in ("png", "pdf")),
)
_MOST_LISTED = 8
_MEANINGS = {
    "not reached": "even the largest value allowed falls short of the power.",
    "always reached": "even the smallest value allowed has the power.",
    "too flat": "the power changes too little near the target to place it; it may level off below it.",
    "no effect": "the test's null is true in this scenario, so no sample has power.",
    "no such test": "the method gave no p-value for this test.",
    "not confirmed": "with few replicates, chance does this to about 1 answer in 200, so solve again with more. If it "
    "stays, power moves in steps here, as it does in small samples, or failed fits hold it down.",
}


class _Found(NamedTuple):
    question: Question
    solution: Solution
    inflated: bool

    @property
    def failed(self) -> float:
        """The share of fits, at the answer."""
        row = self.question.checked.get("power")
        return row.failed / row.replicates if row else 0.0


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"


def solution_text(table: pa.Table) -> TextTable:
    rows, names = table.to_pylist(), table.column_names
    lead = [*names[: names.index("method") + 1], *["alpha"] * (len(table["alpha"].unique()) > 1)]

    def cells(row: dict) -> list[str]:
        found = ["", "", "", ""]
        if row["value"] is not None:
            found[:2] = _number(row["value"]), f"{_number(row['lower'])} to {_number(row['upper'])}"
        if row["checked_power"] is not None:
            found[2] = f"{row['checked_power']:.3f} ± {row['checked_mcse']:.3f}"
        if (error := row["type1_error"]) is not None:
            found[3] = f"{error:.3f}" if error >= 0.01 else f"{error:.2g}"
        return [*(as_text(row[name]) for name in lead), *found, row["status"]]

    notes = ["The interval is for Monte Carlo error. The check is on fresh replicates at the value shown."]
    notes += [f"{status}: {meaning}" for status, meaning in _MEANINGS.items() if status in table["status"].to_pylist()]
    notes += dict.fromkeys(
        f"Scenario {row['scenario']}, {row['method']}: {row['note']}." for row in rows if row["note"]
    )
    key, header = rows[0]["key"], ["95% interval", "checked power", "type I error", "status"]
    level = f" at alpha = {rows[0]['alpha']:g}" * ("alpha" not in lead)
    title = f"{as_label(key).capitalize()} for a power of {rows[0]['target_power']:g}{level}"
    return TextTable(title, [*lead, key, *header], list(map(cells, rows)), notes)


def _aim(solver: Solver) -> str:
    return f"{design.sought(solver.start.record, solver.key)} that gives {100 * solver.power:g}% power"


def _judged(solver: Solver, question: Question, solution: Solution) -> _Found:
    """What undermines an answer goes into its note, so that the table says it too."""
    record, rate = solver.start.record, solution.type1_error
    test = record.outputs[record.scenarios[question.scenario].methods[question.method].outputs].tests.get(solver.test)
    law = (solver.top.count, solution.alpha, test.shared_null if test else 0)
    own = _Found(question, solution, rate is not None and judge(rate, 0, law, len(solver.questions)) == INFLATED)
    notes = [
        solution.note,
        f"type I error is inflated at alpha = {solution.alpha:g}, so this understates what is needed" * own.inflated,
        f"{own.failed:.0%} of fits failed, and count as not rejecting" * (own.failed > MANY),
    ]
    return own._replace(solution=solution._replace(note="; ".join(filter(None, notes)) or None))


def _clause(solver: Solver, question: Question, own: Solution, first: bool) -> str:
    """Such as: 433 cases (417 to 448) and 866 controls for an odds ratio of 1.4."""
    keys = design.keys_of(solver.start.record, solver.start.record.scenarios[question.scenario])
    value, lower, upper = (number or 0 for number in (own.value, own.lower, own.upper))
    if question.axis.is_count:
        text = design.said({own.key: value})
    else:
        text = design.said({own.key: float(_number(value))}) if first else _number(value)
    text += " in its largest entry" * (len(question.axis.shape or ()) > 1)
    text += f" ({'95% Monte Carlo interval ' * first}{_number(lower)} to {_number(upper)})"
    if own.key == "cases" and "controls_per_case" in keys:
        sample = SampleKeys.parse({"cases": value, "controls_per_case": keys["controls_per_case"]}).resolved()
        text += f" and {design.said({'controls': sample.controls})}"
    return text + _where(solver, question)


def _where(solver: Solver, question: Question) -> str:
    return f" for {base}" if (base := design.said(solver.bases[question.scenario])) else ""


def _check(solver: Solver, found: list[_Found]) -> str:
    """What the fresh data sets showed at these answers."""
    record, solutions = solver.start.record, [own.solution for own in found]
    errors = [own.type1_error for own in solutions if own.type1_error is not None]
    text = f"On fresh data sets its power there was {answer.span(own.checked_power or 0.0 for own in solutions)}"
    if doubted := [own for own in found if own.solution.status == "not confirmed"]:
        text += f", which does not confirm the answer{in_words(_where(solver, own.question) for own in doubted)}"
    text += f", and its type I error was {answer.span(errors) or 'not checked'}"
    if inflated := [own.question for own in found if own.inflated]:
        where = in_words(_where(solver, question) for question in inflated) * (len(inflated) < len(found))
        stratified = all(design.is_stratified(record, record.scenarios[own.scenario]) for own in inflated)
        text += f", which is inflated{where}{f' ({STRATIFIED})' * stratified}: the test does not hold its level"
    elif errors and solver.top.count * solutions[0].alpha < FEWEST_EXPECTED:
        text += ", on too few data sets to confirm that level"
    failed = max(own.failed for own in found)
    return f"{text}." + f" Up to {answer.percent(failed)} of fits failed, and counted as not rejecting." * (
        failed > MANY
    )


def _paragraph(solver: Solver, found: list[_Found]) -> str:
    """Of one method and level."""
    first, target = found[0].solution, f"{100 * solver.power:g}% power"
    start, listed = answer.subject(first.method, solver.test, first.alpha), found[:_MOST_LISTED]
    sentences = []
    if answered := [own for own in listed if own.solution.value is not None]:
        clauses = [_clause(solver, own.question, own.solution, own is answered[0]) for own in answered]
        sentences += [f"{start} reaches {target} with {in_clauses(clauses)}.", _check(solver, answered)]
    for question, own, _ in (own for own in listed if own.solution.value is None):
        sentences.append(f"{start} has no answer{_where(solver, question)}: {_MEANINGS[own.status]}")
    more = len(found) - len(listed)
    return " ".join([*sentences, *[f"solution.csv has {more:,} more of its answers."] * bool(more)])


def _sections(solver: Solver, found: list[_Found], table: pa.Table, figures: Path) -> list[Section]:
    from haplopower.reporting.solution_figures import draw_answers, draw_search  # matplotlib is slow to import

    record, groups = solver.start.record, dict[tuple[int, float], list[_Found]]()
    for own in found:
        groups.setdefault((own.question.method, own.question.alpha), []).append(own)
    paragraphs = [_paragraph(solver, group) for group in groups.values()]
    inflated = in_words(own.solution.method for own in found if own.inflated)
    failing = in_words(own.solution.method for own in found if own.failed > MANY)
    alerts = [
        f"Type I error is inflated for {inflated}, so what it needs for this power is understated." * bool(inflated),
        f"Over {MANY:.0%} of the fits of {failing} failed at an answer. The table's notes say where." * bool(failing),
    ]
    data, aim = design.data(record, solver.key), f"find {_aim(solver)}"
    checked = f"Each answer was checked on {solver.top.count:,} fresh data sets." * any(
        own.question.checked for own in found
    )
    quote = [answer.opening(record, aim), *data, answer.analysed(record), checked, *paragraphs]
    terms = {"Aims": [f"To {aim} in the test of {solver.test}."], "Data": data, "Methods": design.methods(record)}
    solutions = [own.solution for own in found]
    answers = draw_answers(solver, solutions, figures / "answers.png", _aim(solver))
    search = draw_search(solver, solutions, figures / "solution.png")
    return [
        Section("Answer", paragraphs, answers, [solution_text(table)], alerts=list(filter(None, alerts))),
        Section("Design", terms=terms),
        Section("Search", pictures=search),
        Section(answer.QUOTE_TITLE, [answer.FIGURE_FILES] * bool(search), quote=" ".join(filter(None, quote))),
    ]


def write_solution(solver: Solver, solutions: list[Solution], folder: Path) -> pa.Table:
    record = solver.start.record
    found = [_judged(solver, *pair) for pair in zip(solver.questions, solutions, strict=True)]
    columns = scenario_columns(record, [question.scenario for question in solver.questions])
    del columns[solver.key]
    columns |= typed_columns(Solution, [own.solution for own in found])
    if solver.axes[0].is_count:
        columns |= {name: columns[name].cast(pa.int64()) for name in ("value", "lower", "upper")}
    table = pa.table(columns)
    write_csv(folder / "solution.csv", table)
    write_page(folder / "report.html", record.title, _sections(solver, found, table, folder / "figures"))
    return table
