"""Every bearing that a cache knows of: those that were extracted, those that monitors follow, and damaged ones."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from natsort import natsorted

from rulcore.cache.catalogue import Cache, find_records
from rulcore.cache.journal import Journal
from rulcore.cache.layout import MANIFEST_FILE, bearing_folders, folder_of, monitor_caches
from rulcore.cache.loading import UnfinishedError, load_bearing, past_writers
from rulcore.cache.manifest import UNREAD, Manifest, read_manifests
from rulcore.cache.marks import is_marked_failed
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.health import GROUPS_READ
from rulcore.kernels.processes import on_all_cores
from rulcore.monitoring.progress import progress_file
from rulcore.monitoring.unfollowed import Unfollowed, read_unfollowed


@dataclass(frozen=True)
class Entry:
    """`bearing` is as much as can be read, and `damage` says why that is not all.

    `reported` is when a monitor last reported a snapshot of it, in Unix seconds. One that `is_unfollowed` was
    found by a monitor that could not start on it.
    """

    folder: Path
    bearing: Bearing | None
    damage: str = ""
    is_finished: bool = True
    is_monitored: bool = False
    reported: float = 0
    is_unfollowed: bool = False

    @property
    def dataset(self) -> str:
        return unquote(self.folder.parent.name)

    @property
    def name(self) -> str:
        return f"{self.dataset}/{unquote(self.folder.name)}"

    @cached_property
    def last_heard(self) -> np.datetime64:
        """The time of the last snapshot, or else when a monitor took it in. NaT if neither is known."""
        if self.bearing is not None and not np.isnat(times := self.bearing.operation.time).all():
            return np.datetime64(np.nanmax(times), "s")
        return np.datetime64(datetime.fromtimestamp(self.reported) if self.reported else "NaT", "s")


def read_roster(cache: Path, dataset: str | None = None) -> list[Entry]:
    """An entry per life, in natural order. Of a life that is held twice, the record that reaches further counts."""
    found = [
        Entry(folder, None, is_monitored=place != cache)
        for place in (cache, *monitor_caches(cache))
        for folder in bearing_folders(place)
    ]
    unfollowed = list(read_unfollowed(cache))
    if not (datasets := sorted({entry.dataset for entry in found} | {one.dataset for one in unfollowed})):
        raise RulcoreError(f"{cache} holds no bearings. Run `rulcore extract DATA`, or name another --cache.")
    if dataset is not None and dataset not in datasets:
        raise RulcoreError(f"{cache} holds no data set {dataset!r}. It holds: {', '.join(datasets)}.")
    entries = list(on_all_cores([partial(_loaded, entry) for entry in found if dataset in (None, entry.dataset)]))
    if any(entry.is_monitored for entry in entries):
        entries = _merged(entries)
    if unfollowed := [one for one in unfollowed if dataset in (None, one.dataset)]:
        entries += _never_followed(cache, unfollowed)
    return natsorted(entries, key=lambda entry: entry.name.split("/"))


def _never_followed(cache: Path, unfollowed: list[Unfollowed]) -> list[Entry]:
    """A bearing of which anything is held has its entry already, and is overdue in time."""
    runs = [run for place in (cache, *monitor_caches(cache)) for run in read_manifests(place)]
    sources = {Path(run.source) for run in runs if run.source}
    sources |= {above for source in sources for above in source.parents}
    return [
        Entry(folder_of(cache, one.dataset, one.name), None, f"It is not followed. {one.reason}", is_unfollowed=True)
        for one in {one.source + one.name: one for one in unfollowed}.values()
        if Path(one.source).resolve() not in sources
    ]


def latest_bearing(cache: Path, name: str) -> Bearing:
    """The bearing of this name as `status` sees it, which is as far as an extraction or a monitor has got."""
    folders = find_records(cache, name)
    if folders[-1].parents[1] == cache:
        return Cache(cache)[name]
    lives = _merged([_loaded(Entry(folder, None, is_monitored=folder.parents[1] != cache)) for folder in folders])
    if lives[0].bearing is None or lives[0].damage:
        raise RulcoreError(lives[0].damage)
    return lives[0].bearing


def latest_neighbours(cache: Path, bearing: Bearing) -> Iterator[Bearing]:
    """Likewise the bearings of its machine. They are read only when asked for."""
    places = (cache, *monitor_caches(cache)) if bearing.facts.machine else ()
    runs = (run.facts for place in places for run in read_manifests(place))
    for name in dict.fromkeys(facts.full_name for facts in runs if facts.is_neighbour_of(bearing.facts)):
        with suppress(RulcoreError):  # A neighbour that cannot be read must not cost this bearing its verdict.
            yield latest_bearing(cache, name)


def _loaded(entry: Entry, *, only: str | None = None) -> Entry:
    """An extraction that is under way, or a damaged file of spectra, must not hide an alarm."""
    try:
        load = partial(load_bearing, entry.folder, only=only, unfinished=not entry.is_finished)
        return replace(entry, bearing=past_writers(load))
    except (RulcoreError, OSError) as error:
        if isinstance(error, UnfinishedError) and entry.is_finished:
            return _loaded(replace(entry, is_finished=False), only=only)
        return replace(entry, bearing=None, damage=str(error)) if only else statistics_alone(entry, str(error))


def statistics_alone(entry: Entry, damage: str) -> Entry:
    """The entry without its other groups, of which one is damaged."""
    return _loaded(replace(entry, damage=damage), only="statistics")


@dataclass(frozen=True)
class _Record:
    """An entry with what identifies its life: the source, and the digests of its snapshots."""

    entry: Entry
    source: str
    digests: np.ndarray
    is_set_aside: bool = False
    marked_failed: bool | None = None

    @classmethod
    def of(cls, entry: Entry) -> "_Record":
        journal = Journal(entry.folder)
        if (manifest := Manifest.read_either(entry.folder)) is None:
            return cls(entry, "", np.empty(0))
        manifest, mark = journal.extended(manifest), None
        with suppress(RulcoreError):  # The entry names the damage.
            mark = is_marked_failed(entry.folder, manifest)
        digests = manifest.digest[manifest.digest != UNREAD]
        return cls(entry, manifest.source, digests, bool(manifest.renamed_from), mark)

    def holds(self, other: "_Record", part: slice) -> bool:
        is_alike = self.source == other.source or self.entry.name == other.entry.name  # Its folder may have moved.
        return is_alike and bool(np.isin(other.digests[part], self.digests).any())

    def is_twin_of(self, other: "_Record") -> bool:
        """One may begin later than the other, if files were archived in between."""
        overlaps = self.holds(other, slice(1)) or other.holds(self, slice(1))
        return overlaps and self.entry.folder.parents[1] != other.entry.folder.parents[1]


def _merged(entries: list[Entry]) -> list[Entry]:
    lives: list[list[_Record]] = []
    for record in map(_Record.of, entries):
        if record.entry.is_monitored and (twins := next((life for life in lives if record.is_twin_of(life[0])), None)):
            twins.append(record)
        else:
            lives.append([record])
    return list(map(_furthest, lives))


def _furthest(twins: list[_Record]) -> Entry:
    """The entry that reaches furthest, with what the others know of its end. An extracted one is the first."""
    readable = {index: one.entry.bearing for index, one in enumerate(twins) if one.entry.bearing is not None}
    if not readable:
        return twins[0].entry
    is_furthest = [all(one.holds(other, slice(-1, None)) for other in twins) for one in twins]
    facts = [replace(bearing.facts, failed=False, replaced=False) for bearing in readable.values()]
    is_disputed = any(one != facts[0] for one in facts)

    def merit(index: int) -> tuple[float, ...]:
        if twins[index].is_set_aside:  # Its old name belongs to its successor.
            return True, is_furthest[index]
        written = _modified(twins[index].entry.folder / MANIFEST_FILE) if is_disputed else 0
        groups = readable[index].groups.keys() & set(GROUPS_READ)
        return False, is_furthest[index], len(readable[index]), len(groups), written

    # A source's word that a run failed is outlived by later snapshots. The user's mark is not.
    failed = any(bearing.facts.failed and is_furthest[index] for index, bearing in readable.items())
    failed = next((one.marked_failed for one in twins if one.marked_failed is not None), failed)
    replaced = any(bearing.facts.replaced for bearing in readable.values())
    bearing = readable[best := max(readable, key=merit)]
    bearing = replace(bearing, facts=replace(bearing.facts, failed=failed, replaced=replaced))
    states = [(one.entry.folder.parents[1], unquote(one.entry.folder.name)) for one in twins if one.entry.is_monitored]
    reported = max((_modified(progress_file(*state)) for state in states), default=0)
    return replace(twins[best].entry, bearing=bearing, reported=reported)


def _modified(path: Path) -> float:
    """0 for a file that is not there, as a monitor may be moving it."""
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
