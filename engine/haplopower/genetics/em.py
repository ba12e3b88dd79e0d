"""The EM algorithm for haplotype frequencies (Excoffier and Slatkin 1995) on a given list of pairs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.genetics.pairs import Pairs
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.linalg import copy

_MOST_CYCLES = 7_000
_DEAD = 1e-13  # a pair this improbable is dropped for the rest of a climb
_ARRIVED = 0.02  # copies of any haplotype
_LEAST_KEPT, _DYING = 0.05, 0.01  # shares of a frequency: after a leap, and after two iterations
U = np.uint64  # unsigned indices spare the test for a negative one on each access


class Live(NamedTuple):
    """The pairs and patterns still in doubt during a climb. Few arrays, since each costs time to make and to pass."""

    indices: NDArray[np.uint32]  # each pair's two haplotypes, and where each pattern's pairs end
    numbers: Floats
    by_haplotype: Floats


_FIRST, _SECOND, _END = range(3)
_WEIGHT, _SHARE, _TOTAL, _EARLIER_TOTAL = range(4)  # of each pair, then of each pattern
_SETTLED, _ONCE, _TWICE, _LEAP = range(4)  # what the patterns that are out of doubt add; frequencies along a cycle


@routine
def empty_live(pairs: Pairs) -> Live:
    size = len(pairs.first)
    return Live(np.empty((3, size), np.uint32), np.empty((4, size)), np.empty((4, len(pairs.haplotypes))))


@leaf
def e_step(pairs: Pairs, people: Floats, frequencies: Floats, posterior: Floats) -> float:
    """Fill in each pair's probability given its pattern, and return the log-likelihood."""
    loglik = 0.0
    for g in range(len(people)):
        total, own = 0.0, range(U(pairs.start[g]), U(pairs.start[g + 1]))
        for j in own:
            a, b = U(pairs.first[j]), U(pairs.second[j])
            posterior[j] = frequencies[a] * frequencies[b] * (1.0 if a == b else 2.0)
            total += posterior[j]
        for j in own:
            posterior[j] /= total
        loglik += people[g] * math.log(total)
    return loglik


@leaf
def _step(live: Live, count: int, frequencies: Floats, updated: Floats, totals: Floats) -> None:
    """One iteration on the first `count` patterns. It leaves each pair's weight, and each pattern's total."""
    first, second, end = live.indices[_FIRST], live.indices[_SECOND], live.indices[_END]
    weight, share = live.numbers[_WEIGHT], live.numbers[_SHARE]
    copy(live.by_haplotype[_SETTLED], updated)
    j = U(0)
    for g in range(count):
        total = 0.0
        while j < end[g]:
            weight[j] = frequencies[first[j]] * frequencies[second[j]] * (0.5 if first[j] == second[j] else 1.0)
            total += weight[j]
            j += U(1)
        totals[g] = total
    j = U(0)
    for g in range(count):  # a loop of its own, so that no division waits for its sum
        scale = share[g] / totals[g]
        while j < end[g]:
            a, b, copies = first[j], second[j], weight[j] * scale
            updated[a] += copies
            updated[b] += copies
            j += U(1)


@leaf
def _compact(live: Live, count: int) -> int:
    """Drop the pairs that the last step found dead, and settle patterns with one left. Return how many remain."""
    first, second, end = live.indices[_FIRST], live.indices[_SECOND], live.indices[_END]
    weight, share, settled = live.numbers[_WEIGHT], live.numbers[_SHARE], live.by_haplotype[_SETTLED]
    j, kept, remaining = U(0), U(0), 0
    for g in range(count):
        begin, lowest = kept, _DEAD * live.numbers[_TOTAL, g]
        while j < end[g]:
            first[kept], second[kept] = first[j], second[j]
            kept += U(weight[j] > lowest)  # a branch here would be hot, and could not be predicted
            j += U(1)
        if kept == begin + U(1):
            settled[first[begin]] += share[g]
            settled[second[begin]] += share[g]
            kept = begin
        else:
            share[remaining], end[remaining] = share[g], kept
            remaining += 1
    return remaining


