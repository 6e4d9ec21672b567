"""NumPy files: one array, or named fields. Pickled objects are refused unread."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.arrays import Seconds, array_columns, without_lone_name
from rulcore.recordings.formats.samples import Column, Samples, decoding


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
