"""What a study found, in sentences: the report's lead, and its paragraph for a grant or a methods section."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from haplopower.pages.page import as_text, counted, in_clauses, in_words
from haplopower.reporting import checks, data_words, design, rates
from haplopower.reporting.levels import Level, Levels, NullRate, level_sentences
from haplopower.reporting.naming import name_of, subject
from haplopower.reporting.rates import USUAL_POWER
from haplopower.reporting.results import Entry, Results
from haplopower.study.axes import SAMPLE_SIZES
from haplopower.study.flags import INFLATED
from haplopower.study.record import Record
from haplopower.study.rows import Row, why_failed

QUOTE_TITLE = "For a grant or methods section"
FIGURE_FILES = "The folder figures/ beside this page has each figure as a PNG of 300 dpi and as a PDF."
_MOST_LISTED, _MOST_ALONG_ONE_KEY = 4, 8
_MOST_QUOTED = 2  # of methods and levels, in full


class _Point(NamedTuple):
    entry: Entry
    row: Row

    @property
    def value(self) -> float:
        return self.row.value or 0.0


def _span(points: list[_Point]) -> str:
    return rates.span([point.row for point in points])


def _points(entries: list[Entry], target: str, measure: str, alpha: float | None = None) -> list[_Point]:
    rows = ((entry, entry.get(target, measure, alpha)) for entry in entries)
    return [_Point(entry, row) for entry, row in rows if row and row.value is not None]


def _constant(points: list[_Point]) -> list[str]:
    """The varied keys that do not tell these scenarios apart."""
    keys = points[0].entry.scenario.values
    return [key for key in keys if len({as_text(point.entry.scenario.values[key]) for point in points}) == 1]


def _at(point: _Point, without: list[str]) -> str:
    given = data_words.said(point.entry.scenario.values, without)
    return f"{rates.rate(point.row)} with {given}" if given else rates.rate(point.row)


def _scenarios(points: list[_Point], scenarios: int) -> str:
    """Which these are, if the study has several."""
    if scenarios == 1:
        return ""
    if len(points) == 1:
        return f" in {design.place(points[0].entry)}"
    return " in every scenario" if len(points) == scenarios else f" in {len(points):,} of {scenarios:,} scenarios"


def _spread(points: list[_Point], scenarios: int) -> str:
    """One rate with its interval, a few in turn, or the range of many."""
    if len(points) == 1:
        return rates.with_interval(points[0].row) + _scenarios(points, scenarios)
    same = _constant(points) if len(points) == scenarios else []
    low, high = min(points, key=lambda point: point.value), max(points, key=lambda point: point.value)
    if low.value == high.value:
        return _span(points) + _scenarios(points, scenarios)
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
        curves.setdefault(data_words.said(point.entry.scenario.values, [*same, sizes[0]]), []).append(point)
    if not (0 < len(curves) <= _MOST_LISTED and 0 < reached < len(points)) or min(map(len, curves.values())) < 2:
        return f"It was {target} or more in {reached:,} of {len(points):,} scenarios."
    found, short = [], []
    for others, curve in curves.items():
        first = next((point for point in curve if point.value >= USUAL_POWER), None)
        size = data_words.said({sizes[0]: (first or curve[-1]).entry.scenario.values[sizes[0]]})
        where = f" for {others}" if others else ""
        if first:
            found.append(f"{size} ({rates.rate(first.row)}){where}")
        else:
            short.append(f"{rates.rate(curve[-1].row)} with {size}{where}")
    rest = f" The largest fell short, at {in_clauses(short)}." if short else ""
    return f"The smallest sample tried that gave {target} was {in_clauses(found)}.{rest}"


def _level(nulls: list[_Point], results: Results, levels: Levels) -> str:
    quoted = [Level(row, NullRate(entry, row).fresh, levels.verdict(entry, row)) for entry, row in nulls]
    inflated = (entry for entry, row in nulls if levels.verdict(entry, row) == INFLATED)
    stratified = all(data_words.is_stratified(results.record, entry.scenario) for entry in inflated)
    return level_sentences(quoted, ", where the population is stratified" if stratified else "")


def _failed(points: list[_Point]) -> str:
    """Of scenarios in which most fits failed."""
    entry, row = max(points, key=lambda point: point.row.failed_share)
    amount = "every fit" if all(point.row.failed_share == 1 for point in points) else "most fits"
    text = f"{amount} failed, mostly with {why_failed(row, entry.rows.values(), entry.outputs)}"
    if most := max(point.value for point in points):
        reach = "up to " if len(points) > 1 else ""
        text += f"; with those counted, it rejected in {reach}{rates.percent(most)} of data sets"
    return text


def _tested(results: Results, levels: Levels, entries: list[Entry], test: str, alpha: float, brief: bool) -> str:
    start = subject(entries[0].method, test, (entry.outputs for entry in entries), alpha)
    scenarios, nulls = len(results.record.scenarios), _points(entries, test, "type1_error", alpha)
    measured = _points(entries, test, "power", alpha)
    powers = [point for point in measured if not point.row.mostly_failed]
    failed = [point for point in measured if point.row.mostly_failed]
    if not measured and nulls and all(point.row.mostly_failed for point in nulls):
        return f"{start} has no result: {_failed(nulls)}."
    if not measured:
        return f"{start} had no effect to detect. {_level(nulls, results, levels)}"
    if not powers:
        return f"{start} has no power to report{_scenarios(failed, scenarios)}: {_failed(failed)}."
    if brief and len(powers) > 1:
        sentences = [f"{start} had a power of {_span(powers)} over {counted(len(powers), 'scenario')}."]
    else:
        sentences = [f"{start} had a power of {_spread(powers, scenarios)}."]
        if len(powers) > _MOST_LISTED and len({point.value for point in powers}) > 1:
            sentences.append(_enough(powers))
    if failed:
        sentences.append(f"It has no power to report{_scenarios(failed, scenarios)}, where {_failed(failed)}.")
    return " ".join([*sentences, _level(nulls, results, levels)])


def _lacks(results: Results, entries: list[Entry], name: str) -> str:
    """That a method does not have a test that the study is about, so that no other passes for it."""
    lacking = [entry for entry in entries if entry.test_for(name) is None and not entry.all_failed]
    if not lacking or (results.focus.named is None and not any(entry.outputs.tests for entry in entries)):
        return ""
    where = f" in {len(lacking):,} of {len(entries):,} scenarios" if any(e.test_for(name) for e in entries) else ""
    return f"{entries[0].method} has no {name_of(name)}{where}."


def _untested(results: Results, entries: list[Entry]) -> Iterator[str]:
    """The first of each rate that the method pairs with a null one. No level holds those, so they are no power."""
    for measure in entries[0].outputs.null_rates:
        for target in [row.target for row in entries[0].scores() if row.measure == measure][:1]:
            own, null = _points(entries, target, measure), _points(entries, target, f"null_{measure}")
            if own := [point for point in own if not point.row.mostly_failed]:
                name = f"{entries[0].method}'s {measure} for {target}".replace("_rate", " rate")
                yield f"{name} was {_spread(own, len(results.record.scenarios))}."
                if null:
                    yield f"Without a genetic effect it was {_span(null)}."
                yield "This is not power, since no test holds it to a level."


def _recovered(results: Results, entries: list[Entry]) -> Iterator[str]:
    method = entries[0].method
    for target in dict.fromkeys(row.target for e in entries for row in e.scores() if row.measure == "recovery"):
        points = [point for point in _points(entries, target, "recovery") if not point.row.mostly_failed]
        if points and not design.is_told(results.record, method, target):
            yield f"{method} picked the true {target.replace('_', ' ')} in {_span(points)} of data sets."


def findings(results: Results, levels: Levels, in_full: float = math.inf) -> list[str]:
    """A paragraph for each method, level and leading test. After `in_full` methods and levels, only ranges."""
    paragraphs, numbers = list[str](), count()
    for method, entries in results.by_method.items():
        tests = list(dict.fromkeys(test for entry in entries for test in entry.leading_tests))
        own = []
        for alpha in results.record.alpha if tests else ():
            brief = next(numbers) >= in_full
            own += [_tested(results, levels, entries, test, alpha, brief) for test in tests]
        lacks_chosen, *lacks_others = (_lacks(results, entries, name) for name in results.focus.names)
        own = own or [""]
        own[0] = joined(lacks_chosen, own[0])
        own[-1] = joined(own[-1], *lacks_others, *_untested(results, entries), *_recovered(results, entries))
        paragraphs += own if any(own) else [f"{method} gave no test."]
    return paragraphs or ["No replicate has been run yet."]


def joined(*sentences: str) -> str:
    """Those that are not empty, as a paragraph."""
    return " ".join(filter(None, sentences))


def opening(record: Record, seed: int | None, aim: str) -> str:
    seeded = "" if seed is None else f" (seed {seed})"
    return f"We used simulation, with haplopower {record.versions['haplopower']}{seeded}, to {aim}."


def analysed(record: Record) -> str:
    return f"The data were analysed with {in_words(design.methods(record), most=99)}. {design.sources(record)}".strip()


def grant_paragraph(results: Results, levels: Levels) -> str:
    record, failed = results.record, checks.failures(results)
    rows = [row for entry in results.entries for row in entry.rows.values() if row.target in entry.leading_tests]
    powers = [row for row in rows if row.measure == "power" and not row.mostly_failed]
    scenarios = f" for each of {counted(len(record.scenarios), 'scenario')}" if len(record.scenarios) > 1 else ""
    sentences = [] if results.summary.complete else ["[Partial run: finish it before quoting this.]"]
    sentences += [
        opening(record, record.seed, "estimate power" if powers else "study the methods' behaviour"),
        *data_words.data(record),
        f"We simulated {design.data_sets(results)}{scenarios}.",
    ]
    if any(row.null_from == "twin" for row in rows):
        sentences.append("Type I error was measured in the same design without a genetic effect on the trait.")
    sentences += [analysed(record), *findings(results, levels, _MOST_QUOTED)]
    if len(results.record.scenarios) > 1 and powers:  # a single one has its own interval
        reach = [abs((end or 0.0) - (row.value or 0.0)) for row in powers for end in (row.lower, row.upper)]
        points = math.ceil(1000 * max(reach)) / 10
        sentences.append(f"The powers' Monte Carlo error is at most ±{points:.1f} percentage points (95% intervals).")
    if failed:
        who = in_words(failure.entry.method for failure in failed)
        worst = f"{rates.share(failed[0].share)} of the fits failed ({who})"
        sentences.append(f"At worst, {worst}; a failed fit counted as not rejecting.")
    return joined(*sentences)
