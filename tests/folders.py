"""Helpers for the tests of what is written where."""

import shutil
from pathlib import Path

from haplopower.study.listener import Listener
from support import btn_study

STORED = Path(__file__).parent / "stored"
SMALL = btn_study(n=40, methods=[{"name": "single_snp"}])


class Hearing(Listener):
    def __init__(self):
        self.said, self.work = "", 0

    def say(self, message):
        self.said += f"{message}\n"

    def advance(self, work):
        self.work += work


def contents(folder):
    """Of every file below, hidden ones too."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stored_copy(name, parent):
    return Path(shutil.copytree(STORED / name, parent / name))


def set_aside(folder):
    return sorted(path.parent for path in folder.glob("superseded/[!.]*/study.json"))
