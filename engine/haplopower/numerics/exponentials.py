"""Exponentials and logarithms of vectors."""

import math

from haplopower.numerics.jit import inline
from haplopower.numerics.lanes import log_of_rest
from haplopower.numerics.special import FARTHEST, small_exp
from haplopower.numerics.vectors import (
    Vector,
    any_lane,
    floor,
    larger,
    power_of_two,
    product,
    repeated,
    size_of,
    smaller,
    split,
    summed,
    where,
)

Logs = tuple[Vector, Vector]  # a sum of logarithms so far, as that of rests times powers of two
_LOG_2, _LOG2_E = math.log(2), math.log2(math.e)
_ARCTANH = tuple(2.0 / power for power in range(17, 0, -2))  # of 2 arctanh(x) / x, in falling powers of x²


@inline
def within(x: Vector, limit: float) -> Vector:
    return smaller(larger(x, -limit), limit)


@inline
def exp_within(x: Vector, limit: float) -> Vector:
    """To 1e-13, with x held to ±limit, which is at most FARTHEST."""
    x = within(x, limit)
    power = floor(x * _LOG2_E + 0.5)
    return power_of_two(power) * small_exp(x - power * _LOG_2)


@inline
def exp(x: Vector) -> Vector:
    return exp_within(x, FARTHEST)


@inline
def log(x: Vector) -> Vector:
    """To 1e-15, of numbers within 1e±307. NaN unless x is positive."""
    rest, power = split(x)
    ratio, series = (rest - 1.0) / (rest + 1.0), repeated(0.0)
    for term in _ARCTANH:
        series = series * (ratio * ratio) + term
    return where(x > 0.0, power * _LOG_2 + ratio * series, math.nan)


@inline
def no_logs() -> Logs:
    return repeated(1.0), repeated(0.0)


@inline
def add_logs(logs: Logs, people: Vector, values: Vector) -> Logs:
    """Each positive value counts for so many people. Those of single persons are multiplied, which is far quicker."""
    rests, powers = logs
    if any_lane(size_of(people * people - people) > 0.0):
        own, more = split(values)
        return rests, powers + people * (more + _LOG2_E * log_of_rest(own))
    rests, more = split(rests * where(people > 0.0, values, 1.0))
    return rests, powers + more


@inline
def total_of_logs(logs: Logs) -> float:
    return math.log(product(logs[0])) + _LOG_2 * summed(logs[1])
