"""The `haplotype_em` method: the first stage of BTN alone. It needs no trait."""

from itertools import combinations
from typing import ClassVar

import numpy as np

from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.ld import ld_name, reported_sets
from haplopower.genetics.outcomes import Fits
from haplopower.genetics.pairs import allele_at, coding_of
from haplopower.genetics.phasing import FAILURES, PHASED
from haplopower.genetics.two_locus import PAIR_FIELDS, pairwise_ld
from haplopower.methods.base import Outputs, Parameter, Test, TestingMethod, require_one_region
from haplopower.methods.haplotype_em.valid import ld_tests
from haplopower.methods.shared.phases import Phases, phase_at, phases_of
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import kernel

_STATUSES = ("regular",)
_REGULAR, _FIRST_FAILURE = range(2)


class HaplotypeEm(TestingMethod):
    revision: ClassVar = 3
    view: ClassVar = "haplopower.methods.haplotype_em.view:HaplotypeEmView"

    @property
    def needs_trait(self) -> bool:
        return False

    def takes_counts(self, layout: Layout) -> bool:
        return True

    def outputs(self, layout: Layout) -> Outputs:
        require_one_region(layout)
        coding_of(layout.regions[0])
        count = len(layout.loci)
        tests = {ld_name(pair): Test(plotted=count <= 3) for pair in combinations(range(count), 2)}
        parameters = {name: Parameter(plotted=name in tests and count <= 3) for name in _moment_sets(count)}
        return Outputs(_STATUSES, FAILURES, tests, parameters)

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        sets = _moment_sets(len(batch.layout.loci))
        masks = np.array([sum(1 << snp for snp in snps) for snps in sets.values()], np.int64)
        moments = np.full((len(sets), len(batch)), np.nan)
        status = _fit_moments(phases_of(batch), coding_of(batch.layout.regions[0]).shifts, masks, moments)
        targets = {name: {"estimate": values} for name, values in zip(sets, moments, strict=True)}
        for pair, fields in self.ld_by_pair(batch).items():
            targets[ld_name(pair)] |= {"statistic": fields["statistic"], "p": fields["p"]}
        return Fits(status, targets)

    def ld_by_pair(self, batch: Batch) -> dict[tuple[int, ...], dict[str, Floats]]:
        pairs = list(combinations(range(len(batch.layout.loci)), 2))
        data = (batch.alleles, batch.layout.phased, batch.unit_counts)
        out = [dict(zip(PAIR_FIELDS, own.T, strict=True)) for own in pairwise_ld(*data)]
        if not self.is_classical:
            for fields, (statistic, p) in zip(out, ld_tests(*data), strict=True):
                fields.update(statistic=statistic, p=p)
        return dict(zip(pairs, out, strict=True))


def _moment_sets(count: int) -> dict[str, tuple[int, ...]]:
    return {f"p{snp + 1}": (snp,) for snp in range(count)} | {ld_name(snps): snps for snps in reported_sets(count)}


@kernel
def _fit_moments(phases: Phases, shifts: Ints, masks: Ints, moments: Floats) -> Ints:
    """Allele frequencies, for the masks of one SNP that come first, then LD coefficients. Return each status."""
    status, loci = np.full(moments.shape[1], _REGULAR), len(shifts) - 1
    for r in range(len(status)):
        fitted = phase_at(phases, r)
        if fitted.failure != PHASED:
            status[r] = _FIRST_FAILURE + fitted.failure
            continue
        for row, mask in enumerate(masks):
            total = 0.0
            for h, term in enumerate(fitted.frequencies):
                if term == 0.0:
                    continue
                for snp in range(loci):
                    if (mask >> snp) & 1:
                        first = 1.0 if allele_at(fitted.pairs.haplotypes[h], shifts, snp) == 0 else 0.0
                        term *= first - moments[snp, r] if row >= loci else first
                total += term
            moments[row, r] = total
    return status
