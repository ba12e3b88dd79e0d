"""What the runner needs of any kind of workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, TypeVar

from haplopower.interrupts import SECONDS_BETWEEN_LOOKS, stop_if_pressed

T = TypeVar("T")
KEPT = "What was stored is kept."


class Pool(ABC):
    size: int  # how many calls it runs at once

    @abstractmethod
    def results(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Each call's result, as it comes. A call that raises ends them with its exception."""


class FuturePool(Pool):
    """One that keeps a bounded number of futures under way."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.running: set[Future[Any]] = set()

    @property
    def most_under_way(self) -> int:
        return self.size

    @abstractmethod
    def submit(self, call: Callable[[], T]) -> Future[T]: ...

    def check(self) -> None:
        """Called often while waiting. It raises if the results may never come."""
        stop_if_pressed()

    def _top_up(self, calls: Iterator[Callable[[], T]]) -> None:
        for call in islice(calls, max(0, self.most_under_way - len(self.running))):
            self.running.add(self.submit(call))

    def results(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        waiting = iter(calls)
        self._top_up(waiting)
        while self.running:
            done, self.running = wait(self.running, SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)
            failed = [future for future in done if future.exception()]
            if not failed:
                self._top_up(waiting)  # first, so that no worker is idle while results are stored
            for future in [*done.difference(failed), *failed]:
                yield future.result()
            self.check()
