"""Why stored replicates no longer apply: what differs between the records of two studies, in words."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from haplopower.errors import listing
from haplopower.study.record import Record, short_labels

_FIRST_WITH_REVISIONS = 2  # a format version
_PLUGIN_CODE = re.compile(r", code \w+")  # in a method's revision
_MOST_NAMED = 5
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


def _edited(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if key != "label" and old.get(key) != new.get(key)]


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
    if edited := _edited(_design_keys(earlier), _design_keys(later)):
        causes.append(Cause(f"the design differs in {listing(edited, _MOST_NAMED)}"))
    elif old_parts.keys() != new_parts.keys():
        parts = listing(sorted(old_parts.keys() ^ new_parts.keys()))
        causes.append(Cause(f"an upgrade changed which parts the simulator has ({parts})", True))
    return causes or [Cause("the design differs in a file that it reads, such as its panel")]


def _of_revision(label: str, old: str, new: str) -> Iterator[Cause]:
    if _PLUGIN_CODE.findall(old) != _PLUGIN_CODE.findall(new):
        yield Cause(f"the plugin of method {label} was edited")
    old, new = (_PLUGIN_CODE.sub("", revision) for revision in (old, new))
    # A method that is run on each of several regions has one more number, and that comes of the design.
    if any(a != b for a, b in zip(old.split("."), new.split("."), strict=False)):
        yield Cause(f"an upgrade took method {label} from revision {old} to {new}", True)


def _of_methods(earlier: Record, later: Record) -> Iterator[Cause]:
    kept, old_keys, new_keys = {key for _, key in later.cells()}, earlier.method_keys(), later.method_keys()
    lost = {method.label for scenario in earlier.scenarios for method in scenario.methods if method.key not in kept}
    old, new = ({method.label: method.revision for method in record.methods} for record in (earlier, later))
    for label in (label for label in old if label in lost):
        if label not in new:
            yield Cause(f"method {label} is no longer in the study")
            continue
        if edited := _edited(old_keys[label], new_keys[label]):
            yield Cause(f"the options of method {label} differ in {listing(edited, _MOST_NAMED)}")
        if "name" not in edited:
            yield from _of_revision(label, old[label], new[label])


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
        (number, method)
        for number, scenario in enumerate(earlier.scenarios)
        for method in scenario.methods
        if (scenario.key, method.key) in lost
    ]
    if not places:
        return "The stored replicates of the null twins"
    gone = {method.full_label: method for _, method in places}
    text = f"The stored replicates of {listing(short_labels(gone.values(), earlier.methods), _MOST_NAMED)}"
    if (scenarios := len({number for number, _ in places})) < len(earlier.scenarios):
        text += f" in {scenarios:,} of {len(earlier.scenarios):,} scenarios"
    return text
