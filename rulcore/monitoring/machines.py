"""Putting a fault down to the right one of the bearings that share a machine, without their histories."""

import time
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import numpy as np

from rulcore.cache.loading import load_bearing, past_writers
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.diagnosis import diagnose
from rulcore.diagnosis.neighbours import rounds_after, row_at
from rulcore.diagnosis.stored import for_diagnosis
from rulcore.extraction.growing import joined, knowing, row_of
from rulcore.monitoring import arrivals
from rulcore.monitoring.live import Reading

_RECENT_ROWS = 16


class Member:
    """A bearing that its neighbours compare themselves with. Rows that it no longer holds are read from `folder`.

    `first_faults` has the row at which it first showed each fault.
    """

    def __init__(self, folder: Path, bearing: Bearing, first_faults: Mapping[str, Bearing]) -> None:
        self._folder, self.first_faults = folder, first_faults
        self.recent = deque([deepcopy(row_of(for_diagnosis(bearing), len(bearing) - 1))], _RECENT_ROWS)
        self.whole: Bearing | None = None
        self._kept: dict[tuple[str, int], Bearing | None] = {}

    def beside(self, row: Bearing) -> Bearing | None:
        """Its own row from the same round of measurements."""
        if rounds_after(self.recent[0], row, 0)[0] <= 0.5:
            return min(
                (one for one in self.recent if row_at(one, row, 0) is not None),
                key=lambda one: abs(rounds_after(one, row, 0)[0]),
                default=None,
            )
        with suppress(RulcoreError, OSError):  # A neighbour that cannot be read costs no other its line.
            self.whole = self.whole or for_diagnosis(past_writers(partial(load_bearing, self._folder)))
            return None if (place := row_at(self.whole, row, 0)) is None else row_of(self.whole, place)
        return None

    def beside_first(self, row: Bearing) -> Bearing | None:
        """Likewise, for a row that will be asked about again."""
        if (key := (row.facts.name, int(row.snapshots[0]))) not in self._kept:
            self._kept[key] = deepcopy(self.beside(row))
        return self._kept[key]


class Machines:
    def __init__(self) -> None:
        self._members: dict[tuple[str, str], dict[str, Member]] = defaultdict(dict)

    def join(self, member: Member) -> None:
        facts = member.recent[0].facts
        for members in self._members.values():
            members.pop(facts.full_name, None)
        self._members[facts.dataset, facts.machine][facts.full_name] = member

    def release_histories(self) -> None:
        for members in self._members.values():
            for member in members.values():
                member.whole = None

    def awaits_neighbour(self, row: Bearing, since: float) -> bool:
        """Whether one that took part in the round before has yet to, and may still come."""
        lags = (-rounds_after(one.recent[-1], row, 0)[0] for one in self._neighbours(row))
        return time.monotonic() - since < arrivals.SETTLE_SECONDS and any(0.5 < lag <= 1.5 for lag in lags)

    def attributed(self, reading: Reading, row: Bearing) -> Reading:
        """The reading with what `diagnose` says beside the neighbours. That needs only the rows where faults began."""
        own = self._members[row.facts.dataset, row.facts.machine][row.facts.full_name]
        firsts = [one for one in own.first_faults.values() if one.snapshots[0] < row.snapshots[0]]
        others = []
        for member in self._neighbours(row):
            if rows := [one for one in (*map(member.beside_first, firsts), member.beside(row)) if one]:
                others.append(_stacked(rows))
        diagnosis = diagnose(_stacked([*firsts, row]), snapshot=reading.snapshot, others=others)
        return replace(reading, fault=diagnosis.fault, heard_from=diagnosis.heard_from)

    def _neighbours(self, row: Bearing) -> list[Member]:
        members = self._members[row.facts.dataset, row.facts.machine]
        return [member for name, member in members.items() if name != row.facts.full_name]


def _stacked(rows: list[Bearing]) -> Bearing:
    signals = {channel: np.hstack([row.has_signal[channel] for row in rows]) for channel in rows[0].facts.channels}
    return knowing(reduce(joined, rows), np.hstack([row.running for row in rows]), signals)
