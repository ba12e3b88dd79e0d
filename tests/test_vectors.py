import numpy as np
from pytest import approx

from haplopower.numerics import vectors
from haplopower.numerics.jit import routine
from haplopower.numerics.vectors import WIDTH, aligned_rows, any_lane, as_vectors, larger, smaller, sum_lanes, where


@routine
def _apply(given):
    out = aligned_rows(np.int64(6), given.shape[1] // WIDTH)
    x, y, results = as_vectors(given)[0], as_vectors(given)[1], as_vectors(out)
    for k in range(len(x)):
        results[0, k], results[1, k] = vectors.exp(x[k]), vectors.log(y[k])
        results[2, k] = where(x[k] > 1.0, 2.0 - x[k], vectors.sqrt(abs(x[k])) / 3.0)
        results[3, k] = larger(x[k], 0.5) * smaller(1.0, y[k])
        results[3, k] += x[k]
        results[4, k] = vectors.repeat(sum_lanes(x[k]))
        results[5, k] = vectors.repeat(1.0 if any_lane(x[k] < -250.0) else 0.0)
    return out


def test_vectors_against_numpy():
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-320, 320, 800), np.r_[10 ** rng.uniform(-300, 300, 400), rng.uniform(0.5, 2, 400)]
    y[:3] = 0.0, -1.0, np.nan
    out, by_vector = _apply(np.array([x, y])), x.reshape(-1, WIDTH)
    assert out.ctypes.data % 64 == 0
    assert out[0] == approx(np.exp(x.clip(-300, 300)), rel=2e-13, abs=0)
    assert np.isnan(out[1, :3]).all() and out[1, 3:] == approx(np.log(y[3:]), rel=2e-15, abs=0)
    assert out[2] == approx(np.where(x > 1, 2 - x, np.sqrt(abs(x)) / 3))
    assert out[3] == approx(np.maximum(x, 0.5) * np.minimum(1, y) + x, nan_ok=True)
    assert out[4] == approx(by_vector.sum(axis=1).repeat(WIDTH))
    assert np.array_equal(out[5], (by_vector < -250).any(axis=1).repeat(WIDTH))
