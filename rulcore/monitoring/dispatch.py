"""The loop of a monitor: finding the bearings under a root, and refreshing each when something happens there."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from rulcore.cache.journal import Journal
from rulcore.cache.layout import bearing_folder, monitor_caches
from rulcore.cache.manifest import read_manifests
from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.core.notes import logger
from rulcore.extraction.earlier import Earlier
from rulcore.extraction.other_runs import OtherRuns
from rulcore.monitoring.follower import Delivery
from rulcore.monitoring.saved_state import state_folder
from rulcore.monitoring.unfollowed import Unfollowed, write_unfollowed
from rulcore.monitoring.watched_folder import FollowOptions, WatchedFolder
from rulcore.monitoring.watching import POLL_SECONDS, UnclaimedFolders, notifications
from rulcore.recordings import NoRecordingsError, Recording
from rulcore.recordings.channels.files import is_channel_folder
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.discovery import MonitorSearch
from rulcore.recordings.names.days import is_day
from rulcore.recordings.names.series import is_one_series
from rulcore.recordings.recording import Options

_TEMPORARY = (NoRecordingsError, UnavailableError, FileNotFoundError)


class Dispatcher:
    def __init__(self, job: FollowOptions) -> None:
        self._job, self._unclaimed = job, UnclaimedFolders(job.root)
        self._watched: dict[Path, WatchedFolder] = {}
        self._above: set[Path] = set()
        self._passed_over = {job.cache}
        self._due: dict[WatchedFolder, None] = {}
        self._waiting: set[WatchedFolder] = set()
        self._problems: list[Exception] = []
        self._refused: dict[Path, RulcoreError] = {}
        self._unfollowed: list[Unfollowed] | None = None
        self._extracted = cache(lambda: Earlier(job.cache, job.root))

    def run(self) -> Iterator[Delivery]:
        polled_at, is_first = -POLL_SECONDS, True
        for paths in [set[str]()] if self._job.once else notifications(self._job.root.resolve()):
            for path in paths:
                self._notice(Path(path))
            if is_first or time.monotonic() - polled_at >= POLL_SECONDS:
                self._poll()
                polled_at = time.monotonic()
            while self._due:
                yield from self._refresh(next(iter(self._due)))
            for watched in list(self._waiting):
                yield from watched.release(patient=not self._job.once)
            self._job.machines.release_histories()
            self._extracted.cache_clear()
            self._tell_problems(is_first)
            is_first = False

    def _notice(self, path: Path) -> None:
        self._unclaimed.notice(path)
        for watched in self._waiting:
            if any(one.recording.log and one.recording.log.path == path for one in watched.followers.values()):
                self._due[watched] = None
        folder = next((one for one in path.parents if one in self._watched or one in self._passed_over), None)
        if folder in self._watched:
            self._watched[folder].files.notice(path.relative_to(folder).as_posix())
            self._due[self._watched[folder]] = None

    def _poll(self) -> None:
        changed = self._unclaimed.poll(self._is_taken)
        for scope in dict.fromkeys(self._scope(folder) for folder in changed if folder not in self._above):
            self._search(scope)
        self._due |= dict.fromkeys(watched for watched in self._watched.values() if watched.poll())

    def _is_taken(self, folder: Path) -> bool:
        for above in (folder, *folder.parents):
            if above in self._passed_over or folder in self._watched:
                return True
            if watched := self._watched.get(above):
                name = f"{folder.relative_to(above).as_posix()}/"
                return any(follower.claims(name) for follower in watched.followers.values())
        return False

    def _scope(self, folder: Path) -> Path:
        """The highest folder that may make one bearing with this one."""
        while folder != self._job.root and (
            not (folder.parent in self._above or folder.parent in self._watched)
            or is_day(folder)
            or is_channel_folder(folder.name)
        ):
            folder = folder.parent
        return folder

    def _search(self, scope: Path) -> None:
        """Watch the folder of each bearing in and below `scope`."""
        job, search = self._job, MonitorSearch(self._job.options, self._earlier_options)
        found = search.find(job.root, scope)
        found.sort(key=lambda one: (not state_folder(job.cache, one.folder).exists(), len(one.folder.parts)))
        self._problems += search.unreadable.values()
        self._refused = {folder: error for folder, error in self._refused.items() if not folder.is_relative_to(scope)}
        self._refused |= search.unreadable
        if not (found or self._watched or search.unreadable):
            self._problems += search.strays[:1] or [NoRecordingsError(f"There are no recordings in {job.root}.")]
        for stray in search.strays if found or self._watched else ():
            logger.warning("Passed over: %s", stray)
        folders, firsts = {one.folder for one in found}, {one.folder: one.snapshots[0].file for one in found}
        is_new = (not state_folder(job.cache, one).exists() for one in folders - self._watched.keys() - {job.root})
        others = self._other_runs() if any(is_new) else OtherRuns([])
        for folder in [one for one in self._watched if one not in folders and not folders.isdisjoint(one.parents)]:
            if folder.is_relative_to(scope):  # What seemed a bearing has turned out to be a day or a channel of one.
                self._due.pop(gone := self._watched.pop(folder), None)
                self._waiting.discard(gone)
        for recording in found:
            name = recording.facts.full_name
            if watched := self._watched.get(recording.folder):
                if name not in watched.names:
                    watched.follows_all, self._due[watched] = False, None
            elif self._is_archive(recording, firsts, others):
                self._passed_over.add(recording.folder)
            elif namesake := next((one for one in self._watched.values() if name in one.names), None):
                self._refused[recording.folder] = error = RulcoreError(
                    f"{recording.folder} is not followed, as {namesake.folder} is {name} too. "
                    f"Put a {FILE_NAME} with another `name` in it."
                )
                self._problems.append(error)
            else:
                self._watched[recording.folder] = watched = WatchedFolder(recording.folder, name, job)
                self._above.update(recording.folder.parents)
                self._due[watched] = None

    def _earlier_options(self, folder: Path) -> Options:
        own = Earlier(state_folder(self._job.cache, folder), folder)
        return (own if own.manifest(folder) else self._extracted()).options(folder)

    def _other_runs(self) -> OtherRuns:
        monitored = (
            Journal(bearing_folder(state, run.facts)).extended(run)
            for state in monitor_caches(self._job.cache)
            for run in read_manifests(state)
        )
        return OtherRuns([run for run in (*self._extracted().runs, *monitored) if not run.renamed_from])

    def _is_archive(self, recording: Recording, firsts: dict[Path, str], others: OtherRuns) -> bool:
        """Whether it has files that were moved from a bearing's folder, or lies in that and has files named alike."""
        for above in recording.folder.parents:
            followers = self._watched[above].followers.values() if above in self._watched else ()
            names = [firsts[above]] if above in firsts else [follower.files[0] for follower in followers]
            if any(is_one_series([name, recording.snapshots[0].file]) for name in names):
                logger.info("Passing over %s, as an archive of %s.", recording.folder, above)
                return True
        nameless = replace(recording, facts=replace(recording.facts, name=""))  # It may bear its bearing's name.
        return others.own_part(nameless, self._job.root) is None

    def _refresh(self, watched: WatchedFolder) -> Iterator[Delivery]:
        del self._due[watched]
        yield from watched.refresh(self._extracted)
        self._problems += watched.problems
        (self._waiting.add if watched.is_waiting or watched.holds_readings else self._waiting.discard)(watched)
        while watched.unclaimed:
            self._unclaimed.add(watched.unclaimed.pop())

    def _tell_problems(self, is_first: bool) -> None:
        """Log them. One is raised only with `once`, or if a monitor can follow no bearing when it starts."""
        problems, self._problems = self._problems, []
        is_following = any(watched.followers for watched in self._watched.values())
        lasting = [problem for problem in problems if not isinstance(problem, _TEMPORARY)]
        fatal = lasting if self._job.once or (is_first and not is_following) else []
        if self._job.once and not is_following:
            fatal = problems
        _tell(problem for problem in problems if problem not in fatal[:1])
        if is_following or not fatal:
            self._note_unfollowed()
        if fatal:
            raise fatal[0]

    def _note_unfollowed(self) -> None:
        """For `status`. A folder that could not be read goes by its path, as nothing gave it a name."""
        found = [
            Unfollowed(folder.parent.name or "own", folder.name, str(folder), str(error))
            for folder, error in self._refused.items()
            if folder not in self._watched and folder not in self._above
        ]
        for watched in (watched for watched in self._watched.values() if not watched.follows_all):
            reason = " ".join(map(str, watched.problems)) or f"No file in {watched.folder} is whole yet."
            names = sorted(watched.names - watched.followers.keys())
            found += [Unfollowed(*name.partition("/")[::2], str(watched.folder), reason) for name in names]
        if found != self._unfollowed:
            write_unfollowed(self._job.cache, self._job.root, found)
            self._unfollowed = found


def _tell(problems: Iterable[Exception]) -> None:
    for problem in problems:
        if isinstance(problem, _TEMPORARY):
            logger.info("Waiting for snapshots. %s", problem)
        else:
            logger.warning("%s", problem)
