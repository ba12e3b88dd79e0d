"""One data set as a table of people."""

import numpy as np
import pyarrow as pa

from haplopower.genetics.data import MISSING, Batch


def people_table(batch: Batch) -> pa.Table:
    """The first data set of a batch: id, the trait y, the covariates, then genotypes such as AG, 31/32 or 0."""
    layout = batch.layout
    trait = batch.trait[0].astype(np.int64) if layout.binary else batch.trait[0]
    columns = {"id": pa.array(np.arange(1, layout.people + 1)), "y": pa.array(trait)}
    columns |= {name: pa.array(values) for name, values in zip(layout.covariates, batch.covariates[0], strict=True)}
    for locus, (first, second) in zip(layout.loci, batch.alleles[0], strict=True):
        separator = "|" if layout.phased else "/" if max(map(len, locus.alleles)) > 1 else ""
        genotypes = np.array([[a + separator + b for b in locus.alleles] for a in locus.alleles])
        if locus.written != "alleles":
            genotypes = np.array([[0, 1], [1, 2]])
        columns[locus.name] = pa.array(genotypes[first, second], mask=first == MISSING)
    return pa.table(columns)
