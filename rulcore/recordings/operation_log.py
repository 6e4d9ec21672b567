"""What the file that the key ``operation`` names says of a bearing's snapshots, and of the time between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.hour_meter import GAP, PACE_STEPS
from rulcore.core.operation import Operation, as_datetimes, as_unix_seconds
from rulcore.core.running import IDLE_SPEED, SLOWEST_RPM
from rulcore.core.timekeeping import GIVE_ZONE, Timekeeping
from rulcore.recordings.log_rows import LogRows, read_log
from rulcore.recordings.recording import Snapshot

LONGEST_SILENCE = 3.0
"""In units of the log's longest step. After its last row, a value holds for so long."""
FEWEST_ROWS = 10
"""A log with fewer is a list of changes, whose last holds for good."""
SUREST_RPM = 60.0
"""With no stated speed to compare it with, a lower one may be the tachometer's noise."""
_END_BYTES = (2**14, 2**17, 2**20)


@dataclass(frozen=True)
class OperationLog:
    """What the file at `path` says of the bearing with these `facts`. It is read again whenever it has changed."""

    path: Path
    facts: Facts
    time_format: str | None = None
    clock: Timekeeping = field(default_factory=Timekeeping)
    """That of the snapshots."""

    def at(self, numbers: np.ndarray, times: np.ndarray, *, recent: bool = False) -> Operation:
        """For consecutive snapshots with these numbers and Unix times, each from the rows that are not after it.

        `recent` says that they are likely to be near the log's end, which then spares reading the rest.
        """

        def suffice(rows: LogRows) -> bool:
            if rows.numbers is not None:
                return bool((rows.numbers <= numbers[0]).any())
            rows, own = self._aligned(rows, times)
            assert rows.times is not None
            earlier = rows.times <= own[0]
            fewest = {"speed_rpm": PACE_STEPS + 1, "load_newtons": 1}
            return all((earlier & filled).sum() >= fewest[name] for name, filled in rows.filled.items()) and bool(
                (rows.times >= own[-1]).any() or not np.isnan(list(self._held(rows, own[-1:]).values())).any()
            )

        rows = self._rows(suffice if recent else None)
        if rows and rows.numbers is None:
            if np.isnan(times).any():
                raise RulcoreError(
                    f"{self.path} goes by time, but the snapshots of {self.facts.full_name} have none. Give the log a "
                    "column snapshot, or put the times in the files' names."
                )
            rows, steady = self._aligned(rows, times)
            held = self._held(rows, steady)
            if "speed_rpm" in held:
                shares = _running_shares(*_series(rows, "speed_rpm"), steady, self.facts.speed_rpm)
                held["running_share"] = np.where(np.isnan(held["speed_rpm"]), np.nan, shares)
            return Operation.of(len(numbers), time=None, **held)
        return self._by_number(rows, numbers) if rows else Operation.of(len(numbers))

    def timed(self, snapshots: Sequence[Snapshot], *, recent: bool = False) -> Sequence[Snapshot]:
        """Snapshots that have no times of their own take the log's, and their ages with them.

        With `recent`, only the steps between the last few ages are certain, which spares reading the whole log.
        """
        if snapshots[0].time is not None:
            return snapshots
        numbers = np.array([one.number for one in snapshots])

        def suffice(rows: LogRows) -> bool:
            return rows.numbers is not None and bool((rows.numbers <= numbers[-4:][0]).any())

        rows = self._rows(suffice if recent else None)
        if not rows or rows.times is None or rows.numbers is None:
            return snapshots
        every = np.union1d(numbers, rows.numbers)  # So that a part is aged as the whole.
        times = as_unix_seconds(self._by_number(rows, every).time)
        if not len(known := np.flatnonzero(~np.isnan(times))):
            return snapshots
        if (backwards := np.flatnonzero(np.diff(times[known]) <= 0)).size:
            raise RulcoreError(
                f"{self.path}: the time of snapshot {every[known[backwards[0] + 1]]:.0f} is not after that of the one "
                "before. Correct it, and give UTC offsets if the clocks change."
            )
        ages = (every[known[0]] - 1) * self.facts.interval + times[known] - times[known[0]]
        # Where the log has a gap or has yet to arrive, the numbers count.
        beyond = np.maximum(numbers - every[known[-1]], 0) + np.minimum(numbers - every[known[0]], 0)
        ages = np.interp(numbers, every[known], ages) + beyond * self.facts.interval
        own = zip(snapshots, ages.tolist(), times[np.searchsorted(every, numbers)].tolist(), strict=True)
        return [replace(one, age_seconds=age, time=time if time == time else None) for one, age, time in own]

    def reaches(self, number: int, time: float | None) -> bool:
        """Whether rows that are yet to come can no longer change what it says of a snapshot."""
        if not (rows := self._rows(lambda rows: True)):
            return False
        if rows.numbers is not None:
            return bool((rows.numbers >= number).any())
        rows, (own,) = self._aligned(rows, np.array([time], float))
        return bool((rows.times >= own).any())

    def has_offset(self) -> bool | None:
        """Whether its times have one, if it has any."""
        return rows.has_offset if (rows := self._rows(lambda rows: True)) else None

    def _aligned(self, rows: LogRows, times: np.ndarray) -> tuple[LogRows, np.ndarray]:
        """The rows and the snapshots' times, on one clock."""
        assert rows.times is not None
        if self.clock.is_unlike(rows.has_offset) and not self.clock.zone:
            raise RulcoreError(
                f"{self.path} has times {'with' if rows.has_offset else 'without'} a UTC offset, unlike the snapshots "
                f"of {self.facts.full_name}, so the two may be hours apart. {GIVE_ZONE}."
            )
        own, logged = self.clock.on_one_clock(times, rows.times, bool(rows.has_offset))
        return replace(rows, times=logged), own

    def _rows(self, suffice: Callable[[LogRows], bool] | None) -> LogRows | None:
        """The bearing's last rows, if those `suffice`, or else all."""
        for size in _END_BYTES if suffice else ():
            if not (rows := read_log(self.path, self.time_format, size)):
                break
            own = rows.of_bearing(self.facts)
            local = own.times if own.numbers is None and not own.has_offset else None
            if local is not None and self.clock.may_repeat(local[:1]).any():
                continue  # Only the rows before tell whether the clock has been put back.
            if suffice and suffice(own):
                return own
        return (rows := read_log(self.path, self.time_format)) and rows.of_bearing(self.facts)

    @staticmethod
    def _held(rows: LogRows, times: np.ndarray) -> dict[str, np.ndarray]:
        """Each value holds until the next. The last must not hold for good, in case the export has stopped."""
        assert rows.times is not None
        known = np.unique(rows.times[~np.isnan(rows.times)])
        end = known[-1] + LONGEST_SILENCE * np.diff(known).max() if len(known) >= FEWEST_ROWS else np.inf
        held = {}
        for name in rows.values:
            logged, values = _series(rows, name)
            held[name] = np.where(times > end, np.nan, np.append(np.nan, values)[_rows_until(logged, times)])
        return held

    def _by_number(self, rows: LogRows, numbers: np.ndarray) -> Operation:
        assert rows.numbers is not None
        logged, places, counts = np.unique(rows.numbers, return_index=True, return_counts=True)
        if (counts > 1).any():
            raise RulcoreError(
                f"{self.path} has snapshot {logged[counts.argmax()]} more than once. Remove the repeats, or tell the "
                "bearings apart in a column bearing."
            )
        places = np.where(np.isin(numbers, logged), np.append(places, -1)[np.searchsorted(logged, numbers)], -1)
        found = {name: np.append(values, np.nan)[places] for name, values in rows.values.items()}
        time = None if rows.times is None else as_datetimes(np.append(rows.times, np.nan)[places])
        return Operation.of(len(numbers), time=time, **found)


