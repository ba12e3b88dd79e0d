"""The paper's model on each data set of a batch: phase, try every candidate, then test and estimate the best."""

import math

import numpy as np

from haplopower.genetics.pairs import Coding
from haplopower.genetics.phasing import Phase, phase
from haplopower.methods.btn import inference
from haplopower.methods.btn.candidates import find_candidates, tabulate
from haplopower.methods.btn.inference import NULL, PEAK, Options, Results, Work
from haplopower.methods.btn.terms import Terms
from haplopower.methods.regression.people import FINE, People, empty_people, load_people
from haplopower.methods.regression.three_class import arrange, at_null, evaluate, pattern_sums, three_class, units_of
from haplopower.numerics.arrays import Bytes, Floats
from haplopower.numerics.jit import kernel, routine
from haplopower.numerics.linalg import copy


@routine
def _fit_one(fitted: Phase, sample: People, work: Work, terms: Terms, options: Options, out: Results, r: int) -> int:
    candidates = find_candidates(fitted, options.haplotype, options.min_frequency)
    if len(candidates.haplotypes) == 0:
        return inference.NOT_PHASED if math.isnan(fitted.loglik) else inference.NO_CANDIDATE
    table = candidates.table
    units = units_of(sample.response, sample.covariates, fitted.patterns)
    model = three_class(units)
    work.occupied[0] = True
    null, variance = inference.fit_null(model, work, sample, terms)
    if math.isnan(null):
        return inference.NOT_CONVERGED
    # Every candidate starts from the null, where sums by pattern stand for people. Most get no further.
    start = evaluate(model, work.null)
    sums, score, information = pattern_sums(model, units), model.score.copy(), model.information.copy()
    chosen, arranged, peak = 0, 0, -np.inf
    for candidate in range(len(candidates.haplotypes)):
        tabulate(candidates, fitted, candidate, work.occupied)
        copy(score, model.score)
        for j in range(len(score)):
            copy(information[j], model.information[j])
        at_null(model, sums, table)
        if candidate and inference.hopeless(model, work, terms, start, peak):
            continue
        arrange(model, units, table)
        peak, leads = inference.challenge(model, work, terms, start, peak)
        if math.isnan(peak):
            return inference.NOT_CONVERGED
        chosen, arranged = candidate if leads else chosen, candidate

    tabulate(candidates, fitted, chosen, work.occupied)
    if arranged != chosen:
        arrange(model, units, table)
    out.status[r], free, peak, definite = inference.polish(model, work, terms)
    if not math.isnan(peak):
        out.haplotype[0, r] = fitted.pairs.haplotypes[candidates.haplotypes[chosen]]
        out.loglik[NULL, r], out.loglik[PEAK, r] = null, peak
        if definite:
            inference.estimate(work, free, work.best, sample, terms, out, r)
        for_last = model
        if len(sample.covariates) == 1:  # without it, counts stand for people
            units = units_of(sample.response, sample.covariates[:0], fitted.patterns)
            for_last = three_class(units)
            arrange(for_last, units, table)
        inference.likelihood_ratios(model, for_last, work, terms, out, r)
        inference.p_values(sample, terms, candidates, 1 * options.adjust, variance, out, r)
    return out.status[r]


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
        if failure == FINE:
            fitted = given if len(given.posterior) else phase(alleles[r], coding)
            out.status[r] = _fit_one(fitted, sample, work, terms, options, out, r)
        else:
            out.status[r] = inference.FIRST_OF_PEOPLE + failure
