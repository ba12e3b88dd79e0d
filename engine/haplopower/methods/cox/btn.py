"""`btn` for a survival trait: Cox regression on the expected classes of each candidate, and the tests of the best."""

import math

import numpy as np

from haplopower.methods.btn import inference
from haplopower.methods.btn.candidates import Block, block_of, distinct_candidates
from haplopower.methods.btn.inference import NULL, PEAK, Options, Results
from haplopower.methods.btn.survey import (
    AS_LIKELIHOOD,
    Survey,
    can_test,
    fill_p_values,
    fill_terms,
    offset_for_copies,
    overall_test,
    rarer_homozygote,
    survey_of,
)
from haplopower.methods.btn.terms import (
    ADDITIVE,
    DOMINANCE,
    GIVEN,
    HETEROZYGOUS,
    HOMOZYGOUS,
    NO_PARTNER,
    PLAIN,
    PRODUCT,
    SECOND,
    SECOND_REGION,
    TESTED,
    UNUSED,
    Terms,
)
from haplopower.methods.cox.maximum import estimate_of, fit_given, fit_null
from haplopower.methods.cox.residuals import set_null
from haplopower.methods.cox.sample import Sample, origin_of_product, sample_of
from haplopower.methods.shared.newton import FOR_ESTIMATES, FOR_TESTS
from haplopower.methods.shared.people import FINE
from haplopower.methods.shared.phases import Phases, phase_at
from haplopower.methods.shared.three_class import CLASSES
from haplopower.methods.valid.haplotypes import CLEAR
from haplopower.methods.valid.model import MEAN_WEIGHT, START, Flag
from haplopower.methods.valid.score_test import single_test
from haplopower.numerics.arrays import Floats, Ints, Words
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.rows import fill

_TIE = 1e-6  # in log-likelihood
Surveys = tuple[Survey, Survey]  # of the two regions, or twice of the one


@routine
def _survey_in_order(sample: Sample, block: Block, codes: Floats, has_action: Flag) -> Survey:
    order, of_person = sample.cox.sets.people, block.fitted.patterns.of_person
    patterns = np.empty(len(order), np.int64)
    for i in range(len(order)):
        patterns[i] = of_person[order[i]]
    survey = survey_of(sample.model, block, patterns, codes, has_action)
    for c in range(len(survey.df)):  # unlike a status's, a sparse class's statistic has no constant part
        survey.df[c] += survey.shift[c] / AS_LIKELIHOOD
        survey.shift[c] = 0.0
    return survey


@leaf
def _origin(sample: Sample, terms: Terms, is_at_zero: Flag) -> tuple[float, float]:
    """As `origin_of_product`. Only a product whose code the main effects give can be centred."""
    shift, rest = origin_of_product(sample, terms.partner)
    for copies in range(CLASSES):
        is_at_zero |= terms.has_action and terms.codes[copies] != terms.interaction_codes[copies]
    return (shift + rest, 0.0) if is_at_zero else (shift, rest)


@leaf
def _fill_product(sample: Sample, terms: Terms, survey: Survey, is_at_zero: Flag) -> None:
    """Of the candidate last tabulated."""
    if terms.partner == NO_PARTNER:
        return
    design, table, codes = sample.model.design, survey.block.candidates.table, terms.interaction_codes
    product, partner, shift = design[len(sample.model.plain) + PRODUCT], design[len(design) - 1], 0.0
    if terms.partner != SECOND_REGION:  # whose copies are the last term
        partner, shift = design[1 + terms.partner], _origin(sample, terms, is_at_zero)[0]
    for i in range(len(product)):
        g = np.uint64(survey.patterns[i])
        product[i] = (codes[1] * table[1, g] + codes[2] * table[2, g]) * (partner[i] + shift)


@leaf
def _fit_pair(sample: Sample, terms: Terms, surveys: Surveys, pair: Ints, tolerance: float, to_beat: float) -> float:
    """Fill in the terms of a candidate of each region, and fit them all."""
    model, (first, second) = sample.model, surveys
    fill_terms(model, sample.people, terms, first, second, pair)
    _fill_product(sample, terms, first, np.bool_(False))
    for term in range(len(model.given)):
        model.given[term] = terms.roles[0, term] != UNUSED
    if terms.has_action:
        model.given[len(model.plain) + HETEROZYGOUS] = False
    return fit_given(sample, tolerance, to_beat)


