"""Applying a method to a genotype file."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from haplopower.analysis.request import Request
from haplopower.analysis.run import Analysis, run_analysis
from haplopower.analysis.supplement import supplement_of
from haplopower.api.arguments import SILENT, FilePath
from haplopower.errors import InputError
from haplopower.methods.plugin_method import Function
from haplopower.methods.results import as_json, fit_from_json
from haplopower.reporting.analysis.folder import require_replaceable, write_analysis
from haplopower.reporting.analysis.tidy import results_table
from haplopower.reporting.notebook import shown_in_notebooks
from haplopower.study.listener import Listener
from haplopower.study.pilot import ANALYSIS, read_analysis


def analyze_into(request: Request, folder: Path | None, listener: Listener) -> Analysis:
    """Run the analysis and, given a folder, write it there."""
    if folder is not None:
        require_replaceable(folder)
    analysis = run_analysis(request, listener)
    if folder is not None:
        write_analysis(analysis, supplement_of(analysis), folder)
    return analysis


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
    return results_table(analysis.fits).replace_schema_metadata({"fits": json.dumps(as_json(analysis.fits))})


def report_analysis(folder: Path, listener: Listener) -> pa.Table:
    """Its figures need the genotypes, which the folder does not hold, so nothing is drawn again."""
    rows = read_analysis(folder)["fits"]
    try:
        table = results_table([fit_from_json(row) for row in rows]).replace_schema_metadata({"fits": json.dumps(rows)})
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError, pa.ArrowException):
        raise InputError(f"{folder / ANALYSIS} is damaged. Run analyze again, into another folder.") from None
    listener.say(f"{folder} holds an analysis of real data, and no replicates. Only analyze can draw its report again.")
    for label, name in (("Results", "results.csv"), ("Report", "report.html")):
        if (folder / name).exists():
            listener.say(f"{label}: {folder / name}")
    return table
