"""The folder of `solve`: reading its answer, and keeping that whole when another takes its place."""

import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

from pydantic_core import from_json

from haplopower.errors import InputError
from haplopower.files.looks import looks_like_ours
from haplopower.files.ownership import LEDGER, Output
from haplopower.files.tables import link_or_copy
from haplopower.study.changes import causes
from haplopower.study.derived import copy_files, report_files
from haplopower.study.record import FORMAT_VERSION
from haplopower.study.solve import MARK, STEPS
from haplopower.study.solved import Solved
from haplopower.study.solved_format1 import read_format1
from haplopower.study.store import Notice
from haplopower.study.superseded import SUPERSEDED, UNFINISHED

SOLVED, TABLE = "solution.json", "solution.csv"
REPORT = report_files(("solution", "answers"))


class DamagedSolution(InputError):
    pass


def _parse(path: Path) -> Solved:
    try:
        keys = from_json(path.read_bytes())
        if keys["format_version"] <= FORMAT_VERSION:
            solved = Solved.model_validate(keys)
            for question in solved.questions:
                solved.outputs(question)  # it refers to the record by position
            return solved
    except (ValueError, LookupError, TypeError):
        raise DamagedSolution(f"{path} is damaged, or not haplopower's. Give its solve command again.") from None
    raise InputError(f"{path.parent} has format version {keys['format_version']}; upgrade haplopower to open it.")


def _is_ours(path: Path) -> bool:
    if path.name != SOLVED:
        return looks_like_ours(path)
    try:
        return bool(_parse(path))
    except DamagedSolution:
        return False


def solution_files(folder: Path, names: Sequence[str] = (SOLVED, TABLE, *REPORT)) -> Output:
    return Output(folder, names, _is_ours)


def read_solved(folder: Path) -> Solved | None:
    """None if no more than solution.csv is to be had."""
    if (folder / SOLVED).is_file():
        return _parse(folder / SOLVED)
    if (folder / TABLE).is_file():
        return read_format1(folder / TABLE)
    raise DamagedSolution(
        f"{folder} holds no answer yet. Give its solve command again, which goes on where it stopped."
    )


def write_solved(solved: Solved, draft: Path) -> None:
    (draft / SOLVED).write_text(solved.model_dump_json(indent=1), encoding="utf-8")


def save_if_converted(solved: Solved, folder: Path) -> None:
    """An answer of format 1 can be read only while its steps and report are as they were."""
    if not (folder / SOLVED).exists():
        with solution_files(folder, [SOLVED]).replacing() as draft:
            write_solved(solved, draft)


def earlier_answer(folder: Path) -> Solved | None:
    """That of a folder which is about to be solved into. A damaged one is no obstacle."""
    try:
        earlier = read_solved(folder)
    except InputError as error:
        if (folder / SOLVED).is_file() and not isinstance(error, DamagedSolution):
            raise
        return None
    if earlier:
        save_if_converted(earlier, folder)
    return earlier


def _share(source: str, target: str) -> None:
    """Chunks are never written into, so a link will do for them."""
    if source.endswith(".parquet"):
        link_or_copy(Path(source).resolve(), Path(target))
    else:
        shutil.copyfile(source, target)


def _why(earlier: Solved | None, later: Solved) -> list[tuple[str, bool]]:
    """Each reason, and whether it comes of an upgrade."""
    if earlier is None:
        return []
    asked = {"key": "the key", "power": "the power", "test": "the test"}
    reasons = [
        (f"{words} was {getattr(earlier, name)}", False)
        for name, words in asked.items()
        if getattr(earlier, name) != getattr(later, name)
    ]
    if earlier.key == later.key and earlier.record.cells().keys() - later.record.cells().keys():
        reasons += causes(earlier.record, later.record)
    return reasons


def keep_answer(folder: Path, earlier: Solved | None, later: Solved) -> list[Notice]:
    """Copy the folder's answer, with its steps, into a solved folder of its own. It stays in place until replaced."""
    names = solution_files(folder).present()
    content = b"".join((folder / name).read_bytes() for name in names if name in (SOLVED, TABLE))
    place, building = folder / SUPERSEDED / f"{zlib.crc32(content):08x}", folder / SUPERSEDED / UNFINISHED
    if not content:
        return []
    if not place.exists():
        shutil.rmtree(building, ignore_errors=True)
        copy_files(folder, {name: name for name in (MARK, LEDGER, *names) if (folder / name).is_file()}, building)
        if (folder / STEPS).is_dir():
            left_out = shutil.ignore_patterns(SUPERSEDED, ".lock", ".lease", ".*.tmp")
            shutil.copytree(folder / STEPS, building / STEPS, ignore=left_out, copy_function=_share)
        building.rename(place)
    reasons = _why(earlier, later)
    why = f" ({'; '.join(text for text, _ in reasons)})" if reasons else ""
    text = f"The folder has another answer{why}. It is kept whole in {place}, which haplopower report opens."
    return [Notice(text, any(is_upgrade for _, is_upgrade in reasons))]
