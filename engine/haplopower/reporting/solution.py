"""What `solve` found, as solution.csv, a figure and a page."""

from pathlib import Path

import pyarrow as pa

from haplopower.files.tables import write_csv
from haplopower.reporting.page import Picture, Section, TextTable, as_text, write_page
from haplopower.study.solve import Solution, Solver
from haplopower.study.summary import scenario_columns, typed_columns

_MOST_PANELS = 12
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


def write_solution(solver: Solver, solutions: list[Solution], folder: Path) -> pa.Table:
    record = solver.start.record
    columns = scenario_columns(record, [question.scenario for question in solver.questions])
    del columns[solver.key]
    columns |= typed_columns(Solution, solutions)
    if solver.axes[0].is_count:
        columns |= {name: columns[name].cast(pa.int64()) for name in ("value", "lower", "upper")}
    table = pa.table(columns)
    write_csv(folder / "solution.csv", table)
    text, pictures = solution_text(table), _draw(solver, solutions, folder / "figures" / "solution.png")
    about = f"The test is {solver.test}. From seed {record.seed}, with haplopower {record.versions['haplopower']}."
    write_page(
        folder / "report.html", record.title, [Section("Answer", tables=[text]), Section("Search", [about], pictures)]
    )
    return table
