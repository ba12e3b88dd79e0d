"""The stored replicates of one method on one design, read back for the summary."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from haplopower.genetics.outcomes import ERROR
from haplopower.numerics.arrays import Floats
from haplopower.study.chunks import SUMMARISED, Block, ChunkReader
from haplopower.study.store import Store

_MOST_VALUES = 20_000_000  # held at once; a larger cell is read in several passes


class Cell:
    """Arrays are in replicate order whatever the chunks were, so sums over them are the same to the bit."""

    def __init__(self, store: Store, scenario_key: str, method_key: str, most: int = sys.maxsize) -> None:
        """With `most`, only the first so many are read."""
        chunks, wanted = store.chunks(scenario_key, method_key), store.record.count(scenario_key, method_key)
        self._readers: list[ChunkReader] = []
        self.replicates, self.has_gaps = 0, False
        for chunk, path in chunks:
            if count := min(chunk.stop - chunk.first, wanted - chunk.first, most - self.replicates):
                self._readers.append(ChunkReader(path, count))
                self.has_gaps |= chunk.first > self.replicates
                self.replicates += count
        self.fields: dict[Block, set[str]] = {}  # a target that depends on the data may be missing from some chunks
        for reader in self._readers:
            for block, fields in reader.blocks.items():
                self.fields.setdefault(block, set()).update(fields)
        self.blocks = list(self.fields)
        self.timed = sum(chunk.stop - chunk.first for chunk, _ in chunks)
        self.simulate_seconds = sum(reader.simulate_seconds for reader in self._readers)
        self.fit_seconds = sum(reader.fit_seconds for reader in self._readers)

    def statuses(self) -> Counter[str]:
        return sum((reader.tally("status", next(iter(reader.blocks))) for reader in self._readers), Counter())

    def commonest_error(self) -> str | None:
        readers = [reader for reader in self._readers if (ERROR, None) in reader.blocks]
        messages = sum((reader.tally("choice", (ERROR, None)) for reader in readers), Counter[str]())
        return min(messages, key=lambda message: (-messages[message], message), default=None)

    def read(
        self, blocks: Sequence[Block], only: Sequence[str] = SUMMARISED
    ) -> Iterator[tuple[Block, dict[str, Floats]]]:
        """Each block's fields in turn, of those in `only`. They are emptied when the next is asked for."""
        together = max(1, _MOST_VALUES // (len(SUMMARISED) * max(1, self.replicates)))
        for start in range(0, len(blocks), together):
            group = {
                block: {field: np.full(self.replicates, np.nan) for field in only if field in self.fields[block]}
                for block in blocks[start : start + together]
            }
            offset = 0
            for reader in self._readers:
                reader.read_into(group, offset)
                offset += reader.count
            while group:
                block = next(iter(group))
                yield block, group[block]
                group.pop(block).clear()  # or the caller's loop would hold it while the next is read

    def choices(self, target: str) -> list[str]:
        """Of one that every replicate has."""
        return [choice for reader in self._readers for choice in reader.choices((target, None))]

    def p_values(self, test: str) -> Floats:
        return next(self.read([(test, None)], ["p"]))[1]["p"]

    @property
    def tests(self) -> list[str]:
        """The targets that have p-values, by name."""
        return sorted(target for (target, _), fields in self.fields.items() if "p" in fields)

    def counted_fits(self, target: str, picks: Iterable[str]) -> dict[str, Floats]:
        """Each estimate with its interval. It is NaN unless the fit got these picks right, where those are scored."""
        found = next(self.read([(target, None)], ["estimate", "lower", "upper"]))[1]
        for _, scores in self.read([(pick, "recovery") for pick in picks if (pick, "recovery") in self.fields]):
            found["estimate"][scores["value"] != 1] = np.nan
        return dict.fromkeys(("estimate", "lower", "upper"), np.full(self.replicates, np.nan)) | found
