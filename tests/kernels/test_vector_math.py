import numba
import numpy as np
import pytest

from rulcore.kernels.simd.vector_math import aligned_empty, exp, lanes, power
from rulcore.kernels.simd.vectors import load, store


@numba.njit
def exp_and_power(x, n):
    results = np.empty((2, len(x)), x.dtype)
    for i in range(0, len(x), len(lanes(load(x, 0)))):
        store(results, i, exp(load(x, i)))
        store(results, len(x) + i, power(load(x, i), n))
    return results


def test_float32_has_five_digits_and_a_floor():
    x = np.linspace(-100, 20, 8_000, dtype=np.float32)
    np.testing.assert_allclose(exp_and_power(x, 1.0)[0], np.maximum(np.exp(x), 2.0**-104), rtol=1e-5)
    np.testing.assert_allclose(exp_and_power(abs(x), 2.5)[1], abs(x) ** 2.5, rtol=1e-5)


def test_exp_has_eight_digits_and_a_floor():
    x = np.linspace(-800, 700, 80_000)
    np.testing.assert_allclose(exp_and_power(x, 1.0)[0], np.maximum(np.exp(x), 2.0**-1000), rtol=1e-8)


@pytest.mark.parametrize("n", [0.5, 1.0, 2.0, 3.0, 15.5])
def test_power_has_eight_digits(n):
    x = np.append(0, np.geomspace(1e-12, 1e12, 7_999))
    np.testing.assert_allclose(exp_and_power(x, n)[1], x**n, rtol=2e-8, atol=1e-150)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arrays_start_on_a_cache_line(dtype):
    arrays = [aligned_empty(size, dtype) for size in range(1, 20)]
    assert [(len(array), array.ctypes.data % 64) for array in arrays] == [(size, 0) for size in range(1, 20)]
