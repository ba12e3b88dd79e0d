"""Performance measures and their Monte Carlo errors (Morris, White and Crowther, Stat Med 38:2074)."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats
from haplopower.numerics.special import Z_95


class Measured(NamedTuple):
    """A figure, its standard error, its 95% interval, and how many replicates it rests on."""

    value: float | None
    mcse: float | None
    lower: float | None
    upper: float | None
    used: int


NOTHING = Measured(None, None, None, None, 0)


def _around(value: float, mcse: float, used: int) -> Measured:
    if not math.isfinite(value):
        return NOTHING._replace(used=used)
    if used < 2 or not math.isfinite(mcse):
        return Measured(value, None, None, None, used)
    return Measured(value, mcse, value - Z_95 * mcse, value + Z_95 * mcse, used)


def rate(events: float, trials: int, extra_error: float = 0.0) -> Measured:
    """With Wilson's interval, which still says something when there are no events."""
    if trials == 0:
        return NOTHING
    value, pull = events / trials, Z_95**2 / trials
    variance = value * (1 - value) / trials + extra_error**2
    centre, half = (value + pull / 2) / (1 + pull), Z_95 * math.sqrt(variance + pull / (4 * trials)) / (1 + pull)
    lower = max(0.0, centre - half) if events else 0.0
    upper = min(1.0, centre + half) if events < trials else 1.0
    return Measured(value, math.sqrt(variance), lower, upper, trials)


def shared_null_error(p: Floats, alpha: float, shared_null: int) -> float:
    """A shared null of finite size moves the real level, and so the rate of rejection, at random."""
    if not shared_null:
        return 0.0
    shift = math.sqrt(alpha * (1 - alpha) / shared_null)
    return int(np.count_nonzero((p > alpha - shift) & (p <= alpha + shift))) / (2 * len(p))


def rejection(p: Floats, alpha: float, shared_null: int) -> Measured:
    """A failed fit does not reject."""
    return rate(int(np.count_nonzero(p <= alpha)), len(p), shared_null_error(p, alpha, shared_null))


def mean(values: Floats) -> Measured:
    if len(values) == 0:
        return NOTHING
    # Summing a constant would leave a rounding error, and show it as Monte Carlo error.
    if values[0] == values[-1] and (values == values[0]).all():
        return _around(float(values[0]), 0.0, len(values))
    with np.errstate(over="ignore", invalid="ignore"):
        centre = float(values.sum()) / len(values)
        squares = values - centre
        deviation = math.sqrt(float(np.square(squares, out=squares).sum()) / len(values))
    return _around(centre, deviation / math.sqrt(max(1, len(values) - 1)), len(values))


def of_score(measure: str, values: Floats) -> Measured:
    """Its name says whether it is a rate, since a count may happen to be 0 or 1 throughout."""
    is_rate = measure == "recovery" or measure.endswith("_rate")
    return rate(int(np.count_nonzero(values)), len(values)) if is_rate else mean(values)


def median(values: Floats) -> Measured:
    """Its error comes from the order statistics that bound a 95% interval."""
    n = len(values)
    if n == 0:
        return NOTHING
    ordered, low = np.sort(values), max(0, round((n - 1) / 2 - Z_95 * math.sqrt(n) / 2))
    middle = (float(ordered[(n - 1) // 2]) + float(ordered[n // 2])) / 2
    return _around(middle, (float(ordered[n - 1 - low]) - float(ordered[low])) / (2 * Z_95), n)


def root_mean_square(errors: Floats) -> Measured:
    with np.errstate(over="ignore"):
        square = mean(errors**2)
    if not square.value:
        return square
    root = math.sqrt(square.value)
    return _around(root, math.nan if square.mcse is None else square.mcse / (2 * root), square.used)


def empirical_se(centre: Measured) -> Measured:
    """The standard deviation of the estimates with this mean. Its error is that of normal estimates."""
    if centre.mcse is None:
        return NOTHING._replace(used=centre.used)
    deviation = centre.mcse * math.sqrt(centre.used)
    return _around(deviation, deviation / math.sqrt(2 * (centre.used - 1)), centre.used)


def relative_error(model: Measured, empirical: Measured) -> Measured:
    """In percent, as rsimsum gives it. Its error takes the two for independent."""
    if model.value is None or model.mcse is None or not empirical.value or empirical.mcse is None:
        return NOTHING._replace(used=model.used)
    ratio = model.value / empirical.value
    error = math.hypot(model.mcse, ratio * empirical.mcse) / empirical.value
    return _around(100 * (ratio - 1), 100 * error, model.used)


def _of_standard_errors(se: Floats, estimates: Floats, empirical: Measured) -> dict[str, Measured]:
    """They are held against the spread of the fits that gave one."""
    if not (given := ~np.isnan(se)).all():
        se, empirical = se[given], empirical_se(mean(estimates[given]))
    model = root_mean_square(se)
    return {"model_se": model, "relative_error_se": relative_error(model, empirical)}


def coverage(lower: Floats, upper: Floats, truth: float) -> Measured:
    """Of the intervals that were given."""
    given = ~(np.isnan(lower) | np.isnan(upper))
    return rate(int(np.count_nonzero((lower <= truth) & (truth <= upper))), int(np.count_nonzero(given)))


def of_estimates(fields: dict[str, Floats], truth: float | None) -> dict[str, Measured]:
    """From the fits that count. Without a true value there is no bias or coverage."""
    estimate = fields["estimate"]
    measures = {"mean": mean(estimate)}
    if truth is not None:
        errors = estimate - truth
        measures |= {"bias": mean(errors), "median_bias": median(errors), "rmse": root_mean_square(errors)}
        del errors
    if "lower" in fields and "upper" in fields:
        lower, upper = fields["lower"], fields["upper"]
        given = ~(np.isnan(lower) | np.isnan(upper))
        if truth is not None:
            measures["coverage"] = coverage(lower, upper, truth)
        measures["ci_length"] = median(upper - lower if given.all() else (upper - lower)[given])
    measures["empirical_se"] = empirical_se(measures["mean"])
    if "se" in fields:
        measures |= _of_standard_errors(fields["se"], estimate, measures["empirical_se"])
    return measures
