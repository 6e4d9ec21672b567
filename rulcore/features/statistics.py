"""The `statistics` group."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from rulcore.features.group import FeatureGroup, Rig
from rulcore.kernels.statistics import STATISTICS, time_statistics


class Statistics(FeatureGroup):
    """Time-domain statistics of the whole snapshot, and the share of its samples that are clipped.

    Parameters
    ----------
    rail_samples : how often an extreme value must occur to count as clipping
    tag : keeps this variant beside the untagged group, which is always computed

    >>> Statistics(rail_samples=10).name
    'statistics'
    """

    kind = "statistics"
    version = 1
    measures_flat_signals = True

    rail_samples: Annotated[int, Meta(ge=2)] = 4

    def units(self, rig: Rig) -> dict[str, str]:
        unit = rig.facts.units
        levels = dict.fromkeys(("rms", "peak", "peak_to_peak", "std", "mean"), unit)
        return dict.fromkeys((*STATISTICS, "clipped"), "1") | levels | {"variance": f"({unit})^2"}

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        low, high = signal.min(), signal.max()
        rails = (low, high) if low < high else ()
        clipped = sum(_samples_at_rail(signal, rail, low, high, self.rail_samples) for rail in rails)
        return time_statistics(signal) | {"clipped": clipped / len(signal)}


def _samples_at_rail(signal: np.ndarray, rail: float, low: float, high: float, fewest: int) -> int:
    """Rounding alone repeats an extreme too, but then the next level in is at least about as common."""
    count = int(np.count_nonzero(signal == rail))
    if count < fewest:
        return 0
    distances = np.abs(signal[(low < signal) & (signal < high)] - rail)
    next_level = np.count_nonzero(distances == distances.min(initial=np.inf))
    return count if count > 3 * next_level else 0
