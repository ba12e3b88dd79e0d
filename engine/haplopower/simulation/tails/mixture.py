"""The mixture of the null and of effects from which people are given their genes, and each data set's weight."""

import math
from collections.abc import Collection, Iterable, Iterator

import numpy as np
from scipy import special

from haplopower.genetics.allele_names import split_region
from haplopower.genetics.scope import Scope
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.multinomial import Groups, running_totals, split
from haplopower.simulation.streams import stage, uniforms
from haplopower.simulation.tails.directions import Directions, Effects, Ladder, View
from haplopower.simulation.tails.drifts import Drift, Steps
from haplopower.simulation.tails.sorts import Sorts
from haplopower.simulation.tails.views import Classes, Space, Terms

_NULL_SHARE = 0.05  # so that no weight is above 20
_RUNG, _LOWEST_RUNG = 0.8, 2.0  # in normal deviates
_NEAR_ALPHA, _FAR_SHARE = 1.0, 0.35  # rungs further below alpha's deviate serve only an inflated test, and get less
_RAREST = 1e-12  # a frequency
_MOST_NUMBERS = 1_000_000  # in an array for several data sets
_DECIMALS = 6  # of a log weight, whose last bits would otherwise depend on the batch


def _deviate(alpha: float, df: int = 1) -> float:
    return math.sqrt(special.chdtri(df, alpha))


def _scaled(shares: Floats, total: float) -> Floats:
    return shares * (total / shares.sum())


def _ladder(alpha: float, tests: int, df: int) -> Ladder:
    """From what the best of so many tests needs, down."""
    deviates = np.arange(_deviate(alpha / max(tests, 1), df), _LOWEST_RUNG, -_RUNG)
    return Ladder(deviates, np.where(deviates > _deviate(alpha) - _NEAR_ALPHA, 1.0, _FAR_SHARE))


def _emphases(found: Collection[Classes], space: Space, scope: Scope) -> Floats:
    """Where SNPs are tested only in weighted sets, each gets a share by its part in their variance."""
    if not scope.sets or scope.haplotypes:
        return np.ones(len(found))
    frequencies = np.array([space.pooled @ own.copies for own in found]) / space.members.shape[1]
    minor = np.maximum(np.minimum(frequencies, 1 - frequencies), _RAREST)
    logs = 2 * scope.sets[0].log_weights(minor) + np.log(minor)
    return np.exp(logs - logs.max(initial=-np.inf))


def _of_classes(found: Iterable[Classes], space: Space, sorts: Sorts, scope: Scope, alpha: float) -> Iterator[Effects]:
    distinct = {own.rounded.tobytes(): own for own in found}
    df = 2 if scope.dominance or scope.all_haplotypes else 1
    usual = _ladder(alpha, len(distinct), df)
    for classes, emphasis in zip(distinct.values(), _emphases(distinct.values(), space, scope), strict=True):
        view, ladder = View(space, sorts, classes.rounded), usual._replace(shares=emphasis * usual.shares)
        for score in range(len(sorts.scores)):
            yield view.along(classes.copies, score, ladder)
            if scope.dominance:
                yield view.along(classes.one + classes.two, score, ladder, 1.0)
                yield view.around(classes, score, ladder)


def _haplotypes(space: Space, scope: Scope) -> Iterator[Classes]:
    layout = space.null.layout
    if not scope.only:
        return (own for block in space.blocks(scope.window) for own in space.haplotypes(block))
    number = split_region(scope.only, [region.name for region in layout.regions])[0] or 0
    return space.haplotypes(layout.span(number), layout.regions[number].haplotype_alleles(scope.only))


def _families(space: Space, sorts: Sorts, scope: Scope, alpha: float) -> Iterator[Iterable[Effects]]:
    if scope.snps:
        yield _of_classes(space.snps(), space, sorts, scope, alpha)
    if scope.haplotypes:
        yield _of_classes(_haplotypes(space, scope), space, sorts, scope, alpha)
    sums = [space.variant_sum(block, own) for block in space.blocks(None) for own in scope.sets if own.correlation == 1]
    ladder, scores = _ladder(alpha, len(sums), 1), range(len(sorts.scores))
    yield (View(space, sorts, own).along(own, score, ladder) for own in sums for score in scores)


def _joint_tests(space: Space, scope: Scope) -> Iterator[list[Terms]]:
    if scope.all_haplotypes:
        yield [space.all_haplotypes(block) for block in space.blocks(scope.window)]
    yield [space.variant_terms(block, own) for block in space.blocks(None) for own in scope.sets if own.correlation < 1]


