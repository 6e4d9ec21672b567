"""Samples from NumPy, MATLAB and WAV files. Each function reads `count` samples from `start`, or else all."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.samples import Samples, once_per_file
from rulcore.recordings.recording import check_size


def read_npy(path: Path, start: int, count: int | None) -> Samples:
    with _decoding(path, "NumPy"):
        array = np.lib.format.open_memmap(path, mode="r")
        arrays = {name: array[name] for name in array.dtype.names} if array.dtype.names else {"": array}
        return _from_arrays(path, arrays, start, count)


def read_wav(path: Path, start: int, count: int | None) -> Samples:
    """Integer samples are scaled so that full scale is 1."""
    import soundfile

    with _decoding(path, "WAV"), soundfile.SoundFile(path) as file:
        check_size(path, count or file.frames, file.channels)
        file.seek(start)
        values = file.read(count or -1, always_2d=True).T
        return Samples(values, ("",) * file.channels, file.frames, float(file.samplerate))


def read_mat(path: Path, start: int, count: int | None) -> Samples:
    """The channels are the longest numeric variables or struct fields, in the order of their names."""
    import h5py
    from scipy.io import whosmat

    with _decoding(path, "MATLAB"):
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                return _from_arrays(path, _longest(dict(_numeric_arrays(file, ""))), start, count)
        if count:
            return _from_arrays(path, _load_long_mat(path), start, count)
        check_size(path, max((max(shape) for _, shape, _ in whosmat(path)), default=0), 0)
        return _from_arrays(path, _load_mat(path), start, count)


def _load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    return _longest(dict(_numeric_arrays(loadmat(path, simplify_cells=True), "")))


_load_long_mat = once_per_file(_load_mat)


def _numeric_arrays(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    if hasattr(node, "keys"):
        for key in sorted(node, key=lambda key: (key.rstrip("0123456789"), len(key), key)):
            if not key.startswith(("#", "__")):
                yield from _numeric_arrays(node[key], f"{name}.{key}".lstrip("."))
    elif getattr(node, "shape", ()) and node.dtype.kind in "iufc":
        yield name, node


def _longest(arrays: dict[str, Any]) -> dict[str, Any]:
    length = max((max(array.shape) for array in arrays.values()), default=0)
    return {name: array for name, array in arrays.items() if max(array.shape) == length}


def _from_arrays(path: Path, arrays: dict[str, Any], start: int, count: int | None) -> Samples:
    """Stack arrays that may still lie on disk. Time runs along the longest axis of each."""
    if not arrays:
        raise RulcoreError(f"{path} holds no array of numbers.")
    rows: list[np.ndarray] = []
    names: list[str] = []
    for name, array in arrays.items():
        if array.dtype.kind not in "iuf":
            raise RulcoreError(f"{path} holds values of type {array.dtype}. Save real numbers.")
        if array.size < 2:
            raise RulcoreError(f"{path} is empty.")
        if sum(side > 1 for side in array.shape) > 2:
            raise RulcoreError(
                f"{path} holds an array of shape {array.shape}, but a snapshot has only samples and channels. "
                "Save a file per snapshot, or pass the array to rulcore.extract_arrays."
            )
        axis, length = int(np.argmax(array.shape)), max(array.shape)
        channels = math.prod(array.shape) // length
        check_size(path, count or length, len(rows) + channels)
        piece = array[(slice(None),) * axis + (slice(start, start + (count or length)),)]
        rows.extend(np.moveaxis(piece, axis, -1).reshape(channels, -1))
        names += [name if channels == 1 else ""] * channels
    return Samples(np.array(rows, np.float64), tuple(names) if len(arrays) > 1 else ("",) * len(rows), length)


@contextmanager
def _decoding(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except RulcoreError:
        raise
    except Exception as error:  # The decoders raise a dozen unrelated types on damaged files.
        raise RulcoreError(f"{path} is not a whole, readable {kind} file: {str(error).rstrip('.')}.") from error
