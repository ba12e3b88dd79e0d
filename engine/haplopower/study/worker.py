"""What one worker does: simulate some replicates in batches, let each method fit them, and encode the results."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Fits, Scores
from haplopower.memory import keep_freed_pages
from haplopower.numerics.random import stream_key
from haplopower.sources import engine_fingerprint
from haplopower.study.chunks import Chunk, encode
from haplopower.study.plan import Analysis, Design

SECONDS_PER_TASK = 0.8  # so that Ctrl-C answers, and loses little
_BATCH_BYTES = 4_000_000  # stays in the cache, yet makes Python's share of the time small
_compiled: set[tuple[str, str]] = set()  # the kinds of simulator and method that this process has run


@dataclass(frozen=True)
class Task:
    design: Design  # with only the analyses that lack these replicates
    replicates: range
    engine: str  # the fingerprint of the code that asks


@dataclass(frozen=True)
class Done:
    design: str
    methods: tuple[str, ...]
    replicates: range
    rest: range  # what was asked for and not done: a task ends early when its time is up
    files: dict[Chunk, bytes]
    seconds: float


def require_engine(engine: str) -> None:
    if engine != engine_fingerprint():
        raise InputError("a worker has another version of haplopower than this machine. Install the same on all.")


def shared_parts(design: Design, analysis: Analysis) -> list[Callable[[], Any]]:
    draw = partial(design.simulator.draw, stream_key(design.stream, "calibration"))
    return analysis.method.shared_parts(design.simulator.layout, draw, stream_key(analysis.stream, "calibration"))


def run_part(number: int, part: Callable[[], Any], engine: str) -> tuple[int, Any]:
    require_engine(engine)
    return number, part()


def _compile(design: Design) -> None:
    """Fit one data set with any method that is new here, so that compiling is not timed as fitting."""
    simulator = design.simulator
    if (way := (str(simulator.revisions), f"{type(simulator.own_way)}, {simulator.lists_carriers}")) not in _compiled:
        simulator.draw(design.stream, 0, 1)
        _compiled.add(way)
    for analysis in design.analyses.values():
        if (kind := (str(design.simulator.revisions), analysis.key)) not in _compiled:
            analysis.method.fit(design.simulator.draw(design.stream, 0, 1), analysis.stream, 0)
            _compiled.add(kind)


def _cpu_seconds() -> float:
    """Of this thread, and of the programs that a user's method has run to their end."""
    own = os.times()
    return time.thread_time() + own.children_user + own.children_system


def _batches(design: Design, first: int, count: int) -> dict[str, Batch]:
    """By method: the same data sets, as counts for those that take them and as people for the others."""
    simulator = design.simulator
    units = simulator.draw_units(design.stream, first, count)
    by_counts = {key: units for key, own in design.analyses.items() if own.method.takes_counts(simulator.layout)}
    if len(by_counts) == len(design.analyses):
        return by_counts
    return dict.fromkeys(design.analyses, simulator.as_people(design.stream, first, units)) | by_counts


def _expansion_bytes(design: Design) -> int:
    """What each data set grows by, if a method turns its lists of carriers into every call."""
    is_expanded = design.simulator.lists_carriers and not all(own.takes_carriers for own in design.analyses.values())
    return design.simulator.layout.allele_bytes if is_expanded else 0


def _with_truth(fits: Fits, scores: Scores, drawn: Fits | None) -> Fits:
    if drawn is None:
        return replace(fits, scores=fits.scores | scores)
    return replace(fits, targets=fits.targets | drawn.targets, scores=fits.scores | scores | drawn.scores)


def run_task(task: Task) -> Done:
    require_engine(task.engine)
    _compile(task.design)
    keep_freed_pages()
    design, started = task.design, time.perf_counter()
    parts: dict[str, list[Fits]] = {key: [] for key in design.analyses}
    fitting, simulating = dict.fromkeys(design.analyses, 0.0), 0.0
    first, size = task.replicates.start, 1
    while size > 0:
        clock = time.thread_time()
        batches = _batches(design, first, size)
        drawn = design.simulator.effect.drawn(design.stream, first, size)
        simulating += time.thread_time() - clock
        for key, analysis in design.analyses.items():
            clock = _cpu_seconds()
            fits = analysis.method.fit(batches[key], analysis.stream, first)
            # Each method is charged for the shared work that it uses, so its time does not depend on the others.
            fitting[key] += _cpu_seconds() - clock + batches[key].memo.take_spared_seconds()
            parts[key].append(_with_truth(fits, design.simulator.score(fits, design.stream, first), drawn))
        first += size
        spent = time.perf_counter() - started
        in_time = int((SECONDS_PER_TASK - spent) / spent * (first - task.replicates.start))
        held = max(batch.nbytes for batch in batches.values()) + size * _expansion_bytes(design)
        size = min(task.replicates.stop - first, in_time, 32 * size, max(1, _BATCH_BYTES * size // held))
        del batches  # or a large one would be held while the next is drawn
    files = {}
    for key, analysis in design.analyses.items():
        chunk = Chunk(design.key, key, task.replicates.start, first)
        files[chunk] = encode(chunk, analysis.name, analysis.statuses, parts[key], (simulating, fitting[key]))
    done, rest = range(task.replicates.start, first), range(first, task.replicates.stop)
    return Done(design.key, tuple(design.analyses), done, rest, files, spent)
