"""Reading a snapshot again from the files that a bearing was extracted from."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.cache.manifest import Manifest, digest_of
from rulcore.core.errors import RulcoreError


def read_signal(folder: Path, number: int) -> np.ndarray:
    """The samples behind the cached features of a snapshot, or an error if the source no longer has them."""
    manifest = Manifest.read(folder)
    with suppress(RulcoreError):  # Its own folder first, or a report would search the whole plant for each bearing.
        return _read(manifest, number, manifest.request | {"data": manifest.source})
    return _read(manifest, number, manifest.request)


def _read(manifest: Manifest, number: int, request: dict[str, Any]) -> np.ndarray:
    from rulcore.recordings import discover

    name = manifest.facts.full_name
    if not manifest.request:
        raise RulcoreError(f"{name} did not come from recordings on disk, so its samples cannot be read again.")
    if number not in manifest.snapshot[~manifest.skipped]:
        raise RulcoreError(f"{name} has no snapshot {number}. Its last is {manifest.snapshot[-1]}.")
    (row,) = np.flatnonzero(manifest.snapshot == number)
    recordings = discover(**request, unreadable=[])
    # An earlier life has another name than its record.
    for recording in (one for one in recordings if one.facts.full_name == name or str(one.folder) == manifest.source):
        named = [snapshot for snapshot in recording.snapshots if snapshot.file == manifest.file[row]]
        # Numbers shift when earlier files are archived, so they only tell the pieces of one long file apart.
        for snapshot in named if len(named) == 1 else (piece for piece in named if piece.number == number):
            samples = np.ascontiguousarray(recording.read(snapshot))
            if digest_of(samples) == manifest.digest[row]:
                return samples
    raise RulcoreError(f"Snapshot {number} of {name} in {manifest.source} has changed or gone, so it cannot be read.")
