"""The studies that are timed. None has a null twin, so that a replicate is one data set."""

from pathlib import Path
from typing import Any

from common import Study

_PANEL = Path(__file__).parents[1] / "studies/data/1000g_chr20_200snps.vcf.gz"
_SNPS = ("rs6118654", "rs6077564", "rs879012", "rs6039513", "rs13041030", "rs11696364", "rs35894546", "rs35322361")
_RISK_HAPLOTYPE = "ACTCACGC"


def _study(method: str, population: dict[str, Any], trait: dict[str, Any], **sample: float) -> Study:
    sections = {"population": population, "trait": trait, "sample": sample}
    return sections | {"method": [{"name": method}], "check_null": False}


def with_method(study: Study, name: str, **options: object) -> Study:
    return study | {"method": [{"name": name} | options]}


def _btn_trait(risk_haplotype: str, covariate_effects: list[float]) -> dict[str, Any]:
    effects = {"intercept": 0.5, "additive": 1.0, "covariate_effects": covariate_effects}
    return {"model": "btn", "risk_haplotype": risk_haplotype} | effects


def two_snps(n: int = 200, covariates: int = 1) -> Study:
    """The BTN paper's. Several covariates share the variance of its one."""
    population = {"allele_frequencies": [0.7, 0.7], "ld": {"D12": 0.02}}
    return _study("btn", population, _btn_trait("11", [1.5 / covariates**0.5 for _ in range(covariates)]), n=n)


def three_snps() -> Study:
    """The BTN paper's."""
    ld = {"D12": 0.04, "D13": 0.025, "D23": 0.025, "D123": 0.02}
    return _study("btn", {"allele_frequencies": [0.7] * 3, "ld": ld}, _btn_trait("111", [1.5]), n=500)


def panel(snps: int = 8) -> Study:
    trait = _btn_trait(_RISK_HAPLOTYPE[:snps], [0.5, 0.3, 0.2]) | {"intercept": 0.0, "additive": 0.3}
    return _study("btn", {"panel": str(_PANEL), "snps": list(_SNPS[:snps])}, trait, n=2000, missing_rate=0.02)


def regions(count: int) -> Study:
    """Each like that of `two_snps`."""
    population = {"haplotypes": [{"11": 0.51, "12": 0.19, "21": 0.19, "22": 0.11}] * count}
    return _study("btn", population, _btn_trait("11", [1.5]), n=200)


def genes(method: str, count: int = 1) -> Study:
    latent = {"model": "latent", "latent_variance": [0.4] * count, "gene_effects": [1.0] * count}
    groups = {"model": "genotype_groups", "group_variance": [0.2] * count}
    trait = (groups if method == "mem" else latent) | {"covariate_effects": [1.0]}
    return _study(method, {"snps_per_gene": [4] * count}, trait, n=1000)


def rare(method: str, binary: bool) -> Study:
    """30 variants of the simulated gene, of which a fifth are causal."""
    population = {
        "panel": str(_PANEL.with_name("simulated_gene.vcf.gz")),
        "snps": "1:1-3672",
        "max_allele_frequency": 0.03,
    }
    trait = {"model": "variants", "causal_share": 0.2, "additive": 0.4, "covariate_effects": [0.5, 0.5]}
    if binary:
        return _study(method, population, trait | {"prevalence": 0.05}, cases=1000, controls=1000)
    return _study(method, population, trait | {"outcome": "continuous"}, n=2000)


def survival() -> Study:
    """One SNP, of which 40% have the event and a tenth drop out."""
    follow_up = {"event_proportion": 0.4, "dropout_proportion": 0.1, "covariate_effects": [0.5, 0.3]}
    trait = {"model": "btn", "risk_haplotype": "2", "hazard_ratio": 1.3} | follow_up
    return _study("single_snp", {"allele_frequencies": [0.7]}, trait, n=2000)


def rule(count: int) -> Study:
    """Three random markers among `count` regions."""
    trait = {"model": "boolean", "markers": 3, "penetrance": 0.9}
    return _study("haba", {"regions": count, "haplotypes_per_region": [2, 7]}, trait, cases=1000, controls=1000)
