"""The stored replicates of one method on one design, read back for the summary."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from haplopower.genetics.outcomes import ERROR
from haplopower.numerics.arrays import Floats
from haplopower.study.chunks import SUMMARISED, Block, ChunkReader
from haplopower.study.store import Store

_MOST_VALUES = 20_000_000  # held at once; a larger cell is read in several passes


class Cell:
    """Arrays are in replicate order whatever the chunks were, so sums over them are the same to the bit."""

    def __init__(self, store: Store, scenario_key: str, method_key: str) -> None:
        chunks, wanted = store.chunks(scenario_key, method_key), store.record.count(scenario_key, method_key)
        self._readers = [ChunkReader(path, min(chunk.stop, wanted) - chunk.first) for chunk, path in chunks]
        self.replicates = sum(reader.count for reader in self._readers)
        self.has_gaps = bool(chunks) and min(chunks[-1][0].stop, wanted) > self.replicates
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

    def read(self, blocks: Sequence[Block], only: str | None = None) -> Iterator[tuple[Block, dict[str, Floats]]]:
        """Each block's fields in turn; with `only`, just that field. They are emptied when the next is asked for."""
        together = max(1, _MOST_VALUES // (4 * max(1, self.replicates)))
        for start in range(0, len(blocks), together):
            group = {
                block: {
                    field: np.full(self.replicates, np.nan)
                    for field in SUMMARISED
                    if field in self.fields[block] and only in (None, field)
                }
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