def _series(rows: LogRows, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A column's times and values, in order."""
    assert rows.times is not None
    usable = np.flatnonzero(rows.filled[name] & ~np.isnan(rows.times))
    order = usable[np.argsort(rows.times[usable], kind="stable")]
    return rows.times[order], rows.values[name][order]


def _rows_until(logged: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted(logged, times + 1e-6, side="right")


def _running_shares(logged: np.ndarray, speeds: np.ndarray, times: np.ndarray, stated: float | None) -> np.ndarray:
    """The share of the time since the snapshot before in which the shaft turned, where the log shows most of that."""
    shares = np.full(len(times), np.nan)
    firsts, stops = _rows_until(logged, times[:-1]) - 1, np.searchsorted(logged, times[1:] - 1e-6)
    for row in np.flatnonzero((firsts >= 0) & (stops > firsts + 1)).tolist():
        first, stop = firsts[row], stops[row]
        seconds = np.diff(np.concatenate([times[row : row + 1], logged[first + 1 : stop], times[row + 1 : row + 2]]))
        values, whole = speeds[first:stop], times[row + 1] - times[row]
        if (known := seconds[values >= 0].sum()) < whole / 2 or not (stated or np.nanmax(values) >= SUREST_RPM):
            continue
        # A percentile, since one wild reading is no top speed.
        top = max(stated or 0, np.sort(values[values >= 0])[int(0.99 * np.count_nonzero(values >= 0))])
        turns = values >= max(SLOWEST_RPM, IDLE_SPEED * top)
        share = 1 - seconds[(values >= 0) & ~turns].sum() / known
        # A log that falls silent at speed may have been switched off with its machine.
        if seconds[longest := int(seconds.argmax())] > whole / 2 and turns[longest]:
            steps = np.diff(logged[max(first + longest - PACE_STEPS, 0) : first + longest + 1])
            if share == 1 or (len(steps) == PACE_STEPS and seconds[longest] > GAP * np.median(steps)):
                continue
        shares[row + 1] = share if turns.any() else 0
    return shares
