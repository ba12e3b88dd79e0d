"""Drawing people from cells, with their genotypes, covariates and predictor: at random, or given their status."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from haplopower.genetics.data import Batch, Layout
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.simulation.outcomes.base import Status
from haplopower.simulation.populations.base import Pairs, Population
from haplopower.simulation.populations.diplotypes import draw_chromosomes
from haplopower.simulation.populations.reading import Reader
from haplopower.simulation.predictor import Predictor
from haplopower.simulation.streams import add_normals, pick, stage, uniforms


class Picker:
    """Draws cells by their weights: one row of them, or a row for the healthy and one for the affected."""

    def __init__(self, weights: Sequence[Floats]) -> None:
        self.keep, self.alias = (np.array(rows) for rows in zip(*map(random.alias_table, weights), strict=True))

    def cells(self, key: int, first: int, affected: Flags) -> Ints:
        if self.keep.shape[1] == 1:
            return np.broadcast_to(np.int64(0), affected.shape)
        cells = np.empty(affected.shape, np.int64)
        _pick_cells(stage(key, "cells"), first, self.keep, self.alias, affected, cells)
        return cells


def _own_memory(cells: Ints) -> Ints:
    """For a kernel, which takes one layout only. A lone cell is otherwise broadcast."""
    return cells if cells.flags.writeable else cells.copy(order="C")


def _swapped(key: int, first: int, cells: Ints) -> Flags:
    """Whose chromosomes change sides. Otherwise a kind's first would always be of its first type."""
    return uniforms(stage(key, "sides"), first, cells.shape) < 0.5


