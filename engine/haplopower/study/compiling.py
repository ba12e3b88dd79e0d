"""Compiling a study's methods on all cores, on a first run.

A process compiles one function at a time. So as this one starts on the first method, helpers start on the last, by
fitting a data set. What they compile goes into the cache, where this process finds it.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from threading import Thread

from haplopower.helpers import Helper
from haplopower.methods.each_region import EachRegion
from haplopower.methods.registry import METHODS, method_class
from haplopower.numerics.jit import is_all_cached, on_compile
from haplopower.study.plan import Analysis, Design

_MOST_HELPERS = 7  # each takes some 500 MB


def _fit_one(design: Design) -> None:
    (analysis,) = design.analyses.values()
    analysis.method.fit(design.simulator.draw(design.stream, 0, 1), analysis.stream, 0)


def _is_built_in(analysis: Analysis) -> bool:
    """A user's method may have the name of one."""
    method = analysis.method.method if isinstance(analysis.method, EachRegion) else analysis.method
    return analysis.name in METHODS and type(method) is method_class(analysis.name)


def _one_for_each_method(designs: list[Design]) -> list[Design]:
    """Leaving out users' code, which must run only for their replicates."""
    found: dict[str, Design] = {}
    for design in designs:
        for key, analysis in design.analyses.items():
            if analysis.name not in found and _is_built_in(analysis) and not design.simulator.effect.runs_python:
                found[analysis.name] = replace(design, analyses={key: analysis})
    return list(found.values())


def _work_through(designs: deque[Design], helper: Helper) -> None:
    with suppress(IndexError):
        while True:
            helper.attempt(partial(_fit_one, designs.pop()))
    helper.dismiss()  # `end` would charge its time to the fit in hand


@contextmanager
def compiling_on(cores: int, designs: list[Design]) -> Iterator[None]:
    """No helper starts unless a kernel turns out not to be compiled yet."""
    helpers: list[Helper] = []

    def start_helpers() -> None:
        waiting = deque(_one_for_each_method(designs)[1:] if is_all_cached() else ())
        for _ in range(min(cores - 1, len(waiting), _MOST_HELPERS)):
            helpers.append(Helper())
            with suppress(RuntimeError):  # the system may refuse another thread
                Thread(target=_work_through, args=(waiting, helpers[-1]), daemon=True).start()

    try:
        with on_compile(start_helpers):
            yield
    finally:
        for helper in helpers:
            helper.end()
