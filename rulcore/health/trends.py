"""The trends that show damage, on a logarithmic scale on which they rise with it, whichever a bearing has."""

import re
from dataclasses import dataclass

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.offsets import GAUSSIAN_KURTOSIS, Amplitudes

GROUPS_READ = ("statistics", "envelope", "entropy")


@dataclass(frozen=True, eq=False)
class TrendKind:
    """A family of trends: the columns that belong to it, and the factors by which a trend must rise.

    A column is raised to `power` first, so that it is an amplitude or, if it falls with damage, its inverse.
    """

    pattern: str
    watch: float
    alarm: float = np.inf
    power: float = 1.0
    of_rotor: bool = False


AMPLITUDE = TrendKind("", watch=1.3, alarm=1.4)
KURTOSIS = TrendKind("kurtosis", watch=1.5, alarm=2.0)
UNBALANCE = TrendKind("", watch=2.5, of_rotor=True)
MODES = TrendKind(r"mode[1-3]_energy", watch=1.6, power=0.5)
"""Read only without the envelope group, whose band levels show the same no later and cost a monitor far less."""
EARLY = (
    TrendKind(r"envelope_(line|rms|peak)", watch=1.6),
    TrendKind(r"(low|middle|high)_level|band\w*_(level|rms)|velocity_rms", watch=1.6),
    TrendKind(r"band\w*_energy", watch=1.6, power=0.5),
    TrendKind(r"(approximate|sample|fuzzy|dispersion|symbolic_dynamic)_entropy", watch=1.05, power=-1.0),
)


@dataclass(frozen=True)
class Trend:
    kind: TrendKind
    channel: str
    feature: str

    def in_words(self, rise: float) -> str:
        name = self.feature.replace("_", " ").replace("rms", "RMS") + (self.channel and f" ({self.channel})")
        if rise < np.log(self.kind.watch) / 2:
            return f"The {name} was beyond its limit lately, and has not yet settled."
        factor = np.exp(rise / self.kind.power)
        change = f"{factor:.1f} times" if self.kind.power > 0 else f"{1 - factor:.0%} under"
        return f"The {name} is {change} its baseline."


class TrendReader:
    """Reads the trends of a bearing whose rows come a few at a time. Without `early`, only those that can alarm."""

    def __init__(self, early: bool) -> None:
        self._early, self._amplitudes = early, Amplitudes()
        self._trends: dict[str, Trend | None] = {}

    def read(self, rows: Bearing) -> dict[Trend, np.ndarray]:
        found = {}
        for channel, amplitude in self._amplitudes.of(rows).items():
            if (column := f"{channel}_shaft_share") in rows:  # That is the rotor's doing, and not the bearing's.
                share = rows[column].astype(float).clip(0, 0.999)
                amplitude = amplitude * np.sqrt(1 - np.nan_to_num(share))
                if self._early:
                    found[Trend(UNBALANCE, channel, "shaft_line")] = np.sqrt(share / (1 - share))
            found[Trend(AMPLITUDE, channel, "vibration_level")] = amplitude
        for column in rows.scalars:
            if column not in self._trends:
                self._trends[column] = self._trend_of(rows, column)
            if (trend := self._trends[column]) is None:
                continue
            found[trend] = rows[column].astype(float) + (GAUSSIAN_KURTOSIS if trend.kind is KURTOSIS else 0)
            if trend.feature == "envelope_line":
                found[trend][_is_shaft_line(rows, trend.channel)] = np.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            return {trend: trend.kind.power * np.log(values) for trend, values in found.items()}

    def _trend_of(self, rows: Bearing, column: str) -> Trend | None:
        channel, feature = rows.channel_of(column), rows.feature_of(column)
        if channel and feature == KURTOSIS.pattern:
            return Trend(KURTOSIS, channel, feature)
        early = (EARLY if "envelope" in rows.groups else (*EARLY, MODES)) if self._early else ()
        return next((Trend(kind, channel, feature) for kind in early if re.fullmatch(kind.pattern, feature)), None)


def _is_shaft_line(rows: Bearing, channel: str) -> np.ndarray:
    """False where that is unknown. A swing once a turn comes from the rotor or the load, and is no impact."""
    if (column := f"{channel}_envelope_line_frequency") not in rows:
        return np.zeros(len(rows), bool)
    return np.abs(rows[column] * 60 - rows.operation.speed_rpm) < rows.operation.speed_rpm / 5
