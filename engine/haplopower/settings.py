"""Typed groups of keys, as users write them in study files, and the wording of their mistakes."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from haplopower.errors import InputError, suggestion


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int) else value


Whole = Annotated[int, BeforeValidator(_whole)]  # 1e4 counts
Name = Annotated[str, BeforeValidator(_text)]  # so does the haplotype 11 without its quotes
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Proportion = Annotated[float, Field(gt=0, lt=1)]


def shown(value: Any) -> str:
    """A value much as it stands in a study file."""
    text = json.dumps(value, default=str, ensure_ascii=False)
    return text if len(text) <= 80 else text[:77] + "..."


def _words(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [word for word in get_args(annotation) if isinstance(word, str)]
    return [word for inner in get_args(annotation) for word in _words(inner)]


class Settings(BaseModel):
    """A group of keys. Unknown keys, wrong types and values that are not finite are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check `values`, reporting all their mistakes at once. Fixed words are taken in any letter case."""
        tidy = dict(values)
        for key, value in values.items():
            if isinstance(value, str) and key in cls.model_fields:
                words = _words(cls.model_fields[key].annotation)
                tidy[key] = next((word for word in words if word.casefold() == value.strip().casefold()), value)
        try:
            return cls.model_validate(tidy)
        except ValidationError as error:
            # A union fails once per member; one line for each key is enough.
            lines = {problem["loc"][:1]: cls._reword(problem, values) for problem in reversed(error.errors())}
            raise InputError("\n".join(reversed(lines.values()))) from None

    @classmethod
    def _reword(cls, problem: ErrorDetails, values: Mapping[str, Any]) -> str:
        reason = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            return reason
        key = str(problem["loc"][0])
        if problem["type"] in ("extra_forbidden", "invalid_key"):
            return f"unknown key {key}. {suggestion(key, cls.model_fields)}"
        description = cls.model_fields[key].description
        meaning = f" ({key}: {description})" if description else ""
        if key not in values:
            return f"{key} is missing; add it{meaning}."
        subject = "it" if problem["input"] == values[key] else shown(problem["input"])
        reason = reason.replace("Input", subject).replace("dictionary", "table").replace("a valid ", "a ")
        return f"{key} = {shown(values[key])}: {reason.replace('a integer', 'a whole number')}{meaning}."

    def at_most_one(self, *keys: str) -> None:
        given = [f"{key} = {shown(getattr(self, key))}" for key in keys if getattr(self, key) is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} contradict each other; keep one of them.")

    def exactly_one(self, *keys: str) -> None:
        self.at_most_one(*keys)
        if all(getattr(self, key) is None for key in keys):
            raise InputError(f"one of {' or '.join(keys)} is needed; add it.")
