"""Data sets drawn with NumPy from a table of haplotypes, for tests that must not rest on the simulators."""

from dataclasses import replace

import numpy as np

from haplopower.genetics.data import Batch, Layout, Locus, Region, TraitType


def haplotype_batch(frequencies, people, count=1, seed=1, missing=0.0, covariates=0, case_share=0.5):
    """Phased data with no effect, and each chromosome's haplotype by name, [data set, 2, person]."""
    rng, names = np.random.default_rng(seed), list(frequencies)
    letters = [tuple(sorted(set(column))) for column in zip(*names, strict=True)]
    table = np.array([[own.index(letter) for own, letter in zip(letters, name, strict=True)] for name in names])
    drawn = rng.choice(len(names), (count, 2, people), p=list(frequencies.values()))
    alleles = table.astype(np.int8)[drawn].transpose(0, 3, 1, 2)
    alleles = np.where(rng.random((count, len(letters), 1, people)) < missing, np.int8(-1), alleles)
    loci = tuple(Locus(f"snp{number}", own) for number, own in enumerate(letters, 1))
    layout = Layout(people, (Region("g1", loci),), tuple(f"z{j + 1}" for j in range(covariates)), phased=True)
    trait = np.tile(np.arange(people) < case_share * people, (count, 1)).astype(float)
    batch = Batch(layout, np.ascontiguousarray(alleles), trait, rng.normal(size=(count, covariates, people)))
    return batch, np.array(names)[drawn]


def unphased(batch):
    return replace(batch, layout=replace(batch.layout, phased=False), calls=np.sort(batch.alleles, axis=2))


def continuous(batch, trait):
    return replace(batch, layout=replace(batch.layout, outcome=TraitType.CONTINUOUS), trait=np.array(trait, float))


def with_risk(batch, log_odds, seed=2):
    chance = 1 / (1 + np.exp(-log_odds))
    return replace(batch, trait=(np.random.default_rng(seed).random(batch.trait.shape) < chance).astype(float))


def statuses_of(method, batch):
    outputs = method.outputs(batch.layout)
    return [(outputs.statuses + outputs.failures)[status] for status in method.fit(batch, 0, 0).status]
