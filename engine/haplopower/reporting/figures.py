"""The figures of a study, arranged to suit its grid."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from haplopower.numerics.special import Z_95
from haplopower.reporting.drawing import Panel, draw_panels
from haplopower.reporting.page import Picture, as_text
from haplopower.reporting.results import Entry, Results

_MOST_COLUMNS, _MOST_PAGES, _MOST_ROWS = 4, 3, 6
_OWN_FILE = re.compile(r"(power|type1_error|recovery|bias|coverage)(_other_tests)?(_\d)?\.(png|pdf)")
_BARS = "Bars are 95% Monte Carlo intervals."


@dataclass(frozen=True)
class Quantity:
    """One row of panels."""

    target: str
    measure: str
    label: str
    alpha: float | None = None


class _Arrangement:
    """One key goes along x, and the others make the columns. With one method, a second key gets the colours.

    A grid with too many columns is drawn against the scenario's number instead.
    """

    def __init__(self, results: Results) -> None:
        scenarios = results.record.scenarios
        counts = {key: len({as_text(s.values[key]) for s in scenarios}) for key in results.record.varied}
        keys = [key for key in counts if counts[key] > 1]
        self.numeric = [key for key in keys if all(type(s.values[key]) in (int, float) for s in scenarios)]
        self.x = max(keys, key=lambda key: (key in self.numeric, counts[key], key in ("n", "cases")), default=None)
        # A key that only moves with x, as in a list of scenarios, needs no panels of its own.
        others = [
            key
            for key in keys
            if self.x and len({(as_text(s.values[self.x]), as_text(s.values[key])) for s in scenarios}) > counts[self.x]
        ]
        one_method = len(scenarios[0].methods) == 1
        self.colour = next((key for key in others if one_method and counts[key] <= 6), None)
        self.facets = [key for key in others if key != self.colour]
        self.columns = list(dict.fromkeys(self.column(entry) for entry in results.entries))
        points = len(scenarios) / max(1, len(self.columns)) / (counts[self.colour] if self.colour else 1)
        self.by_number = self.x is not None and (
            len(self.columns) > _MOST_COLUMNS * _MOST_PAGES
            or points < 1.5
            or (self.x not in self.numeric and counts[self.x] > 12)
        )
        if self.by_number:
            self.colour, self.facets, self.columns = None, [], [""]

    def column(self, entry: Entry) -> str:
        values = entry.scenario.values
        return ", ".join(f"{key} = {as_text(values[key])}" for key in self.facets if values[key] is not None)

    def series(self, entry: Entry) -> str:
        return f"{self.colour} = {as_text(entry.scenario.values[self.colour])}" if self.colour else entry.method

    def position(self, entry: Entry) -> Any:
        if self.by_number or self.x is None:
            return entry.number if self.by_number else ""
        value = entry.scenario.values[self.x]
        return value if self.x in self.numeric else as_text(value) or "not set"

    @property
    def x_label(self) -> str:
        return "scenario" if self.by_number else self.x or ""


def _panels(results: Results, arrangement: _Arrangement, quantity: Quantity) -> dict[str, Panel]:
    reference = {"type1_error": quantity.alpha, "bias": 0.0, "coverage": 0.95}.get(quantity.measure)
    band = None
    if quantity.measure == "type1_error" and reference:
        half = Z_95 * math.sqrt(reference * (1 - reference) / results.record.replicates)
        band = (max(0.0, reference - half), reference + half)
    rest: dict[str, Any] = {"reference": reference, "band": band, "is_rate": reference is None}
    panels = {
        title: Panel(title, arrangement.x_label, quantity.label, joined=not arrangement.by_number, **rest)
        for title in arrangement.columns
    }
    for entry in results.entries:
        row = entry.get(quantity.target, quantity.measure, quantity.alpha)
        if row and row.value is not None:
            series = panels[arrangement.column(entry)].series
            series.setdefault(arrangement.series(entry), []).append((arrangement.position(entry), row))
    return panels


def _figures(results: Results) -> Iterator[tuple[str, list[Quantity], str]]:
    """Each figure's name, rows and caption."""
    outputs, alphas = results.outputs, results.record.alpha
    tests = list(dict.fromkeys(name for own in outputs for name, test in own.tests.items() if test.plotted))
    tests.sort(key=lambda name: name != "association")
    band = "The grey band holds 95% of the estimates for a test whose level is exactly alpha."
    for suffix, names in (("", tests[:1]), ("_other_tests", tests[1:])):
        for measure, word, remark in (("power", "Power", ""), ("type1_error", "Type I error", band)):
            rows = [Quantity(n, measure, f"{word}: {n}, alpha {alpha:g}", alpha) for n in names for alpha in alphas]
            yield measure + suffix, rows, f"{word}. {_BARS} {remark}"

    found = dict.fromkeys(row.target for e in results.entries for row in e.scores() if row.measure == "recovery")
    recoveries = {target: Quantity(target, "recovery", f"Recovery of {target}") for target in found}
    yield "recovery", list(recoveries.values()), f"How often the true one was picked. {_BARS}"

    parameters = [(name, p) for own in outputs for name, p in own.parameters.items() if p.plotted]
    names = list(dict.fromkeys(name for name, _ in parameters))[: _MOST_ROWS - 1]
    given = [
        recoveries[target]
        for target in dict.fromkeys(c for _, p in parameters for c in p.given)
        if target in recoveries
    ]
    remark = "These rest on the fits that picked the true one, whose share is in the last row. " * bool(given)
    for entry in results.entries[: len(results.record.scenarios[0].methods)]:
        for note in dict.fromkeys(p.note for p in entry.outputs.parameters.values() if p.note and p.plotted):
            remark += f"{entry.method}: {note}. "
    for measure, word in (("bias", "Bias"), ("coverage", "Coverage of 95% intervals")):
        rows = [Quantity(name, measure, f"{measure.capitalize()}: {name}") for name in names]
        if any(entry.get(name, measure) for entry in results.entries for name in names):
            yield measure, rows + given, f"{word}. {remark}{_BARS}"


def clear_figures(folder: Path) -> None:
    for path in folder.glob("*"):
        if _OWN_FILE.fullmatch(path.name):
            path.unlink()


def draw_figures(results: Results, folder: Path) -> dict[str, list[Picture]]:
    """Draw into `folder`, and return the pictures of each figure by its name."""
    arrangement = _Arrangement(results)
    pages = max(1, math.ceil(len(arrangement.columns) / _MOST_COLUMNS))
    per_page = math.ceil(len(arrangement.columns) / pages)
    pictures: dict[str, list[Picture]] = {}
    for name, quantities, caption in _figures(results):
        grid = [_panels(results, arrangement, quantity) for quantity in quantities]
        for page in range(pages):
            titles = arrangement.columns[page * per_page : (page + 1) * per_page]
            titles = [title for title in titles if any(panels[title].series for panels in grid)]
            rows = [[panels[title] for title in titles] for panels in grid if any(panels[t].series for t in titles)]
            if rows:
                path = folder / (f"{name}_{page + 1}.png" if page else f"{name}.png")
                draw_panels(path, rows[:_MOST_ROWS])
                pictures.setdefault(name, []).append(Picture(path, caption.strip()))
    return pictures
