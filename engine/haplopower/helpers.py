"""Processes that take over work which threads cannot share, since it holds Python's lock: compiling and drawing.

Their help is never needed. A call that fails in one, for whatever reason, is left to the caller, so they say nothing
and may be killed at any time. Unlike a pool's workers, they import only what their calls need.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

from haplopower.errors import InputError
from haplopower.memory import collecting_seldom

T = TypeVar("T")
_MOST_JOBS = 1024
_COMMAND = "import sys; sys.path[:] = sys.argv[1:]; from haplopower.helpers import serve; serve()"


def cores(jobs: int | None) -> int:
    """How many to use."""
    import joblib

    if jobs is not None and not 1 <= jobs <= _MOST_JOBS:
        raise InputError(f"jobs = {jobs}: give a number from 1 to {_MOST_JOBS}, or leave it out to use all cores.")
    return int(jobs or joblib.cpu_count())


class Helper:
    """For one call at a time."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._calling = threading.Lock()
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable or "", "-c", _COMMAND, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )

    def attempt(self, call: Callable[[], T]) -> T | None:
        """Its result, or None if it failed."""
        with self._calling, suppress(Exception):
            if self._process and self._process.stdin and self._process.stdout:
                pickle.dump(pickle.dumps(call), self._process.stdin)
                self._process.stdin.flush()
                return pickle.load(self._process.stdout)
        return None

    def dismiss(self) -> None:
        """Let it exit. Its CPU time counts among that of this process's children only after `end`."""
        if self._process and self._process.stdin:
            with self._calling, suppress(OSError):
                self._process.stdin.close()

    def end(self) -> None:
        if self._process:
            self._process.kill()
            with self._calling, suppress(OSError):  # a call under way fails at once
                self._process.__exit__(None, None, None)


def _follow_caller(calls: "SimpleQueue[bytes]") -> None:
    """The input closes when the caller ends, however it does, and this process must then end too."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def serve() -> None:
    calls: SimpleQueue[bytes] = SimpleQueue()
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing printed is taken for a result
    threading.Thread(target=_follow_caller, args=(calls,), daemon=True).start()
    with collecting_seldom():
        while True:
            try:
                result = pickle.dumps(pickle.loads(calls.get())())
            except Exception:
                result = pickle.dumps(None)
            results.write(result)
            results.flush()
