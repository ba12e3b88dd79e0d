"""Drawing how many people there are of each kind, where they are many and the kinds are few."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from haplopower.genetics.data import MISSING, Batch, Layout
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Floats, Ints, Words
from haplopower.numerics.jit import kernel, leaf
from haplopower.numerics.multinomial import Groups, Split, running_totals, split
from haplopower.simulation.outcomes.base import Status
from haplopower.simulation.populations.diplotypes import COPY, Members
from haplopower.simulation.sampling.genotyping import Genotyping
from haplopower.simulation.sampling.miscalls import INDICATOR, Rates
from haplopower.simulation.sampling.sample import Sample
from haplopower.simulation.sampling.source import Source
from haplopower.simulation.streams import stage

_PEOPLE_FOR_EACH_UNIT = 4  # from which counts are the quicker


class Counted(NamedTuple):
    """Groups of one cell and one recorded status. A data set's cases come first."""

    groups: Groups
    cell: Ints
    status: Ints

    def after(self, parts: Split) -> "Counted":
        return Counted(parts.groups, self.cell[parts.parent], self.status[parts.parent])


def _pool_totals(members: Members, chromosomes: int) -> Floats:
    """[pool, chromosome + 1]. A last row, which COPY picks, gives everyone the first chromosome."""
    weights = np.zeros((len(members.starts), chromosomes))
    weights[np.repeat(np.arange(len(weights) - 1), np.diff(members.starts)), members.chromosomes] = members.shares
    weights[COPY, 0] = 1.0
    return running_totals(weights)


def _misreadings(error: float, alleles: int) -> Floats:
    """[true allele, read allele + 1]."""
    return running_totals(np.where(np.eye(alleles, dtype=bool), 1 - error, error / (alleles - 1)))


def _spoilt(key: int, first: int, rates: Rates, counted: Counted, calls: Bytes) -> tuple[Counted, Bytes]:
    """`calls` is [group, locus, 2]. Those with a wrong allele or a missing call become groups of their own."""
    losses = running_totals(np.array([[1 - rates.missing, rates.missing]]))
    for locus, alleles in enumerate(rates.allele_counts.tolist()):
        sides = [1] if alleles == INDICATOR else [0, 1]
        if rates.error and alleles != 1:
            totals = _misreadings(rates.error, 2 if alleles == INDICATOR else alleles)
            for side in sides:
                true = calls[:, locus, side].astype(np.int64)
                parts = split(stage(key, "error", locus, side), first, counted.groups, true, totals)
                counted, calls = counted.after(parts), calls[parts.parent]
                calls[:, locus, side] = parts.category
        if rates.missing:
            parts = split(stage(key, "missing", locus), first, counted.groups, np.zeros(len(calls), np.int64), losses)
            counted, calls = counted.after(parts), calls[parts.parent]
            calls[parts.category == 1, locus] = MISSING
    return counted, calls


