"""Columns of times and of events as a survival trait. Where a coding could be read in two ways, the user is asked."""

import re
from dataclasses import replace

import numpy as np

from haplopower.analysis.variables import USUAL_CODES, Column, Trait, is_stray, numbers, plain_code
from haplopower.errors import InputError, listing
from haplopower.genetics.data import survival_trait
from haplopower.numerics.arrays import Flags, Floats

USUAL_NAMES = ("event", "censored", "cnsr")  # of a column that shows another to be of times
_YES, _NO = {"YES", "Y", "TRUE", "T"}, {"NO", "N", "FALSE", "F"}
_EVENTS = {"EVENT", "DEAD", "DIED", "DEATH", "DECEASED", "FAILED", "FAILURE"}
_EVENTS |= {"RELAPSE", "RELAPSED", "PROGRESSION", "PROGRESSED", "RECURRENCE", "RECURRED"}
_CENSORED = {"CENSORED", "CENSOR", "ALIVE", "LIVING", "NO EVENT", "LOST", "LOST TO FOLLOW-UP", "WITHDRAWN"}
_NUMBERED = re.compile(r"^\d:")  # as in 1:DECEASED
_SAYS_NO_EVENT = re.compile(
    r"[cz]ens(?!us)|cnsr|alive|living|surviv(ed|or|al(?!.*event))|free|lost|ltfu|drop.?out|withdr"
    r"|(?<![a-z])((no|not|without)[ _.-]+[a-z]|(no|non|not|without)[ _.-]*(event|dea[dt]|relaps|recur|progress|fail))",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
_MOST_KINDS = 10  # of values, in a column of events
_ASK = "Say with --case which is the event."


def _times(column: Column) -> Floats:
    for value in filter(_DATE.match, column.times):
        raise column.refuse(value, "is a date. Give the time from each person's entry, such as in days.")
    times = numbers(column)
    if (negative := np.flatnonzero(times < 0)).size:
        raise column.refuse(
            column.values[negative[0]],
            "is a negative time. Correct it or, if it means missing, name it with --missing.",
        )
    return times


def _has(column: Column) -> str:
    return f"{column.sheet.name}, column {column.name} has {listing(map(column.as_typed, sorted(column.times)), 6)}"


def _event_values(column: Column, case: str | None) -> set[str]:
    """Those that mean the event. Any other means that the time is censored."""
    seen = set(column.times)
    if len(seen) > _MOST_KINDS:
        raise InputError(f"{_has(column)}: too many values for events. --trait takes the time, and --event the event.")
    for code in sorted(seen.intersection(USUAL_CODES)):
        raise column.refuse(code, f"looks like a code for missing. Give --missing={code}, or correct it.")
    if case is not None:
        if (code := plain_code(case.strip().upper())) not in seen:
            raise InputError(f"--case {case} is the event, but {_has(column)}. Check the column and its coding.")
        return {code}
    words = {value: _NUMBERED.sub("", value) for value in seen}
    if set(words.values()) <= _EVENTS | _CENSORED:
        return {value for value, word in words.items() if word in _EVENTS}
    if seen <= {"0", "1"} or seen == {"1", "2"} or seen <= _YES | _NO:
        if _SAYS_NO_EVENT.search(column.name):
            raise InputError(f"{_has(column)}, and by its name it may mark the people without the event. {_ASK}")
        return {"2"} if "2" in seen else seen & {"1", *_YES}
    if len(seen) <= 2:
        raise InputError(f"{_has(column)}. {_ASK}")
    rarest = column.cell(min(sorted(seen), key=column.times.__getitem__))
    raise InputError(
        f"{_has(column)}. The rarest is in {rarest}. Correct any mistake, and name what means missing with --missing. "
        f"{_ASK} All others then count as censored."
    )


def _require_the_censored(time: Column, event: Column, had: Flags) -> None:
    """Refuse gaps that stand for people without the event. To leave those out would bias every estimate."""
    has_time, has_value = (np.array([bool(value) for value in column.values]) for column in (time, event))
    cells = (event.sheet.columns[event.number][row].upper() if row >= 0 else None for row in event.rows)
    blank = ~has_value & [cell is not None and not {cell, plain_code(cell)} & event.codes for cell in cells]
    censored = has_value & ~had
    doubtful = blank & has_time if censored.any() or is_stray(int(blank.sum()), len(blank)) else blank
    if doubtful.sum() > censored.sum():
        raise InputError(
            f"{event.sheet.place(event.rows[doubtful.argmax()], event.name)} has no value, as for {doubtful.sum():,} "
            f"people in all, and {f'only {censored.sum():,} are' if censored.any() else 'nobody is'} censored. If "
            "they did not have the event, give them a value such as 0, no or alive, and the time for which they were "
            "followed. If that is not known, remove their rows."
        )
    untimed = censored & ~has_time
    if 2 * untimed.sum() > censored.sum() and 2 * np.mean(~has_time[had]) < np.mean(~has_time[censored]):
        raise InputError(
            f"{time.sheet.name}, column {time.name} has no time for {untimed.sum():,} of the {censored.sum():,} people "
            "without the event, and to leave them out would bias the result. Give each the time for which they were "
            "followed, or analyse the event alone as --trait, without --event."
        )


def read_survival(time: Column, event: Column, case: str | None) -> Trait:
    """`case` is the event's value, if the user names it."""
    for column in (time, event):
        if not column.times:
            raise InputError(f"{column.sheet.name}, column {column.name} has no values. Is it the right column?")
    coded = replace(event, values=list(map(plain_code, event.values)))
    events, times = _event_values(coded, case), _times(time)
    if not events:
        raise InputError(f"{_has(coded)}, so there are no events. Check the column and its coding.")
    has_event = np.array([value in events for value in coded.values])
    _require_the_censored(time, coded, has_event)
    values = survival_trait(times, has_event)
    values[[not value for value in coded.values]] = np.nan
    had, censored = (" or ".join(map(coded.as_typed, sorted(own))) for own in (events, set(coded.times) - events))
    return Trait(values, event=had, censored=censored or None)
