"""The fits of `haplotype_em`, `haplotype_score` and `haplotype_glm`."""

from pathlib import Path

from haplopower.analysis.fitting import Fit
from haplopower.pages.page import Picture, TextTable
from haplopower.reporting.analysis.view import View, interval, p_text, result_table, text, with_interval
from haplopower.study.pilot_models import smallest_p


class HaplotypeEmView(View):
    def answer(self, fit: Fit) -> str:
        commonest = ", ".join(f"{name} ({share:.3f})" for name, share in list(fit["haplotypes"].items())[:3])
        return f"{fit['regions'][0]} has {self.finding(fit)}. The commonest: {commonest}." * bool(commonest)

    def tables(self, fit: Fit) -> list[TextTable]:
        rows = [[name, f"{frequency:.4f}"] for name, frequency in fit["haplotypes"].items()]
        return [TextTable("Haplotypes", ["haplotype", "frequency"], rows, [f"Log-likelihood {text(fit['loglik'])}."])]

    def finding(self, fit: Fit) -> str:
        return f"{sum(frequency >= 0.01 for frequency in fit['haplotypes'].values())} haplotypes of 1% or more"


class HaplotypeScoreView(View):
    def answer(self, fit: Fit) -> str:
        if (best := smallest_p(fit, fit["haplotypes"])) is None:
            return ""
        way = "higher" if fit["tests"][best]["statistic"] > 0 else "lower"
        measure = "risk" if "case" in fit["trait"] else "value"
        return f"The strongest score is of {best}, which goes with a {way} {measure}."

    def tables(self, fit: Fit) -> list[TextTable]:
        shares = {name: f"{share:.4f}" for name, share in fit["haplotypes"].items()}
        names = [name for name in ("association", "permutation", *shares) if name in fit["tests"]]
        rows = [[n, shares.get(n, ""), text(fit["tests"][n]["statistic"]), p_text(fit["tests"][n]["p"])] for n in names]
        note = (
            f"association is chi-square on {text(fit['df'])} df. A haplotype's statistic is a z score, whose p-value "
            f"does not allow for their number. Those with fewer than {fit['options']['min_count']:g} copies have none."
        )
        return [TextTable("Score tests", ["", "frequency", "statistic", "p"], rows, [note])]


def _terms(fit: Fit) -> list[str]:
    return [name for name in [*fit["haplotypes"], "rare"] if name in fit["estimates"]]


class HaplotypeGlmView(View):
    def answer(self, fit: Fit) -> str:
        if "baseline" not in fit or (best := smallest_p(fit, fit["haplotypes"])) is None:
            return ""
        kind, effects = ("an odds ratio", "odds_ratios") if "odds_ratios" in fit else ("a difference", "estimates")
        return (
            f"The clearest haplotype is {best}: each copy in place of {fit['baseline']} makes {kind} of "
            f"{with_interval(fit[effects][best])}."
        )

    def tables(self, fit: Fit) -> list[TextTable]:
        if "baseline" not in fit:
            return []
        binary, effects = "odds_ratios" in fit, fit.get("odds_ratios") or fit["estimates"]
        frequencies = fit["haplotypes"] | {"rare": sum(fit["haplotypes"][name] for name in fit["pooled_as_rare"])}
        rows = [[fit["baseline"], f"{frequencies[fit['baseline']]:.4f}", "baseline", ""]]
        rows += [[n, f"{frequencies[n]:.4f}", text(effects[n]["estimate"]), interval(effects[n])] for n in _terms(fit)]
        header = ["haplotype", "frequency", "odds ratio" if binary else "difference", "95% interval"]
        pooled = [f"rare pools {len(fit['pooled_as_rare'])} haplotypes."] if fit["pooled_as_rare"] else []
        table = result_table(fit, "Regression" + " on the log odds" * binary)
        table.notes.append(
            f"association is the likelihood ratio of all {fit['df']} haplotype terms. The other statistics are squared "
            "Wald ratios, whose p-values do not allow for their number."
        )
        return [TextTable(f"Each copy of a haplotype in place of {fit['baseline']}", header, rows, pooled), table]

    def pictures(self, fit: Fit, stem: Path) -> list[Picture]:
        from haplopower.reporting.analysis.figures import draw_intervals

        if "baseline" not in fit:
            return []
        binary, effects = "odds_ratios" in fit, fit.get("odds_ratios") or fit["estimates"]
        label = "odds ratio" if binary else f"difference in {fit['trait']['name']}"
        caption = f"Each copy of a haplotype in place of {fit['baseline']}, with 95% intervals."
        return draw_intervals(stem, {name: effects[name] for name in _terms(fit)}, label, caption, ratios=binary)
