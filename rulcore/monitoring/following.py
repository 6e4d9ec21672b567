"""Following a folder into which a logger writes snapshots."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import digest_of
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing
from rulcore.extraction.job import file_stamp
from rulcore.extraction.opening import WITNESSES
from rulcore.extraction.run import update_cache
from rulcore.extraction.workers import start_workers
from rulcore.monitoring.arrivals import NotYetError, agreed_length, is_settled, read_arrival
from rulcore.monitoring.live import Monitor, Reading
from rulcore.prognosis import Model
from rulcore.recordings import NoRecordingsError, Recording, Snapshot, discover

_POLL_SECONDS = 0.01
_RELIST_SECONDS = 1.0
_BACKLOG = 32
"""This many snapshots are worth an extraction, which uses all cores and is kept for a restart."""
_REMEMBERED = 8

_log = logging.getLogger("rulcore")


def follow(
    model: Model,
    folder: Location,
    *,
    cache: Location = DEFAULT_FOLDER,
    once: bool = False,
    replay: bool = False,
    sample_rate: float | None = None,
    interval: float | None = None,
) -> Iterator[Reading]:
    """Yield a reading for each snapshot in one bearing's `folder`, and wait for more unless `once`.

    After a restart it goes on behind the last reading it gave, unless `replay`. Its state lies in ``<cache>/.monitor``.
    """
    path = Path(folder).absolute()
    state = Path(cache) / ".monitor" / f"{digest_of(os.fsencode(path.resolve())):016x}"
    progress = _Progress(state / "reported.txt", replay)
    notes = _FirstTimeOnly()
    _log.addFilter(notes)
    history, is_underway = None, False
    try:
        while True:
            watched = {path: _change_time(path)}
            try:
                recording = _find(path, once, is_underway=is_underway, sample_rate=sample_rate, interval=interval)
                is_underway = True
                if history is None or not history.continues_in(recording):
                    history = _History(model, recording, state, progress)
                yield from history.catch_up(recording, patient=not once)
            except NoRecordingsError as error:
                if once:
                    raise
                _log.info("Waiting for snapshots. %s", error)
            except NotYetError as waiting:
                watched[waiting.path] = waiting.change_time
            except FileNotFoundError:
                if once:
                    raise
                history = None  # A file was renamed or removed after the listing.
            if once:
                return
            _wait_for_change(watched)
    finally:
        _log.removeFilter(notes)


def _find(folder: Path, once: bool, *, is_underway: bool, **options: Any) -> Recording:
    """Once a monitor is underway, a stray copy or a lost mount is something to wait out."""
    try:
        first, *others = discover(folder, failed=False, **options)
    except RulcoreError as error:
        if is_underway:
            raise NoRecordingsError(str(error)) from error
        raise
    if others and others[0].folder == first.folder:
        raise RulcoreError(
            f"Each file in {folder} holds several bearings, and a monitor follows one. Use `rulcore extract` and "
            "`rulcore predict`, or give a bearing's samples to rulcore.Monitor."
        )
    if others:
        raise RulcoreError(
            f"{folder} holds {len(others) + 1} bearings. Give the folder of one, such as {first.folder}."
        )
    if first.snapshots[-1].start and not once:
        raise RulcoreError(
            f"{folder} holds one long recording. Add --once, or have the logger write a file per snapshot."
        )
    return first


def _change_time(path: Path) -> int:
    return path.stat().st_ctime_ns if path.exists() else 0


def _wait_for_change(watched: dict[Path, int]) -> None:
    """Listing thousands of files is too dear to poll, but a folder's own time tells when one has been added."""
    deadline = time.monotonic() + _RELIST_SECONDS
    while time.monotonic() < deadline and all(_change_time(path) == seen for path, seen in watched.items()):
        time.sleep(_POLL_SECONDS)


