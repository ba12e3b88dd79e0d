"""Haplotypes as terms: their expected copies, and what uncertain phase adds to the log odds."""

import math

import numpy as np

from haplopower.genetics.phasing import Phase
from haplopower.methods.valid.model import OFFSET, SCRATCH, START, Regression
from haplopower.numerics import exponentials
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.products import BLOCK
from haplopower.numerics.rows import fill
from haplopower.numerics.special import exp
from haplopower.numerics.vectors import WIDTH, load, store

FEWEST_PEOPLE = 0.5  # expected in a class, for it to be tested
CLEAR = 3.0  # standard errors, from which an effect is known well enough for `allow_for_phase`
_LARGEST_EFFECT = 3.0  # in log odds, from a person's mean; a larger one is of a class that is too small to tell


@routine
def fill_copies(model: Regression, fitted: Phase, starts: Ints, term: Ints) -> None:
    """`term` is each haplotype's row of the design, or negative. Pattern g has the units from `starts[g]`."""
    pairs, expected = fitted.pairs, np.zeros(len(model.design))
    for g in range(len(starts) - 1):
        own = range(pairs.start[g], pairs.start[g + 1])
        for j in own:
            for row in (term[pairs.first[j]], term[pairs.second[j]]):
                if row >= 0:
                    expected[row] += fitted.posterior[j]
        for j in own:
            for row in (term[pairs.first[j]], term[pairs.second[j]]):
                if row >= 0 and expected[row]:
                    fill(model.design[row, starts[g] : starts[g + 1]], expected[row])
                    expected[row] = 0.0


@routine
def rarest_first(model: Regression) -> Ints:
    """The genetic terms, by their totals."""
    first = len(model.plain)
    terms, totals = np.empty(len(model.design) - first, np.int64), np.empty(len(model.design) - first)
    for count in range(len(terms)):
        slot, own = count, dot(model.design[first + count], model.people)
        while slot and totals[slot - 1] > own:
            terms[slot], totals[slot] = terms[slot - 1], totals[slot - 1]
            slot -= 1
        terms[slot], totals[slot] = first + count, own
    return terms


@routine
def allow_for_phase(model: Regression, fitted: Phase, patterns: Ints, effects: Floats) -> None:
    """Add to each unit's offset: the log odds of a mixture are not those of its mean, and the gap can pass for a term.

    `effects` are of each pair of haplotypes, and `patterns` of each unit. The gap is exact to second order, and for a
    risk near 0 or 1.
    """
    starts, count = fitted.pairs.start, len(fitted.patterns.people)
    up, down = np.zeros(count), np.zeros(count)
    for g in range(count):
        if starts[g + 1] - starts[g] > 1:
            chances, own = fitted.posterior[starts[g] : starts[g + 1]], effects[starts[g] : starts[g + 1]]
            mean = dot(chances, own)
            for j in range(len(own)):
                ratio = exp(min(max(own[j] - mean, -_LARGEST_EFFECT), _LARGEST_EFFECT))
                up[g], down[g] = up[g] + chances[j] * ratio, down[g] + chances[j] / ratio
            up[g], down[g] = math.log(up[g]), math.log(down[g])
    rows, n = model.rows, len(model.people)
    for begin in range(0, n, BLOCK):
        block = patterns[begin : begin + BLOCK]
        for i in range(len(block)):
            rows[SCRATCH, i], rows[SCRATCH + 1, i] = up[np.uint64(block[i])], down[np.uint64(block[i])]
        for i in range(0, len(block), WIDTH):
            left = len(block) - i
            spared = 1.0 / (1.0 + exponentials.exp(load(rows[START], begin + i, left)))
            gap = spared * load(rows[SCRATCH], i, left) - (1.0 - spared) * load(rows[SCRATCH + 1], i, left)
            store(rows[OFFSET], begin + i, left, load(rows[OFFSET], begin + i, left) + gap)


@routine
def patterns_of_units(starts: Ints) -> Ints:
    patterns = np.empty(starts[-1], np.int64)
    for g in range(len(starts) - 1):
        for i in range(starts[g], starts[g + 1]):
            patterns[i] = g
    return patterns
