"""What is said and shown of `single_snp`: each SNP's counted allele, with its ratio or difference."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from haplopower.errors import InputError
from haplopower.genetics.allele_names import in_nomenclature
from haplopower.genetics.data import Batch
from haplopower.methods.groups import Groups, by_allele
from haplopower.methods.plans import Draft, Populations, correction_of, one_haplotype, phased
from haplopower.methods.results import Estimate, Fit
from haplopower.methods.showing import CORRECTED_HEADER, Effect, p_text, result_table, score_tests_note, text
from haplopower.methods.single_snp.alleles import EACH, parted
from haplopower.methods.single_snp.details import Snp, SnpDetails, examine
from haplopower.methods.view import View
from haplopower.pages.page import Picture, TextTable

_CONTRASTS = {"additive": "per copy of", "dominant": "for carriers of", "recessive": "for two copies of"}
_ADDITIVE_AND_DOMINANCE = {"additive": (1, 0), "dominant": (0.5, 0.5), "recessive": (0.5, -0.5)}  # per unit of effect
_MOST_DRAWN = 40


def _is_ratio(fit: Fit) -> bool:
    return fit.trait.binary or fit.trait.survival


def _label(fit: Fit) -> str:
    if fit.trait.survival:
        return "hazard ratio"
    return "odds ratio" if fit.trait.binary else "difference"


def _best(fit: Fit[SnpDetails]) -> Snp | None:
    rows = {row.name: row for row in fit.details.snps}
    return rows.get(fit.smallest_p(rows) or "")


def _effects(fit: Fit[SnpDetails]) -> dict[str, Effect]:
    """By test, on the scale that people quote. The tests of a table have none."""
    return {row.name: Effect.of(fit, row.name, _is_ratio(fit)) for row in fit.details.snps if row.name in fit.corrected}


def _tried(fit: Fit[SnpDetails]) -> str:
    return "alleles" if any(row.test for row in fit.details.snps) else "SNPs"


def _where(fit: Fit) -> str:
    """An effect holds."""
    return f" where {partner} is 0" if (partner := fit.options.get("interaction")) else ""


def _of_interaction(fit: Fit[SnpDetails]) -> str:
    """A sentence, if it has a test."""
    rows = [row for row in fit.details.snps if row.interaction_p is not None]
    if not rows:
        return ""
    best = min(rows, key=lambda row: row.interaction_p or 0.0)
    partner, p = fit.options["interaction"], p_text(fit.tests["interaction"].p)
    said = f" The interaction of {best.name} with {partner} has p = {p}"
    return f"{said}, allowing for its being the strongest of {len(rows):,}." if len(rows) > 1 else f"{said}."


class SingleSnpView(View):
    words = "the best single-SNP test, corrected for the SNPs tried"
    causes: ClassVar = {
        "no_testable_snp": "no SNP varies as the test codes it; a recessive test needs people with two copies"
    }
    details = SnpDetails
    examine = staticmethod(examine)

    def answer(self, fit: Fit[SnpDetails]) -> str:
        if (best := _best(fit)) is None:
            return ""
        p = p_text(fit.tests[best.name].p)
        said = f"That allows for the number of {_tried(fit)}. The strongest is {best.name}, with p = {p}."
        if (effect := _effects(fit).get(best.name)) and effect.plain.estimate is not None:
            contrast = f"{_CONTRASTS[fit.options['test']]} {best.counted_allele}{_where(fit)}"
            said += f" Its {_label(fit)} {contrast} is {effect.quoted}."
        return said + _of_interaction(fit)

    def tables(self, fit: Fit[SnpDetails]) -> list[TextTable]:
        effects, test, partner, rows = _effects(fit), fit.options["test"], fit.options.get("interaction"), []
        for row in fit.details.snps:
            effect = own.cells if (own := effects.get(row.name)) else []
            product = [text(row.interaction), p_text(row.interaction_p)] if partner else []
            rows.append([row.snp, row.counted_allele, f"{row.n:,}", *effect, p_text(fit.tests[row.name].p), *product])
        of_effects = [_label(fit), "95% interval", *CORRECTED_HEADER] if effects else []
        notes = [f"The {_label(fit)} is {_CONTRASTS[test]} the allele{_where(fit)}."] if effects else []
        results, tried = result_table(fit, "Tests and estimates" if effects else "Tests"), _tried(fit)
        results.notes.append(
            f"association allows for the number of {tried} and their LD; the {tried}' own p-values do not."
        )
        if not fit.is_classical:
            results.notes.append(score_tests_note(fit))
        if effects and _is_ratio(fit):
            results.notes.append(f"The estimates are log {_label(fit)}s.")
        header = ["SNP", "allele", "n", *of_effects, "p"]
        if partner:
            header += ["interaction", "its p"]
            scale = f"log {_label(fit)}" if _is_ratio(fit) else _label(fit)
            notes.append(f"interaction is the change in the {scale} for each unit of {partner}. p is of both together.")
            results.notes.append(f"interaction is the strongest one, and allows for the number of {tried}.")
        each = "allele" if tried == "alleles" else "SNP"
        return [TextTable(f"Each {each} by the {test} test", header, rows, notes), results]

    def pictures(self, fit: Fit[SnpDetails], stem: Path) -> list[Picture]:
        from haplopower.methods.figures import draw_intervals

        if not 0 < len(effects := _effects(fit)) <= _MOST_DRAWN:
            return []
        caption = (
            f"Each SNP's {_label(fit)} {_CONTRASTS[fit.options['test']]} its allele{_where(fit)}, with 95% intervals."
        )
        return draw_intervals(stem, effects, _label(fit), caption, ratios=_is_ratio(fit))

    def groups(self, fit: Fit[SnpDetails], batch: Batch) -> Groups | None:
        if (best := _best(fit)) is None:
            return None
        counted = "/".join(parted(best.counted_allele))
        groups = by_allele(batch, best.snp, counted)
        return groups._replace(by=groups.by.replace(counted, best.counted_allele, 1))

    def plan_regions(self, fit: Fit[SnpDetails]) -> dict[str, list[int]]:
        names = [own.snp for own in fit.context.snp_quality]
        return {best.snp: [names.index(best.snp)]} if (best := _best(fit)) else {}

    def plan(self, fit: Fit[SnpDetails], populations: Populations) -> Draft:
        """The SNP with the smallest p-value, alone."""
        if fit.options.get("interaction"):
            raise InputError(
                f"it has an interaction, so its allele's effect is that{_where(fit)}. Analyse the pilot without it, "
                "and add the interaction to the study."
            )
        if (best := _best(fit)) is None:
            raise InputError("no SNP could be tested. Analyse other SNPs.")
        (alleles,) = phased(populations, [best.snp]).values()
        test, counted = fit.options["test"], [allele for allele in parted(best.counted_allele) if allele in alleles]
        if not counted:
            raise InputError(f"{best.counted_allele} is too rare at {best.snp} to plan for. Analyse other SNPs.")
        risk, *others = counted
        if others and all(map(in_nomenclature, alleles)):
            risk = " or ".join(counted)
        elif others:
            share = sum(alleles[allele] for allele in counted)
            is_commonest = len(counted) == len(alleles) - 1
            risk, rest = ("others", "commonest") if is_commonest else ("pooled", "rest")
            alleles = {rest: 1 - share, risk: share}
        effects = None
        if (estimate := fit.estimates.get(best.name, Estimate()).estimate) is not None:
            additive, dominance = _ADDITIVE_AND_DOMINANCE[test]
            effects = additive * estimate, dominance * estimate
        methods = [{"name": fit.method, "test": test, "allele": risk}]
        if best.test:
            each = {"# It tries each allele anew, and allows for that.": None} | methods[0]
            limit = {} if (lowest := fit.options["min_frequency"]) is None else {"min_frequency": lowest}
            methods.append(each | {"label": "each_allele", "allele": EACH} | limit)
        correction = correction_of(fit.estimates.get(best.name), fit.corrected.get(best.name))
        draft = one_haplotype(fit, {best.snp: alleles}, risk, effects, methods, correction=correction)
        return replace(draft, snps=draft.regions)
