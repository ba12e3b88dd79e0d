"""The two stages of BTN on each data set of a batch: phase, try every candidate, then test and estimate the best."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.pairs import Coding
from haplopower.genetics.phasing import ABSENT, Phase, copy_probabilities, phase
from haplopower.methods.btn import newton
from haplopower.methods.btn.firth import maximise_penalised
from haplopower.methods.btn.likelihood import CLASSES, Model, empty_model
from haplopower.methods.btn.newton import FOR_ESTIMATES, FOR_TESTS, Solver, constrain, copy, maximise
from haplopower.methods.btn.selection import selection_p
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, dot
from haplopower.numerics.special import chi_square_tail

STATUSES = ("regular", "empty_class", "no_finite_maximum")
FAILURES = ("constant_trait", "collinear_covariates", "too_many_pairs", "no_candidate", "not_converged")
REGULAR, EMPTY_CLASS, NO_FINITE_MAXIMUM = range(3)
CONSTANT_TRAIT, COLLINEAR_COVARIATES, TOO_MANY_PAIRS, NO_CANDIDATE, NOT_CONVERGED = range(3, 8)

# Intercept, additive, dominance, then the log odds ratios of 1 against 0, 2 against 0 and 2 against 1 copies.
_CONTRASTS = np.array([[0.5, 0, 0.5], [-0.5, 0, 0.5], [-0.5, 1, -0.5], [-1, 1, 0], [-1, 0, 1], [0, -1, 1]])
GENETIC_ESTIMATES, GENETIC_TESTS = len(_CONTRASTS), 3
_EMPTY = 1e-6  # expected people in a class
_TIE = 1e-6  # in log-likelihood


class Options(NamedTuple):
    haplotype: int  # the code of one fixed in advance, or -1
    min_frequency: float
    adjust: bool
    firth: bool


class Results(NamedTuple):
    """Data sets are the last axis. Tests and estimates are the genetic ones, then one for each covariate."""

    status: Ints
    haplotype: Ints
    loglik: Floats  # [null, chosen, penalised; data set]
    statistic: Floats
    p: Floats
    estimate: Floats
    se: Floats


class Work(NamedTuple):
    model: Model
    solver: Solver
    occupied: Flags  # of each class
    centre: Floats  # of each covariate
    scale: Floats
    null: Floats  # theta without association
    best: Floats
    trial: Floats
    information: Floats  # at best


@leaf
def _fit_null(work: Work, trait: Floats, covariates: Floats) -> tuple[int, float]:
    """Load a data set and fit the covariates alone. Return a status and the log-likelihood."""
    model, n, cases = work.model, len(trait), 0.0
    for i in range(n):
        cases += trait[i]
        model.sign[i] = 2.0 * trait[i] - 1.0
        model.weights[0, i], model.weights[1, i], model.weights[2, i] = 1.0, 0.0, 0.0
    if cases == 0 or cases == n:
        return CONSTANT_TRAIT, np.nan
    for j in range(len(covariates)):
        values, z, total = covariates[j], model.covariates[j], 0.0
        for i in range(n):
            total += values[i] - values[0]  # so that a constant is centred to exactly 0
        centre = values[0] + total / n
        for i in range(n):
            z[i] = values[i] - centre
        scale = math.sqrt(dot(z, z) / n)
        for i in range(n):
            z[i] /= scale
        work.centre[j], work.scale[j], work.null[CLASSES + j] = centre, scale, 0.0
        for k in range(j + 1):
            work.information[j, k] = dot(z, model.covariates[k])
    if not cholesky(work.information, len(covariates)):
        return COLLINEAR_COVARIATES, np.nan
    work.null[0] = work.null[1] = work.null[2] = math.log(cases / (n - cases))
    free = constrain(work.solver, newton.NO_ASSOCIATION, work.occupied)
    loglik = maximise(model, work.solver, free, work.null, FOR_TESTS)
    return (NOT_CONVERGED if math.isnan(loglik) else REGULAR), loglik


@leaf
def _load_candidate(work: Work, fitted: Phase, haplotype: int, table: Floats, sizes: Floats) -> int:
    """Set each person's class probabilities and the classes' expected sizes. Return the free parameters."""
    copy_probabilities(fitted, haplotype, table)
    for copies in range(CLASSES):
        by_pattern, by_person = table[copies], work.model.weights[copies]
        sizes[copies] = dot(fitted.patterns.people, by_pattern)
        work.occupied[copies] = sizes[copies] > _EMPTY
        for i in range(len(by_person)):
            by_person[i] = by_pattern[np.uint64(fitted.patterns.of_person[i])]
    return constrain(work.solver, newton.FULL, work.occupied)


@leaf
def _estimate(work: Work, free: int, theta: Floats, estimate: Floats, se: Floats) -> None:
    """Fill in each contrast that rests on finite parameters only, on the covariates' own scales."""
    contrast = work.solver.base
    for row in range(len(estimate)):
        finite = True
        for j in range(len(theta)):
            if j < CLASSES:
                contrast[j] = _CONTRASTS[row, j] if row < GENETIC_ESTIMATES else 0.0
            elif row == 0:
                contrast[j] = -work.centre[j - CLASSES] / work.scale[j - CLASSES]
            else:
                contrast[j] = (row - GENETIC_ESTIMATES == j - CLASSES) / work.scale[j - CLASSES]
            if contrast[j] and (work.solver.diverged[j] or (j < CLASSES and not work.occupied[j])):
                finite = False
        if finite:
            estimate[row], se[row] = dot(contrast, theta), newton.standard_error(work.solver, free, contrast)


