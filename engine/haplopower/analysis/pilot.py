"""What an analysis keeps so that a study can be planned from it."""

from contextlib import suppress
from typing import Any

from haplopower.analysis.fitting import by_evidence
from haplopower.analysis.haplotypes import frequencies_by_group
from haplopower.analysis.run import Analysis
from haplopower.errors import InputError
from haplopower.study.pilot_models import smallest_p


def pilot_record(analysis: Analysis) -> dict[str, Any]:
    """What `new` needs: the number of the best fit, and frequencies in the regions that a plan of it would have."""
    best = by_evidence(analysis.fits)[0]
    regions = {name: analysis.regions[name] for name in best["regions"]}
    if best["method"] == "single_snp":
        regions = {analysis.genotypes.names[number]: [number] for own in regions.values() for number in own}
        regions = {snp: regions[snp]} if (snp := smallest_p(best, regions)) else {}
    elif best["method"] == "haba":
        regions = {own["name"]: regions[own["name"]] for own in best.get("rule_regions") or ()}
    elif best["method"] in ("sem", "cart_bn"):
        regions = {}
    haplotypes = {}
    for name, numbers in regions.items():
        with suppress(InputError):  # it has no calls, is too long to phase, or holds indicators
            haplotypes[name] = frequencies_by_group(analysis.data_set({name: numbers})[1])
    return {"fit": analysis.fits.index(best), "haplotypes": haplotypes}
