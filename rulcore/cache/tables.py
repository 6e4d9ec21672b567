"""Putting a table of per-snapshot features into the cache."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import filterfalse
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder, write_access
from rulcore.cache.ledger import Ledger
from rulcore.cache.lives import settle_lives, with_own_type
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import LOGGED_FIELDS, OPERATION_FIELDS, UNREAD, Manifest, digest_of, read_manifests
from rulcore.cache.marks import settle_outcomes
from rulcore.cache.succession import Succession, check_orphans, check_same_kind, loss_of_archived, other_run
from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.lives import Replacement
from rulcore.core.offsets import AMPLITUDES
from rulcore.core.operation import as_unix_seconds, filled

if TYPE_CHECKING:
    from rulcore.recordings.feature_table import TableRun

_TOLERANCE = 1e-6
"""A spreadsheet may round what it saves."""
_NO_VALUES = "the table gives the end of the run, but no features there"


def import_table(
    table: Location | Any,
    *,
    interval: float | None = None,
    dataset: str | None = None,
    failed: bool | None = None,
    time_format: str | None = None,
    same_run: bool = False,
    cache: Location = DEFAULT_FOLDER,
) -> list[Bearing]:
    """Put a table with a row per snapshot into the cache, and return its bearings.

    Rows that an earlier import had stay in the cache, as do the options that are not given again. Another run under a
    known name is refused.

    Parameters
    ----------
    table : path, or a pandas or polars frame
        A file is CSV, Parquet or Excel. A frame's index counts as a column if it has a name or holds times.
    interval : float, optional
        Seconds between snapshots, unless the table has times.
    dataset : str, optional
        The data set's name. By default the file's, or "table" for a frame.
    failed : bool, optional
        Whether the runs ended in failure. None does unless this or the table's column says so.
    time_format : str, optional
        How its dates are written, in strptime codes, where they leave that open.
    same_run : bool
        Take each run for the cached one of its name, though their values do not show it.
    cache : path
        The cache folder.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"bearing": "pump", "snapshot": [1, 2, 4], "RMS [g]": [0.071, 0.072, 0.074]})
    >>> (pump,) = rulcore.import_table(frame, interval=600, dataset="plant", cache="plant_cache")
    >>> pump.age_minutes.tolist(), pump["channel1_rms"].tolist()
    ([0.0, 10.0, 30.0], [0.071, 0.072, 0.074])
    """
    from rulcore.recordings import read_feature_table

    cache = Path(cache)
    given: dict[str, Any] = {"interval": interval, "dataset": dataset, "time_format": time_format}
    options = _earlier_options(table, cache, dataset) | {
        key: value for key, value in given.items() if value is not None
    }
    runs = read_feature_table(table, **options, name_lives=partial(_name_lives, cache))
    for place, run in enumerate(runs):
        if run.record:
            settle_lives(ledger := Ledger(cache, run.bearing.facts.dataset, run.record[0]), run.record[1])
            runs[place] = replace(run, bearing=replace(run.bearing, facts=with_own_type(run.bearing.facts, ledger)))
    folders = [bearing_folder(cache, run.bearing.facts) for run in runs]
    with write_access(cache, (run.bearing.facts.dataset for run in runs)):
        records = [
            _merged(run, run.bearing.source, folder, same_run=same_run, states_outcome=failed is not None)
            for run, folder in zip(runs, folders, strict=True)
        ]
        for record, folder in zip(records, folders, strict=True):
            record.manifest.table_options = json.loads(json.dumps(options, default=float))
            record.write(folder)
        settle_outcomes(cache, {run.bearing.facts: run.outcome_known for run in runs}, failed)
        return list(map(load_bearing, folders))


def _name_lives(cache: Path, facts: Facts, described: Sequence[Replacement]) -> list[Replacement]:
    return Ledger(cache, facts.dataset, facts.name).with_described(described)


def _earlier_options(table: object, cache: Path, dataset: str | None) -> dict[str, Any]:
    """Those of this file's last import, or of the one under its own name. Another data set starts afresh."""
    if not isinstance(table, str | PathLike):
        return {}
    source = str(Path(table).resolve())
    runs = [run for run in read_manifests(cache) if run.source == source and dataset in (None, run.facts.dataset)]
    return max(reversed(runs), key=lambda run: "dataset" not in run.table_options).table_options if runs else {}


