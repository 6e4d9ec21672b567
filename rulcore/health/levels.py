"""The statistics that rise with damage, on one logarithmic scale, whichever of them a bearing has."""

from dataclasses import dataclass

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.offsets import GAUSSIAN_KURTOSIS, sources_of


@dataclass(frozen=True)
class Level:
    """The logarithm of one statistic of one channel, at the rows where it was `measured`."""

    statistic: str
    measured: np.ndarray
    values: np.ndarray


def log_level(bearing: Bearing, channel: str, statistic: str) -> Level:
    """Variance is taken as its root and kurtosis in full, so that a doubling means about the same for each."""
    column = f"{channel}_{statistic}"
    values = bearing.vibration(column).astype(float) + (GAUSSIAN_KURTOSIS if statistic == "kurtosis" else 0.0)
    measured = np.isfinite(bearing.centred(column)) & bearing.has_signal[channel] & (values > 0)
    return Level(statistic, measured, np.log(values[measured]) / (2 if statistic == "variance" else 1))


def levels_of(bearing: Bearing, statistics: tuple[str, ...]) -> list[Level]:
    """For each channel that has any of these statistics, the first one that it has."""
    return [log_level(bearing, channel, name) for channel, name in _first_of(bearing, statistics).items()]


def columns_behind(bearing: Bearing, statistics: tuple[str, ...]) -> list[str]:
    """The columns that `levels_of` reads."""
    return [
        f"{channel}_{source}"
        for channel, name in _first_of(bearing, statistics).items()
        for source in sources_of(name, bearing.statistics_of(channel))
    ]


def _first_of(bearing: Bearing, statistics: tuple[str, ...]) -> dict[str, str]:
    pairs = [(channel, name) for channel in bearing.facts.channels for name in reversed(statistics)]
    return {channel: name for channel, name in pairs if f"{channel}_{name}" in bearing}


def missing_statistics(bearing: Bearing, statistics: tuple[str, ...]) -> RulcoreError:
    return RulcoreError(
        f"{bearing.facts.full_name} has no statistic that follows damage. Import a table with a column named "
        f"<channel>_<statistic>, where the statistic is one of: {', '.join(statistics)}."
    )
