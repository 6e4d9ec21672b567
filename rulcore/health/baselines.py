"""What a bearing has learnt of its trends at each operating point, and the judgement of new rows against that."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.running import Duties, logged_operation
from rulcore.health.alarm import MOST_SNAPSHOTS, persistence_snapshots
from rulcore.health.trends import AMPLITUDE, KURTOSIS, Trend

LARGEST_CHANGE = 2.0
"""A change by a larger factor counts as this much noise, so that one knock does not mask later rises."""


class Judgement(NamedTuple):
    """Of one row. `alarm` and `warning` are the largest lasting rise, as a share of the limit for an alarm or a watch.

    Each ``_trend`` is the number of the worst trend that holds that state, or -1, and ``_rise`` is that trend's.
    `rise` is that of the vibration level. All rises are logarithms.
    """

    alarm: float = 0.0
    warning: float = 0.0
    rise: float = np.nan
    alarm_trend: int = -1
    watch_trend: int = -1
    rotor_trend: int = -1
    alarm_rise: float = 0.0
    watch_rise: float = 0.0
    has_baseline: bool = False
    has_signal: bool = False


_JUDGEMENT = np.dtype(list(Judgement.__annotations__.items()), align=True)


class Baselines:
    def __init__(self) -> None:
        from rulcore.health import comparison  # Numba is loaded only by those who judge.

        self.trends: list[Trend] = []
        self._kernel = comparison
        self._states = np.zeros(0, comparison.TREND)
        self._points = np.zeros(comparison.MOST_POINTS, comparison.POINT)
        self._baselines = np.zeros((comparison.MOST_POINTS, 0), comparison.BASELINE)
        self._recent = np.zeros((0, MOST_SNAPSHOTS), comparison.RECENT)

    def judge(
        self, rows: Bearing, trends: dict[Trend, np.ndarray], chosen: np.ndarray, duties: Duties
    ) -> Iterator[Judgement]:
        """One for each of the `chosen` rows."""
        if new := [trend for trend in trends if trend not in self.trends]:
            self._add(new)
        values = np.full((len(chosen), len(self.trends)), np.nan)
        clipped = np.zeros(values.shape, bool)
        for number, trend in enumerate(self.trends):
            if trend in trends:
                values[:, number] = trends[trend][chosen]
            if trend.kind.alarm < np.inf and (column := f"{trend.channel}_clipped") in rows:
                clipped[:, number] = rows[column][chosen] > 0
        operation = np.log(np.fmax([duties.speed_rpm, logged_operation(rows)[1]], 1.0))
        conditions = np.column_stack([*operation, duties.duty])[chosen]
        out = np.zeros(len(chosen), _JUDGEMENT)
        state = (self._states, self._points, self._baselines, self._recent)
        self._kernel.judge(values, clipped, np.ascontiguousarray(conditions), persistence_snapshots(rows), *state, out)
        return map(Judgement._make, out.tolist())

    def _add(self, new: list[Trend]) -> None:
        self.trends += new
        amplitudes = {trend.channel: number for number, trend in enumerate(self.trends) if trend.kind is AMPLITUDE}
        states = np.zeros(len(new), self._states.dtype)
        states["watch_rise"] = np.log([trend.kind.watch for trend in new])
        states["alarm_rise"] = np.log([trend.kind.alarm for trend in new])
        states["largest_change"] = [np.inf if trend.kind is KURTOSIS else np.log(LARGEST_CHANGE) for trend in new]
        states["amplitude"] = [amplitudes.get(trend.channel, -1) for trend in new]
        states["of_rotor"] = [trend.kind.of_rotor for trend in new]
        states["value"] = np.nan
        self._states = np.append(self._states, states)
        self._baselines = np.hstack([self._baselines, np.zeros((len(self._points), len(new)), self._baselines.dtype)])
        self._recent = np.vstack([self._recent, np.zeros((len(new), MOST_SNAPSHOTS), self._recent.dtype)])
