"""A look at many people in many data sets, for genetic values that no table holds."""

from typing import NamedTuple

import numpy as np

from haplopower.numerics.random import stream_key
from haplopower.simulation.predictor import Mixture
from haplopower.simulation.sampling.cases import AddValues, values_of
from haplopower.simulation.sampling.source import Source

SURVEY_STREAM, PEOPLE_SURVEYED = stream_key("survey"), 1000  # in each data set. No study's seed changes them.
_FEWEST_DATA_SETS, _MOST_DATA_SETS, _MOST_GENOTYPES = 20, 200, 20_000_000
_BINS = 2000


class Survey(NamedTuple):
    predictor: Mixture  # with the values
    lowest: float  # of the values
    highest: float
    variance: float  # of the values, within a data set
    data_sets: int


def survey(source: Source, add_values: AddValues) -> Survey:
    source = source.resized(PEOPLE_SURVEYED)
    affordable = _MOST_GENOTYPES // (PEOPLE_SURVEYED * len(source.layout.loci))
    count = min(max(affordable, _FEWEST_DATA_SETS), _MOST_DATA_SETS)
    values, totals = np.empty((2, count, PEOPLE_SURVEYED))
    for number in range(count):
        people = source.at_random(SURVEY_STREAM, number, 1)
        values[number] = values_of(add_values, SURVEY_STREAM, number, people)[0]
        totals[number] = people.trait[0] + values[number]
    counts, edges = np.histogram(totals, _BINS)
    sums, _ = np.histogram(totals, edges, weights=totals)
    filled = counts > 0
    predictor = Mixture(counts[filled] / totals.size, sums[filled] / counts[filled], np.zeros(filled.sum()))
    return Survey(predictor, float(values.min()), float(values.max()), float(values.var(axis=1, ddof=1).mean()), count)