@leaf
def _pick(sample: Sample, terms: Terms, surveys: Surveys, pair: Ints) -> float:
    """Put the pair with the largest likelihood in `pair`. Return the runner-up's, or NaN if a fit fails.

    Of two that are each other's only alternative, it is the one that raises the hazard.
    """
    (first, second), peak, runner_up, chosen = surveys, -np.inf, -np.inf, (0, 0)
    partners = len(second.df) if terms.partner == SECOND_REGION else 1
    if len(first.df) * partners == 1:
        return runner_up
    for a in range(len(first.df)):
        for b in range(partners):
            pair[0], pair[1] = a, b
            loglik = _fit_pair(sample, terms, surveys, pair, np.float64(FOR_TESTS), peak)
            if math.isnan(loglik):
                return math.nan
            if abs(loglik - peak) <= _TIE:
                if first.trend[a] + second.trend[b] > first.trend[chosen[0]] + second.trend[chosen[1]] + _TIE:
                    chosen = a, b
            elif loglik > peak:
                peak, runner_up, chosen = loglik, peak, (a, b)
            else:
                runner_up = max(runner_up, loglik)
    pair[0], pair[1] = chosen
    return runner_up


@leaf
def _weigh_classes(survey: Survey, pick: int, weights: Floats, out: Floats) -> None:
    """From weights of 0, 1 and 2 copies that sum to 0, those of the classes' two terms."""
    out[HOMOZYGOUS], out[HETEROZYGOUS] = weights[rarer_homozygote(survey.block.candidates.sizes[pick])], weights[1]


@leaf
def _estimate(sample: Sample, terms: Terms, surveys: Surveys, pair: Ints, out: Results, r: int) -> None:
    contrast, scale, count = sample.effects.solver.base, sample.people.scale, len(sample.people.slopes)
    genetic = contrast[count:]
    for row in range(len(terms.contrasts)):
        weights = terms.contrasts[row]
        fill(contrast, 0.0)
        for j in range(count):
            contrast[j] = weights[CLASSES + j] / scale[j]
        if terms.has_action:
            genetic[HOMOZYGOUS] = weights[1] * terms.codes[1] + weights[2] * terms.codes[2]
        else:
            _weigh_classes(surveys[0], pair[0], weights, genetic)
        if terms.partner == SECOND_REGION:
            _weigh_classes(surveys[1], pair[1], weights[CLASSES + count :], genetic[SECOND:])
            genetic[PRODUCT] = weights[-1]
        elif terms.partner != NO_PARTNER:
            of_code = weights[1] * terms.interaction_codes[1] + weights[2] * terms.interaction_codes[2]
            genetic[PRODUCT] = weights[-1] / scale[terms.partner] - of_code * _origin(sample, terms, np.bool_(False))[1]
        out.estimate[row, r], out.se[row, r] = estimate_of(sample.effects, contrast)


@leaf
def _status(sample: Sample) -> int:
    """Of the full fit."""
    status, count = inference.REGULAR, len(sample.people.slopes)
    for term in range(len(sample.effects.unknown)):
        if sample.effects.unknown[term]:
            if sample.cox.sizes[term] == 0.0 and term != count + PRODUCT:
                return inference.EMPTY_CLASS
            status = inference.NO_FINITE_MAXIMUM
    return status


@leaf
def _clear_slope(sample: Sample, terms: Terms, survey: Survey, pick: int) -> float:
    """The effect of a copy, as the heterozygotes have it in the full fit; 0 if that is not clear."""
    if terms.has_action:
        return 0.0
    contrast = sample.effects.solver.base
    fill(contrast, 0.0)
    contrast[len(sample.people.slopes) + HETEROZYGOUS] = rarer_homozygote(survey.block.candidates.sizes[pick]) - 1.0
    slope, se = estimate_of(sample.effects, contrast)
    return slope if abs(slope) > CLEAR * se else 0.0


@leaf
def _fit_without(sample: Sample, terms: Terms, survey: Survey, test: int) -> tuple[float, int]:
    """The log-likelihood under a test's null hypothesis, and its term."""
    kind, tested = terms.kinds[test], 0
    # These hypotheses are of the effects where the partner is 0. A product of the copies adds no dominance anywhere.
    _fill_product(sample, terms, survey, kind == ADDITIVE or (kind == DOMINANCE and terms.interaction_codes[2] != 2.0))
    for term in range(len(sample.model.given)):
        sample.model.given[term] = terms.roles[test, term] == GIVEN
        if terms.roles[test, term] == TESTED:
            tested = term
    return fit_given(sample, np.float64(FOR_TESTS), -np.inf), tested


