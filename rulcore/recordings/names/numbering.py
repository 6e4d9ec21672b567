"""From file names to snapshot numbers and ages. A snapshot's number never depends on the files after it."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rulcore.core.errors import RulcoreError
from rulcore.recordings.dates.series import GIVE_FORMAT
from rulcore.recordings.dates.spellings import MONTH
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.names.times import REMEMBERED_NAMES, NameTimes, without_measurements
from rulcore.recordings.recording import Snapshot

CHOOSE_FILES = f'say which files are the snapshots with a pattern such as `files = "acc_*.csv"` in {FILE_NAME}'
DIGITS = re.compile(r"([0-9]+)")

_TIME_OR_AGE = re.compile(
    r"(?<!\d)\d\d([-.:])\d\d\1\d\d(?!\d)|^\D*\d+[.,]\d+[ _]?(?:h|min|s)(?![a-z])\D*$", re.IGNORECASE
)
_DAY_AND_MONTH = re.compile(rf"(?<!\d)\d\d?[-_. ]?{MONTH}[-_. ]*\d|{MONTH}[-_. ]?\d\d?[-_., ]+\d", re.IGNORECASE)
_PAIR = re.compile(r"(?<!\d)\d\d[-_.:h]\d\d(?!\d)")
_DAY_BESIDE_MONTH = re.compile(r"(?<![^\W_])\d\d[-.]\d\d(?!\d)")
_MONTH = re.compile(MONTH, re.IGNORECASE)
_NOT_A_COUNTER = re.compile(r"(?:^|[^a-z])(?:ch|chan|channel|sensor|axis|b|bearing)[-_ ]?$", re.IGNORECASE)
_LARGEST_NUMBER = 10**9
_MOST_UNLABELLED_CHANNELS = 4


class _File(NamedTuple):
    """`text` is what of the `name` is left to count by, and `numbers` are those in it."""

    numbers: tuple[int, ...]
    name: str
    text: str


def numbered_snapshots(folder: Path, files: Sequence[tuple[int, str]], interval: float) -> list[Snapshot]:
    """Snapshots from sorted numbers and names. Gaps are kept, and numbering from 0 counts from 1."""
    _refuse_ties(folder, files)
    shift = files[0][0] == 0
    return [Snapshot(number + shift, (number + shift - 1) * interval, name) for number, name in files]


def timed_snapshots(folder: Path, names: Sequence[str], times: NameTimes) -> list[Snapshot]:
    """Snapshots numbered in order of time, and as old as their names say."""
    files = sorted(zip(times.times, names, strict=True))
    _refuse_ties(folder, files)
    start, is_unix = files[0][0], times.is_unix
    return [
        Snapshot(number, round((time - start) * 1e6) / 1e6, name, 0, time if is_unix else None)
        for number, (time, name) in enumerate(files, 1)
    ]


def with_session_starts(snapshots: list[Snapshot], starts: dict[str, float]) -> list[Snapshot]:
    """Counted snapshots whose names also tell when their session started, with the pauses between sessions put in."""
    first, pause, moved = snapshots[0], 0.0, []
    for snapshot in snapshots:
        elapsed = starts[snapshot.file] - starts[first.file]
        pause = max(pause, first.age_seconds + elapsed - snapshot.age_seconds)
        moved.append(Snapshot(snapshot.number, snapshot.age_seconds + pause, snapshot.file))
    return moved


def count_files(folder: Path, names: Sequence[str], times: NameTimes | None = None) -> list[tuple[int, str]]:
    """Number names that hold equally many numbers, in natural order. Where just one number moves, it keeps its gaps.

    Where several files share each of their `times`, those come first in the order.
    """
    if times:
        ranks = {time: rank for rank, time in enumerate(sorted(set(times.times)), 1)}
        rests = zip(names, times.times, map(_numbers, times.rests), strict=True)
        files = [_File((ranks[time], *numbers), name, f"1|{text}") for name, time, (numbers, text) in rests]
    else:
        files = [_File(numbers, name, text) for name, (numbers, text) in zip(names, map(_numbers, names), strict=True)]
    files.sort()
    if len({len(file.numbers) for file in files}) > 1:
        raise RulcoreError(f"The files in {folder} are not named alike. Number them, or {CHOOSE_FILES}.")
    if not files[0].numbers:
        return list(enumerate(sorted(names, key=str.casefold), 1))
    columns = list(zip(*(file.numbers for file in files), strict=True))
    moving = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    _refuse_mixtures(folder, files, moving, is_timed=bool(times and times.has_clock))
    if not times and (counter := _counter_behind(folder, files, columns, moving)) is not None:
        return _within_bounds(folder, sorted((file.numbers[counter], file.name) for file in files))
    if moving and not _are_counts(files, columns, moving):
        raise RulcoreError(
            f"The names in {folder}, from {files[0].name} to {files[-1].name}, seem to hold dates or times that can be "
            f"read in several ways. Give their format {GIVE_FORMAT}, or number the files from 1."
        )
    number = files[0].numbers[_first_counter(files)]
    counted = [(number, files[0].name)]
    if len(moving) == 1:
        shift = number - files[0].numbers[moving[0]]
        counted = [(file.numbers[moving[0]] + shift, file.name) for file in files]
    else:
        for before, file in pairwise(files):
            steps = [new - old for old, new in zip(before.numbers, file.numbers, strict=True) if new != old]
            number += sum(steps) if len(steps) < 2 else 1
            counted.append((number, file.name))
    return _within_bounds(folder, counted)


def _counter_behind(folder: Path, files: list[_File], columns: list[tuple[int, ...]], moving: list[int]) -> int | None:
    """The number that counts the files, if it stands behind one that only varies, as a temperature does in T27_1."""
    spans = {place: max(columns[place]) - min(columns[place]) + 1 for place in moving}
    counters = [place for place in moving if len(set(columns[place])) == len(files) >= spans[place] / 2]
    counter = min(counters, key=lambda place: (min(columns[place]) > 1, spans[place]), default=None)
    if counter is None or counter == moving[0] or _is_day_count(files[0].text, moving[0]):
        return None
    if any(map(_TIME_OR_AGE.search, (files[0].text, files[-1].text))):
        return None
    falls = [(before, file) for before, file in pairwise(files) if file.numbers[counter] < before.numbers[counter]]
    if len(falls) == 1 and len(set(columns[moving[0]])) == 2 and spans[moving[0]] == 2:  # As at the turn of a month.
        raise RulcoreError(
            f"The names in {folder} do not tell whether {falls[0][0].name} or {falls[0][1].name} came first. Put the "
            f"count at the start of each name or, if they hold dates, give their format {GIVE_FORMAT}."
        )
    return counter


def _is_day_count(text: str, place: int) -> bool:
    return bool(re.search("(?i)day|run", DIGITS.split(text)[2 * place]))


def _within_bounds(folder: Path, counted: list[tuple[int, str]]) -> list[tuple[int, str]]:
    if counted[-1][0] > _LARGEST_NUMBER:
        raise RulcoreError(f"The number in {folder / counted[-1][1]} is neither a count nor a time. Rename the files.")
    return counted


@lru_cache(maxsize=REMEMBERED_NAMES)
def _numbers(name: str) -> tuple[tuple[int, ...], str]:
    text = without_measurements(name)
    return tuple(map(int, DIGITS.findall(text))), text


def _are_counts(files: list[_File], columns: list[tuple[int, ...]], moving: list[int]) -> bool:
    """Counts mostly rise by one. Times that were not recognised, as they lack a year or a date, mostly do not."""
    first, last = files[0].text, files[-1].text
    parts = DIGITS.split(first)
    labels, digits = parts[::2], parts[1::2]
    rises = {
        place: [later - earlier for earlier, later in pairwise(columns[place]) if later > earlier] or [0]
        for place in moving
    }
    for place in moving:  # 095000 and 240301 are times, but 012345 and 012346 are counts whose start was archived.
        is_large = len(digits[place]) >= 6 and int(digits[place]) >= 10_000
        if is_large and not (digits[place].startswith("0") and max(rises[place]) < 40):
            return False
    if len(moving) == 1 and len(digits[moving[0]]) in (4, 6) and _ticks_like_a_clock(columns[moving[0]]):
        return False
    if _lacks_only_a_year(first, columns, moving):
        return False
    if _DAY_AND_MONTH.search(first) or _changes_month(files, digits, digits[moving[0]]):
        return False
    leading, is_time = columns[moving[0]], any(map(_TIME_OR_AGE.search, (first, last)))
    counts_from_one = leading[0] <= 1 and statistics.median_low(rises[moving[0]]) == 1
    is_plain_count = counts_from_one and not (is_time or _PAIR.search(first))
    if len(set(leading)) == len(files) and (len(digits[moving[0]]) > 2 or is_plain_count):
        return True  # A count in front orders the files, whatever follows.
    if is_time:
        return False
    named = [place for place in moving if re.search(r"[^\W\d_][-_ ]?$", labels[place])]
    if statistics.median_low(rises[moving[-1]]) == 1 and len(set(moving[:-1]).difference(named)) < 2:
        return True
    is_plain = len(moving) == 1 or (moving[0] in named and len(digits[moving[0]]) < 3)
    return is_plain and not (_PAIR.search(first) or _PAIR.search(last))


def _ticks_like_a_clock(numbers: tuple[int, ...]) -> bool:
    """0940, 0950, 1000 keep their pace only if 60 makes a hundred."""
    if any(number % 100 >= 60 or number // 100 % 100 >= 60 for number in numbers):
        return False
    ticks = [number % 100 + 60 * (number // 100 % 100) + 3600 * (number // 10_000) for number in numbers]
    as_time, as_count = ({later - earlier for earlier, later in pairwise(values)} for values in (ticks, numbers))
    return len(as_time) < len(as_count)


def _lacks_only_a_year(name: str, columns: list[tuple[int, ...]], moving: list[int]) -> bool:
    """Whether the first number that moves belongs to a day and month, as in 0228 or 28-02, and is no count."""
    place, parts = moving[0], DIGITS.split(name)
    if len(parts[2 * place + 1]) == 4:
        pairs = [divmod(number, 100) for number in columns[place]]
        return _are_days(pairs) and (len(moving) > 1 or pairs[0][0] != pairs[-1][0])
    for match in _DAY_BESIDE_MONTH.finditer(name):
        start = len(DIGITS.findall(name[: match.start()]))
        ends_in_count = place == start + 1 == len(columns) - 1
        are_counts = len(columns) == 2 and all(max(columns[i]) == len(set(columns[i])) for i in moving)
        if place in (start, start + 1) and not (ends_in_count or are_counts):
            return _are_days(list(zip(columns[start], columns[start + 1], strict=True)))
    return False


def _are_days(pairs: list[tuple[int, int]]) -> bool:
    return any(all(0 < pair[side] <= 12 and 0 < pair[1 - side] <= 31 for pair in pairs) for side in (0, 1))


def _changes_month(files: list[_File], digits: list[str], day: str) -> bool:
    """Whether a word changes that is a month's name, or that may be one as it stands beside a day and a year."""
    shapes = name_shapes(file.text for file in files)
    wordings = {DIGITS.sub("0", shape.rpartition(".")[0]).lower() for shape in shapes}
    has_year = len(day) <= 2 and any(len(number) == 4 and number[:2] == "20" for number in digits)
    return len(wordings) > 1 and (has_year or len({tuple(_MONTH.findall(wording)) for wording in wordings}) > 1)


