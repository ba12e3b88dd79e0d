"""Each person's haplotypes in each region, numbered for the search. The trait plays no part in this."""

from dataclasses import dataclass

import numpy as np

from haplopower.genetics.data import MISSING, Batch, Layout
from haplopower.genetics.pairs import Pairs, coding_of, decode
from haplopower.genetics.phasing import PHASED
from haplopower.genetics.rules import OTHER
from haplopower.methods.shared.phases import Phases, phase_at, phases_of
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine


@dataclass(frozen=True)
class Calls:
    """A region's *haplotypes* are the alleles of its one locus, or else its common haplotypes and then OTHER.

    The search sees *classes*: the haplotypes that someone has, with the rare ones pooled.
    """

    layout: Layout
    classes: Bytes  # [data set, region, 2, person], or MISSING twice
    counts: Ints  # [data set, region]: the number of classes
    class_of: Ints  # [data set, region, haplotype]; -1 if nobody has it
    codes: dict[int, Ints]  # for regions of several loci, [data set, haplotype]; -1 after the common ones
    phasing: Ints  # [data set, region]: PHASED, or the failure that leaves everyone missing

    def haplotype_classes(self, data_set: int, region: int) -> list[int]:
        """Up to the last haplotype that someone has."""
        classes: list[int] = self.class_of[data_set, region].tolist()
        while classes and classes[-1] < 0:
            classes.pop()
        return classes

    def names(self, data_set: int, region: int) -> list[str]:
        own = self.layout.regions[region]
        if region not in self.codes:
            return list(own.loci[0].alleles)
        codes = self.codes[region][data_set]
        return [*map(own.haplotype_name, decode(codes[codes >= 0], coding_of(own))), OTHER]


@leaf
def _pool_rare(frequencies: Floats, most: int, lowest: float, class_of: Ints) -> int:
    """Give the common haplotypes a class each, in order, and the rest one more. Return how many are common.

    If there are too many for `most` classes, the commonest count as common.
    """
    present, common = 0, 0
    for frequency in frequencies:
        present += frequency > 0
    for h in range(len(frequencies)):
        rank = 0
        if frequencies[h] > 0 and frequencies[h] >= lowest:
            for other in range(len(frequencies)):
                rank += frequencies[other] > frequencies[h] or (frequencies[other] == frequencies[h] and other < h)
            own = rank < (most - 1 if present > most else most)
        else:
            own = False
        class_of[h] = -1
        if own:
            class_of[h] = common
            common += 1
    for h in range(len(frequencies)):
        if class_of[h] < 0 and frequencies[h] > 0:
            class_of[h] = common
    return common


@leaf
def _copies(haplotypes: Bytes, haplotype: int) -> int:
    """Counted in bytes, 32 to a vector, for as long as a byte can hold the count."""
    total = 0
    for start in range(0, len(haplotypes), 128):
        part, count = haplotypes[start : start + 128], np.uint8(0)
        for i in range(len(part)):
            count = np.uint8(count + (part[i] == np.int8(haplotype)))
        total += int(count)
    return total


@kernel
def _number_classes(haplotypes: Bytes, most: int, lowest: float, class_of: Ints, counts: Ints) -> None:
    """Replace each haplotype's number with that of its class."""
    frequencies = np.empty(class_of.shape[2])
    for r in range(haplotypes.shape[0]):
        for region in range(haplotypes.shape[1]):
            own, classes = haplotypes[r, region], class_of[r, region]
            for h in range(len(frequencies)):
                frequencies[h] = _copies(own[0], h) + _copies(own[1], h)
            _pool_rare(frequencies, most, lowest * frequencies.sum(), classes)
            counts[r, region], changed = 0, False
            for h in range(len(classes)):
                counts[r, region] = max(counts[r, region], classes[h] + 1)
                changed |= classes[h] >= 0 and classes[h] != h
            if not changed:
                continue
            for i in range(own.shape[1]):
                if own[0, i] != MISSING:
                    own[0, i], own[1, i] = classes[own[0, i]], classes[own[1, i]]


@routine
def _likeliest(
    pairs: Pairs, posterior: Floats, frequencies: Floats, lowest: float, sure: float, codes: Ints
) -> tuple[Ints, Ints]:
    """Each pattern's likeliest pair once rare haplotypes are pooled, or MISSING if its chance is not above `sure`."""
    most, class_of = len(codes), np.empty(len(frequencies), np.int64)
    common = _pool_rare(frequencies, most, lowest, class_of)
    for h in range(len(class_of)):
        if 0 <= class_of[h] < common:
            codes[class_of[h]] = pairs.haplotypes[h]
    first, second = np.full(len(pairs.start) - 1, MISSING), np.full(len(pairs.start) - 1, MISSING)
    for g in range(len(first)):
        chances, best = np.zeros((most, most)), sure
        for j in range(pairs.start[g], pairs.start[g + 1]):
            x, y = class_of[pairs.first[j]], class_of[pairs.second[j]]
            a, b = min(x, y), max(x, y)
            if a >= 0:
                chances[a, b] += posterior[j]
                if chances[a, b] > best + 1e-9:
                    best, first[g], second[g] = chances[a, b], a, b
    return first, second


@kernel
def _infer_phase(
    alleles: Bytes, phases: Phases, lowest: float, sure: float, haplotypes: Bytes, codes: Ints, failures: Ints
) -> None:
    for r in range(len(alleles)):
        fitted = phase_at(phases, r)
        failures[r] = fitted.failure
        if fitted.failure == PHASED:
            first, second = _likeliest(fitted.pairs, fitted.posterior, fitted.frequencies, lowest, sure, codes[r])
            for i in range(alleles.shape[3]):
                g, called = fitted.patterns.of_person[i], False
                for locus in range(alleles.shape[1]):
                    called |= alleles[r, locus, 0, i] != MISSING
                if called:
                    haplotypes[r, 0, i], haplotypes[r, 1, i] = first[g], second[g]


def call_haplotypes(batch: Batch, most: int, min_frequency: float, min_posterior: float) -> Calls:
    layout, count = batch.layout, len(batch)
    starts = np.cumsum([0] + [len(region.loci) for region in layout.regions])
    classes = np.take(batch.alleles, starts[:-1], axis=1)
    codes, phasing = {}, np.full((len(layout.regions), count), PHASED)
    for number, region in enumerate(layout.regions):
        if len(region.loci) > 1:
            alleles, phases = batch.region_alleles(number), phases_of(batch, number)
            own, codes[number] = np.full((count, 2, layout.people), MISSING, np.int8), np.full((count, most), -1)
            _infer_phase(alleles, phases, min_frequency, min_posterior, own, codes[number], phasing[number])
            classes[:, number] = own
    widest = max(most, *(len(locus.alleles) for locus in layout.loci))
    class_of, counts = np.empty((*classes.shape[:2], widest), np.int64), np.empty(classes.shape[:2], np.int64)
    _number_classes(classes, most, min_frequency, class_of, counts)
    return Calls(layout, classes, counts, class_of, codes, phasing.T)
