"""The rows of the summary for one scenario and method."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from haplopower.genetics.outcomes import CAUSAL, on_scale
from haplopower.methods.base import Outputs, Parameter, Test
from haplopower.numerics.arrays import Flags, Floats
from haplopower.study import measures
from haplopower.study.cell import Cell
from haplopower.study.chunk_files import CONFIRMATION
from haplopower.study.chunks import SUMMARISED, Block
from haplopower.study.focus import OVERALL, chosen_test, declares_its_tests
from haplopower.study.record import MethodRecord, ScenarioRecord, cell_name
from haplopower.study.rows import (
    FRESH,
    IMPORTANCE,
    Row,
    count_missing,
    fresh_key,
    is_null,
    is_null_in_twin,
    row_of,
    sampled_from,
    size_adjusted,
    truth_for,
)
from haplopower.study.significant import among_significant
from haplopower.study.store import Store
from haplopower.study.true_level import FEWEST_BEYOND, TrueLevel, true_level
from haplopower.study.weighted import DEGENERATE, Tail, Tails, are_too_few

_CONTRADICTED = 1e-3  # the chance of so many plain rejections, if the tilted ones were right


def _score(target: str, measure: str, values: Floats, failed: int) -> Row:
    if measure == "recovery":  # of all replicates, though a user's method need not pick in each
        values = np.nan_to_num(values)
    figure = measures.of_score(measure, values[~np.isnan(values)])
    return row_of(target, measure, figure, len(values), max(failed, count_missing(values)))


def _weighted(plain: Row, tail: Tail) -> Row | None:
    """The same rate from tilted replicates, unless their weights are degenerate."""
    if (figure := tail.level(plain.alpha or 0.0)) is None:
        return None
    return plain._replace(**figure._asdict(), replicates=tail.replicates, failed=tail.failed, sampling=IMPORTANCE)


def _with_tail(plain: Row, tail: Tail | str) -> tuple[Row, TrueLevel | str]:
    """The better of the two estimates of a type I error, and the cut-off. Without a tail, `tail` says why."""
    if not isinstance(tail, str):
        weighted, rejections = _weighted(plain, tail), round((plain.value or 0.0) * plain.replicates)
        if weighted and special.bdtrc(rejections - 1, plain.replicates, weighted.upper or 0.0) < _CONTRADICTED:
            tail = "the plain replicates rejected more often than its importance sampling explains"
        elif weighted or rejections >= FEWEST_BEYOND:
            return weighted if weighted and weighted.used > rejections else plain, tail.true_level(plain.alpha or 0.0)
        else:
            return _with_tail(plain, DEGENERATE)[0], tail.true_level(plain.alpha or 0.0)
    note = f"its type I error rests on plain replicates, which are too few for alpha, since {tail}"
    return plain._replace(note="; ".join(filter(None, [plain.note, note]))), tail


def _estimate_rows(
    target: str, parameter: Parameter, fields: dict[str, Floats], true: float | None, right: Flags | None
) -> Iterator[Row]:
    """To spare memory, it cuts `fields` down to the fits that count: those with an estimate, and a `right` pick."""
    counts = ~np.isnan(fields["estimate"])
    count, missing = len(counts), count_missing(fields["estimate"])
    if right is not None:
        counts &= right
    if not counts.all():
        for field in fields:
            fields[field] = fields[field][counts]
    for name, figure in measures.of_estimates(fields, true).items():
        yield row_of(target, name, figure, count, missing, truth=true, note=parameter.note or None)


def _in_order(cell: Cell, outputs: Outputs) -> list[Block]:
    """Targets that depend on the data come by name, since the order in which chunks met them is an accident."""
    declared = list(dict.fromkeys([OVERALL, *outputs.tests, *outputs.parameters]))
    scores = [block for block in cell.blocks if block[1] is not None and block[0] != CAUSAL]
    others = sorted(target for target, measure in cell.blocks if measure is None and target not in declared)
    return [*((target, None) for target in declared + others if (target, None) in cell.fields), *scores]


def _read(
    cell: Cell, outputs: Outputs, blocks: list[Block], only: Sequence[str]
) -> Iterator[tuple[Block, dict[str, Floats]]]:
    """Without those fields of undeclared targets that none of the study's own replicates has."""
    for (target, measure), fields in cell.read(blocks, only):
        if measure is None and target not in outputs.tests and target not in outputs.parameters:
            for field in [field for field, values in fields.items() if np.isnan(values).all()]:
                del fields[field]
        yield (target, measure), fields


