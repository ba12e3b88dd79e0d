"""Drawing a scenario's causal sets, and its people under each."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from haplopower.genetics.data import Batch, TraitType
from haplopower.numerics.arrays import Flags, Floats
from haplopower.simulation.effects.btn_sizes import multiple_explaining
from haplopower.simulation.effects.variants.baselines import fill_shifts, normal_weights
from haplopower.simulation.effects.variants.cases import Bounds, Drawn, bounds_for, draw_people
from haplopower.simulation.effects.variants.classes import Model, fill_moments
from haplopower.simulation.effects.variants.values import Candidates, Sets, add_values, draw_sets
from haplopower.simulation.predictor import Predictor
from haplopower.simulation.sampling.source import Source
from haplopower.simulation.streams import stage

_CANCELLED = 1e-20  # a variance, over the squares of the effects, that is only rounding


def model_of(candidates: Candidates, predictor: Predictor, band: float) -> Model:
    cells = predictor.cells
    shares, offsets = (own.reshape(len(cells.kinds.share), -1) for own in (cells.share, predictor.offsets))
    return Model(candidates, cells.kinds.members, shares, offsets, band)


class Moments(NamedTuple):
    """Of the genetic value under each set, in the population."""

    variance: Floats
    covariance: Floats  # with the rest of the predictor


@dataclass(frozen=True, eq=False)
class CausalSets:
    candidates: Candidates
    sizes: Floats  # of each candidate's effect
    count: int
    protective_share: float
    background: Predictor
    explained: float | None  # the share of a continuous trait's variance to which each set is scaled
    unexplained: float  # the variance of the trait without the genetic value

    @property
    def is_fixed(self) -> bool:
        return self.count == len(self.sizes) and self.protective_share in (0, 1)

    def unscaled(self, key: int, first: int, count: int) -> Sets:
        sets = Sets(np.empty((count, self.count), np.int64), np.empty((count, self.count)))
        draw_sets(stage(key, "causal variants"), first, self.sizes, self.protective_share, sets)
        return sets

    def draw(self, key: int, first: int, count: int) -> Sets:
        """A set whose effects cancel in everyone can explain nothing, and is left as it is."""
        sets = self.unscaled(key, first, count)
        if self.explained is not None:
            variance, covariance = self.moments(sets)
            varies = variance > 0
            multiples = multiple_explaining(self.explained, variance[varies], covariance[varies], self.unexplained)
            sets.effects[varies] *= multiples[:, None]
        return sets

    def moments(self, sets: Sets) -> Moments:
        """They are exact for groups of any width, so one group serves."""
        model, moments = model_of(self.candidates, self.background, math.inf), np.empty((2, len(sets.variants)))
        shares, totals = model.shares.sum(axis=1), (model.shares * model.offsets).sum(axis=1)
        fill_moments(model, sets, shares, totals / shares - totals.sum(), moments)
        moments[:, moments[0] <= _CANCELLED * (sets.effects**2).sum(axis=1)] = 0.0
        return Moments(*moments)


class People:
    """Its source has the baseline that would serve if all sets were pooled. Each set shifts that."""

    def __init__(self, source: Source, sets: CausalSets, band: float, prevalence: float | None) -> None:
        """Without a `prevalence`, the baseline is the same for all sets."""
        self.source, self.sets, self.prevalence = source, sets, prevalence
        self.model, self.spread = model_of(sets.candidates, source.predictor, band), float(source.predictor.spreads[0])

    @cached_property
    def _normal_weights(self) -> Floats:
        return normal_weights(self.spread)

    @cached_property
    def _bounds(self) -> Bounds:
        return bounds_for(self.spread)

    def shifts(self, sets: Sets) -> Floats:
        shifts = np.zeros(len(sets.variants))
        if self.prevalence is not None:
            is_hazard = self.source.layout.outcome is TraitType.SURVIVAL
            fill_shifts(self.model, sets, self._normal_weights, self.prevalence, is_hazard, shifts)
        return shifts

    def at_random(self, key: int, first: int, count: int) -> Batch:
        sets, cells = self.sets.draw(key, first, count), self.source.cells_at_random(key, first, count)
        chromosomes = self.source.chromosomes(key, first, cells)
        batch = self.source.people(key, first, cells, None, chromosomes)
        add_values(self.sets.candidates, sets, self.shifts(sets), chromosomes, batch.trait)
        return batch

    def draw(self, key: int, first: int, affected: Flags) -> Batch:
        (count, people), sets = affected.shape, self.sets.draw(key, first, len(affected))
        drawn = Drawn(
            np.empty((count, people), np.int64), np.empty((count, 2, people), np.int32), np.empty((count, people))
        )
        draw_people(stage(key, "status"), first, self.model, self._bounds, sets, self.shifts(sets), affected, drawn)
        normal_parts = drawn.normal_parts if self.spread else None
        return self.source.people(key, first, drawn.cells, normal_parts, drawn.chromosomes)
