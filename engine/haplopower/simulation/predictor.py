"""A population cut into cells, and the predictor of the trait over them.

Within a cell only normal variables move the predictor. So a prevalence is a finite sum of one-dimensional integrals,
and cases and controls can be drawn directly, however rare the disease.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.simulation.populations.base import Kinds


@dataclass(frozen=True, eq=False)
class Cells:
    """Each kind of person, with each combination of the binary covariates."""

    kinds: Kinds
    kind: Ints
    share: Floats
    given: dict[int, Floats]  # by column: a binary covariate's value in each cell, or a normal one's mean if not 0
    normal: Ints  # the columns of the normal covariates

    def copies(self, carriers: Flags) -> Ints:
        return self.kinds.copies(carriers)[self.kind]


class Mixture(NamedTuple):
    """The distribution of a predictor, as a mixture of normals."""

    shares: Floats
    means: Floats
    spreads: Floats

    def plus(self, values: Floats | float) -> "Mixture":
        return self._replace(means=self.means + values)

    def covariance(self, first: Floats, second: Floats) -> float:
        """Of two figures that each component has."""
        return float(self.shares @ ((first - self.shares @ first) * (second - self.shares @ second)))

    @property
    def variance(self) -> float:
        return self.covariance(self.means, self.means) + float(self.shares @ self.spreads**2)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A person's log odds, liability or mean: the cell's offset, plus effects times standard normals."""

    cells: Cells
    offsets: Floats
    effects: Floats  # of the normal covariates, about their means in the cell
    hidden: Floats  # of the population's hidden normals
    tilted: int | None = None  # the place in `effects` of one that differs between the cells,
    tilts: Floats | None = None  # by so much

    def plus(self, values: Floats | float) -> "Predictor":
        return replace(self, offsets=self.offsets + values)

    def with_interaction(self, column: int, slopes: Floats) -> "Predictor":
        """Add a covariate, times a slope that each cell has."""
        predictor = self.plus(slopes * self.cells.given.get(column, 0.0))
        if column not in self.cells.normal:
            return predictor
        return replace(predictor, tilted=self.cells.normal.tolist().index(column), tilts=slopes)

    @cached_property
    def spreads(self) -> Floats:
        """In each cell, the standard deviation of what the normals add."""
        variances = np.full(len(self.offsets), self.effects @ self.effects + self.hidden @ self.hidden)
        if self.tilted is not None and self.tilts is not None:
            variances += self.tilts * (self.tilts + 2 * self.effects[self.tilted])
        return np.sqrt(np.maximum(variances, 0.0))

    @property
    def mixture(self) -> Mixture:
        return Mixture(self.cells.share, self.offsets, self.spreads)
