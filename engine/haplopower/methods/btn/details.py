"""All that BTN says of one data set: each candidate, a test of fit, and Firth's estimates where they are needed."""

import math

from haplopower.genetics.allele_names import without_region
from haplopower.genetics.data import Batch, TraitType
from haplopower.genetics.phasing import ABSENT
from haplopower.methods.btn.goodness import GoodnessOfFit, copy_probabilities, goodness_of_fit
from haplopower.methods.btn.inference import FAILURES, STATUSES
from haplopower.methods.btn.method import Btn
from haplopower.methods.results import Details, Estimate, Fit, HaplotypeDetails, Number, Result, fit_of
from haplopower.methods.shared.phases import haplotype_frequencies


class Candidate(Result):
    """One row of the paper's Table 5. Its p-value is for that haplotype alone."""

    haplotype: str
    status: str
    loglik: Number
    null_loglik: Number
    aic: Number
    statistic: Number
    p: Number
    penalised_loglik: Number = None
    frequency: float


class BtnDetails(HaplotypeDetails):
    candidates: list[Candidate] = []  # with two regions, those of the first, beside the second's pick
    second_haplotypes: dict[str, float] = {}
    goodness_of_fit: GoodnessOfFit | None = None
    firth: dict[str, Estimate] = {}  # where the likelihood has no maximum
    interaction_action: str = "additive"


def _candidate(method: Btn, batch: Batch, name: str, frequency: float) -> Candidate:
    named = method.model_copy(update={"risk_haplotype": name})
    out, (terms, _, _) = named.results(batch), named.terms(batch.layout)
    null, loglik, penalised = out.loglik[:, 0].tolist()
    parameters = int(terms.hypotheses[0].any(axis=1).sum())
    if batch.layout.outcome is TraitType.SURVIVAL:  # it has no intercept
        parameters -= 1
    candidate = Candidate(
        haplotype=name,
        status=(STATUSES + FAILURES)[out.status[0]],
        loglik=loglik,
        null_loglik=null,
        aic=-2 * loglik + 2 * parameters,
        statistic=out.statistic[0, 0],
        p=out.p[0, 0],
        frequency=frequency,
    )
    if not math.isnan(penalised):
        candidate.penalised_loglik = penalised
    return candidate


def _add_for_status(fixed: Btn, batch: Batch, fit: Fit[BtnDetails], haplotype: str) -> None:
    """`fixed` names the fit's haplotypes in advance."""
    fit.details.goodness_of_fit = None
    if fit.status == "regular":
        if fit.estimates["intercept"].estimate is not None and fixed.interaction is None:
            fit.details.goodness_of_fit = goodness_of_fit(batch, haplotype, fit.estimates, fixed.gene_action)
        return
    if fit.status == "empty_class" and len(fit.regions) == 1:
        fit.explain(
            f"One of the three diplotypes of {haplotype} never occurs, so the additive and dominance effects cannot be "
            "told apart. Only the odds ratio between the other two can be estimated."
        )
    if fixed.estimator == "ml":
        penalised = fixed.model_copy(update={"estimator": "firth"})
        firth = fit_of(penalised, batch, penalised.fit(batch, 0, 0), Details()).estimates
        if any(own.estimate is not None and fit.estimates[name].estimate is None for name, own in firth.items()):
            fit.details.firth = firth
            fit.selected = {name: own._replace(plain=firth[name]) for name, own in fit.selected.items()}
            fit.explain(
                f"The maximum-likelihood estimate does not exist for {haplotype}: a diplotype or a covariate separates "
                "cases from controls. Firth's penalised estimates are given beside it."
            )
    elif fit.status == "no_finite_maximum":
        fit.explain(f"The maximum-likelihood estimate does not exist for {haplotype}; these are Firth's.")


def examine(method: Btn, batch: Batch, key: int) -> Fit[BtnDetails]:
    frequencies = haplotype_frequencies(batch.of_region(0))
    fit = fit_of(method, batch, method.fit(batch, key, 0), BtnDetails(haplotypes=frequencies, candidates=[]))
    if (action := method.fitted_interaction_action(batch.layout)) != "additive":
        fit.details.interaction_action = action
    if method.takes_all_regions:
        fit.details.second_haplotypes = haplotype_frequencies(batch.of_region(1))
    if (haplotype := fit.choices["risk_haplotype"]) is None:
        return fit
    fixed, names = method.model_copy(update=fit.choices), [without_region(haplotype, batch.layout.regions[0].name)]
    if method.risk_haplotype is None:
        lowest = method.lowest_frequency(batch.layout)
        names = [name for name, frequency in frequencies.items() if frequency >= lowest - ABSENT]
    fit.details.candidates = [_candidate(fixed, batch, name, frequencies[name]) for name in names]
    if fit.status in FAILURES:
        return fit
    if fit.status == "regular" and len(fit.regions) == 1 and method.gene_action is None:
        for copies, people in enumerate(copy_probabilities(batch, haplotype).sum(axis=0)):
            if people < 1:
                fit.warnings.append(
                    f"Probably nobody has {copies} copies of {haplotype}, so additive and dominance can hardly be told "
                    "apart. Only the contrast of the other two diplotypes is known."
                )
    untested = [name for name in ("additive", "dominance") if name in fit.tests and fit.tests[name].p is None]
    is_time = batch.layout.outcome is TraitType.SURVIVAL
    if untested and fit.p is not None and fit.status == "no_finite_maximum":
        other = "leave it no events" if is_time else "tell every case from every control"
        fit.warnings.append(
            f"There is no test of {' or '.join(untested)}: a diplotype of {haplotype} is too rare, or the other terms "
            f"{other}."
        )
    elif untested and fit.p is not None and method.gene_action is None:
        fit.warnings.append(
            f"There is no test of {' or '.join(untested)}, since a diplotype of {haplotype} is too rare. With "
            'gene_action = "additive" or "dominant", its effect has one degree of freedom, and needs no homozygote.'
        )
    if batch.layout.outcome is TraitType.BINARY:
        _add_for_status(fixed, batch, fit, haplotype)
    elif is_time and fit.status == "no_finite_maximum":
        fit.explain(
            f"Some effects have no finite estimate: a diplotype of {haplotype}, or a covariate's group, has no events "
            "or only the first ones, or the other terms give it."
        )
    return fit
