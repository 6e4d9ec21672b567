"""Nadaraya-Watson kernel regression: averaging over the training samples that resemble a query."""

from typing import Any

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.simd.vectors import inner_kernel

FARTHEST = 1e3
"""In bandwidths. It keeps every weight above zero in float64."""
LEAST_WEIGHT = 1e-25
"""A query whose weights add up to less may have lost some of them in float32."""
_FASTMATH = {"reassoc", "contract", "arcp", "afn"}


def kernel_regression(queries: np.ndarray, samples: np.ndarray, targets: np.ndarray, dtype: type = float) -> np.ndarray:
    """For each query, weighted means of the three `targets` (3, samples), under every choice of features at once.

    `queries` (10, queries) and `samples` (10, samples) are in bandwidths. Their rows are three core features, a fourth,
    and three optional pairs. A feature that is NaN in a query is left out. The weight is a product of Student densities
    with four degrees of freedom, whose tails let the other features decide when one is unlike any in training.

    The first 3 rows of the result are the targets' means by the core. The other 8 are the first target's, by the four
    features and the pairs that the bits of 0 to 7 name.
    """
    inputs = _halved(queries.T), _halved(samples), ~np.isnan(queries.T), targets
    _weigh(*(np.ascontiguousarray(array, dtype) for array in inputs), sums := np.empty((queries.shape[1], 20)))
    totals = sums[:, 4::2].T
    with np.errstate(all="ignore"):
        means = np.vstack([sums[:, 1:4].T / sums[:, 0], sums[:, 5::2].T / totals])
    if dtype is not float and (far := ~(totals[-1] > LEAST_WEIGHT)).any():
        means[:, far] = kernel_regression(queries[:, far], samples, targets)
    return means


def _halved(values: np.ndarray) -> np.ndarray:
    halves = 0.5 * values.clip(-FARTHEST, FARTHEST)
    halves[np.isnan(halves)] = 0
    return halves


@kernel(fastmath=_FASTMATH)
def _weigh(queries: np.ndarray, samples: np.ndarray, known: np.ndarray, targets: np.ndarray, sums: np.ndarray) -> None:
    zero, one = samples.dtype.type(0), samples.dtype.type(1)
    for row in range(len(queries)):
        query, used = queries[row], known[row]
        has_pairs = used[4:].any()
        by_core = neither = first = second = both = (zero, zero, zero, zero)
        for at in range(samples.shape[1]):

            def distance(feature: int) -> float:
                return one + (query[feature] - used[feature] * samples[feature, at]) ** 2  # noqa: B023

            core = _density(one, distance(0) * distance(1) * distance(2))
            base = core * _density(one, distance(3))
            target, x, y, z = targets[0, at], one, one, one
            if has_pairs:
                x, y = _density(one, distance(4) * distance(5)), _density(one, distance(6) * distance(7))
                z = _density(one, distance(8) * distance(9))
            by_core = _added(by_core, core, target, targets[1, at], targets[2, at])
            neither = _added(neither, base, target, z, z * target)
            first = _added(first, base * x, target, z, z * target)
            second = _added(second, base * y, target, z, z * target)
            both = _added(both, base * x * y, target, z, z * target)
        without_z = neither[:2] + first[:2] + second[:2] + both[:2]
        with_z = neither[2:] + first[2:] + second[2:] + both[2:]
        for column, total in enumerate(by_core + without_z + with_z):
            sums[row, column] = total


@inner_kernel(fastmath=_FASTMATH, forceinline=True)
def _density(one: float, distance: float) -> float:
    root = one / np.sqrt(distance)
    return root * root * root * root * root


@inner_kernel(fastmath=_FASTMATH, forceinline=True)
def _added(sums: Any, weight: float, a: float, b: float, c: float) -> Any:
    return sums[0] + weight, sums[1] + weight * a, sums[2] + weight * b, sums[3] + weight * c
