"""Columns from the arrays of NumPy and MATLAB files. Time runs along the longest axis of each."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulcore.recordings.formats.samples import Column
from rulcore.recordings.recording import MAX_CHANNELS


@dataclass(frozen=True)
class _Line:
    """One channel of an array that may still lie on disk."""

    array: Any
    axis: int
    channel: int

    def __len__(self) -> int:
        return self.array.shape[self.axis]

    def __getitem__(self, piece: slice) -> np.ndarray:
        sides = enumerate(self.array.shape)
        return self.array[tuple(piece if axis == self.axis else min(self.channel, side - 1) for axis, side in sides)]


def array_columns(array: Any, like: Column) -> list[Column]:
    """A column per channel, described as `like` is. Those of a matrix have no names of their own."""
    length = max(array.shape)
    channels = math.prod(array.shape) // length
    if problem := _problem(array, channels):
        return [Column.unreadable(like.name, length, problem, like.aliases or ("its array",))]
    axis = array.shape.index(length)
    if channels > 1:
        like = replace(like, name="", aliases=(like.name, *like.aliases) if like.name else like.aliases)
    return [replace(like, series=_Line(array, axis, channel)) for channel in range(channels)]


def _problem(array: Any, channels: int) -> str:
    if array.dtype.kind not in "iuf":
        return f"holds values of type {array.dtype}. Save real numbers"
    if sum(side > 1 for side in array.shape) > 2:
        return (
            f"has the shape {array.shape}, but a snapshot has only samples and channels. "
            "Save a file per snapshot, or pass the array to rulcore.extract_arrays"
        )
    if channels > MAX_CHANNELS + 1:
        return f"has {channels:,} channels, and the limit is {MAX_CHANNELS}. Save a file per snapshot"
    return ""


def longest_of(columns: list[Column]) -> list[Column]:
    length = max(map(len, columns), default=0)
    return [column for column in columns if len(column) == length]


def without_lone_name(columns: list[Column]) -> list[Column]:
    """A signal that has no equal in its file needs no name, and keeps its channel's when it is renamed."""
    longest = longest_of(columns)
    return [
        replace(column, name="", aliases=(column.name, *column.aliases), label=column.label or column.name)
        if len(longest) == 1 and column is longest[0] and column.name
        else column
        for column in columns
    ]


@dataclass(frozen=True)
class Seconds:
    """A series of dates or durations, in seconds from its first."""

    times: Any

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, piece: slice) -> np.ndarray:
        return (self.times[piece] - self.times[0]) / np.timedelta64(1, "s")
