"""The keys of the effect of causal variants, and their words."""

from typing import Annotated, Any, Literal

from pydantic import Field

from haplopower.errors import InputError
from haplopower.files.panel import MOST_SNPS
from haplopower.settings import Name, OneOrMore, Whole
from haplopower.simulation.keys import LINEAR, RATIO, SHARE, Amount, Keys, Ratio, Share, trait_key

CHOICES = ("causal", "causal_count", "causal_share")
SIZES = ("additive", "odds_ratio", "hazard_ratio", "variance_explained")
LIMITS = ("causal_min_frequency", "causal_max_frequency")
_BY_FREQUENCY = {
    "equal": "of the same size",
    "log10": "multiplied by |log10 f| for a minor allele frequency of f",
    "equal_variance": "divided by √(2f(1 − f)) for a minor allele frequency of f",
}


def _by_frequency(value: Any) -> str | None:
    return _BY_FREQUENCY.get(str(value).strip().casefold())


class VariantKeys(Keys):
    causal: Annotated[list[Name], Field(min_length=1, max_length=MOST_SNPS), OneOrMore] | None = trait_key(
        None, "the causal variants, by name", "{} as causal"
    )
    causal_count: Annotated[Whole, Field(ge=1)] | None = trait_key(
        None, "how many variants are causal, drawn anew for each replicate", "{} causal variant(s){drawn}"
    )
    causal_share: Annotated[Share, Field(gt=0)] | None = trait_key(
        None,
        "the share of the variants that is causal, drawn anew for each replicate",
        "a causal share of {}{drawn}",
    )
    causal_min_frequency: float = trait_key(
        0.0,
        "the least minor allele frequency of a variant that may be drawn",
        "causal minor allele frequencies of at least {}",
        ge=0,
        le=0.5,
    )
    causal_max_frequency: float | None = trait_key(
        None,
        "the greatest minor allele frequency of a variant that may be drawn",
        "causal minor allele frequencies of at most {}",
        gt=0,
        le=0.5,
    )
    gene_action: Literal["additive", "dominant", "recessive"] = trait_key(
        "additive", "how one copy of a minor allele compares with none and two", "{} gene action"
    )
    odds_ratio: Ratio | None = trait_key(
        None,
        "per copy of a minor allele, for carriers or for two copies, by gene_action",
        "an odds ratio of {}{contrast}{conditional}",
        scale=RATIO,
        rivals=SIZES,
    )
    hazard_ratio: Ratio | None = trait_key(
        None,
        "as odds_ratio, for a time to an event",
        "a hazard ratio of {}{contrast}{conditional}",
        scale=RATIO,
        rivals=SIZES,
    )
    additive: Amount | None = trait_key(
        None,
        "half the log odds ratio, or half the difference in means, of two copies of a minor allele against none",
        "an additive effect of {}{half}",
        scale=LINEAR,
        rivals=SIZES,
    )
    variance_explained: float | None = trait_key(
        None,
        "the share of a continuous trait's variance that the causal variants explain together",
        "a share of variance explained of {}{together}",
        scale=SHARE,
        rivals=SIZES,
        ge=0,
        le=0.999,
    )
    effect_by_frequency: Literal["equal", "log10", "equal_variance"] = trait_key(
        "equal", "how a variant's effect grows with its rarity", "each effect{scale} {}", text=_by_frequency
    )
    protective_share: Share = trait_key(
        0.0, "the chance that a causal variant's effect is reversed", "a chance of {} that an effect was reversed"
    )

    @property
    def ratio(self) -> float | None:
        return self.odds_ratio or self.hazard_ratio

    def check_choice(self) -> None:
        self.exactly_one(*CHOICES)
        if self.causal is not None:
            self.refuse(LIMITS, "limits the variants that are drawn, and causal names them; remove it.")
        if self.causal_max_frequency is not None and self.causal_min_frequency > self.causal_max_frequency:
            raise InputError(
                f"causal_min_frequency = {self.causal_min_frequency:g} is above causal_max_frequency = "
                f"{self.causal_max_frequency:g}; lower it."
            )
