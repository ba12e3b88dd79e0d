"""Studies simulated the slow and obvious way: a large population, from which cases and controls are picked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

TABLE = {"AC": 0.5, "GT": 0.3, "AT": 0.2}
SECOND = {"AC": 0.25, "GT": 0.65, "AT": 0.1}  # a second subpopulation
ON_TABLE = {"haplotypes": TABLE, "subpopulation_frequencies": {"GT": 0.65}, "subpopulation_share": 0.3}
ROWS = np.array([[0, 0], [1, 1], [0, 1]])  # the haplotypes' alleles
ENTRY_PERIOD = 0.4
LISTED = [0.0, 0.0, 1.0, 2.0, 9.0]
AGE, SMOKER, SMOKERS, PER_COPY, SUBPOPULATION = 0.5, 0.7, 0.25, 0.6, 0.4
_CLASSES = sum(share * np.array([(1 - p) ** 2, 2 * p * (1 - p), p * p]) for share, p in ((0.7, 0.3), (0.3, 0.65)))
_SMOKING_LEVEL = optimize.brentq(lambda a: _CLASSES @ special.expit(a + PER_COPY * np.arange(3)) - SMOKERS, -9, 9)


@dataclass
class People:
    genotypes: Any  # [person, SNP]
    extra: Any  # each one's two haplotypes, or their latent genes
    age: Any = None
    smoker: Any = None
    second: Any = 0


def _confounded(rng, n):
    """Two subpopulations of haplotypes, in which age and smoking follow GT."""
    second = rng.random(n) < 0.3
    edges = np.where(second[:, None], np.cumsum(list(SECOND.values())), np.cumsum(list(TABLE.values())))
    pairs = (rng.random((n, 2, 1)) > edges[:, None, :2]).sum(axis=2)
    copies = (pairs == 1).sum(axis=1)
    smoker = rng.random(n) < special.expit(_SMOKING_LEVEL + PER_COPY * copies)
    return People(ROWS[pairs].sum(axis=1), pairs, rng.normal(PER_COPY * copies), smoker, second)


def _with_covariates(rng, people):
    n = len(people.genotypes)
    people.age, people.smoker = rng.normal(size=n), rng.random(n) < SMOKERS
    return people


def _chains(snps, copies):
    def draw(rng, n):
        chain, columns = rng.random((n, copies)) < 0.3, []
        for _ in range(snps):
            columns.append(chain.sum(axis=1))
            chain = rng.random((n, copies)) < 0.3 + 0.4 * (chain - 0.3)
        return _with_covariates(rng, People(np.array(columns).T, None))

    return {"snps_per_gene": [snps], "snp_frequency": 0.3, "snp_correlation": 0.4}, draw


def _latent(rng, n):
    genes = rng.multivariate_normal([0, 0], [[0.6, 0.2], [0.2, 0.3]], n)
    liabilities = genes[:, [0, 0, 1]] + rng.normal(size=(n, 3)) * np.sqrt([0.4, 0.4, 0.7])
    return _with_covariates(rng, People((liabilities > 0).astype(int), genes))


def _groups(rng, people):
    groups = np.unique(people.genotypes @ 3 ** np.arange(people.genotypes.shape[1]), return_inverse=True)[1]
    return rng.normal(0, 0.5**0.5, groups.max() + 1)[groups]


def _two_genes(rng, n):
    people = _chains(2, 1)[1](rng, n)
    people.genotypes = np.c_[people.genotypes, rng.random(n) < 0.3]
    return people


def _in_two_genes(rng, people):
    return sum(_groups(rng, People(people.genotypes[:, own], None)) for own in ([0, 1], [2]))


def fixed(genotypes, covariates, rng, size):
    return size * genotypes[:, 0] * genotypes[:, 1]


def drawn(genotypes, covariates, rng, size):
    return size * rng.choice([-1, 2]) * genotypes[:, rng.integers(2)]


def with_age(genotypes, covariates, rng, size):
    return size * genotypes[:, 1] * (1 + covariates[:, 0])


def in_cis(genotypes, covariates, rng, size, alleles):
    return 2 * size * (alleles[:, 0, 0] < alleles[:, 1, 0]) + size * rng.normal(size=len(genotypes))


FUNCTIONS = {function.__name__: function for function in (fixed, drawn, with_age, in_cis)}


@dataclass
class Model:
    population: dict
    trait: dict
    people: Any  # (rng, n) -> People
    values: Any  # (rng, people) -> genetic values
    probit: bool = False

    @property
    def is_confounded(self):
        return self.people is _confounded


def _own(name, population=ON_TABLE, people=_confounded):
    def values(rng, own):
        more = {"alleles": ROWS[own.extra].transpose(0, 2, 1)} if name == "in_cis" else {}
        return FUNCTIONS[name](own.genotypes, own.age[:, None], rng, 0.3, **more)

    return Model(population, {"model": name, "size": 0.3}, people, values)


def _btn(rng, people):
    copies = (people.extra == 1).sum(axis=1)
    return np.array([-0.4, 0.3, 0.4])[copies] + 0.2 * (people.extra == 2).sum(axis=1) - 0.3 * copies * people.age


_GROUPS = {"model": "genotype_groups", "group_variance": [0.5]}
_COUNTS = {"snp_type": "count"}
MODELS = {
    "btn": Model(
        ON_TABLE,
        {"model": "btn", "risk_haplotype": "GT", "additive": 0.4, "dominance": 0.3}
        | {"haplotype_effects": {"AT": 0.2}, "interaction": -0.3, "interaction_with": "age"},
        _confounded,
        _btn,
    ),
    "boolean": Model(
        ON_TABLE,
        {"model": "boolean", "rule": "0{GT} * 0{AC}^C", "rule_effect": 0.8},
        _confounded,
        lambda rng, own: 0.8 * ((own.extra == 1).any(axis=1) & (own.extra != 0).all(axis=1)),
    ),
    "latent": Model(
        {"snps_per_gene": [2, 1]},
        {"model": "latent", "latent_variance": [0.6, 0.3], "latent_covariance": 0.2, "gene_effects": [1.0, -0.7]},
        _latent,
        lambda rng, own: own.extra @ [1.0, -0.7],
        probit=True,
    ),
    "groups": Model(_chains(3, 1)[0], _GROUPS, _chains(3, 1)[1], _groups, probit=True),
    "groups of counts": Model(_chains(2, 2)[0] | _COUNTS, _GROUPS, _chains(2, 2)[1], _groups, probit=True),
    "groups in two genes": Model(
        _chains(2, 1)[0] | {"snps_per_gene": [2, 1]},
        _GROUPS | {"group_variance": [0.5, 0.5]},
        _two_genes,
        _in_two_genes,
        probit=True,
    ),
    "many groups": Model(_chains(8, 2)[0] | _COUNTS, _GROUPS, _chains(8, 2)[1], _groups, probit=True),
    "groups of haplotypes": Model(ON_TABLE, _GROUPS, _confounded, _groups, probit=True),
    **{f"own, {name}": _own(name) for name in FUNCTIONS},
    "own, on chains": _own("drawn", _chains(3, 2)[0] | _COUNTS, _chains(3, 2)[1]),
    "variants": Model(
        ON_TABLE,
        {"model": "variants", "causal_share": 1, "additive": 0.8, "gene_action": "dominant"}
        | {"effect_by_frequency": "log10"},
        _confounded,
        # The minor alleles are G, at a frequency of 0.405, and C, at 0.425.
        lambda rng, own: -1.6 * (own.genotypes != [0, 2]) @ np.log10([0.405, 0.425]),
    ),
}


def study_of(model, outcome, sample):
    """`outcome` has keys of [trait]. A continuous trait's residuals are twice as wide in smokers."""
    tie = {"per_copy": PER_COPY, "per_copy_of": "GT"} if model.is_confounded else {}
    smoker = {"name": "smoker", "frequency": SMOKERS, "effect": SMOKER}
    if outcome.get("residuals"):
        smoker["residual_sd_ratio"] = 2.0
    if outcome.get("outcome") == "survival":
        sample = sample | {"entry_period": ENTRY_PERIOD}
    trait = model.trait | outcome | ({"subpopulation_effect": SUBPOPULATION} if model.is_confounded else {})
    return {
        "population": model.population,
        "trait": trait,
        "covariate": [{"name": "age", "effect": AGE} | tie, smoker | tie],
        "sample": sample | ({"adjust_for_ancestry": True} if model.is_confounded else {}),
        "method": [{"name": "single_snp" if "event_proportion" in outcome else "mem"}],
    }


