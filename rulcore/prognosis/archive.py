"""A JSON description and groups of arrays in one HDF5 file, under a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from rulcore.core.hdf5 import FileFormat

Arrays = Mapping[str, Mapping[str, np.ndarray]]


def write_archive(path: Path, file_format: FileFormat, description: Mapping[str, Any], arrays: Arrays) -> None:
    text = json.dumps(description, default=lambda value: value.tolist())
    stored = {group: {key: _encoded(value) for key, value in members.items()} for group, members in arrays.items()}
    with file_format.writing(path) as file:
        # Fixed-length text, since HDF5 can hang on a garbled string of variable length.
        file["description"], file.attrs["sha256"] = np.bytes_(text), np.bytes_(checksum(text, stored))
        for group, members in stored.items():
            target = file.create_group(group)
            for key, values in members.items():
                target[quote(key, safe="")] = values


def read_archive(path: Path, file_format: FileFormat) -> tuple[dict[str, Any], Arrays]:
    with file_format.reading(path) as file:
        try:
            text, groups = _read(file["description"]).item().decode(), set(file) - {"description"}
            stored = {name: {unquote(key): _read(item) for key, item in file[name].items()} for name in groups}
            intact = file.attrs["sha256"].decode() == checksum(text, stored)
        except (AttributeError, MemoryError, TypeError, ValueError):
            intact = False
        if not intact:
            raise OSError("the checksum does not match")
    arrays = {group: {key: _decoded(value) for key, value in members.items()} for group, members in stored.items()}
    return json.loads(text), arrays


def checksum(text: str, arrays: Arrays) -> str:
    """A digest of some text and of every array's name, type, shape and values."""
    digest = hashlib.sha256(text.encode())
    for group in sorted(arrays):
        for key, values in sorted(arrays[group].items()):
            digest.update(repr((group, key, values.dtype.str, values.shape)).encode())
            digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()


def _read(dataset: Any) -> np.ndarray:
    if dataset.nbytes > dataset.id.get_storage_size():  # A garbled shape must not fill the memory.
        raise ValueError(dataset.name)
    return dataset[...]


def _encoded(value: np.ndarray) -> np.ndarray:
    values = np.asarray(value)
    return np.asarray(np.strings.encode(values.astype(str))) if values.dtype.kind in "UO" else values


def _decoded(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.strings.decode(values)) if values.dtype.kind == "S" else values
