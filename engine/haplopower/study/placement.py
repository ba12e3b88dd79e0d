"""Whether each of a study's keys is known, and stands where it belongs."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from haplopower.errors import InputError, listing, located, suggestion
from haplopower.settings import shown
from haplopower.simulation.covariates import CovariateKeys, require_name
from haplopower.simulation.effects.function import Function
from haplopower.simulation.recipe import Recipe, all_recipes
from haplopower.study.differences import Difference, EstimateDifference
from haplopower.study.file import TopLevel
from haplopower.study.rows import Row

SECTIONS = ("population", "trait", "sample")
LABEL = "label"
_A_SLIP = 0.87  # the likeness to a known key from which another is taken for it
_OTHER_NAMES = {
    "region": "snps",
    "maf": "min_allele_frequency",
    "or": "odds_ratio",
    "beta": "additive",
    "hr": "hazard_ratio",
    "accrual": "entry_period",
    "recruitment": "entry_period",
}
# A varied key becomes a column beside these, in the summary, the replicates or a solution.
_COLUMNS = {
    *(name for kind in (Row, Difference, EstimateDifference) for name in kind._fields),
    *("scenario", "twin", "replicate", "status", "choice", "statistic", "p", "estimate", "se", "lead"),
    *("key", "target_power"),
}


def covariate_names(top: TopLevel) -> list[str]:
    names: list[str] = []
    for number, keys in enumerate(top.covariate, 1):
        with located(f"[[covariate]] number {number}"):
            if "name" not in keys:
                raise InputError('name is missing; add one, such as name = "age".')
            require_name(keys["name"])
            if keys["name"].casefold() in map(str.casefold, names):
                raise InputError(f"an earlier covariate is also called {keys['name']}. Rename one.")
            for key in keys.keys() - CovariateKeys.model_fields.keys():
                raise InputError(f"unknown key {key}. {suggestion(key, CovariateKeys.model_fields)}")
        names.append(keys["name"])
    return names


def dotted(keys: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """With each covariate's keys as in "smoker.effect". TOML makes a table of that if it has no quotes."""
    known, flat = {name.casefold(): name for name in names}, {}
    for key, value in keys.items():
        is_table = key.casefold() in known and isinstance(value, dict) and value.keys() & CovariateKeys.model_fields
        for full, own in ({f"{key}.{field}": value[field] for field in value} if is_table else {key: value}).items():
            name, _, field = full.rpartition(".")
            spelt = f"{known[name.casefold()]}.{field}" if name.casefold() in known else full
            if spelt in flat:
                raise InputError(f"{spelt} is given twice; keep one.")
            flat[spelt] = own
    return flat


def _takes_only_lists(annotation: Any) -> bool:
    members = [annotation] if get_origin(annotation) is list else get_args(annotation)
    return bool(members) and all(get_origin(member) is list or member is type(None) for member in members)


def _takes_lists(annotation: Any) -> bool:
    kind = get_origin(annotation) or annotation
    return kind in (list, tuple, Any) or any(map(_takes_lists, get_args(annotation)))


