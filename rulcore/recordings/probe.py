"""What a series' first files say about the rest: its channels, their rate and units, and how to read them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.recordings.datasets import xjtu_sy
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.formats.samples import once_per_file
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.reader import SnapshotReader, read_samples
from rulcore.recordings.recording import UNKNOWN_UNITS, NoRecordingsError, check_size

_MOST_PROBES = 20


@dataclass(frozen=True)
class Probe:
    """What one file says about a recording. There is a heading, perhaps empty, for each channel."""

    headings: tuple[str, ...]
    length: int
    sample_rate: float | None
    layout: TextLayout | None


@dataclass(frozen=True)
class Contents:
    """What a recording's files hold. `sample_rate` is the user's, checked against the files, or else the files'."""

    channels: tuple[str, ...]
    reader: SnapshotReader
    sample_rate: float | None
    units: str
    length: int


def read_as(folder: Path, files: list[str], stated: Mapping[str, Any]) -> Contents:
    """How to read a series of files, or one long recording, given what the user has `stated` about them."""
    count = stated.get("snapshot_samples")
    probe = probe_series(folder, files, count)
    channels, reader = channels_and_reader(folder, probe, stated.get("columns"))
    reader = replace(reader, samples=count, scale=stated.get("scale", 1.0))
    sample_rate = stated.get("sample_rate", probe.sample_rate)
    return Contents(channels, reader, sample_rate, stated.get("units", UNKNOWN_UNITS), probe.length)


def probe_series(folder: Path, files: list[str], count: int | None) -> Probe:
    """The first description that two files agree on, so that one bad file is not the measure of the rest."""
    probes: list[Probe] = []
    errors = []
    for file in files[:_MOST_PROBES] + files[_MOST_PROBES:][-2:]:
        try:
            probe = _probe(folder / file, count)
        except RulcoreError as error:
            errors.append(error)
            continue
        for earlier in probes:
            if (len(earlier.headings), earlier.sample_rate) == (len(probe.headings), probe.sample_rate):
                return earlier if any(earlier.headings) else probe
        probes.append(probe)
    if not probes:
        raise NoRecordingsError(str(errors[0])) from errors[0]
    return probes[0]


@partial(once_per_file, files=256)
def _probe(path: Path, count: int | None) -> Probe:
    samples = read_samples(path, 0, count)
    channels = samples.channels()
    if not channels:
        raise RulcoreError(f"{path} holds no vibration: its values only tell the time or count up.")
    check_size(path, samples.values.shape[1], len(channels))
    return Probe(tuple(samples.names[row] for row in channels), samples.length, samples.sample_rate, samples.layout)


def channels_and_reader(
    folder: Path, probe: Probe, columns: list[str | int] | None
) -> tuple[tuple[str, ...], SnapshotReader]:
    headings = tuple(heading.casefold() for heading in probe.headings)
    if all(headings) and len(set(headings)) == len(headings):
        names = [xjtu_sy.CHANNELS.get(heading.casefold(), heading) for heading in probe.headings]
    else:
        names, headings = [f"channel{number}" for number in range(1, len(headings) + 1)], ()
    places: dict[str | int, int] = {number + 1: number for number in range(len(names))}
    places |= {name: place for known in (probe.headings, names) for place, name in enumerate(known)}
    if unknown := [column for column in columns or () if column not in places]:
        raise RulcoreError(f"`columns` in {FILE_NAME} asks for {unknown[0]!r}, but {folder} has {', '.join(names)}.")
    keep = tuple(dict.fromkeys(places[column] for column in columns)) if columns else None
    reader = SnapshotReader(len(names), keep, headings=headings, sample_rate=probe.sample_rate, usual=probe.layout)
    return tuple(names[place] for place in keep or range(len(names))), reader
