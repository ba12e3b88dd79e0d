"""How rare a haplotype may be before a method drops it, or pools it with others."""

from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats


class Rarity(NamedTuple):
    """A default limit: a haplotype is rare only if it is below both.

    A frequency alone would set aside thousands of copies in a large sample.
    """

    frequency: float
    copies: int

    def for_sizes(self, people: Floats) -> Floats:
        """As a frequency, in samples of these sizes."""
        return np.minimum(self.frequency, self.copies / (2 * np.maximum(people, 1.0)))

    def limit(self, option: float | None, people: int) -> float:
        """An option that is set stands as it is."""
        return float(self.for_sizes(np.array(people, float)) if option is None else option)