class _FirstTimeOnly(logging.Filter):
    """Each look at the folder would repeat the readers' notes."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return is_new


class _Progress:
    """The stamps of the files last reported. A rewritten file, or a new run in the old folder, has other stamps."""

    def __init__(self, path: Path, replay: bool) -> None:
        self._path = path
        self._stamps = deque(path.read_text().split() if path.exists() and not replay else (), _REMEMBERED)

    def last_reported(self, recording: Recording) -> int:
        snapshots = reversed(recording.snapshots) if self._stamps else ()
        return next((one.number for one in snapshots if str(file_stamp(recording.folder, one)) in self._stamps), 0)

    def add(self, stamp: int) -> None:
        self._stamps.append(str(stamp))
        with replacing(self._path) as partial:
            partial.write_text("\n".join(self._stamps))


class _History:
    """A monitor, and the files that it has taken in or passed over."""

    def __init__(self, model: Model, recording: Recording, state: Path, progress: _Progress) -> None:
        self._monitor = Monitor(model, recording.facts)
        self._taken = replace(recording, snapshots=[])
        self._stamps: dict[int, int] = {}
        self._state, self._progress = state, progress
        self._saved = 0
        self._reported = progress.last_reported(recording)
        if not self._monitor.diagnoses:
            _log.info("No fault will be named, as no rulcore.toml gives speed_rpm and [geometry].")
        if self._reported:
            _log.info("Going on after snapshot %d. --replay starts from the first.", self._reported)

    def continues_in(self, recording: Recording) -> bool:
        """False if a file came late, went or was rewritten, if the facts changed, or if the first file proves short."""
        taken, length = self._taken.snapshots, self._monitor.length
        if length and len(taken) < min(WITNESSES, len(recording.snapshots)) and agreed_length(recording) != length:
            return False
        return replace(recording, snapshots=list(recording.snapshots[: len(taken)])) == self._taken and all(
            file_stamp(recording.folder, snapshot) == self._stamps[snapshot.number] for snapshot in taken[-_REMEMBERED:]
        )

    def catch_up(self, recording: Recording, *, patient: bool) -> Iterator[Reading]:
        """Yield the readings of the files that are whole, up to the first that may not be."""
        new = recording.snapshots[len(self._taken.snapshots) :]
        backlog = list(takewhile(lambda snapshot: is_settled(recording, snapshot), new))
        if backlog and backlog[-1] == new[-1]:
            backlog.pop()  # However old, the last file may still be half-written.
        if len(backlog) >= _BACKLOG:
            self._take(backlog, [file_stamp(recording.folder, snapshot) for snapshot in backlog])
            bearing = self._save()
            first = [snapshot for snapshot in self._taken.snapshots if snapshot.number in bearing.snapshots[:WITNESSES]]
            self._monitor.resume(bearing, [recording.read(snapshot) for snapshot in first])
            yield from self._report(self._monitor.readings(self._reported))
        length = self._monitor.length or agreed_length(recording)
        for row in range(len(self._taken.snapshots), len(recording.snapshots)):
            snapshot = recording.snapshots[row]
            stamp = file_stamp(recording.folder, snapshot)
            samples = read_arrival(recording, row, length, patient=patient)
            self._take([snapshot], [stamp])
            if samples is not None:
                reading = self._monitor.update(samples, snapshot=snapshot.number, age_seconds=snapshot.age_seconds)
                yield from self._report([reading])
        is_idle = not new and is_settled(recording, recording.snapshots[-1])
        if self._monitor.bearing is not None and is_idle and len(self._stamps) - self._saved >= _BACKLOG:
            self._save()

    def _take(self, snapshots: list[Snapshot], stamps: list[int]) -> None:
        self._taken = replace(self._taken, snapshots=[*self._taken.snapshots, *snapshots])
        self._stamps.update(zip((snapshot.number for snapshot in snapshots), stamps, strict=True))

    def _save(self) -> Bearing:
        request = {"data": str(self._taken.folder)}
        with start_workers(None) as pool:
            extraction = update_cache([self._taken], self._state, self._monitor.choices, request, pool, skip_bad=True)
        for problem in extraction.skipped:
            _log.warning("Passing over a bad file. %s", problem)
        self._saved = len(self._stamps)
        return load_bearing(bearing_folder(self._state, self._taken.facts))

    def _report(self, readings: Iterable[Reading]) -> Iterator[Reading]:
        for reading in readings:
            if reading.snapshot > self._reported:
                yield reading
                self._reported = reading.snapshot
                self._progress.add(self._stamps[reading.snapshot])