@dataclass(frozen=True)
class _Known:
    """The keys that one listed scenario may have."""

    model: str
    recipe: Recipe
    homes: dict[str, str]  # each one's section
    types: dict[str, Any]
    function: Function | None

    @classmethod
    def of(cls, model: str, recipe: Recipe, covariates: list[str], function: Function | None) -> "_Known":
        homes = {key: own.section for key, own in recipe.declarations.items()}
        types = {key: field.annotation for key, field in recipe.fields.items()}
        for name, (key, field) in ((name, own) for name in covariates for own in CovariateKeys.model_fields.items()):
            if key != "name":
                homes[f"{name}.{key}"], types[f"{name}.{key}"] = "[covariate]", field.annotation
        if function is None:
            return cls(model, recipe, homes, types, None)
        for key in function.keys:
            if key in {*homes, *TopLevel.model_fields, *_COLUMNS, LABEL}:
                raise InputError(f"the model {model} has the parameter {key}, a name that a study uses; rename it.")
            homes[key], types[key] = "trait", Any
        return cls(model, recipe, homes, types, function)

    def is_extra(self, key: str, place: str) -> bool:
        """Whether it goes to a function's **keys."""
        takes_any = self.function is not None and self.function.takes_any_key
        is_misspelt = bool(get_close_matches(key, self.homes, cutoff=_A_SLIP))
        return (
            takes_any
            and not is_misspelt
            and place not in ("[population]", "[sample]")
            and key.isidentifier()
            and key not in _COLUMNS
        )

    def refusal(self, key: str, place: str) -> str:
        """Of one that is not among them."""
        if self.function is not None and key in self.function.signature.parameters:
            given = f"{self.model} gets genotypes, covariates and a generator first"
            return f"{key}, but {given}. Put its keys after those three parameters."
        population, others = self.recipe.population, [own for own in all_recipes() if key in own.declarations]
        if any(key in own.population.marks for own in others):
            if any(own.effect.words == self.recipe.effect.words for own in others):
                return f"{key}, which does not go with {' or '.join(population.marks)}; keep one kind of population."
            return f"{key}, which does not go with model = {shown(self.model)}: {self.recipe.effect.needs}"
        if sibling := next((own for own in others if own.effect.words == self.recipe.effect.words), None):
            return f"{key}, which in this model needs a population given by {' or '.join(sibling.population.marks)}."
        if any(key in outcome.declares.model_fields for own in others for outcome in own.outcomes.values()):
            return f"{key}, which no outcome of model = {shown(self.model)} has; remove it."
        if others:
            return f"{key}, which does not go with model = {shown(self.model)}. {self._offer(key, place)}"
        if "." in key and not any("." in own for own in self.homes):
            return f"the unknown key {key}. To vary a covariate, name it in a [[covariate]]."
        return f"the unknown key {key}. {self._offer(key, place)}"

    def _offer(self, key: str, place: str) -> str:
        """The nearest key of any section, or else those of this one."""
        if _OTHER_NAMES.get(key.casefold()) in self.homes:
            return f"Did you mean {_OTHER_NAMES[key.casefold()]}?"
        offer = suggestion(key, self.homes)
        own = [name for name, home in self.homes.items() if f"[{home}]" == place]
        return offer if offer.endswith("?") or not own else f"Choose from: {listing(own, len(own))}."


def _problem(known: _Known, place: str, key: str, value: Any) -> str | None:
    """It goes on from "[grid] has"."""
    if key in TopLevel.model_fields:
        return f"{key}, which belongs at the top of the file, before the first section."
    if key == LABEL:
        if place != "[[scenario]]":
            return f"{key}, which belongs in a [[scenario]]."
        return (
            None if isinstance(value, str) and value.strip() else f"{key} = {shown(value)}; give some text in quotes."
        )
    if key not in known.homes and not known.is_extra(key, place):
        return known.refusal(key, place)
    home, annotation = known.homes.get(key, "trait"), known.types.get(key, Any)
    if place.strip("[]") in SECTIONS and place != f"[{home}]":
        return f"{key}, which belongs in [{home}]."
    if place != "[grid]":
        if isinstance(value, list) and not _takes_lists(annotation):
            return f"{key} = {shown(value)}, but it takes one value. To try several, put it in [grid]."
    elif not (isinstance(value, list) and value):
        return f"{key} = {shown(value)}; give a list of one or more values."
    elif _takes_only_lists(annotation) and not all(isinstance(item, list) for item in value):
        return f"{key} = {shown(value)}; each value is itself a list, so give a list of lists."
    return None


def misplaced(top: TopLevel, listed: dict[str, Any], grid: dict[str, Any], function: Function | None) -> Iterator[str]:
    """A sentence for each mistake, in one listed scenario with the sections and the grid."""
    model = str((top.trait | listed)["model"]).strip()
    recipe = Recipe.of(model, top.population | top.trait | top.sample | grid | listed)
    known = _Known.of(model, recipe, covariate_names(top), function)
    places = {f"[{name}]": getattr(top, name) for name in SECTIONS} | {"[[scenario]]": listed, "[grid]": grid}
    for place, keys in places.items():
        for key, value in keys.items():
            if problem := _problem(known, place, key, value):
                yield f"{place} has {problem}"
            elif place == "[grid]" and key in listed:
                yield f"{key} is in both [grid] and a [[scenario]]; keep one."
    for own in top.covariate:
        for key in (key for key, value in own.items() if isinstance(value, list)):
            yield f'covariate {own["name"]} has a list for {key}. To try several, put "{own["name"]}.{key}" in [grid].'
