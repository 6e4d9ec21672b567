"""Following a folder into which a logger writes snapshots."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rulcore.cache.layout import DEFAULT_FOLDER, Location
from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.core.facts import Facts
from rulcore.extraction.choices import FeatureChoice, Features, Request
from rulcore.extraction.listing import file_stamp
from rulcore.extraction.reference_snapshots import REFERENCE_COUNT
from rulcore.extraction.run import BadSnapshotsError
from rulcore.monitoring.arrivals import NotYetError, agreed_length, is_settled, read_arrival
from rulcore.monitoring.live import Monitor, Reading
from rulcore.monitoring.state import REMEMBERED, NewLifeError, State
from rulcore.prognosis import Model
from rulcore.recordings import NoRecordingsError, Recording, discover

_POLL_SECONDS = 0.01
_RELIST_SECONDS = 1.0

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
    time_format: str | None = None,
    same_run: bool = False,
    features: Features = (),
) -> Iterator[Reading]:
    """Yield a reading for each snapshot in one bearing's folder, and wait for more.

    After a restart it goes on behind the last reading it gave. Files that it has reported may be archived.

    Parameters
    ----------
    model : from `train` or `load_model`
    folder : holds a file per snapshot
    cache : its folder ``.monitor`` keeps the monitor's state
    once : report what is there, and stop
    replay : start from the first snapshot
    sample_rate, interval, time_format : as for `extract`
    same_run : never take the files for a new bearing's
    features : your own feature functions, if the model reads any

    >>> from pathlib import Path
    >>> Path("pump").mkdir()
    >>> for number in (1, 2):
    ...     np.save(f"pump/{number}.npy", np.random.default_rng(number).normal(size=1024))
    >>> model = rulcore.train(rulcore.Cache("data_cache").bearings(), model="exponential")
    >>> [reading.alarm for reading in rulcore.follow(model, "pump", once=True, sample_rate=12_000, interval=600)]
    [False, False]
    """
    path = Path(folder).absolute()
    state = State(Path(cache), path, replay=replay)
    request = Request(FeatureChoice(), str(path), skip_bad=True, same_run=same_run, is_live=True)
    history = _History(partial(Monitor, model, features=features), state, request, patient=not once)
    options = {"sample_rate": sample_rate, "interval": interval, "time_format": time_format, "earlier": state.options}
    notes = _FirstTimeOnly()
    _log.addFilter(notes)
    is_underway = False
    try:
        while True:
            watched = {path: _change_time(path)}
            try:
                recording = _find(path, state, once, is_underway=is_underway, **options)
                is_underway = True
                latest_folder = (path / recording.snapshots[-1].file).parent  # There may be one per day.
                watched.setdefault(latest_folder, _change_time(latest_folder))
                yield from history.catch_up(recording)
            except NewLifeError:
                continue
            except NotYetError as waiting:
                watched[waiting.path] = waiting.change_time
            except (NoRecordingsError, UnavailableError, BadSnapshotsError, FileNotFoundError) as error:
                if once:
                    raise
                _log.info("Waiting for snapshots. %s", error)
            if once:
                return
            _wait_for_change(watched)
    finally:
        _log.removeFilter(notes)


def _find(folder: Path, state: State, once: bool, *, is_underway: bool, **options: Any) -> Recording:
    """Once a monitor is underway, a stray copy or a lost mount is something to wait out."""
    try:
        found = discover(folder, failed=False, **options)
    except RulcoreError as error:
        if is_underway:
            raise NoRecordingsError(str(error)) from error
        raise
    # Subfolders beside a bearing's files are its archives.
    found = [one for one in found if one.folder == folder.resolve()] or found
    if not (own := [part for one in found if (part := state.own_part(one))]):
        raise NoRecordingsError(f"{folder} holds only archived files, or those of an earlier bearing.")
    first, *others = own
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


class _History:
    """A monitor, kept in step with a folder. One new file is judged in memory; all else goes through an extraction."""

    def __init__(self, start: Callable[[Facts], Monitor], state: State, request: Request, *, patient: bool) -> None:
        self._start, self._state, self._request, self._patient = start, state, request, patient
        self._monitor: Monitor | None = None

    def catch_up(self, recording: Recording) -> Iterator[Reading]:
        """Yield the readings of the files that are whole, up to the first that may not be."""
        at_hand = recording.files
        whole = self._with_archived(recording, at_hand)
        taken = self._rows_taken(whole, at_hand)
        if taken == len(whole.snapshots):
            return
        if (
            taken + 1 == len(whole.snapshots)
            and taken >= REFERENCE_COUNT
            and len(at_hand) > 1
            and not self._state.has_ended
        ):
            yield from self._take_one(whole)
        else:
            yield from self._take_many(recording, whole, at_hand, taken)

    def _with_archived(self, recording: Recording, at_hand: set[str]) -> Recording:
        known = self._state.manifest.file if self._state.manifest else ()
        if recording.relist and (gone := [file for file in known if file not in at_hand]):
            with suppress(RulcoreError):  # The extraction will take it for another run.
                return recording.relist(gone)
        return recording

    def _rows_taken(self, whole: Recording, at_hand: set[str]) -> int:
        """How many snapshots the monitor has; none if a file came late or was rewritten, or the facts changed."""
        manifest = self._state.manifest
        if not (manifest and self._monitor):
            return 0
        if whole.facts != manifest.facts or repr(whole.reader) != manifest.reading["reader"]:
            return 0
        taken = whole.snapshots[: len(manifest.file)]
        if [snapshot.file for snapshot in taken] != manifest.file.tolist():
            return 0
        # A logger that starts again overwrites the first file.
        watched = [row for row in (0, *range(len(taken))[-REMEMBERED:]) if taken[row].file in at_hand]
        is_unchanged = all(file_stamp(whole.folder, taken[row]) == manifest.stamp[row] for row in watched)
        return len(taken) if is_unchanged else 0

    def _take_one(self, whole: Recording) -> Iterator[Reading]:
        monitor, snapshot = self._monitor, whole.snapshots[-1]
        assert monitor, "an extraction comes first"
        stamp = file_stamp(whole.folder, snapshot)
        samples = read_arrival(whole, len(whole.snapshots) - 1, monitor.growing.length, patient=self._patient)
        assert samples is not None, "the last file is waited for, never passed over"
        reading = monitor.update(samples, snapshot=snapshot.number, age_seconds=snapshot.age_seconds)
        assert monitor.growing.latest is not None
        self._state.add(snapshot, stamp, samples, monitor.growing.latest)  # Once reported, its file may go.
        yield from self._report([reading])
        self._state.tidy()

    def _take_many(self, recording: Recording, whole: Recording, at_hand: set[str], taken: int) -> Iterator[Reading]:
        length = (
            self._monitor.growing.length if self._monitor and taken >= REFERENCE_COUNT else agreed_length(recording)
        )
        waiting, stop = None, len(whole.snapshots)
        for row, snapshot in enumerate(whole.snapshots[taken:], start=taken):
            is_last = row == stop - 1  # However old, the last file may still be half-written.
            if snapshot.file in at_hand and (is_last or (self._patient and not is_settled(whole, snapshot))):
                try:
                    read_arrival(whole, row, length, patient=self._patient)
                except NotYetError as error:
                    waiting, stop = error, row
                    break
        not_ready = {snapshot.file for snapshot in whole.snapshots[stop:]}
        # Left out, a file that is being rewritten would pass for archived.
        if stop > taken and at_hand - not_ready and not self._state.has_features_of(not_ready):
            yield from self._extract(_without(recording, not_ready))
        if waiting:
            raise waiting

    def _extract(self, recording: Recording) -> Iterator[Reading]:
        monitor, state = self._start(recording.facts), self._state
        bearing = state.extract(recording, replace(self._request, features=FeatureChoice(monitor.growing.groups)))
        manifest = state.manifest
        assert manifest
        monitor.resume(bearing, manifest.reading["length"], state.references())
        reported = state.last_reported()
        if not monitor.diagnoses:
            _log.info("No fault will be named, as no rulcore.toml gives speed_rpm and [geometry].")
        if reported and not self._monitor:
            _log.info("Going on after snapshot %d. --replay starts from the first.", reported)
        self._monitor = monitor
        yield from self._report(monitor.readings(reported))

    def _report(self, readings: Iterable[Reading]) -> Iterator[Reading]:
        for reading in readings:
            yield reading
            self._state.note_reported(reading.snapshot)


def _without(recording: Recording, files: set[str]) -> Recording:
    relist = recording.relist
    return replace(
        recording,
        snapshots=[snapshot for snapshot in recording.snapshots if snapshot.file not in files],
        relist=relist and (lambda archived: _without(relist([file for file in archived if file not in files]), files)),
    )
