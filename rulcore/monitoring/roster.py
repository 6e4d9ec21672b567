"""Every bearing that a cache knows of: those that were extracted, those that monitors follow, and damaged ones."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from natsort import natsorted

from rulcore.cache.journal import Journal
from rulcore.cache.layout import bearing_folders, monitor_caches
from rulcore.cache.loading import UnfinishedError, load_bearing, past_writers
from rulcore.cache.manifest import UNREAD, Manifest
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError


@dataclass(frozen=True)
class Entry:
    """`bearing` is as much as can be read, and `damage` says why that is not all."""

    folder: Path
    bearing: Bearing | None
    damage: str = ""
    is_finished: bool = True
    is_monitored: bool = False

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
        if self.is_monitored:
            with suppress(OSError, ValueError):  # The monitor may be moving its files.
                changed = max(path.stat().st_mtime for path in self.folder.iterdir())
                return np.datetime64(datetime.fromtimestamp(changed), "s")
        return np.datetime64("NaT", "s")


def read_roster(cache: Path, dataset: str | None = None) -> list[Entry]:
    """An entry per life, in natural order. Of a life that is held twice, the record that reaches further counts."""
    found = [
        Entry(folder, None, is_monitored=place != cache)
        for place in (cache, *monitor_caches(cache))
        for folder in bearing_folders(place)
    ]
    if not found:
        raise RulcoreError(f"{cache} holds no bearings. Run `rulcore extract DATA`, or name another --cache.")
    datasets = sorted({entry.dataset for entry in found})
    if dataset is not None and dataset not in datasets:
        raise RulcoreError(f"{cache} holds no data set {dataset!r}. It holds: {', '.join(datasets)}.")
    entries = [_loaded(entry) for entry in found if dataset in (None, entry.dataset)]
    if any(entry.is_monitored for entry in entries):
        entries = _merged(entries)
    return natsorted(entries, key=lambda entry: entry.name.split("/"))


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
    is_set_aside: bool

    @classmethod
    def of(cls, entry: Entry) -> "_Record":
        journal = Journal(entry.folder)
        if (manifest := Manifest.read_either(entry.folder)) is None:
            return cls(entry, "", np.empty(0), False)
        manifest = journal.extended(manifest)
        return cls(entry, manifest.source, manifest.digest[manifest.digest != UNREAD], bool(manifest.renamed_from))

    def holds(self, other: "_Record", part: slice) -> bool:
        return self.source == other.source and bool(np.isin(other.digests[part], self.digests).any())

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
    """The entry that reaches furthest, with the end of life that any of them knows of."""

    def merit(record: _Record) -> tuple[bool, ...]:
        # Once a life is set aside, its old name belongs to its successor.
        is_furthest = all(record.holds(other, slice(-1, None)) for other in twins)
        return record.entry.bearing is not None, record.is_set_aside, is_furthest

    entry = max(twins, key=merit).entry
    if entry.bearing is None:
        return entry
    known = [record.entry.bearing.facts for record in twins if record.entry.bearing is not None]
    failed, replaced = any(facts.failed for facts in known), any(facts.replaced for facts in known)
    facts = replace(entry.bearing.facts, failed=failed, replaced=replaced)
    return replace(entry, bearing=replace(entry.bearing, facts=facts))
