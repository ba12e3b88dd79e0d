"""Ways to draw people given their status, without waiting for cases to turn up in the population."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.numerics.arrays import Bytes, Flags, Floats
from haplopower.numerics.random import stream_key
from haplopower.simulation.outcomes.base import Status
from haplopower.simulation.sampling.source import Picker, Source
from haplopower.simulation.streams import stage, uniforms

# (key, first, batch): add to `batch.trait` its people's genetic values, by the effects of the data sets from `first`.
AddValues = Callable[[int, int, Batch], None]
MOST_NEW_CELLS = 20_000  # beyond which weighing them for each data set costs more than rejection does
_FEWEST_IN_A_POOL, _MOST_GENOTYPES_IN_A_POOL = 1000, 4_000_000
_MOST_GENOTYPES_PROPOSED = 2_000_000_000  # for one data set


class GivenStatus(Protocol):
    def draw(self, key: int, first: int, affected: Flags) -> Batch:
        """Data sets whose people truly have these statuses. Their trait is left to the caller."""


def values_of(add_values: AddValues, key: int, first: int, people: Batch) -> Floats:
    values = np.zeros(people.trait.shape)
    add_values(key, first, replace(people, trait=values))
    return values


def one_of_each_kind(source: Source) -> Batch:
    """A data set of the genotypes alone, where the cells' kinds list them."""
    alleles = source.predictor.cells.kinds.alleles
    assert alleles is not None
    batch = Batch.empty(replace(source.layout, people=alleles.shape[2]), 1)
    batch.alleles[0] = alleles if source.layout.phased else np.sort(alleles, axis=1)
    batch.covariates.fill(0.0)
    return batch


class FromCells:
    """Where each cell has one genetic value in all data sets."""

    def __init__(self, source: Source, outcome: Status) -> None:
        self.source, self.outcome = source, outcome
        self.picker = Picker([outcome.shares_given(status, source.predictor.mixture) for status in (False, True)])

    def draw(self, key: int, first: int, affected: Flags) -> Batch:
        return self.source.given_status(key, first, self.picker.cells(key, first, affected), self.outcome, affected)


@dataclass(frozen=True)
class FromNewCells:
    """Where each kind is one genotype, whose value is drawn anew for each data set."""

    source: Source
    outcome: Status
    add_values: AddValues

    def draw(self, key: int, first: int, affected: Flags) -> Batch:
        batch, kinds = Batch.empty(self.source.layout, len(affected)), one_of_each_kind(self.source)
        cells = self.source.predictor.cells
        for r, units in enumerate(uniforms(stage(key, "cells"), first, affected.shape)):
            values = values_of(self.add_values, key, first + r, kinds)[0]
            source = replace(self.source, predictor=self.source.predictor.plus(values[cells.kind]))
            picked = np.empty(len(units), np.int64)
            for status in (False, True):
                cumulative = np.cumsum(self.outcome.shares_given(status, source.predictor.mixture))
                who = affected[r] == status
                picked[who] = np.searchsorted(cumulative[:-1], units[who] * cumulative[-1], side="right")
            drawn = source.given_status(key, first + r, picked[None], self.outcome, affected[r : r + 1])
            batch.alleles[r], batch.covariates[r] = drawn.alleles[0], drawn.covariates[0]
        return batch


class _Proposal(NamedTuple):
    """People of one status, as they would be if all had the genetic value `edge`."""

    affected: bool
    edge: float
    cells: FromCells


class ByRejection:
    """Where genetic values are known only for people who have been drawn.

    Cases are proposed as if everyone had the highest value, and controls the lowest. Each is kept by how much less
    likely their own value makes their status. So the cost goes by the spread of the values. It grows as the disease
    gets rarer, but less than that of waiting for cases in a random sample.
    """

    def __init__(
        self,
        source: Source,
        outcome: Status,
        add_values: AddValues,
        ends: tuple[float, float],
        prevalence: float,
        share: float,
    ) -> None:
        """`ends` are the lowest and the highest value seen. `share` is that of the affected in the sample."""
        self.layout, self.outcome, self.add_values = source.layout, outcome, add_values
        edges, needed = {False: ends[0], True: ends[1]}, 0.0
        for affected, edge in edges.items():
            proposed = outcome.shares_given(affected, source.predictor.mixture.plus(edge)).sum()
            in_sample, in_population = (share, prevalence) if affected else (1 - share, 1 - prevalence)
            needed = max(needed, in_sample * self.layout.people * proposed / in_population)
        if needed * len(self.layout.loci) > _MOST_GENOTYPES_PROPOSED:
            raise InputError(
                f"the genetic values run from {edges[False]:.3g} to {edges[True]:.3g}, so that about {needed:,.0f} "
                "people would be drawn to find each data set's cases and controls. Use a smaller effect or sample."
            )
        self.proposed = round(needed)  # of the dearer status
        most = _MOST_GENOTYPES_IN_A_POOL // (len(self.layout.loci) + len(self.layout.covariates))
        source = source.resized(max(_FEWEST_IN_A_POOL, min(math.ceil(needed / 2), most)))
        self.proposals = [
            _Proposal(affected, edge, FromCells(replace(source, predictor=source.predictor.plus(edge)), outcome))
            for affected, edge in edges.items()
        ]

    def _fill(self, key: int, replicate: int, proposal: _Proposal, count: int) -> tuple[Bytes, Floats]:
        """The alleles and covariates of so many people. A value beyond the edge lowers everyone else's chance."""
        own_key, sign = stream_key(key, replicate, proposal.affected), 1.0 if proposal.affected else -1.0
        statuses = np.full((1, proposal.cells.source.layout.people), proposal.affected)
        alleles, covariates, margins, highest = [], [], list[Floats](), 0.0
        found = 0
        while found < count:
            pool = proposal.cells.draw(own_key, len(margins), statuses)
            true = pool.trait[0] - proposal.edge + values_of(self.add_values, key, replicate, pool)[0]
            log_chances = self.outcome.log_risks(sign * true) - self.outcome.log_risks(sign * pool.trait[0])
            highest = max(highest, log_chances.max())
            margin = log_chances - np.log1p(-uniforms(own_key, len(margins), statuses.shape)[0])
            kept = margin > highest
            alleles.append(pool.alleles[0][..., kept])
            covariates.append(pool.covariates[0][..., kept])
            margins.append(margin[kept])
            found = int(np.count_nonzero(np.concatenate(margins) > highest))
        chosen = np.flatnonzero(np.concatenate(margins) > highest)[:count]
        return np.concatenate(alleles, axis=-1)[..., chosen], np.concatenate(covariates, axis=-1)[..., chosen]

    def draw(self, key: int, first: int, affected: Flags) -> Batch:
        batch = Batch.empty(self.layout, len(affected))
        for r in range(len(batch)):
            for proposal in self.proposals:
                who = np.flatnonzero(affected[r] == proposal.affected)
                if len(who):
                    batch.alleles[r][..., who], batch.covariates[r][..., who] = self._fill(
                        key, first + r, proposal, len(who)
                    )
        return batch
