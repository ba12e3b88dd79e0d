"""Finding what a user's function makes a person's value depend on, by changing one thing at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.numerics.arrays import Floats
from haplopower.simulation.sampling.source import Source
from haplopower.simulation.sampling.survey import PEOPLE_SURVEYED, SURVEY_STREAM

Evaluate = Callable[[int, int, Batch], tuple[Floats, Any]]  # (key, replicate, batch): of its first data set
_TRIALS = 12
_TOLERANCE = 1e-10  # of the largest value


def _differ(first: Floats, second: Floats) -> bool:
    return not np.allclose(first, second, rtol=0, atol=_TOLERANCE * np.abs(first).max())


class Trials:
    """On random people, and on one of each genotype where those can be listed: a rare one may be all that matters."""

    def __init__(self, evaluate: Evaluate, source: Source, listed: Batch | None) -> None:
        self._evaluate, self._source = evaluate, source.resized(PEOPLE_SURVEYED)
        self.genotypes = self.covariates = self.other_people = False
        self.data_set = False  # its generator
        self.place = False  # in the arrays, their length, or the order of the person's two chromosomes
        self.truths: list[dict[Any, Any]] = []  # as declared, in each trial on random people
        self.ends = (np.inf, -np.inf)  # the lowest and the highest value met
        for number in range(_TRIALS):
            self.truths.append(dict(self._try(number, self._random_pair(number))))
        self._is_listed = listed is not None
        try:
            for number, pair in enumerate(self._listed_pairs(listed) if listed else ()):
                self._try(number, pair)
        except InputError:  # it does not work on people who are so unlike a sample
            self._is_listed = False

    @property
    def by_genotype(self) -> bool:
        """Whether a table of the genotypes holds each data set's values."""
        return self._is_listed and not (self.covariates or self.other_people or self.place)

    def genotypes_ever(self, data_sets: int) -> bool:
        """A longer look for any effect of the genotypes."""
        for number in range(_TRIALS, data_sets):
            pair = self._random_pair(number)
            if _differ(self._values(number, pair), self._values(number, replace(pair, calls=pair.alleles[::-1]))):
                return True
        return False

    def _values(self, replicate: int, batch: Batch) -> Floats:
        return self._evaluate(SURVEY_STREAM, replicate, batch)[0]

    def _random_pair(self, number: int) -> Batch:
        return self._source.at_random(SURVEY_STREAM, 2 * number, 2)

    def _listed_pairs(self, listed: Batch) -> Iterator[Batch]:
        """Everyone has the same covariates: all 0, all 1, or a random person's. In the second data set they differ."""
        alleles = np.concatenate([listed.alleles, np.roll(listed.alleles, 1, axis=-1)])
        drawn = self._random_pair(0).covariates[0]
        rows = [np.zeros(len(drawn)), np.ones(len(drawn)), *drawn.T[: _TRIALS - 2]]
        for own, other in zip(rows, [*rows[1:], rows[0]], strict=True):
            covariates = np.array([own, other])[:, :, None].repeat(listed.layout.people, axis=2)
            yield replace(listed, calls=alleles, covariates=covariates)

    def _try(self, number: int, pair: Batch) -> Any:
        """On the first of two data sets, with parts of the second. Return the true values that were declared."""
        values, truths = self._evaluate(SURVEY_STREAM, number, pair)
        self.ends = min(self.ends[0], float(values.min())), max(self.ends[1], float(values.max()))

        def moves(expected: Floats, batch: Batch, replicate: int = number) -> bool:
            return _differ(expected, self._values(replicate, batch)[: len(expected)])

        half = (len(values) + 1) // 2
        alleles, covariates = pair.alleles.copy(), pair.covariates.copy()
        alleles[0, ..., half:], covariates[0, ..., half:] = alleles[1, ..., half:], covariates[1, ..., half:]
        swapped = pair.alleles[:, :, ::-1] if pair.layout.phased else pair.alleles
        thinned = replace(pair, calls=swapped[..., ::-2], covariates=pair.covariates[..., ::-2])
        self.genotypes = self.genotypes or moves(values, replace(pair, calls=pair.alleles[::-1]))
        self.covariates = self.covariates or moves(values, replace(pair, covariates=pair.covariates[::-1]))
        self.other_people = self.other_people or moves(
            values[:half], replace(pair, calls=alleles, covariates=covariates)
        )
        self.data_set = self.data_set or moves(values, pair, number + _TRIALS)
        self.place = self.place or moves(values[::-2], thinned)
        return truths
