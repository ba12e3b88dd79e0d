"""Where tasks run: threads, processes for methods that hold Python's lock, or a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pickle import PicklingError
from typing import Any

import joblib

from haplopower.errors import InputError
from haplopower.sources import engine_fingerprint

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 10, 600
_STREAMING: dict[str, Any] = {"return_as": "generator_unordered", "batch_size": 1, "max_nbytes": None}


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install haplopower with its extra: pip install '.[cluster]'"
        ) from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` printed."
        ) from None


def _check_workers(client: Any) -> int:
    """Return how many threads the cluster has."""

    def fingerprint() -> str | None:  # nested, so that it travels by value to a worker that lacks the package
        try:
            from haplopower.sources import engine_fingerprint
        except ImportError:
            return None
        return engine_fingerprint()

    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise InputError(f"no worker joined the cluster in {_SECONDS_FOR_A_WORKER} s. Start `dask worker`.") from None
    for worker, theirs in client.run(fingerprint, on_error="ignore").items():
        if theirs != engine_fingerprint():
            fault = "lacks haplopower" if theirs is None else "has another version of haplopower than this machine"
            raise InputError(f"the worker at {worker} {fault}. Install the same version on all.")
    return sum(client.nthreads().values())


@contextmanager
def workers(jobs: int | None, scheduler: str | None, processes: bool) -> Iterator[tuple[joblib.Parallel, int]]:
    """A pool, and how many tasks it runs at once."""
    if jobs is not None and not 1 <= jobs <= 1024:
        raise InputError(f"jobs = {jobs}: give a number from 1 to 1024, or leave it out to use all cores.")
    if scheduler is None:
        count = jobs or joblib.cpu_count()
        with joblib.Parallel(count, backend="loky" if processes else "threading", **_STREAMING) as parallel:
            try:
                yield parallel, count
            except BrokenProcessPool:
                raise InputError(
                    "a worker process died: a method of your own crashed it, or used up the memory. What was stored "
                    "is kept. Try --jobs 1 to see why."
                ) from None
            except PicklingError:
                raise InputError(
                    "a method of your own uses something that cannot be sent to another process, such as an open file "
                    "or connection. Make that inside the function, or give --jobs 1."
                ) from None
        return
    with _connect(scheduler) as client:
        count = _check_workers(client)
        # With one thread in all, joblib would run the tasks here and not there.
        with joblib.parallel_config("dask", client=client), joblib.Parallel(max(2, count), **_STREAMING) as parallel:
            yield parallel, count
