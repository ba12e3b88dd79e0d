"""The effect of genotype groups: people who share a gene's genotype share a normal effect, new in each data set."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from haplopower.genetics.coding import code_snps, gene_starts, group_people
from haplopower.genetics.data import Batch, TraitType
from haplopower.genetics.outcomes import Truth
from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Bytes, Floats, Ints
from haplopower.numerics.jit import kernel
from haplopower.simulation.effects.base import Effect, Setting
from haplopower.simulation.keys import VARIANCE, Keys, trait_key
from haplopower.simulation.outcomes.liability import Liability
from haplopower.simulation.populations.chains import Chains
from haplopower.simulation.populations.genes import require_one_per_gene
from haplopower.simulation.populations.haplotypes import Haplotypes
from haplopower.simulation.predictor import Mixture
from haplopower.simulation.sampling.cases import MOST_NEW_CELLS
from haplopower.simulation.streams import stage


class GroupKeys(Keys):
    group_variance: list[Annotated[float, Field(ge=0, le=1e12)]] = trait_key(
        ...,
        "for each gene, the variance of the effects of its genotype groups",
        "(a )group variance(s) of {}",
        scale=VARIANCE,
    )


class Groups(Effect):
    name = "genotype_groups effect"
    declares = GroupKeys
    words = "depended on a random effect for each multi-SNP genotype of a gene"
    populations = (Chains, Haplotypes)
    needs = "its groups are those of genes. Give snps_per_gene, or else haplotypes or a panel."
    status = Liability
    usual_outcome = TraitType.CONTINUOUS

    def __init__(self, keys: GroupKeys, setting: Setting) -> None:
        super().__init__(keys, setting)
        require_one_per_gene("group_variance", keys.group_variance, len(self.regions))
        self.variances = np.array(keys.group_variance) + 0.0
        self.has_effect, listed = bool(self.variances.any()), None
        if self.has_effect:
            self.add_values = self._add_group_effects
        if self.has_effect and setting.sample.cases:
            self.by_gene = setting.population.by_gene(MOST_NEW_CELLS)
            listed = None if self.by_gene else setting.background_by_genotype(MOST_NEW_CELLS)
        self.predictor, self.by_genotype = listed or setting.background(), listed is not None

    def _add_group_effects(self, key: int, first: int, batch: Batch) -> None:
        codes, starts = code_snps(batch, "genotype").codes, gene_starts(batch.layout)
        _add_effects(stage(key, "groups"), first, codes, starts, np.sqrt(self.variances), batch.trait)

    @property
    def mixture(self) -> Mixture:
        """Over data sets, anyone's effect is normal."""
        mixture = self.predictor.mixture
        return mixture._replace(spreads=np.hypot(mixture.spreads, math.sqrt(self.variances.sum())))

    def null_keys(self) -> GroupKeys:
        return GroupKeys(group_variance=[0.0] * len(self.variances))

    def own_truth(self) -> Truth:
        values = self.setting.linear_values(self.baseline)
        if self.setting.outcome.type is TraitType.CONTINUOUS:
            values |= {f"variance_{own.name}": float(v) for own, v in zip(self.regions, self.variances, strict=True)}
        return Truth(values, tuple(self.setting.population.unlinked(np.flatnonzero(self.variances).tolist())))

    def implications(self) -> dict[str, Any]:
        counts = {"genes": len(self.regions), "snp_count": sum(len(region.loci) for region in self.regions)}
        return counts | self.heritability(float(self.variances.sum()))


@kernel
def _add_effects(key: int, first: int, codes: Bytes, starts: Ints, spreads: Floats, trait: Floats) -> None:
    """A group's effect is seeded by its genotype, so it does not depend on who else was sampled."""
    state = np.empty(4, np.uint64)
    for r in range(len(trait)):
        values = trait[r]
        for gene in range(len(spreads)):
            if spreads[gene] == 0.0:
                continue
            labels, members = group_people(codes[r, starts[gene] : starts[gene + 1]])
            normals = np.empty(2 * len(members))  # they come in pairs, of which a group uses the first
            words = normals.view(np.uint64)
            for group in range(len(members)):
                word = random.scramble(np.uint64(key) + np.uint64(gene))
                for snp in range(starts[gene], starts[gene + 1]):
                    word = random.scramble(word + np.uint64(codes[r, snp, members[group]]))
                random.seed(state, int(word >> np.uint64(1)), first + r)
                words[group], words[len(members) + group] = random.bits(state), random.bits(state)
            lanes.to_normals(normals)
            spread = spreads[gene]
            for i in range(len(values)):
                values[i] += spread * normals[labels[i]]
