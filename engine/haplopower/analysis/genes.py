"""What `sem` and `mem` add on real data: each gene's own model beside the joint one, as in their paper's Table 6."""

from dataclasses import replace

import numpy as np

from haplopower.analysis.fitting import Fit, fit_data_set
from haplopower.genetics.data import Batch
from haplopower.methods.base import Method


def add_single_gene_models(method: Method, batch: Batch, fit: Fit) -> None:
    """They are fitted to the joint model's people, so that only the other genes make a difference."""
    if len(fit["regions"]) == 1:
        return
    trait = batch.trait.copy()
    trait[0, fit["left_out"]] = np.nan
    fit["single_gene_models"] = {}
    for number, gene in enumerate(fit["regions"]):
        own = fit_data_set(fit["method"], method, replace(batch.of_region(number), trait=trait))
        fit["single_gene_models"][gene] = {key: own[key] for key in ("n", "status", "tests", "estimates")}
