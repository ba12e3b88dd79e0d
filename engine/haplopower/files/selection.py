"""The lines of a VCF or BCF file that were asked for, under names that are unique in the whole of what was read."""

from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from haplopower.files.names import NO_ID, Site, Snps, folded_name, name_snps, place_in, place_name
from haplopower.files.ranges import Stretch

_MOST_NAMES_KEPT = 20_000  # for suggestions

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Selection(Generic[Kept]):
    snps: Snps
    kept: list[Kept]  # of each SNP's line
    first_names: list[str]  # of the file's lines, chosen or not, for suggestions
    extent: str  # the first and last positions read, in words; empty if there were none


class _Hashes:
    """A set of texts in eight bytes each, since a file may have many millions of lines."""

    def __init__(self, hashes: "array[int]") -> None:
        self._sorted = np.frombuffer(hashes, np.int64)
        self._sorted.sort()

    def __contains__(self, text: object) -> bool:
        index = self._sorted.searchsorted(hash(text))
        return bool(index < len(self._sorted) and self._sorted[index] == hash(text))


def site_of(record: Any) -> Site:
    """Without its alleles, which most lines do not need."""
    return Site(record.ID or NO_ID, (record.CHROM, record.POS))


def wanted_labels(names: Iterable[str]) -> set[str]:
    """The folded IDs and positions of all the lines that these names may stand for."""
    return {folded_name(label) for name in names for label in (*name.split(";"), place_in(name)) if label}


def is_wanted(labels: set[str], wanted: set[str]) -> bool:
    return not wanted.isdisjoint(map(folded_name, labels))


def select(
    records: Iterable[Any], names: Collection[str] | None, stretches: Sequence[Stretch], keep: Callable[[Any], Kept]
) -> Selection[Kept]:
    """What `keep` makes of the lines in `stretches` and of those that `names` may stand for; for None, of all."""
    wanted = wanted_labels(names or ())
    sites, kept, first_names, passed_over = [], [], list[str](), array("q")
    first = last = ""
    for record in records:
        site, place = site_of(record), (record.CHROM, record.POS)
        labels, last = site.labels, place_name(place)
        first = first or last
        if len(first_names) < _MOST_NAMES_KEPT:
            first_names.append(site.ids[0] if site.ids else last)
        if names is None or is_wanted(labels, wanted) or any(stretch.holds(*place) for stretch in stretches):
            sites.append(site._replace(alleles=(record.REF, *record.ALT)))
            kept.append(keep(record))
        else:
            passed_over.extend(map(hash, labels))
    snps = name_snps(sites, _Hashes(passed_over) if passed_over else ())
    return Selection(snps, kept, first_names, f"{first} to {last}" if first else "")
