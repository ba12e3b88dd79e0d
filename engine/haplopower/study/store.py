"""A results folder: its record, and its chunks of replicates by content key."""

import json
import re
import zlib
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
_DERIVED = (
    "summary.csv",
    "summary.parquet",
    "differences.csv",
    "estimate_differences.csv",
    "timings.csv",
    "report.html",
)
_CHUNK_NAME = re.compile(r"([0-9a-f]{16})-([0-9a-f]{16})-(\d+)-(\d+)-([0-9a-f]{8})\.parquet")


def _chunks_in(folder: Path) -> Iterator[tuple[Chunk, Path]]:
    for path in sorted(folder.glob("*.parquet")):
        if match := _CHUNK_NAME.fullmatch(path.name):
            yield Chunk(match[1], match[2], int(match[3]), int(match[4])), path


def _file_name(chunk: Chunk, content: bytes) -> str:
    """It ends in a checksum of the rest of the name and of the content."""
    stem = f"{chunk.scenario_key}-{chunk.method_key}-{chunk.first:010}-{chunk.stop:010}"
    return f"{stem}-{zlib.crc32(content, zlib.crc32(stem.encode())):08x}.parquet"


class _Damaged(InputError):
    pass


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    if not path.is_file():
        raise _Damaged(f"{folder} is not a results folder: it has no {RECORD}. Give the folder that a run wrote.")
    try:
        keys = json.loads(path.read_bytes())
        if keys["format_version"] <= FORMAT_VERSION:
            return Record.model_validate(keys)
    except (ValueError, KeyError, TypeError):
        raise _Damaged(f"{path} is damaged, or not haplopower's. Run the study again into its folder.") from None
    raise InputError(f"{folder} has format version {keys['format_version']}; upgrade haplopower to open it.")


class Store:
    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record
        self.damaged: list[Path] = []
        self.spare: list[Path] = []  # whole, but overlapping another, as when two folders were copied together
        self._files: dict[tuple[str, str], dict[Chunk, Path]] = defaultdict(dict)
        reached: dict[tuple[str, str], int] = defaultdict(int)
        for chunk, path in _chunks_in(folder / REPLICATES):
            keys = (chunk.scenario_key, chunk.method_key)
            if path.name != _file_name(chunk, path.read_bytes()):
                self.damaged.append(path)
            elif chunk.first < reached[keys]:
                self.spare.append(path)
            else:
                self._files[keys][chunk], reached[keys] = path, chunk.stop

    def chunks(self, scenario_key: str, method_key: str) -> list[tuple[Chunk, Path]]:
        """Those that hold any of the study's replicates, in order. The last may hold more."""
        stored, count = self._files[scenario_key, method_key], self.record.count(scenario_key, method_key)
        return sorted((item for item in stored.items() if item[0].first < count), key=lambda item: item[0].first)

    def missing(self, scenario_key: str, method_key: str) -> list[range]:
        gaps, reached = [], 0
        for chunk, _ in self.chunks(scenario_key, method_key):
            gaps.append(range(reached, chunk.first))
            reached = chunk.stop
        return [gap for gap in [*gaps, range(reached, self.record.count(scenario_key, method_key))] if gap]

    @property
    def complete(self) -> bool:
        return not any(self.missing(*cell) for cell in self.record.cells())

    def add(self, chunk: Chunk, content: bytes) -> None:
        path = self.folder / REPLICATES / _file_name(chunk, content)
        write_atomically(path, content)
        self._files[chunk.scenario_key, chunk.method_key][chunk] = path

    def save_record(self) -> None:
        write_atomically(self.folder / RECORD, self.record.model_dump_json(indent=1).encode())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, however that happens."""
    try:
        held = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {folder}. Wait for it, or use another folder.") from None
    with held:
        yield


def require_own_or_empty(folder: Path, own: bool) -> None:
    if not own and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds files that this command did not write. Use a new or empty folder.")


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """A folder as its last run left it."""
    read_record(folder)
    with locked(folder):
        yield Store(folder, read_record(folder))


def _earlier_record(folder: Path) -> Record | None:
    try:
        return read_record(folder)
    except _Damaged:
        require_own_or_empty(folder, own=any(_chunks_in(folder / REPLICATES)))
        return None


def _set_aside(folder: Path, record: Record, earlier: Record | None) -> None:
    """Move what the study does not use to superseded/, and bring back what it does."""
    cells, aside = record.cells(), folder / SUPERSEDED
    if earlier is not None and earlier.cells().keys() - cells.keys():
        aside.mkdir(exist_ok=True)
        content = (folder / RECORD).read_bytes()
        write_atomically(aside / f"{zlib.crc32(content):08x}-{RECORD}", content)
        if (folder / "summary.csv").exists():
            (folder / "summary.csv").replace(aside / f"{zlib.crc32(content):08x}-summary.csv")
    for name in _DERIVED:
        (folder / name).unlink(missing_ok=True)
    for chunk, path in [*_chunks_in(folder / REPLICATES), *_chunks_in(aside)]:
        home = folder / REPLICATES if (chunk.scenario_key, chunk.method_key) in cells else aside
        if home != path.parent:
            home.mkdir(exist_ok=True)
            path.replace(home / path.name)


@contextmanager
def prepare_store(folder: Path, record: Record) -> Iterator[Store]:
    """Make `folder` that of the study in `record`. No whole chunk is ever deleted."""
    _earlier_record(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        _set_aside(folder, record, _earlier_record(folder))
        store = Store(folder, record)
        store.save_record()
        (folder / REPLICATES).mkdir(exist_ok=True)
        for path in [*store.damaged, *(folder / REPLICATES).glob(".*.parquet.*.tmp")]:
            path.unlink()
        for path in store.spare:
            (folder / SUPERSEDED).mkdir(exist_ok=True)
            path.replace(folder / SUPERSEDED / path.name)
        yield store
