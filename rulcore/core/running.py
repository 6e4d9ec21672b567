"""Whether a machine runs, and at which of its duties: from its speed where that is logged, else from its vibration.

A row's answer uses nothing later and is never revised.
"""

from collections import deque
from math import inf, isnan, log, nan
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulcore.core.facts import Facts
from rulcore.core.level_steps import (
    EARLY_START,
    IDLE_DROP,
    LATE_START,
    LONG_WEEKEND,
    RISE_SNAPSHOTS,
    STEP,
    WEEKEND_START,
    LevelSteps,
)
from rulcore.core.offsets import GAUSSIAN_KURTOSIS, Amplitudes
from rulcore.core.signal_quality import SILENCE
from rulcore.core.units import one_g

if TYPE_CHECKING:
    from rulcore.core.bearing import Bearing

SLOWEST_RPM, CRAWL = 1.0, 0.05
"""Under this speed, or this share of the top one, a reading may be the tachometer's noise."""
IDLE_SPEED = 0.3
"""The share of its top speed under which a machine idles. Variable drives seldom work below 15 Hz of 50."""
LIKE_SPEED, LIKE_LOAD = log(1.08), log(1.25)
"""How far two operating points may lie apart to be compared."""
SHORTEST_STOP = 60.0
"""In seconds. A shorter drop of the level is a gap in the signal."""
EARLY_SNAPSHOTS = 16
LOUDEST_IDLE, LOUDEST_REST = 0.45, 0.25
"""In g. A record that begins louder began at work. The first limit holds for a step within the `EARLY_SNAPSHOTS`."""


class Duties(NamedTuple):
    """Per snapshot. A machine that is `running` may be unfit to be `judged`, as when its sensor is off.

    `duty` numbers the levels between which it steps for no logged reason. `started` marks where all before turned out
    to be standstill. `explained` is true once a log has shown a second speed or load. `speed_rpm` is the logged
    one, corrected where the log is stuck at zero.
    """

    running: np.ndarray
    judged: np.ndarray
    duty: np.ndarray
    started: np.ndarray
    explained: np.ndarray
    speed_rpm: np.ndarray


