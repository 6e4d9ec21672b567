"""What a series' first files say about the rest: its channels, their rate and units, and how to read them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.core.facts import UNKNOWN_UNITS
from rulcore.core.lengths import similar_length
from rulcore.core.notes import logger
from rulcore.core.units import quantity_of, unit_named
from rulcore.recordings.channels.choice import Choice, UnknownColumnError, choose_channels
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.formats.files import once_per_file
from rulcore.recordings.formats.rates import Rate, check_rates, most_exact_rate
from rulcore.recordings.formats.samples import plain_name
from rulcore.recordings.formats.time_columns import pace_of, stated_rates, time_columns
from rulcore.recordings.reader import SnapshotReader, TachometerReader, open_samples, stacked
from rulcore.recordings.recording import NoRecordingsError, Reader

_MOST_PROBES = 20


@dataclass(frozen=True)
class Contents:
    """What a recording's files hold. `sample_rate` is the user's, checked against the files, or else the files'."""

    channels: tuple[str, ...]
    reader: Reader
    sample_rate: float | None
    units: str
    length: int


@dataclass(frozen=True)
class _Probe:
    """What one file says about a recording."""

    path: Path
    choice: Choice
    rates: tuple[Rate, ...]
    length: int
    notes: tuple[str, ...]

    def agrees_with(self, other: "_Probe") -> bool:
        own, others = self.choice.reader, other.choice.reader
        hertz = most_exact_rate(self.rates)
        return (
            (own.channels, own.keep) == (others.channels, others.keep)
            and all(a == b or not (a and b) for a, b in zip(own.units, others.units, strict=False))
            and all(rate.allows(hertz) for rate in other.rates if hertz)
        )


def read_as(folder: Path, files: list[str], stated: Mapping[str, Any], cached_rate: float | None = None) -> Contents:
    """How to read a series of files, or one long recording, given what the user has `stated` about them.

    Rates from jittery times differ in their last digits, so the `cached_rate` stands while the files agree with it.
    """
    count, given_rate = stated.get("snapshot_samples"), stated.get("sample_rate")
    probe = _agreed_probe(folder, files, stated)
    sample_rate = settled_rate(probe.path, probe.rates, given_rate, cached_rate)
    reader = replace(probe.choice.reader, samples=count, sample_rate=sample_rate, scale=stated.get("scale", 1.0))
    if "pulses_per_turn" in stated:
        reader = TachometerReader(**vars(reader), pulses_per_turn=stated["pulses_per_turn"])
    if count and sample_rate and "interval" not in stated:
        _refuse_pauses(probe.path, reader, count, probe.length, sample_rate)
    for note in probe.notes:
        logger.warning(f"In {probe.path}, {note}.")
    if probe.choice.left_out:
        logger.warning(
            f"Left out of the files in {folder}: {', '.join(probe.choice.left_out.values())}. "
            f"To choose the channels yourself, set `columns` in {FILE_NAME}."
        )
    return Contents(probe.choice.names, reader, sample_rate, _units(folder, probe.choice, stated), probe.length)


def settled_rate(path: Path, rates: Sequence[Rate], given: float | None, cached: float | None = None) -> float | None:
    """The sample rate, or an error if the file's `rates` contradict the `given` one or each other."""
    is_confirmed = cached and rates and all(rate.allows(cached) for rate in rates)
    if sample_rate := given or (cached if is_confirmed else most_exact_rate(rates)):
        whose = "the sample rate is given as" if given else "it also states"
        remedy = "Give the file's rate, or none. If the file is wrong, correct" if given else "Correct"
        check_rates(path, rates, sample_rate, whose, f"{remedy} or remove what it states.")
    return sample_rate


def _agreed_probe(folder: Path, files: list[str], stated: Mapping[str, Any]) -> _Probe:
    """The first description that two snapshots agree on, so that one bad file is not the measure of the rest."""
    count = stated.get("snapshot_samples")
    wishes = tuple(stated.get("columns", ())), tuple(stated.get("channels", ())), stated.get("sample_rate")
    probes: list[_Probe] = []
    errors: list[RulcoreError] = []
    for file, start in _first_snapshots(files, count):
        try:
            probe = _probe(folder / file, start, count, *wishes)
        except RulcoreError as error:
            errors.append(error)
            continue
        for earlier in probes:
            if earlier.agrees_with(probe):
                return _common(earlier, probe)
        probes.append(probe)
    if probes:
        return probes[0]
    for problem in errors:
        if isinstance(problem, UnavailableError | UnknownColumnError):
            raise problem
    raise NoRecordingsError(str(errors[0])) from errors[0]


