"""The `statistics` group."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from rulcore.core.units import MILLIMETRES, is_acceleration, unit_named
from rulcore.features.group import FeatureGroup, Rig
from rulcore.kernels.spectral.velocity import covers_band, velocity_rms
from rulcore.kernels.statistics import STATISTICS, time_statistics


class Statistics(FeatureGroup):
    """Time-domain statistics of the whole snapshot, the share of its samples that are clipped, and its velocity RMS.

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

    def added(self, rig: Rig) -> dict[str, dict[str, Any]]:
        rate = rig.facts.sample_rate
        has_velocity = rate and covers_band(rig.length, rate) and unit_named(rig.facts.units) in MILLIMETRES
        return {"velocity_rms": {"sample_rate": rate}} if has_velocity else {}

    def units(self, rig: Rig) -> dict[str, str]:
        unit = rig.facts.units
        levels = dict.fromkeys(("rms", "peak", "peak_to_peak", "std", "mean"), unit)
        others = {"variance": f"({unit})^2"} | dict.fromkeys(self.added(rig), "mm/s")
        return dict.fromkeys((*STATISTICS, "clipped"), "1") | levels | others

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        low, high = signal.min(), signal.max()
        rails = (low, high) if low < high else ()
        clipped = sum(_samples_at_rail(signal, rail, low, high, self.rail_samples) for rail in rails)
        values = time_statistics(signal) | {"clipped": clipped / len(signal)}
        if self.added(rig) and (rate := rig.facts.sample_rate):
            unit = unit_named(rig.facts.units)
            velocity = velocity_rms(signal, rate, is_acceleration=is_acceleration(unit))
            values["velocity_rms"] = MILLIMETRES[unit] * velocity
        return values


def _samples_at_rail(signal: np.ndarray, rail: float, low: float, high: float, fewest: int) -> int:
    """Rounding alone repeats an extreme too, but then the next level in is at least about as common."""
    count = int(np.count_nonzero(signal == rail))
    if count < fewest:
        return 0
    distances = np.abs(signal[(low < signal) & (signal < high)] - rail)
    next_level = np.count_nonzero(distances == distances.min(initial=np.inf))
    return count if count > 3 * next_level else 0
