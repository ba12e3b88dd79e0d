"""Making Ctrl-C a KeyboardInterrupt, whatever code it lands in.

Python acts on a signal only in the main thread, between two of its own instructions. Compiled code puts that off
until it returns, and Numba then reports a SystemError. In one of LLVM's callbacks, or under a bare `except`, the
interrupt is lost. So long computations run in other threads while the main one waits, and a press is remembered.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
SECONDS_BETWEEN_LOOKS = 0.2  # a signal that the system hands to another thread does not wake the main one
_THREAD_NAME = "haplopower"
_pressed = False  # not an Event, whose lock a second press inside the handler would wait on for ever


def _remember(*_: object) -> None:
    global _pressed
    _pressed = True
    raise KeyboardInterrupt


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def pressed() -> bool:
    """Whether the main thread has seen Ctrl-C inside `heeding_ctrl_c`."""
    return _pressed


def stop_if_pressed() -> None:
    """Call it after code that may have swallowed the interrupt, before its result is used."""
    if _pressed and _in_main_thread():
        raise KeyboardInterrupt from None


def can_heed_ctrl_c() -> bool:
    """Not where the program ignores the signal or has a handler for it."""
    return _in_main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler


@contextmanager
def heeding_ctrl_c() -> Iterator[None]:
    """If Ctrl-C is pressed inside, end in a KeyboardInterrupt and in nothing else."""
    global _pressed
    if not can_heed_ctrl_c():
        yield
        return
    usual_hook = sys.unraisablehook

    def quiet_hook(unraisable: Any) -> None:
        if not _pressed:
            usual_hook(unraisable)

    try:
        sys.unraisablehook = quiet_hook
        signal.signal(signal.SIGINT, _remember)
        yield
    except (Exception, SystemExit):
        stop_if_pressed()
        raise
    else:
        stop_if_pressed()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = usual_hook
        _pressed = False


def in_background(call: Callable[[], T]) -> Future[T]:
    """Start `call` in a thread that, unlike those of a ThreadPoolExecutor, does not keep Python from exiting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    try:
        threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()
    except RuntimeError:
        raise MemoryError("the system would not start another thread") from None
    return future


def busy_in_background() -> bool:
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


def interruptibly(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function that only computes. At Ctrl-C this raises at once, and the call runs to its end unheeded."""
    future = in_background(lambda: function(*arguments))
    while not wait([future], SECONDS_BETWEEN_LOOKS).done:
        stop_if_pressed()
    return future.result()
