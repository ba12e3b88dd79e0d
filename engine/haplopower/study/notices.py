"""Telling a caller what happened to a results folder."""

import warnings
from collections.abc import Callable
from pathlib import Path

from haplopower.study.listener import Listener
from haplopower.study.lock import forbids_writing
from haplopower.study.store import Notice

_CALLER = 4  # frames up to the user's own line: this, a public function, and its decorator


def announce(notices: list[Notice], listener: Listener) -> None:
    """Python code that gave no listener is warned of what it has no reason to expect."""
    for notice in notices:
        if notice.is_unexpected and type(listener) is Listener:
            warnings.warn(notice.text, stacklevel=_CALLER)
        else:
            listener.say(notice.text)


def rewritten(folder: Path, is_writable: bool, rewrite: Callable[[], list[Notice]]) -> list[Notice]:
    """Those of writing a folder's report again, or else that it does not allow that."""
    if is_writable:
        try:
            return rewrite()
        except OSError as error:
            if not forbids_writing(error):
                raise
    text = f"Could not write to {folder}, which is read-only. To draw its report again, make a writable copy."
    return [Notice(text, is_unexpected=True)]
