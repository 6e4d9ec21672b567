"""What a file holds on the shaft beside the vibration: a column of speeds, a stated speed, or a tachometer's pulses."""

import re

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.lengths import similar_length
from rulcore.kernels.spectral.tachometer import turns_of_pulses
from rulcore.recordings.formats.roles import is_named_time, is_pulses, other_quantity, swings
from rulcore.recordings.formats.samples import Samples
from rulcore.recordings.formats.speeds import agreed_speed, column_speed_unit, rpm_per
from rulcore.recordings.recording import MAX_SAMPLES

_TACHOMETER_NAME = re.compile(r"tach|key ?_?phasor|encoder", re.IGNORECASE)
_FEWEST_EDGES = 8


def stated_speed(samples: Samples, channels: list[int]) -> float | None:
    """In rpm: the mean of a column of speeds, or else what the file's settings say."""
    column = speed_column(samples, channels)
    if column is not None:
        return float(column[1].mean())
    return agreed_speed(samples.columns[place].speed_rpm for place in channels)


def speed_column(samples: Samples, channels: list[int]) -> tuple[int, np.ndarray] | None:
    """Its place, and its values in rpm with empty cells filled in. None also where two such columns disagree."""
    found = []
    for place in _others(samples, channels):
        column = samples.columns[place]
        if (unit := column_speed_unit(column.label or column.name, column.stated_unit)) is None:
            continue
        values = samples.values(place)
        if len(known := np.flatnonzero(np.abs(values) < 1e6)):
            values = values if len(known) == len(values) else np.interp(np.arange(len(values)), known, values[known])
            if not (_is_pulsing(values) or swings(values)) and (factor := rpm_per(unit, values.mean())):
                found.append((place, factor * np.abs(values)))
    return None if agreed_speed(values.mean() for _, values in found) is None else found[0]


def tachometer_place(samples: Samples, channels: list[int]) -> int | None:
    """By its name or its pulses. Of several, the one with the fewest pulses, which is likeliest to give one a turn."""
    edges = {}
    for place in _others(samples, channels):
        column = samples.columns[place]
        name = column.label or column.name
        if other_quantity(column) in ("", "speed") and np.isfinite(values := samples.values(place)).all():
            is_named = _TACHOMETER_NAME.search(name) and column_speed_unit(name, column.stated_unit) is None
            if (count := _edges(values)) >= _FEWEST_EDGES and (is_named or _is_pulsing(values)):
                edges[place] = count
    return min(edges, key=edges.__getitem__, default=None)


def tachometer_speed(samples: Samples, channels: list[int], sample_rate: float, pulses_per_turn: float) -> float | None:
    """The mean speed in rpm. None without regular pulses, which a fallen sensor lacks as a resting shaft does."""
    if (place := tachometer_place(samples, channels)) is None:
        return None
    try:
        places, turns = turns_of_pulses(beside(samples, place, samples.values(place), channels[0]), pulses_per_turn)
    except RulcoreError:
        return None
    return float(60 * sample_rate * np.ptp(turns) / np.ptp(places))


def beside(samples: Samples, place: int, values: np.ndarray, channel: int) -> np.ndarray:
    """A column's values at a channel's instants. One that states no rate of its own is taken to last as long."""
    own, other, length = samples.columns[place], samples.columns[channel], len(samples.values(channel))
    step = 1 if similar_length(len(own), len(other)) else len(own) / len(other)
    if step != 1 and own.rate and other.rate:
        step = own.rate.hertz / other.rate.hertz
    return np.interp(np.arange(length) * step, np.arange(len(values)), values)


def _others(samples: Samples, channels: list[int]) -> list[int]:
    """A long recording is cut by sample numbers, so only columns as long as the channels can be cut with them."""
    columns = samples.columns
    places = samples.as_long_as(len(columns[channels[0]])) if samples.count else range(len(columns))
    return [
        place
        for place in places
        if place not in channels
        and not (columns[place].problem or is_named_time(columns[place]))
        and samples.start < len(columns[place])
        and (samples.count or len(columns[place])) <= MAX_SAMPLES
    ]


def _edges(values: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(values > (values.min() + values.max()) / 2)))


def _is_pulsing(values: np.ndarray) -> bool:
    """A speed that flickers in its last digit has two levels too."""
    return _edges(values) >= _FEWEST_EDGES and np.ptp(values) > np.abs(values).max() / 4 and is_pulses(values)
