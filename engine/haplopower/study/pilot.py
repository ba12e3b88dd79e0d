"""From pilot to plan: a study file from the output folder of `analyze`."""

import json
import math
import tomllib
from pathlib import Path
from typing import Any

from haplopower.errors import InputError, located
from haplopower.study.file import read_study
from haplopower.study.plan import plan_study

ANALYSIS, ANALYSIS_FORMAT = "analysis.json", 1
OVERESTIMATE = (
    "An effect that was selected for being the largest, or for being significant, is overestimated (the winner's "
    "curse), and so is the power that it gives. Plan for the smallest effect that would matter."
)
_RAREST = 1e-4
_PLACEHOLDER = 0.4


def is_pilot(folder: Path) -> bool:
    return (folder / ANALYSIS).is_file()


def read_analysis(folder: Path) -> dict[str, Any]:
    path = folder / ANALYSIS
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] <= ANALYSIS_FORMAT and record["fits"] and "files" in record:
            return record
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is damaged, or not from this version of haplopower. Use another folder.")


def _effect(fit: dict[str, Any]) -> tuple[str, float, float] | None:
    """The pilot's haplotype with its additive and dominance effects, if it has them."""
    estimates = {name: fields["estimate"] for name, fields in fit.get("firth", fit["estimates"]).items()}
    if "baseline" in fit:
        tested = [name for name in fit["haplotypes"] if estimates.get(name) is not None]
        best = min(tested, key=lambda name: fit["tests"][name]["p"], default=None)
        return None if best is None else (best, estimates[best], 0.0)
    if fit.get("risk_haplotype"):
        if estimates.get("additive") is not None and estimates.get("dominance") is not None:
            return fit["risk_haplotype"], estimates["additive"], estimates["dominance"]
        for ratio in filter(None, (estimates.get("odds_ratio_1_vs_0"), estimates.get("odds_ratio_2_vs_1"))):
            return fit["risk_haplotype"], math.log(ratio), 0.0
    return None


def _quoted(text: str) -> str:
    """As a TOML string, which also keeps a name from ending a comment."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _design(trait: dict[str, Any], people: int) -> list[str]:
    """The last keys of [trait], then the sample: the pilot's, and twice and four times that."""
    sizes = (1, 2, 4)
    if trait.get("variance"):
        variance = f"residual_variance = {trait['variance']:.6g}  # the pilot's whole variance, to be cautious"
        return ['outcome = "continuous"', variance, "", "[grid]", f"n = {[people * times for times in sizes]}"]
    if trait.get("cases") and trait["controls"]:
        cases, controls = trait["cases"], trait["controls"]
        origin = [
            "# The pilot's share of cases, since the frequencies above are of its cases and controls together.",
            "# Each group is then drawn like the pilot's. A population's prevalence needs its own frequencies.",
        ]
    else:
        cases, controls, origin = people // 2, people // 2, ["# A placeholder: the pilot had no status."]
    return [
        *origin,
        f"prevalence = {cases / (cases + controls):.6g}",
        "",
        "[sample]  # for a random sample, put n in place of controls_per_case and cases",
        f"controls_per_case = {controls / cases:.8g}",
        "",
        "[grid]",
        f"cases = {[cases * times for times in sizes]}",
    ]


def study_from_pilot(folder: Path) -> str:
    """The text of a study of the pilot's best region."""
    fits = [fit for fit in read_analysis(folder)["fits"] if len(fit.get("haplotypes", ())) > 1 == len(fit["regions"])]
    if not fits:
        raise InputError(
            f"{folder} has no haplotype frequencies of a single region. Use btn, haplotype_glm or haplotype_em."
        )
    fit = min(fits, key=lambda fit: 2.0 if (p := fit["tests"].get("association", {}).get("p")) is None else p)
    if fit["options"].get("interaction"):
        raise InputError(
            f"{folder} has an interaction, so its haplotype's effect is that at a covariate of 0. Analyse the pilot "
            "without it, and add the interaction to the study."
        )
    effect, trait = _effect(fit), fit["trait"] or {}
    placeholder = _PLACEHOLDER * math.sqrt(trait.get("variance") or 1.0)
    haplotype, additive, dominance = effect or (list(fit["haplotypes"])[1], placeholder, 0.0)
    kept = {name: value for name, value in fit["haplotypes"].items() if value >= _RAREST or name == haplotype}
    estimates = fit.get("firth", fit["estimates"])
    spreads = fit["covariate_sd"] if effect and "cases" in trait else {}
    covariates = {name: (estimates[name]["estimate"] or 0.0) * sd for name, sd in spreads.items()}
    origin = "the pilot's estimate" if effect else "a placeholder: the pilot estimated no effect"
    lines = [
        *(f"# {sentence.rstrip('.')}." for sentence in OVERESTIMATE.split(". ")),
        "title = " + _quoted(f"Power for region {fit['regions'][0]}, from a pilot of {fit['n']:,} people"),
        "seed = 1",
        "replicates = 2000",
        "",
        f"[population.haplotypes]  # estimated at {_quoted(', '.join(snp['snp'] for snp in fit['snp_quality']))}",
        *(f"{_quoted(name)} = {value / sum(kept.values()):.6f}" for name, value in kept.items()),
        "",
        "[trait]",
        'model = "btn"',
        f"risk_haplotype = {_quoted(haplotype)}",
    ]
    if covariates:
        lines.append(
            f"# Per standard deviation of {_quoted(', '.join(covariates))}, drawn here as independent normals."
        )
        lines.append(f"covariate_effects = [{', '.join(f'{value:.4f}' for value in covariates.values())}]")
    lines += _design(trait, fit["n"])
    for scale, remark in ((1.0, origin), (0.5, "half of that")):
        lines += ["", f"[[scenario]]  # {remark}", f"additive = {scale * additive:.4g}"]
        lines.append(f"dominance = {scale * dominance:.4g}")
    lines += ["", "[[method]]  # picks a haplotype anew, and allows for that", 'name = "btn"']
    lines += ["", "[[method]]  # tests the pilot's haplotype, named in advance", 'name = "btn"']
    lines += ['label = "btn, named"', 'risk_haplotype = "true"', ""]
    text = "\n".join(lines)
    with located(f"{folder} gives no valid study"):
        plan_study(read_study(tomllib.loads(text)))
    return text
