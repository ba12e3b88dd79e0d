"""The conditions under which `make levels` runs every test."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from haplopower.study.file import BUNDLED

Keys = dict[str, Any]

_SIX = {"haplotypes": {"111": 0.40, "121": 0.25, "212": 0.15, "222": 0.12, "112": 0.06, "221": 0.02}}
_RARE_SHARES = {"1111": 0.45, "2121": 0.25, "1212": 0.15, "2222": 0.05, "1121": 0.03, "1112": 0.02}
_RARE = {"haplotypes": _RARE_SHARES | dict.fromkeys(("2111", "1211", "2211", "1122", "2112"), 0.01)}
_WEAK_LD = {"allele_frequencies": [0.15] * 5}
_PANEL = {"panel": str(BUNDLED / "data" / "1000g_chr20_200snps.vcf.gz")}
_GENE, _OTHER_GENE = "20:1009239-1011064", "20:1020000-1022500"
_CONTINUOUS = {"outcome": "continuous"}
_SKEWED = _CONTINUOUS | {"residuals": "lognormal"}
_MOSTLY_ZERO = _CONTINUOUS | {"residuals": [0.0] * 160 + np.exp(np.linspace(0, 3, 40)).tolist()}
IDLE = "idle"  # a covariate without an effect, whose own test is of a true null
EXPOSURE = "exposure"  # the covariate that `btn` is asked for an interaction with


@dataclass(frozen=True)
class Condition:
    name: str
    population: Keys
    haplotype: str  # empty for rare variants, which only the tests of a gene are given
    sample: Keys
    effect: float  # per copy, for the comparison of power
    trait: Keys = field(default_factory=dict)
    covariates: tuple[Keys, ...] = ()
    main_effect: float = 0.0  # per copy under the null, which is then only of dominance, interaction and the like
    permuted: bool = False  # whether one data set's genotypes are kept, and its trait is shuffled
    is_long: bool = False  # whether its region is one for windows only
    visits: int = 0  # if any, a time is known only as the next of so many

    @property
    def is_survival(self) -> bool:
        return "event_proportion" in self.trait

    def study(self, effect: float, method: Keys) -> Keys:
        trait = {"model": "btn", "risk_haplotype": self.haplotype}
        if not self.haplotype:
            trait = {"model": "variants", "causal_share": 0.3}
        trait |= {"additive": effect} | self.trait
        if "outcome" not in trait:
            trait["prevalence"] = 0.05
        study = {"population": self.population, "trait": trait, "sample": self.sample, "method": [method]}
        return study | {"covariate": list(self.covariates)}


def _groups(cases: int, controls: int, **keys: Any) -> Keys:
    return {"cases": cases, "controls": controls} | keys


def _events(share: float, dropout: float = 0.0) -> Keys:
    return {"outcome": "survival", "event_proportion": share, "dropout_proportion": dropout}


def _covariates(count: int, effect: float) -> tuple[Keys, ...]:
    return {"name": EXPOSURE, "effect": effect}, *({"name": f"z{k}", "effect": effect} for k in range(1, count))


_TREATED = {"name": EXPOSURE, "frequency": 0.5, "effect": -0.7}
_IDLE = {"name": IDLE, "frequency": 0.2}
_GROUP = {"name": EXPOSURE, "frequency": 0.2, "effect": 1.0, "per_copy": 1.5}
_CONFOUNDER = {"name": "pc", "effect": 0.7, "per_copy": 0.8}
_WIDE_GROUP = _GROUP | {"residual_sd_ratio": 2.5}
_WIDENING = {"name": EXPOSURE, "effect": 0.5, "residual_sd_ratio": 1.5}
_REAL = _PANEL | {"snps": _GENE}
_STRONG_LD, _IN_STRONG_LD = _PANEL | {"snps": "20:1039291-1043243"}, "GCCGACCAATTCCCCTCACAAACC"  # a mean r² of 0.61
_MIXED_LD, _IN_MIXED_LD = _PANEL | {"snps": "20:1016990-1025258"}, "TTCGGGGTGCTTTTTACCGGAAGT"  # and of 0.20
_SIMULATED = {"panel": str(BUNDLED / "data" / "simulated_gene.vcf.gz"), "snps": "1:1-6000"}
_VARIANTS = _SIMULATED | {"max_allele_frequency": 0.05}
_ANCESTRIES = _VARIANTS | {"ancestry_file": str(BUNDLED / "data" / "simulated_gene_samples.tsv")}
_WHOLE_GENE = _SIMULATED | {"snps": "1:1-40000", "max_allele_frequency": 0.05}
_WIDE_EXPOSURE = {"name": EXPOSURE, "frequency": 0.2, "effect": 1.0, "residual_sd_ratio": 2.5}

CONDITIONS = (
    Condition("300 + 300", _SIX, "212", _groups(300, 300), 0.45),
    Condition("Rare haplotypes, 200 + 200", _RARE, "1121", _groups(200, 200), 1.3),
    Condition("Uncertain phase, 50 + 500", _WEAK_LD, "12222", _groups(50, 500, missing_rate=0.02), 1.2),
    Condition("20 + 2,000", _SIX, "212", _groups(20, 2000), 1.1),
    Condition(
        "10 + 1,000, rare haplotypes, a covariate", _RARE, "1212", _groups(10, 1000), 1.6, {}, _covariates(1, 0.7)
    ),
    Condition("25 + 25", _SIX, "212", _groups(25, 25), 1.5),
    Condition("25 + 25, five covariates", _SIX, "212", _groups(25, 25), 1.8, {}, (*_covariates(4, 0.5), _IDLE)),
    Condition("50 + 50, ten covariates", _SIX, "212", _groups(50, 50), 1.4, {}, _covariates(10, 0.5)),
    Condition("100 + 100, strong covariates", _SIX, "212", _groups(100, 100), 1.4, {}, (*_covariates(2, 2.0), _IDLE)),
    Condition("60 + 300, two confounders", _SIX, "212", _groups(60, 300), 0.9, {}, (_GROUP, _CONFOUNDER)),
    Condition("150 + 150, beside a main effect", _SIX, "212", _groups(150, 150), 0, {}, _covariates(1, 0.5), 0.9),
    Condition(
        "30 + 600, uncertain phase, beside a main effect", _WEAK_LD, "12222", _groups(30, 600), 0, {}, (_GROUP,), 1.2
    ),
    Condition("Normal, n = 300", _SIX, "212", {"n": 300}, 0.33, _CONTINUOUS, _covariates(1, 0.5)),
    Condition(
        "Normal, n = 50, ten covariates", _SIX, "212", {"n": 50}, 1.0, _CONTINUOUS, (*_covariates(9, 0.5), _IDLE)
    ),
    Condition("Lognormal, uncertain phase, n = 300", _WEAK_LD, "12222", {"n": 300}, 0.3, _SKEWED),
    Condition("Lognormal, n = 50, covariates", _SIX, "212", {"n": 50}, 0.6, _SKEWED, (*_covariates(3, 0.5), _IDLE)),
    Condition(
        "t on 3 df, rare haplotypes, n = 300",
        _RARE,
        "1121",
        {"n": 300},
        0.7,
        _CONTINUOUS | {"residuals": "t", "residual_df": 3},
    ),
    Condition("80% zeros, rare haplotypes, n = 200", _RARE, "1212", {"n": 200}, 0.45, _MOSTLY_ZERO, (_IDLE,)),
    Condition(
        "80% zeros, a confounder with a wider spread", _RARE, "1121", {"n": 300}, 1.5, _MOSTLY_ZERO, (_WIDE_GROUP,)
    ),
    Condition("Unequal variances, confounded, n = 300", _SIX, "212", {"n": 300}, 0.55, _CONTINUOUS, (_WIDE_GROUP,)),
    Condition("The same, lognormal", _SIX, "212", {"n": 300}, 0.4, _SKEWED, (_WIDE_GROUP, _CONFOUNDER)),
    Condition(
        "Lognormal, unequal variances, beside a main effect", _SIX, "212", {"n": 300}, 0, _SKEWED, (_WIDENING,), 0.8
    ),
    Condition("Real genotypes, permuted, 30 + 270", _REAL, "AGCATCCT", _groups(30, 270), 0.8, permuted=True),
    Condition("Real genotypes, permuted, lognormal", _REAL, "AGCATCCT", {"n": 300}, 0.2, _SKEWED, permuted=True),
    Condition(
        "Two real genes, permuted, 30 + 270",
        _PANEL | {"snps": [[_GENE], [_OTHER_GENE]]},
        "AGCATCCT",
        _groups(30, 270),
        0.8,
        permuted=True,
    ),
    Condition("24 SNPs in strong LD, 150 + 150", _STRONG_LD, _IN_STRONG_LD, _groups(150, 150), 0.7, is_long=True),
    Condition(
        "24 SNPs, 20 + 300, missing calls, covariates",
        _MIXED_LD,
        _IN_MIXED_LD,
        _groups(20, 300, missing_rate=0.02),
        1.8,
        covariates=(_GROUP, _IDLE),
        is_long=True,
    ),
    Condition(
        "24 SNPs, lognormal, n = 100, covariates",
        _MIXED_LD,
        _IN_MIXED_LD,
        {"n": 100},
        0.8,
        _SKEWED,
        (*_covariates(1, 0.5), _IDLE),
        is_long=True,
    ),
    Condition("Rare variants, 500 + 500", _VARIANTS, "", _groups(500, 500), 1.0, {}, _covariates(1, 0.5)),
    Condition("Rare variants, 20 + 2,000", _VARIANTS, "", _groups(20, 2000), 1.8),
    Condition(
        "Rare variants, 100 + 1,000, ancestry a confounder",
        _ANCESTRIES,
        "",
        _groups(100, 1000, adjust_for_ancestry=True, missing_rate=0.01),
        1.2,
        {"ancestry_effects": {"B": 2.0}},
    ),
    Condition("Rare variants, 25 + 25, five covariates", _VARIANTS, "", _groups(25, 25), 4, {}, _covariates(5, 0.5)),
    Condition("Rare variants, normal, n = 500", _VARIANTS, "", {"n": 500}, 0.7, _CONTINUOUS, _covariates(1, 0.5)),
    Condition(
        "Rare variants, lognormal, unequal variances", _VARIANTS, "", {"n": 300}, 0.5, _SKEWED, (_WIDE_EXPOSURE,)
    ),
    Condition("Rare variants, 80% zeros, n = 300", _VARIANTS, "", {"n": 300}, 0.8, _MOSTLY_ZERO),
    Condition("327 rare variants, permuted, 50 + 450", _WHOLE_GENE, "", _groups(50, 450), 0.6, permuted=True),
    Condition("Survival, 200 events in 600", _SIX, "212", {"n": 600}, 0.35, _events(0.37, 0.2), (_TREATED, _IDLE)),
    Condition(
        "Survival, 15 events in 500, rare haplotypes", _RARE, "1212", {"n": 500}, 1.2, _events(0.04, 0.5), (_TREATED,)
    ),
    Condition("Survival, hardly censored, rare haplotypes, n = 100", _RARE, "1121", {"n": 100}, 1.4, _events(0.99)),
    Condition(
        "Survival, 30 events in 50, five covariates",
        _SIX,
        "212",
        {"n": 50},
        1.2,
        _events(0.6),
        (*_covariates(4, 0.5), _IDLE),
    ),
    Condition(
        "Survival, four visits, two confounders, n = 200",
        _SIX,
        "212",
        {"n": 200},
        0.6,
        _events(0.6, 0.3),
        (_GROUP, _CONFOUNDER),
        visits=4,
    ),
    Condition("Survival, 40 events, beside a main effect", _SIX, "212", {"n": 300}, 0, _events(0.13), (_TREATED,), 0.8),
    Condition(
        "Survival, uncertain phase, beside a main effect",
        _WEAK_LD,
        "12222",
        {"n": 200},
        0,
        _events(0.7),
        (_GROUP,),
        1.0,
    ),
    Condition("Survival, rare variants, 25 events in 500", _VARIANTS, "", {"n": 500}, 1.6, _events(0.05), (_TREATED,)),
    Condition(
        "Survival, rare variants, hardly censored, n = 200", _VARIANTS, "", {"n": 200}, 1.2, _events(0.99), (_TREATED,)
    ),
)
