"""One file by itself, with no description and no cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import UNKNOWN_UNITS
from rulcore.core.notes import logger
from rulcore.recordings.channels.choice import choose_channels
from rulcore.recordings.channels.probe import settled_rate
from rulcore.recordings.description import checked_options
from rulcore.recordings.formats.samples import Samples
from rulcore.recordings.formats.shaft import beside, speed_column, stated_speed, tachometer_place
from rulcore.recordings.formats.time_columns import stated_rates
from rulcore.recordings.reader import check_finite, open_samples, stacked
from rulcore.recordings.recording import MAX_SAMPLES, TooLongError


@dataclass(frozen=True)
class SignalFile:
    """`samples` has the shape ``(channels, n)``, and is finite. What the file does not hold is None.

    `speed_rpm` is the mean of the column `speeds_rpm`, or else what the file's settings say. That column and the
    `tachometer` have a value for each of the n samples.
    """

    samples: np.ndarray
    channels: tuple[str, ...]
    sample_rate: float
    units: str
    speed_rpm: float | None
    speeds_rpm: np.ndarray | None
    tachometer: np.ndarray | None


def read_signal_file(
    path: str | PathLike[str],
    *,
    sample_rate: float | None = None,
    columns: Sequence[str | int] = (),
    tachometer: str | int | None = None,
) -> SignalFile:
    """Read the vibration in a file of any supported format, with what it says of the shaft.

    `columns` picks the channels, and `tachometer` the pulses, by name or by number from 1. A `sample_rate` must agree
    with any that the file states. A file of more than `MAX_SAMPLES` is read up to there.
    """
    path, rate = Path(path), checked_options(sample_rate=sample_rate).get("sample_rate")
    try:
        with open_samples(path) as samples:
            return _signal_file(samples, rate, columns, tachometer)
    except TooLongError:
        logger.warning(f"Only the first {MAX_SAMPLES:,} samples of {path} are used.")
        with open_samples(path, 0, MAX_SAMPLES) as samples:
            return _signal_file(samples, rate, columns, tachometer)


def _signal_file(
    samples: Samples, given_rate: float | None, columns: Sequence[str | int], tachometer: str | int | None
) -> SignalFile:
    path = samples.path
    choice = choose_channels(samples, columns, (), option="`--columns`")
    named = None if tachometer is None else choose_channels(samples, [tachometer], (), option="`--tachometer`")
    names = dict(zip(choice.places, choice.names, strict=True))
    if named and len(named.places) > 1:
        raise RulcoreError(f"{tachometer} in {path} has {len(named.places)} channels. Give the tachometer's number.")
    if not (places := [place for place in names if not named or place not in named.places]):
        raise RulcoreError(f"{path} holds no vibration beside the tachometer.")
    check_finite(path, values := stacked(samples, places))
    if not (rate := settled_rate(path, stated_rates(samples, places, given_rate), given_rate)):
        raise RulcoreError(f"{path} does not state its sample rate. Give it with --sample-rate HZ.")
    for note in samples.notes:
        logger.warning(f"In {path}, {note}.")

    pulses, speeds = named.places[0] if named else tachometer_place(samples, places), speed_column(samples, places)
    used = (pulses, speeds and speeds[0])
    if left_out := [reason for place, reason in choice.left_out.items() if place not in used]:
        logger.warning(f"Left out of {path}: {', '.join(left_out)}. `--columns` picks channels.")
    units = {samples.columns[place].stated_unit for place in places}
    kept = slice(values.shape[1])
    return SignalFile(
        samples=values,
        channels=tuple(names[place] for place in places),
        sample_rate=rate,
        units=(units.pop() if len(units) == 1 else "") or UNKNOWN_UNITS,
        speed_rpm=stated_speed(samples, places),
        speeds_rpm=None if speeds is None else beside(samples, *speeds, places[0])[kept],
        tachometer=None if pulses is None else beside(samples, pulses, samples.values(pulses), places[0])[kept],
    )
