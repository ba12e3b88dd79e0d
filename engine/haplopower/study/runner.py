"""Computing the replicates that a store lacks, in parallel."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from joblib import Parallel, delayed

from haplopower.numerics.jit import on_compile
from haplopower.study.plan import Design
from haplopower.study.store import Store
from haplopower.study.worker import SECONDS_PER_TASK, Task, calibrate, run_task

_MOST_PER_TASK = 50_000  # replicates; bounds a worker's memory


class Progress:
    """Hears how a run is going. This one says nothing."""

    def start(self, name: str, total: float) -> None:
        pass

    def compiling(self) -> None:
        pass

    def advance(self, work: float) -> None:
        pass


def _work(design: Design, replicates: int) -> int:
    return replicates * design.simulator.layout.people * len(design.analyses)


def _lacking(design: Design, store: Store) -> Iterator[Task]:
    """Stretches of replicates, each with the methods that lack all of it."""
    gaps = {key: store.missing(design.key, key) for key in design.analyses}
    for first, stop in pairwise(sorted({edge for own in gaps.values() for g in own for edge in (g.start, g.stop)})):
        analyses = {key: design.analyses[key] for key, own in gaps.items() if any(first in gap for gap in own)}
        if analyses:
            yield Task(replace(design, analyses=analyses), range(first, stop))


def _calibrated(task: Task) -> Task:
    analyses = {key: calibrate(task.design, analysis) for key, analysis in task.design.analyses.items()}
    return replace(task, design=replace(task.design, analyses=analyses))


def _compile(tasks: list[Task]) -> None:
    """Fit one data set with each kind of method, so that compiling is not timed as fitting."""
    seen = set()
    for design in (task.design for task in tasks):
        for analysis in design.analyses.values():
            if (kind := (type(design.simulator), analysis.key)) not in seen:
                seen.add(kind)
                analysis.method.fit(design.simulator.draw(design.stream, 0, 1), analysis.stream, 0)


def _split(task: Task, size: int) -> list[Task]:
    """Into equal parts of at most `size` replicates."""
    whole = task.replicates
    size = math.ceil(len(whole) / math.ceil(len(whole) / size))
    return [replace(task, replicates=whole[start : start + size]) for start in range(0, len(whole), size)]


def run_designs(designs: Iterable[Design], store: Store, jobs: int, progress: Progress) -> None:
    """Work in rounds. A task returns what it did in its time; the rest is cut to fit, by the speed that it showed."""
    tasks = [task for design in designs for task in _lacking(design, store)]
    if not tasks:
        return
    progress.start(store.record.name, sum(_work(task.design, len(task.replicates)) for task in tasks))
    parallel = Parallel(jobs, prefer="threads", return_as="generator_unordered", batch_size=1)
    with on_compile(progress.compiling), parallel:
        tasks = list(parallel(delayed(_calibrated)(task) for task in tasks))
        _compile(tasks)
        shares = math.ceil(jobs / len(tasks))
        tasks = [
            part
            for task in tasks
            for part in _split(task, min(_MOST_PER_TASK, math.ceil(len(task.replicates) / shares)))
        ]
        while tasks:
            waiting, tasks = tasks, []
            for done in parallel(delayed(run_task)(task) for task in waiting):
                for chunk, content in done.files.items():
                    store.add(chunk, content)
                count = done.stop - done.task.replicates.start
                progress.advance(_work(done.task.design, count))
                if rest := done.task.replicates[count:]:
                    size = math.ceil(0.8 * SECONDS_PER_TASK * count / done.seconds)
                    tasks += _split(replace(done.task, replicates=rest), size)
