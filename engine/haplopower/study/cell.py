"""The stored replicates of one method on one design, read back for the summary."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.study.chunks import Block, read_header, read_into, read_statuses, summarised_fields
from haplopower.study.store import Store

_MOST_VALUES = 20_000_000  # held at once; a larger cell is read in several passes


class Cell:
    """Arrays are in replicate order whatever the chunks were, so sums over them are the same to the bit."""

    def __init__(self, store: Store, scenario_key: str, method_key: str) -> None:
        chunks = store.chunks(scenario_key, method_key)
        self._paths = [store.path(chunk) for chunk in chunks]
        self._counts = [min(chunk.stop, store.record.replicates) - chunk.first for chunk in chunks]
        self._headers = [read_header(path) for path in self._paths]
        self.blocks = list(self._headers[0].blocks) if chunks else []
        self.replicates = sum(self._counts)
        self.timed = sum(chunk.stop - chunk.first for chunk in chunks)
        self.simulate_seconds = sum(header.simulate_seconds for header in self._headers)
        self.fit_seconds = sum(header.fit_seconds for header in self._headers)

    def statuses(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for path, count in zip(self._paths, self._counts, strict=True):
            counts.update(read_statuses(path, count))
        return counts

    def read(self, blocks: Sequence[Block], only: str | None = None) -> Iterator[tuple[Block, dict[str, Floats]]]:
        """Each block's fields in turn; with `only`, just that field."""
        together = max(1, _MOST_VALUES // (4 * max(1, self.replicates)))
        for start in range(0, len(blocks), together):
            group = {
                block: {
                    field: np.empty(self.replicates)
                    for field in ([only] if only else summarised_fields(self._headers[0], block))
                }
                for block in blocks[start : start + together]
            }
            offset = 0
            for path, header, count in zip(self._paths, self._headers, self._counts, strict=True):
                part = slice(offset, offset + count)
                read_into(path, header, {b: {f: v[part] for f, v in fields.items()} for b, fields in group.items()})
                offset += count
            while group:
                block = next(iter(group))
                yield block, group.pop(block)
