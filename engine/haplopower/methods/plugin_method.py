"""Users' own methods: a plain function of one data set."""

import inspect
import io
import json
import math
import pkgutil
import random
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import cloudpickle
import numpy as np
from pydantic import Field

from haplopower.errors import InputError, suggestion
from haplopower.genetics.data import MISSING, Batch, Layout
from haplopower.genetics.outcomes import ERROR, Fits
from haplopower.interrupts import stop_if_pressed
from haplopower.methods.base import Method, Outputs, wald_fields
from haplopower.numerics.arrays import Bytes, Floats

Function = Callable[..., Any]
_STATUSES, _FAILURES = ("regular",), ("no_result", "exception")
_REGULAR, _NO_RESULT, _EXCEPTION = range(3)
_FIELDS, _PICK = ("statistic", "p", "estimate", "se", "lower", "upper"), "risk_haplotype"
_GLOBAL_GENERATORS = {id(pkgutil.resolve_name(n)): n for n in ("random:random.__self__", "numpy.random:rand.__self__")}
_USING_GLOBAL_GENERATORS = threading.RLock()


@dataclass(frozen=True, repr=False)
class DataSet:
    """What a user's method is given. The arrays are its own, with a row for each person."""

    trait: Floats  # 1 for a case and 0 for a control, or continuous
    covariates: Floats
    covariate_names: list[str]
    alleles: Bytes  # [person, SNP, 2]: allele numbers, the smaller first unless phased; -1 if missing
    allele_names: list[tuple[str, ...]]
    phased: bool
    snps: list[str]
    regions: dict[str, slice]  # each region's columns
    rng: np.random.Generator  # the replicate's own

    @classmethod
    def of(cls, batch: Batch, r: int, key: int, replicate: int) -> "DataSet":
        layout, loci = batch.layout, batch.layout.loci
        return cls(
            trait=batch.trait[r].copy(),
            covariates=batch.covariates[r].T.copy(),
            covariate_names=list(layout.covariates),
            alleles=batch.alleles[r].transpose(2, 0, 1).copy(),
            allele_names=[locus.alleles for locus in loci],
            phased=layout.phased,
            snps=[locus.name for locus in loci],
            regions={region.name: layout.span(number) for number, region in enumerate(layout.regions)},
            rng=np.random.default_rng([key, replicate]),
        )

    @cached_property
    def genotypes(self) -> Floats:
        """[person, SNP]: copies of other than the first allele; NaN if missing."""
        return np.where(self.alleles[:, :, 0] == MISSING, np.nan, (self.alleles > 0).sum(axis=2))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a data set has no {name}. {suggestion(name, ['genotypes', *self.__dataclass_fields__])}")

    def __repr__(self) -> str:
        return f"<DataSet: {len(self.trait)} people, {len(self.snps)} SNP(s), {len(self.covariate_names)} covariate(s)>"


def _number(value: Any, place: str) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | None):  # "rejected" would be read as p = 1
        raise TypeError(f"{place} is of type {type(value).__name__}; return a number")
    return math.nan if value is None else float(value)


def _checked(target: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """One target's fields, without those that are no result. An interval may be unbounded."""
    for field in given:
        if field not in _FIELDS:
            raise ValueError(f"the result has the field {field!r}; the fields are {', '.join(_FIELDS)}")
    own: dict[str, Any] = {field: _number(value, f"{field} of {target}") for field, value in given.items()}
    if own.get("p", 0) < 0 or own.get("p", 0) > 1:
        raise ValueError(f"p of {target} is not between 0 and 1")
    if own.get("se", 0) < 0 or own.get("lower", -math.inf) > own.get("upper", math.inf):
        raise ValueError(f"{target} has a negative se, or lower above upper")
    own = {f: x for f, x in own.items() if math.isfinite(x) or (math.isinf(x) and f in ("se", "lower", "upper"))}
    if {"estimate", "se"} <= own.keys() and not {"lower", "upper"} & own.keys():
        own |= wald_fields(own["estimate"], own["se"])
    return own if {"p", "estimate"} & own.keys() else {}


def _haplotype(name: Any, layout: Layout) -> str:
    """As the scenario names it."""
    regions = {region.name: region for region in layout.regions}
    place, _, alleles = str(name).rpartition(":")
    try:
        region = regions[place] if place else layout.regions[0]
        return f"{region.name}:" * (len(regions) > 1) + region.haplotype_name(region.haplotype_alleles(alleles))
    except (KeyError, InputError):
        raise ValueError(f'{_PICK} is no haplotype. Join allele_names, as in "AC" or "g2:AC"') from None


def _tidy(result: Any, layout: Layout) -> dict[str, dict[str, Any]]:
    """A p-value, the fields of the overall test, or several targets, as targets."""
    given: dict[str, dict[str, Any]] = {}
    picked = {}
    for name, value in (result if isinstance(result, Mapping) else {"p": result}).items():
        if name in (ERROR, "status"):
            raise ValueError(f"the result has {name!r}, a name that the summary uses; rename it")
        if name == _PICK:
            picked = {} if value is None else {_PICK: {"choice": _haplotype(value, layout)}}
        elif isinstance(value, Mapping):
            given.setdefault(str(name), {}).update(value)
        else:
            given.setdefault("association", {})["p" if name == "association" else name] = value
    return {target: own for target, fields in given.items() if (own := _checked(target, fields))} | picked


def describe(error: BaseException, file: str | None = None) -> str:
    """With the last line of `file` that led to it, and the last words of a program that failed."""
    said = getattr(error, "stderr", None) or ""
    said = " ".join((said.decode(errors="replace") if isinstance(said, bytes) else str(said)).split())
    frames = traceback.extract_tb(error.__traceback__)
    file = file or next((frame.filename for frame in frames if frame.filename != __file__), None)
    places = [f" (line {frame.lineno}, in {frame.name})" for frame in frames if frame.filename == file]
    return f"{type(error).__name__}: {said[-250:] or error}"[:300] + "".join(places[-1:])


@contextmanager
def _keeping_global_generators() -> Iterator[None]:
    """One thread at a time, or those of a cluster's worker would draw from each other's seeds."""
    with _USING_GLOBAL_GENERATORS:
        numpy_state, python_state = np.random.get_state(), random.getstate()
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)


