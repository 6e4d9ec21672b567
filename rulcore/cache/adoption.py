"""Passing snapshots between an extracted bearing and a monitor's record of the same run, as each may outlast files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.layout import bearing_access
from rulcore.cache.manifest import Manifest
from rulcore.cache.references import REFERENCE_FILE
from rulcore.core.files import copy_file


def adopt(folder: Path, origin: Path, theirs: Manifest) -> None:
    """Give the bearing in `folder` the snapshots of `origin`, if that has all of its own and more.

    Its settings stay. Features that were made with others are dropped by the next extraction.
    """
    with bearing_access(folder):
        ours = Manifest.read_previous(folder)
        if ours and not (ours.is_run_of(theirs) and set(ours.file) < set(theirs.file)):
            return
        keys = {group: key for group, key in theirs.keys.items() if not theirs.is_joined(group)}
        merged = replace(theirs, keys=keys, choices={})
        if ours:
            serials = dict(zip(ours.file, ours.serial.tolist(), strict=True))
            serial = [serials.get(file, int(ours.serial.max()) + row) for row, file in enumerate(theirs.file, 1)]
            rows = theirs.row_fields
            rows["serial"] = np.array(serial, np.uint64)
            merged = replace(ours, keys=keys | ours.keys, **rows)
        for group in keys:
            GroupFiles(origin, theirs, group).copy_to(folder)
        if (origin / REFERENCE_FILE).exists() and not (folder / REFERENCE_FILE).exists():
            copy_file(origin / REFERENCE_FILE, folder / REFERENCE_FILE)
        merged.write(folder)
