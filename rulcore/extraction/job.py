"""Bringing one bearing in the cache up to date: what is left to compute, and storing it as it arrives."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.layout import bearing_folder
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import UNREAD, Manifest, digest_of
from rulcore.core.files import PARTIAL_PREFIX
from rulcore.extraction.batch import Outcome, Recipe, tabulate
from rulcore.extraction.choices import Choices, build_groups
from rulcore.extraction.opening import Opening, read_opening
from rulcore.features import FeatureGroup
from rulcore.recordings.recording import Recording, Snapshot

CHECKPOINT_SECONDS = 10.0
_CHECKPOINT_VALUES = 2**22  # Bounds the memory of rows that wait to be written.
_BATCH_SAMPLES = 2**18
_BATCH_SNAPSHOTS = 16
_KERNEL_BYTES, _READING_BYTES = 130, 24  # Per sample: of the hungriest kernel, and of each channel while it is read.
_LIGHT_LENGTH, _LIGHT_DECOMPOSITION = 2**16, 2**13  # Past these, kernels dwarf Python and memory is what counts.
_NO_STAMP = 0


class Job:
    """Planning writes nothing that matters, so a refused bearing stays as it was.

    `request` is empty for arrays in memory, which have no file stamps to go by.
    """

    def __init__(self, recording: Recording, cache: Path, choices: Choices, request: Mapping[str, Any]) -> None:
        self.recording = recording
        self.folder = bearing_folder(cache, recording.facts)
        self.manifest = _list_snapshots(recording, request)
        previous = Manifest.read_previous(self.folder)
        opening = self._inherit(previous)
        self.manifest.reading |= asdict(opening)
        self.manifest.check_takes_over(previous, self.folder)

        facts = recording.facts
        self.groups = build_groups(choices, facts, opening.length)
        self._references = [recording.snapshots[row] for row in opening.references]
        # Groups that were not asked for keep their settings, and their rows while those still fit the facts.
        for name, key in previous.keys.items() if previous else ():
            (group,) = build_groups({name: key["settings"].get("samples")}, facts, opening.length)
            self.manifest.keys[name] = _key(group, opening) | {"settings": key["settings"]}
        self.manifest.keys |= {group.name: _key(group, opening) for group in self.groups}

        for name in self.manifest.keys:
            self._files(name).discard_damaged()
        self._stored = {group.name: self._files(group.name).stored_digests() for group in self.groups}
        digest = self.manifest.digest
        lacking = np.any([(stored != digest) | (digest == UNREAD) for stored in self._stored.values()], axis=0)
        self.todo = np.flatnonzero(lacking & ~self.manifest.skipped)
        self.computed = 0
        self.working_bytes = opening.length * (_KERNEL_BYTES + _READING_BYTES * len(facts.channels))
        decomposed = max((group.settings()["samples"] for group in self.groups if group.name == "ceemdan"), default=0)
        self.is_light = opening.length <= _LIGHT_LENGTH and decomposed <= _LIGHT_DECOMPOSITION
        self._unsaved = previous is None or not self.manifest.same_as(previous)
        self._waiting: list[tuple[int, Outcome]] = []
        self._saved_at = time.monotonic()
        values = len(facts.channels) * sum(len(axis) for group in self.groups for axis in group.frequencies().values())
        self._most_waiting = max(1, min(1024, _CHECKPOINT_VALUES // (values + 1)))

    def _inherit(self, previous: Manifest | None) -> Opening:
        """Take over what is known of unchanged files, and read the opening unless it is among them."""
        manifest = self.manifest
        if previous and previous.reading.get("reader") == manifest.reading["reader"]:
            rows, previous_rows = manifest.locate(previous.snapshot)
            unchanged = (manifest.stamp[rows] == previous.stamp[previous_rows]) & (manifest.stamp[rows] != _NO_STAMP)
            rows, previous_rows = rows[unchanged], previous_rows[unchanged]
            manifest.digest[rows], manifest.problem[rows] = (
                previous.digest[previous_rows],
                previous.problem[previous_rows],
            )
            known = Opening(**{name: value for name, value in previous.reading.items() if name != "reader"})
            head = slice(known.rows_read)
            if np.array_equal(manifest.stamp[head], previous.stamp[head]) and manifest.stamp[head].all():
                return known
        opening, digests = read_opening(self.recording)
        if previous and previous.reading.get("length") != opening.length:
            manifest.digest[:], manifest.problem[:] = UNREAD, ""
        for row, digest in digests.items():
            manifest.digest[row] = digest
        return opening

    def _files(self, group: str) -> GroupFiles:
        return GroupFiles(self.folder, self.manifest, group)

    def recipe(self) -> Recipe:
        recording = self.recording
        return Recipe(
            recording.folder, recording.reader, self.manifest.reading["length"], self._references, self.groups
        )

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

    def record(self, rows: np.ndarray, outcomes: Sequence[Outcome], *, skip_bad: bool) -> None:
        for row, outcome in zip(rows, outcomes, strict=True):
            entry = (outcome.digest, outcome.problem if skip_bad else "")
            self._unsaved |= entry != (self.manifest.digest[row], self.manifest.problem[row])
            self.manifest.digest[row], self.manifest.problem[row] = entry
            self._waiting.append((row, outcome))
            self.computed += bool(outcome.values)
        if len(self._waiting) >= self._most_waiting or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Save what has arrived. Rows and manifest vouch for each other, so a kill at any point here is safe."""
        for group in self.groups:
            fresh = {row: outcome.values[group.name] for row, outcome in self._waiting if group.name in outcome.values}
            if fresh:
                self._files(group.name).write_shard(np.array(list(fresh)), tabulate(group, list(fresh.values())))
        if self._unsaved:
            self.manifest.write(self.folder)
        self._waiting, self._unsaved, self._saved_at = [], False, time.monotonic()

    def finish(self) -> None:
        """Save, then leave one file per group and nothing that an earlier kill left behind."""
        self.checkpoint()
        for group in self.manifest.keys:
            self._files(group).compact()
        for leftover in self.folder.glob(f"{PARTIAL_PREFIX}*.h5"):
            leftover.unlink()

    def signal_notes(self) -> list[str]:
        """What is wrong with the bearing's channels, as far as they have been extracted."""
        return load_bearing(self.folder, only="statistics", unfinished=True).signal_notes()


