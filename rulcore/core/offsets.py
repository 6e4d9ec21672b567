"""The statistics of a signal without its offset, which is gravity or a sensor's bias and says nothing of wear."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from rulcore.core.bearing import Bearing

AMPLITUDES = ("rms", "std", "variance", "peak", "peak_to_peak")
"""The measures of how strong the vibration is, in the order in which one stands in for another."""
GAUSSIAN_KURTOSIS = 3.0
"""The stored kurtosis is the excess over this."""
_BELOW_MEAN = 0.99
_OFFSET_SOURCES = {"rms": ("std", "variance", "mean"), "peak": ("mean", "peak_to_peak")}


def sources_of(statistic: str, statistics: Mapping[str, np.ndarray]) -> list[str]:
    """The statistic, and after it the one of a channel's `statistics` that takes its offset out, if there is one."""
    return [statistic, *[name for name in _OFFSET_SOURCES.get(statistic, ()) if name in statistics][:1]]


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
    was_centred = np.logical_or.accumulate(values < _BELOW_MEAN * other)
    excess = np.maximum(values - other, 0)
    centred = np.sqrt(excess * (values + other)) if statistic == "rms" else excess
    return np.where(was_centred, values, centred)


def amplitude_of(statistics: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The first of the `AMPLITUDES` among a channel's `statistics`, without the offset and in the signal's unit."""
    if not (name := _amplitude_name(statistics)):
        return None
    level = without_offset(name, statistics)
    return np.sqrt(np.abs(level)) if name == "variance" else level


def _amplitude_name(statistics: Mapping[str, np.ndarray]) -> str | None:
    return next((name for name in AMPLITUDES if name in statistics), None)


class Amplitudes:
    """Each channel's amplitude about its mean, for a bearing whose rows come a few at a time."""

    def __init__(self) -> None:
        self._lowest: dict[str, dict[str, np.ndarray]] = {}

    def of(self, rows: "Bearing") -> dict[str, np.ndarray]:
        found = {}
        for channel in rows.facts.channels:
            statistics = rows.statistics_of(channel)
            if not (name := _amplitude_name(statistics)):
                continue
            if "mean" in statistics and len(rows):  # One earlier row can show that the amplitude is centred already.
                earlier = self._lowest.get(channel, {})
                statistics = {key: np.append(earlier.get(key, []), values) for key, values in statistics.items()}
                row = np.nan_to_num(statistics[name] - _BELOW_MEAN * np.abs(statistics["mean"]), nan=np.inf).argmin()
                self._lowest[channel] = {key: values[[row]] for key, values in statistics.items()}
            found[channel] = np.asarray(amplitude_of(statistics), float)[-len(rows) :]
        return found
