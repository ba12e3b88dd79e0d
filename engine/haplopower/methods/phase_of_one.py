"""The phase of one data set, which an analysis asks for many times."""

from functools import lru_cache

import numpy as np

from haplopower.genetics.data import Batch, Region
from haplopower.genetics.pairs import Coding, coding_of, haplotype_names
from haplopower.genetics.phasing import ABSENT, Phase, phase
from haplopower.numerics.arrays import Bytes
from haplopower.numerics.jit import kernel


def haplotype_frequencies(batch: Batch) -> dict[str, float]:
    """Of a batch of one, by name, commonest first."""
    fitted = phase_of(batch)
    present = fitted.frequencies > ABSENT
    names = haplotype_names(fitted.pairs.haplotypes[present], batch.layout.regions[0])
    ranked = zip(names, fitted.frequencies[present].tolist(), strict=True)
    return dict(sorted(ranked, key=lambda item: (-item[1], item[0])))


def phase_of(batch: Batch) -> Phase:
    """Of a batch of one. The last two are remembered, since an analysis asks many times: do not change the result."""
    return _remembered_phase(batch.alleles[0].tobytes(), batch.layout.regions[0], batch.layout.phased)


@lru_cache(maxsize=2)
def _remembered_phase(alleles: bytes, region: Region, phased: bool) -> Phase:
    calls = np.frombuffer(alleles, np.int8).reshape(len(region.loci), 2, -1).copy()
    return _phase_one(calls, coding_of(region, phased))


@kernel
def _phase_one(alleles: Bytes, coding: Coding) -> Phase:
    return phase(alleles, coding)
