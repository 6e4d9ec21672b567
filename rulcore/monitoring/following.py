"""Following a folder of bearings, into which loggers write snapshots."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from rulcore.cache.journal import Journal
from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder, monitor_caches
from rulcore.cache.manifest import read_manifests
from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.core.notes import each_note_once, logger
from rulcore.extraction.choices import Features
from rulcore.extraction.earlier import Earlier
from rulcore.extraction.other_runs import OtherRuns
from rulcore.monitoring.follower import Delivery
from rulcore.monitoring.live import Reading, groups_for
from rulcore.monitoring.place import Job, Place
from rulcore.monitoring.state import state_folder
from rulcore.monitoring.unfollowed import Unfollowed, write_unfollowed
from rulcore.monitoring.watching import POLL_SECONDS, Outskirts, notifications
from rulcore.prognosis import Model
from rulcore.recordings import NoRecordingsError, Recording
from rulcore.recordings.channels.files import is_channel_folder
from rulcore.recordings.description import FILE_NAME, checked_options
from rulcore.recordings.discovery import Survey, resolved_root
from rulcore.recordings.names.days import is_day
from rulcore.recordings.names.series import is_one_series
from rulcore.recordings.recording import Options

_PASSING = (NoRecordingsError, UnavailableError, FileNotFoundError)


def follow(
    model: Model | None,
    folder: Location,
    *,
    cache: Location = DEFAULT_FOLDER,
    once: bool = False,
    changes: bool = False,
    replay: bool = False,
    sample_rate: float | None = None,
    interval: float | None = None,
    time_format: str | None = None,
    same_run: bool = False,
    features: Features = (),
) -> Iterator[Reading]:
    """Yield a reading for each snapshot of each bearing in a folder, and wait for more.

    A reading counts as given once you ask for the next, and a restart goes on behind it. Its file may be archived.

    Parameters
    ----------
    model : from `train` or `load_model`, or None
    folder : one bearing's, with a file per snapshot, or one above many
    cache : its folder ``.monitor`` keeps the monitor's state
    once : report what is there, and stop
    changes : yield only the readings whose state differs from the one before
    replay : start from the first snapshot
    sample_rate, interval, time_format : as for `extract`
    same_run : never take the files for a new bearing's
    features : your own feature functions, if the model reads any

    >>> from pathlib import Path
    >>> Path("plant/pump").mkdir(parents=True)
    >>> for number in (1, 2):
    ...     np.save(f"plant/pump/{number}.npy", np.random.default_rng(number).normal(size=1024))
    >>> readings = rulcore.follow(None, "plant", once=True, changes=True, sample_rate=12_000, interval=600)
    >>> [(reading.bearing, reading.snapshot, reading.state) for reading in readings]
    [('plant/pump', 1, 'learning')]
    """
    options: dict[str, Any] = {"sample_rate": sample_rate, "interval": interval, "time_format": time_format}
    options |= {"once": once, "replay": replay, "same_run": same_run, "features": features}
    with closing(deliveries(model, folder, cache=cache, changes=changes, **options)) as delivered:
        for reading, confirm in delivered:
            yield reading
            confirm()


def deliveries(
    model: Model | None, folder: Location, *, cache: Location, changes: bool, **options: Any
) -> Generator[Delivery]:
    """As `follow`, for a caller that confirms each reading itself."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise RulcoreError(f"{folder} is no folder. Give one that holds a bearing's snapshots, or many bearings.")
    root = resolved_root(root)
    flags = {name: options.pop(name) for name in ("once", "replay", "same_run", "features")}
    job = Job(model, root, Path(cache).resolve(), options=checked_options(failed=False, **options), **flags)
    if model:
        groups_for(model, job.features)  # What it refuses, it refuses for every bearing.
    with each_note_once():
        for reading, confirm in _Fleet(job).run():
            if changes and reading.state == reading.previous_state:
                confirm()
            else:
                yield reading, confirm


