"""Linkage disequilibrium of any order.

With x = 1 for a SNP's first allele and p its frequency, the coefficient of a set of SNPs is E Π (x - p). Haplotype
frequencies are linear in these coefficients: the expansion in the BTN paper's "Multilocus BTN Model", with every
term positive for the haplotype of first alleles.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from haplopower.errors import InputError
from haplopower.numerics.arrays import Bytes, Floats

Snps = tuple[int, ...]
HIGHER_ORDERS_UP_TO = 4  # SNPs in a region
_ROUNDING = 1e-12


def ld_name(snps: Snps) -> str:
    """D12 for the first two SNPs; D1_10 once a number has two digits."""
    separator = "_" if snps[-1] + 1 >= 10 else ""
    return "D" + separator.join(str(snp + 1) for snp in snps)


def ld_snps(name: str, count: int) -> Snps:
    digits = name[1:].split("_") if "_" in name else list(name[1:])
    snps = sorted(int(digit) - 1 for digit in digits) if re.fullmatch(r"[dD][0-9]+(_[0-9]+)*", name) else []
    if len(snps) < 2 or len(set(snps)) < len(snps) or snps[0] < 0 or snps[-1] >= count:
        raise InputError(
            f"ld has the key {name}. Name two or more different SNPs from 1 to {count}, as in D12, D123 or D1_10."
        )
    return tuple(snps)


def reported_sets(count: int) -> list[Snps]:
    """All pairs, and in a short region the higher orders too."""
    orders = range(2, count + 1) if count <= HIGHER_ORDERS_UP_TO else [2]
    return [snps for order in orders for snps in combinations(range(count), order)]


def _term(frequencies: Sequence[float], snps: Snps) -> Floats:
    """What one unit of a coefficient adds to each haplotype, in the order 11..1, 11..2, and so on."""
    term = np.ones(1)
    for snp, p in enumerate(frequencies):
        term = np.outer(term, [1.0, -1.0] if snp in snps else [p, 1 - p]).ravel()
    return term


def _feasible_range(rest: Floats, term: Floats) -> tuple[float, float]:
    bounds = -rest / term
    return float(bounds[term > 0].max()) + 0.0, float(bounds[term < 0].min()) + 0.0


def haplotype_frequencies(frequencies: Sequence[float], ld: Mapping[Snps, float]) -> Floats:
    """The frequencies of all 2^SNPs haplotypes. Coefficients that are not given are 0."""
    table = _term(frequencies, ())
    for snps in sorted(ld):
        table += ld[snps] * _term(frequencies, snps)
    if table.min() < -_ROUNDING:
        raise InputError(_why_infeasible(frequencies, ld, table))
    return np.where(table > _ROUNDING * _term(frequencies, ()), table, 0.0)


def _why_infeasible(frequencies: Sequence[float], ld: Mapping[Snps, float], table: Floats) -> str:
    worst = np.binary_repr(int(table.argmin()), len(frequencies)).replace("1", "2").replace("0", "1")
    fault = f"ld is infeasible: haplotype {worst} would have frequency {table.min():.4g}."
    remedies, alone = [], []
    for snps, value in ld.items():
        term = _term(frequencies, snps)
        low, high = _feasible_range(table - value * term, term)
        if low <= high + _ROUNDING:
            remedies.append(f"{ld_name(snps)} = {value:g} must lie between {low:.6g} and {high:.6g}")
        low, high = _feasible_range(_term(frequencies, ()), term)
        alone.append(f"{ld_name(snps)} = {value:g} could lie between {low:.6g} and {high:.6g}")
    if remedies:
        return f"{fault} With the other values as they are, {', or '.join(remedies)}."
    return f"{fault} More than one value must change. With no other LD, {', and '.join(alone)}."


def population_values(haplotypes: Bytes, frequencies: Floats) -> dict[str, float]:
    """Each SNP's first-allele frequency (p1, p2, ...) and the reported LD coefficients, by name."""
    first = (haplotypes == 0).T
    p = first @ frequencies
    values = {f"p{snp + 1}": float(value) for snp, value in enumerate(p)}
    centred = first - p[:, None]
    for snps in reported_sets(len(p)):
        value = float(centred[list(snps)].prod(axis=0) @ frequencies)
        values[ld_name(snps)] = value if abs(value) > _ROUNDING else 0.0
    return values
