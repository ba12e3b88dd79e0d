"""Differences in power between methods. They fit the same data sets, so the errors are paired."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from haplopower.numerics.special import Z_95
from haplopower.study import measures
from haplopower.study.cell import Cell
from haplopower.study.record import Record, ScenarioRecord


class Difference(NamedTuple):
    """The overall test's rejection rate by `method`, less that by `versus`."""

    method: str
    versus: str
    alpha: float
    measure: str  # "power", or "type1_error" in a scenario without an effect
    value: float
    mcse: float
    lower: float
    upper: float
    replicates: int


def differences(record: Record, scenario: ScenarioRecord, cells: list[Cell]) -> Iterator[Difference]:
    overall, measure = ("association", None), "type1_error" if "association" in scenario.truth.nulls else "power"
    usable = [(m, cell) for m, cell in zip(scenario.methods, cells, strict=True) if "p" in cell.fields.get(overall, ())]
    rejected = []
    for method, cell in usable if len(usable) > 1 else ():
        test = record.outputs[method.outputs].tests.get("association")
        for _, fields in cell.read([] if cell.has_gaps else [overall], "p"):
            shared = [measures.shared_null_error(fields["p"], a, test.shared_null if test else 0) for a in record.alpha]
            rejected.append((method.label, [fields["p"] <= alpha for alpha in record.alpha], shared))
    for (label, own, own_error), (versus, other, other_error) in combinations(rejected, 2):
        for level, alpha in enumerate(record.alpha):
            count = min(len(own[level]), len(other[level]))
            a, b = own[level][:count], other[level][:count]
            value = (int(np.count_nonzero(a)) - int(np.count_nonzero(b))) / count
            variance = (int(np.count_nonzero(a != b)) / count - value**2) / count
            mcse = math.sqrt(max(0.0, variance) + own_error[level] ** 2 + other_error[level] ** 2)
            # Agresti and Min's interval adds half a count to each cell, so it has width even if the two always agree.
            centre, apart = value * count / (count + 2), (int(np.count_nonzero(a != b)) + 1) / (count + 2)
            half = Z_95 * math.sqrt((apart - centre**2) / (count + 2) + own_error[level] ** 2 + other_error[level] ** 2)
            yield Difference(label, versus, alpha, measure, value, mcse, centre - half, centre + half, count)
