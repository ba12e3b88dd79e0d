"""Users' own methods: a subclass of `Method`, which fits whole batches as the built-in ones do."""

import inspect
from typing import Any, cast

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Fits
from haplopower.methods.base import Method, Outputs
from haplopower.methods.plugin_files import reload_edited
from haplopower.methods.plugin_method import Function, Plugin, require_recordable

OwnMethod = Function | Method | type[Method]


def is_method_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Method)


def options_of(method: Method) -> dict[str, Any]:
    return {name: value for name, value in method if name in method.model_fields_set}


def _check(fits: Fits, count: int, outputs: Outputs) -> None:
    """A slip here would be stored under the wrong replicate, or counted as a rejection."""
    if not isinstance(fits, Fits):
        raise InputError(f"the fit of a method of your own returned a {type(fits).__name__}. Return Fits.")
    arrays = {f"{field} of {name}": values for name, own in fits.targets.items() for field, values in own.items()}
    for name, values in (arrays | {"status": fits.status}).items():
        if not isinstance(values, np.ndarray) or values.shape != (count,):
            raise InputError(f"in a method of your own, {name} must be an array with a value for each data set.")
    if (
        fits.status.dtype.kind not in "iu"
        or not np.isin(fits.status, range(len(outputs.statuses + outputs.failures))).all()
    ):
        raise InputError("in a method of your own, status must be whole numbers that count its statuses and failures.")
    for name, own in fits.targets.items():
        if "p" in own and ((own["p"] < 0) | (own["p"] > 1)).any():
            raise InputError(f"in a method of your own, p of {name} is not between 0 and 1.")


class ClassPlugin(Plugin):
    """The class is its `function`. It never runs itself: `with_options` makes the method that does."""

    private: dict[str, Any] = Field(default={}, exclude=True)  # with `options`, all that an object of the class held

    @property
    def options_class(self) -> type[Method]:
        return cast(type[Method], self.function)

    @property
    def option_names(self) -> list[str]:
        return list(self.options_class.model_fields)

    def with_options(self, options: dict[str, Any]) -> Method:
        kind = self.options_class
        if inspect.isabstract(kind):
            raise InputError(f"the class {kind.__name__} must define {' and '.join(sorted(kind.__abstractmethods__))}.")
        method = (_keyed(kind, self) if self.source else kind).parse(self.options | options)
        if self.source:
            require_recordable(method.model_dump(exclude_defaults=True))
        for name, value in self.private.items():
            setattr(method, name, value)
        return method


def _keyed(kind: type[Method], plugin: Plugin) -> type[Method]:
    """With the hash of its code in its revision, and its results checked."""
    code, late = plugin.with_code(""), plugin.late

    class Keyed(kind):  # type: ignore[valid-type, misc]
        @property
        def full_revision(self) -> str:
            return super().full_revision + code

        def fit(self, batch: Batch, key: int, first: int) -> Fits:
            reload_edited(late)
            fits = super().fit(batch, key, first)
            _check(fits, len(batch), self.outputs(batch.layout))
            return fits

    Keyed.__name__ = kind.__name__
    return Keyed


def as_plugin(own: OwnMethod, **keys: Any) -> Plugin:
    """`keys` are what loading has found out about its code."""
    if isinstance(own, Method):
        return ClassPlugin(function=type(own), options=options_of(own), private=own.__pydantic_private__ or {}, **keys)
    return (ClassPlugin if is_method_class(own) else Plugin)(function=own, **keys)
