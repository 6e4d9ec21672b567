"""The times that a series' file names give, and which digits only look like one."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.units import seconds_in
from rulcore.recordings.dates.series import (
    DAY_SECONDS,
    have_same_ages,
    possible_times,
    unix_time,
    unsettled,
    usual_step,
)
from rulcore.recordings.dates.spellings import SPELLINGS, Spelling, Stamp, TimeOfDay, spelling_of

REMEMBERED_NAMES = 2**16
"""The same names are laid out again and again, so what a name says is worked out once."""

_MEASUREMENT = re.compile(r"\d+(?:\.\d+)?(?:rpm|k?hz|kn)(?![a-z])|(?<!\d)rpm\d+", re.IGNORECASE)
_ELAPSED = re.compile(r"\D*(\d{1,9})[ _]?(s|secs?|mins?|h|hrs?|hours?)(?![a-z])\D*", re.IGNORECASE)
_unix_time = lru_cache(maxsize=REMEMBERED_NAMES)(unix_time)


@dataclass(frozen=True)
class NameTimes:
    """A time for each name, and the `rests` of the names. Unless `is_unix`, only the times' differences are certain."""

    times: list[float]
    rests: Sequence[str] = ()
    has_clock: bool = True
    is_unix: bool = True
    has_offset: bool = False

    @property
    def are_distinct(self) -> bool:
        return len(set(self.times)) == len(self.times)


def find_times(
    folder: Path, names: Sequence[str], time_format: str | None = None, interval: float | None = None
) -> NameTimes | None:
    """The times in names, which may be paths through folders named by date. None if not all of them hold one."""
    if time_format and any(fits := [bool(_stamps(spelling_of(time_format), name)) for name in names]):
        if not all(fits):
            raise RulcoreError(f"{folder / names[fits.index(False)]} does not fit the time format {time_format!r}.")
        return _spelt(folder, names, (spelling_of(time_format),), interval)
    files = [name.rpartition("/")[2] for name in names]
    unix = None
    if not math.isnan(_unix_time(files[0])) and not math.isnan(sum(times := list(map(_unix_time, files)))):
        unix = NameTimes(times, [re.sub(r"\d{10,}(?:[.,]\d+)?", "|", name) for name in names], has_offset=True)
        if unix.are_distinct and len(names) > 1:
            return unix
    if files[0] != names[0] or files[-1] != names[-1]:
        own = _spelt(folder, files, SPELLINGS, interval)
        if own and own.has_clock and own.are_distinct and own.is_unix:
            return own
    return _spelt(folder, names, SPELLINGS, interval) or unix or _elapsed(names)


def _elapsed(names: Sequence[str]) -> NameTimes | None:
    """As in t_0min, t_10min. Numbers that rise by one are counts, whatever letter follows them."""
    matches = list(takewhile(bool, map(_ELAPSED.fullmatch, names)))
    times = [int(match[1]) * (seconds_in(match[2].lower()) or 1) for match in matches if match]
    numbers = np.unique([int(match[1]) for match in matches if match])
    if len(times) < len(names) or len(numbers) < 2 or statistics.median_low(np.diff(numbers)) == 1:
        return None
    return NameTimes(times, ["|"] * len(names), is_unix=False)


def without_measurements(name: str) -> str:
    """A speed or a load in a name may vary, but it says nothing of the order."""
    rest = _MEASUREMENT.sub("_", name)
    return rest if re.search("[0-9]", rest) else name


def agree(step: float, interval: float) -> bool:
    return 0.5 <= step / interval <= 2


@lru_cache(maxsize=REMEMBERED_NAMES)
def _stamps(spelling: Spelling, name: str) -> tuple[Stamp, ...]:
    return spelling.stamps(name if spelling.time_format else without_measurements(name))


def _spelt(
    folder: Path, names: Sequence[str], spellings: Sequence[Spelling], interval: float | None
) -> NameTimes | None:
    for spelling in spellings:
        found_in = list(takewhile(bool, (_stamps(spelling, name) for name in names)))
        if len(found_in) < len(names):
            continue
        columns = list(zip(*found_in, strict=False))
        columns.sort(key=_leaves_numbers if spelling.has_short_year else _is_one_day)
        for place, stamps in enumerate(columns):
            if found := _read(folder, names, spelling, stamps, interval):
                # Behind a word, the first number may be the machine's, as in pump_02_01_05_20_06_00.
                may_be_shifted = spelling.has_short_year and re.search(r"[^\W\d_][-_. ]?\|", stamps[0].rest)
                rivals = columns[place + 1 :] if may_be_shifted else []
                return _unrivalled(folder, names, spelling, found, rivals, interval)
    return None


def _unrivalled(
    folder: Path,
    names: Sequence[str],
    spelling: Spelling,
    found: NameTimes,
    rivals: Sequence[Sequence[Stamp]],
    interval: float | None,
) -> NameTimes:
    """Where other digits also make a date and a time of day, only the interval can tell which are meant."""

    def keeps_pace(times: NameTimes | None) -> bool:
        return bool(times and interval and agree(usual_step(np.array(times.times)), interval))

    for stamps in () if keeps_pace(found) else rivals:
        clocks = _times_of_day(stamps, interval)
        if not (clocks and clocks[0].follows and clocks[0].fields > 1):
            continue
        dates = [stamp.date for stamp in stamps]
        readings = possible_times(spelling, dates, clocks, interval, names, str(folder))
        if not have_same_ages([np.array(found.times), *readings]):
            if keeps_pace(rival := _read(folder, names, spelling, stamps, interval)) and rival:
                return rival
            raise unsettled([np.array(found.times), *readings], names, str(folder))
    return found


