"""A region's haplotypes group by group, from one phasing that is blind to the trait."""

import numpy as np

from haplopower.genetics.data import Batch, TraitType
from haplopower.genetics.pairs import haplotype_names
from haplopower.genetics.phasing import ABSENT
from haplopower.methods.shared.phases import phase_of


def frequencies_by_group(batch: Batch) -> dict[str, dict[str, float]]:
    """Each haplotype's frequency in "all", and in "cases" and "controls" if there are both; commonest first.

    It is empty if the phasing fails.
    """
    fitted, typed = phase_of(batch), (batch.alleles[0, :, 0] >= 0).any(axis=0)
    if np.isnan(fitted.loglik):
        return {}
    pairs, columns = fitted.pairs, {"all": fitted.frequencies}
    groups = {"cases": typed & (batch.trait[0] == 1), "controls": typed & (batch.trait[0] == 0)}
    if batch.layout.outcome is not TraitType.BINARY or not all(map(np.any, groups.values())):
        groups = {}
    for name, who in groups.items():
        people = np.bincount(fitted.patterns.of_person[who], minlength=len(pairs.start) - 1)
        weights = fitted.posterior * np.repeat(people, np.diff(pairs.start)) / (2 * people.sum())
        sides = np.concatenate([pairs.first, pairs.second])
        columns[name] = np.bincount(sides, np.tile(weights, 2), len(pairs.haplotypes)).astype(np.float64)
    present = np.flatnonzero(fitted.frequencies > ABSENT)
    names = haplotype_names(pairs.haplotypes[present], batch.layout.regions[0])
    ranked = sorted(zip(names, present, strict=True), key=lambda item: (-fitted.frequencies[item[1]], item[0]))
    return {name: {group: float(values[h]) for group, values in columns.items()} for name, h in ranked}
