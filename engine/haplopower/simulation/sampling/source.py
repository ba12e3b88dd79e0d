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
from haplopower.simulation.populations.base import Population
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


@dataclass(frozen=True, eq=False)
class Source:
    """The batches that it gives hold each person's predictor in place of the trait."""

    layout: Layout
    population: Population
    predictor: Predictor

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

    def at_random(self, key: int, first: int, count: int) -> Batch:
        cells = self._at_random.cells(key, first, np.zeros((count, self.layout.people), bool))
        batch, hidden = self._with_normals(key, first, cells)
        return self._completed(key, first, cells, batch, hidden)

    def given_status(self, key: int, first: int, cells: Ints, outcome: Status, affected: Flags) -> Batch:
        """`cells` were drawn given the status. Of the normals, it changes only the component along their effects."""
        predictor, (batch, hidden) = self.predictor, self._with_normals(key, first, cells)
        if predictor.spreads.any():
            wanted = outcome.normal_part(stage(key, "status"), first, predictor, _own_memory(cells), affected)
            wanted += predictor.offsets[cells]
            variances = np.where(predictor.spreads > 0, predictor.spreads**2, np.inf)
            steps = (wanted - batch.trait) / variances[cells]
            for column, effect in zip(predictor.cells.normal, predictor.effects, strict=True):
                batch.covariates[:, column] += effect * steps
            for column, effect in enumerate(predictor.hidden):
                hidden[:, column] += effect * steps
            if predictor.tilted is not None and predictor.tilts is not None:
                batch.covariates[:, predictor.cells.normal[predictor.tilted]] += predictor.tilts[cells] * steps
            batch.trait[:] = wanted
        return self._completed(key, first, cells, batch, hidden)

    def _empty(self, count: int) -> tuple[Batch, Floats]:
        """A batch and its hidden normals. In several blocks, malloc would give their pages back after each batch."""
        people, covariates, hidden = self.layout.people, len(self.layout.covariates), len(self.predictor.hidden)
        block = np.empty((count * (1 + covariates + hidden), people))
        trait, known, unknown = np.split(block, [count, count * (1 + covariates)])
        alleles = np.empty((count, len(self.layout.loci), 2, people), np.int8)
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

    def _completed(self, key: int, first: int, cells: Ints, batch: Batch, hidden: Floats) -> Batch:
        """With the genotypes, and what the cells say of the covariates."""
        table = self.predictor.cells
        for column, values in table.given.items():
            if column in table.normal:
                batch.covariates[:, column] += values[cells]
            else:
                batch.covariates[:, column] = values[cells]
        kind = cells if len(table.kind) == len(table.kinds.share) else table.kind[cells]
        if self._genotypes is None:
            own = (table.kinds, kind, hidden, self.layout.phased, batch.alleles)
            self.population.draw(stage(key, "genotypes"), first, *own)
        else:
            _look_up(self._genotypes, _own_memory(kind), batch.alleles)
        if self.layout.phased:  # or a kind's first chromosome would always be of its first type
            swapped = uniforms(stage(key, "sides"), first, cells.shape) < 0.5
            batch.alleles[:] = np.where(swapped[:, None, None], batch.alleles[:, :, ::-1], batch.alleles)
        return batch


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
