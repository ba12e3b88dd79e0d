"""The trait models by name. Each is imported when a study first asks for it."""

from collections.abc import Collection
from pkgutil import resolve_name

from haplopower.errors import InputError, suggestion
from haplopower.settings import shown
from haplopower.simulation.base import Simulator

MODELS = {
    "btn": "haplopower.simulation.btn:BtnSimulator",
    "boolean": "haplopower.simulation.boolean:BooleanSimulator",
    "latent": "haplopower.simulation.latent:LatentSimulator",
    "genotype_groups": "haplopower.simulation.genotype_groups:GenotypeGroupsSimulator",
}
# Models that have a population of their own, in the form that they take on a population of haplotypes.
ON_HAPLOTYPES = {
    "boolean": "haplopower.simulation.boolean_haplotypes:BooleanOnHaplotypes",
    "genotype_groups": "haplopower.simulation.genotype_groups:GenotypeGroupsOnHaplotypes",
}
HAPLOTYPE_KEYS = ("allele_frequencies", "haplotypes", "panel")


def simulator_class(model: object, keys: Collection[str]) -> type[Simulator]:
    """For a scenario that has these keys."""
    name = str(model).strip().casefold()
    if name not in MODELS:
        raise InputError(f"model = {shown(model)} is not a trait model. {suggestion(name, MODELS)}")
    on_haplotypes = name in ON_HAPLOTYPES and any(key in keys for key in HAPLOTYPE_KEYS)
    return resolve_name((ON_HAPLOTYPES if on_haplotypes else MODELS)[name])
