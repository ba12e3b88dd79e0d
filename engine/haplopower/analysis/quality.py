"""What is checked before any test: call rates, allele frequencies and Hardy-Weinberg proportions."""

from typing import Any

import numpy as np

from haplopower.files.markers import Marker
from haplopower.genetics.hardy_weinberg import exact_p
from haplopower.numerics.arrays import Bytes, Ints


def _hardy_weinberg(calls: Bytes, allele: int) -> float | None:
    """Of this allele against all others."""
    typed, one, two = np.count_nonzero(calls[0] >= 0), calls[0] == allele, calls[1] == allele
    both, single = np.count_nonzero(one & two), np.count_nonzero(one != two)
    return exact_p(int(both), int(single), int(typed - both - single)) if typed else None


def describe_marker(marker: Marker, chosen: Ints, controls: Ints | None) -> dict[str, Any]:
    locus, calls = marker.locus, marker.calls.take(chosen, axis=1)
    copies = [int(np.count_nonzero(calls == allele)) for allele in range(len(locus.alleles))]
    total, major = sum(copies), int(np.argmax(copies)) if copies else 0
    row: dict[str, Any] = {"snp": locus.name, "written": locus.written, "n": total // 2}
    row |= {"call_rate": total / calls.size, "half_calls": marker.half_calls, "conflicts": marker.conflicts}
    if locus.written == "indicator":
        return row | {"frequencies": {"1": 2 * copies[1] / total} if total else {}}
    row["frequencies"] = {allele: count / total for allele, count in zip(locus.alleles, copies, strict=True) if count}
    row["hardy_weinberg_p"] = _hardy_weinberg(calls, major)
    if controls is not None:
        row["hardy_weinberg_p_controls"] = _hardy_weinberg(marker.calls.take(controls, axis=1), major)
    return row
