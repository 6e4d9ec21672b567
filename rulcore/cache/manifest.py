"""``bearing.h5``: a bearing's facts, its snapshots, and what its feature files must have been made from."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rulcore.cache.layout import CACHE_FORMAT
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts, Geometry
from rulcore.core.hdf5 import DamagedFileError

MANIFEST_FILE = "bearing.h5"
UNREAD = 0
"""The digest of a snapshot whose samples are not known."""

# Packed into one attribute each, as they nest.
_JSON_FIELDS = ("request", "reading", "keys")
_NUMBER_FIELDS = {"snapshot": "1", "age_minutes": "min", "stamp": "1", "digest": "1"}
_TEXT_FIELDS = ("file", "problem")


def digest_of(content: bytes | np.ndarray) -> int:
    """A 64-bit name for some content."""
    return int.from_bytes(hashlib.sha256(memoryview(content)).digest()[:8])  # type: ignore[arg-type]


@dataclass
class Manifest:
    """The arrays have a row per snapshot that the source lists.

    `stamp` stands for a file's size and times when it was read, and `digest` for the samples it then held. `problem`
    says why a snapshot was skipped. `request` holds the path and options that found the files, and `reading` how they
    are read. A group's rows are served only if their file carries the group's entry in `keys` and their digest is the
    one here, so no stale value gets out. `known_running` is the source's word that the run ends before failure.
    """

    facts: Facts
    source: str
    request: dict[str, Any]
    reading: dict[str, Any]
    keys: dict[str, dict[str, Any]]
    snapshot: np.ndarray
    age_minutes: np.ndarray
    stamp: np.ndarray
    digest: np.ndarray
    file: np.ndarray
    problem: np.ndarray
    known_running: bool

    @property
    def skipped(self) -> np.ndarray:
        return self.problem != ""

    def locate(self, snapshots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows here of those `snapshots` that are listed, and their positions in `snapshots`."""
        _, rows, positions = np.intersect1d(self.snapshot, snapshots, assume_unique=True, return_indices=True)
        return rows, positions

    def same_as(self, other: "Manifest") -> bool:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return all(np.array_equal(*pair) if isinstance(pair[0], np.ndarray) else pair[0] == pair[1] for pair in pairs)

    def write(self, folder: Path) -> None:
        with CACHE_FORMAT.writing(folder / MANIFEST_FILE) as file:
            file.attrs.update({name: json.dumps(getattr(self, name)) for name in _JSON_FIELDS})
            file.attrs.update(source=self.source, facts=json.dumps(asdict(self.facts), default=np.generic.item))
            if self.known_running:
                file.attrs["known_running"] = True
            for name, units in _NUMBER_FIELDS.items():
                file.create_dataset(name, data=getattr(self, name)).attrs["units"] = units
            for name in _TEXT_FIELDS:
                file.create_dataset(name, data=getattr(self, name), dtype=h5py.string_dtype())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        with CACHE_FORMAT.reading(folder / MANIFEST_FILE) as file:
            facts = json.loads(file.attrs["facts"])
            facts["channels"] = tuple(facts["channels"])
            facts["geometry"] = facts["geometry"] and Geometry(**facts["geometry"])
            return cls(
                facts=Facts(**facts),
                source=file.attrs["source"],
                known_running="known_running" in file.attrs,
                **{name: json.loads(file.attrs[name]) for name in _JSON_FIELDS},
                **{name: file[name][()] for name in _NUMBER_FIELDS},
                **{name: file[name].asstr()[()] for name in _TEXT_FIELDS},
            )

    @classmethod
    def read_previous(cls, folder: Path) -> "Manifest | None":
        """The manifest that a writer starts from, if there is a sound one."""
        try:
            return cls.read(folder)
        except FileNotFoundError:
            return None
        except DamagedFileError:
            report_rebuild(folder / MANIFEST_FILE)
            return None

    def check_takes_over(self, previous: "Manifest | None", folder: Path) -> None:
        """Refuse to replace a bearing of the same name from another source, unless it is that run, moved or grown."""
        if previous is None or (self.source and self.source == previous.source):
            return
        rows, previous_rows = self.locate(previous.snapshot)
        ours, theirs = self.digest[rows], previous.digest[previous_rows]
        compared = (ours != UNREAD) & (theirs != UNREAD)
        same_run = compared.any() and np.array_equal(ours[compared], theirs[compared])
        may_grow = not (previous.source and Path(previous.source).exists())
        covers = len(rows) == len(previous.snapshot) and (may_grow or len(rows) == len(self.snapshot))
        if not (same_run and covers and bool(self.reading) == bool(previous.reading)):
            raise RulcoreError(
                f"The cache holds another {self.facts.full_name}, with {len(previous.snapshot)} snapshots from "
                f"{previous.source or 'arrays'}. To keep both, give {self.source or 'the new one'} another data set "
                f"name (--dataset NAME). To replace it, delete {folder}."
            )


def report_rebuild(path: Path) -> None:
    logging.getLogger("rulcore").warning("%s is damaged. Rebuilding it.", path)
