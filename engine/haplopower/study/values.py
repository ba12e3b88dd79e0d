"""What a study may hold: the values of TOML, within limits that all later steps can rely on."""

import re
import sys
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from os import PathLike, fsdecode
from typing import Any, NoReturn

import numpy as np

from haplopower.errors import InputError

DEEPEST = 32  # tables and lists inside one another
MOST_VALUES = 5_000_000
TOO_DEEP = f"has lists or tables more than {DEEPEST} deep. Remove some brackets"
TOO_LONG = "has a number of more than 308 digits, which is too large. Give a smaller one"
_MOST_DIGITS_IN_TEXT = 4000  # Python reads no longer number; the name of a haplotype is much shorter
_DIGITS = re.compile(r"[\d,_]+")
_NO_CHARACTER = re.compile("[\0\ud800-\udfff]")  # neither a path nor UTF-8 can hold these
_LONGEST_PLACE = 60


class _Copier:
    def __init__(self) -> None:
        self.keys: list[str] = []  # that lead to the value in hand
        self.inside: list[int] = []  # the identities of the tables and lists around it
        self.room = MOST_VALUES

    def refuse(self, fault: str) -> NoReturn:
        place = ".".join(self.keys) or "it"
        if len(place) > _LONGEST_PLACE:
            place = place[:_LONGEST_PLACE] + "..."
        raise InputError(f"{place} {fault}.")

    def copy(self, value: Any) -> Any:
        if type(value) is float or (type(value) is int and abs(value) <= sys.maxsize):  # most of a long list
            return value
        if isinstance(value, Mapping | list | tuple | range):
            return self.collection(value)
        if callable(value):
            raise InputError("a study holds no code. Pass a function of your own as plugins=[function].")
        if hasattr(value, "tolist"):
            return self.array(value)
        return self.single(value)

    def array(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            self.require_room(value.size)
        listed = value.tolist()
        if type(listed) is type(value):  # a long double has no Python type
            return self.single(listed)
        return self.copy(listed)

    def require_room(self, count: int) -> None:
        if count > self.room:
            self.refuse(f"takes the study past {MOST_VALUES:,} values. Use fewer")

    def collection(self, value: Any) -> Any:
        if id(value) in self.inside:
            self.refuse("contains itself. Give a copy there")
        if len(self.inside) == DEEPEST:
            self.refuse(TOO_DEEP)
        if isinstance(value, range):
            value = value[: MOST_VALUES + 1]  # len() fails for the longest
        self.require_room(len(value))
        self.room -= len(value)
        self.inside.append(id(value))
        copied = self.table(value) if isinstance(value, Mapping) else [self.copy(item) for item in value]
        self.inside.pop()
        return copied

    def table(self, value: Mapping[Any, Any]) -> dict[str, Any]:
        copied = {}
        for key, item in value.items():
            if item is not None:
                name = str(self.copy(key))
                self.keys.append(name)
                copied[name] = self.copy(item)
                self.keys.pop()
        return copied

    def single(self, value: Any) -> Any:
        if isinstance(value, PathLike):
            value = fsdecode(value)
        if isinstance(value, str):
            if found := _NO_CHARACTER.search(value):
                self.refuse(f"has the character U+{ord(found[0]):04X}, which is not text. Remove it")
            if any(len(digits) > _MOST_DIGITS_IN_TEXT for digits in _DIGITS.findall(value)):
                self.refuse(TOO_LONG)
            return value
        if value is None or isinstance(value, float | date | time):
            return value
        if not isinstance(value, Real | Decimal):
            self.refuse(f"is of the type {type(value).__name__}. Give a number, text, a list or a dict")
        if isinstance(value, int | Fraction) and abs(int(value)) > sys.float_info.max:
            self.refuse(TOO_LONG)
        return value if isinstance(value, int) else float(value)


def plain(keys: Mapping[str, Any]) -> dict[str, Any]:
    """A checked copy, as a study file would give it.

    NumPy's values become Python's, tuples lists, and paths text. A key whose value is None is left out.
    """
    return _Copier().copy(keys)
