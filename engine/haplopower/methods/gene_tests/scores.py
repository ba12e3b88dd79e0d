"""Each variant's score against the fit of the covariates, at a cost that follows its carriers.

With G the copies, the scores' covariance is G' diag(variances) G - along' across - across' along. The second part is
what the covariates explain, and has their rank.
"""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.gene_tests.variants import Variants
from haplopower.methods.valid.model import (
    MEAN_WEIGHT,
    PEOPLE,
    RANK,
    RESIDUAL,
    ROOT,
    SCRATCH,
    SPREAD,
    Regression,
    multiply,
    project_out,
    rescale,
    set_plain_basis,
)
from haplopower.methods.valid.score_test import LEAST_SQUARES, fit_covariates
from haplopower.methods.valid.status import fit_status
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import copy, dot
from haplopower.numerics.rows import fill


class Scores(NamedTuple):
    values: Floats
    variances: Floats  # 0 for a variant of which the covariates leave nothing
    of_people: Floats  # the variance of each one's residual
    along: Floats  # [covariate, variant]
    across: Floats


@leaf
def fit_classical(model: Regression, start: Floats) -> bool:
    """As `fit_covariates`, but by maximum likelihood or least squares alone."""
    rows = model.rows
    if model.binary:
        if not (fit_covariates(model, start) and fit_status(model, np.bool_(False))):
            return False
        multiply(rows[RESIDUAL], rows[SPREAD], rows[RESIDUAL])
    else:
        for term in range(len(model.given)):
            model.given[term] = term < len(model.plain)
        set_plain_basis(model)
        n, rank = len(model.response), int(model.facts[RANK])
        model.facts[PEOPLE], model.facts[MEAN_WEIGHT] = n, 1.0
        copy(model.response, rows[RESIDUAL])
        project_out(model.basis[:rank], rows[RESIDUAL])
        rescale(rows[RESIDUAL], math.sqrt((n - rank) / dot(rows[RESIDUAL], rows[RESIDUAL])))
    fill(rows[SPREAD], 1.0)
    return model.facts[PEOPLE] > model.facts[RANK] + 1


@routine
def scores_of(model: Regression, variants: Variants) -> Scores:
    rows, rank, size = model.rows, int(model.facts[RANK]), len(variants.weights)
    root, spread, basis, residual, scaled = rows[ROOT], rows[SPREAD], model.basis, rows[SCRATCH], rows[SCRATCH + 1]
    room, of_people, products = np.zeros((2 + 2 * rank, size)), np.empty(len(root)), np.empty((rank, rank))
    scores = Scores(room[0], room[1], of_people, room[2 : 2 + rank], room[2 + rank :])
    multiply(rows[RESIDUAL], spread, residual)
    project_out(basis[:rank], residual)
    for i in range(len(root)):
        of_people[i] = (root[i] * spread[i]) ** 2
    for a in range(rank):
        for i in range(len(root)):
            scaled[i] = basis[a, i] * spread[i] ** 2
        for b in range(a + 1):
            products[a, b] = products[b, a] = dot(scaled, basis[b])
    for j in range(size):
        entries, variance = range(variants.starts[j], variants.starts[j + 1]), 0.0
        for entry in entries:
            i, copies = variants.people[entry], variants.copies[entry]
            scores.values[j] += copies * root[i] * residual[i]
            variance += copies * copies * of_people[i]
        for a in range(rank):
            along = across = 0.0
            for entry in entries:
                i = variants.people[entry]
                own = variants.copies[entry] * root[i] * basis[a, i]
                along, across = along + own, across + own * spread[i] ** 2
            scores.along[a, j], scores.across[a, j] = along, across
        for a in range(rank):
            for b in range(rank):
                scores.across[a, j] -= 0.5 * products[a, b] * scores.along[b, j]
            variance -= 2.0 * scores.along[a, j] * scores.across[a, j]
        if variance > LEAST_SQUARES * model.facts[MEAN_WEIGHT]:
            scores.variances[j] = variance
    return scores
