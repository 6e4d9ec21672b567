"""Telling a heavier duty from damage, when the vibration steps up to a new level and no log says why.

Damage changes the shape of the vibration, and grows. More speed or load scales it all at once, and then holds.
"""

from collections import deque
from dataclasses import dataclass
from math import isfinite, log
from statistics import median

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.facts import Facts
from rulcore.core.level_steps import IDLE_DROP, LONG_WEEKEND, MOST_DUTIES, RISE_SNAPSHOTS, SAME_LEVEL, STEP
from rulcore.core.running import LOUDEST_IDLE
from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS
from rulcore.core.units import one_g
from rulcore.health.trends import AMPLITUDE, KURTOSIS, Trend

SNAPSHOTS = 20
"""Shapes are compared over this many snapshots at most."""
HEAVIEST_DUTY = log(1.8)
"""A larger step that no log explains deserves an alarm, whatever its shape."""
SAME_SHAPE, SAME_LINES = log(1.1), 2 * log(1.6)
"""How far the channels' gains and the kurtosis may differ, and the power of the highest envelope line may rise."""


def shapes_of(rows: Bearing, trends: dict[Trend, np.ndarray]) -> np.ndarray:
    """Logarithms, by row and channel, of the level, kurtosis, spectral centroid and envelope line's share, or NaN."""
    shapes = np.full((len(rows), 4, len(rows.facts.channels)), np.nan)
    for number, channel in enumerate(rows.facts.channels):
        for trend, values in trends.items():
            if trend.channel == channel and trend.kind in (AMPLITUDE, KURTOSIS):
                shapes[:, int(trend.kind is KURTOSIS), number] = values
        for position, feature in enumerate(("spectral_centroid", "envelope_line_share"), start=2):
            if (column := f"{channel}_{feature}") in rows:
                with np.errstate(divide="ignore", invalid="ignore"):
                    shapes[:, position, number] = np.log(rows[column].astype(float))
    return shapes


@dataclass
class _Level:
    """A higher level, which counts as a duty once it `has_gone` or `has_outlasted` half of the record.

    `confirmed` says that the spectra kept their shape, and `from_idle` that the record may have begun at idle.
    """

    number: int
    level: float
    confirmed: bool
    from_idle: bool
    rows: int = 0
    has_gone: bool = False
    has_outlasted: bool = False


class HigherDuties:
    """Follows the levels above one duty of the machine, a snapshot at a time. All levels are logarithms."""

    def __init__(self) -> None:
        self._lower: list[np.ndarray] = []  # Only the first shapes: worn and idling, it may pass this level.
        self._higher: deque[np.ndarray] = deque(maxlen=SNAPSHOTS)
        self._latest: deque[float] = deque(maxlen=RISE_SNAPSHOTS)
        self._since_step: list[float] = []
        self._levels: list[_Level] = []
        self._present: _Level | None = None
        self._usual, self._has_grown, self._may_be_new = 0.0, False, False

    def add(self, level: float, shape: np.ndarray, rows_run: int, facts: Facts) -> tuple[int, float]:
        """The number of the higher level to judge by, or 0, and how far up it lies while it is still in doubt."""
        if not isfinite(level):
            return 0, 0.0
        if not self._since_step or abs(level - median(self._since_step[-RISE_SNAPSHOTS:])) > STEP:
            self._since_step, self._may_be_new = [], True
            self._higher.clear()
        self._since_step = [*self._since_step[-SNAPSHOTS:], level]
        self._latest.append(level)
        if len(self._lower) < REFERENCE_SNAPSHOTS or level < self._usual + STEP:
            self._add_lower(level, shape)
            return 0, 0.0

        self._higher.append(shape)
        if self._present and min(abs(one - self._present.level) for one in self._latest) > SAME_LEVEL:
            self._present = None
        if not self._has_grown and len(self._higher) == len(self._since_step):
            is_quiet = self._usual < log(LOUDEST_IDLE * (one_g(facts.units) or 1))  # Unknown units count as g.
            may_have_idled = is_quiet and rows_run * facts.interval <= LONG_WEEKEND
            self._present = self._recognised(may_have_idled) or self._present
        if (present := self._present) and level > present.level - 2 * STEP:
            present.rows += 1
            if present.rows > rows_run / 2 and not present.has_outlasted:  # More snapshots now tell more.
                present.has_outlasted = (present.confirmed or present.from_idle) and self._is_scaled()
            if present.has_outlasted or (present.confirmed and present.has_gone):
                return present.number, 0.0
            if present.confirmed:
                return present.number, present.level - self._usual
        working = [known for known in self._levels if known.has_outlasted and level > known.level - STEP]
        return max(working, key=lambda known: known.level).number if working else 0, 0.0

    def _add_lower(self, level: float, shape: np.ndarray) -> None:
        if len(self._lower) < SNAPSHOTS:
            self._lower.append(shape.copy())
            self._usual += (level - self._usual) / len(self._lower)
        if max(self._latest) < self._usual + STEP:
            self._present, self._has_grown = None, min(self._latest) > self._usual + SAME_LEVEL
            for known in self._levels:
                known.has_gone = True

    def _recognised(self, may_have_idled: bool) -> _Level | None:
        """The level that the last step went to, unless it looks like damage."""
        levels = self._since_step
        level = median(levels[-RISE_SNAPSHOTS:])
        known = next((known for known in self._levels if abs(level - known.level) < SAME_LEVEL), None)
        if known:
            self._may_be_new &= len(levels) < RISE_SNAPSHOTS
            return known if known is self._present or self._is_scaled() else None
        has_held = RISE_SNAPSHOTS <= len(levels) <= SNAPSHOTS and levels[-1] < levels[0] + SAME_LEVEL
        if not (self._may_be_new and has_held and len(self._levels) < MOST_DUTIES and self._is_scaled()):
            return None
        self._may_be_new = False
        step, has_spectra = level - self._usual, bool(np.isfinite(self._higher[-1][2:]).all())
        from_idle = may_have_idled and step > IDLE_DROP - SAME_LEVEL
        confirmed = has_spectra and (from_idle or step < HEAVIEST_DUTY)
        self._levels.append(_Level(len(self._levels) + 1, level, confirmed, from_idle))
        return self._levels[-1]

    def _is_scaled(self) -> bool:
        """Whether all channels rose alike with no new impacts or lines, and the spectrum at most moved up."""
        lower = np.array(self._lower)
        with np.errstate(invalid="ignore"):
            usual = np.median(lower, axis=0)
            gain, kurtosis, centroid, line = np.median(self._higher, axis=0) - usual
            scatter = 1.5 * np.median(np.abs(lower - usual), axis=0)
        noise = 3 * scatter * (1 / len(lower) + 1 / len(self._higher)) ** 0.5
        excess = np.array(
            [
                gain.max() - gain - SAME_SHAPE,
                np.abs(kurtosis) - SAME_SHAPE,
                np.maximum(-centroid, centroid - gain) - SAME_SHAPE,
                line - SAME_LINES,
            ]
        )
        return bool(np.isfinite(kurtosis).any() and not (excess > noise).any())
