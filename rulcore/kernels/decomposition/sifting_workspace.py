"""The memory that one thread sifts in."""

from typing import Any, NamedTuple

import numpy as np

from rulcore.kernels.simd.vectors import LANES, inner_kernel, pointer

SPAN = 2 * LANES
"""The samples that share a word of marks. The loops over samples take a span at a time, and so overrun the signal."""

Memory = tuple[np.ndarray, np.ndarray]

_SLACK = 112  # Items after each row, for those overruns and the mirrored knots.
_PAGE = 1024


class Workspace(NamedTuple):
    """Pointers to float32 rows, and to the marks."""

    length: int
    signal: Any
    mean: Any
    """The sum of the mean envelopes so far. The sifted signal is `signal` less this."""
    positions: Any
    values: Any
    """With `positions`, the knots: maxima and minima in turn."""
    origins: Any
    constant: Any
    linear: Any
    quadratic: Any
    cubic: Any
    """From knot k to the next, the envelopes sum to the cubic with these coefficients, about ``origins[k]``."""
    marks: Any
    """Bit j of word s says that a knot lies at sample ``s * SPAN + j - 1``."""


def allocate(length: int) -> Memory:
    """The memory for `open_workspace`."""
    # The slack also staggers long rows, which would otherwise compete for the same places in the cache.
    unit = _PAGE if length > _PAGE // 2 else 16
    row = -(-length // unit) * unit + _SLACK
    return np.empty((10, row), np.float32), np.empty(length // SPAN + 1, np.uint32)


@inner_kernel
def open_workspace(memory: Memory, length: int) -> Workspace:
    """Lay out a workspace for signals of `length` samples. The caller keeps `memory` alive."""
    rows, marks = memory
    row = rows.shape[1]
    # Stores that straddle two pages are slow, so the first knots, written most often, keep clear of a page's end.
    alignment = 4 * _PAGE if row > _PAGE else 64
    start = pointer(rows, -np.int64(rows.ctypes.data) % alignment // 4)
    return Workspace(
        length,
        start,
        pointer(start, row),
        pointer(start, 2 * row),
        pointer(start, 3 * row),
        pointer(start, 4 * row),
        pointer(start, 5 * row),
        pointer(start, 6 * row),
        pointer(start, 7 * row),
        pointer(start, 8 * row),
        pointer(marks, 0),
    )


@inner_kernel
def count_spans(work: Workspace) -> int:
    """The spans that cover the signal and at least one sample after it."""
    return work.length // SPAN + 1


@inner_kernel
def is_sparse(work: Workspace, extrema: int) -> bool:
    """Whether most spans hold no extremum. Only then does a branch past such spans cost less than it saves."""
    return extrema * 2 * SPAN <= work.length
