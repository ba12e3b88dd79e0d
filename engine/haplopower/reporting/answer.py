"""What a study found, in sentences: the report's lead, and its paragraph for a grant or a methods section."""

import math
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from haplopower.reporting import checks, design
from haplopower.reporting.levels import INFLATED, Levels, NullRate
from haplopower.reporting.page import as_text, counted, in_clauses, in_words
from haplopower.reporting.results import Entry, Results
from haplopower.study.axes import SAMPLE_SIZES
from haplopower.study.record import Record
from haplopower.study.rows import Row

QUOTE_TITLE = "For a grant or methods section"
FIGURE_FILES = "The folder figures/ beside this page has each figure as a PNG of 300 dpi and as a PDF."
USUAL_POWER = 0.8
_MOST_LISTED, _MOST_ALONG_ONE_KEY, _MOST_QUOTED = 4, 8, 2


class _Point(NamedTuple):
    entry: Entry
    row: Row

    @property
    def value(self) -> float:
        return self.row.value or 0.0


def percent(value: float) -> str:
    """To a tenth of a point, as the tables round it, or two digits if small. Nothing is rounded up to 80% or 100%."""
    if 0 < value < 0.01:
        return f"{100 * value:.{1 - math.floor(math.log10(100 * value))}f}%"
    for mark in (USUAL_POWER, 1.0):
        value = min(value, mark - 0.001) if value < mark else value
    return f"{100 * round(value, 3):.{0 if value in (0, 1) else 1}f}%"


def span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(percent, ordered[:1] + ordered[-1:])))


def _points(entries: list[Entry], target: str, measure: str, alpha: float | None = None) -> list[_Point]:
    rows = ((entry, entry.get(target, measure, alpha)) for entry in entries)
    return [_Point(entry, row) for entry, row in rows if row and row.value is not None]


def _constant(points: list[_Point]) -> list[str]:
    """The varied keys that do not tell these scenarios apart."""
    keys = points[0].entry.scenario.values
    return [key for key in keys if len({as_text(point.entry.scenario.values[key]) for point in points}) == 1]


def _at(point: _Point, without: list[str]) -> str:
    given = design.said(point.entry.scenario.values, without)
    return percent(point.value) + f" with {given}" * bool(given)


def _spread(points: list[_Point], scenarios: int) -> str:
    """One rate with its interval, a few in turn, or the range of many."""
    if len(points) == 1:
        ((entry, row),) = points
        interval = f"95% Monte Carlo interval {percent(row.lower or 0)} to {percent(row.upper or 0)}"
        return f"{percent(row.value or 0)} ({interval})" + f" in {design.place(entry)}" * (scenarios > 1)
    same = _constant(points) if len(points) == scenarios else []
    low, high = min(points, key=lambda point: point.value), max(points, key=lambda point: point.value)
    if low.value == high.value:
        where = "every scenario" if len(points) == scenarios else counted(len(points), "scenario")
        return f"{percent(low.value)} in {where}"
    if len(points) <= (_MOST_ALONG_ONE_KEY if len(low.entry.scenario.values) - len(same) == 1 else _MOST_LISTED):
        return in_clauses([_at(point, same) for point in points])
    return f"between {_at(low, same)}, and {_at(high, same)}"


def _enough(points: list[_Point]) -> str:
    """Where many powers reach the usual target: by sample size if that makes a short list, or else as a count."""
    same, target = _constant(points), f"{USUAL_POWER:.0%}"
    reached = sum(point.value >= USUAL_POWER for point in points)
    sizes = [key for key in SAMPLE_SIZES if key not in same and all(p.entry.scenario.values.get(key) for p in points)]
    curves: dict[str, list[_Point]] = {}
    for point in sorted(points, key=lambda point: point.entry.scenario.values[sizes[0]]) if sizes else ():
        curves.setdefault(design.said(point.entry.scenario.values, [*same, sizes[0]]), []).append(point)
    if not (0 < len(curves) <= _MOST_LISTED and 0 < reached < len(points)) or min(map(len, curves.values())) < 2:
        return f"It was {target} or more in {reached:,} of {len(points):,} scenarios."
    found, short = [], []
    for others, curve in curves.items():
        first = next((point for point in curve if point.value >= USUAL_POWER), None)
        size = design.said({sizes[0]: (first or curve[-1]).entry.scenario.values[sizes[0]]})
        if first:
            found.append(f"{size} ({percent(first.value)})" + f" for {others}" * bool(others))
        else:
            short.append(f"{percent(curve[-1].value)} with {size} for {others}")
    rest = f" The largest fell short, at {in_clauses(short)}." * bool(short)
    return f"The smallest sample tried that gave {target} was {in_clauses(found)}.{rest}"


def _level(rates: list[NullRate], results: Results, levels: Levels) -> str:
    if not rates:
        return "Its type I error was not checked."
    found = f"Its type I error was {span(rate.value for rate in rates)}"
    inflated = [rate for rate in rates if levels.verdict(rate.entry, rate.row) == INFLATED]
    if inflated:
        where = f" in {len(inflated):,} of {len(rates):,} scenarios" * (len(inflated) < len(rates))
        stratified = all(design.is_stratified(results.record, rate.entry.scenario) for rate in inflated)
        cause = ", where the population is stratified" * stratified
        return f"{found}, which is inflated{where}{cause}: it does not hold its level there."
    if any(replicates * alpha < checks.FEWEST_EXPECTED for replicates, alpha, _ in (rate.law for rate in rates)):
        return f"{found}, on too few data sets to confirm that level."
    return f"{found}."


