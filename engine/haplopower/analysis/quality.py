"""What is checked before any test: call rates, allele frequencies and Hardy-Weinberg proportions."""

from collections.abc import Iterator

import numpy as np

from haplopower.errors import listing
from haplopower.files.markers import Marker
from haplopower.genetics.hardy_weinberg import exact_p
from haplopower.methods.results import SnpQuality
from haplopower.numerics.arrays import Bytes, Ints

_LOWEST_CALL_RATE, _HARDY_WEINBERG_LEVEL = 0.9, 0.001


def _hardy_weinberg(calls: Bytes, allele: int) -> float | None:
    """Of this allele against all others."""
    typed, one, two = np.count_nonzero(calls[0] >= 0), calls[0] == allele, calls[1] == allele
    both, single = np.count_nonzero(one & two), np.count_nonzero(one != two)
    return exact_p(int(both), int(single), int(typed - both - single)) if typed else None


def describe_marker(marker: Marker, chosen: Ints, controls: Ints | None) -> SnpQuality:
    locus, calls = marker.locus, marker.calls.take(chosen, axis=1)
    copies = [int(np.count_nonzero(calls == allele)) for allele in range(len(locus.alleles))]
    total, major = sum(copies), int(np.argmax(copies)) if copies else 0
    snp = SnpQuality(
        snp=locus.name,
        written=locus.written,
        n=total // 2,
        call_rate=total / calls.size,
        half_calls=marker.half_calls,
        conflicts=marker.conflicts,
    )
    if locus.written == "indicator":
        snp.frequencies = {"1": 2 * copies[1] / total} if total else {}
        return snp
    snp.frequencies = {allele: count / total for allele, count in zip(locus.alleles, copies, strict=True) if count}
    snp.hardy_weinberg_p = _hardy_weinberg(calls, major)
    if controls is not None:
        snp.hardy_weinberg_p_controls = _hardy_weinberg(marker.calls.take(controls, axis=1), major)
    return snp


def _fails_hardy_weinberg(snp: SnpQuality) -> bool:
    """In controls, where there are any."""
    p = snp.hardy_weinberg_p_controls if "hardy_weinberg_p_controls" in snp.model_fields_set else snp.hardy_weinberg_p
    return p is not None and p < _HARDY_WEINBERG_LEVEL


def marker_warnings(snps: list[SnpQuality]) -> Iterator[str]:
    for text, which in {
        "Calls of one allele only count as missing": [snp for snp in snps if snp.half_calls],
        "Repeats of one person that disagree count as missing": [snp for snp in snps if snp.conflicts],
        "A third base, which may be a typing error or a call on the other strand, occurs": [
            snp for snp in snps if len(snp.frequencies) > 2 and snp.frequencies.keys() <= set("ACGT")
        ],
        "More than a tenth of the calls are missing": [snp for snp in snps if snp.call_rate < _LOWEST_CALL_RATE],
        f"Hardy-Weinberg proportions, which phasing assumes, fail (p < {_HARDY_WEINBERG_LEVEL})": [
            snp for snp in snps if _fails_hardy_weinberg(snp)
        ],
    }.items():
        if which:
            yield f"{text} at {listing((snp.snp for snp in which), 10)}."
