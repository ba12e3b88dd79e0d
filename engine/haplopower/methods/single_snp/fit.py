"""Each SNP's test on each data set of a batch, and the overall p-value."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.genetics.coding import OF_THE_SAMPLE, commonest_allele
from haplopower.methods.shared import newton, people
from haplopower.methods.shared.mixture import Mixture, empty_mixture
from haplopower.methods.shared.newton import FOR_ESTIMATES, FOR_TESTS, Solver, maximise
from haplopower.methods.shared.null import fit_null, null_failure
from haplopower.methods.single_snp.valid import regression_of, score_test
from haplopower.methods.valid.model import COPIES, RANK, Regression, empty_regression
from haplopower.methods.valid.score_test import fit_covariates, why_no_fit
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.rows import fill
from haplopower.numerics.special import novelty
from haplopower.numerics.tails import gamma_tail

TESTS = ("additive", "dominant", "recessive", "allelic", "trend", "genotypic")
ALLELIC, _TREND, _GENOTYPIC = 3, 4, 5
_CODES = np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1], [0, 1, 2], [0, 1, 2], [0, 1, 2]], float)  # [test, copies]
# Where SNPs fail for different reasons, a data set has the last of them.
STATUSES, FAILURES = ("regular",), ("uncalled_snp", "no_testable_snp", "covariates_give_genotypes", *people.FAILURES)
_REGULAR, _UNCALLED_SNP, _NO_TESTABLE_SNP, _IN_COVARIATES, _FIRST_OF_PEOPLE = range(5)
# A SNP's results. From COVARIATES on come each covariate's estimate and error.
STATISTIC, P, ESTIMATE, SE, DF, TYPED, SET_APART, COVARIATES = range(8)
_UNTYPED = 3  # in place of a number of copies
_NO_SPREAD = 1e-9  # in the sum of squares of the copies
_WINDOW = 32  # earlier SNPs among which each looks for the one that it is most correlated with


class Roles(NamedTuple):
    """Each SNP has one allele set apart from the rest."""

    allele_counts: Ints
    set_apart: Ints  # its number, or OF_THE_SAMPLE for the commonest
    counted: Flags  # whether it is the one that is counted; if not, the rest are


@leaf
def _count_copies(calls: Bytes, roles: Roles, snp: int, copies: Bytes) -> int:
    """Fill in each person's copies of what is counted, or _UNTYPED. Return the allele that is set apart."""
    allele, counted = roles.set_apart[snp], roles.counted[snp]
    if allele == OF_THE_SAMPLE:
        allele = commonest_allele(calls, roles.allele_counts[snp])
    for i in range(len(copies)):
        others = (calls[0, i] != allele) + (calls[1, i] != allele)
        own = 2 - others if counted else others
        copies[i] = _UNTYPED if calls[0, i] < 0 else own
    return allele


@leaf
def _table_test(table: Floats, test: int) -> tuple[float, float]:
    """Pearson's or Armitage's χ² and its df, from `table[copies, status]`."""
    n = cases = copies = squares = case_copies = pearson = 0.0
    for k in range(3):
        size = table[k, 0] + table[k, 1]
        n, cases, case_copies = n + size, cases + table[k, 1], case_copies + k * table[k, 1]
        copies, squares = copies + k * size, squares + k * k * size
    share, df = cases / n, -1.0
    for k in range(3):
        size = table[k, 0] + table[k, 1]
        if size:
            pearson, df = pearson + (table[k, 1] - share * size) ** 2 / (size * share * (1.0 - share)), df + 1
    if test == _GENOTYPIC:
        return pearson if df > 0 else np.nan, df
    spread = squares - copies * copies / n if test == _TREND else copies * (1.0 - copies / (2.0 * n))
    return (case_copies - share * copies) ** 2 / (
        share * (1.0 - share) * spread
    ) if spread > _NO_SPREAD else np.nan, 1.0


