"""What comes out of a file of any format, and which of its columns tell the time."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rulcore.recordings.formats.delimited import reading
from rulcore.recordings.formats.text_layout import TextLayout

Result = TypeVar("Result")

TIME_NAME = re.compile(
    r"(?:(?:elapsed|relative|unix|epoch)[ _]?)?(?:time|time[ _]?stamp|date|date[ _]?time|zeit|temps|tiempo|hour|minute"
    r"|(?:milli|micro)?second|milli|micro|tick|(?:sample[ _]?)?(?:index|idx|counter)|seq(?:uence)?)s?"
    r"(?:[ _/]*(?:[\[(].*[\])]|[mµun]?s|sec|seconds|utc))?"
    r"|t[ _/]*[\[(]?[mµun]?s(?:ec)?[\])]?",  # A bare T may be the tangential channel.
    re.IGNORECASE,
)
_EARLIEST_UNIX_TIME = 5e8


@dataclass(frozen=True)
class Samples:
    """`values` has a row per numeric column of the file, and `names` their headings, empty where there are none.

    `length` counts the samples of the whole file, of which `values` may be a piece.
    """

    values: np.ndarray
    names: tuple[str, ...]
    length: int
    sample_rate: float | None = None
    layout: TextLayout | None = None

    def channels(self) -> list[int]:
        """The rows that are not a time or a sample index, by name or by their values."""
        values, rows = self.values, range(len(self.values))
        start = values[:, :65]
        may_count = ((start[:, 1:] < start[:, :-1]).sum(axis=1) <= 1) | _climbs(start)
        clock = [
            row for row in rows if TIME_NAME.fullmatch(self.names[row]) or (may_count[row] and _counts(values[row]))
        ]
        if len(rows) > 1 and self.names[0] == "t" and not clock and not np.ptp(values[0]):
            return list(rows[1:])  # A time too coarse to move within a snapshot.
        # Hours, minutes and seconds hardly move within a snapshot; they stand before the fraction that does.
        if clock and clock[-1] < rows[-1] and all(row in clock or _stands(values[row]) for row in range(clock[-1])):
            return list(rows[clock[-1] + 1 :])
        return [row for row in rows if row not in clock]


def _counts(column: np.ndarray) -> bool:
    """Whether a column only rises, apart from jitter or a rare wrap as at the end of a second."""
    steps = np.diff(column)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return bool(rises >= max(1, 100 * falls) or (falls == 0 and column[0] > _EARLIEST_UNIX_TIME) or _climbs(column))


def _climbs(values: np.ndarray) -> np.ndarray:
    """Whether most of the way that a long row travels is net gain. Vibration comes back."""
    with np.errstate(invalid="ignore", over="ignore"):
        return (values.shape[-1] > 64) & (np.abs(np.diff(values)).sum(axis=-1) < 2 * (values[..., -1] - values[..., 0]))


def _stands(column: np.ndarray) -> bool:
    return bool((column == column.round()).all() and np.count_nonzero(np.diff(column)) <= 1 + len(column) // 100)


def once_per_file(load: Callable[..., Result], files: int = 2) -> Callable[..., Result]:
    """Keep the results for the last few files until they change, and let only one thread work out each."""
    lock = threading.Lock()

    @lru_cache(maxsize=files)
    def remembered(path: Path, _stamp: tuple[int, int], *arguments: Any) -> Result:
        return load(path, *arguments)

    @wraps(load)
    def current(path: Path, *arguments: Any) -> Result:
        with reading(path):
            status = path.stat()
        with lock:
            return remembered(path, (status.st_size, status.st_mtime_ns), *arguments)

    return current
