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
from haplopower.numerics.jit import disjoint, inline, leaf, routine

U = np.uint64
Singles = NDArray[np.float32]
MOST_HAPLOTYPES = 10
WITH_LAST, WITHOUT_MASK = 1, 2  # the bits of a *plane*, which says which of a lane's four markers is meant
_LANES = 128  # of a block, unless one region has more; the rows of 2,000 people then stay in the second cache
_FULL_BYTE = 248  # people whose rows can be added in a byte, by eights
_LOW_ONE, _HIGH_ONE = 0x01, 0x10  # in the halves of a lane
_LOW_HALVES = U(0x0F0F0F0F0F0F0F0F)
_PADDING = 16  # of a row of cells, since a length that is a power of two would crowd few cache sets


class Groups(NamedTuple):
    """Each region's people by 2 * diplotype + label. A group is filled up to a multiple of eight with nobody."""

    people: NDArray[np.uint32]  # [region, place]
    starts: Ints  # [region, group]


class Block(NamedTuple):
    regions: Ints
    first: Ints  # each region's first lane, and then the end
    rows: Words  # [person, eight lanes]; the last row is nobody's


class Tallies(NamedTuple):
    cells: Singles  # [plane, group, lane]; whole numbers, and exact
    sums: Words  # room to work in
    sum_bytes: NDArray[np.uint8]


@inline
def _lanes(haplotypes: int) -> int:
    return 1 << (haplotypes - 1)


@inline
def most_lanes(haplotypes: int) -> int:
    return max(_LANES, _lanes(haplotypes))


@inline
def diplotype(low: int, high: int) -> int:
    return high * (high + 1) // 2 + low


@inline
def _words(lanes: int) -> int:
    """In whole vectors of 32 bytes."""
    return (lanes + 31) // 32 * 4


@routine
def new_block(haplotypes: Bytes, counts: Ints, regions: Ints, room: int) -> Block:
    """Of as many of the `regions` as fit, from the first."""
    first, size = np.zeros(len(regions) + 1, np.int64), 0
    while size < len(regions) and first[size] + _lanes(counts[regions[size]]) <= room:
        first[size + 1] = first[size] + _lanes(counts[regions[size]])
        size += 1
    people, words = haplotypes.shape[2], _words(first[size])
    one_copy = np.zeros((words + size, MOST_HAPLOTYPES + 1), np.uint64)  # the first column is for MISSING
    lanes = one_copy.view(np.uint8)  # region k's are k words further on, so that no two regions share a word
    for k in range(size):
        count = counts[regions[k]]
        for h in range(count):
            for lane in range(first[k], first[k + 1]):
                in_mask = (_LOW_ONE | _HIGH_ONE) if (lane - first[k]) >> h & 1 else 0
                lanes[lane // 8 + k, 8 * (h + 1) + lane % 8] = _HIGH_ONE if h == count - 1 else in_mask
    block = Block(regions[:size], first[: size + 1], np.zeros((people + 1, words), np.uint64))
    _fill_rows(haplotypes, one_copy, block)
    return block


@leaf
def _fill_rows(haplotypes: Bytes, one_copy: Words, block: Block) -> None:
    for k in range(len(block.regions)):
        one, other = haplotypes[block.regions[k], 0], haplotypes[block.regions[k], 1]
        for w in range(block.first[k] // 8, (block.first[k + 1] + 7) // 8):
            words, column = one_copy[w + k], block.rows[:, w]
            for i in range(len(one)):
                column[i] |= words[U(one[i] + 1)] | words[U(other[i] + 1)]


@routine
def new_tallies(most: int) -> Tallies:
    """For regions of up to `most` haplotypes."""
    lanes = most_lanes(most)
    cells = np.zeros((4, 2 * diplotype(0, most), lanes + _PADDING), np.float32)
    sums = np.empty((2, lanes // 8), np.uint64)
    return Tallies(cells, sums, sums.view(np.uint8))


@routine
def group_people(haplotypes: Bytes, labels: Bytes, most: int) -> Groups:
    """Those who are missing or left out come last, in a group that nothing reads."""
    last, n = 2 * diplotype(0, most), len(labels)
    people = np.full((len(haplotypes), n + 8 * (last + 1)), n, np.uint32)
    starts, own = np.zeros((len(haplotypes), last + 3), np.int64), np.empty(n, np.uint8)
    for region in range(len(haplotypes)):
        one, other, cursors, places = haplotypes[region, 0], haplotypes[region, 1], starts[region, 1:], people[region]
        for i in range(n):  # with | for `or`, so that it vectorises
            low, high = min(one[i], other[i]), max(one[i], other[i])
            own[i] = last if (low < 0) | (labels[i] == LEFT_OUT) else 2 * diplotype(low, high) + labels[i]
        for i in range(n):
            cursors[U(own[i] + 1)] += 1
        for group in range(last + 1):
            cursors[group + 1] = cursors[group] + (cursors[group + 1] + 7) // 8 * 8
        for i in range(n):
            its = own[i]
            place = cursors[its]
            places[U(place)], cursors[its] = i, place + 1
        for group in range(last + 1):  # each cursor ends as the start of the next group
            cursors[group] = (cursors[group] + 7) // 8 * 8
    return Groups(people, starts)


@disjoint
def _add_rows(rows: Words, people: NDArray[np.uint32], words: int, low: Words, high: Words) -> None:
    """Eight people at a time, whose sum still fits in four bits."""
    for w in range(words):
        low[w] = high[w] = 0
    for j in range(len(people) // 8):
        a, b, c, d = rows[people[8 * j]], rows[people[8 * j + 1]], rows[people[8 * j + 2]], rows[people[8 * j + 3]]
        e, f, g, h = rows[people[8 * j + 4]], rows[people[8 * j + 5]], rows[people[8 * j + 6]], rows[people[8 * j + 7]]
        for w in range(words):
            both = a[w] + b[w] + c[w] + d[w] + e[w] + f[w] + g[w] + h[w]
            low[w] += both & _LOW_HALVES
            high[w] += both >> U(4) & _LOW_HALVES


@leaf
def cross(groups: Groups, row: int, count: int, block: Block, size: int, complete: bool, into: Tallies) -> None:
    """Tally the region `row`, of `count` haplotypes, against the first `size` regions of the block."""
    words, cells = _words(block.first[size]), into.cells
    for group in range(2 * diplotype(0, count)):
        people = groups.people[row, groups.starts[row, group] : groups.starts[row, group + 1]]
        for part in range(0, max(1, len(people)), _FULL_BYTE):
            _add_rows(block.rows, people[part : part + _FULL_BYTE], words, into.sums[0], into.sums[1])
            for plane in range(2):
                own, more = cells[plane, group], into.sum_bytes[plane]
                for j in range(8 * words):
                    own[j] = np.float32(more[j]) + (own[j] if part > 0 else np.float32(0))
        for k in range(size):
            typed = cells[WITH_LAST, group, block.first[k + 1] - 1]  # those with the last mask, which is the full one
            for plane in range(2):
                own, rest = cells[plane, group], cells[plane | WITHOUT_MASK, group]
                for j in range(U(block.first[k]), U(8 * words if complete else block.first[k + 1])):
                    rest[j] = typed - own[j]
            if complete:  # the same people are typed in every region, so that pass took all the lanes
                break
