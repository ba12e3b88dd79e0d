"""The paper's model on each data set of a batch: phase, try every candidate, then test and estimate the best."""

import math

import numpy as np

from haplopower.genetics.phasing import Phase
from haplopower.methods.btn import inference
from haplopower.methods.btn.candidates import Candidates, find_candidates, tabulate, tie_classes
from haplopower.methods.btn.inference import NULL, PEAK, Options, Results, Work
from haplopower.methods.btn.terms import Terms
from haplopower.methods.shared.people import FINE, empty_people, load_units
from haplopower.methods.shared.phases import Phases, phase_at
from haplopower.methods.shared.three_class import (
    ThreeClass,
    Units,
    at_null,
    evaluate,
    set_classes,
    sum_by_pattern,
    three_class,
    units_of,
)
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import kernel, leaf
from haplopower.numerics.linalg import copy


@leaf
def _choose(fitted: Phase, candidates: Candidates, units: Units, model: ThreeClass, work: Work, terms: Terms) -> int:
    """Leave the best candidate tabulated and its classes set, and its fit in `work.best`. Return it, or -1 on failure.

    Every candidate starts from the null, where sums by pattern stand for people. Many get no further.
    """
    start = evaluate(model, work.null)
    sum_by_pattern(model, units)
    copy(model.score, work.null_score)
    for j in range(len(model.score)):
        copy(model.information[j], work.information[j])
    chosen, in_model, peak = int(np.int64(0)), 0, -np.inf
    for candidate in range(len(candidates.haplotypes)):
        tabulate(candidates, fitted, candidate, work.occupied)
        tie_classes(terms, work.occupied)
        copy(work.null_score, model.score)
        for j in range(len(model.score)):
            copy(work.information[j], model.information[j])
        at_null(model, units, candidates.table)
        if candidate and inference.hopeless(model, work, terms, start, peak):
            continue
        set_classes(model, units, candidates.table)
        peak, leads = inference.challenge(model, work, terms, start, peak)
        if math.isnan(peak):
            return -1
        in_model = candidate
        if leads:
            chosen = candidate
    tabulate(candidates, fitted, chosen, work.occupied)
    tie_classes(terms, work.occupied)
    if in_model != chosen:
        set_classes(model, units, candidates.table)
    return chosen


@kernel
def fit_basic(
    phases: Phases, trait: Floats, covariates: Floats, counts: Floats, terms: Terms, options: Options, out: Results
) -> None:
    room = empty_people(covariates.shape[1], covariates.shape[2], np.bool_(True))
    work = inference.empty_work(terms.contrasts.shape[1])
    for r in range(len(trait)):
        sample, failure = load_units(room, trait[r], covariates[r], counts[r])
        if failure != FINE:
            out.status[r] = inference.FIRST_OF_PEOPLE + failure
            continue
        fitted = phase_at(phases, r)
        candidates = find_candidates(fitted, options.haplotype, options.min_frequency)
        if len(candidates.haplotypes) == 0:
            out.status[r] = inference.why_no_candidate(fitted, options.haplotype)
            continue
        units = units_of(sample.columns, sample.counts, sample.binary, fitted.patterns)
        model = three_class(units)
        null, variance = inference.start_from_null(model, work, sample)
        chosen = -1 if math.isnan(null) else _choose(fitted, candidates, units, model, work, terms)
        if chosen < 0:
            out.status[r] = inference.NOT_CONVERGED
            continue
        out.status[r], free, peak, definite = inference.polish(model, work, terms)
        if math.isnan(peak):
            continue
        out.haplotype[0, r] = fitted.pairs.haplotypes[candidates.haplotypes[chosen]]
        out.loglik[NULL, r], out.loglik[PEAK, r] = null, peak
        out.lead[r] = 2.0 * (peak - work.runner_up[0])
        if definite:
            inference.estimate(work, free, work.best, sample, terms, out, r)
        if not options.classical:
            continue
        for_last = model
        if len(sample.slopes) == 1:  # its test can take counts for people, which saves a tenth of the time at n = 1,000
            counted = units_of(sample.columns[1:], sample.counts, sample.binary, fitted.patterns)
            for_last = three_class(counted)
            set_classes(for_last, counted, candidates.table)
        inference.likelihood_ratios(model, for_last, work, terms, out, r)
        inference.p_values(sample, terms, candidates, 1, options.adjust, variance, out, r)
