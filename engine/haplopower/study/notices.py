"""Telling a caller what happened to a results folder."""

import warnings

from haplopower.study.listener import Listener
from haplopower.study.store import Notice

_CALLER = 4  # frames up to the user's own line: this, a public function, and its decorator


def announce(notices: list[Notice], listener: Listener) -> None:
    """Python code that gave no listener is warned of what it has no reason to expect."""
    for notice in notices:
        if notice.is_unexpected and type(listener) is Listener:
            warnings.warn(notice.text, stacklevel=_CALLER)
        else:
            listener.say(notice.text)
