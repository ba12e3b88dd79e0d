"""Telling our pages, figures and tables by their content, in a folder whose ledger does not list them."""

import base64
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_GENERATOR = b'<meta name="generator" content="haplopower">'
# The first columns of a summary, differences, timings, a spread or a solution, and of a paper's comparison.
_HEADER = re.compile(
    r"scenario,(.+,)?method,(target,alpha,measure|versus|replicates,simulate_microseconds|value,lower,upper,key),"
    r"|scenario,(.+,)?test,alpha,by,variant,"
    r"|paper,table,row,column,printed,ours,"
)


def _is_page(path: Path) -> bool:
    content = path.read_bytes()
    return _GENERATOR in content and content.endswith(b"</html>")


def _is_pdf(path: Path) -> bool:
    """Matplotlib dates a figure unless it is told not to, as ours tell it."""
    content = path.read_bytes()
    return b"/Creator (Matplotlib" in content and b"/CreationDate" not in content


def _is_png(path: Path) -> bool:
    """The report holds each of its figures. Without the report, the PDF of the same name is the witness."""
    content, report, pdf = path.read_bytes(), path.parent.parent / "report.html", path.with_suffix(".pdf")
    if report.is_file() and _is_page(report):
        return b"base64," + base64.b64encode(content) + b" " in report.read_bytes()
    return b"Matplotlib" in content and pdf.is_file() and _is_pdf(pdf)


def _is_csv(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return bool(_HEADER.match(file.readline()))


def _is_parquet(path: Path) -> bool:
    try:
        return bool(_HEADER.match(",".join(pq.read_schema(path).names)))
    except pa.ArrowInvalid:
        return False


_BY_ENDING = {".html": _is_page, ".pdf": _is_pdf, ".png": _is_png, ".csv": _is_csv, ".parquet": _is_parquet}


def looks_like_ours(path: Path) -> bool:
    return path.suffix in _BY_ENDING and _BY_ENDING[path.suffix](path)
