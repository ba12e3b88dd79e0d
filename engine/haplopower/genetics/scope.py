"""What a method's tests respond to. The simulator tilts null data in those ways, to see the level at a tiny alpha."""

from dataclasses import dataclass

import numpy as np

from haplopower.numerics.arrays import Floats


@dataclass(frozen=True)
class VariantSet:
    """A test of a region's weighted variants together."""

    shape: tuple[float, float] = (1.0, 25.0)  # of the beta density that gives the weights
    most_frequent: float = 0.5
    correlation: float = 0.0  # of their effects: 0 for SKAT's sum of squares, and 1 for their plain sum

    def log_weights(self, frequencies: Floats) -> Floats:
        """Of minor alleles, but for a constant."""
        return (self.shape[0] - 1) * np.log(frequencies) + (self.shape[1] - 1) * np.log1p(-frequencies)


@dataclass(frozen=True)
class Scope:
    """More than a method needs only costs precision. With less, the weights are uneven or degenerate."""

    snps: bool = False  # each by itself
    haplotypes: bool = False  # each by itself
    only: str = ""  # the name of one haplotype, if no other is tested
    all_haplotypes: bool = False  # of a region, in one test
    window: int | None = None  # the haplotypes are of so many neighbouring SNPs
    dominance: bool = False  # whether it tells two copies from twice one
    sets: tuple[VariantSet, ...] = ()
    unadjusted: bool = False  # whether it may ignore the covariates


UNKNOWN = Scope(
    snps=True,
    haplotypes=True,
    all_haplotypes=True,
    dominance=True,
    sets=tuple(VariantSet(shape, correlation=own) for shape in ((1.0, 25.0), (1.0, 1.0)) for own in (0.0, 1.0)),
    unadjusted=True,
)
