"""The files of one feature group of one bearing: shards while a run lasts, then a single ``<group>.h5``.

A key's optional part ``added`` lists the columns that the group has gained, each with the facts behind it. A row may
lack those. A value comes from the first file that has it, so computing a row again changes none of the old ones.
"""

import json
import secrets
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike

from rulcore.cache.datasets import open_dataset, read_dataset, read_floats, read_text, write_dataset
from rulcore.cache.layout import CACHE_FORMAT, escape
from rulcore.cache.manifest import UNREAD, Manifest, report_rebuild
from rulcore.core.bearing import FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.core.files import copy_file
from rulcore.core.hdf5 import DamagedFileError
from rulcore.core.released import completed_settings

_BLOCK_ROWS = 1024
_PARTS = ("settings", "inputs")


@dataclass
class Inspection:
    """`digests` has, per row of the manifest, that of the samples behind its stored values, current or not."""

    digests: np.ndarray
    damaged: list[Path]
    is_compact: bool
    columns: set[str]
    absent: dict[str, np.ndarray]
    """For each added column, the rows that lack it."""

    def discard_damaged(self) -> None:
        for path in self.damaged:
            report_rebuild(path)
            path.unlink()


@dataclass(frozen=True)
class GroupFiles:
    """Reads and writes a group's rows. Only rows that agree with `manifest` are ever seen."""

    folder: Path
    manifest: Manifest
    group: str

    @property
    def _whole_file(self) -> Path:
        return self.folder / f"{self.group}.h5"

    @property
    def _identities(self) -> np.ndarray:
        return self.manifest.identities(self.group)

    def _new_shard_name(self) -> str:
        return f"{self.group}.shard-{secrets.token_hex(6)}.h5"

    def _paths(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.group}.*h5"))

    @contextmanager
    def _open(self, path: Path) -> Iterator[tuple[h5py.File, np.ndarray, np.ndarray]]:
        """The file, the manifest's rows that it holds, and where it holds them. Under an old key it holds none."""
        with CACHE_FORMAT.reading(path) as file:
            yield (
                file,
                *_locate(self._identities, read_dataset(file, "digest")[: None if self._is_current(file) else 0]),
            )

    def _is_current(self, file: h5py.File) -> bool:
        key = {part: json.loads(read_text(file.id, part)) for part in _PARTS}
        if file.attrs["format_version"] == 1:
            key["settings"] = completed_settings(self.group, key["settings"])
        return same_values(key, self.manifest.keys[self.group])

    @property
    def _added(self) -> dict[str, Any]:
        return self.manifest.keys[self.group].get("added", {})

    def _columns_in(self, file: h5py.File) -> dict[str, np.ndarray]:
        """The file's current columns, each with the mask of the file's rows that have its values."""
        added, whole = _added_in(file), np.ones(open_dataset(file, "digest").shape, bool)
        absent = file.get("absent", ()) if added else ()
        return {
            name: ~read_dataset(absent, escape(name)) if name in added and escape(name) in absent else whole
            for name in json.loads(read_text(file.id, "columns"))
            if added.get(name) == self._added.get(name)
        }

    def held(self) -> np.ndarray:
        """Which of the manifest's rows are there."""
        held = np.zeros(len(self.manifest.snapshot), bool)
        for path in self._paths():
            with self._open(path) as (_, rows, _):
                held[rows] = True
        return held

    def inspect(self) -> Inspection:
        """All that a writer needs to know, from one look at each file."""
        manifest, paths = self.manifest, self._paths()
        found = Inspection(np.full(len(manifest.snapshot), UNREAD, np.uint64), [], not paths, set(), {})
        held = np.zeros(len(manifest.snapshot), bool)
        having = {name: [np.empty(0, np.uint64)] for name in self._added}
        for path in paths:
            try:
                with self._open(path) as (file, rows, _):
                    if file.attrs["format_version"] == 1:  # Only reading its features shows their damage.
                        for dataset in file["features"].values():
                            deque(map(dataset.__getitem__, dataset.iter_chunks()), maxlen=0)
                    if self._is_current(file):
                        digests, columns = read_dataset(file, "digest"), self._columns_in(file)
                        found.columns.update(columns)
                        for name in having.keys() & columns.keys():
                            having[name].append(digests[columns[name]])
                        _, numbered, positions = np.intersect1d(
                            manifest.snapshot, read_dataset(file, "snapshot"), assume_unique=True, return_indices=True
                        )
                        found.digests[numbered] = digests[positions]
                    held[rows] = True
                    found.is_compact = paths == [self._whole_file] and self._is_exact(file, rows)
            except DamagedFileError:
                found.damaged.append(path)
        found.digests[held] = self._identities[held]
        found.absent = {name: ~np.isin(found.digests, np.concatenate(parts)) for name, parts in having.items()}
        return found

    def _is_exact(self, file: h5py.File, rows: np.ndarray) -> bool:
        """Whether the file has today's format, no stale column, and just these rows under today's numbers."""
        return (
            file.attrs["format_version"] == CACHE_FORMAT.version
            and _added_in(file) == self._added
            and np.array_equal(read_dataset(file, "snapshot"), self.manifest.snapshot[rows])
            and np.array_equal(read_dataset(file, "digest"), self._identities[rows])
        )

    def read_scalars(self, wanted: np.ndarray) -> tuple[FeatureTable, np.ndarray]:
        """The scalar columns at the `wanted` rows, NaN where absent, with empty spectra; and the rows held."""
        held = np.zeros(len(wanted), bool)
        columns: dict[str, np.ndarray] = {}
        units: dict[str, str] = {}
        frequencies: dict[str, np.ndarray] = {}
        for path in self._paths():
            with self._open(path) as (file, rows, positions):
                held[rows] = True
                features = file["features"]
                for name in self._columns_in(file) if len(rows) else ():
                    if name in frequencies:
                        continue
                    dataset = open_dataset(features, escape(name))
                    if name in units:
                        earlier = columns[name][rows]
                        columns[name][rows] = np.where(np.isnan(earlier), read_floats(dataset)[positions], earlier)
                        continue
                    units[name] = read_text(dataset, "units")
                    if dataset.rank == 1:
                        columns[name] = np.full(len(wanted), np.nan)
                        columns[name][rows] = read_floats(dataset)[positions]
                    else:
                        frequencies[name] = read_dataset(file, f"frequencies/{escape(name)}")
                        columns[name] = np.empty((0, dataset.shape[1]), dataset.dtype)
        columns = {name: values if name in frequencies else values[wanted] for name, values in columns.items()}
        return FeatureTable(columns, self.manifest.keys[self.group]["settings"], units, frequencies), held

    def copy_spectra(self, targets: Mapping[str, Any], wanted: np.ndarray) -> None:
        """Fill each target, an array or an HDF5 dataset, with the `wanted` rows of the spectrum of its name."""
        for name, rows, block in self._spectrum_blocks(list(targets), wanted) if targets else ():
            targets[name][rows] = block

    def _spectrum_blocks(self, names: list[str], wanted: np.ndarray) -> Iterator[tuple[str, slice, np.ndarray]]:
        """A generator, so that a failure to write a block is not taken for damage to the file that is being read."""
        target_rows = np.cumsum(wanted) - 1
        absent, unheld = {name: wanted.copy() for name in names}, wanted.copy()
        for path in self._paths():
            with self._open(path) as (file, rows, positions):
                unheld[rows] = False
                columns = self._columns_in(file)
                for name in filter(columns.__contains__, names):
                    dataset, needed = file["features"][escape(name)], absent[name][rows] & columns[name][positions]
                    absent[name][rows[needed]] = False
                    for read, write in _blocks(positions[needed], target_rows[rows[needed]]):
                        yield name, write, dataset[read]
        if unheld.any():
            raise RulcoreError(f"{self._whole_file} changed after the bearing was loaded. Load the bearing again.")

    def write_shard(self, rows: np.ndarray, table: FeatureTable) -> None:
        """Store `table`, which holds the manifest's `rows`, in a new file."""
        with CACHE_FORMAT.writing(self.folder / self._new_shard_name()) as file:
            for name, spectrum in self._lay_out(file, rows, table).items():
                spectrum[...] = table.columns[name]

    def copy_to(self, folder: Path) -> None:
        """Add these files to another bearing's, as shards."""
        for path in self._paths():
            copy_file(path, folder / self._new_shard_name())

    def delete(self) -> None:
        for path in self._paths():
            path.unlink()

    def compact(self) -> None:
        """Leave one file that holds the current rows and nothing else."""
        paths = self._paths()
        if len(paths) == 1:
            with self._open(paths[0]) as (file, rows, _):
                is_compact = self._is_exact(file, rows)
            if is_compact:
                paths[0].replace(self._whole_file)
                return
        if (held := self.held()).any():
            table, absent = self.read_scalars(held)[0], self.inspect().absent if self._added else {}
            with CACHE_FORMAT.writing(self._whole_file) as file:
                for name, lacks in absent.items():
                    if name in table.columns and lacks[held].any():
                        file[f"absent/{escape(name)}"] = lacks[held]
                self.copy_spectra(self._lay_out(file, np.flatnonzero(held), table), held)
            paths = [path for path in paths if path != self._whole_file]
        for path in paths:
            path.unlink()

    def _lay_out(self, file: h5py.File, rows: np.ndarray, table: FeatureTable) -> dict[str, h5py.Dataset]:
        """Write all but the spectra's values, and return the datasets that await those."""
        file.attrs.update({part: json.dumps(value) for part, value in self.manifest.keys[self.group].items()})
        file.attrs.update(source=self.manifest.source, columns=json.dumps(list(table.units)))
        file["snapshot"], file["digest"] = self.manifest.snapshot[rows], self._identities[rows]
        features, spectra = file.create_group("features"), {}
        for name, units in table.units.items():
            if name in table.frequencies:
                axis, fill = table.frequencies[name], blank((), table.columns[name].dtype)
                write_dataset(file.require_group("frequencies"), escape(name), axis, "Hz")
                spectra[name] = features.create_dataset(
                    escape(name), (len(rows), len(axis)), fill.dtype, fillvalue=fill
                )
                spectra[name].attrs["units"] = units
            else:
                write_dataset(features, escape(name), table.columns[name], units)
        return spectra


