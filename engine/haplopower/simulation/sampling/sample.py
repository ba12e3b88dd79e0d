"""The sample: people at random, or fixed numbers of cases and controls, whose status may be recorded wrongly."""

from typing import Annotated

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.numerics.arrays import Flags, Floats
from haplopower.settings import Whole
from haplopower.simulation.keys import PEOPLE, Keys, Part, sample_key
from haplopower.simulation.streams import uniforms

MOST_PEOPLE = 10_000_000
_Count = Annotated[Whole, Field(ge=1, le=MOST_PEOPLE)]


class SampleKeys(Keys):
    n: Annotated[_Count, Field(ge=2)] | None = sample_key(
        None,
        "the number of people, drawn at random",
        "{} people{at_random}",
        scale=PEOPLE,
        rivals=("cases", "controls"),
    )
    cases: _Count | None = sample_key(None, "a fixed number of cases", "{} cases", scale=PEOPLE, rivals=("n",))
    controls: _Count | None = sample_key(
        None, "a fixed number of controls", "{} controls", scale=PEOPLE, rivals=("n", "controls_per_case")
    )
    controls_per_case: float | None = sample_key(None, "in place of controls", "{} control(s) per case", gt=0, le=1000)
    misclassification_rate: float = sample_key(
        0.0,
        "the chance that a person's status is wrong",
        "a chance of {} that a person's status is wrong",
        ge=0,
        le=0.5,
    )
    affected_controls: float | None = sample_key(
        None,
        "the share of controls who are affected, in place of misclassification_rate",
        "a share of {} of controls who are affected",
        ge=0,
        le=1,
    )

    def resolved(self) -> "SampleKeys":
        """Checked, and with the number of controls in place of a ratio."""
        self.exactly_one("n", "cases")
        if self.cases is None:
            for key in ("controls", "controls_per_case", "affected_controls"):
                self.at_most_one("n", key)
            return self
        self.exactly_one("controls", "controls_per_case")
        controls = self.controls or max(1, round(self.cases * (self.controls_per_case or 1)))
        if self.cases + controls > MOST_PEOPLE:
            raise InputError(f"the sample has {self.cases + controls:,} people, and the limit is {MOST_PEOPLE:,}.")
        affected = None if self.affected_controls == self.misclassification_rate else self.affected_controls
        return self.changed(controls=controls, controls_per_case=None, affected_controls=affected)


class Sample(Part):
    name = "sampling"
    declares = SampleKeys
    revision = 2

    keys: SampleKeys

    def __init__(self, keys: SampleKeys) -> None:
        self.keys = keys = keys.resolved()
        self.cases = keys.cases or 0  # 0 for a random sample
        self.people = keys.n or self.cases + (keys.controls or 0)
        self.wrong_cases = keys.misclassification_rate
        self.wrong_controls = self.wrong_cases if keys.affected_controls is None else keys.affected_controls

    @property
    def labels(self) -> Flags:
        """With fixed numbers, who is recorded as a case."""
        return np.arange(self.people) < self.cases

    def affected(self, key: int, first: int, count: int) -> Flags:
        """With fixed numbers, each person's true status in each data set."""
        labels = np.tile(self.labels, (count, 1))
        if not (self.wrong_cases or self.wrong_controls):
            return labels
        return labels != (uniforms(key, first, labels.shape) < np.where(labels, self.wrong_cases, self.wrong_controls))

    def misclassify(self, key: int, first: int, statuses: Floats) -> None:
        """Those of a random sample."""
        if self.wrong_cases:
            statuses[:] = statuses != (uniforms(key, first, statuses.shape) < self.wrong_cases)

    @property
    def share_affected(self) -> float:
        """With fixed numbers, in truth."""
        return (self.cases * (1 - self.wrong_cases) + (self.people - self.cases) * self.wrong_controls) / self.people

    def case_share(self, prevalence: float) -> float:
        """As recorded."""
        if self.cases:
            return self.cases / self.people
        return self.wrong_cases + (1 - 2 * self.wrong_cases) * prevalence

    def implications(self, prevalence: float) -> dict[str, float]:
        facts = {"prevalence": prevalence} if self.cases else {}
        return facts | {"case_proportion": self.case_share(prevalence)}
