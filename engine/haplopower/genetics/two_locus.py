"""Maximum-likelihood LD between two loci, each taken as its first allele against the rest."""

import math

import numpy as np

from haplopower.numerics.arrays import Bytes, Floats
from haplopower.numerics.jit import kernel, leaf
from haplopower.numerics.special import chi_square_tail

PAIR_FIELDS = ("n", "D", "D_prime", "r2", "statistic", "p")
_COUNTER_BITS, _AT_ONCE = 7, 112  # nine counters fit in one word, and none overflows in that many people
_MOST_STEPS, _TOLERANCE = 100, 1e-13


@leaf
def count_genotypes(first: Bytes, second: Bytes, counts: Floats, table: Floats) -> None:
    """Fill the 3 x 3 `table` by copies of the other alleles, from `[2, person]` arrays; skip missing calls.

    `counts` is empty, or has the people that each column stands for.
    """
    for cell in range(9):
        table[cell // 3, cell % 3] = 0.0
    if len(counts):
        for i in range(len(counts)):
            if first[0, i] >= 0 and second[0, i] >= 0:
                table[(first[0, i] > 0) + (first[1, i] > 0), (second[0, i] > 0) + (second[1, i] > 0)] += counts[i]
        return
    for start in range(0, first.shape[1], _AT_ONCE):  # packed counters and no branch, so that the loop vectorises
        stop, packed = start + _AT_ONCE, 0
        a, b, c, d = first[0, start:stop], first[1, start:stop], second[0, start:stop], second[1, start:stop]
        for i in range(len(a)):
            cell = 3 * ((a[i] > 0) + (b[i] > 0)) + (c[i] > 0) + (d[i] > 0)
            packed += np.int64((a[i] | c[i]) >= 0) << (_COUNTER_BITS * cell)
        for cell in range(9):
            table[cell // 3, cell % 3] += (packed >> (_COUNTER_BITS * cell)) & (2**_COUNTER_BITS - 1)


@leaf
def count_chromosomes(first: Bytes, second: Bytes, counts: Floats) -> tuple[float, float, float, float]:
    """Of 11, 12, 21 and 22, where phase is known. The arguments are as in `count_genotypes`."""
    total = with_first = with_second = with_both = 0
    for side in range(2):
        a, b = first[side], second[side]
        for i in range(len(a)):  # without a branch on the alleles, so that it vectorises
            typed = ((a[i] | b[i]) >= 0) * (int(counts[i]) if len(counts) else 1)
            total += typed
            with_first += typed * (a[i] == 0)
            with_second += typed * (b[i] == 0)
            with_both += typed * ((a[i] | b[i]) == 0)
    neither = total - with_first - with_second + with_both
    return float(with_both), float(with_first - with_both), float(with_second - with_both), float(neither)


@leaf
def _times_log(count: float, probability: float) -> float:
    return count * math.log(max(probability, 0.0)) if count else 0.0


@leaf
def certain_haplotypes(table: Floats) -> tuple[float, float, float, float]:
    """Counts of 11, 12, 21 and 22 among all but the double heterozygotes."""
    return (
        2 * table[0, 0] + table[0, 1] + table[1, 0],
        2 * table[0, 2] + table[0, 1] + table[1, 2],
        2 * table[2, 0] + table[1, 0] + table[2, 1],
        2 * table[2, 2] + table[2, 1] + table[1, 2],
    )


@leaf
def pair_loglik(table: Floats, p: float, q: float, d: float) -> float:
    """Up to a constant, at first-allele frequencies p and q and coefficient d."""
    f11, f12, f21, f22 = p * q + d, p * (1 - q) - d, (1 - p) * q - d, (1 - p) * (1 - q) + d
    n11, n12, n21, n22 = certain_haplotypes(table)
    certain = _times_log(n11, f11) + _times_log(n12, f12) + _times_log(n21, f21) + _times_log(n22, f22)
    return certain + _times_log(table[1, 1], f11 * f22 + f12 * f21)


@leaf
def _start(chromosomes: float, out: Floats) -> None:
    """The fields of a pair with a constant locus."""
    out[0], out[1] = chromosomes / 2, 0.0 if chromosomes else np.nan
    out[2] = out[3] = out[4] = out[5] = np.nan


@leaf
def _describe(p: float, q: float, d: float, gain: float, out: Floats) -> None:
    """The fields that follow from the coefficient, and from its gain in log-likelihood."""
    most = min(p * (1 - q), (1 - p) * q) if d > 0 else min(p * q, (1 - p) * (1 - q))
    out[1], out[2], out[3] = d, min(1.0, abs(d) / most), d * d / (p * (1 - p) * q * (1 - q))
    out[4] = max(0.0, 2 * gain)
    out[5] = chi_square_tail(out[4], 1)


@leaf
def fit_pair(table: Floats, out: Floats) -> None:
    """Fill `out` with PAIR_FIELDS; the test is the BTN paper's LR2. If a locus is constant, D is 0, the rest NaN.

    With x of the double heterozygotes in the phase 11/22, the EM's fixed points are the roots of a cubic in x. The
    maxima are its smallest and largest roots, which Newton's method reaches monotonically from either end.
    """
    n11, n12, n21, n22 = certain_haplotypes(table)
    m = table[1, 1]
    total = n11 + n12 + n21 + n22 + 2 * m
    p, q = (n11 + n12 + m) / total, (n11 + n21 + m) / total
    _start(total, out)
    if not (0.0 < p < 1.0 and 0.0 < q < 1.0):
        return
    null = pair_loglik(table, p, q, 0.0)
    d, peak = 0.0, -np.inf
    for x in (m, 0.0):
        for _ in range(_MOST_STEPS):
            cis, trans = (n11 + x) * (n22 + x), (n12 + m - x) * (n21 + m - x)
            value = x * trans - (m - x) * cis
            slope = trans + cis - x * (n12 + n21 + 2 * (m - x)) - (m - x) * (n11 + n22 + 2 * x)
            if slope <= 0.0 or abs(value) <= _TOLERANCE * m * slope:
                break
            x = min(m, max(0.0, x - value / slope))
        trial = (n11 + x) / total - p * q
        loglik = pair_loglik(table, p, q, trial)
        if loglik > peak:
            d, peak = trial, loglik
    _describe(p, q, d, peak - null, out)


@leaf
def _fit_phased_pair(chromosomes: tuple[float, float, float, float], out: Floats) -> None:
    """As `fit_pair`, from `count_chromosomes`."""
    n11, n12, n21, n22 = chromosomes
    total = n11 + n12 + n21 + n22
    _start(total, out)
    if not (0 < n11 + n12 < total and 0 < n11 + n21 < total):
        return
    p, q, gain = (n11 + n12) / total, (n11 + n21) / total, 0.0
    for count, unlinked in ((n11, p * q), (n12, p * (1 - q)), (n21, (1 - p) * q), (n22, (1 - p) * (1 - q))):
        gain += _times_log(count, count / (total * unlinked))
    _describe(p, q, n11 / total - p * q, gain, out)


def pairwise_ld(alleles: Bytes, phased: bool, counts: Floats | None = None) -> Floats:
    """[pair, data set, PAIR_FIELDS] from a batch's alleles and counts, in the order of np.triu_indices."""
    return _fit_pairs(alleles, phased, np.empty((len(alleles), 0)) if counts is None else counts)


@kernel
def _fit_pairs(alleles: Bytes, phased: bool, counts: Floats) -> Floats:
    loci, table = alleles.shape[1], np.empty((3, 3))
    out = np.empty((loci * (loci - 1) // 2, len(alleles), len(PAIR_FIELDS)))
    for r in range(len(alleles)):
        pair = 0
        for a in range(loci):
            for b in range(a + 1, loci):
                if phased:
                    _fit_phased_pair(count_chromosomes(alleles[r, a], alleles[r, b], counts[r]), out[pair, r])
                else:
                    count_genotypes(alleles[r, a], alleles[r, b], counts[r], table)
                    fit_pair(table, out[pair, r])
                pair += 1
    return out
