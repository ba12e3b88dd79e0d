"""The candidates under the null hypothesis: their terms in a score test, and the allowance for picking one."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.btn.candidates import Block, distinct_candidates, likeness, tabulate
from haplopower.methods.btn.inference import Results
from haplopower.methods.btn.terms import (
    ADDITIVE,
    COPIES,
    DOMINANCE,
    HETEROZYGOUS,
    HOMOZYGOUS,
    INTERACTION,
    NO_PARTNER,
    OVERALL,
    PLAIN,
    PRODUCT,
    SECOND,
    SECOND_REGION,
    TESTED,
    TESTED_LAST,
    Terms,
)
from haplopower.methods.shared.people import People
from haplopower.methods.valid import model as valid_model
from haplopower.methods.valid.haplotypes import FEWEST_PEOPLE, allow_for_phase
from haplopower.methods.valid.model import (
    MEAN_WEIGHT,
    PEOPLE,
    RANK,
    RESIDUAL,
    ROOT,
    SPREAD,
    Flag,
    Regression,
)
from haplopower.methods.valid.score_test import (
    at_least_one_df,
    joint_test,
    null_of,
)
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.numerics.jit import inline, leaf, routine
from haplopower.numerics.linalg import copy
from haplopower.numerics.rows import fill, total
from haplopower.numerics.special import novelty
from haplopower.numerics.tails import gamma_tail

_CLEAR_EFFECT = 8.0  # a χ² of the main effect, beyond which a candidate is favoured
_MOST_FAVOURED = 200.0  # the log of a candidate's weight, against the pick's
AS_LIKELIHOOD = 3.0  # a likelihood ratio, which makes the pick, has this many times a sparse class's constant
TIE = 1e-6


class Survey(NamedTuple):
    """A region's candidates under the null hypothesis."""

    block: Block
    patterns: Ints  # of each unit
    df: Floats  # of the test of each candidate's main effects; 0 if there can be none
    shift: Floats  # from that test's statistic to the scale on which candidates are compared
    trend: Floats  # the z of its copies, or of its code under a gene action
    occupied: Flags  # scratch


@inline
def rarer_homozygote(sizes: Floats) -> int:
    return 0 if sizes[0] < sizes[2] else 2


@inline
def _is_tied(sizes: Floats, codes: Floats) -> bool:
    """Whether too few people are off any one code for a test."""
    for k in range(3):
        others = 0.0
        for copies in range(3):
            if codes[copies] != codes[k]:
                others += sizes[copies]
        if others < FEWEST_PEOPLE:
            return True
    return False


@leaf
def _class_null(model: Regression, chances: Floats, people: Floats) -> tuple[float, float]:
    """About the `null_of` that its test would find."""
    size = squares = fourth = blur = 0.0
    for g in range(len(people)):
        size += people[g] * chances[g]
        squares += people[g] * chances[g] ** 2
        fourth += people[g] * chances[g] ** 4
        blur += people[g] * min(chances[g], 1.0 - chances[g]) ** 2
    if size < FEWEST_PEOPLE:
        return 0.0, 0.0
    if not model.binary:
        return 1.0, 0.0
    variance = model.facts[MEAN_WEIGHT]
    return null_of(variance * squares * squares / fourth, variance, variance * blur)


@routine
def survey_of(model: Regression, block: Block, patterns: Ints, codes: Floats, has_action: Flag) -> Survey:
    candidates, people, rows = block.candidates, block.fitted.patterns.people, model.rows
    count, table = len(candidates.haplotypes), candidates.table
    survey = Survey(block, patterns, np.empty(count), np.zeros(count), np.empty(count), np.empty(3, np.bool_))
    scores, weights = np.zeros(len(people)), np.zeros(len(people))
    for i in range(len(patterns)):
        own = np.uint64(patterns[i])
        scores[own] += rows[ROOT, i] * rows[SPREAD, i] * rows[RESIDUAL, i]
        weights[own] += rows[ROOT, i] ** 2
    for c in range(count):
        tabulate(candidates, block.fitted, c, survey.occupied)
        sizes, score, first, second = candidates.sizes[c], 0.0, 0.0, 0.0
        for g in range(len(people)):
            code = codes[1] * table[1, g] + codes[2] * table[2, g]
            score, first, second = score + code * scores[g], first + code * weights[g], second + code**2 * weights[g]
        survey.trend[c] = score / math.sqrt(max(second - first * first / total(weights), TIE))
        if has_action:
            survey.df[c] = 0.0 if _is_tied(sizes, codes) else 1.0
        else:
            df, shift = _class_null(model, table[rarer_homozygote(sizes)], people)
            more_df, more_shift = _class_null(model, table[1], people)
            survey.df[c], survey.shift[c] = df + more_df, shift + more_shift
            if survey.df[c]:
                survey.df[c], survey.shift[c] = at_least_one_df(survey.df[c], survey.shift[c])
            survey.shift[c] *= AS_LIKELIHOOD
    return survey


