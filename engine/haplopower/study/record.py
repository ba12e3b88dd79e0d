"""The record of a study in its results folder: all that a summary or report needs besides the replicates."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field

from haplopower.genetics.outcomes import Truth
from haplopower.methods.base import Outputs

FORMAT_VERSION = 2


@dataclass(frozen=True)
class MethodRecord:
    label: str
    key: str
    outputs: int  # a position in Record.outputs
    revision: str = ""  # format 1 has none


@dataclass(frozen=True)
class ScenarioRecord:
    values: dict[str, Any]
    implications: dict[str, Any]
    key: str
    truth: Truth
    covariates: tuple[str, ...]
    twin_key: str | None
    twin_nulls: tuple[str, ...]
    methods: list[MethodRecord]
    revisions: dict[str, int] = field(default_factory=dict)  # of the simulator's parts; format 1 has none
    cautions: tuple[str, ...] = ()  # sentences on what in the design, or in a method's options, may mislead


class Record(BaseModel):
    format_version: int
    versions: dict[str, str]
    name: str
    title: str
    seed: int
    replicates: int  # the most that any scenario and method has
    counts: dict[str, int]  # where one has fewer, by "scenario key-method key"
    alpha: list[float]
    study: dict[str, Any]  # the study file's keys
    outputs: list[Outputs]
    scenarios: list[ScenarioRecord] = Field(min_length=1)

    @property
    def varied(self) -> list[str]:
        return list(self.scenarios[0].values)

    def count(self, scenario_key: str, method_key: str) -> int:
        return self.counts.get(f"{scenario_key}-{method_key}", self.replicates)

    def cells(self) -> dict[tuple[str, str], Outputs]:
        """By (scenario key, method key), for all the replicates that the study needs."""
        return {
            (key, method.key): self.outputs[method.outputs]
            for scenario in self.scenarios
            for key in (scenario.key, scenario.twin_key)
            for method in scenario.methods
            if key is not None
        }
