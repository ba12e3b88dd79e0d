"""What the answers of `solve` cost, and which is the cheapest of those that answer the same question."""

import math
from collections.abc import Mapping
from typing import Any

from haplopower.simulation.prices import Prices
from haplopower.simulation.sampling.sample import Sample, SampleKeys
from haplopower.study.flags import INFLATED
from haplopower.study.placement import LABEL
from haplopower.study.search import FOUND
from haplopower.study.solved import Found, Question, Solved

CHEAPEST, WITHIN_ERROR, DEARER = "cheapest", "within error", "dearer"
# What a planner chooses. Any other key is an assumption, such as an effect, a rate of error or a price.
CHOICES = ("n", "cases", "controls", "controls_per_case", "untyped_snps", "tag_r2", "adjust_for_ancestry")


def _cost(keys: Mapping[str, Any], snps: int) -> float | None:
    sample = SampleKeys.parse({name: keys[name] for name in SampleKeys.model_fields if name in keys})
    return Prices.among(keys).cost(Sample(sample), snps)


def _cost_of_answer(found: Found, key: str, keys: Mapping[str, Any], snps: int) -> Found | None:
    value, lower, upper = (_cost({**keys, key: own}, snps) for own in (found.value, found.lower, found.upper))
    return None if value is None or lower is None or upper is None else Found(value, lower, upper)


def assumptions(solved: Solved, scenario: int) -> dict[str, Any]:
    """Those that the study varies."""
    return {key: value for key, value in solved.values(scenario).items() if key not in (*CHOICES, LABEL)}


def rivals(solved: Solved) -> list[list[Question]]:
    """The groups of two or more that ask for the same power, at the same alpha and under the same assumptions.

    Answers for an effect are of different truths, so there are none.
    """
    groups: list[tuple[Any, list[Question]]] = []
    for question in solved.questions if solved.is_count else ():
        asked = question.alpha, assumptions(solved, question.scenario)
        if group := next((own for other, own in groups if other == asked), None):
            group.append(question)
        else:
            groups.append((asked, [question]))
    return [group for _, group in groups if len(group) > 1]


def _rank(group: list[Question]) -> None:
    """Their errors are taken as independent. Methods that met the same data sets are told apart better than that."""
    costs = [(own, own.to_plan_by.cost) for own in group if own.to_plan_by.cost and own.to_plan_by.status == FOUND]
    if not costs:
        return
    cheapest, least = min(costs, key=lambda pair: pair[1].value)
    for question, cost in costs:
        error = math.hypot(least.upper - least.value, cost.value - cost.lower)
        question.rank = WITHIN_ERROR if cost.value - least.value <= error else DEARER
    cheapest.rank = CHEAPEST


def add_costs(solved: Solved, scenarios: list[dict[str, Any]], snps: list[int]) -> None:
    """From each scenario's keys and number of typed SNPs. An answer whose level is inflated gets no cost."""
    verdicts = solved.verdicts()
    for question in solved.questions:
        own = question.at_true_level if verdicts.get(id(question.check)) == INFLATED else question
        if own and own.found:
            own.cost = _cost_of_answer(own.found, solved.key, scenarios[own.scenario], snps[own.scenario])
    for group in rivals(solved):
        _rank(group)
