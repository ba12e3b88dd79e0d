"""The tables of a results folder: the long summary, differences between methods, and timings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from haplopower.files.tables import write_csv
from haplopower.study.cell import Cell
from haplopower.study.columns import TableBuilder, with_keys
from haplopower.study.derived import SPREAD, TABLES, derived_files
from haplopower.study.differences import (
    Difference,
    EstimateDifference,
    differences,
    estimate_differences,
    size_adjusted_differences,
)
from haplopower.study.focus import OVERALL
from haplopower.study.record import Record, ScenarioRecord
from haplopower.study.rows import Row
from haplopower.study.spread import Spread, spread_table, spreads
from haplopower.study.store import Store
from haplopower.study.summariser import Summariser


class Timing(NamedTuple):
    """CPU time for one replicate. All of a scenario's methods share its simulation."""

    method: str
    replicates: int
    simulate_microseconds: float
    fit_microseconds: float


@dataclass(frozen=True)
class Summary:
    """Its fields give a scenario by its number and a method by its full label. Users get them `with_keys`."""

    record: Record
    rows: pa.Table
    differences: pa.Table
    estimate_differences: pa.Table
    timings: pa.Table
    complete: bool
    spreads: list[Spread]

    @cached_property
    def table(self) -> pa.Table:
        return with_keys(self.record, self.rows)


def _paired_rates(
    store: Store, scenario: ScenarioRecord, cells: list[Cell], twins: dict[tuple[str, ...], list[Difference]]
) -> Iterator[Difference]:
    """The scenario's own, then its twin's, which `twins` keeps for the others that share it."""
    yield from differences(store.record, scenario, cells, in_twin=False)
    if len(cells) > 1 and scenario.twin_key and OVERALL in scenario.twin_nulls and OVERALL not in scenario.truth.nulls:
        keys = (scenario.twin_key, *(method.key for method in scenario.methods))
        if keys not in twins:
            own = [Cell(store, keys[0], key) for key in keys[1:]]
            twins[keys] = list(differences(store.record, scenario, own, in_twin=True))
        yield from twins[keys]


def summarise(store: Store, progress: Callable[[float], None] = lambda share: None) -> Summary:
    record, summariser = store.record, Summariser(store)
    twins: dict[tuple[str, ...], list[Difference]] = {}
    rows = TableBuilder(Row, method=str)
    rates, estimates, timed = TableBuilder(Difference), TableBuilder(EstimateDifference), TableBuilder(Timing)
    over_variants: list[Spread] = []
    for number, scenario in enumerate(record.scenarios):
        progress(number / len(record.scenarios))
        cells = [Cell(store, scenario.key, method.key) for method in scenario.methods]
        for method, cell in zip(scenario.methods, cells, strict=True):
            if cell.replicates:
                rows.add(number, summariser.rows(scenario, method, cell), method.full_label)
                costs = (1e6 * cell.simulate_seconds / cell.timed, 1e6 * cell.fit_seconds / cell.timed)
                timed.add(number, [Timing(method.full_label, cell.timed, *costs)])
                over_variants += spreads(record, number, scenario, method, cell)
        rates.add(number, _paired_rates(store, scenario, cells, twins))
        rates.add(number, size_adjusted_differences(summariser, scenario, cells))
        estimates.add(number, estimate_differences(record, scenario, cells))
    return Summary(record, rows.table(), rates.table(), estimates.table(), timed.table(), store.complete, over_variants)


def write_tables(summary: Summary, folder: Path) -> None:
    """Each as CSV, and the summary itself as Parquet too."""
    with derived_files(folder, TABLES, out_of_date=summary.complete).replacing() as draft:
        pq.write_table(summary.table, draft / "summary.parquet")
        write_csv(draft / "summary.csv", summary.table)
        for name in ("differences", "estimate_differences", "timings"):
            write_csv(draft / f"{name}.csv", with_keys(summary.record, getattr(summary, name)))
        if summary.spreads:
            write_csv(draft / SPREAD, with_keys(summary.record, spread_table(summary.spreads)))
