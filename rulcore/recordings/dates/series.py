"""From a series of written dates to times. What one date leaves open, such as 01-03-24, the whole series may settle."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.dates.spellings import (
    MONTHS,
    SPELLINGS,
    UNIX_TIME,
    ZONE_HOURS,
    Spelling,
    TimeOfDay,
    spelling_of,
)

DAY_SECONDS = 86_400
GIVE_FORMAT = 'with --time-format or `time_format` in rulcore.toml, in strptime codes such as "%d-%m-%Y %H:%M"'

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII)
_MONTH_NUMBERS = {name: number for number, names in enumerate(MONTHS, 1) for name in names}
_YEARS_FOR_DAYS = 35
"""Taking days for months stretches a series about 31-fold. What stretches it more has taken days for years."""


def read_times(
    texts: Sequence[str],
    *,
    where: str,
    time_format: str | None = None,
    interval: float | None = None,
    ages_only: bool = False,
) -> tuple[np.ndarray, bool]:
    """Unix seconds for dates that are spelt alike, and whether they have UTC offsets. If not, they are taken as UTC.

    `where` names their place in errors. A known `interval` in seconds helps to tell days from months. With `ages_only`,
    it is enough that the differences are certain, as they are within one day however its date is read.
    """
    texts = [text.strip() for text in texts]
    if not time_format and (plain := _plain_times(texts)):
        return plain
    unfit = 0
    for spelling in (spelling_of(time_format),) if time_format else SPELLINGS:
        dates: list[tuple[str, ...]] = []
        clocks = []
        for text in texts:
            stamps = spelling.stamps(text)
            clock = stamps and (stamps[0].clocks or [TimeOfDay(0, rest=stamps[0].rest)])[0]
            if not clock or math.isnan(clock.seconds) or re.search(r"\d", clock.rest):
                unfit = max(unfit, len(dates))
                break
            dates.append(stamps[0].date)
            clocks.append(clock)
        else:
            readings = possible_times(spelling, dates, clocks, interval, texts, where)
            if len(readings) > 1 and not (ages_only and have_same_ages(readings)):
                raise unsettled(readings, texts, where)
            if readings:
                return readings[0], bool(clocks[0].zone)
    if time_format:
        raise RulcoreError(f"{where}: {texts[unfit]!r} does not fit the time format {time_format!r}.")
    like = f" spelt like {texts[0]!r}" if unfit else ""
    raise RulcoreError(f"{where}: {texts[unfit]!r} is not a date{like}. Correct it, or give the format {GIVE_FORMAT}.")


def _plain_times(texts: Sequence[str]) -> tuple[np.ndarray, bool] | None:
    """Unix time and ISO 8601, which leave nothing to settle and are what long tables hold."""
    if all(map(UNIX_TIME.fullmatch, texts)):
        return np.array([unix_time(text) for text in texts], float), True
    if all(map(_ISO.fullmatch, texts)):
        with suppress(ValueError):
            times = list(map(datetime.fromisoformat, texts))
            start = datetime(1970, 1, 1, tzinfo=times[0].tzinfo and UTC)
            with suppress(TypeError):  # Only some have an offset.
                return np.array([(time - start).total_seconds() for time in times]), bool(start.tzinfo)
    return None


def unix_time(text: str) -> float:
    """The Unix time in a text, written in seconds or down to nanoseconds, or NaN."""
    match = UNIX_TIME.search(text)
    return float(f"{match[1]}.{match[2]}{match[3] or 0}") if match else math.nan


def possible_times(
    spelling: Spelling,
    dates: Sequence[tuple[str, ...]],
    clocks: Sequence[TimeOfDay],
    interval: float | None,
    texts: Sequence[str],
    where: str,
) -> list[np.ndarray]:
    """The times under each order of year, month and day that the series allows: none, if these are no dates."""
    zones = [clock.zone for clock in clocks]
    if any(zones) and not all(zones):
        raise RulcoreError(
            f"{where}: {texts[zones.index(max(zones))]!r} has a UTC offset and {texts[zones.index('')]!r} has none, "
            "so the time between them is unknown. Give all of them one, or none."
        )
    distinct: dict[tuple[tuple[str, ...], str], int] = {}
    day = np.array([distinct.setdefault(key, len(distinct)) for key in zip(dates, zones, strict=True)])
    seconds = np.array([clock.seconds + clock.fraction for clock in clocks])
    orders = [np.array([midnight(date, order, zone) for date, zone in distinct]) for order in spelling.orders]
    valid = {midnights.tobytes(): midnights for midnights in orders if not np.isnan(midnights).any()}
    readings = [midnights[day] + seconds for midnights in valid.values()]
    if not readings and not spelling.has_short_year:
        row = max(int(np.isnan(midnights[day]).argmax()) for midnights in orders)
        raise RulcoreError(f"{where}: {texts[row]!r} is no date of the calendar, read like the others. Correct it.")
    if len(orders) > 1:  # What rises by a year at a time is a day or a count.
        readings = [times for times in readings if not usual_step(times) >= 360 * DAY_SECONDS]
    if spelling.time_format:
        _refuse_wrapping(readings[0], spelling.time_format, where)
    return _likely(readings, day, interval) if len(readings) > 1 else readings


@lru_cache(maxsize=2**14)
def midnight(date: tuple[str, ...], order: str, zone: str = "") -> float:
    """When a day starts, or NaN if there is no such day."""
    year, month, day = (date[order.index(field)] for field in "ymd")
    if len(year) < 2:
        return math.nan
    number = int(month) if month.isdecimal() else _MONTH_NUMBERS.get(month.lower(), 0)
    try:
        offset = zone if zone.startswith(("+", "-")) else f"{ZONE_HOURS[zone or 'UTC']:+03}"
        return datetime.fromisoformat(f"{_full_year(year):04}-{number:02}-{int(day):02}T00{offset}").timestamp()
    except ValueError:
        return math.nan


def _full_year(year: str) -> int:
    """Two digits stand for the nearest such year."""
    earliest = datetime.now().year - 50
    return int(year) if len(year) > 2 else earliest + (int(year) - earliest) % 100


def _likely(readings: list[np.ndarray], day: np.ndarray, interval: float | None) -> list[np.ndarray]:
    """A run does not leap by years, and one that keeps its pace across midnight has its days in the right place."""
    shortest = max(DAY_SECONDS, min(np.ptp(times) for times in readings))
    readings = [times for times in readings if np.ptp(times) <= _YEARS_FOR_DAYS * shortest]
    steady = []
    for times in readings:
        order = np.argsort(times)
        steps, is_new_day = np.diff(times[order]), np.diff(day[order]) != 0
        within = steps[~is_new_day & (steps > 0)]
        pace = np.median(within) if len(within) else interval
        if pace and is_new_day.any() and 0.5 <= np.median(steps[is_new_day]) / pace <= 1.5:
            steady.append(times)
    return steady or readings


def usual_step(times: np.ndarray) -> float:
    steps = np.diff(np.unique(times))
    return float(np.median(steps)) if len(steps) else math.nan


def _refuse_wrapping(times: np.ndarray, time_format: str, where: str) -> None:
    """Without a year, or a date, the start of a series is known only if its longest pause spans the turn."""
    if re.search("%[YyG]", time_format) or len(times) < 2:
        return
    cycle, lacking = (365 * DAY_SECONDS, "year") if re.search("%[mbBj]", time_format) else (DAY_SECONDS, "date")
    cycle = 28 * DAY_SECONDS if lacking == "date" and "%d" in time_format else cycle
    if cycle - np.ptp(times) <= 1.5 * np.diff(np.sort(times)).max():
        raise RulcoreError(f"{where}: the times have no {lacking}, so it is unclear which comes first. Add it to them.")


def have_same_ages(readings: Sequence[np.ndarray]) -> bool:
    return all(np.ptp(times - readings[0]) < 1e-3 for times in readings)


def unsettled(readings: Sequence[np.ndarray], texts: Sequence[str], where: str) -> RulcoreError:
    row = int(np.ptp(readings, axis=0).argmax())
    days = " or ".join(f"{datetime.fromtimestamp(times[row], UTC):%d %B %Y}" for times in readings)
    return RulcoreError(
        f"{where}: {texts[row]!r} may be {days}, and the other dates do not tell which. Give the format {GIVE_FORMAT}."
    )
