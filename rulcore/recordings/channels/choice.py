"""Choosing the channels of a file: those that `columns` picks, or else those that hold vibration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rulcore.core.errors import RulcoreError
from rulcore.core.lengths import similar_length
from rulcore.recordings.datasets import xjtu_sy
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.formats.roles import (
    channel_places,
    is_frequency_axis,
    is_named_time,
    not_vibration,
    stated_quantity,
)
from rulcore.recordings.formats.samples import SHORTEST_SIGNAL, Samples
from rulcore.recordings.formats.time_columns import pace_of, time_columns
from rulcore.recordings.reader import SnapshotReader, vibration_places

_MOST_LISTED = 20


class UnknownColumnError(RulcoreError):
    """`columns` asks for something that a file does not have."""


@dataclass(frozen=True)
class Choice:
    """The channels' `names` and `places` in one file, the `reader` that finds them in others, and what is left out."""

    names: tuple[str, ...]
    places: list[int]
    reader: SnapshotReader
    left_out: dict[int, str]


def choose_channels(
    samples: Samples,
    columns: Sequence[str | int],
    given_names: Sequence[str],
    option: str = f"`columns` in {FILE_NAME}",
) -> Choice:
    """Channels are numbered among the longest columns that are no time. Any other can be picked by its name.

    `option` is how an error speaks of `columns`.
    """
    numbered = channel_places(samples) if columns else vibration_places(samples)
    headings = tuple(samples.columns[place].name.casefold() for place in numbered)
    if all(headings) and len(set(headings)) == len(headings):
        names = {
            place: xjtu_sy.CHANNELS.get(key, samples.columns[place].name)
            for place, key in zip(numbered, headings, strict=True)
        }
    else:
        names, headings = {place: f"channel{number}" for number, place in enumerate(numbered, 1)}, ()
    left_out: dict[int, str] = {}
    if columns:
        picked = {column: _picked(samples, names, column, option) for column in columns}
        places = list(dict.fromkeys(place for found in picked.values() for place in found))
        is_numbered = all(not isinstance(column, str) or column in names.values() for column in columns)
        if not is_numbered and not (headings and set(places) <= set(numbered)):
            return _by_name_alone(samples, picked, option)
    else:
        _refuse_spectrum(samples, numbered)
        aside = _aside(samples, numbered, given_names)
        places = [place for place in numbered if place not in aside]
        left_out = {place: f"{_title(samples, names, place)} ({reason})" for place, reason in aside.items()}
        if not places:
            found = f"it has only {', '.join(left_out.values())}. To use one anyway, pick it with {option}"
            cause = found if aside else "its values only tell the time or count up"
            raise RulcoreError(f"{samples.path} holds no vibration: {cause}.")
        left_out.update(_passed_over(samples, numbered))
    keep = None if places == numbered else tuple(map(numbered.index, places))
    reader = SnapshotReader(len(numbered), keep, headings=headings, units=_units(samples, places), usual=samples.layout)
    return Choice(tuple(names[place] for place in places), places, reader, left_out)


def _refuse_spectrum(samples: Samples, channels: list[int]) -> None:
    for place in samples.as_long_as(len(samples.columns[channels[0]])) if channels else ():
        if is_frequency_axis(samples, place):
            raise RulcoreError(
                f"{samples.path} holds a spectrum, as {samples.title(place)} only rises. Save the time signal."
            )


def _aside(samples: Samples, places: list[int], given_names: Sequence[str]) -> dict[int, str]:
    """Whoever names every column, and none as anything else, says that all are vibration."""
    if len(given_names) == len(places) and all(stated_quantity(name) in ("", "vibration") for name in given_names):
        return {}
    return not_vibration(samples, places) if places else {}


def _title(samples: Samples, names: dict[int, str], place: int) -> str:
    column = samples.columns[place]
    return samples.title(place) if column.name or column.aliases else names.get(place, samples.title(place))


def _units(samples: Samples, places: list[int]) -> tuple[str, ...]:
    return tuple(samples.columns[place].stated_unit for place in places)


def _picked(samples: Samples, names: dict[int, str], column: str | int, option: str) -> list[int]:
    places = [place for number, (place, name) in enumerate(names.items(), 1) if column in (number, name)]
    if places := places or (samples.find(column) if isinstance(column, str) else []):
        return places
    titles = [_title(samples, names, place) for place, column in enumerate(samples.columns) if not column.is_time]
    known = list(dict.fromkeys([*names.values(), *titles]))
    listed = ", ".join(known[:_MOST_LISTED]) + (" and more" if len(known) > _MOST_LISTED else "")
    raise UnknownColumnError(f"{option} asks for {column!r}, but {samples.path} has {listed}.")


def _by_name_alone(samples: Samples, picked: dict[str | int, list[int]], option: str) -> Choice:
    """Columns that have no number, or no heading of their own, must have the same names in every file."""
    names: dict[int, str] = {}
    headings = []
    for column, places in picked.items():
        first = samples.columns[places[0]]
        own = (name for name in (first.name, *first.aliases, str(column)) if name and samples.find(name) == places)
        if not (heading := next(own, "")):
            raise UnknownColumnError(f"{option} must pick the channels of {samples.path} all by name.")
        if names.keys().isdisjoint(places):
            headings.append(heading)
            names |= {place: f"{heading}_{number}" if places[1:] else heading for number, place in enumerate(places, 1)}
    places = list(names)
    reader = SnapshotReader(None, headings=tuple(headings), units=_units(samples, places), usual=samples.layout)
    return Choice(tuple(names.values()), places, reader, {})


def _passed_over(samples: Samples, channels: list[int]) -> Iterator[tuple[int, str]]:
    """Whatever else in a file could have been a signal."""
    length, times = len(samples.columns[channels[0]]), time_columns(samples, channels)
    for place, column in enumerate(samples.columns):
        if place in channels or is_named_time(column):
            continue
        if column.problem and not 0 < len(column) < SHORTEST_SIGNAL:
            yield place, f"{samples.title(place)} (which {column.problem.partition('. ')[0]})"
        elif not column.problem and similar_length(len(column), length):
            if place not in times or (column.name and not pace_of(samples.values(place))):
                yield place, f"{samples.title(place)} (which only rises or stands still)"
        elif len(column) >= min(SHORTEST_SIGNAL, length / 2):
            yield place, f"{samples.title(place)} ({len(column):,} samples where the channels have {length:,})"
