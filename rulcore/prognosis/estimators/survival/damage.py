"""What the survival model reads of a bearing's vibration, carried from one snapshot to the next."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rulcore.core.bearing import Bearing
from rulcore.health.index import ALARM, WATCH
from rulcore.health.tracker import HealthTracker
from rulcore.health.trailing import forward_fill
from rulcore.health.trends import AMPLITUDE

PEAK_SNAPSHOTS = 5
"""In alarm, the level is the highest of so many snapshots: a machine is stopped by its peaks."""
LASTING_SNAPSHOTS = 3
"""Before that it is the lowest of so many, so that a knock counts for nothing."""
RECENCY = 10
"""A past level weighs as this power of its age, so that the last tenth of the age makes two thirds of the mean."""


@dataclass(frozen=True)
class Damage:
    """Per snapshot. `rise` is the logarithm of the vibration level over its baseline at like speed and load.

    `surge` is how far that lies above its recent mean. `warned` is a state of watch or alarm, and `growing` an alarm
    that came from a trend, or a lasting rise that is about to raise one. `climb` is the rise per minute since
    that began, which falls to 0 as a level settles.
    """

    age: np.ndarray
    rise: np.ndarray
    surge: np.ndarray
    warned: np.ndarray
    growing: np.ndarray
    climb: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Damage":
        return Damage(*(getattr(self, field.name)[rows] for field in fields(self)))


class DamageTracker:
    """Is fed a bearing's rows in order, any number at a time. Without `early` it reads only what can raise an alarm."""

    def __init__(self, *, early: bool = True) -> None:
        self._health = HealthTracker(early=early, diagnose=False)
        self._recent = np.zeros(PEAK_SNAPSHOTS - 1)
        self._rise = self._weight = self._total = 0.0
        self._has_grown = False
        self._spell = (0, 0.0, 0.0)

    def update(self, rows: Bearing) -> Damage:
        health, age = self._health.update(rows), rows.age_minutes
        alarm, measured = health.states == ALARM, np.isfinite(health.rise)
        rise = forward_fill(self._levels(health.rise[measured].clip(0), alarm[measured]), measured, self._rise)

        weights = age.astype(float) ** RECENCY
        totals = np.cumsum(np.append(self._total, np.diff(weights, prepend=self._weight) * rise))[1:]
        surge = (rise - np.divide(totals, weights, out=rise.copy(), where=weights > 0)).clip(0)

        has_grown = self._has_grown | np.logical_or.accumulate(health.index >= 1)  # A loud machine alarms by its zone.
        self._rise, self._weight, self._total, self._has_grown = rise[-1], weights[-1], totals[-1], has_grown[-1]
        growing = (alarm & has_grown) | (rise > np.log(AMPLITUDE.alarm))
        return Damage(age, rise, surge, alarm | (health.states == WATCH), growing, self._climbs(age, rise, growing))

    def _climbs(self, age: np.ndarray, rise: np.ndarray, growing: np.ndarray) -> np.ndarray:
        """The slope from the mean of the spell of growth so far to the latest snapshot."""
        climbs = np.zeros(len(age))
        for row, (now, level, grows) in enumerate(zip(age.tolist(), rise.tolist(), growing.tolist(), strict=True)):
            count, ages, rises = self._spell
            if grows and count >= PEAK_SNAPSHOTS and now > ages / count:
                climbs[row] = max(level - rises / count, 0) / (now - ages / count)
            self._spell = (count + 1, ages + now, rises + level) if grows else (0, 0.0, 0.0)
        return climbs

    def _levels(self, rises: np.ndarray, alarm: np.ndarray) -> np.ndarray:
        if not len(rises):
            return rises
        windows = sliding_window_view(np.append(self._recent, rises), PEAK_SNAPSHOTS)
        self._recent = windows[-1, 1:].copy()
        return np.where(alarm, windows.max(axis=1), windows[:, -LASTING_SNAPSHOTS:].min(axis=1))
