"""The `haplotype_glm` method: its options, and its results by name.

Which haplotypes are common, and which is the commonest, changes from one data set to the next. So a study gets the
overall test, the covariates, and the one haplotype named in advance; `details` has them all.
"""

from collections import Counter
from typing import Any

import numpy as np
from pydantic import Field
from scipy import special

from haplopower.errors import InputError, located
from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.outcomes import Fits
from haplopower.genetics.pairs import coding_of, encode, haplotype_names
from haplopower.genetics.phasing import ABSENT
from haplopower.methods.base import Method, Outputs, Parameter, Test, require_one_region, wald_fields
from haplopower.methods.haplotype_glm.fit import FAILURES, STATUSES, Options, Regression, fit_batch
from haplopower.numerics.arrays import Floats, Ints
from haplopower.settings import Name, shown

_NOTE = "additive is per copy of the risk haplotype against the baseline haplotype, in a model with no dominance"


def _wald(estimate: Floats, se: Floats, residual_df: Floats | None) -> dict[str, Floats]:
    """The statistic is the squared ratio. A continuous trait has a residual df, and takes Student's t."""
    fields, ratio = wald_fields(estimate, se), np.abs(estimate / se)
    if residual_df is None:
        return fields | {"statistic": ratio**2, "p": 2 * special.ndtr(-ratio)}
    half, p = special.stdtrit(residual_df, 0.975) * se, 2 * special.stdtr(residual_df, -ratio)
    return fields | {"lower": estimate - half, "upper": estimate + half, "statistic": ratio**2, "p": p}


class HaplotypeGlm(Method):
    min_frequency: float = Field(0.01, ge=0, lt=1, description="haplotypes no commoner than this share one term")
    baseline: Name | None = Field(None, description="the haplotype that the others are compared with")
    risk_haplotype: Name | None = Field(
        None, description='a haplotype whose effect is reported as additive; in a study also "true"'
    )

    def outputs(self, layout: Layout) -> Outputs:
        require_one_region(layout)
        self._options(layout)
        tests, parameters = {"association": Test()}, {}
        if self.risk_haplotype is not None:
            tests["additive"] = Test(note=_NOTE)
            parameters["additive"] = Parameter(("risk_haplotype",), note=_NOTE, scale="per copy")
        tests |= dict.fromkeys(layout.covariates, Test(plotted=False))
        parameters |= dict.fromkeys(layout.covariates, Parameter(plotted=False))
        return Outputs(STATUSES, FAILURES, tests, parameters)

    def _options(self, layout: Layout) -> Options:
        region, codes = layout.regions[0], []
        coding = coding_of(region)
        for option, name in (("baseline", self.baseline), ("risk_haplotype", self.risk_haplotype)):
            with located(f"{option} = {shown(name)}"):
                codes.append(-1 if name is None else encode(region.haplotype_alleles(name), coding))
        if codes[0] == codes[1] >= 0:
            raise InputError(f"baseline and risk_haplotype are both {self.baseline}; choose another baseline.")
        return Options(layout.binary, self.min_frequency, codes[0], codes[1])

    def _results(self, batch: Batch) -> tuple[Ints, Floats, Regression]:
        layout = batch.layout
        status, out = np.empty(len(batch), np.int64), np.full((2 + len(layout.covariates), 2, len(batch)), np.nan)
        coding, options = coding_of(layout.regions[0]), self._options(layout)
        return status, out, fit_batch(batch.alleles, batch.trait, batch.covariates, coding, options, status, out)

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        fits, region = self._fits(batch.layout, *self._results(batch)[:2]), batch.layout.regions[0]
        if self.risk_haplotype is not None:  # so that its effect is held against the truth only if it is the true one
            name = region.haplotype_name(region.haplotype_alleles(self.risk_haplotype))
            fits.targets["risk_haplotype"] = {"choice": np.full(len(batch), name)}
        return fits

    def details(self, batch: Batch, key: int) -> dict[str, Any]:
        return self.examine(batch, key)[1]

    def examine(self, batch: Batch, key: int) -> tuple[Fits, dict[str, Any]]:
        status, out, result = self._results(batch)
        return self._fits(batch.layout, status, out), self._details(batch.layout, result)

    def _fits(self, layout: Layout, status: Ints, out: Floats) -> Fits:
        (statistic, size), *rows = out
        df, residual_df = size - 1 - len(layout.covariates), None if layout.binary else layout.people - size
        if residual_df is None:
            p = special.chdtrc(df, statistic)
        else:  # the F test when phase is known; chi-square would reject too often in small samples
            p = special.fdtrc(df, residual_df, np.expm1(statistic / layout.people) * residual_df / df)
        targets = {"association": {"statistic": statistic, "p": p}}
        if self.risk_haplotype is not None:
            targets["additive"] = _wald(rows[0][0], rows[0][1], residual_df)
        for name, (estimate, se) in zip(layout.covariates, rows[1:], strict=True):
            targets[name] = _wald(estimate, se, residual_df)
        return Fits(status, targets)

    def _details(self, layout: Layout, result: Regression) -> dict[str, Any]:
        region = layout.regions[0]
        if result.status >= len(STATUSES):
            return {}
        present = np.flatnonzero(result.frequencies > ABSENT)
        names = dict(zip(present.tolist(), haplotype_names(result.haplotypes[present], region), strict=True))
        order = sorted(names, key=lambda h: (-result.frequencies[h], names[h]))
        sharing = Counter(result.term[present])
        pooled = [h for h in order if result.term[h] >= 0 and sharing[result.term[h]] > 1]
        terms = {names[h]: result.term[h] for h in order if result.term[h] >= 0 and h not in pooled}
        terms |= {"rare": result.term[pooled[0]]} if pooled else {}
        residual_df = None if layout.binary else np.array(layout.people - len(result.estimate), float)
        fields = _wald(result.estimate, result.se, residual_df)

        def of_term(term: int, *wanted: str) -> dict[str, float]:
            return {field: float(fields[field][term]) for field in wanted}

        with np.errstate(over="ignore"):
            odds_ratios = {
                name: {field: float(np.exp(fields[field][term])) for field in ("estimate", "lower", "upper")}
                for name, term in terms.items()
            }
        return {
            "tests": {name: of_term(term, "statistic", "p") for name, term in terms.items()},
            "estimates": {
                name: of_term(term, "estimate", "se", "lower", "upper")
                for name, term in ({"intercept": 0} | terms).items()
            },
            "haplotypes": {names[h]: float(result.frequencies[h]) for h in order},
            "baseline": names[result.baseline],
            "pooled_as_rare": [names[h] for h in pooled],
            "df": len(terms),
            "loglik": result.loglik,
            "null_loglik": result.null_loglik,
        } | ({"odds_ratios": odds_ratios} if layout.binary else {})
