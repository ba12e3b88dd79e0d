"""The sample statistics that the model is fitted to, and each person's influence on them."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.genes import Sample, trait_residuals
from haplopower.methods.sem.correlations import SCRATCH_ROWS, Pair, correlation, pair_influence
from haplopower.methods.sem.margins import (
    FAILED,
    REGULAR,
    SLOPES,
    UNSTABLE,
    VARIANCE,
    Margins,
    fit_linear,
    fit_probit,
    to_influence,
)
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import copy
from haplopower.numerics.rows import add_multiple, fill

USED, CONSTANT = -1, -2
COMPLETE, NO_MARGIN, NO_CORRELATION = range(3)
_LEAST_INFORMATION = 1e-6  # with less, a correlation has no estimate


class Statistics(NamedTuple):
    """Variables are the SNPs, then the trait. Each has SLOPES + covariates statistics; then each pair has one."""

    outcome: int
    values: Floats
    influence: Floats  # [statistic, person]: its outer products are the statistics' covariance; 0 if there is none
    cuts: Ints  # [variable]: its number of thresholds
    role: Ints  # [variable]: USED, CONSTANT, or the earlier SNP that it is in perfect LD with
    unstable: Flags  # [variable]: whether a slope has no finite estimate or no standard error
    corrected: Flags  # [pair]: whether its table ran one way only
    residuals: Floats  # [variable, person]: as in Margins


@leaf
def _rank(codes: Bytes, level: Bytes) -> int:
    """Number the values that occur from 0. Return the number of thresholds.

    The loops work in bytes and have no branch, so that they vectorise.
    """
    zeros = ones = twos = np.int8(0)
    for i in range(len(codes)):
        zeros, ones = np.int8(zeros | (codes[i] == 0)), np.int8(ones | (codes[i] == 1))
        twos = np.int8(twos | (codes[i] == 2))
    for i in range(len(codes)):
        level[i] = ((codes[i] > 0) & zeros) + ((codes[i] > 1) & ones)
    return int(zeros + ones + twos - 1)


@leaf
def _duplicate_of(margins: Margins, v: int, role: Ints) -> int:
    """The earlier SNP with the same levels, or the same reversed; else USED."""
    own, cuts = margins.level[v], margins.cuts[v]
    for earlier in range(v):
        if role[earlier] == USED and margins.cuts[earlier] == cuts:
            theirs, unequal, unreversed = margins.level[earlier], False, False
            for i in range(len(own)):  # with no early exit, so that it vectorises
                unequal |= own[i] != theirs[i]
                unreversed |= np.int8(own[i] + theirs[i]) != np.int8(cuts)
            if not (unequal and unreversed):
                return earlier
    return USED


@routine
def sample_statistics(sample: Sample, binary: bool) -> Statistics:
    (snps, n), covariates = sample.codes.shape, sample.columns[:-1]
    count, width = snps + 1, SLOPES + len(covariates)
    pairs = count * snps // 2
    values, influence = np.zeros(count * width + pairs), np.empty((count * width + pairs, n))
    cuts, role = np.zeros(count, np.int64), np.zeros(count, np.int64)
    unstable, corrected = np.zeros(count, np.bool_), np.zeros(pairs, np.bool_)
    sign, bound, height = np.empty((count, 2, n)), np.empty((count, 2, n)), np.empty((count, 2, n))
    level, top = np.empty((count, n), np.int8), np.empty((count, n))
    margins = Margins(cuts, level, top, sign, bound, height, np.empty((count, n)), np.empty((count, n)))

    for v in range(count):
        estimate, scores, state = values[v * width : (v + 1) * width], influence[v * width : (v + 1) * width], REGULAR
        for j in range(width):
            fill(scores[j], 0.0)
        if v < snps:
            cuts[v] = _rank(sample.codes[v], level[v])
            role[v] = _duplicate_of(margins, v, role) if cuts[v] else CONSTANT
        else:
            cuts[v], role[v] = 1 if binary else 0, USED
            for i in range(n):
                level[v, i] = sample.columns[-1, i] > 0.0
        if role[v] != USED:
            fill(margins.residual[v], 0.0)
            continue
        if cuts[v]:
            state = fit_probit(margins, v, covariates, estimate, scores)
        else:
            copy(trait_residuals(sample), margins.residual[v])
            fill(margins.probability[v], 1.0)
            fit_linear(margins.residual[v], covariates, estimate, scores)
            estimate[0] = -sample.means[-1]
            add_multiple(estimate[SLOPES:], 1.0, sample.slopes)
        if state == FAILED or (v == snps and _duplicate_of(margins, v, role) != USED):
            return Statistics(NO_MARGIN, values, influence, cuts, role, unstable, corrected, margins.residual)
        unstable[v] = not to_influence(scores) or state == UNSTABLE

    weight, occupied, scratch = np.empty((2, 2, n)), np.empty((3, 3), np.bool_), np.empty((SCRATCH_ROWS, n))
    pair = Pair(weight, np.empty(n), np.empty(n), np.empty(n), np.empty(n), occupied, scratch, np.empty((2, width)))
    spread, index = 1.0 if binary else math.sqrt(values[snps * width + VARIANCE]), -1
    for a in range(count):
        for b in range(a + 1, count):
            index += 1
            out = influence[count * width + index]
            if role[a] != USED or role[b] != USED:
                fill(out, 0.0)
                continue
            rho, corrected[index] = correlation(margins, a, b, pair)
            information = 0.0
            if not math.isnan(rho):
                information = pair_influence(margins, a, b, rho, spread, covariates, pair, influence, out)
            if not information > _LEAST_INFORMATION:
                return Statistics(NO_CORRELATION, values, influence, cuts, role, unstable, corrected, margins.residual)
            values[count * width + index] = rho if cuts[b] else rho * spread
            if not cuts[b]:  # a covariance, not a correlation
                on_variance, share = influence[b * width + VARIANCE], rho / (2.0 * spread)
                for i in range(n):
                    out[i] = spread * out[i] + share * on_variance[i]

    for v in range(count):  # from centred covariates to covariates of 0
        for cut in range(max(1, cuts[v])):
            for j in range(len(covariates)):
                values[v * width + cut] += sample.means[j] * values[v * width + SLOPES + j]
                add_multiple(influence[v * width + cut], sample.means[j], influence[v * width + SLOPES + j])
    return Statistics(COMPLETE, values, influence, cuts, role, unstable, corrected, margins.residual)
