"""The effect of genes that are latent normal variables."""

import math
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from haplopower.genetics.data import TraitType
from haplopower.genetics.outcomes import Truth, on_scale
from haplopower.simulation.effects.base import Effect, Setting
from haplopower.simulation.keys import LINEAR, Amount, Keys, trait_key
from haplopower.simulation.outcomes.liability import Liability
from haplopower.simulation.populations.genes import require_one_per_gene
from haplopower.simulation.populations.latent import LatentGenes


class LatentKeys(Keys):
    gene_effects: list[Amount] = trait_key(
        ...,
        "the change in the trait per unit of each gene's latent variable",
        "(a )gene effect(s) of {}{per_latent}",
        scale=LINEAR,
    )


class Latent(Effect):
    name = "latent effect"
    declares = LatentKeys
    words = "depended on a latent variable for each gene, which also drove the gene's SNPs"
    populations = (LatentGenes,)
    needs = "it draws its own SNPs from each gene's latent variable. Give snps_per_gene."
    status = Liability
    usual_outcome = TraitType.CONTINUOUS

    def __init__(self, keys: LatentKeys, setting: Setting) -> None:
        super().__init__(keys, setting)
        require_one_per_gene("gene_effects", keys.gene_effects, len(self.regions))
        self.genes: LatentGenes = setting.population
        self.effects = np.array(keys.gene_effects) + 0.0
        self.has_effect = bool(self.effects.any())
        self.variance = float(self.effects @ self.genes.covariance @ self.effects)
        self.predictor = replace(setting.background(), hidden=self.effects @ self.genes.factor)

    @classmethod
    def asides(cls, scenarios: Any, facts: Any) -> dict[str, str]:
        return {"per_latent": " per unit of the latent variable"}

    def null_keys(self) -> LatentKeys:
        return LatentKeys(gene_effects=[0.0] * len(self.effects))

    def own_truth(self) -> Truth:
        nulls = [region.name for region, effect in zip(self.regions, self.effects, strict=True) if effect == 0]
        nulls += self.genes.unlinked(np.flatnonzero(self.effects).tolist())
        return Truth(self.setting.linear_values(self.baseline) | self._sem_values(), tuple(nulls))

    def _sem_values(self) -> dict[str, float]:
        """On the delta scale a liability has variance 1 given the covariates; on the theta scale its residual has."""
        # One SNP cannot tell a gene from its error, and among chosen cases and controls a gene is no longer normal.
        if min(self.genes.keys.snps_per_gene) == 1 or self.setting.sample.cases:
            return {}
        outcome, names, values = self.setting.outcome, [region.name for region in self.regions], dict[str, float]()
        for scale in ("", "theta"):
            units = self.genes.noise if scale else np.ones(len(names))
            covariance = self.genes.covariance / np.outer(units, units)
            scaled = {f"latent_variance_{name}": covariance[k, k] for k, name in enumerate(names)}
            for j, k in combinations(range(len(names)), 2):
                scaled[f"latent_covariance_{names[j]}_{names[k]}"] = covariance[j, k]
            values |= {on_scale(name, scale): float(value) for name, value in scaled.items()}
            slopes = {f"effect_{name}": effect for name, effect in zip(names, self.effects * units, strict=True)}
            if not isinstance(outcome, Liability):
                values |= {on_scale(name, scale): float(slope) for name, slope in slopes.items()}
                continue
            spread = math.sqrt(outcome.keys.residual_variance + (0.0 if scale else self.variance))
            for name, slope in (slopes | self.setting.covariates.effects).items():
                values[on_scale(name, f"{scale} probit".strip())] = float(slope) / spread
        return values

    def implications(self) -> dict[str, Any]:
        return self.heritability(self.variance)
