"""The `method` of `fit` and `analyze`: a name, a function, or a subclass of `Method` or one of its objects."""

from typing import Any

from haplopower.api.arguments import mistyped
from haplopower.methods.base import Method
from haplopower.methods.plugin import name_of
from haplopower.methods.plugin_class import OwnMethod, options_of
from haplopower.methods.registry import METHODS


def identified(method: str | OwnMethod) -> tuple[str, OwnMethod | None, dict[str, Any]]:
    """Its name; itself, if it is the user's own; and the options that an object of a built-in method has."""
    if isinstance(method, str):
        return method, None, {}
    if not callable(method) and not isinstance(method, Method):
        raise mistyped("method", method, "a method's name, a function, or a Method")
    kind = type(method) if isinstance(method, Method) else method
    place = f"{getattr(kind, '__module__', '')}:{getattr(kind, '__qualname__', '')}"
    for name, its_place in METHODS.items():
        if place == its_place:
            return name, None, options_of(method) if isinstance(method, Method) else {}
    return name_of(method), method, {}
