"""Who is a case and who a control, and how much each counts once covariates are allowed for.

The search counts people by the bit, so a weight is a number of copies of the person.
"""

from typing import NamedTuple

import numpy as np

from haplopower.methods.haba.fitness import CASE, CONTROL, LEFT_OUT
from haplopower.methods.shared.balance import balance
from haplopower.methods.shared.people import FINE
from haplopower.numerics.arrays import Bytes, Floats, Ints

COPIES = 4  # for a weight of 1. Rounding then costs about 1% of the information


class Statuses(NamedTuple):
    """Each is [search, person]. Without covariates there are only labels."""

    labels: Bytes  # CASE, CONTROL or LEFT_OUT
    copies: Ints | None = None
    strata: Bytes | None = None

    def take(self, rows: Ints) -> "Statuses":
        if self.copies is None or self.strata is None:
            return Statuses(self.labels[rows])
        return Statuses(self.labels[rows], self.copies[rows], self.strata[rows])

    def shuffled(self, random: np.random.Generator) -> "Statuses":
        """Within strata, and each label with its copies."""
        if self.copies is None or self.strata is None:
            return Statuses(random.permuted(self.labels, axis=1))
        mixed = random.permuted(np.indices(self.labels.shape)[1], axis=1)
        rows, source = np.arange(len(mixed))[:, None], np.empty_like(mixed)
        by_stratum = np.argsort(self.strata[rows, mixed], axis=1, kind="stable")
        source[rows, np.argsort(self.strata, axis=1, kind="stable")] = mixed[rows, by_stratum]
        return Statuses(self.labels[rows, source], self.copies[rows, source], self.strata)

    def counted(self, label: int) -> Ints:
        """How many times each person counts in that group."""
        return (self.labels == label) * (1 if self.copies is None else self.copies)


def labels_of(trait: Floats) -> Bytes:
    return np.select([trait == 1, trait == 0], [CASE, CONTROL], LEFT_OUT).astype(np.int8)


def _rounded(values: Floats, labels: Bytes) -> Ints:
    """Each remainder is carried to the next larger value of the same label, so that the groups stay in balance."""
    rows, order = np.arange(len(values))[:, None], np.lexsort((values, labels))
    whole = np.empty(values.shape, np.int64)
    whole[rows, order] = np.diff(np.rint(values[rows, order].cumsum(axis=1)), prepend=0)
    return whole


def statuses_of(trait: Floats, covariates: Floats) -> tuple[Statuses, Ints]:
    """With each data set's failure, as in `Fitted`."""
    labels = labels_of(trait)
    if covariates.shape[1] == 0:
        return Statuses(labels), np.full(len(trait), FINE)
    weights, strata, failure = balance(trait, covariates)
    return Statuses(labels, _rounded(COPIES * weights, labels), strata), failure
