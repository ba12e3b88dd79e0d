"""The group of each person, such as their ancestry, from a table with a row for each."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from haplopower.errors import InputError, listing
from haplopower.files.sheet import MISSING_WORDS, Sheet, read_sheet, require_file


def folded_label(label: str) -> str:
    """Labels that differ only by letter case or spaces are one."""
    return "".join(label.split()).casefold()


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """The commonest way in which each label is written, by its folded form."""
    spellings: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(folded_label(label), label)
    return spellings


def read_labels(path: Path, column: str | None) -> dict[str, str]:
    """Each person's label, by id, without those who have none. `column` may be None if there is only one choice."""
    require_file(path)
    return dict(_read_labels(path, column, path.stat().st_mtime_ns))


@lru_cache(maxsize=16)
def _read_labels(path: Path, column: str | None, _modified: int) -> dict[str, str]:
    sheet = read_sheet(path, wanted=[] if column is None else [column])
    id_column, label_column = _columns(sheet, column)
    if column is None and _header_is_a_person(sheet, id_column, label_column):
        sheet = _with_header_as_a_row(sheet)
    ids, labels = sheet.columns[id_column], sheet.columns[label_column]
    rows = [row for row, label in enumerate(labels) if label.upper() not in MISSING_WORDS]
    if not rows:
        raise InputError(f"{sheet.name}, column {sheet.header[label_column]} has no labels. Is it the right column?")
    first_rows: dict[str, int] = {}
    for row in rows:
        if not ids[row]:
            raise InputError(f"{sheet.place(row)} has the label {labels[row]}, but no id. Add it, or delete the row.")
        first = first_rows.setdefault(ids[row], row)
        if folded_label(labels[first]) != folded_label(labels[row]):
            remedy = "Give each person one label"
            if sheet.id_number() is None:
                remedy += " or, if the first column is not of ids, head theirs with id"
            raise InputError(
                f"{sheet.place(row)}: {ids[row]} is {labels[row]} here, but {labels[first]} on line "
                f"{sheet.lines[first]}. {remedy}."
            )
    spellings = usual_spellings(labels[row] for row in rows)
    return {person: spellings[folded_label(labels[row])] for person, row in first_rows.items()}


def _columns(sheet: Sheet, column: str | None) -> tuple[int, int]:
    """The numbers of the columns of ids and of labels."""
    filled = [number for number, title in enumerate(sheet.header) if title or any(sheet.columns[number])]
    id_column = sheet.id_number()
    if id_column is None:
        id_column = filled[0]
    if column is not None:
        if sheet.number(column) == id_column:
            raise InputError(f"{sheet.name}, column {column} is taken for the ids. Head the ids' own column with id.")
        return id_column, sheet.number(column)
    taken = {id_column, *sheet.matches("FID"), *sheet.matches("#FID")}
    others = [number for number in filled if number not in taken]
    if not others:
        raise InputError(f"{sheet.name} has only one column. It needs each person's id and their label.")
    if len(others) > 1:
        titles = listing(sheet.header[number] for number in others if sheet.header[number])
        raise InputError(f"{sheet.name} has several columns beside the ids: {titles}. Name that of the labels.")
    return id_column, others[0]


def _has_digit(text: str) -> bool:
    return any(character.isdigit() for character in text)


def _header_is_a_person(sheet: Sheet, id_column: int, label_column: int) -> bool:
    """In doubt it is: a heading that is taken for an id matches nobody, but a person taken for a heading is lost."""
    if sheet.header_line is None or sheet.id_number() is not None or not sheet.header[id_column]:
        return False
    if folded_label(sheet.header[label_column]) in map(folded_label, sheet.columns[label_column]):
        return True
    return _has_digit(sheet.header[id_column]) or not all(map(_has_digit, sheet.columns[id_column]))


def _with_header_as_a_row(sheet: Sheet) -> Sheet:
    assert sheet.header_line is not None
    return replace(
        sheet,
        columns=[(title, *cells) for title, cells in zip(sheet.header, sheet.columns, strict=True)],
        lines=[sheet.header_line, *sheet.lines],
    )
