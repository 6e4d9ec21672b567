"""Whether a machine runs, and at which of its duties: from its speed where that is logged, else from its vibration.

Wear grows, whereas a machine is switched. So a sudden step down, or up to a level seen before, is put down to
operation. A row's answer uses nothing later and is never revised.
"""

from collections import deque
from math import inf, isnan, log, nan
from statistics import median, median_low
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulcore.core.facts import Facts
from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS, SILENCE, Amplitudes

if TYPE_CHECKING:
    from rulcore.core.bearing import Bearing

SLOWEST_RPM = 1.0
IDLE_SPEED = 0.3
"""The share of its top speed under which a machine idles. Variable drives seldom work below 15 Hz of 50."""
LIKE_SPEED, LIKE_LOAD = log(1.08), log(1.25)
"""How far two operating points may lie apart to be compared."""
IDLE_DROP = log(2)
"""A machine whose vibration drops this far under its working level, on every channel, idles or stands."""
STEP, STEP_NOISE = log(1.25), 5.0
"""A step of the level is sudden if it is this large, and this many times the median change between snapshots."""
SAME_LEVEL = log(1.15)
STARTS = ((16, 0.0, log(2.2)), (0, 3 * 86_400.0, log(4.5)), (inf, inf, -log(SILENCE)))
"""Within so many snapshots or seconds of a record's beginning, a step this large to a steady level is a start."""
MOST_DUTIES = 8


class Duties(NamedTuple):
    """Per snapshot. A machine that is `running` may be unfit to be `judged`, as when its sensor is off.

    `duty` numbers the levels between which it steps for no logged reason. `started` marks where all before turned out
    to be standstill.
    """

    running: np.ndarray
    judged: np.ndarray
    duty: np.ndarray
    started: np.ndarray


class RunningTracker:
    """Is fed a bearing's rows in order, any number at a time, and keeps a bounded state."""

    def __init__(self) -> None:
        self._amplitudes, self._steps = Amplitudes(), _LevelSteps()
        self._speeds: deque[float] = deque([0.0] * 3, maxlen=3)
        self._top_speed = 0.0
        self._first_speed = self._first_load = nan
        self._varies, self._working, self._rows = False, True, 0

    def update(self, rows: "Bearing") -> Duties:
        levels = np.array(list(self._amplitudes.of(rows).values()) or [np.ones(len(rows))], float).T
        kurtoses = [rows[name] + 3.0 for channel in rows.facts.channels if (name := f"{channel}_kurtosis") in rows]
        kurtosis = np.fmax.reduce([np.ones(len(rows)), *kurtoses])
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(np.where(np.isinf(levels), nan, levels))
        columns = (column.tolist() for column in (logs, kurtosis, *logged_operation(rows)))
        answers = [self._next(rows.facts, *row) for row in zip(*columns, strict=True)]
        running, judged, duty, started = np.array(answers, int).reshape(-1, 4).T
        return Duties(running > 0, judged > 0, duty, started > 0)

    def _next(
        self, facts: Facts, levels: list[float], kurtosis: float, speed: float, load: float
    ) -> tuple[bool, bool, int, bool]:
        self._rows += 1
        if turns := not isnan(speed):
            self._speeds.append(speed)
            self._top_speed = max(self._top_speed, sorted(self._speeds)[1])
            if speed < max(SLOWEST_RPM, IDLE_SPEED * max(self._top_speed, facts.speed_rpm or 0.0)):
                return False, False, 0, False
        if not self._varies and (turns or not isnan(load)):
            self._note_operating_point(log(max(speed, 1.0)), log(max(load, 1.0)))
        if not any(level > -inf for level in levels):  # A sensor at rest still gives noise, so this one is dead.
            return turns or self._working, False, 0, False
        if self._varies and turns:
            return True, True, 0, False
        started = self._steps.add(levels, kurtosis, inf if turns else self._rows, self._rows * facts.interval)
        self._working = self._steps.drop < IDLE_DROP
        sensor_is_off = turns and self._steps.drop > -log(SILENCE)
        return self._working or sensor_is_off, self._working, 0 if self._varies else self._steps.number, started

    def _note_operating_point(self, speed: float, load: float) -> None:
        """Once the log has shown a second working point, it is trusted to explain the level."""
        self._first_speed = speed if isnan(self._first_speed) else self._first_speed
        self._first_load = load if isnan(self._first_load) else self._first_load
        self._varies = abs(speed - self._first_speed) > LIKE_SPEED or abs(load - self._first_load) > LIKE_LOAD