@dataclass
class _Record:
    """A bearing as it is to be stored. `groups` have a row for each of the manifest's."""

    manifest: Manifest
    groups: dict[str, FeatureTable]
    old: Manifest | None = None

    def sign(self) -> None:
        """Give the manifest the rows' digests and the groups' keys."""
        self.manifest.digest = _row_digests(self.groups)
        for name, table in self.groups.items():
            inputs = {"columns": list(table.columns), "units": dict(table.units)}
            self.manifest.keys[name] = json.loads(json.dumps({"settings": dict(table.settings), "inputs": inputs}))
        if old := self.old:
            for name in filter(old.is_joined, old.keys):
                self.manifest.keys.setdefault(name, old.keys[name])

    def write(self, folder: Path) -> None:
        manifest, rows = self.manifest, np.flatnonzero(~self.manifest.skipped)
        for name, table in self.groups.items():
            files = GroupFiles(folder, manifest, name)
            found = files.inspect()
            found.discard_damaged()
            if not np.array_equal(found.digests, manifest.digest):
                units = dict.fromkeys(table.columns, "") | dict(table.units)
                files.write_shard(rows, FeatureTable(table.columns, units=units))
        manifest.write(folder)
        for name in manifest.keys:
            GroupFiles(folder, manifest, name).compact()
        for name in self.old.keys.keys() - manifest.keys.keys() if self.old else ():
            GroupFiles(folder, manifest, name).delete()


def _row_digests(groups: Mapping[str, FeatureTable]) -> np.ndarray:
    values = np.column_stack([column for table in groups.values() for column in table.columns.values()])
    return np.array([digest_of(row) for row in values], np.uint64)


def _merged(run: "TableRun", source: str, folder: Path, *, same_run: bool, states_outcome: bool) -> _Record:
    """The table's rows, and those of the cached run that it no longer has."""
    bearing, old = run.bearing, Manifest.read_previous(folder)
    if old is None:
        record = _Record(_manifest_of(run, source), dict(bearing.groups))
    else:
        check_same_kind(old, source, is_table=True)
        old = old.only(~old.skipped)
        manifest, old_rows = _aligned(run, source, old)
        cached = _cached_groups(folder, old, int(manifest.archived.sum()))
        succession = Succession(folder, old, manifest, old_rows, same_run, states_outcome)
        succession.check(_changed_rows(bearing, cached, succession))
        if (np.diff(manifest.age_minutes)[manifest.archived[1:] != manifest.archived[:-1]] <= 0).any():
            raise other_run(old, source, "their ages do not fit together", may_be_one=False)
        record = _Record(manifest, _joined(bearing, cached, manifest.archived, old_rows), old)
        if kept := int(manifest.archived.sum()):
            logging.getLogger("rulcore").info("%s keeps %d rows that the table lacks.", bearing.facts.full_name, kept)
    record.sign()
    manifest = record.manifest
    if old is None:
        check_orphans(folder, manifest)
    elif manifest.archived[-1]:  # The table's word on the outcome is about an earlier end.
        manifest.facts, manifest.known_running = replace(bearing.facts, failed=old.facts.failed), old.known_running
    if bearing.end_minutes and not manifest.archived[-1]:
        rest = bearing.end_minutes - bearing.age_minutes[-1]
        ends = {name: getattr(manifest, name)[-1] + rest for name in ("age_minutes", "running_minutes")}
        last = {"snapshot": manifest.snapshot[-1] + 1, "stamp": 0, "digest": UNREAD, "file": "", "problem": _NO_VALUES}
        manifest.extend([last | ends])
    return record


def _manifest_of(run: "TableRun", source: str) -> Manifest:
    bearing, count = run.bearing, len(run.bearing)
    logged = bearing.logged or bearing.operation
    return Manifest(
        facts=run.bearing.facts,
        source=source,
        snapshot=bearing.snapshots,
        age_minutes=logged.elapsed_minutes,
        time=as_unix_seconds(logged.time),
        speed_rpm=logged.speed_rpm,
        load_newtons=logged.load_newtons,
        running_share=logged.running_share,
        running_minutes=bearing.age_minutes if run.states_running_time else np.full(count, np.nan),
        stamp=np.zeros(count, np.uint64),
        digest=np.zeros(count, np.uint64),
        archived=np.zeros(count, bool),
        serial=np.arange(1, count + 1, dtype=np.uint64),
        file=np.full(count, "", object),
        problem=np.full(count, "", object),
        known_running=run.outcome_known and not run.bearing.facts.failed,
        timekeeping=asdict(run.timekeeping),
        start_time=None if run.times is None else float(run.times[0] - 60 * logged.elapsed_minutes[0]),
    )


