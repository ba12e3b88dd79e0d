"""Products of rows of people, four rows at a time so that each number is loaded seldom.

A pass over many rows takes `BLOCK` people at a time through all its stages, while they are in the cache. Whatever
takes `which` and `begin` works on those rows, from that person on, for as many people as its other rows have.
"""

import numpy as np

from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, leaf
from haplopower.numerics.vectors import WIDTH, Place, load, prefetch, repeated, store, summed

BLOCK = 256
Four = tuple[float, float, float, float]


@inline
def _four_of(rows: Floats, first: Place) -> tuple[Floats, Floats, Floats, Floats]:
    """The last row stands in for any beyond it."""
    last = len(rows) - 1
    return rows[first], rows[min(first + 1, last)], rows[min(first + 2, last)], rows[min(first + 3, last)]


@inline
def _four_chosen(rows: Floats, which: Ints, first: int) -> tuple[Floats, Floats, Floats, Floats]:
    last = len(which) - 1
    a, b, c, d = which[first], which[min(first + 1, last)], which[min(first + 2, last)], which[min(first + 3, last)]
    return rows[np.uint64(a)], rows[np.uint64(b)], rows[np.uint64(c)], rows[np.uint64(d)]


@leaf
def four_dots(rows: Floats, first: Place, begin: Place, values: Floats) -> Four:
    """Of the values with the rows from `first` on; 0 for those beyond the last."""
    (w, x, y, z), count = _four_of(rows, first), len(rows) - first
    a = b = c = d = repeated(0.0)
    for i in range(0, len(values), WIDTH):
        left = len(values) - i
        own = load(values, i, left)
        a, b = a + own * load(w, begin + i, left), b + own * load(x, begin + i, left)
        if count > 2:
            c, d = c + own * load(y, begin + i, left), d + own * load(z, begin + i, left)
    return summed(a), summed(b) if count > 1 else 0.0, summed(c), summed(d) if count > 3 else 0.0


@leaf
def subtract_four(rows: Floats, first: int, shares: Four, values: Floats) -> None:
    """Those multiples of the rows from `first` on."""
    (w, x, y, z), (a, b, c, d), count = _four_of(rows, first), shares, len(rows) - first
    for i in range(0, len(values), WIDTH):
        left = len(values) - i
        own = load(values, i, left) - a * load(w, i, left) - b * load(x, i, left)
        if count > 2:
            own = own - c * load(y, i, left) - d * load(z, i, left)
        store(values, i, left, own)


@leaf
def combine(rows: Floats, which: Ints, begin: Place, shares: Floats, out: Floats) -> None:
    """Σ share × row, of at least one row."""
    for k in range(0, len(which), 4):
        (w, x, y, z), count = _four_chosen(rows, which, k), len(which) - k
        a, b = shares[k], shares[k + 1] if count > 1 else 0.0
        c, d = shares[k + 2] if count > 2 else 0.0, shares[k + 3] if count > 3 else 0.0
        for i in range(0, len(out), WIDTH):
            place, left = begin + i, len(out) - i
            own = a * load(w, place, left) + b * load(x, place, left)
            if count > 2:
                own = own + c * load(y, place, left) + d * load(z, place, left)
            if k:
                own = own + load(out, i, left)
            store(out, i, left, own)


@inline
def _add_last(row: Floats, begin: int, weights: Floats, values: Floats, a: int, out: Floats) -> None:
    square = along = repeated(0.0)
    for i in range(0, len(weights), WIDTH):
        left = len(weights) - i
        x = load(row, begin + i, left)
        square, along = square + load(weights, i, left) * x * x, along + load(values, i, left) * x
    out[a, a] += summed(square)
    out[-1, a] += summed(along)


