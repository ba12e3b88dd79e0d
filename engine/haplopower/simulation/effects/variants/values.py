"""Each replicate's causal variants, and the genetic value that they give a pair of chromosomes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics import random
from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.bits import popcount
from haplopower.numerics.jit import inline, kernel, routine
from haplopower.simulation.populations.base import Pairs

U = np.uint64


class Candidates(NamedTuple):
    """The variants that may be causal. Those from `starts[v]` to `starts[v + 1]` of `carriers` have v's minor allele.

    A variant adds its effect times `each` for each copy, and times `both` on top for two.
    """

    starts: Ints
    carriers: NDArray[np.int32]
    chromosomes: int  # in the population's table
    each: float
    both: float


class Sets(NamedTuple):
    """Both are [data set, causal variant]."""

    variants: Ints  # numbers among the candidates
    effects: Floats


class Values(NamedTuple):
    """Of one causal set."""

    sums: Floats  # what each chromosome adds by itself
    marks: Words  # [chromosome, word]: a bit for each causal variant that it has. With no words if the set is additive
    extras: Floats  # what each causal variant adds on top for two copies


@kernel
def draw_sets(key: int, first: int, sizes: Floats, protective_share: float, sets: Sets) -> None:
    """Each set is as likely as any other. `sizes` has each candidate's effect, unless it is reversed."""
    state, order, count = np.empty(4, np.uint64), np.empty(len(sizes), np.int64), sets.variants.shape[1]
    for r in range(len(sets.variants)):
        random.seed(state, key, first + r)
        for place in range(len(order)):
            order[place] = place
        for place in range(count):
            chosen = place + random.below(state, len(order) - place)
            variant, order[chosen] = order[chosen], order[place]
            sign = -1.0 if random.uniform(state) < protective_share else 1.0
            sets.variants[r, place], sets.effects[r, place] = variant, sign * sizes[variant]


@routine
def values_of(candidates: Candidates, variants: Ints, effects: Floats) -> Values:
    words = (len(variants) + 63) // 64 if candidates.both else 0
    sums, marks = np.zeros(candidates.chromosomes), np.zeros((candidates.chromosomes, words), np.uint64)
    extras = np.empty(len(variants))
    for place, variant in enumerate(variants):
        extras[place] = candidates.both * effects[place]
        for entry in range(candidates.starts[variant], candidates.starts[variant + 1]):
            chromosome = candidates.carriers[entry]
            sums[chromosome] += candidates.each * effects[place]
            if words:
                marks[chromosome, place >> 6] |= U(1) << U(place & 63)
    return Values(sums, marks, extras)


@inline
def extra_value(values: Values, one: int, other: int) -> float:
    """What two chromosomes add beyond their sums, through the causal variants that both have."""
    total = 0.0
    for block in range(values.marks.shape[1]):
        word = values.marks[U(one), block] & values.marks[U(other), block]
        while word:
            total += values.extras[64 * block + popcount(~word & (word - U(1)))]
            word &= word - U(1)
    return total


@inline
def genetic_value(values: Values, one: int, other: int) -> float:
    return values.sums[U(one)] + values.sums[U(other)] + extra_value(values, one, other)


@kernel
def add_values(candidates: Candidates, sets: Sets, shifts: Floats, chromosomes: Pairs, trait: Floats) -> None:
    """Add each person's genetic value, and their data set's shift."""
    for r in range(len(trait)):
        values, shift = values_of(candidates, sets.variants[r], sets.effects[r]), shifts[r]
        own, firsts, seconds = trait[r], chromosomes[r, 0], chromosomes[r, 1]
        for i in range(len(own)):
            own[i] += shift + genetic_value(values, firsts[i], seconds[i])
