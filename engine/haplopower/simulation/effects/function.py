"""Calling a user's function of genotypes, covariates and a generator, and checking what it gives."""

import inspect
import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.numerics.arrays import Floats
from haplopower.simulation.streams import stage

_ALWAYS_GIVEN = 3  # genotypes, covariates and the generator, by position
_LARGEST_VALUE = 1e100
# What a function also gets if it has a parameter of that name, from a batch and a data set's number in it.
_ON_REQUEST: dict[str, Callable[[Batch, int], Any]] = {
    "alleles": lambda batch, r: batch.alleles[r].transpose(2, 0, 1).copy(),
    "allele_names": lambda batch, r: [locus.alleles for locus in batch.layout.loci],
    "snp_names": lambda batch, r: [locus.name for locus in batch.layout.loci],
    "snp_frequencies": lambda batch, r: np.array([sum(locus.frequencies[1:]) for locus in batch.layout.loci]),
    "covariate_names": lambda batch, r: list(batch.layout.covariates),
}


@dataclass(frozen=True)
class Function:
    name: str
    source: str  # a hash of its code
    signature: inspect.Signature
    # (key, replicate, *arguments, **keywords): calls it with all its generators seeded. Raises InputError.
    call: Callable[..., Any]

    @cached_property
    def _named(self) -> list[str]:
        """The parameters after those that are always given."""
        kinds = inspect.Parameter
        positional = (kinds.POSITIONAL_ONLY, kinds.POSITIONAL_OR_KEYWORD)
        own = list(self.signature.parameters.values())
        given = [parameter for parameter in own if parameter.kind in positional][:_ALWAYS_GIVEN]
        return [p.name for p in own if p not in given and p.kind in (kinds.POSITIONAL_OR_KEYWORD, kinds.KEYWORD_ONLY)]

    @property
    def requests(self) -> list[str]:
        return [name for name in self._named if name in _ON_REQUEST]

    @property
    def keys(self) -> list[str]:
        return [name for name in self._named if name not in _ON_REQUEST]

    @property
    def defaults(self) -> dict[str, Any]:
        """Of its keys, where they are plain values."""
        own = {name: self.signature.parameters[name].default for name in self.keys}
        return {name: value for name, value in own.items() if type(value) in (bool, int, float, str)}

    @property
    def takes_any_key(self) -> bool:
        return any(own.kind is own.VAR_KEYWORD for own in self.signature.parameters.values())

    def require_callable_with(self, keys: Mapping[str, Any]) -> None:
        try:
            self.signature.bind(*[None] * _ALWAYS_GIVEN, **dict.fromkeys(self.requests), **keys)
        except TypeError as error:
            raise InputError(
                f"the model {self.name} cannot be called: {error}. It gets genotypes, covariates and a generator, and "
                "then its own keys from [trait]."
            ) from None

    def evaluate(self, keys: Mapping[str, Any], key: int, replicate: int, batch: Batch, r: int) -> tuple[Floats, Any]:
        """The genetic values of data set `r`, and the true values that came with them."""
        own_key = stage(key, "function")
        genotypes = (batch.alleles[r] > 0).sum(axis=1).T.astype(float, order="C")
        arguments = (genotypes, batch.covariates[r].T.copy(), np.random.default_rng([own_key, replicate]))
        requested = {name: _ON_REQUEST[name](batch, r) for name in self.requests}
        result, truths = self.call(own_key, replicate, *arguments, **requested, **deepcopy(keys)), dict[Any, Any]()
        if isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping):
            result, truths = result
        try:
            values = np.asarray(result)
        except ValueError:
            values = np.array(None)
        if values.dtype.kind not in "biuf" or values.shape != (len(genotypes),):
            found = f"an array of shape {values.shape}" if values.dtype.kind in "biuf" else f"a {type(result).__name__}"
            raise InputError(
                f"the model {self.name} returned {found} for {len(genotypes):,} people. Return a number for each "
                "person, or those and a dict of true values."
            )
        if not (np.abs(values) < _LARGEST_VALUE).all():
            raise InputError(f"the model {self.name} returned a genetic value that is NaN, infinite or vast.")
        return values.astype(float), truths

    def true_values(self, given: Mapping[Any, Any]) -> dict[str, float]:
        for name, value in given.items():
            if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"the model {self.name} gives the true value {name} = {value!r}; give a number.")
        return {str(name): float(value) for name, value in given.items()}
