"""`make levels`: the type I error of every default test under hard conditions, and the power that validity costs.

It fails if a rate is beyond its limit by more than Monte Carlo error explains, given the number of rates.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from common import Table, say
from haplopower.genetics.data import Batch
from haplopower.methods.base import Method
from haplopower.methods.each_region import over_regions
from haplopower.methods.plugin import load_plugins
from haplopower.methods.registry import method_class
from haplopower.numerics.random import stream_key
from haplopower.simulation.scenario import Simulator
from haplopower.study.file import read_study
from haplopower.study.flags import chance_of_at_least
from haplopower.study.plan import plan_study
from level_conditions import CONDITIONS, EXPOSURE, IDLE, Condition, Keys

LIMITS = {0.05: 0.06, 1e-3: 1.5e-3, 1e-4: 2e-4}
_FALSE_ALARM = 0.05  # for the whole table
_MOST_LOSS = 0.02
_POWER_REPLICATES, _PEOPLE_AT_ONCE = 4000, 200_000


class Entry(NamedTuple):
    """A method with its options. Entries of one name share a column."""

    name: str
    options: Keys
    share: float = 1.0  # of the replicates
    beside_main_effect: tuple[str, ...] = ()  # its tests whose null then holds

    @property
    def label(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.options.items())])


def entries(condition: Condition) -> Iterator[Entry]:
    status, named = "outcome" not in condition.trait, {"risk_haplotype": condition.haplotype}
    yield Entry("btn", {}, 1.0, ("dominance",))
    yield Entry("btn", named, 1.0, ("dominance",))
    yield Entry("btn", {"gene_action": "dominant"})
    if any(covariate["name"] == EXPOSURE for covariate in condition.covariates):
        yield Entry("btn", {"interaction": EXPOSURE}, 0.5, ("dominance", "interaction"))
    yield Entry("single_snp", {})
    yield Entry("single_snp", {"test": "genotypic" if status else "recessive"})
    yield Entry("haplotype_score", {})
    yield Entry("haplotype_glm", named, 0.5)
    yield Entry("sem", {}, 0.5)
    yield Entry("mem", {})
    yield Entry("cart_bn", {}, 0.1)
    if status:
        yield Entry("haba", {}, 0.1)
    if not condition.covariates and not condition.permuted and "allele_frequencies" in condition.population:
        yield Entry("haplotype_em", {})


@dataclass
class Tally:
    """Rejections by test and alpha."""

    replicates: int
    rejections: dict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    floors: dict[str, float] = field(default_factory=dict)
    shared_null: int = 0

    def rate(self, test: str, alpha: float) -> float:
        return self.rejections[test][alpha] / self.replicates


def _simulator(condition: Condition, effect: float) -> Simulator:
    plan = plan_study(read_study(condition.study(effect, {"name": "single_snp"})), load_plugins(()))
    return plan.designs[plan.record.scenarios[0].key].simulator


def _permuted(one: Batch, key: int, first: int, count: int) -> Batch:
    orders = np.random.default_rng([key, first]).permuted(np.tile(np.arange(one.layout.people), (count, 1)), axis=1)
    covariates = np.ascontiguousarray(one.covariates[0][:, orders].transpose(1, 0, 2))
    return replace(one, alleles=one.alleles.repeat(count, axis=0), trait=one.trait[0, orders], covariates=covariates)


def tally(condition: Condition, entry: Entry, effect: float, replicates: int, p_value: str) -> Tally:
    simulator, key = _simulator(condition, effect), stream_key("levels", condition.name)
    draw, layout = simulator.draw, simulator.layout
    if condition.permuted and not effect:
        draw = partial(_permuted, simulator.draw(key, 0, 1))
    method: Method = over_regions(method_class(entry.name)(p_value=p_value, **entry.options), layout)
    if parts := method.shared_parts(layout, partial(draw, key + 1), key + 2):
        method = method.with_shared([part() for part in parts])
    tests, size = method.outputs(layout).tests, _PEOPLE_AT_ONCE // layout.people
    counts = Tally(replicates, floors={name: test.floor for name, test in tests.items()})
    counts.shared_null = max(test.shared_null for test in tests.values())
    for first in range(0, replicates, size):
        fits = method.fit(draw(key, first, min(size, replicates - first)), key, first)
        for name, fields in fits.targets.items():
            if "p" in fields:
                counts.rejections[name].update({alpha: int((fields["p"] <= alpha).sum()) for alpha in LIMITS})
    return counts


class Rate(NamedTuple):
    condition: Condition
    entry: Entry
    test: str
    alpha: float
    value: float
    chance: float  # of as many rejections, were the level at its limit

    def __str__(self) -> str:
        return f"{self.condition.name}: {self.entry.label}, {self.test}, rejects {self.value:.3g} at {self.alpha:g}"


def null_rates(condition: Condition, entry: Entry, replicates: int, p_value: str) -> list[Rate]:
    if condition.main_effect and not entry.beside_main_effect:
        return []
    counts = tally(condition, entry, condition.main_effect, max(1, round(replicates * entry.share)), p_value)
    acting = {covariate["name"] for covariate in condition.covariates} - {IDLE}
    tests = entry.beside_main_effect if condition.main_effect else counts.rejections.keys() - acting
    return [
        Rate(condition, entry, test, alpha, counts.rate(test, alpha), chance)
        for test in sorted(tests)
        for alpha, limit in LIMITS.items()
        if alpha >= counts.floors.get(test, 0.0)
        for chance in [chance_of_at_least(counts.rejections[test][alpha], counts.replicates, limit, counts.shared_null)]
    ]


def level_table(rates: list[Rate], replicates: int) -> Table:
    table = Table("levels", f"The highest rate at 0.05, and at 0.001 and 0.0001 over alpha; {replicates:,} replicates")
    cells: dict[str, dict[str, dict[float, float]]] = defaultdict(lambda: defaultdict(dict))
    for rate in rates:
        cell = cells[rate.condition.name][f"`{rate.entry.name}`"]
        cell[rate.alpha] = max(cell.get(rate.alpha, 0.0), rate.value)
    for name, row in cells.items():
        texts = {
            method: " ".join(f"{value:.3f}" if alpha == 0.05 else f"{value / alpha:.1f}" for alpha, value in cell.items())
            for method, cell in row.items()
        }
        table.rows.append({"Condition": name} | texts)
    table.faults = [str(rate) for rate in rates if rate.chance < _FALSE_ALARM / len(rates)]
    return table


def power_lost(condition: Condition, entry: Entry, replicates: int) -> float | None:
    """By the overall test at 0.05, on the same data sets; None where the classical one does not hold its level."""
    if entry.name in ("haplotype_em", "cart_bn") or not condition.effect:  # they have no classical test of association
        return None
    count = round(replicates * entry.share)
    if tally(condition, entry, 0.0, count, "classical").rate("association", 0.05) > LIMITS[0.05]:
        return None
    classical, valid = (tally(condition, entry, condition.effect, count, own) for own in ("classical", "valid"))
    return classical.rate("association", 0.05) - valid.rate("association", 0.05)


def power_table(work: list[tuple[Condition, Entry]], losses: list[float | None]) -> Table:
    table = Table("power_lost", "The most power that the default loses at 0.05, where the classical test holds its level")
    cells: dict[str, dict[str, float]] = defaultdict(dict)
    for (condition, entry), loss in zip(work, losses, strict=True):
        if loss is not None:
            row, column = cells[condition.name], f"`{entry.name}`"
            row[column] = max(row.get(column, -1.0), loss)
            if loss > _MOST_LOSS:
                table.notes.append(f"{condition.name}: {entry.label} loses {loss:.3f}.")
    table.rows = [{"Condition": name} | {own: f"{loss:.3f}" for own, loss in row.items()} for name, row in cells.items()]
    return table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["levels", "power"], help="levels, power, or by default both")
    parser.add_argument("--replicates", type=int, default=100_000)
    parser.add_argument("--methods", nargs="+", help="only these")
    parser.add_argument("--conditions", nargs="+", help="only those whose names have one of these texts")
    parser.add_argument("--p-value", default="valid", choices=["valid", "classical"])
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    work = [
        (condition, entry)
        for condition in CONDITIONS
        for entry in entries(condition)
        if entry.name in (given.methods or [entry.name])
        if any(text in condition.name for text in given.conditions or [""])
    ]
    tables = []
    with ProcessPoolExecutor(given.jobs) as pool:
        if "levels" in given.parts:
            rates: list[Rate] = []
            measure = partial(null_rates, replicates=given.replicates, p_value=given.p_value)
            for (condition, entry), own in zip(work, pool.map(measure, *zip(*work, strict=True)), strict=True):
                over = [f"{rate.test} {rate.value:.3g} at {rate.alpha:g}" for rate in own if rate.chance < _FALSE_ALARM]
                say("; ".join([f"{condition.name}: {entry.label}", *over]))
                rates += own
            tables.append(level_table(rates, given.replicates))
        if "power" in given.parts:
            compare = partial(power_lost, replicates=min(given.replicates, _POWER_REPLICATES))
            tables.append(power_table(work, list(pool.map(compare, *zip(*work, strict=True)))))
    print("\n".join(table.markdown() for table in tables))
    return int(any(table.faults for table in tables))


if __name__ == "__main__":
    sys.exit(main())
