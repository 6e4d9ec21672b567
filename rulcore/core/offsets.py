"""The statistics of a signal without its offset, which is gravity or a sensor's bias and says nothing of wear."""

from collections.abc import Mapping

import numpy as np

AMPLITUDES = ("rms", "std", "variance", "peak", "peak_to_peak")
"""The measures of how strong the vibration is, in the order in which one stands in for another."""
_HELPERS = {"rms": ("std", "variance", "mean"), "peak": ("mean", "peak_to_peak")}


def sources_of(statistic: str, statistics: Mapping[str, np.ndarray]) -> list[str]:
    """The statistic, and after it the one of a channel's `statistics` that takes its offset out, if there is one."""
    return [statistic, *[name for name in _HELPERS.get(statistic, ()) if name in statistics][:1]]


def without_offset(statistic: str, statistics: Mapping[str, np.ndarray]) -> np.ndarray:
    """One of a channel's `statistics` as of the centred signal, as far as the others allow. Uses the past alone."""
    values, source = statistics[statistic], sources_of(statistic, statistics)[-1]
    if source in (statistic, "std"):
        return statistics[source]
    other = np.abs(statistics[source], dtype=float)
    if source == "variance":
        return np.sqrt(other)
    if source == "peak_to_peak":
        return other / 2
    # A level below the mean shows that it was taken after centring already.
    was_centred = np.logical_or.accumulate(values < 0.99 * other)
    excess = np.maximum(values - other, 0)
    centred = np.sqrt(excess * (values + other)) if statistic == "rms" else excess
    return np.where(was_centred, values, centred)