@leaf
def _fit_reduced(work: Work, hypothesis: int, regular: bool) -> float:
    """The log-likelihood under a hypothesis, from where the full fit's quadratic puts its maximum."""
    solver, theta = work.solver, work.trial
    free = constrain(solver, hypothesis, work.occupied)
    if regular:
        newton.factorise(solver, free, work.information)
        for j in range(len(theta)):
            solver.base[j], theta[j] = dot(work.information[j], work.best), 0.0
        newton.project(solver, free, solver.base)
        cholesky_solve(solver.factor, solver.step, free)
        for a in range(free):
            newton.move(solver, a, solver.step[a], theta)
    else:
        for j in range(len(theta)):
            theta[j] = work.null[j] if hypothesis < 0 else 0.0
    return maximise(work.model, solver, free, theta, FOR_TESTS)


@routine
def _fit_one(work: Work, fitted: Phase, null: float, options: Options, out: Results, r: int) -> int:
    model, solver, size = work.model, work.solver, len(work.best)
    table = np.empty((CLASSES, len(fitted.patterns.people)))
    frequencies, sizes = np.empty(len(fitted.frequencies)), np.empty((len(fitted.frequencies) + 1, CLASSES))
    count, chosen, peak = 0, -1, -np.inf
    for h, frequency in enumerate(fitted.frequencies):
        if options.haplotype < 0:
            wanted = frequency >= options.min_frequency - ABSENT
        else:
            wanted = fitted.pairs.haplotypes[h] == options.haplotype
        if not wanted or not ABSENT < frequency < 1.0 - ABSENT:
            continue
        free = _load_candidate(work, fitted, h, table, sizes[count])
        frequencies[count] = frequency
        count += 1
        copy(work.null, work.trial)
        loglik = maximise(model, solver, free, work.trial, FOR_TESTS)
        if math.isnan(loglik):
            return NOT_CONVERGED
        # Two haplotypes that are each other's only alternative tie; the one that raises the risk is named.
        raises = work.trial[2] - work.trial[0] > work.best[2] - work.best[0]
        if loglik > peak + _TIE or (loglik > peak - _TIE and raises):
            chosen, peak = h, loglik
            copy(work.trial, work.best)
    if chosen < 0:
        return NO_CANDIDATE

    free = _load_candidate(work, fitted, chosen, table, sizes[count])
    peak = maximise(model, solver, free, work.best, FOR_ESTIMATES)
    if math.isnan(peak):
        return NOT_CONVERGED
    definite = newton.factorise(solver, free, model.information)
    status = REGULAR if definite and not solver.diverged.any() else NO_FINITE_MAXIMUM
    status = EMPTY_CLASS if free < size else status
    for j in range(size):
        copy(model.information[j], work.information[j])
    out.haplotype[r], out.loglik[0, r], out.loglik[1, r] = fitted.pairs.haplotypes[chosen], null, peak
    if options.firth:
        for j in range(size):
            work.trial[j] = work.best[j] if status == REGULAR else 0.0
        out.loglik[2, r] = maximise_penalised(model, solver, free, work.trial)
        definite = not math.isnan(out.loglik[2, r])
    if definite:
        _estimate(work, free, work.trial if options.firth else work.best, out.estimate[:, r], out.se[:, r])

    for test in range(len(out.p)):
        if test == 0:
            reduced = null
        elif test >= GENETIC_TESTS:
            reduced = _fit_reduced(work, test - GENETIC_TESTS, status == REGULAR)
        elif status == EMPTY_CLASS:
            reduced = peak  # two classes fit as well under either hypothesis
        else:
            reduced = _fit_reduced(work, newton.NO_ADDITIVE if test == 1 else newton.NO_DOMINANCE, status == REGULAR)
        if not math.isnan(reduced):
            statistic, df = max(0.0, 2.0 * (peak - reduced)), 2 if test == 0 else 1
            out.statistic[test, r], out.p[test, r] = statistic, chi_square_tail(statistic, df)
            if options.adjust and test < GENETIC_TESTS:
                out.p[test, r] = selection_p(statistic, df, frequencies, sizes, count)
    return status


@kernel
def fit_batch(
    alleles: Bytes, trait: Floats, covariates: Floats, coding: Coding, options: Options, out: Results
) -> None:
    """Fill in `out`, which comes with NaN in every number."""
    _, count, n = covariates.shape
    size = CLASSES + count
    work = Work(
        empty_model(count, n), newton.empty_solver(size), np.ones(CLASSES, np.bool_), np.empty(count), np.empty(count),
        np.empty(size), np.zeros(size), np.empty(size), np.empty((size, size)),
    )  # fmt: skip
    for r in range(len(trait)):
        status, null = _fit_null(work, trait[r], covariates[r])
        if status == REGULAR:
            fitted = phase(alleles[r], coding)
            status = TOO_MANY_PAIRS if math.isnan(fitted.loglik) else _fit_one(work, fitted, null, options, out, r)
        out.status[r] = status
