"""What is said and shown of `single_snp`: each SNP's counted allele, with its odds ratio or difference."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.methods.groups import Groups, by_allele
from haplopower.methods.plans import WITH_INTERACTION, Draft, Populations, correction_of, one_haplotype, phased
from haplopower.methods.results import Estimate, Fit
from haplopower.methods.showing import (
    CORRECTED_HEADER,
    Effect,
    model_notes,
    p_text,
    ratio_of,
    result_table,
    score_tests_note,
    text,
)
from haplopower.methods.single_snp.details import SnpDetails, examine
from haplopower.methods.view import View
from haplopower.pages.page import Picture, TextTable

_CONTRASTS = {"additive": "per copy of", "dominant": "for carriers of", "recessive": "for two copies of"}
_ADDITIVE_AND_DOMINANCE = {"additive": (1, 0), "dominant": (0.5, 0.5), "recessive": (0.5, -0.5)}  # per unit of effect
_MOST_DRAWN = 40


def _label(fit: Fit) -> str:
    return ratio_of(fit) or "difference"


def _counted(fit: Fit[SnpDetails]) -> dict[str, str]:
    return {row.snp: row.counted_allele for row in fit.details.snps}


def _effects(fit: Fit[SnpDetails]) -> dict[str, Effect]:
    """By SNP, on the scale that people quote. The tests of a table have none."""
    return {snp: Effect.of(fit, snp, bool(ratio_of(fit))) for snp in _counted(fit) if snp in fit.corrected}


def _interaction_answer(fit: Fit[SnpDetails], partner: str) -> str:
    tested = [row for row in fit.details.snps if row.interaction_p is not None]
    if (best := min(tested, key=lambda row: row.interaction_p or 0.0, default=None)) is None:
        return f" The interaction with {partner} could not be tested."
    said = f" The interaction of {best.snp} with {partner} has p = {p_text(fit.tests['interaction'].p)}."
    if best.interaction is not None:
        ratio = Effect.of(fit, "interaction", exponentiated=True).quoted
        said += f" Each unit of {partner} multiplies its {_label(fit)} by {ratio}."
    return said


def _interactions(fit: Fit[SnpDetails], partner: str) -> TextTable:
    rows = [
        [own.snp, text(own.interaction), text(own.interaction_se), p_text(own.interaction_p)]
        for own in fit.details.snps
    ]
    note = (
        f"Each is a log {_label(fit)} {_CONTRASTS[fit.options['test']]} the allele, and per unit of {partner}. The "
        f"SNPs' own effects hold where {partner} is 0, and their own tests are of the effect and the interaction "
        "together. The test called interaction allows for the number of SNPs."
    )
    return TextTable(f"Each SNP's interaction with {partner}", ["SNP", "estimate", "SE", "p"], rows, [note])


class SingleSnpView(View):
    words = "the best single-SNP test, corrected for the SNPs tried"
    causes: ClassVar = {
        "no_testable_snp": "no SNP varies as the test codes it; a recessive test needs people with two copies"
    }
    details = SnpDetails
    examine = staticmethod(examine)

    def answer(self, fit: Fit[SnpDetails]) -> str:
        if (best := fit.smallest_p(_counted(fit))) is None:
            return ""
        said = f"That allows for the number of SNPs. The strongest is {best}, with p = {p_text(fit.tests[best].p)}."
        partner = fit.options.get("interaction")
        if (effect := _effects(fit).get(best)) and effect.plain.estimate is not None:
            contrast = f"{_CONTRASTS[fit.options['test']]} {_counted(fit)[best]}"
            where = f", where {partner} is 0," if partner else ""
            said += f" Its {_label(fit)} {contrast}{where} is {effect.quoted}."
        return said + _interaction_answer(fit, partner) if partner else said

    def tables(self, fit: Fit[SnpDetails]) -> list[TextTable]:
        effects, test, rows = _effects(fit), fit.options["test"], []
        for row in fit.details.snps:
            effect = own.cells if (own := effects.get(row.snp)) else []
            rows.append([row.snp, row.counted_allele, f"{row.n:,}", *effect, p_text(fit.tests[row.snp].p)])
        of_effects = [_label(fit), "95% interval", *CORRECTED_HEADER] if effects else []
        notes = [f"The {_label(fit)} is {_CONTRASTS[test]} the allele."] if effects else []
        results = result_table(fit, "Tests and estimates" if effects else "Tests")
        results.notes.append("association allows for the number of SNPs and their LD; the SNPs' own p-values do not.")
        if not fit.is_classical:
            results.notes.append(score_tests_note(fit))
        if effects and ratio_of(fit):
            results.notes.extend([*model_notes(fit), f"The estimates are log {ratio_of(fit)}s."])
        products = [_interactions(fit, partner)] if (partner := fit.options.get("interaction")) else []
        header = ["SNP", "allele", "n", *of_effects, "p"]
        return [TextTable(f"Each SNP by the {test} test", header, rows, notes), *products, results]

    def pictures(self, fit: Fit[SnpDetails], stem: Path) -> list[Picture]:
        from haplopower.methods.figures import draw_intervals

        if not 0 < len(effects := _effects(fit)) <= _MOST_DRAWN:
            return []
        caption = f"Each SNP's {_label(fit)} {_CONTRASTS[fit.options['test']]} its allele, with 95% intervals."
        return draw_intervals(stem, effects, _label(fit), caption, ratios=bool(ratio_of(fit)))

    def groups(self, fit: Fit[SnpDetails], batch: Batch) -> Groups | None:
        best = fit.smallest_p(counted := _counted(fit))
        return None if best is None else by_allele(batch, best, counted[best])

    def plan_regions(self, fit: Fit[SnpDetails]) -> dict[str, list[int]]:
        names = [own.snp for own in fit.context.snp_quality]
        return {snp: [names.index(snp)]} if (snp := fit.smallest_p(names)) else {}

    def plan(self, fit: Fit[SnpDetails], populations: Populations) -> Draft:
        """The SNP with the smallest p-value, alone."""
        if fit.options.get("interaction"):
            raise InputError(WITH_INTERACTION)
        counted, test = _counted(fit), fit.options["test"]
        if (snp := fit.smallest_p(counted)) is None:
            raise InputError("no SNP could be tested. Analyse other SNPs.")
        (alleles,) = phased(populations, [snp]).values()
        other = sum(frequency for allele, frequency in alleles.items() if allele not in counted[snp].split("/"))
        if len(alleles) > 2:
            alleles = {"commonest": other, "others": 1 - other}
        effects = None
        if (estimate := fit.estimates.get(snp, Estimate()).estimate) is not None:
            additive, dominance = _ADDITIVE_AND_DOMINANCE[test]
            effects = additive * estimate, dominance * estimate
        risk = counted[snp] if counted[snp] in alleles else "others"
        methods = [{"name": fit.method, "test": test, "allele": risk}]
        correction = correction_of(fit.estimates.get(snp), fit.corrected.get(snp))
        draft = one_haplotype(fit, {snp: alleles}, risk, effects, methods, correction=correction)
        return replace(draft, snps=draft.regions)
