"""A region's windows, and a batch as one of them shows it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from haplopower.genetics.data import Batch, Layout, Region
from haplopower.genetics.pairs import coding_of
from haplopower.numerics.arrays import Ints


def window_name(snps: list[str]) -> str:
    """As `--region` takes a range."""
    return snps[0] if len(snps) == 1 else f"{snps[0]}..{snps[-1]}"


@lru_cache(maxsize=64)
def windows_of(region: Region, width: int) -> tuple[Region, ...]:
    """Each starts a SNP after the last. Raises InputError if one has no haplotypes, or is too long to phase."""
    windows = []
    for start in range(max(1, len(region.loci) - width + 1)):
        loci = region.loci[start : start + width]
        windows.append(Region(window_name([locus.name for locus in loci]), loci))
        coding_of(windows[-1])
    return tuple(windows)


def first_window(layout: Layout, width: int) -> Layout:
    return replace(layout, regions=windows_of(layout.regions[0], width)[:1])


def in_window(batch: Batch, window: Region, start: int) -> Batch:
    """It shares the batch's memo, so that all methods phase the window once."""
    calls = np.ascontiguousarray(batch.alleles[:, start : start + len(window.loci)])
    return replace(batch, layout=replace(batch.layout, regions=(window,)), calls=calls)


def some_in_window(batch: Batch, window: Region, start: int, data_sets: Ints) -> Batch:
    """Unless they are all, they get a memo of their own, lest their phases replace those of the whole batch."""
    if len(data_sets) == len(batch):
        return in_window(batch, window, start)
    calls = np.ascontiguousarray(batch.alleles[data_sets, start : start + len(window.loci)])
    layout = replace(batch.layout, regions=(window,))
    return Batch(layout, calls, batch.trait[data_sets], batch.covariates[data_sets])
