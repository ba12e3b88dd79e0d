"""Applying a method to a genotype file."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from haplopower.analysis.fitting import Fit
from haplopower.analysis.request import Request
from haplopower.api.arguments import SILENT, FilePath
from haplopower.errors import InputError
from haplopower.methods.plugin_method import Function
from haplopower.reporting.analysis.folder import analyze_into
from haplopower.reporting.analysis.tidy import results_table
from haplopower.reporting.notebook import shown_in_notebooks
from haplopower.study.listener import Listener
from haplopower.study.pilot import ANALYSIS, read_analysis


def _with_fits(fits: list[Fit]) -> pa.Table:
    return results_table(fits).replace_schema_metadata({"fits": json.dumps(fits)})


@shown_in_notebooks
def analyze(
    file: FilePath, method: str | Function, trait: str | None = None, *, out: FilePath | None = None, **keys: Any
) -> pa.Table:
    """Apply a method to a genotype file. Return a row for each region and each of its tests and estimates.

    `keys` are the fields of `Request`, such as `regions={"gene": ["rs1", "rs2"]}`, `covariates` and `options`. The
    table's metadata has the whole `fits`, as JSON. `method` may also be a function of your own.
    """
    if not isinstance(method, str):
        name = getattr(method, "__name__", "function")
        method, keys = name, keys | {"plugins": {name: method}}
    analysis = analyze_into(Request(file, method, trait, **keys), None if out is None else Path(out), SILENT)
    return _with_fits(analysis.fits)


def report_analysis(folder: Path, listener: Listener) -> pa.Table:
    """Its figures need the genotypes, which the folder does not hold, so nothing is drawn again."""
    try:
        table = _with_fits(read_analysis(folder)["fits"])
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, pa.ArrowException):
        raise InputError(f"{folder / ANALYSIS} is damaged. Run analyze again, into another folder.") from None
    listener.say(f"{folder} holds an analysis of real data, and no replicates. Only analyze can draw its report again.")
    for label, name in (("Results", "results.csv"), ("Report", "report.html")):
        if (folder / name).exists():
            listener.say(f"{label}: {folder / name}")
    return table
