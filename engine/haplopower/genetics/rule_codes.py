"""Rules as kernels hold them: a row of integers, one for each marker, and then zeros.

A marker has a bit for each flagged haplotype, the flags below, and its region above those.
"""

from collections.abc import Callable

import numpy as np

from haplopower.genetics.rules import MOST_MARKERS, Marker, Rule
from haplopower.numerics.arrays import Ints
from haplopower.numerics.jit import inline

WIDTH = MOST_MARKERS + 1
MASK_BITS = 32
MASK = (1 << MASK_BITS) - 1
COMPLEMENT = 1 << MASK_BITS
NEW_TERM = 2 << MASK_BITS  # + stands before the marker, and not *; on the first marker it means nothing
PRESENT = 4 << MASK_BITS
REGION_SHIFT = MASK_BITS + 3


@inline
def marker_code(region: int, mask: int, flags: int) -> int:
    return region << REGION_SHIFT | PRESENT | flags | mask


@inline
def size_of(rule: Ints) -> int:
    size = 0
    while rule[size]:
        size += 1
    return size


@inline
def ends_term(rule: Ints, position: int) -> bool:
    return rule[position + 1] == 0 or (rule[position + 1] & NEW_TERM) != 0


@inline
def copy_rule(rule: Ints, into: Ints) -> None:
    for j in range(WIDTH):
        into[j] = rule[j]


@inline
def insert_marker(rule: Ints, position: int, marker: int) -> None:
    for j in range(WIDTH - 1, position, -1):
        rule[j] = rule[j - 1]
    rule[position] = marker


@inline
def remove_marker(rule: Ints, position: int) -> None:
    if rule[position + 1]:
        rule[position + 1] |= rule[position] & NEW_TERM
    for j in range(position, WIDTH - 1):
        rule[j] = rule[j + 1]


def encode_rule(rule: Rule) -> Ints:
    codes = [
        marker.region << REGION_SHIFT
        | PRESENT
        | (NEW_TERM if position == 0 else 0)
        | (COMPLEMENT if marker.complement else 0)
        | sum(1 << haplotype for haplotype, flag in enumerate(marker.flags) if flag)
        for term in rule.terms
        for position, marker in enumerate(term)
    ]
    return np.array(codes + [0] * (WIDTH - len(codes)), np.int64)


def decode_rule(codes: Ints, bits_of: Callable[[int], list[int]]) -> Rule:
    """`bits_of(region)` gives the bit that stands for each of the region's haplotypes, or -1 for none."""
    terms: list[list[Marker]] = []
    for code in filter(None, codes.tolist()):
        if code & NEW_TERM or not terms:
            terms.append([])
        region = code >> REGION_SHIFT
        flags = tuple(bit >= 0 and bool(code >> bit & 1) for bit in bits_of(region))
        terms[-1].append(Marker(region, flags, bool(code & COMPLEMENT)))
    return Rule.of(terms)
