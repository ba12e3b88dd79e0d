"""What a trait model must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.outcomes import Causes, Fits, Scores, Truth
from haplopower.settings import Settings


class Simulator(ABC):
    """One scenario: a population, a trait and a sample. Making one checks them; it must pickle."""

    # For "population", "trait" and "sample", the groups of keys that the section may hold.
    sections: ClassVar[Mapping[str, tuple[type[Settings], ...]]]

    layout: Layout
    truth: Truth
    causes: Causes = Causes()
    revision: ClassVar[int] = 1
    population: Any = None  # a Population, where the people are drawn from one
    # All that decides the data, and nothing else, as JSON. It seeds the replicates and names them in the store.
    content: dict[str, Any]

    @classmethod
    @abstractmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> "Simulator":
        """From the keys of each section; paths are relative to `folder`. Raises InputError."""

    @abstractmethod
    def draw(self, key: int, first: int, count: int) -> Batch:
        """Replicates `first` to `first + count`. Each depends on the stream key and its own number alone."""

    @abstractmethod
    def null_twin(self) -> "Simulator":
        """The same with no genetic effect on the trait; itself if it has none."""

    @abstractmethod
    def implications(self) -> dict[str, Any]:
        """What the keys imply, for `check` and the report: text, numbers, or tables of them."""

    @property
    def revisions(self) -> dict[str, int]:
        """Of the parts that draw the data, by name. Stored results are keyed on them."""
        return {type(self).__name__: self.revision}

    def require_haplotype(self, name: str) -> None:
        """Raise InputError if no data set can show it."""
        if self.population is not None:
            self.population.find(name)

    def score(self, fits: Fits, key: int, first: int) -> Scores:
        """Hold a method's choices on the replicates from `first` against the truth."""
        return {
            (target, "recovery"): (fits.targets[target]["choice"] == true).astype(float)
            for target, true in self.truth.choices.items()
            if "choice" in fits.targets.get(target, {})
        }


def parse_groups(model: type[Simulator], sections: Mapping[str, Mapping[str, Any]]) -> list[Any]:
    """Each of a model's groups of keys, in the order of its `sections`. All their mistakes are reported at once."""
    groups, problems = [], []
    for name, kinds in model.sections.items():
        for kind in kinds:
            try:
                groups.append(kind.parse({key: v for key, v in sections[name].items() if key in kind.model_fields}))
            except InputError as error:
                problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return groups
