"""Fixed effects to draw from: each multiplies a kind's chance by exp(the sort's score × a slope + a shift)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.numerics.jit import kernel, leaf
from haplopower.simulation.tails.sorts import Sorts
from haplopower.simulation.tails.views import Classes, Space

_LARGEST_TILT, _SMALLEST_SHARE = 30.0, 1e-7  # in the log of a ratio of chances; and of that, where a search starts
_HALVINGS, _ROUNDS = 13, 6
_SATURATED = 0.9  # of the largest deviate that a class can give at its usual size
_CIRCLE = np.radians(np.arange(0, 360, 30))
_ADDITIVE_SHARE, _CIRCLE_SHARE = 3.0, 0.6  # against that of a dominant effect


class Ladder(NamedTuple):
    """The sizes of the effects, as the normal deviates that they give on average."""

    deviates: Floats
    shares: Floats


class Effects(NamedTuple):
    """Of one allele, haplotype or sum, through one score."""

    level: Ints  # of each kind. Level 0 is the commonest, and has no slope or shift
    score: int
    slopes: Floats  # [effect, level]
    shifts: Floats
    shares: Floats


@leaf
def _deviate(
    expected: Floats, exponents: Floats, slope: float, rounds: np.int64, factors: Floats, room: Floats
) -> float:
    """The root of twice the divergence from the null. Each round brings each level's total nearer to the null's."""
    sorts, levels = expected.shape
    for level in range(levels):
        factors[level] = 1.0
        for s in range(sorts):
            room[s, level] = expected[s, level] * math.exp(slope * exponents[s, level])
    for turn in range(rounds + 1):
        for s in range(sorts):
            size = tilted = 0.0
            for level in range(levels):
                size, tilted = size + expected[s, level], tilted + room[s, level]
            for level in range(levels):
                room[s, level] *= size / tilted
        if turn == rounds:
            break
        for level in range(levels):
            wanted = found = 0.0
            for s in range(sorts):
                wanted, found = wanted + expected[s, level], found + room[s, level]
            if found > 0.0:
                factors[level] *= wanted / found
                for s in range(sorts):
                    room[s, level] *= wanted / found
    divergence = 0.0
    for s in range(sorts):
        for level in range(levels):
            if room[s, level] > 0.0:
                divergence += room[s, level] * math.log(room[s, level] / expected[s, level])
    return math.sqrt(max(2.0 * divergence, 0.0))


@kernel
def _calibrate(expected: Floats, exponents: Floats, deviates: Floats, slopes: Floats, factors: Floats) -> Flags:
    """Find the slope of each deviate, up to 1, and say which are reached.

    A test rejects most easily where the levels' totals are as usual. Only a class too small for that has to grow.
    """
    room, reached = np.empty(expected.shape), np.ones(len(deviates), np.bool_)
    for k, deviate in enumerate(deviates):
        sign, rounds = math.copysign(1.0, deviate), np.int64(_ROUNDS)
        if abs(deviate) > _SATURATED * _deviate(expected, exponents, sign, rounds, factors[k], room):
            rounds = np.int64(0)
            reached[k] = abs(deviate) < _deviate(expected, exponents, sign, rounds, factors[k], room)
        low, high = _SMALLEST_SHARE, 1.0
        for _ in range(_HALVINGS):
            slopes[k] = sign * math.sqrt(low * high)
            if _deviate(expected, exponents, slopes[k], rounds, factors[k], room) > abs(deviate):
                high = abs(slopes[k])
            else:
                low = abs(slopes[k])
    return reached


class _Ray(NamedTuple):
    slopes: Floats  # [deviate, level]
    shifts: Floats
    reached: Flags


class View:
    """Kinds in levels, within which a value is nearly the same."""

    def __init__(self, space: Space, sorts: Sorts, labels: Floats) -> None:
        _, level = np.unique(labels, return_inverse=True)
        self.level = np.argsort(np.argsort(-np.bincount(level, space.pooled), kind="stable"))[level]
        self.space, self.sorts, self.shares = space, sorts, np.bincount(self.level, space.pooled)
        chances = np.array([np.bincount(self.level, own) for own in space.chances])
        self.expected = (sorts.sizes[:, None] * chances[sorts.ancestry])[sorts.sizes > 0]

    def _means(self, values: Floats) -> Floats:
        return np.bincount(self.level, self.space.pooled * values) / np.where(self.shares > 0, self.shares, 1.0)

    def _ray(self, values: Floats, score: int, deviates: Floats) -> _Ray:
        """`values` are of the levels."""
        scores, values = self.sorts.scores[score, self.sorts.sizes > 0], values - values[0]
        slopes, factors = np.zeros(len(deviates)), np.ones((len(deviates), len(values)))
        if not values.any():
            return _Ray(0 * factors, 0 * factors, np.abs(deviates) < _SMALLEST_SHARE)
        values = values * (_LARGEST_TILT / (np.ptp(scores) * np.ptp(values)))
        reached = _calibrate(self.expected, np.outer(scores, values), deviates, slopes, factors)
        return _Ray(np.outer(slopes, values), np.log(factors / factors[:, :1]), reached)

    def _effects(self, ray: _Ray, score: int, shares: Floats) -> Effects:
        return Effects(self.level, score, ray.slopes[ray.reached], ray.shifts[ray.reached], shares[ray.reached])

    def along(self, values: Floats, score: int, ladder: Ladder, share: float = _ADDITIVE_SHARE) -> Effects:
        """Up and down. `values` are of the kinds."""
        ray = self._ray(self._means(values), score, np.r_[ladder.deviates, -ladder.deviates])
        return self._effects(ray, score, share * np.tile(ladder.shares, 2))

    def around(self, classes: Classes, score: int, ladder: Ladder) -> Effects:
        """Every mixture of an effect of two copies and one of a single copy."""
        one, two = self._means(classes.one), self._means(classes.two)
        centred = two - self.shares @ two
        if centred.any():
            one = one - centred * (self.shares @ (one * centred)) / (self.shares @ centred**2)
        a = self._ray(one, score, np.outer(np.cos(_CIRCLE), ladder.deviates).ravel())
        b = self._ray(two, score, np.outer(np.sin(_CIRCLE), ladder.deviates).ravel())
        both = _Ray(a.slopes + b.slopes, a.shifts + b.shifts, a.reached & b.reached)
        return self._effects(both, score, _CIRCLE_SHARE * np.tile(ladder.shares, len(_CIRCLE)))


def _log_means(effects: Effects, space: Space, sorts: Sorts) -> Floats:
    """[effect, sort]: of the factors, by which they are divided to give chances."""
    chances = np.array([np.bincount(effects.level, own) for own in space.chances])[sorts.ancestry]
    exponents = effects.slopes[:, None] * sorts.scores[effects.score, :, None] + effects.shifts[:, None]
    return np.log((chances * np.exp(exponents)).sum(axis=2))


class Directions:
    """All the effects, in sparse matrices: most kinds are of level 0."""

    def __init__(self, effects: Sequence[Effects], space: Space, sorts: Sorts) -> None:
        self.sorts = sorts
        self.score = np.concatenate([np.full(len(own.shares), own.score) for own in effects])
        self.log_means = np.concatenate([_log_means(own, space, sorts) for own in effects])
        self.slopes = sparse.block_diag([sparse.coo_array(own.slopes[:, 1:]) for own in effects], "csr")
        self.shifts = sparse.block_diag([sparse.coo_array(own.shifts[:, 1:]) for own in effects], "csr")
        members = [sparse.coo_array(own.level == np.arange(1, own.slopes.shape[1])[:, None]) for own in effects]
        self.members = sparse.vstack(members, "csr", float)  # [level, kind]
        self._by_score = [(self.score == j, self.slopes[self.score == j]) for j in range(len(sorts.scores))]

    def __len__(self) -> int:
        return len(self.score)

    def chosen(self, numbers: Ints) -> tuple[Floats, Floats, Floats]:
        """For each of these effects: the sorts' scores, and the kinds' slopes and shifts."""
        slopes, shifts = ((own[numbers] @ self.members).toarray() for own in (self.slopes, self.shifts))
        return self.sorts.scores[self.score[numbers]], slopes, shifts

    def log_ratios(self, counts: Floats) -> Floats:
        """[effect, data set]: its likelihood over the null's. `counts` is [data set, sort, kind]."""
        ratios = self.shifts @ (self.members @ counts.sum(axis=1).T) - self.log_means @ counts.sum(axis=2).T
        for scores, (rows, slopes) in zip(self.sorts.scores, self._by_score, strict=True):
            ratios[rows] += slopes @ (self.members @ (scores @ counts).T)
        return ratios
