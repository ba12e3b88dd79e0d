"""What the search found in one data set, as JSON."""

import math
from typing import Any

import numpy as np

from haplopower.errors import listing
from haplopower.genetics.data import MISSING, Batch
from haplopower.genetics.phasing import PHASED, TOO_MANY_PAIRS, UNCALLED_SNP
from haplopower.genetics.rule_codes import MASK
from haplopower.methods.haba.haplotypes import Calls
from haplopower.methods.haba.ranking import Found
from haplopower.methods.haba.search import accuracy, readable_rule
from haplopower.numerics.arrays import Floats


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rule_facts(calls: Calls, found: Found, size: int, statistic: float, held_out: Floats) -> dict[str, Any]:
    leaning, sensitivity, specificity = map(float, accuracy(found.tallies[0, size]))
    rule, for_cases = readable_rule(calls, 0, found.rules[0, size], bool(leaning))
    regions = [region.name for region in calls.layout.regions]
    names = {region: calls.names(0, region)[: len(calls.haplotype_classes(0, region))] for region in rule.regions}
    words, dual_words = rule.words(for_cases, regions, names)
    counted = int(found.tallies[0, size, 1])
    return {
        "rule": rule.text(),
        "predicts": "case" if for_cases else "control",
        "markers": len(rule.markers),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "held_out_sensitivity": _number(held_out[0]),
        "held_out_specificity": _number(held_out[1]),
        "fitness": sensitivity + specificity,
        "likelihood_ratio": sensitivity / (1 - specificity) if specificity < 1 else None,
        "statistic": float(statistic),
        "cases": counted >> 32,
        "controls": counted & MASK,
        "in_words": words,
        "dual": rule.dual_text(),
        "dual_in_words": dual_words,
        "rule_regions": [{"number": r, "name": regions[r], "haplotypes": names[r]} for r in rule.regions],
    }


def _data_warnings(batch: Batch, calls: Calls) -> list[str]:
    layout, counts = calls.layout, calls.counts[0]
    names = np.array([region.name for region in layout.regions])
    pooled = np.count_nonzero(calls.class_of[0] >= 0, axis=1) > counts
    for region, codes in calls.codes.items():
        pooled[region] |= len(calls.haplotype_classes(0, region)) > np.count_nonzero(codes[0] >= 0)
    phased = calls.phasing[0] == PHASED
    inferred = [region for region in calls.codes if phased[region]]
    how = "Haplotypes are the EM's likeliest pair, with missing calls filled in, at"
    if layout.phased:
        inferred = [region for region in inferred if (batch.alleles[0, layout.span(region)] == MISSING).any()]
        how = "The known phase is used, with missing calls filled in, at"
    missing = np.count_nonzero(calls.classes[0, :, 0] == MISSING, axis=1)
    gaps = [f"{name} ({count})" for name, count in zip(names, missing.tolist(), strict=True) if count]
    sentences = {
        "These regions have too many haplotype pairs to phase, and are left out": names[
            calls.phasing[0] == TOO_MANY_PAIRS
        ],
        "These regions have a SNP with no call, and are left out": names[calls.phasing[0] == UNCALLED_SNP],
        "These regions have fewer than two common haplotypes, and are left out": names[(counts < 2) & phased],
        how: names[inferred],
        "Rare haplotypes are pooled at": names[pooled],
        "People whose haplotypes are missing or unsure are left out of the rules that use": gaps,
        "HABA does not adjust for covariates, and ignores": layout.covariates,
    }
    return [f"{start}: {listing(map(str, items))}." for start, items in sentences.items() if len(items)]


def describe(
    batch: Batch,
    calls: Calls,
    found: Found,
    statistics: Floats,
    held_out: Floats,
    p: float,
    permutations: int,
    penalised: bool,
) -> dict[str, Any]:
    """`statistics` and `held_out` are by size, as in `Found`."""
    warnings = _data_warnings(batch, calls)
    if np.isnan(statistics[0]):
        return dict.fromkeys(("rule", "predicts", "sensitivity", "specificity")) | {"warnings": warnings}
    sizes = np.flatnonzero(~np.isnan(statistics)).tolist()
    chosen, *by_size = (_rule_facts(calls, found, size, statistics[size], held_out[size]) for size in sizes)
    warnings.append("The rule was picked to fit these people, so quote its held-out sensitivity and specificity.")
    if not penalised:
        warnings.append("Without a penalty the search adds markers that fit only noise.")
    if chosen["markers"] == len(statistics) - 1:
        warnings.append("The rule is as long as max_markers allows, so a longer one may fit better.")
    if p > 0.05:
        warnings.append(f"Shuffled statuses often give as good a rule (p = {p:.2g}), so this one may be chance.")
    return chosen | {"best_by_size": by_size, "p": _number(p), "permutations": permutations, "warnings": warnings}
