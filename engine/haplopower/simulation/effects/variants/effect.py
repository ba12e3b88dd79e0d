"""The effect of causal variants: named, or drawn anew for each replicate from those in a range of frequency."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from haplopower.errors import InputError, listing
from haplopower.genetics.outcomes import CAUSAL, CausalVariants, Causes, Fits, Truth
from haplopower.numerics.arrays import Floats
from haplopower.simulation.effects.base import Cause, Effect, Setting
from haplopower.simulation.effects.btn_keys import contrast_in_words
from haplopower.simulation.effects.variants import candidates
from haplopower.simulation.effects.variants.baselines import STEP, weighted_nodes
from haplopower.simulation.effects.variants.classes import BAND, most_classes
from haplopower.simulation.effects.variants.draws import CausalSets, Moments, People, model_of
from haplopower.simulation.effects.variants.keys import CHOICES, SIZES, VariantKeys
from haplopower.simulation.effects.variants.values import Sets
from haplopower.simulation.outcomes.continuous import Continuous
from haplopower.simulation.populations.haplotypes import Haplotypes
from haplopower.simulation.populations.scarcity import too_scarce
from haplopower.simulation.predictor import Mixture
from haplopower.simulation.sampling.source import Source
from haplopower.simulation.sampling.survey import SURVEY_STREAM

MOST_CLASSES = 5_000_000  # under one set, times the combinations of binary covariates
_FEWEST_SURVEYED, _MOST_SURVEYED, _SURVEY_WORK = 10, 1000, 2_000_000  # sets; and classes and members in all
_FEW_PEOPLE = 5


def _span(values: Sequence[float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(value, form) for value in (min(values), max(values))))


class Variants(Effect):
    name = "variants effect"
    declares = VariantKeys
    words = "depended on the minor alleles of causal variants"
    populations = (Haplotypes,)
    needs = "its variants are those of haplotypes. Give allele_frequencies, haplotypes or a panel."
    spells_haplotypes = False

    keys: VariantKeys

    def __init__(self, keys: VariantKeys, setting: Setting) -> None:
        super().__init__(keys, setting)
        self.population: Haplotypes = setting.population
        self.is_continuous = isinstance(setting.outcome, Continuous)
        self._check_size()
        self.has_effect = bool(keys.additive or keys.variance_explained or keys.ratio not in (None, 1))
        if self.has_effect or any(name in keys.identity for name in CHOICES):
            self._choose()
        if not self.has_effect:
            self.predictor = setting.background()
            return
        covariates = setting.covariates
        self.predictor = covariates.background(self.population.pooled_kinds([*covariates.tied.values()]))
        self.band = math.inf if self.is_continuous else BAND
        self.sets = self._sets()
        self.surveyed = self._survey()
        if self.sets.is_fixed and not self._moments.variance.any():
            raise InputError("the causal variants give everyone the same genetic value, so they can have no effect.")

    def _check_size(self) -> None:
        sizes = ["additive", self.setting.outcome.ratio or "variance_explained"]
        remedy = f'outcome = "{self.setting.outcome.type}"; give {" or ".join(sizes)}, or change outcome.'
        self.keys.refuse([name for name in SIZES if name not in sizes], f"does not go with {remedy}")
        self.keys.exactly_one(*sizes)

    def _choose(self) -> None:
        """The candidates. However they were chosen, the same ones make the same scenario."""
        loci = [locus for region in self.regions for locus in region.loci]
        self.numbers, self.count = candidates.choose(self.keys, loci, self.population.table.places)
        self.loci = [loci[number] for number in self.numbers]
        self.names = np.array([locus.name for locus in self.loci], object)
        self.frequencies = np.array(list(map(candidates.minor_frequency, self.loci)))
        edges = np.cumsum([len(region.loci) for region in self.regions])
        self.causal_regions = tuple(np.unique(np.searchsorted(edges, self.numbers, side="right")).tolist())
        limits = {"causal_min_frequency": 0.0, "causal_max_frequency": None}
        self.keys = self.keys.changed(causal=self.names.tolist(), causal_count=self.count, causal_share=None, **limits)

    def _sets(self) -> CausalSets:
        keys, outcome = self.keys, self.setting.outcome
        sizes, unexplained = candidates.effect_sizes(keys, self.frequencies), self.predictor.mixture.variance
        outcome.require_plausible(sizes)
        if isinstance(outcome, Continuous):
            unexplained += outcome.residual_variance(self.predictor.cells)
        listed = candidates.with_carriers(self.population.table, self.numbers, self.loci, keys.gene_action)
        explained = keys.variance_explained
        return CausalSets(listed, sizes, self.count, keys.protective_share, self.predictor, explained, unexplained)

    def _survey(self) -> Sets:
        """Sets that no seed changes, and that stand for all."""
        model = model_of(self.sets.candidates, self.predictor, self.band)
        classes = most_classes(model, self.sets.unscaled(SURVEY_STREAM, 0, _FEWEST_SURVEYED))
        if not self.is_continuous:
            classes *= model.offsets.shape[1]
        if classes > MOST_CLASSES:
            raise InputError(
                f"the causal variants, ancestries and binary covariates make {classes:,} classes of people, and the "
                f'limit is {MOST_CLASSES:,}. Use fewer of them; or gene_action = "additive", which needs far fewer.'
            )
        carriers = len(model.candidates.carriers) * self.count // len(self.loci)
        affordable = _SURVEY_WORK // (classes + carriers + len(model.members.shares))
        count = 1 if self.sets.is_fixed else min(max(affordable, _FEWEST_SURVEYED), _MOST_SURVEYED)
        return self.sets.draw(SURVEY_STREAM, 0, count)

    @cached_property
    def _moments(self) -> Moments:
        return self.sets.moments(self.surveyed)

    def _trait_variances(self, moments: Moments) -> Floats:
        return moments.variance + 2 * moments.covariance + self.sets.unexplained

    def _strengths(self, moments: Moments) -> tuple[str, Floats]:
        """A measure of each set's effect, and its name."""
        if self.is_continuous:
            return "variance_explained", moments.variance / self._trait_variances(moments)
        return f"{self.setting.outcome.scale.replace(' ', '_')}_variance", moments.variance

    @cached_property
    def _pooled(self) -> Mixture:
        """Over the surveyed sets. Of a continuous trait's predictor, only the variance is ever asked for."""
        background = self.predictor.mixture
        if self.is_continuous:
            variance = background.variance + float(np.mean(self._moments.variance + 2 * self._moments.covariance))
            return Mixture(np.ones(1), np.zeros(1), np.sqrt([max(variance, 0.0)]))
        model = model_of(self.sets.candidates, self.predictor, self.band)
        parts = [weighted_nodes(model, *own) for own in zip(*self.surveyed, strict=True)]
        nodes, weights = map(np.concatenate, zip(*parts, strict=True))
        distinct, which = np.unique(nodes, return_inverse=True)
        shares = np.bincount(which, weights).astype(float) / len(parts)
        return Mixture(shares, distinct * STEP, np.full(len(distinct), background.spreads[0]))

    @property
    def mixture(self) -> Mixture:
        return self._pooled if self.has_effect else self.predictor.mixture

    @property
    def _prevalence_of_each(self) -> float | None:
        """If each set needs a baseline of its own."""
        return self.setting.outcome.risk if self.has_effect and not self.sets.is_fixed else None

    def own_way(self, source: Source) -> People | None:
        return People(source, self.sets, self.band, self._prevalence_of_each) if self.has_effect else None

    def null_keys(self) -> VariantKeys:
        return VariantKeys.parse({"additive": 0.0})

    def own_truth(self) -> Truth:
        """No method fits the causal variants as they act, so none has a true genetic effect."""
        return Truth(nulls=tuple(self.population.unlinked(self.causal_regions if self.has_effect else ())))

    def causes(self) -> Causes:
        if not self.has_effect:
            return Causes()
        frequencies, keys = tuple(self.frequencies.tolist()), self.keys
        return Causes(
            variants=CausalVariants(
                frequencies, self.causal_regions, self.count, keys.gene_action, keys.protective_share
            )
        )

    def causal_variants(self, key: int, replicate: int) -> list[Cause]:
        if not self.has_effect:
            return []
        (variants,), (effects,) = self.sets.draw(key, replicate, 1)
        return [
            Cause(self.names[own], candidates.minor_allele(self.loci[own]), float(self.frequencies[own]), effect)
            for own, effect in sorted(zip(variants.tolist(), effects.tolist(), strict=True))
        ]

    def drawn(self, key: int, first: int, count: int) -> Fits | None:
        if not self.has_effect or self.sets.is_fixed:
            return None
        sets = self.sets.draw(key, first, count)
        measure, strengths = self._strengths(self.sets.moments(sets))
        scores = {(CAUSAL, "frequency"): self.frequencies[sets.variants].sum(axis=1), (CAUSAL, measure): strengths}
        targets = {CAUSAL: {"choice": self.names[sets.variants[:, 0]]}} if self.count == 1 else {}
        return Fits(np.zeros(count, np.int64), targets, scores)

    def implications(self) -> dict[str, Any]:
        facts: dict[str, Any] = {} if self._prevalence_of_each else self.intercept
        if not self.has_effect:
            return facts
        if self.count == len(self.loci):
            facts["causal_variants"] = listing(
                f"{name} ({own:.3g})" for name, own in zip(self.names, self.frequencies, strict=True)
            )
        else:
            facts |= {"causal_count": self.count, "causal_candidates": len(self.loci)}
            facts["causal_frequencies"] = _span(self.frequencies.tolist(), ".3g")
        if self.keys.effect_by_frequency != "equal" and self.keys.variance_explained is None:
            sizes = self.sets.sizes if self.is_continuous else np.exp(self.sets.sizes)
            facts["causal_effects" if self.is_continuous else f"causal_{self.setting.outcome.ratio}s"] = _span(
                sizes.tolist(), ".3g"
            )
        measure, strengths = self._strengths(self._moments)
        is_exact = self.sets.is_fixed or self.keys.variance_explained is not None
        return facts | {f"mean_{measure}": float(f"{strengths.mean():.{12 if is_exact else 2}g}")}

    def cautions(self) -> list[str]:
        if not self.has_effect:
            return []
        panel, people, found = self.population.panel, self.setting.sample.people, []
        if panel and len(self.loci) < np.count_nonzero(panel.minor_copies):
            noun = "causal variant" if self.count == len(self.loci) else "possible causal variant"
            found += too_scarce(panel.minor_copies[self.numbers], panel.size, people, noun)
        if self.keys.gene_action == "recessive":
            f, inbreeding = self.frequencies, self.population.keys.inbreeding
            homozygotes = people * self.count * float(np.mean(f * (f + inbreeding * (1 - f))))
            if homozygotes < _FEW_PEOPLE:
                found.append(
                    f"The causal variants are recessive, and of {people:,} people at random only about "
                    f"{homozygotes:.2g} would have two copies of one. So there is little for any test to find."
                )
        return found

    @classmethod
    def asides(cls, scenarios: Sequence[Mapping[str, Any]], facts: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        asides = {"contrast": contrast_in_words(scenarios), "together": " by all the causal variants together"}
        if drawn := [own for own in facts if "causal_candidates" in own]:
            among = _span([own["causal_candidates"] for own in drawn], ",")
            asides["drawn"] = f" (drawn anew for each data set, from {among})"
            if not any("causal_count" in keys for keys in scenarios):
                counts = _span([own["causal_count"] for own in drawn], ",")
                asides["drawn"] = f" ({counts} of {among} variants, drawn anew for each data set)"
        return asides
