"""Missing calls that follow the trait, as when cases and controls were typed apart.

A person's share in a rare haplotype is then a sign of missing calls, and so of the trait. Their number is a confounder.
"""

from dataclasses import replace

import numpy as np

from haplopower.genetics.data import MISSING, Batch
from haplopower.genetics.survival import as_measurement

NAME = "missing calls"
WARNING = (
    "Whether calls are missing depends on the trait. That can pass for an association, so each person's number of "
    f"{NAME} is a further covariate."
)
_EVIDENT = 15.0  # a χ² that calls missing at random pass once in 10,000 data sets
_NOTHING_LEFT = 1e-9  # of a sum of squares


def with_missing_calls_as_covariate(batch: Batch) -> Batch | None:
    """Of a batch of one; None unless their number evidently goes with the trait, given the other covariates."""
    counts = np.count_nonzero(batch.alleles[0, :, 0] == MISSING, axis=0).astype(float)
    if not counts.any() or NAME in batch.layout.covariates:
        return None
    trait = as_measurement(batch)
    ordered = np.sort(trait)
    ranks = np.searchsorted(ordered, trait, "left") + np.searchsorted(ordered, trait, "right")
    columns = np.column_stack([counts, ranks, batch.covariates[0].T])
    columns -= columns.mean(axis=0)
    both, covariates = columns[:, :2], columns[:, 2:]
    left = both - covariates @ np.linalg.lstsq(covariates, both)[0]
    (first, crossed), (_, second) = left.T @ left
    if min(first, second) < _NOTHING_LEFT or len(counts) * crossed**2 < _EVIDENT * first * second:
        return None
    layout = replace(batch.layout, covariates=(*batch.layout.covariates, NAME))
    return replace(batch, layout=layout, covariates=np.concatenate([batch.covariates, counts[None, None]], axis=1))
