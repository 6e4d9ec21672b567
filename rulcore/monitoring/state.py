"""What a monitor keeps on disk: a cache of its own, which outlasts the files, and how far it has reported."""

import logging
import os
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from rulcore.cache.adoption import adopt
from rulcore.cache.group_files import GroupFiles
from rulcore.cache.housekeeping import set_aside
from rulcore.cache.layout import MONITORS, bearing_folder, write_access
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import Manifest, digest_of
from rulcore.cache.marks import copy_mark, read_mark
from rulcore.cache.references import read_references
from rulcore.cache.succession import OtherRunError
from rulcore.core.bearing import Bearing
from rulcore.core.files import replacing
from rulcore.extraction.choices import Request
from rulcore.extraction.earlier import Earlier
from rulcore.extraction.other_runs import OtherRuns
from rulcore.extraction.run import update_cache
from rulcore.extraction.workers import start_workers
from rulcore.recordings.recording import Options, Recording, Snapshot

REMEMBERED = 8
_MOST_SHARDS = 32

_log = logging.getLogger("rulcore")


class NewLifeError(Exception):
    """The run that was followed has been set aside, so the folder needs another look."""


class State:
    """The state for the snapshots in `source`. `manifest` is that of the last `extract`, with what was added since."""

    def __init__(self, cache: Path, source: Path, *, replay: bool) -> None:
        self._cache, self._source = cache, source
        self._folder = cache / MONITORS / f"{digest_of(os.fsencode(source.resolve())):016x}"
        self._progress = self._folder / "reported.txt"
        has_progress = self._progress.exists() and not replay
        self._reported = deque(self._progress.read_text("latin-1").split() if has_progress else (), REMEMBERED)
        self._signs: object = None
        self._load()

    def _load(self) -> None:
        self._extracted, self._own = Earlier(self._cache, self._source), Earlier(self._folder, self._source)
        self._others = OtherRuns([*self._extracted.runs, *self._own.runs])
        self.manifest: Manifest | None = None
        self.has_ended = False

    def options(self, place: Path) -> Options:
        """Those of the last monitor of this folder, or else of its last extraction."""
        if self.manifest:
            return Earlier.options_of(self.manifest)
        return (self._own if self._own.manifest(place) else self._extracted).options(place)

    def own_part(self, recording: Recording) -> Recording | None:
        """The recording without the files of other runs. This also takes note of `mark`, `rename` and `remove`."""
        extracted = bearing_folder(self._cache, recording.facts)
        signs = extracted.exists(), read_mark(extracted)
        is_gone = self.manifest and not bearing_folder(self._folder, self.manifest.facts).exists()
        if is_gone or self._signs not in (None, signs):
            self._load()
        self._signs = signs
        return self._others.own_part(recording, self._source)

    def extract(self, recording: Recording, request: Request) -> Bearing:
        """Bring the saved features up to the recording."""
        folder = bearing_folder(self._folder, recording.facts)
        self._adopt_extraction(recording, folder)
        with start_workers(None) as pool:
            try:
                extraction = update_cache([recording], self._folder, request, pool)
            except OtherRunError as error:
                _log.warning(
                    f"Starting a new life, as {self._source} seems to hold another run than before: {error.reason}. "
                    f"The old features are in {set_aside(folder)}. With --same-run a life always goes on."
                )
                self._load()
                raise NewLifeError from error
        for problem in extraction.skipped:
            _log.warning("Passing over a bad file. %s", problem)
        extraction.checked()
        self.manifest = Manifest.read(folder)
        bearing = load_bearing(folder)
        self.has_ended = bearing.facts.failed
        return bearing

    def _adopt_extraction(self, recording: Recording, folder: Path) -> None:
        """Take over the extracted bearing's archived snapshots, and the user's word that its life has ended."""
        theirs = self._extracted.manifest(recording.folder)
        if (
            not theirs
            or theirs.renamed_from
            or any(run.renamed_from and run.is_run_of(theirs) for run in self._own.runs)
        ):
            return
        origin = bearing_folder(self._cache, theirs.facts)
        if not (theirs := Manifest.read_either(origin)):
            return
        if read_mark(origin).startswith("failed") or set(theirs.file) - recording.files:
            adopt(folder, origin, replace(theirs, facts=recording.facts))
        if (ours := Manifest.read_either(folder)) and ours.is_run_of(theirs):
            copy_mark(origin, folder)

    def has_features_of(self, files: set[str]) -> bool:
        manifest = self.manifest or self._own.manifest(self._source)
        return manifest is not None and not files.isdisjoint(manifest.file[~manifest.skipped])

    def references(self) -> list[np.ndarray] | None:
        assert self.manifest, "extract comes first"
        folder = bearing_folder(self._folder, self.manifest.facts)
        return read_references(folder, self.manifest.reading["reference_digests"])

    def add(self, snapshot: Snapshot, stamp: int, samples: np.ndarray, latest: Bearing) -> None:
        """Keep the features of one more snapshot, without reading or computing anything again."""
        manifest = self.manifest
        assert manifest, "extract comes first"
        digest, age = digest_of(np.ascontiguousarray(samples)), snapshot.age_seconds / 60
        manifest.append(snapshot=snapshot.number, age_minutes=age, stamp=stamp, digest=digest, file=snapshot.file)
        folder, rows = bearing_folder(self._folder, manifest.facts), len(manifest.snapshot)
        with write_access(self._folder, [manifest.facts.dataset]):
            for name, table in latest.groups.items():
                GroupFiles(folder, manifest, name).write_shard(np.array([rows - 1]), table)
            manifest.write(folder)

    def tidy(self) -> None:
        """Now and then, merge the small files that `add` leaves."""
        if (manifest := self.manifest) and not len(manifest.snapshot) % _MOST_SHARDS:
            with write_access(self._folder, [manifest.facts.dataset]):
                for name in manifest.keys:
                    GroupFiles(bearing_folder(self._folder, manifest.facts), manifest, name).compact()

    def last_reported(self) -> int:
        """A snapshot's number. A rewritten file, or a new run in the old folder, has other samples under it."""
        manifest = self.manifest
        assert manifest, "extract comes first"
        marks = np.array([int(mark) % 2**64 for mark in self._reported if mark.isdecimal()], np.uint64)
        is_reported = np.isin(_marks(manifest), marks) | np.isin(manifest.stamp, marks)  # Format 1 kept stamps.
        return int(manifest.snapshot[is_reported].max(initial=0))

    def note_reported(self, number: int) -> None:
        assert self.manifest, "extract comes first"
        self._reported.append(str(_marks(self.manifest, int(np.searchsorted(self.manifest.snapshot, number)))))
        with replacing(self._progress) as partial:
            partial.write_text("\n".join(self._reported))


def _marks(manifest: Manifest, rows: int | slice = slice(None)) -> np.ndarray:
    return manifest.digest[rows] ^ manifest.snapshot[rows].astype(np.uint64)
