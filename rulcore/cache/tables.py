"""Putting a table of per-snapshot features into the cache."""

from pathlib import Path

import numpy as np

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder, write_access
from rulcore.cache.manifest import Manifest, digest_of
from rulcore.core.bearing import Bearing, FeatureTable


def import_table(
    table: Location, *, interval: float, dataset: str | None = None, cache: Location = DEFAULT_FOLDER
) -> list[Bearing]:
    """Put a table with a row per snapshot into the cache, as its bearings' `statistics`, and return those bearings.

    `interval` is the seconds between snapshots. The data set is named after the file unless `dataset` is given.
    """
    from rulcore.recordings import read_feature_table

    path, cache = Path(table).resolve(), Path(cache)
    bearings = [run.bearing for run in read_feature_table(path, interval=interval, dataset=dataset)]
    entries = [GroupFiles(bearing_folder(cache, b.facts), _manifest_of(b, path), "statistics") for b in bearings]
    with write_access(cache, (bearing.facts.dataset for bearing in bearings)):
        for files in entries:
            files.manifest.check_takes_over(Manifest.read_previous(files.folder), files.folder)
        for bearing, files in zip(bearings, entries, strict=True):
            features = bearing.group("statistics")
            units = dict.fromkeys(features.columns, "") | dict(features.units)
            files.discard_damaged()
            if not np.array_equal(files.stored_digests(), files.manifest.digest):
                files.write_shard(np.arange(len(bearing)), FeatureTable(features.columns, units=units))
            files.manifest.write(files.folder)
            files.compact()
    return bearings


def _manifest_of(bearing: Bearing, source: Path) -> Manifest:
    features = bearing.group("statistics")
    digests = np.array([digest_of(row) for row in np.column_stack(list(features.columns.values()))], np.uint64)
    key = {"settings": dict(features.settings), "inputs": {"columns": list(features.columns)}}
    blank = np.full(len(bearing), "", object)
    return Manifest(
        facts=bearing.facts,
        source=str(source),
        request={},
        reading={},
        keys={"statistics": key},
        snapshot=bearing.snapshots,
        age_minutes=bearing.age_minutes,
        stamp=np.zeros_like(digests),
        digest=digests,
        file=blank,
        problem=blank,
        known_running=not bearing.facts.failed,
    )
