"""HABA: the time that each search takes to recover a rule, and bitset fitness beside NumPy."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import reduce
from pathlib import Path

import numpy as np

import designs
from common import Effort, Spread, Table, run, timed
from haplopower.genetics.rule_codes import encode_rule
from haplopower.genetics.rules import Rule
from haplopower.methods.haba.fitness import Criterion, Sample, pack, score_rule
from haplopower.methods.haba.search import criterion_of
from haplopower.methods.haba.statuses import labels_of
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import routine
from haplopower.simulation.recipe import Recipe

CASES = CONTROLS = 1000
_PAPER = {"search": "ga", "penalty": "none"}
_HALTS = (100, 300, 1000)


def _recover(regions: int, options: dict[str, object], replicates: int, seed: int = 1) -> tuple[float, int]:
    """CPU seconds for a run without a test, and how many rules it recovered."""
    study = designs.with_method(designs.rule(regions), "haba", permutations=0, **options)
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        summary = run(study, folder, replicates, seed=seed)
        seconds = time.process_time() - started
    (row,) = (row for row in summary.to_pylist() if (row["target"], row["measure"]) == ("rule", "recovery"))
    return seconds, round(row["value"] * row["used"])


def _each(seconds: float, recovered: float) -> float:
    return seconds / recovered if recovered else math.inf


def against_the_paper(regions: int, replicates: int, rounds: int) -> tuple[list[float], list[float], str]:
    """Each round's seconds for a recovered rule, by the default search and by the paper's, and a note on recovery.

    The paper's fitness overfits, so a longer search need not reach the default's recovery. Its GA gets whichever
    stopping rule recovers a rule most cheaply, which asks less of it than equal recovery would.
    """
    searches = [{}, *(_PAPER | {"halt_after": halt} for halt in _HALTS)]
    for options in searches[:2]:
        _recover(regions, options, 1)  # compiles
    found = np.array([[_recover(regions, own, replicates, 1 + seed) for own in searches] for seed in range(rounds)])
    recovered = found[:, :, 1].sum(axis=0).tolist()
    costs = [
        [_each(seconds, count / rounds) for seconds in found[:, k, 0].tolist()] for k, count in enumerate(recovered)
    ]
    best = min(range(1, len(searches)), key=lambda k: sum(costs[k]))
    theirs = ", ".join(f"{count:.0f} at {halt:,}" for halt, count in zip(_HALTS, recovered[1:], strict=True))
    note = (
        f"Of {rounds * replicates} rules among {regions} regions, the default recovers {recovered[0]:.0f}. By "
        f"`halt_after`, the paper's GA recovers {theirs}; the row has its cheapest, {_HALTS[best - 1]:,}."
    )
    return costs[0], costs[best], note


def _searches(effort: Effort) -> Table:
    table = Table("haba_searches", "`haba`: ms for each rule recovered, with `halt_after = 1000`")
    searches = {
        "Default": {},
        "The paper's GA": _PAPER | {"halt_after": 1000},
        "GA with the penalty": {"search": "ga", "halt_after": 1000},
    }
    for options in searches.values():
        _recover(8, options, 1)  # compiles
    for regions, count in ((8, 100), (100, 40), (1000, 20)):
        row: dict[str, object] = {"Regions": regions, "Rules": effort.scaled(count)}
        for name, options in searches.items():
            seconds, recovered = _recover(regions, options, effort.scaled(count))
            row |= {name: 1e3 * _each(seconds, recovered), f"{name}: recovered": recovered}
        table.rows.append(row)
    return table


@routine
def bitset_fitness(sample: Sample, criterion: Criterion, rules: Ints) -> Floats:
    scores, work = np.empty(len(rules)), np.empty((3, len(sample.everyone)), np.uint64)
    for j in range(len(rules)):
        scores[j] = score_rule(sample, criterion, rules[j], work)[0]
    return scores


def numpy_by_haplotype(people: Bytes, rules: list[Rule]) -> Callable[[], Ints]:
    """The plain way: for each marker, look up everyone's two haplotypes in its flags."""
    numbers = people.astype(np.intp)
    prepared = [[[(np.array(m.flags), *numbers[m.region]) for m in term] for term in rule.terms] for rule in rules]

    def fitness(terms: list) -> int:
        true = reduce(np.logical_or, (reduce(np.logical_and, (f[a] | f[b] for f, a, b in term)) for term in terms))
        return abs(np.count_nonzero(true[:CASES]) * CONTROLS - np.count_nonzero(true[CASES:]) * CASES)

    return lambda: np.array([fitness(terms) for terms in prepared])


def numpy_by_bits(people: Bytes, rules: list[Rule]) -> Callable[[], Ints]:
    """A tuned way: all the rules at once, on a byte for each person with a bit for each haplotype carried."""
    regions = np.array([[marker.region for marker in rule.markers] for rule in rules])
    flags = np.array([[marker.flags for marker in rule.markers] for rule in rules])
    masks = (flags << np.arange(flags.shape[2])).sum(axis=2).astype(np.uint8)
    ends = np.array([[j == len(term) - 1 for term in rule.terms for j in range(len(term))] for rule in rules])
    carried = (1 << people[:, 0] | 1 << people[:, 1]).astype(np.uint8)

    def fitness() -> Ints:
        true, term = np.zeros((len(rules), CASES + CONTROLS), bool), np.ones((len(rules), CASES + CONTROLS), bool)
        for j in range(regions.shape[1]):
            term &= carried[regions[:, j]] & masks[:, j, None] != 0
            true[ends[:, j]] |= term[ends[:, j]]
            term[ends[:, j]] = True
        return np.abs(true[:, :CASES].sum(axis=1) * CONTROLS - true[:, CASES:].sum(axis=1) * CASES)

    return fitness


def _fitness(effort: Effort) -> Table:
    table = Table("haba_fitness", "`haba`: the fitness of a four-marker rule")
    keys = {"model": "boolean", "regions": 100, "haplotypes_per_region": 7, "markers": 4, "penetrance": 0.8}
    simulator = Recipe.of("boolean", keys).build(keys | {"cases": CASES, "controls": CONTROLS}, [], Path())
    batch, rules = simulator.draw(1, 0, 1), simulator.effect.true_rules(2, 0, 300)
    sample = pack(batch.alleles[0], np.full(100, 7), labels_of(batch.trait[0]), 0.0)
    arguments = (sample, criterion_of(False, 100, CASES + CONTROLS), np.array([encode_rule(rule) for rule in rules]))
    for name, prepare in (("looking haplotypes up", numpy_by_haplotype), ("tuned, on bits", numpy_by_bits)):
        peer = prepare(batch.alleles[0], rules)
        if (bitset_fitness(*arguments) != peer()).any():
            table.faults.append(f"NumPy, {name}, finds another fitness.")
        rounds = [(timed(lambda: bitset_fitness(*arguments), 2000), timed(peer, 10)) for _ in range(effort.rounds)]
        ours, theirs = zip(*rounds, strict=True)
        own, other = (Spread.of(costs, 1e6 / len(rules)).median for costs in (ours, theirs))
        table.rows.append(
            {"NumPy": name, "Ours, µs": own, "NumPy, µs": other, "Times cheaper": Spread.of_ratios(theirs, ours)}
        )
    return table


def haba(effort: Effort) -> Iterator[Table]:
    yield _searches(effort)
    yield _fitness(effort)
