"""The `haplotype_em` method: the first stage of BTN alone. It needs no trait."""

from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from haplopower.genetics.data import MISSING, Batch, Layout, Region
from haplopower.genetics.hardy_weinberg import exact_p
from haplopower.genetics.ld import ld_name, reported_sets
from haplopower.genetics.outcomes import Fits
from haplopower.genetics.pairs import Coding, allele_at, coding_of, haplotype_names
from haplopower.genetics.phasing import ABSENT, FAILURES, PHASED, Phase, phase
from haplopower.genetics.two_locus import PAIR_FIELDS, pairwise_ld
from haplopower.methods.base import Method, Outputs, Parameter, Test, require_one_region
from haplopower.methods.failures import explained
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel

_STATUSES = ("regular",)
_REGULAR, _FIRST_FAILURE = range(2)


class HaplotypeEm(Method):
    @property
    def needs_trait(self) -> bool:
        return False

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
        status = _fit_moments(batch.alleles, coding_of(batch.layout.regions[0], batch.layout.phased), masks, moments)
        targets = {name: {"estimate": values} for name, values in zip(sets, moments, strict=True)}
        for pair, fields in _pairwise_ld(batch).items():
            targets[ld_name(pair)] |= {"statistic": fields["statistic"], "p": fields["p"]}
        return Fits(status, targets)

    def details(self, batch: Batch, key: int) -> dict[str, Any]:
        fitted = phase_of(batch)
        names = haplotype_names(fitted.pairs.haplotypes, batch.layout.regions[0])
        loci, pairs = batch.layout.loci, fitted.pairs
        posteriors = [
            {
                "person": person,
                "pair": sorted([names[pairs.first[j]], names[pairs.second[j]]]),
                "probability": float(fitted.posterior[j]),
            }
            for person, pattern in enumerate(fitted.patterns.of_person if names else ())
            for j in range(pairs.start[pattern], pairs.start[pattern + 1])
            if fitted.posterior[j] > ABSENT
        ]
        ld = [
            {"snps": [loci[a].name, loci[b].name], "alleles": [loci[a].alleles[0], loci[b].alleles[0]]}
            | {name: int(values[0]) if name == "n" else float(values[0]) for name, values in fields.items()}
            for (a, b), fields in _pairwise_ld(batch).items()
        ]
        hardy_weinberg = []
        for locus, calls in zip(loci, batch.alleles[0], strict=True):
            counts = np.bincount((calls[:, calls[0] != MISSING] > 0).sum(axis=0), minlength=3).tolist()
            hardy_weinberg.append(
                {"snp": locus.name, "allele": locus.alleles[0], "counts": counts, "p": exact_p(*counts)}
            )
        return {
            "haplotypes": haplotype_frequencies(batch),
            "loglik": fitted.loglik,
            "posteriors": posteriors,
            "ld": ld,
            "hardy_weinberg": hardy_weinberg,
        } | ({} if fitted.failure == PHASED else explained(FAILURES[fitted.failure]))


def haplotype_frequencies(batch: Batch) -> dict[str, float]:
    """Of a batch of one, by name, commonest first."""
    fitted = phase_of(batch)
    present = fitted.frequencies > ABSENT
    names = haplotype_names(fitted.pairs.haplotypes[present], batch.layout.regions[0])
    ranked = zip(names, fitted.frequencies[present].tolist(), strict=True)
    return dict(sorted(ranked, key=lambda item: (-item[1], item[0])))


def phase_of(batch: Batch) -> Phase:
    """Of a batch of one. The last two are remembered, since an analysis asks many times: do not change the result."""
    return _remembered_phase(batch.alleles[0].tobytes(), batch.layout.regions[0], batch.layout.phased)


@lru_cache(maxsize=2)
def _remembered_phase(alleles: bytes, region: Region, phased: bool) -> Phase:
    calls = np.frombuffer(alleles, np.int8).reshape(len(region.loci), 2, -1).copy()
    return _phase_one(calls, coding_of(region, phased))


def _moment_sets(count: int) -> dict[str, tuple[int, ...]]:
    return {f"p{snp + 1}": (snp,) for snp in range(count)} | {ld_name(snps): snps for snps in reported_sets(count)}


def _pairwise_ld(batch: Batch) -> dict[tuple[int, ...], dict[str, Floats]]:
    pairs = list(combinations(range(len(batch.layout.loci)), 2))
    out = pairwise_ld(batch.alleles, batch.layout.phased)
    return {pair: dict(zip(PAIR_FIELDS, fields.T, strict=True)) for pair, fields in zip(pairs, out, strict=True)}


@kernel
def _phase_one(alleles: Bytes, coding: Coding) -> Phase:
    return phase(alleles, coding)


@kernel
def _fit_moments(alleles: Bytes, coding: Coding, masks: Ints, moments: Floats) -> Ints:
    """Allele frequencies, for the masks of one SNP that come first, then LD coefficients. Return each status."""
    status, loci = np.full(len(alleles), _REGULAR), alleles.shape[1]
    for r in range(len(alleles)):
        fitted = phase(alleles[r], coding)
        if fitted.failure != PHASED:
            status[r] = _FIRST_FAILURE + fitted.failure
            continue
        for row, mask in enumerate(masks):
            total = 0.0
            for h, term in enumerate(fitted.frequencies):
                for snp in range(loci if term > 0.0 else 0):
                    if mask >> snp & 1:
                        is_first = allele_at(fitted.pairs.haplotypes[h], coding.shifts, snp) == 0
                        term *= is_first - (moments[snp, r] if row >= loci else 0.0)
                total += term
            moments[row, r] = total
    return status
