"""A folder per day: which folders hold one run between them."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby, pairwise
from math import isnan
from pathlib import Path

from rulcore.recordings.channels.files import is_channel_folder
from rulcore.recordings.dates.series import DAY_SECONDS, midnight
from rulcore.recordings.dates.spellings import MONTH, SPELLINGS, WEEKDAY
from rulcore.recordings.recording import Recording, Snapshot

_NOTHING_ELSE = re.compile(rf"(?:[\W_]|day|date|data|logs?|raw|{WEEKDAY})*", re.IGNORECASE)
_COUNTED_DAY = re.compile(r"day[-_ ]?\d+", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d年?")
_YEAR_AND_MONTH = re.compile(rf"((?:19|20)\d\d)[-_./年]{{0,2}}(0?[1-9]|1[0-2]|{MONTH})月?", re.IGNORECASE)
_HOUR = re.compile(r"[01]\d|2[0-3]")
_A_RUN = re.compile(r"run|test|trial|exp|\d+$", re.IGNORECASE)


def find_days(path: Path, subfolders: Callable[[Path], Sequence[str]]) -> dict[str, list[str]]:
    """The day folders below `path` that may make one run, as relative paths, by the name of that run.

    Days that hold files are named after `path`. A folder that comes back day after day, as in 2024-03-01/pump, makes a
    run of its own name.
    """
    days = [day for name in subfolders(path) for day in _days_from(path, name, subfolders)]
    runs: dict[str, list[str]] = defaultdict(list)
    for day in days:
        runs[""].append(day)
        for name in subfolders(path / day):
            if _HOUR.fullmatch(name) or is_channel_folder(name):
                runs[""].append(f"{day}/{name}")
            elif not _A_RUN.match(name):
                runs[name].append(f"{day}/{name}")
    return {name: folders for name, folders in runs.items() if not name or len(folders) > 1}


def is_day(path: Path) -> bool:
    return _is_day(path.parts[-3:])


def _is_month(path: Path) -> bool:
    return bool(_month(path.parts[-2:]))


def is_one_run(recording: Recording) -> bool:
    """Whether the folders are days indeed, rather than tests that are named after the day they began."""
    pieces = [list(piece) for _, piece in groupby(recording.snapshots, _folder_of)]
    folders = [_folder_of(piece[0]) for piece in pieces]
    if len(set(folders)) < len(folders):
        return False
    interval = recording.facts.interval
    filed = [(recording.folder / folder, piece) for folder, piece in zip(folders, pieces, strict=True) if folder]
    if all(_fits(folder, piece, interval) for folder, piece in filed):
        return True
    pauses = [later[0].age_seconds - earlier[-1].age_seconds for earlier, later in pairwise(pieces)]
    return bool(pauses and pieces[0][0].time) and statistics.median(pauses) <= 1.5 * interval


def _folder_of(snapshot: Snapshot) -> str:
    return "/".join(name for name in snapshot.file.split("/")[:-1] if not is_channel_folder(name))


def _fits(folder: Path, snapshots: list[Snapshot], interval: float) -> bool:
    """A day may have any files that last no longer. Of other folders, the times in the names must bear it out."""
    span, time = snapshots[-1].age_seconds - snapshots[0].age_seconds, snapshots[len(snapshots) // 2].time
    if is_day(folder):
        return span <= 1.5 * DAY_SECONDS
    if time is None:
        return False
    if month := _month(folder.parts[-2:]):
        is_count = (
            interval < DAY_SECONDS / 2 and span >= DAY_SECONDS * (len(snapshots) - 1) > 0
        )  # 2024/01/1.csv, 2024/01/2.csv
        return span <= 32 * DAY_SECONDS and month == f"{datetime.fromtimestamp(time, UTC):%Y-%m}" and not is_count
    return span <= (3600 if _HOUR.fullmatch(folder.name) else 1.5 * DAY_SECONDS)


def _days_from(root: Path, relative: str, subfolders: Callable[[Path], Sequence[str]]) -> list[str]:
    """A day itself, or the days in a year or a month. A month with none may hold its files directly."""
    path = root / relative
    if is_day(path):
        return [relative]
    if not (_is_month(path) or _YEAR.fullmatch(path.name)) or relative.count("/") > 1:
        return []
    days = [day for name in subfolders(path) for day in _days_from(root, f"{relative}/{name}", subfolders)]
    return days or [relative] * _is_month(path)


@lru_cache(maxsize=2**12)
def _is_day(parts: tuple[str, ...]) -> bool:
    """Whether a folder's name, alone or with those above it, is a date and no more."""
    return bool(_COUNTED_DAY.fullmatch(parts[-1])) or any(
        _NOTHING_ELSE.fullmatch(stamp.rest) and not all(isnan(midnight(stamp.date, order)) for order in spelling.orders)
        for start in range(len(parts))
        if start == len(parts) - 1 or not _is_day(parts[:-1])
        for spelling in SPELLINGS
        for stamp in spelling.stamps("/".join(parts[start:]))
    )


def _month(parts: tuple[str, ...]) -> str | None:
    match = _YEAR_AND_MONTH.fullmatch(parts[-1]) or _YEAR_AND_MONTH.fullmatch("/".join(parts))
    return f"{datetime.fromtimestamp(midnight((match[1], match[2], '1'), 'ymd'), UTC):%Y-%m}" if match else None
