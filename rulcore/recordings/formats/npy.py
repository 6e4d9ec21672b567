"""NumPy files: one array, named fields, or an archive of variables. Pickled objects are refused unread."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.arrays import Seconds, array_columns, without_lone_name
from rulcore.recordings.formats.files import decoding, once_per_file
from rulcore.recordings.formats.mat import variable_columns
from rulcore.recordings.formats.samples import Column, Samples
from rulcore.recordings.recording import MAX_CHANNELS, check_size


@contextmanager
def open_npy(path: Path, start: int, count: int | None) -> Iterator[Samples]:
    with decoding(path, "NumPy"):
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    if array.size < 2:
        raise RulcoreError(f"{path} is empty.")
    columns = []
    for name, values in {name: array[name] for name in array.dtype.names or ()}.items() or [("", array)]:
        if values.dtype.kind in "mM" and values.ndim == 1:
            columns.append(Column(name, Seconds(values), "s", is_time=True))
        else:
            columns += array_columns(values, Column(name, values))
    yield Samples(path, without_lone_name(columns), start, count)


@contextmanager
def open_npz(path: Path, start: int, count: int | None) -> Iterator[Samples]:
    with decoding(path, "NumPy"):
        columns = _load_once(path, True) if count else _load(path, False)
    yield Samples(path, columns, start, count)


def _load(path: Path, is_cut: bool) -> list[Column]:
    variables = {}
    with ZipFile(path) as packed:
        if not is_cut:  # A small archive may unpack to any size.
            check_size(path, sum(entry.file_size for entry in packed.filelist) // (9 * MAX_CHANNELS), 0)
    with np.load(path) as archive:
        for name in archive:
            try:
                array = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
            else:
                variables[name] = array.item() if array.size == 1 else array
    return variable_columns(path, variables)


_load_once = once_per_file(_load)