def _common(first: _Probe, second: _Probe) -> _Probe:
    """The one that says more, without headings that only number the file, such as "Run 17" above a single column."""
    probe = max(first, second, key=lambda one: (bool(one.choice.reader.headings), bool(one.rates)))
    headings = [" ".join(map(plain_name, sorted(one.choice.reader.headings))) for one in (first, second)]
    reader = probe.choice.reader
    if not reader.channels or headings[0] == headings[1] or len({re.sub(r"\d+", "", text) for text in headings}) > 1:
        return probe
    names = tuple(f"channel{place + 1}" for place in reader.keep or range(reader.channels))
    return replace(probe, choice=replace(probe.choice, names=names, reader=replace(reader, headings=())))


def _first_snapshots(files: Sequence[str], count: int | None) -> Iterator[tuple[str, int]]:
    if count:
        return ((files[0], piece * count) for piece in range(3))
    return ((file, 0) for file in [*files[:_MOST_PROBES], *files[_MOST_PROBES:][-2:]])


@partial(once_per_file, files=256)
def _probe(
    path: Path,
    start: int,
    count: int | None,
    columns: tuple[str | int, ...],
    channels: tuple[str, ...],
    sample_rate: float | None,
) -> _Probe:
    with open_samples(path, start, count) as samples:
        choice = choose_channels(samples, columns, channels)
        stacked(samples, choice.places)
        length = min(len(samples.columns[place]) for place in choice.places)
        return _Probe(path, choice, tuple(stated_rates(samples, choice.places, sample_rate)), length, samples.notes)


def _units(folder: Path, choice: Choice, stated: Mapping[str, Any]) -> str:
    """The user's, or else the one unit of all channels, which no longer holds once they are scaled."""
    found, given = set(choice.reader.units), stated.get("units")
    if stated.get("scale", 1) != 1:
        return given or UNKNOWN_UNITS
    listed = ", ".join(
        f"{name} in {unit}" for name, unit in zip(choice.names, choice.reader.units, strict=True) if unit
    )
    if given and any(quantity_of(unit) and unit != unit_named(given) for unit in found):
        logger.warning(
            f"The files in {folder} have {listed}, but `units` in {FILE_NAME} says {given}. The values are taken to be "
            f"in {given} as they stand. To convert them, set `scale`."
        )
    elif not given and len(found - {""}) > 1:
        logger.warning(
            f"The files in {folder} have {listed}. Each channel keeps its values, and the bearing gets no unit."
        )
    return given or (found.pop() if len(found) == 1 else "") or UNKNOWN_UNITS


def _refuse_pauses(path: Path, reader: SnapshotReader, count: int, length: int, sample_rate: float) -> None:
    """The pieces of a long recording are taken to follow each other at once, which its times must bear out."""
    last, marks = (length // count - 1) * count, []
    with suppress(RulcoreError):  # A bad piece is named when its turn comes.
        for start in (0, last) if last else ():
            with open_samples(path, start, count) as samples:
                marks.append([samples.values(place) for place in time_columns(samples, reader.places(samples))])
    for first_times, last_times in zip(*marks, strict=False) if len(marks) == 2 else ():
        if (pace := pace_of(first_times)) and pace.error < 0.01:
            elapsed = (last_times[0] - first_times[0]) / pace.step
            if elapsed > last + count / 2 and not similar_length(round(elapsed), last):
                interval = elapsed / sample_rate / (last / count)
                raise RulcoreError(
                    f"{path} has pauses: by its times, its snapshots start {interval:.6g} "
                    f"seconds apart on average, but each lasts {count / sample_rate:.4g}. If they are evenly spaced, "
                    "give that with --interval SECONDS. Otherwise save a file per snapshot, named by its time."
                )
