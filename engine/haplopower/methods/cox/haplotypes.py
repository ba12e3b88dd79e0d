"""`haplotype_score` for a survival trait: score tests of the haplotypes' expected copies."""

import math

import numpy as np

from haplopower.genetics import phasing
from haplopower.genetics.phasing import ABSENT, PHASED, Phase, copy_probabilities, has_one_haplotype
from haplopower.methods.cox.maximum import fit_null, free_terms, give_first, variance_beside
from haplopower.methods.cox.residuals import set_null
from haplopower.methods.cox.sample import Sample, sample_of
from haplopower.methods.haplotype_score.fit import FAILURES, STATUSES
from haplopower.methods.shared import newton, people
from haplopower.methods.shared.phases import Phases, phase_at
from haplopower.methods.valid.haplotypes import rarest_first
from haplopower.methods.valid.score_test import joint_test, single_test
from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import forward_solve
from haplopower.numerics.tails import gamma_tail

_REGULAR, _NO_VARIATION, _NO_COMMON_HAPLOTYPES, _IN_COVARIATES, _FIRST_OF_PHASING, _FIRST_OF_PEOPLE = map(
    (STATUSES + FAILURES).index,
    (
        "regular",
        "no_variation",
        "no_common_haplotypes",
        "covariates_give_genotypes",
        phasing.FAILURES[0],
        people.FAILURES[0],
    ),
)
_SINGULAR = 1e-5  # the share of a haplotype's size that the others must leave, for it to add a degree of freedom


@routine
def _scored(fitted: Phase, lowest: float) -> Ints:
    haplotypes, count = np.empty(len(fitted.frequencies), np.int64), 0
    for h in range(len(haplotypes)):
        if lowest - ABSENT <= fitted.frequencies[h] < 1.0 - ABSENT:
            haplotypes[count] = h
            count += 1
    return haplotypes[:count]


@routine
def _fill_copies(sample: Sample, fitted: Phase, haplotypes: Ints) -> None:
    table, order = np.empty((3, len(fitted.patterns.people))), sample.cox.sets.people
    for a in range(len(haplotypes)):
        copy_probabilities(fitted, haplotypes[a], table)
        own = sample.model.design[len(sample.model.plain) + a]
        for i in range(len(own)):
            g = np.uint64(fitted.patterns.of_person[order[i]])
            own[i] = table[1, g] + 2.0 * table[2, g]


@leaf
def _classical_tests(sample: Sample, deviates: Floats) -> tuple[float, float]:
    """Fill in each haplotype's z. Return the global statistic and its df, or NaN."""
    cox, effects, count = sample.cox, sample.effects, len(sample.people.slopes)
    for a in range(len(deviates)):
        variance = variance_beside(cox, effects, count + a, np.float64(_SINGULAR))
        deviates[a] = cox.score[count + a] / math.sqrt(variance) if variance else math.nan
    give_first(sample, len(deviates))
    free, df = free_terms(cox, effects, sample.model.given, np.float64(_SINGULAR)), 0.0
    for a in range(free):
        df += effects.free[a] >= count
    newton.project(effects.solver, free, cox.score)
    return forward_solve(effects.solver.factor, effects.solver.step, free) if df else math.nan, df


@routine
def _valid_tests(sample: Sample, deviates: Floats) -> tuple[float, float]:
    """As `_classical_tests`."""
    model = sample.model
    set_null(sample, np.bool_(False))
    for a in range(len(deviates)):
        deviates[a] = single_test(model, model.design[len(model.plain) + a])
    return joint_test(model, rarest_first(model))


@kernel
def score_haplotypes(
    phases: Phases,
    keys: Words,
    covariates: Floats,
    min_count: float,
    classical: bool,
    overall: Floats,
    where: Ints,
    scores: Floats,
) -> tuple[Ints, int]:
    """Return each status, and how many rows of `where` (data set, haplotype) and `scores` (z, p) are filled."""
    status, used = np.empty(len(keys), np.int64), 0
    for r in range(len(keys)):
        fitted = phase_at(phases, r)
        if fitted.failure != PHASED:
            status[r] = _FIRST_OF_PHASING + fitted.failure
            continue
        haplotypes = _scored(fitted, min_count / (2 * keys.shape[1]))
        if len(haplotypes) == 0:
            status[r] = _NO_VARIATION if has_one_haplotype(fitted) else _NO_COMMON_HAPLOTYPES
            continue
        terms, deviates = np.int64(len(haplotypes)), np.empty(len(haplotypes))
        sample = sample_of(keys[r], covariates[r], terms, terms if classical else np.int64(0))
        _fill_copies(sample, fitted, haplotypes)
        _, failure = fit_null(sample, newton.FOR_ESTIMATES if classical else newton.FOR_TESTS)
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        statistic, df = _classical_tests(sample, deviates) if classical else _valid_tests(sample, deviates)
        for a in range(len(haplotypes)):
            if not math.isnan(deviates[a]):
                where[used, 0], where[used, 1] = r, fitted.pairs.haplotypes[haplotypes[a]]
                scores[used, 0], scores[used, 1] = deviates[a], gamma_tail(deviates[a] ** 2, 1.0)
                used += 1
        if math.isnan(statistic):
            status[r] = _IN_COVARIATES if covariates.shape[1] and len(fitted.patterns.people) > 1 else _NO_VARIATION
        else:
            status[r] = _REGULAR
            overall[0, r], overall[1, r], overall[2, r] = statistic, df, gamma_tail(statistic, df)
    return status, used
