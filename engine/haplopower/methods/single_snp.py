"""The `single_snp` method: one SNP at a time, on the people typed at it, and the best of them allowing for the rest."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.outcomes import Fits
from haplopower.methods.base import Method, Outputs, Parameter, Test, wald_fields
from haplopower.methods.regression import newton, people
from haplopower.methods.regression.mixture import Mixture, empty_mixture
from haplopower.methods.regression.newton import FOR_ESTIMATES, FOR_TESTS, Solver, maximise
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel, leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.special import chi_square_tail, novelty

_TESTS = ("additive", "dominant", "recessive", "allelic", "trend", "genotypic")
_ALLELIC, _TREND, _GENOTYPIC = 3, 4, 5
_CODES = np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1], [0, 1, 2], [0, 1, 2], [0, 1, 2]], float)  # [test, copies]
_STATUSES, _FAILURES = ("regular",), ("no_testable_snp", *people.FAILURES)
_REGULAR, _NO_TESTABLE_SNP, _FIRST_OF_PEOPLE = range(3)
# A SNP's results. From _COVARIATES on come each covariate's estimate and error.
_STATISTIC, _P, _ESTIMATE, _SE, _DF, _TYPED, _COMMONEST, _COVARIATES = range(8)
_WINDOW = 32  # earlier SNPs among which each looks for the one that it is most correlated with


class SingleSnp(Method):
    test: Literal["additive", "dominant", "recessive", "allelic", "trend", "genotypic"] = Field(
        "additive", description="the first three are regressions with the covariates; the rest are tests of a table"
    )

    @property
    def takes_all_regions(self) -> bool:
        return True

    @property
    def _is_regression(self) -> bool:
        return _TESTS.index(self.test) < _ALLELIC

    def outputs(self, layout: Layout) -> Outputs:
        if not self._is_regression and not layout.binary:
            raise InputError(f'test = "{self.test}" needs a binary trait; use "additive".')
        indicators = [locus.name for locus in layout.loci if locus.written == "indicator"]
        if indicators and self.test in ("allelic", "recessive"):
            raise InputError(f'test = "{self.test}" needs genotypes, and {indicators[0]} is a 0/1 indicator.')
        names = [locus.name for locus in layout.loci]
        note = "the test ignores the covariates" if layout.covariates and not self._is_regression else ""
        tests = {"association": Test(note=note)} | dict.fromkeys(names, Test(plotted=False, note=note))
        parameters = dict.fromkeys(names if self._is_regression else (), Parameter(plotted=False))
        beside = Parameter(plotted=False, note="from the regression on the SNP with the smallest p-value")
        parameters |= dict.fromkeys(layout.covariates if self._is_regression else (), beside)
        return Outputs(_STATUSES, _FAILURES, tests, parameters)

    def _results(self, batch: Batch) -> tuple[Ints, Floats, Floats]:
        layout, rows = batch.layout, _COVARIATES + 2 * len(batch.layout.covariates)
        by_snp, overall = np.full((len(layout.loci), rows, len(batch)), np.nan), np.full((2, len(batch)), np.nan)
        covariates = batch.covariates if self._is_regression else np.empty((len(batch), 0, layout.people))
        counts = np.array(
            [1 if locus.written == "indicator" else len(locus.alleles) for locus in layout.loci], np.int64
        )
        data = (batch.alleles, counts, batch.trait, layout.binary, covariates)
        return _fit(*data, _TESTS.index(self.test), by_snp, overall), by_snp, overall

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        status, by_snp, overall = self._results(batch)
        targets = {"association": {"statistic": overall[0], "p": overall[1]}}
        for locus, own in zip(batch.layout.loci, by_snp, strict=True):
            estimates = wald_fields(own[_ESTIMATE], own[_SE]) if self._is_regression else {}
            targets[locus.name] = {"statistic": own[_STATISTIC], "p": own[_P]} | estimates
        best = by_snp[np.nan_to_num(by_snp[:, _P], nan=2.0).argmin(axis=0), _COVARIATES:, np.arange(len(batch))].T
        for j, name in enumerate(batch.layout.covariates if self._is_regression else ()):
            targets[name] = wald_fields(best[2 * j], best[2 * j + 1])
        return Fits(status, targets)

    def details(self, batch: Batch, key: int) -> dict[str, Any]:
        snps, warnings = [], []
        for locus, own in zip(batch.layout.loci, self._results(batch)[1][:, :, 0], strict=True):
            if not math.isnan(own[_TYPED]):
                counted = "/".join(name for number, name in enumerate(locus.alleles) if number != own[_COMMONEST])
                df = None if math.isnan(own[_DF]) else int(own[_DF])
                snps.append({"snp": locus.name, "counted_allele": counted, "n": int(own[_TYPED]), "df": df})
            if self._is_regression and math.isnan(own[_ESTIMATE]) and not math.isnan(own[_P]):
                warnings.append(f"{locus.name} separates cases from controls, so its effect has no finite estimate.")
        return {"snps": snps, "warnings": warnings}


@leaf
def _count_copies(calls: Bytes, alleles: int, copies: Bytes) -> int:
    """Fill in each person's copies of other than the commonest allele, or 3 if untyped. Return that allele."""
    commonest, most = 0, -1
    for allele in range(alleles):
        count = 0
        for i in range(len(copies)):
            count += (calls[0, i] == allele) + (calls[1, i] == allele)
        if count > most:
            commonest, most = allele, count
    for i in range(len(copies)):
        copies[i] = 3 if calls[0, i] < 0 else (calls[0, i] != commonest) + (calls[1, i] != commonest)
    return commonest


