"""The file that the key ``operation`` names: speed and load by time or by snapshot, as a historian exports them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.forks import uses_polars
from rulcore.core.operation import CONDITIONS, Operation, as_datetimes, as_unix_seconds
from rulcore.recordings.dates.series import GIVE_FORMAT
from rulcore.recordings.feature_table.ages import Kind, find_clocks, read_snapshots
from rulcore.recordings.feature_table.headings import TimeHeading, condition_columns, is_row_label, key_of
from rulcore.recordings.feature_table.sheets import NoRowsError, Sheet, read_csv, read_sheets
from rulcore.recordings.formats.delimited import decode, reading
from rulcore.recordings.recording import Snapshot

LONGEST_SILENCE = 3.0
"""In units of the log's longest step. After its last row, a value holds for so long."""
FEWEST_ROWS = 10
"""A log with fewer is a list of changes, whose last holds for good."""
_END_BYTES = 2**14
_GIVE_FORMAT = 'as `operation_time_format` in rulcore.toml, in strptime codes such as "%d-%m-%Y %H:%M"'


@dataclass(frozen=True)
class _Rows:
    """A log's rows as written. A cell that is not `filled` brings no news, while one such as "Bad" is NaN."""

    times: np.ndarray | None
    numbers: np.ndarray | None
    owners: dict[str, np.ndarray]
    values: dict[str, np.ndarray]
    filled: dict[str, np.ndarray]
    lines: np.ndarray


