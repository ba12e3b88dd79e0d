"""The `btn` method: its options, and its results by name."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, located
from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.outcomes import Fits
from haplopower.genetics.pairs import coding_of, decode, encode
from haplopower.methods.base import Method, Outputs, Parameter, Test, log_wald_fields, require_one_region, wald_fields
from haplopower.methods.btn import fit
from haplopower.methods.haplotype_em import haplotype_frequencies
from haplopower.settings import Name, shown

_TESTS = ("association", "additive", "dominance")
_EFFECTS = ("intercept", "additive", "dominance")
_ODDS_RATIOS = ("odds_ratio_1_vs_0", "odds_ratio_2_vs_0", "odds_ratio_2_vs_1")
_INTERVAL_NOTE = "estimates and intervals do not allow for the selection of the haplotype"
_TEST_NOTE = "the test does not allow for the selection of the haplotype"


class Btn(Method):
    risk_haplotype: Name | None = Field(None, description='a haplotype fixed in advance; in a study also "true"')
    min_frequency: float = Field(0.005, ge=0, lt=1, description="the lowest frequency of a candidate haplotype")
    adjust: bool = Field(True, description="whether p-values allow for the selection of the haplotype")
    estimator: Literal["ml", "firth"] = "ml"

    def outputs(self, layout: Layout) -> Outputs:
        require_one_region(layout)
        if not layout.binary:
            raise InputError("it needs a binary trait.")
        self._options(layout)
        selects = self.risk_haplotype is None
        tests = {name: Test(note=_TEST_NOTE if selects and not self.adjust else "") for name in _TESTS}
        parameters = {
            name: Parameter("risk_haplotype", name in _TESTS, _INTERVAL_NOTE if selects else "")
            for name in (*_EFFECTS, *_ODDS_RATIOS, *layout.covariates)
        }
        return Outputs(
            fit.STATUSES, fit.FAILURES, tests | dict.fromkeys(layout.covariates, Test(plotted=False)), parameters
        )

    def _options(self, layout: Layout) -> fit.Options:
        region, code = layout.regions[0], -1
        coding = coding_of(region)
        if self.risk_haplotype is not None:
            with located(f"risk_haplotype = {shown(self.risk_haplotype)}"):
                code = encode(region.haplotype_alleles(self.risk_haplotype), coding)
        return fit.Options(code, self.min_frequency, self.adjust and code < 0, self.estimator == "firth")

    def _results(self, batch: Batch) -> fit.Results:
        count, covariates = len(batch), len(batch.layout.covariates)
        rows = (3, *[fit.GENETIC_TESTS + covariates] * 2, *[fit.GENETIC_ESTIMATES + covariates] * 2)
        out = fit.Results(
            np.empty(count, np.int64), np.full(count, -1), *(np.full((size, count), np.nan) for size in rows)
        )
        coding = coding_of(batch.layout.regions[0])
        fit.fit_batch(batch.alleles, batch.trait, batch.covariates, coding, self._options(batch.layout), out)
        return out

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        out, region, covariates = self._results(batch), batch.layout.regions[0], batch.layout.covariates
        targets: dict[str, dict[str, Any]] = {}
        for name, statistic, p in zip((*_TESTS, *covariates), out.statistic, out.p, strict=True):
            targets[name] = {"statistic": statistic, "p": p}
        for name, estimate, se in zip((*_EFFECTS, *_ODDS_RATIOS, *covariates), out.estimate, out.se, strict=True):
            fields = log_wald_fields if name in _ODDS_RATIOS else wald_fields
            targets.setdefault(name, {}).update(fields(estimate, se))
        codes, which = np.unique(out.haplotype, return_inverse=True)
        names = np.array([region.haplotype_name(alleles) for alleles in decode(codes.clip(0), coding_of(region))])
        targets["risk_haplotype"] = {"choice": np.where(codes < 0, "", names)[which]}
        return Fits(out.status, targets)

    def details(self, batch: Batch, key: int) -> dict[str, Any]:
        frequencies = haplotype_frequencies(batch)
        chosen = str(self.fit(batch, key, 0).targets["risk_haplotype"]["choice"][0])
        names = [name for name, frequency in frequencies.items() if frequency >= self.min_frequency - 1e-10]
        candidates = [
            self._candidate(batch, name) | {"frequency": frequencies[name]}
            for name in ((names if self.risk_haplotype is None else [chosen]) if chosen else [])
        ]
        return {
            "haplotypes": frequencies,
            "risk_haplotype": chosen or None,
            "candidates": candidates,
            "warnings": [f"The {_INTERVAL_NOTE}."] if len(candidates) > 1 else [],
        }

    def _candidate(self, batch: Batch, name: str) -> dict[str, Any]:
        """One row of the paper's Table 5. Its p-value is for that haplotype alone."""
        out = self.model_copy(update={"risk_haplotype": name})._results(batch)
        null, loglik, penalised = out.loglik[:, 0].tolist()
        return {
            "haplotype": name,
            "status": (fit.STATUSES + fit.FAILURES)[out.status[0]],
            "loglik": loglik,
            "null_loglik": null,
            "aic": -2 * loglik + 2 * (3 + len(batch.layout.covariates)),
            "statistic": float(out.statistic[0, 0]),
            "p": float(out.p[0, 0]),
        } | ({} if math.isnan(penalised) else {"penalised_loglik": penalised})