def _is_one_day(stamps: Sequence[Stamp]) -> bool:
    """Beside a date that moves, one that stands still is the test's start, or a calibration's."""
    return all(stamp.date == stamps[0].date for stamp in stamps)


def _leaves_numbers(stamps: Sequence[Stamp]) -> bool:
    """Of the numbers that may be a date, those are likeliest that a time of day follows, or nothing."""
    clocks = stamps[0].clocks
    is_timed = bool(clocks) and clocks[0].follows and not math.isnan(clocks[0].seconds)
    return not is_timed and bool(re.search(r"\|[-_. ]?\d{1,2}(?!\d)", stamps[0].rest))


def _read(
    folder: Path, names: Sequence[str], spelling: Spelling, stamps: Sequence[Stamp], interval: float | None
) -> NameTimes | None:
    found, dates = _times_of_day(stamps, interval), [stamp.date for stamp in stamps]
    days = len(set(dates))
    if not found and spelling.has_short_year and "".join(dates[0]).isdigit():
        # With nothing else to show for it, 10-10-10 is a date only if it moves, and a day at a time.
        is_daily = days == len(dates) and (interval or DAY_SECONDS) >= DAY_SECONDS / 2
        if not (is_daily or 1 < days < len(dates) or "/" in names[0]):
            return None
    clocks = found or [TimeOfDay(0, rest=stamp.rest) for stamp in stamps]
    readings = possible_times(spelling, dates, clocks, interval, names, str(folder))
    if not readings:
        return None
    if not found and interval and max(Counter(dates).values()) * interval >= 0.9 * DAY_SECONDS:
        # Counted files that fill a day run on into the next.
        readings = [times for times in readings if usual_step(times) == DAY_SECONDS] or readings
    is_unix = len(readings) == 1 and (not spelling.time_format or bool(re.search("%[YyG]", spelling.time_format)))
    rests = [clock.rest for clock in clocks]
    times = NameTimes(readings[0].tolist(), rests, bool(found), is_unix, bool(clocks[0].zone))
    if not have_same_ages(readings):
        raise unsettled(readings, names, str(folder))
    return times


def _times_of_day(stamps: Sequence[Stamp], interval: float | None) -> list[TimeOfDay] | None:
    """The likeliest digits that move like a clock, or else those that stand right behind the date."""
    columns = [
        list(clocks)
        for clocks in zip(*(stamp.clocks for stamp in stamps), strict=False)
        if not math.isnan(sum(clock.seconds for clock in clocks)) and not _is_count(clocks, interval)
    ]
    for column in sorted(columns, key=_stands_still):
        clocks = _without_counts(column, interval)
        moments = {
            (stamp.date, clock.seconds, clock.fraction, clock.zone) for stamp, clock in zip(stamps, clocks, strict=True)
        }
        if clocks[0].follows or (not _stands_still(clocks) and len(moments) == len(stamps)):
            return clocks
    return None


def _stands_still(clocks: Sequence[TimeOfDay]) -> bool:
    return all((clock.seconds, clock.fraction) == (clocks[0].seconds, clocks[0].fraction) for clock in clocks)


def _is_count(clocks: Sequence[TimeOfDay], interval: float | None) -> bool:
    """0001, 0002 and so on read as a time of day until 0060 comes."""
    if not all(clock.bare for clock in clocks):
        return False
    unit = 60 ** (3 - clocks[0].fields)
    seconds = sorted({clock.seconds for clock in clocks})
    is_unpadded = len(clocks[0].bare) % 2 or not clocks[0].bare.isdigit()
    if seconds[-1] // (60 * unit) != (seconds[0] // (60 * unit) if is_unpadded else 0):
        return False  # More than the last two digits are in use.
    starts_at_one = seconds[0] % (60 * unit) == unit
    if len(seconds) == 1:
        return starts_at_one or bool(is_unpadded and not seconds[0] // (60 * unit))
    step = statistics.median_low(later - earlier for earlier, later in pairwise(seconds))
    if unit < 3600 and step == unit and starts_at_one:
        return True
    return not agree(step, interval) if interval else step == unit and bool(is_unpadded or unit == 3600)


def _without_counts(clocks: list[TimeOfDay], interval: float | None) -> list[TimeOfDay]:
    """Behind a time of day, -0500 may be a count rather than a UTC offset, and _001 rather than milliseconds."""
    zones = {clock.zone for clock in clocks}
    if "" in zones and len(zones) > 1 and all(zone.startswith("-") for zone in zones - {""}):
        clocks = [clock._replace(zone="", rest=clock.with_tail) for clock in clocks]
    if clocks[0].bare_fraction:
        steps = np.diff(np.unique([clock.seconds + clock.fraction for clock in clocks]))
        if len(steps) and statistics.median_low(steps) < min(0.0025, (interval or 1) / 2):
            clocks = [clock._replace(fraction=0.0, rest=clock.with_tail) for clock in clocks]
    return clocks
