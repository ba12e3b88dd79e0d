"""Named covariates: normal or binary, and independent or tied to a haplotype."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from haplopower.errors import InputError, located
from haplopower.genetics.data import Region
from haplopower.numerics.arrays import Flags, Floats
from haplopower.settings import Name, Proportion, shown
from haplopower.simulation.keys import LINEAR, Amount, Keys, Part, Risk, covariate_key, trait_key
from haplopower.simulation.outcomes.logistic import expit, logistic_baseline
from haplopower.simulation.populations.base import MOST_CELLS, TOO_MANY_CELLS, Kinds, Population
from haplopower.simulation.predictor import Cells, Mixture, Predictor

MOST_NORMAL, MOST_BINARY = 100, 16
_RESERVED = ("id", "fid", "iid", "y", "status", "error", "regions", "rule", "predicts", "true")
_NAME = re.compile(r"[^\W\d][\w -]{0,59}(?<! )")


class CovariateKeys(Keys):
    """One [[covariate]]."""

    name: str = covariate_key(..., 'such as "age"', "")
    frequency: Risk | None = covariate_key(
        None, "the population's share of 1s; without it the covariate is normal", "a frequency of {}"
    )
    effect: Amount = covariate_key(
        0.0, "on the log odds, liability or mean, for each unit", "an effect of {}{scale}", scale=LINEAR
    )
    per_copy: float = covariate_key(
        0.0,
        "added to its log odds, or its mean, for each copy of a haplotype",
        "a shift of {}{own_scale} for each copy{of_risk_haplotype}",
        ge=-10,
        le=10,
    )
    per_copy_of: Name | None = covariate_key(
        None,
        "that haplotype or allele, if not the risk haplotype",
        "haplotype {}",
        joins="of",
        acts=lambda keys: bool(keys.get("per_copy")),
        needs="a per_copy other than 0",
    )
    residual_sd_ratio: float = covariate_key(
        1.0,
        "multiplies a continuous trait's residual standard deviation, for each unit",
        "a factor of {} on the trait's residual standard deviation",
        ge=0.01,
        le=100,
    )


class ShortKeys(Keys):
    """The short form, for independent covariates that are named z1, z2, ..."""

    covariate_effects: list[Amount] = trait_key(
        [],
        "the effect of a unit of each standard normal covariate",
        "(a )standard normal covariate(s) with (an )effect(s) of {}{scale}",
        max_length=MOST_NORMAL,
    )
    binary_covariate_effects: list[Amount] = trait_key(
        [], "that of each 0/1 covariate", "(a )binary covariate(s) with (an )effect(s) of {}{scale}", max_length=10
    )
    binary_covariate_frequencies: Annotated[list[Proportion], Field(max_length=10)] = trait_key(
        [], "the share of 1s in each 0/1 covariate", "(a )share(s) of {} exposed to the binary covariate(s)"
    )

    def spelt_out(self) -> list[CovariateKeys]:
        if len(self.binary_covariate_effects) != len(self.binary_covariate_frequencies):
            raise InputError(
                f"binary_covariate_frequencies = {shown(self.binary_covariate_frequencies)}: give one for each of the "
                f"{len(self.binary_covariate_effects)} binary_covariate_effects."
            )
        effects = [*self.covariate_effects, *self.binary_covariate_effects]
        frequencies = [*(None for _ in self.covariate_effects), *self.binary_covariate_frequencies]
        return [
            CovariateKeys.model_construct(name=f"z{number}", effect=effect, frequency=frequency)
            for number, (effect, frequency) in enumerate(zip(effects, frequencies, strict=True), 1)
        ]


def require_name(name: Any) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(
            f"name = {shown(name)}: start it with a letter, and go on with up to 59 letters, digits, spaces, _ or -."
        )


def _spells_a_haplotype(name: str, region: Region) -> bool:
    parts = name.split(region.separator) if region.separator else list(name)
    return len(parts) == len(region.loci) and all(own in x.alleles for own, x in zip(parts, region.loci, strict=True))


class Covariates(Part):
    """The columns are those of the short form, then the named ones, then those that tell of ancestry."""

    name = "covariates"
    declares = ShortKeys

    def __init__(self, listed: Sequence[CovariateKeys], population: Population, risk_haplotype: str | None) -> None:
        self.population = population
        self.listed: list[CovariateKeys] = []
        self.tied: dict[int, Flags] = {}  # by column, the chromosomes that move it
        for column, keys in enumerate(listed):
            haplotype = None
            if keys.per_copy:
                with located(f"covariate {keys.name} has per_copy = {keys.per_copy:g}"):
                    haplotype, self.tied[column] = self._haplotype(keys.per_copy_of or risk_haplotype)
            self.listed.append(keys.changed(per_copy_of=haplotype))
        self.binary = [column for column, keys in enumerate(listed) if keys.frequency is not None]
        self.normal = [column for column, keys in enumerate(listed) if keys.frequency is None]
        if len(self.normal) > MOST_NORMAL or len(self.binary) > MOST_BINARY:
            raise InputError(f"the limit is {MOST_NORMAL} normal covariates and {MOST_BINARY} binary ones. Use fewer.")
        self.names = (*(keys.name for keys in listed), *population.ancestries.covariates)
        self._require_distinct_names()

    def _haplotype(self, name: str | None) -> tuple[str, Flags]:
        if name is None:
            raise InputError("the trait has no risk_haplotype, so name the haplotype that it follows in per_copy_of.")
        return self.population.carriers(name)

    def _require_distinct_names(self) -> None:
        """Results, true values and the columns of a data set's file all go by name."""
        regions, seen = self.population.regions, set()
        taken = {name.casefold() for region in regions for name in (region.name, *(own.name for own in region.loci))}
        for name in self.names:
            if name.casefold() in seen:
                raise InputError(f"two covariates are called {name}. Rename one.")
            if name.casefold() in taken or name.casefold() in _RESERVED or name in self.population.values():
                raise InputError(f"a covariate is called {name}, as a SNP, a region or a result is. Rename it.")
            if any(_spells_a_haplotype(name, region) for region in regions):
                raise InputError(f"a covariate is called {name}, as a haplotype is. Rename it.")
            seen.add(name.casefold())

    @property
    def identity(self) -> Any:
        return [keys.identity for keys in self.listed]

    def column(self, name: str) -> int | None:
        """Of one that the study lists, in any letter case."""
        return next((k for k, keys in enumerate(self.listed) if keys.name.casefold() == name.strip().casefold()), None)

    @property
    def effects(self) -> dict[str, float]:
        """By name. An ancestry's is against the reference."""
        ancestries = self.population.ancestries
        against = ancestries.effects - ancestries.effects[ancestries.reference]
        effects = {keys.name: keys.effect + 0.0 for keys in self.listed}
        return effects | {name: float(against[group]) for name, group in ancestries.covariates.items()}

    @property
    def follow_genotype(self) -> set[str]:
        return {*(self.names[column] for column in self.tied), *self.population.ancestries.covariates}

    @property
    def log_sd_ratios(self) -> dict[int, float]:
        """By column, for those that change the residual's standard deviation."""
        ratios = {column: keys.residual_sd_ratio for column, keys in enumerate(self.listed)}
        return {column: math.log(ratio) for column, ratio in ratios.items() if ratio != 1}

    def _chances(self, column: int, kinds: Kinds) -> Floats:
        """Of a 1, in each kind, such that the population has the frequency."""
        keys = self.listed[column]
        assert keys.frequency is not None
        if column not in self.tied:
            return np.full(len(kinds.share), keys.frequency)
        shifts = keys.per_copy * kinds.copies(self.tied[column]).astype(float)
        log_odds = Mixture(kinds.share, shifts, np.zeros(len(kinds.share)))
        return expit(log_odds.means + logistic_baseline(keys.frequency, log_odds))

    def cells(self, kinds: Kinds) -> Cells:
        """`kinds` must tell apart the chromosomes of `tied`."""
        combinations = 2 ** len(self.binary)
        if len(kinds.share) * combinations > MOST_CELLS:
            raise InputError(TOO_MANY_CELLS)
        kind, combination = np.divmod(np.arange(len(kinds.share) * combinations), combinations)
        share, given = kinds.share[kind], {}
        for bit, column in enumerate(self.binary):
            given[column] = (combination >> bit & 1).astype(float)
            chances = self._chances(column, kinds)[kind]
            share = share * np.where(given[column], chances, 1 - chances)
        for column in self.tied.keys() - self.binary:
            given[column] = self.listed[column].per_copy * kinds.copies(self.tied[column])[kind]
        for column, group in enumerate(self.population.ancestries.covariates.values(), len(self.listed)):
            given[column] = (kinds.ancestry[kind] == group).astype(float)
        return Cells(kinds, kind, share, dict(sorted(given.items())), np.array(self.normal, np.int64))

    def background(self, kinds: Kinds) -> Predictor:
        """What ancestry and the covariates add to the predictor."""
        cells = self.cells(kinds)
        offsets = self.population.ancestries.effects[kinds.ancestry[cells.kind]]
        for column, keys in enumerate(self.listed):
            offsets = offsets + keys.effect * cells.given.get(column, 0.0)
        effects = np.array([self.listed[column].effect for column in self.normal], float)
        return Predictor(cells, offsets, effects, np.zeros(self.population.hidden))
