"""The default test of LD: the score test of one SNP's alleles, as a status, on the other's."""

import math

import numpy as np

from haplopower.genetics.two_locus import count_chromosomes, count_genotypes
from haplopower.methods.valid.model import empty_regression
from haplopower.methods.valid.score_test import fit_covariates, single_test
from haplopower.numerics.arrays import Bytes, Floats
from haplopower.numerics.jit import kernel, leaf
from haplopower.numerics.rows import total
from haplopower.numerics.tails import gamma_tail

_SIGNS = np.array([-1.0, -1.0, -1.0, 1.0, 1.0, 1.0])  # the first SNP's allele, for each unit
_COPIES = np.array([0.0, 1.0, 2.0, 0.0, 1.0, 2.0])  # of the second's, in that person or on that chromosome


@leaf
def _count_alleles(first: Bytes, second: Bytes, counts: Floats, phased: bool, table: Floats, units: Floats) -> None:
    if not phased:
        count_genotypes(first, second, counts, table)
        for k in range(3):
            units[k], units[3 + k] = 2.0 * table[0, k] + table[1, k], 2.0 * table[2, k] + table[1, k]
        return
    units[0], units[1], units[3], units[4] = count_chromosomes(first, second, counts)
    units[2] = units[5] = 0.0


@kernel
def ld_tests(alleles: Bytes, phased: bool, counts: Floats) -> Floats:
    """[pair, statistic or p, data set], with the pairs in the order of np.triu_indices."""
    loci, table, units, start = alleles.shape[1], np.empty((3, 3)), np.empty(6), np.empty(1)
    out = np.full((loci * (loci - 1) // 2, 2, len(alleles)), np.nan)
    model = empty_regression(np.bool_(True), _SIGNS.copy(), units, np.empty((0, 6)), np.int64(1))
    copies = _COPIES.copy()
    for r in range(len(alleles)):
        pair = 0
        for a in range(loci):
            for b in range(a + 1, loci):
                _count_alleles(alleles[r, a], alleles[r, b], counts[r], phased, table, units)
                start[0] = math.log(total(units[3:]) / total(units[:3]))
                if math.isfinite(start[0]) and fit_covariates(model, start):
                    z = single_test(model, copies)
                    out[pair, 0, r], out[pair, 1, r] = z * z, gamma_tail(z * z, 1.0)
                pair += 1
    return out
