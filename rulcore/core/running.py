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
EARLY_SNAPSHOTS, LONG_WEEKEND = 16, 3 * 86_400.0
EARLY_START, WEEKEND_START, LATE_START = log(2.2), log(4.5), -log(SILENCE)
"""The step that is a start, within those first snapshots, within those seconds, and later. The longer a level has
lasted, the likelier it is that the machine was running."""
LOUDEST_REST = {"g": 0.45, "m/s2": 4.4, "m/s^2": 4.4, "m/s\N{SUPERSCRIPT TWO}": 4.4}
"""A machine that shook more than this from the first was not at rest."""
RISE_SNAPSHOTS = 3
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
        self._varies, self._logs_stops, self._working, self._rows = False, False, True, 0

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
                self._logs_stops = True
                return False, False, 0, False
        if not self._varies and (turns or not isnan(load)):
            self._note_operating_point(log(max(speed, 1.0)), log(max(load, 1.0)))
        if not any(level > -inf for level in levels):  # A sensor at rest still gives noise, so this one is dead.
            return turns or self._working, False, 0, False
        if self._varies and turns:
            return True, True, 0, False
        self._steps.add(levels, kurtosis, LONG_WEEKEND / facts.interval, -log(SILENCE if turns else IDLE_SPEED))
        started = self._steps.has_new_main
        if not turns and self._steps.has_just_risen and self._is_start(facts):
            self._steps, started = _LevelSteps(), True
            self._steps.add(levels, kurtosis)
        sensor_is_off = turns and self._steps.drop > -log(SILENCE)
        # A speed that has never changed may be a set point.
        self._working = self._steps.drop < IDLE_DROP or (turns and self._logs_stops and not sensor_is_off)
        return self._working or sensor_is_off, self._working, 0 if self._varies else self._steps.number, started

    def _is_start(self, facts: Facts) -> bool:
        before = self._rows - RISE_SNAPSHOTS
        step = WEEKEND_START if before * facts.interval <= LONG_WEEKEND else LATE_START
        was_quiet = self._steps.first_level < log(LOUDEST_REST.get(facts.units, inf))
        return was_quiet and self._steps.is_start(EARLY_START if before <= EARLY_SNAPSHOTS else step)

    def _note_operating_point(self, speed: float, load: float) -> None:
        """Once the log has shown a second working point, it is trusted to explain the level."""
        self._first_speed = speed if isnan(self._first_speed) else self._first_speed
        self._first_load = load if isnan(self._first_load) else self._first_load
        self._varies = abs(speed - self._first_speed) > LIKE_SPEED or abs(load - self._first_load) > LIKE_LOAD


def logged_operation(rows: "Bearing") -> np.ndarray:
    """Each row's own speed and load, or NaN. Those of the facts say nothing of whether the shaft turns."""
    return np.abs([rows.logged.speed_rpm, rows.logged.load_newtons]) if rows.logged else np.full((2, len(rows)), nan)


