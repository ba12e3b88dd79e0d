"""What an analysis keeps so that a study can be planned from it."""

from contextlib import suppress
from typing import Any

from haplopower.analysis.fitting import Fit, by_evidence
from haplopower.analysis.haplotypes import frequencies_by_group
from haplopower.analysis.regions import Regions
from haplopower.analysis.run import Analysis
from haplopower.errors import InputError
from haplopower.study.pilot_models import smallest_p

_MOST_KEPT = 20  # fits


def _plan_regions(analysis: Analysis, fit: Fit) -> Regions:
    """Those that a plan of this fit would have."""
    regions = {name: analysis.regions[name] for name in fit["regions"]}
    if fit["method"] == "single_snp":
        regions = {analysis.genotypes.names[number]: [number] for own in regions.values() for number in own}
        return {snp: regions[snp]} if (snp := smallest_p(fit, regions)) else {}
    if fit["method"] == "haba":
        return {own["name"]: regions[own["name"]] for own in fit.get("rule_regions") or ()}
    return {} if fit["method"] in ("sem", "cart_bn") else regions


def pilot_record(analysis: Analysis) -> dict[str, Any]:
    """What `new` needs: the numbers of the best fit and of the next best, and the frequencies for plans of them."""
    kept, haplotypes = by_evidence(analysis.fits)[:_MOST_KEPT], {}
    for name, numbers in (region for fit in kept for region in _plan_regions(analysis, fit).items()):
        with suppress(InputError):  # it has no calls, is too long to phase, or holds indicators
            haplotypes[name] = frequencies_by_group(analysis.data_set({name: numbers})[1])
    best, *others = map(analysis.fits.index, kept)
    return {"fit": best, "others": others, "haplotypes": haplotypes}
