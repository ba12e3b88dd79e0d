"""The Boolean trait of the HABA paper: a rule over haplotype markers tells cases from controls."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from haplopower.errors import InputError, located
from haplopower.genetics.data import Batch, Layout, Locus, Region
from haplopower.genetics.outcomes import Fits, Scores, Truth
from haplopower.genetics.rule_codes import MASK_BITS, WIDTH, decode_rule, encode_rule
from haplopower.genetics.rule_parser import parse_rule
from haplopower.genetics.rule_tables import Frequencies, idle_regions, truth_tables
from haplopower.genetics.rules import MOST_MARKERS, MOST_REGIONS, Rule
from haplopower.numerics.arrays import Floats, Ints
from haplopower.settings import Settings, Whole, shown
from haplopower.simulation.base import Simulator
from haplopower.simulation.regions import draw_designs, draw_people, find_marginals
from haplopower.simulation.rule_scores import score_rules

_NO_EFFECT = 0.5
_MOST_GENOTYPES = 200_000_000  # in one data set: 400 MB

_Count = Annotated[Whole, Field(ge=2, le=MASK_BITS)]
_AsRange = BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else (value, value))


class RegionKeys(Settings):
    regions: Whole = Field(ge=1, le=MOST_REGIONS, description="the number of independent regions")
    haplotypes_per_region: Annotated[tuple[_Count, _Count], _AsRange] = Field(
        (2, 7), description="a number, or the fewest and the most, such as [2, 7]"
    )


class TraitKeys(Settings):
    rule: str | None = Field(None, description='such as "3<0,1> + 2<0,0,1> * 4<0,0,1>"')
    markers: Whole | None = Field(None, ge=1, le=MOST_MARKERS, description="the size of a random rule")
    predicts: Literal["case", "control"] = Field("case", description="the group that the rule points at")
    penetrance: float = Field(ge=0.5, le=1, description="the rule's sensitivity and specificity; 0.5 is no effect")


class SampleKeys(Settings):
    cases: Whole = Field(ge=1, le=1_000_000, description="the number of cases")
    controls: Whole = Field(ge=1, le=1_000_000, description="the number of controls")


def _equal_frequencies(counts: Mapping[int, int]) -> Frequencies:
    return {region: [1 / count] * count for region, count in counts.items()}


def _checked_rule(text: str, regions: int) -> tuple[Rule, dict[int, int]]:
    """The rule, and the number of haplotypes that it gives each of its regions."""
    rule, counts = parse_rule(text), dict[int, int]()
    for marker in rule.markers:
        region, count = marker.region, len(marker.flags)
        if region >= regions:
            raise InputError(f"{marker.text()} is outside regions = {regions}, which count from 0 to {regions - 1}.")
        if count > MASK_BITS:
            raise InputError(f"region {region} has {count} haplotypes, and the limit is {MASK_BITS}. Use fewer.")
        if counts.setdefault(region, count) != count:
            raise InputError(f"its markers give region {region} {counts[region]} and {count} haplotypes. Keep to one.")
    if idle := idle_regions(rule, _equal_frequencies(counts)):
        raise InputError(f"region {idle[0]} never changes the rule's outcome. Remove or change its markers.")
    return rule, counts


class BooleanSimulator(Simulator):
    sections: ClassVar = {"population": (RegionKeys,), "trait": (TraitKeys,), "sample": (SampleKeys,)}

    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        population = RegionKeys.parse(sections["population"])
        return cls(population, TraitKeys.parse(sections["trait"]), SampleKeys.parse(sections["sample"]))

    def __init__(self, population: RegionKeys, trait: TraitKeys, sample: SampleKeys) -> None:
        trait.exactly_one("rule", "markers")
        self.population, self.trait, self.sample = population, trait, sample
        regions, (fewest, most) = population.regions, population.haplotypes_per_region
        people = sample.cases + sample.controls
        if fewest > most:
            raise InputError(f"haplotypes_per_region = [{fewest}, {most}]: give the smaller number first.")
        if (trait.markers or 0) > regions:
            raise InputError(f"markers = {trait.markers} needs as many regions, but regions = {regions}. Use fewer.")
        if regions * people > _MOST_GENOTYPES:
            raise InputError(
                f"regions = {regions} for {people:,} people is over {_MOST_GENOTYPES:,} genotypes. Use fewer of either."
            )
        self.fewest, self.most = np.full(regions, fewest), np.full(regions, most)
        self.rule: Rule | None = None
        if trait.rule is not None:
            with located(f"rule = {shown(trait.rule)}"):
                self.rule, counts = _checked_rule(trait.rule, regions)
            for region, count in counts.items():
                self.fewest[region] = self.most[region] = count

        self.has_effect = trait.penetrance != _NO_EFFECT
        shares = [trait.penetrance, 1 - trait.penetrance]
        self.shares = np.array(shares if trait.predicts == "case" else shares[::-1])  # who satisfy it: cases, controls
        loci = [Locus(f"region{number}", tuple(map(str, range(count)))) for number, count in enumerate(self.most)]
        self.layout = Layout(people, tuple(Region(locus.name, (locus,)) for locus in loci))
        self.truth = Truth(nulls=() if self.has_effect else ("association",))
        rule = {"rule": self.rule.text() if self.rule else None}
        self.content = {"model": "boolean"} | population.model_dump() | trait.model_dump() | rule | sample.model_dump()

    def null_twin(self) -> Simulator:
        if not self.has_effect:
            return self
        return BooleanSimulator(self.population, self.trait.model_copy(update={"penetrance": _NO_EFFECT}), self.sample)

    def _designs(self, key: int, first: int, count: int) -> tuple[Ints, Ints]:
        """Each replicate's haplotypes per region, and its rule."""
        counts, rules = np.empty((count, len(self.most)), np.int64), np.zeros((count, WIDTH), np.int64)
        if self.rule:
            rules[:] = encode_rule(self.rule)
        draw_designs(key, first, self.fewest, self.most, self.trait.markers or 0, counts, rules)
        return counts, rules

    def draw(self, key: int, first: int, count: int) -> Batch:
        batch, cases = Batch.empty(self.layout, count), self.sample.cases
        batch.trait[:] = np.arange(self.layout.people) < cases
        # With no effect, exact shares would make the groups more alike than chance does.
        draw_people(key, first, *self._designs(key, first, count), cases, self.shares, self.has_effect, batch.alleles)
        return batch

    def true_rules(self, key: int, first: int, count: int) -> list[Rule]:
        if self.rule:
            return [self.rule] * count

        def decoded(counts: Ints, codes: Ints) -> Rule:
            return decode_rule(codes, lambda region: list(range(counts[region])))

        return list(map(decoded, *self._designs(key, first, count)))

    def _marginals(self, counts: Ints, rules: Ints) -> tuple[Floats, Floats]:
        """[replicate, marker]: its expected frequency in the sample, and the predicted group's share there."""
        people = np.zeros((len(rules), self.trait.markers or np.count_nonzero(rules[0]), 2))
        find_marginals(counts, rules, self.shares, people)
        people *= (self.sample.cases, self.sample.controls)
        everyone = people.sum(axis=2)
        return everyone / self.layout.people, people[..., int(self.trait.predicts == "control")] / everyone

    def implications(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"true_fitness": 2 * self.trait.penetrance}
        if not self.rule:
            return facts
        counts = {region: int(self.most[region]) for region in self.rule.regions}
        weights, (holds,) = truth_tables([self.rule], _equal_frequencies(counts))
        regions = [f"region {number}" for number in range(len(self.most))]
        names = {region: [str(number) for number in range(count)] for region, count in counts.items()}
        words, dual = self.rule.words(self.trait.predicts == "case", regions, names)
        markers = [marker.text() for marker in self.rule.markers]
        frequencies, penetrances = (
            own[0].tolist() for own in self._marginals(self.most[None], encode_rule(self.rule)[None])
        )
        return facts | {
            "rule_in_words": words,
            "dual_in_words": dual,
            "rule_frequency_before_selection": float(weights[holds].sum()),
            "marker_frequencies": dict(zip(markers, frequencies, strict=True)),
            "marginal_penetrances": dict(zip(markers, penetrances, strict=True)),
        }

    def score(self, fits: Fits, key: int, first: int) -> Scores:
        if not self.has_effect or not {"rule", "predicts"} <= fits.targets.keys():
            return {}
        count = len(fits.status)
        (counts, codes), rules = self._designs(key, first, count), self.true_rules(key, first, count)

        def frequencies(r: int, regions: Sequence[int]) -> Frequencies:
            return _equal_frequencies({region: int(counts[r, region]) for region in regions})

        scores = score_rules(fits, rules, self.trait.predicts, frequencies)
        scores["rule", "error_rate"] = 1 - scores["rule", "recovery"]  # the paper's error count, per replicate
        measured = [fits.scores.get(("rule", name), np.full(count, np.nan)) for name in ("sensitivity", "specificity")]
        scores["rule", "error_sum"] = np.abs(np.array(measured) - self.trait.penetrance).sum(axis=0)
        return scores | {("rule", "marginal_penetrance"): self._marginals(counts, codes)[1].max(axis=1)}