@routine
def _model(sample: people.People, copies: Bytes, codes: Floats, table: Floats) -> Mixture:
    """Predictors: 1, the covariates, then the SNP. A binary trait without covariates needs only its table."""
    count = len(sample.slopes)
    is_table = sample.binary and count == 0
    counted, rows = is_table or len(sample.counts) > 0, 6
    if not is_table:
        rows = 0
        for own in copies:
            rows += own != _UNTYPED
    model, row = empty_mixture(sample.binary, counted, count + 2, rows, np.full(1, rows)), 0
    fill(model.design[0], 1.0)
    if is_table:
        for k in range(3):
            for status, sign in enumerate((-1.0, 1.0)):
                model.response[row], model.prior[row], model.design[1, row] = sign, table[k, status], codes[k]
                row += 1
        return model
    for i in range(len(copies)):
        if copies[i] != _UNTYPED:
            model.response[row], model.design[count + 1, row] = sample.columns[count, i], codes[copies[i]]
            for j in range(count):
                model.design[1 + j, row] = sample.columns[j, i]
            if counted:
                model.prior[row] = sample.counts[i]
            row += 1
    return model


@leaf
def _regress(model: Mixture, solver: Solver, sample: people.People, theta: Floats, out: Floats) -> tuple[float, int]:
    """Fill in one SNP's statistic and estimate. Return the statistic to refer to χ², and FINE or why it is NaN."""
    size, snp = len(theta), len(model.design) - 1
    null = fit_null(model, solver, sample, 1, theta, FOR_TESTS)
    failure = null_failure(sample, null)
    if failure != people.FINE:
        return np.nan, failure
    newton.set_direction(solver, size - 1, snp)
    ratio = 2.0 * (maximise(model, solver, size, theta, FOR_ESTIMATES, -np.inf) - null)
    if math.isnan(ratio):
        return np.nan, people.NOT_CONVERGED
    if newton.factorise(solver, size, model.information):
        for j in range(1, snp + 1):
            if not solver.diverged[j]:
                row = ESTIMATE if j == snp else COVARIATES + 2 * (j - 1)
                unit = sample.scale[-1] if j == snp else sample.scale[-1] / sample.scale[j - 1]
                newton.set_unit(solver.base, j)
                out[row], out[row + 1] = theta[j] * unit, newton.standard_error(solver, size, solver.base) * unit
    out[STATISTIC] = max(0.0, ratio)
    factor = 1.0 if sample.binary else newton.small_sample_factor(len(model.response), size, 1)
    return out[STATISTIC] * factor, people.FINE


@leaf
def _centre(copies: Bytes, counts: Floats, codes: Floats, table: Floats, own: Floats) -> None:
    """Make `own` the SNP's codes about their mean, as a unit vector."""
    n = total = squares = 0.0
    for k in range(3):
        size = table[k, 0] + table[k, 1]
        n, total, squares = n + size, total + size * codes[k], squares + size * codes[k] ** 2
    length = math.sqrt(max(1e-300, squares - total * total / n))
    none, one, two = (codes[0] - total / n) / length, (codes[1] - total / n) / length, (codes[2] - total / n) / length
    for i in range(len(own)):  # without a branch, so that it vectorises
        own[i] = (copies[i] == 0) * none + (copies[i] == 1) * one + (copies[i] == 2) * two
    for i in range(len(counts)):
        own[i] *= math.sqrt(counts[i])


@leaf
def _adjusted(copies: Bytes, regression: Regression, own: Floats) -> None:
    """As `_centre`, about the covariates' fit, from the test just made. What they explain is no likeness of tests."""
    column, row = regression.basis[int(regression.facts[RANK])], 0
    for i in range(len(own)):
        own[i] = 0.0
        if copies[i] != _UNTYPED:
            own[i] = column[row]
            row += 1


@leaf
def _of_the_typed(copies: Bytes, out: Floats) -> None:
    row = 0
    for own in copies:
        if own != _UNTYPED:
            out[row] = own
            row += 1


@leaf
def _likeness(recent: Floats, units: int, tested: int) -> float:
    """The largest correlation of the latest SNP with the others."""
    own, largest = recent[tested % len(recent), :units], 0.0
    for earlier in range(max(0, tested - len(recent) + 1), tested):
        largest = max(largest, abs(dot(own, recent[earlier % len(recent)])))
    return largest


@leaf
def _tabulate(copies: Bytes, response: Floats, counts: Floats, table: Floats) -> None:
    """Fill `table[copies, status]`."""
    if len(counts):
        for k in range(len(table)):
            table[k, 0] = table[k, 1] = 0.0
        for i in range(len(counts)):
            table[copies[i], int(response[i] > 0)] += counts[i]
        return
    for k in range(len(table)):
        everyone = cases = 0
        for i in range(len(copies)):  # without a branch, so that it vectorises
            everyone += copies[i] == k
            cases += (copies[i] == k) & (response[i] > 0)
        table[k, 0], table[k, 1] = everyone - cases, cases


