"""From files to fits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from haplopower.analysis.clashes import fit_with_distinct_names
from haplopower.analysis.fitting import Fit, add_false_discovery_rates, strict
from haplopower.analysis.haplotypes import frequencies_by_group
from haplopower.analysis.inputs import open_inputs
from haplopower.analysis.people import People, check_duplicates
from haplopower.analysis.quality import describe_marker
from haplopower.analysis.regions import Regions, block_regions, named_regions
from haplopower.analysis.request import EXAMPLE, Request
from haplopower.analysis.shuffles import add_permutation_test
from haplopower.errors import InputError, listing, located
from haplopower.files.markers import Genotypes, Marker
from haplopower.genetics.data import MISSING, Batch, Layout, Locus, Region, TraitType
from haplopower.genetics.two_locus import pairwise_ld
from haplopower.methods.base import Method
from haplopower.methods.plugin_method import Plugin
from haplopower.methods.result_names import check_names
from haplopower.numerics.arrays import Flags, Floats, Ints
from haplopower.numerics.jit import on_compile
from haplopower.study.listener import Listener

_NO_CALLS, _INCOMPLETE = "no call at any of the SNPs", "a missing call"
_IDS_SHOWN = 20
LEVEL = 0.05  # at which a result is called significant
_MOST_POSTERIORS = 500_000  # people times regions
_SIMULATED = "These data are simulated, from the estimates in the BTN paper's Table 5. They are not its patients."


@dataclass(frozen=True)
class Analysis:
    request: Request
    genotypes: Genotypes
    people: People
    regions: Regions
    notes: list[str]  # about the data as a whole
    fits: list[Fit] = field(default_factory=list)
    ld: dict[str, tuple[tuple[Locus, ...], Floats]] = field(default_factory=dict)  # by region, from `pairwise_ld`
    uncalled: list[dict[str, Ints]] = field(default_factory=list)  # for each fit, who lacks calls, by reason

    def describe(self, markers: list[Marker]) -> list[dict[str, Any]]:
        people, controls = self.people, None
        if people.trait.case is not None:
            controls = np.flatnonzero(people.usable & (people.trait.values == 0))
        chosen = np.flatnonzero(people.usable)
        return [describe_marker(marker, chosen, controls) for marker in markers]

    def data_set(self, regions: Regions) -> tuple[list[Marker], Batch, Ints]:
        """With its markers, and its people's rows in the file."""
        markers = {name: [self.genotypes.read(number) for number in own] for name, own in regions.items()}
        return [marker for own in markers.values() for marker in own], *_batch(self.people, markers)


def _batch(people: People, markers: dict[str, list[Marker]]) -> tuple[Batch, Ints]:
    """The people with a call at any of these markers, and their rows in the file."""
    every = [marker for own in markers.values() for marker in own]
    calls = np.stack([marker.calls for marker in every])
    chosen = np.flatnonzero(people.usable & (calls[:, 0] != MISSING).any(axis=0))
    if len(chosen) < 2:
        raise InputError(f"region {listing(markers)}: fewer than two people have both calls and traits. Leave it out.")
    calls, phased = calls.take(chosen, axis=2), all(marker.phased for marker in every)
    if not phased:
        calls = np.stack([calls.min(axis=1), calls.max(axis=1)], axis=1)
    design = people.design(chosen)
    regions = tuple(Region(name, tuple(marker.locus for marker in own)) for name, own in markers.items())
    layout = Layout(
        len(chosen), regions, tuple(design), TraitType.BINARY if people.binary else TraitType.CONTINUOUS, phased
    )
    covariates = np.array(list(design.values())).reshape(1, len(design), len(chosen))
    return Batch(layout, np.ascontiguousarray(calls[None]), people.trait.values[chosen][None], covariates), chosen


def _data_sets(analysis: Analysis, method: Method) -> Iterator[tuple[list[Marker], Batch, Ints]]:
    regions = analysis.regions
    return map(analysis.data_set, [regions] if method.takes_all_regions else ({k: v} for k, v in regions.items()))


def _check_layout(analysis: Analysis, method: Method, layout: Layout) -> None:
    with located(f"{analysis.request.method} cannot analyse {listing((region.name for region in layout.regions), 5)}"):
        method.require_outcome(layout)
        try:
            method.outputs(layout)
        except InputError as error:
            hint = " If 0 and 1 are counts of an allele, give --counts." * ("indicator" in str(error))
            raise InputError(f"{error}{hint}") from None
        check_names(method, layout)


def _has_calls(analysis: Analysis) -> Flags:
    called = np.zeros(len(analysis.people.ids), np.bool_)
    for numbers in analysis.regions.values():
        for number in numbers:
            called |= analysis.genotypes.read(number).calls[0] != MISSING
    return called


def _prepare(request: Request, method: Method, listener: Listener) -> Analysis:
    genotypes, people = open_inputs(request, method.needs_trait)
    if request.blocks:
        regions, notes = block_regions(genotypes, np.flatnonzero(people.usable), listener)
    else:
        regions, notes = named_regions(genotypes, request.regions)
    notes = [*[_SIMULATED] * (request.path == EXAMPLE), *genotypes.notes, *people.notes, *notes]
    notes += genotypes.snps.notes(number for numbers in regions.values() for number in numbers)
    analysis = Analysis(request, genotypes, people, regions, notes)
    notes += check_duplicates(people, lambda: _has_calls(analysis))
    for _, batch, _ in () if request.blocks else _data_sets(analysis, method):
        _check_layout(analysis, method, batch.layout)
    return analysis


