"""The zones of ISO 20816-3, from the RMS velocity between 10 and 1,000 Hz."""

from bisect import bisect_left
from collections import deque

import numpy as np

from rulcore.core.bearing import Bearing

ZONES = "ABCD"
BOUNDARIES = {
    "large-rigid": (2.3, 4.5, 7.1),
    "large-flexible": (3.5, 7.1, 11.0),
    "medium-rigid": (1.4, 2.8, 4.5),
    "medium-flexible": (2.3, 4.5, 7.1),
}
"""In mm/s, by machine class."""
MEANINGS = {
    "A": "as a new machine",
    "B": "fit for long-term running",
    "C": "unfit for long-term running",
    "D": "severe enough to cause damage",
}
SNAPSHOTS = 5
MARGIN = 0.9
"""A zone is left downwards only under this share of its boundary, so that a level on the line does not flicker."""


def highest_velocities(rows: Bearing) -> list[float]:
    """The standard judges a machine by its worst direction. NaN without a velocity or a machine class."""
    names = (
        [name for name in rows.scalars if rows.feature_of(name) == "velocity_rms"] if rows.facts.machine_class else []
    )
    return np.fmax.reduce([np.full(len(rows), np.nan), *(rows[name] for name in names)]).tolist()


class ZoneTracker:
    """The `zone` of the median of the last running snapshots, or None before there is one."""

    def __init__(self) -> None:
        self.zone: str | None = None
        self._velocities: deque[float] = deque(maxlen=SNAPSHOTS)

    @property
    def velocity(self) -> float:
        return sorted(self._velocities)[(len(self._velocities) - 1) // 2]

    def add(self, velocity: float, machine_class: str) -> None:
        if 0 < velocity < np.inf:
            self._velocities.append(velocity)
            least, most = (bisect_left(BOUNDARIES[machine_class], self.velocity / share) for share in (1, MARGIN))
            self.zone = ZONES[min(max(ZONES.index(self.zone or "A"), least), most)]

    def words(self) -> str:
        return (
            f"Velocity RMS is {self.velocity:.1f} mm/s, zone {self.zone} of ISO 20816-3: {MEANINGS[self.zone or 'A']}."
        )
