"""The effects by the name of their model. Each is imported when a study first asks for it."""

from collections.abc import Iterator
from pkgutil import resolve_name

from haplopower.simulation.effects.base import Effect

# Where a model has several, the population decides.
MODELS = {
    "btn": ["haplopower.simulation.effects.btn:Btn"],
    "boolean": [
        "haplopower.simulation.effects.penetrance:RuleByPenetrance",
        "haplopower.simulation.effects.boolean:RuleOnHaplotypes",
    ],
    "latent": ["haplopower.simulation.effects.latent:Latent"],
    "genotype_groups": ["haplopower.simulation.effects.groups:Groups"],
    "variants": ["haplopower.simulation.effects.variants.effect:Variants"],
}
_OF_A_FUNCTION = ["haplopower.simulation.effects.own:Own"]


def effects_of(model: object) -> list[type[Effect]]:
    """A name that is no model's is taken for that of a user's function."""
    return [resolve_name(name) for name in MODELS.get(str(model).strip().casefold(), _OF_A_FUNCTION)]


def all_effects() -> Iterator[type[Effect]]:
    for names in (*MODELS.values(), _OF_A_FUNCTION):
        yield from map(resolve_name, names)
