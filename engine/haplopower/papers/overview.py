"""One page over all the papers: what agrees, what does not, and why."""

import csv
from collections.abc import Collection
from pathlib import Path
from statistics import NormalDist

from pydantic import TypeAdapter

from haplopower.files.looks import looks_like_ours
from haplopower.files.ownership import Output
from haplopower.numerics.special import Z_95
from haplopower.pages.page import ERROR_NOTE, Section, TextTable, counted, write_page
from haplopower.papers.comparison import PAPERS, Compared
from haplopower.papers.reasons import NOTES

PAGE, _TITLE = "index.html", "The papers beside haplopower"
_NEAR = "Near the bound. Among so many values, chance alone can mark some this far off."
_UNKNOWN = "Further off than chance explains. We know of no cause."
_NONE = "This run gave no figure to compare. More replicates may give one."
_RULE = (
    "A printed value agrees when ours is within 1.96 Monte Carlo standard errors of both sides, plus rounding. Chance "
    "alone marks up to 1 value in 20 as differing. The causes are our own reading of the papers."
)


def overview_output(out: Path) -> Output:
    return Output(out, [PAGE], lambda path: looks_like_ours(path) and f"<title>{_TITLE}".encode() in path.read_bytes())


def _read(path: Path) -> list[Compared]:
    """Nothing, if the file is missing, damaged or somebody else's."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            rows = [{name: text or None for name, text in row.items()} for row in csv.DictReader(file)]
        return TypeAdapter(list[Compared]).validate_python(rows)
    except (OSError, ValueError, csv.Error):
        return []


def causes(paper: str, cells: list[Compared]) -> dict[str, list[Compared]]:
    """The cells that differ, by why. Those without a known cause come last."""
    stretch = NormalDist().inv_cdf(1 - 0.025 / len(cells)) / Z_95  # Bonferroni's
    found: dict[str, list[Compared]] = {why: [] for why in (*NOTES[paper].causes, _NONE, _NEAR, _UNKNOWN)}
    for cell in (cell for cell in cells if cell.differs):
        if cell.ours is None or cell.tolerance is None:
            found[_NONE].append(cell)
        else:
            rest = _NEAR if abs(cell.ours - cell.printed) <= stretch * cell.tolerance else _UNKNOWN
            found[next((why for why, fits in NOTES[paper].causes.items() if fits(cell)), rest)].append(cell)
    return {why: own for why, own in found.items() if own}


def _counts(paper: str, cells: list[Compared]) -> list[str]:
    sizes = {why: len(own) for why, own in causes(paper, cells).items()}
    rest = [sizes.pop(why, 0) for why in (_NEAR, _UNKNOWN, _NONE)]
    counts = (len(cells), sum(not cell.differs for cell in cells), sum(sizes.values()), rest[0], rest[1] + rest[2])
    return [paper, *map(str, counts)]


def _section(paper: str, cells: list[Compared], earlier: bool) -> Section:
    by_table: dict[str, list[bool]] = {}
    for cell in cells:
        by_table.setdefault(cell.table, []).append(not cell.differs)
    agreement = "; ".join(f"{table}, {sum(own)} of {len(own)}" for table, own in by_table.items())
    found = causes(paper, cells)
    reasons = [f"{counted(len(own), 'value')}: {why}" for why, own in found.items()]
    rows = []
    for why, own in reversed(found.items()):
        for cell in own:
            ours = "" if cell.ours is None else f"{cell.ours:z.3f} ± {cell.mcse:.3f}"
            rows.append([cell.table, cell.row, cell.column, f"{cell.printed:g}", ours, why.partition(".")[0]])
    header = ["table", "row", "column", "printed", "ours", "why"]
    return Section(
        NOTES[paper].title,
        ["These are from an earlier run into this folder."] if earlier else [],
        tables=[TextTable("The values that differ", header, rows, [ERROR_NOTE], folded=True)],
        terms={
            "What agrees": [f"{agreement}."],
            "What does not, and why": reasons,
            "Bear in mind": NOTES[paper].caveats,
        },
        links={"Its tables and figures in full": f"{paper}/report.html"},
    )


def write_overview(out: Path, fresh: Collection[str], replicates: int | None) -> None:
    """Over every paper that `out` holds. `fresh` are those just run, with `replicates` in place of their own."""
    papers = {paper: cells for paper in PAPERS if (cells := _read(out / paper / "comparison.csv"))}
    everything = [cell for cells in papers.values() for cell in cells]
    lead = f"{sum(not cell.differs for cell in everything):,} of {len(everything):,} printed values agree with ours."
    absent = "has not been run into this folder, or its comparison.csv cannot be read"
    alerts = [f"{paper} {absent}." for paper in PAPERS if paper not in papers]
    if replicates is not None:
        alerts.append(
            f"This run had {replicates:,} replicates in place of the studies' own. With fewer, more values agree."
        )
    header = ["paper", "values", "agree", "differ, with a cause", "near the bound", "unexplained"]
    table = TextTable("By paper", header, [_counts(paper, cells) for paper, cells in papers.items()])
    sections = [_section(paper, cells, paper not in fresh) for paper, cells in papers.items()]
    with overview_output(out).replacing() as draft:
        write_page(draft / PAGE, _TITLE, [Section("Answer", [lead, _RULE], tables=[table], alerts=alerts), *sections])
