"""Keeping the files of other cached runs out of a recording: those of a replaced bearing, and archived ones."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rulcore.cache.manifest import NO_STAMP, UNREAD, Manifest
from rulcore.core.errors import UnavailableError
from rulcore.extraction.listing import file_stamp, sample_digest
from rulcore.recordings.recording import Recording, Snapshot


class OtherRuns:
    """`runs` are the cache's manifests. One object serves many looks at a folder, and reads no file twice."""

    def __init__(self, runs: Sequence[Manifest]) -> None:
        self._runs = runs
        self._names = {run.facts.full_name for run in runs}
        self._digests: dict[tuple[Path, int], int] = {}

    def own_part(self, recording: Recording, data: Path) -> Recording | None:
        """The recording without the files of other runs, or None if that leaves nothing. `data` is being read."""
        name, log = recording.facts.full_name, logging.getLogger("rulcore")
        if owner := self._archived_from(recording, data.resolve()):
            log.info("Passing over %s, which holds archived files of %s.", recording.folder, owner)
            return None
        replaced = [run for run in self._runs if run.renamed_from == name != run.facts.full_name]
        if not (replaced and recording.relist):
            return recording
        own = self._after(recording, replaced)
        if not own.snapshots:
            log.info("%s holds only files of %s so far.", recording.folder, replaced[-1].facts.full_name)
        return own if own.snapshots else None

    def _archived_from(self, recording: Recording, data: Path) -> str | None:
        """The cached bearing, still under `data`, from whose folder this one's first file was moved."""
        first = recording.snapshots[0]
        is_new = recording.facts.full_name not in self._names
        for run in self._runs if is_new and self._may_be_cached(recording, first) else ():
            source = Path(run.source)
            if run.request and first.file in run.file and source.is_relative_to(data) and source.is_dir():
                is_moved = source != recording.folder.resolve() and not (source / first.file).exists()
                if is_moved and self._holds(run, int(np.argmax(run.file == first.file)), recording, first):
                    return run.facts.full_name
        return None

    def _may_be_cached(self, recording: Recording, snapshot: Snapshot) -> bool:
        """Spares each new bearing a look into the folder of every cached one."""
        if not self._runs or (stamp := file_stamp(recording.folder, snapshot)) == NO_STAMP:
            return False
        with suppress(UnavailableError):  # The extraction will name the cause.
            return (
                stamp in self._stamps_and_digests
                or self._digest(recording, snapshot, stamp) in self._stamps_and_digests
            )
        return False

    @cached_property
    def _stamps_and_digests(self) -> np.ndarray:
        return np.concatenate([values for run in self._runs for values in (run.stamp, run.digest)])

    def _after(self, recording: Recording, replaced: Sequence[Manifest]) -> Recording:
        """A new life starts at its first file, however the logger goes on counting."""
        kept = list(recording.snapshots)
        for run in replaced:
            rows = {file: row for row, file in enumerate(run.file)}
            kept = [one for one in kept if not (one.file in rows and self._holds(run, rows[one.file], recording, one))]
        snapshots = [
            replace(one, number=one.number - kept[0].number + 1, age_seconds=one.age_seconds - kept[0].age_seconds)
            for one in kept
        ]
        relist = recording.relist
        again = relist and (lambda archived: self._after(relist(archived), replaced))
        left_out = kept[0].number - 1 if kept else 0
        facts = recording.facts
        if any(run.facts.prior_hours == facts.prior_hours for run in replaced):  # They were stated of the old one.
            facts = replace(facts, prior_hours=0.0)
        if any(run.facts.failed and run.facts.replaced for run in replaced):  # Likewise.
            facts = replace(facts, failed=False)
        part = recording.as_part(facts=facts, numbers_left_out=left_out)
        return replace(part, snapshots=snapshots, notes=(), relist=again)

    def _holds(self, run: Manifest, row: int, recording: Recording, snapshot: Snapshot) -> bool:
        if (stamp := file_stamp(recording.folder, snapshot)) == NO_STAMP:
            return False
        return stamp == run.stamp[row] or UNREAD != self._digest(recording, snapshot, stamp) == run.digest[row]

    def _digest(self, recording: Recording, snapshot: Snapshot, stamp: int) -> int:
        if (key := (recording.folder / snapshot.file, stamp)) not in self._digests:
            self._digests[key] = sample_digest(recording, snapshot)
        return self._digests[key]
