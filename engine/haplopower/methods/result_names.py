"""A method's results are kept by name, and some are named after SNPs, regions or covariates. No two may be alike."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from haplopower.errors import InputError
from haplopower.genetics.data import Layout
from haplopower.methods.base import Method

Renaming = Callable[[Layout, set[str]], Layout]
# With a meaning of their own in tables, figures and plans, whether or not a method declares them.
_RESERVED = {
    *("association", "permutation", "intercept", "additive", "dominance", "interaction", "rare"),
    *("residual_variance", "risk_haplotype", "second_haplotype", "best_window"),
}


def _other(name: str, names: set[str]) -> str:
    return f"{name}\0" if name in names else name


def _with_other_covariates(layout: Layout, names: set[str]) -> Layout:
    return replace(layout, covariates=tuple(_other(name, names) for name in layout.covariates))


def _with_other_regions(layout: Layout, names: set[str]) -> Layout:
    return replace(layout, regions=tuple(replace(own, name=_other(own.name, names)) for own in layout.regions))


def _with_other_snps(layout: Layout, names: set[str]) -> Layout:
    regions = (
        replace(region, loci=tuple(replace(locus, name=_other(locus.name, names)) for locus in region.loci))
        for region in layout.regions
    )
    return replace(layout, regions=tuple(regions))


def _declared(method: Method, layout: Layout) -> set[str]:
    outputs = method.outputs(layout)
    return {*outputs.tests, *outputs.parameters}


def _clashes(method: Method, layout: Layout, names: set[str], renamed: Renaming) -> Iterator[str]:
    """Those of `names` that name a result, and still name one when what bears them is called something else."""
    if not names:
        return
    try:
        declared = _declared(method, renamed(layout, names))
    except InputError:  # an option refers to one of them
        if len(names) > 1:
            for name in sorted(names):
                yield from _clashes(method, layout, {name}, renamed)
        return
    yield from (name for name in sorted(names) if {name, _other(name, names)} <= declared)


def _require_distinct_results(method: Method, layout: Layout) -> None:
    """Refuse data for which two of the results that the method declares would have one name."""
    declared = _declared(method, layout)
    kinds: list[tuple[str, list[str], Renaming]] = [
        ("covariate", list(layout.covariates), _with_other_covariates),
        ("region", [region.name for region in layout.regions], _with_other_regions),
        ("SNP", [locus.name for locus in layout.loci], _with_other_snps),
    ]
    for kind, names, renamed in kinds:
        for name in _clashes(method, layout, declared.intersection(names), renamed):
            others = [other for other, its_names, _ in kinds if other != kind and name in its_names]
            other = f"a {others[0]}" if others else "one of its results"
            raise InputError(
                f"the {kind} {name} has the same name as {other}, so one result would replace another. "
                f"Rename the {kind}, or leave it out."
            )


def check_names(method: Method, layout: Layout) -> None:
    names = list(layout.covariates)
    if len(layout.regions) > 1:
        names += [region.name for region in layout.regions]
    for name in names:
        if name in _RESERVED:
            raise InputError(f"{name} is also the name of one of its results. Rename that covariate or region.")
    _require_distinct_results(method, layout)
