"""Judging a running bearing, one snapshot at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.lengths import similar_length
from rulcore.diagnosis import diagnose
from rulcore.extraction.arrays import as_recording
from rulcore.extraction.batch import compute_group, tabulate
from rulcore.extraction.choices import MIN_SAMPLES, Choices, build_groups
from rulcore.extraction.opening import WITNESSES
from rulcore.health import health_index
from rulcore.kernels.signals import check_integer, unmasked
from rulcore.prognosis import Model

_MOST_SNAPSHOTS = 2**62


@dataclass(frozen=True)
class Reading:
    """What was known when a snapshot arrived. It equals what `health`, `diagnose` and `predict` say of it later.

    `alarm` stays on from the `onset`. `fault` is None without speed and geometry, and the minutes are None from a model
    that predicts only the life fraction.
    """

    snapshot: int
    age_minutes: float
    index: float
    alarm: bool
    onset: int | None
    fault: str | None
    fraction: float
    minutes_left: float | None
    minutes_low: float | None
    minutes_high: float | None
    calibrated: bool | None


class Monitor:
    """Follows one bearing with a trained model.

    >>> monitor = Monitor(rulcore.load_model("model.h5"), facts)
    >>> monitor.update(samples).minutes_left
    """

    def __init__(self, model: Model, facts: Facts) -> None:
        self.model = model
        self.facts = replace(facts, failed=False)
        self.diagnoses = facts.geometry is not None and facts.speed_rpm is not None
        self.choices: Choices = dict.fromkeys(["statistics", "envelope"] if self.diagnoses else ["statistics"])
        self.choices |= {group: settings.get("samples") for group, settings in model.feature_settings.items()}
        self.bearing: Bearing | None = None
        """The features so far."""
        self.latest: Bearing | None = None
        """Those of the last `update` alone."""
        self.length: int | None = None
        """The samples in a snapshot, once one has been seen."""
        self._references: Sequence[np.ndarray] = ()

    def resume(self, bearing: Bearing, length: int, references: Sequence[np.ndarray] | None) -> None:
        """Go on from a bearing in the cache. `references` has each channel's signal at its start, for ReEn."""
        groups = {name: bearing.group(name) for name in self.choices}
        self.bearing, self.length = Bearing(self.facts, bearing.snapshots, bearing.age_minutes, groups), length
        self._references = references or list(np.zeros((len(self.facts.channels), length)))

    def update(self, samples: ArrayLike, *, snapshot: int | None = None, age_seconds: float | None = None) -> Reading:
        """Take the next snapshot, of shape ``(channels, n)``. After a gap, give its number or its age as well.

        A snapshot that is refused leaves the monitor as it was.
        """
        last = 0 if self.bearing is None else int(self.bearing.snapshots[-1])
        number = check_integer("snapshot", last + 1 if snapshot is None else snapshot, last + 1, _MOST_SNAPSHOTS)
        age = ((number - 1) * self.facts.interval if age_seconds is None else age_seconds) / 60
        if not (0 if self.bearing is None else self.bearing.age_minutes[-1]) <= age < np.inf:
            raise RulcoreError(f"The age of snapshot {number}, {age * 60:g} s, lies before that of the last one.")
        signals = self._checked(samples)
        length, references = self.length or signals.shape[1], self._references or list(signals)
        if self.bearing is not None and len(self.bearing) < WITNESSES:
            references = [early if np.ptp(early) else now for early, now in zip(references, signals, strict=True)]
        tables = {
            group.name: tabulate(group, [compute_group(group, signals, references)])
            for group in build_groups(self.choices, self.facts, length)
        }
        latest = Bearing(self.facts, np.array([number]), np.array([age]), tables)
        bearing = _joined(self.bearing, latest)
        (reading,) = self._read(bearing, after=last)
        self.bearing, self.latest, self.length, self._references = bearing, latest, length, references
        return reading

    def readings(self, after: int = 0) -> Iterator[Reading]:
        """The readings of the snapshots so far, past snapshot `after`."""
        return iter(()) if self.bearing is None else self._read(self.bearing, after)

    def _checked(self, samples: ArrayLike) -> np.ndarray:
        recording = as_recording(unmasked(samples)[np.newaxis], self.facts)
        signals = recording.read(recording.snapshots[0])
        if not similar_length(signals.shape[1], self.length or signals.shape[1]) or signals.shape[1] < MIN_SAMPLES:
            wanted = self.length or f"at least {MIN_SAMPLES}"
            raise RulcoreError(f"A snapshot of {self.facts.name} needs {wanted} samples, got {signals.shape[1]}.")
        return signals

    def _read(self, bearing: Bearing, after: int) -> Iterator[Reading]:
        health, prediction = health_index(bearing), self.model.predict(bearing)
        minutes = (prediction.minutes_left, prediction.minutes_low, prediction.minutes_high)
        for row in np.flatnonzero(bearing.snapshots > after):
            snapshot = int(bearing.snapshots[row])
            onset = health.onset if health.onset is not None and health.onset <= snapshot else None
            left, low, high = (None if values is None else float(values[row]) for values in minutes)
            yield Reading(
                snapshot=snapshot,
                age_minutes=float(bearing.age_minutes[row]),
                index=float(health.index[row]),
                alarm=onset is not None,
                onset=onset,
                fault=diagnose(bearing, snapshot=snapshot).fault if self.diagnoses else None,
                fraction=float(prediction.fraction[row]),
                minutes_left=left,
                minutes_low=low,
                minutes_high=high,
                calibrated=prediction.calibrated,
            )


def _joined(earlier: Bearing | None, latest: Bearing) -> Bearing:
    if earlier is None:
        return latest

    def joined(table: FeatureTable, addition: FeatureTable) -> FeatureTable:
        return replace(
            table, columns={name: _appended(table.columns[name], addition.columns[name]) for name in table.columns}
        )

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
