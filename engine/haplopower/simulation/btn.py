"""The BTN trait: the log odds of disease depend on the copies of one risk haplotype (the paper's equations 3 to 5)."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, located
from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.ld import population_values
from haplopower.genetics.outcomes import Fits, Scores, Truth
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.numerics.special import exp
from haplopower.settings import Name, Proportion, Settings, Whole, shown
from haplopower.simulation.base import Simulator
from haplopower.simulation.population import Population, PopulationKeys, build_population
from haplopower.simulation.risk import penetrances, solve_intercept

LogOdds = Annotated[float, Field(ge=-50, le=50)]
_DOMINANCE_RATIO = {"additive": 0.0, "dominant": 1.0, "recessive": -1.0}


class TraitKeys(Settings):
    risk_haplotype: Name | None = Field(None, description="the haplotype that carries the effect")
    additive: LogOdds = Field(description="half the log odds ratio of two copies against none")
    gene_action: Literal["additive", "dominant", "recessive"] | None = None
    dominance: LogOdds | None = Field(None, description="the log odds of one copy, less the mean of none and two")
    intercept: LogOdds | None = Field(None, description="the mean log odds of no copy and two copies")
    case_proportion: Proportion | None = Field(None, description="the expected share of cases")
    covariate_effects: list[LogOdds] = Field(
        [], max_length=100, description="log odds per unit of each standard normal covariate"
    )


class SampleKeys(Settings):
    n: Whole = Field(ge=2, le=10_000_000, description="the number of people")


class BtnSimulator(Simulator):
    sections: ClassVar = {"population": (PopulationKeys,), "trait": (TraitKeys,), "sample": (SampleKeys,)}

    @classmethod
    def build(cls, sections: Mapping[str, Mapping[str, Any]], folder: Path) -> Simulator:
        trait, sample = TraitKeys.parse(sections["trait"]), SampleKeys.parse(sections["sample"])
        return cls(build_population(PopulationKeys.parse(sections["population"]), folder), trait, sample)

    def __init__(self, population: Population, trait: TraitKeys, sample: SampleKeys) -> None:
        trait.at_most_one("gene_action", "dominance")
        trait.exactly_one("intercept", "case_proportion")
        self.population, self.trait, self.sample = population, trait, sample
        pool = population.pool
        additive = trait.additive + 0.0
        dominance = (trait.dominance or additive * _DOMINANCE_RATIO[trait.gene_action or "additive"]) + 0.0
        self.has_effect = bool(additive or dominance)

        self.risk = -1
        if trait.risk_haplotype is not None:
            with located(f"risk_haplotype = {shown(trait.risk_haplotype)}"):
                self.risk = pool.find(trait.risk_haplotype)
        elif self.has_effect:
            raise InputError("risk_haplotype is missing; name the haplotype that carries the effect.")
        if self.has_effect and len(pool.frequencies) == 1:
            raise InputError("the population has one haplotype only, so it can have no effect; add others.")
        f = pool.frequencies[self.risk] if self.risk >= 0 else 0.0
        self.shares = np.array([(1 - f) ** 2, 2 * f * (1 - f), f**2])
        effects, spread = np.array([-additive, dominance, additive]), math.hypot(*trait.covariate_effects)
        self.intercept = trait.intercept or 0.0
        if trait.case_proportion is not None:
            self.intercept = solve_intercept(trait.case_proportion, self.shares, effects, spread)
        self.log_odds = self.intercept + effects
        self.penetrances = penetrances(self.log_odds, spread)
        self.case_proportion = trait.case_proportion or float(self.shares @ self.penetrances)

        covariates = {f"z{number}": effect for number, effect in enumerate(trait.covariate_effects, 1)}
        self.layout = Layout(sample.n, (pool.region,), tuple(covariates))
        tested = {"additive": additive, "dominance": dominance} | covariates
        values = tested | population_values(pool.haplotypes, pool.frequencies)
        nulls = [name for name, value in values.items() if value == 0] + ([] if self.has_effect else ["association"])
        values["intercept"] = self.intercept
        values |= {f"odds_ratio_{a}_vs_{b}": math.exp(effects[a] - effects[b]) for a, b in ((1, 0), (2, 0), (2, 1))}
        choices = {"risk_haplotype": pool.name(self.risk)} if self.risk >= 0 else {}
        self.truth = Truth(values, tuple(nulls), choices)
        self.content = {
            "model": "btn",
            "population": population.content,
            "risk_haplotype": choices["risk_haplotype"] if self.has_effect else None,
            "effects": tested,
            "intercept": trait.intercept,
            "case_proportion": trait.case_proportion,
            "n": sample.n,
        }

    def null_twin(self) -> Simulator:
        if not self.has_effect:
            return self
        # Rounded, so that the twin's replicates do not hang on the last bits of an integral.
        proportion = min(float(f"{self.case_proportion:.12g}"), 1 - 1e-12)
        change = {"additive": 0.0, "dominance": None, "intercept": None, "case_proportion": proportion}
        return BtnSimulator(self.population, self.trait.model_copy(update=change), self.sample)

    def implications(self) -> dict[str, Any]:
        copies = ("0 copies", "1 copy", "2 copies")
        return self.population.implications() | {
            "intercept": self.intercept,
            "dominance": self.truth.values["dominance"],
            "penetrances": dict(zip(copies, self.penetrances.tolist(), strict=True)),
            "case_proportion": self.case_proportion,
        }

    def score(self, fits: Fits, key: int, first: int) -> Scores:
        return super().score(fits, key, first) if self.has_effect else {}

    def draw(self, key: int, first: int, count: int) -> Batch:
        batch, pool = Batch.empty(self.layout, count), self.population.pool
        effects = np.array(self.trait.covariate_effects, float)
        model = (pool.haplotypes, *pool.sampler, self.risk, self.log_odds, effects)
        _draw(key, first, *model, batch.alleles, batch.trait, batch.covariates)
        return batch


@kernel
def _draw(
    key: int,
    first: int,
    haplotypes: Bytes,
    keep: Floats,
    alias: Ints,
    risk: int,
    log_odds: Floats,
    effects: Floats,
    alleles: Bytes,
    trait: Floats,
    covariates: Floats,
) -> None:
    n = trait.shape[1]
    state, chromosomes, eta = np.empty(4, np.uint64), np.empty((2, n), np.uint32), np.empty(n)
    for r in range(len(trait)):
        random.seed(state, key, first + r)
        for i in range(n):
            a, b = random.categorical(state, keep, alias), random.categorical(state, keep, alias)
            chromosomes[0, i], chromosomes[1, i] = a, b
            eta[i] = log_odds[(a == risk) + (b == risk)]
            trait[r, i] = random.uniform(state)
        for j in range(len(effects)):
            for i in range(n):
                covariates[r, j, i] = random.normal(state)
                eta[i] += effects[j] * covariates[r, j, i]
        for i in range(n):
            trait[r, i] = trait[r, i] * (1.0 + exp(-eta[i])) < 1.0
        for locus in range(haplotypes.shape[1]):
            for i in range(n):
                x, y = haplotypes[chromosomes[0, i], locus], haplotypes[chromosomes[1, i], locus]
                alleles[r, locus, 0, i], alleles[r, locus, 1, i] = min(x, y), max(x, y)
