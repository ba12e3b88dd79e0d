"""Where tasks run: threads, processes for code that holds Python's lock, or a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, nullcontext
from multiprocessing import resource_tracker
from pickle import PicklingError

import joblib
from joblib.externals.loky import get_reusable_executor

from haplopower.errors import InputError
from haplopower.helpers import cores
from haplopower.interrupts import in_background, stop_if_pressed
from haplopower.study.cluster import cluster
from haplopower.study.pool import KEPT, FuturePool, Pool, T

_MOST_BYTES_SENT = 1_000_000  # with each task; a larger array, such as a panel, is written once to a file
_SECONDS_BETWEEN_LOOKS_FOR_THE_PARENT = 0.2
_HAS_SIGNAL_MASKS = hasattr(signal, "pthread_sigmask")  # not on Windows


class _Threads(FuturePool):
    """Even one job gets a thread, so that the main one is free to hear Ctrl-C."""

    def submit(self, call: Callable[[], T]) -> Future[T]:
        return in_background(call)


@contextmanager
def _threads(count: int) -> Iterator[Pool]:
    pool = _Threads(count)
    try:
        yield pool
    except Exception:  # not Ctrl-C, which does not wait
        wait(pool.running)
        raise


class _InPlace(Pool):
    """For one job of a user's code, which may hold what cannot leave the caller's thread."""

    size = 1

    def results(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        for call in calls:
            result = call()
            stop_if_pressed()
            yield result


def _start_process(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS_FOR_THE_PARENT)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, lambda *_: None)  # the programs that it runs would inherit SIG_IGN
    if _HAS_SIGNAL_MASKS:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A terminal signals all of a command's processes. One that starts in here hears nothing until it is ready."""
    if not _HAS_SIGNAL_MASKS:
        yield
        return
    resource_tracker.ensure_running()  # starting it would undo the mask
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


class _Processes(Pool):
    def __init__(self, size: int, parallel: joblib.Parallel) -> None:
        self.size, self.parallel = size, parallel

    def results(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        with _ctrl_c_held_back():
            results = self.parallel(joblib.delayed(call)() for call in calls)
        for result in results:
            stop_if_pressed()
            yield result


@contextmanager
def _processes(count: int) -> Iterator[Pool]:
    """After a run that ends well they stay for the next, as they take seconds to start."""
    parallel = joblib.Parallel(
        count,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=_MOST_BYTES_SENT,
        mmap_mode="c",  # since Numba would compile again for an array that is read-only
        initializer=_start_process,
        initargs=(os.getpid(),),
    )
    try:
        with parallel:
            yield _Processes(count, parallel)
    except BrokenProcessPool:
        raise InputError(
            f"a worker process died: code of your own crashed it, or the memory ran out. {KEPT} "
            "Try --jobs 1 to see why."
        ) from None
    except PicklingError:
        raise InputError(
            "a function of your own uses something that cannot be sent to another process, such as an open file or "
            "connection. Make that inside the function, or give --jobs 1."
        ) from None
    except BaseException:  # joblib ends them only if they are at work
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)
        raise


def workers(
    jobs: int | None, scheduler: str | None, holds_the_interpreter: bool, say: Callable[[str], None]
) -> AbstractContextManager[Pool]:
    count = cores(jobs)
    if scheduler is not None:
        return cluster(scheduler, say)
    if not holds_the_interpreter:
        return _threads(count)
    if count == 1:
        return nullcontext(_InPlace())
    return _processes(count)
