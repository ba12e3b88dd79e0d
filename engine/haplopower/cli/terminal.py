"""Printing: results to stdout, progress to stderr."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import pyarrow as pa
from rich import box, progress
from rich.console import Console
from rich.table import Table

from haplopower.pages.page import TextTable, as_text, counted
from haplopower.papers.overview import PAGE
from haplopower.reporting import answer, checks, spread, tables
from haplopower.reporting.cautions import study_cautions
from haplopower.reporting.levels import Levels
from haplopower.reporting.results import Results
from haplopower.reporting.solution import solution_text
from haplopower.reporting.solution_words import Words
from haplopower.study.derived import SPREAD
from haplopower.study.listener import Listener
from haplopower.study.record import Record
from haplopower.study.solved_folder import TABLE, read_solved
from haplopower.study.summary import Summary

_MOST_ROWS, _SHORT_HEADING, _WIDEST_COLUMN = 60, 12, 64
_SECONDS_BETWEEN_LINES = 10  # of progress, where stderr is a file


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


class Screen(Listener):
    def __init__(self) -> None:
        self._console = _console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            "left",
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", visible=False)
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def start(self, name: str, total: float) -> None:
        self._bar.reset(self._task, total=total, description=name, visible=True)

    def say(self, message: str) -> None:
        self._console.print(message)

    def summarised(self, summary: Summary, folder: Path) -> None:
        self.__exit__()
        _show_summary(Results(summary), folder)

    def solution_opened(self, solution: pa.Table) -> None:
        show_solution(solution)

    def advance(self, work: float) -> None:
        self._bar.advance(self._task, work)
        task = self._bar.tasks[0]
        if not self._console.is_terminal and time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            left = "" if task.time_remaining is None else f", {task.time_remaining:.0f} s left"
            self._console.print(f"{task.description}: {task.percentage:.0f}%{left}")


def _blocks(widths: list[int], lead: int, room: int) -> Iterator[list[int]]:
    """The columns of each block: the lead, and as many others as fit beside it."""
    block = list(range(lead))
    for column in range(lead, len(widths)):
        if lead and len(block) > lead and sum(widths[c] + 2 for c in [*block, column]) - 2 > room:
            yield block
            block = block[:lead]
        block.append(column)
    yield block


def _unbroken(heading: str) -> list[str]:
    return [heading] if len(heading) <= _SHORT_HEADING else heading.split()


def show(table: TextTable) -> None:
    """Numbers are never cut or folded to fit: a table that is too wide comes in blocks, or runs past the edge."""
    if not table.rows:
        return
    rows, console = table.rows[:_MOST_ROWS], _console()
    widths = [
        min(_WIDEST_COLUMN, max(len(text) for text in [*_unbroken(name), *(row[column] for row in rows)]))
        for column, name in enumerate(table.header)
    ]
    console.print(table.title, style="bold")
    for number, block in enumerate(list(_blocks(widths, table.lead, console.width))):
        grid = Table(
            box=box.SIMPLE_HEAD, show_header=any(table.header), show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for column in block:
            grid.add_column(table.header[column], width=widths[column], overflow="fold")
        for row in rows:
            if any(row[column] for column in block[table.lead :]):
                grid.add_row(*(row[column] for column in block))
        console.width = max(console.width, sum(widths[column] + 2 for column in block))
        if number:
            console.line()
        console.print(grid)
    more = [f"... and {len(table.rows) - _MOST_ROWS:,} more rows."] if len(table.rows) > _MOST_ROWS else []
    print(*more, *table.notes, "", sep="\n")


def show_arrow(title: str, table: pa.Table) -> None:
    show(
        TextTable(title, table.column_names, [[as_text(value) for value in row.values()] for row in table.to_pylist()])
    )


def show_design(record: Record) -> None:
    for table in tables.design_tables(record):
        show(table)
    for caution in study_cautions(record):
        print(caution)
    points = Counter(method.label for method in record.methods)
    methods = ", ".join(f"{label} ({count} settings)" if count > 1 else label for label, count in points.items())
    size = counted(record.replicates, "replicate")
    if "precision" in record.study:
        size = f"up to {size}"
    print(f"The study is valid: {counted(len(record.scenarios), 'scenario')} of {size}; {methods}.")


def _show_summary(results: Results, folder: Path) -> None:
    levels = Levels(results)
    for name in results.leading_tests:
        show(tables.test_table(results, name, levels))
    show(spread.quarter_table(results))
    show(tables.score_table(results))
    print(*answer.findings(results, levels), *checks.warnings(results, levels), "", sep="\n")
    print(f"Summary: {folder / 'summary.csv'}")
    if results.summary.spreads:
        print(f"Spread:  {folder / SPREAD}")
    if (folder / "report.html").exists():
        print(f"Report:  {folder / 'report.html'}")


def show_solution(solution: pa.Table) -> None:
    folder = Path(solution.schema.metadata[b"folder"].decode())
    if solved := read_solved(folder):
        words = Words(solved)
        show(solution_text(words))
        print(*words.paragraphs, *words.alerts(), "", sep="\n")
    else:
        show_arrow(TABLE, solution)
    for heading, name in (("Table: ", TABLE), ("Report:", "report.html")):
        if (folder / name).exists():
            print(heading, folder / name)


def show_comparison(compared: pa.Table, out: Path) -> None:
    counts = compared.group_by(["paper", "table"], use_threads=False).aggregate([([], "count_all"), ("differs", "sum")])
    show_arrow("Printed values beside ours", counts.rename_columns(["paper", "table", "values", "differing"]))
    for paper in compared["paper"].unique().to_pylist():
        print(f"Report: {out / paper / 'report.html'}")
    print(f"What agrees, what does not, and why: {out / PAGE}")