class RunningTracker:
    """Is fed a bearing's rows in order, any number at a time, and keeps a bounded state."""

    def __init__(self) -> None:
        self._amplitudes, self._steps = Amplitudes(), LevelSteps()
        self._speeds: deque[float] = deque([0.0] * 3, maxlen=3)
        self._at_work: deque[tuple[float, float]] = deque(maxlen=3)  # The last levels and speeds.
        self._top_speed: float | None = None
        self._slow_rows, self._quiet_seconds = 0, 0.0
        self._first_speed = self._first_load = nan
        self._log_varies, self._log_shows_stops, self._working, self._rows = False, False, True, 0

    def update(self, rows: "Bearing") -> Duties:
        levels = np.array(list(self._amplitudes.of(rows).values()) or [np.ones(len(rows))], float).T
        kurtoses = [rows[name] for channel in rows.facts.channels if (name := f"{channel}_kurtosis") in rows]
        kurtosis = np.nan_to_num(np.fmin.reduce([np.full(len(rows), nan), *kurtoses])) + GAUSSIAN_KURTOSIS
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(np.where(np.isinf(levels), nan, levels))
        columns = (column.tolist() for column in (logs, kurtosis, *logged_operation(rows)))
        answers, speeds = [], []
        for row_levels, row_kurtosis, speed, load in zip(*columns, strict=True):
            speeds.append(speed if isnan(speed) else self._plausible_speed(speed, sum(row_levels) / len(row_levels)))
            answers.append((*self._next(rows.facts, row_levels, row_kurtosis, speeds[-1], load), self._log_varies))
        running, judged, duty, started, explained = np.array(answers, int).reshape(-1, 5).T
        return Duties(running > 0, judged > 0, duty, started > 0, explained > 0, np.array(speeds))

    def _plausible_speed(self, speed: float, level: float) -> float:
        """The logged speed, unless that says standstill while the machine shakes more than it did at work."""
        if speed >= max(SLOWEST_RPM, IDLE_SPEED * (self._top_speed or 0.0)) and level > -inf:
            self._at_work.append((level, speed))
        elif speed < SLOWEST_RPM and self._at_work and level > median(one for one, _ in self._at_work) + STEP:
            return self._at_work[-1][1]
        return speed

    def _next(
        self, facts: Facts, levels: list[float], kurtosis: float, speed: float, load: float
    ) -> tuple[bool, bool, int, bool]:
        """A row's `running`, `judged`, `duty` and `started`. The `levels` are logarithms, one for each channel."""
        self._rows += 1
        has_speed = not isnan(speed)
        if has_speed and not self._is_working_speed(speed, facts):
            self._log_shows_stops = True
            return False, False, 0, False
        if not self._log_varies and (has_speed or not isnan(load)):
            self._note_operating_point(log(max(speed, 1.0)), log(max(load, 1.0)))
        if not any(level > -inf for level in levels):  # A sensor at rest still gives noise, so this one is dead.
            return has_speed or self._quiet_seconds < SHORTEST_STOP, False, 0, False
        if self._log_varies and has_speed:
            return True, True, 0, False
        self._steps.add(levels, kurtosis, facts.interval, -log(SILENCE if has_speed else IDLE_SPEED))
        started = self._steps.has_new_main
        if not has_speed and self._steps.has_just_risen and self._is_start(facts):
            self._steps, started = LevelSteps(), True
            self._steps.add(levels, kurtosis, facts.interval)
        sensor_is_off = has_speed and self._steps.drop > -log(SILENCE)
        # A speed that has never changed may be a set point.
        self._working = self._steps.drop < IDLE_DROP or (has_speed and self._log_shows_stops and not sensor_is_off)
        self._quiet_seconds = 0.0 if self._working else self._quiet_seconds + facts.interval
        running = self._quiet_seconds < SHORTEST_STOP or sensor_is_off
        return running, self._working, 0 if self._log_varies else self._steps.number, started

    def _is_working_speed(self, speed: float, facts: Facts) -> bool:
        self._speeds.append(speed)
        lasting = sorted(self._speeds)[1]  # One wild reading is no top speed.
        self._top_speed = max((facts.speed_rpm or 0.0) if self._top_speed is None else self._top_speed, lasting)
        self._slow_rows = self._slow_rows + 1 if CRAWL * self._top_speed < speed < IDLE_SPEED * self._top_speed else 0
        if self._slow_rows * facts.interval > LONG_WEEKEND:  # No machine idles so long.
            self._top_speed = lasting
        return speed >= max(SLOWEST_RPM, IDLE_SPEED * self._top_speed)

    def _is_start(self, facts: Facts) -> bool:
        before, step, loudest = self._rows - RISE_SNAPSHOTS, EARLY_START, LOUDEST_IDLE
        if before > EARLY_SNAPSHOTS:
            step, loudest = WEEKEND_START if before * facts.interval <= LONG_WEEKEND else LATE_START, LOUDEST_REST
        return self._steps.first_level < log(loudest * (one_g(facts.units) or inf)) and self._steps.is_start(step)

    def _note_operating_point(self, speed: float, load: float) -> None:
        """Once the log has shown a second working point, it is trusted to explain the level."""
        self._first_speed = speed if isnan(self._first_speed) else self._first_speed
        self._first_load = load if isnan(self._first_load) else self._first_load
        self._log_varies = abs(speed - self._first_speed) > LIKE_SPEED or abs(load - self._first_load) > LIKE_LOAD


def logged_operation(rows: "Bearing") -> np.ndarray:
    """Each row's own speed and load, or NaN. Those of the facts say nothing of whether the shaft turns."""
    return np.abs([rows.logged.speed_rpm, rows.logged.load_newtons]) if rows.logged else np.full((2, len(rows)), nan)
