"""Sums of whole rows, as loops that vectorise."""

from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf

_IN_CACHE = 2048  # people


@leaf
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@leaf
def total(values: Floats) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@leaf
def before_zeros(values: Floats) -> int:
    """How many there are, without the zeros at the end."""
    count = len(values)
    while count and values[count - 1] == 0.0:
        count -= 1
    return count


@leaf
def add_multiple(target: Floats, share: float, values: Floats) -> None:
    if share != 0.0:
        for i in range(len(target)):
            target[i] += share * values[i]


@leaf
def add_rows(target: Floats, scale: float, shares: Floats, rows: Floats) -> None:
    """Add scale × Σ share × row. Four rows go in one pass, which is skipped if they have no share."""
    last = len(shares) - 1
    for k in range(0, last + 1, 4):
        second, third, fourth = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a = scale * shares[k]
        b = scale * shares[second] if second > k else 0.0
        c = scale * shares[third] if third > second else 0.0
        d = scale * shares[fourth] if fourth > third else 0.0
        if abs(a) + abs(b) + abs(c) + abs(d) != 0.0:
            w, x, y, z = rows[k], rows[second], rows[third], rows[fourth]
            for i in range(len(target)):
                target[i] += a * w[i] + b * x[i] + c * y[i] + d * z[i]


@leaf
def cross_products(rows: Floats, products: Floats) -> None:
    """Each row meets three others in one pass, over as many people as stay in the cache."""
    for j in range(len(rows)):
        for k in range(len(rows)):
            products[j, k] = 0.0
    for begin in range(0, rows.shape[1], _IN_CACHE):
        for j in range(len(rows)):
            own = rows[j, begin : begin + _IN_CACHE]
            for k in range(0, j + 1, 3):
                second, third, a, b, c = min(k + 1, j), min(k + 2, j), 0.0, 0.0, 0.0
                x, y, z = rows[k, begin:], rows[second, begin:], rows[third, begin:]
                for i in range(len(own)):
                    a += own[i] * x[i]
                    b += own[i] * y[i]
                    c += own[i] * z[i]
                a, b, c = a + products[j, k], b + products[j, second], c + products[j, third]
                products[j, third] = products[third, j] = c
                products[j, second] = products[second, j] = b
                products[j, k] = products[k, j] = a