def _about_people(analysis: Analysis, batch: Batch, gaps: list[int], uncalled: dict[str, Ints]) -> dict[str, Any]:
    people, values, trait = analysis.people, np.delete(batch.trait[0], gaps), None
    if people.trait.case is not None:
        counts = {"cases": int((values == 1).sum()), "controls": int((values == 0).sum())}
        trait = {"name": people.trait_name, "case": people.trait.case, "control": people.trait.control} | counts
    elif people.trait_name is not None:
        trait = {"name": people.trait_name, "variance": strict(values.var()) if len(values) else None}
    left_out = people.left_out | {why: [people.ids[row] for row in rows] for why, rows in uncalled.items() if len(rows)}
    covariates = zip(batch.layout.covariates, np.delete(batch.covariates[0], gaps, axis=1), strict=True)
    spreads = {name: float(own.std()) if len(own) else None for name, own in covariates}
    return {
        "trait": trait,
        "covariate_sd": spreads,
        "left_out": [{"reason": why, "count": len(ids), "ids": ids[:_IDS_SHOWN]} for why, ids in left_out.items()],
    }


def _marker_warnings(snps: list[dict[str, Any]]) -> Iterator[str]:
    def hardy_weinberg(snp: dict[str, Any]) -> float:
        p = snp.get("hardy_weinberg_p_controls", snp.get("hardy_weinberg_p"))
        return 1.0 if p is None else p

    for text, which in {
        "Calls of one allele only count as missing": [snp["half_calls"] > 0 for snp in snps],
        "Repeats of one person that disagree count as missing": [snp["conflicts"] > 0 for snp in snps],
        "A third base, which may be a typing error or a call on the other strand, occurs": [
            len(snp["frequencies"]) > 2 and snp["frequencies"].keys() <= set("ACGT") for snp in snps
        ],
        "More than a tenth of the calls are missing": [snp["call_rate"] < 0.9 for snp in snps],
        "Hardy-Weinberg proportions, which phasing assumes, fail (p < 0.001)": [hardy_weinberg(s) < 1e-3 for s in snps],
    }.items():
        if any(which):
            yield f"{text} at {listing((snp['snp'] for snp, holds in zip(snps, which, strict=True) if holds), 10)}."


def _add_fit(analysis: Analysis, method: Method, markers: list[Marker], batch: Batch, chosen: Ints) -> None:
    people = analysis.people
    _check_layout(analysis, method, batch.layout)
    name = analysis.request.method.strip()
    fit, batch = fit_with_distinct_names(name if isinstance(method, Plugin) else name.casefold(), method, batch)
    gaps, left = fit.get("left_out", []), people.usable.copy()  # the gaps are left out by the method itself
    left[chosen] = False
    uncalled = {_NO_CALLS: np.flatnonzero(left), _INCOMPLETE: chosen[gaps]}
    fit |= _about_people(analysis, batch, gaps, uncalled)
    names = (region.name for region in batch.layout.regions for _ in region.loci)
    fit["snp_quality"] = [{"region": name} | row for name, row in zip(names, analysis.describe(markers), strict=True)]
    if method.needs_trait:
        fit["warnings"] += people.group_warnings(chosen, np.delete(chosen, gaps))
    fit["warnings"] += _marker_warnings(fit["snp_quality"])
    if len(chosen) * len(analysis.regions) > _MOST_POSTERIORS and analysis.request.blocks and "posteriors" in fit:
        del fit["posteriors"]
        fit["warnings"].append("A scan of this size leaves out people's posteriors. Name a region to get them.")
    if "haplotypes" in fit and len(fit["regions"]) == 1 and people.trait.case and not analysis.request.blocks:
        fit["haplotypes_by_status"] = frequencies_by_group(batch)
    for row in fit.get("posteriors", ()):
        row["id"] = people.ids[chosen[row["person"]]]
    for number, region in enumerate(batch.layout.regions):
        if all(locus.written != "indicator" for locus in region.loci):
            ld = pairwise_ld(batch.region_alleles(number), batch.layout.phased)
            analysis.ld[region.name] = region.loci, ld[:, 0]
    analysis.fits.append(fit)
    analysis.uncalled.append(uncalled)


def _check_small_p_values(analysis: Analysis, method: Method, listener: Listener) -> None:
    """Those that would be reported: by their p-value in a named region, and by their q-value in a scan."""
    field, most = "q" if analysis.request.blocks else "p", analysis.request.shuffles
    tested = [fit for fit in analysis.fits if most and method.checked_by_shuffles]
    small = [fit for fit in tested if (p := fit["tests"]["association"][field]) is not None and p <= LEVEL]
    if small:
        listener.start("shuffling", len(small))
    for fit in small:
        _, batch, _ = analysis.data_set({name: analysis.regions[name] for name in fit["regions"]})
        add_permutation_test(method, batch, fit, most)
        listener.advance(1)


def run_analysis(request: Request, listener: Listener) -> Analysis:
    method = request.checked_method()
    with on_compile(listener.say):
        analysis = _prepare(request, method, listener)
        listener.start("fitting", len(analysis.regions))
        for markers, batch, chosen in _data_sets(analysis, method):
            _add_fit(analysis, method, markers, batch, chosen)
            listener.advance(len(batch.layout.regions))
    add_false_discovery_rates(analysis.fits)
    _check_small_p_values(analysis, method, listener)
    add_false_discovery_rates(analysis.fits)
    for fit in analysis.fits:
        fit["notes"] = analysis.notes
    return analysis
