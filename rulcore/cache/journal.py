"""``journal``: the snapshots that a monitor has added to a bearing since its HDF5 files were last written.

Adding one costs the same however long the life is. Readers take the journal's rows with the others, and a writer first
folds them in. A record is a length, a checksum and a MessagePack map, so one that a kill cut short does no harm.
"""

import logging
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.layout import bearing_access, bearing_folders
from rulcore.cache.manifest import Manifest
from rulcore.core.bearing import FeatureTable
from rulcore.core.hdf5 import DamagedFileError

JOURNAL_FILE = "journal"
_HEAD = struct.Struct("<QQ")


class _Group(msgspec.Struct):
    units: dict[str, str]
    scalars: dict[str, float]
    spectra: dict[str, tuple[str, bytes]]
    """Each with its NumPy type."""


class _Record(msgspec.Struct):
    row: dict[str, Any]
    groups: dict[str, _Group]


def append_snapshot(folder: Path, row: dict[str, Any], groups: Mapping[str, FeatureTable]) -> None:
    """Put a manifest's `row` and that snapshot's features safely on disk. A bad file has none."""
    with bearing_access(folder), (folder / JOURNAL_FILE).open("ab") as file:
        packed = {
            name: _Group(
                dict(table.units),
                {column: float(table.columns[column][0]) for column in table.scalars},
                {key: (table.columns[key].dtype.str, table.columns[key].tobytes()) for key in table.frequencies},
            )
            for name, table in groups.items()
        }
        content = msgspec.msgpack.encode(_Record(row, packed))
        file.write(_HEAD.pack(len(content), xxh3_64_intdigest(content)) + content)
        file.flush()
        os.fsync(file.fileno())


class Journal:
    """Read it before the manifest, so that no row is missed if it is folded in between."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._records = folder, list(_records_in(folder / JOURNAL_FILE))

    def extended(self, manifest: Manifest) -> Manifest:
        """The manifest, given the rows that it lacks. The journal then holds just those."""
        last, fresh = manifest.snapshot[-1], []
        for record in self._records:
            if record.row["snapshot"] > last:
                last = record.row["snapshot"]
                fresh.append(record)
        self._records = fresh
        manifest.extend([record.row for record in fresh])
        return manifest

    def files(self, manifest: Manifest, group: str) -> GroupFiles:
        """A group's files, to be read together with the journal."""
        if len(rows := self._rows(manifest, group)):
            return _JournalledFiles(self._folder, manifest, group, rows, self._table(group))
        return GroupFiles(self._folder, manifest, group)

    def fold(self) -> None:
        """Move the rows into the HDF5 files. The caller has `bearing_access`."""
        if self._records and (manifest := Manifest.read_previous(self._folder)):
            for group in self.extended(manifest).keys:
                if len(rows := self._rows(manifest, group)):
                    _write_shard(GroupFiles(self._folder, manifest, group), rows, self._table(group))
            manifest.write(self._folder)
        (self._folder / JOURNAL_FILE).unlink(missing_ok=True)

    def _rows(self, manifest: Manifest, group: str) -> np.ndarray:
        """Those of the `extended` manifest for which it has a group's values."""
        stored = len(manifest.snapshot) - len(self._records)
        return stored + np.flatnonzero([group in record.groups for record in self._records])

    def _table(self, group: str) -> FeatureTable:
        """It lacks the spectra's axes, which the HDF5 files have."""
        rows = [record.groups[group] for record in self._records if group in record.groups]
        units = {column: unit for row in rows for column, unit in row.units.items()}
        columns = {
            column: np.array([np.frombuffer(*row.spectra[column][::-1]) for row in rows])
            if column in rows[0].spectra
            else np.array([row.scalars.get(column, np.nan) for row in rows])
            for column in units
        }
        return FeatureTable(columns, units=units)


def fold_journals(cache: Path) -> None:
    """Bring the HDF5 files of a monitor's bearings up to date."""
    for folder in bearing_folders(cache):
        if (folder / JOURNAL_FILE).exists():
            with bearing_access(folder):
                Journal(folder).fold()


def _write_shard(files: GroupFiles, rows: np.ndarray, table: FeatureTable) -> None:
    """Spectra whose files are damaged or gone have no axes. The next extraction names those files, or rebuilds them."""
    spectra = {name for name, values in table.columns.items() if values.ndim > 1}
    with suppress(DamagedFileError):
        axes = files.read_scalars(np.zeros(len(files.manifest.snapshot), bool))[0].frequencies if spectra else {}
        if spectra <= axes.keys():
            files.write_shard(rows, replace(table, frequencies=axes))


def _records_in(path: Path) -> Iterator[_Record]:
    try:
        rest = memoryview(path.read_bytes())
    except FileNotFoundError:
        return
    while len(rest) >= _HEAD.size:
        length, checksum = _HEAD.unpack_from(rest)
        content, rest = rest[_HEAD.size : _HEAD.size + length], rest[_HEAD.size + length :]
        if xxh3_64_intdigest(content) == checksum:
            yield msgspec.msgpack.decode(content, type=_Record)
        elif len(content) == length:
            logging.getLogger("rulcore").warning("A snapshot in %s is damaged, and is left out.", path)


@dataclass(frozen=True)
class _JournalledFiles(GroupFiles):
    """`latest` holds the manifest's `rows`."""

    rows: np.ndarray
    latest: FeatureTable

    def read_scalars(self, wanted: np.ndarray) -> tuple[FeatureTable, np.ndarray]:
        table, held = super().read_scalars(wanted)
        scalars = {
            name: table.columns.get(name, np.full(wanted.sum(), np.nan))
            for name, values in self.latest.columns.items()
            if values.ndim == 1
        }
        self._fill(scalars, wanted)
        held[self.rows] = True
        units = {name: self.latest.units[name] for name in scalars}
        return replace(table, columns={**table.columns, **scalars}, units={**table.units, **units}), held

    def copy_spectra(self, targets: Mapping[str, Any], wanted: np.ndarray) -> None:
        super().copy_spectra(targets, wanted & (np.arange(len(wanted)) < self.rows[0]))
        self._fill(targets, wanted)

    def _fill(self, targets: Mapping[str, np.ndarray], wanted: np.ndarray) -> None:
        chosen = wanted[self.rows]
        places = np.cumsum(wanted)[self.rows[chosen]] - 1
        for name, target in targets.items():
            target[places] = self.latest.columns[name][chosen]
