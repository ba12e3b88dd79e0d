"""A population cut into cells: the combinations of subpopulation, diplotype and binary covariates.

Within a cell only the normal covariates move the risk. So prevalences are finite sums of one-dimensional integrals,
and cases and controls can be drawn directly, however rare the disease.
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, located
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.numerics.random import alias_table
from haplopower.settings import Name, Proportion, Settings, shown
from haplopower.simulation.population import Population

_MOST_CELLS = 2_000_000
_FEW = 16  # with so few chromosomes each is its own type, which saves two draws a person


class StructureKeys(Settings):
    inbreeding: float = Field(0.0, ge=0, le=1, description="Wright's F, the excess of homozygotes over Hardy-Weinberg")
    subpopulation_frequencies: dict[Name, Annotated[float, Field(ge=0, le=1)]] | None = Field(
        None,
        min_length=1,
        description="frequencies of some haplotypes in a second subpopulation; the others are scaled to fit",
    )
    subpopulation_share: Proportion | None = Field(None, description="the second subpopulation's share; 0.5 if not set")

    def content(self) -> dict[str, Any]:
        return self.model_dump() | {"subpopulation_share": self.subpopulation_share or 0.5}


class Members(NamedTuple):
    """The chromosomes of group (subpopulation, type) g are `starts[g]` to `starts[g + 1]`, with an alias table."""

    starts: Ints
    chromosomes: Ints
    keep: Floats
    alias: Ints
    groups: Ints  # [cell, 2]: of the two chromosomes; the second is -1 where it is a copy of the first


@dataclass(frozen=True, eq=False)
class Cells:
    share: Floats
    subpopulation: Ints  # 0 or 1
    chromosomes: Ints  # [cell, 2]: an example of each of the two types
    exposures: Floats  # [cell, binary covariate]
    members: Members

    def copies(self, carriers: Flags) -> Ints:
        return carriers[self.chromosomes].sum(axis=1)


def subpopulations(population: Population, keys: StructureKeys) -> list[tuple[float, Floats]]:
    """Each one's share and chromosome frequencies."""
    if keys.subpopulation_frequencies is None:
        if keys.subpopulation_share is not None:
            raise InputError("subpopulation_share needs subpopulation_frequencies, which says how the second differs.")
        return [(1.0, population.frequencies)]
    second, named = population.frequencies.copy(), np.zeros(len(population.frequencies), bool)
    total = sum(keys.subpopulation_frequencies.values())
    with located(f"subpopulation_frequencies = {shown(keys.subpopulation_frequencies)}"):
        for name, frequency in keys.subpopulation_frequencies.items():
            carriers = population.carriers(population.find(name))
            if (named & carriers).any():
                raise InputError("name each haplotype once, and all in one region.")
            second[carriers] *= frequency / second[carriers].sum()
            named |= carriers
        if total > 1.005 or (named.all() and total < 0.995):
            raise InputError(f"they sum to {total:.6g}, and must leave the other haplotypes a total of 1.")
    second[~named] *= max(0.0, 1 - total) / second[~named].sum() if not named.all() else 0.0
    share = keys.subpopulation_share or 0.5
    return [(1 - share, population.frequencies), (share, second / second.sum())]


def structure_implications(population: Population, keys: StructureKeys) -> dict[str, Any]:
    if not keys.subpopulation_frequencies:
        return {}
    region = population.find(next(iter(keys.subpopulation_frequencies)))[0]
    frequencies = np.bincount(population.by_region[region][1], subpopulations(population, keys)[1][1])
    order = np.argsort(-frequencies, kind="stable")[:32]
    return {"frequencies_in_second_subpopulation": {population.name(region, h): float(frequencies[h]) for h in order}}


def build_cells(population: Population, keys: StructureKeys, features: list[Flags], exposed: list[float]) -> Cells:
    """Chromosomes that agree in all `features` are of one type. `exposed` has each binary covariate's frequency."""
    types = np.arange(len(population.frequencies))
    if len(types) > _FEW:
        types = np.zeros_like(types)
        for feature in features:
            types = np.unique(2 * types + feature, return_inverse=True)[1]
    count, examples = types.max() + 1, np.unique(types, return_index=True)[1]
    strata = subpopulations(population, keys)
    if len(strata) * count * (count + 3) // 2 * 2 ** len(exposed) > _MOST_CELLS:
        raise InputError("the trait has too many combinations of haplotypes and binary covariates. Use fewer.")

    a, b = np.triu_indices(count)
    order, sizes = np.argsort(types, kind="stable"), np.bincount(types)
    shares, groups, tables = [], [], []
    for number, (share, frequencies) in enumerate(strata):
        f = np.bincount(types, frequencies)
        shares += [share * (1 - keys.inbreeding) * f[a] * f[b] * (1 + (a != b)), share * keys.inbreeding * f]
        own = number * count + np.arange(count)
        groups += [np.c_[own[a], own[b]], np.c_[own, np.full(count, -1)]]
        parts = np.split(frequencies[order], np.cumsum(sizes)[:-1])
        tables += [alias_table(part if part.any() else np.ones(len(part))) for part in parts]
    share_of, group_of = np.concatenate(shares), np.concatenate(groups)
    share_of, group_of = share_of[share_of > 0], group_of[share_of > 0]

    exposures = (np.arange(2 ** len(exposed))[:, None] >> np.arange(len(exposed)) & 1).astype(float)
    chances = np.where(exposures, exposed, 1 - np.array(exposed)).prod(axis=1)
    group_of = group_of.repeat(len(chances), axis=0)
    keep, alias = (np.concatenate(column) for column in zip(*tables, strict=True))
    members = Members(
        np.r_[0, np.tile(sizes, len(strata)).cumsum()], np.tile(order, len(strata)), keep, alias, group_of
    )
    return Cells(
        np.outer(share_of, chances).ravel(),
        group_of[:, 0] // count,
        examples[np.where(group_of < 0, group_of[:, :1], group_of) % count],
        np.tile(exposures, (len(share_of), 1)),
        members,
    )
