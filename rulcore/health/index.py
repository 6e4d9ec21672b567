"""What every health index gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SMOOTHING = 5
STATES = LEARNING, OK, WATCH, ALARM = "learning", "ok", "watch", "alarm"


@dataclass(frozen=True)
class Episode:
    """A stretch of `watch` or `alarm`, from snapshot `start` to snapshot `end`, which is None while it lasts."""

    state: str
    start: int
    end: int | None
    reason: str


@dataclass(frozen=True, repr=False, kw_only=True)
class HealthIndex:
    """Arrays with a value per snapshot, each from that snapshot and earlier ones alone, and the state at the last.

    `index` is 0 as new and larger with damage, and `smoothed` its trailing mean of five, for display. `onset` is the
    snapshot at which the method first fired, or None. `threshold` is 1 for `statistics`; for `dae` and `pca` it is the
    index just before the onset, or None.

    The rest is the same for every method. `states` are "learning", "ok", "watch" or "alarm". The latest `state` has
    held `since` that snapshot, for `reason`. `warning` reaches 1 where a trend raises a watch. `rise` is the logarithm
    of the vibration level over its baseline at like speed and load, and NaN where there is none. `zone` is the latest
    of ISO 20816-3, or None. A snapshot that is `running` but not `judged` had no signal.
    """

    method: str
    snapshots: np.ndarray
    index: np.ndarray
    smoothed: np.ndarray
    onset: int | None
    threshold: float | None
    states: np.ndarray
    running: np.ndarray
    judged: np.ndarray
    warning: np.ndarray
    rise: np.ndarray
    episodes: tuple[Episode, ...]
    state: str
    since: int
    reason: str
    zone: str | None

    def __repr__(self) -> str:
        onset = "no onset" if self.onset is None else f"onset at snapshot {self.onset}"
        latest = f"{self.index[-1]:.3f} and {self.state} at snapshot {self.snapshots[-1]}"
        return f"<HealthIndex by {self.method}: {onset}; {latest}>"


def smooth(index: np.ndarray, earlier: Sequence[float] | np.ndarray = ()) -> np.ndarray:
    """The trailing mean of an index, of which the `earlier` values came before."""
    padded = np.concatenate([np.full(SMOOTHING, np.nan), earlier, index])[-len(index) - SMOOTHING + 1 :]
    windows = np.array([padded[lag : lag + len(index)] for lag in range(SMOOTHING)])
    return np.nancumsum(windows, axis=0)[-1] / np.isfinite(windows).sum(axis=0)
