"""Keeping a monitor in step with one bearing's files, at a cost per file that does not grow with their number."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rulcore.cache.journal import Journal, append_snapshot
from rulcore.cache.layout import bearing_access
from rulcore.cache.ledger import Ledger
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import LOGGED_FIELDS, NO_STAMP, UNREAD, Manifest, digest_of
from rulcore.cache.marks import MARK_FILE
from rulcore.cache.references import read_references
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.notes import logger
from rulcore.core.operation import Operation, as_unix_seconds, filled
from rulcore.extraction.listing import file_stamp
from rulcore.extraction.reference_snapshots import REFERENCE_COUNT
from rulcore.monitoring.arrivals import LeftBehindError, NotYetError, is_logged, read_arrival
from rulcore.monitoring.live import Monitor, Reading
from rulcore.monitoring.machines import Machines, Member
from rulcore.monitoring.progress import REMEMBERED, Progress
from rulcore.monitoring.watching import change_time
from rulcore.recordings import Recording, Snapshot
from rulcore.recordings.names.days import is_day
from rulcore.recordings.reader import SUFFIXES

Delivery = tuple[Reading, Callable[[], None]]
"""A reading, and what to call once it has been passed on."""

_FIRST_FILES = 10
"""Their names settle a series' interval."""
_MOST_AT_ONCE = 64
"""More new files than this are extracted on all cores."""
_MOST_UNLOGGED = 256
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_FEWEST_FOLDED, _FOLDED_SHARE = 256, 1 / 16
"""Folding the journal rewrites the manifest, so it is done ever more rarely."""


class OutOfStepError(Exception):
    """Something other than the next snapshot has happened, so the whole folder must be read again."""


class _HeldReading(NamedTuple):
    reading: Reading
    row: Bearing
    digest: int
    stamp: int
    since: float


