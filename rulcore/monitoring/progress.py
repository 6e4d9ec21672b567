"""How far a monitor has reported on a bearing, so that a restart neither repeats nor loses a line."""

import os
from collections import deque
from pathlib import Path

import numpy as np

from rulcore.cache.manifest import NO_STAMP, Manifest, digest_of

REMEMBERED = 8
_FILE_BYTES = 512


def progress_file(folder: Path, name: str) -> Path:
    """It is written when a snapshot is reported, and not by a mere restart or for a bad file."""
    own = _own_file(folder, name)
    return own if own.exists() else folder / "reported.txt"  # Its name in format 1.


def _own_file(folder: Path, name: str) -> Path:
    return folder / f"reported-{digest_of(name.encode()):016x}.txt"


class Progress:
    """`last` is the number of the last snapshot that was reported, and `state` the state in its line.

    A snapshot is remembered by its number with its samples, and by its file's stamp. So it is known again after a copy
    of the folder or a renumbering, while a rewritten file or a new run is not.
    """

    def __init__(self, folder: Path, manifest: Manifest, replay: bool) -> None:
        self._path = _own_file(folder, manifest.facts.name)
        if replay:
            self._write([])
        source = progress_file(folder, manifest.facts.name)
        words = source.read_text("latin-1").split() if source.exists() else []
        self._marks = deque((int(word) % 2**64 for word in words if word.isdecimal()), 2 * REMEMBERED)
        self.state = next((word for word in words if word.isalpha()), None)
        marks = np.array([mark for mark in self._marks if mark != NO_STAMP], np.uint64)
        is_reported = np.isin([manifest.digest ^ manifest.snapshot.astype(np.uint64), manifest.stamp], marks).any(0)
        self.last = int(manifest.snapshot[is_reported].max(initial=0))

    def note(self, number: int, digest: int, stamp: int, state: str) -> None:
        self._marks += [digest ^ number, stamp]
        self.last, self.state = number, state
        self._write([state, *map(str, self._marks)])

    def _write(self, words: list[str]) -> None:
        """One small write in place, which a kill cannot cut in two."""
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(" ".join(words).ljust(_FILE_BYTES).encode())
