"""HABA: bitset fitness beside NumPy, and the time that each search takes to recover a rule."""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from functools import reduce
from pathlib import Path

import numpy as np

from common import ROUNDS
from haplopower.genetics.rule_codes import encode_rule
from haplopower.genetics.rules import Rule
from haplopower.methods.haba.fitness import Criterion, Sample, pack, score_rule
from haplopower.methods.haba.method import Haba
from haplopower.methods.haba.search import criterion_of, labels_of
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import routine
from haplopower.simulation.boolean import BooleanSimulator

CASES = CONTROLS = 1000
REPLICATES = {8: 100, 100: 40, 1000: 10}  # by regions
SEARCHES = {
    "default": Haba(permutations=0),
    "paper GA": Haba(search="ga", penalty="none", halt_after=1000, permutations=0),
    "GA with the penalty": Haba(search="ga", halt_after=1000, permutations=0),
}


def simulator(regions: int, markers: int, penetrance: float, haplotypes: list[int]) -> BooleanSimulator:
    sections = {
        "population": {"regions": regions, "haplotypes_per_region": haplotypes},
        "trait": {"markers": markers, "penetrance": penetrance},
        "sample": {"cases": CASES, "controls": CONTROLS},
    }
    return BooleanSimulator.build(sections, Path())


def timed(work: Callable[[], object], times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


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


def bench_fitness() -> None:
    design = simulator(100, 4, 0.8, [7, 7])
    batch, rules = design.draw(1, 0, 1), design.true_rules(2, 0, 300)
    sample = pack(batch.alleles[0], np.full(100, 7), labels_of(batch.trait[0]), False)
    arguments = (sample, criterion_of(False, 100, CASES + CONTROLS), np.array([encode_rule(rule) for rule in rules]))
    for name, prepare in (("by looking haplotypes up", numpy_by_haplotype), ("tuned, on bits", numpy_by_bits)):
        theirs = prepare(batch.alleles[0], rules)
        assert (bitset_fitness(*arguments) == theirs()).all()
        rounds = [(timed(lambda: bitset_fitness(*arguments), 2000), timed(theirs, 20)) for _ in range(ROUNDS)]
        own, other = (statistics.median(costs) / len(rules) for costs in zip(*rounds, strict=True))
        ratios = [b / a for a, b in rounds]
        print(
            f"haba, fitness of a four-marker rule: {own * 1e9:.0f} ns; NumPy {name}: {other * 1e6:.1f} µs; "
            f"{statistics.median(ratios):,.0f} times cheaper ({min(ratios):,.0f} to {max(ratios):,.0f})"
        )


def bench_recovery() -> None:
    for method in SEARCHES.values():
        method.fit(simulator(8, 3, 0.9, [2, 7]).draw(1, 0, 1), 2, 0)  # compiles
    for regions, count in REPLICATES.items():
        design = simulator(regions, 3, 0.9, [2, 7])
        batch = design.draw(1, 0, count)
        for name, method in SEARCHES.items():
            started = time.process_time()
            fits = method.fit(batch, 2, 0)
            seconds, recovered = time.process_time() - started, design.score(fits, 1, 0)["rule", "recovery"].sum()
            each = f", so {1e3 * seconds / recovered:,.1f} ms for each" if recovered else ""
            print(
                f"haba, three random markers at penetrance 0.9, {regions:,} regions, {name}: "
                f"{1e3 * seconds / count:,.1f} ms a search; recovers {recovered:.0f} of {count}{each}"
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"haba, peak memory: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    bench_fitness()
    bench_recovery()
