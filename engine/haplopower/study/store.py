"""A results folder: its record, and its chunks of replicates by content key."""

import copy
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from haplopower.errors import InputError, listing
from haplopower.files.ownership import Ledger
from haplopower.files.tables import write_atomically
from haplopower.study import superseded
from haplopower.study.changes import causes, what_is_lost
from haplopower.study.chunk_files import REPLICATES, chunks_in, file_name, is_whole
from haplopower.study.chunks import Chunk
from haplopower.study.derived import derived_files, mark_out_of_date
from haplopower.study.lock import forbids_writing, locked
from haplopower.study.record import RECORD, DamagedRecord, Record, damaged, read_record


class Notice(NamedTuple):
    """Something that happened to a folder, which its user should hear of."""

    text: str
    is_unexpected: bool = False  # it does not follow from what they asked for


class Store:
    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record
        self.writable = True
        self.notices: list[Notice] = []
        self.damaged: list[Path] = []
        self._spare: list[tuple[Chunk, Path]] = []  # whole, but overlapping another, as when folders were merged
        self._files: dict[tuple[str, str], dict[Chunk, Path]] = defaultdict(dict)
        reached: dict[tuple[str, str], int] = defaultdict(int)
        for chunk, path in chunks_in(folder / REPLICATES):
            keys = (chunk.scenario_key, chunk.method_key)
            if not is_whole(chunk, path):
                self.damaged.append(path)
            elif chunk.first < reached[keys]:
                self._spare.append((chunk, path))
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

    def count_missing(self) -> int:
        return sum(len(gap) for cell in self.record.cells() for gap in self.missing(*cell))

    def add(self, chunk: Chunk, content: bytes) -> None:
        path = self.folder / REPLICATES / file_name(chunk, content)
        write_atomically(path, content)
        self._files[chunk.scenario_key, chunk.method_key][chunk] = path

    def unused(self) -> list[tuple[Chunk, Path]]:
        """The whole chunks that are of another study, or spare."""
        cells = self.record.cells()
        return [*self._spare, *(item for keys, own in self._files.items() if keys not in cells for item in own.items())]

    def writing_to(self, folder: Path) -> Self:
        """The same replicates, for a report that is drafted elsewhere."""
        other = copy.copy(self)
        other.folder = folder
        return other

    def save_record(self) -> None:
        write_atomically(self.folder / RECORD, self.record.model_dump_json(indent=1).encode())
        Ledger(self.folder).add({RECORD: self.folder / RECORD})


def require_own_or_empty(folder: Path, own: bool) -> None:
    if not own and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds files that this command did not write. Use a new or empty folder.")


@contextmanager
def _blaming_an_altered_record(folder: Path) -> Iterator[None]:
    """A record's study keys and implications may be of any type, so reading it cannot find every fault."""
    try:
        yield
    except (InputError, OSError, MemoryError, Warning):
        raise
    except Exception as error:
        if Ledger(folder).vouches_for(RECORD):
            raise
        fault = f"its parts do not fit together ({type(error).__name__}: {str(error)[:100]})"
        raise damaged(folder / RECORD, fault) from error


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """A folder as its last run left it. One that cannot be written is read without a lock."""
    read_record(folder)
    with ExitStack() as stack:
        writable = os.access(folder, os.W_OK)
        try:
            stack.enter_context(locked(folder))
        except OSError as error:
            if not forbids_writing(error):
                raise
            writable = False
        store = Store(folder, read_record(folder))
        store.writable = writable
        with _blaming_an_altered_record(folder):
            yield store


def _earlier_record(folder: Path) -> Record | None:
    try:
        return read_record(folder)
    except DamagedRecord:
        require_own_or_empty(folder, own=any(chunks_in(folder / REPLICATES)) or Ledger(folder).lists(RECORD))
        return None


def require_preparable(folder: Path) -> None:
    """Refuse a folder in which a run would replace or move anything of the user's."""
    _earlier_record(folder)
    derived_files(folder).require_replaceable()
    for path in (folder / REPLICATES, folder / superseded.SUPERSEDED):
        if os.path.lexists(path) and not path.is_dir():
            raise InputError(f"{path} is not a folder, and haplopower did not write it. Move or delete it.")


def gather_superseded(folder: Path) -> list[Notice]:
    """Bring what version 0.1 set aside into today's form."""
    if places := superseded.gather_loose_studies(folder):
        return [Notice(f"Each study that was set aside earlier is now a results folder: {listing(map(str, places))}.")]
    return []


def _make_way(store: Store, earlier: Record | None, record: Record) -> list[Notice]:
    """Put away the tables and report that `record` outdates. `store` is that of the earlier study, if there is one."""
    folder = store.folder
    if earlier is None:
        mark_out_of_date(folder)
        if kept := superseded.keep_damaged_record(folder):
            return [Notice(f"{folder / RECORD} was damaged, and is written again. The old one is {kept}.")]
        return []
    if earlier.cells().keys() <= record.cells().keys():
        if not (earlier.is_same_study(record) and store.complete):
            mark_out_of_date(folder)
        return []
    if not any(chunks_in(folder / REPLICATES)) and not derived_files(folder).present():
        return []
    why, place = causes(earlier, record), superseded.set_aside(folder)
    text = (
        f"{what_is_lost(earlier, record)} no longer apply: {'; '.join(cause.text for cause in why)}. "
        f"The earlier results are set aside whole in {place}, which haplopower report opens."
    )
    return [Notice(text, any(cause.is_upgrade for cause in why))]


@contextmanager
def prepare_store(folder: Path, record: Record) -> Iterator[Store]:
    """Make `folder` that of the study in `record`. The store's `notices` say what that took.

    No whole chunk is ever deleted. The record changes after the earlier study is safe, and before its chunks leave.
    """
    require_preparable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        earlier = _earlier_record(folder)
        store = Store(folder, earlier or record)
        notices = [*gather_superseded(folder), *_make_way(store, earlier, record)]
        store.record = record
        store.save_record()
        (folder / REPLICATES).mkdir(exist_ok=True)
        for path in [*store.damaged, *(folder / REPLICATES).glob(".*.parquet.*.tmp")]:
            path.unlink()
        if store.damaged:
            notices.append(Notice(f"{len(store.damaged)} stored chunk(s) were damaged, and are run again."))
        if superseded.bring_back(folder, record):
            before, store = store.count_missing(), Store(folder, record)
            if found := before - store.count_missing():
                notices.append(Notice(f"Reusing {found:,} fit(s) that were set aside earlier."))
        if loose := superseded.put_away(folder, store.unused()):
            notices.append(Notice(f"{loose} chunk(s) that the study does not use are now in its folder's superseded/."))
        store.notices = notices
        yield store
