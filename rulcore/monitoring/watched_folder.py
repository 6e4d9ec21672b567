"""Following the snapshots in one folder. They are usually of one bearing, but IMS's files hold four."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rulcore.cache.layout import bearing_folder
from rulcore.core.errors import RulcoreError
from rulcore.core.notes import logger
from rulcore.extraction.choices import FeatureChoice, Features, Request
from rulcore.extraction.earlier import Earlier
from rulcore.extraction.listing import file_stamp
from rulcore.health import GROUPS_READ
from rulcore.monitoring.arrivals import LeftBehindError, NotYetError, agreed_length, is_settled, read_arrival
from rulcore.monitoring.follower import Delivery, Follower, OutOfStepError
from rulcore.monitoring.live import Monitor
from rulcore.monitoring.machines import Machines
from rulcore.monitoring.saved_state import NewLifeError, SavedState
from rulcore.monitoring.watching import NewFiles, description_times
from rulcore.prognosis import Model
from rulcore.recordings import NoRecordingsError, Recording
from rulcore.recordings.description import FILE_NAME, descriptions_above
from rulcore.recordings.discovery import MonitorSearch

_LONGEST_REST = 60.0
"""In seconds. A folder that cannot be read is tried again ever more rarely, and whenever it changes."""


@dataclass(frozen=True)
class FollowOptions:
    """The arguments of `follow`. `options` are those that say how to read the files."""

    model: Model | None
    root: Path
    cache: Path
    once: bool
    replay: bool
    same_run: bool
    features: Features
    options: dict[str, Any]
    machines: Machines = field(default_factory=Machines)


class WatchedFolder:
    """New files are taken one by one. After anything else, the folder goes through an extraction.

    `problems` are those of the last `refresh`, and `unclaimed` the subfolders with files that are no bearing's here.
    """

    def __init__(self, folder: Path, name: str, job: FollowOptions) -> None:
        self.folder, self.names, self._job = folder, {name}, job
        self.followers: dict[str, Follower] = {}
        self.files = NewFiles(folder)
        self.problems: list[Exception] = []
        self.unclaimed: set[Path] = set()
        self.follows_all = False
        """Whether every bearing here has a follower."""
        self._descriptions: object = None
        self._started: set[str] = set()
        self._stuck_since = self._retry_at = math.inf

    @property
    def is_waiting(self) -> bool:
        return any(follower.waiting for follower in self.followers.values())

    @property
    def holds_readings(self) -> bool:
        return any(follower.held for follower in self.followers.values())

    def release(self, *, patient: bool) -> Iterator[Delivery]:
        for follower in self.followers.values():
            yield from follower.release(patient=patient)

    def poll(self) -> bool:
        """Whether there is reason to `refresh`. If nothing has changed, this only asks for a few files' times."""
        followers = self.followers.values()
        return (
            self._descriptions is None  # It has yet to be read whole, so a listing would be wasted.
            or self.files.poll(file for follower in followers for file in follower.files)
            or self.is_waiting
            or self._retry_at <= time.monotonic()
            or self._descriptions != description_times(self.folder)
            or not all(follower.is_in_step(thorough=False) for follower in followers)
        )

    def refresh(self, extracted: Callable[[], Earlier]) -> Iterator[Delivery]:
        """Deliver what is new. `extracted` gives the runs in the main cache."""
        descriptions, self.problems = description_times(self.folder), []
        is_described = descriptions == self._descriptions
        if is_described and self.follows_all and (yield from self._take_new()):
            return
        self._descriptions, self.follows_all = descriptions, False
        yield from self.release(patient=False)
        try:
            descriptions_above(self.folder / FILE_NAME)  # Spares the reading of the state.
            is_stuck = None
            while is_stuck is None:
                with suppress(NewLifeError):
                    is_stuck = yield from self._read_all(SavedState(self._job.cache, self.folder, extracted()))
        except (RulcoreError, OSError) as error:
            self.problems.append(error)
            is_stuck = True
            yield from self._take_new()  # A slip in a rulcore.toml must not silence the bearings that it covers.
        now = time.monotonic()
        self._stuck_since = min(self._stuck_since, now) if is_stuck else math.inf
        self._retry_at = now + min((now - self._stuck_since) / 8, _LONGEST_REST) if is_stuck else math.inf

    def _take_new(self) -> Generator[Delivery, None, bool]:
        """Returns whether that was all there was to do."""
        for name in self.files.pop():
            owners = [follower for follower in self.followers.values() if follower.claims(name)]
            for follower in owners:
                follower.waiting.add(name)
            if not owners and "/" in name:
                self.unclaimed.add((self.folder / name).parent)
        for name, follower in list(self.followers.items()):
            try:
                if not follower.is_in_step(thorough=True):
                    raise OutOfStepError
                yield from follower.take_waiting(self.files.know)
            except (OutOfStepError, RulcoreError, OSError):  # The extraction will name the cause, if there is one.
                yield from self.followers.pop(name).release(patient=False)
                self.follows_all = False
        return self.follows_all

    def _read_all(self, state: SavedState) -> Generator[Delivery, None, bool]:
        """Returns whether a bearing could not be started."""
        search = MonitorSearch(self._job.options, state.options)
        found = [one for one in search.find(self._job.root, self.folder) if one.folder == self.folder]
        if not found:
            raise [*search.unreadable.values(), *search.strays, NoRecordingsError(f"{self.folder} holds none.")][0]
        if found[0].snapshots[-1].start and not self._job.once:
            raise RulcoreError(
                f"{self.folder} holds one long recording. Add --once, or have the logger write a file per snapshot."
            )
        own = [part for one in found if (part := state.own_part(one))]
        ready = [_ready_part(one, state, patient=not self._job.once) for one in own]
        self.followers, self.names = {}, {one.facts.full_name for one in found}
        self.files = NewFiles(self.folder, _files(ready), others=_files(found) - _files(own))
        for recording, part in zip(own, ready, strict=True):
            try:
                if part.snapshots:
                    yield from self._start(part, state, waiting=_files([recording]) - _files([part]))
            except (RulcoreError, OSError) as error:
                self.problems.append(error)
        self.follows_all = len(self.followers) == len(found)
        return len(self.followers) < len(own)

    def _start(self, recording: Recording, state: SavedState, waiting: set[str]) -> Iterator[Delivery]:
        job, name = self._job, recording.facts.full_name
        groups, _ = FeatureChoice(GROUPS_READ).choose(state.choices(recording), recording.features)
        own, _ = FeatureChoice(job.features or ()).choose({})
        features = list({group.name: group for group in (*groups, *own)}.values())
        monitor = Monitor(job.model, recording.facts, features=features)
        wanted = FeatureChoice(monitor.rows.groups)
        folder = state.extract(recording, Request(wanted, str(self.folder), True, job.same_run, is_live=True))
        extracted, is_first = bearing_folder(job.cache, recording.facts), name not in self._started
        try:
            follower = Follower(monitor, recording, folder, extracted, job.machines)
            backlog = follower.resume(replay=job.replay and is_first)
        except RulcoreError as error:
            if not job.model or self.folder == job.root:
                raise
            logger.warning("%s is followed without the model. %s", name, error)
            monitor = Monitor(None, recording.facts, features=monitor.rows.groups)
            follower = Follower(monitor, recording, folder, extracted, job.machines)
            backlog = follower.resume(replay=job.replay and is_first)
        if is_first and not recording.facts.geometry:
            logger.info("No fault of %s will be named, as no rulcore.toml gives its [geometry].", name)
        elif is_first and not follower.has_speed:
            logger.info("No fault of %s will be named without its speed. Give speed_rpm in a rulcore.toml.", name)
        if is_first and follower.progress.last:
            logger.info("%s goes on after snapshot %d. --replay starts from the first.", name, follower.progress.last)
        self._started.add(name)
        yield from backlog
        follower.waiting, self.followers[name] = waiting, follower


