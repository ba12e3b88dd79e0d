"""Holding the rules that a method found against the true ones, whatever the population."""

from collections.abc import Callable, Sequence

import numpy as np

from haplopower.genetics.outcomes import Fits, Scores
from haplopower.genetics.rule_parser import parse_rule
from haplopower.genetics.rule_tables import Frequencies, truth_tables
from haplopower.genetics.rules import Names, Rule


def has_rules(fits: Fits) -> bool:
    return {"rule", "predicts"} <= fits.targets.keys()


def recovers(found: Rule, true: Rule, same_group: bool, frequencies: Frequencies) -> bool:
    """Whether the two classify every possible diplotype alike. `same_group`: they predict the same group."""
    if found == true:
        return same_group
    _, (first, second) = truth_tables([found, true], frequencies)
    return bool(((first == second) == same_group).all())


def score_rules(
    fits: Fits,
    true_rules: Sequence[Rule],
    predicts: str,
    frequencies: Callable[[int, Sequence[int]], Frequencies],
    names: Names | None = None,
) -> Scores:
    """`frequencies(r, regions)` are those of data set r. A fit that failed recovers nothing and adds nothing."""
    texts, groups = (fits.targets[target]["choice"].tolist() for target in ("rule", "predicts"))
    parsed = {text: parse_rule(text, names) for text in set(texts) if text}
    recovery, share_found, added = np.zeros((3, len(texts)))
    for r, (text, group, true) in enumerate(zip(texts, groups, true_rules, strict=True)):
        if text:
            own, wanted = set(parsed[text].regions), set(true.regions)
            share_found[r], added[r] = len(own & wanted) / len(wanted), len(own - wanted)
            if own >= wanted:
                recovery[r] = recovers(parsed[text], true, group == predicts, frequencies(r, sorted(own)))
    return {("rule", "recovery"): recovery, ("rule", "regions_found"): share_found, ("rule", "regions_added"): added}
