"""How chunks are named on disk. A name says what the file holds, and whether it is whole."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from haplopower.study.chunks import Chunk

REPLICATES = "replicates"
CONFIRMATION = "confirmation"  # the folder, within a run's, of the tilted and the fresh nulls that check its levels
_NAME = re.compile(r"([0-9a-f]{16})-([0-9a-f]{16})-(\d+)-(\d+)-([0-9a-f]{8})\.parquet")


def chunks_in(folder: Path) -> Iterator[tuple[Chunk, Path]]:
    for path in sorted(folder.glob("*.parquet")):
        if (match := _NAME.fullmatch(path.name)) and path.is_file():
            yield Chunk(match[1], match[2], int(match[3]), int(match[4])), path


def file_name(chunk: Chunk, content: bytes) -> str:
    """It ends in a checksum of the rest of the name and of the content."""
    stem = f"{chunk.scenario_key}-{chunk.method_key}-{chunk.first:010}-{chunk.stop:010}"
    return f"{stem}-{zlib.crc32(content, zlib.crc32(stem.encode())):08x}.parquet"


def is_whole(chunk: Chunk, path: Path) -> bool:
    return path.name == file_name(chunk, path.read_bytes())
