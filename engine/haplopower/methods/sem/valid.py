"""The default tests: score tests of each gene's composite of SNPs, whose weights the trait has no part in."""

import math

import numpy as np

from haplopower.methods.genes import complete_cases
from haplopower.methods.shared.people import FINE
from haplopower.methods.valid.genes import fit_sample
from haplopower.methods.valid.score_test import conditional_test, joint_test
from haplopower.numerics.arrays import Bytes, Floats
from haplopower.numerics.jit import kernel
from haplopower.numerics.linalg import copy
from haplopower.numerics.tails import gamma_tail


@kernel
def valid_tests(codes: Bytes, trait: Floats, covariates: Floats, binary: bool, composites: Floats) -> Floats:
    """[all genes and then each beside the others, statistic or p, data set]."""
    genes, fixed = composites.shape[1], 1 + covariates.shape[1]
    tests = np.full((1 + genes, 2, len(trait)), np.nan)
    for r in range(len(trait)):
        sample = complete_cases(codes[r], trait[r], covariates[r])
        if sample.failure != FINE:
            continue
        model, fitted = fit_sample(sample, binary, genes)
        if not fitted:
            continue
        for gene in range(genes):
            copy(composites[r, gene, : len(model.response)], model.design[fixed + gene])
        for test in range(1 + genes):
            if test == 0:
                statistic, df = joint_test(model, np.arange(fixed, fixed + genes))
            elif genes > 1:
                for term in range(len(model.given)):
                    model.given[term] = term != fixed + test - 1
                statistic, df = conditional_test(model, fixed + test - 1) ** 2, 1.0
            if not math.isnan(statistic):
                tests[test, 0, r], tests[test, 1, r] = statistic, gamma_tail(statistic, df)
    return tests