class _Pickler(cloudpickle.Pickler):
    """The global generators go by name. An imported `shuffle`, or SciPy's `norm`, would else keep an unseeded copy."""

    def __init__(self) -> None:
        self.buffer, self.generators = io.BytesIO(), list[Any]()  # the others that it meets
        super().__init__(self.buffer)

    def reducer_override(self, value: Any) -> Any:
        if name := _GLOBAL_GENERATORS.get(id(value)):
            return pkgutil.resolve_name, (name,)
        if isinstance(value, np.random.BitGenerator | np.random.RandomState | random.Random):
            self.generators.append(value)
        return super().reducer_override(value)


def pickled(value: Any) -> bytes:
    pickler = _Pickler()
    pickler.dump(value)
    return pickler.buffer.getvalue()


def _seed(generators: list[Any], key: int, replicate: int) -> None:
    for number, generator in enumerate(generators):
        words = [*divmod(key % 2**64, 2**32), *divmod(replicate, 2**32), number + 1]
        if isinstance(generator, np.random.BitGenerator):
            generator.state = type(generator)(words).state
        else:
            generator.seed(str(words) if isinstance(generator, random.Random) or generator is random else words)


class Plugin(Method):
    view: ClassVar = "haplopower.methods.plugin_view:PluginView"

    function: Function = Field(exclude=True)
    source: str = Field(exclude=True)  # a hash of its code
    options: dict[str, Any] = Field(default={})

    @cached_property
    def _generators(self) -> list[Any]:
        """Those that the function holds, such as one made at the top of its file."""
        pickler = _Pickler()
        with suppress(Exception):  # one job can run a function that holds a lock or an open file
            pickler.dump(self.function)
        return pickler.generators

    def __getstate__(self) -> dict[str, bytes]:
        return {"pickled": pickled(super().__getstate__())}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        super().__setstate__(cloudpickle.loads(state["pickled"]))

    def with_options(self, options: dict[str, Any]) -> "Plugin":
        try:
            inspect.signature(self.function).bind(None, **options)
            json.dumps(options)
        except TypeError as error:
            raise InputError(f"the function cannot take a data set with these options: {error}.") from None
        return self.model_copy(update={"options": options})

    @property
    def takes_all_regions(self) -> bool:
        return True

    @property
    def holds_the_interpreter(self) -> bool:
        return True

    @property
    def full_revision(self) -> str:
        return f"{self.revision}, code {self.source[:16]}"

    def outputs(self, layout: Layout) -> Outputs:
        return Outputs(_STATUSES, _FAILURES, interaction=None)

    def _call(self, batch: Batch, r: int, key: int, replicate: int) -> tuple[int, dict[str, dict[str, Any]]]:
        """Every generator in its reach is seeded, or each task would start a copy of it from the same state."""
        try:
            _seed([np.random, random, *self._generators], key, replicate)
            found = _tidy(self.function(DataSet.of(batch, r, key, replicate), **self.options), batch.layout)
        except MemoryError:  # a fault of the machine, which must not be stored as the method's
            raise
        except (Exception, SystemExit) as error:
            return _EXCEPTION, {ERROR: {"choice": describe(error)}}
        return _REGULAR if found else _NO_RESULT, found

    def call_as_model(self, name: str, key: int, replicate: int, /, *arguments: Any, **keys: Any) -> Any:
        """For a function that gives genetic values. Its exception ends the run, since no data set may be dropped."""
        with _keeping_global_generators():
            _seed([np.random, random, *self._generators], key, replicate)
            try:
                return self.function(*arguments, **keys)
            except MemoryError:
                raise
            except (Exception, SystemExit) as error:
                raise InputError(f"the model {name} raised {describe(error)}") from None

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        count = len(batch)
        status, targets = np.empty(count, np.int64), {ERROR: {"choice": list[Any]([""] * count)}}
        with _keeping_global_generators():
            for r in range(count):
                status[r], found = self._call(batch, r, key, first + r)
                stop_if_pressed()
                for target, fields in found.items():
                    for field, value in fields.items():
                        if field not in targets.setdefault(target, {}):
                            targets[target][field] = ["" if field == "choice" else np.nan] * count
                        targets[target][field][r] = value
        return Fits(status, {target: {f: np.array(x) for f, x in own.items()} for target, own in targets.items()})
