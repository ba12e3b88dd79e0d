"""The null hypothesis of the people that a method of genes analyses."""

import numpy as np

from haplopower.methods.genes import Sample
from haplopower.methods.shared.people import FINE, empty_people, load_people
from haplopower.methods.valid.model import Regression, empty_regression
from haplopower.methods.valid.score_test import fit_covariates
from haplopower.numerics.jit import routine


@routine
def fit_sample(sample: Sample, binary: bool, terms: int) -> tuple[Regression, bool]:
    """With room for so many terms; and whether the covariates could be fitted."""
    covariates, trait = sample.columns[:-1], sample.columns[-1].copy()
    if binary:
        for i in range(len(trait)):
            trait[i] = trait[i] > 0.0
    people = empty_people(len(covariates), len(trait), binary)
    loaded = load_people(people, trait, covariates) == FINE
    model = empty_regression(binary, people.columns[-1], np.ones(len(trait)), people.columns[:-1], terms)
    return model, loaded and fit_covariates(model, people.start)