class Mixture:
    """Its parts are the null, the directions, and then each drift's variants. Each family has an equal share."""

    def __init__(self, space: Space, sorts: Sorts, scope: Scope, alpha: float) -> None:
        self.space, self.sorts = space, sorts._replace(sizes=sorts.sizes * 2 / space.members.shape[1])
        families, joint = [], []
        if len(sorts.scores):
            families = [
                [own for own in family if len(own.shares)] for family in _families(space, self.sorts, scope, alpha)
            ]
            joint = list(filter(None, _joint_tests(space, scope)))
        effects = [own for family in families for own in family]
        self.directions = Directions(effects, space, self.sorts) if effects else None
        shares = [_scaled(np.concatenate([own.shares for own in family]), 1.0) for family in families if family]
        self.steps = Steps.of(self.sorts, bool(joint))
        self.drifts: list[Drift] = []
        for family in joint:
            deviate = _deviate(alpha / len(family))
            drifts = [Drift(terms, space, self.sorts, self.steps, deviate) for terms in family]
            if drifts := [own for own in drifts if own.variants]:
                self.drifts += drifts
                shares.append(_scaled(np.concatenate([own.shares for own in drifts]), 1.0))
        self.shares = np.ones(1)
        if shares:
            self.shares = np.r_[_NULL_SHARE, _scaled(np.concatenate(shares), 1 - _NULL_SHARE)]

    def _counts(self, key: int, first: int, sizes: Ints) -> Floats:
        """[data set, step, kind]."""
        count, chances, directions = len(sizes), self.space.chances, self.directions
        units = uniforms(stage(key, "part"), first, (count, 1))[:, 0]
        part = np.searchsorted(np.cumsum(self.shares)[:-1], units, side="right") - 1
        start = len(directions) if directions else 0
        fixed, drifting = np.flatnonzero((part >= 0) & (part < start)), []
        if directions:
            scores, slopes, shifts = directions.chosen(part[fixed])
        for drift in self.drifts:
            if len(rows := np.flatnonzero((part >= start) & (part < start + len(drift.variants)))):
                drifting.append((drift, rows, part[rows] - start, np.zeros((len(rows), drift.values.shape[1]))))
            start += len(drift.variants)
        counts, each = np.zeros((count, len(self.steps.sort), chances.shape[1])), np.arange(count)
        for step, (sort, people) in enumerate(zip(self.steps.sort, self.steps.sizes(sizes).T, strict=True)):
            factors = np.ones((count, chances.shape[1]))
            if directions:
                factors[fixed] = np.exp(scores[:, sort, None] * slopes + shifts)
            for drift, rows, variants, so_far in drifting:
                factors[rows] = drift.next_factors(variants, step, so_far, counts[rows, step - 1])
            totals = running_totals(factors * chances[self.sorts.ancestry[sort]])
            drawn = split(stage(key, "step", step), first, Groups(each, people.copy()), each, totals)
            counts[drawn.parent, step, drawn.category] = drawn.groups.size
        return counts

    def _weighed(self, key: int, first: int, sizes: Ints) -> tuple[Floats, Floats]:
        by_step = self._counts(key, first, sizes)
        counts = np.stack([by_step[:, self.steps.sort == sort].sum(axis=1) for sort in range(sizes.shape[1])], axis=1)
        ratios = [np.zeros((1, len(sizes)))]
        if self.directions:
            ratios.append(self.directions.log_ratios(counts))
        logs = np.concatenate([*ratios, *(drift.log_ratios(by_step) for drift in self.drifts)])
        largest = logs.max(axis=0)
        return counts, np.round(-largest - np.log(self.shares @ np.exp(logs - largest)), _DECIMALS)

    def draw(self, key: int, first: int, people: Ints) -> tuple[Ints, Floats]:
        """From people by [data set, sort]: entries as [data set, sort, kind or count, entry], and log weights."""
        sizes = people * (2 // self.space.members.shape[1])
        together = max(1, _MOST_NUMBERS // max(len(self.shares), len(self.steps.sort) * len(self.space.members)))
        entries, weights = [], []
        for start in range(0, len(sizes), together):
            counts, log_weights = self._weighed(key, first + start, sizes[start : start + together])
            data_set, sort, kind = np.nonzero(counts)
            entries.append(np.array([start + data_set, sort, kind, counts[data_set, sort, kind]], np.int64))
            weights.append(log_weights)
        return np.concatenate(entries, axis=1), np.concatenate(weights)
