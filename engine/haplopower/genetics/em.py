"""The EM algorithm for haplotype frequencies (Excoffier and Slatkin 1995) on a given list of pairs."""

import math

import numpy as np

from haplopower.genetics.pairs import Pairs
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine

_MOST_ITERATIONS = 20_000
_DEAD = 1e-13  # a pair this improbable is dropped for the rest of a climb


@leaf
def e_step(pairs: Pairs, people: Floats, frequencies: Floats, posterior: Floats) -> float:
    """Fill in each pair's probability given its pattern, and return the log-likelihood."""
    loglik = 0.0
    for g in range(len(people)):
        total = 0.0
        for j in range(pairs.start[g], pairs.start[g + 1]):
            a, b = pairs.first[j], pairs.second[j]
            posterior[j] = frequencies[a] * frequencies[b] * (1 + (a != b))
            total += posterior[j]
        for j in range(pairs.start[g], pairs.start[g + 1]):
            posterior[j] /= total
        loglik += people[g] * math.log(total)
    return loglik


@routine
def climb(pairs: Pairs, people: Floats, frequencies: Floats, tolerance: float) -> None:
    """Iterate until no frequency moves by `tolerance`.

    Most pairs die within a few iterations, and a pattern with one pair left adds the same counts each time. So the
    list is compacted as it goes, and the long tail of iterations costs only the patterns that are still in doubt.
    """
    # Unsigned indices spare the test for a negative index on each access.
    first, second, end = pairs.first.astype(np.uint32), pairs.second.astype(np.uint32), pairs.start[1:].copy()
    share, weight = people / (2.0 * people.sum()), np.empty(len(first))
    settled, updated = np.zeros(len(frequencies)), np.empty(len(frequencies))
    live = len(people)
    for iteration in range(_MOST_ITERATIONS):
        for h in range(len(frequencies)):
            updated[h] = settled[h]
        begin, kept, still_live = 0, 0, 0
        for g in range(live):
            stop, total = end[g], 0.0
            for j in range(np.uint32(begin), np.uint32(stop)):
                weight[j] = frequencies[first[j]] * frequencies[second[j]] * (1 + (first[j] != second[j]))
                total += weight[j]
            scale, kept_before = share[g] / total, kept
            for j in range(np.uint32(begin), np.uint32(stop)):
                a, b = first[j], second[j]
                updated[a] += weight[j] * scale
                updated[b] += weight[j] * scale
                if weight[j] > _DEAD * total or iteration == 0:
                    first[np.uint32(kept)], second[np.uint32(kept)] = a, b
                    kept += 1
            if kept == kept_before + 1:
                kept -= 1
                settled[first[kept]] += share[g]
                settled[second[kept]] += share[g]
            else:
                share[still_live], end[still_live] = share[g], kept
                still_live += 1
            begin = stop
        live, moving = still_live, False
        for h in range(len(frequencies)):
            moving |= abs(updated[h] - frequencies[h]) > tolerance
            frequencies[h] = updated[h]
        if not moving:
            return
