"""The exact test of Hardy-Weinberg proportions."""

from haplopower.numerics.jit import kernel

_NEGLIGIBLE, _TIE, _NEAR_OVERFLOW = 1e-20, 1e-9, 1e305  # weights, where the observed table's is 1


@kernel
def exact_p(two: int, one: int, none: int) -> float:
    """From the people with two, one and no copies: the chance of a table no likelier, given the allele count.

    Tables are weighed against the observed one, walking away from it both ways until they no longer count.
    """
    tail = total = 1.0
    for step in (-1, 1):  # pairs of heterozygotes gained
        weight, first, mixed, second = 1.0, float(two), float(one), float(none)
        while weight > _NEGLIGIBLE:
            if step > 0:
                weight *= 4.0 * first * second / ((mixed + 1.0) * (mixed + 2.0))
            else:
                weight *= mixed * (mixed - 1.0) / (4.0 * (first + 1.0) * (second + 1.0))
            first, mixed, second = first - step, mixed + 2 * step, second - step
            total += weight
            if weight <= 1.0 + _TIE:
                tail += weight
            if total > _NEAR_OVERFLOW:
                return 0.0
    return min(1.0, tail / total)
