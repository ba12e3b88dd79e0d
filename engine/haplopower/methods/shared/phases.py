"""A batch is phased once, for all the methods that fit it and for all the traits that are tried on it."""

from typing import NamedTuple

import numpy as np

from haplopower.genetics.data import Batch
from haplopower.genetics.pairs import Coding, Pairs, Patterns, coding_of, haplotype_names
from haplopower.genetics.phasing import ABSENT, Phase, phase
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel, leaf

_ARRAYS = 11  # of one Phase


class Phases(NamedTuple):
    """Each data set's Phase, or one that serves them all. They are packed, since every array costs Python time."""

    words: Ints  # all the arrays end to end, the floats as their bits
    bounds: Ints  # [data set, array + 1]
    loglik: Floats
    failure: Ints

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


@leaf
def _pack(arrays: tuple[Ints, ...], words: Ints, start: int, bounds: Ints) -> bool:
    """Fill in their bounds, and copy them in from `start` on. Return False if they do not fit."""
    bounds[0] = start
    for k, array in enumerate(arrays):
        bounds[k + 1] = bounds[k] + len(array)
    if bounds[-1] > len(words):
        return False
    for k, array in enumerate(arrays):
        place = words[bounds[k] :]
        for i in range(len(array)):
            place[i] = array[i]
    return True


@kernel
def _phase_all(alleles: Bytes, counts: Floats, coding: Coding) -> Phases:
    count, size = len(alleles), 0
    words, bounds = np.empty(0, np.int64), np.empty((count, _ARRAYS + 1), np.int64)
    loglik, failure = np.empty(count), np.empty(count, np.int64)
    for r in range(count):
        patterns, pairs, posterior, frequencies, loglik[r], failure[r] = phase(alleles[r], counts[r], coding)
        arrays = (
            patterns.low, patterns.high, patterns.people.view(np.int64), patterns.of_person, patterns.chromosome,
            pairs.start, pairs.first, pairs.second, pairs.haplotypes,
            posterior.view(np.int64), frequencies.view(np.int64),
        )  # fmt: skip
        while not _pack(arrays, words, size, bounds[r]):  # make room for all at the mean so far, and a quarter more
            words, earlier = np.empty(bounds[r, -1] * count // (r + 1) * 5 // 4, np.int64), words
            for i in range(size):
                words[i] = earlier[i]
        size = bounds[r, -1]
    return Phases(words, bounds, loglik, failure)


@kernel
def phase_at(phases: Phases, data_set: int) -> Phase:
    """Its arrays are shared: do not change them."""
    r = data_set if len(phases.loglik) > 1 else 0
    ints, floats, at = phases.words, phases.words.view(np.float64), phases.bounds[r]
    low, high, people = ints[at[0] : at[1]], ints[at[1] : at[2]], floats[at[2] : at[3]]
    patterns = Patterns(low, high, people, ints[at[3] : at[4]], ints[at[4] : at[5]])
    pairs = Pairs(ints[at[5] : at[6]], ints[at[6] : at[7]], ints[at[7] : at[8]], ints[at[8] : at[9]])
    return Phase(patterns, pairs, floats[at[9] : at[10]], floats[at[10] : at[11]], phases.loglik[r], phases.failure[r])


def phases_of(batch: Batch, region: int = 0) -> Phases:
    alleles, key = batch.region_alleles(region), (batch.layout.regions[region], batch.layout.phased)
    if batch.counts is None and all(np.array_equal(own, alleles[0]) for own in alleles[1:]):
        alleles = alleles[:1]  # as in shuffles of a trait
    return batch.memo.get(("phases", *key), alleles, lambda: _phase_all(alleles, batch.unit_counts, coding_of(*key)))


def phase_of(batch: Batch) -> Phase:
    """Of a batch of one."""
    return phase_at(phases_of(batch), 0)


def haplotype_frequencies(batch: Batch) -> dict[str, float]:
    """Of a batch of one, by name, commonest first."""
    fitted = phase_of(batch)
    present = fitted.frequencies > ABSENT
    names = haplotype_names(fitted.pairs.haplotypes[present], batch.layout.regions[0])
    ranked = zip(names, fitted.frequencies[present].tolist(), strict=True)
    return dict(sorted(ranked, key=lambda item: (-item[1], item[0])))
