"""A run of replicates of one method on one design, as a Parquet file.

Every file has the same columns, so that the folder reads as one data set whatever the methods. The rows come in
blocks: all replicates of one target (or one score), then those of the next.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from haplopower.genetics.outcomes import Fits
from haplopower.numerics.arrays import Floats

Block = tuple[str, str | None]  # a target, and for a score its measure
_NUMBERS = ("statistic", "p", "estimate", "se", "lower", "upper", "value")
_SUMMARISED = ("p", "estimate", "lower", "upper", "value")


@dataclass(frozen=True)
class Chunk:
    scenario_key: str
    method_key: str
    first: int
    stop: int

    @property
    def file_name(self) -> str:
        return f"{self.scenario_key}-{self.method_key}-{self.first:010}-{self.stop:010}.parquet"


@dataclass(frozen=True)
class Header:
    """What a chunk says of itself, in the file's metadata."""

    blocks: dict[Block, list[str]]  # in order, with the fields that each has
    simulate_seconds: float  # CPU time
    fit_seconds: float


def _labels(names: Sequence[str | None], indices: NDArray[Any]) -> pa.Array:
    absent = np.array([name is None for name in names])
    labels = pa.array([name or "" for name in names], pa.string())
    mask = absent[indices] if absent.any() else None
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32(), mask=mask), labels, safe=False)


def _blocks(fits: Fits) -> dict[Block, dict[str, NDArray[Any]]]:
    blocks: dict[Block, dict[str, NDArray[Any]]] = {(target, None): fields for target, fields in fits.targets.items()}
    return blocks | {block: {"value": values} for block, values in fits.scores.items()}


def encode(chunk: Chunk, method: str, statuses: Sequence[str], parts: list[Fits], seconds: Sequence[float]) -> bytes:
    """`parts` are the fits of the chunk's batches in order; `seconds` are those spent simulating and fitting."""
    by_part = [_blocks(part) for part in parts]
    blocks, count = by_part[0], chunk.stop - chunk.first
    which = np.repeat(np.arange(len(blocks), dtype=np.int32), count)
    same = np.zeros(len(which), np.int32)

    def column(field: str, kind: pa.DataType) -> pa.ChunkedArray:
        pieces = []
        for block, fields in blocks.items():
            if field in fields:
                values = np.concatenate([part[block][field] for part in by_part])
                pieces.append(pa.array(values, kind, mask=values == "" if field == "choice" else np.isnan(values)))
            else:
                pieces.append(pa.nulls(count, kind))
        return pa.chunked_array(pieces, kind)

    text = {
        "scenario_key": _labels([chunk.scenario_key], same),
        "method_key": _labels([chunk.method_key], same),
        "method_name": _labels([method], same),
        "status": _labels(statuses, np.tile(np.concatenate([part.status for part in parts]), len(blocks))),
        "target": _labels([target for target, _ in blocks], which),
        "measure": _labels([measure for _, measure in blocks], which),
        "choice": column("choice", pa.string()),
    }
    numbers = {field: column(field, pa.float64()) for field in _NUMBERS}
    header = {"blocks": [[*block, list(fields)] for block, fields in blocks.items()], "seconds": seconds}
    replicate = np.tile(np.arange(chunk.first, chunk.stop), len(blocks))
    table = pa.table({"replicate": replicate} | text | numbers, metadata={"haplopower": json.dumps(header)})
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        use_dictionary=list(text),
        column_encoding={"replicate": "DELTA_BINARY_PACKED"},
        compression="none",  # estimates do not compress
        write_statistics=False,
        write_page_checksum=True,
        row_group_size=len(table),
    )
    return sink.getvalue().to_pybytes()


def read_header(path: Path) -> Header:
    header = json.loads(pq.read_metadata(path).metadata[b"haplopower"])
    return Header({(target, measure): fields for target, measure, fields in header["blocks"]}, *header["seconds"])


def _read(path: Path, columns: list[str]) -> pa.Table:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read(columns, use_threads=False)


def read_statuses(path: Path, count: int) -> dict[str, int]:
    """How many of the chunk's first `count` replicates have each status."""
    status = _read(path, ["status"])["status"].slice(0, count).combine_chunks()
    counts = np.bincount(status.indices.to_numpy(), minlength=len(status.dictionary))
    return dict(zip(status.dictionary.to_pylist(), counts.tolist(), strict=True))


def summarised_fields(header: Header, block: Block) -> list[str]:
    return [field for field in header.blocks[block] if field in _SUMMARISED]


def read_into(path: Path, header: Header, wanted: dict[Block, dict[str, Floats]]) -> None:
    """Fill the arrays in `wanted` from the chunk's first replicates, with NaN for no result."""
    table = _read(path, sorted({field for fields in wanted.values() for field in fields}))
    rows = len(table) // len(header.blocks)
    for position, block in enumerate(header.blocks):
        for field, values in wanted.get(block, {}).items():
            values[:] = table[field].slice(position * rows, len(values)).to_numpy()
