"""Running tasks on a Dask cluster. Whatever befalls the cluster, a run goes on or ends with a message."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

import cloudpickle

from haplopower.errors import InputError
from haplopower.interrupts import SECONDS_BETWEEN_LOOKS
from haplopower.sources import engine_fingerprint
from haplopower.study.pool import KEPT, FuturePool, Pool, T

_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER, _SECONDS_TO_CLOSE = 10, 60, 2
_SECONDS_FOR_A_WORKER = 600
_SECONDS_BETWEEN_COUNTS = 1
_TASKS_PER_THREAD = 2  # so that the next is there when one ends


def _portable() -> tuple[Callable[[], str | None], Callable[[bytes], Any]]:
    """Nested functions travel by value, so a scheduler or worker that lacks the package can read them."""

    def fingerprint() -> str | None:
        try:
            from haplopower.sources import engine_fingerprint
        except ImportError:
            return None
        return engine_fingerprint()

    def unpack_and_call(packed: bytes) -> Any:
        import pickle

        return pickle.loads(packed)()

    return fingerprint, unpack_and_call


_fingerprint, _unpack_and_call = _portable()


class _Cluster(FuturePool):
    def __init__(self, client: Any, address: str, say: Callable[[str], None]) -> None:
        super().__init__(1)
        self.client, self.address, self.say = client, address, say
        self.counted_at = time.monotonic()
        self.empty_since: float | None = None

    @property
    def most_under_way(self) -> int:
        return _TASKS_PER_THREAD * self.size

    def _gone(self) -> InputError:
        return InputError(
            f"the scheduler at {self.address} has gone, or stopped answering. {KEPT} Start it again, then give the "
            "same command to go on."
        )

    def _count_threads(self) -> int:
        """Leaving out workers that have paused for want of memory, which may be for good."""
        scheduler = self.client.scheduler
        if self.client.status != "running" or scheduler is None:
            raise self._gone()
        try:
            threads = self.client.sync(scheduler.ncores_running, callback_timeout=_SECONDS_TO_ANSWER)
        except (OSError, RuntimeError, asyncio.CancelledError):  # the last two if the client closes meanwhile
            raise self._gone() from None
        self.counted_at = time.monotonic()
        return sum(threads.values())

    def start(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_A_WORKER
        while not (threads := self._count_threads()):
            if time.monotonic() > deadline:
                raise InputError(f"no worker joined the cluster in {_SECONDS_FOR_A_WORKER} s. Start `dask worker`.")
            time.sleep(SECONDS_BETWEEN_LOOKS)
        self.size = threads
        versions = {}
        with suppress(OSError):  # each task checks the version again
            versions = self.client.run(_fingerprint, on_error="ignore", callback_timeout=_SECONDS_TO_ANSWER)
        for worker, theirs in versions.items():
            if theirs != engine_fingerprint():
                fault = "lacks haplopower" if theirs is None else "has another version of haplopower than this machine"
                raise InputError(f"the worker at {worker} {fault}. Install the same version on all.")

    def check(self) -> None:
        """Follow the cluster as it grows and shrinks."""
        super().check()
        if time.monotonic() < self.counted_at + _SECONDS_BETWEEN_COUNTS:
            return
        if threads := self._count_threads():
            self.size, self.empty_since = threads, None
        elif self.empty_since is None:
            self.empty_since = time.monotonic()
            self.say(f"No worker is left. Waiting up to {_SECONDS_FOR_A_WORKER} s for one to join.")
        elif time.monotonic() > self.empty_since + _SECONDS_FOR_A_WORKER:
            raise InputError(
                f"all workers were lost or ran out of memory, and none joined in {_SECONDS_FOR_A_WORKER} s. {KEPT} "
                "Start `dask worker`, then give the same command to go on."
            )

    def _explained(self, error: BaseException) -> InputError:
        from distributed import KilledWorker

        if isinstance(error, KilledWorker):
            return InputError(
                f"a task's worker died each of the {error.allowed_failures + 1} times that it was tried: code of your "
                f"own crashed it, or the memory ran out. {KEPT} See the log of {error.last_worker.address}, or try "
                "--jobs 1 without --scheduler."
            )
        if self.client.status != "running":
            return self._gone()
        if isinstance(error, CancelledError | asyncio.CancelledError):
            return InputError(
                f"the cluster cancelled the run's tasks, as it does when it is restarted or shut down. {KEPT} Give the "
                "same command to go on."
            )
        remedy = "See the workers' logs."
        if isinstance(error, ImportError):
            remedy = "Install the same packages on all workers as here."
        return InputError(f"a task failed on the cluster with {type(error).__name__}: {error}. {KEPT} {remedy}")

    async def _fetch(self, future: Any) -> Any:
        """On the client's own loop. It lasts through the loss of a worker, whose tasks Dask gives to another."""
        try:
            return await future
        except (InputError, MemoryError):
            raise
        except (Exception, asyncio.CancelledError) as error:
            raise self._explained(error) from error

    def submit(self, call: Callable[[], T]) -> Future[T]:
        try:
            packed = cloudpickle.dumps(call)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(
                f"a function of your own uses something that cannot be sent to a worker ({error}). Make that inside "
                "the function."
            ) from None
        try:
            future = self.client.submit(_unpack_and_call, packed, key=f"haplopower-{uuid4().hex}")
        except Exception as error:
            raise self._explained(error) from error
        return asyncio.run_coroutine_threadsafe(self._fetch(future), self.client.loop.asyncio_loop)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install haplopower with its extra: pip install '.[cluster]'"
        ) from None
    remedy = "Give the address that `dask scheduler` printed."
    if not str(address).strip():
        raise InputError(f"the scheduler's address is empty. {remedy}")
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}). {remedy}") from None


@contextmanager
def cluster(address: str, say: Callable[[str], None]) -> Iterator[Pool]:
    say(f"Looking for workers at {address}.")
    client = _connect(address)
    try:
        pool = _Cluster(client, address, say)
        pool.start()
        yield pool
    finally:
        with suppress(OSError):  # a scheduler that does not answer
            client.close(_SECONDS_TO_CLOSE)  # which drops the tasks that are left
