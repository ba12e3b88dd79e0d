"""A BTN model's parameters, hypotheses and contrasts, as the matrices that the kernels take.

In order, `theta` holds: an intercept for each of 0, 1 and 2 copies; the covariates' effects; with a second region,
a shift for each of 0 (fixed at 0), 1 and 2 copies there; any interaction; and for a continuous trait the log of the
residual deviation. The paper's additive and dominance effects are contrasts of these.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from haplopower.genetics.data import TraitType
from haplopower.numerics.arrays import Floats, Ints

NO_PARTNER, SECOND_REGION = -1, -2  # from 0 up, the haplotype interacts with that covariate
PLAIN, OVERALL, ADDITIVE, DOMINANCE, INTERACTION = range(5)  # kinds of test; the pick has no part in a plain one
# The terms of a score test that follow 1 and the covariates. From SECOND on, a second region has the first three again.
HOMOZYGOUS, HETEROZYGOUS, COPIES, PRODUCT, SECOND = range(5)
UNUSED, GIVEN, TESTED, TESTED_LAST = range(4)  # a term's role in such a test; the last is tested given all the others
# For each gene action: the code of 0, 1 and 2 copies, and two directions of the intercepts that span its model.
_ACTIONS = {
    "additive": ((0, 1, 2), ((1, 0, -1), (0, 1, 2))),
    "dominant": ((0, 1, 1), ((1, 0, 0), (0, 1, 1))),
    "recessive": ((0, 0, 1), ((1, 1, 0), (0, 0, 1))),
}
ODDS_RATIOS = {
    "odds_ratio_1_vs_0": (-1, 1, 0),
    "odds_ratio_2_vs_0": (-1, 0, 1),
    "odds_ratio_2_vs_1": (0, -1, 1),
}
HAZARD_RATIOS = {name.replace("odds", "hazard"): row for name, row in ODDS_RATIOS.items()}
RATIOS = ODDS_RATIOS | HAZARD_RATIOS
_RATIOS_OF = {TraitType.BINARY: ODDS_RATIOS, TraitType.CONTINUOUS: {}, TraitType.SURVIVAL: HAZARD_RATIOS}
_EFFECTS = {"intercept": (0.5, 0, 0.5), "additive": (-0.5, 0, 0.5), "dominance": (-0.5, 1, -0.5)}


class Terms(NamedTuple):
    partner: int
    hypotheses: Floats  # [full model, then each test; direction; parameter]; unused directions are 0
    df: Ints  # of each test
    kinds: Ints
    contrasts: Floats  # [estimate, parameter]
    has_action: bool
    codes: Floats  # of 0, 1 and 2 copies; without a gene action, those numbers
    roles: Ints  # [test, term]
    interaction_codes: Floats  # as `codes`, of what the partner is multiplied by


def _roles(tests: list[str], covariates: tuple[str, ...], partner: int) -> Ints:
    fixed, genetic, size = 1 + len(covariates), [HOMOZYGOUS, HETEROZYGOUS], COPIES + 1
    if partner == SECOND_REGION:
        genetic, size = [*genetic, PRODUCT, SECOND + HOMOZYGOUS, SECOND + HETEROZYGOUS], SECOND + COPIES + 1
    elif partner != NO_PARTNER:
        genetic, size = [*genetic, PRODUCT], PRODUCT + 1
    changes = {
        "association": {term: TESTED_LAST if term == PRODUCT else TESTED for term in genetic},
        "additive": {HOMOZYGOUS: TESTED},
        "dominance": {HOMOZYGOUS: TESTED, HETEROZYGOUS: UNUSED, COPIES: GIVEN},
        "interaction": {PRODUCT: TESTED},
    }
    roles = np.full((len(tests), fixed + size), UNUSED, np.int64)
    roles[:, :fixed] = roles[:, fixed + np.array(genetic)] = GIVEN
    for name, own in zip(tests, roles, strict=True):
        if name in covariates:
            own[1 + covariates.index(name)] = TESTED
        else:
            own[fixed + np.array(list(changes[name]))] = list(changes[name].values())
    return roles


@cache
def terms_of(
    covariates: tuple[str, ...], partner: int, outcome: TraitType, action: str | None, interaction_action: str
) -> tuple[Terms, list[str], list[str]]:
    """The terms, with the names of their tests and of their estimates."""
    second = 3 + len(covariates)
    interaction = second + 3 if partner == SECOND_REGION else second
    predictors = interaction if partner == NO_PARTNER else interaction + 1
    unit = np.eye(predictors + 1 if outcome is TraitType.CONTINUOUS else predictors)
    free = {j: unit[j] for j in range(len(unit)) if not (partner == SECOND_REGION and j == second)}
    codes, directions = _ACTIONS[action or "additive"]
    if action:
        free |= dict(enumerate(directions @ unit[:3]))
        del free[2]

    def without(*parameters: int) -> list[Floats]:
        return [direction for j, direction in free.items() if j not in parameters]

    tests = {
        "association": (OVERALL, [unit[:3].sum(axis=0), *without(0, 1, 2, *range(second, predictors))]),
        "additive": (ADDITIVE, [unit[0] + unit[2], *without(0, 2)]),
        "dominance": (DOMINANCE, [unit[0] + unit[1] / 2, unit[2] + unit[1] / 2, *without(0, 1, 2)]),
    }
    contrasts = {name: row @ unit[:3] for name, row in (_EFFECTS | _RATIOS_OF[outcome]).items()}
    if outcome is TraitType.SURVIVAL:
        del contrasts["intercept"]
    if action:
        tests["additive"] = ADDITIVE, [unit[:3].sum(axis=0), *without(0, 1)]
        del tests["dominance"], contrasts["dominance"]
        for name, row in RATIOS.items():
            if np.dot(row, codes) == 0:  # the action makes it 1
                contrasts.pop(name, None)
    if partner != NO_PARTNER:
        tests["interaction"], contrasts["interaction"] = (INTERACTION, without(interaction)), unit[interaction]
    if partner == SECOND_REGION:
        contrasts |= {f"second_{name}": _EFFECTS[name] @ unit[second:interaction] for name in ("additive", "dominance")}
    for j, name in enumerate(covariates, 3):
        tests[name], contrasts[name] = (PLAIN, without(j)), unit[j]

    hypotheses = np.zeros((1 + len(tests), len(unit), len(unit)))
    for matrix, spanning in zip(hypotheses, [without(), *(rows for _, rows in tests.values())], strict=True):
        matrix[: len(spanning)] = spanning
    df = np.array([len(free) - len(rows) for _, rows in tests.values()], np.int64)
    kinds = np.array([kind for kind, _ in tests.values()], np.int64)
    of_scores = action is not None, np.array(codes, float), _roles(list(tests), covariates, partner)
    interaction_codes = np.array(_ACTIONS[interaction_action][0], float)
    terms = Terms(partner, hypotheses, df, kinds, np.array(list(contrasts.values())), *of_scores, interaction_codes)
    return terms, list(tests), list(contrasts)
