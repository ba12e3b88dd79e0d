"""A small p-value checked by permutation, for the methods whose usual one can be far too small on real data.

The score test's variance is near singular when a rare haplotype's phase is uncertain, and the regression lets such
a haplotype fit a skewed trait's tail. Each person's trait and covariates are shuffled together, as haplo.score does.
"""

from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from haplopower.genetics.data import Batch
from haplopower.interrupts import interruptibly
from haplopower.methods.base import Method
from haplopower.methods.results import Fit, Permutation, TestResult
from haplopower.numerics.arrays import Floats
from haplopower.numerics.random import stream_key

_ENOUGH = 20  # shuffles that do as well, after which to stop (Besag and Clifford 1991)
_AT_ONCE = 20
_TAILS = (1e-6, 0.002)  # where the shuffles' own p-values show whether the approximation holds
_SURPRISE = 0.001


def _shuffled_p(method: Method, batch: Batch, observed: float, most: int) -> Floats:
    """Up to the shuffle that makes enough. Those whose fit fails are left out."""
    key, p = stream_key("analyze", "shuffles"), np.empty(0)
    random = np.random.default_rng(key)
    for first in range(0, most, _AT_ONCE):
        count = min(_AT_ONCE, most - first)
        orders = random.permuted(np.tile(np.arange(batch.layout.people), (count, 1)), axis=1)
        covariates = np.ascontiguousarray(batch.covariates[0][:, orders].transpose(1, 0, 2))
        shuffled = replace(
            batch, alleles=batch.alleles.repeat(count, axis=0), trait=batch.trait[0, orders], covariates=covariates
        )
        p = np.append(p, interruptibly(method.fit, shuffled, key, first).targets["association"]["p"])
        p = p[~np.isnan(p)]
        if len(hits := np.flatnonzero(p <= observed)) >= _ENOUGH:
            return p[: hits[_ENOUGH - 1] + 1]
    return p


def add_permutation_test(method: Method, batch: Batch, fit: Fit, most: int) -> None:
    """Where no shuffle does as well, the usual p-value stands unless the shuffles show its tail to be too light."""
    test = fit.tests["association"]
    if test.p is None:
        return
    observed = min(1.0, test.p * (1 + 1e-9))  # so that ties count
    p = _shuffled_p(method, batch, observed, most)
    hits = int(np.count_nonzero(p <= observed))
    own = hits / len(p) if hits >= _ENOUGH else (hits + 1) / (len(p) + 1)
    refuted = any(bdtrc(np.count_nonzero(p <= level) - 1, len(p), level) < _SURPRISE for level in (observed, *_TAILS))
    fit.tests["permutation"] = TestResult(statistic=test.statistic, p=own)
    fit.context.permutation = Permutation(shuffles=len(p), as_extreme=hits)
    test.checked_p = max(own, test.p) if hits or refuted else test.p
    if refuted:
        fit.warnings.append(
            f"The usual p-values are too small for these data: shuffled traits get small ones too often. Quote the "
            f"permutation p-value, {own:.3g}, and not those of single haplotypes."
            + " More --shuffles may lower it."
            * (hits == 0)
        )
