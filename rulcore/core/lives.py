"""Cutting the record of one position in a machine into the lives of the bearings that have run there."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.notes import logger
from rulcore.core.timekeeping import GIVE_ZONE, Timekeeping


@dataclass(frozen=True, kw_only=True)
class Replacement:
    """A new bearing has run from this `snapshot` on, or from this `time` in Unix seconds.

    `name` and `failed` are the old bearing's, and `prior_hours` the new one's. One that `is_marked` is kept in the
    cache alone, and the others come from ``rulcore.toml``. If it has both, the time counts.
    """

    snapshot: int | None = None
    time: float | None = None
    failed: bool | None = None
    prior_hours: float = 0.0
    name: str = ""
    is_marked: bool = False
    is_pending: bool = False
    """The cache has yet to be cut at it."""
    has_offset: bool | None = None
    """Whether its time was written with a UTC offset. None once it has been put `on_clock`."""

    @classmethod
    def at(cls, when: Any, where: str, **others: Any) -> "Replacement":
        """`when` is a snapshot's number, or a date with or without a time, which may be written as in ISO 8601."""
        text = when.isoformat() if isinstance(when, date) else str(when).strip()
        if text.isdecimal() and len(text) < 8 and int(text) > 0:
            return cls(snapshot=int(text), **others)
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return cls(time=seconds, has_offset=bool(moment.tzinfo), **others)
        raise RulcoreError(
            f"{where} must be the number of the new bearing's first snapshot, or a date such as 2024-03-05 or "
            f"2024-03-05T14:30, not {when!r}."
        )

    def on_clock(self, clock: Timekeeping, bearing: str, *, quiet: bool = False) -> "Replacement":
        """With its time as the snapshots' `clock` showed it."""
        if self.time is not None and clock.is_unlike(self.has_offset):
            if clock.zone:
                return replace(self, time=clock.adopted(self.time), has_offset=None)
            if not quiet:
                logger.warning(
                    f"Of the snapshots of {bearing} and its replacement, only one side has a UTC offset. The other is "
                    f"taken as UTC, which may be hours off. {GIVE_ZONE}, or write both alike."
                )
        return replace(self, has_offset=None)

    @property
    def moment(self) -> tuple[float, float]:
        """A key that sorts replacements by the snapshot or time that was stated."""
        return (0.0, self.snapshot) if self.snapshot else (self.time or 0.0, 0)

    def dated(self, numbers: np.ndarray, times: np.ndarray) -> "Replacement":
        """With its snapshot's time, if that is among these. Snapshots that go by the clock may be numbered anew."""
        found = times[(numbers == self.snapshot) & ~np.isnan(times)]
        return replace(self, time=float(found[0])) if self.time is None and len(found) else self

    def name_for(self, bearing: str) -> str:
        when = self.snapshot or datetime.fromtimestamp(self.time or 0, UTC).date()
        return f"{bearing}-before-{when}"

    def has_come(self, numbers: Any, times: Any) -> Any:
        """Whether snapshots with these numbers and Unix times are later than the old bearing's."""
        if self.time is None:
            return numbers >= self.snapshot
        return np.where(np.isnan(times), numbers >= (self.snapshot or np.inf), times >= self.time - 1e-5)

    def is_before(self, number: int, time: float | None) -> bool:
        return bool(self.has_come(number, np.nan if time is None else time))


class Life(NamedTuple):
    """`end` is None for the bearing that is still in the machine."""

    facts: Facts
    rows: slice
    end: Replacement | None


def in_force(
    replacements: Sequence[Replacement], facts: Facts, numbers: np.ndarray, times: np.ndarray
) -> list[Replacement]:
    """In order, and without those that are only planned."""
    if any(one.snapshot is None for one in replacements) and np.isnan(times).all():
        raise RulcoreError(
            f"The snapshots of {facts.full_name} have no clock times, so a date cannot place its replacement. Give the "
            "number of the new bearing's first snapshot."
        )
    replacements = [one.dated(numbers, times) for one in replacements]
    past = [one for one in replacements if one.has_come(numbers[-1], np.nanmax(np.append(times, time.time())))]
    marked = [one for one in replacements if one.is_marked and one not in past]
    return sorted(past + marked, key=lambda one: (_first_row(one, numbers, times), one.moment))


def cut_into_lives(
    facts: Facts, replacements: Sequence[Replacement], numbers: np.ndarray, times: np.ndarray
) -> list[Life]:
    """The lives that have any of these snapshots. The last keeps the record's name and outcome."""
    lives, start = [], 0
    for end in sorted(replacements, key=lambda one: _first_row(one, numbers, times)):
        stop = _first_row(end, numbers, times)
        ended = replace(facts, name=end.name, failed=bool(end.failed), replaced=True)
        lives.append(Life(ended, slice(start, stop), end))
        facts, start = replace(facts, prior_hours=end.prior_hours, follows_replacement=True), stop
    lives.append(Life(facts, slice(start, len(numbers)), None))
    return [life for life in lives if life.rows.start < life.rows.stop]


def _first_row(replacement: Replacement, numbers: np.ndarray, times: np.ndarray) -> int:
    return int(np.append(replacement.has_come(numbers, times), True).argmax())
