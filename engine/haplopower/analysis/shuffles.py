"""A small p-value checked by permutation, for the methods whose usual one can be far too small on real data.

The score test's variance is near singular when a rare haplotype's phase is uncertain, and the regression lets such
a haplotype fit a skewed trait's tail. Each person's trait and covariates are shuffled together, as haplo.score does.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import bdtrc

from haplopower.genetics.data import Batch
from haplopower.interrupts import interruptibly
from haplopower.methods.base import Method
from haplopower.methods.results import Fit, Permutation, TestResult
from haplopower.methods.shared.permutation import sequential_test
from haplopower.numerics.arrays import Floats
from haplopower.numerics.random import stream_key

_TAILS = (1e-6, 0.002)  # where the shuffles' own p-values show whether the approximation holds
_SURPRISE = 0.001
_TIE = 1 + 1e-9  # p-values within this ratio are equal


def _shuffle(method: Method, batch: Batch, random: np.random.Generator, key: int, first: int, count: int) -> Floats:
    """Minus the p-value of each, so that the larger is the more extreme. NaN where the fit fails."""
    orders = random.permuted(np.tile(np.arange(batch.layout.people), (count, 1)), axis=1)
    covariates = np.ascontiguousarray(batch.covariates[0][:, orders].transpose(1, 0, 2))
    alleles = batch.alleles.repeat(count, axis=0)
    shuffled = replace(batch, alleles=alleles, trait=batch.trait[0, orders], covariates=covariates)
    return -interruptibly(method.fit, shuffled, key, first).targets["association"]["p"]


def add_permutation_test(method: Method, batch: Batch, fit: Fit, most: int) -> None:
    """Where no shuffle does as well, the usual p-value stands unless the shuffles show its tail to be too light."""
    test = fit.tests["association"]
    if test.p is None:
        return
    observed, key = min(1.0, test.p * _TIE), stream_key("analyze", "shuffles")
    shuffle = partial(_shuffle, method, batch, np.random.default_rng(key), key)
    own, hits, negated = sequential_test(shuffle, -observed, most)
    p = -negated
    refuted = any(bdtrc(np.count_nonzero(p <= level) - 1, len(p), level) < _SURPRISE for level in (observed, *_TAILS))
    fit.tests["permutation"] = TestResult(statistic=test.statistic, p=own)
    fit.context.permutation = Permutation(shuffles=len(p), as_extreme=hits)
    test.checked_p = max(own, test.p) if hits or refuted else test.p
    if refuted:
        advice = "" if hits else " More --shuffles may lower it."
        fit.warnings.append(
            f"The usual p-values are too small for these data: shuffled traits get small ones too often. Quote the "
            f"permutation p-value, {own:.3g}, and not those of single haplotypes.{advice}"
        )
