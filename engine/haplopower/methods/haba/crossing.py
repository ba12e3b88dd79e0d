"""Cross-tabulating one region's diplotypes with every marker of a block of regions at once.

Each person has a row of bytes that says which masks they carry, and a diplotype's tallies are the sum of its people's
rows. That is vector additions alone, several times cheaper than counting bits for each pair of masks.

A region of H haplotypes has 2^(H - 1) *lanes*, one byte each. Lane j stands for mask j in its low four bits, and for
mask j with the last haplotype in its high four.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.methods.haba.fitness import LEFT_OUT
from haplopower.numerics.arrays import Bytes, Ints, Words
from haplopower.numerics.jit import inline, leaf, routine

U = np.uint64
Singles = NDArray[np.float32]
MOST_HAPLOTYPES = 10
LANES = 1 << MOST_HAPLOTYPES - 1  # of a block
WITH_LAST, WITHOUT_MASK = 1, 2  # the bits of a *plane*, which says which of a lane's four markers is meant
_NO_GROUP = 127
_TILE = 32  # people whose rows fit the first cache
_FULL_BYTE = 248  # people whose rows can be added in a byte, by eights


class Block(NamedTuple):
    regions: Ints
    first: Ints  # each region's first lane, and then the end
    rows: Words  # [person, eight lanes], and then a row of zeros


class Tallies(NamedTuple):
    cells: Singles  # [plane, 2 * diplotype + label, lane]; whole numbers, and exact
    groups: NDArray[np.uint8]  # the rest is room to work in
    order: Words
    bounds: Ints
    sums: Words
    sum_bytes: NDArray[np.uint8]


@inline
def diplotype(low: int, high: int) -> int:
    return (high * (high + 1) >> 1) + low


@inline
def _words(lanes: int) -> int:
    """In whole vectors of 32 bytes."""
    return (lanes + 31 >> 5) * 4


@routine
def new_block(haplotypes: Bytes, counts: Ints, regions: Ints) -> Block:
    """Of as many of the `regions` as fit, from the first."""
    first, size = np.zeros(len(regions) + 1, np.int64), 0
    while size < len(regions) and first[size] + (1 << counts[regions[size]] - 1) <= LANES:
        first[size + 1] = first[size] + (1 << counts[regions[size]] - 1)
        size += 1
    people, words = haplotypes.shape[2], _words(first[size])
    one_copy = np.zeros((words + size, MOST_HAPLOTYPES + 1), np.uint64)  # the first column is for MISSING
    lanes = one_copy.view(np.uint8)  # region k's are k words further on, so that no two regions share a word
    for k in range(size):
        count = counts[regions[k]]
        for h in range(count):
            for lane in range(first[k], first[k + 1]):
                lanes[lane // 8 + k, 8 * (h + 1) + lane % 8] = 16 if h == count - 1 else 17 * (lane - first[k] >> h & 1)
    block = Block(regions[:size], first[: size + 1], np.zeros((people + 1, words), np.uint64))
    for start in range(0, people, _TILE):
        _fill_rows(haplotypes, one_copy, start, min(start + _TILE, people), block)
    return block


@leaf
def _fill_rows(haplotypes: Bytes, one_copy: Words, start: int, stop: int, block: Block) -> None:
    for k in range(len(block.regions)):
        one, other = haplotypes[block.regions[k], 0, start:stop], haplotypes[block.regions[k], 1, start:stop]
        for w in range(block.first[k] // 8, (block.first[k + 1] + 7) // 8):
            words, column = one_copy[w + k], block.rows[start:stop, w]
            for i in range(len(one)):
                column[i] |= words[U(one[i] + 1)] | words[U(other[i] + 1)]


@routine
def new_tallies(people: int, most: int) -> Tallies:
    groups, sums = 2 * diplotype(0, most), np.empty((2, LANES // 8), np.uint64)
    cells = np.zeros((4, groups, LANES + 16), np.float32)  # rows of 2,048 bytes would all share a few cache sets
    order, bounds = np.empty(people + 8 * (_NO_GROUP + 1), np.uint64), np.empty((2, _NO_GROUP + 1), np.int64)
    return Tallies(cells, np.empty(people, np.uint8), order, bounds, sums, sums.view(np.uint8))


@leaf
def _sort_people(haplotypes: Bytes, labels: Bytes, tallies: Tallies) -> None:
    """By diplotype and label. Each group is followed by the row of zeros, up to a multiple of eight."""
    groups, order, starts, stops = tallies.groups, tallies.order, tallies.bounds[0], tallies.bounds[1]
    for i in range(len(labels)):
        low, high = min(haplotypes[0, i], haplotypes[1, i]), max(haplotypes[0, i], haplotypes[1, i])
        groups[i] = _NO_GROUP if (low < 0) | (labels[i] == LEFT_OUT) else 2 * diplotype(low, high) + labels[i]
    for group in range(len(stops)):
        stops[group] = 0
    for group in groups:
        stops[group] += 1
    place = 0
    for group in range(len(stops)):
        starts[group], stops[group], place = place, place, place + (stops[group] + 7 & -8)
        for pad in range(max(starts[group], place - 7), place):
            order[U(pad)] = len(labels)
    for i in range(len(labels)):
        own = groups[i]
        place = stops[own]
        order[U(place)], stops[own] = i, place + 1


@leaf
def _add_rows(rows: Words, order: Words, start: int, stop: int, words: int, sums: Words) -> None:
    """Eight people at a time, whose sum still fits in four bits."""
    low, high = sums[0], sums[1]
    for w in range(words):
        low[w] = high[w] = 0
    for j in range(start, stop, 8):
        eight = order[U(j) :]
        a, b, c, d = rows[eight[0]], rows[eight[1]], rows[eight[2]], rows[eight[3]]
        e, f, g, h = rows[eight[4]], rows[eight[5]], rows[eight[6]], rows[eight[7]]
        for w in range(words):
            both = a[w] + b[w] + c[w] + d[w] + e[w] + f[w] + g[w] + h[w]
            low[w] += both & U(0x0F0F0F0F0F0F0F0F)
            high[w] += both >> U(4) & U(0x0F0F0F0F0F0F0F0F)


@leaf
def cross(haplotypes: Bytes, count: int, labels: Bytes, block: Block, size: int, complete: bool, into: Tallies) -> None:
    """Tally a region of `count` haplotypes against the first `size` regions of the block."""
    _sort_people(haplotypes, labels, into)
    lanes, cells = block.first[size], into.cells
    for group in range(2 * diplotype(0, count)):
        start, stop = into.bounds[0, group], into.bounds[1, group]
        for part in range(start, max(stop, start + 1), _FULL_BYTE):
            _add_rows(block.rows, into.order, part, min(part + _FULL_BYTE, stop), _words(lanes), into.sums)
            for plane in range(2):
                own, more = cells[plane, group], into.sum_bytes[plane]
                for j in range(lanes):
                    own[j] = np.float32(more[j]) + (own[j] if part > start else np.float32(0))
        for k in range(1 if complete else size):  # who is typed: those with the last mask, which is the full one
            end = lanes if complete else block.first[k + 1]
            typed = cells[WITH_LAST, group, end - 1]
            for plane in range(2):
                own, rest = cells[plane, group], cells[plane | WITHOUT_MASK, group]
                for j in range(U(block.first[k]), U(end)):
                    rest[j] = typed - own[j]