@leaf
def _load(live: Live, pairs: Pairs, people: Floats) -> int:
    chromosomes = 2.0 * people.sum()
    for j in range(len(pairs.first)):
        live.indices[_FIRST, j], live.indices[_SECOND, j], live.numbers[_WEIGHT, j] = pairs.first[j], pairs.second[j], 1
    for g in range(len(people)):
        live.indices[_END, g] = pairs.start[g + 1]
        live.numbers[_SHARE, g], live.numbers[_TOTAL, g] = people[g] / chromosomes, 1.0
    for h in range(len(pairs.haplotypes)):
        live.by_haplotype[_SETTLED, h] = 0.0
    return _compact(live, len(people))


@inline
def _within(distance: float, these: Floats, those: Floats) -> bool:
    beyond = 0
    for h in range(len(those)):
        beyond += abs(these[h] - those[h]) > distance  # counted to the end, so that the loop vectorises
    return beyond == 0


@leaf
def extrapolate(start: Floats, once: Floats, twice: Floats, longest: float, leap: Floats) -> float:
    """Leap along two iterations, and return the length; 1 is no further than they went."""
    speed, bend = 0.0, 1e-300
    for h in range(len(start)):
        speed += (once[h] - start[h]) ** 2
        bend += (twice[h] - 2.0 * once[h] + start[h]) ** 2
    length = max(1.0, min(longest, math.sqrt(speed / bend)))
    for h in range(len(start)):
        far = start[h] + length * (2.0 * (once[h] - start[h]) + length * (twice[h] - 2.0 * once[h] + start[h]))
        # No haplotype is lost in a leap, and one that is dying fast is not revived.
        leap[h] = max(far, _LEAST_KEPT * twice[h]) if twice[h] > _DYING * start[h] else twice[h]
    return length


@leaf
def _gain(live: Live, count: int, earlier: Floats, later: Floats) -> float:
    """In log-likelihood per chromosome, between the starts of the last two steps. `later` need not sum to 1."""
    numbers, settled, gain = live.numbers, live.by_haplotype[_SETTLED], 0.0
    for g in range(count):
        gain += numbers[_SHARE, g] * math.log(numbers[_TOTAL, g] / numbers[_EARLIER_TOTAL, g])
    for h in range(len(settled)):
        gain += earlier[h] - later[h] + (settled[h] * math.log(later[h] / earlier[h]) if settled[h] else 0.0)
    return gain


@leaf
def climb(live: Live, pairs: Pairs, people: Floats, frequencies: Floats, tolerance: float, known_peak: Floats) -> bool:
    """Iterate until no frequency moves by `tolerance`; or return True on arriving at `known_peak`, if not empty.

    Most pairs die within a few iterations, and a pattern with one pair left adds the same counts each time, so the
    list is compacted as it goes. Every third iteration starts from a leap (SQUAREM: Varadhan and Roland 2008), which
    is undone if it lowers the likelihood. Leaps start short, so that plain iterations choose the peak.
    """
    once, twice, leap = live.by_haplotype[_ONCE], live.by_haplotype[_TWICE], live.by_haplotype[_LEAP]
    totals, earlier_totals = live.numbers[_TOTAL], live.numbers[_EARLIER_TOTAL]
    count, near, longest = _load(live, pairs, people), _ARRIVED / (2.0 * people.sum()), 1.0
    for cycle in range(_MOST_CYCLES):
        _step(live, count, frequencies, once, totals)
        if _within(tolerance, frequencies, once):
            copy(once, frequencies)
            break
        if len(known_peak) and _within(near, once, known_peak):
            return True
        if cycle:
            count = _compact(live, count)
        _step(live, count, once, twice, earlier_totals)
        length = extrapolate(frequencies, once, twice, longest, leap)
        _step(live, count, leap if length > 1.0 else twice, frequencies, totals)
        if length > 1.0 and not _gain(live, count, once, leap) > -1e-15:
            copy(twice, frequencies)
            longest = max(1.0, 0.25 * length)
        elif length == longest:
            longest *= 4.0
    return False
