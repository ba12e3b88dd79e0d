"""From the fit, in which each gene has variance 1, to the parameters that are reported, with their covariance.

Each gene takes the scale of its first usable SNP. On the delta scale a liability has variance 1 given the covariates;
on the theta scale its residual has.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.genetics.data import Layout, TraitType
from haplopower.methods.sem.fit import SMALLEST_MARKER, Structure
from haplopower.methods.sem.margins import SLOPES, VARIANCE
from haplopower.numerics.arrays import Flags, Floats

Values = NDArray[Any]
_STEP = 1e-100j  # a complex step gives derivatives to rounding error, whatever the trait's units


class Reported(NamedTuple):
    """Keys are tuples: a kind, and the names of what it is about. The first axis is the data set."""

    values: dict[tuple[str, ...], Floats]
    gradients: dict[tuple[str, ...], Floats]
    fitted_covariance: Floats

    def covariance(self, keys: list[tuple[str, ...]]) -> Floats:
        gradients = np.array([self.gradients[key] for key in keys]).swapaxes(0, 1)
        return gradients @ self.fitted_covariance @ gradients.transpose(0, 2, 1)

    def se(self, key: tuple[str, ...]) -> Floats:
        return np.where(np.isnan(self.values[key]), np.nan, np.sqrt(self.covariance([key])[:, 0, 0]))


def _residual_unit(variance: Values) -> Values:
    """NaN where the residual variance is not positive: such a fit has no form on the theta scale."""
    return np.where(variance.real > 0, np.sqrt(variance), np.nan)


def _solve(matrices: Values, vectors: Values) -> Values:
    """LAPACK takes far longer over a number than a division does."""
    if vectors.shape[-1] == 1:
        return vectors / matrices[..., 0]
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _parameters(
    layout: Layout, structure: Structure, theta: bool, fitted: Values, used: Flags
) -> dict[tuple[str, ...], Values]:
    """`fitted` is [data set, step, parameter]. If the SNPs' margins follow the trait's, theirs are reported too."""
    genes, width = [region.name for region in layout.regions], SLOPES + len(layout.covariates)
    loadings, margins = fitted[..., : len(layout.loci)], fitted[..., structure.trait_margin :]
    correlations, with_trait = fitted[..., structure.links[:-1, :-1]], fitted[..., structure.links[:-1, -1]]
    effects = _solve(correlations, with_trait)
    binary = layout.outcome is TraitType.BINARY
    residual = (1.0 if binary else margins[..., VARIANCE]) - (effects * with_trait).sum(axis=-1)

    units = _residual_unit(1 - loadings * loadings) if theta else np.ones(loadings.shape)
    trait_unit = _residual_unit(residual) if theta and binary else 1.0
    loadings = loadings / units
    first = np.stack([span.start + used[:, span].argmax(axis=1) for span in map(layout.span, range(len(genes)))], 1)
    markers = np.take_along_axis(loadings, first[:, None, :], axis=-1)
    markers = np.where(np.abs(markers.real) < SMALLEST_MARKER, np.nan, markers)

    out: dict[tuple[str, ...], Values] = {}
    for g, gene in enumerate(genes):
        out["effect", gene] = effects[..., g] / (markers[..., g] * trait_unit)
        out["latent_variance", gene] = markers[..., g] * markers[..., g]
    for g, h in combinations(range(len(genes)), 2):
        out["latent_covariance", genes[g], genes[h]] = correlations[..., g, h] * markers[..., g] * markers[..., h]
    out |= {("slope", name): margins[..., SLOPES + j] / trait_unit for j, name in enumerate(layout.covariates)}
    if binary:
        out["threshold",] = margins[..., 0] / trait_unit
    else:
        out["residual_variance",], out["intercept",] = residual, -margins[..., 0]
    if margins.shape[-1] > width:
        for v, g in enumerate(np.repeat(range(len(genes)), np.diff(structure.starts))):
            out["loading", str(v)] = loadings[..., v] / markers[..., g]
            out["standardised_loading", str(v)] = fitted[..., v] * np.sign(fitted[0, 0, first[0, g]].real)
            out |= {("margin", str(v), str(j)): margins[..., (v + 1) * width + j] / units[..., v] for j in range(width)}
    return out


def _scores(layout: Layout, structure: Structure, fitted: Values, shares: Floats) -> dict[tuple[str, ...], Values]:
    """Each gene's null score, which is 0 if no gene has an effect, and its score, which is 0 if this one has none.

    The score is the composite less what the gene's correlation with the others accounts for. A lone gene needs none.
    """
    out: dict[tuple[str, ...], Values] = {}
    for g, region in enumerate(layout.regions):
        out["null_score", region.name] = fitted[..., structure.size + len(layout.regions) + g]
        if len(layout.regions) == 1:
            break
        others, span = np.delete(np.arange(len(layout.regions)), g), layout.span(g)
        links = structure.links[others]
        effects = _solve(fitted[..., links[:, others]], fitted[..., links[:, -1]])
        borrowed = (fitted[..., links[:, g]] * effects).sum(axis=-1)
        composite = fitted[..., structure.size + g]
        out["score", region.name] = composite - borrowed * (shares[:, None, span] * fitted[..., span]).sum(axis=-1)
    return out


def report(
    layout: Layout, structure: Structure, theta: bool, estimate: Floats, covariance: Floats, shares: Floats, used: Flags
) -> Reported:
    fitted = estimate[:, None] + _STEP * np.eye(estimate.shape[1])
    stepped = _parameters(layout, structure, theta, fitted, used) | _scores(layout, structure, fitted, shares)
    values = {key: own[:, 0].real.copy() for key, own in stepped.items()}
    return Reported(values, {key: own.imag / _STEP.imag for key, own in stepped.items()}, covariance)
