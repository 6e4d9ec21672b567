"""What comes out of a file of any format: columns of numbers, and what the file states about each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.lengths import similar_length
from rulcore.core.units import name_and_unit, unit_named
from rulcore.recordings.formats.rates import Rate
from rulcore.recordings.recording import check_size

if TYPE_CHECKING:
    from rulcore.recordings.formats.text_layout import TextLayout

TIME_NAME = re.compile(
    r"(?:(?:elapsed|relative|unix|epoch)[ _]?)?(?:time|time[ _]?stamp|date|date[ _]?time|zeit|temps|tiempo|hour|minute"
    r"|(?:milli|micro)?second|milli|micro|tick|(?:sample[ _]?)?(?:index|idx|counter)|seq(?:uence)?|x_value)s?"
    r"(?:[ _/]*(?:[\[(].*[\])]|[mµun]?s|sec|seconds|utc))?"
    r"|t[ _/]*[\[(]?[mµun]?s(?:ec)?[\])]?",  # A bare T may be the tangential channel.
    re.IGNORECASE,
)
SHORTEST_SIGNAL = 256
"""Beside longer arrays, one with fewer values is a list of settings or results."""


class Series(Protocol):
    """Values that may still lie on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, piece: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Piece:
    """The part of a series of `length` values that was asked for, and read already."""

    values: np.ndarray
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, piece: slice) -> np.ndarray:
        return self.values


@dataclass(frozen=True)
class Column:
    """`name` is the heading, empty if there is none, and `aliases` are the other names that pick the column.

    `label` says what it measures, where the name does not. `is_time` marks a time axis that the format itself
    defines. A column with a `problem` cannot be read, and the problem says why and what to do.
    """

    name: str
    series: Series
    unit: str = ""
    rate: Rate | None = None
    aliases: tuple[str, ...] = ()
    label: str = ""
    is_time: bool = False
    problem: str = ""
    speed_rpm: float | None = None

    @classmethod
    def unreadable(cls, name: str, length: int, problem: str, aliases: tuple[str, ...] = ()) -> "Column":
        return cls(name, Piece(np.empty(0), length), aliases=aliases, problem=problem)

    def __len__(self) -> int:
        return len(self.series)

    @property
    def stated_unit(self) -> str:
        return unit_named(self.unit) or name_and_unit(self.name or self.label)[1]


@dataclass
class Samples:
    """The columns of an open file, of which `count` samples from `start` are wanted, or else all.

    A column is known by its place in `columns`. `notes` say what the format's reader passed over. Where the
    columns lie in one array that nothing else keeps, `block` is that, which spares a copy.
    """

    path: Path
    columns: Sequence[Column]
    start: int = 0
    count: int | None = None
    layout: "TextLayout | None" = None
    notes: tuple[str, ...] = ()
    block: np.ndarray | None = None
    _loaded: dict[int, np.ndarray] = field(default_factory=dict, repr=False)

    def values(self, place: int) -> np.ndarray:
        if place not in self._loaded:
            column = self.columns[place]
            if column.problem:
                raise RulcoreError(f"{self.path}: {self.title(place)} {column.problem}.")
            count = self.count or len(column)
            check_size(self.path, count, 0)
            self._loaded[place] = np.asarray(column.series[self.start : self.start + count], np.float64)
        return self._loaded[place]

    def title(self, place: int) -> str:
        column = self.columns[place]
        return column.name or next(iter(column.aliases), f"column {place + 1}")

    def as_long_as(self, length: int) -> list[int]:
        return [
            place
            for place, column in enumerate(self.columns)
            if not column.problem and similar_length(len(column), length)
        ]

    def find(self, name: str) -> list[int]:
        """The columns that a name picks: by heading, or else by another name, or else whatever the case and unit."""
        for is_named in (
            lambda column: column.name == name,
            lambda column: name in column.aliases,
            lambda column: name.casefold() in map(str.casefold, (column.name, *column.aliases)),
            lambda column: plain_name(name) == plain_name(column.name),
        ):
            if places := [place for place, column in enumerate(self.columns) if is_named(column)]:
                return places
        return []


@lru_cache(maxsize=1024)
def plain_name(heading: str) -> str:
    return " ".join(name_and_unit(heading)[0].casefold().split())
