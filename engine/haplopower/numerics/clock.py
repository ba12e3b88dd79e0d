"""CPU time less that of compiling, so that a first run's timings are those of any other."""

import threading
import time
from typing import Any

from numba.core import event


class _Compiling(threading.local):
    """Of one thread."""

    depth = 0
    since = 0.0
    seconds = 0.0


_compiling = _Compiling()


class _Listener(event.Listener):
    def on_start(self, _: Any) -> None:
        if not _compiling.depth:
            _compiling.since = time.thread_time()
        _compiling.depth += 1

    def on_end(self, _: Any) -> None:
        if _compiling.depth == 1:
            _compiling.seconds += time.thread_time() - _compiling.since
        _compiling.depth = max(0, _compiling.depth - 1)  # it may have started before this module was loaded


event.register("numba:compiler_lock", _Listener())  # held while any function is compiled or loaded, a user's too


def compile_seconds() -> float:
    """The CPU time that this thread has spent on compiling, or on loading compiled code."""
    return _compiling.seconds


def work_seconds() -> float:
    """The rest of this thread's CPU time."""
    return time.thread_time() - _compiling.seconds
