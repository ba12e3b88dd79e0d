"""What a results folder has set aside: each earlier study, as a whole results folder of its own.

Chunks are shared by hard links. A chunk leaves its place only once it is whole in another, so a kill loses nothing.
Chunks of no known study lie loose in superseded/ itself, where version 0.1 put them all.
"""

import os
import re
import shutil
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import count
from pathlib import Path

from haplopower.errors import InputError
from haplopower.files.tables import link_or_copy, write_atomically
from haplopower.study.chunk_files import CONFIRMATION, REPLICATES, chunks_in, is_whole
from haplopower.study.chunks import Chunk
from haplopower.study.derived import copy_files, derived_files
from haplopower.study.record import RECORD, Record, parse_record

SUPERSEDED = "superseded"
UNFINISHED = ".unfinished"  # a folder while it is built. All that it holds is still in its old place too
_LOOSE_RECORD = re.compile(r"([0-9a-f]{8})-study\.json")
Stored = tuple[Chunk, Path]


def _chunks_aside(folder: Path) -> Iterator[Stored]:
    for place in sorted((folder / SUPERSEDED).glob(f"[!.]*/{REPLICATES}")):
        yield from chunks_in(place)
    yield from chunks_in(folder / SUPERSEDED)


def _link_chunks(chunks: Iterable[Stored], cells: Container[tuple[str, ...]], folder: Path) -> int:
    """Give a folder the whole chunks of these cells that it lacks, and count them."""
    added = 0
    for chunk, path in chunks:
        target = folder / REPLICATES / path.name
        if (chunk.scenario_key, chunk.method_key) in cells and not os.path.lexists(target) and is_whole(chunk, path):
            link_or_copy(path.resolve(), target)
            added += 1
    return added


def _place_for(folder: Path, content: bytes) -> Path:
    """By the content of its record, so that going back and forth between two studies makes no more folders."""
    name = f"{zlib.crc32(content):08x}"
    for number in count():
        place = folder / SUPERSEDED / (f"{name}-{number}" if number else name)
        if not os.path.lexists(place) or ((place / RECORD).is_file() and (place / RECORD).read_bytes() == content):
            break
    return place


def _make_whole(folder: Path, content: bytes, chunks: Iterable[Stored], files: dict[str, str]) -> Path:
    """The folder for the record with this content. `files` has the present name of each of its tables and figures."""
    place = building = _place_for(folder, content)
    if not place.exists():
        building = folder / SUPERSEDED / UNFINISHED
        shutil.rmtree(building, ignore_errors=True)
        (building / REPLICATES).mkdir(parents=True)
        write_atomically(building / RECORD, content)
    if files:
        with derived_files(building, list(files), out_of_date=False).replacing() as draft:
            copy_files(folder, files, draft)
    record = parse_record(content, folder / RECORD)
    _link_chunks(chunks, record.cells(), building)
    counted = {tuple(name.split("-")) for name in record.counts}  # the checks of its flagged levels are among them
    _link_chunks(chunks_in(folder / CONFIRMATION / REPLICATES), counted, building / CONFIRMATION)
    if building != place:
        building.rename(place)
    return place


def set_aside(folder: Path) -> Path:
    """Give the study in `folder` a folder of its own. Its tables and report move there; its chunks are shared."""
    output = derived_files(folder)
    files = {name: name for name in output.present()}
    place = _make_whole(folder, (folder / RECORD).read_bytes(), chunks_in(folder / REPLICATES), files)
    output.clear()
    return place


def bring_back(folder: Path, record: Record) -> int:
    """Share the chunks that the study can use, and count them."""
    return _link_chunks(_chunks_aside(folder), record.cells(), folder)


def _remove_if_kept(folder: Path, chunks: list[Stored]) -> list[Stored]:
    """Delete those that are whole elsewhere in superseded/, and return the others."""
    if not chunks:
        return []
    by_name = defaultdict(list)
    for _, path in _chunks_aside(folder):
        by_name[path.name].append(path)
    others = []
    for chunk, path in chunks:
        copies = [copy for copy in by_name[path.name] if copy.resolve() != path.resolve()]
        if any(copy.samefile(path) or is_whole(chunk, copy) for copy in copies):
            path.unlink()
        else:
            others.append((chunk, path))
    return others


def put_away(folder: Path, chunks: list[Stored]) -> int:
    """Take whole chunks out of replicates/. Count those that no earlier study has, which are left loose."""
    loose = _remove_if_kept(folder, chunks)
    for _, path in loose:
        target = folder / SUPERSEDED / path.name
        target.unlink(missing_ok=True)  # a damaged one
        link_or_copy(path.resolve(), target)
        path.unlink()
    return len(loose)


def keep_damaged_record(folder: Path) -> Path | None:
    """It may be the only copy of its study's keys."""
    if not (folder / RECORD).is_file() or not (content := (folder / RECORD).read_bytes()):
        return None
    path = folder / SUPERSEDED / f"{zlib.crc32(content):08x}-damaged.json"
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, content)
    return path


def gather_loose_studies(folder: Path) -> list[Path]:
    """Make a folder of each study that version 0.1 set aside, as a record and a summary among the chunks of all."""
    places = []
    for path in sorted((folder / SUPERSEDED).glob(f"*-{RECORD}")):
        if not (match := _LOOSE_RECORD.fullmatch(path.name)) or not path.is_file():
            continue
        content, summary = path.read_bytes(), path.with_name(f"{match[1]}-summary.csv")
        try:
            parse_record(content, path)
        except InputError:
            continue
        files = {"summary.csv": f"{SUPERSEDED}/{summary.name}"} if summary.is_file() else {}
        places.append(_make_whole(folder, content, [*chunks_in(folder / REPLICATES), *_chunks_aside(folder)], files))
        _remove_if_kept(folder, list(chunks_in(folder / SUPERSEDED)))
        summary.unlink(missing_ok=True)
        path.unlink()
    return places
