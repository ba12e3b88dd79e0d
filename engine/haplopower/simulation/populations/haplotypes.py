"""A population of haplotypes, which may have several ancestries and be inbred."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from haplopower.errors import InputError, listing, located
from haplopower.files.panel import COMMON
from haplopower.files.ranges import is_range
from haplopower.genetics.outcomes import CausalHaplotype
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.settings import shown
from haplopower.simulation.populations.base import Ancestries, Kinds, Population, null_names, with_frequencies
from haplopower.simulation.populations.chromosomes import Chromosomes, Haplotype
from haplopower.simulation.populations.classes import HaplotypeClass, find_class, marking_loci
from haplopower.simulation.populations.diplotypes import draw_chromosomes, most_kinds, pair_types
from haplopower.simulation.populations.keys import SOURCES, HaplotypeKeys
from haplopower.simulation.populations.panel import Panel, by_label, from_panel
from haplopower.simulation.populations.reading import Reader, fill_alleles
from haplopower.simulation.populations.scarcity import too_scarce
from haplopower.simulation.populations.tables import from_alleles, from_ld, from_tables
from haplopower.simulation.populations.tags import choose_tags

_FEW = 16  # with so few chromosomes each is its own type, which saves two draws a person
_MOST_REGIONS_SHOWN, _MOST_HAPLOTYPES_SHOWN = 20, 32
_LONGEST_SHOWN = 200  # SNPs in a haplotype


def _second_subpopulation(table: Chromosomes, given: dict[str, float]) -> Floats:
    second, named, total = table.frequencies.copy(), np.zeros(len(table.frequencies), bool), sum(given.values())
    with located(f"subpopulation_frequencies = {shown(given)}"):
        for name, frequency in given.items():
            carriers = find_class(table, name).carriers
            if (named & carriers).any():
                raise InputError("name each haplotype once, and all in one region.")
            second[carriers] *= frequency / second[carriers].sum()
            named |= carriers
        if total > 1.005 or (named.all() and total < 0.995):
            raise InputError(f"they sum to {total:.6g}, and must leave the other haplotypes a total of 1.")
    if not named.all():
        second[~named] *= max(0.0, 1 - total) / second[~named].sum()
    return second / second.sum()


class Haplotypes(Population):
    name = "population of haplotypes"
    declares = HaplotypeKeys
    marks = SOURCES
    ratios: ClassVar = {
        "ancestry_effects": {"odds_ratio": ["ancestry_odds_ratios"], "hazard_ratio": ["ancestry_hazard_ratios"]},
        "subpopulation_effect": {
            "odds_ratio": ["subpopulation_odds_ratio"],
            "hazard_ratio": ["subpopulation_hazard_ratio"],
        },
    }

    keys: HaplotypeKeys
    panel: Panel | None = None

    def __init__(self, keys: HaplotypeKeys, folder: Path) -> None:
        keys.check()
        if keys.allele_frequencies is not None:
            self.table = from_ld(keys.allele_frequencies, keys.ld or {})
        elif keys.haplotypes is not None:
            self.table = from_tables(keys.haplotypes)
        elif keys.alleles is not None:
            self.table = from_alleles(keys.alleles)
        else:
            self.panel = from_panel(keys, folder)
            self.table = self.panel.chromosomes
        self.keys = keys.changed(**self.table.spelling)

        self.labels, self.shares, self.by_ancestry = [""], np.ones(1), self.table.frequencies[None]
        if keys.subpopulation_frequencies is not None:
            self._add_subpopulation(keys.subpopulation_frequencies)
        elif self.panel is not None and self.panel.labels:
            self._split_by_label(self.panel)
        self.frequencies = self.shares @ self.by_ancestry  # of the chromosomes, in the whole population
        self.regions = with_frequencies(self.table.regions, self.table.allele_frequencies(self.frequencies))

    def _add_subpopulation(self, given: dict[str, float]) -> None:
        keys = self.keys
        self.labels, self.shares = ["1", "2"], np.array([1 - keys.subpopulation_share, keys.subpopulation_share])
        self.by_ancestry = np.array([self.table.frequencies, _second_subpopulation(self.table, given)])
        effect = keys.subpopulation_effect or math.log(keys.subpopulation_ratio)
        self.ancestries = Ancestries(np.array([0.0, effect]), {"subpopulation": 1} if keys.adjust_for_ancestry else {})

    def _split_by_label(self, panel: Panel) -> None:
        self.labels, self.shares = list(panel.shares), np.array(list(panel.shares.values()))
        self.by_ancestry = panel.counts / panel.counts.sum(axis=1, keepdims=True)
        effects = by_label("ancestry_effects", self.keys.ancestry_effects or {}, panel.labels)
        key = "ancestry_hazard_ratios" if self.keys.ancestry_hazard_ratios else "ancestry_odds_ratios"
        ratios = by_label(key, getattr(self.keys, key) or {}, panel.labels)
        self.keys = self.keys.changed(ancestry_effects=effects or None, **{key: ratios or None})
        own = np.array([effects.get(label, math.log(ratios.get(label, 1.0))) for label in self.labels])
        largest, columns = int(self.shares.argmax()), {}
        if self.keys.adjust_for_ancestry:
            columns = {f"ancestry_{label}": k for k, label in enumerate(self.labels) if k != largest}
        self.ancestries = Ancestries(own, columns, largest)

    def _types(self, features: Sequence[Flags]) -> Ints:
        types = np.zeros(len(self.frequencies), np.int64)
        for feature in features:
            types = np.unique(2 * types + feature, return_inverse=True)[1]
        return types

    def _paired(self, types: Ints) -> Kinds:
        return pair_types(self.table.haplotypes, types, self.shares, self.by_ancestry, self.keys.inbreeding)

    def kinds(self, features: Sequence[Flags]) -> Kinds:
        count = len(self.frequencies)
        return self._paired(self._types(features) if count > _FEW else np.arange(count))

    def pooled_kinds(self, features: Sequence[Flags]) -> Kinds:
        """As few kinds as `features` allow, and always with their members."""
        return pair_types(None, self._types(features), self.shares, self.by_ancestry, self.keys.inbreeding)

    def genotypes(self, most: int) -> Kinds | None:
        if most_kinds(len(self.frequencies), len(self.shares)) > most:
            return None
        return self._paired(np.arange(len(self.frequencies)))

    def draw(
        self, key: int, first: int, kinds: Kinds, kind: Ints, hidden: Floats, phased: bool, alleles: Bytes
    ) -> None:
        chromosomes = draw_chromosomes(key, first, kinds, kind)
        fill_alleles(self.table.by_locus, np.arange(alleles.shape[1]), chromosomes, phased, alleles)

    def reader(self, typed: Flags, spoilt: float) -> Reader:
        return Reader(self.table, self.regions, typed, spoilt)

    def tags(self, least_r2: float, among: Flags) -> Flags:
        return choose_tags(self.table, self.shares, self.by_ancestry, least_r2, among)

    def carriers(self, haplotype: str) -> tuple[str, Flags]:
        found = find_class(self.table, haplotype)
        return found.spelling, found.carriers

    def frequency_of_lookalikes(self, haplotype: str, typed: Flags) -> float:
        found = self.table.find(haplotype)
        carriers, rows = self.table.carriers(found), self.table.haplotypes
        compared = typed & np.array([k == found[0] for k, region in enumerate(self.regions) for _ in region.loci])
        alike = (rows[:, compared] == rows[carriers][0, compared]).all(axis=1)
        return float(self.frequencies[alike & ~carriers].sum())

    def causal(self, haplotype: Haplotype, frequency: float, action: str = "") -> CausalHaplotype:
        region, number = haplotype
        alleles = tuple(self.table.by_region[region][0][number].tolist())
        shares = np.bincount(self.table.by_region[region][1], self.frequencies)
        commoner = int(np.count_nonzero(shares > shares[number]))
        return CausalHaplotype(
            self.table.name(region, number), region, alleles, frequency, action, len(shares), commoner
        )

    def causal_members(self, causal: HaplotypeClass, frequency: float, action: str) -> list[CausalHaplotype]:
        """They divide the class's `frequency` in a sample as they do that in the population."""
        if not causal.is_several:
            return [self.causal((causal.region, causal.numbers[0]), frequency, action)]
        shares = np.bincount(self.table.by_region[causal.region][1], self.frequencies)[list(causal.numbers)]
        marks = marking_loci(self.table, causal)
        return [
            replace(self.causal((causal.region, number), share, action), of_class=causal.name, marks_class=marks)
            for number, share in zip(causal.numbers, (frequency * shares / shares.sum()).tolist(), strict=True)
        ]

    def class_implications(self, own: HaplotypeClass) -> tuple[float, dict[str, float]]:
        """Its frequency and its commonest members', on the same footing as `haplotype_implications`."""
        weights = self.table.frequencies * own.carriers
        most = min(len(own.numbers), _MOST_HAPLOTYPES_SHOWN)
        return float(weights.sum()), self.table.commonest(own.region, most, weights)

    def require_haplotype(self, name: str) -> None:
        self.table.find(name)

    def unlinked(self, causal: Collection[int]) -> list[str]:
        """Inbreeding ties regions together, as LD does."""
        if not causal:
            return null_names(self.regions)
        return super().unlinked(causal) if self.table.independent and not self.keys.inbreeding else []

    def values(self) -> dict[str, float]:
        return self.table.ld_values if len(self.shares) == 1 else {}

    def haplotype_implications(self) -> dict[str, Any]:
        table, facts = self.table, dict[str, Any]()
        if max(len(region.loci) for region in self.regions) > _LONGEST_SHOWN:
            return facts
        for number, region in enumerate(self.regions[:_MOST_REGIONS_SHOWN]):
            prefix = f"{region.name}_" if len(self.regions) > 1 else ""
            facts[f"{prefix}haplotype_count"] = len(table.by_region[number][0])
            facts[f"{prefix}haplotype_frequencies"] = table.commonest(number, _MOST_HAPLOTYPES_SHOWN, table.frequencies)
        if self.keys.subpopulation_frequencies:
            region_number = find_class(table, next(iter(self.keys.subpopulation_frequencies))).region
            second = table.commonest(region_number, _MOST_HAPLOTYPES_SHOWN, self.by_ancestry[1])
            facts["frequencies_in_second_subpopulation"] = second
        elif len(self.labels) > 1:
            for label, frequencies in zip(self.labels, self.by_ancestry, strict=True):
                own = table.commonest(0, _MOST_HAPLOTYPES_SHOWN, frequencies)
                facts[f"frequencies_in_{label}"] = {name: frequency for name, frequency in own.items() if frequency}
        return facts

    def implications(self) -> dict[str, Any]:
        facts = {}
        if self.ancestries.differ_in_risk and not self.keys.subpopulation_frequencies:
            facts["effects_by_ancestry"] = dict(zip(self.labels, self.ancestries.effects.tolist(), strict=True))
        return facts | (self.panel.implications() if self.panel else {})

    def cautions(self, people: int) -> list[str]:
        scarce = too_scarce(self.panel.minor_copies, self.panel.size, people, "SNP") if self.panel else []
        return [*self._unadjusted(), *scarce]

    def _unadjusted(self) -> list[str]:
        if len(self.labels) == 1 or self.keys.adjust_for_ancestry:
            return []
        groups = "two subpopulations" if self.keys.subpopulation_frequencies else listing(self.labels, 6)
        start = f"Ancestry ({groups}) is not adjusted for"
        if not self.ancestries.differ_in_risk:
            return [
                f"{start}. The groups have the same risk here; if they may not in the real study, give each its own "
                "and set adjust_for_ancestry = true in [sample]."
            ]
        return [
            f"{start}, and the groups differ in the trait. So tests may reject without a genetic effect, and power and "
            "estimates are confounded. Set adjust_for_ancestry = true in [sample]."
        ]

    @classmethod
    def is_stratified(cls, keys: Mapping[str, Any], facts: Mapping[str, Any]) -> bool:
        if keys.get("adjust_for_ancestry"):
            return False
        if "subpopulation_frequencies" in keys:
            ratio = keys.get("subpopulation_odds_ratio") or keys.get("subpopulation_hazard_ratio", 1)
            return bool(keys.get("subpopulation_effect") or ratio != 1)
        return len(set(facts.get("effects_by_ancestry", {}).values())) > 1

    @classmethod
    def unstated(cls, keys: Mapping[str, Any]) -> dict[str, Any]:
        defaults: dict[str, Any] = {}
        if any(map(is_range, _entries(keys))):
            defaults["min_allele_frequency"] = 0 if "max_allele_frequency" in keys else COMMON
        if "ancestry_file" in keys or "subpopulation_frequencies" in keys:
            defaults["adjust_for_ancestry"] = False
        return defaults

    @classmethod
    def asides(cls, scenarios: Sequence[Mapping[str, Any]], facts: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        counts, asides = [own["snp_count"] for own in facts if "snp_count" in own], {}
        if max(counts, default=0) > 1:
            asides["snp_count"] = " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts)))) + " "
        if not all(is_range(entry) for keys in scenarios for entry in _entries(keys)):
            asides["in_range"] = " within the ranges"
        panels = {own["panel_note"].partition(";")[0] for own in facts if "panel_note" in own}
        if len(panels) == 1:
            asides["chromosomes"] = f" ({min(panels)})"
        return asides


def _entries(keys: Mapping[str, Any]) -> list[str]:
    """Those of `snps`, as a study has it."""
    regions = HaplotypeKeys.parse({"snps": keys["snps"]}).snps if "snps" in keys else None
    return [entry for region in regions or () for entry in region]
