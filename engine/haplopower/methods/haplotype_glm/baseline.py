"""One baseline for all of a scenario's replicates, so that they estimate the same contrast."""

from collections import defaultdict

from haplopower.genetics.data import Layout
from haplopower.methods.base import Draw
from haplopower.methods.shared.phases import phase_of

_PEOPLE, _MOST_DATA_SETS = 100_000, 200
_TIE = 0.02  # as a share of the highest frequency: about three standard errors of a difference, in that many people


def scenario_baseline(layout: Layout, draw: Draw, named: int) -> int:
    """The code of the scenario's commonest haplotype other than `named`, and at a tie the first; -1 if it has none."""
    totals = defaultdict[int, float](float)
    for r in range(max(1, min(_MOST_DATA_SETS, _PEOPLE // layout.people))):
        fitted = phase_of(draw(r, 1))
        for code, frequency in zip(fitted.pairs.haplotypes.tolist(), fitted.frequencies.tolist(), strict=True):
            if code != named:
                totals[code] += frequency
    highest = max(totals.values(), default=0.0)
    return min((code for code, total in totals.items() if total > (1 - _TIE) * highest), default=-1)
