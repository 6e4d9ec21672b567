"""From file names to snapshot numbers and ages. A snapshot's number never depends on the files after it."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

from rulcore.core.errors import RulcoreError
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.recording import Snapshot

CHOOSE_FILES = f'say which files are the snapshots with a pattern such as `files = "acc_*.csv"` in {FILE_NAME}'
DIGITS = re.compile(r"([0-9]+)")

_TIMESTAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)([01]\d)\2([0-3]\d)"
    r"(?:[-_.T ]{0,3}([0-2]\d)[-_.:h]?([0-5]\d)(?:[-_.:m]?([0-5]\d)(?:[.,_]?(\d{3}|\d{6}))?)?(?!\d)|(?=\D*$))",
    re.ASCII,
)
_UNIX_TIME = re.compile(r"(?<!\d)(1\d{9})\.?(\d{3}|\d{6}|\d{9})?(?!\d)", re.ASCII)
_UNCLEAR_TIME = re.compile(
    r"""
    (?<!\d) (?: \d\d?[-.]\d\d?[-.] | \d\d_\d\d_ ) (?:19|20)\d\d (?!\d)                     # The year last.
    | (?<!\d) (?:19|20)\d\d [-.] (?: \d[-.]\d\d? | \d\d[-.]\d ) (?!\d)                     # No leading zeros.
    | (?<!\d) (?:19|20)\d\d [-_.]?\d\d [-_.]?\d\d [-_T\ ] \d [-_.:]\d\d [-_.:]\d\d (?!\d)  # Nor in the hour.
    | (?<![a-z]) (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [-_.\ ]? \d\d? [-_.,\ ]+ \d
    | \d [-_.\ ]? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [-_.\ ]? \d
    | ^\D* [0-2]\d ([-.:]) [0-5]\d \1 [0-5]\d \D*$                                        # A time with no date.
    | ^\D* \d+ [.,] \d+ [\ _]? (?:h|min|s) (?![a-z]) \D*$                                  # An age with decimals.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_HALF_OF_DAY = re.compile(r"[-_ ]?([AP])M(?![a-z])", re.IGNORECASE)
_MEASUREMENT = re.compile(r"\d+(?:\.\d+)?(?:rpm|k?hz|kn)(?![a-z])|(?<!\d)rpm\d+", re.IGNORECASE)
_NOT_A_COUNTER = re.compile(r"(?:^|[^a-z])(?:ch|chan|channel|sensor|axis|b|bearing)[-_ ]?$", re.IGNORECASE)
_UNIX_EPOCH = datetime(1970, 1, 1)
_LARGEST_NUMBER = 10**9


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts run2 before run10."""
    return [int(part) if place % 2 else part for place, part in enumerate(DIGITS.split(name.casefold()))]


def numbered_snapshots(folder: Path, files: Sequence[tuple[int, str]], interval: float) -> list[Snapshot]:
    """Snapshots from sorted numbers and names. Gaps are kept, and numbering from 0 counts from 1."""
    _refuse_ties(folder, files, "number")
    shift = files[0][0] == 0
    return [Snapshot(number + shift, (number + shift - 1) * interval, name) for number, name in files]


def timed_snapshots(folder: Path, files: Sequence[tuple[datetime, str]]) -> list[Snapshot]:
    """Snapshots from sorted times and names: numbered in order, and as old as their names say."""
    _refuse_ties(folder, files, "time")
    start = files[0][0]
    return [
        Snapshot(number, (time - start).total_seconds(), name, time=(time - _UNIX_EPOCH).total_seconds())
        for number, (time, name) in enumerate(files, 1)
    ]


def time_in(name: str) -> datetime | None:
    """The time in a name, written year first or as Unix time."""
    if match := _TIMESTAMP.search(name):
        year, _, month, day, hour, minute, second, fraction = match.groups("00")
        if half := _HALF_OF_DAY.match(name, match.end()):
            hour = f"{int(hour) % 12 + 12 * (half[1] in 'Pp'):02}"
        try:
            return datetime.fromisoformat(f"{year}-{month}-{day}T{hour}:{minute}:{second}.{fraction}")
        except ValueError:
            return None
    if match := _UNIX_TIME.search(name):
        return _UNIX_EPOCH + timedelta(seconds=float(f"{match[1]}.{match[2] or 0}"))
    return None


def count_files(folder: Path, names: Sequence[str]) -> list[tuple[int, str]]:
    """Number names that hold equally many numbers, in natural order. Where just one number moves, it keeps its gaps."""
    keyed = sorted((tuple(map(int, DIGITS.findall(_without_measurements(name)))), name) for name in names)
    if len({len(key) for key, _ in keyed}) > 1:
        raise RulcoreError(f"The files in {folder} are not named alike. Number them, or {CHOOSE_FILES}.")
    columns = zip(*(key for key, _ in keyed), strict=True)
    moving = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    _refuse_unclear_times(folder, [keyed[0][1], keyed[-1][1]], moving)
    if len(keyed[0][0]) == 1:
        files = [(key[0], name) for key, name in keyed]
    elif not keyed[0][0]:
        files = list(enumerate(sorted(names, key=str.casefold), 1))
    else:
        files = _count_by_several_numbers(folder, keyed, moving)
    if files[-1][0] > _LARGEST_NUMBER:
        raise RulcoreError(f"The number in {folder / files[-1][1]} is neither a count nor a time. Rename the files.")
    return files


def _without_measurements(name: str) -> str:
    """A speed or a load in a name may vary, but it says nothing of the order."""
    rest = _MEASUREMENT.sub("_", name)
    return rest if DIGITS.search(rest) else name


def _refuse_unclear_times(folder: Path, ends: list[str], moving: list[int]) -> None:
    """Judge by the first and last names. A long number that is large from the start, as 240301, is no count."""
    numbers = DIGITS.findall(_without_measurements(ends[0]))
    is_packed = any(len(numbers[place]) >= 6 and int(numbers[place]) >= 10_000 for place in moving)
    if unclear := ends[0] if is_packed else next(filter(_UNCLEAR_TIME.search, ends), None):
        raise RulcoreError(
            f"The name of {folder / unclear} seems to hold a date or time that can be read in several ways. "
            "Name the files in full with the year first, as in 2024-03-01_09-30-00.csv, or number them from 1."
        )


def _count_by_several_numbers(
    folder: Path, keyed: list[tuple[tuple[int, ...], str]], moving: list[int]
) -> list[tuple[int, str]]:
    first_key, first_name = keyed[0]
    labels = DIGITS.split(_without_measurements(first_name))[::2]
    if len(moving) > 1 and any(_NOT_A_COUNTER.search(labels[place]) for place in moving):
        raise RulcoreError(
            f"{folder} seems to mix bearings or channels, from {first_name} to {keyed[-1][1]}. Give each bearing a "
            f"folder and each snapshot one file, or {CHOOSE_FILES}."
        )
    number = first_key[_first_counter(keyed)]
    files = [(number, first_name)]
    for (before, _), (key, name) in pairwise(keyed):
        steps = [new - old for old, new in zip(before, key, strict=True) if new != old]
        number += sum(steps) if len(steps) < 2 else 1
        files.append((number, name))
    return files


def _first_counter(keyed: list[tuple[tuple[int, ...], str]]) -> int:
    """Which number of the first name counts snapshots: one that moves, is padded, stands alone, or comes last."""
    (first, name), (second, _) = keyed[0], keyed[min(1, len(keyed) - 1)]
    parts = DIGITS.split(_without_measurements(name))

    def likelihood(place: int) -> tuple[bool | int, ...]:
        before, digits, after = parts[2 * place : 2 * place + 3]
        labelled = bool(_NOT_A_COUNTER.search(before)) or after[:1].isalpha()
        return first[place] != second[place], not labelled, digits.startswith("00"), place

    return max(range(len(first)), key=likelihood)


def _refuse_ties(folder: Path, files: Sequence[tuple[object, str]], what: str) -> None:
    for (before, first), (after, second) in pairwise(files):
        if before == after:
            raise RulcoreError(
                f"{first} and {second} in {folder} have the same {what}. Move one away, or {CHOOSE_FILES}."
            )