@leaf
def _fill_classes(survey: Survey, candidate: int, rows: Floats) -> None:
    """The chances of the rarer homozygote and of the heterozygote, or 0 for a class of too few; then the copies."""
    candidates = survey.block.candidates
    tabulate(candidates, survey.block.fitted, candidate, survey.occupied)
    sizes, table = candidates.sizes[candidate], candidates.table
    rarer = rarer_homozygote(sizes)
    for i in range(len(survey.patterns)):
        g = np.uint64(survey.patterns[i])
        rows[HOMOZYGOUS, i], rows[HETEROZYGOUS, i] = table[rarer, g], table[1, g]
        rows[COPIES, i] = table[1, g] + 2.0 * table[2, g]
    if sizes[rarer] < FEWEST_PEOPLE:
        fill(rows[HOMOZYGOUS], 0.0)
    if sizes[1] < FEWEST_PEOPLE:
        fill(rows[HETEROZYGOUS], 0.0)


@leaf
def _fill_code(survey: Survey, codes: Floats, testable: bool, row: Floats) -> None:
    """Its expected value, for the candidate last tabulated."""
    table = survey.block.candidates.table
    for i in range(len(survey.patterns)):
        g = np.uint64(survey.patterns[i])
        row[i] = codes[1] * table[1, g] + codes[2] * table[2, g] if testable else 0.0


@leaf
def fill_terms(model: Regression, sample: People, terms: Terms, first: Survey, second: Survey, pair: Ints) -> None:
    rows = model.design[len(model.plain) :]
    _fill_classes(first, pair[0], rows)
    if not model.binary:
        copy(rows[COPIES], model.rows[valid_model.COPIES])
    if terms.has_action:  # its code stands in place of both classes
        _fill_code(first, terms.codes, first.df[pair[0]] > 0.0, rows[HOMOZYGOUS])
        fill(rows[HETEROZYGOUS], 0.0)
    if terms.partner != NO_PARTNER:
        testable = not _is_tied(first.block.candidates.sizes[pair[0]], terms.interaction_codes)
        _fill_code(first, terms.interaction_codes, testable, rows[PRODUCT])
    if terms.partner == SECOND_REGION:
        _fill_classes(second, pair[1], rows[SECOND:])
        for i in range(rows.shape[1]):
            rows[PRODUCT, i] *= rows[SECOND + COPIES, i]
    elif terms.partner >= 0:  # not centred, so that the other effects are those at a covariate of 0
        partner, shift = model.design[1 + terms.partner], sample.centre[terms.partner] / sample.scale[terms.partner]
        for i in range(rows.shape[1]):
            rows[PRODUCT, i] *= partner[i] + shift


@leaf
def overall_test(model: Regression, roles: Ints, room: Ints, with_last: Flag) -> tuple[float, float]:
    """The overall test, against the first fit."""
    count = 0
    for term in range(len(roles)):
        if roles[term] == TESTED or (with_last and roles[term] == TESTED_LAST):
            room[count] = term
            count += 1
    return joint_test(model, room[:count])


@inline
def _log_weight(survey: Survey, candidate: int, kind: int) -> float:
    """Dominance and an interaction are independent of the main effect, which may therefore favour a candidate."""
    if kind == DOMINANCE or kind == INTERACTION:
        return 0.5 * max(survey.trend[candidate] ** 2, _CLEAR_EFFECT)
    return 0.0


