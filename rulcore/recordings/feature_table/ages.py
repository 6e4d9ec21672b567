"""The order and the ages of a table's rows, from its snapshot numbers and its columns of time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.dates.summer_time import clock_changes
from rulcore.recordings.feature_table.clocks import Clock, Kind
from rulcore.recordings.feature_table.sheets import Sheet

_MOST_TIES = 0.05
"""The share of rows that may have the time of the row before, by chance."""


@dataclass(frozen=True)
class Timeline:
    """One bearing's rows in order. `step` is the usual seconds from snapshot to snapshot, if the table tells.

    `clock` gave the `times`, and `others` are the rest of those that have values for the bearing.
    """

    rows: np.ndarray
    snapshots: np.ndarray
    clock: Clock | None
    times: np.ndarray | None
    step: float | None
    others: Sequence[Clock] = ()

    @property
    def is_aged(self) -> bool:
        return self.clock is not None and self.clock.kind in (Kind.AGE_MINUTES, Kind.AGE)

    @property
    def dates(self) -> np.ndarray | None:
        """In Unix seconds, by the clock as it was written."""
        for clock in filter(None, (self.clock, *self.others)):
            if clock.kind is Kind.DATES and not clock.is_uncertain:
                times = self.times if clock is self.clock and self.times is not None else clock.values[self.rows]
                return times if clock.changes is None else times + clock.changes[self.rows]
        return None

    @property
    def has_offset(self) -> bool | None:
        return next((one.has_offset for one in (self.clock, *self.others) if one and one.kind is Kind.DATES), None)

    def running_minutes(self, elapsed: np.ndarray) -> tuple[Clock, np.ndarray] | None:
        """The running time, if a column states it finely enough to tell one row from the next."""
        if self.clock and self.clock.is_running_time:
            return self.clock, elapsed
        for clock in (clock for clock in self.others if clock.is_running_time):
            minutes = clock.values[self.rows] / (1 if clock.kind is Kind.AGE_MINUTES else 60)
            known = ~np.isnan(minutes)  # An empty cell takes the reading before it, or else the first.
            minutes = minutes[known][np.maximum(known.cumsum() - 1, 0)]
            steps, longest = np.diff(minutes), np.diff(elapsed).max(initial=0)
            is_fine = clock.kind is Kind.AGE_MINUTES or not len(steps) or ((steps > 0) & (steps <= 1.5 * longest)).any()
            if is_fine and minutes[0] >= 0 and (steps >= 0).all():
                return clock, minutes
        return None

    def elapsed_minutes(self, interval: float) -> np.ndarray:
        if self.clock is None or self.times is None:
            return (self.snapshots - 1) * interval / 60
        if self.is_aged:
            return self.times if self.clock.kind is Kind.AGE_MINUTES else self.times / 60
        return ((self.snapshots[0] - 1) * interval + (self.times - self.times[0])) / 60


def timeline(
    sheet: Sheet, name: str, rows: np.ndarray, numbers: np.ndarray | None, clocks: list[Clock], interval: float | None
) -> Timeline:
    """Put a bearing's rows in order, by their `numbers` if there are any, and time them by the best of the clocks."""
    clocks = [clock for clock in clocks if not np.isnan(clock.values[rows]).all()]
    written = rows if numbers is None else rows[np.argsort(numbers[rows], kind="stable")]
    clocks = [_without_summer_time(clock, written) for clock in clocks]
    # The day of the test, on every row, says less than the seconds since its start.
    clocks.sort(key=lambda clock: len(np.unique(clock.values[rows])) < (1 - _MOST_TIES) * len(rows))
    if _are_dated_ages(clocks, written, is_numbered=numbers is not None):
        clocks.sort(key=lambda clock: clock.kind is not Kind.DATES)
    if numbers is None:
        if not clocks:
            raise sheet.cells.error(rows[0], f"{name} has neither snapshot numbers nor times that can be read")
        clock: Clock | None = clocks[0]
        if clocks[0].kind is not Kind.WRAPPING:
            rows = rows[np.argsort(clocks[0].values[rows], kind="stable")]
        snapshots = np.arange(1, len(rows) + 1)
    else:
        rows = written
        if (repeats := np.flatnonzero(np.diff(numbers[rows]) == 0)).size:
            raise _repeat(sheet, rows, repeats[0], f"snapshot {numbers[rows[repeats[0]]]} of {name}", "Remove one")
        snapshots = numbers[rows] + (numbers[rows[0]] == 0)
        clock = next((clock for clock in clocks if _can_time(clock, rows)), None)
    if clock is None:
        return Timeline(rows, snapshots, None, None, None, clocks)

    times = clock.values[rows]
    if (empty := np.flatnonzero(np.isnan(times))).size:
        raise sheet.cells.error(rows[empty[0]], f"{clock.heading} is empty. Fill it in, or remove the row")
    if clock.kind is not Kind.AGE_MINUTES:
        pace = None if clock.kind is Kind.UNITLESS else interval
        times = _without_ties(sheet, name, rows, times, pace, is_numbered=numbers is not None)
    _refuse_disorder(sheet, name, rows, clock, times, is_numbered=numbers is not None)
    steps = np.diff(times) / np.diff(snapshots)
    step = float(np.median(steps[steps > 0])) if steps.any() else None
    others = [other for other in clocks if other is not clock]
    if clock.kind is Kind.UNITLESS:
        if interval is None:
            raise RulcoreError(
                f"{sheet.cells.path} does not give the unit of {clock.heading}. Name it in the heading, as in "
                f"'{clock.heading} (s)' or '{clock.heading} (h)', or give the usual seconds between rows as --interval."
            )
        return Timeline(rows, snapshots, clock, (times * interval / (step or 1)).round(3), None, others)
    return Timeline(
        rows, snapshots, clock, times, step and step * (60 if clock.kind is Kind.AGE_MINUTES else 1), others
    )


