"""All that is said and shown of a method. `View` serves any; a method that has more subclasses it in its folder."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, ClassVar

from haplopower.genetics.data import Batch
from haplopower.methods.base import Method
from haplopower.methods.results import Details, Fit, fit_of


class View:
    causes: ClassVar[Mapping[str, str]] = {}  # of the failures that are its own, in words

    @staticmethod
    def examine(method: Any, batch: Batch, key: int) -> Fit[Any]:
        """The fit of a batch of one, with the method's own details and warnings."""
        return fit_of(method, batch, method.fit(batch, key, 0), Details())


def view_of(method: Method | type[Method]) -> View:
    return resolve_name(method.view)()
