"""The distribution of the time left, from the cumulative hazards of age, of early failure and of damage."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.special import log_ndtr

from rulcore.core.settings import Positive, Settings
from rulcore.prognosis.estimators.survival.damage import Damage

HEAD_START = 0.03
"""The clock is the age plus this share of a typical life, so that a new bearing has a time scale too."""
EARLY_FAILURES = 0.15
"""The hazard, per typical life, of failing from no wear at all: a faulty part, mounting or lubricant."""
LEAST_SURGE = 0.1
"""A level that stands still may yet move."""
FRAILTY = 0.5
"""The shape of the gamma distribution of the rate of damage. It is small, as some damaged bearings run on for long."""
KEPT_PACE = 0.5
"""Damage runs at least at this share of the pace that its climb would take to the level of failure."""
MOST_EXCESS = 0.5
"""A rise that is further above that of past failures tells no more."""
LAST_STRETCH = 0.05
"""As the chance to fail within this share of the clock grows to a half, the estimate becomes the median."""
QUANTILES = (0.05, 0.5, 0.95)
_HORIZONS = np.geomspace(1e-4, 1e4, 57)
_SHARE_STEPS = np.log(_HORIZONS[1] / _HORIZONS[0]) * _HORIZONS / (1 + _HORIZONS) ** 2
_ROWS_AT_ONCE = 2048
_INSTANT = 1e-9


class Priors(Settings):
    """What ``python -m benchmarks.survival_priors`` fits across rigs."""

    age_weight: Annotated[float, Meta(ge=0.01, le=100)] = 1.0
    warning_weight: Annotated[float, Meta(ge=0, le=100)] = 0.14
    damage_weight: Annotated[float, Meta(ge=0, le=1e4)] = 140.0
    steepness: Annotated[float, Meta(ge=0, le=20)] = 3.0
    failure_level: Positive = 8.2


@dataclass(frozen=True)
class TimeLeft:
    """The time left at each snapshot of `damage`.

    `life` is the mean and spread of log life, or None if nothing tells of it. `failure_rise` is the usual last rise.
    """

    damage: Damage
    life: tuple[float, float] | None
    failure_rise: float
    priors: Priors

    @property
    def clock(self) -> np.ndarray:
        """The time scale in minutes, as a column."""
        return self.damage.age[:, None] + (_INSTANT if self.life is None else HEAD_START * np.exp(self.life[0]))

    def hazard(self, minutes: np.ndarray) -> np.ndarray:
        """Minus the logarithm of the chance to last so many more `minutes`, which has a row per snapshot."""
        damage, priors, age = self.damage, self.priors, self.damage.age[:, None]
        if self.life is None:  # Every share of the life is then as likely to be left as any other.
            ageing, early = np.log1p(minutes / self.clock), 0.0
        else:
            centre, spread = self.life
            now, then = (log_ndtr((centre - np.log(at + _INSTANT)) / spread) for at in (age, age + minutes))
            ageing, early = now - then, EARLY_FAILURES * np.log1p(minutes / (age + np.exp(centre)))
        nearness = np.exp(priors.steepness * np.minimum(damage.rise - self.failure_rise, MOST_EXCESS))
        rate = priors.damage_weight * damage.growing * (LEAST_SURGE + damage.surge) * nearness
        weight = priors.age_weight + priors.warning_weight * damage.warned
        pace = damage.climb / np.maximum(self.failure_rise - damage.rise, MOST_EXCESS)
        rate = np.maximum(rate[:, None] / self.clock, KEPT_PACE * pace[:, None])
        return weight[:, None] * ageing + early + FRAILTY * np.log1p(rate * minutes / FRAILTY)

    def summary(self) -> np.ndarray:
        """Three rows of minutes: the 5% point, the estimate and the 95% point."""
        starts = range(0, len(self.damage.age), _ROWS_AT_ONCE)
        return np.hstack([replace(self, damage=self.damage[at : at + _ROWS_AT_ONCE])._summary() for at in starts])

    def _summary(self) -> np.ndarray:
        clock = self.clock
        hazard = np.maximum(self.hazard(clock * _HORIZONS), np.finfo(float).tiny)
        low, median, high = _quantiles(hazard)
        # The mean of left / (left + clock) errs least over a life. But the early failures would rule it at the start,
        # and the long tail at the end, so there the median takes over.
        share = np.sum(np.exp(-hazard) * _SHARE_STEPS, axis=1)
        ending = np.minimum(-2 * np.expm1(-self.hazard(LAST_STRETCH * clock)[:, 0]), 1) ** 2
        midlife = (1 - ending) * self.damage.age / clock[:, 0]
        estimate = median + midlife * (share / (1 - share) - median)
        return clock.T * np.array([low, estimate.clip(low, high), high])


def _quantiles(hazard: np.ndarray) -> np.ndarray:
    """The horizons of the `QUANTILES`, by straight lines between the logarithms of the hazards at `_HORIZONS`."""
    targets, rows = -np.log1p(-np.array(QUANTILES))[:, None], np.arange(len(hazard))
    above = np.sum(hazard < targets[..., None], axis=2).clip(1, len(_HORIZONS) - 1)
    before, after = np.log(hazard[rows, above - 1]), np.log(hazard[rows, above])
    steps = ((np.log(targets) - before) / np.maximum(after - before, _INSTANT)).clip(-len(_HORIZONS), 1)
    return np.asarray(_HORIZONS[above - 1] * (_HORIZONS[1] / _HORIZONS[0]) ** steps)
