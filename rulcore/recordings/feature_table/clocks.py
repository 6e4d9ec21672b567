"""Finding and reading the columns that say when a row was taken: snapshot numbers, dates and ages."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.dates.series import read_times
from rulcore.recordings.feature_table.headings import TimeHeading, is_row_label, key_of, words
from rulcore.recordings.feature_table.sheets import Sheet

_LARGEST_SNAPSHOT = 10**9
_LARGEST_TIME = 1e19  # Unix time in nanoseconds.
_NUMERIC_DATE = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?|[12]\d{9}(\d{3})*([.,]\d*)?")  # Or Unix time.
_DATE = re.compile(r"\d[-/.]\d\d?[-/.]\d|[a-z]{3}.*\d{4}|\d-[a-z]{3}-\d|\d{8}[T_ ]\d", re.IGNORECASE)
_WHOLE_DATE = re.compile(r"(19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?![\da-su-z])|\d\d?[-/.]\w{1,3}[-/.](19|20)\d\d(?!\d)")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_DURATION = re.compile(r"(?:(\d+) ?d(?:ays?)?,? )?(\d+):(\d\d?)(?::(\d+(?:\.\d+)?))?")
_LOCAL_TIME = re.compile(r"\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?(?: \d{4})?$(?<![-+]\d\d:\d\d)", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T]00:00:00(\.0*)?$")


class Kind(Enum):
    """What a column of times holds, from the most telling to the least."""

    AGE_MINUTES = auto()
    DATES = auto()
    AGE = auto()
    ELAPSED = auto()
    """Seconds from a start that is not known."""
    WRAPPING = auto()
    """Seconds on a clock that may start again, such as the time of day."""
    UNITLESS = auto()


@dataclass(frozen=True)
class Clock:
    """The time of each row, or NaN where its cell is empty. It is in seconds, unless `AGE_MINUTES` or `UNITLESS`."""

    heading: str
    kind: Kind
    values: np.ndarray
    places: list[int]
    is_uncertain: bool = False
    """Whether only the differences between its dates can be trusted."""
    is_local: bool = False
    """Whether its dates name no UTC offset, so that they may change to summer time."""
    has_offset: bool | None = None
    changes: np.ndarray | None = None
    """What has been taken off the values for summer time, if anything."""

    @property
    def is_running_time(self) -> bool:
        return self.kind in (Kind.AGE_MINUTES, Kind.AGE) and "elapsed" not in self.heading.lower()


def read_snapshots(sheet: Sheet, place: int) -> np.ndarray:
    cells = sheet.cells
    numbers = cells.numbers([place])[0]
    if (bad := np.flatnonzero((numbers != numbers.round()) | (numbers < 0) | (numbers > _LARGEST_SNAPSHOT))).size:
        cell = cells.frame[int(bad[0]), place]
        raise cells.error(bad[0], f"snapshot {cell!r} is not a whole number from 0 to {_LARGEST_SNAPSHOT:,}")
    # 1.000 could be one or a thousand.
    if (grouped := sheet.column(place).str.contains(r"^\d+[.,]\d{3}$")).any() and not grouped.all():
        raise cells.error(grouped.arg_true()[0], "write the snapshot without a thousands separator")
    return numbers.astype(np.int64)


def find_clocks(
    sheet: Sheet, places: list[int], features: list[int], time_format: str | None, interval: float | None
) -> list[Clock]:
    """The clocks among the columns that are no features, the most telling first."""
    firsts = {place: next(filter(None, sheet.column(place)), "") for place in places}
    named = {place: heading for place in places if (heading := TimeHeading.of(sheet.headings[place])) and firsts[place]}
    clocks = []
    if dated := _date_columns(sheet, firsts, named, time_format):
        try:
            clocks.append(_read_dates(sheet, dated, time_format, interval))
        except RulcoreError:
            # Beside snapshot numbers, a column that is not headed as a time may be a file name or a remark.
            if dated[0] in named or "snapshot" not in map(key_of, sheet.headings):
                raise
    for place, heading in named.items():
        if place not in dated and (clock := _read_elapsed(sheet, place, heading, features)):
            clocks.append(clock)
    return sorted(clocks, key=lambda clock: (clock.kind.value, "time" not in clock.heading.lower()))


def _date_columns(
    sheet: Sheet, firsts: dict[int, str], named: dict[int, TimeHeading], time_format: str | None
) -> list[int]:
    """The column of dates, and that of the times of day if it is apart; or the columns from year to second."""
    by_name = {words(sheet.headings[place]): place for place in named}
    if {"year", "month", "day"} <= by_name.keys():
        return [by_name[part] for part in ("year", "month", "day", "hour", "minute", "second") if part in by_name]

    def holds_dates(place: int) -> bool:
        first, is_label = firsts[place], is_row_label(sheet.headings[place])
        if place not in named and not is_label:  # Under any other heading, only plain dates that vary count.
            return bool(_WHOLE_DATE.match(first)) and sheet.column(place).n_unique() > 1
        if place in named and (named[place].is_age or _TIME_OF_DAY.match(first)):
            return False
        if sheet.is_numeric(place):
            return bool(_NUMERIC_DATE.fullmatch(first))
        return bool(_DATE.search(first) or (time_format and first))

    dates = max(filter(holds_dates, firsts), key=lambda place: sheet.column(place).n_unique(), default=None)
    if dates is None:
        return []
    has_no_time = not _TIME_OF_DAY.search(_MIDNIGHT.sub("", firsts[dates]))
    times = [place for place in named if has_no_time and not named[place].is_age and _TIME_OF_DAY.match(firsts[place])]
    return [dates, *times[:1]]


def _read_dates(sheet: Sheet, places: list[int], time_format: str | None, interval: float | None) -> Clock:
    heading = " and ".join(sheet.headings[place] or "the first column" for place in places)
    rows = list(zip(*map(sheet.column, places), strict=True))
    known = np.array([all(row) for row in rows])
    texts = [_joined(row) for row in rows if all(row)]
    values = np.full(len(rows), np.nan)
    read = partial(
        read_times, texts, where=f"{sheet.cells.path}, {heading}", time_format=time_format, interval=interval
    )
    is_local = bool(texts and _LOCAL_TIME.search(texts[0]))
    try:
        values[known], has_offset = read()
    except RulcoreError:
        values[known], _ = read(ages_only=True)  # Those within one day are certain, whichever day it is.
        return Clock(heading, Kind.DATES, values, places, is_uncertain=True)
    return Clock(heading, Kind.DATES, values, places, is_local=is_local, has_offset=has_offset)


def _joined(parts: tuple[str, ...]) -> str:
    if len(parts) > 2:
        return "{}-{:0>2}-{:0>2} {:0>2}:{:0>2}:{:0>2}".format(*parts, 0, 0, 0)
    return parts[0] if len(parts) == 1 else f"{_MIDNIGHT.sub('', parts[0])} {parts[1]}"


def _read_elapsed(sheet: Sheet, place: int, heading: TimeHeading, features: list[int]) -> Clock | None:
    name = sheet.headings[place]
    if not sheet.is_numeric(place):
        matches = [_DURATION.fullmatch(cell) for cell in sheet.column(place)]
        if not all(matches):
            return None
        values = np.array([match.groups("0") for match in matches if match], float) @ [86400, 3600, 60, 1]
        wraps = Kind.WRAPPING if values.max() < 86400 else Kind.ELAPSED
        return Clock(name, Kind.AGE if heading.is_age else wraps, values, [place])
    # Features beside it settle the decimal mark, so that 1.200 seconds is not taken for 1.2.
    values = sheet.cells.numbers([place, *features[:3]], allow_missing=True)[0]
    if (huge := np.flatnonzero(np.abs(values) > _LARGEST_TIME)).size:
        raise sheet.cells.error(huge[0], f"{name} is too large to be a time")
    if heading.seconds is None:
        return Clock(name, Kind.UNITLESS, values, [place])
    if heading.seconds == 60 and words(name).startswith("age"):
        return Clock(name, Kind.AGE_MINUTES, values, [place])
    wraps = Kind.WRAPPING if words(name) in ("day", "hour", "minute", "second") else Kind.ELAPSED
    return Clock(name, Kind.AGE if heading.is_age else wraps, values * heading.seconds, [place])
