"""A bearing's age as running time, from the time that has elapsed. Each age rests on the past alone.

A logger that falls silent has stopped with its machine. A machine that is visited now and then runs on in between.
So a gap is a pause only if steady logging came before it.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from rulcore.core.facts import Facts

GAP = 3.0
"""A step is a gap if it is more than this many times the pace."""
PACE_STEPS = 5
"""The pace is the median of so many steps."""
FEWEST_STEPS, FEWEST_MINUTES = 4, 10.0
"""Logging lasts at least this long without a gap. A few measurements on one visit do not."""
LONGEST_VISIT, LONGEST_PAUSE = 2 * 60.0, 100.0
"""Measuring for fewer minutes is a visit too, if the gap after it is more than so many times as long."""
SLOWEST_PACE = 6 * 60.0
"""In minutes. Anything rarer cannot tell a night's stop, and is taken for visits."""


@dataclass(frozen=True)
class HourMeter:
    """Fed a life in pieces, it gives exactly the ages that it gives for the whole, and its state does not grow."""

    facts: Facts
    _last: tuple[float, float, float] | None = None
    """The number, elapsed minutes and age of the last snapshot."""
    _uncounted: float = 0.0
    _steps: tuple[float, ...] = (np.inf,) * PACE_STEPS
    _stretch: tuple[float, float] = (0.0, 0.0)
    """The number and elapsed minutes of the first snapshot since the last gap."""
    _was_logging: bool = False
    """Whether the stretch before that one was logging. A restart may fail, and be followed by a second pause."""

    def advanced(
        self, snapshots: np.ndarray, elapsed_minutes: np.ndarray, running: np.ndarray, shares: ArrayLike = np.nan
    ) -> tuple[np.ndarray, "HourMeter"]:
        """The ages in minutes of further snapshots, and the meter after them.

        The time up to a stopped snapshot does not count. A pause counts as one step, and so does each missing number.
        But where a log gives the `shares` of the steps in which the machine ran, those count.
        """
        if not len(snapshots):
            return np.empty(0), self
        prior, first = 60 * self.facts.prior_hours, (float(snapshots[0]), float(elapsed_minutes[0]))
        shares = np.broadcast_to(shares, len(snapshots))
        if self._last is None:
            before = first[1] if self.facts.follows_replacement else 0.0
            started = replace(self, _last=(*first, age := first[1] - before + prior), _uncounted=before, _stretch=first)
            ages, meter = started.advanced(snapshots[1:], elapsed_minutes[1:], running[1:], shares[1:])
            return np.append(age, ages), meter

        numbers, elapsed = np.append(self._last[0], snapshots), np.append(self._last[1], elapsed_minutes)
        counts, minutes = np.diff(numbers), np.diff(elapsed)
        steps = np.append(self._steps, minutes / counts)
        pace = np.sort(sliding_window_view(steps[:-1], PACE_STEPS))[:, PACE_STEPS // 2]
        idle = np.where(running, 0.0, minutes)
        stretch, was_logging = self._stretch, self._was_logging
        for row in np.flatnonzero(steps[PACE_STEPS:] > GAP * pace).tolist():
            shortest = np.clip(minutes[row] / LONGEST_PAUSE, FEWEST_MINUTES, LONGEST_VISIT)
            is_logging = numbers[row] - stretch[0] >= FEWEST_STEPS and elapsed[row] - stretch[1] >= shortest
            if (is_logging or was_logging) and pace[row] <= SLOWEST_PACE and running[row]:
                idle[row] = minutes[row] - counts[row] * pace[row]
            stretch, was_logging = (numbers[row + 1], elapsed[row + 1]), bool(is_logging)

        # A speed that never dropped while the machine stood is a set point.
        idle = np.where((counts == 1) & ((shares < 1) | (running & (shares == 1))), (1 - shares) * minutes, idle)
        uncounted = np.cumsum(np.append(self._uncounted, idle))[1:]
        # So that rounding can neither age a stopped bearing nor make one younger.
        ages = np.where(idle < minutes, elapsed[1:] - uncounted + prior, 0)
        ages = np.maximum.accumulate(np.append(self._last[2], ages))
        last, recent = (numbers[-1], elapsed[-1], ages[-1]), tuple(steps[-PACE_STEPS:])
        return ages[1:], HourMeter(self.facts, last, uncounted[-1], recent, stretch, was_logging)
