"""Turning a bearing's folder into a `Bearing`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from rulcore.cache.group_files import GroupFiles, blank
from rulcore.cache.journal import Journal
from rulcore.cache.manifest import Manifest
from rulcore.cache.marks import read_marked_manifest
from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.hour_meter import HourMeter
from rulcore.core.operation import CONDITIONS, Operation, filled

_ATTEMPTS = 5
_AS_FEATURES = {prefix + name: name for prefix in ("channel1_", "") for name in CONDITIONS}
"""Speed and load are columns where they were joined on, or imported by an earlier version."""

Result = TypeVar("Result")


class UnfinishedError(RulcoreError):
    """Some of a bearing's snapshots have been neither extracted nor skipped."""


def past_writers(read: Callable[[], Result]) -> Result:
    """Call `read` again if a writer's compaction removes a shard under it."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return read()
        except FileNotFoundError:
            continue
    return read()


def load_bearing(folder: Path, *, only: str | None = None, unfinished: bool = False) -> Bearing:
    """Read the scalars now and each spectrum on first use.

    `only` names a single group to read. A group that lacks rows is left out, unless those cannot be had or
    `unfinished` is set: then all that exists is given, with NaN for the rest.
    """
    folder = folder.absolute()  # A notebook may change its working folder before it asks for a spectrum.
    journal = Journal(folder)
    manifest = journal.extended(read_marked_manifest(folder))
    wanted = ~manifest.skipped
    statistics, finished = journal.files(manifest, "statistics").read_scalars(wanted)
    is_whole = bool(finished[wanted].all())
    if not finished.any() or not (unfinished or is_whole):
        raise UnfinishedError(
            f"{manifest.facts.full_name} is unfinished: the cache holds {finished.sum()} of its {wanted.sum()} "
            f"snapshots. Extract or import {manifest.source or 'it'} again; --skip-bad records bad files as missing."
        )
    groups = {}
    for name in [only] if only else manifest.keys:
        files = journal.files(manifest, name)
        is_read = name == "statistics" and np.array_equal(finished, wanted)
        table, held = (statistics, finished) if is_read else files.read_scalars(finished)
        may_lack_rows = manifest.is_joined(name) or manifest.choices.get(name, {}).get("absent")
        is_finished = is_whole and bool(may_lack_rows or held[finished & ~manifest.archived].all())
        if held.any() and (unfinished or is_finished):
            groups[name] = replace(table, columns=_Columns(table, files, held & finished, held[finished], is_finished))
    logged = manifest.operation.each(lambda values: values[finished])
    for table in groups.values():
        if columns := {name: np.abs(table.columns[key]) for key, name in _AS_FEATURES.items() if key in table.columns}:
            logged = logged.each(filled, Operation.of(int(finished.sum()), time=None, **columns))
    bearing = Bearing(
        manifest.facts,
        manifest.snapshot[finished],
        logged.elapsed_minutes,
        groups,
        manifest.source,
        request=manifest.request,
        logged=logged,
        cache=str(folder.parent.parent),
    )
    return _aged(bearing, manifest, finished)


def _aged(bearing: Bearing, manifest: Manifest, finished: np.ndarray) -> Bearing:
    """The bearing with running time for its ages. Where its last snapshot is missing, that still marks its end."""
    rows = np.union1d(np.flatnonzero(finished), [len(finished) - 1])
    if np.isnan(stated := manifest.running_minutes[rows]).any():
        running = np.append(bearing.running, True)[: len(rows)]
        meter = HourMeter(manifest.facts)
        ages, _ = meter.advanced(
            manifest.snapshot[rows], manifest.age_minutes[rows], running, manifest.running_share[rows]
        )
    else:
        ages = stated - stated[0] * manifest.facts.follows_replacement + 60 * manifest.facts.prior_hours
    aged = replace(bearing, age_minutes=ages[: len(bearing)], end_minutes=None if finished[-1] else float(ages[-1]))
    if "running" in vars(bearing):  # It is slow to find, and does not depend on the ages.
        vars(aged)["running"] = bearing.running
    return aged


def unfinished_groups(bearing: Bearing) -> list[str]:
    """Those that a bearing has only because it was loaded with `unfinished`."""
    tables = bearing.groups.items()
    return [name for name, table in tables if isinstance(table.columns, _Columns) and not table.columns.is_finished]


def release_spectra(bearing: Bearing) -> None:
    """Free the memory of the spectra that have been read. They are read again when next asked for."""
    for table in bearing.groups.values():
        if isinstance(table.columns, _Columns):
            table.columns.release()


class _Columns(Mapping[str, np.ndarray]):
    """A group's columns, of which the spectra are read when first asked for.

    `rows` marks the stored rows among the manifest's, and `places` among the bearing's.
    """

    def __init__(
        self, scalars: FeatureTable, files: GroupFiles, rows: np.ndarray, places: np.ndarray, is_finished: bool
    ) -> None:
        self.is_finished = is_finished
        self._loaded = {name: scalars.columns[name] for name in scalars.scalars}
        self._table, self._files, self._rows, self._places = scalars, files, rows, places

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._loaded:
            spectra = blank((self._rows.sum(), len(self._table.frequencies[name])), self._table.columns[name].dtype)
            past_writers(partial(self._files.copy_spectra, {name: spectra}, self._rows))
            if not self._places.all():
                stored, spectra = spectra, blank((len(self._places), spectra.shape[1]), spectra.dtype)
                spectra[self._places] = stored
            self._loaded[name] = spectra
        return self._loaded[name]

    def release(self) -> None:
        for name in self._table.frequencies:
            self._loaded.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._table.units

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.units)

    def __len__(self) -> int:
        return len(self._table.units)
