"""A parameter's estimates among significant results, which are those that get published."""

import math

import numpy as np

from haplopower.methods.base import Parameter
from haplopower.methods.selection import corrected_fields
from haplopower.numerics.arrays import Flags, Floats
from haplopower.study import measures
from haplopower.study.measures import Measured

BIAS, COVERAGE = "bias_if_significant", "coverage_if_significant"
CORRECTED_BIAS, CORRECTED_COVERAGE = f"corrected_{BIAS}", f"corrected_{COVERAGE}"
WRONG_SIGN, RECOVERY = "wrong_sign_if_significant", "recovery_if_significant"
_MOST_CORRECTED = 20_000  # fits; a correction costs a good part of a fit, and these give a coverage to ±0.002
_ROUNDING = 1e-12  # of a true value that is no effect


def _bias_and_coverage(fields: dict[str, Floats], truth: float) -> tuple[Measured, Measured]:
    return measures.mean(fields["estimate"] - truth), measures.coverage(fields["lower"], fields["upper"], truth)


def among_significant(
    parameter: Parameter, fields: dict[str, Floats], truth: float, p: Floats, alpha: float, right: Flags | None
) -> dict[str, Measured]:
    """`p` is that of the test that selects it.

    Where a pick is scored, `right` says which fits got it, and only those count: the truth is that of the right pick.
    Under a true null none is scored and all count, since no pick has an effect.
    """
    significant = p <= alpha
    counts = significant & ~np.isnan(fields["estimate"])
    chosen = np.flatnonzero(counts if right is None else counts & right)
    plain = {name: fields[name][chosen] for name in ("estimate", "lower", "upper")}
    first = chosen[:_MOST_CORRECTED]
    corrected = corrected_fields(parameter, {name: own[first] for name, own in fields.items()}, p[first], alpha)
    figures = dict(zip((BIAS, COVERAGE), _bias_and_coverage(plain, truth), strict=True))
    figures |= zip((CORRECTED_BIAS, CORRECTED_COVERAGE), _bias_and_coverage(corrected, truth), strict=True)
    no_effect = 1.0 if parameter.ratio else 0.0
    if not math.isclose(truth, no_effect, abs_tol=_ROUNDING):
        wrong = np.sign(plain["estimate"] - no_effect) == -np.sign(truth - no_effect)
        figures[WRONG_SIGN] = measures.rate(int(np.count_nonzero(wrong)), len(chosen))
    if right is not None:
        figures[RECOVERY] = measures.rate(
            int(np.count_nonzero(significant & right)), int(np.count_nonzero(significant))
        )
    return figures