@inline
def can_test(survey: Survey, candidate: int, kind: int, terms: Terms) -> bool:
    sizes = survey.block.candidates.sizes[candidate]
    if kind == INTERACTION and _is_tied(sizes, terms.interaction_codes):
        return False
    if terms.has_action or kind == OVERALL or kind == INTERACTION:
        return survey.df[candidate] > 0.0
    if kind == ADDITIVE:
        return min(sizes[0], sizes[2]) >= FEWEST_PEOPLE
    return min(sizes[0], sizes[1], sizes[2]) >= FEWEST_PEOPLE


@leaf
def _log_none_better(survey: Survey, pick: int, terms: Terms, kind: int, statistic: float, df: float) -> float:
    """The log of the null chance that no candidate does as well as the pick, for its weight."""
    frequencies, count, leader = survey.block.candidates.frequencies, len(survey.df), int(np.int64(-1))
    for c in range(count):
        if not can_test(survey, c, kind, terms):
            continue
        if leader < 0 or _log_weight(survey, c, kind) > _log_weight(survey, leader, kind) + TIE:
            leader = c
    own, log_none = gamma_tail(statistic, df), 0.0
    for c in range(count):
        if can_test(survey, c, kind, terms):
            tail = own
            if kind == OVERALL and c != pick:
                its_df = max(1.0, df + survey.df[c] - survey.df[pick])
                tail = gamma_tail(statistic + survey.shift[pick] - survey.shift[c], its_df)
            if c != leader:
                correlation = likeness(frequencies[c], frequencies[leader], terms, kind)
                tail *= novelty(statistic, correlation)
            favour = _log_weight(survey, c, kind) - _log_weight(survey, pick, kind)
            if tail > 0.0:
                log_none += math.exp(min(favour, _MOST_FAVOURED)) * math.log1p(-tail)
    return min(log_none, math.log1p(-own))


@leaf
def _second_picks(survey: Survey, pick: int, terms: Terms, kind: int) -> float:
    """How many the second region's candidates count for."""
    if distinct_candidates(survey.block.candidates, terms) == 1:
        return 1.0
    count = 0.0
    for c in range(len(survey.df)):
        count += math.exp(min(_log_weight(survey, c, kind) - _log_weight(survey, pick, kind), _MOST_FAVOURED))
    return count


@leaf
def _unspent(model: Regression, candidates: int) -> float:
    """The share of the residuals' df that the pick leaves. The best of k candidates fits about 2 log k more noise."""
    people = model.facts[PEOPLE] * (4.0 * model.facts[MEAN_WEIGHT] if model.binary else 1.0)
    spent = 2.0 * math.log(candidates)
    return 1.0 - spent / max(people - model.facts[RANK], 2.0 * spent, 1.0)


@routine
def offset_for_copies(model: Regression, survey: Survey, pick: int, slope: float) -> None:
    if slope == 0.0:
        return
    pairs, haplotype = survey.block.fitted.pairs, survey.block.candidates.haplotypes[pick]
    effects = np.empty(len(pairs.first))
    for j in range(len(effects)):
        effects[j] = slope * (np.int64(pairs.first[j] == haplotype) + np.int64(pairs.second[j] == haplotype))
    allow_for_phase(model, survey.block.fitted, survey.patterns, effects)


@leaf
def fill_p_values(
    model: Regression,
    first: Survey,
    second: Survey,
    pair: Ints,
    terms: Terms,
    adjust: bool,
    overall_df: float,
    out: Results,
    r: int,
) -> None:
    """From the statistics of the picked `pair`. The overall one and its df come without any interaction."""
    statistics, two = out.statistic[:, r], terms.partner == SECOND_REGION
    for test, kind in enumerate(terms.kinds):
        if kind == PLAIN:
            statistics[test] *= _unspent(model, len(first.df) * len(second.df) if two else len(first.df))
        # The variance of an interaction's score follows the number of carriers who are cases, so it needs their fit.
        if kind == INTERACTION and not math.isnan(statistics[test]):
            statistics[0] += statistics[test]
    if terms.partner != NO_PARTNER:
        overall_df += 1.0
    for test, kind in enumerate(terms.kinds):
        statistic, df = statistics[test], overall_df if kind == OVERALL else 1.0
        if math.isnan(statistic):
            continue
        out.p[test, r] = gamma_tail(statistic, df)
        if adjust and kind != PLAIN:
            picks = _second_picks(second, pair[1], terms, kind) if two else 1.0
            out.p[test, r] = -math.expm1(picks * _log_none_better(first, pair[0], terms, kind, statistic, df))
