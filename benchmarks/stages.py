"""Where a replicate's time goes."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import designs
from common import Effort, Spread, Study, Table, our_cost, run, timed
from haplopower.methods.shared.phases import phases_of
from haplopower.study.file import read_study
from haplopower.study.listener import Listener
from haplopower.study.plan import Design, plan_study
from haplopower.study.summary import Summary
from targets import WORK


class Stopwatch(Listener):
    """The process's CPU time when a run's replicates start, when they end, and when its summary is written."""

    def start(self, name: str, total: float) -> None:
        self.started = time.process_time()

    def advance(self, work: float) -> None:
        self.stored = time.process_time()

    def summarised(self, summary: Summary, folder: Path) -> None:
        self.ended, self.timings = time.process_time(), summary.timings.to_pylist()


def _phasing(design: Design, replicates: int) -> float:
    batch = design.simulator.draw(design.stream, 0, min(replicates, 500_000 // design.simulator.layout.people))
    return timed(lambda: phases_of(batch)) / len(batch)


def _stages(study: Study, replicates: int) -> dict[str, float]:
    """Seconds a replicate. Phasing is timed apart from the run, and taken out of the fit."""
    (design,) = plan_study(read_study(study)).designs.values()
    (analysis,) = design.analyses.values()
    with tempfile.TemporaryDirectory() as folder:
        began, watch = time.process_time(), Stopwatch()
        run(study, folder, replicates, listener=watch)
    simulate, fit = (watch.timings[0][f"{stage}_microseconds"] / 1e6 for stage in ("simulate", "fit"))
    phasing = _phasing(design, replicates) if analysis.name in ("btn", "haplotype_score") else 0.0
    return {
        "Plan, shared null": (watch.started - began) / replicates,
        "Simulate": simulate,
        "Phase": phasing,
        "Fit": fit - phasing,
        "Score, store": max(0.0, (watch.stored - watch.started) / replicates - simulate - fit),
        "Summarise": (watch.ended - watch.stored) / replicates,
    }


def stages(effort: Effort) -> Iterator[Table]:
    table = Table("stages", "By stage, in µs a replicate")
    searches = [
        (f"`haba`, {count} regions, no test", designs.with_method(designs.rule(count), "haba", permutations=0), size)
        for count, size in ((8, 300), (100, 15))
    ]
    for label, study, replicates in [*((work.label, work.study, work.replicates) for work in WORK), *searches]:
        our_cost(study, 2)  # compiles
        rounds = [_stages(study, effort.scaled(replicates)) for _ in range(effort.few_rounds)]
        costs = {stage: Spread.of([own[stage] for own in rounds], 1e6).median for stage in rounds[0]}
        largest = max(costs, key=costs.__getitem__)
        share = f"{largest.lower()}, {costs[largest] / sum(costs.values()):.0%}"
        table.rows.append({"Work": label} | costs | {"Largest": share})
    yield table
