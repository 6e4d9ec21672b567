"""The statistics that rise with damage, on one logarithmic scale, whichever of them a bearing has."""

from dataclasses import dataclass

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError

AMPLITUDES = ("rms", "std", "variance", "peak", "peak_to_peak")
"""The measures of how strong the vibration is, in the order in which one stands in for another."""
GAUSSIAN_KURTOSIS = 3.0


@dataclass(frozen=True)
class Level:
    """The logarithm of one statistic of one channel, at the rows where it was `measured`."""

    statistic: str
    measured: np.ndarray
    values: np.ndarray


def log_level(bearing: Bearing, channel: str, statistic: str) -> Level:
    """Variance is taken as its root and kurtosis in full, so that a doubling means about the same for each."""
    column = f"{channel}_{statistic}"
    values = bearing.trend(column).astype(float) + (GAUSSIAN_KURTOSIS if statistic == "kurtosis" else 0.0)
    measured = np.isfinite(bearing[column]) & bearing.has_signal[channel] & (values > 0)
    return Level(statistic, measured, np.log(values[measured]) / (2 if statistic == "variance" else 1))


def levels_of(bearing: Bearing, statistics: tuple[str, ...]) -> list[Level]:
    """For each channel that has any of these statistics, the first one that it has."""
    found = {
        channel: next((name for name in statistics if f"{channel}_{name}" in bearing), None)
        for channel in bearing.facts.channels
    }
    return [log_level(bearing, channel, name) for channel, name in found.items() if name]


def live_rows(bearing: Bearing) -> np.ndarray:
    """The rows at which any channel carries a signal."""
    return np.flatnonzero(np.any(list(bearing.has_signal.values()), axis=0))


def missing_statistics(bearing: Bearing, statistics: tuple[str, ...]) -> RulcoreError:
    return RulcoreError(
        f"{bearing.facts.full_name} has no statistic that follows damage. Import a table with a column named "
        f"<channel>_<statistic>, where the statistic is one of: {', '.join(statistics)}."
    )
