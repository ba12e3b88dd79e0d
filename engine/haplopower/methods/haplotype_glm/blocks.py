"""A data set's units in blocks of eight who share a genotype, so that each block is one vector."""

from typing import NamedTuple

import numpy as np

from haplopower.methods.shared.three_class import Units
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import routine
from haplopower.numerics.rooms import vector_rows
from haplopower.numerics.rows import fill, total
from haplopower.numerics.vectors import WIDTH

# Rows of `Blocks.rows`.
RESPONSE = 0  # as `Units.sign`
PEOPLE = 1  # 0 in the lanes that fill up a pattern's last block
DESIGN = 2  # 1, and then the covariates


class Blocks(NamedTuple):
    rows: Floats  # [row, block and lane]
    starts: Ints  # pattern g has the blocks from `starts[g]` to `starts[g + 1]`
    people: float


@routine
def blocks_of(units: Units) -> Blocks:
    starts = np.zeros(len(units.starts), np.int64)
    for g in range(len(starts) - 1):
        starts[g + 1] = starts[g] + (units.starts[g + 1] - units.starts[g] + WIDTH - 1) // WIDTH
    places = np.empty(len(units.sign), np.uint64)
    for g in range(len(starts) - 1):
        for i in range(units.starts[g], units.starts[g + 1]):
            places[i] = WIDTH * starts[g] + i - units.starts[g]
    rows = vector_rows(np.int64(DESIGN + 1 + len(units.covariates)), starts[-1])
    for row in range(len(rows)):
        own = rows[row]
        fill(own, 1.0 if row == DESIGN else 0.0)
        if row != DESIGN:
            if row > DESIGN:
                values = units.covariates[row - DESIGN - 1]
            else:
                values = units.people if row == PEOPLE else units.sign
            for i in range(len(places)):
                own[places[i]] = values[i]
    return Blocks(rows, starts, total(units.people))
