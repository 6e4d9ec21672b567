"""What is left to compute of one bearing, and whether that would cost anything that is cached."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.cache.group_files import GroupFiles, same_values
from rulcore.cache.layout import bearing_folder
from rulcore.cache.manifest import NO_STAMP, UNREAD, Manifest, report_rebuild
from rulcore.cache.references import REFERENCE_FILE, read_references
from rulcore.cache.succession import check_orphans, loss_of_archived
from rulcore.core.errors import RulcoreError
from rulcore.core.hdf5 import DamagedFileError
from rulcore.extraction.choices import Request, as_recorded
from rulcore.extraction.listing import Listing
from rulcore.extraction.reference_snapshots import ReferenceSnapshots, read_reference_snapshots
from rulcore.features import FeatureGroup, Rig
from rulcore.recordings.recording import Recording, Snapshot

_NEVER_EXTRACTED = "its file is gone, and the cache has no features of it"

_log = logging.getLogger("rulcore")


class Plan:
    """Planning writes nothing that matters, so a refused bearing stays as it was."""

    def __init__(self, recording: Recording, cache: Path, request: Request) -> None:
        self.folder = bearing_folder(cache, recording.facts)
        self._previous = previous = Manifest.read_previous(self.folder)
        listing = Listing(recording, request, previous, self.folder)
        self.recording, self.manifest, self._stamps = listing.recording, listing.manifest, listing.stamps
        manifest, facts = self.manifest, self.recording.facts
        start = self._reference_snapshots()
        manifest.reading |= asdict(start)
        if not previous:
            check_orphans(self.folder, manifest)

        self.rig = rig = Rig(facts, start.length)
        earlier, keys = (previous.choices, previous.keys) if previous else (request.usual, {})
        self.groups, choices = request.features.choose(earlier, self.recording.features)
        for name in (group.name for group in self.groups):
            if previous and name in keys and previous.is_joined(name):
                raise RulcoreError(f"{facts.full_name} has a joined group {name}. Give the feature another name.")
        manifest.keys = {name: _kept_key(name, key, rig, start) for name, key in keys.items()}
        manifest.keys |= {group.name: _key(group, rig, start) for group in self.groups}
        manifest.choices = {name: choice for name, choice in choices.items() if name in manifest.keys}

        self._found = {name: self._files(name).inspect() for name in manifest.keys}
        self._columns = {name: found.columns for name, found in self._found.items()}
        self._refuse_loss_of_archived()
        self._references, self._keeps_references = self._find_references(start)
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
        is_short = np.zeros(len(digest), bool)
        for name, stored in self._stored.items():
            for absent in self._found[name].absent.values():
                stored[absent], is_short[absent] = UNREAD, True
        is_due = ((self._lacking | is_short) & ~manifest.skipped) | (manifest.stamp == NO_STAMP)
        self.todo = np.flatnonzero(is_due & ~manifest.archived)

    def _reference_snapshots(self) -> ReferenceSnapshots:
        """What the first snapshots settled, unless they have changed. Archived snapshots hold it fixed."""
        manifest, previous = self.manifest, self._previous
        if previous:
            known = ReferenceSnapshots(**{name: value for name, value in previous.reading.items() if name != "reader"})
            head = slice(known.rows_read)
            is_unchanged = np.array_equal(manifest.stamp[head], previous.stamp[head]) and manifest.stamp[head].all()
            if is_unchanged or manifest.digest[manifest.archived].any():
                return known
        start, digests = read_reference_snapshots(self.recording, manifest.archived)
        if previous and previous.reading["length"] != start.length:
            manifest.digest[:], manifest.problem[~manifest.archived] = UNREAD, ""
        for row, digest in digests.items():
            manifest.digest[row] = digest
        return start

    def _refuse_loss_of_archived(self) -> None:
        previous, archived = self._previous, self.manifest.digest[self.manifest.archived & ~self.manifest.skipped]
        if not (previous and len(archived)):
            return
        for name, key in previous.keys.items():
            for path in () if previous.is_joined(name) else self._found[name].damaged:
                remedy = "restore that file from a backup, or delete it to go on without its values"
                raise loss_of_archived(previous, len(archived), f"{path} is damaged", remedy)
            if not same_values(key, self.manifest.keys[name]):
                held = previous.digest[GroupFiles(self.folder, previous, name).held()]
                if count := int(np.isin(archived, held).sum()):
                    remedy = f"undo the change, or delete {self.folder / name}.h5 to do without those values"
                    cause = f"New settings or facts would make the {name} features anew"
                    raise loss_of_archived(previous, count, cause, remedy)

    def _find_references(self, start: ReferenceSnapshots) -> tuple[Sequence[Snapshot | np.ndarray], bool]:
        """Where each channel's reference is, and whether the cache is yet to keep a copy of it."""
        manifest = self.manifest
        at_hand = {int(manifest.digest[row]): row for row in np.flatnonzero(~manifest.archived)[::-1]}
        rows = [at_hand.get(digest) for digest in start.reference_digests]
        # Against a flat signal, relative entropy is NaN.
        found = [np.zeros(start.length) if row is None else self.recording.snapshots[row] for row in rows]
        if not (manifest.request and any(group.uses_reference for group in self.groups)):
            return found, False
        try:
            kept = read_references(self.folder, start.reference_digests)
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


def _key(group: FeatureGroup, rig: Rig, start: ReferenceSnapshots) -> dict[str, Any]:
    inputs = {"reference_digests": start.reference_digests} if group.uses_reference else {}
    key = {"settings": group.recorded(rig.length), "inputs": _common_inputs(rig) | inputs | group.inputs(rig)}
    added = {group.column(one, name): facts for one in rig.facts.channels for name, facts in group.added(rig).items()}
    return key | {"added": json.loads(json.dumps(added))} if added else key


def _kept_key(name: str, key: dict[str, Any], rig: Rig, start: ReferenceSnapshots) -> dict[str, Any]:
    """A group that was not asked for keeps its settings, and its rows while those still fit the facts."""
    if group := as_recorded(name, key["settings"]):
        return _key(group, rig, start) | {"settings": key["settings"]}
    facts = _common_inputs(rig) | {"sample_rate": rig.facts.sample_rate}
    return key | {"inputs": {fact: facts.get(fact, value) for fact, value in key["inputs"].items()}}


def _common_inputs(rig: Rig) -> dict[str, Any]:
    return {"channels": list(rig.facts.channels), "units": rig.facts.units, "length": rig.length}
