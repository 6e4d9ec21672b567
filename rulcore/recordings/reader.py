"""Reading one snapshot from a file of any supported format."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.lengths import LENGTH_TOLERANCE, similar_length
from rulcore.recordings.formats.files import read_decoded
from rulcore.recordings.formats.rates import check_rates
from rulcore.recordings.formats.roles import channel_places, other_quantity
from rulcore.recordings.formats.samples import Samples, plain_name
from rulcore.recordings.formats.shaft import stated_speed, tachometer_speed
from rulcore.recordings.formats.text import open_text
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.formats.time_columns import stated_rates
from rulcore.recordings.recording import Reader, check_size

BINARY_FORMATS = {
    ".npy": "npy:open_npy",
    ".npz": "npy:open_npz",
    ".mat": "mat:open_mat",
    ".wav": "wav:open_wav",
    ".tdms": "tdms:open_tdms",
    ".uff": "uff:open_uff",
    ".unv": "uff:open_uff",
}
"""The formats that do not hold a line per sample, each with the function in ``formats/`` that opens it."""
_FORMATS = {".lvm": "lvm:open_lvm", **BINARY_FORMATS}
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", *_FORMATS)


def open_samples(
    path: Path, start: int = 0, count: int | None = None, usual: TextLayout | None = None
) -> AbstractContextManager[Samples]:
    """Every numeric column of a file: `count` samples from `start`, or else all."""
    if opener := _FORMATS.get(path.suffix.lower()):
        return resolve_name(f"rulcore.recordings.formats.{opener}")(path, start, count)
    return open_text(path, start, count, usual)


def vibration_places(samples: Samples) -> list[int]:
    """The channels of a file, unless something longer that cannot be read is more likely the signal."""
    places = channel_places(samples)
    length = len(samples.columns[places[0]]) if places else -1
    for place, column in enumerate(samples.columns):
        if column.problem and len(column) > length:
            samples.values(place)  # Raises the problem.
    if not places:
        check_enough(samples, max(map(len, samples.columns), default=0))
    return places


def check_enough(samples: Samples, length: int) -> None:
    if length < (needed := samples.start + (samples.count or 2)):
        raise RulcoreError(
            f"{samples.path} is too short: it has {length:,} of at least {needed:,} samples."
            + ("" if samples.count else _last_line(samples.path))
        )


def stacked(samples: Samples, places: list[int]) -> np.ndarray:
    """The values of some columns, shape ``(channels, n)``. Those that are a little longer lose their ends."""
    check_size(samples.path, 0, len(places))
    rows = [samples.values(place) for place in places]
    lengths = [len(samples.columns[place]) for place in places]
    if not similar_length(min(lengths), max(lengths)):
        found = ", ".join(f"{samples.title(place)} has {n:,}" for place, n in zip(places, lengths, strict=True))
        raise RulcoreError(f"{samples.path}: the channels must have equally many samples, but {found}.")
    check_enough(samples, min(lengths))
    if samples.block is not None and places == list(range(len(samples.block))):
        return np.ascontiguousarray(samples.block)
    length = min(map(len, rows))
    return np.array([row[:length] for row in rows])


def check_finite(path: Path, values: np.ndarray, start: int = 0) -> None:
    if not (finite := np.isfinite(values)).all():
        sample, channel = np.argwhere(~finite.T)[0]
        place = f"sample {start + sample + 1} of channel {channel + 1}"
        raise RulcoreError(f"{path}: {place} is {values[channel, sample]}, not a finite number.")


def check_length(path: Path, samples: np.ndarray, length: int) -> None:
    if not similar_length(samples.shape[1], length):
        raise RulcoreError(
            f"{path} has {samples.shape[1]:,} samples where the bearing's first snapshots have {length:,}, "
            f"and all must be equally long, to within {LENGTH_TOLERANCE:.0%}.{_last_line(path)}"
        )


def _last_line(path: Path) -> str:
    if path.suffix.lower() in BINARY_FORMATS:
        return ""
    return f" It ends at line {len(read_decoded(path).rstrip().splitlines())}."


@dataclass(frozen=True)
class SnapshotReader:
    """Reads files of `channels` channels, after `clock_columns` known ones and any other that tells the time.

    `keep` picks among the channels. A file that has the `headings` of those is read by them, and if `channels` is
    None it must have them. `samples` is the length of the pieces of a long recording. Whatever a file states must
    agree with `sample_rate` and with the `units` of the kept channels.
    """

    channels: int | None
    keep: tuple[int, ...] | None = None
    clock_columns: int = 0
    headings: tuple[str, ...] = ()
    samples: int | None = None
    sample_rate: float | None = None
    scale: float = 1.0
    units: tuple[str, ...] = field(default=(), repr=False)
    usual: TextLayout | None = field(default=None, repr=False, compare=False)

    def __call__(self, path: Path, start: int = 0) -> np.ndarray:
        return self.with_speed(path, start)[0]

    def with_speed(self, path: Path, start: int = 0) -> tuple[np.ndarray, float | None]:
        with open_samples(path, start, self.samples, self.usual) as samples:
            places = self.places(samples)
            values = stacked(samples, places)
            self._check_units(samples, places)
            if self.sample_rate:
                rates = stated_rates(samples, places, self.sample_rate)
                remedy = "Resample it, or move it to a folder of its own."
                check_rates(path, rates, self.sample_rate, "the bearing at", remedy)
            speed = self._speed(samples, places)
        if self.scale != 1:
            values *= self.scale
        check_finite(path, values, start)
        return values, speed

    def _speed(self, samples: Samples, places: list[int]) -> float | None:
        return stated_speed(samples, places)

    def places(self, samples: Samples) -> list[int]:
        """The columns of a file that hold the kept channels."""
        wanted = self.headings if self.keep is None or not self.headings else [self.headings[i] for i in self.keep]
        found = [samples.find(heading) for heading in wanted]
        if self.channels is None:
            if [] in found:
                raise RulcoreError(f"{samples.path} has no channel {wanted[found.index([])]!r}, as the others have.")
        elif not found or any(len(places) != 1 for places in found) or len(set(map(tuple, found))) < len(found):
            return self._places_in_order(samples, self.channels)
        return [place for places in found for place in places]

    def _places_in_order(self, samples: Samples, channels: int) -> list[int]:
        path, width = samples.path, len(samples.columns)
        known_clock = self.clock_columns and width == self.clock_columns + channels
        places = list(range(self.clock_columns, width)) if known_clock else vibration_places(samples)
        if len(places) != channels:
            times = len(samples.as_long_as(max(map(len, samples.columns)))) - len(places)
            aside = f", not counting {times} that only tell the time" if times > 0 else ""
            raise RulcoreError(f"{path} should have {channels} columns of vibration but has {len(places)}{aside}.")
        found = [samples.columns[place].name.casefold() for place in places]
        usual = [plain_name(heading) for heading in self.headings]
        kept = range(channels) if self.keep is None else self.keep
        is_swapped = any(
            name != own and name in usual for name, own in zip(map(plain_name, found), usual, strict=False)
        )
        if is_swapped or (usual and any(other_quantity(samples.columns[places[i]]) for i in kept)):
            raise RulcoreError(f"{path} has the channels {', '.join(found)}, the others {', '.join(self.headings)}.")
        return [places[channel] for channel in kept]

    def _check_units(self, samples: Samples, places: list[int]) -> None:
        for place, usual in zip(places, self.units, strict=False):
            if usual and (unit := samples.columns[place].stated_unit) and unit.casefold() != usual.casefold():
                raise RulcoreError(
                    f"{samples.path} changes the units: {samples.title(place)} is in {unit}, but in {usual} in the "
                    f"other files. Convert it to {usual}, or move it to a folder of its own."
                )


@dataclass(frozen=True)
class TachometerReader(SnapshotReader):
    """Takes each snapshot's speed from its tachometer, where that has pulses."""

    pulses_per_turn: float = 1.0

    def _speed(self, samples: Samples, places: list[int]) -> float | None:
        counted = self.sample_rate and tachometer_speed(samples, places, self.sample_rate, self.pulses_per_turn)
        return counted or stated_speed(samples, places)


def read_with_speed(reader: Reader, path: Path, start: int) -> tuple[np.ndarray, float | None]:
    """A snapshot's samples, and its speed in rpm if its file tells that."""
    return reader.with_speed(path, start) if hasattr(reader, "with_speed") else (reader(path, start), None)
