"""BTN beyond the paper's model: a continuous trait, an interaction with a covariate or a second region, and Firth."""

import math

import numpy as np

from haplopower.methods.btn import inference
from haplopower.methods.btn.candidates import Block, block_of, distinct_candidates, tabulate, tie_classes
from haplopower.methods.btn.inference import NULL, PEAK, PENALISED, Options, Results, Work
from haplopower.methods.btn.terms import NO_PARTNER, SECOND_REGION, Terms
from haplopower.methods.shared.firth import maximise_penalised
from haplopower.methods.shared.mixture import Mixture, empty_mixture, evaluate
from haplopower.methods.shared.people import FINE, People, empty_people, load_units
from haplopower.methods.shared.phases import Phases, phase_at
from haplopower.methods.shared.three_class import CLASSES
from haplopower.numerics.arrays import Flags, Floats
from haplopower.numerics.jit import inline, kernel, routine

_NEGLIGIBLE = 1e-10  # a class this improbable for a person gets no row


@inline
def _codes_differ(codes: Floats, occupied: Flags) -> bool:
    """Among the classes that have people. If they do not, a product with the codes has no effect to fit."""
    lowest, highest = np.inf, -np.inf
    for copies in range(CLASSES):
        if occupied[copies]:
            lowest, highest = min(lowest, codes[copies]), max(highest, codes[copies])
    return lowest < highest


@inline
def _chance(block: Block, copies: int, person: int) -> float:
    """Of that many copies of the candidate last tabulated."""
    return block.candidates.table[copies, block.fitted.patterns.of_person[person]]


