"""Names in a user's data that are also the names of other results."""

from dataclasses import replace

from haplopower.analysis.fitting import fit_data_set
from haplopower.errors import InputError
from haplopower.genetics.data import Batch
from haplopower.methods.base import Method
from haplopower.methods.results import Fit, HaplotypeDetails


def fit_with_distinct_names(name: str, method: Method, batch: Batch) -> tuple[Fit, Batch]:
    """The fit, and the batch as it was fitted.

    Only a fit shows which haplotypes there are. If it has results by haplotype, and one is spelled as a covariate is
    (TG, say), the covariate gives way.
    """
    fit = fit_data_set(name, method, batch)
    haplotypes = fit.details.haplotypes if isinstance(fit.details, HaplotypeDetails) else {}
    covariates = batch.layout.covariates
    if haplotypes.keys().isdisjoint(covariates):
        return fit, batch
    other_names = {own: _apart(own, covariates) for own in covariates if own in haplotypes}
    layout = replace(batch.layout, covariates=tuple(other_names.get(own, own) for own in covariates))
    renamed = replace(batch, layout=layout)
    try:
        other_fit = fit_data_set(name, method, renamed)
    except InputError:  # an option refers to the covariate, as none does in a method with results by haplotype
        return fit, batch
    if haplotypes.keys().isdisjoint([*other_fit.tests, *other_fit.estimates]):
        return fit, batch
    other_fit.warnings += [
        f"{own} is a haplotype here, so the covariate of that name is called {other}."
        for own, other in other_names.items()
    ]
    return other_fit, renamed


def _apart(name: str, covariates: tuple[str, ...]) -> str:
    while name in covariates:
        name += " (covariate)"
    return name
