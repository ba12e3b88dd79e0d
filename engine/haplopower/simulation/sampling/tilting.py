"""Cases and controls of a liability, where independent genes add values that are new in each data set."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from haplopower.genetics.data import Batch
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.simulation.outcomes.liability import Liability
from haplopower.simulation.populations.base import Kinds
from haplopower.simulation.sampling.cases import AddValues, values_of
from haplopower.simulation.sampling.source import Source

_HALVINGS = 10  # the draws are exact at any tangent; a good one only wastes fewer
_SPARE = 1.5  # proposals for each person who is still needed


def _tilted(shares: Floats, values: Floats, slope: float) -> Floats:
    weights = shares * np.exp(slope * (values - values.max()))
    return weights / weights.sum()


def _slope_of_log(x: float) -> float:
    """That of log Φ."""
    return math.exp(-x * x / 2 - special.log_ndtr(x)) / math.sqrt(2 * math.pi)


def _draw_above(terms: Sequence[tuple[Floats, Floats]], count: int, rng: np.random.Generator) -> Ints:
    """[term, person]: draws of independent terms, each with its shares and values, weighted by Φ of their sum.

    log Φ lies below its tangent, and the exponential of that is a factor for each term. So each is drawn by itself.
    """
    low, high = (sum(float(end(values)) for _, values in terms) for end in (np.min, np.max))
    for _ in range(_HALVINGS):
        touch = (low + high) / 2
        slope = _slope_of_log(touch)
        chances = [_tilted(shares, values, slope) for shares, values in terms]
        if sum(own @ values for own, (_, values) in zip(chances, terms, strict=True)) > touch:
            low = touch
        else:
            high = touch
    found = np.empty((len(terms), 0), np.int64)
    while found.shape[1] < count:
        picks = np.array([rng.choice(len(own), math.ceil(_SPARE * count), p=own) for own in chances])
        sums = np.sum([values[own] for own, (_, values) in zip(picks, terms, strict=True)], axis=0)
        tangent = special.log_ndtr(touch) + slope * (sums - touch)
        found = np.hstack([found, picks[:, rng.random(len(sums)) < np.exp(special.log_ndtr(sums) - tangent)]])
    return found[:, :count]


class ByTilting:
    """It lists each gene's genotypes, and not all their combinations. The population has a single kind."""

    def __init__(self, source: Source, outcome: Liability, add_values: AddValues, genes: Sequence[Kinds]) -> None:
        self.source, self.outcome, self.add_values = source, outcome, add_values
        self.shares = [gene.share for gene in genes]
        self.alleles = [gene.alleles for gene in genes if gene.alleles is not None]
        # A person for each genotype of each gene, with the first genotype of every other gene.
        sizes = [len(own) for own in self.shares]
        self.starts = np.cumsum([0, *sizes])
        picks = np.zeros((len(genes), sum(sizes)), np.int64)
        for gene, size in enumerate(sizes):
            picks[gene, self.starts[gene] : self.starts[gene + 1]] = np.arange(size)
        self.listed = Batch.empty(replace(source.layout, people=sum(sizes)), 1)
        self.listed.alleles[0] = self._genotypes(picks)

    def _genotypes(self, picks: Ints) -> Bytes:
        return np.concatenate([own[:, :, chosen] for own, chosen in zip(self.alleles, picks, strict=True)])

    def _data_set(self, key: int, replicate: int, affected: Flags) -> Batch:
        predictor, cells = self.source.predictor, self.source.predictor.cells
        values = values_of(self.add_values, key, replicate, self.listed)[0]
        parts = [predictor.offsets + values[0], *np.split(values - values[0], self.starts[1:-1])]
        deviation = math.hypot(predictor.spreads[0], self.outcome.deviation)
        picks, rng = np.empty((len(parts), len(affected)), np.int64), np.random.default_rng([key, replicate])
        for status, sign in ((False, -1), (True, 1)):
            terms = [
                (shares, sign * own / deviation) for shares, own in zip([cells.share, *self.shares], parts, strict=True)
            ]
            picks[:, affected == status] = _draw_above(terms, int(np.count_nonzero(affected == status)), rng)
        # Each person is now a cell.
        people = np.arange(len(affected))
        kinds = replace(
            cells.kinds, share=np.ones(len(people)), alleles=np.ascontiguousarray(self._genotypes(picks[1:]))
        )
        given = {column: own[picks[0]] for column, own in cells.given.items()}
        own_cells = replace(cells, kinds=kinds, kind=people, share=kinds.share, given=given)
        offsets = np.sum([own[chosen] for own, chosen in zip(parts, picks, strict=True)], axis=0)
        source = replace(self.source, predictor=replace(predictor, cells=own_cells, offsets=offsets))
        return source.given_status(key, replicate, people[None], self.outcome, affected[None])

    def draw(self, key: int, first: int, affected: Flags) -> Batch:
        batch = Batch.empty(self.source.layout, len(affected))
        for r in range(len(batch)):
            drawn = self._data_set(key, first + r, affected[r])
            batch.alleles[r], batch.covariates[r] = drawn.alleles[0], drawn.covariates[0]
        return batch
