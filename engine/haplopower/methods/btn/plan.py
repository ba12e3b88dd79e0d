"""Studies of one risk haplotype by BTN, from its own pilot or from that of another method of haplotypes."""

import math
from collections.abc import Mapping

from haplopower.errors import InputError
from haplopower.methods.btn.terms import RATIOS
from haplopower.methods.plans import (
    WITH_INTERACTION,
    Draft,
    Keys,
    Populations,
    clearest,
    correction_of,
    one_haplotype,
    per_copy,
    phased,
)
from haplopower.methods.results import Estimate, Fit

DOMINANCE_OF = {"additive": 0.0, "dominant": 1.0, "recessive": -1.0}  # for each unit of the additive effect
_FEWEST = 5  # homozygotes that the pilot must be expected to hold, for their effect to be believed


def _methods() -> list[Keys]:
    return [
        {"# It picks a haplotype anew, and allows for that.": None, "name": "btn"},
        {"# It tests the pilot's haplotype, named in advance.": None, "name": "btn", "label": "btn_named"}
        | {"risk_haplotype": "true"},
    ]


def of_strongest_haplotype(fit: Fit, populations: Populations, with_own_test: bool = False) -> Draft:
    """That with the smallest p-value of its own, or else the second commonest."""
    haplotypes, methods = phased(populations, fit.regions), _methods()
    (names,) = map(list, haplotypes.values())
    risk = fit.smallest_p(names) or names[1]
    if with_own_test:
        methods.append({"# The pilot's own test.": None, "name": fit.method})
    correction = correction_of(fit.estimates.get(risk), fit.corrected.get(risk))
    return one_haplotype(fit, haplotypes, risk, per_copy(fit, risk), methods, correction=correction)


def _copy_effects(estimates: Mapping[str, Estimate], frequency: float, people: int) -> tuple[float, float] | None:
    """The additive and dominance effects. Where a homozygote is too rare to tell them apart, one per copy."""
    values = {name: own.estimate for name, own in estimates.items()}
    additive, dominance = values.get("additive"), values.get("dominance")
    if additive is None or dominance is None:
        steps = (f"{kind}_ratio_{step}" for kind in ("odds", "hazard") for step in ("1_vs_0", "2_vs_1"))
        ratio = next(filter(None, map(values.get, steps)), None)
        return (math.log(ratio), 0.0) if ratio else None
    if people * min(frequency, 1 - frequency) ** 2 < _FEWEST:
        return additive + math.copysign(1, 0.5 - frequency) * dominance, 0.0
    return additive, dominance


def of_own_pick(fit: Fit, populations: Populations) -> Draft:
    if fit.options["interaction"]:
        raise InputError(WITH_INTERACTION)
    if not (risk := fit.choices["risk_haplotype"]):
        return of_strongest_haplotype(fit, populations)
    estimates = fit.details.firth or fit.estimates
    effects, methods = _copy_effects(estimates, fit.details.haplotypes[risk], fit.n), _methods()
    if action := fit.options.get("gene_action"):
        additive = estimates["additive"].estimate
        effects = None if additive is None else (additive, DOMINANCE_OF[action] * additive)
        methods = [method | {"gene_action": action} for method in methods]
    # Each contrast is corrected by itself, so that together they are no model. The clearest shrinks the whole effect.
    correction = clearest(correction_of(estimates[name], own, name in RATIOS) for name, own in fit.corrected.items())
    return one_haplotype(fit, phased(populations, fit.regions), risk, effects, methods, estimates, correction)
