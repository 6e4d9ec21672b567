"""How sure a difference between two models is, given a few bearings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


def paired_difference(differences: Sequence[float]) -> dict[str, Any]:
    """The mean of per-bearing differences, its 95% interval, and how many are negative."""
    values = np.asarray(differences, float)
    low, high = _interval(values) if len(values) > 1 else (None, None)
    return {"difference": float(values.mean()), "low": low, "high": high, "better_on": int((values < 0).sum())}


def _interval(values: np.ndarray) -> tuple[float, float]:
    """Student's interval, widened twice. Alone it covers as little as 77% of simulated evaluations."""
    count, mean, spread = len(values), values.mean(), values.std(ddof=1)
    quantile = stdtrit(count - 1, (1 + CONFIDENCE) / 2)
    # The folds share training bearings, so their errors move together (Nadeau and Bengio's corrected variance).
    error = spread * np.sqrt(1 / count + 1 / (count - 1))
    # A few bearings seldom show a long tail in full, so its side gets the Edgeworth term for skewness.
    skewness = 0.0
    if spread and count > 2:
        skewness = np.sum(((values - mean) / spread) ** 3) * count / ((count - 1) * (count - 2))
    shift = skewness * (2 * quantile**2 + 1) / (6 * np.sqrt(count))
    return float(mean - error * (quantile - min(shift, 0))), float(mean + error * (quantile + max(shift, 0)))
