"""The horizontal axis of a life: dates where they are known, and otherwise the age in a fitting unit."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import DateFormatter, MonthLocator, YearLocator, date2num
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from rulcore.core.bearing import Bearing
from rulcore.core.durations import fitting_unit
from rulcore.core.errors import RulcoreError
from rulcore.reporting.canvas import OwnFigure, label_axes

INCHES_PER_TICK = 0.6
SHORTEST_DATED = np.timedelta64(2, "D")
"""A test of a few hours reads better by its age."""


@dataclass(frozen=True)
class TimeAxis:
    """`x` has the place of each of the bearing's snapshots.

    An age is plotted in minutes whatever its ticks say, so that lives of any length can share a user's axes.
    """

    bearing: Bearing
    x: np.ndarray
    is_dated: bool

    @classmethod
    def of(cls, bearing: Bearing, axes: Axes, *, dates: bool = True) -> "TimeAxis":
        times = bearing.operation.time
        if dates and isinstance(axes.figure, OwnFigure) and np.ptp(times) >= SHORTEST_DATED:  # Never with a NaT.
            return cls(bearing, date2num(times), True)
        return cls(bearing, bearing.age_minutes, False)

    def at(self, snapshots: np.ndarray | int) -> np.ndarray:
        if not np.isin(snapshots, self.bearing.snapshots).all():
            name = self.bearing.facts.full_name
            raise RulcoreError(f"This result has snapshots that {name} lacks. Give its own bearing.")
        return np.asarray(self.x[np.searchsorted(self.bearing.snapshots, snapshots)])

    def label(self, axes: Axes, quantity: str) -> None:
        """Set ticks that fit what has been drawn, and the width that there is."""
        most = max(3, int(axes.bbox.width / axes.figure.dpi / INCHES_PER_TICK))
        if self.is_dated:
            _set_dates(axes, np.ptp(self.x), round(0.75 * most))
            first, last = self.bearing.operation.time[[0, -1]].astype("datetime64[D]")
            label_axes(axes, f"Date ({first} to {last})", quantity)
            return
        unit, size = fitting_unit(axes.dataLim.xmax)
        axes.xaxis.set_major_locator(_InUnits(size, most))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda minutes, _: f"{minutes / size:,.6g}"))
        label_axes(axes, f"Age ({unit})", quantity)


def _set_dates(axes: Axes, days: float, most: int) -> None:
    """Evenly spaced, and each with its month or year. Matplotlib's own choice crowds the turn of a month."""
    months = days / 30.4 / most
    locator: Locator
    if months < 0.6:
        locator, pattern = MaxNLocator(most, steps=[1, 2, 3, 5, 7, 10], integer=True), "%d %b"
    elif step := next((step for step in (1, 2, 3, 6) if step >= months), None):
        locator, pattern = MonthLocator(range(1, 13, step)), "%b %Y"
    else:
        locator, pattern = YearLocator(math.ceil(months / 12)), "%Y"
    axes.xaxis.set(major_locator=locator, major_formatter=DateFormatter(pattern, usetex=False))


class _InUnits(MaxNLocator):
    """Ticks at round multiples of a unit of so many minutes."""

    def __init__(self, size: float, most: int) -> None:
        super().__init__(most, steps=[1, 2, 5, 10])
        self._size = size

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        return [self._size * tick for tick in super().tick_values(vmin / self._size, vmax / self._size)]
