"""A wide table's cells, held as text and made into columns only where those are asked for."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

_BLOCK = 64  # columns that are made together
_APART = "\0"  # which no cell has


class Cells(Sequence[str]):
    """Those of one row, without the spaces around them."""

    def __init__(self, text: str, separator: str) -> None:
        """`separator` is one ASCII character, and is in no cell."""
        self._content, self._separator = text.encode(errors="surrogatepass"), separator
        ends = np.flatnonzero(np.frombuffer(self._content, np.uint8) == ord(separator))
        self._count = len(ends) + 1
        self._starts = np.concatenate([[0], ends[_BLOCK - 1 :: _BLOCK] + 1, [len(self._content) + 1]])  # of blocks

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Cells":
        return cls(_APART.join(cells), _APART)

    def block(self, number: int) -> list[str]:
        """With their spaces. There are none beyond the row's end."""
        if number * _BLOCK >= self._count:
            return []
        content = self._content[self._starts[number] : self._starts[number + 1] - 1]
        return content.decode(errors="surrogatepass").split(self._separator)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        for number in range(len(self._starts) - 1):
            yield from map(str.strip, self.block(number))

    def __getitem__(self, index: Any) -> Any:
        numbers = range(self._count)[index]
        if isinstance(numbers, range):
            return [self[number] for number in numbers]
        return self.block(numbers // _BLOCK)[numbers % _BLOCK].strip()


class Columns(Sequence[Sequence[str]]):
    """Each is made when it is first used."""

    def __init__(self, count: int, make: Callable[[int], Sequence[str]]) -> None:
        self._numbers, self._make = range(count), cache(make)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        numbers = self._numbers[index]
        return list(map(self._make, numbers)) if isinstance(numbers, range) else self._make(numbers)


class _Stripped(dict[str, str]):
    """So that a million AGs take the room of one."""

    def __missing__(self, cell: str) -> str:
        return self.setdefault(cell, cell.strip())


def columns_of_rows(rows: Sequence[Cells], count: int) -> Columns:
    """A row that is short has empty cells in the rest."""
    stripped = _Stripped()

    @cache
    def block(number: int) -> list[tuple[str, ...]]:
        width = min(_BLOCK, count - number * _BLOCK)
        padded = ((row.block(number) + [""] * width)[:width] for row in rows)
        return list(zip(*(list(map(stripped.__getitem__, cells)) for cells in padded), strict=True))

    return Columns(count, lambda number: block(number // _BLOCK)[number % _BLOCK])
