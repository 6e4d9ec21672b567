"""Matching the files that a bearing has now with the snapshots that the cache has of it."""

import os
from dataclasses import asdict
from pathlib import Path

import numpy as np

from rulcore.cache.manifest import LOGGED_FIELDS, NO_STAMP, UNREAD, Manifest, digest_of
from rulcore.cache.succession import Succession, check_same_kind, loss_of_archived, other_run
from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.core.operation import as_unix_seconds
from rulcore.extraction.choices import Request
from rulcore.extraction.reference_snapshots import REFERENCE_COUNT
from rulcore.recordings.recording import Recording, Snapshot

_PROBES = 8
"""Of the files that were touched, about this many are read to see whether they still hold the same run."""


class Listing:
    """A `recording` with its archived snapshots put back, and a `manifest` with all that still holds of the `old` one.

    `stamps` are those of the files as they are. A row of the manifest gets its stamp only once it is known to match.
    """

    def __init__(self, recording: Recording, request: Request, old: Manifest | None, folder: Path) -> None:
        self.recording = recording
        self._source = str(recording.folder.resolve()) if request.data else ""
        at_hand = recording.files
        if old:
            check_same_kind(old, self._source, is_table=False)
            old_rows = self._match_files(old, at_hand) if recording.relist else self._match_numbers(old)
        self.manifest = self._manifest(request, at_hand)
        self.stamps = self.manifest.stamp.copy()
        if old:
            is_final = request.is_live and len(old.snapshot) >= REFERENCE_COUNT
            words = (request.same_run, request.states_outcome, is_final)
            self._inherit(Succession(folder, old, self.manifest, old_rows, *words))

    def _match_numbers(self, old: Manifest) -> np.ndarray:
        """Arrays, or the pieces of one long file, which may be cut anew but must not shrink."""
        recording = self.recording
        is_same_file = bool(self._source) and file_stamp(recording.folder, recording.snapshots[0]) == old.stamp[0]
        if len(recording.snapshots) < len(old.snapshot) and not is_same_file:
            raise other_run(old, self._source, "the new one is shorter", may_be_one=False)
        rows = np.arange(len(recording.snapshots))
        return np.where(rows < len(old.snapshot), rows, -1)

    def _match_files(self, old: Manifest, at_hand: set[str]) -> np.ndarray:
        rows = {file: row for row, file in enumerate(old.file)}
        was_read = (old.digest != UNREAD) | old.skipped
        gone = [row for file, row in rows.items() if file not in at_hand and was_read[row]]
        fresh = [snapshot for snapshot in self.recording.snapshots if snapshot.file not in rows]
        if gone and self._are_renamed(old.digest[gone], fresh):
            rows |= {snapshot.file: row for snapshot, row in zip(fresh, gone, strict=False)}
        elif gone and self.recording.relist:
            try:
                self.recording = self.recording.relist(old.file[gone].tolist())
            except UnavailableError:
                raise
            except RulcoreError as error:
                raise other_run(old, self._source, "their files are not named alike", may_be_one=False) from error
        return np.array([rows.get(snapshot.file, -1) for snapshot in self.recording.snapshots])

    def _are_renamed(self, digests: np.ndarray, fresh: list[Snapshot]) -> bool:
        known = np.flatnonzero(digests != UNREAD)
        if len(fresh) < len(digests) or not len(known) or len(np.unique(digests[known])) <= len(known) // 2:
            return False  # A dead sensor's files are all alike, and prove nothing.
        return all(sample_digest(self.recording, fresh[row]) == digests[row] for row in _spread(known))

    def _manifest(self, request: Request, at_hand: set[str]) -> Manifest:
        recording, snapshots = self.recording, self.recording.snapshots
        stamps = [
            file_stamp(recording.folder, snapshot) if request.data and snapshot.file in at_hand else NO_STAMP
            for snapshot in snapshots
        ]
        operation = recording.operation()
        return Manifest(
            facts=recording.facts,
            source=self._source,
            request={"data": request.data, **recording.options.given} if request.data else {},
            described=dict(recording.options.described),
            reading={"reader": repr(recording.reader) if request.data else ""},
            snapshot=np.array([snapshot.number for snapshot in snapshots]),
            age_minutes=operation.elapsed_minutes,
            time=as_unix_seconds(operation.time),
            speed_rpm=operation.speed_rpm,
            load_newtons=operation.load_newtons,
            running_share=operation.running_share,
            stamp=np.array(stamps, np.uint64),
            digest=np.full(len(snapshots), UNREAD, np.uint64),
            archived=np.array([snapshot.file not in at_hand for snapshot in snapshots]),
            serial=np.arange(1, len(snapshots) + 1, dtype=np.uint64),
            file=np.array([snapshot.file for snapshot in snapshots], object),
            problem=np.full(len(snapshots), "", object),
            known_running=recording.known_running,
            timekeeping=asdict(recording.timekeeping),
            start_time=snapshots[0].time and snapshots[0].time - snapshots[0].age_seconds,
        )

    def _inherit(self, succession: Succession) -> None:
        old, new, old_rows = succession.old, succession.new, succession.old_rows
        known = old_rows >= 0
        untouched = known & (new.stamp == old.stamp[old_rows]) & (new.stamp != NO_STAMP)
        if not self.recording.relist and untouched[0]:
            untouched = known  # It is one file.
        comparable = succession.comparable
        changed = np.zeros(len(known), bool)
        if len(touched := comparable[~untouched[comparable]]):
            probes = np.union1d(touched[:2], _spread(touched))
            found = self._differ(probes, old.digest[old_rows[probes]])
            changed[touched] = 2 * found.sum() > len(found)
            changed[probes] = found
        succession.check(changed[comparable])

        outdated = changed.copy() if succession.same_run else np.zeros_like(changed)
        if new.reading["reader"] != old.reading["reader"]:
            probes = comparable[untouched[comparable]][:1]
            if self._differ(probes, old.digest[old_rows[probes]]).any() or not (len(comparable) or succession.same_run):
                outdated = known
                if archived := int((new.archived & ~old.skipped[old_rows]).sum()):
                    cause = "The files would be read in another way than before, as with another `scale` or `columns`"
                    raise loss_of_archived(old, archived, cause, "undo that change")
            untouched = np.zeros_like(known)
        kept = known & (new.archived | ~outdated)
        new.digest[kept], new.problem[kept] = old.digest[old_rows[kept]], old.problem[old_rows[kept]]
        new.file_rpm[kept] = old.file_rpm[old_rows[kept]]
        if (log := self.recording.log) and (
            undated := known & np.isnan(new.time) & ~np.isnan(old.time[old_rows])
        ).any():
            raise RulcoreError(
                f"{log.path} no longer has the time of snapshot {new.snapshot[undated][0]} of {new.facts.full_name}, "
                "on which its ages rest. Put the old rows back. Nothing was changed."
            )
        for name in ("time", *LOGGED_FIELDS):  # A log may have dropped its oldest rows.
            lacking = known & np.isnan(getattr(new, name)) & (new.archived | bool(self.recording.log))
            getattr(new, name)[lacking] = getattr(old, name)[old_rows[lacking]]
        new.stamp[known & ~untouched] = NO_STAMP
        new.stamp[new.archived] = old.stamp[old_rows[new.archived]]

    def _differ(self, rows: np.ndarray, digests: np.ndarray) -> np.ndarray:
        """Which of these files hold other samples now. One that cannot be read says nothing."""
        found = np.array([sample_digest(self.recording, self.recording.snapshots[row]) for row in rows], np.uint64)
        return (found != UNREAD) & (found != digests)


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[np.unique(np.linspace(0, len(rows) - 1, _PROBES).round().astype(int))]


def sample_digest(recording: Recording, snapshot: Snapshot) -> int:
    """`UNREAD` for a bad file."""
    try:
        return digest_of(np.ascontiguousarray(recording.read(snapshot)))
    except UnavailableError:
        raise
    except RulcoreError:
        return UNREAD


def file_stamp(folder: Path, snapshot: Snapshot) -> int:
    """A number that changes whenever one of the snapshot's files does."""
    text = ""
    for file in (snapshot.file, *snapshot.other_files):
        try:
            status = os.stat(f"{folder}/{file}")  # noqa: PTH116 - three times as fast as through a Path
        except OSError:
            return NO_STAMP  # The reader will name the cause.
        # The change time betrays an edit that restored the size and the modification time.
        text += f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {snapshot.start}"
    return digest_of(text.encode())
