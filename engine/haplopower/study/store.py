"""A results folder: its record, and its chunks of replicates by content key."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from haplopower.errors import InputError
from haplopower.files.tables import write_atomically
from haplopower.study.chunks import Chunk
from haplopower.study.record import FORMAT_VERSION, Record

RECORD, REPLICATES, SUPERSEDED, _LOCK = "study.json", "replicates", "superseded", ".lock"
_CHUNK_NAME = re.compile(r"([0-9a-f]{16})-([0-9a-f]{16})-(\d+)-(\d+)\.parquet")


def _chunks_in(folder: Path) -> list[Chunk]:
    matches = (_CHUNK_NAME.fullmatch(path.name) for path in sorted(folder.glob("*.parquet")))
    return [Chunk(match[1], match[2], int(match[3]), int(match[4])) for match in matches if match]


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    if not path.is_file():
        raise InputError(f"{folder} is not a results folder: it has no {RECORD}. Give the folder that a run wrote.")
    try:
        keys = json.loads(path.read_bytes())
        if keys["format_version"] <= FORMAT_VERSION:
            return Record.model_validate(keys)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or not haplopower's. Use another folder.") from None
    raise InputError(f"{folder} has format version {keys['format_version']}; upgrade haplopower to open it.")


class Store:
    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record
        self._chunks: dict[tuple[str, str], list[Chunk]] = defaultdict(list)
        for chunk in _chunks_in(folder / REPLICATES):
            self._chunks[chunk.scenario_key, chunk.method_key].append(chunk)

    def path(self, chunk: Chunk) -> Path:
        return self.folder / REPLICATES / chunk.file_name

    def chunks(self, scenario_key: str, method_key: str) -> list[Chunk]:
        """Those that hold any of the study's replicates, in order. The last may hold more."""
        stored = self._chunks[scenario_key, method_key]
        return sorted((chunk for chunk in stored if chunk.first < self.record.replicates), key=lambda c: c.first)

    def missing(self, scenario_key: str, method_key: str) -> list[range]:
        gaps, reached = [], 0
        for chunk in self.chunks(scenario_key, method_key):
            gaps.append(range(reached, chunk.first))
            reached = chunk.stop
        return [gap for gap in [*gaps, range(reached, self.record.replicates)] if gap]

    @property
    def complete(self) -> bool:
        return not any(self.missing(*cell) for cell in self.record.cells())

    def add(self, chunk: Chunk, content: bytes) -> None:
        write_atomically(self.path(chunk), content)
        self._chunks[chunk.scenario_key, chunk.method_key].append(chunk)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {folder}. Wait for it, or use another folder.") from None
    with held:
        yield


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """A folder as its last run left it."""
    read_record(folder)
    with _locked(folder):
        yield Store(folder, read_record(folder))


@contextmanager
def prepare_store(folder: Path, record: Record) -> Iterator[Store]:
    """Make `folder` that of the study in `record`.

    Chunks that the study does not use move to superseded/, and come back if a later study uses them.
    """
    if (folder / RECORD).exists():
        read_record(folder)
    elif folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder} holds files that no run wrote. Use a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        write_atomically(folder / RECORD, record.model_dump_json(indent=1).encode())
        for stale in ("summary.csv", "summary.parquet", "timings.csv", "report.html"):
            (folder / stale).unlink(missing_ok=True)
        (folder / REPLICATES).mkdir(exist_ok=True)
        cells = record.cells()
        for source in (REPLICATES, SUPERSEDED):
            for chunk in _chunks_in(folder / source):
                home = folder / (REPLICATES if (chunk.scenario_key, chunk.method_key) in cells else SUPERSEDED)
                if home.name != source:
                    home.mkdir(exist_ok=True)
                    (folder / source / chunk.file_name).replace(home / chunk.file_name)
        yield Store(folder, record)