def logged_operation(rows: "Bearing") -> np.ndarray:
    """Each row's own speed and load, or NaN. Those of the facts say nothing of whether the shaft turns."""
    return np.abs([rows.logged.speed_rpm, rows.logged.load_newtons]) if rows.logged else np.full((2, len(rows)), nan)


class _LevelSteps:
    """Follows one level: the logarithm of that channel's amplitude which is highest against its first snapshots."""

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._first: list[list[float]] = []
        self._reference: list[float] = []
        self._duties = [0.0]  # The lowest level at which each has settled, so that damage does not lift it.
        self._main = self.number = 0
        self._held = self._last = self._kurtosis = self.drop = 0.0
        self._changes: deque[float] = deque(maxlen=15)
        self._rise: list[tuple[float, float]] = []  # The first rows after a step above all duties.
        self._visited: float | None = None  # The last such level that came and went.
        self._has_stopped = False

    def add(self, levels: list[float], kurtosis: float, count: float, seconds: float) -> bool:
        """Take a row, and say whether it shows that the machine has only just started."""
        if settling := len(self._first) < REFERENCE_SNAPSHOTS:
            self._first.append([*levels, kurtosis])
            known = [[value for value in column if value > -inf] for column in zip(*self._first, strict=True)]
            *self._reference, self._kurtosis = (median_low(values or [nan]) for values in known)
        rises = [rise for own, usual in zip(levels, self._reference, strict=True) if (rise := own - usual) > -inf]
        level = max(rises, default=self._held)
        if settling:
            self.drop = -level
            return False

        jump = abs(level - self._held)
        if jump > STEP and jump > STEP_NOISE * median(self._changes or [0.0]):
            self._step_to(level)
        else:
            self._held += (level - self._held) / 5
            self._duties[self.number] = min(self._duties[self.number], self._held)
            if self.drop >= IDLE_DROP and level > self._duties[self._main] - SAME_LEVEL and jump > SAME_LEVEL:
                self.number, self._held = self._main, level
        self._changes.append(abs(level - self._last))
        self._last = level
        self.drop = self._duties[self._main] - min(self._duties[self.number], level + log(2.5))
        self._has_stopped |= self.drop >= IDLE_DROP and self._changes[-1] < STEP
        if 0 < len(self._rise) < 4:
            self._rise.append((level, kurtosis))
            if len(self._rise) == 4 and count < inf and self._is_start(count - 3, seconds):
                self._begin()
                self.add(levels, kurtosis, inf, inf)
                return True
        return False

    def _step_to(self, level: float) -> None:
        duties, wear = self._duties, self._held - self._duties[self.number]
        if level < self._held:
            self._note_visit()
        distance, number = min(
            (min(abs(level - duty), abs(level - duty - wear)), number) for number, duty in enumerate(duties)
        )
        if distance > SAME_LEVEL and level > max(duties):
            number = duties.index(max(duties))
            if not self._rise and (level > self._held and wear < STEP):
                self._rise = [(level, nan)]
        elif distance > SAME_LEVEL and len(duties) < MOST_DUTIES:
            number = len(duties)
            duties.append(level)
        self.number, self._held = number, level

    def _note_visit(self) -> None:
        """A higher level that has come and gone twice, suddenly and steady in between, is a duty of the machine."""
        rise, self._rise = self._rise, []
        if len(rise) < 4 or abs(self._held - rise[0][0]) > SAME_LEVEL or not self._is_smooth(rise):
            return
        if (
            self._visited is not None
            and abs(self._held - self._visited) < SAME_LEVEL
            and len(self._duties) < MOST_DUTIES
        ):
            if self._held - self._duties[self._main] >= IDLE_DROP and not self._has_stopped:
                self._main = len(self._duties)
            self._duties.append(self._held)
        self._visited = self._held

    def _is_start(self, count: float, seconds: float) -> bool:
        least_step = min(step for most, longest, step in STARTS if count <= most or seconds <= longest)
        levels = [level for level, _ in self._rise]
        is_steady = levels[-1] - levels[0] < STEP or min(levels) - self._duties[self._main] > STARTS[-1][-1]
        is_large = min(levels) - max(self._duties) >= least_step
        return is_large and is_steady and self._is_smooth(self._rise) and not self._has_stopped

    def _is_smooth(self, rise: list[tuple[float, float]]) -> bool:
        """Impacts raise the kurtosis, and a change of duty does not."""
        return min(kurtosis for _, kurtosis in rise[1:]) < 2 * self._kurtosis
