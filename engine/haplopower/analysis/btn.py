"""What BTN adds on real data: a test of fit, and Firth's estimates where the likelihood has no maximum."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, expit

from haplopower.analysis.fitting import Fit, estimates_of
from haplopower.analysis.haplotypes import copy_probabilities
from haplopower.genetics.data import Batch, TraitType
from haplopower.methods.base import Method
from haplopower.numerics.arrays import Floats

_GROUPS = 10


def hosmer_lemeshow(risk: Floats, status: Floats, parameters: int) -> dict[str, Any] | None:
    """Cases observed against expected in tenths of fitted risk; equal risks stay together. None if no df is left.

    With few distinct risks each is a group, and the statistic is Pearson's, which loses a df for each parameter.
    """
    rounded = risk.round(9)
    edges, lost = np.unique(rounded), parameters
    if len(edges) > _GROUPS:
        edges, lost = np.unique(np.quantile(rounded, np.arange(1, _GROUPS + 1) / _GROUPS, method="lower")), 2
    group = np.searchsorted(edges, rounded)
    people, observed, expected = (np.bincount(group, weights) for weights in (None, status, risk))
    variance, df = expected * (1 - expected / people), len(edges) - lost
    if df < 1 or variance.min() <= 0:
        return None
    statistic = float(((observed - expected) ** 2 / variance).sum())
    return {"statistic": statistic, "df": df, "p": float(chdtrc(df, statistic))}


def _goodness_of_fit(batch: Batch, fit: Fit) -> dict[str, Any] | None:
    value = {name: fields["estimate"] for name, fields in fit["estimates"].items()}
    shared = value["intercept"] + np.array([value[name] for name in batch.layout.covariates]) @ batch.covariates[0]
    by_copies = expit(shared[:, None] + [-value["additive"], value["dominance"], value["additive"]])
    risk = (copy_probabilities(batch, fit["risk_haplotype"]) * by_copies).sum(axis=1)
    return hosmer_lemeshow(risk, batch.trait[0], 3 + len(batch.layout.covariates))


def add_extras(method: Method, batch: Batch, fit: Fit) -> None:
    haplotype, options = fit["risk_haplotype"], fit["options"]
    if fit["status"] == "regular" and len(batch.layout.regions) == 1:
        for copies, people in enumerate(copy_probabilities(batch, haplotype).sum(axis=0)):
            if people < 1:
                fit["warnings"].append(
                    f"Probably nobody has {copies} copies of {haplotype}, so additive and dominance can hardly be told "
                    "apart. Only the contrast of the other two diplotypes is known."
                )
    if batch.layout.outcome is TraitType.CONTINUOUS:
        return
    regular = fit["status"] == "regular" and fit["estimates"]["intercept"]["estimate"] is not None
    fit["goodness_of_fit"] = _goodness_of_fit(batch, fit) if regular and options["interaction"] is None else None
    if fit["status"] == "empty_class" and len(batch.layout.regions) == 1:
        fit["warnings"].append(
            f"One of the three diplotypes of {haplotype} never occurs, so the additive and dominance effects cannot be "
            "told apart. Only the odds ratio between the other two can be estimated."
        )
    known = [name for name, fields in fit["estimates"].items() if fields["estimate"] is not None]
    if fit["status"] != "regular" and options["estimator"] == "ml":
        chosen = {"risk_haplotype": haplotype, "second_haplotype": fit.get("second_haplotype")}
        penalised = method.model_copy(update=chosen | {"estimator": "firth"})
        firth = estimates_of(penalised.examine(batch, 0)[0], penalised.outputs(batch.layout))
        if any(fields["estimate"] is not None and name not in known for name, fields in firth.items()):
            fit["firth"] = firth
            fit["warnings"].append(
                f"The maximum-likelihood estimate does not exist for {haplotype}: a diplotype or a covariate separates "
                "cases from controls. Firth's penalised estimates are given beside it."
            )
    elif fit["status"] == "no_finite_maximum":
        fit["warnings"].append(f"The maximum-likelihood estimate does not exist for {haplotype}; these are Firth's.")
