"""Filters along the first axis in which a row depends on itself and earlier rows alone."""

import numpy as np


def trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of the last `window` rows, or of all rows while there are fewer."""
    counts = np.minimum(np.arange(1, len(values) + 1), window)
    totals = np.cumsum(values, axis=0)
    totals[window:] -= totals[:-window].copy()
    return (totals.T / counts).T


def running_mean(values: np.ndarray) -> np.ndarray:
    """The mean of all rows so far."""
    return trailing_mean(values, max(len(values), 1))


def trailing_median(values: np.ndarray, window: int) -> np.ndarray:
    """The median of the last `window` values (an odd number), or of all values while there are fewer."""
    from scipy import ndimage

    medians = ndimage.median_filter(values, size=window, origin=window // 2, mode="nearest")
    start = values[: window - 1]
    counts = np.arange(1, len(start) + 1)
    ordered = np.sort(np.where(counts <= counts[:, None], start, np.inf), axis=1)
    medians[: len(start)] = (ordered[counts - 1, (counts - 1) // 2] + ordered[counts - 1, counts // 2]) / 2
    return medians


def forward_fill(values: np.ndarray, present: np.ndarray, before: float) -> np.ndarray:
    """Spread values over the rows marked `present`. Other rows repeat the last one, or at first `before`."""
    return np.insert(values, 0, before, axis=0)[np.cumsum(present)]
