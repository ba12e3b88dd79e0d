"""Computing the replicates that a store lacks, in parallel."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

from haplopower.interrupts import heeding_ctrl_c
from haplopower.memory import explaining_memory
from haplopower.numerics.jit import saying_if_compiling
from haplopower.sources import engine_fingerprint
from haplopower.study.compiling import compiling_on
from haplopower.study.listener import Listener
from haplopower.study.plan import Analysis, Design, Plan
from haplopower.study.pool import Pool
from haplopower.study.store import Store
from haplopower.study.worker import SECONDS_PER_TASK, Task, run_part, run_task, shared_parts
from haplopower.study.workers import workers

_MOST_PER_TASK = 50_000  # replicates; bounds a worker's memory
_SHARE_OF_TIME = 0.8  # that a task is cut to fill, so that one which runs slower still ends


def _lacking(design: Design, store: Store) -> Iterator[Task]:
    """Stretches of replicates, each with the methods that lack all of it."""
    gaps = {key: store.missing(design.key, key) for key in design.analyses}
    for first, stop in pairwise(sorted({edge for own in gaps.values() for g in own for edge in (g.start, g.stop)})):
        analyses = {key: design.analyses[key] for key, own in gaps.items() if any(first in gap for gap in own)}
        if analyses:
            yield Task(replace(design, analyses=analyses), range(first, stop), engine_fingerprint())


def _split(task: Task, size: float, shares: int) -> list[Task]:
    """Into equal parts of at most about `size` replicates: a multiple of `shares`, so that workers finish together."""
    whole = task.replicates
    length = math.ceil(len(whole) / (shares * math.ceil(len(whole) / min(size, _MOST_PER_TASK) / shares)))
    return [replace(task, replicates=whole[start : start + length]) for start in range(0, len(whole), length)]


class Runner:
    def __init__(self, pool: Pool, listener: Listener) -> None:
        self.pool, self.listener = pool, listener
        self._prepared: dict[tuple[str, str], Analysis] = {}

    def _ready(self, design: Design, methods: tuple[str, ...]) -> Design:
        own = {key: self._prepared.get((design.key, key), design.analyses[key]) for key in methods}
        return replace(design, analyses=own)

    def _share(self, name: str, tasks: list[Task]) -> list[Task]:
        """Do the work that a design's replicates share, and return the tasks with their methods ready."""
        waiting = {
            (task.design.key, key): (analysis, own)
            for task in tasks
            for key, analysis in task.design.analyses.items()
            if (task.design.key, key) not in self._prepared and (own := shared_parts(task.design, analysis))
        }
        parts, results = [part for _, own in waiting.values() for part in own], {}
        if parts:
            self.listener.start(f"{name}, shared null distributions", len(parts))
            calls = (partial(run_part, number, part, engine_fingerprint()) for number, part in enumerate(parts))
            for number, result in self.pool.results(calls):
                results[number] = result
                self.listener.advance(1)
        in_order = map(results.pop, range(len(parts)))
        for keys, (analysis, own) in waiting.items():
            self._prepared[keys] = replace(analysis, method=analysis.method.with_shared([*islice(in_order, len(own))]))
        return [replace(task, design=self._ready(task.design, tuple(task.design.analyses))) for task in tasks]

    def fill(self, plan: Plan, store: Store, stage: str = "") -> None:
        tasks = [task for design in plan.designs.values() for task in _lacking(design, store)]
        if not tasks:
            return
        with compiling_on(self.pool.size, [task.design for task in tasks]):
            self._run(f"{plan.record.name}, {stage}" if stage else plan.record.name, tasks, plan, store)

    def _run(self, name: str, tasks: list[Task], plan: Plan, store: Store) -> None:
        """Work in rounds. A task returns what it did in its time; the rest is cut to fit, by its speed."""
        tasks = self._share(name, tasks)
        sizes = (len(t.replicates) * t.design.simulator.layout.people * len(t.design.analyses) for t in tasks)
        self.listener.start(name, sum(sizes))
        left: list[tuple[Task, float]] = [(task, len(task.replicates)) for task in tasks]
        while left:
            shares = math.ceil(self.pool.size / len(left))
            tasks, left = [part for task, size in left for part in _split(task, size, shares)], []
            for done in self.pool.results(partial(run_task, task) for task in tasks):
                for chunk, content in done.files.items():
                    store.add(chunk, content)
                design = plan.designs[done.design]
                self.listener.advance(len(done.replicates) * design.simulator.layout.people * len(done.methods))
                if done.rest:
                    rest = Task(self._ready(design, done.methods), done.rest, engine_fingerprint())
                    left.append((rest, max(1, _SHARE_OF_TIME * SECONDS_PER_TASK * len(done.replicates) / done.seconds)))


def _holds_the_interpreter(design: Design) -> bool:
    """Whether it runs a user's Python, of which threads could run only one call at a time."""
    if design.simulator.holds_the_interpreter:
        return True
    return any(analysis.method.holds_the_interpreter for analysis in design.analyses.values())


@contextmanager
def open_runner(plan: Plan, jobs: int | None, scheduler: str | None, listener: Listener) -> Iterator[Runner]:
    """For `plan`, and for others with the same methods and trait model."""
    holds_the_interpreter = any(map(_holds_the_interpreter, plan.designs.values()))
    with (
        heeding_ctrl_c(),
        explaining_memory(),
        workers(jobs, scheduler, holds_the_interpreter, listener.say) as pool,
        saying_if_compiling(listener.say),
    ):
        yield Runner(pool, listener)