def _are_dated_ages(clocks: list[Clock], rows: np.ndarray, *, is_numbered: bool) -> bool:
    """Whether dates beside ``age_minutes`` can time the rows. They go on through a stop, as the ages do not."""
    values = {clock.kind: clock.values[rows] for clock in clocks if not clock.is_uncertain}
    if not {Kind.AGE_MINUTES, Kind.DATES} <= values.keys():
        return False
    ages, dates = values[Kind.AGE_MINUTES], values[Kind.DATES]
    order = np.arange(len(rows)) if is_numbered else np.argsort(dates)
    return bool((np.diff(dates[order], prepend=-np.inf) > 0).all() and (np.diff(ages[order], prepend=0) >= 0).all())


def _without_summer_time(clock: Clock, rows: np.ndarray) -> Clock:
    """The clock as it was set at the first of these rows."""
    if not clock.is_local or not (changes := clock_changes(clock.values[rows])).any():
        return clock
    everywhere = np.zeros(len(clock.values))
    everywhere[rows] = changes
    return replace(clock, values=clock.values - everywhere, changes=everywhere)


def _can_time(clock: Clock, rows: np.ndarray) -> bool:
    """Snapshot numbers say more than a clock with no unit, or than one that stalls or starts again."""
    if clock.kind in (Kind.AGE_MINUTES, Kind.DATES):
        return True
    return clock.kind is not Kind.UNITLESS and bool((np.diff(clock.values[rows]) > 0).all())


def _without_ties(
    sheet: Sheet, name: str, rows: np.ndarray, times: np.ndarray, interval: float | None, *, is_numbered: bool
) -> np.ndarray:
    """Spread rows that share a time over a tick of the clock, unless they look like repeats or other bearings."""
    steps = np.diff(times)
    if not (ties := np.flatnonzero(steps == 0)).size:
        return times
    starts = np.flatnonzero(np.append(True, steps != 0))
    counts = np.diff(starts, append=len(times))
    tick = math.gcd(*(round(1000 * step) for step in steps)) / 1000 or math.inf
    is_explained = interval and (is_numbered or (counts.max() - 1) * interval < tick)
    if not is_explained:
        apart = ties[(np.diff(rows)[ties] > 1) & (not is_numbered)]
        if len(apart) or len(ties) > _MOST_TIES * len(rows):
            remedy = "If the clock is too coarse to tell them apart, give --interval. Otherwise remove one"
            raise _repeat(sheet, rows, (apart if len(apart) else ties)[0], f"this time of {name}", remedy)
    pace = np.minimum(interval or math.inf, tick / counts)
    return times + (np.arange(len(times)) - starts.repeat(counts)) * pace.repeat(counts)


def _repeat(sheet: Sheet, rows: np.ndarray, first: int, what: str, remedy: str) -> RulcoreError:
    cause = f"{what} is already on {sheet.cells.place} {sheet.cells.lines[rows[first]]}"
    return sheet.cells.error(rows[first + 1], f"{cause}. {remedy}, or tell the bearings apart in the column bearing")


def _refuse_disorder(
    sheet: Sheet, name: str, rows: np.ndarray, clock: Clock, times: np.ndarray, *, is_numbered: bool
) -> None:
    if clock.kind in (Kind.AGE_MINUTES, Kind.AGE) and times[0] < 0:
        raise sheet.cells.error(rows[0], f"{clock.heading} of {name} is below zero")
    may_stand = is_numbered and clock.kind is Kind.AGE_MINUTES
    if (backwards := np.flatnonzero(np.diff(times) < 0 if may_stand else np.diff(times) <= 0)).size:
        remedy = "Correct it, or remove the column"
        if clock.kind is Kind.WRAPPING:
            remedy = "Give each row its date and time in full, or a snapshot number"
        elif clock.kind is Kind.DATES:
            remedy = "Write the times in full with their UTC offsets, or remove the column and give --interval"
        cause = f"{clock.heading} of {name} does not rise with its snapshots. {remedy}"
        raise sheet.cells.error(rows[backwards[0] + 1], cause)