@routine
def _valid_tests(
    sample: Sample, terms: Terms, surveys: Surveys, pair: Ints, adjust: bool, out: Results, r: int
) -> None:
    """After the full fit, with the `Regression` still at the covariates'."""
    model, (first, second) = sample.model, surveys
    statistics, slope = out.statistic[:, r], _clear_slope(sample, terms, first, pair[0])
    room = np.empty(len(model.given), np.int64)
    statistics[0], overall_df = overall_test(model, terms.roles[0], room, np.bool_(False))
    for test in range(1, len(terms.kinds)):
        kind = terms.kinds[test]
        if slope and kind != ADDITIVE:
            # A mixture's log hazard strays from its mean's as the log odds do, at half the share who have an event.
            fill(model.rows[START], math.log(model.facts[MEAN_WEIGHT] / (2.0 - model.facts[MEAN_WEIGHT])))
            offset_for_copies(model, first, pair[0], slope)
            slope = 0.0
        if kind != PLAIN and not can_test(first, pair[0], kind, terms):
            continue
        loglik, tested = _fit_without(sample, terms, first, test)
        if math.isnan(loglik):
            continue
        set_null(sample, np.bool_(False))
        statistics[test] = single_test(model, model.design[tested]) ** 2
    fill_p_values(model, first, second, pair, terms, adjust, overall_df, out, r)


@leaf
def _likelihood_ratios(sample: Sample, terms: Terms, surveys: Surveys, adjust: bool, out: Results, r: int) -> None:
    for test in range(len(terms.kinds)):
        reduced = _fit_without(sample, terms, surveys[0], test)[0] if test else out.loglik[NULL, r]
        if not math.isnan(reduced):
            out.statistic[test, r] = max(0.0, 2.0 * (out.loglik[PEAK, r] - reduced))
    others = distinct_candidates(surveys[1].block.candidates, terms) if terms.partner == SECOND_REGION else 1
    candidates, variance = surveys[0].block.candidates, sample.model.facts[MEAN_WEIGHT]
    inference.p_values(sample.people, terms, candidates, others, adjust, variance, out, r)


@routine
def _fit_one(sample: Sample, blocks: tuple[Block, Block], terms: Terms, options: Options, out: Results, r: int) -> int:
    """Return the status."""
    null, failure = fit_null(sample, np.float64(FOR_TESTS))
    if failure != FINE:
        return inference.FIRST_OF_PEOPLE + failure
    set_null(sample, options.classical)
    first = second = _survey_in_order(sample, blocks[0], terms.codes, terms.has_action)
    if terms.partner == SECOND_REGION:
        second = _survey_in_order(sample, blocks[1], np.arange(3.0), np.bool_(False))
    surveys, pair = (first, second), np.zeros(2, np.int64)
    runner_up = _pick(sample, terms, surveys, pair)
    peak = _fit_pair(sample, terms, surveys, pair, np.float64(FOR_ESTIMATES), -np.inf)
    if math.isnan(peak) or math.isnan(runner_up):
        return inference.NOT_CONVERGED
    for region in range(2):
        own = blocks[region]
        out.haplotype[region, r] = own.fitted.pairs.haplotypes[own.candidates.haplotypes[pair[region]]]
    out.loglik[NULL, r], out.loglik[PEAK, r], out.lead[r] = null, peak, 2.0 * (peak - runner_up)
    _estimate(sample, terms, surveys, pair, out, r)
    status = _status(sample)
    if options.classical:
        _likelihood_ratios(sample, terms, surveys, options.adjust, out, r)
    else:
        _valid_tests(sample, terms, surveys, pair, options.adjust, out, r)
    return status


@kernel
def fit_candidates(
    phases: tuple[Phases, Phases], keys: Words, covariates: Floats, terms: Terms, options: Options, out: Results
) -> None:
    genetic = np.int64(terms.roles.shape[1] - covariates.shape[1] - 1)
    for r in range(len(keys)):
        first = second = block_of(phase_at(phases[0], r), options.haplotype, options.min_frequency)
        if terms.partner == SECOND_REGION:
            second = block_of(phase_at(phases[1], r), options.second_haplotype, options.min_frequency)
        if len(first.candidates.haplotypes) == 0:
            out.status[r] = inference.why_no_candidate(first.fitted, options.haplotype)
        elif len(second.candidates.haplotypes) == 0:
            out.status[r] = inference.why_no_candidate(second.fitted, options.second_haplotype)
        else:
            sample = sample_of(keys[r], covariates[r], genetic, genetic)
            out.status[r] = _fit_one(sample, (first, second), terms, options, out, r)
