"""The trait models by name. Each is imported when a study first asks for it."""

from pkgutil import resolve_name

from haplopower.errors import InputError, suggestion
from haplopower.settings import shown
from haplopower.simulation.base import Simulator

MODELS = {
    "btn": "haplopower.simulation.btn:BtnSimulator",
    "latent": "haplopower.simulation.latent:LatentSimulator",
    "genotype_groups": "haplopower.simulation.genotype_groups:GenotypeGroupsSimulator",
}


def simulator_class(model: object) -> type[Simulator]:
    name = str(model).strip().casefold()
    if name not in MODELS:
        raise InputError(f"model = {shown(model)} is not a trait model. {suggestion(name, MODELS)}")
    return resolve_name(MODELS[name])
