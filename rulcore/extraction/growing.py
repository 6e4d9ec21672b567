"""Making a bearing's rows one snapshot at a time, and joining them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from rulcore.cache.group_files import blank, refuse_shared_columns
from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.hour_meter import HourMeter
from rulcore.core.lengths import similar_length
from rulcore.core.operation import Operation
from rulcore.core.running import RunningTracker
from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS, carries_signal
from rulcore.extraction.reference_snapshots import REFERENCE_COUNT
from rulcore.extraction.snapshots import Values, compute_channel, tabulate
from rulcore.features import FeatureGroup, Rig
from rulcore.features.group import MIN_SAMPLES
from rulcore.kernels.parallel import spread

_WORTH_THREADS = 2**13
"""On fewer samples, the time goes to Python rather than to the kernels."""


class RowMaker:
    """Gives each snapshot the row that an extraction would. Of the `count` so far it keeps only the `latest`.

    `length` and each channel's reference signal are settled by the first snapshots, as in an extraction.
    """

    def __init__(self, facts: Facts, groups: Sequence[FeatureGroup]) -> None:
        self.facts, self.groups, self.count = facts, groups, 0
        self.latest: Bearing | None = None
        self.length: int | None = None
        self._references: Sequence[np.ndarray] = ()
        self._running, self._meter = RunningTracker(), HourMeter(facts)
        self._first_levels = {channel: np.empty(0) for channel in facts.channels}

    def resume(self, bearing: Bearing, length: int, references: Sequence[np.ndarray] | None) -> None:
        """Go on from the rows of an extraction."""
        self.length, self._references = length, references or list(np.zeros((len(self.facts.channels), length)))
        self._after_the_others(bearing)

    def add(self, samples: np.ndarray, number: int, logged: Operation) -> Bearing:
        """The row of the next snapshot, of shape ``(channels, n)``. One that is refused changes nothing."""
        rig = Rig(self.facts, self.length or samples.shape[1])
        if samples.shape[1] < MIN_SAMPLES or not similar_length(samples.shape[1], rig.length):
            wanted = self.length or f"at least {MIN_SAMPLES}"
            raise RulcoreError(f"A snapshot of {self.facts.name} needs {wanted} samples, got {samples.shape[1]}.")
        references = self._references or list(samples)
        if 0 < self.count < REFERENCE_COUNT:
            references = [early if np.ptp(early) else now for early, now in zip(references, samples, strict=True)]
        values = self._features(samples, references, rig, number)
        tables = {group.name: tabulate(group, [values[group.name]], rig) for group in self.groups}
        refuse_shared_columns({name: table.columns for name, table in tables.items()})
        self.length, self._references = rig.length, references
        row = Bearing(self.facts, np.array([number]), logged.elapsed_minutes, tables, logged=logged)
        self.latest = self._after_the_others(row)
        return self.latest

    def _features(
        self, samples: np.ndarray, references: Sequence[np.ndarray], rig: Rig, number: int
    ) -> dict[str, Values]:
        """One snapshot must fill the cores by itself, so each group of each channel is a task."""
        tasks = list(product(self.groups, range(len(samples))))
        values: dict[str, Values] = {group.name: [{}] * len(samples) for group in self.groups}

        def compute(part: slice) -> None:
            for group, channel in tasks[part]:
                found = compute_channel(group, samples[channel], references[channel], rig, channel, number)
                values[group.name][channel] = found

        spread(compute, len(tasks), grain=1 if rig.length >= _WORTH_THREADS else len(tasks))
        return values

    def _after_the_others(self, rows: Bearing) -> Bearing:
        running, elapsed = self._running.update(rows).running, rows.operation.elapsed_minutes
        ages, self._meter = self._meter.advanced(rows.snapshots, elapsed, running, rows.operation.running_share)
        levels = {name: np.append(first, rows[f"{name}_std"]) for name, first in self._first_levels.items()}
        self._first_levels = {name: level[level > 0][:REFERENCE_SNAPSHOTS] for name, level in levels.items()}
        self.count += len(rows)
        has_signal = {name: carries_signal(level)[-len(rows) :] for name, level in levels.items()}
        return knowing(replace(rows, age_minutes=ages), running, has_signal)


def joined(earlier: Bearing | None, latest: Bearing) -> Bearing:
    """A bearing with one more row."""
    if earlier is None:
        return latest

    def longer(table: FeatureTable, addition: FeatureTable) -> FeatureTable:
        columns = {}
        for name in dict.fromkeys([*table.columns, *addition.columns]):  # A user's function may leave some out.
            row = addition.columns.get(name, np.full(1, np.nan))
            values = table.columns[name] if name in table.columns else blank((len(earlier), *row.shape[1:]), row.dtype)
            columns[name] = _appended(values, row)
        units, frequencies = {**table.units, **addition.units}, {**table.frequencies, **addition.frequencies}
        return replace(table, columns=columns, units=units, frequencies=frequencies)

    return replace(
        latest,
        snapshots=_appended(earlier.snapshots, latest.snapshots),
        age_minutes=_appended(earlier.age_minutes, latest.age_minutes),
        groups={name: longer(table, latest.groups[name]) for name, table in earlier.groups.items()},
        logged=earlier.logged and latest.logged and earlier.logged.each(np.append, latest.logged),
    )


def row_of(bearing: Bearing, row: int) -> Bearing:
    """One row, as `RowMaker` gives it."""
    rows = slice(row, row + 1)
    signals = {channel: mask[rows] for channel, mask in bearing.has_signal.items()}
    return knowing(bearing.part(rows), bearing.running[rows], signals)


def knowing(rows: Bearing, running: np.ndarray, has_signal: dict[str, np.ndarray]) -> Bearing:
    """The rows with what they could not tell without the earlier ones."""
    vars(rows).update(running=running, has_signal=has_signal)
    return rows


def _appended(values: np.ndarray, row: np.ndarray) -> np.ndarray:
    """`values` and one more row. The result is a view with room behind it, so that a long life is seldom copied."""
    count = len(values)
    room = values.base
    if not (isinstance(room, _Buffer) and count < len(room)):
        room = _Buffer((count + count // 2 + 64, *values.shape[1:]), values.dtype)
        room[:count] = values
    room[count] = row[0]
    return np.ndarray((count + 1, *values.shape[1:]), values.dtype, buffer=room)


class _Buffer(np.ndarray):
    """Marks a buffer as one that `_appended` made, and so may write to."""
