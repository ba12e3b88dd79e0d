"""Whole replicates of sem, mem and cart_bn beside R's lavaan, nlme and lme4, and rpart with deal."""

from functools import partial
from typing import Any

from common import compare, our_cost, require_r, run_r

# The method, the number of genes, our replicates, the peer, and its replicates.
WORK = (
    ("sem", 1, 3_000, "lavaan", 8),
    ("mem", 1, 20_000, "nlme", 60),
    ("mem", 1, 20_000, "lme4", 60),
    ("mem", 2, 10_000, "nlme", 10),
    ("mem", 2, 10_000, "lme4", 15),
    ("cart_bn", 1, 20_000, "rpart", 100),
)


def study(method: str, genes: int) -> dict[str, Any]:
    """The designs of peers/latent.R."""
    latent = {"model": "latent", "latent_variance": [0.4] * genes, "gene_effects": [1.0] * genes}
    groups = {"model": "genotype_groups", "group_variance": [0.2] * genes}
    return {
        "population": {"snps_per_gene": [4] * genes},
        "trait": (groups if method == "mem" else latent) | {"covariate_effects": [1.0]},
        "sample": {"n": 1000},
        "method": [{"name": method}],
    }


def peer_cost(peer: str, genes: int, replicates: int) -> float:
    return float(run_r("latent.R", peer, genes, replicates))


if __name__ == "__main__":
    require_r("lavaan", "nlme", "lme4", "rpart", "deal")
    for method, genes, ours, peer, theirs in WORK:
        compare(
            f"{method}, {genes} gene(s), n = 1,000, one covariate",
            partial(our_cost, study(method, genes), ours),
            "rpart + deal" if peer == "rpart" else peer,
            partial(peer_cost, peer, genes, theirs),
        )
