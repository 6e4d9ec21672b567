"""A bearing in memory that grows by one snapshot at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulcore.cache.group_files import blank, refuse_shared_columns
from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.lengths import similar_length
from rulcore.extraction.reference_snapshots import REFERENCE_COUNT
from rulcore.extraction.snapshots import compute_features, tabulate
from rulcore.features import FeatureGroup, Rig
from rulcore.features.group import MIN_SAMPLES


@dataclass(frozen=True)
class GrowingBearing:
    """`bearing` has the features so far, and `latest` those of the last snapshot alone.

    `length` and each channel's reference signal are settled by the first snapshots, as in an extraction.
    """

    facts: Facts
    groups: Sequence[FeatureGroup]
    bearing: Bearing | None = None
    latest: Bearing | None = None
    length: int | None = None
    references: Sequence[np.ndarray] = ()

    def added(self, samples: np.ndarray, number: int, age_minutes: float) -> "GrowingBearing":
        """The same with one more snapshot, of shape ``(channels, n)``."""
        rig = Rig(self.facts, self.length or samples.shape[1])
        if samples.shape[1] < MIN_SAMPLES or not similar_length(samples.shape[1], rig.length):
            wanted = self.length or f"at least {MIN_SAMPLES}"
            raise RulcoreError(f"A snapshot of {self.facts.name} needs {wanted} samples, got {samples.shape[1]}.")
        references = self.references or list(samples)
        if self.bearing is not None and len(self.bearing) < REFERENCE_COUNT:
            references = [early if np.ptp(early) else now for early, now in zip(references, samples, strict=True)]
        values = compute_features(self.groups, samples, references, rig, number)
        tables = {group.name: tabulate(group, [values[group.name]], rig) for group in self.groups}
        refuse_shared_columns({name: table.columns for name, table in tables.items()})
        latest = Bearing(self.facts, np.array([number]), np.array([age_minutes]), tables)
        bearing = _joined(self.bearing, latest)
        return replace(self, bearing=bearing, latest=latest, length=rig.length, references=references)


def _joined(earlier: Bearing | None, latest: Bearing) -> Bearing:
    if earlier is None:
        return latest

    def joined(table: FeatureTable, addition: FeatureTable) -> FeatureTable:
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
        groups={name: joined(table, latest.groups[name]) for name, table in earlier.groups.items()},
    )


def _appended(values: np.ndarray, row: np.ndarray) -> np.ndarray:
    """`values` and one more row. The result is a view with room behind it, so that a long life is seldom copied."""
    count = len(values)
    room = values.base
    if not (isinstance(room, _Room) and count < len(room)):
        room = _Room((count + count // 2 + 64, *values.shape[1:]), values.dtype)
        room[:count] = values
    room[count] = row[0]
    return np.ndarray((count + 1, *values.shape[1:]), values.dtype, buffer=room)


class _Room(np.ndarray):
    """Marks a buffer as one that `_appended` made, and so may write to."""
