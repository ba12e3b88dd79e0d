"""All that shapes a trait besides the genes: its baseline, covariates and subpopulations."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field

from haplopower.errors import InputError
from haplopower.numerics.arrays import Floats
from haplopower.settings import Proportion, Settings, shown
from haplopower.simulation.cells import Cells, StructureKeys
from haplopower.simulation.sampling import SampleKeys


def _not_percent(value: Any) -> Any:
    if type(value) in (int, float) and 1 <= value < 100:
        raise ValueError(f"it should be a share below 1; for {value:g}%, write {value / 100:g}")
    return value


Effect = Annotated[float, Field(ge=-1e6, le=1e6)]
Ratio = Annotated[float, Field(ge=1e-6, le=1e6)]
Risk = Annotated[float, Field(ge=1e-12, le=1 - 1e-12), BeforeValidator(_not_percent)]
MOST_LOG_ODDS = 50


class BackgroundKeys(Settings):
    prevalence: Risk | None = Field(None, description="the share of the population that is affected")
    case_proportion: Risk | None = Field(None, description="the expected share of cases in a random sample")
    covariate_effects: list[Effect] = Field(
        [], max_length=100, description="log odds per unit of each standard normal covariate"
    )
    binary_covariate_effects: list[Effect] = Field([], max_length=10, description="log odds of each 0/1 covariate")
    binary_covariate_frequencies: list[Proportion] = Field([], description="the share of 1s in each 0/1 covariate")
    subpopulation_odds_ratio: Ratio | None = Field(None, description="of the second subpopulation against the first")
    subpopulation_effect: Effect | None = Field(None, description="the same as log odds, or as a difference in means")

    def check(self, structure: StructureKeys, sample: SampleKeys) -> None:
        """A trait adds the checks of its own keys."""
        self.at_most_one("subpopulation_odds_ratio", "subpopulation_effect")
        if self.case_proportion is not None and sample.cases is not None:
            raise InputError(
                f"case_proportion = {self.case_proportion:g} and cases = {sample.cases} contradict each other: the "
                "numbers of cases and controls fix the proportion. Give the population's prevalence instead."
            )
        if self.prevalence is not None and self.case_proportion is not None:
            raise InputError(
                f"prevalence = {self.prevalence:g} and case_proportion = {self.case_proportion:g} contradict each "
                "other. Keep one; for a case-control sample, give prevalence with cases and controls."
            )
        if len(self.binary_covariate_effects) != len(self.binary_covariate_frequencies):
            raise InputError(
                f"binary_covariate_frequencies = {shown(self.binary_covariate_frequencies)}: give one for each of the "
                f"{len(self.binary_covariate_effects)} binary_covariate_effects."
            )
        if self.stratum_effect and structure.subpopulation_frequencies is None:
            raise InputError("a subpopulation's risk is given without subpopulation_frequencies; add those.")

    @property
    def risk(self) -> float | None:
        return self.prevalence or self.case_proportion

    @property
    def stratum_effect(self) -> float:
        return self.subpopulation_effect or math.log(self.subpopulation_odds_ratio or 1.0)

    @property
    def covariates(self) -> dict[str, float]:
        """Their effects by name: the normal ones first."""
        effects = [*self.covariate_effects, *self.binary_covariate_effects]
        return {f"z{number}": effect + 0.0 for number, effect in enumerate(effects, 1)}

    def offsets(self, cells: Cells) -> Floats:
        return cells.exposures @ np.array(self.binary_covariate_effects) + self.stratum_effect * cells.subpopulation

    def at_risk(self, risk: float) -> Self:
        """Rounded, so that replicates do not hang on the last bits of an integral."""
        rounded = min(max(float(f"{risk:.12g}"), 1e-12), 1 - 1e-12)
        return self.model_copy(update={"prevalence": rounded, "case_proportion": None})

    def content(self) -> dict[str, Any]:
        exposed = self.binary_covariate_frequencies
        return {"risk": self.risk, "covariates": self.covariates, "exposed": exposed, "stratum": self.stratum_effect}


def require_log_odds(*values: float) -> None:
    if max(map(abs, values), default=0) > MOST_LOG_ODDS:
        raise InputError(
            f"an effect of {max(values, key=abs):g} is too large for log odds; the limit is ±{MOST_LOG_ODDS}. "
            "Is it an odds ratio?"
        )
