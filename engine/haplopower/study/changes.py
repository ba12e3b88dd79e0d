"""Why stored replicates no longer apply: what differs between the records of two studies, in words."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from haplopower.errors import listing
from haplopower.study.record import MethodRecord, Record

_FIRST_WITH_REVISIONS = 2  # a format version
_PLUGIN_CODE = re.compile(r", code \w+")  # in a method's revision
_SECTIONS = ("population", "trait", "sample", "grid")


class Cause(NamedTuple):
    text: str
    is_upgrade: bool = False  # the user changed nothing, and so does not expect it


def _parts(record: Record) -> dict[str, int | str]:
    return {part: revision for scenario in record.scenarios for part, revision in scenario.revisions.items()}


def _design_keys(record: Record) -> dict[str, Any]:
    keys = {name: record.study.get(name) for name in ("scenario", "covariate")}
    keys["check_null"] = record.study.get("check_null", True)
    for section in _SECTIONS:
        if isinstance(own := record.study.get(section), dict):
            keys |= {f"{section}.{key}": value for key, value in own.items()}
    return keys


def _of_designs(earlier: Record, later: Record) -> list[Cause]:
    if {key for key, _ in earlier.cells()} <= {key for key, _ in later.cells()}:
        return []
    old_parts, new_parts = _parts(earlier), _parts(later)
    causes = [
        Cause(f"the plugin of the {part} was edited")
        if isinstance(old, str)
        else Cause(f"an upgrade took the simulator's {part} from revision {old} to {new_parts[part]}", True)
        for part, old in old_parts.items()
        if new_parts.get(part, old) != old
    ]
    if earlier.seed != later.seed:
        causes.append(Cause(f"the seed was {earlier.seed}, and is {later.seed}"))
    old_keys, new_keys = _design_keys(earlier), _design_keys(later)
    if edited := [key for key in old_keys | new_keys if old_keys.get(key) != new_keys.get(key)]:
        causes.append(Cause(f"the design differs in {listing(edited, 5)}"))
    elif old_parts.keys() != new_parts.keys():
        parts = listing(sorted(old_parts.keys() ^ new_parts.keys()))
        causes.append(Cause(f"an upgrade changed which parts the simulator has ({parts})", True))
    return causes or [Cause("the design differs in a file that it reads, such as its panel")]


def _methods(record: Record) -> dict[str, tuple[MethodRecord, dict[str, Any]]]:
    """By label, with the keys of its [[method]]. A plugin that none names comes last, and has only its name."""
    listed = record.study.get("method", [])
    entries = listed if isinstance(listed, list) else [listed]
    methods = {}
    for number, method in enumerate(record.scenarios[0].methods):
        keys = entries[number] if number < len(entries) and isinstance(entries[number], dict) else {}
        methods[method.label] = method, {"name": method.label} | keys
    return methods


def _of_revision(label: str, old: str, new: str) -> Iterator[Cause]:
    if _PLUGIN_CODE.findall(old) != _PLUGIN_CODE.findall(new):
        yield Cause(f"the plugin of method {label} was edited")
    old, new = (_PLUGIN_CODE.sub("", revision) for revision in (old, new))
    # A method that is run on each of several regions has one more number, and that comes of the design.
    if any(a != b for a, b in zip(old.split("."), new.split("."), strict=False)):
        yield Cause(f"an upgrade took method {label} from revision {old} to {new}", True)


def _of_methods(earlier: Record, later: Record) -> Iterator[Cause]:
    kept, new_methods = {key for _, key in later.cells()}, _methods(later)
    lost = {method.label for scenario in earlier.scenarios for method in scenario.methods if method.key not in kept}
    for label, (old, old_keys) in _methods(earlier).items():
        if label not in lost:
            continue
        if label not in new_methods:
            yield Cause(f"method {label} is no longer in the study")
            continue
        new, new_keys = new_methods[label]
        edited = [key for key in old_keys | new_keys if key != "label" and old_keys.get(key) != new_keys.get(key)]
        if edited:
            yield Cause(f"the options of method {label} differ in {listing(edited, 5)}")
        if "name" not in edited:
            yield from _of_revision(label, old.revision, new.revision)


def causes(earlier: Record, later: Record) -> list[Cause]:
    """Given that `later` has no use for some of the replicates of `earlier`."""
    if earlier.format_version < _FIRST_WITH_REVISIONS:
        text = "an earlier version wrote the folder, in format 1, which does not say what revisions gave its results"
        return [Cause(text, True)]
    found = [*_of_designs(earlier, later), *_of_methods(earlier, later)]
    return found or [Cause("an upgrade changed what the study's keys stand for", True)]


def what_is_lost(earlier: Record, later: Record) -> str:
    """The replicates of `earlier` that `later` has no use for, as the subject of a sentence."""
    lost = earlier.cells().keys() - later.cells().keys()
    places = [
        (number, method.label)
        for number, scenario in enumerate(earlier.scenarios)
        for method in scenario.methods
        if (scenario.key, method.key) in lost
    ]
    if not places:
        return "The stored replicates of the null twins"
    text = f"The stored replicates of {listing(dict.fromkeys(label for _, label in places), 5)}"
    if (scenarios := len({number for number, _ in places})) < len(earlier.scenarios):
        text += f" in {scenarios:,} of {len(earlier.scenarios):,} scenarios"
    return text
