"""Printing: results to stdout, progress to stderr."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from rich import box, progress
from rich.console import Console
from rich.table import Table

from haplopower.pages.page import TextTable, as_text, counted
from haplopower.reporting import answer, checks, spread, tables
from haplopower.reporting.cautions import study_cautions
from haplopower.reporting.levels import Levels
from haplopower.reporting.results import Results
from haplopower.reporting.solution import solution_text
from haplopower.reporting.solution_words import Words
from haplopower.study.derived import SPREAD
from haplopower.study.listener import Listener
from haplopower.study.record import Record
from haplopower.study.solved import Solved
from haplopower.study.solved_folder import TABLE
from haplopower.study.summary import Summary

_MOST_ROWS, _SHORT_HEADING, _WIDEST_COLUMN = 60, 12, 64
_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES = 3, 10  # of progress, where stderr is a file


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


class Screen(Listener):
    """Results are printed as soon as they are known, and the files that hold them are named once all are written."""

    def __init__(self) -> None:
        self.show_analysis: Callable[[Any], None] = lambda analysis: None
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
        self._stage: str | None = None
        self._ended = threading.Event()
        self._has_shown_solution = False
        self._files: dict[str, Path] = {}  # by heading

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        else:
            threading.Thread(target=self._log, daemon=True).start()
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        self._ended.set()
        if self._console.is_terminal:
            self._bar.stop()
        for heading, path in self._files.items():
            if error is None and path.exists():
                print(heading, path)

    def _log(self) -> None:
        """A line now and then, if there is news."""
        last, seconds = None, _SECONDS_TO_FIRST_LINE
        while not self._ended.wait(seconds):
            task, seconds = self._bar.tasks[0], _SECONDS_BETWEEN_LINES
            if task.visible and last != (news := (task.description, task.completed)):
                last, left = news, f", {task.time_remaining:.0f} s left" if task.time_remaining else ""
                self._console.print(f"{task.description}: {task.percentage:.0f}%{left}")

    @contextmanager
    def _printing(self) -> Iterator[None]:
        """The bar makes way. A reader that leaves early, as `head` does, must not cost the report."""
        self._bar.update(self._task, visible=False)
        if was_shown := self._bar.live.is_started:
            self._bar.stop()
        try:
            yield
            sys.stdout.flush()
        except (BrokenPipeError, SystemExit):  # rich exits on a broken pipe
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if was_shown:
            self._bar.start()

    def start(self, name: str, total: float) -> None:
        self._stage = None
        self._bar.reset(self._task, total=total, description=name, visible=True)

    def advance(self, work: float) -> None:
        self._bar.advance(self._task, work)

    def stage(self, name: str, share: float | None = None) -> None:
        if name != self._stage:
            self.start(name, 1)
            self._stage = name
        self._bar.update(self._task, completed=share)

    def say(self, message: str) -> None:
        self._console.print(message)

    def summarised(self, summary: Summary, folder: Path) -> None:
        results = Results(summary)
        with self._printing():
            _show_summary(results)
        self._files["Summary:"] = folder / "summary.csv"
        if summary.spreads:
            self._files["Spread: "] = folder / SPREAD
        self._files["Report: "] = folder / "report.html"

    def analysed(self, analysis: Any) -> None:
        with self._printing():
            self.show_analysis(analysis)

    def solved(self, solved: Solved) -> None:
        words, self._has_shown_solution = Words(solved), True
        with self._printing():
            show(solution_text(words))
            print(*words.paragraphs, *words.alerts(), "", sep="\n")

    def solution_opened(self, solution: pa.Table) -> None:
        if not self._has_shown_solution:
            with self._printing():
                show_arrow(TABLE, solution)
        folder = Path(solution.schema.metadata[b"folder"].decode())
        self._files = {"Table: ": folder / TABLE, "Report:": folder / "report.html"}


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


def _show_summary(results: Results) -> None:
    levels = Levels(results)
    for name in results.leading_tests:
        show(tables.test_table(results, name, levels))
    show(spread.quarter_table(results))
    show(tables.score_table(results))
    print(*answer.findings(results, levels), *checks.warnings(results, levels), "", sep="\n")


def show_comparison(compared: pa.Table, out: Path) -> None:
    from haplopower.papers.overview import PAGE

    counts = compared.group_by(["paper", "table"], use_threads=False).aggregate([([], "count_all"), ("differs", "sum")])
    show_arrow("Printed values beside ours", counts.rename_columns(["paper", "table", "values", "differing"]))
    for paper in compared["paper"].unique().to_pylist():
        print(f"Report: {out / paper / 'report.html'}")
    print(f"What agrees, what does not, and why: {out / PAGE}")