class _Fleet:
    """Finds the places under the root, and looks at each when something has happened there."""

    def __init__(self, job: Job) -> None:
        self._job, self._outskirts = job, Outskirts(job.root)
        self._places: dict[Path, Place] = {}
        self._above: set[Path] = set()
        self._passed_over = {job.cache}
        self._due: dict[Place, None] = {}
        self._waiting: set[Place] = set()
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
                yield from self._look(next(iter(self._due)))
            for place in list(self._waiting):
                yield from place.release(patient=not self._job.once)
            self._job.machines.release_histories()
            self._extracted.cache_clear()
            self._tell_problems(is_first)
            is_first = False

    def _notice(self, path: Path) -> None:
        self._outskirts.notice(path)
        for place in self._waiting:
            if any(one.recording.log and one.recording.log.path == path for one in place.followers.values()):
                self._due[place] = None
        folder = next((one for one in path.parents if one in self._places or one in self._passed_over), None)
        if folder in self._places:
            self._places[folder].files.notice(path.relative_to(folder).as_posix())
            self._due[self._places[folder]] = None

    def _poll(self) -> None:
        changed = self._outskirts.poll(self._is_taken)
        for scope in dict.fromkeys(self._scope(folder) for folder in changed if folder not in self._above):
            self._survey(scope)
        self._due |= dict.fromkeys(place for place in self._places.values() if place.poll())

    def _is_taken(self, folder: Path) -> bool:
        for above in (folder, *folder.parents):
            if above in self._passed_over or folder in self._places:
                return True
            if place := self._places.get(above):
                name = f"{folder.relative_to(above).as_posix()}/"
                return any(follower.claims(name) for follower in place.followers.values())
        return False

    def _scope(self, folder: Path) -> Path:
        """The highest folder that may make one bearing with this one."""
        while folder != self._job.root and (
            not (folder.parent in self._above or folder.parent in self._places)
            or is_day(folder)
            or is_channel_folder(folder.name)
        ):
            folder = folder.parent
        return folder

    def _survey(self, scope: Path) -> None:
        """Give the bearings in and below a folder their places."""
        job, survey = self._job, Survey(self._job.options, self._earlier_options)
        found = survey.find(job.root, scope)
        found.sort(key=lambda one: (not state_folder(job.cache, one.folder).exists(), len(one.folder.parts)))
        self._problems += survey.unreadable.values()
        self._refused = {folder: error for folder, error in self._refused.items() if not folder.is_relative_to(scope)}
        self._refused |= survey.unreadable
        if not (found or self._places or survey.unreadable):
            self._problems += survey.strays[:1] or [NoRecordingsError(f"There are no recordings in {job.root}.")]
        for stray in survey.strays if found or self._places else ():
            logger.warning("Passed over: %s", stray)
        folders, firsts = {one.folder for one in found}, {one.folder: one.snapshots[0].file for one in found}
        is_new = (not state_folder(job.cache, one).exists() for one in folders - self._places.keys() - {job.root})
        others = self._other_runs() if any(is_new) else OtherRuns([])
        for folder in [one for one in self._places if one not in folders and not folders.isdisjoint(one.parents)]:
            if folder.is_relative_to(scope):  # What seemed a bearing has turned out to be a day or a channel of one.
                self._due.pop(gone := self._places.pop(folder), None)
                self._waiting.discard(gone)
        for recording in found:
            name = recording.facts.full_name
            if place := self._places.get(recording.folder):
                if name not in place.names:
                    place.is_whole, self._due[place] = False, None
            elif self._is_archive(recording, firsts, others):
                self._passed_over.add(recording.folder)
            elif namesake := next((one for one in self._places.values() if name in one.names), None):
                self._refused[recording.folder] = error = RulcoreError(
                    f"{recording.folder} is not followed, as {namesake.folder} is {name} too. "
                    f"Put a {FILE_NAME} with another `name` in it."
                )
                self._problems.append(error)
            else:
                self._places[recording.folder] = place = Place(recording.folder, name, job)
                self._above.update(recording.folder.parents)
                self._due[place] = None

    def _earlier_options(self, place: Path) -> Options:
        own = Earlier(state_folder(self._job.cache, place), place)
        return (own if own.manifest(place) else self._extracted()).options(place)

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
            followers = self._places[above].followers.values() if above in self._places else ()
            names = [firsts[above]] if above in firsts else [follower.files[0] for follower in followers]
            if any(is_one_series([name, recording.snapshots[0].file]) for name in names):
                logger.info("Passing over %s, as an archive of %s.", recording.folder, above)
                return True
        nameless = replace(recording, facts=replace(recording.facts, name=""))  # It may bear its bearing's name.
        return others.own_part(nameless, self._job.root) is None

    def _look(self, place: Place) -> Iterator[Delivery]:
        del self._due[place]
        yield from place.look(self._extracted)
        self._problems += place.problems
        (self._waiting.add if place.is_waiting or place.holds_lines else self._waiting.discard)(place)
        while place.strangers:
            self._outskirts.add(place.strangers.pop())

    def _tell_problems(self, is_first: bool) -> None:
        """Only a start at which no bearing can be followed is given up. With `once`, the problems come last."""
        problems, self._problems = self._problems, []
        is_following = any(place.followers for place in self._places.values())
        lasting = [problem for problem in problems if not isinstance(problem, _PASSING)]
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
            if folder not in self._places and folder not in self._above
        ]
        for place in (place for place in self._places.values() if not place.is_whole):
            reason = " ".join(map(str, place.problems)) or f"No file in {place.folder} is whole yet."
            names = sorted(place.names - place.followers.keys())
            found += [Unfollowed(*name.partition("/")[::2], str(place.folder), reason) for name in names]
        if found != self._unfollowed:
            write_unfollowed(self._job.cache, self._job.root, found)
            self._unfollowed = found


def _tell(problems: Iterable[Exception]) -> None:
    for problem in problems:
        if isinstance(problem, _PASSING):
            logger.info("Waiting for snapshots. %s", problem)
        else:
            logger.warning("%s", problem)
