"""``bearing.h5``: a bearing's facts, its snapshots, and what its feature files must have been made from."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rulcore.cache.datasets import read_dataset, read_text, write_dataset
from rulcore.cache.layout import CACHE_FORMAT, MANIFEST_FILE, bearing_folders
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts, restored_facts
from rulcore.core.files import copy_file
from rulcore.core.hdf5 import DamagedFileError
from rulcore.core.operation import Operation, as_datetimes, filled
from rulcore.core.released import completed_settings

SPARE_FILE = "bearing.spare"
"""A copy of the manifest. Once files are archived, nothing else could rebuild it."""
UNREAD = 0
"""The digest of a snapshot whose samples are not known."""
NO_STAMP = 0
"""The stamp of a snapshot that has no file, or whose file is yet to be read again."""

_JSON_FIELDS = (
    "request",
    "reading",
    "keys",
    "choices",
    "described",
    "start_time",
    "first_replaced",
    "renamed_from",
    "table_options",
    "timekeeping",
)
_NUMBER_FIELDS = {"snapshot": "1", "age_minutes": "min", "stamp": "1", "digest": "1", "archived": "1", "serial": "1"}
_TEXT_FIELDS = ("file", "problem")
LOGGED_FIELDS = {"speed_rpm": "rpm", "load_newtons": "N", "running_share": "1"}
OPERATION_FIELDS = {"time": "s", **LOGGED_FIELDS, "file_rpm": "rpm", "running_minutes": "min"}
"""These are NaN where unknown, and are left out of the file if they are so throughout."""
_UNKNOWN = partial(np.empty, 0)
_EARLIEST_DATE = 1e8  # In Unix seconds. A table's clock that starts before it is a stopwatch.


def digest_of(content: bytes | np.ndarray) -> int:
    """A 64-bit name for some content."""
    return int.from_bytes(hashlib.sha256(memoryview(content)).digest()[:8])  # type: ignore[arg-type]


@dataclass(kw_only=True)
class Manifest:
    """The arrays have a row per snapshot that the source lists, or once listed and has since `archived`.

    `stamp` stands for a file's size and times when it was read, and `digest` for the samples it then held. `problem`
    says why a snapshot was skipped. A group's rows are served only if their file carries the group's entry in `keys`
    and their digest is one of those here, so no stale value gets out.
    """

    facts: Facts
    source: str
    snapshot: np.ndarray
    age_minutes: np.ndarray
    """The time that has elapsed, pauses included."""
    stamp: np.ndarray
    digest: np.ndarray
    archived: np.ndarray
    serial: np.ndarray
    """A number that stays with a snapshot whatever becomes of its file and number. Joined columns go by it."""
    file: np.ndarray
    problem: np.ndarray
    time: np.ndarray = field(default_factory=_UNKNOWN)
    """In Unix seconds."""
    speed_rpm: np.ndarray = field(default_factory=_UNKNOWN)
    load_newtons: np.ndarray = field(default_factory=_UNKNOWN)
    running_share: np.ndarray = field(default_factory=_UNKNOWN)
    file_rpm: np.ndarray = field(default_factory=_UNKNOWN)
    """The speed that the snapshot's own file states. That of a log outranks it."""
    running_minutes: np.ndarray = field(default_factory=_UNKNOWN)
    """The running time, where a table states it."""
    known_running: bool
    """The source's word that the run ends before failure."""
    keys: dict[str, dict[str, Any]] = field(default_factory=dict)
    request: dict[str, Any] = field(default_factory=dict)
    """The path and options that found the files."""
    described: dict[str, Any] = field(default_factory=dict)
    """What ``rulcore.toml`` said where those options overruled it."""
    reading: dict[str, Any] = field(default_factory=dict)
    """How the files are read."""
    choices: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The groups that were asked for, each with the settings that were given."""
    start_time: float | None = None
    """The clock at age zero, in Unix seconds."""
    first_replaced: bool = False
    """Whether the first snapshot has had other samples. If the second follows, a new run is overwriting this one."""
    renamed_from: str = ""
    """The full name that a new bearing from the same folder now gets."""
    table_options: dict[str, Any] = field(default_factory=dict)
    """Those that a table was imported with."""
    timekeeping: dict[str, Any] = field(default_factory=dict)
    """The fields of the `Timekeeping` of `time`."""
    version: int = CACHE_FORMAT.version

    def __post_init__(self) -> None:
        for name in OPERATION_FIELDS:
            if not len(getattr(self, name)):
                setattr(self, name, np.full(len(self.snapshot), np.nan))

    @property
    def operation(self) -> Operation:
        speed = filled(self.speed_rpm, self.file_rpm)
        return Operation(as_datetimes(self.time), speed, self.load_newtons, self.age_minutes, self.running_share)

    @property
    def has_own_files(self) -> bool:
        """Whether each snapshot has a file, unlike arrays, rows, or the pieces of a long recording."""
        return bool(self.request) and len(set(self.file)) == len(self.file)

    @property
    def skipped(self) -> np.ndarray:
        return self.problem != ""

    @property
    def row_fields(self) -> dict[str, Any]:
        """The arrays, by name."""
        return {name: getattr(self, name) for name in (*_NUMBER_FIELDS, *_TEXT_FIELDS, *OPERATION_FIELDS)}

    def only(self, rows: np.ndarray) -> "Manifest":
        return replace(self, **{name: values[rows] for name, values in self.row_fields.items()})

    @property
    def run_identity(self) -> tuple[str, int] | None:
        """What the records of one run in one folder share: that folder, and the first snapshot that was read."""
        read = self.digest[self.digest != UNREAD]
        return (self.source, int(read[0])) if len(read) else None

    def is_run_of(self, other: "Manifest") -> bool:
        return self.run_identity is not None and self.run_identity == other.run_identity

    def is_joined(self, group: str) -> bool:
        return "joined" in self.keys[group]["inputs"]

    def identities(self, group: str) -> np.ndarray:
        """What a group's file calls each row."""
        return self.serial if self.is_joined(group) else self.digest

    def extend(self, rows: list[dict[str, Any]]) -> None:
        usual = {"archived": False, "problem": ""} | dict.fromkeys(OPERATION_FIELDS)
        rows = [usual | {"serial": serial} | row for serial, row in enumerate(rows, int(self.serial.max()) + 1)]
        for name, column in self.row_fields.items() if rows else ():
            setattr(self, name, np.append(column, np.array([row[name] for row in rows], column.dtype)))

    def same_as(self, other: "Manifest") -> bool:
        return all(
            np.array_equal(own, getattr(other, name), equal_nan=name in OPERATION_FIELDS)
            if isinstance(own, np.ndarray)
            else own == getattr(other, name)
            for name, own in vars(self).items()
        )

    def write(self, folder: Path) -> None:
        with CACHE_FORMAT.writing(folder / MANIFEST_FILE) as file:
            file.attrs.update({name: json.dumps(getattr(self, name)) for name in _JSON_FIELDS})
            file.attrs.update(source=self.source, facts=json.dumps(asdict(self.facts), default=np.generic.item))
            if self.known_running:
                file.attrs["known_running"] = True
            known = {name: unit for name, unit in OPERATION_FIELDS.items() if not np.isnan(getattr(self, name)).all()}
            for name, units in (_NUMBER_FIELDS | known).items():
                write_dataset(file, name, getattr(self, name), units)
            for name in _TEXT_FIELDS:
                file.create_dataset(name, data=getattr(self, name), dtype=h5py.string_dtype())
        copy_file(folder / MANIFEST_FILE, folder / SPARE_FILE)

    @classmethod
    def read(cls, folder: Path, name: str = MANIFEST_FILE) -> "Manifest":
        with CACHE_FORMAT.reading(folder / name) as file:
            attributes, datasets = set(file.attrs), set(file)
            fields = {name: json.loads(read_text(file.id, name)) for name in _JSON_FIELDS if name in attributes}
            fields |= {name: read_dataset(file, name) for name in datasets & {*_NUMBER_FIELDS, *OPERATION_FIELDS}}
            fields |= {name: file[name].asstr()[()] for name in _TEXT_FIELDS}
            if (version := int(file.attrs["format_version"])) == 1:
                _upgrade(fields)
            if "prior_hours" not in (facts := json.loads(read_text(file.id, "facts"))):
                _add_operation(fields, facts["interval"])
            fields |= {"source": read_text(file.id, "source"), "known_running": "known_running" in attributes}
            return cls(facts=restored_facts(facts), version=version, **fields)

    @classmethod
    def read_either(cls, folder: Path) -> "Manifest | None":
        """The manifest or else its spare, if one is intact."""
        for name in (MANIFEST_FILE, SPARE_FILE):
            try:
                return cls.read(folder, name)
            except (FileNotFoundError, DamagedFileError):
                continue
        return None

    @classmethod
    def read_previous(cls, folder: Path) -> "Manifest | None":
        """The manifest that a writer starts from, if there is one. Either copy mends the other."""
        path, spare = folder / MANIFEST_FILE, folder / SPARE_FILE
        try:
            manifest = cls.read(folder)
        except (FileNotFoundError, DamagedFileError):
            if path.exists():
                report_rebuild(path)
            if recovered := cls.read_either(folder):
                copy_file(spare, path)
            return recovered
        if not (spare.exists() and spare.read_bytes() == path.read_bytes()):
            copy_file(path, spare)
        return manifest


