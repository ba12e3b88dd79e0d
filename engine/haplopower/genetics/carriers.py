"""Genotypes as lists of the people who differ from the rest, whose size follows the number of minor alleles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics.arrays import Bytes, Ints
from haplopower.numerics.jit import kernel

ENTRY_BYTES = 6


class Carriers(NamedTuple):
    """Locus j of data set r has the entries from `starts[r, j]` to `starts[r, j + 1]`, in the order of the people."""

    usual: Bytes  # [data set, locus]: the allele that everyone without an entry has twice; normally the commonest
    starts: Ints
    people: NDArray[np.int32]  # of each entry
    calls: Bytes  # [entry, 2], as in `Batch.alleles`

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def of_loci(self, loci: slice) -> "Carriers":
        """It shares the entries."""
        starts = self.starts[:, loci.start : loci.stop + 1]
        return self._replace(usual=np.ascontiguousarray(self.usual[:, loci]), starts=np.ascontiguousarray(starts))

    def as_alleles(self, people: int) -> Bytes:
        """[data set, locus, 2, person]."""
        alleles = np.empty((*self.usual.shape, 2, people), np.int8)
        _expand(self, alleles)
        return alleles


@kernel
def _expand(carriers: Carriers, alleles: Bytes) -> None:
    usual, starts, people, calls = carriers
    for r in range(len(alleles)):
        for locus in range(alleles.shape[1]):
            for side in range(2):
                own, allele = alleles[r, locus, side], usual[r, locus]
                for i in range(len(own)):
                    own[i] = allele
                for entry in range(starts[r, locus], starts[r, locus + 1]):
                    own[people[entry]] = calls[entry, side]
