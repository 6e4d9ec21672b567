"""Bringing one bearing in the cache up to date: what is left to compute, and storing it as it arrives."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.cache.group_files import GroupFiles, refuse_shared_columns
from rulcore.cache.layout import bearing_folder
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import NO_STAMP, UNREAD, Manifest, report_rebuild
from rulcore.cache.references import REFERENCE_FILE, read_references, write_references
from rulcore.cache.succession import check_orphans, loss_of_archived
from rulcore.core.errors import RulcoreError
from rulcore.core.files import PARTIAL_PREFIX
from rulcore.core.hdf5 import DamagedFileError
from rulcore.extraction.batch import Outcome, Recipe
from rulcore.extraction.choices import Request, as_recorded
from rulcore.extraction.listing import Listing
from rulcore.extraction.opening import Opening, read_opening
from rulcore.extraction.snapshots import tabulate
from rulcore.features import FeatureGroup, Rig
from rulcore.recordings.recording import Recording, Snapshot

CHECKPOINT_SECONDS = 10.0
_CHECKPOINT_VALUES = 2**22  # Bounds the memory of rows that wait to be written.
_BATCH_SAMPLES = 2**18
_BATCH_SNAPSHOTS = 16
_KERNEL_BYTES, _READING_BYTES = 130, 24  # Per sample: of the hungriest kernel, and of each channel while it is read.
_LIGHT_COST = 2**16  # Past this, kernels dwarf Python and memory is what counts.
_NEVER_EXTRACTED = "its file is gone, and the cache has no features of it"

_log = logging.getLogger("rulcore")


class Job:
    """Planning writes nothing that matters, so a refused bearing stays as it was."""

    def __init__(self, recording: Recording, cache: Path, request: Request) -> None:
        self.folder = bearing_folder(cache, recording.facts)
        self._skip_bad = request.skip_bad
        self._previous = previous = Manifest.read_previous(self.folder)
        listing = Listing(recording, request, previous, self.folder)
        self.recording, self.manifest, self._stamps = listing.recording, listing.manifest, listing.stamps
        manifest, facts = self.manifest, self.recording.facts
        opening = self._opening()
        manifest.reading |= asdict(opening)
        if not previous:
            check_orphans(self.folder, manifest)

        self.rig = rig = Rig(facts, opening.length)
        earlier, keys = (previous.choices, previous.keys) if previous else (request.usual, {})
        self.groups, choices = request.selection.choose(earlier, self.recording.features)
        for name in (group.name for group in self.groups):
            if previous and name in keys and previous.is_joined(name):
                raise RulcoreError(f"{facts.full_name} has a joined group {name}. Give the feature another name.")
        manifest.keys = {name: _kept_key(name, key, rig, opening) for name, key in keys.items()}
        manifest.keys |= {group.name: _key(group, rig, opening) for group in self.groups}
        manifest.choices = {name: choice for name, choice in choices.items() if name in manifest.keys}

        self._found = {name: self._files(name).inspect() for name in manifest.keys}
        self._columns = {name: found.columns for name, found in self._found.items()}
        self._refuse_loss_of_archived()
        self._references, self._keeps_references = self._find_references(opening)
        self.problems: list[str] = []
        for name, found in self._found.items():
            if not manifest.is_joined(name):
                found.discard_damaged()
            elif found.damaged:
                self.problems.append(
                    f"{found.damaged[0]} was damaged, and is gone. Repeat the `rulcore join` that made it."
                )
                self._files(name).delete()
        self._stored = {group.name: self._found[group.name].digests for group in self.groups}
        lost = manifest.archived & ~manifest.skipped & (self._stored["statistics"] != manifest.digest)
        manifest.problem[lost], manifest.stamp[lost], manifest.digest[lost] = _NEVER_EXTRACTED, NO_STAMP, UNREAD
        digest = manifest.digest
        self._lacking = np.any([(stored != digest) | (digest == UNREAD) for stored in self._stored.values()], axis=0)
        is_due = (self._lacking & ~manifest.skipped) | (manifest.stamp == NO_STAMP)
        self.todo = np.flatnonzero(is_due & ~manifest.archived)
        self.computed = 0
        self.working_bytes = opening.length * (_KERNEL_BYTES + _READING_BYTES * len(facts.channels))
        self.is_light = max(group.cost(opening.length) for group in self.groups) <= _LIGHT_COST
        self._unsaved = previous is None or not self.manifest.same_as(previous)
        self._waiting: list[tuple[int, Outcome]] = []
        self._saved_at = time.monotonic()
        values = len(facts.channels) * sum(
            len(axis) for group in self.groups for axis in group.frequencies(rig).values()
        )
        self._most_waiting = max(1, min(1024, _CHECKPOINT_VALUES // (values + 1)))

    def _opening(self) -> Opening:
        """What the first snapshots settled, unless they have changed. Archived snapshots hold it fixed."""
        manifest, previous = self.manifest, self._previous
        if previous:
            known = Opening(**{name: value for name, value in previous.reading.items() if name != "reader"})
            head = slice(known.rows_read)
            is_unchanged = np.array_equal(manifest.stamp[head], previous.stamp[head]) and manifest.stamp[head].all()
            if is_unchanged or manifest.digest[manifest.archived].any():
                return known
        opening, digests = read_opening(self.recording, manifest.archived)
        if previous and previous.reading["length"] != opening.length:
            manifest.digest[:], manifest.problem[~manifest.archived] = UNREAD, ""
        for row, digest in digests.items():
            manifest.digest[row] = digest
        return opening

    def _refuse_loss_of_archived(self) -> None:
        previous, archived = self._previous, self.manifest.digest[self.manifest.archived & ~self.manifest.skipped]
        if not (previous and len(archived)):
            return
        for name, key in previous.keys.items():
            for path in () if previous.is_joined(name) else self._found[name].damaged:
                remedy = "restore that file from a backup, or delete it to go on without its values"
                raise loss_of_archived(previous, len(archived), f"{path} is damaged", remedy)
            if key != self.manifest.keys[name]:
                held = previous.digest[GroupFiles(self.folder, previous, name).held()]
                if count := int(np.isin(archived, held).sum()):
                    remedy = f"undo the change, or delete {self.folder / name}.h5 to do without those values"
                    cause = f"New settings or facts would make the {name} features anew"
                    raise loss_of_archived(previous, count, cause, remedy)

    def _find_references(self, opening: Opening) -> tuple[Sequence[Snapshot | np.ndarray], bool]:
        """Where each channel's reference is, and whether the cache is yet to keep a copy of it."""
        manifest = self.manifest
        at_hand = {int(manifest.digest[row]): row for row in np.flatnonzero(~manifest.archived)[::-1]}
        rows = [at_hand.get(digest) for digest in opening.reference_digests]
        # Against a flat signal, relative entropy is NaN.
        found = [np.zeros(opening.length) if row is None else self.recording.snapshots[row] for row in rows]
        if not (manifest.request and any(group.uses_reference for group in self.groups)):
            return found, False
        try:
            kept = read_references(self.folder, opening.reference_digests)
        except DamagedFileError:
            if None in rows and self._previous:
                cause, count = f"{self.folder / REFERENCE_FILE} is damaged", int(manifest.archived.sum())
                remedy = "restore that file from a backup, or delete it to go on without relative entropy"
                raise loss_of_archived(self._previous, count, cause, remedy) from None
            report_rebuild(self.folder / REFERENCE_FILE)
            kept = None
        if kept is None and None in rows:
            _log.warning("%s lacks its first file, so it gets no more relative entropy.", manifest.facts.full_name)
        return kept if kept and manifest.archived.any() else found, kept is None and None not in rows

    def _files(self, group: str) -> GroupFiles:
        return GroupFiles(self.folder, self.manifest, group)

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
        for row, outcome in zip(rows, outcomes, strict=True):
            before = (manifest.digest[row], manifest.problem[row], manifest.stamp[row])
            if not outcome.problem:
                manifest.digest[row], manifest.problem[row] = outcome.digest, ""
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
        return notes


def _key(group: FeatureGroup, rig: Rig, opening: Opening) -> dict[str, Any]:
    inputs = {"reference_digests": opening.reference_digests} if group.uses_reference else {}
    return {"settings": group.recorded(rig.length), "inputs": _common_inputs(rig) | inputs | group.inputs(rig)}


def _kept_key(name: str, key: dict[str, Any], rig: Rig, opening: Opening) -> dict[str, Any]:
    """A group that was not asked for keeps its settings, and its rows while those still fit the facts."""
    if group := as_recorded(name, key["settings"]):
        return _key(group, rig, opening) | {"settings": key["settings"]}
    facts = _common_inputs(rig) | {"sample_rate": rig.facts.sample_rate}
    return key | {"inputs": {fact: facts.get(fact, value) for fact, value in key["inputs"].items()}}


def _common_inputs(rig: Rig) -> dict[str, Any]:
    return {"channels": list(rig.facts.channels), "units": rig.facts.units, "length": rig.length}
