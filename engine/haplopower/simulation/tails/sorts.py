"""People in sorts, by all that is known of them but their genes, with the scores by which a test weighs each sort."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from haplopower.genetics.data import Batch, TraitType, had_event
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.random import stream_key
from haplopower.simulation.outcomes.survival import Survival
from haplopower.simulation.sampling.counts import Counted, Counter
from haplopower.simulation.scenario import Simulator

_SURVEY_STREAM, _PEOPLE_SURVEYED = stream_key("sorts"), 200_000
# The edges of bins, as normal quantiles.
_RESIDUAL_EDGES, _PREDICTOR_EDGES = np.linspace(-3.6, 3.6, 19), np.linspace(-1.8, 1.8, 7)
_COVARIATE_EDGES = np.linspace(-1.2, 1.2, 4)
# Those of a martingale residual are its own values: quantiles would put rare events in a bin with censored people.
_MARTINGALE_EDGES = np.array([-5, -3.5, -2.5, -2, -1.5, -1.2, -0.9, -0.7, -0.5, -0.3, -0.15, 0, 0.2, 0.4, 0.6, 0.8])
_SAME_SCORE = 0.99  # a correlation
_ANGLES = np.radians([-60, -30, 30, 60, 90])  # from a main effect towards an interaction
_NO_SPREAD = 1e-9


class Sorts(NamedTuple):
    ancestry: Ints
    sizes: Floats  # expected in a data set
    scores: Floats  # [score, sort], with mean 0 in each ancestry and variance 1


class _People(NamedTuple):
    """Of a null design, in any shape."""

    trait: Floats  # for a time, whether it ended with the event
    residual: Floats  # of a continuous trait, or a time's martingale residual
    predictor: Floats  # from the covariates that the methods see
    log_scale: Floats  # of the residual
    partner: Floats  # the covariate of an interaction


def _unseen(null: Simulator) -> float:
    """The mean of what the covariates leave of the predictor: the baseline, and any ancestry that is not among them."""
    known, predictor = null.effect.setting.covariates, null.source.predictor
    seen = sum(known.effects[known.names[column]] * values for column, values in predictor.cells.given.items())
    return float(predictor.cells.share @ (predictor.offsets - seen))


def _people(null: Simulator, trait: Floats, covariates: Floats, partner: int | None) -> _People:
    """`covariates` has them on its first axis."""
    known, predictor, log_scale = null.effect.setting.covariates, np.zeros(trait.shape), np.zeros(trait.shape)
    for column, name in enumerate(known.names):
        predictor += known.effects[name] * covariates[column]
    for column, log_ratio in known.log_sd_ratios.items():
        log_scale += log_ratio * covariates[column]
    residual = trait - predictor
    if isinstance(null.outcome, Survival):
        trait, residual = had_event(trait).astype(float), null.outcome.residuals(trait, predictor + _unseen(null))
    return _People(trait, residual, predictor, log_scale, 0 * trait if partner is None else covariates[partner])


def _means(labels: Ints, weights: Floats, values: Floats, count: int = 0) -> Floats:
    """By label; 0 where there is nobody."""
    totals = np.bincount(labels, weights, count)
    return np.bincount(labels, weights * values, count) / np.where(totals > 0, totals, 1.0)


def _distinct(scores: list[Floats], ancestry: Ints, sizes: Floats) -> Floats:
    shares, kept = sizes / sizes.sum(), list[Floats]()
    for score in scores:
        centred = np.where(sizes > 0, score - _means(ancestry, sizes, score)[ancestry], 0.0)
        deviation = math.sqrt(shares @ centred**2)
        is_new = all(abs(shares @ (own * centred)) < _SAME_SCORE * deviation for own in kept)
        if is_new and deviation > _NO_SPREAD * np.abs(score).max():
            kept.append(centred / deviation)
    return np.array(kept).reshape(len(kept), len(sizes))


def _scored(
    null: Simulator, people: _People, sort: Ints, weights: Floats, shape: tuple[int, int, int], unadjusted: bool
) -> Sorts:
    """The sorts are laid out as [ancestry, bin of the covariates, bin of the trait]."""
    count, (ancestry, _, outcome) = math.prod(shape), np.indices(shape).reshape(3, -1)
    sizes = np.bincount(sort, weights, count) * (null.layout.people / weights.sum())
    means = _People(*(_means(sort, weights, values, count) for values in people))
    if null.layout.outcome is TraitType.BINARY:
        alike = np.arange(count) // shape[2]
        scores = [means.trait - _means(alike, sizes, means.trait)[alike]]
    elif null.layout.outcome is TraitType.SURVIVAL:
        scores = [means.residual]
    else:  # a valid test takes the ranks of the scaled residuals, and a classical one the residuals
        shares = np.bincount(outcome, sizes) / sizes.sum()
        ranks = special.ndtri(np.clip(np.cumsum(shares) - shares / 2, _NO_SPREAD, 1 - _NO_SPREAD))
        scores = [ranks[outcome] * np.exp(-means.log_scale), means.residual]
    information = sizes * scores[0] ** 2
    partner = means.partner - information @ means.partner / max(information.sum(), _NO_SPREAD)
    if (variance := information @ partner**2 / max(information.sum(), _NO_SPREAD)) > _NO_SPREAD:
        slopes = partner / math.sqrt(variance)
        scores += [own * (math.cos(angle) + math.sin(angle) * slopes) for own in scores for angle in _ANGLES]
    if unadjusted:
        scores.append(means.trait)
    return Sorts(ancestry, sizes, _distinct(scores, ancestry, sizes))


def _edges(values: Floats, quantiles: Floats) -> Floats:
    distinct = np.unique(values)
    if len(distinct) <= len(quantiles) + 1:
        return (distinct[1:] + distinct[:-1]) / 2
    return np.unique(np.quantile(values, special.ndtr(quantiles)))


class Bins:
    """The sorts of people who are drawn one by one. Any bins give exact weights; finer ones make them more even."""

    def __init__(self, null: Simulator, partner: int | None, unadjusted: bool) -> None:
        self.null, self.partner = null, partner
        is_status = null.layout.outcome is TraitType.BINARY
        count = math.ceil(_PEOPLE_SURVEYED / null.layout.people)
        people = self._people(null.draw(_SURVEY_STREAM, 0, count))
        of_predictor = _PREDICTOR_EDGES if is_status or unadjusted else np.empty(0)
        quantiles = (of_predictor, _COVARIATE_EDGES, _COVARIATE_EDGES, _RESIDUAL_EDGES)
        self.edges = list(map(_edges, self._coordinates(people), quantiles))
        if null.layout.outcome is TraitType.SURVIVAL:
            self.edges[-1] = _MARTINGALE_EDGES
        self.bins = [len(null.population.shares), *(len(own) + 1 for own in self.edges)]
        sort = self._sort(people, null.ancestries(_SURVEY_STREAM, 0, count)).ravel()
        shape = (self.bins[0], math.prod(self.bins[1:-1]), self.bins[-1])
        self.sorts = _scored(null, _People(*map(np.ravel, people)), sort, np.ones(len(sort)), shape, unadjusted)

    def _people(self, batch: Batch) -> _People:
        return _people(self.null, batch.trait, batch.covariates.swapaxes(0, 1), self.partner)

    def _coordinates(self, people: _People) -> list[Floats]:
        outcome = people.trait
        if self.null.layout.outcome is not TraitType.BINARY:
            outcome = people.residual * np.exp(-people.log_scale)
        return [people.predictor, people.log_scale, people.partner, outcome]

    def _sort(self, people: _People, ancestry: Ints) -> Ints:
        sort = ancestry
        for edges, values in zip(self.edges, self._coordinates(people), strict=True):
            if len(edges):
                sort = sort * (len(edges) + 1) + np.searchsorted(edges, values)
        return sort

    def of(self, batch: Batch, ancestry: Ints) -> Ints:
        """[data set, person]."""
        return self._sort(self._people(batch), ancestry)


class CountedSorts:
    """The sorts of people who are drawn as counts: each ancestry, combination of binary covariates, and status."""

    def __init__(self, null: Simulator, counter: Counter, partner: int | None, unadjusted: bool) -> None:
        cells = null.source.predictor.cells
        combinations = len(cells.kind) // len(cells.kinds.share)
        self.context = cells.kinds.ancestry[cells.kind] * combinations + np.arange(len(cells.kind)) % combinations
        shape = (len(null.population.shares), combinations, 2)
        self.example = np.zeros(shape[0] * combinations, np.int64)  # a cell of each context
        self.example[self.context] = np.arange(len(self.context))
        sizes, chances = counter.cell_chances
        expected = np.tensordot(sizes, chances / chances.sum(axis=(1, 2), keepdims=True), 1)[::-1]
        status, cell = np.indices(expected.shape).reshape(2, -1)
        covariates = np.array([values[cell] for values in cells.given.values()])
        people = _people(null, status.astype(float), covariates, partner)
        self.sorts = _scored(
            null, people, 2 * self.context[cell] + status, expected.ravel().astype(float), shape, unadjusted
        )

    def of(self, counted: Counted) -> Ints:
        return 2 * self.context[counted.cell] + counted.status