def _added_in(file: h5py.File) -> dict[str, Any]:
    return json.loads(read_text(file.id, "added", "{}"))


def blank(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """What stands for absent values: NaN, or 0 in a type that has none."""
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 0, dtype)


def same_values(key: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether rows that were made under one key hold under the other, added columns apart."""
    return all(key[part] == other[part] for part in _PARTS)


def refuse_shared_columns(columns: Mapping[str, Iterable[str]]) -> None:
    """A column's name alone must say which it is. `columns` lists them by group."""
    owners: dict[str, str] = {}
    for group, names in columns.items():
        for name in names:
            if owners.setdefault(name, group) != group:
                raise RulcoreError(
                    f"The groups {owners[name]} and {group} both have a column {name}. Give one of them another name "
                    "or a tag, or take the old group out with `rulcore remove BEARING --features GROUP`."
                )


def _locate(wanted: np.ndarray, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `wanted` that are among `stored`, and their positions there."""
    if np.array_equal(wanted, stored):
        return (rows := np.flatnonzero(wanted != UNREAD)), rows
    rows = np.flatnonzero(np.isin(wanted, stored) & (wanted != UNREAD))
    order = np.argsort(stored, kind="stable")
    return rows, order[np.searchsorted(stored, wanted[rows], sorter=order)]


def _blocks(sources: np.ndarray, targets: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Cut two lists of rows into pairs of slices, short enough to keep memory flat."""
    breaks = np.flatnonzero((np.diff(sources) != 1) | (np.diff(targets) != 1)) + 1
    edges = np.union1d(breaks, [*range(0, len(sources), _BLOCK_ROWS), len(sources)])
    for first, last in zip(edges[:-1], edges[1:] - 1, strict=True):
        yield slice(sources[first], sources[last] + 1), slice(targets[first], targets[last] + 1)
