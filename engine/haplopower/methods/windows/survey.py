"""One pass over the windows, with one fit of the covariates: about each one's p-value, and how many they count for."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.phasing import ABSENT, Phase, copy_probabilities
from haplopower.methods.shared.people import FINE, empty_people, load_people
from haplopower.methods.shared.phases import Phases, phase_at
from haplopower.methods.valid.haplotypes import FEWEST_PEOPLE
from haplopower.methods.valid.model import RANK, SHIFTED, UNEQUAL, Regression, empty_regression, multiply
from haplopower.methods.valid.score_test import fit_covariates, joint_test
from haplopower.methods.valid.variances import compare_variances
from haplopower.methods.windows.overlap import Tests, add_test, add_window, empty_tests
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.rows import fill
from haplopower.numerics.special import novelty
from haplopower.numerics.tails import gamma_tail

NO_PARTNER = -1
_MOST_TERMS = 3  # of one haplotype: two classes and an interaction


class Tested(NamedTuple):
    """What a method's overall test is of."""

    lowest: Floats  # for each data set, the lowest frequency of a haplotype that has terms
    negligible: Floats  # and the total frequency up to which the others count as the commonest
    together: bool  # whether one test has all the haplotypes; if not, the best of their own tests is taken
    codes: Floats  # of 0, 1 and 2 copies; empty if each class has an effect of its own
    partner: int = NO_PARTNER  # a covariate that the copies interact with
    interaction_codes: tuple[float, float] = (1.0, 2.0)  # of one copy and of two, in that product


@routine
def _common(fitted: Phase, lowest: float) -> Ints:
    """Their places in the Phase, commonest first."""
    frequencies = fitted.frequencies
    places, count = np.empty(len(frequencies), np.int64), 0
    for h in range(len(frequencies)):
        if max(ABSENT, lowest - ABSENT) < frequencies[h] < 1.0 - ABSENT:
            slot = count
            while slot and frequencies[places[slot - 1]] < frequencies[h]:
                places[slot] = places[slot - 1]
                slot -= 1
            places[slot], count = h, count + 1
    return places[:count]


@leaf
def _fill_term(fitted: Phase, values: Floats, term: Floats) -> None:
    """`values` are by pattern."""
    of_person = fitted.patterns.of_person
    for i in range(len(term)):
        term[i] = values[np.uint64(of_person[i])]


@leaf
def _fill_code(fitted: Phase, table: Floats, one: float, two: float, term: Floats) -> None:
    """The expected code of the copies, whose chances are in the first three rows of `table`. The last is scratch."""
    for g in range(table.shape[1]):
        table[3, g] = one * table[1, g] + two * table[2, g]
    _fill_term(fitted, table[3], term)


@leaf
def _fill_own_terms(model: Regression, fitted: Phase, table: Floats, tested: Tested) -> int:
    """Those of one haplotype. Return how many."""
    terms, people, count = model.design[len(model.plain) :], fitted.patterns.people, 0
    if len(tested.codes):
        _fill_code(fitted, table, tested.codes[1], tested.codes[2], terms[0])
        count = 1
    else:
        rarer = 0 if dot(people, table[0]) < dot(people, table[2]) else 2
        for copies in (rarer, 1):
            if dot(people, table[copies]) >= FEWEST_PEOPLE:
                _fill_term(fitted, table[copies], terms[count])
                count += 1
    if tested.partner != NO_PARTNER:
        _fill_code(fitted, table, tested.interaction_codes[0], tested.interaction_codes[1], terms[count])
        multiply(terms[count], model.design[1 + tested.partner], terms[count])
        count += 1
    return count


