"""Effects in any direction of a joint test's terms, of which no list of fixed ones would be long enough.

People are drawn in steps, and each step leans the way that the earlier ones happened to go: by the posterior mean of a
normal random effect. So the data follow that random effect closely, while their likelihood is an exact product.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from haplopower.numerics.arrays import Floats, Ints
from haplopower.simulation.tails.sorts import Sorts
from haplopower.simulation.tails.views import Space, Terms

_STEPS = 32  # of equal information. The variance of the log weights is about 20 over this number
_LEAST_FACTOR = 0.05
_NEGLIGIBLE = 1e-9  # an eigenvalue, beside the largest
_MOST_TERMS = 200
_NEARLY_ONE = 1 - 1e-9
# Each prior's deviate, as a share of alpha's; the power of the eigenvalues that it takes; and its share. The flatter
# one is for rare terms, whose long tails let them reject by themselves.
_PRIORS = ((1.0, 1.0, 0.5), (0.9, 0.5, 0.25), (0.6, 1.0, 0.25))


class Steps(NamedTuple):
    """Each is a part of one sort, and the sorts take turns."""

    sort: Ints
    part: Ints
    parts: Ints  # of that sort

    @classmethod
    def of(cls, sorts: Sorts, drifts: bool) -> "Steps":
        information = (sorts.scores**2).max(axis=0) * sorts.sizes
        parts = np.ones(len(sorts.sizes), np.int64)
        if drifts:
            parts = np.maximum(parts, np.ceil(_STEPS * information / information.sum()).astype(np.int64))
        sort = np.repeat(np.arange(len(parts)), parts)
        part = np.arange(len(sort)) - (np.cumsum(parts) - parts)[sort]
        order = np.argsort((part + 0.5) / parts[sort], kind="stable")
        return cls(sort[order], part[order], parts[sort][order])

    def sizes(self, of_sorts: Ints) -> Ints:
        """[data set, step]."""
        return (of_sorts[:, self.sort] + self.part) // self.parts


def _prior_variances(eigenvalues: Floats, deviate: float) -> Floats:
    """Those of the exponential tilt of Σ eigenvalue × z², with as much divergence as a normal at this deviate."""

    def variances(tilt: float) -> Floats:
        return 1 / (1 - tilt * eigenvalues / eigenvalues[0]) - 1

    def excess(tilt: float) -> float:
        return float((variances(tilt) - np.log1p(variances(tilt))).sum()) - deviate**2

    return variances(brentq(excess, 0.0, _NEARLY_ONE))


class Drift:
    """Of one joint test's terms. Each of its variants is a score with a prior."""

    def __init__(self, terms: Terms, space: Space, sorts: Sorts, steps: Steps, deviate: float) -> None:
        self.level, self.ancestry = terms.level, sorts.ancestry[steps.sort]
        self.members = sparse.csr_array((np.ones(len(terms.level)), (terms.level, np.arange(len(terms.level)))))
        self.chances = (self.members @ space.chances.T).T  # [ancestry, level]
        totals = np.bincount(sorts.ancestry, sorts.sizes, len(self.chances))
        means = self.chances @ terms.values
        covariance = terms.values.T * (totals @ self.chances) @ terms.values - means.T * totals @ means
        eigenvalues, vectors = (own[..., ::-1] for own in np.linalg.eigh(covariance))
        rank = min(_MOST_TERMS, int(np.count_nonzero(eigenvalues > _NEGLIGIBLE * max(eigenvalues[0], 1.0))))
        self.values = terms.values @ (vectors[:, :rank] / np.sqrt(eigenvalues[:rank]))  # their scores have variance 1
        self.means = self.chances @ self.values
        self.variants: list[tuple[Floats, Floats]] = []  # [step]'s score, and [step, term]'s share of its score so far
        self.shares: list[float] = []
        if rank == 0:
            return
        eigenvalues = eigenvalues[:rank] if terms.is_weighted else np.ones(rank)
        for size, power, share in _PRIORS:
            prior = _prior_variances(eigenvalues**power, size * deviate)
            for scores in sorts.scores[:, steps.sort]:
                information = scores**2 * sorts.sizes[steps.sort] / steps.parts / math.fsum(sorts.sizes)
                before = np.cumsum(information) - information
                self.variants.append((scores, prior / (1 + prior * before[:, None])))
                self.shares.append(share)

    def _by_level(self, counts: Floats) -> Floats:
        return (self.members @ counts.reshape(-1, counts.shape[-1]).T).T.reshape(*counts.shape[:-1], -1)

    def _factors(self, slopes: Floats, ancestry: Ints | int) -> Floats:
        """Of the levels' chances. They are linear in the terms, since in a rare class an exponential would run away."""
        flat = slopes.reshape(-1, slopes.shape[-1]) @ self.values.T
        centres = (slopes * self.means[ancestry]).sum(axis=-1, keepdims=True)
        return np.maximum(1 - centres + flat.reshape(*slopes.shape[:-1], -1), _LEAST_FACTOR)

    def _sums(self, by_level: Floats, ancestry: Ints | int) -> Floats:
        sums = (by_level.reshape(-1, len(self.values)) @ self.values).reshape(*by_level.shape[:-1], -1)
        return sums - by_level.sum(axis=-1, keepdims=True) * self.means[ancestry]

    def next_factors(self, variants: Ints, step: int, so_far: Floats, last: Floats) -> Floats:
        """[data set, kind]. `so_far` has the terms' scores, to which it adds those of the `last` step's counts."""
        scores, gains = (np.array([own[k][step] for own in self.variants])[variants] for k in range(2))
        if step:
            earlier = np.array([own[0][step - 1] for own in self.variants])[variants]
            so_far += earlier[:, None] * self._sums(self._by_level(last), int(self.ancestry[step - 1]))
        return self._factors(scores[:, None] * gains * so_far, int(self.ancestry[step]))[:, self.level]

    def log_ratios(self, counts: Floats) -> Floats:
        """[variant, data set]: its likelihood over the null's. `counts` is [data set, step, kind]."""
        by_level = self._by_level(counts)
        sums, sizes, chances = self._sums(by_level, self.ancestry), by_level.sum(axis=2), self.chances[self.ancestry]
        ratios = np.empty((len(self.variants), len(counts)))
        for ratio, (scores, gains) in zip(ratios, self.variants, strict=True):
            added = scores[:, None] * sums
            factors = self._factors(scores[:, None] * gains * (np.cumsum(added, axis=1) - added), self.ancestry)
            means = np.einsum("rsl,sl->rs", factors, chances)
            ratio[:] = np.einsum("rsl,rsl->r", by_level, np.log(factors)) - (sizes * np.log(means)).sum(axis=1)
        return ratios
