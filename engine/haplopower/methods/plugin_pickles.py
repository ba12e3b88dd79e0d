"""Users' code pickled by value, so that a worker needs none of their files, and runs the code as it was loaded."""

import io
import pkgutil
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import numba
import numpy as np
from numba.extending import is_jitted

from haplopower.methods.base import Method

_GLOBAL_GENERATORS = {id(pkgutil.resolve_name(n)): n for n in ("random:random.__self__", "numpy.random:rand.__self__")}
# What pydantic derives from a class's definition. They hold addresses and sets, which differ between sessions.
_DERIVED = (
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
    *("__pydantic_parent_namespace__", "__class_vars__"),
)


@contextmanager
def by_value(modules: Iterable[ModuleType]) -> Iterator[None]:
    """What belongs to these modules is pickled with its code, and not by its name."""
    possible = sys.modules.keys() - cloudpickle.list_registry_pickle_by_value()
    added = {module.__name__: module for module in modules if module.__name__ in possible}
    for module in added.values():
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added.values():
            cloudpickle.unregister_pickle_by_value(module)


class Pickler(cloudpickle.Pickler):
    """The global generators go by name. An imported `shuffle`, or SciPy's `norm`, would else keep an unseeded copy."""

    def __init__(self) -> None:
        self.buffer = io.BytesIO()
        self.generators: list[Any] = []  # the others that it meets
        super().__init__(self.buffer)

    def dumps(self, value: Any) -> bytes:
        self.dump(value)
        return self.buffer.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if name := _GLOBAL_GENERATORS.get(id(value)):
            return pkgutil.resolve_name, (name,)
        if isinstance(value, np.random.BitGenerator | np.random.RandomState | random.Random):
            self.generators.append(value)
        return super().reducer_override(value)


def _compiled_anew(function: Callable[..., Any], signatures: list[Any] | None, options: dict[str, Any]) -> Any:
    return numba.jit(signatures, **options)(function)


class _InOrder(set[str]):
    """Pickles as a plain set, but in an order that is the same in every session."""

    def __reduce__(self) -> tuple[Any, ...]:
        return set, (sorted(self),)


class Snapshot(Pickler):
    """Its pickle loads as a copy that shares nothing with the original, and is the same in every session.

    It notes the texts and the code that it meets, which tell what files they use.
    """

    def __init__(self) -> None:
        super().__init__()
        self.texts: set[str] = set()
        self.code: list[CodeType] = []

    def persistent_id(self, value: Any) -> None:
        if isinstance(value, str):
            self.texts.add(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.code.append(value)
        if is_jitted(value):  # its machine code has the globals and callees of the time when it was compiled
            signatures = None if value._can_compile else value.signatures
            return _compiled_anew, (value.py_func, signatures, value.targetoptions | {"locals": value.locals})
        if isinstance(value, Method):
            state = value.__getstate__()
            if "__pydantic_fields_set__" in state:
                state["__pydantic_fields_set__"] = _InOrder(value.model_fields_set)
            return object.__new__, (type(value),), state
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            return _as_new_class(value, *reduced)
        return reduced


def _as_new_class(kind: type, make: Any, arguments: tuple[Any, ...], state: Any, *rest: Any) -> tuple[Any, ...]:
    """Without the random id by which cloudpickle would find the original again, and overwrite its methods."""
    *definition, _, extra = arguments
    if issubclass(kind, Method):
        attributes, slots = state
        state = {name: value for name, value in attributes.items() if name not in _DERIVED}, slots
    return make, (*definition, None, extra), state, *rest
