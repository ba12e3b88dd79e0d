"""Work on a batch that is done once, however many methods ask for it."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics.clock import work_seconds

MOST_BYTES = 100_000_000  # once this much is held, nothing more is
_ALWAYS_KEPT = 2  # results, whatever their size: one fit may go back and forth between two regions


class _Result(Protocol):
    @property
    def nbytes(self) -> int: ...


R = TypeVar("R", bound=_Result)


class _Entry(NamedTuple):
    source: NDArray[Any]
    result: Any
    seconds: float
    nbytes: int


class Memo:
    """The latest result for each key, with a copy of the array that it came from, so that it serves no other."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._entries: dict[Hashable, _Entry] = {}
        self._spared: dict[Hashable, float] = {}

    def get(self, key: Hashable, source: NDArray[Any], work: Callable[[], R]) -> R:
        """What `work` returns, which must follow from `key` and `source` alone. It is shared, so do not change it."""
        known = self._entries.get(key)
        if known is not None and np.array_equal(known.source, source):
            self._spared.setdefault(key, known.seconds)
            return known.result
        if known is not None:
            del self._entries[key]
            self.nbytes -= known.nbytes
        clock = work_seconds()
        result = work()
        entry = _Entry(source.copy(), result, work_seconds() - clock, source.nbytes + result.nbytes)
        self._spared.setdefault(key, 0.0)
        if len(self._entries) < _ALWAYS_KEPT or self.nbytes < MOST_BYTES:
            self._entries[key] = entry
            self.nbytes += entry.nbytes
        return result

    def take_spared_seconds(self) -> float:
        """The CPU time of the work that was used since the last call, but done before it."""
        spared, self._spared = self._spared, {}
        return sum(spared.values())
