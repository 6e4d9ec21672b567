"""Passing snapshots between an extracted bearing and a monitor's record of the same run, as each may outlast files."""

import secrets
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from rulcore.cache.layout import write_access
from rulcore.cache.manifest import Manifest
from rulcore.cache.references import REFERENCE_FILE
from rulcore.core.files import replacing


def adopt(folder: Path, origin: Path, theirs: Manifest) -> None:
    """Give the bearing in `folder` the snapshots of `origin`, if that has all of its own and more.

    Its settings stay. Features that were made with others are dropped by the next extraction.
    """
    with write_access(folder.parent.parent, [unquote(folder.parent.name)]):
        ours = Manifest.read_previous(folder)
        if ours and not (ours.is_run_of(theirs) and set(ours.file) < set(theirs.file)):
            return
        keys = {group: key for group, key in theirs.keys.items() if not theirs.is_joined(group)}
        merged = replace(theirs, keys=keys, choices={})
        if ours:
            serials = dict(zip(ours.file, ours.serial.tolist(), strict=True))
            serial = [serials.get(file, int(ours.serial.max()) + row) for row, file in enumerate(theirs.file, 1)]
            rows: dict[str, Any] = {
                name: value for name, value in vars(theirs).items() if isinstance(value, np.ndarray)
            }
            rows["serial"] = np.array(serial, np.uint64)
            merged = replace(ours, keys=keys | ours.keys, **rows)
        copies = {
            path: f"{group}.shard-{secrets.token_hex(6)}.h5" for group in keys for path in origin.glob(f"{group}.*h5")
        }
        if (origin / REFERENCE_FILE).exists() and not (folder / REFERENCE_FILE).exists():
            copies[origin / REFERENCE_FILE] = REFERENCE_FILE
        for path, name in copies.items():
            with replacing(folder / name) as copy:
                shutil.copyfile(path, copy)
        merged.write(folder)
