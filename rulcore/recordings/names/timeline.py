"""A series of the user's own files in order: its snapshots, its interval, and what to say about them."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.recordings.dates.series import DAY_SECONDS
from rulcore.recordings.names.numbering import count_files, numbered_snapshots, timed_snapshots, with_session_starts
from rulcore.recordings.names.times import NameTimes, agree, find_times
from rulcore.recordings.recording import Snapshot

_LONGEST_PAUSE = 8 * DAY_SECONDS


@dataclass(frozen=True)
class Timeline:
    """Where nothing gives the `interval` it is None, and only the order of the snapshots holds."""

    snapshots: list[Snapshot]
    interval: float | None
    is_timed: bool
    notes: tuple[str, ...]
    has_offset: bool = False


def lay_out(folder: Path, names: Sequence[str], stated: Mapping[str, Any], fallback: float | None) -> Timeline:
    """By the times in the names if each has its own, and otherwise by their numbers."""
    interval = stated.get("interval", fallback)
    times = find_times(folder, names, stated.get("time_format"), interval)
    if times and times.are_distinct:
        timeline = _timed(folder, timed_snapshots(folder, names, times), stated.get("interval"), fallback)
        return replace(timeline, has_offset=times.has_offset)
    snapshots = numbered_snapshots(folder, count_files(folder, names, times), interval or 1)
    if times and (interval or times.has_clock):
        starts = dict(zip(names, times.times, strict=True))
        snapshots = with_session_starts(
            snapshots, starts if times.has_clock else _day_starts(snapshots, starts, interval or 1)
        )
        if times.has_clock and times.is_unix:
            zero = starts[snapshots[0].file] - snapshots[0].age_seconds
            snapshots = [replace(one, time=zero + one.age_seconds) for one in snapshots]
    notes = tuple(_counting_notes(folder, snapshots, times))
    return Timeline(snapshots, interval, False, notes, bool(times and times.has_offset))


def _day_starts(snapshots: list[Snapshot], midnights: dict[str, float], interval: float) -> dict[str, float]:
    """Each day's files start at the same hour. But a logger that runs on through the night began its first day late."""
    days = [list(day) for _, day in islice(groupby(snapshots, lambda one: midnights[one.file]), 2)]
    first, *second = (day[-1].age_seconds - day[0].age_seconds + interval for day in days)
    if second and second[0] > max(first, DAY_SECONDS / 2):
        return midnights | {one.file: midnights[one.file] + max(0, DAY_SECONDS - first) for one in days[0]}
    return midnights


def _timed(folder: Path, snapshots: list[Snapshot], stated: float | None, fallback: float | None) -> Timeline:
    """The interval comes from the first few times only, so that it stays as it is while a folder grows."""
    gaps = [later.age_seconds - earlier.age_seconds for earlier, later in pairwise(snapshots[:10])]
    gap = statistics.median_low(gaps) if gaps else None
    timeline = Timeline(snapshots, stated or gap or fallback, True, ())
    if gap and stated and not agree(gap, stated):
        note = f"The times in the names in {folder} lie {gap:g} seconds apart. They set the ages, not --interval."
        return replace(timeline, notes=(note,))
    return timeline


def _counting_notes(folder: Path, snapshots: list[Snapshot], times: NameTimes | None) -> Iterator[str]:
    first, last = snapshots[0], snapshots[-1]
    if first.number > 1:
        yield (
            f"The first file in {folder} is {first.file}, so the bearing is taken to be "
            f"{first.age_seconds / 60:g} minutes old there. If it was new, number the files from 1."
        )
    if len(snapshots) > 2 and all(later.number - earlier.number > 1 for earlier, later in pairwise(snapshots)):
        yield (
            f"No two files in {folder} have consecutive numbers. The interval counts per number, so "
            f"{snapshots[1].file} is taken to be {snapshots[1].age_seconds - first.age_seconds:g} seconds "
            f"after {first.file}."
        )
    if times and not times.has_clock and np.diff(np.unique(times.times)).max(initial=0) > _LONGEST_PAUSE:
        yield (
            f"The names in {folder} leave out more than a week. They are taken for one run from {first.file} to "
            f"{last.file}."
        )
