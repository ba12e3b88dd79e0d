"""What the latent-variable paper's two populations share: genes of 0/1 or 0/1/2 SNPs."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import Locus, Region
from haplopower.numerics.jit import inline
from haplopower.settings import Proportion, Whole, shown
from haplopower.simulation.keys import Keys, population_key
from haplopower.simulation.populations.base import Population, with_frequencies

_USUAL_FREQUENCY = {"indicator": 0.5, "count": 0.3}


class GeneKeys(Keys):
    snps_per_gene: list[Annotated[Whole, Field(ge=1, le=1000)]] = population_key(
        ..., "the number of SNPs in each gene, such as [4, 4]", "(one )gene(s) of {} SNPs", min_length=1, max_length=100
    )
    snp_type: Literal["indicator", "count"] = population_key("indicator", "0/1 SNPs, or 0/1/2", "SNPs of type {}")
    snp_frequency: Proportion | list[Proportion] | None = population_key(
        None,
        "the share of 1s in an indicator, or the frequency of a count's allele; one, or one per SNP",
        "a SNP frequency of {}",
    )


class Genes(Population):
    marks = ("snps_per_gene",)

    keys: GeneKeys

    def __init__(self, keys: GeneKeys, folder: Path) -> None:
        snps, given = sum(keys.snps_per_gene), keys.snp_frequency
        if given is None:
            given = _USUAL_FREQUENCY[keys.snp_type]
        if isinstance(given, list) and len(given) != snps:
            raise InputError(f"snp_frequency = {shown(given)}: give one number, or {snps}, one per SNP.")
        self.frequencies = given if isinstance(given, list) else [given] * snps
        self.keys = keys.changed(snp_frequency=self.frequencies)
        self.starts = np.cumsum([0, *keys.snps_per_gene])
        written: Any = "counts" if keys.snp_type == "count" else "indicator"
        regions = (
            Region(f"g{gene}", tuple(Locus(f"g{gene}_snp{snp + 1}", ("0", "1"), written) for snp in range(size)))
            for gene, size in enumerate(keys.snps_per_gene, 1)
        )
        self.regions = with_frequencies(regions, ((1 - own, own) for own in self.frequencies))

    def implications(self) -> dict[str, Any]:
        return {"genes": len(self.regions), "snp_count": len(self.frequencies)}


def require_one_per_gene(key: str, values: list[float], genes: int) -> None:
    if len(values) != genes:
        raise InputError(f"{key} = {shown(values)}: there are {genes} gene(s), so give one value for each.")


@inline
def limit_of(chance: float) -> np.int32:
    """A chance as `happens` takes it: the largest of the 2^31 draws for which it does, or -1."""
    return np.int32(np.floor(chance * 2.0**31 - 0.5))


@inline
def happens(half_word: np.uint32, limit: np.int32) -> bool:
    """Half a random word is enough to call a SNP."""
    return bool(np.int32(half_word >> np.uint32(1)) <= limit)
