"""Starting a study file from another, or from the analysis of a pilot."""

import json
import re
import shutil
import tomllib
from os import PathLike
from pathlib import Path

from haplopower.errors import InputError
from haplopower.study.file import BUNDLED, find_study, read_study, read_text
from haplopower.study.pilot import is_pilot, study_from_pilot

_PANEL = re.compile(r"""^[^#\n]*?\bpanel\s*=\s*(\[[^\]]*\]|"[^"\n]*"|'[^'\n]*')""", re.MULTILINE)
_STRING = re.compile(r""""[^"\n]*"|'[^'\n]*'""")


def copy_study(source: str | PathLike[str], path: Path) -> None:
    """Copy a study file with its comments, keeping its panels within reach; or write one from a pilot."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    if is_pilot(Path(source)):
        text = study_from_pilot(Path(source))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return
    read_study(source)
    original = find_study(source)
    path.parent.mkdir(parents=True, exist_ok=True)

    def moved(quoted: re.Match[str]) -> str:
        panel = (original.parent / Path(tomllib.loads(f"x = {quoted[0]}")["x"]).expanduser()).resolve()
        beside = path.parent / panel.name
        if panel.is_relative_to(BUNDLED.resolve()) and not beside.exists():  # the install may move or go
            panel = Path(shutil.copyfile(panel, beside)).resolve()
        here = path.parent.resolve()
        return json.dumps((panel.relative_to(here) if panel.is_relative_to(here) else panel).as_posix())

    def with_paths_moved(line: re.Match[str]) -> str:
        return line[0].removesuffix(line[1]) + _STRING.sub(moved, line[1])

    path.write_text(_PANEL.sub(with_paths_moved, read_text(original)), encoding="utf-8")