def _aligned(run: "TableRun", source: str, old: Manifest) -> tuple[Manifest, np.ndarray]:
    """A manifest of both runs' rows, matched by number or else by the clock, and each row's place in the old one."""
    bearing, own = run.bearing, _manifest_of(run, source)
    ages, old_ages, start_time = own.age_minutes, old.age_minutes, None
    if run.times is not None and old.start_time is not None and not run.aged:
        own_start = float(run.times[0] - 60 * ages[0])
        start_time = min(own_start, old.start_time)
        ages, old_ages = ages + (own_start - start_time) / 60, old_ages + (old.start_time - start_time) / 60
    elif run.times is None and not run.aged:
        old_ages = old_ages * (bearing.facts.interval / old.facts.interval)
    by_clock = not run.numbered and (start_time is not None or run.aged)
    keys, old_keys = (np.rint(ages * 6e4), np.rint(old_ages * 6e4)) if by_clock else (bearing.snapshots, old.snapshot)
    both = np.union1d(keys, old_keys)
    rows, old_places = np.searchsorted(both, keys), np.searchsorted(both, old_keys)
    manifest = own.only(np.zeros(len(both), int))
    manifest.snapshot = np.arange(len(both)) + old.snapshot[0] if by_clock else both
    for name in OPERATION_FIELDS:
        earlier, values = np.full((2, len(both)), np.nan)
        earlier[old_places] = values[old_places] = getattr(old, name)
        values[rows] = getattr(own, name)
        # A log may have dropped its oldest rows.
        setattr(manifest, name, filled(values, earlier) if run.has_log and name in LOGGED_FIELDS else values)
    manifest.age_minutes[old_places], manifest.age_minutes[rows] = old_ages, ages
    manifest.archived = ~np.isin(both, keys)
    manifest.start_time = manifest.start_time if start_time is None else start_time
    old_rows = np.full(len(both), -1)
    old_rows[old_places] = np.arange(len(old_keys))
    return manifest, old_rows


def _cached_groups(folder: Path, old: Manifest, archived: int) -> dict[str, FeatureTable]:
    """What can be read of the cached features."""
    groups = {}
    for name in filterfalse(old.is_joined, old.keys):
        try:
            groups[name], _ = GroupFiles(folder, old, name).read_scalars(np.ones(len(old.snapshot), bool))
        except RulcoreError as error:
            if archived:
                remedy = "restore that file from a backup, or remove the bearing"
                raise loss_of_archived(old, archived, str(error).partition(", or is not")[0], remedy) from error
    return groups


def _changed_rows(bearing: Bearing, cached: dict[str, FeatureTable], succession: Succession) -> np.ndarray:
    """A row is the same if most of its vibration statistics agree, as two runs may share their speed and load."""
    comparable = succession.comparable
    before = {name: values for table in cached.values() for name, values in table.columns.items()}
    shared = [name for name in before if name in bearing]
    statistics = {f"{channel}_{name}" for channel in bearing.facts.channels for name in (*AMPLITUDES, "kurtosis")}
    voters = [name for name in shared if name in statistics and len(np.unique(before[name])) > 1]
    rows, old_rows = (np.cumsum(~succession.new.archived) - 1)[comparable], succession.old_rows[comparable]
    if not before:  # They are damaged, but the manifest still knows an unchanged row.
        return _row_digests(bearing.groups)[rows] != succession.old.digest[old_rows]
    agreeing = np.zeros(len(comparable), int)
    for name in voters or shared:
        agreeing += np.isclose(bearing[name][rows], before[name][old_rows], _TOLERANCE, 0, equal_nan=True)
    return 2 * agreeing <= len(voters) if voters else agreeing < max(len(shared), 1)


def _joined(
    bearing: Bearing, cached: dict[str, FeatureTable], archived: np.ndarray, old_rows: np.ndarray
) -> dict[str, FeatureTable]:
    """The table's columns. Those that it has dropped stay only if it has dropped rows too, which need them."""
    if not archived.any():
        return dict(bearing.groups)
    groups = {}
    for group, table in (cached | dict(bearing.groups)).items():
        before, now = (tables.get(group, FeatureTable({})) for tables in (cached, bearing.groups))
        columns = {name: np.full(len(archived), np.nan) for name in (*now.columns, *before.columns)}
        for name, values in before.columns.items():
            columns[name][old_rows >= 0] = values
        for name, values in now.columns.items():
            columns[name][~archived] = values
        groups[group] = replace(table, columns=columns, units={**before.units, **now.units})
    return groups