class Follower:
    """Of the snapshots so far it remembers the first and the last few. `waiting` has the names yet to be taken.

    `folder` holds the saved features of the `recording`, and `extracted` is that bearing's folder in the main cache.
    """

    def __init__(
        self, monitor: Monitor, recording: Recording, folder: Path, extracted: Path, machines: Machines
    ) -> None:
        self._monitor, self._folder, self._extracted, self._machines = monitor, folder, extracted, machines
        self.recording, self.waiting = recording, set[str]()
        self._ledger = Ledger(extracted.parent.parent, recording.facts.dataset, recording.facts.name).path
        self._stamps: dict[str, int] = {}
        self._unlogged = deque[tuple[Sequence[Snapshot], bytes]](maxlen=_MOST_UNLOGGED)
        self._marks, self._log_time = self._state_of_marks(), self._time_of_log()
        self._has_ended, self._journalled = False, 0
        self.held = deque[_HeldReading]()

    def resume(self, *, replay: bool) -> Iterator[Delivery]:
        """Take the saved snapshots in, and deliver those that have not been reported.

        The last is delivered again if its state is no longer the one reported, as after late files or new facts.
        """
        manifest, bearing = Manifest.read(self._folder), load_bearing(self._folder)
        self._has_ended, self.progress = bearing.facts.failed, Progress(self._folder.parent.parent, manifest, replay)
        references = read_references(self._folder, manifest.reading["reference_digests"])
        last, state = self.progress.last, self.progress.state
        after = min(last, bearing.snapshots[-1] - 1)
        readings = self._monitor.resume(bearing, manifest.reading["length"], references, after)
        self._remember(manifest)
        self.has_speed = not np.isnan(bearing.operation.speed_rpm).all()
        is_due = np.isin(manifest.snapshot, bearing.snapshots) & (manifest.snapshot > after)
        if bearing.facts.machine:
            self._member = Member(self._folder, bearing, self._monitor.first_faults)
            self._machines.join(self._member)
        due = zip(readings, manifest.digest[is_due].tolist(), manifest.stamp[is_due].tolist(), strict=True)
        return (
            delivery
            for (reading, row), *marks in due
            if reading.snapshot > last or state not in (None, reading.state)
            for delivery in self._deliver(reading, row, *marks)
        )

    def _remember(self, manifest: Manifest) -> None:
        """Cut the recording down to its first and last snapshots, whether or not their files are still there."""
        recording, rows = self.recording, _anchor_rows(manifest.file.tolist())
        latest = recording.snapshots[-_MOST_UNLOGGED:][::-1]
        for back in range(len(list(takewhile(lambda one: not is_logged(recording, one), latest))), 0, -1):
            step = recording.snapshots[-back - 1 :][: 1 + (back < len(recording.snapshots))]
            self._unlogged.append((step, self._logged(step)))
        self._stamps = dict(zip(manifest.file[rows], manifest.stamp[rows].tolist(), strict=True))
        self.recording = replace(recording, snapshots=latest[:1], relist=None, among=None)
        with suppress(RulcoreError):  # If these names do not tell their order, each new file needs all the others.
            part = recording.among([*self._stamps, *latest[0].other_files]) if recording.among else None
            if part and [one.file for one in part.snapshots] == list(self._stamps):
                true = zip(part.snapshots, manifest.snapshot[rows].tolist(), manifest.age_minutes[rows], strict=True)
                snapshots = [replace(one, number=number, age_seconds=60 * age) for one, number, age in true]
                self.recording = replace(self.recording, snapshots=snapshots, among=part.among)

    @property
    def files(self) -> tuple[str, ...]:
        """Those of the latest snapshot."""
        return self.recording.snapshots[-1].file, *self.recording.snapshots[-1].other_files

    def claims(self, name: str) -> bool:
        """Whether a file lies where this bearing's do, which may be in a folder per day."""
        return self._layout(name) in map(self._layout, self.files)

    def _layout(self, name: str) -> str:
        *above, folder = name.split("/")[:-1] or [""]
        is_own_name = above and not folder.isdigit() and is_day(self.recording.folder.joinpath(*above))
        return re.sub(r"\d+", "0", "/".join(above)) + "/" + (folder if is_own_name else re.sub(r"\d+", "0", folder))

    def is_in_step(self, *, thorough: bool) -> bool:
        """Whether nothing that was read has changed. A logger that starts again overwrites the first file."""
        snapshots = self.recording.snapshots
        return self._marks == self._state_of_marks() and all(
            file_stamp(self.recording.folder, one) in (NO_STAMP, self._stamps.get(one.file))
            for one in (snapshots[0], *snapshots[-REMEMBERED if thorough else -1 :])
        )

    def _state_of_marks(self) -> object:
        """A value that changes whenever the user runs `mark`, `rename` or `remove` on this bearing."""
        marks = change_time(f"{self._extracted}/{MARK_FILE}"), change_time(self._ledger)
        return self._folder.exists(), bool(change_time(self._extracted)), marks

    def take_waiting(self, settle: Callable[[Iterable[str]], None]) -> Iterator[Delivery]:
        """Deliver the whole snapshots, up to the first that may not be. `settle` is given the names dealt with."""
        folder, rows, start = self.recording.folder, self._monitor.rows, len(self.recording.snapshots)
        self.waiting = {name for name in self.waiting if change_time(folder / name)}
        if not self.waiting:
            return
        self._check_log()
        recording = self._with_waiting()
        strays = self.waiting.difference(*((one.file, *one.other_files) for one in recording.snapshots[start:]))
        if any(name.lower().endswith(SUFFIXES) for name in strays) and not change_time(folder / self.files[0]):
            raise OutOfStepError  # They may be a new bearing's.
        self.waiting -= strays
        settle(strays)
        for row, snapshot in enumerate(recording.snapshots[start:], start):
            is_replaced = any(one.is_before(snapshot.number, snapshot.time) for one in recording.replacements)
            if self._has_ended or is_replaced or rows.count < REFERENCE_COUNT:
                raise OutOfStepError
            stamp = file_stamp(folder, snapshot)
            try:
                arrival = read_arrival(recording, row, rows.length, patient=True)
            except NotYetError:
                return
            except LeftBehindError as problem:
                logger.warning("Passing over a bad file. %s", problem)
                append_snapshot(self._folder, _entry(snapshot, stamp) | {"digest": UNREAD, "problem": str(problem)}, {})
                deliveries: Iterable[Delivery] = ()
            else:
                deliveries = self._take(snapshot, stamp, *arrival)
            self._move_on(snapshot, stamp)
            self.waiting.difference_update(self.files)
            settle(self.files)
            yield from deliveries
        if self._journalled >= max(_FEWEST_FOLDED, _FOLDED_SHARE * rows.count):
            with bearing_access(self._folder):
                Journal(self._folder).fold()
            self._journalled = 0

    def _with_waiting(self) -> Recording:
        """The remembered snapshots and the new ones, with the numbers and ages that they have among all."""
        recording, known = self.recording, self.recording.snapshots
        if not recording.among or len(self.waiting) > _MOST_AT_ONCE * len(self.files):
            raise OutOfStepError
        part = recording.among(list(dict.fromkeys([*self._stamps, *self.files, *self.waiting])))
        old, new = part.snapshots[: len(known)], part.snapshots[len(known) :]
        if [one.file for one in old] != list(self._stamps) or part.facts != recording.facts:
            raise OutOfStepError
        # With the files between left out, the last may count from elsewhere, but their steps must be the same.
        numbers, seconds = known[-1].number - old[-1].number, round(known[-1].age_seconds - old[-1].age_seconds, 6)
        for seen, true in zip(old[-3:], known[-3:], strict=True):
            if seen.number + numbers != true.number or abs(seen.age_seconds + seconds - true.age_seconds) > 1e-5:
                raise OutOfStepError
        for one in new if seconds and not recording.log else ():  # A pause among counted files rests on all before it.
            steady = (one.number - old[-1].number) * recording.facts.interval
            if one.time is None and not math.isclose(one.age_seconds - old[-1].age_seconds, steady):
                raise OutOfStepError
        new = [replace(one, number=one.number + numbers, age_seconds=one.age_seconds + seconds) for one in new]
        return replace(recording, snapshots=[*known, *new])

    def _check_log(self) -> None:
        """Rows that reach the log after their snapshots' lines may change the history."""
        before, self._log_time = self._log_time, self._time_of_log()
        if self._unlogged and before != self._log_time:
            if len(self._unlogged) == _MOST_UNLOGGED or any(self._logged(one) != was for one, was in self._unlogged):
                raise OutOfStepError
            while self._unlogged and is_logged(self.recording, self._unlogged[0][0][-1]):
                self._unlogged.popleft()

    def _time_of_log(self) -> int:
        return change_time(self.recording.log.path) if self.recording.log else 0

    def _logged(self, step: Sequence[Snapshot]) -> bytes:
        """What the log says of a snapshot, and of the time since the one before."""
        return b"".join(values[-1:].tobytes() for values in astuple(self.recording.operation(step)))

    def _take(self, snapshot: Snapshot, stamp: int, samples: np.ndarray, file_rpm: float | None) -> Iterator[Delivery]:
        step = (self.recording.snapshots[-1], snapshot)
        if not is_logged(self.recording, snapshot):
            self._unlogged.append((step, self._logged(step)))
        logged = self.recording.operation(step).each(lambda values: values[-1:])
        digest = digest_of(np.ascontiguousarray(samples))
        row = self._monitor.rows.add(samples, snapshot.number, logged.each(filled, Operation.of(1, speed_rpm=file_rpm)))
        entry = _entry(snapshot, stamp) | {"digest": digest, "time": float(as_unix_seconds(logged.time)[0])}
        entry |= {name: float(getattr(logged, name)[0]) for name in LOGGED_FIELDS}
        entry |= {"file_rpm": file_rpm and float(file_rpm)}
        with ThreadPoolExecutor(1) as disk:
            saving = disk.submit(append_snapshot, self._folder, entry, row.groups)
            reading = self._monitor.judge(row)
        saving.result()  # Once it is reported, its file may go.
        if row.facts.machine:
            self._member.recent.append(row)
        return self._deliver(reading, row, digest, stamp)

    def _move_on(self, snapshot: Snapshot, stamp: int) -> None:
        self._journalled += 1
        known = [*self.recording.snapshots, snapshot]
        known = [known[row] for row in _anchor_rows([one.file for one in known])]
        self.recording = replace(self.recording, snapshots=known)
        self._stamps = {one.file: self._stamps.get(one.file, stamp) for one in known}

    def _deliver(self, reading: Reading, row: Bearing, digest: int, stamp: int) -> Iterator[Delivery]:
        """A fault on a machine is `held` until the neighbours have had their turn, and so is what follows it."""
        self.held.append(_HeldReading(reading, row, digest, stamp, time.monotonic()))
        if len(self.held) == 1 and not (reading.fault and row.facts.machine):
            yield from self.release(patient=False)

    def release(self, *, patient: bool) -> Iterator[Delivery]:
        while self.held:
            reading, row, digest, stamp, since = self.held[0]
            if reading.fault and row.facts.machine:
                if patient and self._machines.awaits_neighbour(row, since):
                    return
                reading = self._machines.attributed(reading, row)
            self.held.popleft()
            confirm = partial(self.progress.note, reading.snapshot, digest, stamp, reading.state)
            yield replace(reading, previous_state=self.progress.state), confirm


def _entry(snapshot: Snapshot, stamp: int) -> dict[str, Any]:
    age = float(snapshot.age_seconds / 60)
    return {"snapshot": snapshot.number, "age_minutes": age, "file": snapshot.file, "stamp": stamp}


def _anchor_rows(files: Sequence[str]) -> list[int]:
    """The rows from which a later file's number and age follow: those at both ends, and around changes of day."""
    stems, rows = [_LAST_NUMBER.sub("", file) for file in files], range(len(files))
    turns = [row for row in rows[1:] if stems[row] != stems[row - 1]]
    sides = [row - side for row in (*turns[:2], *turns[-2:]) for side in (0, 1)]
    return sorted({*rows[:_FIRST_FILES], *sides, *rows[-REMEMBERED:]})
