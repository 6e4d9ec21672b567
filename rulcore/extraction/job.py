"""Carrying out the plan for one bearing: handing out its snapshots, and storing their features as they arrive."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from rulcore.cache.group_files import refuse_shared_columns
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import UNREAD
from rulcore.cache.references import write_references
from rulcore.core.errors import RulcoreError
from rulcore.core.files import PARTIAL_PREFIX
from rulcore.extraction.batch import Outcome, Recipe
from rulcore.extraction.choices import Request
from rulcore.extraction.plan import Plan
from rulcore.extraction.snapshots import tabulate
from rulcore.recordings.recording import Recording, Snapshot

CHECKPOINT_SECONDS = 10.0
_CHECKPOINT_VALUES = 2**22  # Bounds the memory of rows that wait to be written.
_BATCH_SAMPLES = 2**18
_BATCH_SNAPSHOTS = 16
_KERNEL_BYTES, _READING_BYTES = 130, 24  # Per sample: of the hungriest kernel, and of each channel while it is read.
_LIGHT_COST = 2**16  # Past this, kernels dwarf Python and memory is what counts.

_log = logging.getLogger("rulcore")


class Job(Plan):
    def __init__(self, recording: Recording, cache: Path, request: Request) -> None:
        super().__init__(recording, cache, request)
        rig, facts, previous = self.rig, self.rig.facts, self._previous
        self._skip_bad = request.skip_bad
        self.computed = 0
        self.working_bytes = rig.length * (_KERNEL_BYTES + _READING_BYTES * len(facts.channels))
        self.is_light = max(group.cost(rig.length) for group in self.groups) <= _LIGHT_COST
        self._unsaved = previous is None or not self.manifest.same_as(previous)
        self._waiting: list[tuple[int, Outcome]] = []
        self._saved_at = 0.0
        values = len(facts.channels) * sum(
            len(axis) for group in self.groups for axis in group.frequencies(rig).values()
        )
        self._most_waiting = max(1, min(1024, _CHECKPOINT_VALUES // (values + 1)))

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe(self.recording.folder, self.recording.reader, self.rig, self._references, self.groups)

    def batches(self, workers: int) -> list[np.ndarray]:
        """The rows to do, in pieces large enough to hide their overhead and small enough to occupy every worker."""
        samples = self.manifest.reading["length"] * len(self.recording.facts.channels)
        size = max(1, min(_BATCH_SAMPLES // samples, _BATCH_SNAPSHOTS, len(self.todo) // workers))
        return [self.todo[start : start + size] for start in range(0, len(self.todo), size)]

    def orders(self, rows: np.ndarray) -> list[tuple[Snapshot, dict[str, int]]]:
        """The argument of `Recipe.run` for these rows."""
        return [
            (self.recording.snapshots[row], {name: int(digests[row]) for name, digests in self._stored.items()})
            for row in rows
        ]

    def record(self, rows: np.ndarray, outcomes: Sequence[Outcome]) -> None:
        manifest = self.manifest
        self._saved_at = self._saved_at or time.monotonic()  # Its wait for earlier bearings does not count.
        for row, outcome in zip(rows, outcomes, strict=True):
            before = (manifest.digest[row], manifest.problem[row], manifest.stamp[row])
            if not outcome.problem:
                manifest.digest[row], manifest.problem[row] = outcome.digest, ""
                speed = np.nan if outcome.speed_rpm is None else outcome.speed_rpm
                self._unsaved |= not np.array_equal(manifest.file_rpm[row], speed, equal_nan=True)
                manifest.file_rpm[row] = speed
                manifest.stamp[row] = self._stamps[row]
            elif outcome.is_passing or not (self._skip_bad or manifest.problem[row]):
                self.problems.append(outcome.problem)
            elif self._lacking[row]:
                manifest.digest[row], manifest.problem[row] = UNREAD, outcome.problem
                manifest.stamp[row] = self._stamps[row]
            else:
                _log.warning("%s The features of what it held before are kept.", outcome.problem)
            self._unsaved |= before != (manifest.digest[row], manifest.problem[row], manifest.stamp[row])
            self._waiting.append((row, outcome))
            self.computed += bool(outcome.values)
        if len(self._waiting) >= self._most_waiting or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Save what has arrived. Rows and manifest vouch for each other, so a kill at any point here is safe."""
        shards = {}
        for group in self.groups:
            fresh = {row: outcome.values[group.name] for row, outcome in self._waiting if group.name in outcome.values}
            if fresh:
                shards[group.name] = np.array(list(fresh)), tabulate(group, list(fresh.values()), self.rig)
        self._columns |= {name: self._columns[name] | set(table.columns) for name, (_, table) in shards.items()}
        refuse_shared_columns(self._columns)
        for name, (rows, table) in shards.items():
            self._files(name).write_shard(rows, table)
        if self._unsaved:
            self.manifest.write(self.folder)
        self._waiting, self._unsaved, self._saved_at = [], False, time.monotonic()

    def keep_progress(self) -> None:
        """On the way out of a run that failed. If nothing came of it, the bearing stays as it was."""
        if self._waiting:
            with suppress(RulcoreError):  # The failure itself is the news.
                self.checkpoint()

    def finish(self) -> None:
        """Save, then leave one file per group and nothing that an earlier kill left behind."""
        self.checkpoint()
        if self._keeps_references:
            write_references(self.folder, self.manifest.reading["reference_digests"], self.recipe.reference_signals)
        for group, found in self._found.items():
            if len(self.todo) or not found.is_compact:
                self._files(group).compact()
        for leftover in self.folder.glob(f"{PARTIAL_PREFIX}*"):
            if leftover.suffix != ".txt":  # A mark is written without the lock.
                leftover.unlink()

    def notes(self) -> list[str]:
        """What is wrong with the bearing's channels, and which of its groups could not be brought up to date."""
        manifest = self.manifest
        notes = load_bearing(self.folder, only="statistics", unfinished=True).signal_notes() if self.computed else []
        for name in (name for name, choice in manifest.choices.items() if choice["absent"]):
            if lacking := np.count_nonzero(~(self._files(name).held() | manifest.skipped | manifest.archived)):
                notes.append(f"{name} has no values for {lacking} snapshots until its function is among the features")
        silent = manifest.snapshot[np.isnan(manifest.operation.speed_rpm) & np.isnan(manifest.load_newtons)]
        if (log := self.recording.log) and len(silent):
            notes.append(f"{log.path} has no speed or load for {len(silent)} snapshots, first for {silent[0]}")
        return notes
