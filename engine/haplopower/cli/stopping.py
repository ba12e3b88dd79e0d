"""Ending a command at Ctrl-C, even while its main thread is inside compiled code."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from haplopower.interrupts import busy_in_background, can_heed_ctrl_c, heeding_ctrl_c, pressed

_STATUS = 128 + signal.SIGINT
_MESSAGE = "Interrupted. What was stored is kept: give the same command to go on."
_SECONDS_TO_NOTICE, _SECONDS_TO_TIDY_UP = 0.5, 4
_STDERR, _SHOW_CURSOR = 2, b"\x1b[?25h\n"  # the progress bar hides it


def _exit_at_once() -> NoReturn:
    """As safe as being killed, which loses no stored file, since each is written under another name first."""
    with suppress(OSError):
        if os.isatty(_STDERR):
            os.write(_STDERR, _SHOW_CURSOR)
        os.write(_STDERR, f"{_MESSAGE}\n".encode())
    os._exit(_STATUS)


def _watch(signals: socket.socket, ended: threading.Event) -> None:
    with signals:
        while numbers := signals.recv(1):
            if numbers[0] == signal.SIGINT:
                time.sleep(_SECONDS_TO_NOTICE)
                if not ended.wait(_SECONDS_TO_TIDY_UP if pressed() else 0):
                    _exit_at_once()


@contextmanager
def _watched() -> Iterator[None]:
    """Python writes each signal's number to a socket as it comes, and kernels leave other threads free to read it."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    ended = threading.Event()
    threading.Thread(target=_watch, args=(reader, ended), daemon=True).start()
    usual = signal.set_wakeup_fd(writer.fileno())
    try:
        yield
    finally:
        ended.set()
        signal.set_wakeup_fd(usual)
        writer.close()


@contextmanager
def ending_at_ctrl_c() -> Iterator[None]:
    if not can_heed_ctrl_c():
        yield
        return
    try:
        with _watched(), heeding_ctrl_c():
            yield
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second press would spoil the exit
        if busy_in_background():  # Python would unload LLVM under a thread that is using it
            _exit_at_once()
        print(_MESSAGE, file=sys.stderr)
        sys.exit(_STATUS)
