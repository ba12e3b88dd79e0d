"""An analysis in words and tables, for the terminal and the report alike."""

from itertools import combinations

from haplopower.analysis.fitting import Fit
from haplopower.analysis.run import Analysis
from haplopower.errors import listing
from haplopower.reporting.analysis.view import p_text, text, view_of
from haplopower.reporting.page import Section, TextTable

_MOST_IN_LD_TABLE = 6  # SNPs


def overall(fit: Fit, field: str) -> float | None:
    return fit["tests"].get("association", {}).get(field)


def by_evidence(fits: list[Fit]) -> list[Fit]:
    return sorted(fits, key=lambda fit: 2.0 if (p := overall(fit, "p")) is None else p)


def data_section(analysis: Analysis) -> Section:
    people = analysis.people
    usable, trait = int(people.usable.sum()), people.trait
    said = [f"{people.sheet.name} has {len(people.ids):,} people, of whom {usable:,} can be analysed."]
    if trait.case is not None:
        said.append(f'In {people.trait_name}, "{trait.case}" is a case and "{trait.control}" a control.')
    elif people.trait_name is not None:
        said.append(f"{people.trait_name} is a continuous trait.")
    for covariate in people.covariates:
        if covariate.groups:
            first = covariate.groups[int(covariate.values[people.usable].min())]
            said.append(f"The groups of {covariate.name} are compared with {first}.")
    rows = [[reason, f"{len(ids):,}", listing(ids, 5)] for reason, ids in people.left_out.items()]
    return Section(
        "Data", [" ".join(said), *analysis.notes], [], [TextTable("Left out", ["why", "people", "ids"], rows)]
    )


def regions_table(analysis: Analysis) -> TextTable:
    view, rows = view_of(analysis.fits[0]["method"]), []
    tested = "association" in analysis.fits[0]["tests"]
    for fit in by_evidence(analysis.fits):
        snps = [snp["snp"] for snp in fit["snp_quality"]]
        test = [text(overall(fit, "statistic")), p_text(overall(fit, "p")), p_text(overall(fit, "q"))] * tested
        remark = ", ".join(filter(None, [view.finding(fit), fit["status"].replace("_", " ").removeprefix("regular")]))
        rows.append([fit["regions"][0], str(len(snps)), snps[0], snps[-1], f"{fit['n']:,}", *test, remark])
    header = ["region", "SNPs", "from", "to", "n", *["statistic", "p", "q"] * tested, ""]
    return TextTable("Regions", header, rows, ["q is the false discovery rate (Benjamini and Hochberg)."] * tested)


def _snp_table(fit: Fit) -> TextTable:
    several = len(fit["regions"]) > 1
    tests = {"hardy_weinberg_p": "Hardy-Weinberg p", "hardy_weinberg_p_controls": "in controls"}
    tests = {key: title for key, title in tests.items() if any(key in snp for snp in fit["snp_quality"])}
    rows = [
        [snp["region"]] * several
        + [snp["snp"], f"{snp['call_rate']:.3f}", text(snp["frequencies"]), *(p_text(snp.get(key)) for key in tests)]
        for snp in fit["snp_quality"]
    ]
    notes = {
        "counts": "In a column of counts, allele 1 is the one that the file counts, and 0 is the other.",
        "indicator": "A column of 0 and 1 is taken as it stands; its frequency is the share of people with 1.",
    }
    written = {snp["written"] for snp in fit["snp_quality"]}
    header = [*["region"] * several, "SNP", "call rate", "allele frequencies", *tests.values()]
    return TextTable("SNPs", header, rows, [note for kind, note in notes.items() if kind in written])


def _ld_table(analysis: Analysis, fit: Fit) -> TextTable:
    rows = []
    for loci, ld in (analysis.ld[name] for name in fit["regions"] if name in analysis.ld):
        for (a, b), (_, d, d_prime, r2, _, p) in zip(combinations(loci, 2), ld.tolist(), strict=True):
            if len(loci) <= _MOST_IN_LD_TABLE and p == p:
                pair = [f"{a.name} {a.alleles[0]}", f"{b.name} {b.alleles[0]}"]
                rows.append([*pair, f"{d:.4f}", f"{d_prime:.3f}", f"{r2:.3f}", p_text(p)])
    return TextTable("Linkage disequilibrium", ["allele", "with allele", "D", "D′", "r²", "p"], rows)


def fit_section(analysis: Analysis, fit: Fit) -> Section:
    trait, said = fit["trait"] or {}, f"{fit['n']:,} people"
    said += f": {trait['cases']:,} cases and {trait['controls']:,} controls." if "cases" in trait else "."
    for group in fit["left_out"]:
        if group["reason"] not in analysis.people.left_out:
            more = f" and {group['count'] - 5:,} more" * (group["count"] > 5)
            said += f" Left out for having {group['reason']}: {listing(group['ids'][:5])}{more}."
    view = view_of(fit["method"])
    tables = [_snp_table(fit), _ld_table(analysis, fit), *view.tables(fit)]
    warnings = [f"Warning: {warning}" for warning in fit["warnings"]]
    return Section(listing(fit["regions"], 4), [said, *view.summary(fit), *warnings], [], tables)
