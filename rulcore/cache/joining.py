"""Joining a table of extra columns onto cached bearings."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np

from rulcore.cache.catalogue import dataset_folders, find_folder
from rulcore.cache.group_files import GroupFiles, refuse_shared_columns
from rulcore.cache.layout import DEFAULT_FOLDER, RESERVED_NAMES, Location, write_access
from rulcore.cache.loading import load_bearing
from rulcore.cache.manifest import Manifest, digest_of
from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.group_names import BUILT_IN_GROUPS

if TYPE_CHECKING:
    from rulcore.recordings.feature_table import TableRun


def join_table(
    table: Any,
    *,
    group: str = "joined",
    dataset: str | None = None,
    time_format: str | None = None,
    cache: Location = DEFAULT_FOLDER,
) -> list[Bearing]:
    """Add a table's columns, under their headings, to bearings in the cache, and return those bearings.

    Rows are matched by ``bearing`` and ``snapshot``. With a ``time`` instead, a snapshot takes the latest row that is
    not after it. Snapshots without a row get NaN, or keep what an earlier join gave them.

    Parameters
    ----------
    table : a file as for `import_table`, or a pandas or polars frame
    group : the name of the feature group that holds the columns
    dataset : the bearings' data set, where their names alone are not unique
    time_format : how the table's times are written, in the codes of ``strptime``
    cache : the cache folder

    >>> import pandas as pd
    >>> oil = pd.DataFrame({"bearing": "Bearing1", "snapshot": [1, 2, 3], "oil_temperature": [41.5, 44.0, 43.5]})
    >>> rulcore.join_table(oil)[0]["oil_temperature"][:4].tolist()
    [41.5, 44.0, 43.5, nan]
    """
    from rulcore.recordings import read_feature_table

    if not group.isidentifier() or group.lower() in (*BUILT_IN_GROUPS, *RESERVED_NAMES):
        raise RulcoreError(
            f"{group!r} cannot name a joined group. Use letters, digits and _, and no name that is taken."
        )
    cache = Path(cache)
    datasets = {unquote(folder.parent.name) for folder in dataset_folders(cache)}
    manifests = filter(None, map(Manifest.read_either, dataset_folders(cache, dataset)))
    interval = next((manifest.facts.interval for manifest in manifests), None)
    runs = read_feature_table(table, interval=interval, dataset=dataset, time_format=time_format, is_extra=True)
    folders = [
        find_folder(cache, facts.full_name if dataset or facts.dataset in datasets else facts.name)
        for facts in (run.bearing.facts for run in runs)
    ]
    with write_access(cache, (unquote(folder.parent.name) for folder in folders)):
        joins = [_joined(run, folder, group) for run, folder in zip(runs, folders, strict=True)]
        for files, columns in joins:
            files.write_shard(np.arange(len(files.manifest.snapshot)), columns)
            files.manifest.write(files.folder)
            files.compact()
        return list(map(load_bearing, folders))


def _joined(run: "TableRun", folder: Path, group: str) -> tuple[GroupFiles, FeatureTable]:
    """The group as it is to be, with a row for each of the manifest's."""
    load_bearing(folder, only="statistics")  # It refuses one that is unfinished.
    manifest = Manifest.read(folder)
    name, files = manifest.facts.full_name, GroupFiles(folder, manifest, group)
    if group in manifest.keys and not manifest.is_joined(group):
        raise RulcoreError(f"{name} has a computed group called {group}. Give the joined one another name.")
    rows, sources = _matches(run, manifest)
    earlier = FeatureTable({})
    if group in manifest.keys:
        earlier, _ = files.read_scalars(np.ones(len(manifest.snapshot), bool))
    columns, units = dict(earlier.columns), dict(earlier.units)
    for column, heading in run.headings.items():
        columns.setdefault(heading, np.full(len(manifest.snapshot), np.nan))[rows] = run.bearing[column][sources]
        units[heading] = run.bearing.group("statistics").units.get(column, "")
    others = {other: GroupFiles(folder, manifest, other).inspect().columns for other in manifest.keys if other != group}
    refuse_shared_columns(others | {group: set(columns)})
    content = digest_of(repr(units).encode() + np.array(list(columns.values())).tobytes())
    manifest.keys[group] = {"settings": {}, "inputs": {"joined": content}}
    return files, FeatureTable(columns, units=units)


def _matches(run: "TableRun", manifest: Manifest) -> tuple[np.ndarray, np.ndarray]:
    """The manifest's rows that get values, and the table's rows that give them."""
    name = manifest.facts.full_name
    if run.numbered:
        _, rows, sources = np.intersect1d(manifest.snapshot, run.bearing.snapshots, return_indices=True)
        if unused := len(run.bearing) - len(rows):
            logging.getLogger("rulcore").warning("%d rows of the table are for snapshots that %s lacks.", unused, name)
    elif run.times is None or manifest.start_time is None:
        raise RulcoreError(f"The table and {name} have no clock in common. Give the table a column snapshot.")
    else:
        times = manifest.start_time + 60 * manifest.age_minutes
        latest = np.searchsorted(run.times, times + 1e-3, side="right") - 1
        longest_step = np.diff(run.times).max(initial=0)
        rows = np.flatnonzero((latest >= 0) & (times <= run.times[-1] + longest_step + 1e-3))
        sources = latest[rows]
    if not (len(rows) and run.headings):
        raise RulcoreError(f"The table has no new values for a snapshot of {name}. Check its snapshots or times.")
    return rows, sources
