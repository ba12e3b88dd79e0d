"""Writing files whole or not at all, and tables as CSV."""

import csv
import io
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part. The leading dot hides a leftover from Parquet readers."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def link_or_copy(source: Path, target: Path) -> None:
    """A hard link takes no room, and serves as a copy since we never write into a file. Not every disk has them."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        write_atomically(target, source.read_bytes())


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv(path: Path, table: "pa.Table") -> None:
    import pyarrow as pa  # a process that only draws has no use for it

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, table.column_names))
    columns = [
        map(_inert, column.to_pylist()) if pa.types.is_string(column.type) else column.to_pylist()
        for column in table.columns
    ]
    writer.writerows(zip(*columns, strict=True))
    write_atomically(path, text.getvalue().encode())
