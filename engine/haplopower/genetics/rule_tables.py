"""Truth tables of rules over all possible diplotypes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from haplopower.genetics.rules import Marker, Rule
from haplopower.numerics.arrays import Flags, Floats

Frequencies = Mapping[int, Sequence[float]]  # by region, of each haplotype


def _kinds(markers: Sequence[Marker], frequencies: Sequence[float]) -> dict[int, float]:
    """The diplotypes that one region's markers tell apart: a bit for each marker carried, and the probability."""
    single: dict[int, float] = defaultdict(float)
    for haplotype, frequency in enumerate(frequencies):
        if frequency > 0:
            single[sum(1 << j for j, m in enumerate(markers) if any(m.flags[haplotype : haplotype + 1]))] += frequency
    paired: dict[int, float] = defaultdict(float)
    for (first, p), (second, q) in product(single.items(), repeat=2):
        paired[first | second] += p * q
    return paired


def truth_tables(rules: Sequence[Rule], frequencies: Frequencies) -> tuple[Floats, list[Flags]]:
    """The probability of each kind of person, and each rule's outcome for them.

    The arrays have one axis for each region used, in order. Regions are independent and in Hardy-Weinberg equilibrium.
    """
    markers = sorted({marker for rule in rules for marker in rule.markers})
    regions = sorted({marker.region for marker in markers})
    weights, outcomes = np.ones(()), {}
    for axis, region in enumerate(regions):
        own = [marker for marker in markers if marker.region == region]
        kinds = _kinds(own, frequencies[region])
        shape = (-1,) + (1,) * (len(regions) - 1 - axis)
        weights = weights * np.array(list(kinds.values())).reshape(shape)
        for j, marker in enumerate(own):
            outcomes[marker] = np.array([bool(kind >> j & 1) != marker.complement for kind in kinds]).reshape(shape)
    return weights, [np.broadcast_to(rule.combine(outcomes.__getitem__), weights.shape) for rule in rules]


def idle_regions(rule: Rule, frequencies: Frequencies) -> list[int]:
    """The regions that the rule names, but that never change its outcome."""
    _, (table,) = truth_tables([rule], frequencies)
    return [region for axis, region in enumerate(rule.regions) if (table == table.take([0], axis)).all()]
