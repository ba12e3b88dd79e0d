"""The `single_snp` method: its options, and its results by name."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, listing
from haplopower.genetics.coding import OF_THE_SAMPLE
from haplopower.genetics.data import Batch, Layout, Locus, TraitType
from haplopower.genetics.outcomes import CausalHaplotype, Causes, Fits
from haplopower.genetics.scope import Scope
from haplopower.methods.base import Outputs, Parameter, Test, TestingMethod, position_of_partner, wald_fields
from haplopower.methods.blind_spots import (
    OPPOSITE_ACTION,
    best_tags,
    diluted_by,
    main_haplotypes,
    other_interaction_action,
    unfitted_interaction,
)
from haplopower.methods.cox import snps as cox
from haplopower.methods.cox.risk_sets import sorted_keys
from haplopower.methods.selection import LEAD, leads
from haplopower.methods.single_snp import interaction
from haplopower.methods.single_snp.alleles import Alleles, counted_name, roles_of
from haplopower.methods.single_snp.fit import FAILURES, STATUSES, fit_batch
from haplopower.methods.single_snp.genotypes import ALLELIC, TESTS
from haplopower.methods.single_snp.regression import COVARIATES, ESTIMATE, SE, STATISTIC, P
from haplopower.numerics.arrays import Floats, Ints
from haplopower.settings import shown


class SingleSnp(TestingMethod):
    revision: ClassVar = 4
    view: ClassVar = "haplopower.methods.single_snp.view:SingleSnpView"
    outcomes: ClassVar = tuple(TraitType)

    test: Literal["additive", "dominant", "recessive", "allelic", "trend", "genotypic"] = Field(
        "additive", description="the first three are regressions, with estimates; the rest are tests of a table"
    )
    allele: Alleles | None = Field(
        None, description='the allele that is counted: one for every SNP that has it, or by SNP, as in { rs1 = "G" }'
    )
    interaction: str | None = Field(None, description="a covariate that each SNP's code interacts with")

    @property
    def takes_all_regions(self) -> bool:
        return True

    @property
    def is_regression(self) -> bool:
        return TESTS.index(self.test) < ALLELIC

    @property
    def uses_covariates(self) -> bool:
        return self.is_regression or not self.is_classical

    @property
    def df(self) -> int:
        """Of a SNP's regression test."""
        return 1 if self.interaction is None else interaction.JOINT_DF

    def takes_counts(self, layout: Layout) -> bool:
        return OF_THE_SAMPLE not in roles_of(self.allele, layout.loci).set_apart

    def scope(self, layout: Layout) -> Scope:
        dominance = self.test in ("dominant", "recessive", "genotypic")
        return Scope(snps=True, dominance=dominance, unadjusted=not self.uses_covariates)

    def outputs(self, layout: Layout) -> Outputs:
        if not self.is_regression and layout.outcome is not TraitType.BINARY:
            raise InputError(f'test = "{self.test}" needs a binary trait; use "additive".')
        if self.interaction is not None and layout.outcome is not TraitType.SURVIVAL:
            raise InputError("interaction needs a survival trait; for any other, btn has it.")
        indicators = [locus.name for locus in layout.loci if locus.written == "indicator"]
        if indicators and self.test in ("allelic", "recessive"):
            raise InputError(f'test = "{self.test}" needs genotypes, and {indicators[0]} is a 0/1 indicator.')
        names, counted = [locus.name for locus in layout.loci], self._counted_in_study(layout)
        note = "the test ignores the covariates" if layout.covariates and not self.uses_covariates else ""
        if counted and self.test in OPPOSITE_ACTION:
            note = f"the test counts {listing((f'{allele} at {snp}' for snp, allele in counted.items()), 5)}"
        tests = {"association": Test(note=note)} | dict.fromkeys(names, Test(plotted=False, note=note))
        parameters = {}
        if self.is_regression:
            notes = {snp: f"the estimate is for allele {allele}" for snp, allele in counted.items()}
            parameters = {
                name: Parameter(plotted=False, note=notes.get(name, ""), selected_by="association", df=self.df)
                for name in names
            }
        beside = Parameter(plotted=False, note="from the regression on the SNP with the smallest p-value")
        parameters |= dict.fromkeys(layout.covariates if self.is_regression else (), beside)
        outputs = Outputs(
            cox.STATUSES if layout.outcome is TraitType.SURVIVAL else STATUSES, FAILURES, tests, parameters
        )
        if self.interaction is None:
            return outputs
        position_of_partner(self.interaction, layout)
        only = counted.get(names[0], "") if len(names) == 1 else ""
        return interaction.with_interaction(outputs, self.interaction, self.test, only)

    def _counted_in_study(self, layout: Layout) -> dict[str, str]:
        """The counted allele by SNP, where the layout has a population. For real data, details.py has them."""
        roles = roles_of(self.allele, layout.loci)
        return {
            locus.name: counted_name(locus, set_apart, named)
            for locus, set_apart, named in zip(layout.loci, roles.set_apart, roles.counted, strict=True)
            if locus.frequencies and locus.written != "indicator"
        }

    def blind_spots(self, layout: Layout, causes: Causes) -> list[str]:
        missed = [self._miscounted(layout, haplotype) for haplotype in main_haplotypes(causes)]
        counting = missed[:1] if all(missed) else []
        fitted = self.interaction or ""
        return counting + unfitted_interaction(causes, fitted) + other_interaction_action(causes, fitted, self.test)

    def _miscounted(self, layout: Layout, haplotype: CausalHaplotype) -> str:
        """What is amiss at all the SNPs that tag it best; or nothing."""
        loci, sentences = layout.loci, []
        roles = roles_of(self.allele, loci)
        for locus, allele in best_tags(layout, haplotype):
            snp = loci.index(locus)
            setting = shown(locus.alleles[allele])
            if len(loci) > 1:
                setting = f"{{ {shown(locus.name)} = {setting} }}"
            fault = self._fault(haplotype, locus, allele, int(roles.set_apart[snp]), bool(roles.counted[snp]), setting)
            sentences.append(fault)
        return sentences[0] if sentences and all(sentences) else ""

    def _fault(
        self, haplotype: CausalHaplotype, locus: Locus, allele: int, set_apart: int, named: bool, setting: str
    ) -> str:
        """At one SNP, where the haplotype has `allele`. `setting` is the value of the option that counts that one."""
        own, counted = locus.alleles[allele], counted_name(locus, set_apart, named)
        if others := diluted_by(locus, allele, set_apart):
            return (
                f"takes {own} as one allele with {listing(others, 5)} at {locus.name}, which dilutes the effect of "
                f"{haplotype.name}. Set allele = {setting}."
            )
        if self.test not in OPPOSITE_ACTION:
            return ""
        opposite = OPPOSITE_ACTION[self.test]
        if (allele == set_apart) == named:  # the haplotype's allele is counted
            if haplotype.action == opposite:
                return f"tests for a {self.test} effect, and that of {haplotype.name} is {opposite}."
            return ""
        if haplotype.action == opposite or (named and haplotype.action != self.test):
            return ""  # the true model seen from the other allele, or one that was asked for
        return (
            f"counts {counted} at {locus.name}, where the causal haplotype {haplotype.name} has {own}, so it tests "
            f"{own} as {opposite} and not as {self.test}. Set allele = {setting}."
        )

    def _cox_results(self, batch: Batch) -> tuple[Ints, Floats, Floats]:
        layout, rows = batch.layout, COVARIATES + 2 * len(batch.layout.covariates) + interaction.ROWS
        by_snp, overall = np.full((len(batch), len(layout.loci), rows), np.nan), np.full((len(batch), 4), np.nan)
        partner = cox.NO_PARTNER if self.interaction is None else position_of_partner(self.interaction, layout)
        data = batch.alleles, roles_of(self.allele, layout.loci), sorted_keys(batch.trait), batch.covariates
        status = cox.fit_snps(*data, cox.Options(TESTS.index(self.test), partner, self.is_classical), by_snp, overall)
        return status, by_snp.transpose(1, 2, 0).copy(), overall.T.copy()

    def results(self, batch: Batch) -> tuple[Ints, Floats, Floats]:
        """The statuses, each SNP's results as [SNP, result, data set], and the overall statistics and p-values."""
        if batch.layout.outcome is TraitType.SURVIVAL:
            return self._cox_results(batch)
        layout, rows = batch.layout, COVARIATES + 2 * len(batch.layout.covariates)
        by_snp, overall = np.full((len(batch), len(layout.loci), rows), np.nan), np.full((len(batch), 2), np.nan)
        covariates = batch.covariates if self.uses_covariates else np.empty((len(batch), 0, batch.trait.shape[1]))
        data = (
            batch.alleles,
            roles_of(self.allele, layout.loci),
            batch.trait,
            layout.outcome is TraitType.BINARY,
            covariates,
            batch.unit_counts,
        )
        status = fit_batch(*data, TESTS.index(self.test), self.is_classical, by_snp, overall)
        return status, by_snp.transpose(1, 2, 0).copy(), overall.T.copy()

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        status, by_snp, overall = self.results(batch)
        fields = {"statistic": by_snp[:, STATISTIC], "p": by_snp[:, P]}
        if self.is_regression:
            fields |= wald_fields(by_snp[:, ESTIMATE], by_snp[:, SE]) | {LEAD: leads(by_snp[:, P], self.df)}
        targets = {"association": {"statistic": overall[0], "p": overall[1]}}
        for locus, *own in zip(batch.layout.loci, *fields.values(), strict=True):
            targets[locus.name] = dict(zip(fields, own, strict=True))
        best = by_snp[np.nan_to_num(by_snp[:, P], nan=2.0).argmin(axis=0), COVARIATES:, np.arange(len(batch))].T
        for j, name in enumerate(batch.layout.covariates if self.is_regression else ()):
            targets[name] = wald_fields(best[2 * j], best[2 * j + 1])
        if self.interaction is not None:
            targets[interaction.NAME] = interaction.interaction_fields(by_snp, overall[2], overall[3])
        return Fits(status, targets)