def name_shapes(names: Iterable[str]) -> set[str]:
    """The names with a 0 for each digit. However long a series is, it has only a few."""
    return set("\0".join(names).translate(str.maketrans("123456789", "0" * 9)).split("\0"))


def _refuse_mixtures(folder: Path, files: list[_File], moving: list[int], is_timed: bool) -> None:
    """Neither B1_001, B2_001 nor 0001_1, 0001_2, 0002_1, 0002_2 is likely to be one series of moments."""
    if len(moving) < 2:
        return
    parts = DIGITS.split(files[0].text)
    groups = defaultdict(list)
    for file in files:
        groups[file.numbers[: moving[-1]]].append(file.numbers[moving[-1]])
    first, second, *_ = groups.values()
    is_moment = is_timed or (len(parts[2 * moving[-2] + 1]) > 2 and not _is_day_count(files[0].text, moving[-2]))
    repeats = first == second and 1 < len(first) <= _MOST_UNLABELLED_CHANNELS and len(parts[2 * moving[-1] + 1]) == 1
    if (is_moment and repeats) or any(_NOT_A_COUNTER.search(parts[2 * place]) for place in moving):
        raise RulcoreError(
            f"{folder} seems to mix bearings or channels, from {files[0].name} to {files[-1].name}. Give each bearing "
            f"a folder, name each channel's file like 0001_ch1.csv, or {CHOOSE_FILES}."
        )


def _first_counter(files: list[_File]) -> int:
    """Which number of the first name counts snapshots: one that moves, by one, stands alone, is padded, or is last."""
    first, second = files[0].numbers, files[min(1, len(files) - 1)].numbers
    parts = DIGITS.split(files[0].text)

    def likelihood(place: int) -> tuple[bool | int, ...]:
        before, digits, after = parts[2 * place : 2 * place + 3]
        labelled = bool(_NOT_A_COUNTER.search(before)) or after[:1].isalpha()
        step = second[place] - first[place]
        return step != 0, step == 1, not labelled, digits.startswith("00"), place

    return max(range(len(first)), key=likelihood)


def _refuse_ties(folder: Path, files: Sequence[tuple[object, str]]) -> None:
    for (before, first), (after, second) in pairwise(files):
        if before == after:
            raise RulcoreError(
                f"{first} and {second} in {folder} have the same number or time. If they are channels of one snapshot, "
                f"name them like 0001_ch1.csv and 0001_ch2.csv. Otherwise move one away, or {CHOOSE_FILES}."
            )
