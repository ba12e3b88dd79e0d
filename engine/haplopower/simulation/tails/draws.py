"""Null data sets whose genes are drawn anew, given all else, from a mixture that makes tests reject."""

from dataclasses import replace

import numpy as np

from haplopower.genetics.data import Batch
from haplopower.genetics.scope import Scope
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.multinomial import Groups
from haplopower.simulation.sampling.counts import Counted, Counter
from haplopower.simulation.scenario import Simulator
from haplopower.simulation.streams import stage, uniforms
from haplopower.simulation.tails.mixture import Mixture
from haplopower.simulation.tails.sorts import Bins, CountedSorts
from haplopower.simulation.tails.views import Space


def _table(data_set: Ints, sort: Ints, sizes: Ints | None, shape: tuple[int, int]) -> Ints:
    """People by [data set, sort]."""
    return np.bincount((data_set * shape[1] + sort).ravel(), sizes, shape[0] * shape[1]).reshape(shape).astype(np.int64)


class TiltedPeople:
    def __init__(self, null: Simulator, space: Space, scope: Scope, partner: int | None, alpha: float) -> None:
        self.null, self.space, self.bins = null, space, Bins(null, partner, scope.unadjusted)
        self.mixture = Mixture(space, self.bins.sorts, scope, alpha)
        self.reader = space.population.reader(null.genotyping.typed, null.genotyping.rates.share)

    def draw(self, key: int, first: int, count: int) -> tuple[Batch, Floats]:
        null, members = self.null, self.space.members
        batch, people = null.draw(key, first, count), null.layout.people
        sort = self.bins.of(batch, null.ancestries(key, first, count))
        sizes = _table(np.arange(count)[:, None], sort, None, (count, len(self.bins.sorts.sizes)))
        (_, _, kind, repeats), log_weights = self.mixture.draw(key, first, sizes)
        places = np.tile(sort, 2 // members.shape[1])  # for each of a person's draws
        order = np.argsort(places + 0.5 * uniforms(stage(key, "places"), first, places.shape), axis=1)
        np.put_along_axis(places, order, np.repeat(kind, repeats).reshape(places.shape), axis=1)
        chromosomes = members[places].swapaxes(1, 2).reshape(count, 2, people)
        if null.layout.phased:
            swapped = uniforms(stage(key, "tilted sides"), first, sort.shape) < 0.5
            chromosomes = np.where(swapped[:, None], chromosomes[:, ::-1], chromosomes)
        batch = replace(batch, calls=self.reader.read(np.ascontiguousarray(chromosomes, np.int32), null.layout.phased))
        return null.genotyping.observed(stage(key, "genotyping"), first, batch, null.layout), log_weights


class TiltedCounts:
    def __init__(
        self, null: Simulator, counter: Counter, space: Space, scope: Scope, partner: int | None, alpha: float
    ) -> None:
        self.counter, self.space, self.sorts = counter, space, CountedSorts(null, counter, partner, scope.unadjusted)
        self.mixture = Mixture(space, self.sorts.sorts, scope, alpha)

    def draw(self, key: int, first: int, count: int) -> tuple[Batch, Floats]:
        cells, shape = self.counter.cells(key, first, count), (count, len(self.sorts.sorts.sizes))
        sizes = _table(cells.groups.data_set, self.sorts.of(cells), cells.groups.size, shape)
        entries, log_weights = self.mixture.draw(key, first, sizes)
        cases_first = np.argsort(2 * entries[0] - entries[1] % 2, kind="stable")
        data_set, sort, kind, size = np.ascontiguousarray(entries[:, cases_first])
        counted = Counted(Groups(data_set, size), self.sorts.example[sort // 2], sort % 2)
        calls = self.space.population.table.haplotypes[self.space.members[kind]].swapaxes(1, 2)
        return self.counter.observed(key, first, counted, calls), log_weights
