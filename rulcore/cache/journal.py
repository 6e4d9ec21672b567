"""``journal``: the snapshots that a monitor has added to a bearing since its HDF5 files were last written.

Adding one costs the same however long the life is. Readers take the journal's rows with the others, and a writer first
folds them in. A record is a length, a checksum and a MessagePack map, so one that a kill cut short does no harm.
"""

import logging
import os
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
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
    frequencies: dict[str, list[float]]
    """Only the first record has them."""


class _Record(msgspec.Struct):
    row: dict[str, Any]
    groups: dict[str, _Group]


def append_snapshot(folder: Path, row: dict[str, Any], groups: Mapping[str, FeatureTable]) -> None:
    """Put a manifest's `row` and that snapshot's features safely on disk."""
    with bearing_access(folder), (folder / JOURNAL_FILE).open("ab") as file:
        packed = {
            name: _Group(
                dict(table.units),
                {column: float(table.columns[column][0]) for column in table.scalars},
                {key: (table.columns[key].dtype.str, table.columns[key].tobytes()) for key in table.frequencies},
                {} if file.tell() else {column: axis.tolist() for column, axis in table.frequencies.items()},
            )
            for name, table in groups.items()
        }
        content = msgspec.msgpack.encode(_Record(row, packed))
        file.write(_HEAD.pack(len(content), xxh3_64_intdigest(content)) + content)
        file.flush()
        os.fsync(file.fileno())
    os.utime(folder)  # `status` dates a bearing without a clock by it.


class Journal:
    """Read it before the manifest, so that no row is missed if it is folded in between."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._records = folder, list(_records_in(folder / JOURNAL_FILE))
        self._first = self._records[:1]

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
        if self._records and group in self._records[0].groups:
            return _JournalledFiles(self._folder, manifest, group, self._table(group))
        return GroupFiles(self._folder, manifest, group)

    def fold(self) -> None:
        """Move the rows into the HDF5 files. The caller has `bearing_access`."""
        if self._records and (manifest := Manifest.read_previous(self._folder)):
            stored, manifest = len(manifest.snapshot), self.extended(manifest)
            for group in self._records[0].groups if self._records else ():
                rows = np.arange(stored, len(manifest.snapshot))
                GroupFiles(self._folder, manifest, group).write_shard(rows, self._table(group))
            manifest.write(self._folder)
        (self._folder / JOURNAL_FILE).unlink(missing_ok=True)

    def _table(self, group: str) -> FeatureTable:
        rows = [record.groups[group] for record in self._records]
        axes = {column: np.array(axis) for column, axis in self._first[0].groups[group].frequencies.items()}
        if rows[0].spectra and not axes:
            raise DamagedFileError(f"{self._folder / JOURNAL_FILE} is damaged. Delete it to go on without its rows.")
        units = {column: unit for row in rows for column, unit in row.units.items()}
        columns = {
            column: np.array([np.frombuffer(*row.spectra[column][::-1]) for row in rows])
            if column in axes
            else np.array([row.scalars.get(column, np.nan) for row in rows])
            for column in units
        }
        return FeatureTable(columns, units=units, frequencies=axes)


def fold_journals(cache: Path) -> None:
    """Bring the HDF5 files of a monitor's bearings up to date."""
    for folder in bearing_folders(cache):
        if (folder / JOURNAL_FILE).exists():
            with bearing_access(folder):
                Journal(folder).fold()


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
    """`latest` holds the manifest's last rows."""

    latest: FeatureTable = field(default_factory=lambda: FeatureTable({}))

    def _split(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The wanted rows that the files are asked for, and those of `latest`."""
        stored = len(wanted) - len(next(iter(self.latest.columns.values()), ()))
        return wanted & (np.arange(len(wanted)) < stored), wanted[stored:]

    def read_scalars(self, wanted: np.ndarray) -> tuple[FeatureTable, np.ndarray]:
        (table, held), (stored, recent) = super().read_scalars(wanted), self._split(wanted)
        columns = {name: self.latest.columns[name][:0] for name in self.latest.frequencies} | dict(table.columns)
        for name in self.latest.scalars:
            columns.setdefault(name, np.full(wanted.sum(), np.nan))[stored.sum() :] = self.latest.columns[name][recent]
        held[len(held) - len(recent) :] = True
        units, axes = {**table.units, **self.latest.units}, {**table.frequencies, **self.latest.frequencies}
        return replace(table, columns=columns, units=units, frequencies=axes), held

    def copy_spectra(self, targets: Mapping[str, Any], wanted: np.ndarray) -> None:
        stored, recent = self._split(wanted)
        super().copy_spectra(targets, stored)
        for name, target in targets.items():
            target[stored.sum() :] = self.latest.columns[name][recent]