def _files(recordings: list[Recording]) -> set[str]:
    return {file for one in recordings for snapshot in one.snapshots for file in (snapshot.file, *snapshot.other_files)}


def _ready_part(recording: Recording, state: SavedState, *, patient: bool) -> Recording:
    """The recording up to the first file that may not be whole. That may leave no snapshot."""
    saved = state.own.run_of(recording)
    stamps = dict(zip(saved.file[~saved.skipped], saved.stamp[~saved.skipped].tolist(), strict=True)) if saved else {}
    whole = recording
    if recording.relist and (gone := stamps.keys() - recording.files):
        with suppress(RulcoreError):  # The extraction will take it for another run.
            whole = recording.relist(sorted(gone))
    length = saved.reading["length"] if saved and gone and len(stamps) > 1 else agreed_length(recording)
    at_hand, last = recording.files, len(whole.snapshots) - 1
    for row, snapshot in enumerate(whole.snapshots):
        # However old, the last file may still be half-written.
        if snapshot.file not in at_hand or (row < last and (not patient or is_settled(whole, snapshot))):
            continue
        try:
            if file_stamp(whole.folder, snapshot) != stamps.get(snapshot.file):
                with suppress(LeftBehindError):
                    read_arrival(whole, row, length, patient=patient)
        except NotYetError:
            not_ready = {one.file for one in whole.snapshots[row:]}
            # Left out, a file that is being rewritten would pass for archived.
            return _without(recording, not_ready if not_ready.isdisjoint(stamps) else at_hand)
    return recording


def _without(recording: Recording, files: set[str]) -> Recording:
    relist = recording.relist
    return replace(
        recording,
        snapshots=[snapshot for snapshot in recording.snapshots if snapshot.file not in files],
        relist=relist and (lambda archived: _without(relist([file for file in archived if file not in files]), files)),
    )
