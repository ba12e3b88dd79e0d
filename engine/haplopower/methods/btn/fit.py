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
from haplopower.methods.regression.three_class import three_class, weigh
from haplopower.numerics.arrays import Bytes, Floats
from haplopower.numerics.jit import kernel, routine


@routine
def _fit_one(fitted: Phase, sample: People, work: Work, terms: Terms, options: Options, out: Results, r: int) -> int:
    candidates = find_candidates(fitted, options.haplotype, options.min_frequency)
    if len(candidates.haplotypes) == 0:
        return inference.NOT_PHASED if math.isnan(fitted.loglik) else inference.NO_CANDIDATE
    model = three_class(sample, fitted.patterns.of_person, len(fitted.patterns.people))
    chosen, peak, null, variance = 0, -np.inf, 0.0, 0.0
    for candidate in range(len(candidates.haplotypes)):
        tabulate(candidates, fitted, candidate, work.occupied)
        weigh(model, candidates.table)
        if candidate == 0:
            null, variance = inference.fit_null(model, work, sample, terms)
        peak, leads = inference.challenge(model, work, terms, peak)
        if math.isnan(peak + null):
            return inference.NOT_CONVERGED
        chosen = candidate if leads else chosen

    tabulate(candidates, fitted, chosen, work.occupied)
    weigh(model, candidates.table)
    out.status[r], free, peak, definite = inference.polish(model, work, terms)
    if not math.isnan(peak):
        out.haplotype[0, r] = fitted.pairs.haplotypes[candidates.haplotypes[chosen]]
        out.loglik[NULL, r], out.loglik[PEAK, r] = null, peak
        if definite:
            inference.estimate(work, free, work.best, sample, terms, out, r)
        inference.likelihood_ratios(model, work, terms, out, r)
        inference.p_values(sample, terms, candidates, 1 * options.adjust, variance, out, r)
    return out.status[r]


@kernel
def fit_basic(
    alleles: Bytes, coding: Coding, trait: Floats, covariates: Floats, terms: Terms, options: Options, out: Results
) -> None:
    sample = empty_people(covariates.shape[1], covariates.shape[2], True)
    work = inference.empty_work(terms.contrasts.shape[1])
    for r in range(len(trait)):
        failure = load_people(sample, trait[r], covariates[r])
        if failure == FINE:
            out.status[r] = _fit_one(phase(alleles[r], coding), sample, work, terms, options, out, r)
        else:
            out.status[r] = inference.FIRST_OF_PEOPLE + failure
