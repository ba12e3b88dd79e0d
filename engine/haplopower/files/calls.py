"""Genotypes as people type them: AG, A/G, a g, 31/32, *1/*2, or a count of copies. What is neither a call nor a
known missing code is refused, so that a code never becomes an allele.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from haplopower.errors import InputError, listing
from haplopower.files.markers import MOST_ALLELES, Marker, make_marker
from haplopower.files.sheet import MISSING_WORDS
from haplopower.genetics.allele_names import in_nomenclature, spelt_twice, standard_allele
from haplopower.genetics.data import MISSING, Locus

_NO_CALL = MISSING_WORDS | {
    *("N", "X", "*", "-9", "-1", "---", "UU", "UND", "UNDET", "UNDETERMINED", "UNKNOWN", "NONE", "INVALID"),
    *("NOCALL", "NO CALL", "NO_CALL", "NOAMP", "NO AMP", "FAIL", "FAILED", "UNCALLED", "UNCALLABLE"),
}
_COUNT = re.compile(r"([012])([.,]0+)?")
_APART = re.compile(r"([^/|:\s]*)\s*[/|:]\s*([^/|:\s]*)|(\S+)\s+(\S+)|(\w+)[-,_;](\w+)|(\d+[A-Z])(\d+[A-Z])")
_TOGETHER = re.compile(r"[A-Z0?.*-]{2}|[0-4]{2}")
_ALLELE = re.compile(r"[A-Z0-9]+(\.[0-9]+)?")
_BASES = re.compile(r"[ACGT]+|[ID]|INS|DEL")
_SIGNED = re.compile(r"([+-]\d*)\s*[/|:,;]?\s*([+-]\d*)")
_MOST_SNP_ALLELES = 4
_REMEDY = "Write calls as AG, A/G, 31/32 or 0, 1 and 2; if this stands for a missing call, give --missing-calls."

Call = tuple[str, ...]  # two alleles, "" where missing; or one count


def _named_alleles(text: str) -> list[str]:
    """The two of a call such as *1/*2 or B*57:01|B*07:02, or none. In CYP2C19*1/*2 the gene is that of both."""
    parts = [standard_allele(part) for part in re.split("[/|]", text)]
    if len(parts) != 2 or not any(map(in_nomenclature, parts)):
        return []
    gene, star, _ = parts[0].partition("*")
    return [parts[0], gene + parts[1]] if star and parts[1].startswith("*") and in_nomenclature(parts[1]) else parts


@lru_cache(maxsize=4096)
def _split(text: str, missing: frozenset[str]) -> Call | None:
    text = text.upper()
    if text in _NO_CALL or (text in missing and text != "0"):
        return "", ""
    if count := _COUNT.fullmatch(text):
        return (count[1],)
    if named := _named_alleles(text):
        parts = named
    elif apart := _APART.fullmatch(text):
        parts = [part for part in apart.groups() if part is not None]
    elif _TOGETHER.fullmatch(text):
        parts = list(text)
    else:
        return None
    call = tuple("" if part in _NO_CALL or part in missing else part for part in parts)
    is_valid = all(_ALLELE.fullmatch(allele) or (named and in_nomenclature(allele)) for allele in call if allele)
    return call if is_valid else None


def _calls(cells: Collection[str], missing: frozenset[str]) -> dict[str, Call | None]:
    """Of a column's distinct cells. -9 or - is missing, unless the column has +9 or + too: then both are alleles.

    They are spelled out, since a dash parts a haplotype's alleles.
    """
    signed = {cell: own.groups() for cell in cells if cell not in missing and (own := _SIGNED.fullmatch(cell))}
    sizes = {allele[1:] for call in signed.values() for allele in call if allele[0] == "+"}
    return {cell: _split(cell, missing) for cell in cells} | {
        cell: tuple(allele.replace("+", "PLUS").replace("-", "MINUS") for allele in call)
        for cell, call in signed.items()
        if all(allele[1:] in sizes for allele in call)
    }


@dataclass(frozen=True)
class Notation:
    """What one column cannot tell by itself, and the others can."""

    missing: frozenset[str]  # the user's own codes, in capitals
    zero_is_allele: bool = False  # as in VCF's 0/1; otherwise 0 is missing, as in PLINK's 0/0
    counts: bool = False  # whether a column of 0 and 1 alone counts copies

    @classmethod
    def of(cls, columns: Iterable[Collection[str]], missing: frozenset[str], counts: bool) -> "Notation":
        """From the distinct cells of each column."""
        zero_is_allele = False
        for cells in columns:
            calls = {call for cell in cells if (call := _split(cell, missing))}
            alleles = {allele for call in calls if len(call) == 2 for allele in call} - {""}
            zero_is_allele |= alleles == {"0", "1"} and bool(calls & {("0", "1"), ("1", "0")})
            counts |= ("2",) in calls
        return cls(missing, zero_is_allele, counts)


def written_as(cells: Collection[str], missing: frozenset[str]) -> str | None:
    """Whether a column's distinct cells look like "alleles" or "counts", even if a few are mistyped."""
    calls = [call for call in _calls(cells, missing).values() if call != ("", "")]
    pairs = [call for call in calls if call and len(call) == 2]
    if 2 * len(pairs) > len(calls):
        alleles = {allele for call in calls for allele in call or () if allele}
        if any("*" in allele for allele in alleles):
            return "alleles"
        # "low DNA" would pass for a heterozygote
        remark = all(a != b for a, b in pairs) and not all(len(a) == 1 or _BASES.fullmatch(a) for a in alleles)
        return None if remark or len(alleles) > _MOST_SNP_ALLELES else "alleles"
    return "counts" if 2 * sum(call is not None for call in calls) > len(calls) else None


def _stranger(alleles: Counter[str]) -> str | None:
    """An allele of another kind than the rest, such as ZZ among bases. Any two letters may stand together."""
    kinds = {
        allele: "bases" if _BASES.fullmatch(allele) else allele[0].isdigit() and ":" not in allele for allele in alleles
    }
    if len(set(kinds.values())) == 1 or (len(alleles) == 2 and all(len(a) == 1 and a.isalpha() for a in alleles)):
        return None
    usual = kinds[alleles.most_common(1)[0][0]]
    return next(allele for allele in alleles if kinds[allele] != usual)


def parse_marker(name: str, cells: Sequence[str], notation: Notation, place: Callable[[int], str]) -> Marker:
    """`place` words where a person's cell stands."""

    def refuse(cell: str, why: str) -> InputError:
        return InputError(f'{place(cells.index(cell))}: "{cell}" {why}')

    times, calls = Counter(cells), dict[str, Call]()
    for cell, call in _calls(times, notation.missing).items():
        if call is None:
            raise refuse(cell, f"is not a genotype. {_REMEDY}")
        calls[cell] = call
    counts = [cell for cell, call in calls.items() if len(call) == 1]
    if counts and not any(all(call) for call in calls.values() if len(call) == 2):
        zero = (MISSING, MISSING) if "0" in notation.missing else (0, 0)
        copies: dict[Call, tuple[int, int]] = {("0",): zero, ("1",): (0, 1), ("2",): (1, 1)}
        numbered = {cell: copies.get(call, (MISSING, MISSING)) for cell, call in calls.items()}
        locus = Locus(name, ("0", "1"), "counts" if notation.counts else "indicator")
        return Marker(locus, np.array([numbered[cell] for cell in cells], np.int8).T)
    for cell in counts:
        if calls[cell] != ("0",) or notation.zero_is_allele:
            raise refuse(cell, f"is one allele or a count, among calls of two alleles. {_REMEDY}")
        calls[cell] = ("", "")
    if not notation.zero_is_allele:
        for cell, call in calls.items():
            if sorted(call)[0] == "0" and sorted(call)[1] in ("1", "2"):
                raise refuse(
                    cell, "may be a half call, or have an allele 0. Give --missing-calls 0, or rename the alleles."
                )
        calls = {cell: tuple("" if allele == "0" else allele for allele in call) for cell, call in calls.items()}
    alleles = Counter[str]()
    for cell, call in calls.items():
        if all(call):
            for allele in call:
                alleles[allele] += times[cell]
    if alleles and (odd := _stranger(alleles)):
        cell = next(cell for cell, call in calls.items() if odd in call)
        raise refuse(
            cell, f"is unlike the column's other alleles, {listing(a for a in alleles if a != odd)}. {_REMEDY}"
        )
    known = sorted({allele for call in calls.values() for allele in call if allele})
    if len(known) > MOST_ALLELES:
        raise InputError(f"{place(0)}: {name} has more than {MOST_ALLELES} alleles. Merge the rare ones.")
    if twice := spelt_twice(known):
        cell = next(cell for cell, call in calls.items() if twice[1] in call)
        raise refuse(cell, f"has {twice[1]}, which the column also writes as {twice[0]}. Write it one way.")
    pairs = {cell: [known.index(allele) if allele else MISSING for allele in call] for cell, call in calls.items()}
    phased = all("|" in cell for cell, call in calls.items() if all(call) and call[0] != call[1])
    return make_marker(name, known, np.array([pairs[cell] for cell in cells], np.int8).T, phased)
