"""Bringing back haplotypes that the genotypes alone put at or near 0, but that the trait has a use for.

EM steps do not leave 0, and phasing drops such a haplotype's pairs, so both must be put back.
"""

import numpy as np

from haplopower.genetics.pairs import Pairs, index_pairs, keep_pairs, pairs_around
from haplopower.genetics.phasing import Phase
from haplopower.methods.haplotype_glm.likelihood import NO_INFORMATION, Model, empty_sums, evaluate
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.numerics.jit import routine

_FAINT, _TRACE, _SEED = 0.01, 1e-4, 0.05  # copies: of a haplotype that may be stuck, to try it, and to restart it
_NEARLY_GROWING, _GROWING = 0.5, 1.01  # the factors by which an EM step multiplies a trace


@routine
def around(model: Model, fitted: Phase, shifts: Ints, known: Flags, frequencies: Floats) -> Model:
    """The model with the pairs around the `known` haplotypes, of those with a frequency. If too many, as it was."""
    haplotypes, count = fitted.pairs.haplotypes, len(known)
    start, listed = pairs_around(fitted.patterns, haplotypes[known], shifts)
    if len(start) == 0:
        return model
    codes = np.empty(2 * count + len(listed), np.int64)
    for j in range(len(codes)):  # each haplotype comes first, so that it keeps its number
        codes[j] = haplotypes[j // 2] if j < 2 * count else listed[j - 2 * count]
    for g in range(len(start)):
        start[g] += count
    pairs = index_pairs(start, codes)
    wanted = np.empty(len(pairs.first), np.bool_)
    for j in range(len(wanted)):
        a, b = pairs.first[j], pairs.second[j]
        wanted[j] = a < count and b < count and frequencies[a] * frequencies[b] > 0.0
    pairs = keep_pairs(Pairs(start, pairs.first, pairs.second, haplotypes), wanted)
    return Model(model.blocks, model.binary, pairs, model.term, model.place)


@routine
def revive(
    model: Model, fitted: Phase, shifts: Ints, named: int, beta: Floats, frequencies: Floats, variance: float
) -> bool:
    """Seed the faint haplotypes that would grow from this fit, drop the other faint ones, and return whether any would.

    The first look lacks some pairs of people with missing calls, so it passes all that come near growing to a second.
    """
    count, chromosomes = len(frequencies), 2.0 * model.blocks.people
    trial, known, growing = frequencies.copy(), frequencies > _FAINT / chromosomes, 0
    settled = known.copy()
    for h in range(count):
        if not settled[h]:
            barred = fitted.pairs.haplotypes[h] == named and model.term[h] < 0  # it would be part of the baseline
            trial[h] = 0.0 if barred else _TRACE / chromosomes
            growing += 1
    for growth in (_NEARLY_GROWING, _GROWING):
        if not growing:
            return False
        sums, growing = empty_sums(len(beta), count), 0
        wider = around(model, fitted, shifts, known, trial)
        evaluate(wider, beta, variance, trial, sums, NO_INFORMATION)
        for h in range(count):
            if not settled[h]:
                known[h] = sums.copies[h] > growth * _TRACE
                if known[h]:
                    growing += 1
                else:
                    trial[h] = 0.0
    for h in range(count):
        if not settled[h]:
            frequencies[h] = _SEED / chromosomes if known[h] else 0.0
    total = frequencies.sum()
    for h in range(count):
        frequencies[h] /= total
    return growing > 0
