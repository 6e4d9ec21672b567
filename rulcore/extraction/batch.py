"""The unit of work, the same on a thread and on a cluster: read a few snapshots and compute their features."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.cache.manifest import UNREAD, digest_of
from rulcore.core.bearing import FeatureTable
from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.features import FeatureGroup
from rulcore.kernels.parallel import serial
from rulcore.recordings.reader import check_length
from rulcore.recordings.recording import Snapshot

Values = list[dict[str, Any]]
"""One group's features of one snapshot, channel by channel."""


@dataclass(frozen=True)
class Outcome:
    """What became of a snapshot: its digest and the groups that had to be computed, or why it could not be.

    `is_passing` says that the problem lies with the system, and not in the file.
    """

    digest: int
    values: Mapping[str, Values]
    problem: str = ""
    is_passing: bool = False


@dataclass
class Recipe:
    """How to treat a bearing's snapshots. `references` holds, per channel, the snapshot or signal of its start."""

    folder: Path
    reader: Callable[[Path, int], np.ndarray]
    length: int
    references: Sequence[Snapshot | np.ndarray]
    groups: Sequence[FeatureGroup]

    def run(self, batch: Sequence[tuple[Snapshot, Mapping[str, int]]]) -> list[Outcome]:
        """Each snapshot comes with the digest behind each group's stored row, which need not be computed again."""
        # Reading all first keeps the parser's threads from being woken, each time on a busy core, between kernels.
        readings = [self._samples_or_problem(snapshot) for snapshot, _ in batch]
        with serial():
            return [self._outcome(reading, stored) for reading, (_, stored) in zip(readings, batch, strict=True)]

    def _samples_or_problem(self, snapshot: Snapshot) -> np.ndarray | Outcome:
        try:
            return self._read(snapshot)
        except RulcoreError as error:
            return Outcome(UNREAD, {}, str(error), isinstance(error, UnavailableError))

    def _read(self, snapshot: Snapshot) -> np.ndarray:
        path = self.folder / snapshot.file
        samples = np.ascontiguousarray(self.reader(path, snapshot.start))
        check_length(path, samples, self.length)
        return samples

    @cached_property
    def reference_signals(self) -> list[np.ndarray]:
        read = cache(self._read)
        return [read(one)[channel] if isinstance(one, Snapshot) else one for channel, one in enumerate(self.references)]

    def _outcome(self, samples: np.ndarray | Outcome, stored: Mapping[str, int]) -> Outcome:
        if isinstance(samples, Outcome):
            return samples
        digest = digest_of(samples)
        groups = [group for group in self.groups if stored.get(group.name) != digest]
        try:
            references = self.reference_signals if any(group.uses_reference for group in groups) else samples
        except RulcoreError as error:
            return Outcome(UNREAD, {}, str(error), is_passing=True)  # It says nothing of this snapshot.
        return Outcome(digest, {group.name: compute_group(group, samples, references) for group in groups})


def compute_group(group: FeatureGroup, samples: np.ndarray, references: Iterable[np.ndarray]) -> Values:
    """One snapshot's features, of which a flat channel has none."""
    used = slice(group.settings().get("samples"))
    return [
        group.compute(signal, reference) if group.measures_flat_signals or _varies(signal[used]) else {}
        for signal, reference in zip(samples, references, strict=True)
    ]


def _varies(signal: np.ndarray) -> bool:
    return signal[0] != signal[1] or signal.min() < signal.max()


def tabulate(group: FeatureGroup, rows: Sequence[Values]) -> FeatureTable:
    """Stack the features of several snapshots into columns, with NaN for whatever is absent or not finite."""
    axes = group.frequencies()
    columns, units, frequencies = {}, {}, {}
    for index, channel in enumerate(group.facts.channels):
        for feature, unit in group.units().items():
            name = f"{channel}_{feature}"
            units[name] = unit
            if feature in axes:
                frequencies[name] = axes[feature]
            absent = np.full(len(axes[feature]), np.nan) if feature in axes else np.nan
            column = np.array([row[index].get(feature, absent) for row in rows], "f4" if feature in axes else "f8")
            column[np.isinf(column)] = np.nan
            columns[name] = column
    return FeatureTable(columns, group.settings(), units, frequencies)
