"""The memory that one thread sifts in."""

from typing import Any, NamedTuple

import numpy as np

from rulcore.kernels.simd.vectors import LANES, inner_kernel, pointer

SPAN = 4 * LANES
"""The samples that share a word of marks. The loops over samples take a span at a time, and so overrun the signal."""

CHUNK = 2048
"""The knots that are fitted at a time, so that their equations and pieces stay in the processor's caches."""

PIECE_ROW = CHUNK + 112

Memory = tuple[np.ndarray, np.ndarray]

_SLACK = 112  # Items after each row, for those overruns and the mirrored knots.
_PAGE = 1024


class Knots(NamedTuple):
    """Maxima and minima in turn."""

    positions: Any
    values: Any


class Workspace(NamedTuple):
    """Pointers to float32 rows, and to the marks."""

    length: int
    signal: Any
    mean: Any
    """The sum of the mean envelopes so far. The sifted signal is `signal` less this."""
    knots: Knots
    spare_knots: Knots
    """A sift lists the next knots while it still reads the last."""
    pieces: Any
    """From a knot to the next, the mean envelope is a cubic about that knot. A row of `PIECE_ROW` for each power."""
    marks: Any
    """Bit j of word s says that a knot lies at sample ``s * SPAN + j - 1``."""


def allocate(length: int) -> Memory:
    """The memory for `open_workspace`."""
    # The slack also staggers long rows, which would otherwise compete for the same places in the cache.
    row = -(-length // _PAGE) * _PAGE + _SLACK
    return np.empty(6 * row + 4 * PIECE_ROW + _PAGE, np.float32), np.empty(length // SPAN + 2, np.int64)


@inner_kernel
def open_workspace(memory: Memory, length: int) -> Workspace:
    """Lay out a workspace for signals of `length` samples. The caller keeps `memory` alive."""
    rows, marks = memory
    row = (len(rows) - 4 * PIECE_ROW - _PAGE) // 6
    # Stores that straddle two pages are slow, so the first knots, written most often, keep clear of a page's end.
    start = pointer(rows, -np.int64(rows.ctypes.data) % (4 * _PAGE) // 4)
    return Workspace(
        length,
        start,
        pointer(start, row),
        Knots(pointer(start, 2 * row), pointer(start, 3 * row)),
        Knots(pointer(start, 4 * row), pointer(start, 5 * row)),
        pointer(start, 6 * row),
        pointer(marks, 0),
    )


@inner_kernel
def count_spans(work: Workspace) -> int:
    """The spans that cover the signal."""
    return (work.length + SPAN - 1) // SPAN
