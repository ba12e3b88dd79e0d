"""A study's results as tables of text."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from haplopower.pages.page import TextTable, as_text, in_words
from haplopower.reporting.levels import Levels
from haplopower.reporting.naming import full_name_of, name_of
from haplopower.reporting.results import Entry, Results
from haplopower.study.focus import OVERALL, spelled
from haplopower.study.record import Record
from haplopower.study.rows import Row

_RATE_NOTE = "± is one Monte Carlo standard error."
_NULLS = {
    "twin": "the null twin, which is the same scenario without any genetic effect on the trait.",
    "scenario": "the scenario itself, in which the test's null is true, so that it has no power.",
}


def with_error(row: Row | None) -> str:
    if row is None or row.value is None:
        return ""
    if row.mcse == 0 and row.lower is not None and row.upper is not None and row.lower < row.upper:
        # A rate of 0 or 1 has no standard error, but has a 95% bound.
        if row.value == 0:
            return f"0 (< {row.upper:.2g})"
        return f"1 (> {row.lower:.{1 - math.floor(math.log10(1 - row.lower))}f})"
    if not row.mcse:
        return f"{row.value:.4g}"
    digits = max(3 if abs(row.value) < 10 else 1, -math.floor(math.log10(row.mcse)))
    return f"{row.value:z.{digits}f} ± {row.mcse:.{digits}f}" if abs(row.value) < 1e6 else f"{row.value:.3g}"


def _lead(entry: Entry) -> list[str]:
    return [str(entry.number), *map(as_text, entry.scenario.values.values()), entry.method]


def _table(results: Results, title: str, header: list[str], rows: list[list[str]], notes: Iterable[str]) -> TextTable:
    """Columns that are empty throughout are left out."""
    header = ["#", *results.record.varied, "method", *header]
    kept = [column for column in range(len(header)) if any(row[column] for row in rows)]
    cells, lead = [[row[c] for c in kept] for row in rows], sum(c < len(results.record.varied) + 2 for c in kept)
    return TextTable(title, [header[c] for c in kept], cells, [*dict.fromkeys(notes)], lead=lead)


def _note(entry: Entry, row: Row) -> list[str]:
    return [f"{entry.method}: {row.note}."] if row.note else []


def other_tests(results: Results) -> list[str]:
    """Than the leading ones. The overall test comes first."""
    names = dict.fromkeys(name for outputs in results.outputs for name in outputs.tests)
    return sorted((name for name in names if name not in results.leading_tests), key=lambda name: name != OVERALL)


def rejections(row: Row | None) -> str:
    return "no result" if row and row.failed_share == 1 else with_error(row)


def _meanings(results: Results, name: str) -> Iterator[str]:
    """What the test is for each method, where its name does not say it all; and who lacks it, if it leads."""
    lacking = []
    for method, entries in results.by_method.items():
        if not any(spelled(name, entry.outputs.tests) or entry.all_failed for entry in entries):
            lacking.append(method)
        elif (full := full_name_of(name, (entry.outputs for entry in entries))) != name_of(name):
            yield f"For {method} this is the {full}."
    if lacking and name in results.leading_tests:
        yield f"Without this test: {in_words(lacking)}."


def test_table(results: Results, name: str, levels: Levels | None = None) -> TextTable:
    """With `levels`, a type I error that is out of band says so."""
    rows, cautions, alphas = [], [], results.record.alpha
    for entry in results.entries:
        for alpha in alphas:
            power, error = entry.get(name, "power", alpha), entry.get(name, "type1_error", alpha)
            if own := power or error:
                null = (error.null_from or "") if error else ""
                level = f"{alpha:g}" if len(alphas) > 1 else ""
                judged = f"{rejections(error)} {levels.verdict(entry, error) if levels else ''}".strip()
                rows.append([*_lead(entry), level, rejections(power), judged, null, str(own.failed)])
                cautions += _note(entry, own)
    # A column that would say the same in every row becomes a note.
    nulls, failed = dict.fromkeys(row[-2] for row in rows if row[-2]), any(row[-1] != "0" for row in rows)
    rows = [[*row[:-2], row[-2] if len(nulls) > 1 else "", row[-1] if failed else ""] for row in rows]
    notes = [f"{_RATE_NOTE} {'A fit that failed counts as not rejecting.' if failed else 'No fit failed.'}"]
    notes += [
        f"Null from {null}: {_NULLS[null]}" if len(nulls) > 1 else f"Type I error is from {_NULLS[null]}"
        for null in nulls
    ]
    notes += [*_meanings(results, name), *cautions]
    title = f"Test of {name}" + (f" at alpha = {alphas[0]:g}" if len(alphas) == 1 else "")
    table = _table(results, title, ["alpha", "power", "type I error", "null from", "failed"], rows, notes)
    return replace(table, lead=0)  # a power stays beside its type I error


def parameter_names(results: Results) -> list[str]:
    """Those that are plotted come first."""
    items = [item for outputs in results.outputs for item in outputs.parameters.items()]
    return list(dict.fromkeys(name for name, _ in sorted(items, key=lambda item: not item[1].plotted)))


def parameter_table(results: Results, name: str) -> TextTable:
    rows, notes = [], []
    for entry in results.entries:
        if mean := entry.get(name, "mean"):
            figures = [entry.get(name, m) for m in ("mean", "bias", "median_bias", "rmse", "coverage", "ci_length")]
            given = entry.recoveries(name)
            recovery = ", ".join(map(with_error, given))
            rows.append([*_lead(entry), as_text(mean.truth), *map(with_error, figures), str(mean.used), recovery])
            if given:
                picks = " and ".join(row.target for row in given)
                notes.append(f"The figures rest on the fits that picked the true {picks}; recovery is their share.")
            notes += _note(entry, mean)
    header = ["true", "mean", "bias", "median bias", "RMSE", "coverage", "median CI length", "fits", "recovery"]
    return _table(results, f"Estimates of {name}", header, rows, notes)


def score_table(results: Results) -> TextTable:
    names = list(dict.fromkeys((row.target, row.measure) for entry in results.entries for row in entry.scores()))
    rows = [
        [*_lead(entry), *(with_error(entry.get(*name)) for name in names)]
        for entry in results.entries
        if entry.scores()
    ]
    paired = dict.fromkeys(name.replace("_", " ") for outputs in results.record.outputs for name in outputs.null_rates)
    notes = [
        f"The {name} is not power: nothing holds the null {name}, without a genetic effect, at alpha."
        for name in paired
    ]
    return _table(results, "What the methods found", [" ".join(name).replace("_", " ") for name in names], rows, notes)


def status_table(results: Results) -> TextTable:
    names = list(dict.fromkeys(s for outputs in results.outputs for s in outputs.statuses + outputs.failures))
    failures = {name for outputs in results.outputs for name in outputs.failures}
    rows = []
    for entry in results.entries:
        shares = [entry.get("status", name) for name in names]
        rows.append([*_lead(entry), *(str(round((s.value or 0) * s.replicates)) if s else "" for s in shares)])
    header = [f"{name} (failed)" if name in failures else name for name in names]
    return _table(results, "Replicates by the status of their fit", header, rows, [])


def _difference(row: dict[str, Any]) -> str:
    if row["mcse"] == 0:  # the two always agree, or always differ, which gives only bounds
        return f"{row['lower']:+.2g} to {row['upper']:+.2g} (95%)"
    return f"{row['value']:+z.3f} ± {row['mcse']:.3f}"


def difference_table(results: Results) -> TextTable:
    """A method whose every fit failed has no rate to compare."""
    failed = {(entry.number, entry.method) for entry in results.entries if entry.all_failed}
    names = ("scenario", *results.record.varied, "method", "versus", "alpha", "measure", "null_from")
    rows = [
        [*(as_text(row[name]) for name in names), _difference(row)]
        for row in results.summary.differences.to_pylist()
        if not failed & {(row["scenario"], row["method"]), (row["scenario"], row["versus"])}
    ]
    note = "The first method's rate less the second's. Both fit the same data sets, so the standard error is paired."
    title = f"Differences between methods in the {name_of(results.focus.names[0])}"
    return _table(results, title, ["versus", "alpha", "measure", "null from", "difference"], rows, [note])


def estimate_difference_table(results: Results) -> TextTable:
    rows = [
        [as_text(row[name]) for name in ("scenario", *results.record.varied, "method", "versus", "target", "measure")]
        + [f"{row['value']:+z.4f} ± {row['mcse']:.4f}", str(row["used"])]
        for row in results.summary.estimate_differences.to_pylist()
        if row["mcse"] is not None
    ]
    note = "The first method's figure less the second's, on the data sets where both count. The error is paired."
    header = ["versus", "parameter", "measure", "difference", "data sets"]
    return replace(_table(results, "Differences between methods' estimates", header, rows, [note]), folded=True)


def timing_table(results: Results) -> TextTable:
    rows = [
        [as_text(row[name]) for name in ("scenario", *results.record.varied, "method")]
        + [f"{row[name]:,.1f}" for name in ("simulate_microseconds", "fit_microseconds")]
        for row in results.summary.timings.to_pylist()
    ]
    return _table(results, "CPU time for one replicate", ["simulate (µs)", "fit (µs)"], rows, [])


def design_tables(record: Record) -> list[TextTable]:
    """What differs between the scenarios, then what they all imply."""

    def text(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key}: {text(item)}" for key, item in value.items())
        return f"{value:.4g}" if isinstance(value, float) else as_text(value)

    facts = [{name: text(value) for name, value in scenario.implications.items()} for scenario in record.scenarios]
    names = list(dict.fromkeys(name for own in facts for name in own if name not in record.varied))
    common = [name for name in names if all(own.get(name) == facts[0].get(name) for own in facts)]
    differing = [name for name in names if name not in common and name != "panel_snps"]
    rows = [
        [str(number), *map(as_text, scenario.values.values()), *(own.get(name, "") for name in differing)]
        for number, (scenario, own) in enumerate(zip(record.scenarios, facts, strict=True))
    ]
    header = ["#", *record.varied, *(name.replace("_", " ") for name in differing)]
    shared = [[name.replace("_", " "), facts[0][name]] for name in common if name != "panel_snps"]
    listed = (own.implications.get("panel_snps", {}).items() for own in record.scenarios)
    snps = [[name, *about.split(" ", 1)] for name, about in dict.fromkeys(item for own in listed for item in own)]
    return [
        TextTable("Scenarios", header, rows if len(header) > 1 else []),
        TextTable("In every scenario" if len(rows) > 1 else "The scenario", ["", ""], shared),
        TextTable("The panel's SNPs", ["SNP", "position", "allele frequencies"], snps),
    ]