@leaf
def _fill_all_terms(model: Regression, fitted: Phase, haplotypes: Ints, table: Floats, tested: Tested, r: int) -> int:
    """One for each haplotype, rarest first. Return how many count: the commonest does not if the others give it."""
    count, rest = len(haplotypes), 1.0
    for term in range(count):
        haplotype = haplotypes[count - 1 - term]
        copy_probabilities(fitted, haplotype, table)
        _fill_code(fitted, table, tested.codes[1], tested.codes[2], model.design[len(model.plain) + term])
        rest -= fitted.frequencies[haplotype]
    return count if rest > tested.negligible[r] else count - 1


@routine
def _test(model: Regression, count: int) -> tuple[float, float, Floats]:
    """Of the first so many genetic terms: the χ², its df, and the columns that are left of the terms."""
    fixed, rank = len(model.plain), int(model.facts[RANK])
    fill(model.deviates, np.nan)
    statistic, df = joint_test(model, np.arange(fixed, fixed + count))
    left = 0
    while not math.isnan(model.deviates[left]):
        left += 1
    return statistic, df, model.basis[rank : rank + left]


@routine
def _test_window(
    model: Regression, fitted: Phase, tested: Tested, r: int, tests: Tests, first: int, window: int
) -> tuple[float, int]:
    """Add its tests, from the number `first` on. Return about its p-value, or 1, and the next test's number."""
    haplotypes, table = _common(fitted, tested.lowest[r]), np.empty((4, len(fitted.patterns.people)))
    if len(haplotypes) == 0:
        return 1.0, first
    model.facts[UNEQUAL] = model.facts[SHIFTED] = 0.0
    compare_variances(model, fitted.patterns.people, fitted.patterns.of_person)
    dfs, largest, end = np.empty(len(haplotypes)), 0.0, first
    rounds = len(haplotypes)
    if tested.together:
        rounds = 1
    for own in range(rounds):
        if tested.together:
            count = _fill_all_terms(model, fitted, haplotypes, table, tested, r)
        else:
            copy_probabilities(fitted, haplotypes[own], table)
            count = _fill_own_terms(model, fitted, table, tested)
        statistic, df, columns = _test(model, count)
        if len(columns):
            add_test(tests, end, first, window, columns)
            dfs[end - first], largest, end = df, max(largest, statistic), end + 1
    log_none = 0.0
    for test in range(first, end):
        new = novelty(largest, tests.likeness[test]) if test > first else 1.0
        log_none += math.log1p(-new * gamma_tail(largest, dfs[test - first]))
    return -math.expm1(log_none) if end > first else 1.0, end


@kernel
def survey(
    phases: Phases,
    trait: Floats,
    binary: bool,
    covariates: Floats,
    tested: Tested,
    normals: Floats,
    rough: Floats,
    count: Floats,
) -> None:
    """Fill in `rough[window, data set]`, which comes as 0, and add to `count[data set, level]`.

    `phases` has every data set's first window, then their second. Where the covariates cannot be fitted, nothing is
    known of the windows, so each counts in full and may be the best.
    """
    (windows, data_sets), n = rough.shape, trait.shape[1]
    sample, people = empty_people(covariates.shape[1], n, binary), np.ones(n)
    for r in range(data_sets):
        most = 1
        for window in range(windows):
            most = max(most, len(_common(phase_at(phases, window * data_sets + r), tested.lowest[r])))
        is_fitted = load_people(sample, trait[r], covariates[r]) == FINE
        terms = most if tested.together else _MOST_TERMS
        model = empty_regression(binary, sample.columns[-1], people, sample.columns[:-1], terms)
        if not (is_fitted and fit_covariates(model, sample.start)):
            for level in range(count.shape[1]):
                count[r, level] += windows
            continue
        columns = most if tested.together else _MOST_TERMS * most
        tests = empty_tests(windows, windows * columns, columns, n)
        first = int(np.int64(0))  # given a plain constant, Numba would compile what takes it twice
        for window in range(windows):
            fitted = phase_at(phases, window * data_sets + r)
            rough[window, r], end = _test_window(model, fitted, tested, r, tests, first, window)
            if end > first:
                add_window(tests, first, end, normals, count[r])
            first = end