@dataclass(frozen=True, eq=False)
class Counter:
    """Of a status, where nothing but a person's cell bears on it."""

    source: Source
    outcome: Status
    sample: Sample
    genotyping: Genotyping
    layout: Layout

    @property
    def most_units(self) -> float:
        """About the most that a data set has; infinite if the genotypes cannot be listed."""
        cells, reader, rates = self.source.predictor.cells, self.source.reader, self.genotyping.rates
        if cells.kinds.alleles is not None:
            genotypes = np.ones(len(cells.kinds.share))
        elif cells.kinds.members is not None and reader is not None:
            sizes = np.append(np.diff(cells.kinds.members.starts), 1.0)  # the last is that of COPY
            genotypes = sizes[cells.kinds.members.pools].prod(axis=1)
        else:
            return np.inf
        true = 2 * float(genotypes[cells.kind].sum())
        versions = np.maximum(rates.allele_counts, 2.0) ** 2 if rates.error else np.ones(len(rates.allele_counts))
        with np.errstate(over="ignore"):
            seen = true * float(np.prod(2 * versions if rates.missing else versions))
        return min(seen, true + self.layout.people * (1 - (1 - rates.share) ** len(rates.allele_counts)))

    @property
    def pays(self) -> bool:
        return _PEOPLE_FOR_EACH_UNIT * self.most_units <= self.layout.people

    @cached_property
    def cell_chances(self) -> tuple[Ints, Floats]:
        """The sample's fixed numbers of people, and for each [recorded as a case or as a control, cell]."""
        sample, mixture = self.sample, self.source.predictor.mixture
        healthy, affected = (self.outcome.shares_given(status, mixture) for status in (False, True))
        if sample.cases:
            healthy, affected = healthy / healthy.sum(), affected / affected.sum()
        cases = (1 - sample.wrong_cases) * affected + sample.wrong_cases * healthy
        controls = (1 - sample.wrong_controls) * healthy + sample.wrong_controls * affected
        if not sample.cases:
            return np.array([sample.people]), np.array([[cases, controls]])
        nobody = np.zeros(len(cases))
        return np.array([sample.cases, sample.people - sample.cases]), np.array([[cases, nobody], [nobody, controls]])

    @cached_property
    def _cell_totals(self) -> Floats:
        sizes, chances = self.cell_chances
        return running_totals(chances.reshape(len(sizes), -1))

    def cells(self, key: int, first: int, count: int) -> Counted:
        sizes = self.cell_chances[0]
        data_set, row = np.divmod(np.arange(count * len(sizes)), len(sizes))
        parts = split(stage(key, "cell counts"), first, Groups(data_set, sizes[row]), row, self._cell_totals)
        is_control, cell = np.divmod(parts.category, len(self.source.predictor.offsets))
        return Counted(parts.groups, cell, 1 - is_control)

    def _with_genotypes(self, key: int, first: int, counted: Counted) -> tuple[Counted, Bytes]:
        """The calls are [group, locus, 2]."""
        cells, reader = self.source.predictor.cells, self.source.reader
        if cells.kinds.alleles is not None:
            return counted, cells.kinds.alleles.transpose(2, 0, 1)[cells.kind[counted.cell]]
        assert reader is not None
        haplotypes, pools = reader.table.haplotypes, cells.kinds.members.pools[cells.kind]
        totals = _pool_totals(cells.kinds.members, len(haplotypes))
        ones = split(stage(key, "first chromosomes"), first, counted.groups, pools[counted.cell, 0], totals)
        counted = counted.after(ones)
        others = split(stage(key, "second chromosomes"), first, counted.groups, pools[counted.cell, 1], totals)
        counted, one = counted.after(others), ones.category[others.parent]
        other = np.where(pools[counted.cell, 1] == COPY, one, others.category)
        return counted, np.stack([haplotypes[one], haplotypes[other]], axis=2)

    def draw(self, key: int, first: int, count: int) -> Batch:
        return self.observed(key, first, *self._with_genotypes(key, first, self.cells(key, first, count)))

    def observed(self, key: int, first: int, counted: Counted, calls: Bytes) -> Batch:
        """From the groups' true alleles, [group, locus, 2]."""
        counted, calls = _spoilt(key, first, self.genotyping.rates, counted, calls[:, self.genotyping.typed])
        if not self.layout.phased:
            calls = np.stack([np.minimum(calls[..., 0], calls[..., 1]), np.maximum(calls[..., 0], calls[..., 1])], 2)
        units = np.bincount(counted.groups.data_set)
        place = np.arange(units.max())
        is_used = place < units[:, None]
        group = (np.cumsum(units) - units)[:, None] + np.where(is_used, place, 0)
        covariates = np.empty((len(units), len(self.layout.covariates), len(place)))
        for column, values in self.source.predictor.cells.given.items():
            covariates[:, column] = values[counted.cell[group]]
        alleles, counts = np.ascontiguousarray(calls[group].transpose(0, 2, 3, 1)), counted.groups.size[group] * is_used
        return Batch(self.layout, alleles, counted.status[group].astype(float), covariates, counts.astype(float))

    def as_people(self, key: int, first: int, batch: Batch) -> Batch:
        """The same data sets, with a column for each person. They come in any order, but for fixed cases first."""
        assert batch.counts is not None
        people = Batch.empty(self.layout, len(batch))
        units = (batch.alleles, batch.trait, batch.covariates, batch.counts)
        out = (people.alleles, people.trait, people.covariates)
        _expand(stage(key, "order"), first, self.sample.cases, self.layout.phased, *units, *out)
        return people


@leaf
def _shuffle(state: Words, values: Ints) -> None:
    for i in range(len(values) - 1, 0, -1):
        j = np.uint64(random.below(state, i + 1))
        values[i], values[j] = values[j], values[i]


@kernel
def _expand(
    key: int,
    first: int,
    cases: int,
    phased: bool,
    alleles: Bytes,
    trait: Floats,
    covariates: Floats,
    counts: Floats,
    people_alleles: Bytes,
    people_trait: Floats,
    people_covariates: Floats,
) -> None:
    state, unit = np.empty(4, np.uint64), np.empty(people_trait.shape[1], np.int64)
    for r in range(len(trait)):
        random.seed(state, key, first + r)
        end = 0
        for u in range(counts.shape[1]):
            begin, end = end, end + int(counts[r, u])
            for i in range(begin, end):
                unit[i] = u
        _shuffle(state, unit[:cases])
        _shuffle(state, unit[cases:])
        for j in range(-1, covariates.shape[1]):
            values, out = (trait[r], people_trait[r]) if j < 0 else (covariates[r, j], people_covariates[r, j])
            for i in range(len(unit)):
                out[i] = values[np.uint64(unit[i])]
        own = people_alleles[r]
        for locus in range(len(own)):
            for side in range(2):
                known, calls = alleles[r, locus, side], own[locus, side]
                for i in range(len(unit)):
                    calls[i] = known[np.uint64(unit[i])]
        if phased:  # or a kind's first chromosome would always be of its first type
            for i in range(len(unit)):
                if random.uniform(state) < 0.5:
                    for locus in range(len(own)):
                        own[locus, 0, i], own[locus, 1, i] = own[locus, 1, i], own[locus, 0, i]
