"""How a caller hears of a run as it goes."""

import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from haplopower.study.summary import Summary


class Listener:
    """This one says nothing, but warns of exceptions in users' methods, which would otherwise pass for low power."""

    def start(self, name: str, total: float) -> None:
        """A stretch of work begins; `advance` will add up to `total`."""

    def advance(self, work: float) -> None:
        pass

    def say(self, message: str) -> None:
        pass

    def solution_opened(self, solution: pa.Table) -> None:
        """`report` has read a solved folder. The table is the one that `solve` returned."""

    def summarised(self, summary: Summary, folder: Path) -> None:
        raised = summary.rows.filter(pc.equal(summary.rows["measure"], "exception")).sort_by("value").to_pylist()
        for method, row in {row["method"]: row for row in raised}.items():
            count = round(row["value"] * row["replicates"])
            where = f"{count:,} of the {row['replicates']:,} fits of scenario {row['scenario']}"
            warnings.warn(f"{method} raised an exception in {where}, mostly {row['note']}", stacklevel=5)
