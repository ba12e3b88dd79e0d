"""The files of a results folder that are made from its replicates: its tables, and its report with the figures."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from haplopower.files.ownership import Output

OUT_OF_DATE = "out-of-date"
SPREAD = "power_spread.csv"
TABLES = ("summary.csv", "summary.parquet", "differences.csv", "estimate_differences.csv", "timings.csv", SPREAD)
_FIGURES = (
    "power",
    "power_map",
    "power_spread",
    "size_adjusted_power",
    "power_other_tests",
    "type1_error",
    "recovery",
    "rates",
    "bias",
    "coverage",
    "qq",
    "zipper",
)


def report_files(figures: Sequence[str]) -> tuple[str, ...]:
    return ("report.html", *(f"figures/{name}.{kind}" for name in figures for kind in ("png", "pdf")))


REPORT = report_files(_FIGURES)


def derived_files(folder: Path, names: Sequence[str] = TABLES + REPORT, out_of_date: bool = True) -> Output:
    """With `out_of_date`, their earlier versions count among them, and so go when they are replaced."""
    if out_of_date:
        names = [*names, *(f"{OUT_OF_DATE}/{name}" for name in names)]
    return Output(folder, names)


def copy_files(source: Path, places: dict[str, str], target: Path) -> None:
    """`places` has each file's name in `source`, by its name in `target`."""
    for new, old in places.items():
        (target / new).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / old, target / new)


def mark_out_of_date(folder: Path) -> None:
    """Move the tables and report to where nobody takes them for current, until a finished run replaces them.

    A file that is there already stays, since any later one is of an unfinished run.
    """
    output = derived_files(folder)
    present = output.present()
    earlier = {name: name for name in present if name.startswith(f"{OUT_OF_DATE}/")}
    current = {f"{OUT_OF_DATE}/{name}": name for name in present if name not in earlier}
    if current:
        with output.replacing() as draft:
            copy_files(folder, current | earlier, draft)
