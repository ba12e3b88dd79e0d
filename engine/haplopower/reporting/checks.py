"""What a reader must know before trusting a study's figures: levels that are off, and fits that failed."""

from collections.abc import Iterator
from typing import NamedTuple

from haplopower.reporting.design import is_stratified, place
from haplopower.reporting.levels import CONSERVATIVE, INFLATED, Levels
from haplopower.reporting.page import TextTable, counted, in_words
from haplopower.reporting.results import Entry, Results
from haplopower.reporting.tables import with_error

PARTIAL = "Partial run: some replicates are missing. Run the study again into this folder to finish it."
MANY = 0.05  # a share of failed fits
FEWEST_EXPECTED = 5  # false rejections, below which a level cannot be told from a multiple of it
STRATIFIED = (
    "the two subpopulations differ in both haplotypes and trait, which links the two without any genetic effect"
)
_OVERSTATED = "Its power there includes false rejections beyond alpha."
_RULE = (
    "A type I error is flagged when it is further from alpha than Monte Carlo error explains, given the number of "
    "rates looked at. If every test held its level, at most 1 report in 20 would call one inflated."
)


def _level_sentences(results: Results, levels: Levels, verdict: str) -> Iterator[str]:
    """One for each method: the furthest of its flagged rates, in its main test if that has any."""
    flagged = levels.flagged(verdict)
    for method in dict.fromkeys(rate.entry.method for rate in flagged):
        rates = [rate for rate in flagged if rate.entry.method == method]
        leading = [rate for rate in rates if rate.is_main] or rates
        worst = (max if verdict == INFLATED else min)(leading, key=lambda rate: rate.value / (rate.row.alpha or 1))
        text = (
            f"{method} is {verdict} in its test of {worst.row.target}: type I error is {with_error(worst.row)} at "
            f"alpha = {worst.row.alpha:g} in {place(worst.entry, worst.row)}."
        )
        if len(rates) > 1:
            tests = in_words((rate.row.target for rate in rates), most=4)
            text += f" In all, {len(rates):,} of its rates are flagged, for {tests}."
        if verdict == CONSERVATIVE:
            yield f"{text} That is valid, but may cost power."
        elif is_stratified(results.record, worst.entry.scenario):
            yield f"{text} {_OVERSTATED} That is to be expected: {STRATIFIED}."
        else:
            yield f"{text} {_OVERSTATED}" + f" Note that {worst.row.note}." * bool(worst.row.note)


def level_notes(results: Results, levels: Levels) -> list[str]:
    """All that there is to say of the levels, short of a warning."""
    if not levels.rates:
        tested = any(outputs.tests for outputs in results.outputs)
        unchecked = "Type I error was not checked" + ": check_null = false" * (not results.record.scenarios[0].twin_key)
        return [f"{unchecked}."] * tested
    notes = list(_level_sentences(results, levels, CONSERVATIVE))
    if not levels.flagged(INFLATED):
        notes.insert(0, f"No test is flagged as inflated, among {counted(len(levels.rates), 'type I error')}.")
    laws = [rate.law for rate in levels.rates if rate.is_main]
    if small := [f"{alpha:g}" for replicates, alpha, _ in laws if replicates * alpha < FEWEST_EXPECTED]:
        notes.append(f"There are too few replicates to confirm a level of alpha = {in_words(small, 'or')}.")
    return notes


def flag_table(levels: Levels) -> TextTable:
    rows = [
        [place(r.entry, r.row), r.entry.method, r.row.target, f"{r.row.alpha:g}", with_error(r.row), verdict]
        for verdict in (INFLATED, CONSERVATIVE)
        for r in levels.flagged(verdict)
    ]
    header = ["where", "method", "test", "alpha", "type I error", "flag"]
    note = "A null that several scenarios share is listed once, under the first."
    return TextTable("Type I errors out of band", header, rows, [_RULE, note])


class Failure(NamedTuple):
    entry: Entry
    share: float
    reason: str  # the commonest, where it is known
    place: str


def failures(results: Results) -> list[Failure]:
    """Where many fits gave no result, or no p-value for the main test. The worst comes first."""
    found: dict[tuple[str, str], Failure] = {}
    for entry in results.entries:
        statuses = [row for reason in entry.outputs.failures if (row := entry.get("status", reason))]
        commonest = max(statuses, key=lambda row: row.value or 0.0, default=None)
        tested = [row for row in entry.rows.values() if row.target == entry.main_test and row.alpha is not None]
        for row in sorted([*statuses, *tested], key=lambda row: row.failed):
            if row.failed > MANY * row.replicates:
                known = commonest and row.null_from != "twin" and 2 * commonest.failed > row.failed
                reason = commonest.measure if commonest and known else ""
                found[entry.source(row), entry.method] = Failure(
                    entry, row.failed / row.replicates, reason, place(entry, row)
                )
    return sorted(found.values(), key=lambda failure: -failure.share)


def failure_table(results: Results) -> TextTable:
    rows = [[own.place, own.entry.method, f"{own.share:.1%}", own.reason] for own in failures(results)]
    return TextTable(f"Where over {MANY:.0%} of fits failed", ["where", "method", "failed", "mostly"], rows)


def _failure_sentences(results: Results) -> Iterator[str]:
    found = failures(results)
    for method in results.by_method:
        if own := [failure for failure in found if failure.entry.method == method]:
            worst, more = own[0], f" It failed in over {MANY:.0%} of {len(own) - 1:,} more." * (len(own) > 1)
            reason = f", mostly {worst.reason}" * bool(worst.reason)
            yield f"{method} failed in {worst.share:.0%} of {worst.place}{reason}.{more}"
    raised = ((entry.method, entry.get("status", "exception")) for entry in results.entries)
    yield from list(dict.fromkeys(f"{method} raised {row.note}" for method, row in raised if row))[:5]


def _lacking(entry: Entry, parameter: str) -> float:
    """The share without an estimate, of the fits that would count. It is not known after two picks."""
    mean, picks = entry.get(parameter, "mean"), entry.recoveries(parameter)
    if mean is None or len(picks) > 1:
        return 0.0
    eligible = round((picks[0].value or 0.0) * picks[0].used) if picks else mean.replicates
    return 1 - mean.used / eligible if eligible else 0.0


def missing_estimates(results: Results) -> Iterator[str]:
    """A fit may give a p-value and yet no estimate, as with separation."""
    for method, entries in results.by_method.items():
        shares = [(_lacking(entry, name), name, entry) for entry in entries for name in entry.leading_parameters]
        for share, name, entry in sorted(shares, key=lambda own: -own[0])[:1]:
            if share > MANY:
                fits = "the fits that picked the true one" if entry.recoveries(name) else "its fits"
                yield (
                    f"{method} gave no estimate of {name} in {share:.0%} of {fits}, in {place(entry)}. "
                    "Bias and coverage leave those out, which can flatter them."
                )


def warnings(results: Results, levels: Levels) -> list[str]:
    partial = [PARTIAL] * (not results.summary.complete)
    return [*partial, *_level_sentences(results, levels, INFLATED), *_failure_sentences(results)]
