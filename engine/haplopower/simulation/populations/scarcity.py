"""Whether a panel is too small for the rarity of the variants that a study takes from it."""

import numpy as np

from haplopower.numerics.arrays import Flags, Ints

_NOTABLE = 0.1  # the share of the variants
_FEW_COPIES = 10  # below which a frequency's standard error is a third of it or more


def is_scarce(copies: Ints) -> Flags:
    return (copies == 1) | (copies == 2)


def too_scarce(copies: Ints, chromosomes: int, people: int, noun: str) -> list[str]:
    """A caution, or none. `copies` are those of some variants' minor alleles among the panel's chromosomes."""
    copies = copies[copies > 0]
    scarce, growth = int(np.count_nonzero(is_scarce(copies))), 2 * people / chromosomes
    start = f"The panel's {chromosomes:,} chromosomes are too few for variants this rare"
    advice = "Use a larger panel, or take the power as that for the panel's own variants."
    if growth > 1 and scarce and scarce >= _NOTABLE * len(copies):
        which = f"{scarce:,} of the {len(copies):,} {noun}s are" if len(copies) > 1 else f"the {noun} is"
        return [
            f"{start}: {which} seen only once or twice in it. A sample of {people:,} people has about "
            f"{growth:,.{1 if growth < _FEW_COPIES else 0}f} times as many copies of each, where a real one would have "
            f"fewer of most, and rarer variants that the panel lacks. {advice}"
        ]
    if len(copies) and copies.max() < _FEW_COPIES:
        return [
            f"{start}: it has no more than {copies.max()} of any {noun}'s minor allele. So their frequencies are "
            f"rough, and no variant is rarer than 1 in {chromosomes:,}. {advice}"
        ]
    return []
