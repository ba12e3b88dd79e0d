"""A run of replicates of one method on one design, as a Parquet file.

Every file has the same columns, so that the folder reads as one data set whatever the methods. The rows come in
blocks: all replicates of one target (or one score), then those of the next.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from haplopower.genetics.outcomes import Fits
from haplopower.numerics.arrays import Flags, Floats

Block = tuple[str, str | None]  # a target, and for a score its measure
_NUMBERS = ("statistic", "p", "estimate", "se", "lower", "upper", "lead", "value")
SUMMARISED = ("p", "estimate", "se", "lower", "upper", "lead", "value")
_OWN_ROW_GROUP = 4096  # replicates from which it pays to let each block be read by itself


@dataclass(frozen=True)
class Chunk:
    scenario_key: str
    method_key: str
    first: int
    stop: int


def _masked(values: NDArray[Any], kind: pa.DataType, absent: Flags) -> pa.Array:
    """Without a mask, Arrow neither copies numbers nor looks at each."""
    return pa.array(values, kind, mask=absent if absent.any() else None)


def _labels(names: Sequence[str | None], indices: NDArray[np.int32]) -> pa.Array:
    """`indices` are positions in `names`, or -1 for no label."""
    labels = pa.array([name or "" for name in names], pa.string())
    present = pa.py_buffer(np.packbits(indices >= 0, bitorder="little")) if None in names else None
    positions = pa.Array.from_buffers(pa.int32(), len(indices), [present, pa.py_buffer(indices)])
    return pa.DictionaryArray.from_arrays(positions, labels, safe=False)


def _blocks(fits: Fits) -> dict[Block, dict[str, NDArray[Any]]]:
    blocks: dict[Block, dict[str, NDArray[Any]]] = {(target, None): fields for target, fields in fits.targets.items()}
    return blocks | {block: {"value": values} for block, values in fits.scores.items()}


def encode(chunk: Chunk, method: str, statuses: Sequence[str], parts: list[Fits], seconds: Sequence[float]) -> bytes:
    """`parts` are the fits of the chunk's batches in order; `seconds` are those spent simulating and fitting."""
    by_part, count = [_blocks(part) for part in parts], chunk.stop - chunk.first
    blocks: dict[Block, dict[str, None]] = {}  # with their fields; not every batch need have every one
    for part in by_part:
        for block, own in part.items():
            blocks.setdefault(block, {}).update(dict.fromkeys(own))
    which = np.repeat(np.arange(len(blocks), dtype=np.int32), count)
    same = np.zeros(len(which), np.int32)
    scored = [-1 if measure is None else k for k, (_, measure) in enumerate(blocks)]

    def column(field: str, kind: pa.DataType) -> pa.ChunkedArray:
        pieces = []
        for block, fields in blocks.items():
            if field in fields:
                blank = "" if field == "choice" else np.nan
                values = np.concatenate(
                    [
                        own[block][field] if field in own.get(block, ()) else np.full(len(part.status), blank)
                        for own, part in zip(by_part, parts, strict=True)
                    ]
                )
                pieces.append(_masked(values, kind, values == "" if field == "choice" else np.isnan(values)))
            else:
                pieces.append(pa.nulls(count, kind))
        return pa.chunked_array(pieces, kind)

    text = {
        "scenario_key": _labels([chunk.scenario_key], same),
        "method_key": _labels([chunk.method_key], same),
        "method_name": _labels([method], same),
        "status": _labels(
            statuses, np.tile(np.concatenate([part.status for part in parts], dtype=np.int32), len(blocks))
        ),
        "target": _labels([target for target, _ in blocks], which),
        "measure": _labels([measure for _, measure in blocks], np.repeat(np.array(scored, np.int32), count)),
        "choice": column("choice", pa.string()),
    }
    numbers = {field: column(field, pa.float64()) for field in _NUMBERS}
    header = {"blocks": [[*block, list(fields)] for block, fields in blocks.items()], "seconds": seconds}
    replicate = np.tile(np.arange(chunk.first, chunk.stop), len(blocks))
    table = pa.table({"replicate": replicate} | text | numbers)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        use_dictionary=list(text),
        column_encoding={"replicate": "DELTA_BINARY_PACKED"},
        compression="none",  # estimates do not compress
        write_statistics=False,
        write_batch_size=65536,
        store_schema=False,  # so that labels read back as plain text
    ) as writer:
        writer.write_table(table, row_group_size=count if count >= _OWN_ROW_GROUP else len(table))
        writer.add_key_value_metadata({"haplopower": json.dumps(header)})
    return sink.getvalue().to_pybytes()


class ChunkReader:
    """The first `count` replicates of a stored chunk."""

    def __init__(self, path: Path, count: int) -> None:
        self.path, self.count = path, count
        self._metadata = pq.read_metadata(path)
        header = json.loads(self._metadata.metadata[b"haplopower"])
        self.blocks: dict[Block, list[str]] = {(target, measure): own for target, measure, own in header["blocks"]}
        self.simulate_seconds, self.fit_seconds = header["seconds"]  # CPU time
        self._positions = {block: k for k, block in enumerate(self.blocks)}

    def _read(self, wanted: dict[Block, list[str]]) -> Iterator[tuple[Block, pa.Table]]:
        """Each block's rows, with at least the columns wanted of it."""
        if not wanted:
            return
        with pq.ParquetFile(self.path, metadata=self._metadata, read_dictionary=["status"], pre_buffer=False) as file:
            if self._metadata.num_row_groups == len(self.blocks):
                for block, columns in wanted.items():
                    yield block, file.read_row_group(self._positions[block], columns, use_threads=False)[: self.count]
            else:
                table = file.read(sorted({name for columns in wanted.values() for name in columns}), use_threads=False)
                for block in wanted:
                    yield block, table.slice(self._positions[block] * len(table) // len(self.blocks), self.count)

    def tally(self, column: str, block: Block) -> Counter[str]:
        """How often each text occurs in a block."""
        ((_, rows),) = self._read({block: [column]})
        counts = rows[column].value_counts()
        return Counter({row["values"]: row["counts"] for row in counts.to_pylist() if row["values"] is not None})

    def choices(self, block: Block) -> list[str]:
        ((_, rows),) = self._read({block: ["choice"]})
        return list(rows["choice"].to_pylist())

    def read_into(self, wanted: dict[Block, dict[str, Floats]], offset: int) -> None:
        """Fill the arrays in `wanted` from `offset` on, with NaN for no result."""
        present = {block: [f for f in own if f in self.blocks.get(block, ())] for block, own in wanted.items()}
        for block, rows in self._read({block: fields for block, fields in present.items() if fields}):
            for field in present[block]:
                wanted[block][field][offset : offset + self.count] = rows[field].to_numpy()
