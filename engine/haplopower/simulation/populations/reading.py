"""From people's two chromosomes to their calls at the typed loci: every call, or lists of carriers if cheaper."""

from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from haplopower.genetics.carriers import ENTRY_BYTES, Carriers
from haplopower.genetics.data import Region
from haplopower.numerics.arrays import Bytes, Flags, Ints
from haplopower.numerics.jit import kernel, leaf
from haplopower.simulation.populations.base import Pairs
from haplopower.simulation.populations.chromosomes import Chromosomes, Differences

U = np.uint64
Slots = NDArray[np.uint32]
_UNTYPED = -1
# The time that listing carriers takes, for each person and for each entry, in that of writing one call.
_PERSON_COST, _ENTRY_COST = 4, 8
_LOCUS_BYTES = 9


class Reader:
    def __init__(self, table: Chromosomes, regions: tuple[Region, ...], typed: Flags, spoilt: float) -> None:
        """`regions` have the population's frequencies. `spoilt` is the share of calls that errors will change."""
        self.table, self.typed = table, np.flatnonzero(typed)
        edges = np.cumsum([len(region.loci) for region in regions])[:-1]
        self.regions = tuple(
            replace(region, loci=tuple(compress(region.loci, own)))
            for region, own in zip(regions, np.split(typed, edges), strict=True)
        )
        self.places = np.where(typed, np.cumsum(typed) - 1, _UNTYPED)
        carrying = np.array([1 - max(locus.frequencies) ** 2 for region in regions for locus in region.loci])
        self.entries = float(carrying[typed].sum()) + spoilt * len(self.typed)  # expected for each person
        passed_over = float(carrying[~typed].sum())
        self.lists_carriers = _PERSON_COST + _ENTRY_COST * self.entries + passed_over < len(self.typed)

    def nbytes(self, people: int) -> int:
        """Of one data set's calls, as expected."""
        if self.lists_carriers:
            return round(ENTRY_BYTES * self.entries * people) + _LOCUS_BYTES * len(self.typed)
        return 2 * people * len(self.typed)

    def read(self, chromosomes: Pairs, phased: bool) -> Bytes | Carriers:
        count, _, people = chromosomes.shape
        if not self.lists_carriers:
            alleles = np.empty((count, len(self.typed), 2, people), np.int8)
            fill_alleles(self.table.by_locus, self.typed, chromosomes, phased, alleles)
            return alleles
        differences, starts = self.table.differences, np.zeros((count, len(self.typed) + 1), np.int64)
        usual = np.tile(differences.usual[self.typed], (count, 1))
        return Carriers(usual, starts, *_list_carriers(differences, self.places, chromosomes, phased, starts))


@kernel
def fill_alleles(by_locus: Bytes, loci: Ints, chromosomes: Pairs, phased: bool, alleles: Bytes) -> None:
    for r in range(len(chromosomes)):
        firsts, seconds = chromosomes[r, 0], chromosomes[r, 1]
        for place in range(len(loci)):
            known, one, other = by_locus[loci[place]], alleles[r, place, 0], alleles[r, place, 1]
            for i in range(len(one)):
                one[i], other[i] = known[U(firsts[i])], known[U(seconds[i])]
            if not phased:
                for i in range(len(one)):
                    one[i], other[i] = min(one[i], other[i]), max(one[i], other[i])


@leaf
def _find_unusual(starts: Ints, chromosomes: Pairs, found: Slots) -> int:
    """The chromosomes that differ anywhere, as 2 × person + side. A branch here would be a coin toss."""
    count = 0
    for i in range(chromosomes.shape[1]):
        for side in range(2):
            chromosome = U(chromosomes[side, i])
            found[U(count)] = 2 * i + side
            count += starts[chromosome + U(1)] > starts[chromosome]
    return count


@leaf
def _count_carriers(
    table: Differences, places: Ints, chromosomes: Pairs, found: Slots, last: Ints, counts: Ints
) -> None:
    """`last` is scratch, for the latest carrier at each locus."""
    for place in range(len(last)):
        last[place] = -1
    for slot in found:
        person, chromosome = np.int64(slot >> 1), U(chromosomes[U(slot & 1), U(slot >> 1)])
        for entry in range(U(table.starts[chromosome]), U(table.starts[chromosome + U(1)])):
            place = places[U(table.loci[entry])]
            if place != _UNTYPED:
                counts[U(place)] += last[U(place)] != person
                last[U(place)] = person


@leaf
def _enter_carriers(
    table: Differences,
    places: Ints,
    chromosomes: Pairs,
    found: Slots,
    last: Ints,
    ends: Ints,
    people: NDArray[np.int32],
    calls: Bytes,
) -> None:
    """`ends` has where each locus's entries start, and is moved on past them."""
    for place in range(len(last)):
        last[place] = -1
    for slot in found:
        person, side = np.int64(slot >> 1), U(slot & 1)
        chromosome = U(chromosomes[side, U(person)])
        for entry in range(U(table.starts[chromosome]), U(table.starts[chromosome + U(1)])):
            locus = U(table.loci[entry])
            if places[locus] == _UNTYPED:
                continue
            place = places[locus]
            if last[U(place)] != person:
                new = U(ends[U(place)])
                people[new], calls[new, U(1) - side] = person, table.usual[locus]
                last[U(place)] = person
                ends[U(place)] += 1
            calls[U(ends[U(place)] - 1), side] = table.alleles[entry]


@kernel
def _list_carriers(
    table: Differences, places: Ints, chromosomes: Pairs, phased: bool, starts: Ints
) -> tuple[NDArray[np.int32], Bytes]:
    """The people and calls of `Carriers`, whose `starts` it fills in from zeros."""
    loci, total = starts.shape[1] - 1, 0
    found, firsts = np.empty(chromosomes.size, np.uint32), np.zeros(len(chromosomes) + 1, np.int64)
    last, ends = np.empty(loci, np.int64), np.empty(loci, np.int64)
    for r in range(len(chromosomes)):
        firsts[r + 1] = firsts[r] + _find_unusual(table.starts, chromosomes[r], found[firsts[r] :])
        _count_carriers(table, places, chromosomes[r], found[firsts[r] : firsts[r + 1]], last, starts[r])
        for place in range(loci + 1):
            starts[r, place], total = total, total + starts[r, place]
    people, calls = np.empty(total, np.int32), np.empty((total, 2), np.int8)
    for r in range(len(chromosomes)):
        for place in range(loci):
            ends[place] = starts[r, place]
        _enter_carriers(table, places, chromosomes[r], found[firsts[r] : firsts[r + 1]], last, ends, people, calls)
    if not phased:
        for entry in range(total):
            one, other = calls[entry, 0], calls[entry, 1]
            calls[entry, 0], calls[entry, 1] = min(one, other), max(one, other)
    return people, calls
