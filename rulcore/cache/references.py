"""``reference.h5``: each channel's signal at the start of life, which relative entropy needs once that file is gone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rulcore.cache.layout import CACHE_FORMAT

REFERENCE_FILE = "reference.h5"


def write_references(folder: Path, digests: Sequence[int], signals: Sequence[np.ndarray]) -> None:
    with CACHE_FORMAT.writing(folder / REFERENCE_FILE) as file:
        file["digest"] = np.array(digests, np.uint64)
        for channel, signal in enumerate(signals):
            file[f"signals/{channel}"] = signal


def read_references(folder: Path, digests: Sequence[int]) -> list[np.ndarray] | None:
    """The stored signals, if they come from the snapshots with these digests."""
    if not (path := folder / REFERENCE_FILE).exists():
        return None
    with CACHE_FORMAT.reading(path) as file:
        is_current = file["digest"][()].tolist() == list(digests)
        return [file[f"signals/{channel}"][()] for channel in range(len(digests))] if is_current else None
