"""Why the search found no rule in a data set."""

import numpy as np

from haplopower.genetics import phasing
from haplopower.genetics.data import MISSING, Batch
from haplopower.methods.haba.fitness import CASE, CONTROL
from haplopower.methods.haba.haplotypes import Calls
from haplopower.methods.shared import people
from haplopower.numerics.arrays import Bytes

CAUSES = {
    "one_group": "it needs both cases and controls who are typed in a region that varies",
    "no_common_haplotypes": "all haplotypes are pooled as rare; lower min_frequency, or use fewer SNPs",
    "unsure_phase": "nobody's pair of haplotypes is likelier than min_posterior; lower that, or use fewer SNPs",
}
_OF_COVARIATES = tuple(name for name in people.FAILURES if name != "constant_trait")
FAILURES = ("no_variation", *CAUSES, *phasing.FAILURES, *_OF_COVARIATES)


def _has_both_groups(labels: Bytes) -> bool:
    return bool((labels == CASE).any() and (labels == CONTROL).any())


def why_no_rule(batch: Batch, calls: Calls, r: int, labels: Bytes, unfitted: int) -> str:
    """One of FAILURES. `labels` are those of data set r, and `unfitted` is its failure to fit the covariates."""
    if not _has_both_groups(labels):
        return "one_group"
    if unfitted != people.FINE:
        return "one_group" if unfitted == people.CONSTANT_TRAIT else people.FAILURES[unfitted]
    typed = calls.classes[r, :, 0] != MISSING
    if (varying := calls.counts[r] > 1).any():
        return "no_variation" if any(_has_both_groups(labels[who]) for who in typed[varying]) else "one_group"
    if (failed := calls.phasing[r][calls.phasing[r] != phasing.PHASED]).size:
        return phasing.FAILURES[failed[0]]
    if (batch.alleles[r] == MISSING).all():
        return "uncalled_snp"
    if all(len(np.unique(alleles[alleles != MISSING])) < 2 for alleles in batch.alleles[r]):
        return "no_variation"
    return "no_common_haplotypes" if typed.any() else "unsure_phase"
