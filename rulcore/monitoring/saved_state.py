"""What a monitor keeps on disk of one folder: a cache of its own, which outlasts the files."""

import os
from dataclasses import replace
from pathlib import Path

from rulcore.cache.adoption import adopt
from rulcore.cache.housekeeping import set_aside
from rulcore.cache.journal import fold_journals
from rulcore.cache.layout import MONITORS, bearing_folder
from rulcore.cache.manifest import Manifest, digest_of
from rulcore.cache.marks import copy_mark, read_mark
from rulcore.cache.succession import OtherRunError
from rulcore.core.notes import logger
from rulcore.extraction.choices import Choices, Request
from rulcore.extraction.earlier import Earlier
from rulcore.extraction.lives import lives_of
from rulcore.extraction.other_runs import OtherRuns
from rulcore.extraction.run import update_cache
from rulcore.extraction.workers import start_workers
from rulcore.recordings.recording import Options, Recording


class NewLifeError(Exception):
    """The run that was followed has been set aside, so the folder needs another look."""


def state_folder(cache: Path, source: Path) -> Path:
    return cache / MONITORS / f"{digest_of(os.fsencode(source.resolve())):016x}"


class SavedState:
    """The state for the snapshots in `source`, as it is now. `extracted` has the runs in the main `cache`."""

    def __init__(self, cache: Path, source: Path, extracted: Earlier) -> None:
        self._cache, self._source, self._extracted = cache, source, extracted
        self.folder = state_folder(cache, source)
        fold_journals(self.folder)
        self.own = Earlier(self.folder, source)
        self._others = OtherRuns([*extracted.runs, *self.own.runs])

    def options(self, place: Path) -> Options:
        """Those of the last monitor of this folder, or else of its last extraction."""
        return (self.own if self.own.manifest(place) else self._extracted).options(place)

    def choices(self, recording: Recording) -> Choices:
        """Likewise, the settings of the feature groups."""
        run = self.own.run_of(recording) or self._extracted.run_of(recording)
        return run.choices if run else {}

    def own_part(self, recording: Recording) -> Recording | None:
        """The life of the bearing that is in the machine now, without the files of other runs."""
        own = self._others.own_part(recording, self._source)
        lives = lives_of(own, self._cache) if own else []
        if lives != [own]:  # Saved snapshots may have gone to another life.
            self.own = Earlier(self.folder, self._source)
        return next((life for life in lives if not life.facts.replaced), None)

    def extract(self, recording: Recording, request: Request) -> Path:
        """Bring the saved features up to the recording, and return their folder."""
        folder = bearing_folder(self.folder, recording.facts)
        self._adopt_extraction(recording, folder)
        with start_workers(None) as pool:
            try:
                extraction = update_cache([recording], self.folder, request, pool)
            except OtherRunError as error:
                logger.warning(
                    f"Starting a new life, as {self._source} seems to hold another run than before: {error.reason}. "
                    f"The old features are in {set_aside(folder)}. With --same-run a life always goes on."
                )
                raise NewLifeError from error
        for problem in extraction.skipped:
            logger.warning("Passing over a bad file. %s", problem)
        extraction.checked()
        return folder

    def _adopt_extraction(self, recording: Recording, folder: Path) -> None:
        """Take over the extracted bearing's archived snapshots, and the user's word that its life has ended."""
        theirs = self._extracted.run_of(recording)
        if not theirs or any(run.renamed_from and run.is_run_of(theirs) for run in self.own.runs):
            return
        origin = bearing_folder(self._cache, theirs.facts)
        if not (theirs := Manifest.read_either(origin)):
            return
        if read_mark(origin).startswith("failed") or set(theirs.file) - recording.files:
            adopt(folder, origin, replace(theirs, facts=recording.facts))
        if (ours := Manifest.read_either(folder)) and ours.is_run_of(theirs):
            copy_mark(origin, folder)
