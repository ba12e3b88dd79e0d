"""How power spreads over the causal variants, where each replicate draws its own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import fdtrc

from haplopower.genetics.outcomes import CAUSAL
from haplopower.methods.base import Test
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.study import measures
from haplopower.study.cell import Cell
from haplopower.study.columns import TableBuilder
from haplopower.study.focus import Focus, tests_with
from haplopower.study.record import MethodRecord, Record, ScenarioRecord
from haplopower.study.rows import Row, is_null

FREQUENCY, QUARTERS = "frequency", 4
_ROUNDING = 1e-9  # relative; measures that differ by less are the same
_FEWEST_FOR_EACH = 2  # replicates for a variant, on average, to tell its power from Monte Carlo error


class Part(NamedTuple):
    """Some of the replicates, with their power and with the measure that sets them apart."""

    name: str  # a variant's, or a quarter's number from 1
    mean: float
    least: float
    most: float
    power: Row


class Scatter(NamedTuple):
    """Standard deviations of power over the variants, by a one-way analysis of variance."""

    seen: float
    net: float  # without what Monte Carlo error adds
    p: float  # of the test that every variant has the same power


@dataclass(frozen=True)
class Spread:
    scenario: int
    method: str  # its full label
    power: Row  # of all the replicates
    by: str  # the measure of a replicate's causal set that orders the quarters
    quarters: list[Part]  # replicates that tie stay together, so some may be missing
    variants: list[Part]  # with their frequencies, where each replicate has one
    scatter: Scatter | None


class SpreadRow(NamedTuple):
    """The columns of power_spread.csv, after `method`."""

    test: str
    alpha: float | None
    by: str
    variant: str | None
    quarter: int | None
    mean: float
    least: float
    most: float
    power: float | None
    mcse: float | None
    lower: float | None
    upper: float | None
    replicates: int


def _ranks(values: Floats) -> Ints:
    """From 0, with one for all that are the same but for rounding."""
    order, ranks = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    ranks[order] = np.cumsum(np.r_[False, np.diff(values[order]) > _ROUNDING * np.abs(values[order][1:])])
    return ranks


def _quarters(values: Floats) -> Ints:
    """Ties go where the middle one would."""
    ranks = _ranks(values)
    counts = np.bincount(ranks)
    return (QUARTERS * (counts.cumsum() - counts / 2) / len(values)).astype(np.int64)[ranks]


def scatter_of(groups: Ints, rejected: Flags) -> Scatter | None:
    """`groups` numbers each replicate's variant from 0, with none left out."""
    sizes, total = np.bincount(groups), len(groups)
    if len(sizes) < 2 or total < _FEWEST_FOR_EACH * len(sizes):
        return None
    rates = np.bincount(groups, rejected) / sizes
    between = float(sizes @ (rates - rejected.mean()) ** 2) / (len(sizes) - 1)
    within = float(sizes @ (rates * (1 - rates))) / (total - len(sizes))
    typical = (total - float(sizes @ sizes) / total) / (len(sizes) - 1)
    if within:
        p = float(fdtrc(len(sizes) - 1, total - len(sizes), between / within))
    else:
        p = 0.0 if between else 1.0
    return Scatter(math.sqrt(between / typical), math.sqrt(max(between - within, 0.0) / typical), p)


class _Tested(NamedTuple):
    name: str
    test: Test
    alpha: float
    p: Floats

    def power(self, among: Ints | slice) -> Row:
        p = self.p[among]
        value, mcse, lower, upper, used = measures.rejection(p, self.alpha, self.test.shared_null)
        return Row(self.name, self.alpha, "power", value, mcse, used, int(np.isnan(p).sum()), used, lower, upper)

    def parts(self, groups: Ints, names: list[str], values: Floats) -> list[Part]:
        members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups, minlength=len(names)).cumsum()[:-1])
        found = []
        for name, own in zip(names, members, strict=True):
            if len(own):
                least, most = float(values[own].min()), float(values[own].max())
                mean = least if least == most else float(values[own].mean())
                found.append(Part(name, mean, least, most, self.power(own)))
        return found


def _measure(drawn: dict[str, Floats], is_single: bool) -> str | None:
    """A lone variant goes by its frequency. A set goes by its strength, unless all have the same."""
    if is_single:
        return FREQUENCY
    strength_first = sorted(drawn, key=lambda name: name == FREQUENCY)
    return next((name for name in strength_first if _ranks(drawn[name]).any()), None)


def spreads(
    record: Record, number: int, scenario: ScenarioRecord, method: MethodRecord, cell: Cell
) -> Iterator[Spread]:
    """Of the test that the study is about, at each alpha."""
    blocks = [block for block in cell.blocks if block[0] == CAUSAL and block[1] is not None]
    if not blocks:
        return
    outputs, focus = record.outputs[method.outputs], Focus.of(record)
    tests = tests_with(outputs, cell.tests)
    test = focus.find(focus.names[0], tests)
    if test is None or test not in cell.tests or is_null(test, scenario, outputs):
        return
    drawn = {str(measure): fields["value"] for (_, measure), fields in cell.read(blocks)}
    is_single = (CAUSAL, None) in cell.fields
    if (by := _measure(drawn, is_single)) is None:
        return
    quarters, p = _quarters(drawn[by]), cell.p_values(test)
    names, variants = np.unique(cell.choices(CAUSAL) if is_single else [], return_inverse=True)
    if len(names) == 1:  # only its sign was drawn
        return
    for alpha in record.alpha:
        tested, by_variant, scatter = _Tested(test, tests[test], alpha, p), [], None
        if is_single:
            by_variant = sorted(tested.parts(variants, names.tolist(), drawn[by]), key=lambda part: part.mean)
            scatter = scatter_of(variants, p <= alpha)
        by_quarter = tested.parts(quarters, [str(own + 1) for own in range(QUARTERS)], drawn[by])
        yield Spread(number, method.full_label, tested.power(slice(None)), by, by_quarter, by_variant, scatter)


def _row(by: str, variant: str | None, quarter: int | None, part: Part) -> SpreadRow:
    row = part.power
    figures = (part.mean, part.least, part.most, row.value, row.mcse, row.lower, row.upper)
    return SpreadRow(row.target, row.alpha, by, variant, quarter, *figures, row.replicates)


def spread_table(found: list[Spread]) -> pa.Table:
    table = TableBuilder(SpreadRow, method=str)
    for own in found:
        table.add(own.scenario, (_row(own.by, None, int(part.name), part) for part in own.quarters), own.method)
        table.add(own.scenario, (_row(own.by, part.name, None, part) for part in own.variants), own.method)
    return table.table()