class _LevelSteps:
    """Follows one level: the logarithm of that channel's amplitude which is highest against its first snapshots.

    `number` is the present duty, and `drop` how far under the main one it lay when the machine stepped to it.
    """

    def __init__(self) -> None:
        self._first: list[list[float]] = []
        self._reference: list[float] = []
        self._duties = [0.0]  # The lowest level at which each has settled, so that damage does not lift it.
        self._worked = [REFERENCE_SNAPSHOTS]  # The rows that each has run.
        self._main = self.number = self._idled = 0
        self._held = self._last = self._kurtosis = self._entry_drop = self.drop = 0.0
        self._changes: deque[float] = deque(maxlen=15)
        self._rise: list[tuple[float, float]] | None = None  # Level and kurtosis after a step above all duties.
        self._visited = inf  # The last such level that came and went.
        self._has_stopped = self._was_sudden = self.has_just_risen = self.has_new_main = False

    @property
    def first_level(self) -> float:
        return max(level for level in self._reference if not isnan(level))

    def add(self, levels: list[float], kurtosis: float, longest_idle: float = inf, deepest_idle: float = 0) -> None:
        """After `longest_idle` rows without a break, a drop of under `deepest_idle` is the way it now runs."""
        self.has_just_risen = self.has_new_main = False
        if settling := len(self._first) < REFERENCE_SNAPSHOTS:
            self._first.append([*levels, kurtosis])
            known = [[value for value in column if value > -inf] for column in zip(*self._first, strict=True)]
            *self._reference, self._kurtosis = (median_low(values or [nan]) for values in known)
        rises = [rise for own, usual in zip(levels, self._reference, strict=True) if (rise := own - usual) > -inf]
        level = max(rises, default=self._held)
        change, self._last = abs(level - self._last), level
        if settling:
            self.drop = -level
            self._changes.append(change)
            return

        jump = abs(level - self._held)
        if jump > STEP and jump > STEP_NOISE * median_low(self._changes):
            self._step_to(level)
        elif self.drop >= IDLE_DROP and jump > SAME_LEVEL and level > self._duties[self._main] - SAME_LEVEL:
            self.number, self._held, self._entry_drop = self._main, level, 0.0  # A start that is lost in the noise.
        else:
            self._held += (level - self._held) / 5
            self._duties[self.number] = min(self._duties[self.number], self._held)
        self._changes.append(change)
        was_stopped = self.drop >= IDLE_DROP
        self.drop = self._entry_drop + (fall if (fall := self._duties[self.number] - level) > WEEKEND_START else 0.0)
        self._has_stopped |= was_stopped and self.drop >= IDLE_DROP
        self._idled = self._idled + 1 if self.drop >= IDLE_DROP else 0
        if self._idled > longest_idle and self.drop < deepest_idle:
            self._make_main(self.number)
            self._entry_drop = 0.0
        elif not self._idled:
            self._worked[self.number] += 1
            if self._worked[self.number] > self._worked[self._main]:
                self._main = self.number
        if self._rise is not None and len(self._rise) < RISE_SNAPSHOTS:
            self._rise.append((level, kurtosis))
            self.has_just_risen = len(self._rise) == RISE_SNAPSHOTS

    def is_start(self, least_step: float) -> bool:
        """Whether the last rise was as a machine's that is switched on: large, at once, and without impacts."""
        first, second, third = (level - max(self._duties) for level, _ in self._rise or [])
        is_steady = third - (first if least_step > EARLY_START else second) < STEP or first > LATE_START
        return min(first, second, third) >= least_step and is_steady and self._is_smooth() and not self._has_stopped

    def _step_to(self, level: float) -> None:
        """Go to the duty that has this level, as new or with the wear since, or else to a new one or the highest."""
        duties, wear = self._duties, self._held - self._duties[self.number]
        if level < max(duties) + SAME_LEVEL:
            self._note_visit()
        # A duty that is hardly known must not take wear for its baseline.
        enough = max(REFERENCE_SNAPSHOTS, self._worked[self._main] / 10)
        learnt = [n for n, rows in enumerate(self._worked) if rows >= enough]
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
            if level - self._held > wear:
                self._rise = []
        elif distance > SAME_LEVEL and len(duties) < MOST_DUTIES:
            number = len(duties)
            duties.append(level)
            self._worked.append(0)
        self.number, self._held, self._entry_drop = number, level, duties[self._main] - duties[number]

    def _note_visit(self) -> None:
        """A higher level that has come and gone twice, suddenly and steady in between, is a duty of the machine."""
        rise, held = self._rise or [], self._held
        if len(rise) == RISE_SNAPSHOTS and abs(held - median(level for level, _ in rise)) < STEP and self._is_smooth():
            if abs(held - self._visited) < SAME_LEVEL and len(self._duties) < MOST_DUTIES:
                self._duties.append(held)
                self._worked.append(0)
                self.has_new_main = held - self._duties[self._main] >= EARLY_START and not self._has_stopped
                if self.has_new_main:
                    self._make_main(len(self._duties) - 1)
            self._visited = held
        self._rise = None

    def _make_main(self, number: int) -> None:
        self._main, self._worked[number] = number, max(self._worked) + 1

    def _is_smooth(self) -> bool:
        """Impacts raise the kurtosis, and a change of duty does not."""
        return min(kurtosis for _, kurtosis in self._rise or []) < 2 * self._kurtosis
