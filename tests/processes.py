"""Starting processes in tests, and waiting for them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

PATIENCE = 240  # seconds, after which a wait counts as a hang


@contextmanager
def started(module, *arguments, **options):
    """In a process group of its own, as a terminal starts a command. The whole group is killed after."""
    usual = {
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
        "start_new_session": True,
        # Tests that are run in the background inherit an order to ignore Ctrl-C.
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **usual | options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process: psutil.Process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored(folder):
    return len(list(folder.glob("replicates/*.parquet")))
