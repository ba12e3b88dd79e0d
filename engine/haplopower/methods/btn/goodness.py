"""How well a fitted BTN model gives the risks in one data set."""

import numpy as np
from scipy.special import chdtrc, expit

from haplopower.genetics.data import Batch
from haplopower.genetics.pairs import coding_of, encode
from haplopower.methods.btn.plan import DOMINANCE_OF
from haplopower.methods.results import Estimate, Number, Result
from haplopower.methods.shared.phases import phase_of
from haplopower.numerics.arrays import Floats

_GROUPS = 10


class GoodnessOfFit(Result):
    statistic: Number
    df: int
    p: Number


def copy_probabilities(batch: Batch, haplotype: str) -> Floats:
    """[person, copies], given the genotypes alone."""
    fitted, region = phase_of(batch), batch.layout.regions[0]
    pairs, patterns = fitted.pairs, len(fitted.patterns.people)
    carried = (pairs.haplotypes == encode(region.haplotype_alleles(haplotype), coding_of(region))).astype(np.int64)
    cells = 3 * np.repeat(np.arange(patterns), np.diff(pairs.start)) + carried[pairs.first] + carried[pairs.second]
    table = np.bincount(cells, fitted.posterior, 3 * patterns).astype(np.float64)
    return table.reshape(-1, 3)[fitted.patterns.of_person]


def hosmer_lemeshow(risk: Floats, status: Floats, parameters: int) -> GoodnessOfFit | None:
    """Cases observed against expected in tenths of fitted risk; equal risks stay together. None if no df is left.

    With few distinct risks each is a group, and the statistic is Pearson's, which loses a df for each parameter.
    """
    rounded = risk.round(9)
    edges, lost = np.unique(rounded), parameters
    if len(edges) > _GROUPS:
        edges, lost = np.unique(np.quantile(rounded, np.arange(1, _GROUPS + 1) / _GROUPS, method="lower")), 2
    group = np.searchsorted(edges, rounded)
    people, observed, expected = (np.bincount(group, weights) for weights in (None, status, risk))
    variance, df = expected * (1 - expected / people), len(edges) - lost
    if df < 1 or variance.min() <= 0:
        return None
    statistic = float(((observed - expected) ** 2 / variance).sum())
    return GoodnessOfFit(statistic=statistic, df=df, p=chdtrc(df, statistic))


def goodness_of_fit(
    batch: Batch, haplotype: str, estimates: dict[str, Estimate], action: str | None
) -> GoodnessOfFit | None:
    names = ("intercept", "additive", *batch.layout.covariates)
    intercept, additive, *slopes = np.array([estimates[name].estimate for name in names], float)
    dominance = DOMINANCE_OF[action] * additive if action else estimates["dominance"].estimate or 0.0
    shared = intercept + np.array(slopes) @ batch.covariates[0]
    by_copies = expit(shared[:, None] + [-additive, dominance, additive])
    risk = (copy_probabilities(batch, haplotype) * by_copies).sum(axis=1)
    return hosmer_lemeshow(risk, batch.trait[0], len(names) if action else len(names) + 1)
