"""What the papers' modules share: our figures beside printed ones, and the page that shows them."""

import csv
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name

import pyarrow as pa

from haplopower.files.ownership import Output
from haplopower.files.tables import write_csv
from haplopower.numerics.special import Z_95
from haplopower.pages.page import Section, TextTable, write_page
from haplopower.reporting.results import Results
from haplopower.study.derived import report_files
from haplopower.study.file import BUNDLED
from haplopower.study.rows import Row


@dataclass(frozen=True)
class Paper:
    """What reproduces a paper, and all that it writes, so that a folder can be checked before any work."""

    function: str  # from a Runner and a folder for figures to a Reproduction
    studies: tuple[str, ...]
    figures: tuple[str, ...]

    def output(self, folder: Path) -> Output:
        summaries = [f"summaries/{study}.csv" for study in self.studies]
        return Output(folder, ["comparison.csv", *summaries, *report_files(self.figures)])


PAPERS = {
    "btn": Paper(
        "haplopower.papers.btn:reproduce",
        ("btn_table2", "btn_table3", "btn_table4", "btn_figures", "btn_selection"),
        ("figure1", "figure2", "figure3", "selection"),
    ),
    "haba": Paper(
        "haplopower.papers.haba:reproduce",
        ("haba_tables1to3", "haba_table4", "haba_figures"),
        ("figure1", "figure2", "recovery"),
    ),
    "latent": Paper(
        "haplopower.papers.latent:reproduce",
        ("latent_table1", "latent_table2", "latent_table3", "latent_table4", "latent_table5"),
        ("figure5",),
    ),
}
Runner = Callable[[str], Results]


@dataclass(frozen=True)
class Compared:
    """One printed value beside ours."""

    table: str
    row: str
    column: str
    printed: float
    ours: float | None
    mcse: float | None  # of ours
    tolerance: float | None  # the difference that Monte Carlo error on both sides, and rounding, explain
    differs: bool


@dataclass(frozen=True)
class Reproduction:
    title: str
    sections: list[Section]
    compared: list[Compared]


def printed_values(paper: str) -> list[dict[str, str]]:
    with (BUNDLED / "published" / f"{paper}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def compare(place: tuple[str, str, str], printed: str, ours: Row | None, their_replicates: int) -> Compared:
    """The paper's error is taken to be ours, scaled to its replicates; for a rate, that of the two rates pooled."""
    value = float(printed)
    if ours is None or ours.value is None or ours.mcse is None:
        return Compared(*place, value, None, None, None, True)
    error = ours.mcse * math.sqrt(1 + ours.replicates / their_replicates)
    if ours.measure in ("power", "type1_error", "coverage", "recovery"):
        pooled = (ours.value * ours.used + value * their_replicates) / (ours.used + their_replicates)
        error = math.sqrt(pooled * (1 - pooled) * (1 / ours.used + 1 / their_replicates))
    tolerance = Z_95 * error + 0.5 * 10.0 ** -len(printed.partition(".")[2])
    return Compared(*place, value, ours.value, ours.mcse, tolerance, abs(ours.value - value) > tolerance)


def side_by_side(title: str, compared: Iterable[Compared]) -> TextTable:
    cells = {(cell.row, cell.column): cell for cell in compared}
    columns = list(dict.fromkeys(column for _, column in cells))

    def text(cell: Compared | None) -> str:
        if cell is None:
            return ""
        ours = "none" if cell.ours is None else f"{cell.ours:z.3f}"
        return f"{ours} [{cell.printed:g}]{' *' if cell.differs else ''}"

    rows = [[row, *(text(cells.get((row, c))) for c in columns)] for row in dict.fromkeys(row for row, _ in cells)]
    note = (
        f"Ours [printed]. * marks {sum(cell.differs for cell in cells.values())} of {len(cells)} cells: they differ by "
        "more than 1.96 Monte Carlo standard errors of both sides, plus rounding. Chance alone marks up to 1 in 20."
    )
    return TextTable(title, ["", *columns], rows, [note])


def reproduce_paper(paper: str, run: Runner, folder: Path) -> pa.Table:
    """Write a paper's figures, report.html and comparison.csv, and return the comparison."""
    reproduction: Reproduction = resolve_name(PAPERS[paper].function)(run, folder / "figures")
    table = pa.Table.from_pylist([{"paper": paper} | asdict(cell) for cell in reproduction.compared])
    write_csv(folder / "comparison.csv", table)
    write_page(folder / "report.html", reproduction.title, reproduction.sections)
    return table
