"""One rule for every writer: replace or delete only what we can tell that we wrote.

A command names the files that it may write, asks before any work, and then writes them as drafts:

    output = Output(folder, ["solution.csv", "report.html", "figures/solution.p*"])
    output.require_replaceable()
    ...
    with output.replacing() as draft:
        write_csv(draft / "solution.csv", table)

The folder changes only once all the drafts are whole. Its hidden ledger has the checksum of each file that was put
there, so the files themselves stay plain. A file that has been edited since is the user's, and so is any link.
"""

import glob
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from haplopower.errors import InputError
from haplopower.files.looks import looks_like_ours
from haplopower.files.tables import link_or_copy, write_atomically

LEDGER, REPLACED = ".haplopower-files", ".haplopower-replaced"
_MOST_NAMED = 5  # files in a refusal


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Ledger:
    """A line for each name and checksum. Lines are only added, so commands that share a folder need no lock."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / LEDGER
        if self._path.is_symlink():
            raise InputError(f"{self._path} is a link, which haplopower did not make. Remove it.")
        self._text = self._path.read_text("ascii", "replace") if self._path.is_file() else ""

    def lists(self, name: str) -> bool:
        return f"\n{json.dumps(name)} " in self._text

    def vouches_for(self, name: str) -> bool:
        """Whether the file is as we wrote it."""
        return self.lists(name) and self._line(name, self._folder / name) in self._text

    def add(self, files: dict[str, Path]) -> None:
        """Enter each name with the content of its path."""
        lines = [self._line(name, path) for name, path in files.items()]
        if new := "".join(line for line in lines if line not in self._text):
            with self._path.open("a", encoding="ascii") as file:
                file.write(new)
            self._text += new

    @staticmethod
    def _line(name: str, path: Path) -> str:
        """It starts with the line break, so that a line that was cut short spoils no later one."""
        return f"\n{json.dumps(name)} {_checksum(path)}"


@dataclass(frozen=True)
class Output:
    """The files that a command may write into a folder.

    `recognises` judges a file that the ledger does not list, as in a folder of version 0.1. An edit to such a file may
    not show, so a copy of it is kept in REPLACED.
    """

    folder: Path
    names: Sequence[str]  # within the folder, as patterns for glob
    recognises: Callable[[Path], bool] = looks_like_ours

    def present(self) -> list[str]:
        """The names that exist, whoever wrote them, less the folders that other names lie in."""
        found = {name for pattern in self.names for name in glob.glob(pattern, root_dir=self.folder)}
        return sorted(found - {os.path.dirname(pattern) for pattern in self.names})

    def require_replaceable(self) -> None:
        for pattern in self.names:
            self._require_folders_above(pattern)
        self._require_own(self.present(), Ledger(self.folder))

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder to write into. Its files then take the place of all those present."""
        with TemporaryDirectory(prefix="haplopower-") as scratch:
            yield Path(scratch)
            paths = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
            self._put({path.relative_to(scratch).as_posix(): path for path in paths})

    def clear(self) -> None:
        """Delete all those present."""
        self._put({})

    def _require_folders_above(self, name: str) -> None:
        for parent in (self.folder / name).parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise InputError(f"{parent} is not a folder, and haplopower did not write it. Use another name.")

    def _require_own(self, names: Iterable[str], ledger: Ledger) -> None:
        faults = [f"{self.folder / name} {fault}." for name in names if (fault := self._fault(name, ledger))]
        if faults:
            them = "it" if len(faults) == 1 else "them"
            remedy = f"Nothing was replaced. Move or delete {them}, or write somewhere else."
            if len(faults) > _MOST_NAMED:
                faults[_MOST_NAMED:] = [f"There are {len(faults):,} such files in all."]
            raise InputError("\n".join([*faults, remedy]))

    def _fault(self, name: str, ledger: Ledger) -> str | None:
        path = self.folder / name
        if path.is_symlink():
            return "is a link, and haplopower did not write it"
        if path.is_file():
            if path.stat().st_size == 0 or ledger.vouches_for(name):
                return None
            if ledger.lists(name):
                return "has been changed since haplopower wrote it"
            if self.recognises(path):
                return None
        return "exists already, and haplopower did not write it, as far as it can tell"

    def _keep_copy(self, name: str) -> None:
        places = (self.folder / REPLACED / str(number) / name for number in count(1))
        link_or_copy(self.folder / name, next(place for place in places if not os.path.lexists(place)))

    def _put(self, drafts: dict[str, Path]) -> None:
        """The ledger comes first, so that wherever this is stopped, each file is one that the ledger has."""
        ledger = Ledger(self.folder)
        earlier = sorted({*self.present(), *(name for name in drafts if os.path.lexists(self.folder / name))})
        self._require_own(earlier, ledger)
        self.folder.mkdir(parents=True, exist_ok=True)
        unlisted = {name: self.folder / name for name in earlier if not ledger.lists(name)}
        for name, path in unlisted.items():
            if path.stat().st_size:
                self._keep_copy(name)
        ledger.add(unlisted)
        ledger.add(drafts)
        for name, draft in drafts.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / name, draft.read_bytes())
        for name in earlier:
            if name not in drafts:
                self._remove(self.folder / name)

    def _remove(self, path: Path) -> None:
        """With the folders that this leaves empty."""
        path.unlink()
        for parent in path.parents:
            if parent == self.folder or parent.is_symlink() or any(parent.iterdir()):
                break
            parent.rmdir()