@leaf
def _varies(table: Floats, codes: Floats) -> bool:
    """Whether the typed people differ in their codes."""
    lowest, highest = np.inf, -np.inf
    for k in range(3):
        if table[k, 0] + table[k, 1]:
            lowest, highest = min(lowest, codes[k]), max(highest, codes[k])
    return lowest < highest


@leaf
def _overall_p(smallest: float, statistic: float, likeness: Floats) -> float:
    """The chance that any of the tested SNPs does as well."""
    if smallest >= 1.0:
        return 1.0
    log_none = math.log1p(-smallest)
    for k in range(1, len(likeness)):
        log_none += math.log1p(-smallest * novelty(statistic, likeness[k]))
    return -math.expm1(log_none)


@kernel
def fit_batch(
    alleles: Bytes,
    roles: Roles,
    trait: Floats,
    binary: bool,
    covariates: Floats,
    counts: Floats,
    test: int,
    classical: bool,
    by_snp: Floats,
    overall: Floats,
) -> Ints:
    (count, n), loci, codes = covariates.shape[1:], alleles.shape[1], _CODES[test]
    size = count + 2 if binary else count + 3
    room, solver, theta = people.empty_people(count, n, binary), newton.empty_solver(size), np.empty(size)
    all_copies, table, recent = np.empty(n, np.int8), np.empty((4, 2)), np.empty((min(loci, _WINDOW), n))
    status, likeness = np.zeros(len(trait), np.int64), np.empty(loci)
    regression = empty_regression(binary, np.empty(0), np.empty(0), np.empty((0, 0)), 0)  # each SNP may keep the last's
    for r in range(len(trait)):
        sample, failure = people.load_units(room, trait[r], covariates[r], counts[r])
        if failure != people.FINE:
            status[r] = _FIRST_OF_PEOPLE + failure
            continue
        tested, smallest, largest, reason, is_of_everyone = 0, 1.0, 0.0, _UNCALLED_SNP, False
        copies, everyone = all_copies[: sample.columns.shape[1]], people.headcount(sample)
        for snp in range(loci):
            out = by_snp[snp, :, r]
            out[SET_APART] = _count_copies(alleles[r, snp], roles, snp, copies)
            _tabulate(copies, sample.columns[-1], sample.counts, table)
            out[TYPED] = typed = everyone - table[_UNTYPED, 0] - table[_UNTYPED, 1]
            if typed == 0:
                continue
            if not _varies(table, codes):
                reason = max(reason, _NO_TESTABLE_SNP)
                continue
            if binary and not 0 < table[0, 1] + table[1, 1] + table[2, 1] < typed:
                reason = max(reason, _FIRST_OF_PEOPLE + people.CONSTANT_TRAIT)
                continue
            model, statistic, df, failure = _model(sample, copies, codes, table), np.nan, 1.0, people.FINE
            if test < ALLELIC:
                statistic, failure = _regress(model, solver, sample, theta, out)
            elif classical:
                statistic, df = _table_test(table, test)
                out[STATISTIC] = statistic
            if failure == people.FINE and not classical:
                if not (is_of_everyone and typed == everyone):
                    regression = regression_of(model)
                    if not fit_covariates(regression, sample.start):
                        failure = why_no_fit(regression)
                    is_of_everyone = typed == everyone and (count > 0 or not binary) and failure == people.FINE
                if failure == people.FINE:
                    if not binary:
                        _of_the_typed(copies, regression.rows[COPIES])
                    statistic, df = score_test(regression, model, test == _GENOTYPIC)
                    out[STATISTIC] = statistic
            if failure != people.FINE:
                reason = max(reason, _FIRST_OF_PEOPLE + failure)
            elif math.isnan(statistic):
                reason = max(reason, _NO_TESTABLE_SNP if count == 0 else _IN_COVARIATES)
            else:
                out[P], out[DF] = gamma_tail(statistic, df), df
                own = recent[tested % len(recent), : len(copies)]
                if classical or count == 0:
                    _centre(copies, sample.counts, codes, table, own)
                else:
                    _adjusted(copies, regression, own)
                likeness[tested] = _likeness(recent, len(copies), tested) ** (1.5 if df > 1.0 else 1.0)
                tested += 1
                if out[P] <= smallest:
                    smallest, largest = out[P], statistic
        status[r] = _REGULAR if tested else reason
        if tested:
            overall[0, r], overall[1, r] = largest, _overall_p(smallest, largest, likeness[:tested])
    return status
