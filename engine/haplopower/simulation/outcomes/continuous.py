"""A trait that is the predictor plus a residual: normal, skewed, heavy-tailed, or drawn from a list."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, TraitType
from haplopower.numerics.arrays import Floats
from haplopower.simulation.keys import Keys, trait_key
from haplopower.simulation.outcomes.base import Outcome, OutcomeKeys
from haplopower.simulation.predictor import Cells, Mixture
from haplopower.simulation.streams import add_noise, normals, stage, uniforms

MOST_RESIDUALS = 1_000_000
_SHAPES = {"normal": "normal", "lognormal": "lognormal", "t": "t-distributed"}
_OF_ONE_SHAPE = {"residual_log_sd": "lognormal", "residual_df": "t"}
_MOST_LOG_VARIANCE_RATIO = 50


def _shape_or_list(value: Any) -> Any:
    if value in list(_SHAPES):
        return value
    if not isinstance(value, list):
        raise ValueError('it should be "normal", "lognormal", "t", or a list of numbers to draw from')
    for item in value:
        if type(item) not in (int, float) or not abs(item) < 1e100:
            raise ValueError(f"the list has {item!r}, where a number should be")
    return value


def _shape_in_words(value: Any) -> str:
    if isinstance(value, list):
        return f"resampled (from {len(value):,} given values)"
    return _SHAPES.get(str(value).strip().casefold(), str(value))


def _shape(keys: Mapping[str, Any]) -> str:
    shape = keys.get("residuals")
    return shape.strip().casefold() if isinstance(shape, str) else ""


class VarianceKeys(Keys):
    residual_variance: float = trait_key(
        1.0, "the variance that nothing explains", "a residual variance of {}", ge=1e-12, le=1e12
    )


class ResidualKeys(VarianceKeys):
    residuals: Annotated[Literal["normal", "lognormal", "t"] | list[float], BeforeValidator(_shape_or_list)] = (
        trait_key("normal", "their shape, which is scaled to residual_variance", "{} residuals", text=_shape_in_words)
    )
    residual_log_sd: Annotated[float, Field(ge=0.01, le=3)] = trait_key(
        1.0,
        "the standard deviation of a lognormal residual's logarithm",
        "a log-scale standard deviation of {} for lognormal residuals",
        acts=lambda keys: _shape(keys) == "lognormal",
        needs='residuals = "lognormal"',
    )
    residual_df: Annotated[float, Field(gt=2, le=1000)] = trait_key(
        5.0,
        "the degrees of freedom of a t residual",
        "{} degrees of freedom for t residuals",
        acts=lambda keys: _shape(keys) == "t",
        needs='residuals = "t"',
    )


class ContinuousKeys(ResidualKeys, OutcomeKeys):
    pass


class Continuous(Outcome):
    name = "continuous outcome"
    declares = ContinuousKeys
    type = TraitType.CONTINUOUS
    words = "A continuous trait"
    scale = "mean"
    expectations = "means"

    keys: ContinuousKeys

    def __init__(self, keys: ContinuousKeys, log_sd_ratios: dict[int, float]) -> None:
        self.keys, self.log_sd_ratios = keys.changed(intercept=keys.intercept or None), log_sd_ratios
        for name, shape in _OF_ONE_SHAPE.items():  # so that one grid can hold all shapes
            if keys.residuals != shape:
                self.keys = self.keys.changed(**{name: ContinuousKeys.model_fields[name].default})
        if isinstance(keys.residuals, list):
            if len(set(keys.residuals)) < 2 or len(keys.residuals) > MOST_RESIDUALS:
                raise InputError(f"residuals needs at least two different numbers, and at most {MOST_RESIDUALS:,}.")
            self.keys = self.keys.changed(residuals=sorted(keys.residuals))
            centred = np.array(sorted(keys.residuals)) - math.fsum(keys.residuals) / len(keys.residuals)
            centred /= np.abs(centred).max()  # or tiny numbers' squares would vanish
            self.listed = centred / centred.std()

    @classmethod
    def unstated(cls, keys: Mapping[str, Any]) -> dict[str, Any]:
        names = ("residual_variance", *_OF_ONE_SHAPE)
        return {name: ContinuousKeys.model_fields[name].default for name in names}

    def baseline(self, predictor: Mixture) -> float:
        return self.keys.intercept or 0.0

    def expected(self, predictor: Mixture) -> Floats:
        return predictor.means

    def residual_variance(self, cells: Cells) -> float:
        """Its mean over the population."""
        log_ratios = np.zeros(len(cells.share))
        for column, log_ratio in self.log_sd_ratios.items():
            log_ratios += 2 * log_ratio * cells.given.get(column, 0.0)
            if column in cells.normal:
                log_ratios += 2 * log_ratio**2
        if np.abs(log_ratios).max() > _MOST_LOG_VARIANCE_RATIO:
            raise InputError(
                "the covariates change the trait's variance beyond reason. Bring residual_sd_ratio nearer 1."
            )
        return self.keys.residual_variance * float(cells.share @ np.exp(log_ratios))

    def _standard_residuals(self, key: int, first: int, shape: tuple[int, ...]) -> Floats:
        """With a mean of 0 and a variance of 1."""
        if isinstance(self.keys.residuals, list):
            return self.listed[(uniforms(key, first, shape) * len(self.listed)).astype(np.int64)]
        if self.keys.residuals == "lognormal":
            sigma = self.keys.residual_log_sd
            return np.expm1(sigma * normals(key, first, shape) - sigma**2 / 2) / math.sqrt(math.expm1(sigma**2))
        if self.keys.residuals == "t":  # Bailey's polar form: a radius, and the cosine of a uniform angle
            df = self.keys.residual_df
            squares = (df - 2) * np.expm1(-2 / df * np.log1p(-uniforms(key, first, shape)))
            return np.sqrt(squares) * np.cos(2 * np.pi * uniforms(stage(key, "angle"), first, shape))
        return normals(key, first, shape)

    def draw(self, key: int, first: int, batch: Batch) -> None:
        deviation = math.sqrt(self.keys.residual_variance)
        if self.keys.residuals == "normal" and not self.log_sd_ratios:
            add_noise(key, first, deviation, batch.trait)
            return
        residuals = deviation * self._standard_residuals(key, first, batch.trait.shape)
        for column, log_ratio in self.log_sd_ratios.items():
            residuals *= np.exp(log_ratio * batch.covariates[:, column])
        batch.trait[:] += residuals

    def implications(self, predictor: Mixture, cells: Cells) -> dict[str, Any]:
        return {"trait_variance": predictor.variance + self.residual_variance(cells)}
