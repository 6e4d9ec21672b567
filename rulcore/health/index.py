"""What every health index gives."""

from dataclasses import dataclass

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.health.trailing import trailing_mean

SMOOTHING = 5


@dataclass(frozen=True, repr=False)
class HealthIndex:
    """One value per snapshot, each from that snapshot and earlier ones alone: 0 as new, and larger with damage.

    `smoothed` is the trailing mean of five, for display. `onset` is the snapshot at which the method first fired,
    or None. `threshold` is 1 for `statistics`; for `dae` and `pca` it is the index just before the onset, or None.
    """

    method: str
    snapshots: np.ndarray
    index: np.ndarray
    smoothed: np.ndarray
    onset: int | None
    threshold: float | None

    def __repr__(self) -> str:
        onset = "no onset" if self.onset is None else f"onset at snapshot {self.onset}"
        return f"<HealthIndex by {self.method}: {onset}; {self.index[-1]:.3f} at snapshot {self.snapshots[-1]}>"

    @classmethod
    def of(
        cls, bearing: Bearing, method: str, index: np.ndarray, onset_row: int | None, threshold: float | None
    ) -> "HealthIndex":
        onset = None if onset_row is None else int(bearing.snapshots[onset_row])
        return cls(method, bearing.snapshots, index, trailing_mean(index, SMOOTHING), onset, threshold)


def first_row(fired: np.ndarray) -> int | None:
    return int(fired.argmax()) if fired.any() else None
