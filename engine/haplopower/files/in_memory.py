"""Tables that a caller holds in memory, read as the same table in a file would be."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from haplopower.errors import InputError
from haplopower.files.markers import Genotypes
from haplopower.files.sheet import Sheet, sheet_of_columns

Column = tuple[str, list[Any]]  # a name, and values that are None where missing


class InMemory:
    """Stands where a path would. It is recorded by its name alone, so nobody's data reach a report."""

    def __init__(self, sheet: Sheet, genotypes: Genotypes | None = None) -> None:
        self.sheet = sheet
        self.genotypes = genotypes  # if they are not among the sheet's columns

    @classmethod
    def of(cls, name: str, table: Any) -> "InMemory":
        return cls(sheet_of_columns(name, columns_of(name, table)))

    def __fspath__(self) -> str:
        return self.sheet.name

    def __str__(self) -> str:
        return self.sheet.name

    def __deepcopy__(self, _: Any) -> "InMemory":
        return self


def is_pandas(value: Any) -> bool:
    """Whoever has one has imported pandas, so it is never imported here."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def is_table(value: Any) -> bool:
    """Of Arrow or pandas; a dict of columns; or any other that Arrow can take, such as one of Polars."""
    if is_pandas(value):
        return value.ndim == 2
    return isinstance(value, Mapping) or (hasattr(value, "columns") and hasattr(value, "__arrow_c_stream__"))


def require_same_index(given: Mapping[str, Any]) -> None:
    """People are matched by position, which is not what a user of pandas expects if the indexes differ."""
    indexes = []
    for name, value in given.items():
        parts = (
            {f"{name}, column {title}": own for title, own in value.items()}
            if isinstance(value, Mapping)
            else {name: value}
        )
        indexes += [(place, own.index) for place, own in parts.items() if is_pandas(own)]
    for name, index in indexes[1:]:
        if len(index) == len(indexes[0][1]) and not index.equals(indexes[0][1]):
            raise InputError(
                f"{name} has another index than {indexes[0][0]}, so their rows may be of different people. "
                "Align them, or give arrays to match them by position."
            )


def _named_columns(table: Any) -> list[tuple[Any, Any]]:
    if is_pandas(table) or isinstance(table, Mapping):
        return list(table.items())
    arrow = pa.table(table)
    return list(zip(arrow.column_names, arrow.columns, strict=True))


def is_categorical(vector: Any) -> bool:
    """By its type, so that its numbers name groups."""
    if isinstance(vector, pa.Array | pa.ChunkedArray):
        return bool(pa.types.is_dictionary(vector.type))
    return str(getattr(vector, "dtype", "")) == "category"


def categorical_columns(table: Any) -> dict[str, bool]:
    """Whether each is. Anything but a table has none."""
    return {str(title): is_categorical(own) for title, own in _named_columns(table)} if is_table(table) else {}


def values_of(name: str, vector: Any) -> list[Any]:
    """One for each person, and None where it is missing."""
    if is_pandas(vector):
        vector = np.ma.array(vector.to_numpy(object), mask=vector.isna().to_numpy())
    elif isinstance(vector, pa.Array | pa.ChunkedArray):
        return vector.to_pylist()
    array: np.ndarray = np.ma.asarray(vector, object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        given = f"has the shape {array.shape}" if array.ndim else f"is of type {type(vector).__name__}"
        raise InputError(f"{name} {given}. Give one value for each person.")
    return [value.item() if isinstance(value, np.generic) else value for value in array.tolist()]


def _index_columns(frame: Any) -> list[Column]:
    """An index counts if it has a name. One of text without a name is the ids, and any other only numbers the rows."""
    columns = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and values.inferred_type == "string":
            name = "id"
        if name is not None and name not in frame.columns:
            columns.append((str(name), values_of(str(name), values.to_series())))
    return columns


def columns_of(name: str, table: Any, *, with_index: bool = True) -> list[Column]:
    require_same_index({name: table})
    named, index = _named_columns(table), _index_columns(table) if is_pandas(table) and with_index else []
    columns = [(str(title), values_of(f"{name}, column {title}", values)) for title, values in named]
    if len({len(values) for _, values in columns}) > 1:
        raise InputError(f"the columns of {name} differ in length. Give each one value for each person.")
    if not columns or not columns[0][1]:
        raise InputError(f"{name} is empty. It needs a row for each person.")
    return columns + index  # so that a column of ids counts before the index
