"""A row of the summary, and which of a scenario's tests have a true null."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from haplopower.genetics.outcomes import Truth, on_scale
from haplopower.methods.base import Outputs, Test
from haplopower.numerics.arrays import Floats
from haplopower.numerics.random import stream_key
from haplopower.study import measures
from haplopower.study.chunk_files import CONFIRMATION
from haplopower.study.focus import OVERALL
from haplopower.study.record import MethodRecord, ScenarioRecord
from haplopower.study.true_level import TrueLevel

FRESH = "fresh_type1_error"  # the measure of the replicates that check a flagged level
SIZE_ADJUSTED = "size_adjusted_power"
IMPORTANCE = "importance"  # a kind of sampling
_TIES_NOTE = "p-values tie at the cut-off for size-adjusted power, so a share of those ties counts as rejecting"


class Row(NamedTuple):
    """The columns after `method`."""

    target: str
    alpha: float | None
    measure: str
    value: float | None
    mcse: float | None
    replicates: int
    failed: int
    used: int
    lower: float | None
    upper: float | None
    truth: float | None = None
    null_from: str | None = None  # for a rate under the null: "scenario" or "twin"
    note: str | None = None
    sampling: str | None = None  # IMPORTANCE for a rate from tilted replicates, whose `used` are effective rejections

    @property
    def is_weighted(self) -> bool:
        return self.sampling == IMPORTANCE

    @property
    def failed_share(self) -> float:
        return self.failed / self.replicates

    @property
    def mostly_failed(self) -> bool:
        """Its rate then says more about the failures than about the test."""
        return 2 * self.failed > self.replicates

    @property
    def is_rejection_rate(self) -> bool:
        """Every test has one of these at each alpha."""
        return self.measure in ("power", "type1_error")

    @property
    def times_alpha(self) -> float:
        return (self.value or 0.0) / (self.alpha or 1.0)


def fresh_key(design_key: str) -> str:
    """That of the replicates which check a design's flagged levels."""
    return f"{stream_key(design_key, CONFIRMATION):016x}"


def source_of(scenario: ScenarioRecord, row: Row) -> str:
    """The key of the design whose replicates gave this row."""
    if row.null_from == "twin" and scenario.twin_key:
        return scenario.twin_key
    return scenario.key


def sampled_from(scenario: ScenarioRecord, method: MethodRecord, row: Row) -> str:
    """As `source_of`, or the tilted design where that gave the figure."""
    return method.tilted if row.is_weighted else source_of(scenario, row)


def truth_for(scenario: ScenarioRecord, outputs: Outputs) -> Truth:
    """In the terms of the model that a method fits."""
    if outputs.interaction is None:
        return scenario.truth
    return scenario.truth.as_fitted(outputs.interaction, outputs.interaction_action, outputs.interaction_of)


def why_failed(row: Row, rows: Iterable[Row], outputs: Outputs) -> str:
    """Words for the commonest cause of a row's failed fits. `rows` are those of the same replicates."""
    statuses = [own for own in rows if own.target == "status" and own.measure in outputs.failures]
    if not statuses or 2 * statuses[0].failed <= row.failed:
        return "no p-value for this test"
    commonest = max(statuses, key=lambda own: own.value or 0.0)
    return commonest.note or f"the status {commonest.measure}"


def row_of(target: str, measure: str, figure: measures.Measured, replicates: int, failed: int, **rest: Any) -> Row:
    value, mcse, lower, upper, used = figure
    return Row(target, rest.pop("alpha", None), measure, value, mcse, replicates, failed, used, lower, upper, **rest)


def count_missing(values: Floats) -> int:
    return int(np.count_nonzero(np.isnan(values)))


def size_adjusted(test: str, alpha: float, p: Floats, level: TrueLevel | str) -> Row:
    """Without a cut-off it has no value, and its note says why."""
    if isinstance(level, str):
        return row_of(test, SIZE_ADJUSTED, measures.NOTHING, len(p), count_missing(p), alpha=alpha, note=level)
    figure, cut_off = level.power(p), level.cut_off
    ties_matter = 0 < cut_off.share < 1 and cut_off.tied(p) > (figure.mcse or 0.0)
    note = _TIES_NOTE if ties_matter else None
    return row_of(test, SIZE_ADJUSTED, figure, len(p), count_missing(p), alpha=alpha, note=note)


def _is_among(target: str, nulls: tuple[str, ...], scenario: ScenarioRecord, outputs: Outputs) -> bool:
    """Without association, a method of association has only true nulls, but for those that the scenario declares."""
    of_association = OVERALL in outputs.tests or not outputs.tests
    declared = target in scenario.truth.values or target in scenario.covariates
    test = outputs.tests.get(target, Test())
    return (of_association and not declared and OVERALL in nulls) or on_scale(test.locus or target, test.scale) in nulls


def is_null(target: str, scenario: ScenarioRecord, outputs: Outputs) -> bool:
    """Whether the null of a method's test is true in the scenario itself."""
    return _is_among(target, truth_for(scenario, outputs).nulls, scenario, outputs)


def is_null_in_twin(target: str, scenario: ScenarioRecord, outputs: Outputs) -> bool:
    return _is_among(target, scenario.twin_nulls, scenario, outputs)
