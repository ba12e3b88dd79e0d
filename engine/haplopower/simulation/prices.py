"""What a study costs. Prices change no data, so they are no part of a simulator, or of its identity."""

from collections.abc import Mapping
from typing import Any

from haplopower.errors import InputError
from haplopower.simulation.keys import Keys, sample_key
from haplopower.simulation.sampling.sample import Sample

_RANGE = {"ge": 0, "le": 1e12}


class Prices(Keys):
    """In any one currency."""

    person_cost: float | None = sample_key(None, "the price of each person", "a cost of {} per person", **_RANGE)
    case_cost: float | None = sample_key(None, "the price of each case", "a cost of {} per case", **_RANGE)
    control_cost: float | None = sample_key(None, "the price of each control", "a cost of {} per control", **_RANGE)
    snp_cost: float | None = sample_key(
        None, "the price of typing one SNP in one person", "a cost of {} per person and typed SNP", **_RANGE
    )

    @classmethod
    def among(cls, keys: Mapping[str, Any]) -> "Prices":
        """Of a scenario's keys."""
        return cls.parse({name: keys[name] for name in cls.model_fields if name in keys})

    def _of_case_and_control(self, sample: Sample) -> tuple[float, float]:
        """A price that was forgotten is not taken for 0, which would make that group look free."""
        if not sample.cases:
            self.refuse(("case_cost", "control_cost"), "is for fixed numbers of cases. With n, give person_cost.")
        case = self.person_cost if self.case_cost is None else self.case_cost
        control = self.person_cost if self.control_cost is None else self.control_cost
        if (case is None) != (control is None):
            given, lacking = ("control_cost", "case_cost") if case is None else ("case_cost", "control_cost")
            raise InputError(f"{given} needs {lacking} beside it; add that, as 0 if they are free.")
        return case or 0.0, control or 0.0

    def cost(self, sample: Sample, snps: int) -> float | None:
        """With so many typed SNPs. None if there are no prices."""
        if not self.identity:
            return None
        case, control = self._of_case_and_control(sample)
        typing = sample.people * snps * (self.snp_cost or 0.0)
        return round(sample.cases * case + (sample.people - sample.cases) * control + typing, 6)
