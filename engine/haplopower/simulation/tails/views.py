"""The genes that a person can be given, and what of them a test sees."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from haplopower.genetics.scope import VariantSet
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.simulation.populations.chromosomes import distinct_rows
from haplopower.simulation.populations.haplotypes import Haplotypes
from haplopower.simulation.scenario import Simulator

_STEPS = 8  # to which a chance of copies is rounded
_SUM_STEPS = 40  # to which a sum of variants is, in its largest weight
_FEWEST_COPIES = 2.0  # expected, for a haplotype to have a term of its own in a joint test


class Classes(NamedTuple):
    """For each kind, the chance that a test gives it of one copy of an allele or haplotype, and of two."""

    one: Floats
    two: Floats

    @property
    def copies(self) -> Floats:
        return self.one + 2 * self.two

    @property
    def rounded(self) -> Floats:
        return np.round(self.one * _STEPS) + (_STEPS + 1) * np.round(self.two * _STEPS)


class Terms(NamedTuple):
    """Of a joint test."""

    level: Ints  # of each kind; those of one level look alike
    values: Floats  # [level, term]
    is_weighted: bool  # whether the test sums the squares of their scores as they are, and not standardised


@dataclass(frozen=True, eq=False)
class Space:
    """A kind is a pair of chromosomes; or one, where a person's two are independent and only their sum is tested."""

    null: Simulator
    population: Haplotypes
    members: Ints  # [kind, 2 or 1]
    chances: Floats  # [ancestry, kind]

    @classmethod
    def of(cls, null: Simulator, population: Haplotypes, in_pairs: bool) -> "Space":
        f, inbreeding = population.by_ancestry, population.keys.inbreeding
        if not in_pairs:
            return cls(null, population, np.arange(f.shape[1])[:, None], f)
        a, b = np.triu_indices(f.shape[1])
        chances = (1 - inbreeding) * f[:, a] * f[:, b] * np.where(a == b, 1, 2) + inbreeding * f[:, a] * (a == b)
        return cls(null, population, np.c_[a, b], chances)

    @cached_property
    def pooled(self) -> Floats:
        return self.population.shares @ self.chances

    @cached_property
    def _typed(self) -> Bytes:
        """[chromosome, typed locus]."""
        return self.population.table.haplotypes[:, self.null.genotyping.typed]

    def _classes(self, chances: Floats) -> Classes:
        """From [copies, kind]. Copies are counted of whichever is rarer, the allele or the rest."""
        if self.members.shape[1] == 1:
            return Classes(chances[1], chances[2])
        return Classes(chances[1], chances[2 if self.pooled @ chances[2] <= self.pooled @ chances[0] else 0])

    def snps(self) -> Iterator[Classes]:
        for column in self._typed.T:
            alleles = np.unique(column)
            for allele in alleles if len(alleles) > 2 else alleles[1:]:
                copies = (column == allele)[self.members].sum(axis=1)
                yield self._classes((copies == np.arange(3)[:, None]).astype(float))

    def blocks(self, window: int | None) -> Iterator[slice]:
        """The typed loci of each region, or of each window."""
        for region in range(len(self.null.layout.regions)):
            span = self.null.layout.span(region)
            width = min(window or span.stop, span.stop - span.start)
            yield from (slice(start, start + width) for start in range(span.start, span.stop - width + 1))

    def _phased(self, block: slice) -> tuple[Bytes, Ints, Ints, Floats]:
        """The block's haplotypes; and each kind's two of them, its genotype, and its chance given that genotype."""
        haplotypes, number = distinct_rows(self._typed[:, block])
        pairs = np.sort(number[self.members], axis=1)
        seen = haplotypes[pairs] if self.null.layout.phased else np.sort(haplotypes[pairs], axis=1)
        _, genotype = distinct_rows(seen.reshape(len(pairs), -1))
        totals = np.bincount(genotype, self.pooled)
        return haplotypes, pairs, genotype, self.pooled / np.where(totals > 0, totals, 1.0)[genotype]

    def haplotypes(self, block: slice, only: tuple[int, ...] | None = None) -> Iterator[Classes]:
        haplotypes, pairs, genotype, posterior = self._phased(block)
        for number, alleles in enumerate(haplotypes.tolist()):
            if only is None or tuple(alleles) == only:
                copies = (pairs == number).sum(axis=1)
                chances = np.array([np.bincount(genotype, posterior * (copies == k)) for k in range(3)], float)
                yield self._classes(chances[:, genotype])

    def all_haplotypes(self, block: slice) -> Terms:
        """Their expected copies. The rarest are one term."""
        haplotypes, pairs, genotype, posterior = self._phased(block)
        expected = self.null.layout.people * np.bincount(pairs.ravel(), np.repeat(self.pooled, 2), len(haplotypes))
        _, term = np.unique(np.where(expected < _FEWEST_COPIES, -1, np.arange(len(haplotypes))), return_inverse=True)
        values = np.zeros((genotype.max() + 1, term.max() + 1))
        for side in range(2):
            np.add.at(values, (genotype, term[pairs[:, side]]), posterior)
        return Terms(genotype, values, False)

    def _weighted(self, block: slice, variants: VariantSet) -> Floats:
        """[chromosome, variant]: the weight of each minor allele that it has. The largest is 1."""
        calls, frequencies = self._typed[:, block], self.population.frequencies
        differs = calls != np.array([np.bincount(column, frequencies).argmax() for column in calls.T])
        share = frequencies @ differs
        minor = np.minimum(share, 1 - share)
        kept = (minor > 0) & (minor <= variants.most_frequent)
        logs = variants.log_weights(minor[kept])
        return (differs != (share > 0.5))[:, kept] * np.exp(logs - logs.max(initial=-np.inf))

    def variant_sum(self, block: slice, variants: VariantSet) -> Floats:
        """Of each kind, rounded."""
        return np.round(_SUM_STEPS * self._weighted(block, variants).sum(axis=1)[self.members].sum(axis=1)) / _SUM_STEPS

    def variant_terms(self, block: slice, variants: VariantSet) -> Terms:
        weighted, share = self._weighted(block, variants), variants.correlation
        values = np.c_[np.sqrt(1 - share) * weighted, np.sqrt(share) * weighted.sum(axis=1)]
        _, number = distinct_rows(self._typed[:, block])
        pairs = np.sort(number[self.members], axis=1)
        _, first, level = np.unique(pairs, return_index=True, return_inverse=True, axis=0)
        return Terms(level.ravel(), values[self.members[first]].sum(axis=1), True)