@leaf
def _table_test(table: Floats, test: int) -> tuple[float, int]:
    """Pearson's or Armitage's χ² and its df, from `table[copies, status]`."""
    n = cases = copies = squares = case_copies = pearson = 0.0
    for k in range(3):
        size = table[k, 0] + table[k, 1]
        n, cases, case_copies = n + size, cases + table[k, 1], case_copies + k * table[k, 1]
        copies, squares = copies + k * size, squares + k * k * size
    share, df = cases / n, -1
    for k in range(3):
        size = table[k, 0] + table[k, 1]
        if size:
            pearson, df = pearson + (table[k, 1] - share * size) ** 2 / (size * share * (1.0 - share)), df + 1
    if test == _GENOTYPIC:
        return pearson if df > 0 else np.nan, df
    spread = squares - copies * copies / n if test == _TREND else copies * (1.0 - copies / (2.0 * n))
    return (case_copies - share * copies) ** 2 / (share * (1.0 - share) * spread) if spread > 1e-9 else np.nan, 1


@routine
def _model(sample: people.People, copies: Bytes, codes: Floats, table: Floats, typed: int) -> Mixture:
    """Predictors: the covariates, 1, then the SNP. A binary trait without covariates needs only its table."""
    count = len(sample.covariates)
    counted = sample.binary and count == 0
    rows = 6 if counted else typed
    model, row = empty_mixture(sample.binary, counted, count + 2, rows, np.full(1, rows)), 0
    for i in range(6 if counted else len(copies)):
        if counted:
            model.response[i], model.prior[i], model.design[1, i] = i % 2 * 2 - 1, table[i // 2, i % 2], codes[i // 2]
        elif copies[i] < 3:
            model.response[row], model.design[count + 1, row] = sample.response[i], codes[copies[i]]
            for j in range(count):
                model.design[j, row] = sample.covariates[j, i]
            row += 1
    for i in range(rows):
        model.design[count, i] = 1.0
    return model


@leaf
def _regress(model: Mixture, solver: Solver, sample: people.People, theta: Floats, out: Floats) -> float:
    """Fill in one SNP's statistic and estimate, and return the statistic to refer to χ²."""
    size, snp = len(theta), len(model.design) - 1
    for j in range(size):  # the SNP's direction comes last, so that leaving it out is the null
        theta[j] = sample.start[j] if j < snp else 0.0 if j == snp else sample.start[-1]
        for a in range(size):
            solver.directions[a, j] = a == (j if j < snp else size - 1 if j == snp else snp)
    null = maximise(model, solver, size - 1, theta, FOR_TESTS, -np.inf)
    ratio = 2.0 * (maximise(model, solver, size, theta, FOR_ESTIMATES, -np.inf) - null)
    if math.isnan(ratio):
        return np.nan
    for j in range(snp + 1 if newton.factorise(solver, size, model.information) else 0):
        if j != snp - 1 and not solver.diverged[j]:  # all but the intercept
            row = _ESTIMATE if j == snp else _COVARIATES + 2 * j
            unit = sample.scale[-1] / (1.0 if j == snp else sample.scale[j])
            for k in range(size):
                solver.base[k] = k == j
            out[row], out[row + 1] = theta[j] * unit, newton.standard_error(solver, size, solver.base) * unit
    out[_STATISTIC] = max(0.0, ratio)
    return out[_STATISTIC] * (1.0 if sample.binary else newton.small_sample_factor(len(model.response), size, 1))


@leaf
def _likeness(copies: Bytes, codes: Floats, table: Floats, recent: Floats, tested: int) -> float:
    """Put this SNP among the `recent` ones, as a unit vector, and return its largest correlation with the others."""
    n = total = squares = 0.0
    for k in range(3):
        size = table[k, 0] + table[k, 1]
        n, total, squares = n + size, total + size * codes[k], squares + size * codes[k] ** 2
    own, length = recent[tested % len(recent)], math.sqrt(max(1e-300, squares - total * total / n))
    none, one, two = (codes[0] - total / n) / length, (codes[1] - total / n) / length, (codes[2] - total / n) / length
    for i in range(len(own)):
        own[i] = (copies[i] == 0) * none + (copies[i] == 1) * one + (copies[i] == 2) * two
    largest = 0.0
    for earlier in range(max(0, tested - len(recent) + 1), tested):
        largest = max(largest, abs(dot(own, recent[earlier % len(recent)])))
    return largest


@kernel
def _fit(
    alleles: Bytes,
    allele_counts: Ints,
    trait: Floats,
    binary: bool,
    covariates: Floats,
    test: int,
    by_snp: Floats,
    overall: Floats,
) -> Ints:
    (count, n), loci, codes = covariates.shape[1:], alleles.shape[1], _CODES[test]
    size = count + 2 + (not binary)
    sample, solver, theta = people.empty_people(count, n, binary), newton.empty_solver(size), np.empty(size)
    copies, table, recent = np.empty(n, np.int8), np.empty((4, 2)), np.empty((min(loci, _WINDOW), n))
    status, likeness = np.zeros(len(trait), np.int64), np.empty(loci)
    for r in range(len(trait)):
        failure = people.load_people(sample, trait[r], covariates[r])
        tested, smallest, largest = 0, 1.0, 0.0
        for snp in range(loci if failure == people.FINE else 0):
            out = by_snp[snp, :, r]
            out[_COMMONEST] = _count_copies(alleles[r, snp], allele_counts[snp], copies)
            for k in range(4):
                everyone = cases = 0
                for i in range(n):
                    everyone, cases = everyone + (copies[i] == k), cases + ((copies[i] == k) & (sample.response[i] > 0))
                table[k, 0], table[k, 1] = everyone - cases, cases
            out[_TYPED] = typed = n - int(table[3, 0] + table[3, 1])
            lowest = table[0, 0] + table[0, 1] + (table[1, 0] + table[1, 1]) * (codes[1] == 0)
            highest = table[2, 0] + table[2, 1] + (table[1, 0] + table[1, 1]) * (codes[1] == codes[2])
            constant = max(lowest, highest, table[1, 0] + table[1, 1]) == typed
            if constant or (binary and not 0 < table[0, 1] + table[1, 1] + table[2, 1] < typed):
                continue
            if test >= _ALLELIC:
                statistic, df = _table_test(table, test)
                out[_STATISTIC] = statistic
            else:
                statistic, df = _regress(_model(sample, copies, codes, table, typed), solver, sample, theta, out), 1
            if not math.isnan(statistic):
                out[_P], out[_DF] = chi_square_tail(statistic, df), df
                likeness[tested] = _likeness(copies, codes, table, recent, tested) ** (1.5 if df == 2 else 1.0)
                tested += 1
                if out[_P] <= smallest:
                    smallest, largest = out[_P], statistic
        status[r] = _REGULAR if tested else _NO_TESTABLE_SNP if failure == people.FINE else _FIRST_OF_PEOPLE + failure
        if tested:
            log_none = math.log1p(-smallest) if smallest < 1.0 else -np.inf
            for k in range(1, tested if smallest < 1.0 else 0):
                log_none += math.log1p(-smallest * novelty(largest, likeness[k]))
            overall[0, r], overall[1, r] = largest, -math.expm1(log_none)
    return status