def _key(group: FeatureGroup, opening: Opening) -> dict[str, Any]:
    inputs: dict[str, Any] = {
        "channels": list(group.facts.channels),
        "units": group.facts.units,
        "length": group.length,
    }
    if group.uses_reference:
        inputs["reference_digests"] = opening.reference_digests
    return json.loads(json.dumps({"settings": group.settings(), "inputs": inputs | group.rig()}))  # As read back.


def _list_snapshots(recording: Recording, request: Mapping[str, Any]) -> Manifest:
    snapshots = recording.snapshots
    stamps = [file_stamp(recording.folder, snapshot) if request else _NO_STAMP for snapshot in snapshots]
    return Manifest(
        facts=recording.facts,
        source=str(recording.folder.resolve()) if request else "",
        request=dict(request),
        reading={"reader": repr(recording.reader) if request else ""},
        keys={},
        snapshot=np.array([snapshot.number for snapshot in snapshots]),
        age_minutes=np.array([snapshot.age_seconds for snapshot in snapshots]) / 60,
        stamp=np.array(stamps, np.uint64),
        digest=np.full(len(snapshots), UNREAD, np.uint64),
        file=np.array([snapshot.file for snapshot in snapshots], object),
        problem=np.full(len(snapshots), "", object),
        known_running=recording.known_running,
    )


def file_stamp(folder: Path, snapshot: Snapshot) -> int:
    """A number that changes whenever the snapshot's file does."""
    try:
        status = os.stat(f"{folder}/{snapshot.file}")  # noqa: PTH116 - three times as fast as through a Path
    except OSError:
        return _NO_STAMP  # The reader will name the cause.
    # The change time betrays an edit that restored the size and the modification time.
    return digest_of(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {snapshot.start}".encode())
