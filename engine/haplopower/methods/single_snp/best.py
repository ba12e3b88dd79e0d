"""What the kernels that can fit an interaction share: their options and statuses, and the overall tests."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.shared import people
from haplopower.methods.single_snp import interaction
from haplopower.methods.single_snp.fit import FAILURES
from haplopower.methods.single_snp.likeness import overall_p
from haplopower.methods.single_snp.regression import ESTIMATE, STATISTIC, P
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import leaf

STATUSES_OF_ESTIMATES = ("regular", "no_finite_maximum")  # the second if the best SNP or interaction has none
NO_PARTNER = -1
REGULAR, NO_FINITE_MAXIMUM = range(2)
UNCALLED_SNP, NO_TESTABLE_SNP, IN_COVARIATES, FIRST_OF_PEOPLE = (
    len(STATUSES_OF_ESTIMATES) + FAILURES.index(name)
    for name in ("uncalled_snp", "no_testable_snp", "covariates_give_genotypes", people.FAILURES[0])
)

OF_SNP = np.array([STATISTIC, P, ESTIMATE])
OF_PRODUCT = np.array([interaction.STATISTIC, interaction.P, interaction.ESTIMATE])


class Options(NamedTuple):
    test: int
    partner: int  # the covariate that the SNP's code interacts with
    classical: bool


@leaf
def take_best(by_snp: Floats, rows: Ints, likeness: Floats, ones: Floats, out: Floats) -> bool:
    """Fill in the statistic and the overall p-value, from those rows. Return whether the last, its estimate, exists."""
    statistic, p, estimate, best = rows[0], rows[1], rows[2], -1
    for snp in range(len(by_snp)):
        if not math.isnan(by_snp[snp, p]) and (best < 0 or by_snp[snp, p] < by_snp[best, p]):
            best = snp
    if best < 0:
        return False
    out[0], out[1] = by_snp[best, statistic], overall_p(by_snp[best, p], by_snp[best, statistic], likeness, ones)
    return not math.isnan(by_snp[best, estimate])
