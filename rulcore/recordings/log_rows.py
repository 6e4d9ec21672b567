"""Reading the rows of an operation log, as a historian exports them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.forks import uses_polars
from rulcore.core.notes import logger
from rulcore.core.operation import CONDITIONS
from rulcore.recordings.dates.series import GIVE_FORMAT
from rulcore.recordings.feature_table.clocks import Clock, Kind, find_clocks, read_snapshots
from rulcore.recordings.feature_table.columns import condition_values
from rulcore.recordings.feature_table.headings import (
    TimeHeading,
    condition_of,
    is_row_label,
    key_of,
    names_a_machine,
    words,
)
from rulcore.recordings.feature_table.sheets import NoRowsError, Sheet, read_csv, read_sheets
from rulcore.recordings.formats.files import decode, once_per_file, reading

_START_BYTES = 2**12
_GIVE_FORMAT = 'as `operation_time_format` in rulcore.toml, in strptime codes such as "%d-%m-%Y %H:%M"'
_NO_READING = r"^(\D*|#.*|\[-?\d+\]\D*)$"
"""A historian writes words such as "Bad", "I/O Timeout" or "[-11059] No Good Data" where it has none."""


@dataclass(frozen=True)
class LogRows:
    """`values` and `filled` go by heading. A cell that is not filled brings no news, while one such as "Bad" is NaN."""

    path: Path
    lines: np.ndarray
    times: np.ndarray | None
    has_offset: bool | None
    numbers: np.ndarray | None
    owners: dict[str, np.ndarray]
    values: dict[str, np.ndarray]
    filled: dict[str, np.ndarray]

    def only(self, rows: np.ndarray | slice) -> "LogRows":
        times, numbers = (None if column is None else column[rows] for column in (self.times, self.numbers))
        tables = ({key: one[key][rows] for key in one} for one in (self.owners, self.values, self.filled))
        return LogRows(self.path, self.lines[rows], times, self.has_offset, numbers, *tables)

    @cached_property
    def _rows_by_owner(self) -> dict[str, dict[str, np.ndarray]]:
        found = {}
        for key, names in self.owners.items():
            order = np.argsort(names, kind="stable")
            distinct, starts = np.unique(names[order], return_index=True)
            found[key] = dict(zip(distinct.tolist(), np.split(order, starts)[1:], strict=True))
        return found

    def of_bearing(self, facts: Facts) -> "LogRows":
        """Its rows and those that name nobody, with its columns under the names ``speed_rpm`` and ``load_newtons``."""
        chosen, none = [], np.empty(0, int)
        for key, rows in self._rows_by_owner.items():
            name = facts.name if key == "bearing" else facts.machine
            if name or ("bearing" not in self.owners and len(rows) > 1):
                chosen.append(np.union1d(rows.get((name or facts.name).casefold(), none), rows.get("", none)))
        own = reduce(np.intersect1d, chosen) if chosen else slice(None)
        headings = {name: heading for name in CONDITIONS if (heading := self._heading(name, facts))}
        values, filled = ({name: one[key] for name, key in headings.items()} for one in (self.values, self.filled))
        return replace(self, values=values, filled=filled).only(own)

    def _heading(self, name: str, facts: Facts) -> str | None:
        found = [heading for heading in self.values if (condition_of(heading, is_tag=True) or ("",))[0] == name]
        if len(found) < 2:
            return next(iter(found), None)
        for word in filter(None, map(words, (facts.name, facts.machine))):
            if len(own := [heading for heading in found if f"_{word}_" in f"_{words(heading)}_"]) == 1:
                return own[0]
        if own := [heading for heading in found if words(heading) == name]:
            return own[0]
        raise RulcoreError(
            f"{self.path} does not say which of {', '.join(found)[:200]} is of {facts.full_name}. Put the name of the "
            f"bearing or its `machine` in one heading, or head it {name}."
        )


def read_log(path: Path, time_format: str | None, end_bytes: int | None = None) -> LogRows | None:
    """All rows, or None if there are none. With `end_bytes`, just the last, or None if that saves nothing."""
    with reading(path):
        status = path.stat()
    if not status.st_size:  # It has just been rotated.
        return None
    if end_bytes and (status.st_size <= 2 * end_bytes or path.suffix.lower() not in (".csv", ".txt", ".tsv")):
        return None
    return _read_once(path, time_format, end_bytes)


@uses_polars
def _read(path: Path, time_format: str | None, end_bytes: int | None) -> LogRows | None:
    if end_bytes:
        return _read_end(path, time_format, end_bytes)
    try:
        first, *others = read_sheets(path, is_growing=True)
    except NoRowsError:
        return None
    if others:
        raise RulcoreError(f"{path} has several tables. Put the log on one sheet.")
    rows = _parsed(first, time_format)
    known = {found[0] for heading in rows.values if (found := condition_of(heading, is_tag=True))}
    for name in (name for name in CONDITIONS if name not in known):
        for heading in (one for one in first.headings if name.partition("_")[0] in words(one).split("_")):
            logger.warning("Passing over %s in %s. If it is in that unit, head it %s.", heading, path, name)
    return rows


_read_once = once_per_file(_read, files=64)  # The bearings of a machine share a log.


def _read_end(path: Path, time_format: str | None, end_bytes: int) -> LogRows | None:
    """The last rows of a log in order of time. The first are read with them, for the header and to settle the dates."""
    with reading(path), path.open("rb") as file:
        start = file.read(_START_BYTES).rpartition(b"\n")[0] + b"\n"
        file.seek(-end_bytes, 2)
        end = file.read().partition(b"\n")[2]
    try:
        rows = _parsed(read_csv(path, decode(path, start + end).encode(), is_growing=True), time_format)
    except RulcoreError:
        return None  # The whole will tell.
    keys = rows.numbers if rows.times is None else rows.times
    return rows.only(rows.lines > start.count(b"\n")) if keys is not None and (np.diff(keys) >= 0).all() else None


def _parsed(sheet: Sheet, time_format: str | None) -> LogRows:
    import polars as pl

    path, headings = sheet.cells.path, sheet.headings
    keys = {key: place for place, heading in enumerate(headings) if (key := key_of(heading))}
    conditions = {place: found for place, one in enumerate(headings) if (found := condition_of(one, is_tag=True))}
    for name in CONDITIONS:
        bare = [heading for heading in headings if heading.lower() == name.partition("_")[0]]
        if bare and all(name != found for found, _ in conditions.values()):
            raise RulcoreError(f"{path} does not give the unit of {bare[0]}. Head it {name}.")
    clock = _dates(sheet, time_format)
    times, has_offset = (clock.values, clock.has_offset) if clock else (None, None)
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
    is_bad = np.zeros(len(sheet.cells.lines), bool)
    for place, heading in enumerate(headings):
        if words(heading) in ("quality", "status"):
            is_bad |= sheet.column(place).str.contains("(?i)^bad").to_numpy()
        is_label = names_a_machine(heading) or re.fullmatch(r"tag(_?name)?", words(heading))
        if is_label and not (owners or sheet.is_numeric(place)) and sheet.column(place).n_unique() > 1:
            raise RulcoreError(f"{path} seems to tell machines apart under {heading}. Head that machine or bearing.")
    cells = replace(sheet.cells, frame=sheet.cells.frame.select(pl.all().str.replace(_NO_READING, "")))
    columns = cells.numbers(list(conditions), allow_missing=True) if conditions else ()
    values = {
        headings[place]: np.where(is_bad, np.nan, condition_values(sheet, place, column, *conditions[place]))
        for place, column in zip(conditions, columns, strict=True)
    }
    filled = {headings[place]: (sheet.column(place) != "").to_numpy() for place in conditions}
    return LogRows(path, sheet.cells.lines, times, has_offset, numbers, owners, values, filled)


def _dates(sheet: Sheet, time_format: str | None) -> Clock | None:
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
    return dates[0] if dates else None
