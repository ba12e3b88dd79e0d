"""Which figures a study gets, each in the form that suits its grid."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from haplopower.pages.drawing import Panel, draw_panels
from haplopower.pages.page import BARS_NOTE, Picture, as_label, in_words, joined
from haplopower.reporting import diagnostics
from haplopower.reporting.arrangement import Arrangement, Mark, arrange_marks, option_remarks
from haplopower.reporting.grids import draw_heat_maps, draw_margins, draw_nested_loop
from haplopower.reporting.levels import Levels, NullRate, is_mere_bound
from haplopower.reporting.naming import name_of
from haplopower.reporting.rates import USUAL_POWER
from haplopower.reporting.results import Finding, Results, found_in
from haplopower.reporting.spread_figure import draw_spread
from haplopower.reporting.tables import ADJUSTED_NOTE, other_tests
from haplopower.study.record import Record
from haplopower.study.rows import SIZE_ADJUSTED, Row
from haplopower.study.store import Store

_MOST_ROWS, _MOST_PARAMETERS = 4, 3
_POWERS = ("power", SIZE_ADJUSTED)
_HOW_TO_READ = {
    "curves": BARS_NOTE,
    "listed": f"{BARS_NOTE} The table of scenarios says what each one is.",
    "heat": "The tables give the Monte Carlo errors.",
    "margins": "A point is the median over all scenarios with that value, and its bar runs from their least to most.",
    "loop": "Each step is a scenario, and the grey steps below give its keys. The tables give the Monte Carlo errors.",
}


class Quantity(NamedTuple):
    """One row of panels."""

    target: str
    measure: str
    label: str
    alpha: float | None = None


Points = list[Finding]


def _has_weighted(points: Points) -> bool:
    return any(own.row.is_weighted for own in points)


def _over_alpha(row: Row) -> Row:
    ends = {name: getattr(row, name) / row.alpha for name in ("value", "lower", "upper")}
    return row._replace(alpha=1.0, **ends)


def _points(results: Results, quantity: Quantity) -> Points:
    """Where every fit failed there is nothing to draw."""
    found = found_in(results.entries, quantity.target, quantity.measure, quantity.alpha)
    if _has_weighted(found):  # whose axis a bound would dwarf
        found = [own for own in found if not is_mere_bound(own.row)]
    return [own for own in found if own.row.failed_share < 1]


def _arrangement(results: Results, found: Iterable[Points]) -> Arrangement:
    """Of the scenarios that have something to show."""
    marks = [Mark(e.number, e.planned, (e.source(row), e.planned.key)) for points in found for e, row in points]
    return arrange_marks(marks, results.named)


def _panels(arrangement: Arrangement, quantity: Quantity, points: Points) -> list[Panel]:
    targets = dict.fromkeys(_POWERS, USUAL_POWER) | {"type1_error": quantity.alpha, "bias": 0.0, "coverage": 0.95}
    is_rate = quantity.measure not in ("type1_error", "bias", "coverage")
    rest: Any = {"reference": targets.get(quantity.measure), "is_rate": is_rate, "joined": arrangement.kind == "curves"}
    words, unit = quantity.label, 1.0
    if in_multiples := _has_weighted(points):
        unit = quantity.alpha or 1.0
        words = f"Type I error over alpha = {unit:g}, {name_of(quantity.target)}"
        rest |= {"reference": 1.0, "is_multiple": True}
    titles = {number: arrangement.facet(number) for number in arrangement.numbers}
    panels = {title: Panel(title, arrangement.x_label, words, **rest) for title in titles.values()}
    for entry, row in points:
        for number in (own for own in arrangement.places(entry.number, entry.planned) if own in titles):
            panel, (label, x) = panels[titles[number]], arrangement.spot(number, arrangement.series(entry.planned))
            panel.series.setdefault(label, []).append((x, _over_alpha(row) if in_multiples else row))
            if quantity.measure == "type1_error":
                lower, upper = NullRate(entry, row).band
                panel.bands.setdefault(label, []).append((lower / unit, upper / unit))
    return list(panels.values())


def _draw(path: Path, found: dict[Quantity, Points], arrangement: Arrangement, caption: str, record: Record) -> Picture:
    methods = list(dict.fromkeys(map(arrangement.series, record.methods)))
    drawn = [entry.planned for points in found.values() for entry, _ in points]
    rows = [_panels(arrangement, quantity, points) for quantity, points in found.items()]
    rows = [row for row in rows if any(panel.series for panel in row)]
    if arrangement.kind == "heat":
        draw_heat_maps(path, [panel for (panel,) in rows], arrangement)
    elif arrangement.kind in ("loop", "margins"):
        draw = draw_nested_loop if arrangement.kind == "loop" else draw_margins
        draw(path, [panel for (panel,) in rows], arrangement, methods)
    else:
        draw_panels(path, rows, methods if arrangement.axes and not arrangement.colour else ())
    remarks = [caption, _HOW_TO_READ[arrangement.kind], *option_remarks(arrangement, drawn)]
    if arrangement.kind != "heat" and any(quantity.measure in _POWERS for quantity in found):
        remarks.append(f"The dashed line is {USUAL_POWER:.0%}.")
    if arrangement.colour:
        remarks.append(f"The method is {arrangement.series(drawn[0])}.")
    if arrangement.kind != "margins" and any(quantity.measure == "type1_error" for quantity in found):
        mark = "A dot marks a rate outside the range that" if arrangement.kind == "heat" else "The grey band"
        remarks.append(f"{mark} holds 95% of the rates of a test of exact level, on as many replicates.")
    if any(map(_has_weighted, found.values())):
        remarks.append("Multiples of alpha are by importance sampling. A mere bound is left out.")
    remarks += [
        f"The {as_label(rider)} changes along with the {as_label(key)}." for rider, key in arrangement.riders.items()
    ]
    return Picture(path, " ".join(remarks))


class _Figure(NamedTuple):
    name: str
    quantities: list[Quantity]
    caption: str
    beside: tuple[Quantity, ...] = ()  # rows that it must not be seen without


def _overstated(results: Results, levels: Levels, powers: list[Quantity]) -> str:
    """For a caption."""
    found = (own for quantity in powers for own in _points(results, quantity))
    methods = in_words(entry.subject for entry, row in found if levels.overstates(entry, row.target, row.alpha))
    return f"The type I error of {methods} is too high, so compare by size-adjusted power." if methods else ""


def _test_figures(results: Results, levels: Levels) -> Iterator[_Figure]:
    def rows(tests: list[str], measure: str, word: str) -> list[Quantity]:
        return [
            Quantity(test, measure, f"{word}, {name_of(test)}, at alpha = {alpha:g}", alpha)
            for alpha in results.record.alpha
            for test in tests
        ]

    leading = results.leading_tests
    which = in_words(f"the {name_of(test)}" for test in leading)
    powers = rows(leading, "power", "Power")
    caution = _overstated(results, levels, powers)
    yield _Figure("power", powers, joined(f"Power of {which}.", caution))
    if caution:
        adjusted = [
            Quantity(
                own.target, SIZE_ADJUSTED, f"Size-adjusted power, {own.target}, at alpha = {own.alpha:g}", own.alpha
            )
            for own in powers
        ]
        yield _Figure(SIZE_ADJUSTED, adjusted, ADJUSTED_NOTE)
    once = f"Type I error of {which}. A null that several scenarios share is drawn once."
    yield _Figure("type1_error", rows(leading, "type1_error", "Type I error"), once)
    if len(results.record.scenarios) > 1:
        plotted = {name for outputs in results.outputs for name, test in outputs.tests.items() if test.plotted}
        others = rows([name for name in other_tests(results) if name in plotted], "power", "Power")
        caption = joined("Power of the other tests.", _overstated(results, levels, others))
        yield _Figure("power_other_tests", others, caption)


def _estimate_figures(results: Results) -> Iterator[_Figure]:
    """Each method's leading parameter comes before any method's second."""
    own = [dict.fromkeys(n for e in entries for n in e.leading_parameters) for entries in results.by_subject.values()]
    names = list(dict.fromkeys(name for rank in zip_longest(*own) for name in rank if name))[:_MOST_PARAMETERS]
    shown = [(entry, name) for entry in results.entries for name in names if entry.get(name, "bias")]
    given = dict.fromkeys(row.target for entry, name in shown for row in entry.recoveries(name))
    notes = dict.fromkeys(f"{e.subject}: {note}." for e, name in shown if (note := e.outputs.parameters[name].note))
    remark = "These rest on the fits that picked the true one, whose share is drawn last." if given else ""
    picked = dict.fromkeys(target for entry in results.entries for target in entry.picks())
    recoveries = {target: Quantity(target, "recovery", f"Recovery of {as_label(target)}") for target in picked}
    alone = [quantity for target, quantity in recoveries.items() if target not in given]
    yield _Figure("recovery", alone, "How often the true one was picked.")
    for measure, word in (("bias", "Bias"), ("coverage", "Coverage of 95% intervals")):
        rows = [Quantity(name, measure, f"{measure.capitalize()}: {name}") for name in names]
        yield _Figure(measure, rows, joined(f"{word}.", remark, *notes), tuple(recoveries[target] for target in given))


def _rate_figure(results: Results) -> _Figure:
    """Rates that are not those of a test, each over its own without a genetic effect."""
    rows = [
        Quantity(target, name, f"{name.replace('_', ' ').capitalize()}: {target}")
        for target, measure in dict.fromkeys(pair for entry in results.entries for pair in entry.paired_rates())
        for name in (measure, f"null_{measure}")
    ]
    return _Figure("rates", rows, "These rates are not power. A null rate is that without a genetic effect.")


def draw_figures(results: Results, levels: Levels, store: Store) -> dict[str, list[Picture]]:
    """Draw into the store's figures/, and return the pictures of each figure by its name."""
    folder, pictures = store.folder / "figures", {}
    figures = [*_test_figures(results, levels), _rate_figure(results), *_estimate_figures(results)]
    for name, quantities, caption, beside in figures:
        if not (found := [(own, points) for own in quantities if (points := _points(results, own))]):
            continue
        if len(found) > _MOST_ROWS:
            caption += " The tables have the rest."
        shown = dict(found[:_MOST_ROWS]) | {own: _points(results, own) for own in beside}
        arrangement = _arrangement(results, shown.values())
        pictures[name] = [_draw(folder / f"{name}.png", shown, arrangement, caption, results.record)]
        if name == "power" and arrangement.kind == "curves" and arrangement.suits_heat:
            as_map = replace(arrangement, kind="heat", colour=None, facets=[])
            pictures[name].append(_draw(folder / "power_map.png", shown, as_map, caption, results.record))
    pictures["power_spread"] = draw_spread(results, folder / "power_spread.png")
    pictures["qq"] = diagnostics.draw_qq(results, levels, store, folder / "qq.png")
    pictures["zipper"] = diagnostics.draw_zippers(results, store, folder / "zipper.png")
    return pictures
