"""Users' own methods: a plain function of one data set."""

import hashlib
import inspect
import json
import math
import runpy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import MISSING, Batch, Layout
from haplopower.genetics.outcomes import ERROR, Fits
from haplopower.methods.base import Method, Outputs
from haplopower.numerics.arrays import Bytes, Floats
from haplopower.numerics.special import Z_95

Function = Callable[..., Any]
PluginLike = Function | str | PathLike[str]
_FIELDS = ("statistic", "p", "estimate", "se", "lower", "upper")
_REGULAR, _NO_RESULT, _EXCEPTION = range(3)


@dataclass(frozen=True)
class DataSet:
    """What a user's method is given. The arrays are its own, with a row for each person."""

    trait: Floats  # 1 for a case and 0 for a control, or continuous
    covariates: Floats
    alleles: Bytes  # [person, SNP, 2]: allele numbers, the smaller first; -1 if missing
    snps: list[str]
    regions: dict[str, slice]  # each region's columns
    rng: np.random.Generator  # the replicate's own

    @cached_property
    def genotypes(self) -> Floats:
        """[person, SNP]: copies of other than the first allele; NaN if missing."""
        return np.where(self.alleles[:, :, 0] == MISSING, np.nan, (self.alleles > 0).sum(axis=2))


def _tidy(result: Any) -> dict[str, dict[str, float]]:
    """A p-value, the fields of one target, or several targets, as targets."""
    if result is None:
        return {}
    if not isinstance(result, Mapping):
        result = {"p": result}
    targets: dict[str, dict[str, float]] = {}
    for name, value in result.items():
        target, fields = (str(name), value) if isinstance(value, Mapping) else ("association", {name: value})
        for field, number in fields.items():
            if field not in _FIELDS or target in (ERROR, "status"):
                raise ValueError(f"the result has {name!r}: give p, or tables of {', '.join(_FIELDS)} by name")
            if number is not None and not isinstance(number, Real):
                raise TypeError(f"{field} of {target} is a {type(number).__name__}, not a number")
            if field == "p" and number is not None and (float(number) < 0 or float(number) > 1):
                raise ValueError(f"p of {target} is not between 0 and 1")
            if number is not None and math.isfinite(number):
                targets.setdefault(target, {})[field] = float(number)
    for own in targets.values():
        if {"estimate", "se"} <= own.keys() and not {"lower", "upper"} & own.keys():
            own |= {"lower": own["estimate"] - Z_95 * own["se"], "upper": own["estimate"] + Z_95 * own["se"]}
    return {target: own for target, own in targets.items() if {"p", "estimate"} & own.keys()}


class Plugin(Method):
    function: Function = Field(exclude=True)
    source: str = Field(exclude=True)  # a hash of its code
    options: dict[str, Any] = Field(default={})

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
    def fingerprint(self) -> str:
        return super().fingerprint + self.source

    def outputs(self, layout: Layout) -> Outputs:
        return Outputs(("regular",), ("no_result", "exception"), interaction=None)

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        layout, count = batch.layout, len(batch)
        regions = {region.name: layout.span(number) for number, region in enumerate(layout.regions)}
        status, errors = np.empty(count, np.int64), [""] * count
        targets: dict[str, dict[str, Any]] = {}
        for r in range(count):
            arrays = (batch.trait[r].copy(), batch.covariates[r].T.copy(), batch.alleles[r].transpose(2, 0, 1).copy())
            data = DataSet(
                *arrays, [x.name for x in layout.loci], dict(regions), np.random.default_rng([key, first + r])
            )
            try:
                found = _tidy(self.function(data, **self.options))
                status[r] = _REGULAR if found else _NO_RESULT
            except (Exception, SystemExit) as error:
                found, status[r], errors[r] = {}, _EXCEPTION, f"{type(error).__name__}: {error}"[:300]
            for target, fields in found.items():
                for field, value in fields.items():
                    if field not in targets.setdefault(target, {}):
                        targets[target][field] = np.full(count, np.nan)
                    targets[target][field][r] = value
        return Fits(status, targets | {ERROR: {"choice": np.array(errors)}})


def _from_function(function: Function) -> Plugin:
    """Pickled by value, so that the hash and the workers get the code that is loaded, not what its file now says."""
    module = inspect.getmodule(getattr(function, "func", function))
    by_name = module is not None and module.__name__ not in ("__main__", *cloudpickle.list_registry_pickle_by_value())
    try:
        if by_name:
            cloudpickle.register_pickle_by_value(module)
        code = cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(f"the function {function!r} cannot be sent to a worker: {error}.") from None
    finally:
        if by_name:
            cloudpickle.unregister_pickle_by_value(module)
    return Plugin(function=cloudpickle.loads(code), source=hashlib.sha256(code).hexdigest())


def _from_file(path: Path) -> dict[str, Plugin]:
    if not path.is_file():
        raise InputError(f"there is no plugin file {path}.")
    try:
        names = runpy.run_path(str(path), run_name="haplopower_plugin")
    except (Exception, SystemExit) as error:
        raise InputError(f"the plugin {path} failed to load: {type(error).__name__}: {error}") from None
    source = hashlib.sha256(path.read_bytes()).hexdigest()
    own = {name: f for name, f in names.items() if inspect.isfunction(f) and f.__module__ == "haplopower_plugin"}
    if found := {name: Plugin(function=f, source=source) for name, f in own.items() if not name.startswith("_")}:
        return found
    raise InputError(f"the plugin {path} defines no function. Give it one that takes a data set and returns a p-value.")


def load_plugins(plugins: Iterable[PluginLike]) -> list[dict[str, Plugin]]:
    """For each function or file, its methods by name."""
    return [
        {getattr(getattr(own, "func", own), "__name__", "plugin"): _from_function(own)}
        if callable(own)
        else _from_file(Path(own))
        for own in plugins
    ]