@dataclass(frozen=True, eq=False)
class Source:
    """The batches that it gives hold each person's predictor in place of the trait."""

    layout: Layout
    population: Population
    predictor: Predictor
    reader: Reader | None = None  # with one, its batches have only the typed loci, and may list their carriers

    @cached_property
    def _at_random(self) -> Picker:
        return Picker([self.predictor.cells.share])

    @cached_property
    def _genotypes(self) -> Bytes | None:
        """[locus, 2, kind], where each kind has just one."""
        alleles = self.predictor.cells.kinds.alleles
        return alleles if alleles is None or self.layout.phased else np.sort(alleles, axis=1)

    def resized(self, people: int) -> "Source":
        return replace(self, layout=replace(self.layout, people=people))

    def cells_at_random(self, key: int, first: int, count: int) -> Ints:
        return self._at_random.cells(key, first, np.zeros((count, self.layout.people), bool))

    def _kind(self, cells: Ints) -> Ints:
        table = self.predictor.cells
        return _own_memory(cells if len(table.kind) == len(table.kinds.share) else table.kind[cells])

    def chromosomes(self, key: int, first: int, cells: Ints) -> Pairs:
        """In a population that has a reader."""
        return draw_chromosomes(stage(key, "genotypes"), first, self.predictor.cells.kinds, self._kind(cells))

    def at_random(self, key: int, first: int, count: int) -> Batch:
        return self.people(key, first, self.cells_at_random(key, first, count))

    def given_status(self, key: int, first: int, cells: Ints, outcome: Status, affected: Flags) -> Batch:
        """`cells` were drawn given the status."""
        normal_part = None
        if self.predictor.spreads.any():
            normal_part = outcome.normal_part(stage(key, "status"), first, self.predictor, _own_memory(cells), affected)
        return self.people(key, first, cells, normal_part)

    def people(
        self, key: int, first: int, cells: Ints, normal_part: Floats | None = None, chromosomes: Pairs | None = None
    ) -> Batch:
        """Of these cells, with whatever else has been drawn for them.

        `normal_part` is what the normals must add to each one's predictor. It changes only their component along their
        effects.
        """
        predictor, (batch, hidden) = self.predictor, self._with_normals(key, first, cells)
        if normal_part is not None:
            wanted = normal_part + predictor.offsets[cells]
            variances = np.where(predictor.spreads > 0, predictor.spreads**2, np.inf)
            steps = (wanted - batch.trait) / variances[cells]
            for column, effect in zip(predictor.cells.normal, predictor.effects, strict=True):
                batch.covariates[:, column] += effect * steps
            for column, effect in enumerate(predictor.hidden):
                hidden[:, column] += effect * steps
            if predictor.tilted is not None and predictor.tilts is not None:
                batch.covariates[:, predictor.cells.normal[predictor.tilted]] += predictor.tilts[cells] * steps
            batch.trait[:] = wanted
        self._add_given(cells, batch)
        if self.reader is None:
            self._fill_alleles(key, first, cells, hidden, batch.alleles)
            return batch
        if chromosomes is None:
            chromosomes = self.chromosomes(key, first, cells)
        if self.layout.phased:
            chromosomes = np.where(_swapped(key, first, cells)[:, None], chromosomes[:, ::-1], chromosomes)
        calls = self.reader.read(np.ascontiguousarray(chromosomes), self.layout.phased)
        return replace(batch, layout=replace(self.layout, regions=self.reader.regions), calls=calls)

    def _empty(self, count: int) -> tuple[Batch, Floats]:
        """A batch and its hidden normals. In several blocks, malloc would give their pages back after each batch."""
        people, covariates, hidden = self.layout.people, len(self.layout.covariates), len(self.predictor.hidden)
        block = np.empty((count * (1 + covariates + hidden), people))
        trait, known, unknown = np.split(block, [count, count * (1 + covariates)])
        alleles = np.empty((count, 0 if self.reader else len(self.layout.loci), 2, people), np.int8)
        batch = Batch(self.layout, alleles, trait, known.reshape(count, covariates, people))
        return batch, unknown.reshape(count, hidden, people)

    def _with_normals(self, key: int, first: int, cells: Ints) -> tuple[Batch, Floats]:
        """With standard normals for the normal covariates and the hidden variables, and the predictor that follows."""
        predictor, normal = self.predictor, self.predictor.cells.normal
        batch, hidden = self._empty(len(cells))
        if len(predictor.offsets) == 1:
            batch.trait.fill(predictor.offsets[0])
        else:
            np.take(predictor.offsets, cells, out=batch.trait, mode="clip")
        if len(normal):
            add_normals(stage(key, "covariates"), first, normal, predictor.effects, batch.covariates, batch.trait)
        if len(predictor.hidden):
            add_normals(stage(key, "hidden"), first, np.arange(hidden.shape[1]), predictor.hidden, hidden, batch.trait)
        if predictor.tilted is not None and predictor.tilts is not None:
            batch.trait[:] += predictor.tilts[cells] * batch.covariates[:, normal[predictor.tilted]]
        return batch, hidden

    def _add_given(self, cells: Ints, batch: Batch) -> None:
        """What the cells say of the covariates."""
        table = self.predictor.cells
        for column, values in table.given.items():
            if column in table.normal:
                batch.covariates[:, column] += values[cells]
            else:
                batch.covariates[:, column] = values[cells]

    def _fill_alleles(self, key: int, first: int, cells: Ints, hidden: Floats, alleles: Bytes) -> None:
        kinds, kind = self.predictor.cells.kinds, self._kind(cells)
        if self._genotypes is None:
            self.population.draw(stage(key, "genotypes"), first, kinds, kind, hidden, self.layout.phased, alleles)
        else:
            _look_up(self._genotypes, kind, alleles)
        if self.layout.phased:
            alleles[:] = np.where(_swapped(key, first, cells)[:, None, None], alleles[:, :, ::-1], alleles)


@kernel
def _pick_cells(key: int, first: int, keep: Floats, alias: Ints, affected: Flags, cells: Ints) -> None:
    state, streams = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    words, size = np.empty(lanes.padded(cells.shape[1]), np.uint64), keep.shape[1]
    for r in range(len(cells)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        lanes.fill_words(streams, words)
        own, rows = cells[r], affected[r]
        for i in range(len(own)):
            row = np.uint64(rows[i])
            own[i] = pick(random.to_unit(words[i]), keep[row], alias[row], 0, size)


@kernel
def _look_up(genotypes: Bytes, kind: Ints, alleles: Bytes) -> None:
    for r in range(len(kind)):
        own = kind[r]
        for locus in range(len(genotypes)):
            ones, others = genotypes[locus, 0], genotypes[locus, 1]
            one, other = alleles[r, locus, 0], alleles[r, locus, 1]
            for i in range(len(own)):
                one[i], other[i] = ones[np.uint64(own[i])], others[np.uint64(own[i])]