@inline
def _add_triangle(
    rows: Floats, which: Ints, begin: int, weights: Floats, values: Floats, a: int, ahead: Floats, out: Floats
) -> None:
    """Four rows with each other, and with the values."""
    r0, r1, r2, r3 = _four_chosen(rows, which, a)
    s0 = s1 = s2 = s3 = p00 = p10 = p11 = p20 = p21 = p22 = p30 = p31 = p32 = p33 = repeated(0.0)
    for i in range(0, len(weights), WIDTH):
        place, left = begin + i, len(weights) - i
        x0, x1, x2, x3 = load(r0, place, left), load(r1, place, left), load(r2, place, left), load(r3, place, left)
        weight, value = load(weights, i, left), load(values, i, left)
        w0, w1, w2, w3 = weight * x0, weight * x1, weight * x2, weight * x3
        s0, s1, s2, s3 = s0 + value * x0, s1 + value * x1, s2 + value * x2, s3 + value * x3
        p00, p10, p11 = p00 + w0 * x0, p10 + w1 * x0, p11 + w1 * x1
        p20, p21, p22 = p20 + w2 * x0, p21 + w2 * x1, p22 + w2 * x2
        p30, p31, p32, p33 = p30 + w3 * x0, p31 + w3 * x1, p32 + w3 * x2, p33 + w3 * x3
        prefetch(ahead, place + BLOCK)
    out[-1, a] += summed(s0)
    out[-1, a + 1] += summed(s1)
    out[a, a] += summed(p00)
    out[a + 1, a] += summed(p10)
    out[a + 1, a + 1] += summed(p11)
    if a + 2 < len(which):
        out[-1, a + 2] += summed(s2)
        out[a + 2, a] += summed(p20)
        out[a + 2, a + 1] += summed(p21)
        out[a + 2, a + 2] += summed(p22)
    if a + 3 < len(which):
        out[-1, a + 3] += summed(s3)
        _add_four(out[a + 3], a, (summed(p30), summed(p31), summed(p32), summed(p33)))


@inline
def _add_four(row: Floats, first: int, sums: Four) -> None:
    for k in range(4):
        row[np.uint64(first + k)] += sums[k]


@inline
def _add_two_by_four(
    rows: Floats, which: Ints, begin: int, weights: Floats, a: int, b: int, ahead: Floats, out: Floats
) -> None:
    one, other = rows[which[a]], rows[which[min(a + 1, len(which) - 1)]]
    r0, r1, r2, r3 = _four_chosen(rows, which, b)
    p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = repeated(0.0)
    for i in range(0, len(weights), WIDTH):
        place, left = begin + i, len(weights) - i
        x0, x1, x2, x3 = load(r0, place, left), load(r1, place, left), load(r2, place, left), load(r3, place, left)
        weight = load(weights, i, left)
        u, v = weight * load(one, place, left), weight * load(other, place, left)
        p0, p1, p2, p3 = p0 + u * x0, p1 + u * x1, p2 + u * x2, p3 + u * x3
        q0, q1, q2, q3 = q0 + v * x0, q1 + v * x1, q2 + v * x2, q3 + v * x3
        prefetch(ahead, place + BLOCK)
    _add_four(out[a], b, (summed(p0), summed(p1), summed(p2), summed(p3)))
    if a + 1 < len(which):
        _add_four(out[a + 1], b, (summed(q0), summed(q1), summed(q2), summed(q3)))


@leaf
def add_products(rows: Floats, which: Ints, begin: int, weights: Floats, values: Floats, out: Floats) -> None:
    """Add Σ weight x x' to the lower triangle of `out`, and Σ value x to its last row, which is a further one.

    Meanwhile the next block comes from memory, a row with each tile of products.
    """
    tiles = 0
    for a in range(0, len(which), 4):
        if a + 1 < len(which):
            _add_triangle(rows, which, begin, weights, values, a, rows[which[min(tiles, len(which) - 1)]], out)
            tiles += 1
        else:
            _add_last(rows[which[a]], begin, weights, values, a, out)
        for pair in range(a, min(a + 4, len(which)), 2):
            for b in range(0, a, 4):
                _add_two_by_four(rows, which, begin, weights, pair, b, rows[which[min(tiles, len(which) - 1)]], out)
                tiles += 1
