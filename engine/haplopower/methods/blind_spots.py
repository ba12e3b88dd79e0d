"""The ways in which several methods can miss a scenario's causes, as sentences that go on from a method's label."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import compress

from scipy.special import bdtr

from haplopower.errors import listing
from haplopower.genetics.data import Layout, Locus
from haplopower.genetics.outcomes import CausalHaplotype, Causes

OPPOSITE_ACTION = {"dominant": "recessive", "recessive": "dominant"}
INTERACTING = {"additive": "per copy", "dominant": "for carriers", "recessive": "for homozygotes"}
_NOTABLE = 0.1  # of samples
_ROUNDING = 1e-6  # in copies


def main_haplotypes(causes: Causes) -> list[CausalHaplotype]:
    """Without the rarer members of sets, which matter little: a class keeps its commonest, a rule each region's."""
    by_frequency = sorted(causes.haplotypes, key=lambda haplotype: haplotype.frequency)
    if causes.markers:
        return list({haplotype.region: haplotype for haplotype in by_frequency}.values())
    commonest = {haplotype.of_class: haplotype for haplotype in by_frequency}
    return [own for own in causes.haplotypes if not own.of_class or own is commonest[own.of_class]]


def often_too_rare(haplotypes: Iterable[CausalHaplotype], people: int, limit: float, inclusive: bool = False) -> str:
    """Those that a notable share of samples hold at a frequency below `limit`, or also at it, in words; or nothing.

    A sample without any copy does not count, since no option would help there.
    """
    chromosomes = 2 * people
    copies = limit * chromosomes
    most = math.floor(copies + _ROUNDING) if inclusive else math.ceil(copies - _ROUNDING) - 1
    found = []
    for haplotype in haplotypes:
        absent, rare = bdtr([0, min(max(most, 0), chromosomes)], chromosomes, haplotype.frequency)
        if rare - absent >= _NOTABLE:
            share = "nearly all" if rare - absent >= 0.99 else f"about {rare - absent:.0%} of"
            found.append(f"{haplotype.name} in {share} samples")
    return f"the causal haplotype {listing(found, 3)}" if found else ""


def unfitted_interaction(causes: Causes, fitted: str = "") -> list[str]:
    if causes.interaction in ("", fitted):
        return []
    if causes.interaction == "regions":
        return ["does not fit the interaction of the regions, so it sees only each one's average effect."]
    partner = causes.interaction
    return [f"does not fit the interaction with {partner}, so it sees only the effect averaged over {partner}."]


def other_interaction_action(causes: Causes, fitted: str, action: str) -> list[str]:
    """For a method that fits the interaction with `fitted` by this action."""
    if not fitted or fitted != causes.interaction or action == causes.interaction_action:
        return []
    return [
        f"fits the interaction {INTERACTING[action]}, and the true one is {INTERACTING[causes.interaction_action]}. "
        "So it may lose power, and its estimates have no true value."
    ]


def beyond_one_haplotype(causes: Causes, fitted: str, action: str = "additive") -> list[str]:
    """As `other_interaction_action`, for a method that takes one haplotype against the rest."""
    sizes = Counter(haplotype.of_class for haplotype in causes.haplotypes if haplotype.of_class)
    sentences = [
        f"takes one haplotype against the rest, and the effect of {name} is shared by {size:,} haplotypes. So it may "
        "lose power, and its estimates of that effect have no true value."
        for name, size in sizes.items()
    ]
    return sentences + other_interaction_action(causes, fitted, action)


def ignored_confounders(causes: Causes) -> list[str]:
    """For a method that does not adjust for covariates."""
    if not causes.confounders:
        return []
    return [
        f"does not adjust for {listing(causes.confounders, 4)}, so it may find an effect where the genes have none."
    ]


def best_tags(layout: Layout, haplotype: CausalHaplotype) -> list[tuple[Locus, int]]:
    """The SNPs that correlate most with it, which are those where its allele is rarest; each with that allele.

    For a member of a class, they are those that mark the class, and there may be none.
    """
    pairs: Iterable[tuple[Locus, int]] = zip(layout.regions[haplotype.region].loci, haplotype.alleles, strict=True)
    if haplotype.of_class:
        pairs = compress(pairs, haplotype.marks_class)
    known = [(locus, allele) for locus, allele in pairs if locus.frequencies and locus.written != "indicator"]
    rarest = min((locus.frequencies[allele] for locus, allele in known), default=1.0)
    return [(locus, allele) for locus, allele in known if locus.frequencies[allele] <= rarest + 1e-9 < 1.0]


def diluted_by(locus: Locus, allele: int, set_apart: int) -> list[str]:
    """The alleles that share a code with this one when all but `set_apart` count as one, if they outnumber it."""
    others = [k for k, share in enumerate(locus.frequencies) if share > 0 and k not in (allele, set_apart)]
    if allele == set_apart or sum(locus.frequencies[k] for k in others) < locus.frequencies[allele]:
        return []
    return [locus.alleles[k] for k in others]
