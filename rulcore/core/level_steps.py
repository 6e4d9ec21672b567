"""The duties of a machine (standstill, idling, light or heavy work), as its vibration alone shows them.

Wear grows, whereas a machine is switched. So a sudden step down, or up to a level seen before, is a change of duty.
"""

from collections import deque
from math import inf, isnan, log, nan
from statistics import median, median_low
from typing import NamedTuple

from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS, SILENCE

IDLE_DROP = log(2)
"""A machine whose vibration drops this far under its working level, on every channel, idles or stands."""
STEP, STEP_NOISE = log(1.25), 5.0
"""A step of the level is sudden if it is this large, and this many times the median change between snapshots."""
SAME_LEVEL = log(1.15)
EARLY_START, WEEKEND_START, LATE_START = log(2.2), log(4.5), -log(SILENCE)
"""The least step up that shows a record to have begun at standstill: early on, within a long weekend, and later.
The longer the first level has lasted, the likelier it is that the machine was running."""
LONG_WEEKEND, SHORTEST_SHIFT = 3 * 86_400.0, 1800.0
"""In seconds. No machine idles for longer than the first. A rise shorter than the second is a burst of knocks."""
RISE_SNAPSHOTS = 3
MOST_DUTIES = 8


class _RisenRow(NamedTuple):
    """A row after a step up. `lowest` and `kurtosis` are the calmest channel's, as a knock seldom reaches all."""

    level: float
    lowest: float
    kurtosis: float


