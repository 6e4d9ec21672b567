"""Reading one snapshot from a file of any supported format."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.binary_samples import read_mat, read_npy, read_wav
from rulcore.recordings.formats.delimited import reading
from rulcore.recordings.formats.samples import Samples
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.formats.text_samples import read_text, read_text_piece
from rulcore.recordings.recording import check_size

BINARY_FORMATS = {".npy": read_npy, ".mat": read_mat, ".wav": read_wav}
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm", *BINARY_FORMATS)


def read_samples(path: Path, start: int = 0, count: int | None = None, usual: TextLayout | None = None) -> Samples:
    """Every numeric column of a file: `count` samples from `start`, or else all."""
    if read_binary := BINARY_FORMATS.get(path.suffix.lower()):
        samples = read_binary(path, start, count)
    else:
        samples = read_text_piece(path, start, count) if count else read_text(path, usual)
    if samples.values.shape[1] < (count or 2):
        raise RulcoreError(
            f"{path} is too short: it has {samples.length:,} of at least {start + (count or 2):,} samples."
            + ("" if count else _last_line(path))
        )
    return samples


def check_length(path: Path, samples: np.ndarray, length: int) -> None:
    if samples.shape[1] != length:
        raise RulcoreError(
            f"{path} has {samples.shape[1]:,} samples where the bearing's first snapshots have {length:,}, "
            f"and all must be equally long.{_last_line(path)}"
        )


def _last_line(path: Path) -> str:
    if path.suffix.lower() in BINARY_FORMATS:
        return ""
    with reading(path):
        return f" It ends at line {len(path.read_bytes().rstrip().splitlines())}."


@dataclass(frozen=True)
class SnapshotReader:
    """Reads files of `channels` channels, after `clock_columns` known ones and any other that tells the time.

    `keep` picks among the channels. A file that has all the `headings` is read by them. `samples` is
    the length of the pieces of a long recording, and `sample_rate` the one that a file's own header must state.
    """

    channels: int
    keep: tuple[int, ...] | None = None
    clock_columns: int = 0
    headings: tuple[str, ...] = ()
    samples: int | None = None
    sample_rate: float | None = None
    scale: float = 1.0
    usual: TextLayout | None = field(default=None, repr=False, compare=False)

    def __call__(self, path: Path, start: int = 0) -> np.ndarray:
        samples = read_samples(path, start, self.samples, self.usual)
        if self.sample_rate and samples.sample_rate not in (None, self.sample_rate):
            raise RulcoreError(
                f"{path} is sampled at {samples.sample_rate:g} Hz, the others at {self.sample_rate:g} Hz."
            )
        rows = self._rows(path, samples)
        values = samples.values if rows == list(range(len(samples.values))) else samples.values[rows]
        check_size(path, values.shape[1], len(values))
        if self.scale != 1:
            values = values * self.scale
        if not (finite := np.isfinite(values)).all():
            sample, channel = np.argwhere(~finite.T)[0]
            place = f"sample {start + sample + 1} of channel {channel + 1}"
            raise RulcoreError(f"{path}: {place} is {values[channel, sample]}, not a finite number.")
        return np.ascontiguousarray(values)

    def _rows(self, path: Path, samples: Samples) -> list[int]:
        headings = [name.casefold() for name in samples.names]
        if self.headings and all(headings.count(heading) == 1 for heading in self.headings):
            rows = [headings.index(heading) for heading in self.headings]
        else:
            rows = self._rows_by_place(path, samples)
        return rows if self.keep is None else [rows[channel] for channel in self.keep]

    def _rows_by_place(self, path: Path, samples: Samples) -> list[int]:
        width = len(samples.values)
        known_clock = self.clock_columns and width == self.clock_columns + self.channels
        rows = list(range(self.clock_columns, width)) if known_clock else samples.channels()
        if len(rows) != self.channels:
            aside = f", not counting {width - len(rows)} that only tell the time" if len(rows) < width else ""
            raise RulcoreError(f"{path} should have {self.channels} columns of vibration but has {len(rows)}{aside}.")
        found = [samples.names[row].casefold() for row in rows]
        if any(name != usual and name in self.headings for name, usual in zip(found, self.headings, strict=False)):
            raise RulcoreError(f"{path} has the channels {', '.join(found)}, the others {', '.join(self.headings)}.")
        return rows
