"""Running each scenario and method until its rate is known well enough."""

import math
from collections.abc import Iterator

import numpy as np

from haplopower.methods.base import Outputs
from haplopower.numerics.special import Z_95
from haplopower.study.cell import Cell
from haplopower.study.plan import Plan
from haplopower.study.runner import Runner
from haplopower.study.store import Store


def half_width(events: float, trials: int) -> float:
    """Of Wilson's 95% interval."""
    return Z_95 * math.sqrt(events * (trials - events) / trials + Z_95**2 / 4) / (trials + Z_95**2)


def checkpoints(precision: float, most: int) -> Iterator[int]:
    """Counts that grow by a quarter from 100, less those at which no rate could be precise enough."""
    count = 100
    while count < most:
        if half_width(0, count) <= precision:
            yield count
        count = 50 * math.ceil(count * 1.25 / 50)
    yield most


def _events(cell: Cell, outputs: Outputs, alphas: list[float]) -> list[float]:
    """Rejections of the overall test, or of the first; without tests, the counts behind the method's own rates."""
    tests = [block for block in cell.blocks if "p" in cell.fields[block]]
    tests.sort(key=lambda block: (block[0] != "association", block[0] not in outputs.tests, block[0]))
    for _, fields in cell.read(tests[:1], "p"):
        return [int(np.count_nonzero(fields["p"] <= alpha)) for alpha in alphas]
    rates = [block for block in cell.blocks if block[1] in outputs.null_rates]
    return [np.nansum(fields["value"]) for _, fields in cell.read(rates)] or [cell.replicates / 2]


def _run_to_precision(plan: Plan, store: Store, runner: Runner, precision: float) -> None:
    """The counts are fixed in advance, so a result depends neither on the jobs nor on what was stored before."""
    record, unfinished = store.record, store.record.cells()
    for count in checkpoints(precision, record.replicates):
        record.counts |= dict.fromkeys(map("-".join, unfinished), count)
        runner.fill(plan, store)
        unfinished = {
            keys: outputs
            for keys, outputs in unfinished.items()
            if any(half_width(own, count) > precision for own in _events(Cell(store, *keys), outputs, record.alpha))
        }
        if not unfinished:
            break
    store.save_record()


def complete(plan: Plan, store: Store, runner: Runner) -> None:
    """Run all the replicates that the study asks for."""
    if plan.precision is None:
        runner.fill(plan, store)
    else:
        _run_to_precision(plan, store, runner, plan.precision)