@routine
def _model(
    sample: People, terms: Terms, first: Block, second: Block, pair: tuple[int, int], occupied: Flags
) -> Mixture:
    """The rows for a pair of candidates. With one region, everyone has no copies in the second."""
    n, count, partner = sample.columns.shape[1], len(sample.slopes), terms.partner
    two = partner == SECOND_REGION
    tabulate(first.candidates, first.fitted, pair[0], occupied)
    if partner != NO_PARTNER:
        occupied[-1 if sample.binary else -2] = _codes_differ(terms.interaction_codes, occupied)
    tie_classes(terms, occupied)
    if two:
        tabulate(second.candidates, second.fitted, pair[1], occupied[CLASSES + count :])
    classes = CLASSES * CLASSES if two else CLASSES
    chances, possible, certain, uncertain = np.empty((n, classes)), np.zeros(n, np.int64), 0, 0
    for i in range(n):
        for k in range(classes):
            chances[i, k] = _chance(first, k % CLASSES, i) * (_chance(second, k // CLASSES, i) if two else 1.0)
            possible[i] += chances[i, k] > _NEGLIGIBLE
        certain += possible[i] == 1
    starts, rows = np.empty(n - certain + 1, np.int64), possible.sum()
    starts[0], certain = certain, 0
    counted, predictors = len(sample.counts) > 0, len(occupied) if sample.binary else len(occupied) - 1
    model = empty_mixture(sample.binary, counted, predictors, rows, starts)
    for i in range(n):
        row = certain if possible[i] == 1 else starts[uncertain]
        people = sample.counts[i] if counted else 1.0
        for k in range(classes):
            copies, other_copies = k % CLASSES, k // CLASSES
            if chances[i, k] > _NEGLIGIBLE:
                model.response[row] = sample.columns[-1, i]
                model.prior[row] = people * chances[i, k] if possible[i] > 1 else people
                model.design[copies, row] = 1.0
                for j in range(count):
                    model.design[CLASSES + j, row] = sample.columns[j, i]
                if two:
                    model.design[CLASSES + count + other_copies, row] = 1.0
                    model.design[-1, row] = terms.interaction_codes[copies] * other_copies
                elif partner >= 0:  # not centred, so that the other effects are those at a covariate of 0
                    value = sample.columns[partner, i] + sample.centre[partner] / sample.scale[partner]
                    model.design[-1, row] = terms.interaction_codes[copies] * value
                row += 1
        if possible[i] == 1:
            certain = row
        else:
            uncertain += 1
            starts[uncertain] = row
    return model


@routine
def _fit_one(
    first: Block, second: Block, sample: People, work: Work, terms: Terms, options: Options, out: Results, r: int
) -> int:
    two = terms.partner == SECOND_REGION
    if len(first.candidates.haplotypes) == 0:
        return inference.why_no_candidate(first.fitted, options.haplotype)
    if len(second.candidates.haplotypes) == 0:
        return inference.why_no_candidate(second.fitted, options.second_haplotype)
    chosen, peak, null, variance = (int(np.int64(0)), int(np.int64(0))), -np.inf, 0.0, 0.0
    partners = len(second.candidates.haplotypes) if two else 1
    for a in range(len(first.candidates.haplotypes)):
        for b in range(partners):
            model = _model(sample, terms, first, second, (a, b), work.occupied)
            if a == b == 0:
                null, variance = inference.start_from_null(model, work, sample)
            peak, leads = inference.challenge(model, work, terms, evaluate(model, work.null), peak)
            if math.isnan(peak + null):
                return inference.NOT_CONVERGED
            if leads:
                chosen = a, b

    model = _model(sample, terms, first, second, chosen, work.occupied)
    out.status[r], free, peak, definite = inference.polish(model, work, terms)
    if math.isnan(peak):
        return out.status[r]
    out.haplotype[0, r] = first.fitted.pairs.haplotypes[first.candidates.haplotypes[chosen[0]]]
    out.haplotype[1, r] = second.fitted.pairs.haplotypes[second.candidates.haplotypes[chosen[1]]]
    out.loglik[NULL, r], out.loglik[PEAK, r] = null, peak
    if math.isnan(out.lead[r]):
        out.lead[r] = 2.0 * (peak - work.runner_up[0])
    if options.firth:
        for j in range(len(work.trial)):
            work.trial[j] = work.best[j] if out.status[r] == inference.REGULAR else 0.0
        # The determinant is that of the paper's coding, with the covariates in their own units.
        out.loglik[PENALISED, r] = maximise_penalised(model, work.solver, free, work.trial) + math.log(2.0)
        for scale in sample.scale:
            out.loglik[PENALISED, r] += math.log(scale)
        definite = not math.isnan(out.loglik[PENALISED, r])
    if definite:
        inference.estimate(work, free, work.trial if options.firth else work.best, sample, terms, out, r)
    if options.classical:
        inference.likelihood_ratios(model, model, work, terms, out, r)
        others = distinct_candidates(second.candidates, terms) if two else 1
        inference.p_values(sample, terms, first.candidates, others, options.adjust, variance, out, r)
    for row in (NULL, PEAK):
        out.loglik[row, r] -= sample.columns.shape[1] * math.log(sample.scale[-1])
    return out.status[r]


@kernel
def fit_extended(
    phases: tuple[Phases, Phases],
    traits: Floats,
    binary: bool,
    covariates: Floats,
    counts: Floats,
    terms: Terms,
    options: Options,
    outs: tuple[Results, Results],
) -> None:
    """With one region, the second of `phases` is not used.

    `traits[version, data set, person]` has one or two versions, which have an out each. Haplotypes that the first
    already has are kept.
    """
    room = empty_people(covariates.shape[1], covariates.shape[2], binary)
    work = inference.empty_work(terms.contrasts.shape[1])
    for r in range(len(covariates)):
        picked = outs[0].haplotype[:, r]
        first = second = block_of(phase_at(phases[0], r), max(options.haplotype, picked[0]), options.min_frequency)
        if terms.partner == SECOND_REGION:
            second = block_of(phase_at(phases[1], r), max(options.second_haplotype, picked[1]), options.min_frequency)
        for version in range(len(traits)):
            out, (sample, failure) = outs[version], load_units(room, traits[version, r], covariates[r], counts[r])
            out.status[r] = inference.FIRST_OF_PEOPLE + failure
            if failure == FINE:
                out.status[r] = _fit_one(first, second, sample, work, terms, options, out, r)
