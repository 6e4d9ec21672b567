"""Fuzzy entropy straight from its definition."""

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import logsumexp


def fuzzy_entropy(x, m=2, r=0.2, n=2, delay=1):
    x = np.asarray(x, dtype=np.float64)
    return np.subtract(*log_sums((x - x.mean()) / (r * x.std()), m, n, delay))


def log_sums(x, m, n, delay):
    starts = np.arange(len(x) - m * delay)
    return [log_memberships(x[starts[:, None] + delay * np.arange(length)], n) for length in (m, m + 1)]


def log_memberships(templates, n, block=128):
    """Works through the pairs a block of templates at a time, so that long signals fit in memory."""
    templates = templates - templates.mean(axis=1, keepdims=True)
    sums = []
    for start in range(0, len(templates), block):
        these, later = templates[start : start + block], templates[start + block :]
        exponents = np.append(pdist(these, "chebyshev"), cdist(these, later, "chebyshev")) ** n
        if exponents.size:
            lowest = exponents.min()
            sums.append(np.log(np.exp(lowest - exponents[exponents <= lowest + 50]).sum()) - lowest)
    return logsumexp(sums)
