"""All that the EM says of one data set: frequencies, each person's pairs, LD and Hardy-Weinberg tests."""

from dataclasses import dataclass

import numpy as np

from haplopower.genetics.data import MISSING, Batch
from haplopower.genetics.hardy_weinberg import exact_p
from haplopower.genetics.pairs import haplotype_names
from haplopower.genetics.phasing import ABSENT
from haplopower.methods.haplotype_em.method import HaplotypeEm
from haplopower.methods.results import Fit, HaplotypeDetails, Number, Result, fit_of
from haplopower.methods.shared.phases import haplotype_frequencies, phase_of


@dataclass(slots=True)  # a scan has hundreds of thousands
class Posterior:
    person: int
    pair: list[str]
    probability: float
    id: str | None = None


class PairLd(Result):
    snps: list[str]
    alleles: list[str]
    n: int
    D: Number
    D_prime: Number
    r2: Number
    statistic: Number
    p: Number


class HardyWeinberg(Result):
    snp: str
    allele: str
    counts: list[int]
    p: Number


class EmDetails(HaplotypeDetails):
    loglik: Number
    posteriors: list[Posterior] = []
    ld: list[PairLd]
    hardy_weinberg: list[HardyWeinberg]


def examine(method: HaplotypeEm, batch: Batch, key: int) -> Fit[EmDetails]:
    fitted = phase_of(batch)
    names = haplotype_names(fitted.pairs.haplotypes, batch.layout.regions[0])
    loci, pairs = batch.layout.loci, fitted.pairs
    posteriors = []
    if names:
        posteriors = [
            Posterior(person, sorted([names[pairs.first[j]], names[pairs.second[j]]]), float(fitted.posterior[j]))
            for person, pattern in enumerate(fitted.patterns.of_person)
            for j in range(pairs.start[pattern], pairs.start[pattern + 1])
            if fitted.posterior[j] > ABSENT
        ]
    ld = [
        PairLd(
            snps=[loci[a].name, loci[b].name],
            alleles=[loci[a].alleles[0], loci[b].alleles[0]],
            **{name: values[0] for name, values in fields.items()},
        )
        for (a, b), fields in method.ld_by_pair(batch).items()
    ]
    tests = []
    for locus, calls in zip(loci, batch.alleles[0], strict=True):
        counts = np.bincount((calls[:, calls[0] != MISSING] > 0).sum(axis=0), minlength=3).tolist()
        tests.append(HardyWeinberg(snp=locus.name, allele=locus.alleles[0], counts=counts, p=exact_p(*counts)))
    details = EmDetails(
        haplotypes=haplotype_frequencies(batch),
        loglik=fitted.loglik,
        posteriors=posteriors,
        ld=ld,
        hardy_weinberg=tests,
    )
    return fit_of(method, batch, method.fit(batch, key, 0), details)