class _Null(NamedTuple):
    """One test's type I errors, and its cut-offs by alpha."""

    rows: list[Row]
    levels: dict[float, TrueLevel | str]


class _Twin(NamedTuple):
    """What one method gave on a null twin."""

    rows: dict[Block, list[Row]]
    levels: dict[str, dict[float, TrueLevel | str]]  # by test and alpha


class Summariser:
    def __init__(self, store: Store) -> None:
        self.store, self.record = store, store.record
        self._twins: dict[tuple[str, str, str], _Twin] = {}
        self._tails: tuple[tuple[str, str], Tails | None] = ("", ""), None  # the latest, with their keys
        self._fresh: dict[tuple[str, str], dict[tuple[str, float | None], Row]] = {}

    @cached_property
    def _confirmation(self) -> Store:
        return Store(self.store.folder / CONFIRMATION, self.record)

    def _rejections(self, target: str, outputs: Outputs, p: Floats, null_from: str | None) -> list[Row]:
        test, failed = outputs.tests.get(target, Test()), count_missing(p)
        measure = "type1_error" if null_from else "power"
        rest = {"null_from": null_from, "note": test.note or None}
        return [
            row_of(target, measure, measures.rejection(p, alpha, test.shared_null), len(p), failed, alpha=alpha, **rest)
            for alpha in self.record.alpha
        ]

    def _checks(self, key: str, method: MethodRecord) -> Cell | None:
        """Fresh or tilted null replicates. There are none unless the run asked for them, and they are all stored."""
        if cell_name(key, method.key) not in self.record.counts or self._confirmation.missing(key, method.key):
            return None
        return Cell(self._confirmation, key, method.key)

    def _tail(self, method: MethodRecord, test: str) -> Tail | str:
        """Or why there is none, if there is a reason to give."""
        keys = (method.tilted, method.key)
        if self._tails[0] != keys:
            cell = self._checks(method.tilted, method)
            self._tails = keys, Tails(cell) if cell else None
        if self._tails[1] is None:
            return method.why_not_tilted and f"importance sampling cannot be done where {method.why_not_tilted}"
        return self._tails[1].of(test)

    def _under_the_null(self, method: MethodRecord, test: str, p: Floats, null_from: str) -> _Null:
        """In a design without a genetic effect."""
        outputs = self.record.outputs[method.outputs]
        null = _Null(self._rejections(test, outputs, p, null_from), {})
        tail = self._tail(method, test) if are_too_few(len(p), min(self.record.alpha)) else ""
        for k, alpha in enumerate(self.record.alpha):
            null.levels[alpha] = level = true_level(p, alpha, outputs.tests.get(test, Test()).shared_null)
            if tail and are_too_few(len(p), alpha):
                null.rows[k], weighted = _with_tail(null.rows[k], tail)
                null.levels[alpha] = f"{level}, and {weighted}" if isinstance(weighted, str) else weighted
        return null

    def _in_scenario(self, scenario: ScenarioRecord, method: MethodRecord, test: str, p: Floats) -> list[Row]:
        """The type I errors of a test whose null the scenario itself makes true."""
        if scenario.null_key == scenario.key:
            return self._under_the_null(method, test, p, "scenario").rows
        return self._rejections(test, self.record.outputs[method.outputs], p, "scenario")

    def _twin(self, scenario: ScenarioRecord, method: MethodRecord) -> _Twin:
        if scenario.twin_key is None or scenario.twin_key == scenario.key:
            return _Twin({}, {})
        keys, outputs = (scenario.twin_key, method.key, method.tilted), self.record.outputs[method.outputs]
        if keys not in self._twins:
            cell, rows, levels = Cell(self.store, scenario.twin_key, method.key), {}, {}
            nulls = [b for b in cell.blocks if b[1] is None and is_null_in_twin(b[0], scenario, outputs)]
            for block, fields in _read(cell, outputs, nulls, ["p"]):
                if fields:
                    rows[block], levels[block[0]] = self._under_the_null(method, block[0], fields["p"], "twin")
            for block, fields in cell.read([block for block in cell.blocks if block[1] in outputs.null_rates]):
                rows[block] = [_score(block[0], f"null_{block[1]}", fields["value"], 0)._replace(null_from="twin")]
            self._twins[keys] = _Twin(rows, levels)
        return self._twins[keys]

    def true_levels(self, scenario: ScenarioRecord, method: MethodRecord, test: str) -> dict[float, TrueLevel | str]:
        """By alpha. There are none unless the scenario has a twin in which the test's null is true."""
        return self._twin(scenario, method).levels.get(test, {})

    def _fresh_rows(self, source: str, method: MethodRecord) -> dict[tuple[str, float | None], Row]:
        """By test and alpha."""
        keys, outputs = (fresh_key(source), method.key), self.record.outputs[method.outputs]
        if keys not in self._fresh and (cell := self._checks(keys[0], method)):
            self._fresh[keys], tails = {}, Tails(cell) if source == method.tilted else None
            for test in cell.tests:
                for plain in self._rejections(test, outputs, cell.p_values(test), None):
                    if row := _weighted(plain, tails.of(test)) if tails else plain:
                        self._fresh[keys][test, row.alpha] = row._replace(measure=FRESH)
        return self._fresh.get(keys, {})

    def _test_rows(self, scenario: ScenarioRecord, method: MethodRecord, test: str, p: Floats) -> Iterator[Row]:
        outputs = self.record.outputs[method.outputs]
        if is_null(test, scenario, outputs):
            nulls = self._in_scenario(scenario, method, test, p)
        else:
            yield from self._rejections(test, outputs, p, None)
            for alpha, level in self.true_levels(scenario, method, test).items():
                yield size_adjusted(test, alpha, p, level)
            nulls = self._twin(scenario, method).rows.get((test, None), [])
        for row in nulls:
            yield row
            if fresh := self._fresh_rows(sampled_from(scenario, method, row), method).get((test, row.alpha)):
                yield fresh._replace(null_from=row.null_from)

    def _if_significant(
        self, target: str, parameter: Parameter, fields: dict[str, Floats], true: float, p: Floats, right: Flags | None
    ) -> list[Row]:
        missing = count_missing(fields["estimate"])
        return [
            row_of(target, name, figure, len(p), missing, alpha=alpha, truth=true)
            for alpha in self.record.alpha
            for name, figure in among_significant(parameter, fields, true, p, alpha, right).items()
        ]

    def null_rates(self, scenario: ScenarioRecord, method: MethodRecord, cell: Cell) -> Iterator[Row]:
        """The type I errors among `rows`, without reading the rest."""
        outputs, blocks = self.record.outputs[method.outputs], [(test, None) for test in cell.tests]
        own: list[Block] = [block for block in blocks if is_null(block[0], scenario, outputs)]
        for (test, _), fields in _read(cell, outputs, own, ["p"]):
            if fields:
                yield from self._in_scenario(scenario, method, test, fields["p"])
        twin = self._twin(scenario, method).rows
        for block in blocks:
            if block not in own:
                yield from twin.get(block, ())

    def rows(
        self, scenario: ScenarioRecord, method: MethodRecord, cell: Cell, only: Sequence[str] = SUMMARISED
    ) -> Iterator[Row]:
        """From the stored fields in `only`."""
        outputs, count = self.record.outputs[method.outputs], cell.replicates
        truth = truth_for(scenario, outputs)
        twin, statuses = self._twin(scenario, method).rows, cell.statuses()
        failed = sum(statuses[reason] for reason in outputs.failures)
        p_values = cache(cell.p_values)
        recoveries = [block for block in cell.blocks if block[1] == "recovery"]
        recovered: dict[str, Flags] = {target: fields["value"] == 1 for (target, _), fields in cell.read(recoveries)}
        for (target, measure), fields in _read(cell, outputs, _in_order(cell, outputs), only):
            if measure is not None:
                yield _score(target, measure, fields["value"], failed)
                yield from twin.get((target, measure), ())
            if "p" in fields:
                yield from self._test_rows(scenario, method, target, fields["p"])
            if "estimate" in fields:
                parameter = outputs.parameters.get(target, Parameter())
                true = truth.values.get(on_scale(target, parameter.scale))
                picks = [recovered[choice] for choice in parameter.given if choice in recovered]
                right = np.logical_and.reduce(picks) if picks else None
                selected = []
                if true is not None and parameter.selected_by in cell.tests:
                    selected = self._if_significant(
                        target, parameter, fields, true, p_values(parameter.selected_by), right
                    )
                yield from _estimate_rows(target, parameter, fields, true, right)
                yield from selected
        if failed == count and not declares_its_tests(outputs):  # it never got to say what it tests
            test = chosen_test(self.record)
            null_from = "scenario" if is_null(test, scenario, outputs) else None
            yield from self._rejections(test, outputs, np.full(count, np.nan), null_from)
        for status in (*outputs.statuses, *outputs.failures):
            if statuses[status]:
                note = cell.commonest_error() if status == "exception" else None
                yield row_of("status", status, measures.rate(statuses[status], count), count, failed, note=note)
