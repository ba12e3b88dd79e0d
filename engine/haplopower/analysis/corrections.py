"""The corrected estimates of an analysis, whose regions compete too."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from haplopower.methods.base import Parameter
from haplopower.methods.results import LEVEL, Estimate, Fit, TestResult
from haplopower.methods.selection import LEAD, chi_square, corrected_fields, margins
from haplopower.numerics.arrays import Floats


class _Effect(NamedTuple):
    fit: Fit
    name: str
    cut_off: float  # the region stands out only while its p-value is within this; 0 if it does not stand out
    rival_p: float  # of the second region, if its own is the best; else NaN

    def p(self, test: str) -> float | None:
        return self.fit.tests.get(test, TestResult()).p


def _effects(fits: Sequence[Fit]) -> Iterator[_Effect]:
    ranked = sorted(fit.p for fit in fits if fit.p is not None)
    found = sum(fit.q is not None and fit.q <= LEVEL for fit in fits)
    second = next((p for p in ranked if p > ranked[0]), math.nan)
    for fit in fits:
        cut_off, rival_p = 0.0, second if ranked and fit.p == ranked[0] else math.nan
        if len(ranked) > 1 and fit.q is not None and fit.q <= LEVEL:
            cut_off = LEVEL * found / len(ranked)  # Benjamini and Hochberg's
        elif not math.isnan(rival_p):
            cut_off = rival_p
        yield from (_Effect(fit, name, cut_off, rival_p) for name in fit.selected)


def _correct(parameter: Parameter, effects: list[_Effect]) -> None:
    def column(values: Iterator[float | None]) -> Floats:
        return np.array(list(values), float)

    selected, df = [own.fit.selected[own.name] for own in effects], parameter.df
    overall, rival_p = column(own.fit.p for own in effects), column(own.rival_p for own in effects)
    fields = {name: column(getattr(own.plain, name) for own in selected) for name in Estimate.model_fields}
    fields["p"] = column(own.p(own.name) for own in effects)
    among_regions = np.where(np.isnan(rival_p), np.inf, chi_square(overall, df) - chi_square(rival_p, df))
    fields[LEAD] = np.minimum(column(own.lead for own in selected), among_regions)
    of_region = margins(overall, column(own.cut_off for own in effects), df)
    margin = np.minimum(column(own.margin for own in selected), of_region)
    p = column(own.p(parameter.selected_by) for own in effects)
    corrected = corrected_fields(parameter, fields, p, LEVEL, margin)
    for number, (fit, name, *_) in enumerate(effects):
        fit.corrected[name] = Estimate(**{field: values[number] for field, values in corrected.items()})


def add_corrected_estimates(fits: Sequence[Fit]) -> None:
    """Of all the fits of an analysis, once several have their false discovery rates."""
    alike = defaultdict(list)  # these are corrected in one call, which a scan's speed needs
    for effect in _effects(fits):
        own = effect.fit.selected[effect.name].parameter
        alike[Parameter(selected_by=own.selected_by, df=own.df, ratio=own.ratio)].append(effect)
    for parameter, effects in alike.items():
        _correct(parameter, effects)
    for fit in fits:
        fit.corrected = {name: fit.corrected[name] for name in fit.selected}
