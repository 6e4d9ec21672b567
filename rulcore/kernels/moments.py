"""The mean and standard deviation that place the entropies' thresholds.

They equal NumPy's to the last bit, so that a sample exactly on a threshold falls on the side a direct count puts it.
"""

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vector_math import lanes
from rulcore.kernels.simd.vectors import broadcast, load

_LEAF = 128
_RESCALE = 2.0**600


@kernel
def mean_and_deviation(signal: np.ndarray) -> tuple[float, float]:
    """``signal.mean()`` and ``signal.std()``, also where the squares would overflow or vanish."""
    scale = 1.0
    while True:
        mean = _pairwise_sum(signal, scale, np.float64(0), np.bool_(False)) / signal.size
        variance = _pairwise_sum(signal, scale, mean, np.bool_(True)) / signal.size
        if scale != 1 or 1e-280 < variance < np.inf or (variance < 1 and abs(mean) > 1e-100):
            return mean / scale, np.sqrt(variance) / scale
        scale = _RESCALE if variance < 1 else 1 / _RESCALE


@kernel
def window_means(signal: np.ndarray, size: int, means: np.ndarray) -> None:
    """Fill `means` with those of consecutive windows of `size` samples."""
    if size < 8:  # NumPy adds so few in turn.
        means[:] = 0
        for k in range(size):
            for window in range(len(means)):
                means[window] += signal[np.uint64(window * size + k)]
    elif size <= _LEAF:
        for window in range(len(means)):
            means[window] = _leaf_sum(signal, window * size, (window + 1) * size, 1.0, 0.0, False)
    done = size <= _LEAF
    for window in range(len(means) if done else 0):
        means[window] /= size
        done &= abs(means[window]) < np.inf
    for window in range(0 if done else len(means)):
        means[window] = mean_and_deviation(signal[window * size : (window + 1) * size])[0]


@kernel
def _pairwise_sum(signal: np.ndarray, scale: float, centre: float, squared: bool) -> float:
    """Walk NumPy's tree of halves with a stack, because Numba cannot cache a recursive function."""
    right_sizes = np.empty(64, np.int64)
    left_sums = np.empty(64)
    depth, start, size = 0, 0, signal.size
    while True:
        while size > _LEAF:
            half = size // 16 * 8
            right_sizes[depth], size = size - half, half
            depth += 1
        total = _leaf_sum(signal, start, start + size, scale, centre, squared)
        start += size
        while depth and not right_sizes[depth - 1]:
            depth -= 1
            total += left_sums[depth]
        if not depth:
            return total
        size, right_sizes[depth - 1], left_sums[depth - 1] = right_sizes[depth - 1], 0, total


@kernel(forceinline=True)
def _leaf_sum(signal: np.ndarray, start: int, stop: int, scale: float, centre: float, squared: bool) -> float:
    whole = stop - (stop - start) % 8
    sums = broadcast(0.0)
    for index in range(start, whole, 8):
        terms = load(signal, index) * scale - centre
        sums += terms * terms if squared else terms
    a, b, c, d, e, f, g, h = lanes(sums)
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for index in range(whole, stop):
        term = signal[index] * scale - centre
        total += term * term if squared else term
    return total
