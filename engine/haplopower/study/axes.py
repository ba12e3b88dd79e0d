"""The keys that `solve` can vary, each on a scale along which the probit of power is nearly straight."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from haplopower.errors import InputError, suggestion
from haplopower.settings import shown
from haplopower.simulation.btn_effects import EFFECT_SIZES


class _Scale(NamedTuple):
    """A distance is 0 at no effect, or no people. `to_distance` is negative for a protective effect."""

    to_distance: Callable[[float], float]
    to_value: Callable[[float], float]
    start: float  # where the study gives no value
    least: float
    most: float


_PEOPLE = _Scale(math.sqrt, lambda distance: max(1, round(distance**2)), 500, 4, 1_000_000)
_RATIO = _Scale(math.log, math.exp, 1.5, 1.001, 1000)
_EFFECT = _Scale(float, float, 0.5, 1e-6, 1e6)
_VARIANCE = _Scale(math.sqrt, lambda distance: distance**2, 0.1, 1e-9, 1e9)
_SHARE = _Scale(lambda r2: math.sqrt(r2 / (1 - r2)), lambda distance: 1 - 1 / (1 + distance**2), 0.01, 1e-6, 0.99)
SAMPLE_SIZES = ("n", "cases", "controls")
_SCALES = {
    **dict.fromkeys(SAMPLE_SIZES, _PEOPLE),
    **dict.fromkeys(("odds_ratio", "relative_risk"), _RATIO),
    **dict.fromkeys(("additive", "dominance", "interaction", "gene_effects"), _EFFECT),
    **dict.fromkeys(("group_variance", "latent_variance"), _VARIANCE),
    "variance_explained": _SHARE,
    "penetrance": _Scale(lambda value: value - 0.5, lambda distance: distance + 0.5, 0.7, 0.501, 1.0),
}
_RIVALS = (
    ("n", "cases"),
    ("n", "controls"),
    ("controls", "controls_per_case"),
    EFFECT_SIZES,
)


def require_solvable(key: str) -> None:
    if key not in _SCALES:
        raise InputError(f"cannot solve for {key}. {suggestion(key, _SCALES)}")


@dataclass(frozen=True)
class Axis:
    """One key in one scenario. The study's own value gives the start and the direction of the effect.

    A list, such as gene_effects, is scaled as a whole; its value is that of its largest entry.
    """

    scale: _Scale
    start: float
    sign: float
    shape: list[float] | None

    @classmethod
    def of(cls, key: str, keys: dict[str, Any]) -> "Axis":
        """`keys` are all the scenario's."""
        for rival in (other for group in _RIVALS if key in group for other in group if other != key and other in keys):
            advice = f"Use --for {rival}, or" if rival in _SCALES else "To solve for it,"
            raise InputError(f"cannot solve for {key} while the study gives {rival}. {advice} remove {rival}.")
        given = keys.get(key)
        scale, values = _SCALES[key], given if isinstance(given, list) else [] if given is None else [given]
        try:
            value = max(values, key=abs, default=0) or scale.start
            distance = scale.to_distance(value) or scale.to_distance(scale.start)
            scale.to_value(int(distance))  # refuses NaN and infinity
        except (TypeError, ValueError, ArithmeticError):
            raise InputError(f"{key} = {shown(given)} is no value to start from.") from None
        shape = [own / value if any(values) else 1.0 for own in values] if isinstance(given, list) else None
        return cls(scale, abs(distance), math.copysign(1, distance), shape)

    @property
    def limits(self) -> tuple[float, float]:
        return self.scale.to_distance(self.scale.least), self.scale.to_distance(self.scale.most)

    @property
    def is_count(self) -> bool:
        return self.scale is _PEOPLE

    def value(self, distance: float) -> float:
        value = self.scale.to_value(self.sign * distance)
        return value if self.is_count else float(f"{value:.6g}")

    def distance(self, value: float) -> float:
        return abs(self.scale.to_distance(value))

    def written(self, value: float) -> Any:
        """As the key takes it."""
        return value if self.shape is None else [value * own for own in self.shape]
