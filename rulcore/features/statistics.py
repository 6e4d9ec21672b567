"""The `statistics` group."""

from typing import Any

import numpy as np

from rulcore.features.group import FeatureGroup
from rulcore.kernels.statistics import STATISTICS, time_statistics

_FEWEST_AT_RAIL = 4


class Statistics(FeatureGroup):
    """Time-domain statistics of the whole snapshot, and the share of its samples that are clipped."""

    name = "statistics"
    version = 1
    measures_flat_signals = True

    def units(self) -> dict[str, str]:
        unit = self.facts.units
        levels = dict.fromkeys(("rms", "peak", "peak_to_peak", "std", "mean"), unit)
        return dict.fromkeys((*STATISTICS, "clipped"), "1") | levels | {"variance": f"({unit})^2"}

    def compute(self, signal: np.ndarray, reference: np.ndarray) -> dict[str, Any]:
        low, high = signal.min(), signal.max()
        clipped = sum(_samples_at_rail(signal, rail, low, high) for rail in (low, high)) if low < high else 0
        return time_statistics(signal) | {"clipped": clipped / len(signal)}


def _samples_at_rail(signal: np.ndarray, rail: float, low: float, high: float) -> int:
    """Rounding alone repeats an extreme too, but then the next level in is at least about as common."""
    count = int(np.count_nonzero(signal == rail))
    if count < _FEWEST_AT_RAIL:
        return 0
    distances = np.abs(signal[(low < signal) & (signal < high)] - rail)
    next_level = np.count_nonzero(distances == distances.min(initial=np.inf))
    return count if count > 3 * next_level else 0