class LevelSteps:
    """Follows one level: the logarithm of that channel's amplitude which is highest against its first snapshots.

    `number` is the present duty, and `drop` how far under the main one it lay when the machine stepped to it.
    """

    def __init__(self) -> None:
        self._risen_seconds = 0.0
        self._first: list[list[float]] = []
        self._reference: list[float] = []
        self._duties = [0.0]  # The lowest level at which each has settled, so that damage does not lift it.
        self._rows_at = [REFERENCE_SNAPSHOTS]  # The rows that each has run.
        self._main = self.number = self._idle_rows = 0
        self._smoothed = self._last = self._kurtosis = self.drop = 0.0
        self._changes: deque[float] = deque(maxlen=15)
        self._rise: list[_RisenRow] | None = None  # The first rows after a step above all duties.
        self._visited: deque[float] = deque(maxlen=4)  # The last such levels that came and went.
        self._has_stopped = self._was_sudden = self.has_just_risen = self.has_new_main = False

    @property
    def first_level(self) -> float:
        return max(level for level in self._reference if not isnan(level))

    def add(self, levels: list[float], kurtosis: float, interval: float, deepest_idle: float = 0) -> None:
        """Take a row. A drop of less than `deepest_idle` that outlasts a long weekend becomes the main duty."""
        self.has_just_risen = self.has_new_main = False
        if settling := len(self._first) < REFERENCE_SNAPSHOTS:
            self._first.append([*levels, kurtosis])
            known = [[value for value in column if value > -inf] for column in zip(*self._first, strict=True)]
            *self._reference, self._kurtosis = (median_low(values or [nan]) for values in known)
        rises = [rise for own, usual in zip(levels, self._reference, strict=True) if (rise := own - usual) > -inf]
        level = max(rises, default=self._smoothed)
        change, self._last = abs(level - self._last), level
        if settling:
            self.drop = -level
            self._changes.append(change)
            return

        jump = abs(level - self._smoothed)
        if self.number == self._main:
            self.drop = 0.0
        beyond_noise = EARLY_START if level > self._smoothed else WEEKEND_START
        if jump > STEP and jump > min(STEP_NOISE * median_low(self._changes), beyond_noise):
            self._step_to(level)
        elif self.drop >= IDLE_DROP and jump > SAME_LEVEL and level > self._duties[self._main] - SAME_LEVEL:
            self.number, self._smoothed, self.drop = self._main, level, 0.0  # A start that is lost in the noise.
        else:
            self._smoothed += (level - self._smoothed) / 5
            self._duties[self.number] = min(self._duties[self.number], self._smoothed)
        self._idle_rows = self._idle_rows + 1 if self.drop >= IDLE_DROP else 0
        self._has_stopped |= self._idle_rows > 1
        if self._idle_rows * interval > LONG_WEEKEND and self.drop < deepest_idle:
            self._make_main(self.number)
            self.drop = 0.0
        elif not self._idle_rows:
            self._changes.append(change)
            self._rows_at[self.number] += 1
            if self._rows_at[self.number] > self._rows_at[self._main]:
                self._main = self.number
        self._risen_seconds += interval
        if self._rise is not None and len(self._rise) < RISE_SNAPSHOTS:
            self._rise.append(_RisenRow(level, min(rises, default=level), kurtosis))
            self.has_just_risen = len(self._rise) == RISE_SNAPSHOTS

    def is_start(self, least_step: float) -> bool:
        """Whether the last rise was that of a machine switched on: large, at once, on all channels, not impulsive."""
        first, second, third = (row.lowest - max(self._duties) for row in self._rise or [])
        is_steady = third - (first if least_step > EARLY_START else second) < STEP or first > LATE_START
        could_be_first = least_step == EARLY_START or not self._has_stopped
        return could_be_first and min(first, second, third) >= least_step and is_steady and self._is_smooth()

    def _step_to(self, level: float) -> None:
        """Go to the duty that has this level, with or without the wear so far. Else to a new duty, or the highest."""
        duties, wear = self._duties, self._smoothed - self._duties[self.number]
        if level < max(duties) + SAME_LEVEL:
            self._note_visit()
        # A duty that is hardly known must not take wear for its baseline.
        enough = max(REFERENCE_SNAPSHOTS, self._rows_at[self._main] / 10)
        learnt = [n for n, rows in enumerate(self._rows_at) if rows >= enough]
        idle = [n for n, duty in enumerate(duties) if duties[self._main] - duty >= IDLE_DROP]
        expected = [*enumerate(duties), *((n, duties[n] + wear) for n in learnt + idle)]
        distance, number = min((abs(level - duty), n) for n, duty in expected)
        if not self._was_sudden and wear > STEP:  # What grew slowly does not go at once, so this may be a worn idle.
            distance, number = next(
                ((0.0, n) for n in idle if abs(level - duties[n] - wear) < STEP), (distance, number)
            )
        is_above_all = distance > SAME_LEVEL and level > max(duties)
        self._was_sudden = is_above_all and self.drop < IDLE_DROP
        if is_above_all:
            number = max([self._main, *learnt], key=duties.__getitem__)
            if level - self._smoothed > wear:
                self._rise, self._risen_seconds = [], 0.0
        elif distance > SAME_LEVEL and len(duties) < MOST_DUTIES:
            number = len(duties)
            duties.append(level)
            self._rows_at.append(0)
        self.number, self._smoothed, self.drop = number, level, duties[self._main] - duties[number]

    def _note_visit(self) -> None:
        """A higher level that has come and gone twice, suddenly and steady in between, is a duty of the machine."""
        rise, smoothed = self._rise or [], self._smoothed
        lasted = len(rise) == RISE_SNAPSHOTS and self._risen_seconds >= SHORTEST_SHIFT
        if lasted and abs(smoothed - median(row.level for row in rise)) < STEP and self._is_smooth():
            if any(abs(smoothed - level) < SAME_LEVEL for level in self._visited) and len(self._duties) < MOST_DUTIES:
                self._duties.append(smoothed)
                self._rows_at.append(0)
                step = median(row.lowest for row in rise) - self._duties[self._main]
                self.has_new_main = step >= EARLY_START and not self._has_stopped
                if self.has_new_main:
                    self._make_main(len(self._duties) - 1)
            self._visited.append(smoothed)
        self._rise = None

    def _make_main(self, number: int) -> None:
        self._main, self._rows_at[number] = number, max(self._rows_at) + 1

    def _is_smooth(self) -> bool:
        """Impacts raise the kurtosis, and a change of duty does not."""
        return min(row.kurtosis for row in self._rise or []) < 1.5 * self._kurtosis
