"""The four methods: their options, and their results by name."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.genetics.outcomes import Causes, Fits
from haplopower.methods.base import Outputs, Parameter, Test, TestingMethod, require_one_region, wald_fields
from haplopower.methods.blind_spots import unfitted_interaction
from haplopower.methods.gene_tests import fit
from haplopower.methods.gene_tests.variants import carriers_of
from haplopower.numerics.arrays import Floats

EFFECT = "burden"
_Shape = Annotated[float, Field(gt=0, le=100)]


class GeneTest(TestingMethod):
    takes_carriers: ClassVar = True
    test: ClassVar[int]

    weights: list[_Shape] = Field(
        [1, 25],
        min_length=2,
        max_length=2,
        description="a and b of the beta density that weighs a variant by its frequency; [1, 1] weighs all alike",
    )
    max_frequency: float = Field(0.5, gt=0, le=0.5, description="of a variant's minor allele in the sample")

    def outputs(self, layout: Layout) -> Outputs:
        require_one_region(layout)
        return Outputs(fit.STATUSES, fit.FAILURES, {"association": Test()})

    def blind_spots(self, layout: Layout, causes: Causes) -> list[str]:
        return unfitted_interaction(causes)

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        return self.fit_and_describe(batch, np.empty((0, fit.OF_A_VARIANT)))

    def fit_and_describe(self, batch: Batch, loci: Floats) -> Fits:
        """For a batch of one, `loci` gets a row for each."""
        shape = float(self.weights[0]), float(self.weights[1])
        options = fit.Options(self.test, shape, float(self.max_frequency), self.is_classical)
        out, binary = np.full((fit.RESULTS, len(batch)), np.nan), batch.layout.outcome is TraitType.BINARY
        status = fit.fit_batch(carriers_of(batch), batch.trait, binary, batch.covariates, options, out, loci)
        targets = {"association": {"statistic": out[fit.STATISTIC], "p": out[fit.P]}}
        if self.test == fit.BURDEN:
            targets[EFFECT] = wald_fields(out[fit.ESTIMATE], out[fit.SE])
        return Fits(status, targets)


class Burden(GeneTest):
    view: ClassVar = "haplopower.methods.gene_tests.view:BurdenView"
    test: ClassVar = fit.BURDEN

    def outputs(self, layout: Layout) -> Outputs:
        own = super().outputs(layout)
        effect = Parameter(note="for each minor allele of average weight", selected_by="association")
        return Outputs(own.statuses, own.failures, own.tests, {EFFECT: effect})


class Skat(GeneTest):
    view: ClassVar = "haplopower.methods.gene_tests.view:SkatView"
    test: ClassVar = fit.SKAT


class SkatO(GeneTest):
    view: ClassVar = "haplopower.methods.gene_tests.view:SkatOView"
    test: ClassVar = fit.SKAT_O


class Acat(GeneTest):
    view: ClassVar = "haplopower.methods.gene_tests.view:AcatView"
    test: ClassVar = fit.ACAT
