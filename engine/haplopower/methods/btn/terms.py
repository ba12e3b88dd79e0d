"""A BTN model's parameters, hypotheses and contrasts, as the matrices that the kernels take.

In order, `theta` holds: an intercept for each of 0, 1 and 2 copies; the covariates' effects; with a second region,
a shift for each of 0 (fixed at 0), 1 and 2 copies there; any interaction; and for a continuous trait the log of the
residual deviation. The paper's additive and dominance effects are contrasts of these.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from haplopower.numerics.arrays import Floats, Ints

NO_PARTNER, SECOND_REGION = -1, -2  # from 0 up, the haplotype interacts with that covariate
# How a test is affected by the selection: not at all; or in a candidate, by the classes that it needs.
PLAIN, OVERALL, ALL_CLASSES, INTERACTION = range(4)
ODDS_RATIOS = {
    "odds_ratio_1_vs_0": (-1, 1, 0),
    "odds_ratio_2_vs_0": (-1, 0, 1),
    "odds_ratio_2_vs_1": (0, -1, 1),
}
_EFFECTS = {"intercept": (0.5, 0, 0.5), "additive": (-0.5, 0, 0.5), "dominance": (-0.5, 1, -0.5)}


class Terms(NamedTuple):
    partner: int
    hypotheses: Floats  # [full model, then each test; direction; parameter]; unused directions are 0
    df: Ints  # of each test
    kinds: Ints
    contrasts: Floats  # [estimate, parameter]


@cache
def terms_of(covariates: tuple[str, ...], partner: int, binary: bool) -> tuple[Terms, list[str], list[str]]:
    """The terms, with the names of their tests and of their estimates."""
    second = 3 + len(covariates)
    interaction = second + 3 if partner == SECOND_REGION else second
    predictors = interaction if partner == NO_PARTNER else interaction + 1
    unit = np.eye(predictors if binary else predictors + 1)
    free = {j: unit[j] for j in range(len(unit)) if not (partner == SECOND_REGION and j == second)}

    def without(*parameters: int) -> list[Floats]:
        return [direction for j, direction in free.items() if j not in parameters]

    tests = {
        "association": (OVERALL, [unit[:3].sum(axis=0), *without(0, 1, 2, *range(second, predictors))]),
        "additive": (ALL_CLASSES, [unit[0] + unit[2], *without(0, 2)]),
        "dominance": (ALL_CLASSES, [unit[0] + unit[1] / 2, unit[2] + unit[1] / 2, *without(0, 1, 2)]),
    }
    contrasts = {name: row @ unit[:3] for name, row in (_EFFECTS | (ODDS_RATIOS if binary else {})).items()}
    if partner != NO_PARTNER:
        tests["interaction"], contrasts["interaction"] = (INTERACTION, without(interaction)), unit[interaction]
    if partner == SECOND_REGION:
        contrasts |= {f"second_{name}": _EFFECTS[name] @ unit[second:interaction] for name in ("additive", "dominance")}
    for j, name in enumerate(covariates, 3):
        tests[name], contrasts[name] = (PLAIN, without(j)), unit[j]

    hypotheses = np.zeros((1 + len(tests), len(unit), len(unit)))
    for matrix, directions in zip(hypotheses, [without(), *(rows for _, rows in tests.values())], strict=True):
        matrix[: len(directions)] = directions
    df = np.array([len(free) - len(rows) for _, rows in tests.values()], np.int64)
    kinds = np.array([kind for kind, _ in tests.values()], np.int64)
    return Terms(partner, hypotheses, df, kinds, np.array(list(contrasts.values()))), list(tests), list(contrasts)
