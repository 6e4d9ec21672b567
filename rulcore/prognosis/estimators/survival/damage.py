"""What the survival model reads of a bearing's vibration, carried from one snapshot to the next."""

from typing import NamedTuple

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.offsets import AMPLITUDES
from rulcore.health.levels import missing_statistics


class Damage(NamedTuple):
    """Per snapshot. `rise` is the logarithm of the amplitude over its healthy level."""

    age: np.ndarray
    rise: np.ndarray
    alarm: np.ndarray


class DamageTracker:
    def __init__(self) -> None:
        self._recent, self._lowest = np.empty(0), np.inf

    def update(self, rows: Bearing) -> Damage:
        names = [f"{channel}_{name}" for name in AMPLITUDES for channel in rows.facts.channels]
        if not (column := next((name for name in names if name in rows), None)):
            raise missing_statistics(rows, AMPLITUDES)
        rise = np.zeros(len(rows))
        for row, value in enumerate(rows.centred(column)):
            if value > 0:
                self._recent = np.append(self._recent[-10:], np.log(value))
                self._lowest = min(self._lowest if len(self._recent) > 10 else np.inf, np.median(self._recent))
            rise[row] = max(np.median(self._recent[-3:]) - self._lowest, 0) if len(self._recent) else 0
        return Damage(rows.age_minutes, rise, rise > np.log(1.4))
