"""What one worker does: simulate some replicates in batches, let each method fit them, and encode the results."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Fits, Scores
from haplopower.memory import keep_freed_pages
from haplopower.numerics.clock import compile_seconds, work_seconds
from haplopower.numerics.random import stream_key
from haplopower.sources import engine_fingerprint
from haplopower.study.chunks import Chunk, encode
from haplopower.study.plan import Analysis, Design
from haplopower.study.weighted import LOG_WEIGHT

SECONDS_PER_TASK = 0.8  # so that Ctrl-C answers, and loses little
_BATCH_BYTES = 4_000_000  # stays in the cache, yet makes Python's share of the time small
_LONG_FIT = 5.0  # seconds, beside which the imports of a first call hardly show
_used: set[tuple[str, str]] = set()  # the kinds of simulator and method that this process has run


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


def _kinds(design: Design) -> set[tuple[str, str]]:
    return {(str(design.simulator.revisions), key) for key in design.analyses}


def _cpu_seconds() -> float:
    """Of this thread, and of the programs that a user's method has run to their end."""
    own = os.times()
    return work_seconds() + own.children_user + own.children_system


def _draw(design: Design, first: int, count: int) -> tuple[Batch, Fits | None]:
    """Data sets, with what is stored of how each was drawn."""
    if design.tilt is None:
        simulator = design.simulator
        return simulator.draw_units(design.stream, first, count), simulator.effect.drawn(design.stream, first, count)
    batch, log_weights = design.tilt.draw(design.stream, first, count)
    return batch, Fits(np.zeros(count, np.int64), {}, {LOG_WEIGHT: log_weights})


def _batches(design: Design, first: int, units: Batch) -> dict[str, Batch]:
    """By method: the same data sets, as counts for those that take them and as people for the others."""
    simulator = design.simulator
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
    keep_freed_pages()
    if task.design.tilt is not None:  # before the clock starts, by which the rest of the task is cut
        task.design.tilt.prepare()
    design, started = task.design, time.perf_counter()
    parts: dict[str, list[Fits]] = {key: [] for key in design.analyses}
    fitting, simulating = dict.fromkeys(design.analyses, 0.0), 0.0
    first, size = task.replicates.start, 1
    timed_from, compiled, is_new = first, compile_seconds(), not _kinds(design) <= _used
    while size > 0:
        clock = work_seconds()
        units, drawn = _draw(design, first, size)
        batches = _batches(design, first, units)
        simulating += work_seconds() - clock
        for key, analysis in design.analyses.items():
            clock = _cpu_seconds()
            fits = analysis.method.fit(batches[key], analysis.stream, first)
            # Each method is charged for the shared work that it uses, so its time does not depend on the others.
            fitting[key] += _cpu_seconds() - clock + batches[key].memo.take_spared_seconds()
            parts[key].append(_with_truth(fits, design.simulator.score(fits, design.stream, first), drawn))
        first += size
        if first == task.replicates.start + 1:
            _used.update(_kinds(design))
            # A first call loads and imports. Its result is kept, but if it was quick, the others give the speed.
            was_slowed = is_new or compile_seconds() > compiled
            if was_slowed and first < task.replicates.stop and simulating + sum(fitting.values()) < _LONG_FIT:
                fitting, simulating = dict.fromkeys(design.analyses, 0.0), 0.0
                timed_from, started = first, time.perf_counter()
                del units, batches
                continue
        spent = time.perf_counter() - started
        in_time = int((SECONDS_PER_TASK - spent) / spent * (first - timed_from))
        held = max(batch.nbytes for batch in batches.values()) + size * _expansion_bytes(design)
        size = min(task.replicates.stop - first, in_time, 32 * size, max(1, _BATCH_BYTES * size // held))
        del units, batches  # or a large one would be held while the next is drawn
    files, scale = {}, (first - task.replicates.start) / (first - timed_from)
    for key, analysis in design.analyses.items():
        chunk = Chunk(design.key, key, task.replicates.start, first)
        seconds = (scale * simulating, scale * fitting[key])
        files[chunk] = encode(chunk, analysis.name, analysis.statuses, parts[key], seconds)
    done, rest = range(task.replicates.start, first), range(first, task.replicates.stop)
    return Done(design.key, tuple(design.analyses), done, rest, files, scale * spent)
