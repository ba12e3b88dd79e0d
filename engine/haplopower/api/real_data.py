"""Applying a method to a genotype file."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from haplopower.analysis.request import Request
from haplopower.api.arguments import SILENT, FilePath
from haplopower.methods.plugin_method import Function
from haplopower.reporting.analysis.folder import analyze_into
from haplopower.reporting.analysis.tidy import results_table
from haplopower.reporting.notebook import shown_in_notebooks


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
    fits = analyze_into(Request(file, method, trait, **keys), None if out is None else Path(out), SILENT).fits
    return results_table(fits).replace_schema_metadata({"fits": json.dumps(fits)})
