"""Haplotype blocks by the rule of Gabriel et al. (Science 296:2225), with the thresholds of Haploview and PLINK.

Each pair of SNPs gets a 90% interval for |D'| from its likelihood on a grid of hundredths. A pair is in strong LD
if the interval lies high, and shows recombination if it ends below 0.90. A block is a run whose ends are in strong
LD, as are more than 95% of its pairs that are either. The longest runs are taken first.
"""

import math

import numpy as np

from haplopower.genetics.two_locus import PAIR_FIELDS, certain_haplotypes, fit_pair
from haplopower.numerics.arrays import Bytes, Floats, Ints, Words
from haplopower.numerics.bits import popcount
from haplopower.numerics.jit import inline, kernel, leaf

MIN_FREQUENCY = 0.05  # of the minor allele; a rarer SNP is passed over
MOST_SPAN = 200_000  # base pairs
MOST_UNPLACED = 200  # SNPs in a block, where there are no positions
_STRONG_HIGH, _STRONG_LOW, _RECOMBINED_HIGH, _STRONG_SHARE = 98, 70, 90, 0.95
# By the number of SNPs in a short run: what a strong pair's lower limit must exceed, and the longest span.
_SHORT_LOW = (0, 0, 80, 50, 50)
_SHORT_SPAN = (0, 0, 20_000, 30_000, MOST_SPAN)
_FEWEST_INFORMATIVE = 6  # pairs, in a longer run
_TAIL = 0.05  # of the likelihood, on each side of an interval
_LEAST_FREQUENCY = 1e-10  # of a haplotype, so that its logarithm is finite


def genotype_bits(calls: Bytes) -> Words:
    """From a SNP's `[2, person]` calls, the people with 0, 1 and 2 copies of the second allele as three bitsets."""
    flags = np.zeros((3, -(-calls.shape[1] // 64) * 64), np.bool_)
    flags[:, : calls.shape[1]] = calls[0] + calls[1] == np.arange(3, dtype=np.int8)[:, None]
    return np.packbits(flags, axis=1).view(np.uint64)


@leaf
def _count(bits: Words, first: int, second: int, table: Floats) -> None:
    for a in range(3):
        for b in range(3):
            total = 0
            for word in range(bits.shape[2]):
                total += popcount(bits[first, a, word] & bits[second, b, word])
            table[a, b] = total


@inline
def _loglik(table: Floats, p: float, q: float, d: float, d_apart: float) -> float:
    """With d for the haplotypes that LD favours, and d_apart for the other two."""
    n11, n12, n21, n22 = certain_haplotypes(table)
    f11, f22 = max(_LEAST_FREQUENCY, p * q + d), max(_LEAST_FREQUENCY, (1 - p) * (1 - q) + d)
    f12, f21 = max(_LEAST_FREQUENCY, p * (1 - q) - d_apart), max(_LEAST_FREQUENCY, (1 - p) * q - d_apart)
    certain = n11 * math.log(f11) + n12 * math.log(f12) + n21 * math.log(f21) + n22 * math.log(f22)
    return certain + table[1, 1] * math.log(f11 * f22 + f12 * f21)


@leaf
def _limits(table: Floats, fields: Floats, grid: Floats) -> tuple[int, int]:
    """The interval for |D'| in hundredths. Where recombination is plain, it is only known to end below 0.90."""
    fit_pair(table, fields)
    people, d, d_prime = fields[0], fields[1], fields[2]
    if math.isnan(d_prime):
        return 0, _RECOMBINED_HIGH  # tells nothing either way
    if d < 0.0:
        for a in range(3):
            table[a, 0], table[a, 2] = table[a, 2], table[a, 0]
    n11, n12, n21, _ = certain_haplotypes(table)
    p, q = (n11 + n12 + table[1, 1]) / (2 * people), (n11 + n21 + table[1, 1]) / (2 * people)
    unit = min(p * (1 - q), (1 - p) * q) / 100
    nearest = unit * round(100 * d_prime)
    peak = _loglik(table, p, q, nearest, nearest)
    # Most pairs stop here: a bound on the likelihood from 0.89 up shows that less than 5% of it lies there.
    if _loglik(table, p, q, 100 * unit, (_RECOMBINED_HIGH - 1) * unit) < peak - 6.0:
        return 0, 0
    total = 0.0
    for k in range(101):
        grid[k] = math.exp(min(600.0, _loglik(table, p, q, k * unit, k * unit) - peak))
        total += grid[k]
    low, high, below, above = -1, 101, grid[0], grid[100]
    while below <= _TAIL * total:
        low += 1
        below += grid[low + 1]
    while above <= _TAIL * total:
        high -= 1
        above += grid[high - 1]
    return low, high


@leaf
def _is_short_block(lows: Ints, last: int, size: int) -> bool:
    """Whether all pairs are strong. `lows[snp % 4, distance]` is 0 where the upper limit falls short."""
    strong = 0
    for back in range(size - 1):
        for distance in range(1, size - back):
            strong += lows[(last - back) % 4, distance] > _SHORT_LOW[size]
    return strong == size * (size - 1) // 2


@kernel
def _candidates(bits: Words, positions: Ints, placed: bool) -> list[tuple[int, int, int]]:
    """The span, first SNP and last SNP of each run that could be a block. Running counts spare a table of pairs."""
    found = [(0, 0, 0) for _ in range(0)]  # empty, in a form whose type Numba can tell
    table, fields, grid = np.empty((3, 3)), np.empty(len(PAIR_FIELDS)), np.empty(101)
    strong, recombined = np.zeros(len(bits), np.int64), np.zeros(len(bits), np.int64)  # from each SNP to `last`
    lows = np.zeros((4, 4), np.int64)
    for last in range(len(bits)):
        new_strong = new_recombined = 0
        for first in range(last - 1, -1, -1):
            span, size = positions[last] - positions[first], last - first + 1
            if span > (MOST_SPAN if placed else MOST_UNPLACED - 1):
                break
            _count(bits, first, last, table)
            low, high = _limits(table, fields, grid)
            low = low if high >= _STRONG_HIGH else 0
            new_strong += low > _STRONG_LOW
            new_recombined += high < _RECOMBINED_HIGH
            strong[first] += new_strong
            recombined[first] += new_recombined
            if size < len(_SHORT_LOW):
                lows[last % 4, size - 1] = low
                holds = span <= _SHORT_SPAN[size] and _is_short_block(lows, last, size)
            else:
                informative = strong[first] + recombined[first]
                holds = informative >= _FEWEST_INFORMATIVE and strong[first] > _STRONG_SHARE * informative + 1e-9
            if holds and low >= _STRONG_LOW:
                found.append((span, first, last))
    return found


def find_blocks(bits: Words, positions: Ints | None) -> list[range]:
    """The blocks, in order, among the common SNPs of one chromosome; `bits` stacks their `genotype_bits`."""
    taken, blocks = np.zeros(len(bits), np.bool_), []
    places = np.arange(len(bits)) if positions is None else positions
    for _, first, last in sorted(_candidates(bits, places, positions is not None), reverse=True):
        if not taken[first] and not taken[last]:
            taken[first : last + 1] = True
            blocks.append(range(first, last + 1))
    return sorted(blocks, key=lambda block: block.start)
