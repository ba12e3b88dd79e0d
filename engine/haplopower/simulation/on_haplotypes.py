"""What the traits share that are a regression on a population of haplotypes, with covariates and subpopulations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from haplopower.genetics.data import Batch
from haplopower.numerics.arrays import Floats
from haplopower.simulation.background import BackgroundKeys
from haplopower.simulation.base import Simulator, parse_groups
from haplopower.simulation.cells import StructureKeys, structure_implications
from haplopower.simulation.population import Population, PopulationKeys, build_population
from haplopower.simulation.risk import penetrances
from haplopower.simulation.sampling import Predictor, SampleKeys, Sampler

Trait = TypeVar("Trait", bound=BackgroundKeys)


class OnHaplotypes(Simulator, Generic[Trait]):
    """A subclass names its `trait` keys, sets the predictor and sampler, and adds its effects to `content`."""

    predictor: Predictor
    sampler: Sampler

    def __init_subclass__(cls, trait: type[Trait]) -> None:
        super().__init_subclass__()
        cls.sections = {"population": (PopulationKeys, StructureKeys), "trait": (trait,), "sample": (SampleKeys,)}

    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        keys, structure, trait, sample = parse_groups(cls, sections)
        return cls(build_population(keys, folder), structure, trait, sample.resolved())

    def __init__(self, population: Population, structure: StructureKeys, trait: Trait, sample: SampleKeys) -> None:
        self.population, self.structure, self.trait, self.sample = population, structure, trait, sample
        trait.check(structure, sample)
        self.content = {
            "population": population.content,
            "structure": structure.content(),
            "background": trait.content(),
            "sample": sample.model_dump(exclude_defaults=True),
        }

    def _risks(self) -> Floats:
        """In each cell."""
        return penetrances(self.predictor.offsets, self.predictor.spreads())

    def implications(self) -> dict[str, Any]:
        return self.population.implications() | structure_implications(self.population, self.structure)

    def draw(self, key: int, first: int, count: int) -> Batch:
        return self.sampler.draw(key, first, count)