@dataclass(frozen=True)
class OperationLog:
    """What the file at `path` says of the bearing with these `facts`. It is read again whenever it has changed."""

    path: Path
    facts: Facts
    time_format: str | None = None

    def at(self, numbers: np.ndarray, times: np.ndarray, *, recent: bool = False) -> Operation:
        """For snapshots with these numbers and Unix times, each from the latest row that is not after it.

        `recent` says that they are likely to be near the log's end, which then spares reading the rest.
        """
        if recent and (rows := self._rows(ends_only=True)):
            found = self._matched(rows, numbers, times)
            if not any(np.isnan(getattr(found, name)).any() for name in rows.values):
                return found
        rows = self._rows(ends_only=False)
        return self._matched(rows, numbers, times) if rows else Operation.of(len(numbers))

    def timed(self, snapshots: Sequence[Snapshot], *, recent: bool = False) -> Sequence[Snapshot]:
        """Snapshots that have no times of their own take the log's, and their ages with them.

        With `recent`, only the steps between the last few ages are certain, which spares reading the whole log.
        """
        if snapshots[0].time is not None:
            return snapshots
        numbers, rows = np.array([one.number for one in snapshots]), self._rows(ends_only=True) if recent else None
        if not (rows and rows.numbers is not None and (rows.numbers[self._own(rows)] <= numbers[-4:][0]).any()):
            rows = self._rows(ends_only=False)
        if not rows or rows.times is None:
            return snapshots
        every = np.union1d(
            numbers, [] if rows.numbers is None else rows.numbers
        )  # So that a part is aged as the whole.
        times = as_unix_seconds(self._matched(rows, every, np.full(len(every), np.nan)).time)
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
        if not (rows := self._rows(ends_only=True) or self._rows(ends_only=False)):
            return False
        keys, wanted = (rows.times, time) if rows.numbers is None else (rows.numbers, number)
        return keys is not None and wanted is not None and bool((keys[self._own(rows)] >= wanted).any())

    def _rows(self, *, ends_only: bool) -> _Rows | None:
        with reading(self.path):
            status = self.path.stat()
        if ends_only and (status.st_size <= 2 * _END_BYTES or self.path.suffix.lower() not in (".csv", ".txt", ".tsv")):
            return None
        return _read(self.path, self.time_format, ends_only, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def _own(self, rows: _Rows) -> np.ndarray:
        own = np.ones(len(rows.lines), bool)
        for key, names in rows.owners.items():
            name = self.facts.name if key == "bearing" else self.facts.machine
            if name or ("bearing" not in rows.owners and (names != names[0]).any()):
                own &= (names == (name or self.facts.name).casefold()) | (names == "")
        return own

    def _matched(self, rows: _Rows, numbers: np.ndarray, times: np.ndarray) -> Operation:
        own = self._own(rows)
        if rows.times is not None and rows.numbers is None and not np.isnan(times).any():
            found = {}
            for name, values in rows.values.items():
                usable = own & rows.filled[name] & ~np.isnan(rows.times)
                found[name] = _held(rows.times[usable], values[usable], times, rows.times[own])
            return Operation.of(len(numbers), time=None, **found)
        if rows.numbers is None:
            raise RulcoreError(
                f"{self.path} goes by time, but the snapshots of {self.facts.full_name} have none. Give the log a "
                "column snapshot, or put the times in the files' names."
            )
        logged, places, counts = np.unique(rows.numbers[own], return_index=True, return_counts=True)
        if (counts > 1).any():
            raise RulcoreError(
                f"{self.path} has snapshot {logged[counts.argmax()]} more than once. Remove the repeats, or tell the "
                "bearings apart in a column bearing."
            )
        places = np.where(np.isin(numbers, logged), np.append(places, -1)[np.searchsorted(logged, numbers)], -1)
        found = {name: np.append(values[own], np.nan)[places] for name, values in rows.values.items()}
        time = None if rows.times is None else as_datetimes(np.append(rows.times[own], np.nan)[places])
        return Operation.of(len(numbers), time=time, **found)


def _held(logged: np.ndarray, values: np.ndarray, times: np.ndarray, all_logged: np.ndarray) -> np.ndarray:
    """Each value holds until the next. The last must not hold for good, in case the export has stopped."""
    order = np.argsort(logged, kind="stable")
    held = np.append(np.nan, values[order])[np.searchsorted(logged[order], times + 1e-6, side="right")]
    if len(known := np.unique(all_logged[~np.isnan(all_logged)])) >= FEWEST_ROWS:
        held[times > known[-1] + LONGEST_SILENCE * np.diff(known).max()] = np.nan
    return held


@lru_cache(maxsize=64)
@uses_polars
def _read(path: Path, time_format: str | None, ends_only: bool, stamp: tuple[int, ...]) -> _Rows | None:
    """The bearings of a machine share a log, and `stamp` lets them share its reading."""
    if ends_only:
        return _read_end(path, time_format)
    try:
        first, *others = read_sheets(path, is_growing=True)
    except NoRowsError:
        return None
    if others:
        raise RulcoreError(f"{path} has several tables. Put the log on one sheet.")
    return _parsed(first, time_format)


def _read_end(path: Path, time_format: str | None) -> _Rows | None:
    """The last rows of a log in order of time. The first are read with them, for the header and to settle the dates."""
    with reading(path), path.open("rb") as file:
        start = file.read(_END_BYTES).rpartition(b"\n")[0] + b"\n"
        file.seek(-_END_BYTES, 2)
        end = file.read().partition(b"\n")[2]
    try:
        rows = _parsed(read_csv(path, decode(path, start + end).encode(), is_growing=True), time_format)
    except RulcoreError:
        return None  # The whole will tell.
    keys = rows.numbers if rows.times is None else rows.times
    if keys is None or not (np.diff(keys) >= 0).all():
        return None
    late = rows.lines > start.count(b"\n")
    owners, values, filled = (
        {name: column[late] for name, column in columns.items()} for columns in (rows.owners, rows.values, rows.filled)
    )
    times, numbers = (None if column is None else column[late] for column in (rows.times, rows.numbers))
    return _Rows(times, numbers, owners, values, filled, rows.lines[late])


def _parsed(sheet: Sheet, time_format: str | None) -> _Rows:
    import polars as pl

    path, headings = sheet.cells.path, sheet.headings
    keys = {key: place for place, heading in enumerate(headings) if (key := key_of(heading))}
    conditions = condition_columns(headings)
    if unclear := [
        h for h in headings if h.lower() in ("speed", "load") and not any(h.lower() in c for c in conditions)
    ]:
        raise RulcoreError(f"{path} does not give the unit of {unclear[0]}. Head it {' or '.join(CONDITIONS)}.")
    times = _times(sheet, time_format)
    numbers = read_snapshots(sheet, keys["snapshot"]) if "snapshot" in keys else None
    if bool(conditions) + (times is not None) + (numbers is not None) < 2:
        raise RulcoreError(
            f"{path} needs a column of dates or of snapshot numbers, and one headed {' or '.join(CONDITIONS)}. "
            f"It has: {', '.join(headings)[:200]}."
        )
    if numbers is not None and numbers.min() == 0:
        numbers = numbers + 1
    owners: dict[str, np.ndarray] = {
        key: np.array([name.casefold() for name in sheet.text(keys[key])])
        for key in ("bearing", "machine")
        if key in keys
    }
    # A historian writes words such as "Bad" or "I/O Timeout" where it has no reading.
    frame = sheet.cells.frame.select(pl.all().str.replace(r"^(\D*|#.*)$", ""))
    places = [place for place, _ in conditions.values()]
    columns = replace(sheet.cells, frame=frame).numbers(places, allow_missing=True) if places else ()
    values = {name: np.abs(column) * conditions[name][1] for name, column in zip(conditions, columns, strict=True)}
    filled = {name: (sheet.column(place) != "").to_numpy() for name, (place, _) in conditions.items()}
    return _Rows(times, numbers, owners, values, filled, sheet.cells.lines)


def _times(sheet: Sheet, time_format: str | None) -> np.ndarray | None:
    """As they are written, since the snapshots' names go by the same clock."""
    places = [
        place
        for place, heading in enumerate(sheet.headings)
        if is_row_label(heading) or TimeHeading.of(heading) or not (key_of(heading) or sheet.is_numeric(place))
    ]
    try:
        dates = [clock for clock in find_clocks(sheet, places, [], time_format, None) if clock.kind is Kind.DATES]
    except RulcoreError as error:
        raise RulcoreError(str(error).replace(GIVE_FORMAT, _GIVE_FORMAT)) from error
    if dates and dates[0].is_uncertain:
        raise RulcoreError(f"{sheet.cells.path} does not tell days from months. Give its format {_GIVE_FORMAT}.")
    return dates[0].values if dates else None
