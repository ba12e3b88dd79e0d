"""Running each scenario and method until its rate is known well enough."""

import math
from collections.abc import Iterator

import numpy as np

from haplopower.methods.base import Outputs
from haplopower.numerics.special import Z_95
from haplopower.study.cell import Cell
from haplopower.study.confirmation import confirm_flags
from haplopower.study.focus import Focus, tests_with
from haplopower.study.plan import Plan
from haplopower.study.record import cell_name
from haplopower.study.runner import Runner
from haplopower.study.store import Store
from haplopower.study.tails import run_tails

_FIRST_COUNT, _GROWTH, _ROUNDED_TO = 100, 1.25, 50


def half_width(events: float, trials: int) -> float:
    """Of Wilson's 95% interval."""
    return Z_95 * math.sqrt(events * (trials - events) / trials + Z_95**2 / 4) / (trials + Z_95**2)


def checkpoints(precision: float, most: int) -> Iterator[int]:
    """Growing counts, less those at which no rate could be precise enough."""
    count = _FIRST_COUNT
    while count < most:
        if half_width(0, count) <= precision:
            yield count
        count = _ROUNDED_TO * math.ceil(count * _GROWTH / _ROUNDED_TO)
    yield most


def _events(cell: Cell, outputs: Outputs, focus: Focus, alphas: list[float]) -> list[float]:
    """Rejections of the study's test, or else of the method's first; without tests, the counts behind its own rates."""
    preferred = [*focus.leading(tests_with(outputs, cell.tests)), *outputs.tests, *cell.tests]
    if test := next((test for test in preferred if test in cell.tests), None):
        p = cell.p_values(test)
        return [int(np.count_nonzero(p <= alpha)) for alpha in alphas]
    rates = [block for block in cell.blocks if block[1] in outputs.null_rates]
    return [np.nansum(fields["value"]) for _, fields in cell.read(rates)] or [cell.replicates / 2]


def _run_to_precision(plan: Plan, store: Store, runner: Runner, precision: float) -> None:
    """The counts are fixed in advance, so a result depends neither on the jobs nor on what was stored before."""
    record, unfinished, focus = store.record, store.record.cells(), Focus.of(store.record)
    for count in checkpoints(precision, record.replicates):
        record.counts |= {cell_name(*keys): count for keys in unfinished}
        runner.fill(plan, store)
        unfinished = {
            keys: outputs
            for keys, outputs in unfinished.items()
            if any(
                half_width(own, count) > precision for own in _events(Cell(store, *keys), outputs, focus, record.alpha)
            )
        }
        if not unfinished:
            break
    store.save_record()


def complete(plan: Plan, store: Store, runner: Runner) -> None:
    """Run all the replicates that the study asks for, and those that it takes to check its levels."""
    if plan.precision is None:
        runner.fill(plan, store)
    else:
        _run_to_precision(plan, store, runner, plan.precision)
    run_tails(plan, store, runner, ((own, method) for own in store.record.scenarios for method in own.methods))
    confirm_flags(plan, store, runner)