def subject(method: str, test: str, alpha: float) -> str:
    return f"At alpha = {alpha:g}, {method}" + f"'s test of {test}" * (test != "association")


def _tested(results: Results, levels: Levels, entries: list[Entry], test: str, alpha: float, brief: bool) -> str:
    method, powers = entries[0].method, _points(entries, test, "power", alpha)
    rates = [NullRate(*point) for point in _points(entries, test, "type1_error", alpha)]
    start = subject(method, test, alpha)
    if not powers:
        return f"{start} had no effect to detect. {_level(rates, results, levels)}" if rates else ""
    if brief and len(powers) > 1:
        over = f"over {counted(len(powers), 'scenario')}"
        return f"{start} had a power of {span(p.value for p in powers)} {over}. {_level(rates, results, levels)}"
    sentences = [f"{start} had a power of {_spread(powers, len(results.record.scenarios))}."]
    sentences += [_enough(powers)] if len(powers) > _MOST_LISTED and len({p.value for p in powers}) > 1 else []
    return " ".join([*sentences, _level(rates, results, levels)])


def _untested(results: Results, entries: list[Entry]) -> Iterator[str]:
    """The first of each rate that the method pairs with a null one. No level holds those, so they are no power."""
    for measure in entries[0].outputs.null_rates:
        for target in [row.target for row in entries[0].scores() if row.measure == measure][:1]:
            own, null = _points(entries, target, measure), _points(entries, target, f"null_{measure}")
            if own:
                name = f"{entries[0].method}'s {measure} for {target}".replace("_rate", " rate")
                yield f"{name} was {_spread(own, len(results.record.scenarios))}."
                yield f"Without a genetic effect it was {span(point.value for point in null)}." * bool(null)
                yield "This is not power, since no test holds it to a level."


def _recovered(results: Results, entries: list[Entry]) -> Iterator[str]:
    method = entries[0].method
    for target in dict.fromkeys(row.target for e in entries for row in e.scores() if row.measure == "recovery"):
        shares = span(point.value for point in _points(entries, target, "recovery"))
        if shares and not design.is_told(results.record, method, target):
            yield f"{method} picked the true {target.replace('_', ' ')} in {shares} of data sets."


def findings(results: Results, levels: Levels, in_full: float = math.inf) -> list[str]:
    """A paragraph for each method and level. After the first `in_full`, they give only the range of power."""
    paragraphs, numbers = list[str](), count()
    for method, entries in results.by_method.items():
        tests = dict.fromkeys(entry.main_test for entry in entries if entry.main_test)
        own = [
            _tested(results, levels, entries, test, alpha, next(numbers) >= in_full)
            for test in tests
            for alpha in results.record.alpha
        ]
        *first, last = [text for text in own if text] or [""]
        last = " ".join(filter(None, [last, *_untested(results, entries), *_recovered(results, entries)]))
        paragraphs += [*first, last or f"{method} gave no test."]
    return paragraphs or ["No replicate has been run yet."]


def opening(record: Record, aim: str) -> str:
    return f"We used simulation, with haplopower {record.versions['haplopower']} (seed {record.seed}), to {aim}."


def analysed(record: Record) -> str:
    return f"The data were analysed with {in_words(design.methods(record), most=99)}. {design.sources(record)}".strip()


def grant_paragraph(results: Results, levels: Levels) -> str:
    record, failed = results.record, checks.failures(results)
    rows = [row for entry in results.entries for row in entry.rows.values() if row.target == entry.main_test]
    powers = [row for row in rows if row.measure == "power"]
    scenarios = f" for each of {counted(len(record.scenarios), 'scenario')}" * (len(record.scenarios) > 1)
    twins = any(row.null_from == "twin" for row in rows)
    sentences = [
        "[Partial run: finish it before quoting this.]" * (not results.summary.complete),
        opening(record, "estimate power" if powers else "study the methods' behaviour"),
        *design.data(record),
        f"We simulated {design.data_sets(results)}{scenarios}.",
        "Type I error was measured in the same design without a genetic effect on the trait." * twins,
        analysed(record),
        *findings(results, levels, _MOST_QUOTED),
    ]
    if len(results.record.scenarios) > 1 and powers:  # a single one has its own interval
        reach = [abs((end or 0.0) - (row.value or 0.0)) for row in powers for end in (row.lower, row.upper)]
        points = math.ceil(1000 * max(reach)) / 10
        sentences.append(f"The powers' Monte Carlo error is at most ±{points:.1f} percentage points (95% intervals).")
    if failed:
        who = in_words(failure.entry.method for failure in failed)
        sentences.append(
            f"Up to {percent(failed[0].share)} of fits failed ({who}); a failed fit counted as not rejecting."
        )
    return " ".join(filter(None, sentences))
