"""What a monitor keeps on disk: a cache of its own, which outlasts the files, and how far it has reported."""

import logging
import os
import shutil
from collections import deque
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.housekeeping import rename_bearing
from rulcore.cache.layout import bearing_folder, escape, write_access
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import Manifest, digest_of
from rulcore.cache.references import read_references
from rulcore.cache.succession import OtherRunError
from rulcore.core.bearing import Bearing
from rulcore.core.files import replacing
from rulcore.extraction.choices import Request
from rulcore.extraction.earlier import Earlier
from rulcore.extraction.listing import Listing
from rulcore.extraction.run import update_cache
from rulcore.extraction.workers import start_workers
from rulcore.recordings.recording import Options, Recording, Snapshot

REMEMBERED = 8
_MOST_SHARDS = 32

_log = logging.getLogger("rulcore")


class State:
    """The state for the snapshots in `source`. `manifest` is that of the last `extract`, with what was added since."""

    def __init__(self, cache: Path, source: Path, *, replay: bool) -> None:
        self._cache, self._source = cache, source
        self._folder = cache / ".monitor" / f"{digest_of(os.fsencode(source.resolve())):016x}"
        self._progress = self._folder / "reported.txt"
        has_progress = self._progress.exists() and not replay
        self._reported = deque(self._progress.read_text("latin-1").split() if has_progress else (), REMEMBERED)
        self._extracted = Earlier(cache, source)
        self._own = Earlier(self._folder, source)
        self.manifest: Manifest | None = None

    def options(self, place: Path) -> Options:
        """Those of the last monitor of this folder, or else of its last extraction."""
        if self.manifest:
            return Earlier.options_of(self.manifest)
        return (self._own if self._own.manifest(place) else self._extracted).options(place)

    def extract(self, recording: Recording, request: Request) -> Bearing:
        """Bring the saved features up to the recording. Another run in the folder starts a new life."""
        folder = bearing_folder(self._folder, recording.facts)
        if self.manifest is None:
            self._adopt_extraction(recording, request, folder)
        with start_workers(None) as pool:
            try:
                extraction = update_cache([recording], self._folder, request, pool)
            except OtherRunError as error:
                names = (f"{recording.facts.name}.{number}" for number in count(1))
                free = next(name for name in names if not folder.with_name(escape(name)).exists())
                _log.warning(
                    f"Starting a new life, as {self._source} seems to hold another run than before: {error.reason}. "
                    f"The old features are in {rename_bearing(folder, free)}. With --same-run a life always goes on."
                )
                extraction = update_cache([recording], self._folder, request, pool)
        for problem in extraction.skipped:
            _log.warning("Passing over a bad file. %s", problem)
        extraction.checked()
        self.manifest = Manifest.read(folder)
        return load_bearing(folder)

    def _adopt_extraction(self, recording: Recording, request: Request, folder: Path) -> None:
        """Start from the extracted bearing if it has archived snapshots of this run that the monitor never saw."""
        if not (extracted := self._extracted.manifest(self._source)):
            return
        own, at_hand = Manifest.read_either(folder), {snapshot.file for snapshot in recording.snapshots}
        if (set(own.file if own else ()) - at_hand) < (set(extracted.file) - at_hand):
            origin = bearing_folder(self._cache, extracted.facts)
            with suppress(OtherRunError):
                Listing(recording, replace(request, states_outcome=True), extracted, origin)
                with write_access(self._folder, [recording.facts.dataset]):
                    shutil.rmtree(folder, ignore_errors=True)
                    shutil.copytree(origin, folder, ignore=shutil.ignore_patterns("*.txt", ".*"))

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
            for name in () if rows % _MOST_SHARDS else latest.groups:
                GroupFiles(folder, manifest, name).compact()

    def last_reported(self) -> int:
        """A snapshot's number. A rewritten file, or a new run in the old folder, has another stamp."""
        assert self.manifest, "extract comes first"
        stamps = np.array([int(stamp) % 2**64 for stamp in self._reported if stamp.isdecimal()], np.uint64)
        return int(self.manifest.snapshot[np.isin(self.manifest.stamp, stamps)].max(initial=0))

    def note_reported(self, stamp: int) -> None:
        self._reported.append(str(stamp))
        with replacing(self._progress) as partial:
            partial.write_text("\n".join(self._reported))