def _predictor(model, rng, n):
    people = model.people(rng, n)
    return people, model.values(rng, people) + AGE * people.age + SMOKER * people.smoker + SUBPOPULATION * people.second


def _risks(model, predictor):
    return special.ndtr(predictor) if model.probit else special.expit(predictor)


def baseline_of(model, prevalence, rng, survival=False):
    predictors = np.concatenate([_predictor(model, rng, 100)[1] for _ in range(3000)])
    if survival:
        return optimize.brentq(lambda level: 1 - np.exp(-np.exp(level + predictors)).mean() - prevalence, -20, 20)
    return optimize.brentq(lambda level: _risks(model, level + predictors).mean() - prevalence, -20, 20)


def _residuals(shape, rng, n):
    if shape == "lognormal":
        return (rng.lognormal(size=n) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
    if shape == "t":
        return rng.standard_t(5, n) / np.sqrt(5 / 3)
    return (rng.choice(LISTED, n) - np.mean(LISTED)) / np.std(LISTED) if shape == LISTED else rng.normal(size=n)


def times(log_hazards, outcome, rng):
    """Negative where censored. `log_hazards` are of the cumulative hazard at a time of 1, which ends the study."""
    shape, n = outcome["weibull_shape"], len(log_hazards)
    event = rng.weibull(shape, n) * np.exp(-log_hazards / shape)
    dropout = rng.exponential(-1 / np.log(1 - outcome["dropout_proportion"]), n)
    end = np.minimum(dropout, 1 - rng.uniform(0, ENTRY_PERIOD, n))
    return np.where(event < end, event, -end)


def data_set(model, outcome, sample, baseline, rng):
    """Genotypes with NaN, covariates and the trait."""
    size, wrong = sample.get("n") or sample["cases"] + sample["controls"], sample.get("misclassification_rate", 0)
    while True:
        people, y = _predictor(model, rng, size if "n" in sample else 20 * size)
        if outcome["outcome"] == "continuous":
            widths = 1 + people.smoker if outcome.get("residuals") else 1
            y, chosen = y + widths * _residuals(outcome.get("residuals"), rng, size), np.arange(size)
            break
        if outcome["outcome"] == "survival":
            y, chosen = times(baseline + y, outcome, rng), np.arange(size)
            break
        affected = rng.random(len(y)) < _risks(model, baseline + y)
        if "n" in sample:
            y, chosen = affected != (rng.random(size) < wrong), np.arange(size)
            break
        y, chosen = np.arange(size) < sample["cases"], np.empty(size, int)
        truly = y != (rng.random(size) < wrong)
        if affected.any() and not affected.all():  # a data set's few cases may be met more than once
            for status in (False, True):
                found, needed = np.flatnonzero(affected == status), np.sum(truly == status)
                chosen[truly == status] = rng.choice(found, needed, replace=needed > len(found))
            break
    genotypes, error = people.genotypes[chosen], sample.get("genotyping_error", 0)
    most = 1 if "snps_per_gene" in model.population and "snp_type" not in model.population else 2
    genotypes = rng.binomial(genotypes, 1 - error) + rng.binomial(most - genotypes, error)
    genotypes = np.where(rng.random(genotypes.shape) < sample.get("missing_rate", 0), np.nan, genotypes)
    columns = [people.age, people.smoker, *([people.second] if model.is_confounded else [])]
    return genotypes, np.array(columns, float).T[chosen], y.astype(float)
