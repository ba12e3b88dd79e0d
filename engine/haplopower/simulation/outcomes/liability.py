"""A status that is affected where the predictor, plus a normal residual, is above 0."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy import special

from haplopower.genetics.data import Batch
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.simulation.outcomes.base import Status, StatusKeys, signs
from haplopower.simulation.outcomes.continuous import VarianceKeys
from haplopower.simulation.predictor import Cells, Mixture, Predictor
from haplopower.simulation.streams import add_noise, normals, stage, uniforms


class LiabilityKeys(VarianceKeys, StatusKeys):
    pass


class Liability(Status):
    name = "liability outcome"
    declares = LiabilityKeys
    scale = "liability"

    keys: LiabilityKeys

    @property
    def deviation(self) -> float:
        return math.sqrt(self.keys.residual_variance)

    def expected(self, predictor: Mixture) -> Floats:
        return special.ndtr(predictor.means / np.hypot(predictor.spreads, self.deviation))

    def baseline_for(self, risk: float, predictor: Mixture) -> float:
        deviations = np.hypot(predictor.spreads, self.deviation)
        alone = NormalDist().inv_cdf(risk) * deviations - predictor.means  # for each component by itself
        if alone.min() == alone.max():
            return float(alone[0])
        from scipy.optimize import brentq

        def excess(baseline: float) -> float:
            return self.prevalence(predictor.plus(baseline)) - risk

        return brentq(excess, alone.min() - self.deviation, alone.max() + self.deviation, xtol=1e-13 * self.deviation)

    def log_risks(self, predictors: Floats) -> Floats:
        return special.log_ndtr(predictors / self.deviation)

    def draw(self, key: int, first: int, batch: Batch) -> None:
        add_noise(key, first, self.deviation, batch.trait)
        np.greater(batch.trait, 0.0, out=batch.trait)

    def normal_part(self, key: int, first: int, predictor: Predictor, cells: Ints, affected: Flags) -> Floats:
        """First its sum with the residual, which is a truncated normal; then its own share of that."""
        spreads, sign = predictor.spreads[cells], signs(affected)
        deviations = np.hypot(spreads, self.deviation)
        log_tails = special.log_ndtr(sign * predictor.offsets[cells] / deviations)
        fractions = np.maximum(uniforms(key, first, cells.shape), 2.0**-54)
        sums = -sign * deviations * special.ndtri_exp(log_tails + np.log(fractions))
        noise = normals(stage(key, "share"), first, cells.shape)
        return spreads / deviations * (sums * spreads / deviations + self.deviation * noise)

    def implications(self, predictor: Mixture, cells: Cells) -> dict[str, Any]:
        threshold = -float(predictor.shares @ predictor.means) + 0.0  # above the mean
        return {
            "liability_variance": predictor.variance + self.keys.residual_variance,
            "liability_threshold": threshold,
        }
