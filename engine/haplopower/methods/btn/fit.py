"""The paper's model on each data set of a batch: phase, try every candidate, then test and estimate the best."""

import math

import numpy as np

from haplopower.genetics.pairs import Coding
from haplopower.genetics.phasing import Phase, phase
from haplopower.methods.btn import inference
from haplopower.methods.btn.candidates import Candidates, find_candidates, tabulate
from haplopower.methods.btn.inference import NULL, PEAK, Options, Results, Work
from haplopower.methods.btn.terms import Terms
from haplopower.methods.regression.newton import FOR_TESTS, constrain, maximise
from haplopower.methods.regression.people import FINE, empty_people, load_people
from haplopower.methods.regression.three_class import (
    ThreeClass,
    Units,
    arrange,
    at_null,
    evaluate,
    sum_by_pattern,
    three_class,
    units_of,
    without_covariates,
)
from haplopower.numerics.arrays import Bytes, Floats
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import copy


@leaf
def _choose(fitted: Phase, candidates: Candidates, units: Units, model: ThreeClass, work: Work, terms: Terms) -> int:
    """Leave the best candidate tabulated and arranged, and its fit in `work.best`. Return it, or -1 on failure.

    Every candidate starts from the null, where sums by pattern stand for people. Many get no further.
    """
    start = evaluate(model, work.null)
    sum_by_pattern(model, units)
    copy(model.score, work.null_score)
    for j in range(len(model.score)):
        copy(model.information[j], work.information[j])
    chosen, arranged, peak = 0, 0, -np.inf
    for candidate in range(len(candidates.haplotypes)):
        tabulate(candidates, fitted, candidate, work.occupied)
        copy(work.null_score, model.score)
        for j in range(len(model.score)):
            copy(work.information[j], model.information[j])
        at_null(model, units, candidates.table)
        if candidate and inference.hopeless(model, work, terms, start, peak):
            continue
        arrange(model, units, candidates.table)
        peak, leads = inference.challenge(model, work, terms, start, peak)
        if math.isnan(peak):
            return -1
        chosen, arranged = candidate if leads else chosen, candidate
    tabulate(candidates, fitted, chosen, work.occupied)
    if arranged != chosen:
        arrange(model, units, candidates.table)
    return chosen


@routine
def _without_covariate(counts: Units, table: Floats, work: Work, terms: Terms) -> float:
    """The log-likelihood when the only one is left out. Counts then stand for people, and give a close start."""
    model, theta = three_class(counts), work.trial
    arrange(model, counts, table)
    for copies in range(3):
        cases = controls = 0.01
        for g in range(table.shape[1]):
            for i in range(counts.starts[g], counts.starts[g + 1]):
                own = table[copies, g] * counts.people[i]
                cases, controls = cases + own * (counts.sign[i] > 0.0), controls + own * (counts.sign[i] < 0.0)
        theta[copies] = math.log(cases / controls)
    theta[3] = 0.0
    free = constrain(work.solver, terms.hypotheses[-1], work.occupied)
    return maximise(model, work.solver, free, theta, FOR_TESTS, -np.inf)


@kernel
def fit_basic(
    alleles: Bytes,
    coding: Coding,
    given: Phase,
    trait: Floats,
    covariates: Floats,
    terms: Terms,
    options: Options,
    out: Results,
) -> None:
    """`given` is empty, or the phase of a batch of one that is fitted many times."""
    sample = empty_people(covariates.shape[1], covariates.shape[2], True)
    work = inference.empty_work(terms.contrasts.shape[1])
    for r in range(len(trait)):
        failure = load_people(sample, trait[r], covariates[r])
        if failure != FINE:
            out.status[r] = inference.FIRST_OF_PEOPLE + failure
            continue
        fitted = given if len(given.posterior) else phase(alleles[r], coding)
        candidates = find_candidates(fitted, options.haplotype, options.min_frequency)
        if len(candidates.haplotypes) == 0:
            out.status[r] = inference.why_no_candidate(fitted, options.haplotype)
            continue
        units = units_of(sample.response, sample.covariates, fitted.patterns)
        model, work.occupied[0] = three_class(units), True
        null, variance = inference.fit_null(model, work, sample, terms)
        chosen = -1 if math.isnan(null) else _choose(fitted, candidates, units, model, work, terms)
        if chosen < 0:
            out.status[r] = inference.NOT_CONVERGED
            continue
        out.status[r], free, peak, definite = inference.polish(model, work, terms)
        if math.isnan(peak):
            continue
        out.haplotype[0, r] = fitted.pairs.haplotypes[candidates.haplotypes[chosen]]
        out.loglik[NULL, r], out.loglik[PEAK, r] = null, peak
        if definite:
            inference.estimate(work, free, work.best, sample, terms, out, r)
        lone = len(sample.covariates) == 1
        inference.likelihood_ratios(model, work, terms, len(terms.df) - lone, out, r)
        if lone:
            reduced = _without_covariate(
                without_covariates(units, fitted.patterns.people), candidates.table, work, terms
            )
            out.statistic[-1, r] = inference.ratio_of(peak, reduced)
        inference.p_values(sample, terms, candidates, 1 * options.adjust, variance, out, r)
