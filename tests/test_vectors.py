"""Vectors and the products of rows, against NumPy."""

import numpy as np
import pytest

from haplopower.numerics import exponentials, products, vectors
from haplopower.numerics.jit import routine
from haplopower.numerics.rooms import empty_rows
from haplopower.numerics.vectors import WIDTH, load, store

LENGTHS = (1, 7, 8, 9, 300)


def _every_operation(x, out):
    figures, logs = np.zeros(4), exponentials.no_logs()
    for i in range(0, len(x), WIDTH):
        left = len(x) - i
        own = load(x, i, left)
        size = vectors.size_of(own) + 0.5
        store(out[0], i, left, vectors.sqrt(size) * (2 - own) / size + 1.0 / size)
        store(out[1], i, left, vectors.where_positive(own, vectors.smaller(own, 1.5), vectors.larger(own, -1.5)))
        store(out[2], i, left, vectors.split(size)[0] * vectors.power_of_two(vectors.split(size)[1]))
        store(out[3], i, left, exponentials.exp(100.0 * own))
        logs = exponentials.add_logs(logs, vectors.floor(size) if i % 16 else vectors.where_positive(own, 1, 0), size)
        figures[0] += vectors.summed(own)
        figures[1] = max(figures[1], vectors.largest(own))
        figures[2] += vectors.any_positive(own - 1.0)
    figures[3] = exponentials.total_of_logs(logs)
    return figures


def test_every_operation_matches_numpy_and_stays_within_its_row():
    compiled = routine(_every_operation)
    for n in LENGTHS:
        x, out = np.random.default_rng(n).normal(0, 2, n + WIDTH)[:n], np.full((4, n + WIDTH), -7.0)
        figures, size = compiled(x, out), np.abs(x) + 0.5
        rows = [np.sqrt(size) * (2 - x) / size + 1 / size, x.clip(-1.5, 1.5), size, np.exp((100 * x).clip(-300, 300))]
        np.testing.assert_allclose(out[:, :n], rows, 1e-12)
        assert (out[:, n:] == -7).all()
        people = np.where(np.arange(n) % 16 >= WIDTH, np.floor(size), x > 0)
        above = len(set(np.flatnonzero(x > 1) // WIDTH))
        assert figures == pytest.approx([x.sum(), max(0, x.max()), above, people @ np.log(size)], rel=1e-12)


@pytest.mark.parametrize("count", range(1, 12))
def test_products_of_rows_match_numpy(count):
    for n in LENGTHS:
        rng = np.random.default_rng(n)
        rows, (weights, values) = rng.normal(size=(12, n + 5)), rng.normal(size=(2, n))
        which, shares = rng.permutation(12)[:count], rng.normal(size=count)
        chosen, sums, out = rows[which, 3 : 3 + n], np.ones((13, 12)), np.empty(n)
        products.add_products(rows, which, 3, weights, values, sums)
        expected = np.ones((13, 12))
        expected[:count, :count] += np.tril(chosen * weights @ chosen.T)
        expected[-1, :count] += chosen @ values
        np.testing.assert_allclose(sums, expected, atol=1e-11)
        products.combine(rows, which, 3, shares, out)
        np.testing.assert_allclose(out, shares @ chosen, atol=1e-12)
        first = (count - 1) // 4 * 4
        dots, four = products.four_dots(rows[:count], first, 0, values), rows[first:count, :n]
        np.testing.assert_allclose(dots, np.pad(four @ values, (0, 4 - len(four))), atol=1e-12)
        products.subtract_four(rows[:count], first, dots, out)
        np.testing.assert_allclose(out, shares @ chosen - four @ values @ four, atol=1e-10)


@pytest.mark.parametrize("shape", [(0, 5), (3, 7), (2, 300_000)])
def test_rows_start_on_a_cache_line(shape):
    rows = empty_rows(*shape)
    assert rows.shape == shape and rows.flags.c_contiguous
    assert rows.size == 0 or rows.ctypes.data % 64 == 0
