"""Small HDF5 datasets and their text attributes, through h5py's low-level interface.

A bearing has some two hundred of them, and the high-level objects would take three times as long as HDF5 itself.
"""

import h5py
import numpy as np
from h5py import h5a, h5d, h5p, h5s, h5t

_TEXT = h5py.string_dtype()
_TEXT_IN_MEMORY, _TEXT_ON_DISK = h5t.py_create(_TEXT), h5t.py_create(_TEXT, logical=True)
_SCALAR = h5s.create(h5s.SCALAR)
_UNDATED, _UTF8_NAME = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.LINK_CREATE)
_UNDATED.set_obj_track_times(False)
_UTF8_NAME.set_char_encoding(h5t.CSET_UTF8)


def open_dataset(group: h5py.Group, name: str) -> h5d.DatasetID:
    return h5d.open(group.id, name.encode())


def read_floats(dataset: h5d.DatasetID) -> np.ndarray:
    values = np.empty(dataset.shape)
    dataset.read(h5s.ALL, h5s.ALL, values, h5t.NATIVE_DOUBLE)
    return values


def read_dataset(group: h5py.Group, name: str) -> np.ndarray:
    dataset = open_dataset(group, name)
    values = np.empty(dataset.shape, dataset.dtype)
    dataset.read(h5s.ALL, h5s.ALL, values)
    return values


def read_text(owner: h5d.DatasetID | h5py.h5f.FileID, attribute: str, default: str | None = None) -> str:
    if default is not None and not h5a.exists(owner, attribute.encode()):
        return default
    text = np.empty((), _TEXT)
    h5a.open(owner, attribute.encode()).read(text, _TEXT_IN_MEMORY)
    return text.item().decode(errors="surrogateescape")


def write_dataset(group: h5py.Group, name: str, values: np.ndarray, units: str) -> None:
    values = np.ascontiguousarray(values)
    kind, shape = h5t.py_create(values.dtype, logical=True), h5s.create_simple(values.shape)
    dataset = h5d.create(group.id, name.encode(), kind, shape, _UNDATED, _UTF8_NAME)
    dataset.write(h5s.ALL, h5s.ALL, values)
    h5a.create(dataset, b"units", _TEXT_ON_DISK, _SCALAR).write(np.array(units, _TEXT), _TEXT_IN_MEMORY)
