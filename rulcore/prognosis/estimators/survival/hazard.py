"""The distribution of the time left, as a cumulative hazard from age and one from damage."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from rulcore.prognosis.estimators.survival.damage import Damage

HEAD_START = 0.03
"""The clock is the age plus this share of a typical life, so that a new bearing has a time scale too."""
_HORIZONS = np.geomspace(1e-4, 1e4, 65)


@dataclass(frozen=True)
class TimeLeft:
    """The time left at each snapshot. `life` is the mean and spread of log life, or None if nothing tells of it."""

    damage: Damage
    life: tuple[float, float] | None

    @property
    def clock(self) -> np.ndarray:
        return self.damage.age + (1e-9 if self.life is None else HEAD_START * np.exp(self.life[0]))

    def hazard(self, minutes: np.ndarray) -> np.ndarray:
        age, total = self.damage.age[:, None], 3 * self.damage.rise[:, None] ** 2 * minutes / self.clock[:, None]
        if self.life is not None:
            centre, spread = self.life
            now, then = (log_ndtr((centre - np.log(at + 1e-9)) / spread) for at in (age, age + minutes))
            total = total + now - then
        return total

    def summary(self) -> np.ndarray:
        """Three rows of minutes: the estimate, and the 5% and 95% points."""
        hazard = self.hazard(self.clock[:, None] * _HORIZONS)
        share = (np.exp(-hazard) * _HORIZONS / (1 + _HORIZONS) ** 2).sum(axis=1) * np.log(_HORIZONS[1] / _HORIZONS[0])
        low, high = (_HORIZONS[(hazard < -np.log(level)).sum(axis=1).clip(max=64)] for level in (0.95, 0.05))
        return self.clock * np.array([(share / (1 - share)).clip(low, high), low, high])
