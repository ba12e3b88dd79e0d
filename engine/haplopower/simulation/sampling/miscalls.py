"""Wrong alleles and missing calls. One stream spoils the same calls, whether all are held or only the carriers'."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.genetics.carriers import Carriers
from haplopower.genetics.data import MISSING, Layout
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Ints, Words
from haplopower.numerics.bits import popcount
from haplopower.numerics.jit import inline, kernel, leaf

U = np.uint64
INDICATOR = 0  # in place of the number of alleles, for a 0/1 column that is no genotype
_NO_ROOM = -1
_SPARE = 1.05  # room for entries, as a multiple of the most that are expected


class Rates(NamedTuple):
    error: float  # for each allele
    missing: float
    allele_counts: Ints  # of each typed locus

    @property
    def share(self) -> float:
        """Of the calls that are spoilt."""
        return self.missing + (1 - self.missing) * self.error * (2 - self.error)


@inline
def _gap(state: Words, rate: float) -> int:
    """The trials up to and including the next event, so that the cost goes by events."""
    return 1 + int(min(1e15, math.log1p(-random.uniform(state)) / math.log1p(-rate))) if rate else 10**15


@inline
def _misread(state: Words, allele: int, count: int) -> int:
    return (allele + 1 + random.below(state, count - 1)) % count


@kernel
def spoil_alleles(key: int, first: int, rates: Rates, phased: bool, alleles: Bytes) -> None:
    """Of an indicator, only the one value is misread."""
    (error, missing, allele_counts), state, n = rates, np.empty(4, np.uint64), alleles.shape[3]
    for r in range(len(alleles)):
        random.seed(state, key, first + r)
        for locus, count in enumerate(allele_counts):
            calls, slot = alleles[r, locus], _gap(state, error) - 1
            while slot < 2 * n:
                side, i = slot // n, slot % n
                if count != INDICATOR:
                    calls[side, i] = _misread(state, calls[side, i], count)
                elif side:
                    calls[1, i] = 1 - calls[1, i]
                slot += _gap(state, error)
            if error and not phased:
                for i in range(n):
                    calls[0, i], calls[1, i] = min(calls[0, i], calls[1, i]), max(calls[0, i], calls[1, i])
            i = _gap(state, missing) - 1
            while i < n:
                calls[0, i] = calls[1, i] = MISSING
                i += _gap(state, missing)


@inline
def _mark(marks: Words, held: Bytes, person: int, usual: int) -> None:
    """`held` has the calls of those people whose bits are set in `marks`."""
    bit = U(1) << U(person & 63)
    if not marks[person >> 6] & bit:
        marks[person >> 6] |= bit
        held[person, 0] = held[person, 1] = usual


@leaf
def _spoil_locus(state: Words, rates: Rates, count: int, usual: int, marks: Words, held: Bytes) -> None:
    n, slot = len(held), _gap(state, rates.error) - 1
    while slot < 2 * n:
        side, i = slot // n, slot % n
        _mark(marks, held, i, usual)
        held[i, side] = _misread(state, held[i, side], count)
        slot += _gap(state, rates.error)
    i = _gap(state, rates.missing) - 1
    while i < n:
        _mark(marks, held, i, usual)
        held[i, 0] = held[i, 1] = MISSING
        i += _gap(state, rates.missing)


@leaf
def _enter(
    marks: Words, held: Bytes, usual: int, phased: bool, used: int, people: NDArray[np.int32], calls: Bytes
) -> int:
    """Add the marked people who differ from the usual, clear the marks, and give the new number of entries."""
    for block in range(len(marks)):
        word, marks[block] = marks[block], 0
        while word:
            i = 64 * block + popcount(~word & (word - U(1)))
            word &= word - U(1)
            one, other = held[i, 0], held[i, 1]
            if not phased:
                one, other = min(one, other), max(one, other)
            if one != usual or other != usual:
                people[used], calls[used, 0], calls[used, 1] = i, one, other
                used += 1
    return used


@kernel
def _spoil_carriers(key: int, first: int, rates: Rates, n: int, phased: bool, true: Carriers, seen: Carriers) -> int:
    """Fill in `seen`, and count its entries."""
    state, marks, held = np.empty(4, np.uint64), np.zeros((n + 63) // 64, np.uint64), np.empty((n, 2), np.int8)
    used = 0
    for r in range(len(true.usual)):
        random.seed(state, key, first + r)
        seen.starts[r, 0] = used
        for locus, count in enumerate(rates.allele_counts):
            if used + n > len(seen.people):
                return _NO_ROOM
            usual = true.usual[r, locus]
            for entry in range(true.starts[r, locus], true.starts[r, locus + 1]):
                i = int(np.int64(true.people[entry]))
                _mark(marks, held, i, usual)
                held[i, 0], held[i, 1] = true.calls[entry, 0], true.calls[entry, 1]
            _spoil_locus(state, rates, count, usual, marks, held)
            used = _enter(marks, held, usual, phased, used, seen.people, seen.calls)
            seen.starts[r, locus + 1] = used
    return used


def spoil_carriers(key: int, first: int, rates: Rates, layout: Layout, true: Carriers) -> Carriers:
    n = layout.people
    room = round(_SPARE * (len(true.people) + rates.share * n * true.usual.size)) + 2 * n
    while True:
        seen = Carriers(true.usual, np.empty_like(true.starts), np.empty(room, np.int32), np.empty((room, 2), np.int8))
        if (used := _spoil_carriers(key, first, rates, n, layout.phased, true, seen)) != _NO_ROOM:
            return seen._replace(people=seen.people[:used], calls=seen.calls[:used])
        room *= 2
