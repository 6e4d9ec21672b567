"""Nadaraya-Watson kernel regression: averaging over the training samples that resemble a query."""

import numpy as np

from rulcore.kernels.compilation import kernel

FARTHEST = 1e3
"""In bandwidths. It keeps every weight above zero."""


def kernel_regression(queries: np.ndarray, samples: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each query, the means of `targets` (kinds, samples), weighted by a kernel. Returns (kinds, queries).

    `queries` (features, queries) and `samples` (features, samples) are in bandwidths. The weight is a product of
    Student densities with four degrees of freedom, whose tails let the other features decide when one is unlike any in
    training. A feature that is NaN in a query is left out.
    """
    queries, samples = (np.ascontiguousarray(array.clip(-FARTHEST, FARTHEST)) for array in (queries, samples))
    means = np.empty((len(targets), queries.shape[1]))
    _weigh(queries, samples, np.ascontiguousarray(targets), means, np.empty(samples.shape[1]))
    return means


@kernel(fastmath={"reassoc", "contract"})
def _weigh(
    queries: np.ndarray, samples: np.ndarray, targets: np.ndarray, means: np.ndarray, weights: np.ndarray
) -> None:
    count = len(weights)
    for query in range(queries.shape[1]):
        for sample in range(count):
            weights[sample] = 1.0
        for feature in range(len(queries)):
            value = queries[feature, query]
            if not np.isnan(value):
                for sample in range(count):
                    weights[sample] *= 1 + 0.25 * (value - samples[feature, sample]) ** 2
        total = 0.0
        for sample in range(count):
            weights[sample] = 1 / (weights[sample] ** 2 * np.sqrt(weights[sample]))
            total += weights[sample]
        for kind in range(len(targets)):
            weighted = 0.0
            for sample in range(count):
                weighted += weights[sample] * targets[kind, sample]
            means[kind, query] = weighted / total