def read_manifests(cache: Path) -> list[Manifest]:
    """All that can be read, from the oldest to the latest."""
    found = []
    for folder in bearing_folders(cache):
        try:
            if manifest := Manifest.read_either(folder):
                found.append((folder.stat().st_mtime_ns, manifest))
        except (OSError, RulcoreError):  # It matters only if that bearing is used, which will name the cause.
            continue
    return [manifest for _, manifest in sorted(found, key=lambda pair: pair[0])]


def _upgrade(fields: dict[str, Any]) -> None:
    """Format 1 knew no archived files, kept only what ``--samples`` came to, and stored read errors as bad files."""
    fields["archived"] = np.zeros(len(fields["snapshot"]), bool)
    fields["serial"], fields["choices"] = fields["snapshot"].astype(np.uint64), {}
    for group, key in fields["keys"].items() if fields["reading"] else ():
        key["settings"] = completed_settings(group, key["settings"])
        given = {name: value for name, value in key["settings"].items() if name == "samples"}
        fields["choices"][group] = {"kind": group, "given": given, "described": {}, "absent": False}
    fields["stamp"][fields["problem"] != ""] = NO_STAMP


def _add_operation(fields: dict[str, Any], interval: float) -> None:
    """Before ages were running time, a record had only its start's clock time, or the ages that its table stated."""
    ages, start = fields["age_minutes"], fields.get("start_time")
    if start and start > _EARLIEST_DATE:
        fields["time"] = start + 60 * ages
    elif start is None and not (fields["reading"] or np.allclose(ages, (fields["snapshot"] - 1) * interval / 60)):
        fields["running_minutes"] = ages.copy()


def report_rebuild(path: Path) -> None:
    logging.getLogger("rulcore").warning("%s is damaged. Rebuilding it.", path)
