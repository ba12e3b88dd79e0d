"""Helpers for the tests of sem, mem and cart_bn."""

import numpy as np

from haplopower.genetics.data import Batch, Layout, Locus, Region, TraitType
from support import simulator_of


def gene_batch(genes, trait, covariates=(), binary=None):
    """One data set. `genes` maps names to arrays [SNP, person] of 0, 1, 2, or -1 for a missing call."""
    regions = tuple(
        Region(
            name,
            tuple(
                Locus(f"{name}_snp{s}", ("0", "1"), "counts" if max(row) > 1 else "indicator")
                for s, row in enumerate(rows, 1)
            ),
        )
        for name, rows in genes.items()
    )
    codes, trait = np.concatenate(list(genes.values())), np.array([trait], float)
    alleles = np.where(codes[:, None] < 0, -1, np.stack([codes > 1, codes > 0], axis=1)).astype(np.int8)
    names = tuple(f"z{j + 1}" for j in range(len(covariates)))
    binary = set(trait[0]) == {0, 1} if binary is None else binary
    layout = Layout(trait.size, regions, names, TraitType.BINARY if binary else TraitType.CONTINUOUS)
    return Batch(
        layout, np.ascontiguousarray(alleles[None]), trait, np.array(covariates, float).reshape(1, -1, trait.size)
    )


def reference_batch(columns, with_covariates=True):
    genes = {}
    for name, column in columns.items():
        if "_snp" in name:
            genes.setdefault(name.split("_")[0], []).append(list(map(int, column)))
    covariates = [column for name, column in columns.items() if name.startswith("z") and with_covariates]
    return gene_batch({name: np.array(rows) for name, rows in genes.items()}, np.array(columns["y"], float), covariates)


def gene_study(model, genes, n, method, population=None, **trait):
    return {
        "population": {"snps_per_gene": genes} | (population or {}),
        "trait": {"model": model, "covariate_effects": [1.0]} | trait,
        "sample": {"n": n},
        "method": [method if isinstance(method, dict) else {"name": method}],
    }


def latent_study(genes=(4,), n=1000, method="sem", population=None, **trait):
    paper = {"latent_variance": [0.4] * len(genes), "gene_effects": [1.0] * len(genes)}
    return gene_study("latent", list(genes), n, method, population, **paper | trait)


def groups_study(genes=(4,), n=1000, method="mem", population=None, **trait):
    paper = {"group_variance": [0.2] * len(genes)}
    return gene_study("genotype_groups", list(genes), n, method, population, **paper | trait)


def drawn(study, count=1, first=0):
    return simulator_of(study).draw(7, first, count)


def parts_of(batch, r=0):
    """A data set of indicators or counts as the arguments of `gene_batch`."""
    codes = batch.alleles[r].sum(axis=1)
    genes = {region.name: codes[batch.layout.span(g)] for g, region in enumerate(batch.layout.regions)}
    return genes, batch.trait[r].copy(), batch.covariates[r].copy()


def fit_one(method, batch):
    """The status by name, and each target's fields as numbers."""
    outputs, fits = method.outputs(batch.layout), method.fit(batch, 1, 0)
    targets = {name: {field: values[0] for field, values in own.items()} for name, own in fits.targets.items()}
    return (outputs.statuses + outputs.failures)[fits.status[0]], targets
